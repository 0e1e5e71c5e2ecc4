"""Evaluates a plan's formulas and functions, exactly, on numbers, dates and text."""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ...values import dates, numbers, scalars
from ...values.text import text
from .errors import fault
from .predicates import is_day
from .rows import as_number, noun

if TYPE_CHECKING:
    from ...ir.plan import Formula, Function, Value

MAX_DIGITS = 4_000
MAX_TEXT_GROWTH = 16 * 1024 * 1024
_QUOTIENT_DIGITS = 28
"""How many digits are kept after the point of a decimal quotient that never ends."""

_TOO_LONG = f"a number would have more than {MAX_DIGITS:,} digits"
_EXACTLY = decimal.Context(MAX_DIGITS, traps=[decimal.Inexact])
_ON_DECIMALS = {"+": _EXACTLY.add, "-": _EXACTLY.subtract, "*": _EXACTLY.multiply}
_ON_FRACTIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_MICROSECOND = timedelta(microseconds=1)

Exact: TypeAlias = decimal.Decimal | Fraction


def evaluate(formula: Formula | Function, operand: Callable[[Value], Any]) -> Any:
    """The formula's JSON value. It is null if an operand is null, or a divisor zero."""
    try:
        result = _exact(formula, operand)
        if result is None or isinstance(result, str):
            return result
        return _as_json(result, formula.get("as_text"))
    except ValueError as error:
        reason = str(error)
    except OverflowError:
        reason = "the date is out of range"
    except decimal.DecimalException:
        reason = _TOO_LONG
    raise fault("type_mismatch", formula["at"], f"This cannot be worked out: {reason}.")


def _exact(value: Value, operand: Callable[[Value], Any]) -> Any:
    """Nothing is rounded on the way, so `1 / 3 * 3` is 1."""
    if value["kind"] == "formula":
        left, right = _exact(value["left"], operand), _exact(value["right"], operand)
        return None if left is None or right is None else _combine(value, left, right)
    if value["kind"] != "function":
        return operand(value)
    read = operand if value["name"] == "replace" else partial(_exact, operand=operand)
    given = list(map(read, value["arguments"]))
    if any(each is None for each in given):
        return None
    if value["name"] == "date":
        return _moment(given[0], value["dates"][0]).date().isoformat()
    return _round(*given) if value["name"] == "round" else _replace(*given)


def _round(value: Any, places: int) -> decimal.Decimal:
    number = Fraction(_number(value))
    units = math.floor(abs(number) * 10**places + Fraction(1, 2))
    return _EXACTLY.scaleb(units if number > 0 else -units, -places)


def _replace(*given: Any) -> str:
    if not all(map(scalars.is_id, given)):
        raise ValueError("`replace` takes text")
    whole, old, new = map(text, given)
    if not old:
        raise ValueError("the text to replace is empty")
    if whole.count(old) * (len(new) - len(old)) > MAX_TEXT_GROWTH:
        raise ValueError(f"the text would grow by over {MAX_TEXT_GROWTH:,} characters")
    return whole.replace(old, new)


def _combine(formula: Formula, left: Any, right: Any) -> Exact | str | None:
    sign, formats = formula["operator"], formula.get("dates", [])
    if len(formats) == 1:
        shift = round(Fraction(_number(right)) * 10**6) * _MICROSECOND
        moved = _moment(left, formats[0]) + (shift if sign == "+" else -shift)
        if formula["days"] and _is_day(left, formats[0]):
            return moved.date().isoformat()
        return moved.isoformat()
    if formats:
        return _days_between(left, right, *formats)
    if sign == "-" and all(_is_date_text(side) for side in (left, right)):
        return _days_between(left, right, "rfc3339", "rfc3339")
    left, right = _number(left), _number(right)
    if sign == "/" and not right:
        return None
    if sign != "/" and not (isinstance(left, Fraction) or isinstance(right, Fraction)):
        return _number(_ON_DECIMALS[sign](left, right))  # These keep trailing zeros.
    result: Fraction = _ON_FRACTIONS[sign](Fraction(left), Fraction(right))
    if max(abs(result.numerator), result.denominator).bit_length() > MAX_DIGITS * 3.3:
        raise ValueError(_TOO_LONG)
    return result


def _number(value: Any) -> Exact:
    if isinstance(value, Fraction):
        return value
    if not isinstance(value, decimal.Decimal):
        if (number := as_number(value)) is None:
            raise ValueError(f"expected a number, not {noun(value)}")
        is_text = isinstance(value, str)
        value = decimal.Decimal(value) if is_text else numbers.to_decimal(number)
    if abs(value.adjusted()) >= MAX_DIGITS:
        raise ValueError(_TOO_LONG)
    exact: decimal.Decimal = value or value.copy_abs()  # JSON has no use for `-0`.
    return exact


def _as_json(number: Exact, as_text: bool | None) -> int | float | str | None:
    """`as_text` is None unless the result is a decimal."""
    if isinstance(number, Fraction):
        try:
            number = _EXACTLY.divide(number.numerator, number.denominator)
        except decimal.Inexact:
            assert isinstance(number, Fraction)
            if as_text is None and 1e-300 < abs(number) < scalars.EXACT:
                return float(number)
            digits = len(str(abs(int(number)))) + _QUOTIENT_DIGITS
            number = decimal.Context(digits).divide(*number.as_integer_ratio())
    if as_text:
        return format(number, "f")
    if number == number.to_integral_value():
        return int(number)
    return numbers.from_python(number)


def _moment(value: Any, format: str) -> datetime:
    if (moment := dates.instant(value, format)) is None:
        raise ValueError(f"expected a date, not {noun(value)}")
    return moment


def _is_day(value: Any, format: str) -> bool:
    return format == "iso8601_date" or is_day(value)


def _is_date_text(value: Any) -> bool:
    return isinstance(value, str) and dates.instant(value, "rfc3339") is not None


def _days_between(end: Any, start: Any, *formats: str) -> Fraction:
    """Whole days if either is a bare date. A time then counts as its day in UTC."""
    sides = list(zip((end, start), formats, strict=True))
    later, earlier = moments = [_moment(*side) for side in sides]
    bare = [_is_day(*side) for side in sides]
    if not any(bare):
        return Fraction((later - earlier) // _MICROSECOND, 86_400 * 10**6)
    last, first = (
        (moment if is_bare else moment.astimezone(UTC)).toordinal()
        for moment, is_bare in zip(moments, bare, strict=True)
    )
    return Fraction(last - first)
