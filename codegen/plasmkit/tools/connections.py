"""Opens and keeps a connection to each catalog's API, when a plan first needs it."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import ArgumentError, CredentialsError
from ..runtime.calls.operation import Api
from ..runtime.client_options import ClientOptions
from ..runtime.connection import Connection, connect
from ..runtime.http.auth import SECRET_OPTIONS
from ..runtime.http.effects import Flow
from ..runtime.http.options import Options
from ..runtime.http.servers import with_environment
from ..runtime.http.sync_driver import SyncDriver
from ..runtime.http.transport import closed
from ..values.text import excerpt
from .redaction import KnownSecrets

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..runtime.program.traffic import RequestTracker

T = TypeVar("T")

MOCK_VARIABLE = "PLASM_AGENT_MOCK_HTTP"
_NOWHERE = "http://fake.invalid"

WATCHED_TRAFFIC: ContextVar[list[RequestTracker] | None] = ContextVar(
    "watched_traffic", default=None
)
"""Set it to a list, and each run adds its tracker there, for reports of progress."""


def is_mocked() -> bool:
    """Someone who wrote `true` must not have their writes sent to the real API."""
    value = os.environ.get(MOCK_VARIABLE, "").strip().lower()
    return value not in ("", "0", "false", "no", "off")


class ApiConnections:
    """Safe to share between threads. `options` has a client's options by catalog id.

    A wrong id or option name raises `ArgumentError` here, and a wrong value when its
    catalog is first used. If `mocked`, fakes answer and nothing uses the network.
    Each connection hides `secrets` as well as its own: one API may hold another's key.
    """

    def __init__(
        self,
        catalogs: Mapping[str, Catalog],
        options: Mapping[str, Mapping[str, Any]],
        secrets: KnownSecrets | None = None,
    ) -> None:
        for id, given in options.items():
            if id not in catalogs:
                problem = f"no catalog is called {excerpt(id)}"
                raise ArgumentError(f"options: {problem}; use {', '.join(catalogs)}")
            if not isinstance(given, Mapping):
                raise ArgumentError(f"options: {id}: expected a mapping of options")
            for name in given.keys() - ClientOptions.__annotations__.keys():
                problem = f"there is no option {excerpt(name)}"
                known = ", ".join(ClientOptions.__annotations__)
                raise ArgumentError(f"options: {id}: {problem}; use {known}")
        self.catalogs = catalogs
        self.secrets = secrets or KnownSecrets()
        self.mocked = is_mocked()
        self._options = {id: dict(given) for id, given in options.items()}
        self._clients: dict[str, Connection] = {}
        self._lock = threading.Lock()
        self._closed = False

    def connections(self, ids: Iterable[str]) -> dict[str, Connection]:
        """One for each of these catalogs. Nothing is sent."""
        found = {id: self._client(id) for id in ids}
        if not found:  # A run needs some catalog, even if it calls nothing.
            catalog = self.catalogs[next(iter(self.catalogs))]
            found[catalog["id"]] = connect(Api(catalog), base_url=_NOWHERE)
        for connection in found.values():
            connection.session.options.secrets.finders = self.secrets.finders
            for secret in self.secrets:
                connection.session.options.secrets.add(secret)
        return found

    def opened(self, ids: Iterable[str]) -> list[Connection]:
        """The connections to those of these catalogs that have been used."""
        return [self._clients[id] for id in ids if id in self._clients]

    def places(self, ids: Iterable[str]) -> dict[str, str]:
        """Where each of these catalogs' requests go. It holds no credentials."""
        return {
            id: (
                "mock"
                if self.mocked
                else self._client(id).session.options.servers.place()
            )
            for id in ids
        }

    def moved(self, places: Mapping[str, str]) -> list[str]:
        """The catalogs whose requests no longer go to these places."""
        return [id for id, place in self.places(places).items() if place != places[id]]

    def run(self, flow: Flow[T], traffic: RequestTracker) -> T:
        """`traffic` counts the flow's requests."""
        if (watched := WATCHED_TRAFFIC.get()) is not None:
            watched.append(traffic)
        return SyncDriver().run(flow)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for client in self._clients.values():
            client.close()

    def _client(self, id: str) -> Connection:
        with self._lock:
            if self._closed:
                raise closed(maybe_sent=False)
            if id not in self._clients:
                self._clients[id] = self._open(self.catalogs[id])
            return self._clients[id]

    def _open(self, catalog: Catalog) -> Connection:
        options = self._options.get(catalog["id"], {})
        if self.mocked:
            from ..testing.fake_api import HttpClient
            from ..testing.responder import Responder

            http_client = HttpClient(Responder(catalog, lambda call: None))
            unused = dict.fromkeys(SECRET_OPTIONS)
            options = options | unused | {"http_client": http_client}
            if not _has_base_url(catalog, options):
                options["base_url"] = _NOWHERE
        try:
            return connect(Api(catalog), **options)
        except ArgumentError as error:
            message = f"the options of {catalog['id']}: {error}"
            if not options.get("base_url") and str(error).startswith("base_url:"):
                variable = catalog["base_url_env"]
                message = f"{catalog['id']} has no usable base URL: set {variable}"
            raise ArgumentError(message) from None


def _has_base_url(catalog: Catalog, options: Mapping[str, Any]) -> bool:
    try:
        given = {"base_url": options.get("base_url")}
        Options(catalog, **with_environment(catalog, given))
    except ArgumentError:
        return False
    return True


class AuthorizationRequired(CredentialsError):
    """A token function's way to say that a person must first consent, at `url`.

    Whoever opens the link can answer for that person, so it is not in the message,
    which reaches the model and the archives.
    """

    def __init__(self, catalog: str, url: str) -> None:
        super().__init__(
            f"the user has not authorized {catalog}. Ask them to open the"
            " authorization link, and when they have, start again with a new plan"
        )
        self.catalog, self.url = catalog, url
        self.add_note(f"Authorize at {url}")
