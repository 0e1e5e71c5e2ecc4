"""An `Agent`, and a `Session`: one conversation with it."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import AsyncGenerator
from dataclasses import replace

from pydantic_ai import FunctionToolset
from pydantic_ai.models import Model

from .context.window import ContextWindow
from .errors import AgentError, ErrorContext
from .events import LogMessage
from .loop.conversation import Conversation, closing_events
from .loop.event_sinks import EventRelay, EventSinks, SinkFailed
from .runtime_state import Profile
from .session_state import PendingApproval, SessionState, now
from .session_views import Inbox, SkillsModel, ToolRegistry
from .storage import check_id

_CLOSING_SECONDS = 1


class Session:
    """Made by `Agent.create_session` or `AgentRuntime.load_session`."""

    def __init__(
        self, agent: Agent, state: SessionState, context: ContextWindow | None = None
    ) -> None:
        if not isinstance(context, ContextWindow | None):
            kind = type(context).__name__
            raise AgentError(f"context: expected a ContextWindow, not {kind}")
        self._agent, self._state = agent, state
        self._shared = agent._profile.shared
        self._profile = replace(
            agent._profile,
            context=context or agent._profile.context,
            session_tools=FunctionToolset(),
        )
        self._unregistered: set[str] = set()
        self._conversation = Conversation(self._profile, state)
        self._saving = asyncio.Lock()
        self._worker: asyncio.Task[list[LogMessage]] | None = None
        self._relay = EventRelay()
        self._closed = self._cancelled = False
        self._shared.sessions.add(self)

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def agent(self) -> Agent:
        return self._agent

    @property
    def title(self) -> str | None:
        return self._state.title

    @property
    def state(self) -> SessionState:
        """The whole record, to read: as a list of `turns`, or as a tree of `children`."""
        return self._state

    @property
    def context(self) -> ContextWindow:
        """Its own context window, or else its agent's, or else the runtime's."""
        return self._profile.context or self._shared.context

    @property
    def inbox(self) -> Inbox:
        """The messages that have not had their turn."""
        return Inbox(self._state)

    @property
    def tools(self) -> ToolRegistry:
        """The names of its tools."""
        return ToolRegistry(
            self._profile, self._conversation.offered, self._unregistered
        )

    @property
    def skills(self) -> SkillsModel:
        """The names of the active skills."""
        return SkillsModel(self._profile, self._state)

    @property
    def approvals(self) -> list[PendingApproval]:
        """The calls that wait for a person. Decide each, then `run` again."""
        return self._conversation.undecided()

    def send(self, text: str, *, pinned: bool = False) -> None:
        """Adds a message to the inbox. A pinned one's turn is never summarised."""
        self._require_open()
        if not isinstance(text, str) or not text.strip():
            raise AgentError("a message needs some text")
        self._conversation.receive(text, pinned)

    def approve(self, id: str) -> None:
        self._conversation.decide(id, True)

    def decline(self, id: str) -> None:
        self._conversation.decide(id, False)

    async def run(
        self, signal: asyncio.Event | None = None
    ) -> AsyncGenerator[LogMessage, None]:
        """Gives each message in the inbox a turn, after any turn that was left open.

        It ends when the inbox is empty, when a call waits for approval, or on `cancel`.
        The turn keeps pace with the reader, and closing the iterator aborts it.
        Setting `signal` does what `cancel` does; if it is set already, nothing runs.
        """
        self._require_open()
        await self._await_idle()
        self._cancelled = False
        while self._conversation.has_work() and not self._cancelled:
            if signal is not None and signal.is_set():
                return
            relay = self._relay = EventRelay()
            sinks = EventSinks(
                relay.offer, self._checkpoint, self._shared.observer, save_first=True
            )
            worker = asyncio.create_task(self._conversation.take_turn(sinks))
            self._worker = worker
            watcher = asyncio.create_task(self._cancel_on(signal)) if signal else None
            try:
                async for event in relay.until(worker):
                    yield event
            finally:
                if watcher is not None:
                    watcher.cancel()
                await self._stop()
            try:
                closing = worker.result()
            except SinkFailed as halt:
                raise halt.__cause__ or halt from None
            # Nothing is running by now, so a reader may stop at any of these.
            turn = self._state.open_turn
            for event in closing:
                waiting = [each.id for each in self.approvals]
                if event.kind != "approval-request" or event.approval.id in waiting:
                    yield event
            if (
                turn is not None and turn.outcome is not None
            ):  # The reader cancelled it.
                for event in closing_events(turn):
                    yield event
            if self.approvals or self._worker is not worker:
                return

    def cancel(self) -> None:
        """Aborts the open turn, and ends `run`. The inbox keeps the messages after it.

        A plan that has begun to write still runs to its end.
        """
        self._cancelled = True
        waiting = self._state.open_turn
        self._conversation.abort()
        if (
            waiting is not None
            and waiting.outcome is not None
            and self._shared.autosave
        ):
            self._shared.background.start(self._save_cancelled())

    async def save(self, *, title: str | None = None) -> str:
        """Gives the id to load it by. It may be called in mid-turn.

        Raises `SessionConflict` if another writer has saved it since it was loaded.
        """
        async with self._saving:
            state = self._state
            state.title = state.title if title is None else title
            state.agent = self._agent._profile.saved_definition()
            state.updated_at = now()
            # A save that is cut short would leave the revision unknown.
            saving = asyncio.ensure_future(self._shared.store.save(state))
            try:
                await asyncio.shield(saving)
            except asyncio.CancelledError:
                await asyncio.wait([saving])
                raise
        return self.id

    async def close(self) -> None:
        """Aborts a running turn. The session can then be saved, but not used."""
        self._closed = self._cancelled = True
        await self._stop()
        await self._conversation.end_session()

    async def _cancel_on(self, signal: asyncio.Event) -> None:
        await signal.wait()
        self.cancel()

    async def _save_cancelled(self) -> None:
        try:
            await self.save()
        except Exception as error:
            self._shared.report(error, ErrorContext("session", session_id=self.id))

    async def _halt(self) -> None:
        """Ends `run`, because the runtime is closing."""
        self._cancelled = True
        await self._stop()

    async def _stop(self) -> None:
        if self._worker is not None and not self._worker.done():
            self._relay.close()
            self._conversation.abort(waiting=False)
            await asyncio.wait([self._worker])

    async def _await_idle(self) -> None:
        if not self._shared.running:
            raise AgentError("the runtime is not open: use `async with`, or `build()`")
        if self._worker is not None and not self._worker.done():
            # An iterator that was left by `break` is closed a moment later.
            await asyncio.wait([self._worker], timeout=_CLOSING_SECONDS)
        if self._worker is not None and not self._worker.done():
            raise AgentError("this session is already running")

    async def _checkpoint(self) -> None:
        if self._shared.autosave:
            await self.save()

    def _require_open(self) -> None:
        if self._closed:
            raise AgentError("this session is closed")

    def __repr__(self) -> str:
        return f"<Session {self.id} of {self._agent.name}>"


class Agent:
    """Made by `AgentRuntime.create_agent`, or from a file in the `agents` folder."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile

    @property
    def name(self) -> str:
        return self._profile.definition.name

    @property
    def description(self) -> str:
        return self._profile.definition.description

    @property
    def system_prompt(self) -> str:
        return self._profile.definition.system_prompt

    @property
    def default_model(self) -> str | Model | None:
        """None if it uses the runtime's."""
        return self._profile.model or self._profile.definition.default_model

    @property
    def tools(self) -> tuple[str, ...]:
        """Names or glob patterns. With none, it has every tool."""
        return tuple(self._profile.definition.tools)

    @property
    def skills(self) -> tuple[str, ...]:
        """Names or glob patterns. With none, it has no skill."""
        return tuple(self._profile.definition.skills)

    @property
    def sub_agents(self) -> tuple[str, ...]:
        return tuple(self._profile.definition.sub_agents)

    @property
    def max_steps(self) -> int:
        return self._profile.definition.max_steps

    @property
    def max_output_tokens(self) -> int | None:
        return self._profile.definition.max_output_tokens

    def add_sub_agent(self, agent: Agent | str) -> None:
        """Lets this agent hand tasks to another, through `delegate_subagent`."""
        profile, name = self._profile, agent if isinstance(agent, str) else agent.name
        if isinstance(agent, Agent):
            profile.delegates[name] = agent._profile
        if name not in profile.definition.sub_agents:
            profile.definition.sub_agents.append(name)

    def create_session(
        self,
        *,
        title: str | None = None,
        session_id: str | None = None,
        tenant: str = "local",
        context: ContextWindow | None = None,
    ) -> Session:
        """A new conversation. Without a title, the model writes one after the first turn.

        Tenants share none of the catalog tools' state. `context` replaces the agent's.
        """
        id = uuid.uuid4().hex if session_id is None else session_id
        check_id(id)
        state = SessionState(id, self._profile.saved_definition(), title, tenant)
        return Session(self, state, context)

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"
