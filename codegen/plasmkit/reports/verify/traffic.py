"""Sends `verify`'s requests within a budget, and stops when the server is in trouble."""

from __future__ import annotations

import re
import time
from collections.abc import Generator, Iterator
from typing import Any, TypeVar

from ...errors import (
    ApiError,
    ArgumentError,
    CredentialsError,
    PlasmError,
    TransportError,
    Unauthorized,
)
from ...runtime.http.effects import Effect, Exclusive, Flow, Send, Sleep, intercept
from ...runtime.http.errors import NETWORK_ERRORS, is_throttled, retry_after
from ...runtime.http.messages import REDIRECTS, Reply
from ...runtime.http.sync_driver import SyncDriver
from .findings import Finding

T = TypeVar("T")

UNAVAILABLE = (502, 503, 504)
_MAX_FAILURES = 5
"""After this many failures in a row, the server is left alone."""


class StopRequests(BaseException):
    """A request may not be sent. It passes through the runtime's handlers."""


class Traffic:
    """Sends at most `budget` requests. One that was answered is not sent again."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.sent = 0
        self.out_of_budget = False
        self.stopped: str | None = None
        self._answers: dict[object, Reply] = {}
        self._failures = 0

    def turns(self, flow: Flow[None], replies: list[Reply]) -> Iterator[object]:
        """Runs a flow, pausing before each request but the first and a redirect's.

        The API's successful replies are added to `replies`.
        """
        return SyncDriver().iterate(self._paced(flow, replies, pauses=True))

    def _paced(
        self, flow: Flow[T], replies: list[Reply], *, pauses: bool
    ) -> Generator[Any, Any, T]:
        pause, wake = False, 0.0

        def handle(effect: Effect) -> Generator[Any, Any, Any]:
            nonlocal pause, wake
            if isinstance(effect, Sleep):
                wake = time.monotonic() + effect.seconds
                return None
            if pause and pauses:
                yield "pause"
            pause = isinstance(effect, Send)
            if isinstance(effect, Exclusive):  # A token is fetched in its read's turn.
                return (yield from self._paced(effect.flow, [], pauses=False))
            if not isinstance(effect, Send):
                return (yield effect)
            reply = yield from self._send(effect, wake)
            # An open body is read at once, before its time runs out.
            pause = reply.status not in REDIRECTS and effect.body is None
            if 200 <= reply.status < 300:
                replies.append(reply)
            return reply

        return intercept(flow, handle)

    def _send(self, send: Send, wake: float) -> Flow[Reply]:
        request = send.request
        key = request.method, str(request.url), request.content, *request.headers.raw
        if key in self._answers:
            return self._answers[key]
        if self.stopped:
            raise StopRequests(self.stopped)
        if self.sent >= self.budget:
            self.out_of_budget = True
            raise StopRequests("the budget ran out")
        yield Sleep(max(wake - time.monotonic(), 0))
        self.sent += 1
        try:
            reply: Reply = yield send
        except NETWORK_ERRORS as error:
            self._failed(f"the server does not answer ({type(error).__name__})")
            raise
        if _is_limited(reply):
            wait = retry_after(reply)
            advice = f"; it asks for a wait of {wait:.0f} s" if wait else ""
            self.stopped = f"the server is rate limiting{advice}"
            raise StopRequests(self.stopped)
        if reply.status in UNAVAILABLE:
            self._failed(f"the server is unavailable ({reply.status})")
        elif reply.status == 401:
            self._failed("the server refuses the credentials (401)")
        elif not send.private:
            self._failures = 0
            if reply.status < 500 and reply.status != 408 and send.body is None:
                self._answers[key] = reply
        return reply

    def _failed(self, reason: str) -> None:
        self._failures += 1
        if self._failures >= _MAX_FAILURES:
            self.stopped = reason


def _is_limited(reply: Reply) -> bool:
    spent = reply.status == 403 and reply.headers.get("x-ratelimit-remaining") == "0"
    return spent or is_throttled(reply)


_REFUSED = (402, 403, 409, 412, 423, 451)
"""The endpoint may be fine, but not for this account or for a row in this state."""
_NO_SUCH_ROW = (400, 404, 410, 422)
"""What a working endpoint may answer to arguments that name no row."""


class Failures:
    """The failed calls of one read that wrong arguments do not explain."""

    def __init__(self, read: str) -> None:
        self._read = read
        self._errors: list[PlasmError] = []
        self._refusals: list[PlasmError] = []

    def add(self, error: PlasmError, *, guessed: bool) -> None:
        """`guessed` says that the call's arguments may name nothing that exists."""
        status = error.status if isinstance(error, ApiError) else None
        if status in _REFUSED or isinstance(error, ArgumentError):
            self._refusals += [] if guessed else [error]
        elif not (guessed and status and (status in _NO_SUCH_ROW or status < 300)):
            self._errors.append(error)

    def finding(self) -> Finding | None:
        """The drift, given that no call of the read succeeded."""
        if not self._errors:
            return None
        reasons = dict.fromkeys(reason(self._read, error) for error in self._errors)
        message = f"every call failed: {'; '.join(reasons)}"
        count, reads = len(self._errors), [self._read]
        return Finding("always-fails", self._read, message, count=count, reads=reads)

    @property
    def refused(self) -> bool:
        return bool(self._refusals)


def reason(read: str, error: PlasmError) -> str:
    """Without the server's words or the URL, either of which may hold a row's content."""
    if isinstance(error, ApiError):
        if error.status < 300:
            return "the reply holds an error, or no row"
        return f"the server answered {error.status}"
    return trouble(error) or str(error).removeprefix(f"{read}: ")


def trouble(error: PlasmError) -> str | None:
    """What a failure says of the server or the credentials, rather than of one read."""
    if isinstance(error, Unauthorized):
        return "the server refuses the credentials (401)"
    if isinstance(error, CredentialsError):
        return re.sub("pass `(token|credentials)=[^`]*`, or ", "", str(error))
    if isinstance(error, TransportError):
        cause = f" ({type(error.__cause__).__name__})" if error.__cause__ else ""
        return f"the server does not answer{cause}"
    if isinstance(error, ApiError) and error.status in UNAVAILABLE:
        return f"the server is unavailable ({error.status})"
    return None
