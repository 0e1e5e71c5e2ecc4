"""The operator's routes."""

from __future__ import annotations

from starlette.requests import Request
from starlette.routing import Route

from .._routes.replies import Reply


async def _health(request: Request) -> Reply:
    return Reply({"status": "ok"})


routes = [Route("/operator/health", _health)]
