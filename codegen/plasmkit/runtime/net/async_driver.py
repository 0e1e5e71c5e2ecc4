"""Performs effects on asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any, TypeVar

import httpx2

from ..._errors import ArgumentError
from .effects import (
    WIDTH,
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
from .failures import TooLarge
from .pool import Pool
from .reply import Reply

T = TypeVar("T")

_GRACE = 1.05
"""The whole request's deadline is this much later than its first step's, so that a
connection that was never made is reported as such."""


class AsyncDriver:
    def __init__(self, http_client: httpx2.AsyncClient | None = None) -> None:
        if not isinstance(http_client, httpx2.AsyncClient | None):
            raise ArgumentError("http_client: expected an httpx2.AsyncClient")
        self._pool = Pool(httpx2.AsyncClient, http_client)

    async def close(self) -> None:
        if client := self._pool.close(asyncio.get_running_loop()):
            await client.aclose()

    async def run(self, flow: Flow[T]) -> T:
        try:
            effect = next(flow)
            while True:
                try:
                    result = await self._perform(effect)
                except Exception as error:
                    effect = flow.throw(error)
                else:
                    effect = flow.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    async def iterate(self, stream: Stream[T]) -> AsyncIterator[T]:
        while (item := await self.run(pull(stream))) is not None:
            yield item

    async def _perform(self, effect: Effect) -> Any:
        if isinstance(effect, Send):
            client = self._pool.client(asyncio.get_running_loop())
            try:
                async with asyncio.timeout(effect.timeout and effect.timeout * _GRACE):
                    return await _send(client, effect)
            except TimeoutError:
                raise httpx2.ReadTimeout("timed out") from None
        if isinstance(effect, Sleep):
            return await asyncio.sleep(effect.seconds)
        if isinstance(effect, Gather):
            return await self._gather(effect.flows)
        if isinstance(effect, Exclusive):
            async with effect.gate.async_lock():
                return await self.run(effect.flow)
        assert isinstance(effect, Wait)
        return await effect.awaitable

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


async def _send(client: httpx2.AsyncClient, send: Send) -> Reply:
    response = await client.send(
        send.request,
        stream=True,
        follow_redirects=False,
        auth=httpx2.USE_CLIENT_DEFAULT if send.trusted else None,
    )
    chunks, size = [], 0
    try:
        async for chunk in response.aiter_bytes():
            if (size := size + len(chunk)) > send.max_bytes:
                raise TooLarge(send.max_bytes)
            chunks.append(chunk)
    finally:
        await response.aclose()
    return Reply(response.status_code, response.headers, b"".join(chunks))
