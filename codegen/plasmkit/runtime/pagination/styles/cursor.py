"""Paging by a token that each reply gives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....values.documents import MISSING, dig
from ...http.retry import HttpSession
from ...request.template import Draft, RequestTemplate
from ..pager import Pager, reply_cursors
from ..pages import PageFacts, Position

if TYPE_CHECKING:
    from ....ir.mappings import Paging, Steps


class CursorPager(Pager):
    """Sends back a token that the reply gives, in its body or in a header."""

    def __init__(
        self, template: RequestTemplate, paging: Paging, rows_path: Steps | None
    ) -> None:
        super().__init__(template, paging, rows_path)
        self._from_header = source = self.options.get("cursor_header")
        if source and source["param"] not in self.cursors:
            self.cursors.append(source["param"])

    def first(self, draft: Draft, size: int | None) -> Position:
        position = super().first(draft, size)
        for name in self.cursors:
            if (given := self._given(draft, name)) is not None:
                position.values[name] = given
        return position

    def advance(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        if self.stops(fields := self.fields(page)):
            return None
        sent = {}
        if source := self._from_header:
            name = source["header"]
            sent[source["param"]] = name, page.reply.headers.get(name)
        if (tokens := reply_cursors(self, fields, sent)) is None:
            if "total" in self.options and self._lacks_cursor(position, page):
                return Position(position.values, None, {"incomplete": True})
            return None
        return Position(self.counted(position, page) | tokens, None, {"expect": "rows"})

    def _lacks_cursor(self, position: Position, page: PageFacts) -> bool:
        """Whether a first page falls short of its total, with no trace of a cursor.

        After any other sign of the end, the total is an estimate or counts hidden rows.
        """
        if any(name in position.values for name in self.cursors):
            return False
        for path in (path for paths in self._field_paths.values() for path in paths):
            holders = (dig(page.body, path[:end]) for end in range(1, len(path)))
            if dig(page.body, path) is not MISSING or None in holders:
                return False
        if self._from_header and self._from_header["header"] in page.reply.headers:
            return False
        hints = self.hints(page)
        is_last = hints.ended or hints.pages == 1 or page.elements < (hints.size or 0)
        return 0 < page.elements < (hints.total or 0) and (hints.more or not is_last)
