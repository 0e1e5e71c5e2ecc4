"""MCP servers as sources of tools: their settings, and connections that reconnect."""

from __future__ import annotations

import asyncio
import importlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast
from urllib.parse import parse_qsl, urlsplit

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)
from pydantic_ai import AbstractToolset, RunContext
from pydantic_ai.toolsets import ToolsetTool

from ..runtime import secret_detection
from .errors import AgentError, ErrorContext, Report, error_text

if TYPE_CHECKING:
    from fastmcp.client.transports import ClientTransport
    from mcp.client import MCPMessage, SendNext
    from pydantic_ai.mcp import MCPToolset

_HeaderName = Annotated[str, StringConstraints(pattern=r"^[!-9;-~]+$")]
_KIND = AliasChoices("type", "transport")
# Blanking a shorter value, such as `1` or `true`, would only garble the message.
_MIN_SECRET_LENGTH = 6


class _ServerConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    timeout: float = Field(default=60, gt=0, allow_inf_nan=False)
    call_timeout: float = Field(default=300, gt=0, allow_inf_nan=False)

    def secrets(self) -> list[str]:
        """All that might be secret. It is hidden in errors."""
        raise NotImplementedError

    def credentials(self) -> list[str]:
        """What is named as a secret. It is hidden everywhere."""
        raise NotImplementedError

    def hide(self, text: str) -> str:
        """`text` without any of the secrets."""
        for secret in sorted(self.secrets(), key=len, reverse=True):
            if len(secret) >= _MIN_SECRET_LENGTH:
                text = text.replace(secret, "[hidden]")
        return text


class StdioServer(_ServerConfig):
    """A program that is spoken to over its standard input and output."""

    type: Literal["stdio"] = Field(default="stdio", validation_alias=_KIND)
    command: str = Field(min_length=1)
    args: list[str] = []
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: Path | None = None

    @field_validator("command", "args", mode="before")
    @classmethod
    def _paths_as_text(cls, value: object) -> object:
        if isinstance(value, list | tuple):
            return [cls._paths_as_text(item) for item in value]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def secrets(self) -> list[str]:
        return [*self.env.values(), *self.credentials()]

    def credentials(self) -> list[str]:
        named = secret_detection.in_settings(self.env.items())
        return [*named, *secret_detection.in_arguments(self.args)]


class HttpServer(_ServerConfig):
    """A server that is spoken to over HTTP."""

    type: Literal["http", "streamable-http", "sse"] | None = Field(
        default=None, validation_alias=_KIND
    )
    url: str = Field(repr=False)
    headers: dict[_HeaderName, str] = Field(default={}, repr=False)

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s/?#]\S*", url.strip()):
            raise ValueError("expected an http:// or https:// address")
        urlsplit(url)
        return url.strip()

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[ -~]*", value.strip()):
                raise ValueError(f"`{name}` must be one line of ASCII")
        return {name: value.strip() for name, value in headers.items()}

    @property
    def is_sse(self) -> bool:
        if self.type is None:
            return urlsplit(self.url).path.rstrip("/").endswith("/sse")
        return self.type == "sse"

    def secrets(self) -> list[str]:
        url, values = urlsplit(self.url), list(self.headers.values())
        tokens = [value.partition(" ")[2] for value in values]
        parameters = [value for _, value in parse_qsl(url.query)]
        return [*values, *tokens, *parameters, url.query, url.password or ""]

    def credentials(self) -> list[str]:
        named = secret_detection.in_settings(self.headers.items())
        return [*named, *secret_detection.in_url(self.url)]


def read_config(config: object) -> dict[str, StdioServer | HttpServer]:
    """Raises `AgentError` for a wrong shape, without quoting any value."""
    if not isinstance(config, Mapping):
        raise AgentError("mcp_servers: expected a mapping from names to servers")
    return {name: _server(name, each) for name, each in config.items()}


def _server(name: object, given: object) -> StdioServer | HttpServer:
    if not isinstance(name, str) or not name:
        raise AgentError("mcp_servers: each server's name must be text")
    if not isinstance(given, Mapping) or ("command" in given) == ("url" in given):
        raise AgentError(f"mcp_servers: `{name}` needs either `command` or `url`")
    try:
        return (HttpServer if "url" in given else StdioServer).model_validate(
            dict(given)
        )
    except ValidationError as error:
        fault = error.errors()[0]
    cause = fault["msg"].removeprefix("Value error, ")
    cause = (
        "not a setting of this server" if fault["type"] == "extra_forbidden" else cause
    )
    # Raised out here so that the first error, which quotes values, is not attached.
    raise AgentError(f"mcp_servers: `{name}`: `{fault['loc'][0]}`: {cause}")


FIRST_PAUSE = 2.0
MAX_PAUSE = 300.0


class McpConnection(AbstractToolset[None]):
    """A server's tools. While it is down there are none: that is reported once, and it is
    tried again in the background, after longer and longer pauses."""

    def __init__(
        self, name: str, server: StdioServer | HttpServer, report: Report
    ) -> None:
        self._name = name
        self._server = server
        self._report = report
        self._live: MCPToolset[None] | None = None
        self._tools: dict[str, ToolsetTool[None]] = {}
        self.listed: tuple[str, ...] = ()
        """The names of its tools, as of the last listing."""
        self._calls = 0
        self._task: asyncio.Task[None] | None = None
        self._closing = False
        self._holding = False
        self._pause = FIRST_PAUSE
        self._tried = asyncio.Event()
        self._dropped = asyncio.Event()

    @property
    def id(self) -> str:
        return self._name

    @property
    def connected(self) -> bool:
        return self._live is not None

    async def start(self) -> None:
        """Returns when the first attempt has ended, either way."""
        if self._task is None:
            self._closing, self._tried = False, asyncio.Event()
            # The client must be entered and left by one task, which callers are not.
            self._task = asyncio.create_task(self._keep(), name=f"mcp {self._name}")
            self._task.add_done_callback(lambda _: self._tried.set())
        await self._tried.wait()

    async def close(self) -> None:
        if (task := self._task) is None:
            return
        if not self._closing:
            self._closing, self._live = True, None
            self._dropped.set()
            # A client that is cancelled on its way out logs a stray traceback.
            if not self._holding:
                task.cancel()
        await asyncio.wait([task])
        self._task = None

    async def get_tools(self, ctx: RunContext[None]) -> dict[str, ToolsetTool[None]]:
        # Asking each time finds a death, and changes that a server does not announce.
        # One that is busy with a call may be unable to answer, and is left to finish.
        live = self._live
        if live is not None and not (self._calls and self._tools):
            try:
                async with asyncio.timeout(self._server.timeout):
                    self._tools = await live.get_tools(ctx)
                    self.listed = tuple(self._tools)
            except Exception as error:
                if live is self._live and not self._calls:
                    self._drop("stopped working", error)
        return dict(self._tools) if self._live else {}

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[None],
        tool: ToolsetTool[None],
    ) -> Any:
        """Any failure is an `AgentError` that holds no secret. No call is repeated."""
        if self._live is None:
            raise AgentError(f"MCP server `{self._name}` is not connected")
        self._calls += 1
        try:
            async with asyncio.timeout(self._server.call_timeout):
                return await self._live.call_tool(name, tool_args, ctx, tool)
        except Exception as error:
            failure = self._error(
                f"failed at `{name}`", error, self._server.call_timeout
            )
        finally:
            self._calls -= 1
        raise failure

    async def _keep(self) -> None:
        while not self._closing:
            try:
                await self._hold()
            except Exception as error:
                if not self._tried.is_set() and not self._closing:
                    self._drop("did not start", error)
            self._tried.set()
            if not self._closing:
                await asyncio.sleep(self._pause)
            self._pause = min(2 * self._pause, MAX_PAUSE)

    async def _hold(self) -> None:
        """Connects, and stays so until the connection is dropped."""
        from pydantic_ai.mcp import MCPToolset

        transport = _transport(self._server)
        toolset = MCPToolset[None](
            transport,
            id=self._name,
            cache_tools=False,
            tool_error_behavior="error",
            init_timeout=None,
            read_timeout=None,
        )
        try:
            async with asyncio.timeout(self._server.timeout) as limit, toolset:
                self.listed = tuple(tool.name for tool in await toolset.list_tools())
                limit.reschedule(None)
                self._live, self._tools = toolset, {}
                self._holding, self._pause = True, FIRST_PAUSE
                self._dropped = asyncio.Event()
                self._tried.set()
                await self._dropped.wait()
        finally:
            self._live, self._holding = None, False
            # Requests that are still in flight would keep the client open.
            closing = asyncio.ensure_future(toolset.client.close())  # type: ignore[no-untyped-call]
            try:
                await asyncio.wait([closing])
            finally:
                # `close` may cancel the first wait, and must still outlast the process.
                await asyncio.gather(closing, return_exceptions=True)

    def _drop(self, what: str, error: Exception) -> None:
        self._live = None
        self._dropped.set()
        failure = self._error(what, error, self._server.timeout)
        self._report(failure, ErrorContext("mcp", server=self._name))

    def _error(self, what: str, error: Exception, limit: float) -> AgentError:
        timed_out = isinstance(error, TimeoutError)
        cause = f"no answer in {limit:g} s" if timed_out else error_text(error)
        return AgentError(
            f"MCP server `{self._name}` {what}: {self._server.hide(cause)}"
        )


def _transport(server: StdioServer | HttpServer) -> ClientTransport:
    from fastmcp.client.transports import (
        SSETransport,
        StdioTransport,
        StreamableHttpTransport,
    )

    transport: Any
    if isinstance(server, HttpServer):
        kind = SSETransport if server.is_sse else StreamableHttpTransport
        transport = kind(server.url, headers=dict(server.headers))
    else:
        # The SDK adds to `env` only the variables that it holds safe, such as PATH.
        cwd = str(server.cwd) if server.cwd else None
        transport = StdioTransport(
            server.command, server.args, server.env, cwd, keep_alive=False
        )
    # fastmcp's client has no option for a session's middleware.
    transport.connect_session = partial(
        transport.connect_session, middleware=[_complete_schemas]
    )
    return cast("ClientTransport", transport)


async def _complete_schemas(
    message: MCPMessage[Any], call_next: SendNext
) -> dict[str, Any]:
    """The SDK refuses a whole list of tools if one lacks a schema of type `object`."""
    result = await call_next(message)
    for tool in result.get("tools", ()) if message.method == "tools/list" else ():
        schema = tool.get("inputSchema")
        given = schema.items() if isinstance(schema, dict) else ()
        kept = {key: value for key, value in given if value is not None}
        tool["inputSchema"] = kept | {"type": "object"}
    return result


@dataclass(frozen=True)
class McpServerInfo:
    """An MCP server's status. It omits the address and command, which can hold keys."""

    name: str
    transport: Literal["stdio", "http", "sse"]
    connected: bool
    tools: tuple[str, ...]


class McpServers:
    """One connection to each server, which all sessions share."""

    def __init__(self, config: Mapping[str, Mapping[str, Any]], report: Report) -> None:
        self._servers = read_config(config)
        self._report = report
        self._connections: dict[str, McpConnection] = {}

    async def start(self) -> None:
        """Connects to all at once. One that fails is reported, and tried again later."""
        if not self._servers:
            return
        # The MCP client takes seconds to import: only when needed, and off the loop.
        await asyncio.to_thread(importlib.import_module, "pydantic_ai.mcp")
        self._connections = self._connections or {
            name: McpConnection(name, server, self._report)
            for name, server in self._servers.items()
        }
        try:
            await asyncio.gather(*(each.start() for each in self._connections.values()))
        except asyncio.CancelledError:
            await self.close()
            raise

    async def close(self) -> None:
        """Ends every connection, and every process that was started."""
        await asyncio.gather(*(each.close() for each in self._connections.values()))

    def status(self) -> dict[str, McpServerInfo]:
        """Every configured server, by name. One that is down has no tools."""
        found = {}
        for name, server in self._servers.items():
            live = self._connections.get(name)
            tools = live.listed if live and live.connected else None
            transport: Literal["stdio", "http", "sse"] = "stdio"
            if isinstance(server, HttpServer):
                transport = "sse" if server.is_sse else "http"
            found[name] = McpServerInfo(name, transport, tools is not None, tools or ())
        return found

    def credentials(self) -> list[str]:
        return [key for each in self._servers.values() for key in each.credentials()]

    def toolsets(self) -> dict[str, AbstractToolset[None]]:
        """The servers that are connected now, by name, in the order given."""
        return {
            name: each for name, each in self._connections.items() if each.connected
        }
