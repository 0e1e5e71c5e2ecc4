"""Requests, replies and their headers."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ...errors import ApiError, DecodeError
from ...values import attachment
from ...values.attachment import Attachment
from ...values.documents import MISSING, load_body

if TYPE_CHECKING:
    from ...ir.mappings import Server
    from .effects import KeepOpen, OpenBody

Headers: TypeAlias = dict[str, tuple[bytes, bytes]]
"""Name and value by lower-case name, so that a later header replaces an earlier one."""

REDIRECTS = frozenset({301, 302, 303, 307, 308})
SEE_OTHER = frozenset({302, 303})
"""To a write, these say that it is done, and where its result is."""

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+").fullmatch
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]").search
_SURROGATE = r"[\ud800-\udfff]"  # Slow to compile, and seldom needed.


def header(name: str, value: str) -> Headers:
    """One header, or none if its value is blank. The error never shows the value."""
    if not _NAME(name):
        raise ValueError(f"{name!r} is not a legal header name")
    if _CONTROL(value) or not value.isascii() and re.search(_SURROGATE, value):
        raise ValueError(f"the header {name} holds a line break or unusable character")
    value = value.strip(" \t")
    return {name.lower(): (name.encode(), value.encode())} if value else {}


JSON = header("Content-Type", "application/json")
FORM = header("Content-Type", "application/x-www-form-urlencoded")


Security: TypeAlias = Sequence[dict[str, list[str]]]
"""Sets of schemes, with the scopes needed of each. An empty set needs no credential."""


class Endpoint:
    """What the requests of one operation share, beyond their URL, headers and body.

    `security` is None if the catalog's one `auth` applies, and `server` if the base URL
    does. `error_model` gives the typed body of a failure.
    """

    __slots__ = ("security", "server", "error_model")

    def __init__(
        self,
        security: Security | None = None,
        server: Server | None = None,
        error_model: Callable[[ApiError], Any] | None = None,
    ) -> None:
        self.security = security
        self.server = server
        self.error_model = error_model


_PLAIN = Endpoint()


class AuthMaterial:
    """What secrets add to a request: headers, and encoded query pairs.

    A set of schemes has each one's material in `parts`. If `is_fixed`, every request of
    the same endpoint gets it. `issuer` is the scheme that fetched it, if one did.
    `withheld` names those of the client's own headers that the request goes without.
    """

    __slots__ = (
        "secrets",
        "headers",
        "query",
        "parts",
        "is_fixed",
        "issuer",
        "withheld",
    )

    def __init__(
        self,
        secrets: tuple[str, ...] = (),
        headers: Headers | None = None,
        query: str = "",
        parts: tuple[AuthMaterial, ...] = (),
        is_fixed: bool = False,
        withheld: Collection[str] = (),
    ) -> None:
        self.secrets = secrets
        self.headers = headers or {}
        self.query = query
        self.parts = parts
        self.is_fixed = is_fixed
        self.withheld = withheld
        self.issuer: object = None


NO_AUTH = AuthMaterial()


class StreamedContent(Protocol):
    """A request's content that is read while it is sent. `decode` only shows it."""

    def __hash__(self) -> int: ...
    def __len__(self) -> int: ...
    def decode(self, *, errors: str) -> str: ...


Content: TypeAlias = bytes | StreamedContent


class RequestSpec:
    """A request before credentials are added, and so safe to show.

    `label` names the capability. If `repeatable`, sending it twice does no harm.

    A successful exchange sets `answered`, for following the links in its reply: the URL
    that the reply came from after any redirects, and the credentials last sent. It
    also sets `redirected`, if there were any.

    If `is_write`, the exchange sets `accepted`, whether or not it succeeds, to the status
    with which the server took the write: a 2xx, 302 or 303.

    If `keep_open` accepts the reply's status and headers, the exchange leaves the reply's
    content unread in `open_body`.
    """

    __slots__ = (
        "label",
        "method",
        "url",
        "headers",
        "content",
        "repeatable",
        "endpoint",
        "answered",
        "redirected",
        "is_write",
        "accepted",
        "keep_open",
        "open_body",
    )

    def __init__(
        self,
        label: str,
        method: str,
        url: str,
        headers: Headers,
        content: Content | None,
        repeatable: bool,
        endpoint: Endpoint = _PLAIN,
    ) -> None:
        self.label = label
        self.method = method
        self.url = url
        self.headers = headers
        self.content = content
        self.repeatable = repeatable
        self.endpoint = endpoint
        self.answered = url, NO_AUTH
        self.redirected = self.is_write = False
        self.accepted: int | None = None
        self.keep_open: KeepOpen | None = None
        self.open_body: OpenBody | None = None

    def __str__(self) -> str:
        return f"{self.label}: {self.method} {self.url.partition('?')[0]}"


_MARKUP = partial(re.match, rb"(\xef\xbb\xbf)?\s*<[!?A-Za-z]")


class Reply:
    """One HTTP reply. Header names are matched in any case."""

    __slots__ = ("status", "headers", "content", "_json")

    def __init__(
        self, status: int, headers: Mapping[str, str], content: bytes = b""
    ) -> None:
        self.status = status
        self.headers = headers
        self.content = content
        self._json: Any = MISSING

    @property
    def body(self) -> Any:
        """The JSON, or None if there is no body, or else an `Attachment`."""
        if self._json is MISSING:
            try:
                self._json = load_body(self.content.strip() or b"null")
            except (ValueError, RecursionError):
                self._json = reply_attachment(self)
        return self._json

    def __repr__(self) -> str:
        return f"<Reply {self.status}, {len(self.content)} bytes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Reply, (self.status, self.headers, self.content)


def reply_attachment(reply: Reply) -> Attachment:
    """A reply's exact bytes, with their media type."""
    return Attachment(reply.content, media_type_of(reply.headers) or None)


def media_type_of(headers: Mapping[str, str]) -> str:
    """The `Content-Type` without its parameters, or "" if there is none."""
    return headers.get("content-type", "").partition(";")[0].strip()


def with_cookies(*sources: Headers) -> Headers:
    """One `Cookie` header with the cookies of all. For each name, the last source wins."""
    cookies: dict[bytes, list[bytes]] = {}
    for headers in sources:
        own: dict[bytes, list[bytes]] = {}  # An exploded list repeats its name.
        for pair in headers["cookie"][1].split(b";") if "cookie" in headers else ():
            if pair := pair.strip():
                own.setdefault(pair.partition(b"=")[0], []).append(pair)
        cookies |= own
    return {"cookie": (b"Cookie", b"; ".join(map(b"; ".join, cookies.values())))}


def no_reply() -> Reply:
    """The reply of a result that took no request of its own."""
    return Reply(200, {})


def document(reply: Reply, label: str) -> Any:
    """A successful reply as JSON. Markup is refused: it is a proxy's or a login's page."""
    body = reply.body
    if not isinstance(body, Attachment):
        return body
    if _MARKUP(body.data):
        raise DecodeError(
            f"{label}: the server answered {reply.status} with HTML or XML, not JSON;"
            " check the base URL and the credentials"
        )
    return attachment.to_json(body)
