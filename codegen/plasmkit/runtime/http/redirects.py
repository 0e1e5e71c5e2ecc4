"""Follows redirects and links, without repeating a write or leaking a secret."""

from __future__ import annotations

from urllib.parse import parse_qsl, unquote, unquote_plus, unquote_to_bytes

import httpx2

from ...errors import DecodeError
from .messages import AuthMaterial, RequestSpec
from .redaction import spellings
from .servers import is_http

MAX_REDIRECTS = 10

_CROSS_ORIGIN_HEADERS = ("accept", "content-type", "last-event-id")

_WRITE_HEADERS = (
    "content-",
    "if-",
    "idempotency-",
    "x-idempotency-",
    "x-http-method",
    "x-method-override",
)
"""How the names begin of headers that belong to a write, and not to the GET after it."""


def resolve(request: RequestSpec, link: str) -> str:
    """The absolute URL of a link in the reply to `request`, less any echoed credential."""
    base, sent = request.answered
    return without_keys(absolute(request.label, base, link), sent, by_value=True)


def absolute(label: str, base: str, link: str) -> str:
    try:
        url = httpx2.URL(base).join(link).copy_with(fragment=None, userinfo=b"")
        if is_http(url):
            return str(url)
    except (httpx2.InvalidURL, ValueError):
        pass  # Raised below: the library's error may quote the link.
    raise DecodeError(f"{label}: the reply points to something that is not an HTTP URL")


def without_keys(url: str, sent: AuthMaterial, *, by_value: bool = False) -> str:
    """A URL of the API's own, less the parameters that carried a secret, and `by_value`
    any other that has one. Credentials are added again when the URL is requested.
    """
    secret_forms = _forms(sent) if by_value else set()
    keys = dict(parse_qsl(sent.query))
    address, pairs = _split(url)
    kept = [
        pair
        for pair, name, value in pairs
        if name not in keys and not secret_forms & {unquote(value), unquote_plus(value)}
    ]
    return _join(address, kept)


def _forms(sent: AuthMaterial) -> set[str]:
    return {form for secret in sent.secrets for form in spellings(secret)}


def strip_cross_origin_secrets(label: str, url: str, sent: AuthMaterial) -> str:
    """Another origin's URL, less each parameter that holds a secret.

    Its other parameters stay, whatever their names: they may be its own signature.
    """
    secret_forms, keys = _forms(sent), parse_qsl(sent.query)

    def holds(text: str) -> bool:
        return any(
            spelling in form
            for form in (text, unquote(text))
            for spelling in secret_forms
        )

    address, pairs = _split(url)
    if holds(address):
        raise DecodeError(
            f"{label}: a redirect would give the secret to another origin"
        )
    kept = [
        pair
        for pair, name, value in pairs
        if not holds(pair) and (name, unquote_plus(value)) not in keys
    ]
    return _join(address, kept)


def _split(url: str) -> tuple[str, list[tuple[str, str, str]]]:
    address, _, query = url.partition("?")
    parts = ((pair, pair.partition("=")) for pair in query.split("&"))
    return address, [(pair, unquote_plus(p[0]), p[2]) for pair, p in parts]


def _join(address: str, pairs: list[str]) -> str:
    return f"{address}?{'&'.join(pairs)}" if any(pairs) else address


def redirected(
    request: RequestSpec, status: int, url: str, *, same_origin: bool
) -> RequestSpec:
    """The request that a redirect asks for.

    A 303, or a 302 to a write, says that the work is done and its result is elsewhere.
    Any other redirect keeps the method and body: turning a moved write into a GET would
    report success for something that never happened.
    """
    label, method, headers = request.label, request.method, request.headers
    if not same_origin:
        headers = {k: v for k, v in headers.items() if k in _CROSS_ORIGIN_HEADERS}
    if status == 303 or (status == 302 and request.is_write):
        dropped = _WRITE_HEADERS if request.is_write else ("content-type",)
        headers = {k: v for k, v in headers.items() if not k.startswith(dropped)}
        method = "HEAD" if method == "HEAD" else "GET"
        return RequestSpec(label, method, url, headers, None, True, request.endpoint)
    # A write that goes to another origin also leaves its idempotency key behind.
    repeatable = request.repeatable and (same_origin or not request.is_write)
    moved = RequestSpec(label, method, url, headers, request.content, repeatable)
    moved.is_write, moved.endpoint = request.is_write, request.endpoint
    return moved


def repeats(request: RequestSpec, earlier: RequestSpec) -> bool:
    """Whether a request has the method and URL of an earlier one."""
    return request.method == earlier.method and same_url(request.url, earlier.url)


def same_url(one: str, other: str) -> bool:
    """Whether two URLs differ at most in spelling, or in the order of their parameters."""
    return _normalized(one) == _normalized(other)


def _normalized(url: str) -> tuple[object, ...]:
    parsed = httpx2.URL(url)
    path, _, query = parsed.raw_path.decode().partition("?")
    segments: list[bytes] = []
    for segment in map(unquote_to_bytes, path.split("/")[1:]):
        if segment == b"..":
            del segments[-1:]
        elif segment != b".":
            segments.append(segment)
    pairs = parse_qsl(query, keep_blank_values=True, encoding="latin-1")
    return parsed.origin, segments, sorted(pairs, key=lambda pair: pair[0])
