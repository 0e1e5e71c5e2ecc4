"""`create_app`: the routes and the token check, around one `ServerNode`."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount

from ..agent.project.environment import load_env
from ..agent.project.roots import find_roots
from ..errors import ArgumentError
from ..tools.http_guard import MAX_BODY_BYTES, Guard, Message
from ..tools.store.records import StateError
from .node import ServerNode
from .operator.routes import routes as operator_routes
from .routes import (
    CRON_PREFIX,
    CRON_ROUTES,
    HEALTH_PATH,
    SESSION_ROUTES,
    STATUS_ROUTES,
    Channels,
    HttpError,
    is_public,
    on_http_error,
    on_no_route,
    on_state_error,
)


def create_app(
    root: str | os.PathLike[str] | None = None,
    *,
    tokens: Mapping[str, str] | None = None,
    loopback: bool = True,
    dev: bool = False,
    timers: bool = True,
    max_turns: int = 32,
    max_body_bytes: int = MAX_BODY_BYTES,
    function: bool = False,
    max_duration: float = 300,
) -> Starlette:
    """The server of the project at `root`. Its lifespan must run.

    `tokens` maps bearer tokens to tenants; to answer more than `loopback`, it needs them.
    With `dev` it builds stale clients. Without `timers`, only the cron route fires
    schedules. This node runs `max_turns` turns at once.

    As a serverless `function`, it runs each turn inside its request, for less than
    `max_duration` seconds, and keeps its own files in a temporary folder.
    """
    if not loopback and not tokens:
        raise ArgumentError("a server that is reached beyond loopback needs tokens")
    if max_turns < 1 or max_body_bytes < 1:
        raise ArgumentError("max_turns and max_body_bytes start at 1")
    roots = find_roots(None if root is None else Path(root))
    load_env(roots)
    scratch = TemporaryDirectory(prefix="plasmkit-") if function else None
    node = ServerNode(
        roots._replace(scratch=Path(scratch.name)) if scratch else roots,
        dev=dev,
        timers=timers,
        max_turns=max_turns,
        function=function,
        max_duration=max_duration,
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with node.running():
            yield

    def needs_no_token(scope: Message) -> bool:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        own = path == HEALTH_PATH or path.startswith(CRON_PREFIX)
        return own or is_public(node, scope)

    guard = Middleware(
        Guard,
        tokens=tokens,
        loopback=loopback,
        max_body_bytes=max_body_bytes,
        exempt=needs_no_token,
    )
    app = Starlette(
        routes=[
            *STATUS_ROUTES,
            *SESSION_ROUTES,
            *CRON_ROUTES,
            *operator_routes,
            Mount("", Channels(node)),
        ],
        middleware=[guard],
        exception_handlers={
            HttpError: on_http_error,
            HTTPException: on_no_route,
            StateError: on_state_error,
        },
        lifespan=lifespan,
    )
    app.state.node, app.state.scratch = node, scratch
    return app
