"""The async client's HTTP/1.1 connection pool, on asyncio's own transports.

With many requests in flight, httpx2's pool and its layers over the socket cost several
times as much as all the rest of a call. This takes their place and nothing else's: h11
still writes and parses the messages, and httpx2 still sets up TLS and decompresses.

TLS runs on the `ssl` module's memory buffers, as it does in httpx2. An event loop's own
TLS may drop the end of a reply if the server hangs up while reading is paused.

It never sends a request twice. It limits only the wait for a connection and each silence
in a reply's body, since the driver's watchdog cancels a request that takes too long.
"""

from __future__ import annotations

import asyncio
import select
import socket
import ssl
import time
from collections.abc import AsyncGenerator, Callable
from contextvars import Context
from functools import partial
from itertools import zip_longest
from types import FunctionType
from typing import Any, Self
from urllib.request import getproxies

import h11
import httpcore2
import httpx2

from .transport import SENDING

Origin = tuple[str, bytes, int | None]

_PORTS = {"http": 80, "https": 443}

_MAX_HEAD_BYTES = 100 * 1024

_BUFFER_BYTES = 256 * 1024
"""Reading pauses when more than this is unread, and a write is at most this long."""

_RECORD_BYTES = 16 * 1024
"""The most that one read from TLS gives."""

_NEXT_ADDRESS_DELAY = 0.25
"""Seconds until a host's next address is tried as well, as RFC 8305 recommends."""


def pooled_client(limits: httpx2.Limits, **settings: Any) -> httpx2.AsyncClient:
    """An HTTP client with our pool, or with httpx2's if the environment names a proxy.

    Given a transport, httpx2 ignores the environment's proxies, and its reading of
    `NO_PROXY` is not public.
    """
    if getproxies().keys() & {"http", "https", "all"}:
        return httpx2.AsyncClient(limits=limits, **settings)
    return httpx2.AsyncClient(transport=AsyncPool(limits), **settings)


class AsyncPool(httpx2.AsyncHTTPTransport):
    """Connections to any origins, for one event loop."""

    def __init__(self, limits: httpx2.Limits) -> None:
        self._tls = httpx2.create_ssl_context()
        self._tls.set_alpn_protocols(["http/1.1"])
        super().__init__(verify=self._tls, limits=limits)
        assert limits.max_connections and limits.keepalive_expiry
        self._size, self._keepalive = limits.max_connections, limits.keepalive_expiry
        self._places = asyncio.Semaphore(self._size)
        self._busy: set[_Connection] = set()
        self._idle: list[_Connection] = []  # The longest idle is first.
        self._closed = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, extensions = request.url, request.extensions
        if url.scheme not in _PORTS or _is_intercepted():
            return await super().handle_async_request(request)
        timeouts, trace = extensions["timeout"], extensions["trace"]
        if self._places.locked():
            try:
                async with asyncio.timeout(timeouts["pool"]):
                    await self._places.acquire()
            except TimeoutError:
                raise httpx2.PoolTimeout("timed out") from None
        else:
            await self._places.acquire()
        connection = self._take((url.scheme, url.raw_host, url.port))
        try:
            await trace("pool.acquired", {})
            if connection.is_new:
                # An empty context, or the connection would keep its first request alive.
                await asyncio.create_task(connection.open(self._tls), context=Context())
            await trace(SENDING, {})
            await connection.send(request)
            head = await connection.receive_head()
            return httpx2.Response(
                head.status_code,
                headers=head.headers.raw_items(),
                stream=_ResponseStream(connection, timeouts["read"], self._release),
                extensions={
                    "http_version": b"HTTP/" + head.http_version,
                    "reason_phrase": head.reason,
                },
            )
        except BaseException:
            connection.close()
            self._release(connection)
            raise

    async def aclose(self) -> None:
        self._closed = True
        for connection in *self._busy, *self._idle:
            connection.close()
        self._idle.clear()
        # Unread bodies may hold every place. Each waiter fails, and wakes the next.
        self._places.release()
        await super().aclose()

    def _take(self, origin: Origin) -> _Connection:
        """The origin's most recently used connection, or else one that is not yet open."""
        idle, expired = self._idle, time.monotonic() - self._keepalive
        while idle and idle[0].idle_since < expired:
            idle.pop(0).close()
        for at in reversed(range(len(idle))):
            if idle[at].origin == origin:
                if (connection := idle.pop(at)).is_alive():
                    break
                connection.close()
        else:
            connection = _Connection(origin)
            if idle and len(idle) + len(self._busy) >= self._size:
                idle.pop(0).close()
        self._busy.add(connection)
        return connection

    def _release(self, connection: _Connection) -> None:
        self._busy.remove(connection)
        if not self._closed and connection.make_idle():
            self._idle.append(connection)
        else:
            connection.close()
        self._places.release()


def _is_intercepted() -> bool:
    """Whether a mocking or tracing library has patched httpx2's own way to the network.

    Going around it would send a test's requests to the real server.
    """
    for kind in httpx2.AsyncHTTPTransport, httpcore2.AsyncConnectionPool:
        method: Any = kind.handle_async_request
        if type(method) is not FunctionType:
            return True
        module = method.__globals__.get("__name__", "")
        if not module.startswith(("httpx2.", "httpcore2.")):
            return True
    return False


class _ResponseStream(httpx2.AsyncByteStream):
    """A reply's body. It holds its connection until it is closed."""

    def __init__(
        self,
        connection: _Connection,
        timeout: float | None,
        release: Callable[[_Connection], None],
    ) -> None:
        self._connection: _Connection | None = connection
        self._timeout, self._release = timeout, release

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        while (connection := self._connection) is not None:
            if type(event := connection.next_event()) is h11.Data:
                return bytes(event.data)
            if event is not h11.NEED_DATA:
                raise StopAsyncIteration
            try:
                async with asyncio.timeout(self._timeout):
                    await connection.changed()
            except TimeoutError:
                raise httpx2.ReadTimeout("timed out") from None
        raise httpx2.ReadError("the reply was closed")

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            self._release(connection)


class _Connection(asyncio.Protocol):
    """One socket, which carries one request at a time."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.is_new = True
        self.idle_since = 0.0
        self._loop = asyncio.get_running_loop()
        self._http = h11.Connection(h11.CLIENT, _MAX_HEAD_BYTES)
        self._transport: Any = None
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._waiter: asyncio.Future[None] | None = None
        self._unread = 0
        self._is_idle = self._is_full = self._has_ended = False
        self._failure: str | None = None

    async def open(self, tls: ssl.SSLContext) -> None:
        scheme, raw_host, port = self.origin
        host = raw_host.decode("ascii")
        try:
            if scheme == "https":
                self._tls = tls.wrap_bio(self._incoming, self._outgoing, False, host)
            sock = await _connect(host, _PORTS[scheme] if port is None else port)
            await self._loop.create_connection(lambda: self, sock=sock)
            if self._tls is not None:
                await self._shake_hands(self._tls)
        except (OSError, ValueError, OverflowError) as error:
            raise httpx2.ConnectError(str(error) or type(error).__name__) from error
        if self._failure is not None:  # A mere hang-up may have followed a reply.
            raise httpx2.ConnectError(self._failure)
        self.is_new = False

    async def _shake_hands(self, tls: ssl.SSLObject) -> None:
        while True:
            try:
                tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                if self._has_ended:
                    raise OSError(self._failure or "the server hung up") from None
            finally:
                self._flush()
            await self.changed()
        self.is_new = False
        self.data_received(b"")  # More may have come with the handshake's end.

    def _flush(self) -> None:
        """Send what TLS has encrypted."""
        data = self._outgoing.read()
        if data and not (self._has_ended or self._transport.is_closing()):
            self._transport.write(data)

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if not self._loop.is_closed():
            self._end("the connection was closed")
            if transport is not None:
                transport.abort()

    def make_idle(self) -> bool:
        """Get ready for another request, if this one ended cleanly."""
        http = self._http
        is_done = http.our_state is http.their_state is h11.DONE
        if self._has_ended or not is_done or http.trailing_data[0]:
            return False
        http.start_next_cycle()
        self._resume_reading()
        self._is_idle, self.idle_since = True, time.monotonic()
        return True

    def is_alive(self) -> bool:
        """Asks the socket, since the loop may not yet have seen the server hang up."""
        sock = None if self._has_ended else self._transport.get_extra_info("socket")
        if (
            sock is None
            or self._transport.is_closing()
            or (number := sock.fileno()) < 0
        ):
            return False
        if not hasattr(select, "poll"):
            return not select.select([number], [], [], 0)[0]
        poll = select.poll()
        poll.register(number, select.POLLIN)
        return not poll.poll(0)

    async def send(self, request: httpx2.Request) -> None:
        """Stops early if the server hangs up, since it may have answered first."""
        self._is_idle = False
        encode: Callable[[h11.Event], Any] = self._http.send
        stream: Any = request.stream
        try:
            data = encode(
                h11.Request(
                    method=request.method,
                    target=request.url.raw_path,
                    headers=request.headers.raw,
                )
            )
            if isinstance(stream, httpx2.ByteStream):
                if content := request.content:
                    data += encode(h11.Data(content))
            else:
                chunks = aiter(stream)
                try:
                    async for chunk in chunks:
                        if not await self._write(data + encode(h11.Data(chunk))):
                            return
                        data = b""
                finally:
                    if isinstance(chunks, AsyncGenerator):
                        await chunks.aclose()
            await self._write(data + encode(h11.EndOfMessage()), is_last=True)
        except h11.LocalProtocolError as error:
            raise httpx2.LocalProtocolError(str(error)) from None

    async def _write(self, data: bytes, *, is_last: bool = False) -> bool:
        """Whether all of it was written."""
        at = 0
        while at < len(data):
            if self._has_ended or self._transport.is_closing():
                return False
            piece = data[at : at + _BUFFER_BYTES]
            if self._tls is None:
                self._transport.write(piece)
                at += len(piece)
            else:
                at += await self._encrypt(self._tls, memoryview(piece))
            if not is_last or at < len(data):
                # Let the loop read an early reply, before a failed write would lose it.
                self._loop.call_soon(self._wake)
                await self.changed()
            while self._is_full and not self._has_ended:
                await self.changed()
        return True

    async def _encrypt(self, tls: ssl.SSLObject, piece: memoryview) -> int:
        """Write it by way of TLS. Gives how many bytes were taken."""
        at = 0
        while at < len(piece) and not self._has_ended:
            try:
                at += tls.write(piece[at:])
            except ssl.SSLWantReadError:  # The server is renegotiating.
                self._flush()
                await self.changed()
            except ssl.SSLError as error:
                self._end(str(error))
        self._flush()
        return at

    async def receive_head(self) -> h11.Response | h11.InformationalResponse:
        while True:
            event = self.next_event()
            if event is h11.NEED_DATA:
                await self.changed()
            elif type(event) is h11.Response or event.status_code == 101:
                head: h11.Response | h11.InformationalResponse = event
                return head

    def next_event(self) -> Any:
        """The next part of the reply, or `NEED_DATA` if it is still to come."""
        http = self._http
        try:
            if (event := http.next_event()) is not h11.NEED_DATA:
                return event
            if not self._has_ended:
                self._resume_reading()
                return event
            if self._failure is not None:
                raise httpx2.ReadError(self._failure)
            if http.their_state is h11.SEND_RESPONSE:
                raise httpx2.RemoteProtocolError("the server hung up without a reply")
            http.receive_data(b"")
            return http.next_event()
        except h11.RemoteProtocolError as error:
            raise httpx2.RemoteProtocolError(str(error)) from None

    def changed(self) -> asyncio.Future[None]:
        """Done when data arrives, there is room to write, or the connection ends."""
        self._waiter = self._loop.create_future()
        return self._waiter

    def _end(self, failure: str | None) -> None:
        if not self._has_ended:
            self._has_ended, self._failure = True, failure
            self._wake()

    def _wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def _receive(self, data: bytes) -> None:
        if self._is_idle or self._has_ended:
            return self.close()  # Or it would pass for the next request's reply.
        if data:
            self._http.receive_data(data)
        self._unread += len(data)
        if self._unread > _BUFFER_BYTES:
            self._transport.pause_reading()

    def _resume_reading(self) -> None:
        unread, self._unread = self._unread, 0
        if unread > _BUFFER_BYTES:
            Context().run(self._transport.resume_reading)

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        if self._has_ended:
            self.close()

    def data_received(self, data: bytes) -> None:
        self._wake()
        if self._tls is None:
            return self._receive(data)
        self._incoming.write(data)
        if self.is_new:
            return
        try:
            while data := self._tls.read(_RECORD_BYTES):
                self._receive(data)
        except ssl.SSLWantReadError:
            return self._flush()
        except ssl.SSLZeroReturnError:
            pass
        except ssl.SSLError as error:
            self._end(str(error))
        self._end(None)
        self.close()

    def eof_received(self) -> None:
        self._end(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._end(None if exc is None else str(exc) or type(exc).__name__)

    def pause_writing(self) -> None:
        self._is_full = True

    def resume_writing(self) -> None:
        self._is_full = False
        self._wake()


async def _connect(host: str, port: int) -> socket.socket:
    """A socket to whichever of a host's addresses answers first.

    asyncio's `happy_eyeballs_delay` would do, but uvloop does not have it.
    """
    loop, stream = asyncio.get_running_loop(), socket.SOCK_STREAM
    try:
        found = socket.getaddrinfo(host, None, type=stream, flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        found = list(await loop.getaddrinfo(host, None, type=stream))
    first = [each for each in found if each[0] == found[0][0]]
    others = [each for each in found if each not in first]
    untried = [each for pair in zip_longest(first, others) for each in pair if each]
    attempts: dict[asyncio.Task[None], socket.socket] = {}
    failure: BaseException = OSError(f"{host} has no address")
    try:
        while untried or attempts:
            if untried:
                family, _, _, _, (ip, _, *scope) = untried.pop(0)
                try:
                    # Windows gives no protocol, and asyncio needs it to set TCP_NODELAY.
                    sock = socket.socket(family, stream, socket.IPPROTO_TCP)
                except OSError as error:  # This machine lacks the address family.
                    failure = error
                    continue
                sock.setblocking(False)
                attempt = loop.create_task(loop.sock_connect(sock, (ip, port, *scope)))
                attempts[attempt] = sock
            delay = _NEXT_ADDRESS_DELAY if untried else None
            done, _ = await asyncio.wait(
                attempts, timeout=delay, return_when=asyncio.FIRST_COMPLETED
            )
            for attempt in done:
                if (problem := attempt.exception()) is None:
                    return attempts.pop(attempt)
                failure = problem
                attempts.pop(attempt).close()
        raise failure
    finally:
        for attempt, sock in attempts.items():
            attempt.cancel()
            # Not yet: the loop is still watching the socket.
            attempt.add_done_callback(partial(_discard, sock))


def _discard(sock: socket.socket, attempt: asyncio.Task[None]) -> None:
    sock.close()
    if not attempt.cancelled():
        attempt.exception()  # Or asyncio would log it as never retrieved.
