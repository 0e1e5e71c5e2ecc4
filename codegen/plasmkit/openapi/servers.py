"""Chooses a document's servers, and makes their URLs ones that can be requested."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from . import swagger
from .document import Document, Node, as_list, as_map, as_text, is_url, shown

NO_ORIGIN = "https://server.invalid"
"""Stands in where a document names no host. The name is reserved, and never resolves."""

_VARIABLE = re.compile(r"\{([^{}]*)\}")


class Server(NamedTuple):
    """`url` is absolute, with each variable at its default.

    `template` keeps the `variables`, and stays relative if the document's is.
    """

    url: str
    template: str
    variables: Node


class Servers:
    """Chooses the base URL. `own` has each operation's server, or None for the document's."""

    def __init__(
        self, document: Document, own: list[Server | None], base_url: str | None
    ) -> None:
        root = document.root
        listed = swagger.servers(root) if document.is_swagger else root.get("servers")
        self._usual = main = first_server(document, listed) or _server(document, {})
        used = [each or main for each in own]
        counts = Counter(each.url for each in used)
        if main.url not in counts or main.url.startswith(NO_ORIGIN):
            main = max(used, key=lambda each: counts[each.url])
        self._url = url = main.url
        self._is_moved, self._warn = bool(base_url), document.warn
        if base_url:
            has_path = urlsplit(base_url).path.strip("/")
            url = base_url.rstrip("/") + ("" if has_path else urlsplit(url).path)
        elif url.startswith(NO_ORIGIN):
            document.warn(
                "the document names no host; import it again with --base-url,"
                " or give the client a `base_url`"
            )
        self.base = (
            Server(url, url, {}) if base_url or main.template[0] == "/" else main
        )

    def own(self, server: Server | None) -> Node | str | None:
        """An operation's `x-server`, or None if it goes to the base URL."""
        url, template, variables = server or self._usual
        if self._is_moved and urlsplit(url)[:2] == urlsplit(self._url)[:2]:
            template, variables = urlsplit(url).path or "/", {}
        elif self._is_moved and template[0] != "/":
            self._warn(f"despite --base-url, some calls and their secrets go to {url}")
        written = {"url": template, "variables": variables} if variables else template
        return None if url == self._url else written


def first_server(document: Document, servers: object) -> Server | None:
    """The first server, or None if there is none. One on `https` beats its `http` twin."""
    found = [_server(document, each) for each in as_list(servers) if as_map(each)]
    if not found:
        return None
    secure = found[0].url.replace("http://", "https://", 1)
    return next((each for each in found if each.url == secure), found[0])


def _server(document: Document, node: Node) -> Server:
    written, variables = as_text(node.get("url")).strip().rstrip("/"), Node()
    for name in _VARIABLE.findall(written):
        variable = as_map(as_map(node.get("variables")).get(name))
        choices = [*map(as_text, as_list(variable.get("enum")))]
        if (default := variable.get("default", next(iter(choices), None))) is not None:
            variables[name] = {"default": as_text(default)}
            variables[name] |= {"enum": choices} if as_text(default) in choices else {}
    filled = url = _VARIABLE.sub(
        lambda match: variables.get(match[1], {"default": match[0]})["default"], written
    )
    if re.match(r"(localhost|[\w-]+(\.[\w-]+)*\.[a-z]{2,})(:\d+)?(/|$)", url):
        url = f"{'http' if url.startswith('localhost') else 'https'}://{url}"
    url = absolute(document, url or "/").rstrip("/")
    if filled in (url, urlsplit(url).path):
        return Server(url, written or "/", variables)
    return Server(url, url, {})


def absolute(document: Document, url: str, base: str | None = None) -> str:
    """A URL that can be requested, on `NO_ORIGIN` if its own origin is unknown."""
    here = shown(document.url) if is_url(document.url) else NO_ORIGIN
    try:
        parts = urlsplit(urljoin(f"{base}/" if base else here, url))
        host = parts.netloc.rpartition("@")[2]
        usable = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        )
    except ValueError:
        return NO_ORIGIN
    usable = usable and not re.search(r"[\s{}<>]", host) and host.isprintable()
    path = "" if parts.path.startswith("{") else parts.path
    origin = f"{parts.scheme}://{host}" if usable else NO_ORIGIN
    return origin + quote(path, safe="/%:@!$&'()*+,;=")
