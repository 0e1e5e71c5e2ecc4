"""Checks projections, sorting, limits and aggregates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.json_types import compared_as, kinds_of
from ..errors import Span, fault, shown
from ..limits import MAX_COLUMNS
from ..syntax import nodes as n
from .columns import resolve_column
from .conditions import apply_filters
from .draft import PlanDraft
from .rows import Cardinality, Column, Rows, Slot, at, constant, thinned
from .types import INTEGER, NUMBER, is_open, type_noun

if TYPE_CHECKING:
    from ...ir.plan import Output
    from ...ir.types import Types, ValueType

_COUNT: ValueType = {"type": "integer", "constraints": {"min": 0}}
_NUMBERS = ("integer", "number", "decimal", "scalar")
_ORDERED = (*_NUMBERS, "date", "string", "uuid", "select", "ref")


def apply_transform(
    draft: PlanDraft, rows: Rows, step: n.Projection | n.Transform
) -> Rows:
    match step:
        case n.Projection():
            named = _columns(draft, rows, step.columns)
            return rows.then(rows.node)._replace(
                named=named, projected=True, boxed=False
            )
        case n.PageSize():
            return rows._replace(page_size=step.rows, grouping=None)
        case n.Filter():
            return apply_filters(draft, rows, step.predicates)
        case n.Limit():
            return _limit(draft, rows, step)
        case n.Singleton():
            node = draft.add(
                {
                    "op": "singleton",
                    "at": at(step.span),
                    "label": None,
                    "source": rows.node,
                },
                step.span,
            )
            return rows.then(node, "one")
        case n.Sort():
            return _sort(draft, rows, step)
        case n.Dedupe():
            return _dedupe(draft, rows, step)
        case n.Aggregate():
            source, keys = rows.grouping or (rows, {})
            return _aggregate(draft, source, keys, step.specs, step.span)
        case n.GroupBy():
            keys = _group_keys(draft, rows, step)
            count = n.Spec(n.Name("count", False, step.span), "count", (), step.span)
            groups = _aggregate(draft, rows, keys, step.specs or [count], step.span)
            return groups if step.specs else groups._replace(grouping=(rows, keys))


def _columns(
    draft: PlanDraft, rows: Rows, written: Sequence[n.Path]
) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for path in written:
        name, column = resolve_column(draft.names, rows, path)
        _put(columns, name, column, path[-1].span)
    return columns


def _group_keys(draft: PlanDraft, rows: Rows, step: n.GroupBy) -> dict[str, Column]:
    keys = _columns(draft, rows, step.keys)
    for name, path in zip(list(keys), step.keys, strict=True):
        if path in step.each:
            keys[name] = keys[name].elements(draft.names.types(rows.catalog))
            if not keys[name].lists:
                if keys[name].declared or not is_open(keys[name].type):
                    message = f"{shown(name)} is not a list."
                    raise fault("bad_transform", step.span, message, "Drop `each`.")
                keys[name] = keys[name]._replace(lists=(len(keys[name].path),))
    return keys


def _require_separate_lists(
    keys: Mapping[str, Column], others: Sequence[Column], span: Span
) -> None:
    """A group holds whole rows, so it cannot pair two members of one element."""

    def start(column: Column) -> object:
        if column.lookup and column.lookup.many:
            return column.lookup.relations[0]
        return column.path[: column.lists[0]]

    starts = [start(column) for column in (*keys.values(), *others) if column.lists]
    for name, key in keys.items():
        if key.lists and starts.count(start(key)) > 1:
            message = f"A grouping by {shown(name)} can use that list only once."
            raise fault("bad_transform", span, message, "Name one of its members.")


def _put(columns: dict[str, Column], name: str, column: Column, span: Span) -> None:
    if name in columns:
        message = f"Two columns are both called {shown(name)}."
        raise fault("bad_transform", span, message, "Give each name once.")
    if len(columns) == MAX_COLUMNS:
        raise fault(
            "bad_transform", span, f"There are more than {MAX_COLUMNS:,} columns."
        )
    columns[name] = column


def _limit(draft: PlanDraft, rows: Rows, step: n.Limit) -> Rows:
    cardinality: Cardinality = thinned(rows.cardinality)
    if isinstance(step.rows, n.Hole):
        count = draft.holes.use(step.rows, _COUNT, Slot("limit", nullable=False))
    else:
        count = constant(step.rows)
        if step.rows:
            cardinality = (
                "optional" if rows.many and step.rows == 1 else rows.cardinality
            )
    node = draft.add(
        {
            "op": "limit",
            "at": at(step.span),
            "label": None,
            "source": rows.node,
            "count": count,
        },
        step.span,
    )
    return rows.then(node, cardinality)


def _sort(draft: PlanDraft, rows: Rows, step: n.Sort) -> Rows:
    _, key = resolve_column(draft.names, rows, step.key)
    if key.lists:
        message = "This path goes through a list, so a row has no one value to sort by."
        correction = "Sort by a column that has one value."
        raise fault("bad_transform", key.span or step.span, message, correction)
    rows = draft.settle(rows, [key], step.span)
    node = draft.add(
        {
            "op": "sort",
            "at": at(step.span),
            "label": None,
            "source": rows.node,
            "key": key.operand,
            "descending": step.descending,
        },
        step.span,
    )
    return rows.then(node)


def _dedupe(draft: PlanDraft, rows: Rows, step: n.Dedupe) -> Rows:
    named = _columns(draft, rows, step.keys) or rows.named or {}
    rows = draft.settle(rows, named.values(), step.span)
    keys = named or rows.columns() or {}
    node = draft.add(
        {
            "op": "dedupe",
            "at": at(step.span),
            "label": None,
            "source": rows.node,
            "keys": [key.operand for key in keys.values()],
        },
        step.span,
    )
    return rows.then(node)


def _aggregate(
    draft: PlanDraft,
    rows: Rows,
    keys: Mapping[str, Column],
    specs: Sequence[n.Spec],
    span: Span,
) -> Rows:
    named = {k: c.element()._replace(path=(k,), lookup=None) for k, c in keys.items()}
    outputs: dict[str, Output] = {}
    used, types = list(keys.values()), draft.names.types(rows.catalog)
    for spec in specs:
        name, column = spec.name.text, None
        if spec.column:
            column = resolve_column(draft.names, rows, spec.column)[1]
            used.append(column)
        filled = bool(keys) or rows.cardinality == "one"
        _put(
            named,
            name,
            _output(spec, column and column.element(), filled, types),
            spec.name.span,
        )
        outputs[name] = {
            "function": spec.function,
            "operand": column and column.operand,
        }
    _require_separate_lists(keys, used[len(keys) :], span)
    node = draft.add(
        {
            "op": "aggregate",
            "at": at(span),
            "label": None,
            "source": draft.settle(rows, used, span).node,
            "keys": {name: key.operand for name, key in keys.items()},
            "outputs": outputs,
        },
        span,
    )
    cardinality = rows.cardinality if keys else "one"
    if any(key.lists for key in keys.values()):
        cardinality = "many"
    result = Rows(node, cardinality, rows.catalog, named=named, projected=True)
    return result._replace(page_size=rows.page_size)


def _output(spec: n.Spec, column: Column | None, filled: bool, types: Types) -> Column:
    """The column that a function gives. If `filled`, it never runs over no rows."""
    path = (spec.name.text,)
    if column is None:
        return Column(path, INTEGER, True)
    type = column.type and compared_as(column.type, types)
    extreme = spec.function in ("min", "max")
    if is_open(type) and (kinds_of(type, types) or set()) & {"integer"}:
        type = None  # It may be a number, which only the run can tell.
    if type and type["type"] not in (_ORDERED if extreme else _NUMBERS):
        wanted = "numbers, dates or text" if extreme else "numbers"
        raise fault(
            "bad_transform",
            spec.span,
            f"`{spec.function}` needs {wanted}, and {shown(spec.column[-1].text)} "
            f"holds {type_noun(type)}.",
            f"Name a column of {wanted}, or use `count`.",
        )
    if extreme:
        always = filled and column.always
        return Column(
            path, column.type, always, bulk=column.bulk, declared=column.declared
        )
    if spec.function == "avg":
        return Column(path, NUMBER, filled and column.always)
    whole = type is not None and type["type"] == "integer"
    return Column(path, INTEGER if whole else NUMBER, True)
