"""Checks tests against the types of their columns, and adds the filters that apply them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.graph import with_null
from ...ir.json_types import compared_as, innermost, is_document, kinds_of, part_type
from ...ir.plan_walk import values_in
from ..errors import Range, Risk, Span, fault, listed, replace, shown, suggestion
from ..syntax import nodes as n
from .columns import leading_column, resolve_column
from .draft import PlanDraft
from .names import find_path_relation
from .references import all_values, resolve_literal, resolve_reference
from .rows import Column, Rows, Slot, at, constant, converted, list_of, thinned
from .types import JSON, NUMBER, is_open, may_fit, operators_for, type_noun, unbounded
from .values import ValueChecker

if TYPE_CHECKING:
    from ...ir.plan import Condition, Operand, Test, Value
    from ...ir.types import DateType, RefType, ValueType

_INSTANT: DateType = {"type": "date", "format": "rfc3339"}
_DAY: DateType = {"type": "date", "format": "iso8601_date"}
_DAYS = re.compile(r"\d{4}-\d\d-\d\d|today|tomorrow|yesterday")
_ARRAY, _OBJECT = frozenset({"array"}), frozenset({"object"})
_NAMING_MEMBERS = ("login", "username", "name", "slug", "title", "key", "id")
_LITERALS = n.Scalar | n.Object | n.List


def apply_filters(
    draft: PlanDraft, rows: Rows, conditions: Sequence[n.Condition]
) -> Rows:
    """The rows that pass. Each test comes before any request that it can do without."""
    waiting = [(*lower_condition(draft, rows, c), c.span) for c in conditions]
    while waiting:
        lacking = [any(map(rows.lacks, columns)) for columns, _, _ in waiting]
        ready = [w for w, lacks in zip(waiting, lacking, strict=True) if not lacks]
        if ready:
            waiting = [w for w, lacks in zip(waiting, lacking, strict=True) if lacks]
            rows = _filter(draft, rows, [test for _, test, _ in ready], ready[0][2])
        else:
            rows = draft.settle(rows, waiting[0][0], waiting[0][2])
    return rows


def _filter(
    draft: PlanDraft, rows: Rows, tests: Sequence[Condition], span: Span
) -> Rows:
    node = draft.add(
        {
            "op": "filter",
            "at": at(span),
            "label": None,
            "source": rows.node,
            "tests": list(tests),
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
                for use in values_in(draft.node(rows.node)):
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


def lower_condition(
    draft: PlanDraft, rows: Rows, condition: n.Condition
) -> tuple[list[Column], Condition]:
    """The columns that a condition reads, and its form in the plan."""
    if isinstance(condition, n.Predicate):
        if found := _emptiness(draft, rows, condition):
            return found
        column, test = lower_test(draft, rows, condition)
        return [column], test
    if isinstance(condition, n.Membership):
        return _membership(draft, rows, condition)
    parts = [lower_condition(draft, rows, part) for part in condition.tests]
    columns = [column for read, _ in parts for column in read]
    return columns, {"operator": condition.word, "tests": [test for _, test in parts]}


def _emptiness(
    draft: PlanDraft, rows: Rows, predicate: n.Predicate
) -> tuple[list[Column], Condition] | None:
    """`=[]` or `!=[]` on a list. On a relation to many rows, `null` means the same."""
    path, operator, value, _ = predicate
    is_empty = isinstance(value, n.List) and not value.items
    if operator not in ("=", "!=") or not (is_empty or draft.holes.is_null(value)):
        return None
    _, column = resolve_column(draft.names, rows, path)
    lookup = column.lookup
    is_relation = lookup and lookup.many and len(path) == len(lookup.relations)
    column = column.elements(draft.names.types(rows.catalog))
    if not column.lists or not (is_empty or is_relation):
        return None
    operand: Operand = {**column.operand, "type": None}
    some: Test = {"operand": operand, "operator": "!=", "value": constant(None)}
    return [column], some if operator == "!=" else {"operator": "not", "tests": [some]}


def _membership(
    draft: PlanDraft, rows: Rows, written: n.Membership
) -> tuple[list[Column], Condition]:
    path, among, span = written
    if isinstance(among, n.OwnList) and (value := _as_value(draft, rows, path)):
        # As in `"bug" in labels.name`.
        written = n.Membership(among.path, n.List((value,), value.span), span)
        return _membership(draft, rows, written)
    types = draft.names.types(rows.catalog)
    name, column = resolve_column(draft.names, rows, path)
    column = column.elements(types)
    one, typer = column.element(), ValueChecker(draft, rows.catalog)
    type = one.declared or one.type
    test: Test = {"operand": column.operand, "operator": "in", "value": constant(None)}
    if kinds_of(type, types) == _OBJECT and not isinstance(among, n.List):
        raise _not_scalar(
            n.Predicate(path, "=", n.List((), span), span), name, True, []
        )
    if isinstance(among, n.OwnList):
        own = _own_list(draft, rows, among)
        _require_alike(draft, (rows, name, column), (rows, own), among.span)
        test["among"] = own.operand
        return [column, own], test
    if isinstance(among, n.List):
        each = (n.Predicate(path, "=", item, span) for item in among.items)
        test["value"] = list_of([_compared(typer, p, one, Slot(name)) for p in each])
    elif isinstance(among, n.Hole):
        test["value"] = _list_hole(draft, among, type, name)
    elif isinstance(among, n.Reference):
        source, other = label_column(draft, among, type)
        _require_alike(draft, (rows, name, column), (source, other), among.span)
        test["value"] = all_values(draft, among, other)
    elif isinstance(among, n.Scalar | n.Interpolation | n.Compound):
        message = "`in` takes a list, a hole, or a column such as `label.field`."
        raise fault("type_mismatch", among.span, message, "Write `[a, b]`, or use `=`.")
    else:
        assert isinstance(among, n.Computed)
        found = resolve_reference(draft, _as_column(among), rows.catalog)
        held = found.type and innermost(found.type)
        _require_alike(
            draft, (rows, name, column), (rows, Column((), held, False)), span
        )
        test["value"] = found.value
        if not (found.type and found.type["type"] == "array"):
            many: ValueType = {"type": "array", "items": JSON}
            test["value"] = converted(found.value, None, many, Slot(name), span)
    return [column], test


def _as_column(among: n.Computed) -> n.Computed:
    """Steps that end by selecting one column mean its values, as a label does."""
    if isinstance(among, n.Subquery) and isinstance(
        last := among.chain.steps[-1], n.Projection
    ):
        [path, *others] = last.columns
        if not others:
            steps = (
                *among.chain.steps[:-1],
                *(n.Dotted(k, None, k.span) for k in path),
            )
            return among._replace(chain=among.chain._replace(steps=steps))
    return among


def _as_value(draft: PlanDraft, rows: Rows, path: n.Path) -> n.Expr | None:
    """What stands left of `in`, if that is text or a label's value and not a column."""
    names, (first, *rest) = draft.names, path
    is_value = not rest if first.quoted else first.text in draft.labels
    if not is_value or leading_column(names, rows, path):
        return None
    if rows.surface and find_path_relation(names, rows.surface, first):
        return None
    if first.quoted:
        return n.Text(first.text, first.span)
    return n.Reference(first, tuple(rest), first.span.to(path[-1].span))


def _own_list(draft: PlanDraft, rows: Rows, among: n.OwnList) -> Column:
    first, types = among.path[0], draft.names.types(rows.catalog)
    linked = rows.surface and find_path_relation(draft.names, rows.surface, first)
    if not linked and not leading_column(draft.names, rows, among.path):
        message = f"{shown(first.text)} is neither a label nor a column of these rows."
        known = [*draft.labels, *(rows.columns() or ())]
        raise fault("bad_label", first.span, message, suggestion(first.text, known))
    name, column = resolve_column(draft.names, rows, among.path)
    column = column.elements(types)
    kinds = kinds_of(column.declared or column.type, types)
    if not column.lists and kinds and "array" not in kinds:
        message = f"{shown(name)} is not a list, so nothing is in it."
        raise fault("type_mismatch", among.span, message, "Name a list.")
    return column


def label_column(
    draft: PlanDraft, among: n.Reference, type: ValueType | None
) -> tuple[Rows, Column]:
    """The column that `in` looks in. A bare label means its only column, or its key."""
    label, path = among.root.text, among.path
    rows = draft.labels[label]
    if not path:
        names, surface = list(rows.columns() or ["value"]), rows.surface
        if surface and type and type.get("target") == surface.name:
            names = names if type.get("parts") else [surface.entity["id_field"]]
        if len(names) > 1:
            message = f"{shown(label)} has several columns, and `in` looks in one."
            correction = f"Name it, as in `{label}.{draft.names.write(names[0])}`."
            raise fault("type_mismatch", among.span, message, correction)
        path = (n.Name(names[0], True, among.span),)
    column = resolve_column(draft.names, rows, path)[1]
    return rows, column.elements(draft.names.types(rows.catalog))


def _require_alike(
    draft: PlanDraft,
    tested: tuple[Rows, str, Column],
    among: tuple[Rows, Column],
    span: Span,
) -> None:
    """Refuses a list whose values could never equal those of the tested column."""
    (rows, name, column), (source, other) = tested, among
    ours, theirs = (c.declared or c.element().type for c in (column, other))
    if ours is None or theirs is None:
        return
    ours = compared_as(ours, draft.names.types(rows.catalog))
    theirs = compared_as(theirs, types := draft.names.types(source.catalog))
    if kinds_of(theirs, types) == _OBJECT and not is_open(ours):
        correction = "Go on to one of their members, as in `labels.name`."
    elif not is_open(ours) and not may_fit(theirs, ours):
        correction = "Use a column of that type."
    else:
        return
    message = f"{shown(name)} holds {type_noun(ours)}, and this {type_noun(theirs)}."
    raise fault("type_mismatch", span, message, correction)


def _list_hole(
    draft: PlanDraft, hole: n.Hole, type: ValueType | None, name: str
) -> Value:
    item = JSON if type is None or is_open(type) else with_null(unbounded(type), False)
    is_date = item["type"] == "date"
    array: ValueType = {"type": "array", "items": _DAY if is_date else item}
    value = draft.holes.use(hole, array, Slot(name, required=False, nullable=False))
    if (is_date and item != _DAY) or (item["type"] == "ref" and item["parts"]):
        return _against(value, item)
    return value


def lower_test(
    draft: PlanDraft, rows: Rows, predicate: n.Predicate
) -> tuple[Column, Test]:
    name, whole = resolve_column(draft.names, rows, predicate.path)
    slot = Slot(name, required=False)
    if each := _scalar_elements(draft, rows, whole, predicate):
        whole, slot = each, slot._replace(nullable=False)
    column = whole.element()
    operator, type = predicate.operator, column.declared or column.type
    expr = resolve_literal(draft, predicate.value)
    types, allowed = draft.names.types(rows.catalog), operators_for(type)
    if column.declared and (is_open(type) or column.declared["type"] == "string"):
        allowed = operators_for(None)
    elif is_open(type) and (kinds_of(type, types) or set()) - {"object", "array"}:
        allowed = operators_for(None)  # Such as an id that is text or a number.
    absence = operator in ("=", "!=") and draft.holes.is_null(expr)
    if type and operator.rstrip("*") not in allowed and not absence:
        correction = f"Use {'one of ' * (len(allowed) > 1)}{listed(allowed)}."
        if kinds_of(type, types) == _ARRAY:
            correction += " Put `not` before a test that no element may pass."
        raise fault(
            "bad_operator",
            predicate.span,
            f"{shown(name)} holds {type_noun(type)}, which `{operator}` cannot test.",
            correction,
        )
    value = _compared(ValueChecker(draft, rows.catalog), predicate, column, slot)
    return whole, {"operand": whole.operand, "operator": operator, "value": value}


def _scalar_elements(
    draft: PlanDraft, rows: Rows, column: Column, predicate: n.Predicate
) -> Column | None:
    """The elements, if the test compares a list of scalars with one, as `tags="a"` does."""
    _, operator, value, _ = predicate
    if operator in ("~", "~*", "!=") or draft.holes.is_null(value):
        return None
    each = column.elements(draft.names.types(rows.catalog))
    is_scalars = each is not column and not is_open(each.declared)
    return each if is_scalars and not isinstance(value, n.List) else None


def _compared(
    typer: ValueChecker, predicate: n.Predicate, column: Column, slot: Slot
) -> Value:
    """The value of a test, typed by the column that it is compared with."""
    type = column.declared or column.type
    if type and is_document(type):
        return _json_value(typer, predicate, type, slot)
    if type and type["type"] == "array" and not is_open(type["items"]):
        return _value(typer, predicate.value, unbounded(type["items"]), slot)
    if type and (column.declared or type["type"] == "array"):
        return _json_value(typer, predicate, type, slot)
    return _value(typer, predicate.value, type and unbounded(type), slot)


def _json_value(
    typer: ValueChecker,
    predicate: n.Predicate,
    type: ValueType,
    slot: Slot,
) -> Value:
    """A value that is compared with JSON. It is refused if the type rules it out."""
    expr, types = predicate.value, typer.types
    compared: ValueType | None = compared_as(type, types)
    is_list = kinds_of(type, types) == _ARRAY
    contains = predicate.operator in ("~", "~*")
    if is_list and contains:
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
        elements = contains and not is_list and "array" in allowed
        if allowed <= {"object", "array"} and not elements:
            members = [k for k in _NAMING_MEMBERS if part_type(compared, k, types)]
            raise _not_scalar(
                predicate, slot.name, "object" in allowed, members, is_list and contains
            )
    return typer.json(expr, slot)


def _not_scalar(
    predicate: n.Predicate,
    name: str,
    objects: bool,
    members: list[str],
    is_list: bool = False,
) -> ProgramError:
    """Only declared `members` are offered: any other would compile and match no row."""
    held = "objects" if objects else "lists"
    held = f"a list of {held}" if is_list else held
    message = f"{shown(name)} holds {held}, which cannot be tested with a plain value."
    form = f"`{name}~{{member=value}}`" if objects else f"`{name}~value`"
    form += f", or test `{name}.member`" * objects
    span = predicate.value.span
    operator = Range(predicate.path[-1].span.end, span.start)
    fixes = [replace(operator, f".{member}=", Risk.GUESS) for member in members]
    return fault("type_mismatch", span, message, f"Write {form}.", fixes)


def _value(
    typer: ValueChecker, expr: n.Expr, type: ValueType | None, slot: Slot
) -> Value:
    if type is None or is_open(type):
        return typer.json(expr, slot)
    if type["type"] == "integer" and isinstance(expr, n.Computed):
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
