"""One timer for all the requests on an event loop, since nearly all end in time."""

from __future__ import annotations

import asyncio
import math
from contextvars import Context
from weakref import WeakKeyDictionary


class Watchdog:
    def __init__(self) -> None:
        self._deadlines: dict[asyncio.Timeout, float] = {}
        self._due = math.inf

    def watch(self, scope: asyncio.Timeout, seconds: float | None) -> None:
        """Make a scope that has been entered expire, unless it is released first."""
        if seconds is not None:
            self._deadlines[scope] = when = asyncio.get_running_loop().time() + seconds
            if when < self._due:
                self._wake_at(when)

    def release(self, scope: asyncio.Timeout) -> None:
        self._deadlines.pop(scope, None)

    def _wake_at(self, when: float) -> None:
        self._due = when
        # An empty context, so that the timer keeps nothing of its first request alive.
        asyncio.get_running_loop().call_at(when, self._check, when, context=Context())

    def _check(self, when: float) -> None:
        if when != self._due:
            return  # An earlier timer took this one's place.
        self._due, now = math.inf, max(when, asyncio.get_running_loop().time())
        for scope, deadline in list(self._deadlines.items()):
            if deadline <= now:
                self.release(scope)
                scope.reschedule(deadline)
        if self._deadlines:
            self._wake_at(min(self._deadlines.values()))


_WATCHDOGS: WeakKeyDictionary[asyncio.AbstractEventLoop, Watchdog] = WeakKeyDictionary()


def watchdog_of(loop: asyncio.AbstractEventLoop) -> Watchdog:
    return _WATCHDOGS.get(loop) or _WATCHDOGS.setdefault(loop, Watchdog())
