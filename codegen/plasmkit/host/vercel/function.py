"""The ASGI application that Vercel runs, around the ordinary server in function mode.

The server starts at the first request and not in the lifespan, because the credentials
for Blob and the AI Gateway arrive in a request's header.
"""

from __future__ import annotations

import asyncio
import contextvars
import logging
import os
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from ...agent.project.environment import database_url, env_var
from ...errors import ArgumentError, PlasmError
from ...tools.http_guard import parse_tokens
from ...vercel_oidc import HEADER, accept_oidc_header
from ..application import create_app
from ..routes import JsonReply

_log = logging.getLogger("plasmkit.host")


class VercelFunction:
    """Answers 503 until the server has started. Each request tries to start it."""

    def __init__(self, root: Path, *, max_duration: int) -> None:
        # Vercel sets this only for projects that expose its system variables.
        os.environ.setdefault("VERCEL", "1")
        # Vercel's runtime logs at INFO, where this library prints URLs and keys in them.
        logging.getLogger("httpx2").setLevel(logging.WARNING)
        self._root, self._max_duration = root, max_duration
        self._started: asyncio.Future[Starlette | None] | None = None
        self._server: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        accept_oidc_header(Headers(scope=scope).get(HEADER))
        if self._started is None:
            self._started = asyncio.get_running_loop().create_future()
            # Vercel's packages keep a request's token in the context, where it would expire.
            self._server = asyncio.create_task(
                self._serve(self._started), context=contextvars.Context()
            )
        if (app := await asyncio.shield(self._started)) is not None:
            return await app(_as_sent(scope), receive, send)
        advice = "The agent could not start. The function's log says why."
        reply = JsonReply({"error": "not_started", "message": advice}, 503)
        await reply(scope, receive, send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self._stop.set()
        if self._server is not None:
            await self._server
        await send({"type": "lifespan.shutdown.complete"})

    async def _serve(self, started: asyncio.Future[Starlette | None]) -> None:
        try:
            app = self._create_app()
            async with app.router.lifespan_context(app):
                for problem in app.state.node.agent.project.problems:
                    _log.warning("%s", problem)
                if app.state.node.agent.project.schedules and not env_var(
                    "CRON_SECRET"
                ):
                    _log.warning("no schedule will run until CRON_SECRET is set")
                started.set_result(app)
                await self._stop.wait()
        except Exception as error:
            expected = isinstance(error, PlasmError)
            _log.error("the agent cannot run: %s", error, exc_info=not expected)
        finally:
            self._started = None
            if not started.done():
                started.set_result(None)

    def _create_app(self) -> Starlette:
        if not (text := env_var("PLASM_TOKENS")):
            raise ArgumentError(
                "a deployment is public, so it needs bearer tokens: set PLASM_TOKENS"
                " to `TOKEN: TENANT` lines, or to a JSON object of the same"
            )
        tokens = parse_tokens(text, "PLASM_TOKENS", loopback=False)
        if (database_url() or "sqlite").startswith("sqlite"):
            raise ArgumentError(
                "a function's files are lost, and each instance has its own:"
                " set PLASM_STATE_BACKEND to blob, kv or postgres"
            )
        if not (env_var("PLASM_ARCHIVE_BACKEND") or env_var("PLASM_ARCHIVE_URL")):
            if env_var("BLOB_STORE_ID") or env_var("BLOB_READ_WRITE_TOKEN"):
                os.environ["PLASM_ARCHIVE_BACKEND"] = "vercel"
            else:
                _log.warning("no Blob store is connected, so archives will be lost")
        return create_app(
            self._root,
            tokens=tokens,
            loopback=False,
            function=True,
            max_duration=self._max_duration,
        )


def _as_sent(scope: Scope) -> Scope:
    """The request as its caller addressed it, without the deployment's credential."""
    headers = Headers(scope=scope).mutablecopy()
    del headers[HEADER]
    if host := headers.get("x-forwarded-host"):
        headers["host"] = host
    scheme = "http" if headers.get("x-forwarded-proto") == "http" else "https"
    return {**scope, "headers": headers.raw, "scheme": scheme}
