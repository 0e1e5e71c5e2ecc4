"""Cursors that are taken from a page's rows."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from ...values.documents import MISSING, dig

if TYPE_CHECKING:
    from ...ir.http import Paging, RowCursor, Steps

_DIGITS = re.compile("[0-9]{1,1000}").fullmatch


def ways(key: str) -> Iterator[Steps]:
    """Where a key may lead: to one member, or failing that along its dots."""
    yield [key]
    if "." in key:
        yield [int(s) if s.isascii() and s.isdigit() else s for s in key.split(".")]


def row_cursors(paging: Paging) -> dict[str, RowCursor]:
    return {name: p for name, p in paging["params"].items() if p["kind"] == "row"}


def value_in(row: Any, cursor: RowCursor) -> Any:
    found = (dig(row, way) for way in ways(cursor["key"]))
    return next((value for value in found if value is not MISSING), None)


def rank(value: Any) -> int | None:
    """The number that an integer or a string of digits is compared by."""
    is_digits = isinstance(value, str) and _DIGITS(value)
    return int(value) if is_digits or type(value) is int else None


def direction(
    cursors: dict[str, RowCursor], given: Collection[str], rows: list[Any]
) -> str | None:
    """Which of `highest` and `lowest` advances, if there are both."""
    ends = {name: c for name, c in cursors.items() if c["row"] != "last"}
    if len({cursor["row"] for cursor in ends.values()}) < 2:
        return None
    if len(chosen := {ends[name]["row"] for name in ends if name in given}) == 1:
        return chosen.pop()
    cursor = next(iter(ends.values()))
    ranks = [n for row in rows if (n := rank(value_in(row, cursor))) is not None]
    return "lowest" if ranks and ranks[0] > ranks[-1] else "highest"


def next_value(cursor: RowCursor, rows: list[Any]) -> Any:
    """What to send after these rows. Raises `ValueError` if they do not say."""
    if cursor["row"] == "last":
        if (value := value_in(rows[-1], cursor)) in (None, ""):
            raise ValueError(f"the page's last row has no `{cursor['key']}`")
        return value
    values = (value_in(row, cursor) for row in rows)
    if not (ranked := {n: v for v in values if (n := rank(v)) is not None}):
        raise ValueError(f"no row of the page has a whole number as `{cursor['key']}`")
    return ranked[max(ranked) if cursor["row"] == "highest" else min(ranked)]
