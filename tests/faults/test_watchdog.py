"""Async requests share a timer, but each keeps its own deadline."""

import asyncio

import httpx2

from generated.bookshop import AsyncClient
from plasmkit import TransportError


def test_each_request_times_out_at_its_own_time():
    ended = []

    async def never(request):
        await asyncio.Event().wait()

    async def call(shop, timeout):
        try:
            await shop.with_options(timeout=timeout).book.get(1)
        except TransportError:
            ended.append(timeout)

    async def main():
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(never))
        shop = AsyncClient(http_client=http, max_retries=0)
        patient = asyncio.create_task(call(shop, 3600))
        await asyncio.gather(call(shop, 0.6), call(shop, 0.05))
        await call(shop, 0.01)
        assert not patient.done()

    asyncio.run(asyncio.wait_for(main(), 30))
    assert (sorted(ended[:2]), ended[2:]) == ([0.05, 0.6], [0.01])
