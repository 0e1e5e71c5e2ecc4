"""Performs effects by blocking."""

from __future__ import annotations

import time
from collections.abc import Coroutine, Iterator, Sequence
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


class SyncDriver:
    def __init__(self, http_client: httpx2.Client | None = None) -> None:
        if not isinstance(http_client, httpx2.Client | None):
            raise ArgumentError("http_client: expected an httpx2.Client")
        self._pool = Pool(httpx2.Client, http_client)

    def close(self) -> None:
        if client := self._pool.close():
            client.close()

    def run(self, flow: Flow[T]) -> T:
        try:
            effect = next(flow)
            while True:
                try:
                    result = self._perform(effect)
                except Exception as error:
                    effect = flow.throw(error)
                else:
                    effect = flow.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    def iterate(self, stream: Stream[T]) -> Iterator[T]:
        while (item := self.run(pull(stream))) is not None:
            yield item

    def _perform(self, effect: Effect) -> Any:
        if isinstance(effect, Send):
            return self._send(effect)
        if isinstance(effect, Sleep):
            return time.sleep(effect.seconds)
        if isinstance(effect, Gather):
            return self._gather(effect.flows)
        if isinstance(effect, Exclusive):
            with effect.gate.lock:
                return self.run(effect.flow)
        assert isinstance(effect, Wait)
        if isinstance(effect.awaitable, Coroutine):
            effect.awaitable.close()
        raise ArgumentError("only AsyncClient can take an async function")

    def _send(self, send: Send) -> Reply:
        started = time.monotonic()
        response = self._pool.client().send(
            send.request,
            stream=True,
            follow_redirects=False,
            auth=httpx2.USE_CLIENT_DEFAULT if send.trusted else None,
        )
        chunks, size = [], 0
        try:
            for chunk in response.iter_bytes():
                if (size := size + len(chunk)) > send.max_bytes:
                    raise TooLarge(send.max_bytes)
                if send.timeout and time.monotonic() - started > send.timeout:
                    raise httpx2.ReadTimeout("timed out")
                chunks.append(chunk)
        finally:
            response.close()
        return Reply(response.status_code, response.headers, b"".join(chunks))

    def _gather(self, flows: Sequence[Flow[Any]]) -> list[Any]:
        from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
        from contextvars import copy_context

        threads = ThreadPoolExecutor(WIDTH, thread_name_prefix="plasmkit")
        try:
            jobs = [threads.submit(copy_context().run, self.run, f) for f in flows]
            wait(jobs, return_when=FIRST_EXCEPTION)
        finally:
            threads.shutdown(cancel_futures=True)
        # Jobs start in order, so a failed one comes before any that was cancelled.
        return [job.result() for job in jobs]
