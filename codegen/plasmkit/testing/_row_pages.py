"""The pages of a list whose cursor is a value in its rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..runtime.calls.row_cursors import direction, rank, value_in
from ..values.documents import put, same_text

if TYPE_CHECKING:
    from ..ir.http import RowCursor


def select(
    cursors: dict[str, RowCursor],
    sent: Mapping[str, Any],
    rows: list[Any],
    size: int | None,
) -> tuple[list[Any], bool]:
    """The rows that a request asks for, and whether there are more beyond them."""
    for cursor in cursors.values():
        rows = _numbered(rows, cursor)
    way = direction(cursors, sent, rows[:size])
    for name, cursor in cursors.items():
        if name in sent:
            rows = _beyond(rows, cursor, sent[name])
    order = list(range(len(rows)))
    cursor = next(c for c in cursors.values() if way in (None, c["row"]))
    if cursor["row"] != "last":
        # The page has the rows nearest to the cursor, so that a walk misses none.
        sign = 1 if cursor["row"] == "highest" else -1
        order.sort(key=lambda i: sign * int(value_in(rows[i], cursor)))
    shown = [rows[i] for i in sorted(order[:size])]
    return shown, len(shown) < len(rows)


def _numbered(rows: list[Any], cursor: RowCursor) -> list[Any]:
    """The rows, with their numbers as cursors unless each has one of its own."""
    values = [value_in(row, cursor) for row in rows]
    if None not in (values if cursor["row"] == "last" else map(rank, values)):
        return rows
    keys = cursor["key"].split(".")
    return [put(row, keys, str(n)) for n, row in enumerate(rows, 1)]


def _beyond(rows: list[Any], cursor: RowCursor, sent: Any) -> list[Any]:
    """A cursor that we cannot place is the caller's own, and starts the list."""
    values = [value_in(row, cursor) for row in rows]
    if cursor["row"] == "last":
        ends = [n for n, value in enumerate(values, 1) if same_text(value, sent)]
        return rows[max(ends, default=0) :]
    if (bound := rank(sent)) is None:
        return rows
    sign = 1 if cursor["row"] == "highest" else -1
    return [r for r, v in zip(rows, values, strict=True) if sign * (int(v) - bound) > 0]
