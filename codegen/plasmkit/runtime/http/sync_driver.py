"""Runs flows for the sync client, by blocking."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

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
from .transport import Pool, Transfer, closed

T = TypeVar("T")


class SyncDriver:
    is_async = False

    def __init__(self, http_client: httpx2.Client | None = None) -> None:
        if not isinstance(http_client, httpx2.Client | None):
            raise ArgumentError("http_client: expected an httpx2.Client")
        self._pool = Pool(httpx2.Client, http_client)
        self._finalizer: weakref.finalize[Any, Any] | None = None

    def close(self) -> None:
        if self._finalizer:
            self._finalizer.detach()  # It would keep our modules alive, and slow the exit.
        if client := self._pool.close():
            client.close()

    def run(self, flow: Flow[T], seen: set[Secrets] | None = None) -> T:
        """`seen` gathers the secrets of the flow's requests, to mask in its errors."""
        seen = set() if seen is None else seen
        try:
            effect = next(flow)
            while True:
                try:
                    result, resume = self._perform(effect, seen), flow.send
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

    def iterate(
        self, producer: Producer[T], seen: set[Secrets] | None = None
    ) -> Iterator[T]:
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
                    if type(step) is Block:
                        result = step.function()
                    else:
                        result = self._perform(step, seen)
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

    def _perform(self, effect: Effect, seen: set[Secrets]) -> Any:
        if isinstance(effect, Send):
            seen.add(effect.secrets)
            return effect.driver.send(effect)
        if isinstance(effect, Block):
            return effect.function()
        if isinstance(effect, Sleep):
            return time.sleep(effect.seconds)
        if isinstance(effect, Gather):
            return self._gather(effect.flows, seen)
        if isinstance(effect, Exclusive):
            with effect.lock.lock:
                return self.run(effect.flow, seen)
        assert isinstance(effect, Wait)
        if isinstance(effect.awaitable, Coroutine):
            effect.awaitable.close()
        raise ArgumentError("only AsyncClient can take an async function")

    def send(self, send: Send) -> Reply:
        client, new = self._pool.client()
        if new:
            self._finalizer = weakref.finalize(self, _close, client, os.getpid())
            self._finalizer.atexit = False
        transfer = Transfer(send, self._pool, client, self._pool.traced)
        while True:
            try:
                return self._transfer(client, transfer)
            except httpx2.PoolTimeout:
                if not transfer.must_queue():
                    raise
            transfer = Transfer(send, self._pool, client, queued=True)

    def _transfer(self, client: httpx2.Client, transfer: Transfer) -> Reply:
        send = transfer.send
        with transfer:
            send.request.extensions["trace"] = transfer.trace
            try:
                response = client.send(
                    send.request,
                    stream=True,
                    follow_redirects=False,
                    auth=transfer.auth,
                )
            except RuntimeError:
                if client.is_closed:  # By another thread, just now.
                    raise closed(
                        maybe_sent=transfer.started or not transfer.queued
                    ) from None
                raise
            finally:
                del send.request.extensions["trace"]  # It closes a reference cycle.
            try:
                if send.keep_open and transfer.keeps_open(response):
                    send.body = _Body(transfer, response)
                elif transfer.accept(response):
                    for chunk in response.iter_bytes():
                        transfer.add(chunk)
            finally:
                if send.body is None:
                    response.close()
            return transfer.reply(response)

    def _gather(self, flows: Sequence[Flow[Any]], seen: set[Secrets]) -> list[Any]:
        results: list[Any] = [None] * len(flows)
        errors: dict[int, BaseException] = {}
        waiting = iter(range(len(flows)))
        lock = threading.Lock()

        def work() -> None:
            while True:
                with lock:
                    if errors or (index := next(waiting, None)) is None:
                        return
                try:
                    results[index] = self.run(flows[index], seen)
                except BaseException as error:
                    errors[index] = error

        # Not an executor, which refuses work once the main thread has returned. Each
        # thread has the caller's context, so that its spans have the caller's parent.
        threads = [
            threading.Thread(
                target=copy_context().run, args=[work], name="plasmkit", daemon=True
            )
            for _ in flows[:WIDTH]
        ]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException as interrupt:
            errors[-1] = interrupt
            raise
        if errors:
            raise errors[min(errors)]
        return results


class _Body:
    """An `OpenBody` that is read by blocking."""

    def __init__(self, transfer: Transfer, response: httpx2.Response) -> None:
        self._transfer = transfer
        self._driver = transfer.send.driver  # Its connections close when it is dropped.
        self._chunks = filter(None, response.iter_bytes())
        self._response = response
        self._is_reading = False
        self._free = weakref.finalize(self, _free, transfer, response, os.getpid())
        self._free.atexit = False

    def read(self) -> Effect:
        return Block(self._read)

    def close(self) -> Effect:
        return Block(self._close)

    def _read(self) -> bytes:
        self._is_reading = True
        try:
            with self._transfer.restart():
                return next(self._chunks, b"")
        except BaseException:
            self._free()
            raise
        finally:
            self._is_reading = False

    def _close(self) -> None:
        response = self._response
        stream = response.extensions.get("network_stream")
        is_own = response.http_version != "HTTP/2" and not response.is_closed
        # Closing a socket does not wake another thread that is reading it.
        if self._is_reading and is_own and stream is not None:
            import socket

            with suppress(OSError):
                stream.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        self._free()


def _free(transfer: Transfer, response: httpx2.Response, pid: int) -> None:
    transfer.release()
    _close(response, pid)


def _close(client: httpx2.Client | httpx2.Response, pid: int) -> None:
    if pid == os.getpid():  # In a forked child, the pool's locks may be held for ever.
        client.close()
