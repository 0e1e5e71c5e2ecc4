"""Checks the steps that run for each row on the right of `=>`, and makes `nest` nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from ...errors import ProgramError
from ...ir.graph import alternatives, resolve
from ...ir.json_types import kinds_of, part_type
from ...ir.plan_walk import CURRENT_ROW
from ..errors import Span, fault, shown
from ..syntax import nodes as n
from .columns import resolve_column
from .draft import PlanDraft
from .names import find_path_relation, find_relation
from .rows import Column, Rows, RuntimeValue, at, enclosing, product
from .types import JSON, is_open, type_noun

if TYPE_CHECKING:
    from ...ir.plan import Nest
    from ...ir.types import Member, Types, ValueType

_ARRAY, _OBJECT = frozenset({"array"}), frozenset({"object"})

Walk = Callable[[Rows, Sequence[n.Step]], Rows]
"""Checks steps that start from some rows."""


class Selection(NamedTuple):
    """The rows that a chain gives for one row, and the `column` that it ends in, if any."""

    rows: Rows
    column: Column | None


def select(
    draft: PlanDraft, chain: n.Chain, steps: Sequence[n.Step], walk: Walk
) -> Selection:
    """Checks `steps` from the chain's label. Those that do not use `_` run only once."""
    rows = draft.labels[chain.head.text]
    if chain.head.text == "_":
        rows = rows.then(CURRENT_ROW, "one")
    with draft.for_each_row():
        while steps:
            if not (isinstance(steps[0], n.Dotted) and _is_column(draft, rows, steps)):
                rows, steps = walk(rows, [_as_hop(draft, rows, steps[0])]), steps[1:]
                continue
            length, column = _leading_column(draft, rows, steps)
            last, steps = steps[length - 1], steps[length:]
            assert isinstance(last, n.Dotted)
            rows = draft.settle(rows, [column], last.span)
            if last.where:
                steps = [n.Filter(last.where.predicates, last.span), *steps]
            if not steps:
                return Selection(rows, column)
            rows = _elements(draft, rows, column, last.name)
    return Selection(rows, None)


def _is_column(draft: PlanDraft, rows: Rows, steps: Sequence[n.Step]) -> bool:
    """Whether the next name is a column. A reference field is one only at the end."""
    step, surface = steps[0], rows.surface
    assert isinstance(step, n.Dotted)
    if surface is None:
        return True
    if link := find_relation(draft.names, surface, step.name):
        return link["source"] == "field" and len(steps) == 1 and not step.where
    return draft.names.wire(step.name) in surface.entity["fields"]


def _as_hop(draft: PlanDraft, rows: Rows, step: n.Step) -> n.Step:
    """The step, with a reference field that is named as in a path given its own name."""
    if isinstance(step, n.Dotted) and rows.surface:
        link = find_path_relation(draft.names, rows.surface, step.name)
        if link:
            return step._replace(name=n.Name(link["name"], True, step.name.span))
    return step


def _leading_column(
    draft: PlanDraft, rows: Rows, steps: Sequence[n.Step]
) -> tuple[int, Column]:
    """The column that the next names spell, up to the first list, and how many they are."""
    path: n.Path = ()
    types = draft.names.types(rows.catalog)
    for step in takewhile(lambda step: isinstance(step, n.Dotted), steps):
        assert isinstance(step, n.Dotted)
        path += (step.name,)
        if step.where:
            break
        with suppress(ProgramError):  # It may be the start of a name with dots.
            column = resolve_column(draft.names, rows, path)[1]
            if kinds_of(column.declared or column.type, types) == _ARRAY:
                break
    return len(path), resolve_column(draft.names, rows, path)[1]


def _elements(draft: PlanDraft, rows: Rows, column: Column, name: n.Name) -> Rows:
    """A row for each element of a list column, or for the object in a column."""
    type, types = column.declared or column.type, draft.names.types(rows.catalog)
    kinds = kinds_of(type, types)
    if type and kinds and kinds.isdisjoint(("array", "object")):
        message = f"{shown(name.text)} holds {type_noun(type)}, which takes no steps."
        raise fault("not_navigable", name.span, message, "End the path there.")
    is_object = kinds == _OBJECT
    if not is_object:
        type = part_type(type, None, types) if kinds == _ARRAY else None
    node = draft.add(
        {
            "op": "unnest",
            "at": at(name.span),
            "label": None,
            "source": rows.node,
            "path": list(column.path),
        },
        name.span,
    )
    cardinality = product(rows.cardinality, "optional" if is_object else "many")
    return Rows(node, cardinality, rows.catalog, named=_columns_of(type, types))


def _columns_of(type: ValueType | None, types: Types) -> dict[str, Column] | None:
    if type is None:
        return None
    if not is_open(type):
        return {"value": Column(("value",), type, False)}
    shapes = [resolve(each, types) for each in alternatives(type, types)]
    names = [
        member["path"][0]
        for shape in shapes
        if shape["type"] == "object"
        for member in shape["members"]
    ]
    return {k: Column((k,), part_type(type, k, types), False) for k in names} or None


def joined_rows(draft: PlanDraft, rows: Rows, span: Span) -> Rows:
    """The rows that were selected for each of `_`, one list after another."""
    source = draft.labels["_"]
    node = draft.add(_nest(draft, rows, span), span)
    return rows.then(node, product(source.cardinality, rows.cardinality))


def nested_value(draft: PlanDraft, selection: Selection, span: Span) -> RuntimeValue:
    """What was selected as a value: a list, unless there can be only one row."""
    rows, column = selection
    members = None
    if column:
        type, always, bulk = column.type or column.declared, column.always, column.bulk
    else:
        rows = draft.settle(rows, (rows.named or {}).values(), span)
        members = rows.columns()
        if members is not None and rows.named is None:
            # As in a result, a listed row has what its list gives.
            members = {k: c for k, c in members.items() if k in rows.present}
        type, always = None if members is None else _object_type(members), True
        bulk = enclosing(each.bulk for each in (members or {}).values())
    nest, name = _nest(draft, rows, span), f"#{len(draft.nodes) + 1}"
    nest["gives"] = {
        "column": name,
        "one": not rows.many,
        "path": list(column.path) if column else None,
        "columns": {k: list(c.path) for k, c in (members or {}).items()} or None,
    }
    draft.labels["_"] = draft.labels["_"].then(draft.add(nest, span))
    if rows.many:
        items = JSON if type is None else type if always else _nullable(type)
        type, always, bulk = {"type": "array", "items": items}, True, enclosing([bulk])
    elif rows.cardinality != "one":
        always = False
    return RuntimeValue(
        {
            "kind": "cell",
            "node": draft.current_row,
            "path": [name],
            "columns": [],
            "at": at(span),
        },
        type,
        always,
        bulk=bulk,
    )


def _nullable(type: ValueType) -> ValueType:
    copy = type.copy()
    copy["nullable"] = True
    return copy


def _object_type(columns: Mapping[str, Column]) -> ValueType:
    members: list[Member] = [
        {
            "name": name,
            "code_name": None,
            "type": column.type or column.declared or JSON,
            "required": True,
            "nullable": not column.always,
            "description": "",
            "path": [name],
            "element_key": None,
        }
        for name, column in columns.items()
    ]
    return {"type": "object", "members": members, "open": False}


def _nest(draft: PlanDraft, rows: Rows, span: Span) -> Nest:
    start, steps = draft.steps_to(rows.node)
    return {
        "op": "nest",
        "at": at(span),
        "label": None,
        "source": draft.labels["_"].node,
        "start": start,
        "steps": steps,
    }
