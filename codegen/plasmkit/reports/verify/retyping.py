"""The narrowest entry of `values` that holds all that a field was seen to hold."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from ...values import dates, scalars
from .json_kinds import accepts, kind_of

if TYPE_CHECKING:
    from ...ir.types import ValueType

_MOST_SECONDS = 10**11
"""A larger Unix time is in milliseconds, or else after the year 5000."""


def fitting_type(values: list[Any], declared: ValueType) -> dict[str, Any]:
    """An array has the entry of its elements under `items`, in place of a reference."""
    kinds = set(map(kind_of, values))
    declared = declared["items"] if declared["type"] == "array" else declared
    if kinds == {"array"}:
        items = fitting_type([each for value in values for each in value], declared)
        nested = items["type"] == "array"
        return {"type": "array", "items": {"type": "json"} if nested else items}
    if values and declared["type"] == "date":
        for format in _date_formats(values):
            if all(accepts(partial(dates.from_wire, format=format), v) for v in values):
                return {"type": "date", "value_format": format}
    if kinds in ({"boolean"}, {"integer"}):
        return {"type": kinds.pop()}
    for type, convert, natives in (
        ("number", scalars.to_number, {"integer", "number"}),
        ("string", scalars.to_string, {"integer", "number", "string"}),
    ):
        if kinds and kinds <= natives and all(accepts(convert, v) for v in values):
            return {"type": type}
    return {"type": "json"}


def _date_formats(values: list[Any]) -> Iterator[str]:
    yield from ("rfc3339", "iso8601_date")
    if all(accepts(scalars.to_number, value) for value in values):
        largest = max(abs(scalars.to_number(value)) for value in values)
        yield "unix_ms" if largest > _MOST_SECONDS else "unix_sec"
