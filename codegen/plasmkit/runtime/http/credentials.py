"""Holds a client's secrets, and chooses the schemes that each request is sent with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...errors import ArgumentError, CredentialsError
from ...values.text import excerpt
from .auth import (
    BEARER,
    CookieKey,
    Fetch,
    GivenSecrets,
    HeaderKey,
    QueryKey,
    Scheme,
    Token,
)
from .effects import Flow
from .messages import NO_AUTH, AuthMaterial, RequestSpec, with_cookies
from .options import FAKE_TOKEN, Options
from .redaction import Secrets

if TYPE_CHECKING:
    from ...ir.catalog import Auth, Catalog
    from .messages import Endpoint, Headers, Security


def schemes_of(catalog: Catalog) -> Mapping[str, Auth]:
    """By name, the main one first. A catalog with no `x-credentials` has one, called ""."""
    if "credentials" in catalog:
        return catalog["credentials"]
    variable = catalog["base_url_env"].removesuffix("BASE_URL") + "BEARER"
    return {"": catalog["auth"] or {**BEARER, "env": [variable], "optional": True}}


class Credentials:
    """A client's secrets, by scheme. For a `fake` API, those not given are made up."""

    def __init__(self, catalog: Catalog, given: GivenSecrets, fake: bool) -> None:
        declared = schemes_of(catalog)
        main = next(iter(declared))
        tokens = _tokens(given, declared, main)
        # One client's secret must not reach another scheme's token endpoint.
        issuers = [url for a in declared.values() if (url := a.get("token_url"))]
        login = _login_scheme(declared, tokens) if given.refresh_token else None
        self._schemes: dict[str, Scheme] = {}
        for name, auth in declared.items():
            own = GivenSecrets(tokens.get(name))
            is_first = issuers and auth.get("token_url") == issuers[0]
            if name == login or (login is None and is_first):
                own = given.with_token(own.token)
            is_given = own.token is not None or own.client_secret is not None
            lacks = own.token is None and None in (own.client_id, own.client_secret)
            if fake and lacks and name != login:
                made_up = (
                    f"{FAKE_TOKEN}:{FAKE_TOKEN}" if "basic" in auth else FAKE_TOKEN
                )
                own = own.with_token(made_up if catalog["auth"] else "")
            make = _oauth if name == login else SCHEMES[auth["scheme"]]
            scheme = self._schemes[name] = make(auth, own)
            scheme.is_given = is_given or name == login
            scheme.option = (
                "token=" if name == main else f"credentials={{{name!r}: ...}}"
            )
        self._default: Security = [{main: []}]
        if declared[main].get("optional"):
            self._default = [{main: []}, {}]
        self._usual: Security = catalog.get("security", self._default[:1])
        self._is_open = catalog["auth"] is None

    def mask(self, secrets: Secrets) -> None:
        """Have every secret masked, also one that no request has carried yet."""
        for scheme in self._schemes.values():
            scheme.mask(secrets)

    def authorize(
        self, request: RequestSpec, options: Options, fetch: Fetch, at_base: bool
    ) -> Flow[AuthMaterial]:
        """All of the first set of schemes that the request accepts and the caller has.

        A public request to the base URL's origin gets a set that others there accept.
        """
        sets = request.endpoint.security or self._default
        is_public = {} in sets
        offers = [each for each in sets if each]
        if is_public and at_base:
            offers += [each for each in self._usual if each not in offers]
        written = options.headers, request.headers
        withheld: set[str] = set()
        if not at_base:  # A credential in `headers` is not for every server either.
            withheld = {"authorization", "cookie"}
            withheld |= {each.header for each in self._schemes.values() if each.header}
            withheld -= {self._schemes[name].header for each in offers for name in each}

        def is_chosen(name: str) -> bool:
            scheme = self._schemes[name]
            return scheme.is_given or any(map(scheme.is_in, written))

        # What the caller passed comes before what happens to be in the environment.
        offers.sort(key=lambda each: not any(map(is_chosen, each)))
        lacking: list[Scheme] = []
        is_fixed = True
        for offer in offers:
            wanted = {self._schemes[name]: scopes for name, scopes in offer.items()}
            wanted = {s: v for s, v in wanted.items() if not any(map(s.is_in, written))}
            is_fixed &= len(wanted) == len(offer)
            absent = [scheme for scheme in wanted if not scheme.is_set()]
            parts = []
            for scheme, scopes in () if absent else wanted.items():
                part = yield from scheme.authorize(scopes, options, fetch)
                is_fixed &= part is scheme.fixed
                absent += [scheme] if part is NO_AUTH else []
                parts.append(part)
            if not absent:
                return _together(parts, is_fixed, withheld)
            lacking = lacking or absent
        if not is_public:
            raise lacking[0].missing()
        # Where there are schemes, their variables are read again for the next request.
        return _together([], self._is_open and is_fixed, withheld)

    def lacking(
        self, endpoint: Endpoint, written: Sequence[Headers]
    ) -> CredentialsError | None:
        """What `authorize` would raise for want of a secret. No token is fetched."""
        absent = [
            [
                scheme
                for scheme in map(self._schemes.__getitem__, offer)
                if not (scheme.is_set() or any(map(scheme.is_in, written)))
            ]
            for offer in endpoint.security or self._default
        ]
        return absent[0][0].missing() if all(absent) else None

    def refused(self, material: AuthMaterial) -> bool:
        """Note that the API answered 401. True if `authorize` is worth another try."""
        verdicts = [
            s.refused(p) for s in self._schemes.values() for p in material.parts
        ]
        return any(verdicts)


def _tokens(
    given: GivenSecrets, declared: Mapping[str, Auth], main: str
) -> dict[str, Token | None]:
    """The secrets that were given, by scheme."""
    if not isinstance(given.credentials, Mapping | None):
        raise ArgumentError("credentials: expected a mapping of schemes to secrets")
    client = given.client_id, given.client_secret
    if not all(isinstance(part, str | None) for part in client):
        raise ArgumentError("client_id and client_secret must be text")
    tokens = dict(given.credentials or {})
    for name in tokens:
        if not name or name not in declared:
            advice = f"use {', '.join(declared)}" if main else "pass `token=`"
            problem = f"no scheme is called {excerpt(name)}"
            raise ArgumentError(f"credentials: {problem}; {advice}")
    labelled = {f"credentials: {name}": token for name, token in tokens.items()}
    for label, token in {"token": given.token, **labelled}.items():
        if not (token is None or isinstance(token, str) or callable(token)):
            raise ArgumentError(f"{label}: expected text, or a function that gives it")
    if given.token is not None:
        if tokens.get(main) is not None:
            raise ArgumentError(f"token: `credentials` has the secret of {main} too")
        tokens[main] = given.token
    return tokens


def _login_scheme(declared: Mapping[str, Auth], tokens: dict[str, Token | None]) -> str:
    """The scheme that the caller's refresh token is for."""
    keys = "refresh_url", "token_url"
    names = [name for key in keys for name, auth in declared.items() if key in auth]
    if not names:
        raise ArgumentError(
            "refresh_token: the catalog has no URL to refresh a token at"
        )
    if tokens.get(names[0]) is not None:
        raise ArgumentError("refresh_token: give it or that scheme's token, not both")
    return names[0]


def _together(
    parts: list[AuthMaterial], is_fixed: bool, withheld: set[str]
) -> AuthMaterial:
    headers = {name: value for part in parts for name, value in part.headers.items()}
    if "cookie" in headers:
        headers |= with_cookies(*(part.headers for part in parts))
    return AuthMaterial(
        tuple(secret for part in parts for secret in part.secrets),
        headers,
        "&".join(part.query for part in parts if part.query),
        tuple(parts),
        is_fixed,
        withheld,
    )


def _oauth(auth: Any, given: GivenSecrets) -> Scheme:
    ready = HeaderKey({**BEARER, "env": auth.get("env", [])}, given)
    can_fetch = given.client_secret is not None or given.refresh_token
    if given.token is not None or (not can_fetch and ready.is_set()):
        return ready
    from .oauth import OAuth

    # A bearer scheme that can be refreshed has only its `refresh_url`.
    unset = dict.fromkeys(("client_id_env", "client_secret_env"))
    rest: Any = {**unset, "token_url": auth.get("refresh_url"), "scopes": []}
    return OAuth(rest | auth, given)


SCHEMES: dict[str, Callable[[Any, GivenSecrets], Scheme]] = {
    "header": HeaderKey,
    "query": QueryKey,
    "cookie": CookieKey,
    "client_credentials": _oauth,
}
"""By the `scheme` of a catalog's `auth`."""
