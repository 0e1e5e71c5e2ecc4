"""Checks projections, filters, sorting, limits and aggregates."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.json_types import compared_as, is_document, kinds_of, part_type
from ...ir.plan_walk import values_in
from ..errors import Span, fault, listed, shown
from ..limits import MAX_COLUMNS
from ..syntax import nodes as n
from .draft import PlanDraft
from .names import resolve_column
from .references import resolve_literal
from .rows import Cardinality, Column, Rows, Slot, at, constant, converted, thinned
from .types import INTEGER, NUMBER, is_open, operators_for, type_noun, unbounded
from .values import ValueChecker

if TYPE_CHECKING:
    from ...ir.plan import Output, Test, Value
    from ...ir.types import DateType, RefType, Types, ValueType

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
            keys = _columns(draft, rows, step.keys)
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
    named = {k: key._replace(path=(k,), lookup=None) for k, key in keys.items()}
    outputs: dict[str, Output] = {}
    used, types = list(keys.values()), draft.names.types(rows.catalog)
    for spec in specs:
        name, column = spec.name.text, None
        if spec.column:
            column = resolve_column(draft.names, rows, spec.column)[1]
            used.append(column)
        filled = bool(keys) or rows.cardinality == "one"
        _put(named, name, _output(spec, column, filled, types), spec.name.span)
        outputs[name] = {
            "function": spec.function,
            "operand": column and column.operand,
        }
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


_INSTANT: DateType = {"type": "date", "format": "rfc3339"}
_DAY: DateType = {"type": "date", "format": "iso8601_date"}
_DAYS = re.compile(r"\d{4}-\d\d-\d\d|today|tomorrow|yesterday")
_LITERALS = n.Scalar | n.Object | n.List


def apply_filters(
    draft: PlanDraft, rows: Rows, predicates: Sequence[n.Predicate]
) -> Rows:
    """The rows that pass. Each test comes before any request that it can do without."""
    waiting = [(*lower_test(draft, rows, p), p.span) for p in predicates]
    while waiting:
        if ready := [(t, span) for c, t, span in waiting if not rows.lacks(c)]:
            waiting = [each for each in waiting if rows.lacks(each[0])]
            rows = _filter(draft, rows, [test for test, _ in ready], ready[0][1])
        else:
            rows = draft.settle(rows, [waiting[0][0]], waiting[0][2])
    return rows


def _filter(draft: PlanDraft, rows: Rows, tests: list[Test], span: Span) -> Rows:
    node = draft.add(
        {
            "op": "filter",
            "at": at(span),
            "label": None,
            "source": rows.node,
            "tests": tests,
        },
        span,
    )
    return rows.then(node, thinned(rows.cardinality))


def keep_unset_tests(
    draft: PlanDraft, rows: Rows, predicates: Sequence[n.Predicate]
) -> Rows:
    """Adds tests on unset holes. They filter nothing, but a later write will require
    them.
    """
    tests: list[Test] = []
    for path, operator, hole, _ in predicates:
        name = draft.names.wire(path[0])
        value = ValueChecker(draft, rows.catalog).json(hole, Slot(name, required=False))
        operand = Column((name,), None, False).operand
        tests.append({"operand": operand, "operator": operator, "value": value})
    return _filter(draft, rows, tests, predicates[0].span) if tests else rows


def filter_null_holes(draft: PlanDraft, rows: Rows, sent: Mapping[str, n.Pair]) -> Rows:
    """Test a field on the rows whenever the hole that is `sent` for it is null.

    A hole cannot be null if the rows do not hold the field.
    """
    if draft.holes.given is not None:
        return rows
    found: list[tuple[Test, Span]] = []
    for name, (_, expr) in sent.items():
        if (column := rows.column(name)) is None:
            continue
        each: list[tuple[n.Operator, n.Expr]] = [("=", expr)]
        if isinstance(expr, n.Members):
            each = [(p.operator, p.value) for p in expr.predicates]
        for operator, hole in each:
            if isinstance(hole, n.Hole) and rows.lacks(column):
                for use in values_in(draft.nodes[rows.node]):
                    if use["kind"] == "hole" and use["at"] == at(hole.span):
                        use["nullable"] = False
            elif isinstance(hole, n.Hole):
                test: Test = {
                    "operand": column.operand,
                    "operator": operator,
                    "value": constant(None),
                    "if_null": hole.name,
                }
                found.append((test, hole.span))
    return _filter(draft, rows, [t for t, _ in found], found[0][1]) if found else rows


def lower_test(
    draft: PlanDraft, rows: Rows, predicate: n.Predicate
) -> tuple[Column, Test]:
    name, column = resolve_column(draft.names, rows, predicate.path)
    operator, type = predicate.operator, column.declared or column.type
    expr = resolve_literal(draft, predicate.value)
    types, allowed = draft.names.types(rows.catalog), operators_for(type)
    if column.declared and (is_open(type) or column.declared["type"] == "string"):
        allowed = operators_for(None)
    elif is_open(type) and (kinds_of(type, types) or set()) - {"object", "array"}:
        allowed = operators_for(None)  # Such as an id that is text or a number.
    absence = operator in ("=", "!=") and draft.holes.is_null(expr)
    if type and operator not in allowed and not absence:
        raise fault(
            "bad_operator",
            predicate.span,
            f"{shown(name)} holds {type_noun(type)}, which `{operator}` cannot test.",
            f"Use {'one of ' * (len(allowed) > 1)}{listed(allowed)}.",
        )
    typer, slot = ValueChecker(draft, rows.catalog), Slot(name, required=False)
    if type and is_document(type):
        value = _json_value(typer, predicate, type, slot)
    elif type and type["type"] == "array" and not is_open(type["items"]):
        value = _value(typer, predicate.value, unbounded(type["items"]), slot)
    elif type and (column.declared or type["type"] == "array"):
        value = _json_value(typer, predicate, type, slot)
    else:
        value = _value(typer, predicate.value, type and unbounded(type), slot)
    return column, {"operand": column.operand, "operator": operator, "value": value}


def _json_value(
    typer: ValueChecker,
    predicate: n.Predicate,
    type: ValueType,
    slot: Slot,
) -> Value:
    """A value that is compared with JSON. It is refused if the type rules it out."""
    expr, types = predicate.value, typer.types
    compared: ValueType | None = compared_as(type, types)
    is_list = kinds_of(type, types) == frozenset({"array"})
    if is_list and predicate.operator == "~":
        compared = part_type(type, None, types)
    literal = resolve_literal(typer.draft, expr)
    if compared and compared["type"] == "date" and not is_open(compared):
        return _date(typer, expr, compared, slot)
    if compared and not is_open(compared) and isinstance(literal, _LITERALS):
        is_integer = compared["type"] == "integer"
        return typer.value(expr, NUMBER if is_integer else compared, slot)
    allowed = kinds_of(compared, types)
    is_scalar = isinstance(literal, n.Scalar | n.Interpolation)
    if allowed and is_scalar and not n.is_null(literal):
        # `~` on what may be a list looks at its elements, which only the run can tell.
        elements = predicate.operator == "~" and not is_list and "array" in allowed
        if allowed <= {"object", "array"} and not elements:
            raise _not_scalar(predicate, slot.name, "object" in allowed, is_list)
    return typer.json(expr, slot)


def _not_scalar(
    predicate: n.Predicate, name: str, objects: bool, is_list: bool
) -> ProgramError:
    held = "objects" if objects else "lists"
    held = f"a list of {held}" if is_list and predicate.operator == "~" else held
    message = f"{shown(name)} holds {held}, which cannot be tested with a plain value."
    form = f"{name}~{{member=value}}" if objects else f"{name}~value"
    return fault("type_mismatch", predicate.value.span, message, f"Write `{form}`.")


def _value(
    typer: ValueChecker, expr: n.Expr, type: ValueType | None, slot: Slot
) -> Value:
    if type is None or is_open(type):
        return typer.json(expr, slot)
    if type["type"] == "integer" and isinstance(expr, n.Reference | n.Formula):
        return typer.value(expr, NUMBER, slot)
    if type["type"] == "date":
        return _date(typer, expr, type, slot)
    if type["type"] == "ref" and type["parts"]:
        return _compound(typer, expr, type, slot)
    return typer.value(expr, type, slot)


def _date(typer: ValueChecker, expr: n.Expr, type: DateType, slot: Slot) -> Value:
    """A day if the column or the value is one, and otherwise an instant."""
    literal = resolve_literal(typer.draft, expr)
    if type["format"] == "iso8601_date" or _names_day(literal):
        return typer.value(expr, _DAY, slot)
    if isinstance(literal, n.Hole):
        return _against(typer.value(expr, _DAY, slot), type)
    if isinstance(literal, n.Computed):
        return _against(typer.value(expr, type, slot), type)
    if type["format"].startswith("unix") and isinstance(literal, n.Number):
        # A whole number is in the column's own unit.
        return converted(typer.value(expr, type, slot), type, _INSTANT, slot, expr.span)
    return typer.value(expr, _INSTANT, slot)


def _names_day(literal: n.Expr) -> bool:
    return isinstance(literal, n.Scalar) and bool(_DAYS.fullmatch(literal.text))


def _compound(typer: ValueChecker, expr: n.Expr, type: RefType, slot: Slot) -> Value:
    """A column may hold a compound reference as its id or as `a/b`: text is as it is."""
    literal = resolve_literal(typer.draft, expr)
    if isinstance(literal, n.Text | n.Number):
        return constant(literal.text)
    return _against(typer.value(expr, type, slot), type)


def _against(value: Value, column: ValueType) -> Value:
    if value["kind"] == "hole" or value["kind"] == "converted":
        value["against"] = column
    return value
