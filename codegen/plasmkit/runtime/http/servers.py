"""Where a client's requests go: its base URL, operations' own servers and token URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import httpx2

from ...errors import ArgumentError
from ...values.text import excerpt

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.mappings import Server


def is_http(url: httpx2.URL) -> bool:
    port = 80 if url.port is None else url.port
    return url.scheme in ("http", "https") and bool(url.host) and 0 < port < 65536


class BaseUrl:
    """A URL that paths are added to. `login` is the user and password that it came with."""

    __slots__ = ("url", "origin", "login", "_prefix")

    def __init__(self, given: Any, option: str) -> None:
        try:
            url = httpx2.URL(given.strip() if isinstance(given, str) else given)
            usable = is_http(url)
        except (httpx2.InvalidURL, TypeError, ValueError):
            usable = False
        if not usable or url.query or url.fragment:
            raise ArgumentError(
                f"{option}: expected an http:// or https:// URL with no query or fragment"
            )
        self.url = str(url.copy_with(userinfo=b"", query=None, fragment=None)).rstrip(
            "/"
        )
        self.origin = url.origin
        self.login = (url.username, url.password) if url.userinfo else None
        self._prefix = self.url + "/"

    def is_same_origin(self, url: str) -> bool:
        """Whether a URL has this one's scheme, host and port."""
        return url.startswith(self._prefix) or _origin(url) == self.origin


class Servers:
    """Applies `base_url`, `servers` and `server_variables` to the catalog's URLs.

    A client whose base URL was moved to another origin talks to another deployment, such
    as a staging one. The catalog's other hosts must get neither its secrets nor its data.
    A `fake` API answers for every host.
    """

    def __init__(
        self,
        catalog: Catalog,
        base_url: str | None,
        servers: Mapping[str, str] | None,
        variables: Mapping[str, str] | None,
        fake: bool,
    ) -> None:
        self._catalog = catalog
        self._fake = fake
        main: Server = {"url": catalog["base_url"], "variables": {}}
        main = catalog.get("server", main)
        declared = [main, *catalog.get("servers", ())]
        self._variables = _texts("server_variables", variables)
        known = [name for each in declared for name in each["variables"]]
        for name in self._variables.keys() - known:
            advice = ", ".join(dict.fromkeys(known)) or "none"
            problem = f"there is no variable {excerpt(name)}; the catalog has {advice}"
            raise ArgumentError(f"server_variables: {problem}")
        self._replaced = self._replacements(declared, servers)
        """By the URL as the catalog writes it, less a last slash."""

        self._declared = self._filled(main).rstrip("/")
        default = self._replaced.get(main["url"].rstrip("/"), self._declared)
        self.base = BaseUrl(default if base_url is None else base_url, "base_url")
        self._found: dict[int, BaseUrl] = {}
        self._token_urls: dict[str, str] = {}

    def of(self, server: Server | None) -> BaseUrl:
        """Where an operation goes. Raises `ArgumentError` if it may not go there."""
        if server is None:
            return self.base
        if (found := self._found.get(id(server))) is None:
            url = self._moved(server["url"], self._filled(server))
            found = self._found[id(server)] = BaseUrl(url, "servers")
        return found

    def token_url(self, declared: str) -> str:
        """Where a token is asked for. That of a catalog's `auth` ignores the base URL."""
        if self._fake:
            return declared
        if "credentials" not in self._catalog:
            return self._replaced.get(declared.rstrip("/"), declared)
        if declared not in self._token_urls:
            self._token_urls[declared] = self._moved(declared, declared)
        return self._token_urls[declared]

    def place(self) -> str:
        """Text that differs between two clients whose requests go to different places."""
        moves = sorted((self._replaced | self._variables).items())
        return " ".join([self.base.url, *map("=".join, moves)])

    def _moved(self, written: str, url: str) -> str:
        if replacement := self._replaced.get(written.rstrip("/")):
            return replacement
        base, origin = self.base, _origin(self._declared)
        if base.is_same_origin(url):
            return url
        if url[:1] == "/" or _origin(url) in (
            origin,
            _origin(self._catalog["base_url"]),
        ):
            # A proxy's prefix is kept, if the base URL shows where that ends.
            path = _path(self._declared)
            if not _path(base.url).endswith(path):
                path = _path(base.url)
            return base.url.removesuffix(path) + _path(url)
        if self._fake or base.origin == origin:
            return url
        raise ArgumentError(
            f"the base URL is not the catalog's, so nothing is sent to {written}: name it"
            f" in `servers=` or {servers_variable(self._catalog)}, with the URL to use"
        )

    def _filled(self, server: Server) -> str:
        def value(found: re.Match[str]) -> str:
            if (variable := server["variables"].get(name := found[1])) is None:
                return found[0]
            given = self._variables.get(name, variable["default"])
            if given == variable["default"] or given in variable["choices"]:
                return given
            if variable["choices"]:
                choices = ", ".join(variable["choices"])
                raise ArgumentError(f"server_variables: {name}: use one of {choices}")
            # A part of a host name must not end that name, and so choose another host.
            in_host = re.search("://[^/]*$", server["url"][: found.start()])
            is_part = in_host and "/" not in variable["default"]
            if re.search(r"[\s?#@\\]", given) or (is_part and "/" in given):
                raise ArgumentError(
                    f"server_variables: {name} has an unusable character"
                )
            return given

        return re.sub(r"\{([^{}]+)\}", value, server["url"])

    def _replacements(
        self, declared: list[Server], given: Mapping[str, str] | None
    ) -> dict[str, str]:
        if not (given := _texts("servers", given)):
            return {}
        urls = {each["url"]: self._filled(each) for each in declared}
        urls |= {url: url for url in token_urls(self._catalog)}
        replaced: dict[str, str] = {}
        for old, new in given.items():
            named = [
                written.rstrip("/")
                for written, filled in urls.items()
                if old.rstrip("/") in (written.rstrip("/"), filled.rstrip("/"))
            ]
            if not named:
                problem = f"the catalog has no server {excerpt(old)}"
                raise ArgumentError(f"servers: {problem}; use {', '.join(urls)}")
            if BaseUrl(new, "servers").login:
                raise ArgumentError("servers: a URL here cannot hold a login")
            replaced |= dict.fromkeys(named, new.strip())
        return replaced


def with_environment(catalog: Catalog, options: Mapping[str, Any]) -> dict[str, Any]:
    """A client's options, with a `base_url` or `servers` of None read from its variable."""
    found = dict(options)
    if options.get("base_url", "") is None:
        found["base_url"] = os.environ.get(catalog["base_url_env"], "").strip() or None
    if options.get("servers", "") is None:
        pairs = os.environ.get(servers_variable(catalog), "").split()
        found["servers"] = dict(pair.partition("=")[::2] for pair in pairs)
    return found


def servers_variable(catalog: Catalog) -> str:
    """The environment variable that stands for `servers=`."""
    return catalog["base_url_env"].removesuffix("BASE_URL") + "SERVERS"


def token_urls(catalog: Catalog) -> list[str]:
    """Where a client asks for OAuth tokens."""
    schemes: list[Any] = [catalog["auth"], *catalog.get("credentials", {}).values()]
    keys = "token_url", "refresh_url"
    urls = (each.get(key) for each in filter(None, schemes) for key in keys)
    return list(dict.fromkeys(filter(None, urls)))


def _texts(option: str, given: Any) -> dict[str, str]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(
        isinstance(text, str) for pair in given.items() for text in pair
    ):
        raise ArgumentError(f"{option}: expected a mapping of text to text")
    return dict(given)


def _origin(url: str) -> object:
    with suppress(httpx2.InvalidURL, ValueError):
        return httpx2.URL(url).origin
    return None


def _path(url: str) -> str:
    return re.sub("^[^/]*//[^/]*", "", url)
