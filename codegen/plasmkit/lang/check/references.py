"""Checks references to labels and `_`, string interpolation, and data literals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from ...values.numbers import ExactNumber
from ..errors import Span, fault, shown
from ..limits import MAX_COLUMNS
from ..syntax import nodes as n
from .arithmetic import FormulaChecker
from .columns import resolve_column
from .draft import Holes, PlanDraft
from .rows import (
    Column,
    Rows,
    RuntimeValue,
    SizeEstimate,
    Slot,
    at,
    constant,
    enclosing,
    is_null,
    list_of,
    members_of,
    object_of,
)
from .types import (
    BOOLEAN,
    INTEGER,
    JSON,
    NUMBER,
    TEXT,
    common_type,
    is_open,
    portable_type,
    untyped_scalar,
)

if TYPE_CHECKING:
    from ...ir.plan import Value
    from ...ir.types import ValueType


def resolve_literal(draft: PlanDraft, expr: n.Expr) -> n.Expr:
    """The literal that a bare label stands for, placed where the label is; or `expr`."""
    if not isinstance(expr, n.Reference) or expr.path:
        return expr
    known = draft.literals.get(expr.root.text)
    return expr if known is None else known._replace(span=expr.span)


def row_key(draft: PlanDraft, expr: n.Expr) -> n.RowKey | None:
    """The key of the row that a bare label stands for, if that has an identity."""
    if isinstance(expr, n.Reference) and not expr.path:
        rows = draft.labels[expr.root.text]
        if rows.surface and rows.surface.entity["key"]:
            return n.RowKey(_node(draft, expr), rows.surface.id, None, expr.span)
    return expr if isinstance(expr, n.RowKey) else None


def resolve_reference(
    draft: PlanDraft,
    expr: n.Computed,
    catalog: str,
    wanted: ValueType | None = None,
    holes: Holes | None = None,
) -> RuntimeValue:
    """The value, with a type that makes sense in `catalog`.

    A formula's holes are typed to suit a place that is `wanted`, and noted in `holes`.
    """
    if isinstance(expr, n.Subquery):
        return draft.subquery(draft, expr.chain, catalog)
    if isinstance(expr, n.Formula | n.Apply):
        return FormulaChecker(
            lambda operand: _lower(draft, operand, catalog),
            (holes or draft.holes).use,
            draft.names.types(catalog),
            wanted,
        ).check(expr)
    if isinstance(expr, n.Interpolation):
        return _text(draft, expr, catalog)
    rows = draft.labels[expr.root.text]
    if expr.path:
        found = _cell(draft, expr, resolve_column(draft.names, rows, expr.path)[1])
    elif rows.data and expr.root.text != "_":
        found = rows.data._replace(value={"kind": "data", "node": rows.node})
    elif rows.boxed and (column := rows.column("value")):
        found = _cell(draft, expr, column)
    else:
        found = _whole(draft, expr)
    draft.copy(found.bulk, expr.span)
    return found if rows.catalog in (catalog, "") else for_other_catalog(found)


def for_other_catalog(found: RuntimeValue) -> RuntimeValue:
    members = found.members and {
        name: column._replace(type=column.type and portable_type(column.type))
        for name, column in found.members.items()
    }
    return found._replace(
        type=found.type and portable_type(found.type), members=members
    )


def _text(draft: PlanDraft, expr: n.Interpolation, catalog: str) -> RuntimeValue:
    pieces, size = [], 0
    for piece in expr.pieces:
        if isinstance(piece, str):
            pieces.append(constant(piece))
            size += len(piece)
        else:
            found = resolve_reference(draft, piece, catalog)
            pieces.append(found.value)
            size += found.bulk.size
    return RuntimeValue(
        {"kind": "text", "pieces": pieces}, TEXT, True, bulk=SizeEstimate(size)
    )


def _node(draft: PlanDraft, expr: n.Reference) -> int | None:
    """The node whose only row the reference means, which for `_` may be None."""
    label = expr.root.text
    rows = draft.labels[label]
    if label == "_":
        return draft.current_row
    if rows.cardinality == "none":
        message = f"{shown(label)} is a write that gives no rows, so it has no value."
        raise fault("cardinality", expr.span, message, "Read the row afterwards.")
    # Data from a hole may well be one object, which only the run can tell.
    if rows.many and not (rows.data and rows.data.type is None):
        raise fault(
            "cardinality",
            expr.span,
            f"{shown(label)} may have many rows, and a value needs exactly one.",
            f"Write `{label} => ...` with `_` for each row, or bind `{label}.limit(1)`.",
        )
    return rows.node


def _settled(draft: PlanDraft, expr: n.Reference, columns: list[Column]) -> int | None:
    label, node = expr.root.text, _node(draft, expr)
    rows = draft.settle(draft.labels[label], columns, expr.span)
    if label == "_":
        draft.labels[label] = rows
        return node
    draft.name(rows, label)
    return rows.node


def _cell(draft: PlanDraft, expr: n.Reference, column: Column) -> RuntimeValue:
    if column.lists:
        values = _values(_settled(draft, expr, [column]), column, expr.span)
        type: ValueType = {"type": "array", "items": column.element().type or JSON}
        return RuntimeValue(values, type, True, bulk=column.bulk)
    value = _at(_settled(draft, expr, [column]), list(column.path), [], expr.span)
    return RuntimeValue(value, column.type, column.always, bulk=column.bulk)


def all_values(draft: PlanDraft, expr: n.Reference, column: Column) -> Value:
    """A list of what a column holds in all the rows of a label, or in `_`."""
    if (label := expr.root.text) == "_":
        return _values(_settled(draft, expr, [column]), column, expr.span)
    rows = draft.settle(draft.labels[label], [column], expr.span)
    draft.name(rows, label)
    return _values(rows.node, column, expr.span)


def _values(node: int | None, column: Column, span: Span) -> Value:
    return {"kind": "column", "node": node, "operand": column.operand, "at": at(span)}


def _whole(draft: PlanDraft, expr: n.Reference) -> RuntimeValue:
    """A row as an object. A listed one is first completed by its entity's default get.

    Fields that only another get provides, such as a file's content, are left out.
    """
    rows = draft.labels[expr.root.text]
    columns = rows.columns()
    if columns and rows.surface and rows.named is None and not rows.written:
        usual = None, rows.surface.entity["default_get"]
        columns = {name: c for name, c in columns.items() if rows.get_for(c) in usual}
    node = _settled(draft, expr, list((columns or {}).values()))
    if columns is None:
        return RuntimeValue(_at(node, [], [], expr.span), JSON, True, bulk=rows.bulk)
    if all(column.path == (name,) for name, column in columns.items()):
        value = _at(node, [], list(columns), expr.span)
    else:
        cells = {k: _at(node, list(c.path), [], expr.span) for k, c in columns.items()}
        value = object_of(cells)
    members = {
        k: Column((k,), c.type, c.always, bulk=c.bulk) for k, c in columns.items()
    }
    bulk = enclosing(column.bulk for column in columns.values())
    return RuntimeValue(value, JSON, True, members, bulk)


def _at(node: int | None, path: list[str], columns: list[str], span: Span) -> Value:
    return {
        "kind": "cell",
        "node": node,
        "path": path,
        "columns": columns,
        "at": at(span),
    }


def data_rows(draft: PlanDraft, expr: n.Expr) -> Rows:
    # The executor gives data with no source to the first catalog, whichever that is.
    [catalog, *others] = [*draft.scope.catalogs] or [""]
    catalog = "" if others else catalog
    elements: Sequence[RuntimeValue] | None = None
    if isinstance(expr, n.List):
        elements = [_lower(draft, item, catalog) for item in expr.items]
        found = _list(elements)
    else:
        found = _lower(draft, expr, catalog)
    type = found.type
    if elements is None and type and type["type"] == "array" and not is_open(type):
        element = RuntimeValue(found.value, type["items"], False, bulk=found.bulk)
        elements = [element]
    one = elements is None and _columns(found) is not None
    rows = Rows(_add(draft, found, None, expr), "one" if one else "many", catalog)
    if not one and elements is None:
        found = found._replace(type=None)
    return _shaped(rows, [found] if elements is None else elements)._replace(data=found)


def derived_rows(
    draft: PlanDraft, expr: n.Expr, found: RuntimeValue | None = None
) -> Rows:
    """One row for each of `_`, from `expr` or from what was `found` for it."""
    found = found or _lower(draft, expr, draft.labels["_"].catalog)
    source = draft.labels["_"]
    node = _add(draft, found, source.node, expr)
    rows = Rows(node, source.cardinality, source.catalog, page_size=source.page_size)
    return _shaped(rows, [found])


def _add(
    draft: PlanDraft, found: RuntimeValue, source: int | None, expr: n.Expr
) -> int:
    return draft.add(
        {
            "op": "data",
            "at": at(expr.span),
            "label": None,
            "source": source,
            "value": found.value,
        },
        expr.span,
    )


def _lower(draft: PlanDraft, expr: n.Expr, catalog: str) -> RuntimeValue:
    if isinstance(expr, n.Computed):
        return resolve_reference(draft, expr, catalog)
    match expr:
        case n.Hole():
            return RuntimeValue(
                draft.holes.use(expr, JSON, Slot(expr.name)), None, False
            )
        case n.List():
            return _list([_lower(draft, item, catalog) for item in expr.items])
        case n.Object():
            members: dict[str, RuntimeValue] = {}
            for name, value in expr.pairs:
                if name.text in members:
                    message = f"{shown(name.text)} is given twice."
                    raise fault("duplicate_argument", name.span, message, "Keep one.")
                members[name.text] = _lower(draft, value, catalog)
            return _object(members)
        case n.Keyword("null"):
            return RuntimeValue(constant(None), None, False, bulk=SizeEstimate(10))
    assert isinstance(expr, n.Scalar), "the parser lets nothing else into data"
    try:
        scalar = untyped_scalar(expr)
    except ValueError as error:
        message = f"{shown(expr.text)} is not a usable number."
        raise fault("type_mismatch", expr.span, message, str(error) or None) from None
    types = {
        str: TEXT,
        bool: BOOLEAN,
        int: INTEGER,
        float: NUMBER,
        ExactNumber: NUMBER,
    }
    bulk = SizeEstimate(len(expr.text) + 10)
    return RuntimeValue(constant(scalar), types[type(scalar)], True, bulk=bulk)


def _list(elements: Sequence[RuntimeValue]) -> RuntimeValue:
    items = _merged("", elements, len(elements))
    return RuntimeValue(
        list_of([element.value for element in elements]),
        {
            "type": "array",
            "items": (items.type if items.always else None) or JSON,
        },
        True,
        bulk=enclosing(element.bulk for element in elements),
    )


def _object(members: Mapping[str, RuntimeValue]) -> RuntimeValue:
    columns = {
        k: Column((k,), m.type, m.always, bulk=m.bulk) for k, m in members.items()
    }
    value = object_of({name: member.value for name, member in members.items()})
    bulk = enclosing(
        SizeEstimate(len(k) + m.bulk.size, m.bulk.depth) for k, m in members.items()
    )
    return RuntimeValue(value, JSON, True, columns, bulk)


def _columns(found: RuntimeValue) -> Mapping[str, RuntimeValue] | None:
    """The columns of the row that a value makes, unless only the value can tell."""
    if found.members is not None:
        values = members_of(found.value) or {}
        return {
            name: RuntimeValue(
                values.get(name, found.value), c.type, c.always, bulk=c.bulk
            )
            for name, c in found.members.items()
        }
    return (
        None if is_open(found.type) and not is_null(found.value) else {"value": found}
    )


def _shaped(rows: Rows, values: Sequence[RuntimeValue]) -> Rows:
    """The rows, with the columns that these values give them between them."""
    cells: dict[str, list[RuntimeValue]] = {}
    rows = rows._replace(bulk=enclosing(value.bulk for value in values))
    for value in values:
        if (columns := _columns(value)) is None:
            return rows
        for name, cell in columns.items():
            cells.setdefault(name, []).append(cell)
    if not values or len(cells) > MAX_COLUMNS:
        return rows
    return rows._replace(
        named={k: _merged(k, column, len(values)) for k, column in cells.items()},
        projected=all(len(column) == len(values) for column in cells.values()),
        boxed=all(value.members is None for value in values),
    )


def _merged(name: str, cells: Sequence[RuntimeValue], rows: int) -> Column:
    types = [cell.type for cell in cells if not is_null(cell.value)]
    always = len(cells) == rows and all(cell.always for cell in cells)
    size = max((cell.bulk.size for cell in cells), default=0)
    depth = max((cell.bulk.depth for cell in cells), default=0)
    type = reduce(common_type, types) if types else None
    return Column((name,), type, always, bulk=SizeEstimate(size, depth))
