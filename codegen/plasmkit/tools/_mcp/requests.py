"""What every handler needs of a request and its reply."""

from __future__ import annotations

from typing import Any, TypeAlias

from mcp.server import ServerRequestContext

from .._guard import LOCAL_TENANT, tenant_of

Context: TypeAlias = ServerRequestContext[Any, Any]


def tenant(context: Context) -> str:
    return LOCAL_TENANT if context.request is None else tenant_of(context.request.scope)


def sendable(text: str) -> str:
    """An API's JSON can hold half a surrogate pair, which would stop the SDK's writer."""
    return text.encode(errors="backslashreplace").decode()
