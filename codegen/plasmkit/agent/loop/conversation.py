"""Starts, resumes and ends a session's turns, and delegates tasks to sub-agents."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext, Tool
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.messages import ModelRequest, UserPromptPart

from ...errors import PlasmError
from ...runtime.secret_references import references_of
from .. import events
from ..context.builder import ContextBuilder
from ..errors import AgentError, ErrorContext, error_text
from ..runtime_state import Profile
from ..session_state import (
    Outcome,
    PendingApproval,
    Prompt,
    SessionState,
    Turn,
    title_from,
)
from ..skills import SkillSet
from . import record
from .catalog_tools import CatalogTools, withdraw_plans
from .dispatch import DELEGATE_TOOL, Dispatcher, format_call
from .event_sinks import MAX_DEPTH, EventSinks, SinkFailed
from .record import sanitize_text
from .redaction import Redaction
from .steps import StepRunner

_TITLE_WORDS = 6
_TITLE = (
    f"Write a title of at most {_TITLE_WORDS} words for a conversation that opens with"
    " the message that follows. Answer with the title alone."
)


class Conversation:
    """Runs the turns of one session.

    `confirm` is set if a parent agent has its writes confirmed. Errors are reported
    under `session_id`, which for a sub-agent is that of the top session.

    `shown` is the agent's latest text as the caller was told it, which plugs may change.
    """

    def __init__(
        self,
        profile: Profile,
        state: SessionState,
        confirm: bool = False,
        session_id: str | None = None,
    ) -> None:
        self._profile, self._state, shared = profile, state, profile.shared
        self._id = session_id or state.id
        own = profile.definition.confirm_writes
        self._confirm = confirm or (shared.confirm_writes if own is None else own)
        window = profile.context or shared.context
        self._builder = ContextBuilder(
            window, state, shared.completer, shared.models.resolve, shared.report
        )
        self._catalogs = CatalogTools(lambda: shared.toolbox, state, shared.must_ask)
        self._secrets = shared.secrets
        self._redaction = Redaction(shared.secrets, state)
        self._tools: Dispatcher | None = None
        self._working: asyncio.Task[Outcome | None] | None = None
        self._answered: Outcome | None = None
        self._aborted, self.shown = False, ""
        if shared.secrets.finders:
            with references_of(self._id):
                self._redaction.hide_in_history()

    @property
    def state(self) -> SessionState:
        return self._state

    @property
    def offered(self) -> list[str]:
        return list(self._tools.offered) if self._tools else []

    def receive(self, text: str, pinned: bool = False) -> None:
        """Adds a message to the inbox."""
        self._state.inbox.append(self.prompt(text, pinned))

    def prompt(self, text: str, pinned: bool) -> Prompt:
        with references_of(self._id):
            return Prompt(self._redaction.hide_in_text(text), pinned)

    def reveal(self, data: Any) -> Any:
        """JSON data with the secrets that this session's references stand for."""
        with references_of(self._id):
            return self._secrets.reveal_in(data)

    def is_optional(self, approval: PendingApproval) -> bool:
        """Whether a write waits only so that a plug can object to it."""
        turn = self._state.turns[-1]
        return not self._confirm and any(
            call.tool_name == "plasm_run"
            and turn.waiting.get(call.tool_call_id) == [approval]
            and approval.text != format_call(call)
            and self._profile.shared.must_ask(call, True) == "plugs"
            for call in record.open_calls(turn)
        )

    def needs_parent(self, approval: PendingApproval) -> bool:
        """Whether the plugs of another project, which delegated to this one, must agree."""
        turn, must_ask = self._state.turns[-1], self._profile.shared.parent_must_ask
        with references_of(self._id):
            return must_ask is not None and any(
                call.tool_call_id in turn.delegations
                or must_ask(call, approval.text != format_call(call))
                for call in record.open_calls(turn)
                if approval in turn.waiting.get(call.tool_call_id, ())
            )

    async def end_session(self) -> None:
        """Tells the plugs that the session has ended."""
        if (plugs := self._profile.shared.plugs) is not None:
            await plugs.end_session(self._state.id)

    def has_work(self) -> bool:
        return bool(self._state.open_turn or self._state.inbox)

    def undecided(self) -> list[PendingApproval]:
        return record.undecided(self._state.open_turn)

    def decide(self, id: str, approved: bool) -> None:
        turn = self._state.open_turn
        if turn is None or all(id != each.id for each in record.undecided(turn)):
            raise AgentError(f"no approval with the id {id!r} is waiting")
        turn.decisions[id] = approved

    def abort(self, *, waiting: bool = True) -> None:
        """Ends the turn that is running, or if `waiting` one that is only open."""
        self._aborted = True
        if self._working is not None:
            self._working.cancel()
        elif waiting and (turn := self._state.open_turn) is not None:
            self.close(turn, "aborted")

    def close(self, turn: Turn, outcome: Outcome) -> None:
        """Ends the open turn, and with it any plan that still waits for approval."""
        try:
            withdraw_plans(self._profile, self._state)
        except PlasmError as error:
            self._profile.shared.report(
                error, ErrorContext("tool", session_id=self._id)
            )
        record.close(turn, outcome)

    def take_turn(
        self, sinks: EventSinks, on_start: Callable[[str], None] | None = None
    ) -> Coroutine[Any, Any, list[events.LogMessage]]:
        """Starts the open turn or the next, which can be aborted from this moment.

        The result is its closing events, which `sinks.sink` was not given. Cancelling
        the caller, or a failure of an outlet, leaves the turn open to be resumed.

        Every turn starts here, and so passes through the project's plugs. Once they have
        let it by, `on_start` is called with a title for its message, and may end it.
        """
        self._aborted, state = False, self._state
        if (plugs := self._profile.shared.plugs) is not None:
            # It leaves the inbox even if a plug answers it, or fails on it.
            queued = state.inbox.pop(0) if state.inbox and not state.open_turn else None
            return plugs.take_turn(self, queued, sinks, on_start)
        if on_start is not None:
            on_start(title_from(state.inbox[0].text) if state.inbox else "")
        return self.run_turn(sinks) if self.has_work() else self._ended()

    async def _ended(self) -> list[events.LogMessage]:
        self.shown = record.answer(self._state.turns[-1])
        return closing_events(self._state.turns[-1])

    def run_turn(
        self, sinks: EventSinks
    ) -> Coroutine[Any, Any, list[events.LogMessage]]:
        """The part of `take_turn` that lies behind the plugs."""
        if title := self._state.title:
            self._state.title = self._secrets.hide_for_good(title)
        opening = None if self._state.open_turn else self._state.inbox[0].text
        turn, self._answered = self.open_turn(), None
        with references_of(self._id):  # The task keeps this context.
            self._working = asyncio.create_task(self._work(turn, sinks, opening))
        if self._aborted:  # While a plug held it.
            self._working.cancel()
        return self._finish(turn, sinks, self._working)

    def open_turn(self) -> Turn:
        """The turn that is open, or else a new one for the inbox's first message."""
        state = self._state
        if state.open_turn is None:
            prompt = state.inbox.pop(0)
            request = ModelRequest([UserPromptPart(sanitize_text(prompt.text))])
            state.turns.append(
                Turn(f"t{len(state.turns) + 1}", [request], prompt.pinned)
            )
        return state.turns[-1]

    async def _finish(
        self, turn: Turn, sinks: EventSinks, working: asyncio.Task[Outcome | None]
    ) -> list[events.LogMessage]:
        try:
            outcome = await working
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            outcome = self._answered or "aborted"
        except SinkFailed:
            raise
        except Exception as error:
            self._report(error)
            cause = self._secrets.hide_for_good(error_text(error))
            outcome, turn.error = "error", sanitize_text(cause)
        finally:
            self._working = None
        if outcome is not None:
            self.close(turn, outcome)
            if self._state.title is None:
                self._state.title = self._as_title(_first_message(self._state))
        await sinks.checkpoint()
        return await self._ended()

    async def _work(
        self, turn: Turn, sinks: EventSinks, message: str | None
    ) -> Outcome | None:
        profile, state, shared = self._profile, self._state, self._profile.shared
        if message is not None:
            shown = sanitize_text(self._secrets.hide_for_good(message))
            await sinks.emit(events.TurnStart(turn.id, shown))
        else:  # Of two who resume one turn, this stops the second before a tool runs.
            await sinks.checkpoint()
        model = await profile.resolve_model()

        async def ask(instructions: str, text: str) -> str:
            return await shared.completer.ask(model, "skills", instructions, text, 1000)

        allowed = [s for name, s in shared.skills.items() if profile.allows_skill(name)]
        skills = SkillSet(allowed, state, shared.skill_mode, ask, shared.report)
        if len(state.turns) == 1 and turn.steps == 0:
            await skills.open(_first_message(state))

        def converse(child: Profile, theirs: SessionState) -> Conversation:
            theirs.redacted |= state.redacted  # Its task may quote the mark.
            return Conversation(child, theirs, self._confirm, self._id)

        for name in profile.missing_sub_agents():
            problem = f"`{profile.definition.name}` has no sub-agent called `{name}`"
            shared.report(
                AgentError(problem), ErrorContext("agent", session_id=self._id)
            )
        built_in = [
            *skills.tools(),
            *delegation_tools(profile, state, turn, sinks, converse),
        ]
        catalog = self._catalogs.tools(turn, self._confirm)
        self._tools = Dispatcher(
            profile, self._id, turn, sinks, built_in, catalog, self._redaction
        )

        async def prompt() -> str:  # A plain function would be run in a thread.
            return self._redaction.hide_in_text(skills.prompt())

        outcome = await StepRunner(
            profile, turn, sinks, self._builder, self._redaction
        ).take(model, self._tools, prompt)
        if outcome is not None and state.title is None:
            self._answered, first = outcome, _first_message(state)[:2000]
            try:
                title = await shared.completer.ask(model, "title", _TITLE, first, 200)
                state.title = self._as_title(sanitize_text(title)) or None
            except Exception as error:
                self._report(error)
        return outcome

    def _as_title(self, text: str) -> str:
        line = self._secrets.hide_for_good(text).strip().partition("\n")[0]
        return " ".join(line.split()[:_TITLE_WORDS]).strip("\"'`*#. ")[:100]

    def _report(self, error: Exception) -> None:
        self._profile.shared.report(error, ErrorContext("model", session_id=self._id))


def closing_events(turn: Turn) -> list[events.LogMessage]:
    """How a turn ended, or what it waits for."""
    if turn.outcome is None:
        return [
            events.ApprovalRequest(turn.id, a.text, a) for a in record.undecided(turn)
        ]
    counts = record.counts(turn)
    finish = events.TurnFinish(turn.id, record.answer(turn), turn.outcome, *counts)
    return (
        [finish]
        if turn.error is None
        else [events.Failure(turn.id, turn.error), finish]
    )


def _first_message(state: SessionState) -> str:
    part = state.turns[0].messages[0].parts[0]
    return str(part.content) if isinstance(part, UserPromptPart) else ""


def delegation_tools(
    profile: Profile,
    state: SessionState,
    turn: Turn,
    sinks: EventSinks,
    converse: Callable[[Profile, SessionState], Conversation],
) -> list[Tool[Any]]:
    """The tool, if there is anyone to delegate to."""
    known = profile.sub_agents()
    if not known or sinks.depth >= MAX_DEPTH:
        return []

    async def delegate(ctx: RunContext[Any], name: str, message: str) -> dict[str, Any]:
        if (child := known.get(name)) is None:
            raise ToolFailed(
                f"There is no such sub-agent. Use one of: {', '.join(known)}."
            )
        if not message.strip():
            raise ToolFailed("`message` is empty.")
        id = ctx.tool_call_id or ""
        child = replace(child, shared=child.shared.under(profile.shared))
        # It is saved with its parent, so that a resumed turn does not start it afresh.
        if (theirs := turn.delegations.get(id)) is None:
            theirs = turn.delegations[id] = SessionState(
                uuid.uuid4().hex,
                child.saved_definition(),
                title=name,
                tenant=state.tenant,
            )
        if not (theirs.turns or theirs.inbox):
            theirs.inbox.append(Prompt(message))
        if theirs.open_turn is not None:
            theirs.open_turn.decisions.update(turn.decisions)
        conversation = converse(child, theirs)
        closing = await conversation.take_turn(sinks.below())
        if not isinstance(done := closing[-1], events.TurnFinish):
            turn.waiting[id] = [
                each.approval for each in closing if each.kind == "approval-request"
            ]
            raise ApprovalRequired
        await conversation.end_session()
        state.redacted |= theirs.redacted  # Its answer may quote the mark.
        turn.input_tokens += done.input_tokens
        turn.output_tokens += done.output_tokens
        turn.cached_tokens += done.cached_tokens
        if done.outcome == "error":
            cause = closing[0].content
            raise ToolFailed(f"`{name}` failed after {done.steps} steps: {cause}")
        result = {"text": done.content, "steps": done.steps}
        return result if done.outcome == "ok" else result | {"stopped": done.outcome}

    listed = (
        f"- {name}: {each.definition.description}".removesuffix(": ")
        for name, each in known.items()
    )
    description = (
        "Give a task to a sub-agent, and get its answer. It starts afresh and sees only"
        " `message`. Sub-agents by `name`:\n" + "\n".join(listed)
    )
    return [Tool(delegate, name=DELEGATE_TOOL, description=description)]
