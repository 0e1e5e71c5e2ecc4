"""What a runtime shares with its agents and sessions, and each agent's settings."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal, Protocol, get_args
from weakref import WeakSet

from pydantic_ai import AbstractToolset, FunctionToolset
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from ..tools import Toolbox
from ..tools.redaction import KnownSecrets
from .completion import Completer
from .context.window import ContextWindow
from .errors import AgentError, Report
from .events import LogMessage, Sink
from .mcp_servers import McpServers
from .models.providers import keys_of
from .models.resolver import ModelResolver
from .session_state import AgentConfig, Prompt
from .skills import Skill
from .storage import FileStore

SkillMode = Literal["select", "index", "inline"]


class Stoppable(Protocol):
    """A session, as far as a closing runtime needs to know it."""

    async def _halt(self) -> None: ...


class TurnMiddleware(Protocol):
    """A project's plugs, as far as a conversation needs to know them."""

    async def take_turn(
        self,
        conversation: Any,
        queued: Prompt | None,
        sinks: Any,
        on_start: Callable[[str], None] | None,
    ) -> list[LogMessage]: ...

    async def end_session(self, id: str) -> None: ...


Approver = Literal["denied", "person", "plugs"]
MustAsk = Callable[[ToolCallPart, bool], Approver | None]
"""Given a call and whether it runs a plan that writes: who must allow it, apart from
`confirm_writes`. With "plugs" it is made unless one of them objects. With "denied" it
is not made, even on an answer that was asked for before the policy changed."""


@dataclass(eq=False)
class RuntimeState:
    """What a runtime shares among its agents and sessions."""

    report: Report
    background: BackgroundTasks
    completer: Completer
    models: ModelResolver
    default_model: str | Model | None
    store: FileStore
    mcp: McpServers
    context: ContextWindow
    skill_mode: SkillMode
    confirm_writes: bool
    autosave: bool
    secrets: KnownSecrets
    running: bool = False
    observer: Sink | None = None
    """Sees what every session and sub-agent does, before the turn goes on."""
    plugs: TurnMiddleware | None = None
    must_ask: MustAsk = field(default=lambda call, writes: None)
    parent_must_ask: MustAsk | None = None
    """In a sub-agent with plugs of its own: the calls that those alone cannot allow."""
    toolbox: Toolbox | None = None
    toolsets: list[AbstractToolset[Any]] = field(default_factory=list)
    skills: dict[str, Skill] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    sessions: WeakSet[Stoppable] = field(default_factory=WeakSet)
    clashes: set[tuple[str, str]] = field(default_factory=set)
    """The equal tool names that have been reported, so that each is only once."""

    def keep_secret(self, secrets: Iterable[object]) -> None:
        """Hides these from now on, in conversations and in the catalog tools' records."""
        self.secrets.update(secrets)
        if self.toolbox is not None:
            self.toolbox._secrets.update(self.secrets)

    def under(self, parent: RuntimeState) -> RuntimeState:
        """This runtime as a sub-agent of `parent` has it: with the parent's safeguards too."""
        if self.secrets is not parent.secrets:
            self.keep_secret(parent.secrets)
        if parent.plugs is None:
            return self
        if self.plugs in (None, parent.plugs):
            return replace(
                self,
                plugs=parent.plugs,
                must_ask=parent.must_ask,
                parent_must_ask=parent.parent_must_ask,
            )

        def strictest(call: ToolCallPart, writes: bool) -> Approver | None:
            answers = self.must_ask(call, writes), parent.must_ask(call, writes)
            return next((it for it in get_args(Approver) if it in answers), None)

        return replace(self, must_ask=strictest, parent_must_ask=parent.must_ask)


@dataclass(eq=False)
class Profile:
    """An agent's config, with the settings that cannot be saved, such as a model object."""

    shared: RuntimeState
    definition: AgentConfig
    model: Model | None = None
    settings: ModelSettings | None = None
    context: ContextWindow | None = None
    delegates: dict[str, Profile] = field(default_factory=dict)
    """The sub-agents that were given as objects; they may be another runtime's."""
    session_tools: FunctionToolset[Any] = field(default_factory=FunctionToolset)
    """Those registered on one session, which has its own copy of the profile."""

    def saved_definition(self) -> AgentConfig:
        """The copy that a session keeps, which has no secrets."""
        own, hide = self.definition, self.shared.secrets.hide
        return replace(
            own,
            system_prompt=hide(own.system_prompt),
            description=hide(own.description),
        )

    def allows_tool(self, name: str) -> bool:
        listed = self.definition.tools
        return not listed or name in self.session_tools.tools or _matches(name, listed)

    def allows_skill(self, name: str) -> bool:
        return _matches(name, self.definition.skills)

    def skills(self) -> list[Skill]:
        return [s for name, s in self.shared.skills.items() if self.allows_skill(name)]

    def sub_agents(self) -> dict[str, Profile]:
        known = self.shared.profiles | self.delegates
        return {n: known[n] for n in self.definition.sub_agents if n in known}

    def missing_sub_agents(self) -> list[str]:
        return sorted(set(self.definition.sub_agents) - self.sub_agents().keys())

    async def resolve_model(self) -> Model:
        chosen = (
            self.model or self.definition.default_model or self.shared.default_model
        )
        if chosen is None:
            raise AgentError(
                f"the agent `{self.definition.name}` has no model:"
                " give `default_model`, or set PLASM_AGENT_MODEL"
            )
        model = await self.shared.models.resolve(chosen)
        self.shared.keep_secret([*keys_of(model), *self.shared.models.credentials()])
        return model


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == each or fnmatchcase(name, each) for each in patterns)


class BackgroundTasks:
    """Tasks that nobody awaits. They run on `loop`, whichever thread starts them."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._running: set[Future[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            loop = self.loop or asyncio.get_running_loop()
        except RuntimeError:
            return asyncio.run(work)
        self._running.add(task := asyncio.run_coroutine_threadsafe(work, loop))
        task.add_done_callback(self._running.discard)

    async def finish(self) -> None:
        while running := [each for each in self._running.copy() if not each.done()]:
            await asyncio.wait([asyncio.wrap_future(each) for each in running])
        self.loop = None
