"""Resolves a method name to a capability, and binds its receiver and arguments."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ...errors import ProgramError
from ...ir.operations import LISTS
from ..errors import Span, advice, fault, listed, nearest, shown, suggestion
from ..spelling import method_label
from ..surface import Surface
from ..syntax import nodes as n
from ..syntax.nodes import Name
from .keys import split_key
from .names import Names, looks_like, symbol, unknown_symbol
from .objects import variant_member_names
from .rows import Slot, at, is_null, members_of, object_of, same
from .values import ValueChecker

if TYPE_CHECKING:
    from ...ir.capabilities import Argument, Capability, Key
    from ...ir.plan import Agreement, Call, Value


class Receiver(NamedTuple):
    """The entity that a call is made on, and the key of its row if one is named."""

    surface: Surface
    parts: Mapping[str, n.Expr]
    span: Span


class Target(NamedTuple):
    """A capability, and what the receiver supplies if that is not its key.

    `fills` maps an argument to a part of the receiver's key, or to None for all of it.
    """

    capability: Capability
    fills: Mapping[str, str | None]


def argument_slot(
    argument: Argument, words: bool = False, selects: bool = False
) -> Slot:
    name, type, required = argument["name"], argument["type"], argument["required"]
    spread = (
        argument["role"] == "scope" and type["type"] == "ref" and bool(type["parts"])
    )
    as_text = argument["as_text"]
    return Slot(
        name, required, words, not (required and as_text), spread, selects and as_text
    )


def argument_value(
    typer: ValueChecker,
    argument: Argument,
    expr: n.Expr,
    words: bool = False,
    selects: bool = False,
) -> Value:
    """With `selects`, the argument chooses the rows of a list."""
    slot = argument_slot(argument, words, selects)
    value = typer.value(expr, argument["type"], slot)
    if not slot.nullable and is_null(value):
        message = f"{shown(slot.name)} is required, and cannot be sent as null."
        raise fault("type_mismatch", expr.span, message, "Give it a value.")
    return value


class CallBuilder:
    """Builds one call. Faults that belong to no one argument are reported at `span`."""

    def __init__(
        self, typer: ValueChecker, receiver: Receiver, target: Target, span: Span
    ) -> None:
        self.typer, self.names = typer, typer.names
        self.receiver = receiver
        self.capability, self.fills = target
        self.span = span
        self.declared = {a["name"]: a for a in self.capability["arguments"]}
        self.by_origin = {a["origin"]: a for a in self.declared.values()}
        self.agreements: list[Agreement] = []

    def build(self, given: Mapping[str, n.Pair], words: Collection[str] = ()) -> Call:
        """`given` is by wire name. The arguments named in `words` may be unquoted."""
        rest = dict(given)
        key = self.capability["key"]
        key_values = self._key(key, rest) if key else {}
        values = self._filled(rest)
        extra = {k: rest.pop(k) for k in list(rest) if not self._is_argument(k, rest)}
        if extra and "open" not in self.by_origin:
            self._gather_variant(extra, rest)
        for name, pair in rest.items():
            values[name] = self._value(self.declared[name], pair.value, name in words)
        if opening := self.by_origin.get("open"):
            self._open(opening["name"], extra, rest, values)
        self._require(values)
        call: Call = {
            "op": "call",
            "at": at(self.receiver.span),
            "label": None,
            "source": None,
            "catalog": self.typer.catalog,
            "capability": self.capability["name"],
            "key": key_values,
            "arguments": {k: values[k] for k in self.declared if k in values},
        }
        if self.agreements:
            call["agreements"] = self.agreements
        return call

    def whole(self, expr: n.Hole | n.Constructor) -> dict[str, n.Pair]:
        """An argument that has no name, as `build` takes it."""
        if "whole" not in self.by_origin:
            message = f"{shown(self.capability['name'])} takes its arguments by name."
            form = f"Write `{self._form()}`."
            raise fault("unknown_argument", expr.span, message, form)
        name = self.by_origin["whole"]["name"]
        return {name: n.Pair(n.Name(name, True, expr.span), expr)}

    def _key(self, key: Key, rest: dict[str, n.Pair]) -> dict[str, Value]:
        """The key, from the receiver and from arguments with its names (taken out)."""
        owner = self.typer.surface(key["entity"])
        parts = {part["name"]: part for part in key["parts"]}
        found: dict[str, Value] = {}
        if self.receiver.parts and self.receiver.surface.id == owner.id:
            found = self.typer.key(key, self.receiver.parts)
        elsewhere = self.declared.keys() | (self._variant_names() if found else set())
        for name in [name for name in rest if name not in elsewhere]:
            for part, expr in self._key_argument(key, owner, name, rest).items():
                value = self.typer.key_part(parts[part], expr)
                self._agree(found.setdefault(part, value), value, name, expr.span)
        if found.keys() != parts.keys():
            raise fault(
                "bad_identity",
                self.span,
                f"{shown(self.capability['name'])} needs the key of "
                f"a row of {shown(owner.name)}.",
                f"Write `{self._form()}`.",
            )
        return {name: found[name] for name in parts}

    def _key_argument(
        self, key: Key, owner: Surface, name: str, rest: dict[str, n.Pair]
    ) -> Mapping[str, n.Expr]:
        """The parts that an argument gives, if it has one of the key's names."""
        named = [part for part in key["parts"] if part["name"] == name]
        named = named or [part for part in key["parts"] if name in part["variables"]]
        if not named and name not in key["joined"]:
            return {}
        expr = rest.pop(name).value
        is_whole = not named or len(key["parts"]) == 1
        if is_whole and (parts := split_key(self.typer.draft, owner, expr)):
            return parts
        if named:
            return {named[0]["name"]: expr}
        message = f"{shown(name)} is the whole key of {shown(owner.name)}."
        raise fault("bad_identity", expr.span, message, f"Write `{self._form()}`.")

    def _filled(self, rest: dict[str, n.Pair]) -> dict[str, Value]:
        """The arguments that the receiver fills. Any that repeat it are taken out."""
        surface, parts, span = self.receiver
        key = self.capability["key"]
        if not parts or (key and key["entity"] == surface.name):
            return {}
        if not self.fills:
            # To go on would act on other rows than the one that the program names.
            raise fault(
                "bad_identity",
                span,
                f"{shown(self.capability['name'])} makes no use of "
                f"the key of {shown(surface.name)}.",
                f"Write `{self._form()}`.",
            )
        values = {}
        for name, part in self.fills.items():
            argument = self.declared[name]
            type = argument["type"]
            if part is not None:
                value = self.typer.written_key_part(
                    {"name": name, "type": type, "variables": []}, parts[part]
                )
            else:
                assert type["type"] == "ref", "only a reference takes a whole key"
                slot = argument_slot(argument)
                value = self.typer.reference(surface, parts, type, slot, span)
            if pair := rest.pop(name, None):
                self._agree(
                    value, self._value(argument, pair.value), name, pair.name.span
                )
            values[name] = value
        for unused in surface.key["parts"]:
            if not {None, unused["name"]} & set(self.fills.values()):
                self._keep(self.typer.key_part(unused, parts[unused["name"]]))
        return values

    def _keep(self, part: Value) -> None:
        """A part that fills nothing may be a hole, which a caller must be able to give."""
        if part["kind"] == "hole":
            self.typer.draft.add(
                {
                    "op": "data",
                    "at": part["at"],
                    "label": None,
                    "source": None,
                    "value": part,
                },
                self.span,
            )

    def _agree(self, first: Value, second: Value, name: str, span: Span) -> None:
        if same(first, second):
            return
        if first["kind"] == second["kind"] == "constant":
            message = f"{shown(name)} differs from the key that is already given."
            raise fault("bad_identity", span, message, "Leave it out.")
        if second["kind"] == "hole":
            second["required"] = False
        self.agreements.append(
            {"name": name, "values": [first, second], "at": at(span)}
        )

    def _variant_names(self) -> set[str]:
        whole = self.by_origin.get("whole")
        return variant_member_names(whole["type"]) if whole else set()

    def _is_argument(self, name: str, rest: Mapping[str, n.Pair]) -> bool:
        """Whether `name` is the capability's own, and not a member of a variant."""
        if name not in self.declared:
            return False
        if self.declared[name]["origin"] == "whole" and name in self._variant_names():
            return isinstance(rest[name].value, n.Hole | n.Constructor)
        return True

    def _gather_variant(
        self, extra: Mapping[str, n.Pair], rest: dict[str, n.Pair]
    ) -> None:
        """Make the undeclared arguments into the whole input, which must be a union."""
        whole, members = self.by_origin.get("whole"), self._variant_names()
        for name, pair in extra.items():
            if name not in members or (whole and whole["name"] in rest):
                known = [*self.declared, *sorted(members - extra.keys())]
                raise self.names.unknown(
                    "unknown_argument",
                    pair.name,
                    self.capability["name"],
                    "argument",
                    known,
                )
        assert whole, "only a whole input has variants"
        first = next(iter(extra.values())).name
        rest[whole["name"]] = n.Pair(first, n.Object(tuple(extra.values()), first.span))

    def _value(self, argument: Argument, expr: n.Expr, words: bool = False) -> Value:
        selects = self.capability["kind"] in LISTS
        return argument_value(self.typer, argument, expr, words, selects)

    def _open(
        self,
        name: str,
        extra: Mapping[str, n.Pair],
        rest: Mapping[str, n.Pair],
        values: dict[str, Value],
    ) -> None:
        """Add the undeclared arguments to the open argument `name`."""
        base = values.get(name)
        if base and is_null(base):
            base = None
        members = base and members_of(base)
        if base and members is None and base["kind"] in ("constant", "list"):
            message, form = f"{shown(name)} takes an object.", "Write `{name=value}`."
            raise fault("type_mismatch", rest[name].value.span, message, form)
        if members is not None:
            taken = {k for k, a in self.declared.items() if a["in_input"]} - {name}
            if repeated := [k for k in members if k in taken or k in extra]:
                message = f"{shown(name)} repeats the argument {shown(repeated[0])}."
                span = rest[name].value.span
                raise fault("duplicate_argument", span, message, "Give it by itself.")
            base = None
        if extra:
            added = {
                k: self.typer.json(p.value, Slot(k, False)) for k, p in extra.items()
            }
            values[name] = object_of((members or {}) | added, base)

    def _require(self, values: Mapping[str, Value]) -> None:
        declared = self.declared.items()
        if missing := [k for k, a in declared if a["required"] and k not in values]:
            raise fault(
                "missing_argument",
                self.span,
                f"{shown(self.capability['name'])} needs {listed(missing)}.",
                advice(f"Write `{self._form()}`.").having(missing=missing),
            )

    def _form(self) -> str:
        return self.names.write_call(self.receiver.surface, self.capability)


def find_method(names: Names, receiver: Receiver, name: Name) -> Target | None:
    """The receiver's own method of this name, or else another entity's that takes it."""
    surface = receiver.surface
    if method := symbol(name, "m", names.scope.symbols.methods):
        own = [_by_symbol(names, surface, name, *method)]
    else:
        own = surface.methods(name.text)
    found = [_own(surface, c) for c in own if _exposed(names, surface, c)]
    if not found and receiver.parts:
        others = list(_labelled_elsewhere(names, surface, name.text))
        for rule in (_keyed, _created, _scoped):
            found = found or [t for c in others if (t := rule(surface, c))]
    if len(found) > 1:
        calls = (names.write_call(surface, t.capability) for t in found)
        choices = listed(t.capability["name"] for t in found)
        raise fault(
            "ambiguous_name",
            name.span,
            f"{shown(name.text)} could be any of {choices}.",
            f"Write {' or '.join(f'`{call}`' for call in calls)}.",
        )
    return found[0] if found else None


def unknown_method(names: Names, surface: Surface, name: Name) -> ProgramError:
    if looks_like(name, "m"):
        return unknown_symbol(name)
    known = {surface.method_name(c): c for c in surface.capabilities}
    return fault(
        "unknown_method",
        name.span,
        f"{shown(surface.name)} has no method {shown(name.text)}.",
        suggestion(name.text, known, lambda m: names.write_method(surface, known[m])),
    )


def unknown_member(names: Names, surface: Surface, name: Name) -> ProgramError:
    """The error for a name after a dot that is neither a link nor a method."""
    wire = names.wire(name)
    if wire in surface.entity["fields"]:
        return fault(
            "not_navigable",
            name.span,
            f"{shown(wire)} is a plain field, which leads to no other row.",
            f"Write `[{names.write(wire)}]` to select it.",
        )
    if looks_like(name, "mpr") and wire == name.text:
        return unknown_symbol(name)
    if "-" in wire:
        return unknown_method(names, surface, name)
    known = {k: names.write_link(surface, k) for k in surface.entity["relations"]}
    for method in surface.capabilities:
        known.setdefault(
            surface.method_name(method), names.write_method(surface, method)
        )
    near = nearest(wire, [*surface.entity["fields"], *known])
    if near is not None and near not in known:
        known = {near: names.write(near)}
    return fault(
        "unknown_field",
        name.span,
        f"{shown(surface.name)} has no field, relation or method {shown(wire)}.",
        suggestion(wire, known, known.__getitem__),
    )


def _by_symbol(
    names: Names, surface: Surface, name: Name, catalog: str, method: str
) -> Capability:
    if catalog == surface.id[0]:
        capability = surface.catalog["capabilities"].get(method)
        if capability and surface.answers_to(capability):
            return capability
    message = f"{shown(name.text)} is not a method of {shown(surface.name)}."
    own = listed(names.write_method(surface, c) for c in surface.capabilities)
    raise fault(
        "unknown_method", name.span, message, f"Use one of {own}." if own else None
    )


def _exposed(names: Names, surface: Surface, capability: Capability) -> bool:
    return names.scope.exposes((surface.id[0], capability["entity"]))


def _own(surface: Surface, capability: Capability) -> Target:
    parts = surface.entity["key"]
    arguments = (a["name"] for a in capability["arguments"])
    return Target(capability, {name: name for name in arguments if name in parts})


def _labelled_elsewhere(
    names: Names, surface: Surface, text: str
) -> Iterator[Capability]:
    label = text.replace("_", "-")
    everything = surface.catalog["capabilities"]
    # A label is the end of a name, and names can be read without loading anything.
    for name in everything:
        if name.replace("_", "-").endswith(label):
            capability = everything[name]
            fits = name == text or method_label(capability["entity"], name) == label
            if fits and _exposed(names, surface, capability):
                yield capability


def _keyed(surface: Surface, capability: Capability) -> Target | None:
    """A capability that takes the receiver's key."""
    return Target(capability, {}) if surface.answers_to(capability) else None


def _created(surface: Surface, capability: Capability) -> Target | None:
    """A create whose path variables the receiver fills, all of them."""
    mapping = capability["mapping"]
    if capability["kind"] != "create" or mapping["transport"] != "http":
        return None
    key = surface.entity["key"]
    arguments = {argument["name"]: argument for argument in capability["arguments"]}
    spread = [a for a in _scopes(capability) if len(key) > 1 and _refers(a, surface)]
    fills: dict[str, str | None] = {}
    for name in [part["name"] for part in mapping["path"] if not isinstance(part, str)]:
        argument = arguments.get(name)
        as_id = name == f"{surface.name.lower()}_id"
        if name in key and spread:
            fills[spread[0]["name"]] = None
        elif argument is None or not (as_id or name in key):
            return None
        elif as_id and _refers(argument, surface):
            fills[name] = None
        elif name in key:
            fills[name] = name
        elif surface.entity["id_field"] in key and argument["type"]["type"] != "ref":
            fills[name] = surface.entity["id_field"]
        else:
            return None
    return Target(capability, fills) if fills else None


def _scoped(surface: Surface, capability: Capability) -> Target | None:
    """A query whose only required scope refers to the receiver."""
    match _scopes(capability):
        case [scope] if capability["kind"] == "query" and _refers(scope, surface):
            return Target(capability, {scope["name"]: None})
    return None


def _scopes(capability: Capability) -> list[Argument]:
    return [
        a for a in capability["arguments"] if a["required"] and a["role"] == "scope"
    ]


def _refers(argument: Argument, surface: Surface) -> bool:
    type = argument["type"]
    return type["type"] == "ref" and type["target"] == surface.name
