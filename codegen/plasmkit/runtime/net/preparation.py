"""Making the HTTP library's request object, which is most of what a small call costs."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import httpx2

from .headers import Headers

# A URL that parsing would leave as it is: nothing to quote, and no `.` or `..` segment.
_PLAIN = re.compile(
    r"(https?://[^/?#]+)"
    r"((?:/(?!\.\.?(?:[/?]|\Z))[\w.~%@:$+,=-]*+)++)"
    r"(?:\?([\w.*%&=+$,:@/-]++))?",
    re.ASCII,
).fullmatch
_LONGEST_PLAIN = 8192


def prepare(
    method: str, url: str, headers: Headers, content: bytes, extensions: dict[str, Any]
) -> httpx2.Request:
    """Given a stream, the library adds no headers, which is far quicker. So we add them."""
    address, host = parse(url)
    if content or method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = b"Content-Length", b"%d" % len(content)
    request = httpx2.Request(
        method,
        address,
        headers=[headers.pop("host", (b"Host", host)), *headers.values()],
        stream=httpx2.ByteStream(content),
        extensions=extensions,
    )
    request.read()  # So that a hook or a test transport can look at its `content`.
    return request


def parse(url: str) -> tuple[httpx2.URL, bytes]:
    """What `httpx2.URL(url)` gives, and its `Host` header."""
    if len(url) <= _LONGEST_PLAIN and (plain := _PLAIN(url)):
        origin, path, query = plain.groups()
        if known := _origin(origin):
            return known[0](path, query), known[1]
    address = httpx2.URL(url)
    return address, _host(address)


@lru_cache(maxsize=256)
def _origin(origin: str) -> tuple[Callable[[str, str], httpx2.URL], bytes] | None:
    """A way to make this origin's URLs with no parsing, and its `Host` header.

    The library has no public one: even `copy_with` parses the whole URL again. So this
    uses its parsed form, provided that the result is still what parsing gives.
    """
    parsed = httpx2.URL(f"{origin}/a?b")

    def at(path: str, query: str) -> httpx2.URL:
        address = object.__new__(httpx2.URL)
        address._uri_reference = parts._replace(path=path, query=query)
        return address

    try:
        parts = parsed._uri_reference
        sound = vars(at("/c", "d")) == vars(httpx2.URL(f"{origin}/c?d"))
    except (AttributeError, TypeError, ValueError):
        sound = False
    return (at, _host(parsed)) if sound else None


def _host(address: httpx2.URL) -> bytes:
    return re.sub(rb"^(\[[^%\]]*)%[^\]]*", rb"\1", address.netloc)  # Less an IPv6 zone.
