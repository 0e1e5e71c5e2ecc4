"""What an async call costs over real sockets, with many in flight.

`python -m benchmarks.sockets` is the server, which prints its URL. Its time is not counted.
"""

from __future__ import annotations

import asyncio
import importlib
import json
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx2

from . import measure
from .by_hand import HEADERS, Ticket, ticket
from .table import Line
from .workspace import HERE, PEERS, PYTHON, build

ROUNDS, IN_FLIGHT, CALLS = 15, 100, 1000

Get = Callable[[int], Awaitable[Any]]

_BODY = json.dumps(ticket(1)).encode()
_REPLY = (
    b"HTTP/1.1 200 OK\r\nServer: bench\r\nDate: Sun, 01 Mar 2026 09:00:00 GMT\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
) % (len(_BODY), _BODY)


def lines(work: Path) -> Iterator[Line]:
    build(HERE / "tracker", work / "clients")
    sys.path.insert(0, str(work / "clients"))
    # Last, so that only what we lack comes from the peers' environment.
    sys.path += map(str, PEERS.glob("lib/*/site-packages"))
    with server() as url, asyncio.Runner() as runner:
        stack = AsyncExitStack()
        sides = runner.run(_sides(url, stack))
        samples = measure.interleave(
            ROUNDS, {name: timed(runner, get) for name, get in sides.items()}
        )
        runner.run(stack.aclose())
    against = {"against": samples["aiohttp"]}
    title = "Async get, 100 in flight over loopback, against aiohttp and pydantic"
    yield Line(title, {"it": samples["ours"], **against}, 2.5)
    title = "– through httpx2's transport, as with a proxy or an `http_client`"
    yield Line(title, {"it": samples["httpx2"], **against})


async def _sides(url: str, stack: AsyncExitStack) -> dict[str, Get]:
    aiohttp, tracker = map(importlib.import_module, ["aiohttp", "tracker"])
    enter = stack.enter_async_context
    session = await enter(aiohttp.ClientSession(headers=HEADERS))
    limits = httpx2.Limits(max_connections=100, max_keepalive_connections=100)
    http = await enter(httpx2.AsyncClient(limits=limits))

    async def by_hand(number: int) -> Ticket:
        async with session.get(f"{url}/tickets/{number}") as response:
            return Ticket.model_validate_json(await response.read())

    sides: dict[str, Get] = {"aiohttp": by_hand}
    for name, given in ("ours", None), ("httpx2", http):
        client = tracker.AsyncClient(base_url=url, token="t" * 9, http_client=given)
        sides[name] = get = (await enter(client)).ticket.get
        assert (await get(1)).model_dump() == (await by_hand(1)).model_dump()
    return sides


def timed(runner: asyncio.Runner, get: Get) -> Callable[[], float]:
    """The processor time of one call, in all of this process's threads."""
    made = 0

    async def work(numbers: Iterator[int]) -> None:
        for number in numbers:
            await get(number)

    async def batch() -> float:
        nonlocal made
        numbers = iter(range(made, made := made + CALLS))
        started = time.process_time()
        await asyncio.gather(*(work(numbers) for _ in range(IN_FLIGHT)))
        return (time.process_time() - started) / CALLS

    return lambda: runner.run(batch())


@contextmanager
def server() -> Iterator[str]:
    command = [str(PYTHON), "-m", __name__]
    with subprocess.Popen(
        command, cwd=HERE.parent, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield next(process.stdout or iter(())).strip()
        finally:
            process.terminate()


class _Answerer(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self._write, self._rest = transport.write, b""

    def data_received(self, data: bytes) -> None:
        *requests, self._rest = (self._rest + data).split(b"\r\n\r\n")
        self._write(_REPLY * len(requests))


async def _serve() -> None:
    loop = asyncio.get_running_loop()
    listener = await loop.create_server(_Answerer, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
