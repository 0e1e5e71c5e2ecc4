"""From a request to its final reply: credentials, retries and redirects."""

from __future__ import annotations

import random

import httpx2

from ..._errors import (
    ApiError,
    ArgumentError,
    CredentialsError,
    DecodeError,
    PlasmError,
    TransportError,
)
from . import failures, redirects, telemetry
from .credentials import NO_PROOF, Credentials, Proof
from .effects import Flow, Send, Sleep
from .options import PUBLIC_HEADERS, Options
from .outgoing import Outgoing
from .reply import Reply

LONGEST_WAIT = 60
"""A `Retry-After` above this many seconds is the caller's to handle."""

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.25, 8.0


class Channel:
    """The way to one API."""

    def __init__(self, options: Options, credentials: Credentials) -> None:
        self.options = options
        self.credentials = credentials
        if credentials.ready is not None:
            options.secrets.add(credentials.ready.secret)

    def exchange(self, request: Outgoing, *, private: bool = False) -> Flow[Reply]:
        """The 2xx reply to a request; anything else raises.

        A `private` request is one for a token: it has its secret in the body, so it gets
        no other, follows no redirect and is hidden from `on_response`.
        """
        options = self.options
        retries = hops = 0
        renewed = maybe_sent = False
        while True:
            home = not private and options.is_home(request.url)
            proof = self.credentials.ready if home else NO_PROOF
            if proof is None:
                proof = yield from self._obtain(request)
            outcome = yield from self._attempt(request, home, proof, retries + hops)

            if isinstance(outcome, PlasmError):
                if not isinstance(outcome, TransportError):
                    raise outcome
                unsafe = outcome.maybe_sent and not request.repeatable
                maybe_sent = outcome.maybe_sent = maybe_sent or outcome.maybe_sent
                if unsafe or retries == options.max_retries:
                    raise outcome
                wait = _backoff(retries)
            else:
                if options.on_response is not None and not private:
                    options.on_response(outcome)
                if 200 <= outcome.status < 300:
                    return outcome
                maybe_sent = maybe_sent or not failures.is_throttled(outcome)
                if outcome.status in redirects.REDIRECTS and not private:
                    request = self._redirect(request, outcome, hops := hops + 1)
                    continue
                refused = outcome.status == 401 and proof is not NO_PROOF
                if refused and not renewed and self.credentials.refused(proof):
                    renewed = True
                    continue
                wait = self._wait_or_raise(request, outcome, retries)

            retries += 1
            telemetry.log.info("%s: retry %d in %.2f s", request.label, retries, wait)
            yield Sleep(wait)

    def _obtain(self, request: Outgoing) -> Flow[Proof]:
        name = self.credentials.header
        if name in request.headers or name in self.options.headers:
            return NO_PROOF  # The mapping or the caller has written that header.
        return (yield from self.credentials.obtain(self.options.secrets, self._token))

    def _token(self, request: Outgoing) -> Flow[Reply]:
        try:
            return (yield from self.exchange(request, private=True))
        except ApiError as error:
            raise CredentialsError(f"no token could be fetched: {error}") from error
        except TransportError as error:
            error.maybe_sent = False  # The call that needed the token was not sent.
            raise

    def _attempt(
        self, request: Outgoing, home: bool, proof: Proof, resends: int
    ) -> Flow[Reply | PlasmError]:
        options, url = self.options, request.url
        headers = {
            **proof.headers,
            **(options.headers if home else PUBLIC_HEADERS),
            **request.headers,
        }
        if proof.pair:
            url += ("&" if "?" in url else "?") + proof.pair
        try:
            prepared = httpx2.Request(
                request.method,
                url,
                headers=list(headers.values()),
                content=request.content,
                extensions=options.extensions,
            )
        except httpx2.InvalidURL as error:
            return ArgumentError(f"{request.label}: {error}")
        send = Send(prepared, options.timeout, options.max_response_bytes, home)

        record = None
        if telemetry.watching():
            record = telemetry.Attempt(request, resends, options.secrets)
        try:
            reply: Reply = yield send
        except BaseException as error:
            if record:
                record.end(error)
            if not isinstance(error, failures.NETWORK_ERRORS):
                raise
            what = options.secrets.scrub(str(request))
            return failures.network_error(what, error, options.secrets)
        if record:
            record.end(reply.status)
        return reply

    def _redirect(self, request: Outgoing, reply: Reply, hops: int) -> Outgoing:
        if not (location := reply.headers.get("location")):
            raise failures.status_error(str(request), reply, self.options.secrets)
        if hops > redirects.MAX_REDIRECTS:
            limit = redirects.MAX_REDIRECTS
            raise DecodeError(f"{request.label}: more than {limit} redirects")
        url = redirects.resolve(request, location, self.credentials.parameter)
        return redirects.redirected(request, reply, url, self.options.is_home(url))

    def _wait_or_raise(self, request: Outgoing, reply: Reply, retries: int) -> float:
        """How long to wait before sending again, if the reply allows that."""
        passing = request.repeatable and (reply.status == 408 or reply.status >= 500)
        too_long = False
        if passing or failures.is_throttled(reply):
            asked = failures.retry_after(reply)
            too_long = asked is not None and asked > LONGEST_WAIT
            if not too_long and retries < self.options.max_retries:
                return _backoff(retries) if asked is None else asked
        secrets = self.options.secrets
        raise failures.status_error(str(request), reply, secrets, throttled=too_long)


def _backoff(retries: int) -> float:
    ceiling = min(_FIRST_BACKOFF * 2.0 ** min(retries, 16), _LONGEST_BACKOFF)
    # The system's generator, so that a seeded program's numbers are left alone.
    return random.SystemRandom().uniform(ceiling / 2, ceiling)
