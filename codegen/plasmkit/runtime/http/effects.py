"""The I/O that the runtime asks a driver to do, so that sync and async share its logic.

A `Flow` is a generator that yields effects, is sent each one's result (or has its
exception thrown in), and returns a value. A `Producer` also yields items for its consumer.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar
from weakref import WeakSet

from ...lazy import weak_hook

if TYPE_CHECKING:
    import asyncio

    import httpx2

    from .redaction import Secrets

    class OpenBody(Protocol):
        """The unread body of a reply. Dropping it also frees its connection."""

        def read(self) -> Effect:
            """An effect that gives the next bytes, or none at the end."""

        def close(self) -> Effect: ...


T = TypeVar("T")
U = TypeVar("U")

WIDTH = 5
"""How many flows of one `Gather` run at once."""


class Effect:
    __slots__ = ()


Flow: TypeAlias = Generator[Effect, Any, T]
Producer: TypeAlias = Generator[Effect | T, Any, None]
KeepOpen: TypeAlias = Callable[[int, Mapping[str, str]], bool]


class Send(Effect):
    """One HTTP request, with no retry or redirect. Gives a `Reply`.

    It goes through `driver`, which owns the API's connections, whichever driver runs the
    flow. Unless `trusted`, the request is to another origin than the API's, and the HTTP
    client must add no authentication of its own. `secrets`, and the request's own
    `carried` ones, are masked in that client's logs. A `private` reply is itself a secret.

    The driver sets `status` as soon as it is known, even if the body then fails. If
    `keep_open` accepts a 2xx reply's head, the driver leaves the rest unread in `body`.
    """

    __slots__ = (
        "driver",
        "request",
        "timeout",
        "max_bytes",
        "trusted",
        "secrets",
        "carried",
        "private",
        "keep_open",
        "status",
        "body",
    )

    def __init__(
        self,
        driver: Any,
        request: httpx2.Request,
        timeout: float | None,
        max_bytes: int,
        trusted: bool,
        secrets: Secrets,
        carried: tuple[str, ...],
        private: bool,
        keep_open: KeepOpen | None,
    ) -> None:
        self.driver = driver
        self.request = request
        self.timeout = timeout
        self.max_bytes = max_bytes
        self.trusted = trusted
        self.secrets = secrets
        self.carried = carried
        self.private = private
        self.keep_open = keep_open
        self.status = 0
        self.body: OpenBody | None = None


class Sleep(Effect):
    __slots__ = ("seconds",)

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Wait(Effect):
    """Await something that the user's code returned. Gives its result."""

    __slots__ = ("awaitable",)

    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self.awaitable = awaitable


class Block(Effect):
    """Call a function that waits, off the event loop if there is one. Gives its result."""

    __slots__ = ("function",)

    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function


class Gather(Effect):
    """Run flows side by side. Gives their results in order.

    After a failure no more are started, and the earliest flow's error is raised.
    """

    __slots__ = ("flows",)

    def __init__(self, flows: Sequence[Flow[Any]]) -> None:
        self.flows = flows


class Exclusive(Effect):
    """Run a flow while no other runs with the same lock. Gives its result."""

    __slots__ = ("lock", "flow")

    def __init__(self, lock: ForkSafeLock, flow: Flow[Any]) -> None:
        self.lock = lock
        self.flow = flow


def gather(flows: Sequence[Flow[T]]) -> Flow[list[T]]:
    if len(flows) > 1:
        results: list[T] = yield Gather(flows)
        return results
    return [(yield from flows[0])] if flows else []


def pull(producer: Producer[T]) -> Flow[T | None]:
    """A producer's next item, or None at its end."""
    try:
        step = next(producer)
        while isinstance(step, Effect):
            try:
                result, resume = (yield step), producer.send
            except BaseException as error:
                result, resume = error, producer.throw  # Outside, as the drivers do.
            step = resume(result)
    except StopIteration:
        return None
    finally:
        result = None
    return step


def intercept(
    flow: Flow[T], handle: Callable[[Effect], Generator[U, Any, Any]]
) -> Generator[U, Any, T]:
    """A flow with each of its effects replaced by what `handle` does for it.

    The flows inside a `Gather` or an `Exclusive` are for `handle` to intercept in turn.
    """
    try:
        effect = next(flow)
        while True:
            try:
                result, resume = (yield from handle(effect)), flow.send
            except BaseException as error:
                result, resume = error, flow.throw
            effect = resume(result)
    except StopIteration as end:
        value: T = end.value
        return value
    finally:
        result = None


class ForkSafeLock:
    """A lock that either driver can take, and that a forked child finds open."""

    def __init__(self) -> None:
        self.reset()
        _LOCKS.add(self)

    def reset(self) -> None:
        self.lock = threading.Lock()
        self._by_loop: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}

    def async_lock(self) -> asyncio.Lock:
        """The lock for the running event loop."""
        import asyncio

        loop = asyncio.get_running_loop()
        for other in self._by_loop.copy():
            if other.is_closed():
                self._by_loop.pop(other, None)
        return self._by_loop.setdefault(loop, asyncio.Lock())


_LOCKS: WeakSet[ForkSafeLock] = WeakSet()


def _reset_all() -> None:
    for lock in _LOCKS:
        lock.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=weak_hook(_reset_all))
