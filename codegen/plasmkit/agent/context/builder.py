"""Builds the messages of a model request, summarising and shortening to fit the budget."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable, Container
from typing import NamedTuple

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model

from ..completion import Completer
from ..errors import Report
from ..models.requests import is_too_long, may_be_about_content, share_that_fits
from ..session_state import SessionState, Summary
from .ledger import (
    CHARACTERS_PER_TOKEN,
    FRAMING,
    LONG_RESULT,
    LedgerEntry,
    LedgerResult,
    TurnLedger,
    elide,
    part_size,
    size,
    with_parts,
    with_unique_ids,
)
from .repair import calls_with_files, repaired, without_files
from .summarizer import (
    INSTRUCTIONS,
    Summarizer,
    level_run,
    merged,
    narrowest_pair,
    transcript,
    with_heading,
)
from .truncation import (
    GAP_SIZE,
    Section,
    cut_earlier_texts,
    force,
    leave_out,
    longest_text,
    total,
)
from .window import ASSUMED_WINDOW_TOKENS, ContextWindow, budget_tokens

_TURNS_PER_SUMMARY = 6
_MIN_SUMMARY_CHARACTERS = 160
_MIN_INPUT_CHARACTERS = 400
# Of a provider's limit. The rest is for the answer, and for errors of our estimate.
_USABLE_SHARE = 0.8


class BuiltContext(NamedTuple):
    """A request's messages. `thrash` says why they are over the budget, or lack turns."""

    messages: list[ModelMessage]
    thrash: str | None


class _Budget(NamedTuple):
    """In characters: for the messages, for a summarizer's input, and for its answer."""

    messages: int
    reads: int
    writes: int


class ContextBuilder:
    """Builds one session's requests. It adds summaries, and never changes a turn."""

    def __init__(
        self,
        window: ContextWindow,
        state: SessionState,
        completer: Completer,
        resolve: Callable[[str | Model], Awaitable[Model]],
        report: Report,
    ) -> None:
        self._window, self._state = window, state
        self._ledger = TurnLedger(window, state, report)
        self._summarizer = Summarizer(window, state, completer, resolve, report)
        self._refused_files: dict[int, set[str]] = {}
        """By turn, the calls whose files are not sent."""
        self._suspects: list[tuple[int, set[str]]] = []
        """Those of them that were added since the last request that succeeded."""
        self._sent: list[Section] = []
        self._overhead = 0
        self._refused: tuple[int, Exception] | None = None
        """The size of this step's last request that was too long, and the error."""

    async def build(self, model: Model, overhead_characters: int) -> BuiltContext:
        """The messages for the next step of the open turn, which is the last.

        The overhead is that of the system prompt and the tools' definitions. After
        `adapt`, it raises the provider's error if the request can be made no shorter.
        """
        refused, self._refused = self._refused, None
        self._overhead = overhead_characters
        self._sent, thrash = await self._fit(model)
        for section in self._sent:
            if calls := self._refused_files.get(section.turn):
                section.messages = without_files(section.messages, calls)
        if refused and total(self._sent) >= refused[0]:
            raise refused[1]
        messages = (message for it in self._sent for message in it.messages)
        return BuiltContext(with_unique_ids(messages), thrash)

    def adapt(self, model: Model, error: Exception) -> bool:
        """Learns from the failure of the last request. True if the next may succeed."""
        too_long = is_too_long(error)
        # HTTP 413 is about bytes, most of which are those of files.
        too_many_tokens = too_long and getattr(error, "status_code", None) != 413
        if may_be_about_content(error) and not too_many_tokens and self._drop_files():
            return True
        if not too_long:  # So the files were not the cause.
            for turn, calls in self._suspects:
                self._refused_files[turn] -= calls
            return False
        sent, share = total(self._sent), share_that_fits(error)
        fits = self._overhead + sent // 2
        if share is not None:
            fits = int((self._overhead + sent) * share * _USABLE_SHARE)
        elif window := model.context_window:
            most = int(window * CHARACTERS_PER_TOKEN * _USABLE_SHARE)
            fits = min(fits, most) if most > self._overhead else fits
        if fits - self._overhead < _MIN_INPUT_CHARACTERS:
            return False  # It is the system prompt and the tools that are too long.
        limits, tokens = self._state.context_limits, fits // CHARACTERS_PER_TOKEN
        limits[model.model_name] = min(tokens, limits.get(model.model_name, tokens))
        self._refused = sent, error
        return True

    def accepted(self) -> None:
        """Notes that the provider took the last request."""
        self._suspects.clear()

    def _drop_files(self) -> bool:
        """Stops sending the files of earlier turns, or else those of the open one."""
        found = [(it.turn, calls_with_files(it.messages)) for it in self._sent]
        found = [(turn, calls) for turn, calls in found if calls]
        earlier = [each for each in found if each[0] != self._sent[-1].turn]
        for turn, calls in earlier or found:
            self._refused_files.setdefault(turn, set()).update(calls)
            self._suspects.append((turn, calls))
        return bool(found)

    async def _fit(self, model: Model) -> tuple[list[Section], str | None]:
        limit = self._state.context_limits.get(model.model_name)
        budgets = budget_tokens(self._window, model), limit
        budget = min((it for it in budgets if it is not None), default=None)
        selection, turns = self._window.selection, enumerate(self._state.turns)
        if budget is None and selection != "summaries":
            return [Section(n, "earlier", repaired(t.messages)) for n, t in turns], None
        room = self._room(budget, self._overhead)
        await self._ledger.catch_up()
        if selection != "everything":
            while not self._summarizer.paused and await self._compact(model, room):
                self._ledger.settle()
        short, excess = self._elide(room.messages)
        sections = self._sections(short)
        if budget is None or excess <= 0:
            return sections, None
        if selection != "everything":
            sections = cut_earlier_texts(sections, room.messages)
            fewer = leave_out(sections, room.messages, "earlier", "summary")
            # If the budget is lost anyway, the model may as well have its history.
            sections = fewer if total(fewer) <= room.messages else sections
        if limit is not None:
            most = limit * CHARACTERS_PER_TOKEN - self._overhead
            sections = force(sections, most) if total(sections) > most else sections
        return sections, self._thrash(budget, sections, room.messages)

    def _room(self, budget: int | None, overhead: int) -> _Budget:
        whole = (budget or ASSUMED_WINDOW_TOKENS) * CHARACTERS_PER_TOKEN
        messages = sys.maxsize if budget is None else whole - overhead
        reads = max(_MIN_INPUT_CHARACTERS, whole - len(INSTRUCTIONS) - 2 * FRAMING)
        longest = self._window.summary_tokens * CHARACTERS_PER_TOKEN
        writes = min(longest, max(_MIN_SUMMARY_CHARACTERS, messages // 8))
        return _Budget(messages, reads, writes)

    @property
    def _first_recent(self) -> int:
        return len(self._state.turns) - self._window.recent_turns

    def _size(self) -> int:
        """Of the messages, with nothing elided."""
        ledger = self._ledger
        turns = sum(entry.size for entry in ledger.kept() + ledger.live)
        return turns + sum(FRAMING + len(with_heading(it)) for it in ledger.summaries)

    def _old_and_long(self) -> list[LedgerResult]:
        recent, results = self._first_recent, self._ledger.elidable()
        return [r for r in results if r.turn < recent and r.size >= LONG_RESULT]

    def _earlier(self) -> list[LedgerEntry]:
        """The turns that may be cut or left out."""
        if self._window.selection == "everything":
            return []
        return [entry for entry in self._ledger.live[:-1] if not entry.pinned]

    def _vast_texts(self, room: int) -> int:
        """What is saved by cutting the earlier messages that no summary makes room for."""
        kept = longest_text(room) + FRAMING
        sizes = (text for entry in self._earlier() for text in entry.texts)
        return sum(text - kept for text in sizes if text > max(room, kept))

    def _saved_without(
        self, entries: list[LedgerEntry], elided: Container[LedgerResult]
    ) -> int:
        """What is saved by leaving these turns out."""
        sent = sum(it.size - size(self._ledger.pinned_calls(it)) for it in entries)
        sent -= sum(r.saving for it in entries for r in it.results if r in elided)
        return max(0, sent - GAP_SIZE)

    async def _compact(self, model: Model, room: _Budget) -> bool:
        """Makes one summary, if one is needed and there is anything to make it of."""
        summaries, recent = self._state.summaries, self._first_recent
        old = [entry for entry in self._ledger.live if entry.turn < recent]
        due = not all(entry.pinned for entry in old)
        singly = self._window.selection == "summaries"
        if singly and due:
            return await self._summarize(model, old, 1, room)
        # No summary makes room for a result that is larger than all of it.
        vast = (r for r in self._ledger.elidable() if r.size > room.messages)
        saving = sum(result.saving for result in {*self._old_and_long(), *vast})
        saving += self._vast_texts(room.messages)
        if (newest := self._ledger.live[-1].texts[0]) > room.messages:
            saving += newest
        if self._size() - saving <= room.messages:
            return False
        run = level_run(summaries)
        if run is None and due:
            return await self._summarize(model, old, _TURNS_PER_SUMMARY, room)
        run = run or narrowest_pair(summaries)
        if run is None:
            return False
        texts = [with_heading(summary) for summary in summaries[run]]
        text = await self._summarizer.write(model, texts, room.reads, room.writes)
        if text is not None:
            summaries[run] = [merged(summaries[run], text)]
        return text is not None

    async def _summarize(
        self, model: Model, old: list[LedgerEntry], most: int, room: _Budget
    ) -> bool:
        """Summarises up to `most` old turns. Pinned ones are skipped, and sent whole."""
        texts: list[str] = []
        start = end = self._ledger.covered
        for entry in (entry for entry in old if not entry.pinned):
            told = transcript(entry)
            if texts and sum(len(it) + 2 for it in [*texts, told]) > room.reads:
                break
            texts.append(told)
            end = entry.turn + 1
            if len(texts) == most:
                break
        text = await self._summarizer.write(model, texts, room.reads, room.writes)
        if text is not None:
            self._state.summaries.append(Summary(start, end, 1, text))
        return text is not None

    def _elide(self, room: int) -> tuple[dict[LedgerResult, ToolReturnPart], int]:
        """The results to send shortened, and by how much the messages are still over."""
        excess = self._size() - room
        short: dict[LedgerResult, ToolReturnPart] = {}
        if excess <= 0:
            return short, excess
        for result in self._old_and_long():
            if excess > 0:
                short[result] = result.short
                excess -= result.saving
        rest = [result for result in self._ledger.elidable() if result not in short]
        # These go before any recent result does.
        spare, earlier = self._vast_texts(room), self._earlier()
        if self._summarizer.paused:
            old = [entry for entry in earlier if entry.turn < self._first_recent]
            spare = max(spare, self._saved_without(old, short))
        if (saving := sum(result.saving for result in rest)) < excess - spare:
            last = self._ledger.live[-1]
            newest = last.turn, len(last.messages) - 1
            others = [
                result
                for result in rest
                if (result.turn, result.pair.result_at[0]) != newest
                or result.size > max(room, LONG_RESULT)
            ]
            most = self._saved_without(earlier, {*short, *rest})
            # Let the model see what it just asked for, unless only that costs the budget.
            if sum(result.saving for result in others) < excess - most <= saving:
                spare = most
            else:
                rest = others
        excess -= spare
        rest.sort(key=lambda it: (it.size <= room, it.size < LONG_RESULT))
        for result in rest:
            if excess <= 0:
                break
            part = result.pair.result
            part = elide(part, result.mode, result.size - FRAMING - excess)
            if result.size - part_size(part) < excess:
                part = result.short
            short[result] = part
            excess -= result.size - part_size(part)
        return short, excess + spare

    def _sections(self, short: dict[LedgerResult, ToolReturnPart]) -> list[Section]:
        ledger = self._ledger
        sections = [
            Section(
                it.start, "summary", [ModelRequest([UserPromptPart(with_heading(it))])]
            )
            for it in ledger.summaries
        ]
        for entry in ledger.kept() + ledger.live:
            parts = {r.pair.result_at: short[r] for r in entry.results if r in short}
            section = Section(entry.turn, "pinned", with_parts(entry.messages, parts))
            if entry is ledger.live[-1]:
                section.kind = "open"
            elif not entry.pinned:
                section.kind, section.rest = "earlier", ledger.pinned_calls(entry)
            sections.append(section)
        return sorted(sections, key=lambda section: section.turn)

    def _thrash(self, budget: int, sections: list[Section], room: int) -> str | None:
        if self._summarizer.paused:
            cause = "the summarizer failed"
        elif self._window.selection == "everything":
            cause = "selection='everything' makes no summaries"
        else:
            cause = "the system prompt, tools, pins and recent turns leave no room"
        if (excess := total(sections) - room) > 0:
            tokens = budget - (-excess // CHARACTERS_PER_TOKEN)
            what = f"About {tokens:,} tokens are sent, over"
        elif self._summarizer.paused or any(it.kind == "gap" for it in sections):
            what = "Earlier turns are cut or left out, to keep to"
        else:
            return None
        return f"{what} the budget of {budget:,}: {cause}."
