"""Checks arithmetic and functions, and keeps their null results out of writes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...ir.json_types import compared_as, inlined, kinds_of
from ...ir.plan_walk import CURRENT_ROW, source_of, values_in
from ..errors import fault, shown
from ..syntax import nodes as n
from ..syntax.values import unquoted
from .rows import RuntimeValue, Slot, at, constant, converted
from .types import (
    INTEGER,
    JSON,
    NUMBER,
    TEXT,
    is_open,
    lower_scalar,
    may_fit,
    type_noun,
)

if TYPE_CHECKING:
    from ...ir.plan import Formula, Function, Node, Value
    from ...ir.types import DateFormat, DateType, Types, ValueType

_DAY: DateType = {"type": "date", "format": "iso8601_date"}
_TIME: DateType = {"type": "date", "format": "rfc3339"}
_LIST: ValueType = {"type": "array", "items": JSON}
_PLAIN = n.Text | n.Number | n.Keyword | n.Hole | n.Computed
_NUMBERS = ("integer", "number", "decimal")
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "min": 60, "s": 1}
_FORMS = {
    "date": "`date(_.created_at)`",
    "round": "`round(_.price)` or `round(_.price, 2)`",
    "replace": '`replace(_.body, "old", "new")`',
}
_NOUNS = {
    "list": "a list",
    "number": "a number",
    "date": "a date",
    "duration": "a duration",
}


class _Term(NamedTuple):
    """A checked operand. Only the run can tell what one of kind `any` holds.

    A duration is a number of seconds, and its type is an integer if it is whole days.
    """

    kind: Literal["number", "date", "duration", "text", "list", "any"]
    value: Value
    type: ValueType | None
    always: bool = True

    @property
    def format(self) -> DateFormat:
        type = self.type
        return type["format"] if type and type["type"] == "date" else "rfc3339"

    @property
    def is_whole(self) -> bool:
        return bool(self.type and self.type["type"] == "integer")


def as_written(expr: n.Expr, type: ValueType, slot: Slot) -> n.Expr:
    """A formula with no spaces is a word where text is wanted, as in `Tag(1/2)`."""
    if not isinstance(expr, n.Formula) or expr.word is None:
        return expr
    if type["type"] in (*_NUMBERS, "date", "array"):
        return expr
    is_free = is_open(type) or type["type"] == "scalar"
    return expr if is_free and not slot.words else expr.word


class FormulaChecker(NamedTuple):
    """`resolve` checks an operand that is data, and `hole` one that is a hole.

    `wanted` is the type of the formula's place, if it has one.
    """

    resolve: Callable[[n.Expr], RuntimeValue]
    hole: Callable[[n.Hole, ValueType, Slot], Value]
    types: Types
    wanted: ValueType | None

    def check(self, formula: n.Formula | n.Apply) -> RuntimeValue:
        term = self._operand(formula, "+", None)
        if term.kind == "duration":
            message = "A duration is no value by itself."
            correction = "Add it to a date, as in `today + 7d`."
            raise fault("type_mismatch", formula.span, message, correction)
        return RuntimeValue(term.value, term.type, term.always)

    def _formula(self, formula: n.Formula) -> _Term:
        # A hole takes its type from the other side, so that is checked first.
        if isinstance(formula.left, n.Hole):
            right = self._operand(formula.right, formula.operator, None)
            left = self._operand(formula.left, formula.operator, right)
        else:
            left = self._operand(formula.left, formula.operator, None)
            right = self._operand(formula.right, formula.operator, left)
        sign = formula.operator
        if sign == "+" and {left.kind, right.kind} in ({"list"}, {"list", "any"}):
            lists = [
                converted(t.value, None, _LIST, Slot(""), formula.span)
                for t in (left, right)
            ]
            joined: Value = {"kind": "list", "items": lists, "flatten": True}
            return _Term(
                "list", joined, left.type if left.type == right.type else _LIST
            )
        if sign == "/" and right.kind == "duration" and _is_days(left.value):
            return _in_units(left, right, formula)
        if sign == "+" and left.kind == "duration":
            left, right = right, left
        value: Formula = {
            "kind": "formula",
            "operator": sign,
            "left": left.value,
            "right": right.value,
            "at": at(formula.span),
        }
        always, kinds = left.always and right.always, {left.kind, right.kind}
        if sign == "/":
            divisor = right.value
            always &= divisor["kind"] == "constant" and bool(divisor["value"])
        whole = left.is_whole and right.is_whole and sign != "/"
        type: ValueType | None = INTEGER if whole else NUMBER
        dated = ("date", "text", "any")
        if sign in "+-" and left.kind in dated and right.kind == "duration":
            value["dates"] = [left.format]
            value["days"] = right.is_whole
            if left.kind != "date":
                return _Term("any", value, None, always)
            is_day = left.format == "iso8601_date" and right.is_whole
            return _Term("date", value, _DAY if is_day else _TIME, always)
        if sign == "-" and kinds <= {*dated} and kinds != {"any"}:
            value["dates"] = [left.format, right.format]
            by_day = "iso8601_date" in value["dates"]
            return _Term("number", value, INTEGER if by_day else NUMBER, always)
        if kinds <= {"number", "any"}:
            decimals = (t for t in (left.type, right.type) if t)
            for each in decimals:
                if each["type"] == "decimal":
                    type = {"type": "decimal", "wire": each["wire"]}
                    value["as_text"] = each["wire"] == "string"
            return _Term("number", value, type, always)
        scales = sign == "*" or (sign == "/" and left.kind == "duration")
        if (sign in "+-" and kinds == {"duration"}) or (
            scales and kinds in ({"duration", "number"}, {"duration", "any"})
        ):
            return _Term("duration", value, type, always)
        correction = "Use numbers, a date and a duration, or two dates with `-`."
        if kinds == {"date", "number"}:
            correction = "Give the number a unit, as in `7d`, `2h` or `_.days * 1d`."
        elif "text" in kinds:
            correction = 'To join text, write `"${_.first} ${_.second}"`.'
        first, second = (_NOUNS.get(t.kind, "text") for t in (left, right))
        message = f"`{sign}` cannot take {first} and {second}."
        raise fault("type_mismatch", formula.span, message, correction)

    def _apply(self, call: n.Apply) -> _Term:
        name, given = call.function.text, call.arguments
        value: Function = {
            "kind": "function",
            "name": "date",
            "arguments": [],
            "at": at(call.span),
        }
        if name == "replace" and len(given) == 3:
            texts = list(map(self._text, given))
            value["name"], value["arguments"] = "replace", [t.value for t in texts]
            return _Term("text", value, TEXT, all(t.always for t in texts))
        if name == "date" and len(given) == 1:
            time = self._argument(given[0], _TIME)
            value["arguments"], value["dates"] = [time.value], [time.format]
            if time.kind in ("date", "text", "any"):
                return _Term("date", value, _DAY, time.always)
        if name == "round" and len(given) in (1, 2):
            number, type = self._argument(given[0], NUMBER), NUMBER
            digits = given[1] if given[1:] else n.Number("0", call.span)
            places = digits.text if isinstance(digits, n.Number) else ""
            if (
                number.kind in ("number", "any")
                and places.isdigit()
                and len(places) < 3
            ):
                value["name"] = "round"
                value["arguments"] = [number.value, constant(int(places))]
                if number.type and number.type["type"] == "decimal":
                    type, value["as_text"] = (
                        number.type,
                        number.type["wire"] == "string",
                    )
                elif number.is_whole or not int(places):
                    type = INTEGER
                return _Term("number", value, type, number.always)
        message = f"`{name}` cannot take these arguments."
        raise fault("type_mismatch", call.span, message, f"Write {_FORMS[name]}.")

    def _argument(self, expr: n.Expr, type: ValueType) -> _Term:
        if not isinstance(expr, n.Hole):
            return self._operand(expr, "+", None)
        value = self.hole(expr, type, Slot(expr.name, nullable=False))
        return self._typed(expr, RuntimeValue(value, type, True))

    def _text(self, expr: n.Expr) -> RuntimeValue:
        if isinstance(expr, n.Word):
            raise unquoted(expr, ())
        if isinstance(expr, n.Hole):
            return RuntimeValue(self._argument(expr, TEXT).value, TEXT, True)
        if isinstance(expr, n.Text | n.Number):
            return RuntimeValue(constant(expr.text), TEXT, True)
        if isinstance(expr, n.Computed):
            found = self.resolve(expr)
            if found.members is None and may_fit(found.type, TEXT):
                return found
        message = "`replace` takes text."
        raise fault("type_mismatch", expr.span, message, f"Write {_FORMS['replace']}.")

    def _operand(self, expr: n.Expr, sign: str, other: _Term | None) -> _Term:
        match expr:
            case n.Formula():
                return self._formula(expr)
            case n.Apply():
                return self._apply(expr)
            case n.Hole():
                return self._argument(expr, self._hole_type(sign, other))
            case n.Word() | n.Text():
                return self._spelled(expr)
            case n.List() if all(isinstance(item, _PLAIN) for item in expr.items):
                pass
            case n.EntityKey() | n.Constructor() | n.Object() | n.List():
                message = "Arithmetic takes numbers and dates."
                raise fault("type_mismatch", expr.span, message, "Name a column.")
        return self._typed(expr, self.resolve(expr))

    def _hole_type(self, sign: str, other: _Term | None) -> ValueType:
        wanted = self.wanted["type"] if self.wanted else None
        if other and other.kind == "list":
            return other.type or _LIST
        if other and other.kind == "duration":
            if sign in "*/":
                return INTEGER
            is_day = self.wanted is None or self.wanted.get("format") == "iso8601_date"
            return _DAY if is_day else _TIME
        if other and other.kind == "date":
            # Where a date is wanted, a number leads to the advice to give it a unit.
            is_day = other.format == "iso8601_date"
            return INTEGER if wanted == "date" else _DAY if is_day else _TIME
        if other and other.type and other.type["type"] == "decimal":
            return {"type": "decimal", "wire": other.type["wire"]}
        is_count = wanted == "integer" and sign in "+-"
        return INTEGER if is_count and (other is None or other.is_whole) else NUMBER

    def _spelled(self, literal: n.Word | n.Text) -> _Term:
        """A duration or a date."""
        text = literal.text
        if isinstance(literal, n.Word) and (found := n.DURATION.fullmatch(text)):
            seconds = int(found[1]) * _SECONDS[found[2]]
            type = INTEGER if found[2] in "wd" else NUMBER
            return _Term("duration", constant(seconds), type)
        date = _TIME if text == "now" or ":" in text else _DAY
        try:
            return _Term("date", lower_scalar(literal, date, self.types), date)
        except ValueError:
            message = f"{shown(text)} is no number, date, duration or label."
            correction = "Write a duration as `2w`, `7d`, `3h`, `10min` or `30s`."
            if isinstance(literal, n.Text):
                correction = 'To join text, write `"${_.first} ${_.second}"`.'
            raise fault("type_mismatch", literal.span, message, correction) from None

    def _typed(self, expr: n.Expr, found: RuntimeValue) -> _Term:
        type = found.type and compared_as(inlined(found.type, self.types), self.types)
        if type and type["type"] == "ref" and type["scalar"] == "integer":
            type = INTEGER
        if type and type["type"] in _NUMBERS:
            return _Term("number", found.value, type, found.always)
        if type and type["type"] in ("date", "string"):
            kind: Literal["date", "text"] = "date" if type["type"] == "date" else "text"
            return _Term(kind, found.value, type, found.always)
        if (kinds := kinds_of(type, self.types)) == frozenset({"array"}):
            return _Term("list", found.value, type)
        is_plain = found.members is None and not (
            kinds and kinds <= {"object", "array"}
        )
        if type is None or type["type"] == "scalar" or (is_open(type) and is_plain):
            return _Term("any", found.value, None, False)
        message = f"Arithmetic takes numbers and dates, not {type_noun(type)}."
        raise fault("type_mismatch", expr.span, message, "Use a column of those.")


def _is_days(value: Value) -> bool:
    """Whether it is the difference of two dates."""
    return value["kind"] == "formula" and len(value.get("dates", ())) == 2


def _in_units(days: _Term, unit: _Term, written: n.Formula) -> _Term:
    """A difference of dates divided by a duration, as in `(now - _.seen) / 1h`."""
    day = constant(_SECONDS["d"])
    if unit.value == day:
        return days
    seconds: Formula = {
        "kind": "formula",
        "operator": "*",
        "left": days.value,
        "right": day,
        "at": at(written.span),
    }
    units: Formula = {**seconds, "operator": "/", "left": seconds, "right": unit.value}
    return _Term("number", units, NUMBER, False)


_Paths = set[tuple[str, ...]]


def refuse_null_results(nodes: Sequence[Node], user: Node) -> None:
    """Marks what a write, or a filter of its rows, takes from arithmetic.

    Null would clear the field, or turn the test into one of absence.
    """
    values = list(values_in(user))
    if not any(
        value["kind"] in ("formula", "function", "cell", "data") for value in values
    ):
        return
    known: dict[int, _Paths] = {}

    def in_rows(index: int | None) -> _Paths:
        if index is None or index < 0:
            return set()
        if index not in known:
            node = nodes[index]
            if node["op"] == "data":
                paths = in_value(node["value"], node)
                known[index] = {path or ("value",) for path in paths}
            elif node["op"] == "nest":
                start = node["start"]
                paths = in_rows(node["source"] if start == CURRENT_ROW else start)
                if gives := node.get("gives"):
                    size = len(taken := tuple(gives["path"] or ()))
                    inner = (p[size:] for p in paths if p[:size] == taken)
                    paths = {(gives["column"], *p) for p in inner} | in_rows(
                        node["source"]
                    )
                known[index] = paths
            elif node["op"] == "aggregate":
                operands = {k: v["operand"] for k, v in node["outputs"].items()}
                known[index] = {
                    (name,)
                    for name, operand in (operands | node["keys"]).items()
                    if operand and tuple(operand["path"]) in in_rows(node["source"])
                }
            else:
                known[index] = (
                    set() if node["op"] == "call" else in_rows(source_of(node))
                )
        return known[index]

    def in_value(value: Value, node: Node) -> _Paths:
        """Where in the value there are results. A list's elements share their paths."""
        match value["kind"]:
            case "formula" | "function":
                return {()}
            case "converted":
                return in_value(value["value"], node)
            case "object":
                members = value["members"].items()
                return {(k, *path) for k, v in members for path in in_value(v, node)}
            case "list":
                return {path for v in value["items"] for path in in_value(v, node)}
            case "data":
                paths = in_rows(value["node"])
                return paths | {() for path in paths if path == ("value",)}
            case "cell":
                start = tuple(value["path"])
                rows = source_of(node) if value["node"] is None else value["node"]
                size = len(start)
                return {path[size:] for path in in_rows(rows) if path[:size] == start}
        return set()

    for index in range(len(nodes)):  # In order, so that the recursion stays shallow.
        in_rows(index)
    for value in values:
        match value["kind"]:
            case "formula" | "function" | "cell" | "data" if paths := in_value(
                value, user
            ):
                value["not_null"] = sorted(map(list, paths))
