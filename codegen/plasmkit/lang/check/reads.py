"""The short forms of reads: `Entity(key)`, `Entity{...}` and `Entity~text`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...ir.kinds import READS
from ..choice import text_argument
from ..faults import Span, fault, listed, shown
from ..surface import Surface
from ..syntax import nodes as n
from .calls import CallBuilder, Receiver, Target
from .names import Names
from .typer import Typer

if TYPE_CHECKING:
    from ...ir.capabilities import Argument, Capability
    from ...ir.plan import Call

_MOST_FORMS = 8


class Listing(NamedTuple):
    """A list's call, and the predicates that are left to test on its rows."""

    call: Call
    tests: list[n.Predicate]


def lone_key(names: Names, surface: Surface, where: n.Where) -> dict[str, n.Expr]:
    """The key, if the predicates are one equality that means the default get."""
    keys = _equalities(names, surface, where.predicates)
    if len(where.predicates) == 1 and surface.is_get(keys):
        return {keys.pop(): where.predicates[0].value}
    return {}


def get(typer: Typer, receiver: Receiver) -> Call:
    surface = receiver.surface
    name = surface.entity["default_get"]
    if name is None:
        reads = [c for c in surface.capabilities if c["kind"] in READS]
        raise fault(
            "no_capability",
            receiver.span,
            f"A row of {shown(surface.name)} cannot be read by its key.",
            _forms(typer.names, surface, reads),
        )
    target = Target(surface.catalog["capabilities"][name], {})
    return CallBuilder(typer, receiver, target, receiver.span).build({})


def listing(
    typer: Typer, receiver: Receiver, selector: n.Where | n.Search | None
) -> Listing:
    names, surface, span = typer.names, receiver.surface, receiver.span
    predicates = selector.predicates if selector else ()
    keys = _equalities(names, surface, predicates)
    capability = _choose(names, surface, keys, isinstance(selector, n.Search), span)
    given, tests = _divide(names, surface, capability, predicates)
    words = []
    if isinstance(selector, n.Search) and (argument := text_argument(capability)):
        name = argument["name"]
        if name in given:
            message = f"{shown(name)} is already given, as the text after `~`."
            raise fault("duplicate_argument", given[name].name.span, message)
        given = {name: n.Pair(n.Name(name, True, span), selector.text), **given}
        words = [name]
    builder = CallBuilder(typer, receiver, Target(capability, {}), span)
    return Listing(builder.build(given, words), tests)


def _equalities(
    names: Names, surface: Surface, predicates: Sequence[n.Predicate]
) -> set[str]:
    """The names given with `=` that a request could carry."""
    equal = [p for p in predicates if p.operator == "=" and len(p.path) == 1]
    pairs = names.pairs(n.Pair(p.path[0], p.value) for p in equal)
    return {k for k, pair in pairs.items() if not _tests_null(surface, k, pair.value)}


def _tests_null(surface: Surface, name: str, value: n.Expr) -> bool:
    null = isinstance(value, n.Keyword) and value.text == "null"
    return null and name in surface.entity["fields"]


def _choose(
    names: Names, surface: Surface, keys: set[str], search: bool, span: Span
) -> Capability:
    if search or not surface.queries.all:
        found, among = surface.searches.choose(keys, text=search), surface.searches.all
    else:
        found, among = surface.queries.choose(keys), surface.queries.all
    if len(found) == 1:
        return found[0]
    entity, kind = shown(surface.name), "search" if search else "query"
    if found:
        tied = listed(capability["name"] for capability in found)
        message = f"Several queries of {entity} fit equally well: {tied}."
        raise fault(
            "ambiguous_capability", span, message, _forms(names, surface, found)
        )
    message = f"No {kind} of {entity} fits." if among else f"{entity} has no {kind}."
    others = among or [c for c in surface.capabilities if c["kind"] in READS]
    raise fault("no_capability", span, message, _forms(names, surface, others))


def _forms(names: Names, surface: Surface, reads: Sequence[Capability]) -> str | None:
    calls = [f"`{names.write_call(surface, c)}`" for c in reads[:_MOST_FORMS]]
    return f"Write {' or '.join(calls)}." if calls else None


def _divide(
    names: Names,
    surface: Surface,
    capability: Capability,
    predicates: Sequence[n.Predicate],
) -> tuple[dict[str, n.Pair], list[n.Predicate]]:
    """The predicates that go into the request, as arguments, and the rest."""
    declared = {argument["name"]: argument for argument in capability["arguments"]}
    fields = surface.entity["fields"]
    sent: dict[str, list[n.Predicate]] = {}
    tests = []
    for predicate in predicates:
        first, name = predicate.path[0], names.wire(predicate.path[0])
        if len(predicate.path) > 1 or _tests_null(surface, name, predicate.value):
            tests.append(predicate)
        elif name in declared and _can_send(declared[name], predicate.operator):
            sent.setdefault(name, []).append(predicate)
        elif name in fields:
            tests.append(predicate)
        elif name in declared:
            raise fault(
                "bad_operator",
                predicate.span,
                f"{shown(name)} is a parameter and not a field, "
                f"so `{predicate.operator}` cannot be tested on it.",
                f"Write `{names.write_pairs([name])}`.",
            )
        else:
            known, what = [*declared, *fields], "field or parameter"
            raise names.unknown("unknown_field", first, capability["name"], what, known)
    return {name: _argument(group) for name, group in sent.items()}, tests


def _can_send(argument: Argument, operator: str) -> bool:
    return operator == "=" or (operator == "~" and argument["type"]["type"] == "array")


def _argument(predicates: Sequence[n.Predicate]) -> n.Pair:
    """One equality's value, or the list of the members that `~` and `=` add."""
    first = predicates[0]
    if len(predicates) == 1 and first.operator == "=":
        return n.Pair(first.path[0], first.value)
    items = tuple(item for p in predicates for item in n.elements(p.value))
    return n.Pair(first.path[0], n.List(items, first.value.span))
