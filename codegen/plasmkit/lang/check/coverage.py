"""Chooses the requests that list every row that an `or`, `not` or `in` can select.

Such a test is applied to the rows. But leaving its parameter out of the request may hide
some, as where `state` defaults to open. Then the request gets a value that covers all, or
is sent once for each value. If neither can be done, the test is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from ...errors import ProgramError
from ...ir.json_types import inlined, is_document
from ..errors import fault, shown
from ..surface import Surface
from ..syntax import nodes as n
from .conditions import label_column
from .draft import PlanDraft
from .references import all_values, resolve_literal
from .rows import Slot, constant, converted, list_of
from .values import ValueChecker

if TYPE_CHECKING:
    from ...ir.capabilities import Argument
    from ...ir.plan import Call, Hop, Value
    from ...ir.types import Json, ValueType

_WILDCARDS = ("all", "any", "*")
_ORDERS = ("sort", "sort_by", "order_by", "orderby", "ordering")
_STATES = ("state", "status")
"""Servers often list only the live rows unless these are given, and seldom say so."""
_STATED_DEFAULT = re.compile(
    r"(?i)by default|defaults? *(to\b|is\b|value|[:=])|\(default"
)
_OPEN_DEFAULT = re.compile(r"(?i)default\w*\W+(?:\w+\W+){0,3}(all|any|every|both|no)\b")

_Leaf: TypeAlias = n.Predicate | n.Membership
_Choice: TypeAlias = tuple[n.Expr, bool]
"""What a name is tested against, and whether that is a whole list of values."""


def coverage(
    draft: PlanDraft,
    surface: Surface,
    unsent: Mapping[str, Argument],
    tests: Sequence[n.Condition],
) -> tuple[dict[str, Value], list[n.Condition]]:
    """The values to request in turn, by parameter, and the tests left for the rows."""
    repeat: dict[str, Value] = {}
    if not tests:
        return repeat, []
    listed, left = listed_values(draft, tests), list(tests)
    typer, entity = ValueChecker(draft, surface.id[0]), surface.entity
    for name, argument in unsent.items():
        uses = [
            (t, leaf) for t in left for leaf in _leaves(t) if _of(draft, leaf, name)
        ]
        if not uses:
            continue
        if name not in entity["fields"] and name not in entity["relations"]:
            test, leaf = uses[-1]
            if (
                name not in listed
                or listed[name][0] is not test
                or any(other is not test for other, _ in uses)
            ):
                raise fault(
                    "bad_operator",
                    leaf.span,
                    f"{shown(name)} is a parameter and not a field, so it can only be "
                    "sent, with one value or with each of several.",
                    f"Write `{draft.names.write(name)} in [...]` as a test of its own.",
                )
            repeat[name] = _requested(typer, argument, listed[name][1])
            left.remove(test)
        elif name in entity["fields"] and (
            values := _covering(typer, surface, argument, uses, listed.get(name))
        ):
            repeat[name] = values
    return repeat, left


def listed_values(
    draft: PlanDraft, tests: Sequence[n.Condition]
) -> dict[str, tuple[n.Condition, list[_Choice]]]:
    """Each name that a test limits to some values, with that test and the values."""
    found: dict[str, tuple[n.Condition, list[_Choice]]] = {}
    for test in tests:
        if isinstance(test, n.Predicate):
            continue
        name = draft.names.wire(next(_leaves(test)).path[0])
        if (choices := _choices(draft, test, name)) is not None:
            found[name] = test, choices
    return found


def _leaves(test: n.Condition, negated: bool | None = None) -> Iterator[_Leaf]:
    """All its plain tests, or only those that are, or are not, `negated` in the end."""
    if isinstance(test, n.Logic):
        if negated is not None and test.word == "not":
            negated = not negated
        for part in test.tests:
            yield from _leaves(part, negated)
    elif not negated:
        yield test


def _of(draft: PlanDraft, leaf: _Leaf, name: str) -> bool:
    return len(leaf.path) == 1 and draft.names.wire(leaf.path[0]) == name


def _choices(draft: PlanDraft, test: n.Condition, name: str) -> list[_Choice] | None:
    """The values, if the test says no more than that `name` is one of them."""
    if isinstance(test, n.Logic):
        parts = [_choices(draft, part, name) for part in test.tests]
        if test.word != "or" or None in parts:
            return None
        return [choice for part in parts for choice in part or ()]
    if not _of(draft, test, name):
        return None
    if isinstance(test, n.Predicate):
        found = [(test.value, False)] if test.operator == "=" else None
    elif isinstance(test.among, n.List):
        found = [(item, False) for item in test.among.items]
    elif isinstance(test.among, n.Hole | n.Reference):
        return [(test.among, True)]
    else:
        return None
    for expr, _ in found or ():
        # A request can carry neither of these.
        if draft.holes.is_unset(expr) or draft.holes.is_null(
            resolve_literal(draft, expr)
        ):
            return None
    return found


def _covering(
    typer: ValueChecker,
    surface: Surface,
    argument: Argument,
    uses: Sequence[tuple[n.Condition, _Leaf]],
    listed: tuple[n.Condition, list[_Choice]] | None,
) -> Value | None:
    """The values for a parameter that is also a field. None if it is best left out."""
    draft, name = typer.draft, argument["name"]
    uses = [use for use in uses if not _is_unset(draft, use[1])]
    if not uses or argument["role"] not in ("filter", "scope"):
        return None
    type = inlined(argument["type"], typer.types)
    is_list = type["type"] == "array" and not is_document(type)
    taken = _values_of(type["items"] if type["type"] == "array" else type)
    held = _values_of(surface.field_type(name))
    hides = hides_rows(argument)
    plain = all(isinstance(test, n.Predicate) for test, _ in uses)
    excludes = any(_excludes_value(draft, leaf) for _, leaf in uses)

    def sent(values: Sequence[Json]) -> Value:
        return constant([[v] if is_list and v is not None else v for v in values])

    if hides is False:
        return None
    if cover := [v for v in taken if v in _WILDCARDS and v not in held]:
        return sent(cover[:1])
    if listed and (values := _if_sendable(typer, argument, listed[1])):
        return values
    unsent: list[Json] = [] if argument["required"] else [None]
    if taken and (hides or not plain):
        return sent(unsent + taken)
    if hides and (excludes or not plain):
        raise fault(
            "bad_operator",
            uses[0][1].span,
            f"The server lists only some rows unless it is sent {shown(name)}, and this "
            "test does not say which values to ask for.",
            f"Add `{draft.names.write(name)} in [...]` with every value to look at.",
        )
    # Nothing says what else there is, so ask for each value that the test names too.
    wanted = (leaf for test, _ in uses for leaf in _leaves(test, negated=False))
    named = [_choices(draft, leaf, name) or () for leaf in wanted if not plain]
    literals = [c for each in named for c in each if isinstance(c[0], n.Scalar)]
    if literals and (values := _if_sendable(typer, argument, literals)):
        return {"kind": "list", "items": [constant(unsent), values], "flatten": True}
    return None


def refuse_server_order(
    declared: Mapping[str, Argument], given: Mapping[str, n.Pair], node: Call | Hop
) -> None:
    """The server orders each request by itself, so `.limit` would keep the wrong rows."""
    for name, pair in given.items() if "repeat" in node else ():
        if name in _ORDERS or declared[name]["role"] in ("sort", "sort_direction"):
            raise fault(
                "bad_operator",
                pair.name.span,
                f"This list takes a request for each {shown(next(iter(node['repeat'])))}, "
                f"and {shown(name)} would order only the rows within each.",
                "Leave it out, and add `.sort(field)` after the list.",
            )


def _is_unset(draft: PlanDraft, leaf: _Leaf) -> bool:
    value = leaf.value if isinstance(leaf, n.Predicate) else leaf.among
    return isinstance(value, n.Hole) and draft.holes.is_unset(value)


def _excludes_value(draft: PlanDraft, leaf: _Leaf) -> bool:
    if not isinstance(leaf, n.Predicate):
        return False
    return leaf.operator == "!=" and not draft.holes.is_null(leaf.value)


def hides_rows(argument: Argument) -> bool | None:
    """Whether a list lacks some rows if this is not sent. None if it may."""
    default, about = argument["hints"].get("default"), argument["description"]
    if argument["required"]:
        return True
    if type(default) in (int, float):
        return None  # It may be the size of a page, and no filter at all.
    if default is not None:
        return default not in ("", [], *_WILDCARDS)
    if _STATED_DEFAULT.search(about):
        is_number = argument["type"]["type"] in ("integer", "number")
        return None if is_number or _OPEN_DEFAULT.search(about) else True
    return None if argument["name"] in _STATES else False


def _values_of(type: ValueType) -> list[Json]:
    """Every value of a type that has only a few."""
    if type["type"] == "boolean":
        return [True, False]
    return list(type["choices"]) if type["type"] == "select" else []


def _if_sendable(
    typer: ValueChecker, argument: Argument, choices: Sequence[_Choice]
) -> Value | None:
    """As `_requested`, or None if the field takes a value that the parameter does not."""
    try:
        literals = [choice for choice in choices if isinstance(choice[0], n.Scalar)]
        _requested(typer.trial(), argument, literals)
    except ProgramError:
        return None
    return _requested(typer, argument, choices)


def _requested(
    typer: ValueChecker, argument: Argument, choices: Sequence[_Choice]
) -> Value:
    """A list with the argument of each request."""
    type = inlined(argument["type"], typer.types)
    slot = Slot(argument["name"], nullable=False, selects=True)
    optional = slot._replace(required=argument["required"])
    each: ValueType = {"type": "array", "items": type}
    singles = [typer.value(expr, type, slot) for expr, many in choices if not many]
    lists = [list_of(singles)] if singles or not choices else []
    for expr in (expr for expr, many in choices if many):
        if isinstance(expr, n.Reference):
            column = label_column(typer.draft, expr, type)[1]
            values = all_values(typer.draft, expr, column)
            lists.append(converted(values, None, each, slot, expr.span))
        else:
            lists.append(typer.value(expr, each, optional))
    return {"kind": "list", "items": lists, "flatten": True} if lists[1:] else lists[0]
