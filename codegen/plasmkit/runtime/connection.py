"""Makes the connection to a catalog's API, for clients, commands and tools alike."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cache
from inspect import iscoroutinefunction
from typing import Any, TypeVar

import httpx2

from ..errors import ArgumentError, PlasmError
from .arguments import OMIT
from .arguments.checks import to_json
from .calls.operation import Api
from .http.auth import SECRET_OPTIONS, GivenSecrets, RefreshToken
from .http.credentials import Credentials, schemes_of
from .http.effects import Flow
from .http.errors import after_write
from .http.messages import Endpoint, Reply, RequestSpec
from .http.options import Options, is_fake
from .http.retry import HttpSession
from .http.servers import with_environment
from .http.sync_driver import SyncDriver
from .request.template import json_body, with_query

T = TypeVar("T")


_ANY_ROUTE = Endpoint([{}])
_FUNCTIONS = ("token", "on_response", "on_refresh_token")
_MAPPINGS = ("servers", "server_variables", "credentials", "query", "body")


class Connection:
    """A catalog, the session that reaches its API, and the options that made it."""

    def __init__(
        self, api: Api, session: HttpSession, given: Mapping[str, Any] | None = None
    ) -> None:
        self.api = api
        self.session = session
        self.given = given or {}

    def __repr__(self) -> str:
        """Error reporters record the variables of frames, and `given` holds secrets."""
        return f"<Connection to {self.api.catalog['id']}>"

    def run(self, flow: Flow[T]) -> T:
        """Run a flow by blocking. It may use other sync connections too."""
        result: T = self.session.driver.run(flow)
        return result

    def request(
        self, method: str, path: str, query: object, json: object
    ) -> Flow[Reply]:
        """A request that no capability describes. `json` is `OMIT` for no body."""
        from .calls.writes import writing

        session, options = self.session, self.session.options
        if not (isinstance(method, str) and re.fullmatch("[A-Za-z-]+", method)):
            raise ArgumentError("request: expected an HTTP method, such as `GET`")
        if not isinstance(path, str) or "#" in path:
            raise ArgumentError("request: expected a path, with no fragment")
        if not re.match("(?i)https?://", url := path):
            url = f"{options.base_url}/{path.lstrip('/')}"
        elif not options.is_same_origin(url):
            raise ArgumentError("request: the URL has another origin than `base_url`")
        method, query = method.upper(), _members(self.api, "query", query)
        reads = method in ("GET", "HEAD", "OPTIONS")
        request = RequestSpec("request", method, url, {}, None, reads, _ANY_ROUTE)
        try:
            request.url = with_query(url, (options.query or {}) | (query or {}))
            if json is not OMIT:
                json = to_json(json, self.api)
                if options.body and isinstance(json, dict):
                    json = options.body | json
                request.headers, request.content = json_body(json)
        except ValueError as error:
            raise ArgumentError(f"request: {error}") from None
        if "content-type" in options.headers:
            request.headers = {}
        try:
            with nullcontext() if reads else writing(session, request):
                return (yield from session.exchange(request))
        except PlasmError as error:
            if request.accepted:
                after_write(error)
            raise

    def close(self) -> None:
        """Close the sockets of a sync connection. Later requests fail."""
        self.session.driver.close()

    def with_options(self, **changes: Any) -> Connection:
        """Another connection, which shares this one's sockets unless it is given an HTTP
        client, and its OAuth token unless it is given a secret. Mappings are added to.
        """
        session, before = self.session, self.given
        given = {**before, **with_environment(self.api.catalog, changes)}
        given["headers"] = _merged(before.get("headers"), changes.get("headers"))
        for name in _MAPPINGS:
            if isinstance(changes.get(name), Mapping) and before.get(name):
                given[name] = {**before[name], **changes[name]}
        # The main scheme's secret has two spellings, and the later one replaces the other.
        main, named = next(iter(schemes_of(self.api.catalog))), given.get("credentials")
        if isinstance(named, Mapping) and main in named:
            if "token" not in changes and main in (changes.get("credentials") or ()):
                given["token"] = None
            elif "token" in changes and main not in (changes.get("credentials") or ()):
                given["credentials"] = {**named, main: None}
        driver, credentials = session.driver, None
        if "http_client" in changes:
            driver = _driver(changes["http_client"], driver.is_async)
        was_fake = is_fake(before.get("http_client"))
        same_secrets = changes.keys().isdisjoint(SECRET_OPTIONS)
        if same_secrets and was_fake == is_fake(given.get("http_client")):
            credentials = session.credentials
        return _connect(self.api, given, driver, credentials)


def connect(api: Api, *, is_async: bool = False, **options: Any) -> Connection:
    """A connection with these `ClientOptions`. Nothing is opened until it is used.

    Raises `ArgumentError` for an option with a wrong value.
    """
    unset = dict.fromkeys(("base_url", "servers"))
    options = with_environment(api.catalog, unset | options)
    options["headers"] = _merged(None, options.get("headers"))
    options |= {
        n: dict(options[n]) for n in _MAPPINGS if isinstance(options.get(n), Mapping)
    }
    return _connect(api, options, _driver(options.get("http_client"), is_async), None)


def _connect(
    api: Api, given: dict[str, Any], driver: Any, credentials: Credentials | None
) -> Connection:
    if not isinstance(login := given.get("refresh_token"), RefreshToken | None):
        if not (
            isinstance(login, str) and login.strip().isprintable() and login.strip()
        ):
            raise ArgumentError("refresh_token: expected printable text")
        given["refresh_token"] = RefreshToken(login.strip())
    if not callable(given.get("on_refresh_token") or bool):
        raise ArgumentError("on_refresh_token: expected a function")
    rest = dict(given)
    http_client = rest.pop("http_client", None)
    fake = is_fake(http_client)
    secrets = GivenSecrets(**{name: rest.pop(name, None) for name in SECRET_OPTIONS})
    credentials = credentials or Credentials(api.catalog, secrets, fake)
    functions = [(name, given.get(name)) for name in _FUNCTIONS]
    functions += [
        ("credentials", each) for each in (secrets.credentials or {}).values()
    ]
    for name, function in () if driver.is_async else functions:
        if iscoroutinefunction(function):
            raise ArgumentError(f"{name}: only AsyncClient takes an async function")
    for name in "query", "body":
        rest[name] = _members(api, name, rest.get(name))
    rest["headers"] = _merged(_own_headers(http_client), rest["headers"])
    session = HttpSession(Options(api.catalog, fake=fake, **rest), credentials, driver)
    session.calls = () if fake else None
    return Connection(api, session, given)


def _members(api: Api, name: str, given: object) -> dict[str, Any] | None:
    """The JSON of a mapping that the caller gave as `name`."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise ArgumentError(f"{name}: expected a mapping of names to values")
    try:
        return dict(to_json(given, api))
    except ValueError as error:
        raise ArgumentError(f"{name}: {error}") from None


def _driver(http_client: Any, is_async: bool) -> Any:
    if not is_async:
        return SyncDriver(http_client)
    from .http.async_driver import AsyncDriver  # It imports asyncio, which is slow.

    if is_fake(http_client):
        http_client = http_client._plasmkit_async()
    return AsyncDriver(http_client)


def _own_headers(http_client: Any) -> dict[str, str]:
    """The headers that the caller set on an HTTP client, without the library's own."""
    if http_client is None:
        return {}
    defaults = _library_headers()
    return {k: v for k, v in http_client.headers.items() if defaults.get(k) != v}


@cache
def _library_headers() -> httpx2.Headers:
    return httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False).headers


def _merged(earlier: Mapping[str, str] | None, later: Any) -> Any:
    if not isinstance(later, Mapping | None):
        return later  # `Options` refuses it.
    pairs = *(earlier or {}).items(), *(later or {}).items()
    return dict({str(name).lower(): (name, value) for name, value in pairs}.values())
