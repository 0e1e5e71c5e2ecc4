"""Conversions between JSON scalars that lose nothing."""

from __future__ import annotations

import math
import re
from functools import partial

from .text import text

_INTEGER = re.compile(r"-?(0|[1-9][0-9]*)").fullmatch
_NUMBER = partial(re.fullmatch, r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_DECIMAL = partial(re.fullmatch, r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")

EXACT = 2**53
"""Up to here a float holds every integer."""


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_id(value: object) -> bool:
    """Whether a value can identify a row: it is a string or a number."""
    return isinstance(value, str) or is_number(value)


def to_string(value: object) -> str:
    if is_id(value):
        return text(value)
    raise ValueError("expected a string")


def to_integer(value: object) -> int:
    if type(value) is int:
        return value
    if isinstance(value, str) and _INTEGER(value):
        return int(value)
    if isinstance(value, float) and value.is_integer() and abs(value) <= EXACT:
        return int(value)
    raise ValueError("expected an integer")


def to_number(value: object) -> float:
    if isinstance(value, float):
        return value
    if isinstance(value, str) and _INTEGER(value):
        value = int(value)
    if type(value) is int and value.bit_length() < 1024 and float(value) == value:
        return float(value)
    if isinstance(value, str) and _NUMBER(value) and math.isfinite(float(value)):
        return float(value)
    raise ValueError("expected a number")


def parse_number(digits: str) -> int | float:
    """The number that text spells, even with leading zeros. For comparing, not storing."""
    if not _DECIMAL(digits):
        raise ValueError("expected a number")
    return int(digits) if digits.lstrip("-").isdigit() else float(digits)


def to_boolean(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if value in ("true", "false"):
        return value == "true"
    raise ValueError("expected a boolean")


def to_key(value: object, scalar: str) -> str | int:
    """A key as it is sent: an integer if ids are integers and it is all digits."""
    key = to_string(value)
    return int(key) if scalar == "integer" and _INTEGER(key) else key
