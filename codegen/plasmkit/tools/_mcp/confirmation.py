"""Asking the person before a plan writes.

The answer travels in the protocol, beside the tool's arguments, so a model cannot give it.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from anyio.to_thread import run_sync
from mcp import MCPError, types
from mcp.types.version import is_version_at_least

from .._result import Approval, ToolResult
from .requests import Context, sendable, tenant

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
    question = sendable(f"Allow these writes?\n\n{approval.text}")
    if is_version_at_least(context.protocol_version, _ASKS_BY_RESULT):
        # An answer counts only for the call and the words that it was given to. This
        # needs no key, so it holds across a restart: the client speaks for the person.
        asked = json.dumps([tenant(context), call.arguments, question], sort_keys=True)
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
            return await run_sync(approval.approve)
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
