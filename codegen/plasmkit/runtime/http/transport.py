"""Puts one request on the wire: the connection pool, timeouts and the size limit.

The HTTP library's timeouts hold for each socket operation, so a server that sends a byte
at a time never trips them, and a blocked thread cannot be cancelled. Its `trace` extension
shows us each new connection, though. We make that connection's reads and writes wait no
longer than the transfer that is using it has left, which takes no thread and no timer.

The wait for a pooled connection is not counted: the clock starts at a request's first
`trace` event. A caller's transport may send none, though. So until it has sent one, the
clock also runs from the start, and the pool is asked to give up well before the deadline.
A request that it gives up on was not sent, and queues again with no limit.

Our own pool gives up each `timeout` seconds, only so that we can see whether unread streams
and downloads hold all of its connections, in which case the wait would never end.
"""

from __future__ import annotations

import logging
import math
import os
import re
import time
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import cache, lru_cache
from http.cookiejar import CookieJar
from typing import Any, Generic, Self, TypeVar

import httpx2

from ...errors import TransportError
from ...lazy import weak_hook
from .effects import ForkSafeLock, Send
from .messages import Content, Headers, Reply

_CURRENT: ContextVar[Transfer | None] = ContextVar("plasmkit_transfer", default=None)

_NO_AUTH = httpx2.Auth()

SENDING = "pool.sending"
"""The `trace` event of our async pool just before a request's first byte leaves."""

_WRITE_CHUNK = 64 * 1024
"""A write looks at the clock again after this many bytes."""

_MAX_CONNECTIONS = 100

_MAX_ENCODINGS = 2
"""Each layer multiplies by a thousand the padding that decodes to nothing, and that the
size limit therefore never sees."""

_MIN_TIMEOUT = 1e-6
"""The shortest timeout of a socket. Zero would mean not to block at all."""


class Transfer:
    """Enter it around the request, then `accept` the response and `add` its chunks.

    `sent` is whether any of the request has left, or None if the transport does not say.
    `started` is whether it has its connection, and `on_start` is called when it gets it.
    A `queued` transfer has no deadline until then.
    """

    __slots__ = (
        "send",
        "sent",
        "queued",
        "started",
        "on_start",
        "_pool",
        "_client",
        "_auth",
        "auth",
        "deadline",
        "_chunks",
        "_size",
        "_token",
    )

    def __init__(self, send: Send, pool: Pool[Any], client: Any, queued: bool) -> None:
        self.send = send
        self.sent: bool | None = None
        self.queued = queued
        self.started = False
        self.on_start: Callable[[], None] | None = None
        self._pool, self._client = pool, client
        self._auth = client.auth
        # The HTTP client's own applies only to the API's origin.
        self.auth: httpx2.Auth = (send.trusted and self._auth) or _NO_AUTH
        self.deadline = math.inf
        if not pool.ours:
            wait = None if queued or send.timeout is None else send.timeout / 2
            extensions = send.request.extensions
            extensions["timeout"] = {**extensions["timeout"], "pool": wait}
            if wait is not None:
                self.deadline = time.monotonic() + 2 * wait
        self._size = 0
        self._chunks: list[bytes] = []

    def __enter__(self) -> Self:
        self._token = _CURRENT.set(self)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.on_start = None  # It closes a reference cycle.
        if self._auth is not None:
            self._note_login()
        # The garbage collector ends an abandoned task from some other context.
        if kind is not GeneratorExit:
            _CURRENT.reset(self._token)

    def trace(self, event: str, info: dict[str, Any]) -> None:
        """The `trace` extension of a blocking request."""
        if not self.started:
            self._start()
        if event.endswith(("connect_tcp.started", "start_tls.started")):
            info["timeout"] = _time_left(info.get("timeout"))
        elif event.endswith(("_tcp.complete", "_socket.complete", "_tls.complete")):
            _bound(info["return_value"])

    async def async_trace(self, event: str, info: dict[str, Any]) -> None:
        """The `trace` extension of an awaited request."""
        if not self.started:
            self._start()
            self.sent = False
        if event == SENDING:
            self.sent = True
        elif event.endswith("send_request_headers.started"):
            self.sent = self.sent or info["request"].method != b"CONNECT"

    def must_queue(self) -> bool:
        """After a `PoolTimeout`: whether it was our own limit, and nothing was sent."""
        if self._pool.ours:
            now, held = time.monotonic(), self._pool.open_bodies.copy()
            if sum(each.deadline < now for each in held) >= _MAX_CONNECTIONS:
                raise TransportError(
                    f"all {_MAX_CONNECTIONS} connections are held by streams or downloads"
                    " that nobody reads: read or close each before opening more",
                    maybe_sent=False,
                )
            return True
        return not (self.queued or self.started)

    def _start(self) -> None:
        self.started = self._pool.traced = True
        self.deadline = time.monotonic() + (self.send.timeout or math.inf)
        if self._auth is not None:
            self._note_login()
        if self.on_start is not None:
            self.on_start()
        # Last, since the library sends more events while it cleans up after an error.
        self._pool.check_open(self._client)  # It may have been closed during the wait.

    def _note_login(self) -> None:
        """What the `auth` of a caller's HTTP client has put in the request is a secret."""
        self.send.secrets.used(self.send.request.headers.get("authorization", ""))

    def accept(self, response: httpx2.Response) -> bool:
        """Whether the body is still to be read. One that is not worth it is refused."""
        self.send.status = response.status_code
        if response.is_closed:  # The transport, or a hook, has read it.
            self.add(response.content)
            return False
        is_plain = not _check_encodings(response)
        has_body = self.send.status not in (204, 304)
        if is_plain and has_body and self.send.request.method != "HEAD":
            length = response.headers.get("content-length", "")
            if length.isdecimal() and float(length) > self.send.max_bytes:
                raise self._too_large()
        return True

    def keeps_open(self, response: httpx2.Response) -> bool:
        """Whether the caller will read the body, a piece at a time."""
        send, status = self.send, response.status_code
        if not (send.keep_open and 200 <= status < 300):
            return False
        send.status = status
        _check_encodings(response)
        if is_kept := send.keep_open(status, response.headers):
            self._pool.open_bodies.add(self)
        return is_kept

    def release(self) -> None:
        """Note that a body that was kept open is closed."""
        self._pool.open_bodies.discard(self)

    def restart(self) -> Self:
        """Give the next piece of an upload or of an open body the whole timeout."""
        self.deadline = time.monotonic() + (self.send.timeout or math.inf)
        return self

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size > self.send.max_bytes:
            raise self._too_large()
        if time.monotonic() > self.deadline:
            raise httpx2.ReadTimeout("timed out")
        self._chunks.append(chunk)

    def reply(self, response: httpx2.Response) -> Reply:
        return Reply(self.send.status, response.headers, b"".join(self._chunks))

    def _too_large(self) -> httpx2.DecodingError:
        self._chunks.clear()
        return httpx2.DecodingError(
            f"the reply (status {self.send.status}) is larger than max_response_bytes"
            f" ({self.send.max_bytes})"
        )


def note_progress() -> None:
    """Restart the timeout of the request that is being sent. Any thread may do so."""
    if (transfer := _CURRENT.get()) is not None:
        transfer.restart()


def _check_encodings(response: httpx2.Response) -> bool:
    """Whether a body is compressed. Raises if it is so too many times."""
    encodings = response.headers.get("content-encoding", "")
    if encodings.count(",") >= _MAX_ENCODINGS:
        raise httpx2.DecodingError("the reply is compressed over and over")
    return bool(encodings)


def _time_left(timeout: float | None) -> float | None:
    """`timeout`, cut to what the current transfer has left."""
    if (transfer := _CURRENT.get()) is None or transfer.deadline == math.inf:
        return timeout
    left = max(transfer.deadline - time.monotonic(), _MIN_TIMEOUT)
    return left if timeout is None else min(left, timeout)


def _bound(stream: Any) -> None:
    """Make a blocking network stream keep the deadline of each transfer that uses it.

    In a forked child it refuses to write, and its pool then opens another. Otherwise the
    child and its parent would read each other's replies.
    """
    import httpcore2

    tls = stream.get_extra_info("ssl_object")
    if tls is not None and tls.selected_alpn_protocol() == "h2":
        return  # Transfers share this stream, and one's timeout would fail them all.
    read, write = stream.read, stream.write
    pid = os.getpid()

    def bounded_read(max_bytes: int, timeout: float | None = None) -> Any:
        if (timeout := _time_left(timeout)) == _MIN_TIMEOUT:
            raise httpcore2.ReadTimeout("timed out")
        return read(max_bytes, timeout)

    def bounded_write(buffer: bytes, timeout: float | None = None) -> None:
        if os.getpid() != pid:
            raise httpcore2.ConnectionNotAvailable
        for at in range(0, len(buffer), _WRITE_CHUNK):
            if (left := _time_left(timeout)) == _MIN_TIMEOUT:
                raise httpcore2.WriteTimeout("timed out")
            write(buffer[at : at + _WRITE_CHUNK], left)

    stream.read, stream.write = bounded_read, bounded_write


def _mask(record: logging.LogRecord) -> bool:
    """The library logs URLs, reply headers and bytes that it could not parse."""
    if (transfer := _CURRENT.get()) is not None:
        send, message = transfer.send, record.getMessage()
        if " " not in message:
            return True  # Only an event's name.
        if send.private and record.name != "httpx2":
            clean = message.partition(" ")[0]  # The rest may quote the new token.
        else:
            clean = send.secrets.scrub(message, *send.carried)
        if clean != message:
            record.msg, record.args = clean, ()
    return True


@cache
def _mask_library_logs() -> None:
    for part in "connection", "http11", "http2", "proxy", "socks":
        logging.getLogger(f"httpcore2.{part}").addFilter(weak_hook(_mask))
    logging.getLogger("httpx2").addFilter(weak_hook(_mask))


H = TypeVar("H", httpx2.Client, httpx2.AsyncClient)

# The library keeps only 20 idle, so that more callers than that reconnect all the time.
_LIMITS = httpx2.Limits(
    max_connections=_MAX_CONNECTIONS, max_keepalive_connections=_MAX_CONNECTIONS
)

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_TLS_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")


class Pool(Generic[H]):
    """Holds the caller's HTTP client, or else one of ours for each process and owner.

    The owner is the event loop, since connections cannot move between loops. `factory`
    makes each of ours from its settings.

    `traced` is whether the client's transport is known to send `trace` events, the first
    of which shows that a request's wait for a connection is over.
    """

    def __init__(self, factory: Callable[..., H], given: H | None) -> None:
        self._factory: Callable[..., H] = factory
        self._given: H | None = given
        self._ours: dict[tuple[int, Hashable], H] = {}
        self._lock = ForkSafeLock()
        self._closed = False
        self.ours = self.traced = given is None
        self.open_bodies: set[Transfer] = set()
        _mask_library_logs()

    def client(self, owner: Hashable = None) -> tuple[H, bool]:
        """The HTTP client, and whether it was made just now."""
        if self._given is not None:
            if self._closed or self._given.is_closed:
                raise closed()
            return self._given, False
        key = os.getpid(), owner
        if (client := self._ours.get(key)) is not None and not client.is_closed:
            return client, False
        with self._lock.lock:
            if self._closed:
                raise closed()
            if (client := self._ours.get(key)) is not None and not client.is_closed:
                return client, False
            client = self._make()
            self._ours = self._still_usable() | {key: client}
        return client, True

    def check_open(self, client: H) -> None:
        if self._closed or client.is_closed:
            raise closed()

    def close(self, owner: Hashable = None) -> H | None:
        """Refuse further use. Gives our own HTTP client, if any, for the driver to close."""
        with self._lock.lock:
            self._closed = True
            ours, self._ours = self._ours, {}
        return ours.get((os.getpid(), owner))

    def _make(self) -> H:
        try:
            return self._factory(cookies=_NoCookies(), limits=_LIMITS)
        except OSError as error:
            problem, names = f"certificate settings ({error})", _set(_TLS_VARIABLES)
        except ImportError:
            problem = "SOCKS proxy without the package socksio"
            names = _set(_PROXY_VARIABLES)
        except (ValueError, httpx2.InvalidURL):
            # The library's message may quote the proxy's password.
            problem, names = "proxy settings", _set(_PROXY_VARIABLES)
        message = f"cannot use the environment's {problem}"
        raise TransportError(
            f"{message}: check {names}" if names else message, maybe_sent=False
        )

    def _still_usable(self) -> dict[tuple[int, Hashable], H]:
        return {
            (pid, owner): client
            for (pid, owner), client in self._ours.items()
            if pid == os.getpid() and not getattr(owner, "is_closed", bool)()
        }


def closed(*, maybe_sent: bool = False) -> TransportError:
    return TransportError("the client is closed", maybe_sent=maybe_sent)


def _set(variables: tuple[str, ...]) -> str:
    return ", ".join(
        sorted(k for k, v in os.environ.items() if v and k.upper() in variables)
    )


class _NoCookies(CookieJar):
    """We send no cookies, so a server must not be able to fill memory with them."""

    def extract_cookies(self, response: object, request: object) -> None:
        pass


# A URL that parsing would leave as it is: nothing to quote, and no `.` or `..` segment.
_PLAIN = re.compile(
    r"(https?://[^/?#]+)"
    r"((?:/(?!\.\.?(?:[/?]|\Z))[\w.~%@:$+,=-]*+)++)"
    r"(?:\?([\w.*%&=+$,:@/-]++))?",
    re.ASCII,
).fullmatch
_MAX_PLAIN_URL = 8192


class RequestMaker:
    """Makes the HTTP library's request object, which is most of what a small call costs."""

    def __init__(self) -> None:
        self._latest: tuple[object, httpx2.Headers] = None, httpx2.Headers()

    def make(
        self,
        method: str,
        url: str,
        headers: Headers,
        content: Content,
        extensions: dict[str, Any],
    ) -> httpx2.Request:
        address, host = parse(url)
        if content or method in ("POST", "PUT", "PATCH"):
            headers["content-length"] = b"Content-Length", b"%d" % len(content)
        pairs = [headers.pop("host", (b"Host", host)), *headers.values()]
        # Most requests have the headers of the one before, which are quick to copy.
        before, parsed = self._latest
        if pairs != before:
            self._latest = pairs, (parsed := httpx2.Headers(pairs))
        # Given a stream, the library adds no headers of its own, which is far quicker.
        stream: Any = (
            httpx2.ByteStream(content) if isinstance(content, bytes) else content
        )
        request = httpx2.Request(
            method, address, headers=parsed, stream=stream, extensions=extensions
        )
        if stream is not content:
            request.read()  # So that a hook can look at its `content`.
        return request


def parse(url: str) -> tuple[httpx2.URL, bytes]:
    """What `httpx2.URL(url)` gives, and its `Host` header.

    Parsing takes 15 to 40 microseconds, a fifth of a small call, and the library has no
    public way around it: even `copy_with` parses again. So a plain URL is made from the
    private parsed form of its origin. The library is pinned for this, and a test compares
    the two ways.
    """
    if len(url) > _MAX_PLAIN_URL or not (plain := _PLAIN(url)):
        address = httpx2.URL(url)
        return address, _host(address)
    origin, path, query = plain.groups()
    kind, start, host = _origin(origin)
    address = object.__new__(httpx2.URL)
    address._uri_reference = tuple.__new__(kind, (*start, path, query, None))
    return address, host


@lru_cache(maxsize=256)
def _origin(origin: str) -> tuple[Any, tuple[Any, ...], bytes]:
    parsed = httpx2.URL(origin)
    return type(parsed._uri_reference), parsed._uri_reference[:4], _host(parsed)


def _host(address: httpx2.URL) -> bytes:
    return re.sub(rb"^(\[[^%\]]*)%[^\]]*", rb"\1", address.netloc)  # Less an IPv6 zone.
