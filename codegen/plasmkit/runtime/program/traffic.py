"""Counts a run's requests against its budget, and answers equal reads from memory."""

from __future__ import annotations

import threading
from collections.abc import Hashable

from ..http.effects import Exclusive, Flow, ForkSafeLock
from ..http.messages import Reply, RequestSpec
from ..http.retry import HttpSession
from .errors import BudgetExceeded

MAX_CACHED_BYTES = 16 * 1024 * 1024
"""How much of its replies a run keeps. The least recently used go first."""

MAX_REPEATED_READS = 20_000
"""How many reads may be answered from memory, besides one for every four bytes received.
Without a limit, a fan-out that goes round in circles would send nothing and never end."""

_OVERHEAD = 2048
"""Roughly what an entry costs besides its reply's content."""


class _CachedRead:
    __slots__ = ("gate", "reply", "request", "size")

    def __init__(self, request: RequestSpec) -> None:
        self.request = request
        self.gate = ForkSafeLock()
        self.reply: Reply | None = None
        self.size = 0


class RequestTracker:
    """Counts a run's requests against its budget, and sends equal reads once.

    It is shared by the threads that overlap the run's reads.
    """

    def __init__(self, max_requests: int) -> None:
        self._max_requests = max_requests
        self._lock = threading.Lock()
        self._entries: dict[Hashable, _CachedRead] = {}
        self._size = 0
        self.sent = 0
        self._repeats_left = MAX_REPEATED_READS
        self.stopped = False
        """Set after a failure, so that reads which overlap it go no further."""

    def count(self) -> None:
        with self._lock:
            self.reserve(1)
            self.sent += 1

    def reserve(self, requests: int) -> None:
        """Fail now if this many more would pass the budget."""
        if self.sent + requests > self._max_requests:
            limit = self._max_requests
            raise BudgetExceeded(f"The program needs more than {limit} requests.")

    def forget(self) -> None:
        with self._lock:
            self._entries, self._size = {}, 0

    def once(
        self, key: Hashable, request: RequestSpec, send: Flow[Reply]
    ) -> Flow[Reply]:
        with self._lock:
            entry = (
                self._entries.pop(key) if key in self._entries else _CachedRead(request)
            )
            self._entries[key] = entry
            self._repeats_left -= entry.request is not request
            if self._repeats_left < 0:
                raise BudgetExceeded(
                    "The program repeats the same reads far too often."
                )
        reply = entry.reply or (
            yield Exclusive(entry.gate, self._fill(entry, request, send))
        )
        request.answered = entry.request.answered
        request.redirected = entry.request.redirected
        # A copy, since a reply keeps its parsed JSON, which is many times its size.
        return Reply(reply.status, reply.headers, reply.content)

    def _fill(
        self, entry: _CachedRead, request: RequestSpec, send: Flow[Reply]
    ) -> Flow[Reply]:
        if entry.reply is None:
            reply = yield from send
            entry.request, entry.reply = request, reply
            with self._lock:
                entry.size = len(reply.content) + _OVERHEAD
                self._size += entry.size
                self._repeats_left += len(reply.content) // 4
                while self._size > MAX_CACHED_BYTES and self._entries:
                    self._size -= self._entries.pop(next(iter(self._entries))).size
        return entry.reply


class TrackedSession(HttpSession):
    """A client's session as one run uses it. Unless `fresh`, it is for reads only."""

    def __init__(
        self, session: HttpSession, traffic: RequestTracker, *, fresh: bool
    ) -> None:
        # What the client has worked out, such as its fixed credentials, serves every run.
        vars(self).update(vars(session))
        self.credentials.mask(self.options.secrets)  # A variable may be newly set.
        self._traffic = traffic
        self._fresh = fresh

    def exchange(self, request: RequestSpec, *, private: bool = False) -> Flow[Reply]:
        if private:
            return super().exchange(request, private=True)
        if self._fresh or request.keep_open:  # A stream can be read only once.
            return self._counted(request)
        headers = tuple(request.headers.values())
        key: Hashable = (
            self.options,
            request.method,
            request.url,
            headers,
            request.content,
        )
        key = key, repr(request.endpoint.security)
        return self._traffic.once(key, request, self._counted(request))

    def _counted(self, request: RequestSpec) -> Flow[Reply]:
        self._traffic.count()
        return (yield from super().exchange(request))
