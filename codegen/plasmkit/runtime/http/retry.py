"""Sends requests to one API with its credentials, retrying and following redirects.

Each attempt gets a log line, and a span if the application uses OpenTelemetry.
"""

from __future__ import annotations

import logging
import os
import random
import sys
import threading
from collections.abc import Awaitable, Hashable
from copy import copy
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import httpx2

from ...errors import (
    ArgumentError,
    DecodeError,
    PlasmError,
    TransportError,
)
from ...lazy import weak_hook
from ...version import VERSION
from . import errors
from .credentials import Credentials
from .effects import Flow, Send, Sleep, Wait
from .messages import (
    NO_AUTH,
    REDIRECTS,
    SEE_OTHER,
    AuthMaterial,
    Endpoint,
    Reply,
    RequestSpec,
    no_reply,
    with_cookies,
)
from .options import CALLS_EXTENSION, PUBLIC_HEADERS, Options
from .redaction import Secrets
from .servers import BaseUrl
from .transport import RequestMaker

log = logging.getLogger("plasmkit")

MAX_RETRY_AFTER = 60
"""A `Retry-After` above this many seconds is the caller's to handle."""

_FIRST_BACKOFF, _MAX_BACKOFF = 0.25, 8.0


class HttpSession:
    """Sends requests to one API. `driver` owns the connections that they go through."""

    calls: tuple[tuple[Any, dict[str, Any]], ...] | None = None
    """For a fake API only: each operation under way with its variables, outermost first.
    A get appears twice while it sends its auxiliary request."""

    def __init__(self, options: Options, credentials: Credentials, driver: Any) -> None:
        self.driver = driver
        self._maker = RequestMaker()
        self.options = options
        self.credentials = credentials
        self.writes = write_counter(options.servers.base.origin)
        self._fixed: dict[Endpoint, AuthMaterial] = {}
        credentials.mask(options.secrets)

    def within(self, operation: Any, variables: dict[str, Any]) -> HttpSession:
        """The session for the requests of one call: itself, unless for a fake API."""
        if self.calls is None:
            return self
        inner = copy(self)
        inner.calls = *self.calls, (operation, variables)
        return inner

    def exchange(self, request: RequestSpec, *, private: bool = False) -> Flow[Reply]:
        """The 2xx reply to a request; anything else raises.

        Credentials go only to the origin of the request's endpoint.

        A `private` request is one for a token: it carries its own secret, so it gets
        no other, follows no redirect and is hidden from `on_response`.
        """
        options, first, sent = self.options, request, NO_AUTH
        endpoint, servers = request.endpoint, options.servers
        home = servers.of(endpoint.server) if endpoint.server else servers.base
        retries = hops = 0
        renewed = maybe_sent = False
        written: tuple[RequestSpec, ...] = ()
        while True:
            same_origin = not private and home.is_same_origin(request.url)
            material = self._fixed.get(endpoint) if same_origin else NO_AUTH
            if material is None:
                material = yield from self._authorize(request, home)
            sent = material if material.secrets else sent
            resends = retries + hops + renewed
            try:
                status, outcome = yield from self._attempt(
                    request, same_origin, material, resends, private, first
                )
            except TransportError as error:  # The client is closed, or cannot be made.
                error.maybe_sent |= maybe_sent
                raise
            if request.is_write and (200 <= status < 300 or status in SEE_OTHER):
                first.accepted = status

            if isinstance(outcome, PlasmError):
                if not isinstance(outcome, TransportError):
                    raise outcome
                done = request.is_write and status in SEE_OTHER
                unsafe = done or (outcome.maybe_sent and not request.repeatable)
                maybe_sent = outcome.maybe_sent = maybe_sent or outcome.maybe_sent
                if unsafe or retries == options.max_retries:
                    raise outcome
                wait = backoff(retries)
            else:
                if options.on_response is not None and not private:
                    called = options.on_response(outcome)
                    if isinstance(called, Awaitable):
                        yield Wait(called)
                if 200 <= outcome.status < 300:
                    first.answered = request.url, sent
                    first.redirected = hops > 0
                    return outcome
                refused = outcome.status == 401
                # Every refused token is dropped, even one that came from a renewal.
                if refused and self.credentials.refused(material) and not renewed:
                    renewed = True
                    continue
                maybe_sent = maybe_sent or not errors.is_throttled(outcome)
                if outcome.status in REDIRECTS and not private:
                    written += (request,) if request.is_write else ()
                    hops += 1
                    request = self._redirect(
                        request, outcome, hops, sent, written, home
                    )
                    continue
                if status in (404, 410) and _finds_deleted(request, written):
                    first.redirected = True
                    return no_reply()
                wait = self._wait_or_raise(request, outcome, retries)

            retries += 1
            _log_retry(request, outcome, retries, wait)
            yield Sleep(wait)

    def _authorize(self, request: RequestSpec, home: BaseUrl) -> Flow[AuthMaterial]:
        options, fetch = self.options, partial(self.exchange, private=True)
        at_base = home.origin == options.servers.base.origin
        material = yield from self.credentials.authorize(
            request, options, fetch, at_base
        )
        if material.is_fixed:
            self._fixed[request.endpoint] = material
        for secret in material.secrets:
            options.secrets.used(secret)
        return material

    def _attempt(
        self,
        request: RequestSpec,
        same_origin: bool,
        material: AuthMaterial,
        resends: int,
        private: bool,
        first: RequestSpec,
    ) -> Flow[tuple[int, Reply | PlasmError]]:
        """The reply's status, or 0 if none came, and the reply or what went wrong.

        `first` is the request before any redirect.
        """
        options, secrets = self.options, self.options.secrets
        prepared = self._prepare(request, same_origin, material)
        if isinstance(prepared, PlasmError):
            return 0, prepared
        send = Send(
            self.driver,
            prepared,
            options.timeout,
            options.max_response_bytes,
            same_origin and "authorization" not in material.withheld,
            secrets,
            material.secrets,
            private,
            first.keep_open,
        )

        record = _record(request, resends, secrets)
        try:
            reply: Reply = yield send
        except BaseException as error:
            if record:
                record.end(error)
            if not isinstance(error, errors.NETWORK_ERRORS):
                raise
            failure = error
        else:
            if record:
                record.end(reply.status)
            # Taken from `send`, which it refers to, so that dropping it closes it at once.
            first.open_body, send.body = send.body, None
            return reply.status, reply
        finally:
            # The library's reference cycles may keep `send` for long.
            send.driver = None
            for secret in () if material.is_fixed else material.secrets:
                secrets.used(secret)  # Newer ones may have pushed it out.
        what = secrets.scrub(str(request))
        outcome = errors.network_error(what, failure, secrets, private=private)
        return send.status, outcome

    def _prepare(
        self, request: RequestSpec, same_origin: bool, material: AuthMaterial
    ) -> httpx2.Request | ArgumentError:
        options, url = self.options, request.url
        own = options.headers if same_origin else PUBLIC_HEADERS
        if material.withheld:
            own = {k: v for k, v in own.items() if k not in material.withheld}
        headers = {**material.headers, **own, **request.headers}
        if same_origin and "cookie" in headers:
            headers |= with_cookies(material.headers, own, request.headers)
        if material.query:
            url += ("&" if "?" in url else "?") + material.query
        extensions: dict[str, Any] = options.extensions
        if self.calls is not None:
            extensions = {**extensions, CALLS_EXTENSION: self.calls}
        try:
            return self._maker.make(
                request.method, url, headers, request.content or b"", extensions
            )
        except (httpx2.InvalidURL, UnicodeError) as error:
            return ArgumentError(options.secrets.scrub(f"{request.label}: {error}"))

    def _redirect(
        self,
        request: RequestSpec,
        reply: Reply,
        hops: int,
        sent: AuthMaterial,
        written: tuple[RequestSpec, ...],
        home: BaseUrl,
    ) -> RequestSpec:
        """The next request. `written` has the write as sent to each URL so far."""
        from . import redirects

        options, label = self.options, request.label
        if not (location := reply.headers.get("location")):
            raise errors.status_error(request, reply, options.secrets)
        if hops > redirects.MAX_REDIRECTS:
            raise DecodeError(f"{label}: more than {redirects.MAX_REDIRECTS} redirects")
        url = redirects.absolute(label, request.url, location)
        if same_origin := home.is_same_origin(url):
            url = redirects.without_keys(url, sent)
        else:
            for secrets in sent, options.query_secrets:
                url = redirects.strip_cross_origin_secrets(label, url, secrets)
        following = redirects.redirected(
            request, reply.status, url, same_origin=same_origin
        )
        if any(redirects.repeats(following, write) for write in written):
            raise DecodeError(
                f"{label}: a {reply.status} redirect leads back to a URL that already"
                " had this write, so it was not sent again"
            )
        return following

    def _wait_or_raise(self, request: RequestSpec, reply: Reply, retries: int) -> float:
        """How long to wait before sending again, if the reply allows that."""
        passing = request.repeatable and (reply.status == 408 or reply.status >= 500)
        too_long = False
        if passing or errors.is_throttled(reply):
            asked = errors.retry_after(reply)
            too_long = asked is not None and asked > MAX_RETRY_AFTER
            if not too_long and retries < self.options.max_retries:
                return backoff(retries) if asked is None else asked
        secrets = self.options.secrets
        raise errors.status_error(request, reply, secrets, throttled=too_long)


def _finds_deleted(request: RequestSpec, written: tuple[RequestSpec, ...]) -> bool:
    """Whether this is the GET after a DELETE, of the very URL that was deleted."""
    from .redirects import same_url

    return not request.is_write and any(
        write.method == "DELETE" and same_url(write.url, request.url)
        for write in written
    )


def backoff(retries: int) -> float:
    ceiling = min(_FIRST_BACKOFF * 2.0 ** min(retries, 16), _MAX_BACKOFF)
    # The system's generator, so that a seeded program's numbers are left alone.
    return random.SystemRandom().uniform(ceiling / 2, ceiling)


def _record(
    request: RequestSpec, resends: int, secrets: Secrets
) -> _AttemptRecord | None:
    """The record of a request that is about to be sent, if anyone is watching."""
    trace, tracer = sys.modules.get("opentelemetry.trace"), None
    # Another thread may be halfway through importing it.
    if trace and hasattr(trace, "get_tracer_provider"):
        tracer = _tracer(trace, trace.get_tracer_provider())
    if tracer is None and not log.isEnabledFor(logging.DEBUG):
        return None
    return _AttemptRecord(request, resends, secrets, trace, tracer)


@lru_cache(maxsize=1)
def _tracer(trace: Any, provider: Any) -> Any:
    # Many libraries import the API. It counts only once the application has set it up.
    if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        return None
    return provider.get_tracer("plasmkit", VERSION)


def _log_retry(
    request: RequestSpec, after: Reply | Exception, n: int, wait: float
) -> None:
    reason = after.status if isinstance(after, Reply) else after
    log.info("%s: retry %d in %.2f s, after %s", request.label, n, wait, str(reason))


class _AttemptRecord:
    """Records one request. The URL is shown without its query."""

    def __init__(
        self,
        request: RequestSpec,
        resends: int,
        secrets: Secrets,
        trace: Any,
        tracer: Any,
    ) -> None:
        url = secrets.scrub(request.url.partition("?")[0])
        self._what = request.label, request.method, url
        self._trace = trace
        self._span = tracer and tracer.start_span(
            request.label,
            kind=trace.SpanKind.CLIENT,
            attributes={
                "plasmkit.capability": request.label,
                "http.request.method": request.method,
                "http.request.resend_count": resends,
                "url.full": url,
                **_server(url),
            },
        )

    def end(self, outcome: int | BaseException) -> None:
        """Close the record with the reply's status, or with what was raised."""
        result = str(outcome) if isinstance(outcome, int) else type(outcome).__name__
        log.debug("%s: %s %s -> %s", *self._what, result)
        if self._span is None:
            return
        if isinstance(outcome, int):
            self._span.set_attribute("http.response.status_code", outcome)
        if not isinstance(outcome, int) or outcome >= 400:
            self._span.set_attribute("error.type", result)
            self._span.set_status(self._trace.StatusCode.ERROR)
        self._span.end()


def _server(url: str) -> dict[str, str | int]:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:  # Part of the host is masked.
        return {}
    return {"server.address": parts.hostname or "", "server.port": port}


class WriteCounter:
    """Counts the writes that this process sends to one origin, from any client.

    A walk through a list reads it to learn whether rows may have moved since its last page.
    `version` goes up when a write starts, and again when it ends in any way.

    `in_flight` is how many have started and not ended. So no write overlapped a period
    if, read in this order at its start, `version` is the same as at its end and
    `in_flight` was 0.
    """

    __slots__ = ("version", "in_flight", "_started", "__weakref__")

    def __init__(self) -> None:
        self.version = 0
        self.in_flight = 0
        self._started: set[Hashable] = set()

    def start(self, write: Hashable) -> None:
        with _lock:
            self._started.add(write)
            self.in_flight = len(self._started)
            self.version += 1

    def end(self, write: Hashable) -> None:
        with _lock:
            self.version += 1
            self._started.discard(write)
            self.in_flight = len(self._started)


_counters: WeakValueDictionary[Hashable, WriteCounter] = WeakValueDictionary()

# Reentrant, since the garbage collector may end an abandoned write at any moment.
_lock = threading.RLock()


def write_counter(origin: Hashable) -> WriteCounter:
    """The one counter of an origin. It lasts as long as something refers to it."""
    with _lock:
        return _counters.get(origin) or _counters.setdefault(origin, WriteCounter())


def _after_fork() -> None:
    """The parent's writes never end in the child, and its lock may be held."""
    global _lock
    _lock = threading.RLock()
    for counter in list(_counters.values()):
        for write in list(counter._started):
            counter.end(write)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=weak_hook(_after_fork))
