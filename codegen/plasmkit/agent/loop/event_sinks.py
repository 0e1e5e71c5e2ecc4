"""Delivers a running turn's events to their readers, and saves its checkpoints."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from ..events import LogMessage, Sink

MAX_DEPTH = 4
"""How deep sub-agents may go."""


class SinkFailed(Exception):
    """A sink or a save raised this one's cause. The turn stops, and stays open."""


@dataclass(frozen=True)
class EventSinks:
    """`sink` gets this agent's events, and `observer` its sub-agents' too.

    `save_first` is for a sink that shows its events at once, and saves none of them.
    """

    sink: Sink | None
    save: Callable[[], Awaitable[None]]
    observer: Sink | None = None
    depth: int = 0
    save_first: bool = False

    async def emit(self, event: LogMessage) -> None:
        for sink in self.sink, self.observer:
            if sink is not None:
                await _guarded(sink(event))

    async def checkpoint(self) -> None:
        await _guarded(self.save())

    async def settle(self, event: LogMessage) -> None:
        """Emits the event of a change, and saves the change."""
        if self.save_first:
            await self.checkpoint()
        await self.emit(event)
        if not self.save_first:
            await self.checkpoint()

    def below(self) -> EventSinks:
        """The sinks for a sub-agent, which is saved as a part of its parent."""
        return replace(self, sink=None, depth=self.depth + 1)


async def _guarded(work: Awaitable[None]) -> None:
    try:
        await work
    except Exception as error:
        raise SinkFailed from error


class EventRelay:
    """Hands a turn's events to a reader, at the reader's pace.

    The sender waits until the reader asks for the next event. So a reader that cancels
    on seeing a tool call does so before the tool runs.
    """

    def __init__(self) -> None:
        self._events: asyncio.Queue[tuple[LogMessage, asyncio.Event] | None] = (
            asyncio.Queue()
        )
        self._closed = False
        self._unread: set[asyncio.Event] = set()

    async def offer(self, event: LogMessage) -> None:
        if not self._closed:
            self._events.put_nowait((event, read := asyncio.Event()))
            self._unread.add(read)
            await read.wait()
            self._unread.discard(read)

    async def until(self, worker: asyncio.Task[Any]) -> AsyncIterator[LogMessage]:
        worker.add_done_callback(lambda _: self._events.put_nowait(None))
        while (offered := await self._events.get()) is not None:
            yield offered[0]
            offered[1].set()

    def close(self) -> None:
        """Later events are dropped. A sender that waits is let go, so cancel it too."""
        self._closed = True
        for read in self._unread:
            read.set()
