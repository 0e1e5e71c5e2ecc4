"""Paging by page number or offset."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...http.retry import HttpSession
from ...request.template import Draft
from ..hints import PageHints, Progress
from ..pager import Pager, digest
from ..pages import PageFacts, Position

if TYPE_CHECKING:
    from ....ir.mappings import Paging


class CounterPager(Pager):
    """Counts pages or rows, until the pages' sizes or the reply's totals show the end."""

    def advance(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        fields = self.fields(page)
        if self.paging["stop"] and self.stops(fields):
            return None
        hints = self.hints(page)
        if fields and self.promises_more(fields):
            hints.more = hints.promised = True
        if not vars(hints) and self._is_plainly_short(position, page):
            return None
        if (memory := self._progress(position, page, hints)) is None:
            return None
        values = self.counted(position, page)
        for name, counter in self.counters.items():
            if counter["max"] is not None and values[name] > counter["max"]:
                return None
        return Position(values, None, memory)

    def _is_plainly_short(self, position: Position, page: PageFacts) -> bool:
        """A short cut for most lists: a first page with less than the catalog's size."""
        size = self.paging["size"]
        if position.memory or not size or self.paging["stop"] or self.options:
            return False
        usual = self.paging["params"][size].get("value")
        is_usual = type(usual) is int and position.values.get(size) is usual
        return is_usual and page.elements < position.values[size]

    def _progress(
        self, position: Position, page: PageFacts, hints: PageHints
    ) -> dict[str, Any] | None:
        """None if this page is the last, and otherwise what to remember for the next."""
        paging, values = self.paging, position.values
        progress, number, first = Progress(position.memory), None, {}
        for name, counter in self.counters.items():
            passed = self.integer(name, values.get(name)) - counter["start"]
            if counter["step"] != 1:
                progress.received = passed
                break
            if counter["start"] == 0 and passed < 2 and page.elements:
                # Many servers take page 0 for page 1, which then comes twice.
                first = {"first": digest([str(page.first_id())])}
                if passed == 1 and position.memory.get("first") == first["first"]:
                    progress.skipped, progress.received = 1, 0
            number = passed + 1 - progress.skipped
            if hints.pages is None and hints.last is not None:
                hints.pages = hints.last + 1 - counter["start"]
            break
        asked, vouched = None, False
        if (size := paging["size"]) and paging["stop"] is None:
            asked, usual = self.integer(size, values.get(size)), paging["params"][size]
            vouched = asked <= self.integer(size, usual.get("value"))
            vouched = vouched and not self.options.get("size_guessed")
        by_key = self.needs_rows
        if progress.goes_on(page.elements, hints, number, asked, vouched, by_key):
            return vars(progress) | first
        return None


class GuessedStartPager(CounterPager):
    """Counts pages from 1, and ends with page 0 if the reply's totals were not reached.

    Its `tally` has the rows and pages received, the rows and pages stated, and a mark of
    the first and the latest page, either of which a server may give for page 0.
    """

    @staticmethod
    def applies(paging: Paging) -> bool:
        counters = (p for p in paging["params"].values() if p["kind"] == "counter")
        is_guess = bool(paging.get("options", {}).get("start_guessed"))
        return is_guess and [(p["start"], p["step"]) for p in counters] == [(1, 1)]

    def first(self, draft: Draft, size: int | None) -> Position:
        position = super().first(draft, size)
        if all(self._given(draft, name) is None for name in self.counters):
            position.memory["tally"] = [0, 0, -1, 0, []]
        return position

    def following(
        self, session: HttpSession, position: Position, page: PageFacts
    ) -> Position | None:
        if "page_zero" in position.memory:
            return None
        following = super().following(session, position, page)
        match position.memory.get("tally"):
            case [int(rows), int(pages), int(total), int(stated), list(marks)]:
                hints, count = self.hints(page), page.elements
                if hints.total is not None or (hints.count or 0) > count:
                    total = max(total, hints.total or 0, hints.count or 0)
                stated = max(stated, hints.pages or hints.last or 0)
                marks = [*marks[:1], self._mark(page)] if count else marks
                tally = [rows + count, pages + bool(count), total, stated, marks]
                if following is None:
                    return self.skipped(
                        Position(position.values, None, {"tally": tally})
                    )
                following.memory["tally"] = tally
        return following

    def skipped(self, position: Position) -> Position | None:
        match position.memory.get("tally"):
            case [int(rows), int(pages), int(total), int(stated), list(marks)] if (
                rows < total if total >= 0 else pages < stated
            ):
                values = position.values | dict.fromkeys(self.counters, 0)
                return Position(values, None, {"page_zero": marks})
        return None

    def repeats(self, position: Position, page: PageFacts) -> bool:
        if isinstance(marks := position.memory.get("page_zero"), list):
            return not page.elements or self._mark(page) in marks
        return super().repeats(position, page)

    def _mark(self, page: PageFacts) -> str:
        id = page.first_id()
        return digest([str(id), page.raws[:1] if [None] in id else None])
