"""Credential schemes: how a secret is found, and where a request carries it."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, TypeAlias

from ...errors import CredentialsError
from ...values.text import form_encode
from .effects import Flow, ForkSafeLock, Wait
from .messages import NO_AUTH, AuthMaterial, Headers, RequestSpec, header
from .options import Options
from .redaction import Secrets, basic_form

if TYPE_CHECKING:
    from ...ir.catalog import SecretAuth
    from .messages import Reply

Token: TypeAlias = str | Callable[[], str | Awaitable[str]]
Fetch: TypeAlias = Callable[[RequestSpec], Flow["Reply"]]
"""Sends a request to a token endpoint."""

BEARER: SecretAuth = {
    "scheme": "header",
    "name": "Authorization",
    "prefix": "Bearer ",
    "env": [],
    "optional": False,
}


class RefreshToken:
    """The latest refresh token of a login. All clients that `with_options` makes share it,
    since a server that replaces it at each use may end the login if an old one comes.
    """

    def __init__(self, value: str = "") -> None:
        self.value = value
        self.lock = ForkSafeLock()


SECRET_OPTIONS = (
    *("token", "credentials", "client_id", "client_secret"),
    *("refresh_token", "on_refresh_token"),
)


class GivenSecrets:
    """The values of a client's `SECRET_OPTIONS`."""

    def __init__(
        self,
        token: Token | None = None,
        credentials: Mapping[str, Token | None] | None = None,
        client_id: str | None = None,
        client_secret: str | None = None,
        refresh_token: RefreshToken | None = None,
        on_refresh_token: Callable[[str], object] | None = None,
    ) -> None:
        self.token = token
        self.credentials = credentials
        self.client_id = client_id
        self.client_secret = client_secret
        self.refresh_token = refresh_token
        self.on_refresh_token = on_refresh_token

    def with_token(self, token: Token | None) -> GivenSecrets:
        other = copy(self)
        other.token = token
        return other


def from_env(names: Iterable[str | None]) -> str | None:
    values = (os.environ.get(name, "").strip() for name in names if name)
    return next(filter(None, values), None)


def missing(option: str, names: Iterable[str | None]) -> CredentialsError:
    variables = tuple(filter(None, names))
    ways = [f"pass `{option}`", *(f"set {name}" for name in variables)]
    error = CredentialsError(f"this API needs a secret: {', or '.join(ways)}")
    error.variables = variables
    return error


class Scheme:
    """A secret that is given, or is in the environment, and is sent as it is."""

    is_given = False
    """Whether the caller passed its secret, as against leaving it to the environment."""

    option = ""
    """How a caller passes its secret."""

    def __init__(self, auth: SecretAuth, given: GivenSecrets) -> None:
        self._auth = auth
        self._token = from_env(auth["env"]) if given.token is None else given.token
        self.fixed: AuthMaterial | None = None
        """What it adds to every request, if that never changes."""
        if isinstance(self._token, str) and self._token.strip():
            with suppress(CredentialsError):  # The first call reports it.
                self.fixed = self.material(self._token.strip())

    def place(self, secret: str) -> AuthMaterial:
        """Raises `ValueError` if the secret cannot be sent."""
        raise NotImplementedError

    def material(self, secret: str) -> AuthMaterial:
        with suppress(ValueError):  # So that no context of our error holds the secret.
            return self.place(secret)
        raise CredentialsError("the secret holds a line break or an unusable character")

    @property
    def header(self) -> str | None:
        """The lower-case name of the header that carries it, if one does."""
        places = {"header": self._auth["name"].lower(), "cookie": "cookie"}
        return places.get(self._auth["scheme"])

    def is_in(self, headers: Headers) -> bool:
        """Whether headers that a mapping or the caller wrote hold this credential."""
        return False

    def is_set(self) -> bool:
        return bool(from_env(self._auth["env"]) if self._token is None else self._token)

    def missing(self) -> CredentialsError:
        return missing(self.option, self._auth["env"])

    def mask(self, secrets: Secrets) -> None:
        if isinstance(self._token, str):
            secrets.add(self._token.strip())

    def authorize(
        self, scopes: list[str], options: Options, fetch: Fetch
    ) -> Flow[AuthMaterial]:
        """What to add to a request, or `NO_AUTH` if the secret turns out to be blank."""
        if self.fixed:
            return self.fixed
        token: object = self._token
        if token is None:
            token = from_env(self._auth["env"])
        elif callable(token):
            token = token()
            if isinstance(token, Awaitable):
                token = yield Wait(token)
        if token is not None and not isinstance(token, str):
            raise CredentialsError("the token function must return text")
        secret = (token or "").strip()
        return self.material(secret) if secret else NO_AUTH

    def refused(self, material: AuthMaterial) -> bool:
        """Whether a new secret may do better than this one, which got a 401."""
        return False


class HeaderKey(Scheme):
    """A bearer token, HTTP Basic, or a key in a header of its own."""

    def is_in(self, headers: Headers) -> bool:
        return self._auth["name"].lower() in headers

    def place(self, secret: str) -> AuthMaterial:
        auth, prefix, value = self._auth, self._auth["prefix"], secret
        if auth.get("basic"):
            if ":" not in secret:
                raise CredentialsError("this API needs its secret as `user:password`")
            if any(character < " " for character in secret):
                raise ValueError("a control character")
            value = basic_form(secret)
        elif auth.get("prefix_once") and secret.lower().startswith(prefix.lower()):
            prefix = ""
        return AuthMaterial((secret,), header(auth["name"], prefix + value))


class QueryKey(Scheme):
    def mask(self, secrets: Secrets) -> None:
        super().mask(secrets)
        secrets.add_parameter(self._auth["name"])

    def place(self, secret: str) -> AuthMaterial:
        pair = f"{form_encode(self._auth['name'])}={form_encode(secret)}"
        return AuthMaterial((secret,), {}, pair)


class CookieKey(Scheme):
    def is_in(self, headers: Headers) -> bool:
        return self._auth["name"].encode() in _cookie_names(headers)

    def place(self, secret: str) -> AuthMaterial:
        if ";" in secret:
            raise ValueError("it would end the cookie")
        cookie = f"{self._auth['name']}={self._auth['prefix']}{secret}"
        return AuthMaterial((secret,), header("Cookie", cookie))


def _cookie_names(headers: Headers) -> Iterator[bytes]:
    for pair in headers["cookie"][1].split(b";") if "cookie" in headers else ():
        yield pair.partition(b"=")[0].strip()
