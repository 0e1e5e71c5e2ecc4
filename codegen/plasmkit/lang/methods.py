"""Writes the one-line program behind each generated method, and verifies its plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ir.operations import text_argument
from .check.checker import check
from .check.draft import GivenHoles
from .scope import Scope, Symbols
from .spelling import write_method, write_name
from .surface import Surface, required
from .syntax.parser import parse

if TYPE_CHECKING:
    from ..ir.capabilities import Capability
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan, Value


class _Program(NamedTuple):
    """A program that is meant to be one call, with a hole for each key part and argument."""

    text: str
    scope: Scope
    catalog: str
    capability: str
    key: dict[str, str]
    arguments: dict[str, str]


class MethodPrograms:
    """Writes the programs of a package's methods, and then proves them together."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._scopes: dict[str, Scope] = {}
        self._written: list[_Program] = []

    def write(
        self, capability: str, key: Mapping[str, str], arguments: Mapping[str, str]
    ) -> str:
        """The text that `method_program` gives, in the scope of the capability's entity."""
        entity = self._catalog["capabilities"][capability]["entity"]
        if entity not in self._scopes:
            self._scopes[entity] = self._scope(entity)
        scope = self._scopes[entity]
        self._written.append(_write(scope, self._catalog, capability, key, arguments))
        return self._written[-1].text

    def prove(self) -> None:
        _prove(self._written)

    def _scope(self, entity: str) -> Scope:
        """`e1` is the entity. Any others whose keys its methods take come next."""
        catalog = self._catalog
        own = catalog["entities"][entity]["capabilities"]
        keys = (catalog["capabilities"][name]["key"] for name in own)
        names = [entity, *sorted({key["entity"] for key in keys if key} - {entity})]
        symbols = {f"e{n}": (catalog["id"], name) for n, name in enumerate(names, 1)}
        return Scope([catalog], Symbols(symbols))


def method_program(
    scope: Scope,
    catalog: Catalog,
    capability: str,
    key_holes: Mapping[str, str],
    argument_holes: Mapping[str, str],
) -> tuple[str, Plan]:
    """The one-line program that calls a capability, and its plan.

    `scope` is the catalog's `Scope.of_client`; share one among all its capabilities. The
    mappings name a hole for each key part and each argument. Those names must be distinct
    identifiers, or this raises `ValueError`. The plan is proved to be one call of the
    capability, with each key part and argument bound to its own hole.
    """
    program = _write(scope, catalog, capability, key_holes, argument_holes)
    return program.text, _prove([program])[0]


def _write(
    scope: Scope,
    catalog: Catalog,
    capability: str,
    key_holes: Mapping[str, str],
    argument_holes: Mapping[str, str],
) -> _Program:
    target = catalog["capabilities"][capability]
    parts = target["key"]["parts"] if target["key"] else []
    key = {part["name"]: key_holes[part["name"]] for part in parts}
    arguments = {a["name"]: argument_holes[a["name"]] for a in target["arguments"]}
    holes = [*key.values(), *arguments.values()]
    if len(set(holes)) != len(holes) or not all(map(str.isidentifier, holes)):
        raise ValueError(f"the holes of {capability} are not distinct identifiers")

    receiver = (catalog["id"], (target["key"] or target)["entity"])
    surface = scope.surface(receiver)
    text = (scope.symbol_of(receiver) or surface.name) + _identity(key)
    short = _short_form(surface, target, arguments)
    text += _named_form(surface, target, arguments) if short is None else short
    return _Program(text, scope, catalog["id"], capability, key, arguments)


def _prove(programs: Sequence[_Program]) -> list[Plan]:
    # Taking all of them through one stage at a time is a third quicker.
    trees = [parse(program.text) for program in programs]
    # A method gives typed rows, so its plan need not repeat the fields of its entity.
    plans = [
        check(tree, program.scope, columns=False, given=GivenHoles())
        for program, tree in zip(programs, trees, strict=True)
    ]
    for program, plan in zip(programs, plans, strict=True):
        if not _makes_call(plan, program):
            text, capability = program.text, program.capability
            raise RuntimeError(f"the program {text} does not call {capability}")
    return plans


def _makes_call(plan: Plan, program: _Program) -> bool:
    if len(plan["nodes"]) != 1 or (node := plan["nodes"][0])["op"] != "call":
        return False
    return (
        (node["catalog"], node["capability"]) == (program.catalog, program.capability)
        and _holes(node["key"]) == program.key
        and _holes(node["arguments"]) == program.arguments
    )


def _identity(key: Mapping[str, str]) -> str:
    if len(key) == 1:
        return f"(${next(iter(key.values()))})"
    return f"({_pairs(key)})" if key else ""


def _short_form(
    surface: Surface, target: Capability, holes: Mapping[str, str]
) -> str | None:
    """What follows the receiver, if a short form selects `target` whatever is given."""
    if target["key"]:
        default = target["name"] == surface.entity["default_get"]
        return "" if default and not holes else None
    if any(argument["origin"] == "whole" for argument in target["arguments"]):
        return None
    least, most = set(required(target)), set(holes)
    if target["kind"] == "query":
        if len(least) < 2 and any(surface.is_get(least | {name}) for name in most):
            return None
        chosen = [surface.queries.choose(keys) for keys in (least, most)]
        return _braces(holes) if _always(target, chosen) else None
    text = text_argument(target) if target["kind"] == "search" else None
    if text and text["required"]:
        name = text["name"]
        chosen = [surface.searches.choose(k - {name}, text=True) for k in (least, most)]
        if _always(target, chosen):
            rest = {other: hole for other, hole in holes.items() if other != name}
            return f"~${holes[name]}{_braces(rest)}"
    return None


def _always(target: Capability, chosen: list[list[Capability]]) -> bool:
    return all(len(c) == 1 and c[0]["name"] == target["name"] for c in chosen)


def _named_form(surface: Surface, target: Capability, holes: Mapping[str, str]) -> str:
    method = write_method(surface.method_name(target))
    match target["arguments"]:
        case [{"origin": "whole", "type": {"type": "union"}, "name": str(name)}]:
            return f".{method}(${holes[name]})"
    return f".{method}({_pairs(holes)})"


def _braces(holes: Mapping[str, str]) -> str:
    return f"{{{_pairs(holes)}}}" if holes else ""


def _pairs(holes: Mapping[str, str]) -> str:
    return ", ".join([f"{write_name(name)}=${hole}" for name, hole in holes.items()])


def _holes(values: Mapping[str, Value]) -> dict[str, str | None]:
    return {k: v["name"] if v["kind"] == "hole" else None for k, v in values.items()}
