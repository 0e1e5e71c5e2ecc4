"""Paging by a value in the previous page's rows, such as the last id."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ....errors import DecodeError
from ....values.documents import MISSING, dig
from ...http.retry import HttpSession
from ..pager import key_paths, reply_cursors
from ..pages import PageFacts, Position
from .counter import CounterPager

if TYPE_CHECKING:
    from ....ir.mappings import Paging, RowCursor

_DIGITS = re.compile("[0-9]{1,1000}").fullmatch


class RowCursorPager(CounterPager):
    """Asks for what comes after, or before, a value in one of the page's rows."""

    needs_rows = True

    def advance(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        following = super().advance(session, position, page)
        if (
            following is None
            or (tokens := reply_cursors(self, self.fields(page))) is None
        ):
            return None
        if not page.raws:
            return None
        following.values |= tokens
        cursors = row_cursors(self.paging)
        end = position.memory.get("way") or direction(
            cursors, position.values, page.raws
        )
        for name, cursor in cursors.items():
            row = cursor["row"]
            is_forward = "first" not in (row, end)
            if row == end or (is_forward and (end is None or row == "last")):
                try:
                    following.values[name] = _next_value(cursor, page.raws)
                except ValueError as error:
                    message = f"{self.label}: the list cannot go on, since {error}"
                    raise DecodeError(message) from None
        following.memory |= {"way": end} if end else {}
        return following


def row_cursors(paging: Paging) -> dict[str, RowCursor]:
    return {name: p for name, p in paging["params"].items() if p["kind"] == "row"}


def value_in(row: Any, cursor: RowCursor) -> Any:
    found = (dig(row, path) for path in key_paths(cursor["key"]))
    return next((value for value in found if value is not MISSING), None)


def rank(value: Any) -> int | None:
    """The number that an integer or a string of digits is compared by."""
    is_digits = isinstance(value, str) and _DIGITS(value)
    return int(value) if is_digits or type(value) is int else None


def direction(
    cursors: dict[str, RowCursor], given: Collection[str], rows: list[Any]
) -> str | None:
    """Which row the walk goes on from, if there is a choice: `first` if the caller gave
    such a cursor, and else one of `highest` and `lowest` if there are both."""
    if any(c["row"] == "first" and name in given for name, c in cursors.items()):
        return "first"
    ends = {name: c for name, c in cursors.items() if c["row"] in ("highest", "lowest")}
    if len({cursor["row"] for cursor in ends.values()}) < 2:
        return None
    if len(chosen := {ends[name]["row"] for name in ends if name in given}) == 1:
        return chosen.pop()
    cursor = next(iter(ends.values()))
    ranks = [n for row in rows if (n := rank(value_in(row, cursor))) is not None]
    return "lowest" if ranks and ranks[0] > ranks[-1] else "highest"


def _next_value(cursor: RowCursor, rows: list[Any]) -> Any:
    """What to send after these rows. Raises `ValueError` if they do not say."""
    if (end := cursor["row"]) in ("first", "last"):
        if (value := value_in(rows[0 if end == "first" else -1], cursor)) in (None, ""):
            raise ValueError(f"the page's {end} row has no `{cursor['key']}`")
        return value
    values = (value_in(row, cursor) for row in rows)
    if not (ranked := {n: v for v in values if (n := rank(v)) is not None}):
        raise ValueError(f"no row of the page has a whole number as `{cursor['key']}`")
    return ranked[max(ranked) if end == "highest" else min(ranked)]
