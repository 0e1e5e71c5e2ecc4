"""Performs effects on asyncio."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

import httpx2

from ..._errors import ArgumentError, DecodeError, FieldError
from .effects import (
    WIDTH,
    Block,
    Effect,
    Exclusive,
    Flow,
    Gather,
    Send,
    Sleep,
    Stream,
    Wait,
    pull,
)
from .failures import mask
from .pool import Pool
from .reply import Reply
from .transfer import Transfer
from .watchdog import watchdog_of

T = TypeVar("T")


class AsyncDriver:
    def __init__(self, http_client: httpx2.AsyncClient | None = None) -> None:
        if not isinstance(http_client, httpx2.AsyncClient | None):
            raise ArgumentError("http_client: expected an httpx2.AsyncClient")
        self._pool = Pool(httpx2.AsyncClient, http_client)
        self._ours = http_client is None
        self._keepers: dict[asyncio.AbstractEventLoop, AsyncGenerator[None, None]] = {}

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        self._pool.close(loop)
        keeper = self._keepers.get(loop)
        self._keepers = {}  # Any other loop then closes its own connections.
        if keeper is not None:
            await keeper.aclose()

    async def run(self, flow: Flow[T]) -> T:
        effect = None
        try:
            effect = next(flow)
            while True:
                try:
                    result, resume = await self._perform(effect), flow.send
                except BaseException as error:
                    # Thrown from in here, it would become the context of whatever the
                    # flow raises, and it may hold a secret.
                    result, resume = error, flow.throw
                effect = resume(result)
        except StopIteration as end:
            value: T = end.value
            return value
        except (DecodeError, FieldError) as error:
            if isinstance(
                effect, Send
            ):  # Decoders quote the reply, and know no secrets.
                mask(error, effect.secrets)
            raise
        finally:
            result = None  # An error that its own frame refers to outlives its use.

    async def iterate(self, stream: Stream[T]) -> AsyncIterator[T]:
        while (item := await self.run(pull(stream))) is not None:
            yield item

    async def _perform(self, effect: Effect) -> Any:
        if isinstance(effect, Send):
            return await self._send(effect)
        if isinstance(effect, Sleep):
            return await asyncio.sleep(effect.seconds)
        if isinstance(effect, Gather):
            return await self._gather(effect.flows)
        if isinstance(effect, Exclusive):
            async with effect.gate.async_lock():
                return await self.run(effect.flow)
        if isinstance(effect, Block):
            return await asyncio.to_thread(effect.function)
        assert isinstance(effect, Wait)
        return await effect.awaitable

    async def _send(self, send: Send) -> Reply:
        loop = asyncio.get_running_loop()
        client, new = self._pool.client(loop)
        if new:
            await self._keep(client)
        with Transfer(send) as transfer:
            if self._ours:
                transfer.sent = False
            send.request.extensions["trace"] = transfer.async_trace
            watchdog, scope = watchdog_of(loop), asyncio.timeout(None)
            try:
                async with scope:
                    watchdog.watch(scope, send.timeout)
                    return await _exchange(client, transfer)
            except TimeoutError:
                if transfer.sent is False:
                    raise httpx2.ConnectTimeout("timed out") from None
                raise httpx2.ReadTimeout("timed out") from None
            finally:
                watchdog.release(scope)
                del send.request.extensions["trace"]  # It closes a reference cycle.

    async def _keep(self, client: httpx2.AsyncClient) -> None:
        for loop in self._keepers.copy():
            if loop.is_closed():
                self._keepers.pop(loop, None)
        keeper = self._keepers[asyncio.get_running_loop()] = _keeper(client)
        await anext(keeper)

    async def _gather(self, flows: Sequence[Flow[Any]]) -> list[Any]:
        results: list[Any] = [None] * len(flows)
        errors: dict[int, Exception] = {}
        waiting = enumerate(flows)

        async def work() -> None:
            for index, flow in waiting:
                if errors:
                    return
                try:
                    results[index] = await self.run(flow)
                except Exception as error:
                    errors[index] = error

        async with asyncio.TaskGroup() as group:
            for _ in flows[:WIDTH]:
                group.create_task(work())
        if errors:
            raise errors[min(errors)]
        return results


async def _keeper(client: httpx2.AsyncClient) -> AsyncGenerator[None, None]:
    """Closes an HTTP client when its event loop ends, or when its driver is dropped.

    Connections can be closed only by their own loop, and finishing suspended generators
    is the one thing that a loop does for others as it shuts down.
    """
    pid = os.getpid()
    try:
        yield
    finally:
        if pid == os.getpid():
            await client.aclose()


async def _exchange(client: httpx2.AsyncClient, transfer: Transfer) -> Reply:
    response = await client.send(
        transfer.send.request,
        stream=True,
        follow_redirects=False,
        auth=httpx2.USE_CLIENT_DEFAULT if transfer.send.trusted else None,
    )
    try:
        if transfer.accept(response):
            async with aclosing(response.aiter_bytes()) as chunks:
                async for chunk in chunks:
                    transfer.add(chunk)
    finally:
        await response.aclose()
    return transfer.reply(response)
