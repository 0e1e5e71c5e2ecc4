"""The one way out for requests: it counts them, and knows when to stop."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from ...runtime.net.effects import Effect, Exclusive, Flow, Send, Sleep
from ...runtime.net.failures import NETWORK_ERRORS, is_throttled, retry_after
from ...runtime.net.redirects import REDIRECTS
from ...runtime.net.reply import Reply
from ...runtime.net.sync_driver import SyncDriver

UNAVAILABLE = (502, 503, 504)
_PATIENCE = 5
"""After this many failures in a row, the server is left alone."""


class Halt(BaseException):
    """A request may not be sent. It passes through the runtime's handlers."""


class Traffic:
    """Sends at most `budget` requests. One that was answered is not sent again."""

    def __init__(self, driver: SyncDriver, budget: int) -> None:
        self.budget = budget
        self.sent = 0
        self.out_of_budget = False
        self.stopped: str | None = None
        self._driver = driver
        self._answers: dict[object, Reply] = {}
        self._failures = 0

    def turns(self, flow: Flow[None], replies: list[Reply]) -> Iterator[None]:
        """Runs a flow, pausing before each request but the first and a redirect's.

        The API's successful replies are added to `replies`.
        """
        result: Any = None
        resume, pause, wake = flow.send, False, 0.0
        while True:
            try:
                effect = resume(result)
            except StopIteration:
                return
            result, resume = None, flow.send
            if isinstance(effect, Sleep):
                wake = time.monotonic() + effect.seconds
                continue
            if pause:
                yield
            try:
                result = self._perform(effect, wake)
            except Exception as error:
                result, resume = error, flow.throw
            pause = isinstance(effect, Send)
            if isinstance(result, Reply):
                pause = result.status not in REDIRECTS
                if 200 <= result.status < 300:
                    replies.append(result)

    def _perform(self, effect: Effect, wake: float) -> Any:
        if isinstance(effect, Send):
            return self._send(effect, wake)
        if not isinstance(effect, Exclusive):
            return self._driver.run(_alone(effect))
        results: list[Any] = []
        for _ in self.turns(_keeping(effect.flow, results), []):
            pass  # A token is fetched in the turn of the read that needs it.
        return results[0]

    def _send(self, send: Send, wake: float) -> Reply:
        request = send.request
        key = request.method, str(request.url), request.content, *request.headers.raw
        if key in self._answers:
            return self._answers[key]
        if self.stopped:
            raise Halt(self.stopped)
        if self.sent >= self.budget:
            self.out_of_budget = True
            raise Halt("the budget ran out")
        time.sleep(max(wake - time.monotonic(), 0))
        self.sent += 1
        try:
            reply: Reply = self._driver.run(_alone(send))
        except NETWORK_ERRORS as error:
            self._failed(f"the server does not answer ({type(error).__name__})")
            raise
        if _is_limited(reply):
            wait = retry_after(reply)
            advice = f"; it asks for a wait of {wait:.0f} s" if wait else ""
            self.stopped = f"the server is rate limiting{advice}"
            raise Halt(self.stopped)
        if reply.status in UNAVAILABLE:
            self._failed(f"the server is unavailable ({reply.status})")
        elif reply.status == 401:
            self._failed("the server refuses the credentials (401)")
        elif not send.private:
            self._failures = 0
            if reply.status < 500 and reply.status != 408:
                self._answers[key] = reply
        return reply

    def _failed(self, reason: str) -> None:
        self._failures += 1
        if self._failures >= _PATIENCE:
            self.stopped = reason


def _is_limited(reply: Reply) -> bool:
    spent = reply.status == 403 and reply.headers.get("x-ratelimit-remaining") == "0"
    return spent or is_throttled(reply)


def _alone(effect: Effect) -> Flow[Any]:
    return (yield effect)


def _keeping(flow: Flow[Any], results: list[Any]) -> Flow[None]:
    results.append((yield from flow))
