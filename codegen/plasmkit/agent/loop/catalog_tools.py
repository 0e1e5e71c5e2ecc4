"""Offers the four catalog tools of a `Toolbox` to the model."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_ai import RunContext, Tool
from pydantic_ai.messages import ModelRequest, ToolReturn, ToolReturnPart

from ...tools import Toolbox, ToolDefinition
from ..runtime_state import MustAsk, Profile
from ..session_state import SessionState, Turn, teaches
from . import record
from .dispatch import format_call, require_approval


class CatalogTools:
    """The catalog tools of one session."""

    def __init__(
        self,
        toolbox: Callable[[], Toolbox | None],
        state: SessionState,
        must_ask: MustAsk,
    ) -> None:
        self._must_ask = must_ask
        self._toolbox, self._state = toolbox, state
        self._tables: list[str] = []
        self._turns_read = 0

    def tools(self, turn: Turn, confirm: bool) -> list[Tool[Any]]:
        toolbox = self._toolbox()
        return [
            self._tool(definition, turn, confirm)
            for definition in (toolbox.definitions if toolbox else ())
        ]

    def _tool(self, definition: ToolDefinition, turn: Turn, confirm: bool) -> Tool[Any]:
        async def call(ctx: RunContext[Any], /, **arguments: Any) -> ToolReturn[str]:
            id = ctx.tool_call_id or ""
            return await self._call(turn, id, definition.name, arguments, confirm)

        return Tool.from_schema(
            call,
            definition.name,
            definition.description,
            definition.parameters,
            takes_ctx=True,
            sequential=True,  # A later call may use the ref that an earlier one makes.
        )

    async def _call(
        self, turn: Turn, id: str, name: str, arguments: dict[str, Any], confirm: bool
    ) -> ToolReturn[str]:
        toolbox, tenant = self._toolbox(), self._state.tenant
        assert toolbox is not None
        [call] = (c for c in record.open_calls(turn) if c.tool_call_id == id)
        asked = [each.text for each in turn.waiting.get(id, ())]
        asked_as_read = asked == [format_call(call)]
        on_read = self._must_ask(call, False)
        on_write = self._must_ask(call, True) if name == "plasm_run" else None
        ask_read = asked_as_read or (not asked and on_read is not None)
        ask_write = (
            confirm or toolbox.confirm_writes or bool(asked and not asked_as_read)
        )
        ask_write |= on_write is not None
        confirm, approval = ask_write or ask_read, None
        if confirm:
            approval = await asyncio.to_thread(
                toolbox.approval, name, arguments, tenant=tenant
            )
        if approval is not None and asked_as_read:
            # Its ref has since come to name a write, which that answer did not cover.
            del turn.waiting[id]
            ask_write = True
        if approval is None:
            if ask_read:
                require_approval(turn, call, denied=on_read == "denied")
            result = await toolbox.acall(
                name,
                arguments,
                tenant=tenant,
                seen=self._seen(),
                confirm_writes=confirm,
            )
        elif not ask_write or (
            record.decision(turn, id, name, approval.text) and on_write != "denied"
        ):
            result = await asyncio.to_thread(approval.approve)
        else:
            result = await asyncio.to_thread(approval.decline)
        notes = {"teaches": result.teaches, "failed": result.is_error}
        return ToolReturn(result.text, metadata=notes | {"facts": dict(result.facts)})

    def _seen(self) -> list[str]:
        """The teaching results so far. A closed turn is read only once."""
        *closed, current = self._state.turns[self._turns_read :]
        self._tables += (table for turn in closed for table in _tables(turn))
        self._turns_read += len(closed)
        return [*self._tables, *_tables(current)]


def withdraw_plans(profile: Profile, state: SessionState) -> None:
    """Ends the plans that the open turn and its sub-agents wait on. This blocks."""
    if (turn := state.open_turn) is None:
        return
    toolbox = profile.shared.toolbox
    for call in record.open_calls(turn):
        id = call.tool_call_id
        if id not in turn.waiting or id in turn.results:
            continue
        if theirs := turn.delegations.get(id):
            if child := profile.sub_agents().get(theirs.agent.name):
                withdraw_plans(child, theirs)
        elif toolbox and call.tool_name == "plasm_run":
            toolbox._service.withdraw(call.args_as_dict(), state.tenant)


def _tables(turn: Turn) -> Iterator[str]:
    requests = (m for m in turn.messages if isinstance(m, ModelRequest))
    for part in (*(p for m in requests for p in m.parts), *turn.results.values()):
        if isinstance(part, ToolReturnPart) and teaches(part):
            yield str(part.content)
