"""The methods and types that a generated client offers, and how their annotations relate.

Classes of one name count as the same: what changed within them is reported there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...emit import hints
from ...emit import names as naming
from ...emit.hints import Choices, Exported, Hint, Subscript, Symbol, Term, exported_in
from ...emit.package import describe_package
from ...emit.specs import (
    Alias,
    Attribute,
    Brand,
    Class,
    Definition,
    Dictionary,
    Programs,
    Resource,
    Signature,
    Types,
    Webhooks,
)
from ...ir import graph
from ...ir.capabilities import Capability
from ...ir.catalog import Catalog, Entity
from ...ir.types import ValueType


class Call(NamedTuple):
    """A method. `source` is `capability`, `relation` or `program`, then its names there."""

    source: tuple[str, ...]
    forms: list[Signature]
    doc: str
    is_alias: bool = False

    def hints(self) -> dict[str, Hint]:
        """Those of its arguments and results, by place."""
        found: dict[str, Hint] = {}
        for index, form in enumerate(self.forms):
            given = filter(None, (form.positional, *form.keywords))
            found |= {f"{index} {each.name}": each.hint for each in given}
            found[str(index)] = form.result
        return found


class Surface:
    """`calls` are by symbol, and `types` and `rows` by their name in `models`."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        description = describe_package(catalog)
        self._names, self.specs = description.names, description.specs
        self.rows = {m: catalog["entities"][e] for e, m in self._names.models.items()}
        self.titles, self.classes = self._names.titles, self._names.types
        self.calls: dict[str, Call] = {}
        self.types: dict[str, Definition] = {}
        self.event: Hint = []
        """What `client.webhooks.unwrap` returns."""
        self.renamed: dict[str, str] = {}
        """The names that its types have in the client that it is compared with."""
        for spec in description.specs.values():
            if isinstance(spec, Types):
                self.types |= {each.name: each for each in spec.definitions}
            elif isinstance(spec, Resource):
                self._add_resource(spec)
            elif isinstance(spec, Webhooks):
                self.event = spec.event
            elif isinstance(spec, Programs):
                for each in spec.methods:
                    forms, source = [
                        Signature(None, each.keywords, each.result)
                    ], each.program
                    call = Call(("program", source), forms, each.doc)
                    self.calls[f"client.programs.{each.name}"] = call
        self.symbols = {c.source: s for s, c in self.calls.items() if not c.is_alias}
        forms = [form for call in self.calls.values() for form in call.forms]
        results = [name for form in forms for name in exported_in(form.result)]
        results += [
            self.classes[name]
            for capability in catalog["capabilities"].values()
            for name in graph.reachable(
                capability.get("error_replies", {}).values(), catalog["types"]
            )
            if name in self.classes
        ]
        self.read = self._reachable([*self.rows, *results, *exported_in(self.event)])
        """The types that a caller is given. It only builds the others."""

    def _add_resource(self, spec: Resource) -> None:
        prefix = ".".join(("client", *spec.path))
        for method in spec.methods:
            forms = method.overloads or [method.signature]
            source: tuple[str, ...] = "relation", method.entity, method.text
            if method.capability is not None:
                source = "capability", method.capability
            call = Call(source, forms, method.doc)
            self.calls[f"{prefix}.{method.name}"] = call
            if method.name == spec.get:
                self.calls[f"{prefix}.get"] = call._replace(is_alias=True)

    def type_origins(self) -> dict[str, tuple[object, ...]]:
        """What each name in `models` stands for in the catalog, as `renames` takes it.

        An inline type's key may pass to its neighbour, so only a row's is an identity.
        """
        names = self._names
        groups: list[Mapping[Any, str]] = [
            *(names.row_types, names.id_types),
            *(names.types, names.input_types, names.inputs),
        ]
        keys = {n: (i, k) for i, group in enumerate(groups) for k, n in group.items()}
        return {
            name: (
                (("row", self.rows[name]["name"]),)
                if name in self.rows
                else (name, keys.get(name, name))
            )
            for name in self.types
        }

    def named_by_catalog(self) -> set[str]:
        """The rows and the shared schemas, whose names do not come from their places."""
        types = self.catalog["types"]
        shared = (k for k in self.classes if "schema" in types[k].get("origin", {}))
        return {*self.rows, *(self.classes[key] for key in shared)}

    def hints_of(self, name: str) -> dict[str, Hint]:
        """Those within a type, by attribute."""
        if isinstance(definition := self.types[name], Alias):
            return {"": definition.hint}
        return {own: each.hint for own, each in self.attributes(name).items()}

    def later(self, name: str) -> str:
        return self.renamed.get(name, name)

    def attributes(self, name: str) -> dict[str, Attribute]:
        """Those of a class, inherited ones included."""
        found: dict[str, Attribute] = {}
        for each in reversed(self.ancestry(name)):
            definition = self.types[each]
            if not isinstance(definition, Alias | Brand):
                found |= {
                    attribute.name: attribute for attribute in definition.attributes
                }
        return found

    def ancestry(self, name: str) -> list[str]:
        names = [name]
        while isinstance(each := self.types[names[-1]], Class):
            if not isinstance(each.base, Exported):
                break
            names.append(each.base.name)
        return names

    def fields(self, entity: Entity) -> dict[str, str]:
        """A row's fields, by attribute."""
        return {python: name for name, python in naming.fields(entity).items()}

    def keywords(self, name: str) -> dict[str, str]:
        """The Python name of each key part and argument of a capability."""
        capability = self.catalog["capabilities"][name]
        key = capability["key"]
        entity = self.catalog["entities"][(key or capability)["entity"]]
        names = naming.Parameters(entity, key, capability["arguments"])
        is_positional = len(names.parts) == 1
        parts = {p: "<key>" if is_positional else k for p, k in names.parts.items()}
        return parts | names.arguments

    def argument_types(self, capability: Capability) -> dict[str, ValueType]:
        """By Python name."""
        names, key = self.keywords(capability["name"]), capability["key"]
        parts = key["parts"] if key else []
        found = {names[p["name"]]: p.get("accepts", p["type"]) for p in parts}
        return found | {names[a["name"]]: a["type"] for a in capability["arguments"]}

    def _reachable(self, waiting: list[str]) -> set[str]:
        seen = set()
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            definition = self.types[name]
            hints = [each.hint for each in self.attributes(name).values()]
            hints += [definition.hint] if isinstance(definition, Alias) else []
            waiting += self.ancestry(name) + [
                n for hint in hints for n in exported_in(hint)
            ]
        return seen


_WRAPPERS = ("NotRequired", "OneOf", "Unchecked")
_ANYTHING = ("Any", "object", "JsonInput")
# A plain `int` may also be any entity's id, and so does not fit `PlainInt`.
_WIDER = {
    "bool": ("int", "float", "PlainInt"),
    "int": ("float",),
    "PlainInt": ("int", "float"),
    "PlainStr": ("str",),
}
_PLAIN = {"str": ("str", "PlainStr"), "int": ("int", "float", "PlainInt")}
_MAX_CHOICES_SHOWN = 6


class Typed(NamedTuple):
    hint: Hint
    surface: Surface

    def terms(self) -> Iterator[Term]:
        """The members of the union, with aliases written out and one choice in each."""
        for term in self.hint:
            if isinstance(term, Choices):
                yield from (Choices.of((value,)) for value in term.values)
            elif isinstance(term, Subscript) and term.base.name in _WRAPPERS:
                yield from self._replace(hint=term.arguments[0]).terms()
            elif isinstance(term, Exported) and isinstance(
                alias := self.surface.types[term.name], Alias
            ):
                yield from self._replace(hint=alias.hint).terms()
            elif term != hints.OMIT_TYPE:
                yield term

    def __str__(self) -> str:
        return _spell(self.hint, str)

    def is_spelt_as(self, new: Typed) -> bool:
        """But for the types that were renamed, each of which is reported once."""
        return _spell(self.hint, self.surface.later) == str(new)


def misfits(given: Typed, wanted: Typed, *, read: bool = False) -> list[Term]:
    """What `given` allows and `wanted` does not.

    `read` says that the caller is given the value. It then uses it as the old type,
    which goes wrong at run time even where `Any` satisfies the checker.
    """
    return _Fit(read).misfits(given, wanted)


class _Fit:
    def __init__(self, read: bool) -> None:
        self._read = read
        self._assumed: set[tuple[int, str, str]] = set()

    def misfits(self, given: Typed, wanted: Typed) -> list[Term]:
        # An alias may hold itself. What is being compared already is assumed to fit.
        pair = id(given.surface), repr(given.hint), repr(wanted.hint)
        if pair in self._assumed:
            return []
        self._assumed.add(pair)
        targets = list(wanted.terms())
        choices = {each for each in targets if isinstance(each, Choices)}
        others = [each for each in targets if not isinstance(each, Choices)]
        found = [
            term
            for term in given.terms()
            if not (isinstance(term, Choices) and term in choices)
            and not any(self._fits(term, given, each, wanted) for each in others)
        ]
        self._assumed.remove(pair)
        return found

    def _fits(self, term: Term, given: Typed, target: Term, wanted: Typed) -> bool:
        if isinstance(target, Symbol) and target.name in _ANYTHING:
            return not self._read or term == target
        match term, target:
            case Choices(kind=kind), Symbol(name=name):
                return name in _PLAIN.get(kind, (kind,))
            case Symbol(name=own), Symbol(name=name):
                return own == name or name in _WIDER.get(own, ())
            case Exported(name=own), Exported(name=name):
                ancestry = map(given.surface.later, given.surface.ancestry(own))
                return wanted.surface.later(name) in ancestry
            case Exported(name=own), _:
                return _class_fits(given.surface, own, target)
            case Subscript(base, inner), Subscript(other, outer) if base == other:
                pairs = [
                    (given._replace(hint=a), wanted._replace(hint=b))
                    for a, b in zip(inner, outer, strict=False)
                ]
                if base in (hints.LIST, hints.DICT) and self._read:  # Invariant.
                    pairs += [(b, a) for a, b in pairs]
                return not any(self.misfits(a, b) for a, b in pairs)
        return False


def _class_fits(surface: Surface, name: str, target: Term) -> bool:
    """An id fits its plain type, and a `TypedDict` a mapping of anything."""
    definition = surface.types[surface.ancestry(name)[-1]]
    if isinstance(definition, Brand):
        return target == definition.plain
    is_dict = isinstance(definition, Dictionary) or (
        isinstance(definition, Class) and definition.base == hints.TYPED_DICT
    )
    if not (is_dict and isinstance(target, Subscript) and target.base == hints.MAPPING):
        return False
    return all(
        isinstance(t, Symbol) and t.name in _ANYTHING for t in target.arguments[1]
    )


def choices_in(typed: Typed) -> list[str | int]:
    """Every choice in an annotation, those of its elements too."""
    values: list[str | int] = []
    waiting, seen = [typed.hint], set()
    while waiting:
        if repr(hint := waiting.pop()) not in seen:
            seen.add(repr(hint))
            for term in typed._replace(hint=hint).terms():
                if isinstance(term, Choices):
                    values += term.values
                elif isinstance(term, Subscript):
                    waiting += term.arguments
    return list(dict.fromkeys(values))


def _spell(hint: Hint, rename: Callable[[str], str]) -> str:
    words = []
    for term in hint:
        if isinstance(term, Choices):
            shown = [*map(repr, term.values[:_MAX_CHOICES_SHOWN])]
            shown += ["..."] * (len(term.values) > _MAX_CHOICES_SHOWN)
            words.append(f"Literal[{', '.join(shown)}]")
        elif isinstance(term, Subscript):
            inside = ", ".join(_spell(each, rename) for each in term.arguments)
            if term.base.name in _WRAPPERS:
                words.append(inside)
            else:
                words.append(f"{term.base.name}[{inside}]")
        elif isinstance(term, Exported):
            words.append(rename(term.name))
        elif isinstance(term, Symbol) and term != hints.OMIT_TYPE:
            words.append(term.name)
    return " | ".join(words)
