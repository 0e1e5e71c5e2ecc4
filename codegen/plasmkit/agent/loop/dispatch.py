"""Chooses the tools that a step offers, and runs each call: approval, redaction, recording."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pydantic_ai import AbstractToolset, FunctionToolset, RunContext, Tool
from pydantic_ai.exceptions import ApprovalRequired, ModelRetry, ToolFailed
from pydantic_ai.messages import (
    InstructionPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
)
from pydantic_ai.toolsets import ToolsetTool

from .. import events
from ..errors import AgentError, ErrorContext, error_text
from ..runtime_state import Profile
from ..session_state import Turn
from ..toolsets import ActiveToolsets
from . import record
from .event_sinks import EventSinks, SinkFailed
from .record import sanitize_result, sanitize_text
from .redaction import Redaction, changed_part

DELEGATE_TOOL = "delegate_subagent"
BUILT_IN = ("list_tools", "list_skills", "use_skills", "read_skill", DELEGATE_TOOL)
"""An agent's whitelist does not apply to these, and no other tool may take their names."""


class OfferedTool(NamedTuple):
    """`name` is the tool's own, and `server` its MCP server's."""

    toolset: AbstractToolset[Any]
    name: str
    tool: ToolsetTool[Any]
    server: str | None


async def select_tools(
    profile: Profile,
    built_in: AbstractToolset[Any],
    local: Sequence[AbstractToolset[Any]],
    ctx: RunContext[Any],
) -> dict[str, OfferedTool]:
    """The tools of a step, by name.

    Name clashes are settled before the whitelist applies, so all agents agree on names.
    """
    shared, found = profile.shared, dict[str, OfferedTool]()
    sources: list[tuple[str | None, AbstractToolset[Any]]] = [(None, t) for t in local]
    sources += shared.mcp.toolsets().items()
    asked = (toolset.get_tools(ctx) for _, toolset in sources)
    lists = await asyncio.gather(*asked, return_exceptions=True)
    for (server, toolset), tools in zip(sources, lists, strict=True):
        context = ErrorContext("tool" if server is None else "mcp", server=server)
        if isinstance(tools, BaseException):
            if not isinstance(tools, Exception):
                raise tools
            shared.report(tools, context)
            continue
        # A server may list them in any order, and a new order would miss the cache.
        for own in tools if server is None else sorted(tools):
            tool = tools[own]
            name = own
            if own in found or own in BUILT_IN:
                name = _qualified(server or toolset.id or "other", own)
                if (clash := (name, own)) not in shared.clashes:
                    shared.clashes.add(clash)
                    fate = "left out" if name in found else f"offered as `{name}`"
                    problem = f"two tools are called `{own}`; the later is {fate}"
                    shared.report(AgentError(problem), context)
            found.setdefault(name, OfferedTool(toolset, own, tool, server))
    ours = await built_in.get_tools(ctx)
    return {
        name: OfferedTool(built_in, name, tool, None) for name, tool in ours.items()
    } | {name: each for name, each in found.items() if profile.allows_tool(name)}


def _qualified(source: str, name: str) -> str:
    plain = "".join(c if c.isascii() and c.isalnum() else "_" for c in source)
    return f"{plain[:20]}_{name}"


MAX_RETRIES = 1_000_000
"""Wrong arguments cost a step, so the step limit is the only one needed."""


class Dispatcher(AbstractToolset[Any]):
    """The one toolset of a turn. Every call goes through it, and is recorded as it ends."""

    def __init__(
        self,
        profile: Profile,
        session_id: str,
        turn: Turn,
        sinks: EventSinks,
        built_in: Sequence[Tool[Any]],
        catalog: Sequence[Tool[Any]],
        redaction: Redaction,
    ) -> None:
        self._redaction = redaction
        self._profile, self._session_id = profile, session_id
        self._turn, self._sinks = turn, sinks
        self._built_in = FunctionToolset([_LIST_TOOLS, *built_in])
        self._catalog = FunctionToolset(catalog)
        context = ErrorContext("tool", session_id=session_id)
        self._own = ActiveToolsets(
            [profile.session_tools, *profile.shared.toolsets],
            lambda error: profile.shared.report(error, context),
        )
        self.offered: dict[str, OfferedTool] = {}

    @property
    def id(self) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        await self._own.for_run(ctx)
        return self

    async def for_run_step(self, ctx: RunContext[Any]) -> Self:
        await self._own.for_step(ctx)
        return self

    async def __aenter__(self) -> Self:
        await self._own.enter()
        return self

    async def __aexit__(self, *_: Any) -> None:
        await self._own.leave()

    async def get_instructions(
        self, ctx: RunContext[Any]
    ) -> list[str | InstructionPart]:
        offered = [each.toolset for each in self.offered.values()]
        hide = self._redaction.hide_in_text
        return [
            (
                hide(each)
                if isinstance(each, str)
                else replace(each, content=hide(each.content))
            )
            for each in await self._own.instructions(ctx, offered)
        ]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        local = [self._catalog, *self._own.live]
        self.offered = await select_tools(self._profile, self._built_in, local, ctx)
        secrets = self._profile.shared.secrets
        return {
            # Approval is ours to ask for, since the answer may come after a restart.
            name: ToolsetTool(
                toolset=self,
                tool_def=replace(
                    tool.tool_def,
                    name=name,
                    kind="function",
                    description=secrets.hide_in(tool.tool_def.description),
                    parameters_json_schema=secrets.hide_in(
                        tool.tool_def.parameters_json_schema
                    ),
                ),
                max_retries=MAX_RETRIES,
                args_validator=tool.args_validator,
            )
            for name, (_, _, tool, _) in self.offered.items()
        }

    def arguments(self, call: ToolCallPart, given: Any) -> Any:
        """The application's and MCP servers' tools get the secrets that a call refers to.

        Ours store what they are given, so they keep the references.
        """
        secrets, toolset = self._redaction.secrets, self.offered[call.tool_name].toolset
        if not secrets.reversible or toolset in (self._built_in, self._catalog):
            return given
        return changed_part(replace(call, args=given), secrets.reveal_in).args

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[Any],
        tool: ToolsetTool[Any],
    ) -> Any:
        """A call that began before the turn was interrupted is not made again."""
        turn = self._turn
        [call] = (
            c for c in record.open_calls(turn) if c.tool_call_id == ctx.tool_call_id
        )
        if (part := turn.results.get(call.tool_call_id)) is None:
            try:
                part = sanitize_result(call, await self._call(call, tool_args, ctx))
            except (ApprovalRequired, SinkFailed):
                raise
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from error
                text = self.failure(name, error)
                part = ToolReturnPart(name, text, call.tool_call_id, outcome="failed")
            part = replace(
                part,
                content=self._redaction.hide_in(
                    part.content, masked=name.startswith("plasm")
                ),
                metadata=self._profile.shared.secrets.hide_in(part.metadata),
            )
            turn.results[call.tool_call_id] = part
            await self._sinks.settle(result_event(turn, call, part))
        if part.outcome == "failed":
            raise ToolFailed(str(part.content))
        return ToolReturn(part.content, metadata=part.metadata)

    async def _call(
        self, call: ToolCallPart, arguments: dict[str, Any], ctx: RunContext[Any]
    ) -> ToolReturn[Any]:
        toolset, own, tool, _ = self.offered[call.tool_name]
        turn, id = self._turn, call.tool_call_id
        ctx = replace(ctx, tool_name=own)
        if toolset is not self._built_in:
            self._redaction.check(call)
        must_ask = self._profile.shared.must_ask(call, False)
        # A sub-agent's questions later take the place of this one.
        is_new = toolset is self._built_in and id not in turn.delegations
        if is_new and (must_ask or id in turn.waiting):
            require_approval(turn, call, denied=must_ask == "denied")
        if toolset is self._built_in or toolset is self._catalog:
            ctx = replace(ctx, deps=self)
            result = await toolset.call_tool(own, arguments, ctx, tool)
            # These put their own questions, and are safe to repeat.
            return result if isinstance(result, ToolReturn) else ToolReturn(result)
        if id in turn.started:
            raise ToolFailed(record.CUT_SHORT)

        async def once(ctx: RunContext[Any]) -> ToolReturn[Any]:
            await _admit(arguments, ctx, tool)
            turn.started.append(id)
            try:
                await self._sinks.checkpoint()
            except BaseException:
                turn.started.remove(id)
                raise
            try:
                result = await toolset.call_tool(own, arguments, ctx, tool)
            except ApprovalRequired:
                turn.started.remove(id)
                raise
            return result if isinstance(result, ToolReturn) else ToolReturn(result)

        # A question that was put stands, even if the tool would no longer ask it.
        if id not in turn.waiting and not must_ask:
            with contextlib.suppress(ApprovalRequired):
                return await once(ctx)
        require_approval(turn, call, denied=must_ask == "denied")
        return await once(replace(ctx, tool_call_approved=True))

    def failure(self, name: str, error: BaseException) -> str:
        """Reports a tool's unintended error, and returns the text for the model."""
        if not isinstance(error, Exception):
            cause, error = error, AgentError(f"the tool raised {error_text(error)}")
            error.__cause__ = cause
        server = self.offered[name].server
        meant = isinstance(error, ToolFailed | ModelRetry)
        if server is not None or not meant:
            context = ErrorContext(
                "tool" if server is None else "mcp",
                server=server,
                tool=name,
                session_id=self._session_id,
            )
            self._profile.shared.report(error, context)
        text = str(error) if meant else error_text(error)
        return sanitize_text(self._profile.shared.secrets.hide(text))


async def _list_tools(ctx: RunContext[Dispatcher]) -> list[dict[str, str]]:
    """List the tools that you can call now."""
    return [
        {
            "name": name,
            "description": (each.tool.tool_def.description or "").partition("\n")[0],
        }
        for name, each in ctx.deps.offered.items()
    ]


# Every turn shares it, since a tool's schema is slow to make.
_LIST_TOOLS = Tool(_list_tools, name="list_tools")


async def _admit(
    arguments: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
) -> None:
    """Raises if the tool refuses these arguments, or needs approval first."""
    if tool.args_validator_func is not None:
        checked = tool.args_validator_func(ctx, **arguments)
        if inspect.isawaitable(checked):
            await checked
    if tool.tool_def.kind == "unapproved" and not ctx.tool_call_approved:
        raise ApprovalRequired


def require_approval(turn: Turn, call: ToolCallPart, *, denied: bool) -> None:
    """Suspends the call until it is decided, and fails it if it is declined."""
    agreed = record.decision(turn, call.tool_call_id, call.tool_name, format_call(call))
    if denied or not agreed:
        raise ToolFailed("The person declined this call.")


def format_call(call: ToolCallPart) -> str:
    return f"{call.tool_name}({json.dumps(call.args_as_dict(), ensure_ascii=False)})"


def result_event(
    turn: Turn, call: ToolCallPart, part: ToolReturnPart
) -> events.ToolResult:
    notes = part.metadata if isinstance(part.metadata, dict) else {}
    ours = notes if "teaches" in notes else {}
    failed = part.outcome != "success" or ours.get("failed")
    return events.ToolResult(
        turn.id,
        part.model_response_str(wrap_if_error=False),
        call.tool_call_id,
        call.tool_name,
        call.args_as_dict(),
        ours.get("facts", {}),
        "tool-error" if failed else "tool-result",
    )
