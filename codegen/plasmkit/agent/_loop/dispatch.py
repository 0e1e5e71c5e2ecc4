"""The one toolset of a turn. Each call goes through it, and is recorded as it ends."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic_ai import AbstractToolset, FunctionToolset, RunContext, Tool
from pydantic_ai.exceptions import ApprovalRequired, ModelRetry, ToolFailed
from pydantic_ai.messages import ToolCallPart, ToolReturn, ToolReturnPart
from pydantic_ai.toolsets import ToolsetTool
from pydantic_core import to_jsonable_python

from .. import _log
from .._errors import ErrorContext, words
from .._state import Turn
from . import record
from .offer import Offered, offer
from .outlets import Halt, Outlets

if TYPE_CHECKING:
    from .._agent import Profile

MOST_RETRIES = 1_000_000
"""Wrong arguments cost a step, so the step limit is the only one needed."""


class Dispatcher(AbstractToolset[Any]):
    def __init__(
        self,
        profile: Profile,
        session_id: str,
        turn: Turn,
        outlets: Outlets,
        built_in: Sequence[Tool[Any]],
        catalog: Sequence[Tool[Any]],
    ) -> None:
        self._profile, self._session_id = profile, session_id
        self._turn, self._outlets = turn, outlets
        lister = Tool(self._list_tools, name="list_tools")
        self._built_in = FunctionToolset([lister, *built_in])
        self._local = [FunctionToolset(catalog), *profile.parts.toolsets]
        self._entered = AsyncExitStack()
        self.offered: dict[str, Offered] = {}

    @property
    def id(self) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        self._local = [await toolset.for_run(ctx) for toolset in self._local]
        return self

    async def __aenter__(self) -> Self:
        for toolset in list(self._local):
            try:
                await self._entered.enter_async_context(toolset)
            except Exception as error:
                self._local.remove(toolset)
                self._profile.parts.report(error, ErrorContext("tool"))
        return self

    async def __aexit__(self, *_: Any) -> None:
        await self._entered.aclose()

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        self.offered = await offer(self._profile, self._built_in, self._local, ctx)
        return {
            # Approval is ours to ask for, since the answer may come after a restart.
            name: ToolsetTool(
                toolset=self,
                tool_def=replace(tool.tool_def, name=name, kind="function"),
                max_retries=MOST_RETRIES,
                args_validator=tool.args_validator,
                args_validator_func=tool.args_validator_func,
            )
            for name, (_, _, tool, _) in self.offered.items()
        }

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[Any],
        tool: ToolsetTool[Any],
    ) -> Any:
        """A call that ended before the turn was interrupted is not made again."""
        turn, extra = self._turn, None
        [call] = (
            c for c in record.open_calls(turn) if c.tool_call_id == ctx.tool_call_id
        )
        if (part := turn.results.get(call.tool_call_id)) is None:
            try:
                result = await self._call(call, tool_args, ctx)
                part, extra = _recorded(call, result), result.content
            except (ApprovalRequired, Halt):
                raise
            except Exception as error:
                text = self._failure(name, error)
                part = ToolReturnPart(name, text, call.tool_call_id, outcome="failed")
            turn.results[call.tool_call_id] = part
            await self._outlets.emit(result_event(turn, call, part))
            await self._outlets.checkpoint()
        if part.outcome == "failed":
            raise ToolFailed(str(part.content))
        return ToolReturn(part.content, content=extra, metadata=part.metadata)

    async def _call(
        self, call: ToolCallPart, arguments: dict[str, Any], ctx: RunContext[Any]
    ) -> ToolReturn[Any]:
        toolset, own, tool, _ = self.offered[call.tool_name]
        turn, id = self._turn, call.tool_call_id
        ctx = replace(ctx, tool_name=own)
        try:
            if tool.tool_def.kind == "unapproved":
                raise ApprovalRequired
            result = await toolset.call_tool(own, arguments, ctx, tool)
        except ApprovalRequired:
            if toolset in (self._built_in, self._local[0]):
                raise  # These have put their own questions.
            if not record.decision(turn, id, call.tool_name, written(call)):
                raise ToolFailed("The person declined this call.") from None
            ctx = replace(ctx, tool_call_approved=True)
            result = await toolset.call_tool(own, arguments, ctx, tool)
        return result if isinstance(result, ToolReturn) else ToolReturn(result)

    def _failure(self, name: str, error: Exception) -> str:
        server = self.offered[name].server
        meant = isinstance(error, ToolFailed | ModelRetry)
        if server is not None or not meant:
            context = ErrorContext(
                "tool" if server is None else "mcp",
                server=server,
                tool=name,
                session_id=self._session_id,
            )
            self._profile.parts.report(error, context)
        return str(error) if meant else words(error)

    async def _list_tools(self) -> list[dict[str, str]]:
        """List the tools that you can call now."""
        return [
            {
                "name": name,
                "description": (each.tool.tool_def.description or "").partition("\n")[
                    0
                ],
            }
            for name, each in self.offered.items()
        ]


def _recorded(call: ToolCallPart, result: ToolReturn[Any]) -> ToolReturnPart:
    """A copy that can be saved, and that the tool cannot change later."""
    part = ToolReturnPart(call.tool_name, result.return_value, call.tool_call_id)
    if not part.files:
        part.content = _plain(part.content)
    part.metadata = _plain(result.metadata)
    return part


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null")


def written(call: ToolCallPart) -> str:
    return f"{call.tool_name}({json.dumps(call.args_as_dict(), ensure_ascii=False)})"


def result_event(
    turn: Turn, call: ToolCallPart, part: ToolReturnPart
) -> _log.ToolResult:
    notes = part.metadata if isinstance(part.metadata, dict) else {}
    ours = notes if "teaches" in notes else {}
    failed = part.outcome != "success" or ours.get("failed")
    return _log.ToolResult(
        turn.id,
        part.model_response_str(wrap_if_error=False),
        call.tool_call_id,
        call.tool_name,
        call.args_as_dict(),
        ours.get("facts", {}),
        "tool-error" if failed else "tool-result",
    )
