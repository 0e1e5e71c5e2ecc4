"""Serving over stdio, and over streamable HTTP."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

from .._guard import App, Guard, Message, Receive, Send, tenant_of

PATH = "/mcp"
_GRACE_SECONDS = 30


def serve_stdio(server: Server[Any]) -> None:
    """Until stdin closes. Meanwhile the SDK sends anything else printed to stderr."""

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


def http_app(
    server: Server[Any], tokens: Mapping[str, str] | None, *, loopback: bool
) -> App:
    left_to_guard = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(
        streamable_http_path=PATH, transport_security=left_to_guard
    )

    async def as_tenant(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # The SDK then keeps each of its own sessions to the tenant that opened it,
            # so nobody else can answer a question that was asked there.
            access = AccessToken(token="", client_id=tenant_of(scope), scopes=[])
            scope["user"] = AuthenticatedUser(access)
        await app(scope, receive, send)

    return Guard(as_tenant, tokens=tokens, loopback=loopback)


def serve_http(app: App, listener: socket.socket) -> None:
    """Until a signal, which is raised again once the calls in progress have ended."""
    import uvicorn

    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    uvicorn.Server(config).run([listener])
