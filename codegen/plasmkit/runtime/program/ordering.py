"""Comparing the values of rows, which are as the server sent them."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import TYPE_CHECKING, Any, TypeVar

from ...values import dates, scalars
from ...values.documents import flat_text, same
from ...values.text import text

if TYPE_CHECKING:
    from ...ir.types import ValueType

T = TypeVar("T")

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def number(value: Any) -> int | float | None:
    """A number, or the number that a string spells; otherwise None."""
    if isinstance(value, str):
        with suppress(ValueError):
            return scalars.parse_number(value)
    if not scalars.is_number(value) or (isinstance(value, float) and math.isnan(value)):
        return None
    result: int | float = value
    return result


def instant(value: Any, format: str) -> datetime | None:
    """A date as an instant, in UTC if it has no zone; None if it is no date."""
    try:
        if format in ("unix_sec", "unix_ms"):
            found = dates.from_wire(value, format)
        else:
            found = dates.parse_literal(text(value))
    except ValueError:
        return None
    return (
        found if isinstance(found, datetime) else datetime.combine(found, time(), UTC)
    )


def reader(type: ValueType | None) -> Callable[[Any], Any]:
    """A function from a column's value to what it means. A misfit stays as it is."""

    def or_itself(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda value: value if (found := read(value)) is None else found

    if type is None:
        return lambda value: value
    match type["type"]:
        case "integer" | "number":
            return or_itself(number)
        case "date":
            format = type["format"]
            return or_itself(lambda value: instant(value, format))
        case "boolean":
            return or_itself(lambda v: v == "true" if v in ("true", "false") else None)
        case "string" | "uuid" | "select" | "ref":
            return lambda value: text(value) if scalars.is_number(value) else value
    return lambda value: value


def predicate(type: ValueType | None, sign: str, wanted: Any) -> Callable[[Any], bool]:
    """A test of a column's value. `wanted` is in RFC 3339 if it is a date."""
    if sign == "~":
        return _contains(type, wanted)
    read = reader(type)
    is_date = type is not None and type["type"] == "date"
    wanted = instant(wanted, "rfc3339") if is_date else read(wanted)
    if sign in ("=", "!="):
        return lambda value: same(read(value), wanted) == (sign == "=")
    compare, rank = _ORDER[sign], _rank(wanted)
    ordered = wanted is not None and rank < _OTHER

    def holds(value: Any) -> bool:
        value = read(value)
        return ordered and _rank(value) == rank and compare(value, wanted)

    return holds


def _contains(type: ValueType | None, wanted: Any) -> Callable[[Any], bool]:
    element = type["items"] if type is not None and type["type"] == "array" else None
    is_wanted = predicate(element, "=", wanted)

    def holds(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(is_wanted, value))
        if value is None or wanted is None:
            return False
        return flat_text(wanted) in flat_text(value)

    return holds


_NUMBER, _INSTANT, _TEXT, _OTHER = range(4)


def _rank(value: Any) -> int:
    if isinstance(value, str):
        return _TEXT
    if isinstance(value, datetime):
        return _INSTANT
    return _OTHER if number(value) is None else _NUMBER


def sort_key(meaning: Any) -> tuple[int, Any]:
    """Orders any two values that are not null, those of one kind together."""
    rank = _rank(meaning)
    return rank, json.dumps(meaning, sort_keys=True) if rank == _OTHER else meaning


def in_order(
    rows: Sequence[T], values: Sequence[Any], type: ValueType | None, descending: bool
) -> list[T]:
    """Rows by their values: stable and with nulls last, in both directions."""
    present = [i for i, value in enumerate(values) if value is not None]
    read = reader(type)
    is_date = type is not None and type["type"] == "date"
    if not is_date and all(number(values[i]) is not None for i in present):
        read = number
    present.sort(key=lambda i: sort_key(read(values[i])), reverse=descending)
    nulls = [row for row, value in zip(rows, values, strict=True) if value is None]
    return [rows[i] for i in present] + nulls


def fingerprint(meaning: Any) -> Hashable:
    """Equal for equal values, and so apart for `true` and `1`."""
    if isinstance(meaning, bool | list | dict):
        return (json.dumps(meaning, sort_keys=True),)
    key: Hashable = meaning
    return key
