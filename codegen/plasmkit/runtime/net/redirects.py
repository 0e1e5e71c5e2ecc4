"""Following a URL that a server gave."""

from __future__ import annotations

from urllib.parse import unquote_plus

import httpx2

from ..._errors import DecodeError
from .outgoing import Outgoing
from .reply import Reply

MAX_REDIRECTS = 10
REDIRECTS = frozenset({301, 302, 303, 307, 308})


def resolve(request: Outgoing, link: str, secret_parameter: str | None) -> str:
    """The absolute URL of a link, less any API key that the server echoed into it."""
    try:
        url = httpx2.URL(request.url).join(link).copy_with(fragment=None, userinfo=b"")
        usable = (
            url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536
        )
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise DecodeError(f"{request} pointed to something that is not an HTTP URL")
    address, _, query = str(url).partition("?")
    pairs = [
        pair
        for pair in query.split("&")
        if unquote_plus(pair.partition("=")[0]) != secret_parameter
    ]
    return f"{address}?{'&'.join(pairs)}" if any(pairs) else address


def redirected(request: Outgoing, reply: Reply, url: str, home: bool) -> Outgoing:
    """The request that a redirect asks for.

    A 303, or a 302 after a POST that writes, says that the work is done and its result is
    elsewhere. Any other redirect keeps the method and body: turning a moved write into a
    GET would report success for something that never happened.
    """
    headers = request.headers
    if not home:
        headers = {k: v for k, v in headers.items() if k in ("accept", "content-type")}
    posted = request.method == "POST" and not request.repeatable
    if reply.status == 303 or (reply.status == 302 and posted):
        headers = {k: v for k, v in headers.items() if k != "content-type"}
        return Outgoing(request.label, "GET", url, headers, None, repeatable=True)
    return Outgoing(
        request.label, request.method, url, headers, request.content, request.repeatable
    )
