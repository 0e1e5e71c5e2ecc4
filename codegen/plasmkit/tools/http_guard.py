"""ASGI middleware that checks origin, bearer token and body size, and its tokens file."""

from __future__ import annotations

import base64
import hashlib
import hmac
import ipaddress
import json
import re
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import yaml

from ..errors import ArgumentError
from ..loopback import is_loopback

Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Message, Receive, Send], Awaitable[None]]

LOCAL_TENANT = "local"
MAX_BODY_BYTES = 4 * 1024 * 1024
_TENANT = "plasmkit.tenant"
_SCHEMES = "http", "https"
_PAGES = "/operator/"


def tenant_of(scope: Mapping[str, Any]) -> str:
    """The tenant of a request that a `Guard` let in."""
    tenant: str = scope[_TENANT]
    return tenant


class _Refusal(Exception):
    def __init__(self, status: int, error: str, message: str) -> None:
        self.status, self.body = status, {"error": error, "message": message}


class Guard:
    """Lets a request through to `app` with its tenant, and without its `Authorization`.

    `tokens` maps bearer tokens to tenants. Without it everyone is the local tenant, which
    only a server on `loopback` may allow. There, `Host` and any `Origin` must be loopback
    too. Elsewhere the server's names are unknown, so an `Origin` must match the `Host`.
    A request that is `exempt` needs no token, and keeps its `Authorization`.
    To read the operator's pages, a browser may give a token as a Basic password.
    """

    def __init__(
        self,
        app: App,
        *,
        tokens: Mapping[str, str] | None = None,
        loopback: bool = True,
        max_body_bytes: int = MAX_BODY_BYTES,
        exempt: Callable[[Message], bool] = lambda scope: False,
    ) -> None:
        if tokens is None and not loopback:
            raise ValueError("a server beyond loopback needs tokens")
        self._app, self._loopback, self._limit = app, loopback, max_body_bytes
        self._open, self._exempt = tokens is None, exempt
        self._tenants = [(_digest(t), tenant) for t, tenant in (tokens or {}).items()]

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        try:
            self._check_site(scope)
            exempt = self._exempt(scope)
            tenant = LOCAL_TENANT if exempt else self._tenant(scope)
            body = await self._body(scope, receive)
        except _Refusal as refusal:
            return await _refuse(refusal, scope, send)
        if body is None:
            return None
        unread = [{"type": "http.request", "body": body, "more_body": False}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        headers = [
            pair for pair in scope["headers"] if exempt or pair[0] != b"authorization"
        ]
        await self._app({**scope, "headers": headers, _TENANT: tenant}, replay, send)

    def _check_site(self, scope: Message) -> None:
        """Keeps out web pages, those whose name is made to resolve to loopback too."""
        host, origin = _header(scope, b"host") or "", _header(scope, b"origin")
        if self._loopback and not _names_loopback(f"http://{host}"):
            raise _Refusal(421, "bad_host", "Host must be a loopback address.")
        if origin is None:
            return
        if self._loopback:
            allowed = _names_loopback(origin)
        else:
            allowed = origin.lower() in (f"{s}://{host.lower()}" for s in _SCHEMES)
        if not allowed:
            raise _Refusal(403, "bad_origin", "Other sites may not call this server.")

    def _tenant(self, scope: Message) -> str:
        if self._open:
            # Someone else's ASGI server may listen more widely than we were told.
            if _is_remote(scope.get("server")):
                raise _Refusal(
                    403,
                    "tokens_required",
                    "This server has no tokens, so it answers only on loopback.",
                )
            return LOCAL_TENANT
        scheme, _, token = (_header(scope, b"authorization") or "").partition(" ")
        if scheme.lower() == "basic" and _reads_pages(scope):
            scheme, token = "bearer", _password(token)
        given = _digest(token.strip())
        # Digests are of one length and all are compared, so the time tells nothing.
        found = [t for known, t in self._tenants if hmac.compare_digest(known, given)]
        if scheme.lower() != "bearer" or not found:
            advice = "Send `Authorization: Bearer TOKEN` with a known token."
            raise _Refusal(401, "unauthorized", advice)
        return found[0]

    async def _body(self, scope: Message, receive: Receive) -> bytes | None:
        """None if the client left before it had sent it all."""
        too_large = _Refusal(413, "too_large", f"The limit is {self._limit:,} bytes.")
        declared = _header(scope, b"content-length") or ""
        if declared.isdecimal() and float(declared) > self._limit:
            raise too_large
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > self._limit:
                raise too_large
            if not message.get("more_body"):
                return bytes(body)
        return None


def _header(scope: Message, name: bytes) -> str | None:
    values = [value for key, value in scope["headers"] if key == name]
    if len(values) > 1:
        raise _Refusal(400, "repeated_header", f"Send {name.decode()} only once.")
    return values[0].decode("latin-1") if values else None


def _reads_pages(scope: Message) -> bool:
    """A browser repeats a password unasked, so one must be good for nothing else."""
    path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
    return scope.get("method") in ("GET", "HEAD") and f"{path}/".startswith(_PAGES)


def _password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""


def _is_remote(address: Sequence[Any] | None) -> bool:
    """A Unix socket or a test's transport has no IP address."""
    try:
        ip = ipaddress.ip_address(address[0] if address else "")
    except ValueError:
        return False
    return not (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def _names_loopback(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    bare = url.partition("://")[2] == parts.netloc and "@" not in url
    return bare and parts.scheme in _SCHEMES and is_loopback(parts.hostname or "")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


async def _refuse(refusal: _Refusal, scope: Message, send: Send) -> None:
    body, status = json.dumps(refusal.body).encode(), refusal.status
    headers = [
        (b"content-type", b"application/json"),
        (b"content-length", b"%d" % len(body)),
    ]
    if status == 401:
        headers.append((b"www-authenticate", b"Bearer"))
        if _reads_pages(scope):
            headers.append((b"www-authenticate", b'Basic realm="plasmkit"'))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


MIN_PUBLIC_TOKEN_LENGTH = 16
_VERSION = "1"  # The key `version` may be left out, and is never a token.
_TOKEN = re.compile(r"[!-~]+").fullmatch
_SHAPE = "expected `TOKEN: TENANT` on each line, or a JSON object of the same"


def read_tokens(path: Path, *, loopback: bool) -> dict[str, str]:
    """Tenants by token. An `ArgumentError` gives a mistake's line, and never a token."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        problem = f"cannot read the tokens: {error.strerror}"
        raise ArgumentError(f"{path}: {problem}") from None
    except UnicodeDecodeError:
        text = "\0"  # YAML refuses this as it does other text that is not UTF-8.
    return parse_tokens(text, str(path), loopback=loopback)


def parse_tokens(text: str, source: str, *, loopback: bool) -> dict[str, str]:
    """The same for a file's text. `source` names it in errors."""

    def mistake(problem: str, line: int | None = None) -> ArgumentError:
        return ArgumentError(
            f"{source}{'' if line is None else f':{line + 1}'}: {problem}"
        )

    try:
        # JSON may be indented with tabs, which YAML does not allow.
        root = yaml.compose(text.expandtabs(1), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise mistake(_SHAPE, mark.line if mark else None) from None
    except yaml.YAMLError:
        raise mistake("this is not UTF-8 text; save it as UTF-8") from None
    if root is not None and root.value and not isinstance(root, yaml.MappingNode):
        raise mistake(_SHAPE, root.start_mark.line)
    entries = []
    for key, value in root.value if root else ():
        if key.value != "version":
            entries.append((key, value))
        elif value.value != _VERSION:
            newer = f"`version` must be {_VERSION}; a later one needs a newer plasmkit"
            raise mistake(newer, key.start_mark.line)
    if not entries:
        raise mistake(f"there are no tokens; {_SHAPE}")

    tenants: dict[str, str] = {}
    for key, value in entries:
        token, tenant, line = key.value, value.value, key.start_mark.line
        if not (isinstance(token, str) and isinstance(tenant, str)):
            raise mistake(_SHAPE, line)
        if not _TOKEN(token):
            raise mistake("a token is printable ASCII, without spaces", line)
        if token in tenants:
            raise mistake("this token is listed twice", line)
        if not loopback and len(token) < MIN_PUBLIC_TOKEN_LENGTH:
            least = f"at least {MIN_PUBLIC_TOKEN_LENGTH} characters"
            raise mistake(f"beyond loopback, a token needs {least}", line)
        if not (tenant.strip() and tenant.isprintable() and len(tenant) <= 200):
            raise mistake("a tenant is a name of 1 to 200 printable characters", line)
        tenants[token] = tenant.strip()
    return tenants
