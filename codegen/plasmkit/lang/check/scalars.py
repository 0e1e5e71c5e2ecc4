"""Converting one literal to a type that has no parts.

Each function returns the value as it is sent, or raises `ValueError`. That error's
text, if it has any, is a correction.
"""

from __future__ import annotations

import json
import math
import re
from typing import TYPE_CHECKING

from ..faults import suggestion, unsupported
from ..limits import MAX_NESTING, MAX_NUMBER_LENGTH
from ..syntax import nodes as n
from ..syntax.values import is_number

if TYPE_CHECKING:
    from ...ir.types import DateFormat, Json

_RELATIVE = (
    r"now|today|tomorrow|yesterday|(last|next)[ -](week|month|year)|this[ -]year"
)
_UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


def is_uuid(text: str) -> bool:
    return bool(re.fullmatch(_UUID, text))


def text(literal: n.Scalar) -> str:
    if isinstance(literal, n.Keyword):
        raise ValueError(f'Write `"{literal.text}"`.')
    return literal.text


def boolean(literal: n.Scalar) -> bool:
    if literal.text not in ("true", "false"):
        raise ValueError
    return literal.text == "true"


def number(literal: n.Scalar) -> int | float:
    spelled = _numeral(literal)
    if spelled.lstrip("-").isdigit():
        return _exact(spelled)
    if not math.isfinite(value := float(spelled)):
        raise ValueError("It is too large.")
    return value


def integer(literal: n.Scalar) -> int:
    return _exact(_numeral(literal))


def _numeral(literal: n.Scalar) -> str:
    if len(literal.text) > MAX_NUMBER_LENGTH or not is_number(literal.text):
        raise ValueError
    return literal.text


def _exact(spelled: str) -> int:
    from decimal import Decimal

    try:
        value = Decimal(spelled)
    except ArithmeticError:
        raise ValueError("Its exponent is too large.") from None
    # Checked first, since building the integer of `1e999999999` would take minutes.
    if not value.is_finite() or value.adjusted() >= MAX_NUMBER_LENGTH:
        raise ValueError(f"It may have {MAX_NUMBER_LENGTH:,} digits at most.")
    if value != value.to_integral_value():
        raise ValueError
    return int(value)


def untyped(literal: n.Scalar) -> str | int | float | bool:
    if isinstance(literal, n.Number):
        return number(literal)
    return boolean(literal) if isinstance(literal, n.Keyword) else literal.text


def choice(literal: n.Scalar, choices: list[str]) -> str:
    if literal.text not in choices:
        quote = json.JSONEncoder(ensure_ascii=False).encode
        raise ValueError(suggestion(literal.text, choices, quote))
    return literal.text


def key(literal: n.Scalar, scalar: str) -> str | int:
    """A simple key. Some APIs take a name where their ids are integers, so text stays."""
    from ...values.scalars import to_key

    if scalar == "integer" and isinstance(literal, n.Number):
        return integer(literal)
    if len(literal.text) > MAX_NUMBER_LENGTH:
        return literal.text
    return to_key(text(literal), scalar)


def date(literal: n.Scalar, format: DateFormat) -> str | int:
    from ...values import dates

    if isinstance(literal, n.Number) and format in ("unix_sec", "unix_ms"):
        return integer(literal)
    if re.fullmatch(_RELATIVE, literal.text):
        raise unsupported(literal.span, "relative dates")
    try:
        return dates.to_wire(dates.parse_literal(literal.text), format)
    except ValueError:
        form = "Write it as `2026-03-01` or `2026-03-01T09:30:00Z`."
        raise ValueError(form) from None


def json_text(literal: n.Scalar) -> Json:
    """The object or list that the text spells."""
    try:
        value = json.loads(literal.text)
        # Refuses NaN, the infinities and lone surrogates, none of which can be sent.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise ValueError from None
    if not isinstance(value, dict | list):
        raise ValueError
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (v for c in level for v in (c.values() if isinstance(c, dict) else c))
        level = [v for v in inner if isinstance(v, dict | list)]
    if level:
        raise ValueError(f"It may be nested {MAX_NESTING} deep at most.")
    return value
