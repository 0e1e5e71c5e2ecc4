"""JSON numbers, kept without rounding.

A number is an `int`, a `float` or an `ExactNumber`. A `float` stands for the decimal number
that its `repr` shows, so `0.1` is one tenth. An `ExactNumber` is any other.
"""

from __future__ import annotations

import math
import operator
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeGuard

if TYPE_CHECKING:
    from decimal import Decimal

_NUMERAL = partial(re.fullmatch, r"(-?)([0-9]+)((?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_SAFE_DIGITS = 15  # A float holds any number of this many digits, within its range.
_MAX_EXPONENT = 17  # Digits. `Decimal` refuses an exponent that is much longer.


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def method(self: ExactNumber, other: Any) -> Any:
        if not isinstance(other, int | float) and not is_decimal(other):
            return NotImplemented
        if (theirs := to_decimal(other)).is_nan():
            return compare(0.0, math.nan)
        return compare(to_decimal(self), theirs)

    return method


class ExactNumber(float):
    """A JSON number that a float would round, with the digits that it was written in.

    It prints, compares and is sent by those digits, and `Decimal(str(number))` has them
    all. Arithmetic uses the nearest float.
    """

    __slots__ = ("_digits",)
    _digits: str
    ever_made: ClassVar[bool] = False
    """Few processes make one, and the others need not search their values for any."""

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number._digits = digits
        ExactNumber.ever_made = True
        return number

    def __repr__(self) -> str:
        return self._digits

    def __reduce__(self) -> tuple[Any, ...]:
        return ExactNumber, (self._digits,)

    def __hash__(self) -> int:
        return hash(to_decimal(self))

    def __bool__(self) -> bool:
        return True  # A float holds zero.

    def is_integer(self) -> bool:
        exact = to_decimal(self)
        return exact == exact.to_integral_value()

    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


def parse_float(digits: str) -> float:
    """The value of a valid JSON number: a plain float, unless that would round it."""
    nearest = float(digits)
    if len(digits) <= _SAFE_DIGITS and 1e-300 < abs(nearest) < 1e300:
        return nearest
    if repr(nearest) == digits or not digits.strip("-0."):
        return nearest
    exact = ExactNumber(digits)
    return nearest if exact == nearest else exact


def parse_int(digits: str) -> int | float:
    """The value of a valid JSON integer, even one that is too long for `int`."""
    try:
        return int(digits)
    except ValueError:
        return ExactNumber(digits)


def parse_number(numeral: str) -> int | float:
    """The number that text spells, exactly. It may have leading zeros."""
    if not (match := _NUMERAL(numeral)):
        raise ValueError("expected a number")
    sign, whole, rest = match.groups()
    digits = sign + (whole.lstrip("0") or "0") + rest
    return parse_float(digits) if rest else parse_int(digits)


def is_decimal(value: object) -> TypeGuard[Decimal]:
    """Whether it is a `Decimal`, found without importing that module."""
    module = sys.modules.get("decimal")
    return module is not None and isinstance(value, module.Decimal)


def to_decimal(number: float | Decimal) -> Decimal:
    """The decimal number that a number stands for.

    Its exponent may be huge, so check `adjusted()` before making an `int` or a `Fraction`.
    """
    from decimal import Decimal

    if not isinstance(number, float):
        return Decimal(number)
    digits = repr(number if isinstance(number, ExactNumber) else float(number))
    mantissa, _, exponent = digits.lower().partition("e")
    if len(exponent.lstrip("+-0")) > _MAX_EXPONENT:
        digits = f"{mantissa}e{'-' * exponent.startswith('-')}{10**_MAX_EXPONENT}"
    return Decimal(digits)


def is_multiple(number: float, step: float) -> bool:
    """By their decimal digits, so that 0.3 is a multiple of 0.1."""
    (digits, exponent), (unit, unit_exponent) = _split(number), _split(step)
    if (shift := exponent - unit_exponent) >= 0:
        return digits * pow(10, shift, unit) % unit == 0
    # No power of ten above the number divides it, so a huge one need not be built.
    return bool(digits % (unit * 10 ** min(-shift, digits.bit_length())) == 0)


def _split(number: float) -> tuple[int, int]:
    """A number's digits, and the power of ten that they are multiplied by."""
    from decimal import Decimal

    _, digits, exponent = to_decimal(number).as_tuple()
    return int(Decimal((0, digits, 0))), int(exponent)


def from_python(value: object) -> int | float | None:
    """A finite `int`, `float` or `Decimal` as a JSON number; None for anything else."""
    if isinstance(value, float):
        # By name, since a standalone package has its own copy of the class.
        if type(value).__name__ == "ExactNumber":
            return ExactNumber(repr(value))
        return float(value) if math.isfinite(value) else None
    if isinstance(value, int):
        return None if isinstance(value, bool) else int(value)
    if is_decimal(value) and value.is_finite():
        return parse_number(str(value))
    return None
