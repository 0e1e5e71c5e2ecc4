"""Serves a toolbox over MCP, on stdio or streamable HTTP.

A person's confirmation of a write travels in the protocol, not in the tool's arguments,
so a model cannot forge it.
"""

from __future__ import annotations

import asyncio
import hashlib
import itertools
import json
import socket
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import anyio
from anyio.to_thread import run_sync
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types.version import is_version_at_least

from ..errors import PlasmError
from ..terminal import plural
from ..values.documents import dumps
from ..version import VERSION
from .connections import WATCHED_TRAFFIC
from .definitions import Approval, ToolDefinition, ToolResult
from .http_guard import LOCAL_TENANT, App, Guard, Message, Receive, Send, tenant_of
from .toolbox import Toolbox

if TYPE_CHECKING:
    from ..runtime.program.traffic import RequestTracker

Context: TypeAlias = ServerRequestContext[Any, Any]


def _tenant(context: Context) -> str:
    return LOCAL_TENANT if context.request is None else tenant_of(context.request.scope)


def _sendable(text: str) -> str:
    """An API's JSON can hold half a surrogate pair, which would stop the SDK's writer."""
    return text.encode(errors="backslashreplace").decode()


PROGRESS_SECONDS = 1.0


async def _with_progress(
    context: Context, call: Callable[[], ToolResult]
) -> ToolResult:
    """Makes a call in a thread, and tells a client that asked how it is getting on."""
    traffic: list[RequestTracker] = []

    def watched() -> ToolResult:
        WATCHED_TRAFFIC.set(traffic)  # The thread has its own copy of the context.
        return call()

    async def report() -> None:
        # Progress must rise with each report, also while one slow request is waited for.
        for tick in itertools.count(1):
            await anyio.sleep(PROGRESS_SECONDS)
            sent = plural(sum(each.sent for each in traffic), "request")
            await context.session.report_progress(tick, None, f"{sent} sent")

    reporter = asyncio.create_task(report())
    try:
        return await run_sync(watched)
    finally:
        reporter.cancel()
        # A report that could not be sent must not cost the caller the result.
        await asyncio.gather(reporter, return_exceptions=True)


_RUNS = "plasm://runs/"
_JSON = "application/json"


def make_server(toolbox: Toolbox, *, confirm_writes: bool = False) -> Server[Any]:
    """The SDK's low-level server, which leaves checking arguments to the toolbox.

    With `confirm_writes`, the toolbox must have been given that option too.
    """

    async def answer(
        context: Context, call: types.CallToolRequestParams
    ) -> ToolResult | types.InputRequiredResult:
        who, given = _tenant(context), (call.name, call.arguments or {})
        if confirm_writes:
            approval = await run_sync(partial(toolbox.approval, *given, tenant=who))
            if approval is not None:
                return await confirm(approval, context, call)
        return await _with_progress(context, partial(toolbox.call, *given, tenant=who))

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(_tool, toolbox.definitions)])

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            result = await answer(context, call)
        except PlasmError as error:  # Such as a database that is down.
            result = ToolResult(str(error), is_error=True)
        if not isinstance(result, ToolResult):
            return result
        text = types.TextContent(text=_sendable(result.text))
        return types.CallToolResult(content=[text], is_error=result.is_error)

    async def read_run(
        context: Context, asked: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        record = None
        if asked.uri.startswith(_RUNS):
            find = partial(toolbox.archived, tenant=_tenant(context))
            try:
                record = await run_sync(find, asked.uri.removeprefix(_RUNS))
            except PlasmError as error:
                raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        if record is None:
            raise MCPError(types.INVALID_PARAMS, "There is no such run.")
        text = _sendable(dumps(record, separators=(", ", ": ")))
        content = types.TextResourceContents(uri=asked.uri, mime_type=_JSON, text=text)
        return types.ReadResourceResult(contents=[content])

    return Server(
        "plasmkit",
        version=VERSION,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_templates,
        on_read_resource=read_run,
    )


def _tool(definition: ToolDefinition) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=definition.read_only, destructive_hint=definition.destructive
    )
    return types.Tool(
        name=definition.name,
        description=definition.description,
        input_schema=definition.parameters,
        annotations=hints,
    )


async def _list_resources(context: Context, _: object) -> types.ListResourcesResult:
    """Runs are found by the id in a result."""
    return types.ListResourcesResult(resources=[])


async def _list_templates(
    context: Context, _: object
) -> types.ListResourceTemplatesResult:
    template = types.ResourceTemplate(
        name="run",
        uri_template=_RUNS + "{run_id}",
        description="The record of a run, with every value whole.",
        mime_type=_JSON,
    )
    return types.ListResourceTemplatesResult(resource_templates=[template])


# From this version on a server sends no requests: it returns its question, and the client
# repeats the call with the answer.
_ASKS_BY_RESULT = "2026-07-28"
_KEY = "confirm"
_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}

_CANNOT_ASK = (
    "Nothing was sent. This server asks a person before each write (--confirm-writes),"
    " and this MCP client does not support elicitation. Tell the user; do not retry."
)
_UNANSWERED = (
    "Nothing was sent: the person did not confirm this plan."
    " Run it again only if they ask you to."
)


async def confirm(
    approval: Approval, context: Context, call: types.CallToolRequestParams
) -> ToolResult | types.InputRequiredResult:
    """Runs the plan if the person accepts, and ends it if they decline. Else it waits."""
    if not _can_ask(context):
        return ToolResult(_CANNOT_ASK, is_error=True)
    question = _sendable(f"Allow these writes?\n\n{approval.text}")
    if is_version_at_least(context.protocol_version, _ASKS_BY_RESULT):
        # An answer counts only for the call and the words that it was given to. This
        # needs no key, so it holds across a restart: the client speaks for the person.
        asked = json.dumps([_tenant(context), call.arguments, question], sort_keys=True)
        state = hashlib.sha256(asked.encode()).hexdigest()
        answer = (call.input_responses or {}).get(_KEY)
        if call.request_state != state or answer is None:
            return _question(question, state)
    else:
        try:
            answer = await context.session.elicit_form(
                question, _NO_FIELDS, context.request_id
            )
        except (MCPError, ValueError):
            answer = None

    match answer:
        case types.ElicitResult(action="accept"):
            return await _with_progress(context, approval.approve)
        case types.ElicitResult(action="decline"):
            return await run_sync(approval.decline)
    return ToolResult(_UNANSWERED, is_error=True)


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    if capabilities is None or (modes := capabilities.elicitation) is None:
        return False
    return modes.form is not None or modes.url is None  # Naming no mode means forms.


def _question(text: str, state: str) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=text, requested_schema=_NO_FIELDS)
    return types.InputRequiredResult(
        input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=state
    )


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
