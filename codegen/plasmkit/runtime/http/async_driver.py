"""Runs flows for the async client, on asyncio."""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing
from contextvars import Context
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import httpx2

from ...errors import ArgumentError, PlasmError
from .effects import (
    WIDTH,
    Block,
    Effect,
    Exclusive,
    Flow,
    Gather,
    Producer,
    Send,
    Sleep,
    Wait,
)
from .errors import mask
from .messages import Reply
from .redaction import Secrets
from .transport import Pool, Transfer

T = TypeVar("T")

_MAX_POOL_QUEUE = 32
"""The HTTP library goes through its whole queue for each request that comes or goes. So
only this many wait for a connection there, and the rest wait for a semaphore."""


class AsyncDriver:
    is_async = True

    def __init__(self, http_client: httpx2.AsyncClient | None = None) -> None:
        if not isinstance(http_client, httpx2.AsyncClient | None):
            raise ArgumentError("http_client: expected an httpx2.AsyncClient")
        self._pool = Pool(_pooled_client, http_client)
        self._keepers: dict[asyncio.AbstractEventLoop, AsyncGenerator[None, None]] = {}
        self._queues: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}
        self._unstarted: set[asyncio.Timeout] = set()

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        self._pool.close(loop)
        keeper = self._keepers.get(loop)
        self._keepers = {}  # Any other loop then closes its own connections.
        if keeper is not None:
            await keeper.aclose()

    async def run(self, flow: Flow[T], seen: set[Secrets] | None = None) -> T:
        """`seen` gathers the secrets of the flow's requests, to mask in its errors."""
        seen = set() if seen is None else seen
        try:
            effect = next(flow)
            while True:
                try:
                    result, resume = await self._perform(effect, seen), flow.send
                except BaseException as error:
                    # Thrown from in here, it would become the context of whatever the
                    # flow raises, and it may hold a secret.
                    result, resume = error, flow.throw
                effect = resume(result)
        except StopIteration as end:
            value: T = end.value
            return value
        except PlasmError as error:  # Decoders quote the reply, and know no secrets.
            for secrets in seen.copy():
                mask(error, secrets)
            raise
        finally:
            result = None  # An error that its own frame refers to outlives its use.

    async def iterate(
        self, producer: Producer[T], seen: set[Secrets] | None = None
    ) -> AsyncIterator[T]:
        """A producer's items. It repeats `run`, which would cost too much for each item."""
        seen = set() if seen is None else seen
        try:
            step = next(producer)
            while True:
                if not isinstance(step, Effect):
                    yield step
                    step = next(producer)
                    continue
                try:
                    if type(step) is Wait:
                        result = await step.awaitable
                    else:
                        result = await self._perform(step, seen)
                    resume = producer.send
                except BaseException as error:
                    result, resume = error, producer.throw
                step, result = resume(result), None
        except StopIteration:
            return
        except PlasmError as error:
            for secrets in seen.copy():
                mask(error, secrets)
            raise
        finally:
            result = None

    async def _perform(self, effect: Effect, seen: set[Secrets]) -> Any:
        if isinstance(effect, Send):
            seen.add(effect.secrets)
            return await effect.driver.send(effect)
        if isinstance(effect, Wait):
            return await effect.awaitable
        if isinstance(effect, Sleep):
            return await asyncio.sleep(effect.seconds)
        if isinstance(effect, Gather):
            return await self._gather(effect.flows, seen)
        if isinstance(effect, Exclusive):
            async with effect.lock.async_lock():
                return await self.run(effect.flow, seen)
        assert isinstance(effect, Block)
        return await asyncio.to_thread(effect.function)

    async def send(self, send: Send) -> Reply:
        loop = asyncio.get_running_loop()
        client, new = self._pool.client(loop)
        if new:
            await self._keep(client)
        transfer = Transfer(send, self._pool, client, self._pool.traced)
        while True:
            try:
                return await self._transfer(loop, client, transfer)
            except httpx2.PoolTimeout:
                if not transfer.must_queue():
                    raise
            transfer = Transfer(send, self._pool, client, queued=True)

    async def _transfer(
        self,
        loop: asyncio.AbstractEventLoop,
        client: httpx2.AsyncClient,
        transfer: Transfer,
    ) -> Reply:
        send, watchdog, scope = transfer.send, watchdog_of(loop), asyncio.timeout(None)
        queue = self._queue(loop) if transfer.queued else None

        def start() -> None:
            if queue is not None:
                queue.release()
            while self._unstarted:  # Now it is known that these are only waiting.
                watchdog.release(self._unstarted.pop())
            watchdog.watch(scope, transfer)

        if queue is not None:
            await queue.acquire()
        try:
            with transfer:
                transfer.on_start = start
                send.request.extensions["trace"] = transfer.async_trace
                self._pool.check_open(client)
                async with scope:
                    if queue is None:
                        self._unstarted.add(scope)
                        watchdog.watch(scope, transfer)
                    return await _exchange(client, transfer)
        except TimeoutError:
            if transfer.sent is False:
                raise httpx2.ConnectTimeout("timed out") from None
            raise httpx2.ReadTimeout("timed out") from None
        finally:
            if queue is not None and not transfer.started:
                queue.release()
            self._unstarted.discard(scope)
            watchdog.release(scope)
            del send.request.extensions["trace"]  # It closes a reference cycle.

    def _queue(self, loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
        if (queue := self._queues.get(loop)) is None:
            _forget_closed(self._queues)
            queue = self._queues[loop] = asyncio.Semaphore(_MAX_POOL_QUEUE)
        return queue

    async def _keep(self, client: httpx2.AsyncClient) -> None:
        _forget_closed(self._keepers)
        _forget_closed(self._queues)
        keeper = self._keepers[asyncio.get_running_loop()] = _keeper(client)
        await anext(keeper)

    async def _gather(
        self, flows: Sequence[Flow[Any]], seen: set[Secrets]
    ) -> list[Any]:
        results: list[Any] = [None] * len(flows)
        errors: dict[int, Exception] = {}
        waiting = enumerate(flows)

        async def work() -> None:
            for index, flow in waiting:
                if errors:
                    return
                try:
                    results[index] = await self.run(flow, seen)
                except Exception as error:
                    errors[index] = error

        async with asyncio.TaskGroup() as group:
            for _ in flows[:WIDTH]:
                group.create_task(work())
        if errors:
            raise errors[min(errors)]
        return results


def _pooled_client(**settings: Any) -> httpx2.AsyncClient:
    from .async_pool import pooled_client  # It loads h11 and httpcore2.

    return pooled_client(**settings)


def _forget_closed(by_loop: dict[asyncio.AbstractEventLoop, Any]) -> None:
    for loop in by_loop.copy():
        if loop.is_closed():
            by_loop.pop(loop, None)


async def _keeper(
    client: httpx2.AsyncClient | httpx2.Response,
    closed: Callable[[], None] | None = None,
) -> AsyncGenerator[None, None]:
    """Closes an HTTP client or a response when its loop ends, or its owner is dropped.

    Connections can be closed only by their own loop, and finishing suspended generators
    is the one thing that a loop does for others as it shuts down.
    """
    pid = os.getpid()
    try:
        yield
    finally:
        if closed is not None:
            closed()
        if pid == os.getpid():
            await client.aclose()


async def _exchange(client: httpx2.AsyncClient, transfer: Transfer) -> Reply:
    response = await client.send(
        transfer.send.request,
        stream=True,
        follow_redirects=False,
        auth=transfer.auth,
    )
    try:
        if transfer.keeps_open(response):
            transfer.send.body = await _Body(transfer, response).start()
        elif transfer.accept(response):
            async with aclosing(response.aiter_bytes()) as chunks:
                async for chunk in chunks:
                    transfer.add(chunk)
    finally:
        if transfer.send.body is None:
            await response.aclose()
    return transfer.reply(response)


class _Body:
    """An `OpenBody` that is awaited."""

    def __init__(self, transfer: Transfer, response: httpx2.Response) -> None:
        self._transfer = transfer
        self._driver = transfer.send.driver  # Its connections close when it is dropped.
        self._chunks = response.aiter_bytes()
        self._is_shared = response.http_version == "HTTP/2"
        self._keeper = _keeper(response, transfer.release)

    async def start(self) -> Self:
        await anext(self._keeper)
        return self

    def read(self) -> Effect:
        return Wait(self._read_shared() if self._is_shared else self._read())

    def close(self) -> Effect:
        return Wait(self._keeper.aclose())

    async def _read(self) -> bytes:
        """The library's own read timeout bounds the silence."""
        with self._transfer.restart():
            async for chunk in self._chunks:
                if chunk:
                    return chunk
        return b""

    async def _read_shared(self) -> bytes:
        """Other replies on the connection would keep the library's timeout from tripping."""
        try:
            async with asyncio.timeout(self._transfer.send.timeout):
                return await self._read()
        except TimeoutError:
            raise httpx2.ReadTimeout("timed out") from None


class Watchdog:
    """One timer for all the requests on an event loop, since nearly all end in time."""

    def __init__(self) -> None:
        self._deadlines: dict[asyncio.Timeout, tuple[float, Transfer]] = {}
        self._due = math.inf

    def watch(self, scope: asyncio.Timeout, transfer: Transfer) -> None:
        """Make an entered scope expire at the transfer's deadline, unless it is released."""
        if (seconds := transfer.send.timeout) is not None:
            when = asyncio.get_running_loop().time() + seconds
            self._deadlines[scope] = when, transfer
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
        for scope, (deadline, transfer) in list(self._deadlines.items()):
            if deadline > now:
                continue
            if (left := transfer.deadline - time.monotonic()) > 0:  # An upload goes on.
                self._deadlines[scope] = now + left, transfer
            else:
                self.release(scope)
                scope.reschedule(deadline)
        if self._deadlines:
            self._wake_at(min(deadline for deadline, _ in self._deadlines.values()))


_WATCHDOGS: WeakKeyDictionary[asyncio.AbstractEventLoop, Watchdog] = WeakKeyDictionary()


def watchdog_of(loop: asyncio.AbstractEventLoop) -> Watchdog:
    return _WATCHDOGS.get(loop) or _WATCHDOGS.setdefault(loop, Watchdog())
