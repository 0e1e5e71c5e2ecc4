"""The generated clients that handlers use, and their tokens from Vercel Connect."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import httpx2

from ...abi.client import AsyncBaseClient, BaseClient
from ...emit.identifiers import package_name
from ...errors import ArgumentError, CredentialsError
from ...runtime.http.options import Options
from ...tools.connections import AuthorizationRequired, is_mocked
from ...values.text import excerpt
from ...vercel_oidc import is_expired, oidc_token
from ..errors import AgentError
from .environment import env_var, require_vercel
from .slots import Project

if TYPE_CHECKING:
    from ...ir.catalog import Auth, Catalog


def client_options(catalog: Catalog) -> dict[str, Any]:
    """Options for this catalog's client alone: a `token` function if it has a connector
    and no secret. It sends nothing, and raises if the variables cannot work."""
    entry = "".join(c if c.isalnum() else "_" for c in catalog["id"].upper())
    variable = f"PLASM_CONNECTOR_{entry}"
    connector = env_var(variable)
    if not connector or is_mocked():
        return {}
    if (auth := catalog["auth"]) is None:
        raise ArgumentError(
            f"{variable} is set, but the catalog {catalog['id']} has no `auth`"
            " to say how a token is sent"
        )
    if _has_secret(auth):
        return {}
    user = _user()
    require_vercel("connect")
    return {"token": Connector(catalog["id"], connector, user).token}


def _has_secret(auth: Auth) -> bool:
    if auth["scheme"] == "client_credentials":
        return bool(env_var(auth["client_secret_env"] or ""))
    return any(map(env_var, auth["env"]))


def _user() -> str | None:
    """Whose authority tokens carry. None is the app's own."""
    subject = env_var("PLASM_CONNECT_SUBJECT_TYPE")
    if subject.lower() in ("", "app"):
        return None
    if subject.lower() != "user":
        raise ArgumentError(
            f"PLASM_CONNECT_SUBJECT_TYPE is {excerpt(subject)}; use `app` or `user`"
        )
    if not (user := env_var("PLASM_CONNECT_USER_ID")):
        raise ArgumentError(
            "PLASM_CONNECT_SUBJECT_TYPE=user needs PLASM_CONNECT_USER_ID"
        )
    return user


class Connector:
    """Acts for `user`, or else for the app. Vercel's package caches the tokens."""

    def __init__(self, catalog: str, connector: str, user: str | None) -> None:
        from vercel.connect import sync

        self._catalog, self._connector, self._user = catalog, connector, user
        self._subject = (
            sync.ConnectAppTokenSubject()
            if user is None
            else sync.ConnectUserTokenSubject(id=user)
        )

    def token(self) -> str:
        """Raises `CredentialsError`: an `AuthorizationRequired` if a user can mend it."""
        from vercel.connect import sync

        try:
            return self._token()
        except sync.ConnectCredentialsError:
            cause = "VERCEL_OIDC_TOKEN is missing or expired; run `plasmkit link`"
        except sync.ConnectorInstallationRequiredError:
            cause = "the connector is not installed; install it in Vercel's dashboard"
        except sync.ConnectError as error:
            cause = str(error)
        except httpx2.HTTPError as error:
            cause = f"it could not be reached ({type(error).__name__})"
        raise CredentialsError(
            f"Vercel Connect gave no token for {self._catalog}"
            f" (connector {self._connector}): {cause}"
        )

    def _token(self) -> str:
        from vercel.connect import ConnectOptions, sync

        # Left to find it, Vercel's package refuses a token in its last 15 minutes. For
        # one that has expired, it may get another through the `vercel` CLI's login.
        own = oidc_token()
        is_live = own and not is_expired(own)
        options = ConnectOptions(vercel_token=own if is_live else None)
        try:
            return sync.get_token(
                self._connector, subject=self._subject, options=options
            )
        except (
            sync.UserAuthorizationRequiredError,
            sync.NoValidTokenError,
            sync.InvalidGrantError,
        ):
            if self._user is None:
                raise
        consent = sync.start_authorization(
            self._connector, subject=self._subject, options=options
        )
        raise AuthorizationRequired(self._catalog, consent.url)


class Stubs(Mapping[str, Any]):
    """Sync clients by catalog id. Each is made when it is first asked for."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._mocked = is_mocked()
        self._clients: dict[type, BaseClient | AsyncBaseClient] = {}
        self._fakes: dict[str, Any] = {}
        self._lock = threading.Lock()

    def __getitem__(self, id: str) -> Any:
        if id not in self:
            raise KeyError(f"no catalog is called {id!r}; there are: {', '.join(self)}")
        try:
            package = self._project.modules.named(f"agent.generated.{package_name(id)}")
        except ModuleNotFoundError:
            raise AgentError(f"`{id}` has no client: run `plasmkit build`") from None
        return self.client(package.Client)

    def __contains__(self, id: object) -> bool:
        return id in self._project.catalogs

    def __iter__(self) -> Iterator[str]:
        return iter(self._project.catalogs)

    def __len__(self) -> int:
        return len(self._project.catalogs)

    def client(self, kind: type) -> Any:
        if not isinstance(kind, type) or not issubclass(
            kind, BaseClient | AsyncBaseClient
        ):
            raise AgentError("client() takes a generated class: Client or AsyncClient")
        with self._lock:
            if kind not in self._clients:
                self._clients[kind] = kind(**self._options(kind))
            return self._clients[kind]

    async def close(self) -> None:
        with self._lock:
            clients, self._clients = self._clients, {}
        for client in clients.values():
            if isinstance(client, AsyncBaseClient):
                await client.close()
            else:
                client.close()

    def _options(self, kind: type[BaseClient | AsyncBaseClient]) -> dict[str, Any]:
        catalog = kind._package.catalog
        if not self._mocked:
            options = dict(client_options(catalog))
            if issubclass(kind, AsyncBaseClient) and callable(options.get("token")):
                options["token"] = partial(asyncio.to_thread, options["token"])
            return options
        from ...testing.fake_api import HttpClient
        from ...testing.responder import Responder

        if catalog["hash"] not in self._fakes:
            self._fakes[catalog["hash"]] = Responder(catalog, lambda call: None)
        options = {"http_client": HttpClient(self._fakes[catalog["hash"]])}
        try:
            Options(catalog)
        except ArgumentError:  # The catalog leaves its address to the user.
            options["base_url"] = "http://stand-in.invalid"
        return options
