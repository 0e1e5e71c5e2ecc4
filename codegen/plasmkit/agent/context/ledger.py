"""Measures a session's turns, pairs tool calls with results, and shortens long results.

`TurnLedger` caches this for each turn, so that a finished turn is measured only once.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from pydantic_ai.messages import (
    BaseToolCallPart,
    BaseToolReturnPart,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    TextContent,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from ..errors import ErrorContext, Report
from ..session_state import SessionState, Summary, Turn, teaches
from .repair import repaired
from .window import ContextWindow, Elision

CHARACTERS_PER_TOKEN = 4
# What a provider puts around each part: a role, an id, punctuation.
FRAMING = 16
# About what a provider charges for a large image.
_FILE = 1500 * CHARACTERS_PER_TOKEN


def text_of(part: ModelRequestPart | ModelResponsePart) -> str:
    """What a model reads in a part, files aside."""
    if isinstance(part, BaseToolCallPart):
        return part.args_as_json_str()
    if isinstance(part, BaseToolReturnPart):
        return part.model_response_str(wrap_if_error=False)
    content = getattr(part, "content", None)
    if isinstance(content, list | tuple):
        items = (it.content if isinstance(it, TextContent) else it for it in content)
        return "\n".join(item for item in items if isinstance(item, str))
    return content if isinstance(content, str) else ""


def part_size(part: ModelRequestPart | ModelResponsePart) -> int:
    if isinstance(part, BaseToolReturnPart):
        return FRAMING + len(part.model_response_str()) + _FILE * len(part.files)
    name = part.tool_name if isinstance(part, BaseToolCallPart) else ""
    return FRAMING + len(name) + len(text_of(part))


def size(messages: Iterable[ModelMessage]) -> int:
    return sum(part_size(part) for message in messages for part in message.parts)


PartIndex: TypeAlias = tuple[int, int]
"""The index of a message, and of a part in it."""


class CallPair(NamedTuple):
    call: ToolCallPart
    call_at: PartIndex
    result: ToolReturnPart
    result_at: PartIndex


def pairs(messages: Sequence[ModelMessage]) -> Iterator[CallPair]:
    """Matches each tool result with its call in the response before it.

    Ids need not be unique. Calls of one response that share an id are matched in order.
    """
    calls: dict[str, list[tuple[ToolCallPart, PartIndex]]] = {}
    for m, message in enumerate(messages):
        if isinstance(message, ModelResponse):
            calls = {}
        for p, part in enumerate(message.parts):
            if isinstance(part, ToolCallPart):
                calls.setdefault(part.tool_call_id, []).append((part, (m, p)))
            elif isinstance(part, ToolReturnPart) and calls.get(part.tool_call_id):
                yield CallPair(*calls[part.tool_call_id].pop(0), part, (m, p))


def with_parts(
    messages: Sequence[ModelMessage],
    parts: Mapping[PartIndex, ToolCallPart | ToolReturnPart],
) -> list[ModelMessage]:
    """The messages with these parts in place of their own. The originals are unchanged."""
    copies: list[Any] = list(messages)
    for m in {m for m, _ in parts}:
        new = [parts.get((m, p), old) for p, old in enumerate(copies[m].parts)]
        copies[m] = replace(copies[m], parts=new)
    return copies


def with_unique_ids(messages: Iterable[ModelMessage]) -> list[ModelMessage]:
    """With no id on two calls, which Anthropic refuses."""
    said = list(messages)
    seen: set[str] = set()
    renamed: dict[PartIndex, ToolCallPart | ToolReturnPart] = {}
    for number, pair in enumerate(pairs(said)):
        name = pair.call.tool_call_id
        if name in seen or not name:
            name = f"call_{number}"
            while name in seen:
                name += "_"
            renamed[pair.call_at] = replace(pair.call, tool_call_id=name)
            renamed[pair.result_at] = replace(pair.result, tool_call_id=name)
        seen.add(name)
    return with_parts(said, renamed)


LISTING_TOOLS = frozenset({"list_tools", "list_skills", "use_skills"})
"""The tools whose newest result says what the agent can do."""
LONG_RESULT = 2000
KEPT_AT_ENDS = 200


def elision_mode(tool: str, modes: Mapping[str, Elision]) -> Elision:
    """How a tool's results are shortened: by its name, else the first matching glob."""
    if tool in modes:
        return modes[tool]
    if tool in LISTING_TOOLS:
        return "never"
    matches = (mode for glob, mode in modes.items() if fnmatchcase(tool, glob))
    return next(matches, "head-tail")


def clip(text: str, limit: int) -> str:
    """The head and tail of a text, within `limit` if that has room for the marker."""
    if len(text) <= limit:
        return text
    return _ends(text, max(0, limit - len(_marker(len(text)))) // 2)


def elide(part: ToolReturnPart, how: Elision, limit: int = 0) -> ToolReturnPart:
    """A head and tail fill `limit` characters, but are no shorter than `KEPT_AT_ENDS` each.

    A teaching table may be given only if it is sent again later.
    """
    if teaches(part):
        return replace(part, content="[Repeated in full below.]", metadata=None)
    text = text_of(part)
    if how == "placeholder":
        text = f"[A result of {len(text):,} characters is left out.]"
    else:
        text = clip(text, max(limit, 2 * KEPT_AT_ENDS + len(_marker(len(text)))))
    if part.files:
        text += "\n[Its files are left out.]"
    return replace(part, content=text)


def _ends(text: str, each: int) -> str:
    return text[:each] + _marker(len(text) - 2 * each) + text[len(text) - each :]


def _marker(characters: int) -> str:
    return f"\n[{characters:,} characters left out]\n"


@dataclass(eq=False)
class LedgerResult:
    """A measured tool result. Of those with the same `key`, the newest is pinned."""

    turn: int
    pair: CallPair
    size: int
    mode: Elision
    key: tuple[str, str] | None

    @cached_property
    def short(self) -> ToolReturnPart:
        return elide(self.pair.result, self.mode)

    @cached_property
    def saving(self) -> int:
        return 0 if self.mode == "never" else self.size - part_size(self.short)

    @cached_property
    def alone(self) -> LedgerEntry:
        """The call and its result, as sent when the rest of their turn is not."""
        note = UserPromptPart(f"[From turn {self.turn + 1}:]")
        # OpenAI takes a call's item id only with the reasoning that led to it.
        call = replace(self.pair.call, id=None)
        messages: list[ModelMessage] = [
            ModelRequest([note]),
            ModelResponse([call]),
            ModelRequest([self.pair.result]),
        ]
        return LedgerEntry(self.turn, messages, size(messages), True, [])


@dataclass(eq=False)
class LedgerEntry:
    """A turn, or the part of one that outlasts its summary."""

    turn: int
    messages: list[ModelMessage]
    size: int
    pinned: bool
    results: list[LedgerResult]

    @cached_property
    def texts(self) -> list[int]:
        """The sizes of its messages and calls."""
        parts = (part for message in self.messages for part in message.parts)
        return [part_size(it) for it in parts if not isinstance(it, ToolReturnPart)]


class TurnLedger:
    """The measurements of the turns that may still be sent. The others are dropped."""

    def __init__(self, window: ContextWindow, state: SessionState, report: Report):
        self._window, self._state, self._report = window, state, report
        self._closed = 0
        self._pins_failed = False
        self._whole: list[LedgerEntry] = []
        self._newest: dict[tuple[str, str], LedgerResult] = {}
        self._pinned: dict[tuple[str, str], LedgerResult] = {}
        self.live: list[LedgerEntry] = []
        """The turns after the last summary. The last is the open one."""

    @property
    def summaries(self) -> list[Summary]:
        """Those to be sent."""
        return [] if self._window.selection == "everything" else self._state.summaries

    @property
    def covered(self) -> int:
        """How many turns the summaries stand for."""
        return self.summaries[-1].end if self.summaries else 0

    async def catch_up(self) -> None:
        """Reads the turns that have closed since the last step, and the open one."""
        last = len(self._state.turns) - 1
        self.live = [entry for entry in self.live if entry.turn < self._closed]
        while self._closed < last:
            entry = self._read(self._closed)
            self.live.append(entry)
            self._newest |= {r.key: r for r in entry.results if r.key}
            self._closed += 1
            if self._closed % 64 == 0:
                await asyncio.sleep(0)  # A loaded session has all its turns to read.
        entry = self._read(last)
        self.live.append(entry)
        self._pinned = self._newest | {r.key: r for r in entry.results if r.key}
        self.settle()

    def settle(self) -> None:
        """Lets go of the turns that are now summarised, unless they are pinned."""
        covered = self.covered
        self._whole += [e for e in self.live if e.turn < covered and e.pinned]
        self.live = [entry for entry in self.live if entry.turn >= covered]

    def kept(self) -> list[LedgerEntry]:
        """What is sent of the summarised turns, in order."""
        covered, whole = self.covered, {entry.turn for entry in self._whole}
        results = sorted(self._pinned.values(), key=lambda it: it.pair.result_at)
        alone = [r.alone for r in results if r.turn < covered and r.turn not in whole]
        return sorted(self._whole + alone, key=lambda entry: entry.turn)

    def pinned_calls(self, entry: LedgerEntry) -> list[ModelMessage]:
        """What is sent of a live turn that is left out."""
        pinned = (r for r in entry.results if r.key and self._pinned[r.key] is r)
        return [message for result in pinned for message in result.alone.messages]

    def elidable(self) -> Iterator[LedgerResult]:
        """The unpinned results that elision would shorten, oldest first."""
        for entry in self.live:
            for result in () if entry.pinned else entry.results:
                pinned = result.key and self._pinned[result.key] is result
                if not pinned and result.size > 2 * KEPT_AT_ENDS and result.saving > 0:
                    yield result

    def _read(self, number: int) -> LedgerEntry:
        turn = self._state.turns[number]
        messages = repaired(turn.messages)
        results = [self._result(number, pair) for pair in pairs(messages)]
        return LedgerEntry(
            number, messages, size(messages), self._is_pinned(turn), results
        )

    def _result(self, turn: int, pair: CallPair) -> LedgerResult:
        part, key = pair.result, None
        if teaches(part):
            key = "table", text_of(part)
        elif part.tool_name in LISTING_TOOLS and part.outcome == "success":
            key = "tool", part.tool_name
        mode = elision_mode(part.tool_name, self._window.elision)
        return LedgerResult(turn, pair, part_size(part), mode, key)

    def _is_pinned(self, turn: Turn) -> bool:
        if turn.pinned:
            return True
        for pin in self._window.pins:
            try:
                if pin(turn):
                    return True
            except Exception as error:
                if not self._pins_failed:
                    self._pins_failed = True
                    where = ErrorContext("config", session_id=self._state.id)
                    self._report(error, where)
        return False
