"""`AgentRuntime`, which loads and owns the models, tools, skills, MCP servers and storage."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from ..tools import Toolbox
from ..tools.redaction import KnownSecrets
from .agent_files import load_agents
from .completion import Completer
from .config_view import ConfigView
from .context.window import ContextWindow
from .errors import AgentError, ErrorContext, reporter
from .files.view import AgentContext, Files, open_views
from .loop.dispatch import BUILT_IN
from .mcp_servers import McpServerInfo, McpServers
from .models.resolver import ModelResolver
from .runtime_state import BackgroundTasks, Profile, RuntimeState, SkillMode
from .session import Agent, Session
from .session_state import AgentConfig, SessionInfo
from .skills import Skill, load_skills
from .storage import FileStore
from .toolsets import ToolSource, build_toolsets, check_tools

_Path = str | os.PathLike[str]


class AgentRuntime:
    """Use it with `async with`, or call `build` and at last `close`.

    `files` is a directory, an fsspec file system or a view. Tools see all of it but
    `system_path`, which holds `agents/`, `skills/` and `sessions/`. Every error that the
    runtime survives goes to `error_handler`; a mistake in these settings goes there and
    is also raised. The `set_` and `add_` methods change the settings until it is built.
    """

    def __init__(
        self,
        files: _Path | Any,
        *,
        system_path: str = ".settings",
        catalogs: _Path | Iterable[_Path] | Toolbox = (),
        confirm_writes: bool = False,
        providers: Sequence[Any] = (),
        default_model: str | Model | None = None,
        tools: ToolSource = (),
        skills: Iterable[Skill] = (),
        skill_mode: SkillMode = "select",
        mcp_servers: Mapping[str, Mapping[str, Any]] | None = None,
        context: ContextWindow | None = None,
        autosave: bool = False,
        trace_content: bool = False,
        error_handler: Callable[[Exception, ErrorContext], object] | None = None,
    ) -> None:
        background, secrets = BackgroundTasks(), KnownSecrets()
        self._report = report = reporter(error_handler, background.start, secrets.hide)
        self._root, self._catalogs = files, catalogs
        self._tools: list[ToolSource] = [tools]
        self._agents: dict[str, Agent] = {}
        self._from_files: set[str] = set()
        self._building = asyncio.Lock()
        with self._configuring():
            if skill_mode not in ("select", "index", "inline"):
                raise AgentError('skill_mode is "select", "index" or "inline"')
            self._skills = _by_name(skills)
            self._views = open_views(files, system_path, report)
            self._shared = RuntimeState(
                report,
                background,
                Completer(trace_content, secrets.hide),
                ModelResolver(providers),
                default_model or os.environ.get("PLASM_AGENT_MODEL") or None,
                FileStore(self._views, report),
                McpServers(mcp_servers or {}, report),
                context or ContextWindow(),
                skill_mode,
                confirm_writes,
                autosave,
                secrets,
            )
            secrets.update(
                [*self._shared.models.credentials(), *self._shared.mcp.credentials()]
            )

    @property
    def files(self) -> Files:
        """The view that tools get."""
        return self._views.tools

    @property
    def system_files(self) -> Files:
        """The system folder."""
        return self._views.system

    @property
    def config(self) -> ConfigView:
        """The settings and the config folder's files, read-only and without secrets."""
        shared = self._shared
        model = shared.default_model
        return ConfigView(
            self._views.system_path,
            shared.models.given,
            f"{model.system}/{model.model_name}" if isinstance(model, Model) else model,
            shared.skill_mode,
            shared.confirm_writes,
            shared.autosave,
            self._views.system,
            shared.secrets,
        )

    @property
    def mcp(self) -> Mapping[str, McpServerInfo]:
        """The status of each MCP server at this moment, by name."""
        hide = self._shared.secrets.hide
        return MappingProxyType(
            {
                name: replace(server, tools=tuple(map(hide, server.tools)))
                for name, server in self._shared.mcp.status().items()
            }
        )

    def set_system_path(self, path: str) -> Self:
        with self._changing_settings():
            self._views = open_views(self._root, path, self._report)
            self._shared.store = FileStore(self._views, self._report)
        return self

    def add_model_provider(self, *providers: Any) -> Self:
        """Each is a pydantic-ai provider, or a `ModelManager`'s `provider`."""
        with self._changing_settings():
            self._shared.models.add(providers)
            self._shared.keep_secret(self._shared.models.credentials())
        return self

    def add_tools(self, *tools: ToolSource) -> Self:
        with self._changing_settings():
            self._tools += check_tools(tools)
        return self

    def add_skills(self, *skills: Skill) -> Self:
        with self._changing_settings():
            self._skills = _by_name([*self._skills.values(), *skills])
        return self

    def set_mcp_servers(self, servers: Mapping[str, Mapping[str, Any]]) -> Self:
        """Replaces any that were given before."""
        with self._changing_settings():
            self._shared.mcp = McpServers(servers, self._report)
            self._shared.keep_secret(self._shared.mcp.credentials())
        return self

    async def build(self) -> Self:
        """Loads catalogs, tools, skills and agent files, and connects to MCP servers.

        A second call does nothing.
        """
        async with self._building:
            if not self._shared.running:
                self._shared.background.loop = asyncio.get_running_loop()
                try:
                    with self._configuring():
                        await self._load()
                    await self._shared.mcp.start()
                except BaseException:
                    self._close_toolbox()  # `async with` calls no `close` after this.
                    raise
                self._shared.running = True
        return self

    async def close(self) -> None:
        """Aborts running turns, and ends the connections and processes that it started."""
        shared = self._shared
        shared.running = False
        await asyncio.gather(*(session._halt() for session in list(shared.sessions)))
        await shared.mcp.close()
        await shared.models.close()
        await shared.background.finish()
        self._close_toolbox()

    async def __aenter__(self) -> Self:
        return await self.build()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def create_agent(
        self,
        name: str,
        *,
        default_model: str | Model | None = None,
        system_prompt: str = "",
        description: str = "",
        tools: Iterable[str] | None = None,
        skills: Iterable[str] | None = None,
        sub_agents: Iterable[Agent | str] = (),
        max_steps: int = 10,
        max_output_tokens: int | None = None,
        model_settings: ModelSettings | None = None,
        context: ContextWindow | None = None,
        confirm_writes: bool | None = None,
    ) -> Agent:
        """Defines an agent, in place of any of that name in a file.

        `tools` and `skills` list names or glob patterns. With none listed, an agent has
        every tool and no skill.
        """
        with self._configuring():
            if not isinstance(name, str) or not name.strip():
                raise AgentError("an agent needs a name")
            if name in self._agents and name not in self._from_files:
                raise AgentError(f"there is already an agent called `{name}`")
            if max_steps < 1 or (
                max_output_tokens is not None and max_output_tokens < 1
            ):
                raise AgentError("max_steps and max_output_tokens start at 1")
            if any(isinstance(names, str) for names in (tools, skills, sub_agents)):
                raise AgentError("tools, skills and sub_agents are lists, not text")
        definition = AgentConfig(
            name=name,
            description=description,
            system_prompt=system_prompt,
            default_model=default_model if isinstance(default_model, str) else None,
            tools=list(tools or ()),
            skills=list(skills or ()),
            max_steps=max_steps,
            max_output_tokens=max_output_tokens,
            confirm_writes=confirm_writes,
        )
        model = None if isinstance(default_model, str) else default_model
        self._from_files.discard(name)
        agent = self._add(
            Profile(self._shared, definition, model, model_settings, context)
        )
        for sub_agent in sub_agents:
            agent.add_sub_agent(sub_agent)
        return agent

    def get_agent(self, name: str) -> Agent | None:
        return self._agents.get(name)

    def agents(self) -> list[Agent]:
        return list(self._agents.values())

    async def load_session(
        self, id: str, *, context: ContextWindow | None = None
    ) -> Session:
        """A saved session, with the agent of its name, or else the agent as it was saved.

        `context` replaces the agent's. Raises `SessionNotFound`.
        """
        state = await self._shared.store.load(id)
        agent = self._agents.get(state.agent.name)
        agent = agent or Agent(Profile(self._shared, state.agent))
        return Session(agent, state, context)

    async def list_sessions(self) -> list[SessionInfo]:
        """The saved sessions, newest first."""
        return await self._shared.store.list()

    async def delete_session(self, id: str) -> bool:
        """False if there was none."""
        return await self._shared.store.delete(id)

    def _add(self, profile: Profile) -> Agent:
        name = profile.definition.name
        self._shared.profiles[name], self._agents[name] = profile, Agent(profile)
        return self._agents[name]

    async def _load(self) -> None:
        shared, system = self._shared, self._views.system
        shared.toolbox = await asyncio.to_thread(self._toolbox)
        shared.keep_secret(shared.models.credentials())
        if shared.toolbox is not None:
            shared.keep_secret(await asyncio.to_thread(shared.toolbox._known_secrets))
        taken = (
            [tool.name for tool in shared.toolbox.definitions] if shared.toolbox else []
        )
        context = AgentContext(self.files)
        shared.toolsets = await build_toolsets(
            self._tools, context, [*BUILT_IN, *taken]
        )
        skills = await asyncio.to_thread(load_skills, system, self._report)
        shared.skills = {skill.name: skill for skill in skills} | self._skills
        for definition in await asyncio.to_thread(load_agents, system, self._report):
            if definition.name not in self._agents:
                self._from_files.add(definition.name)
                self._add(Profile(shared, definition))

    def _toolbox(self) -> Toolbox | None:
        catalogs, views = self._catalogs, self._views
        if isinstance(catalogs, Toolbox):
            return catalogs
        given = [catalogs] if isinstance(catalogs, str | os.PathLike) else catalogs
        paths = [
            views.root / path if views.root and (views.root / path).exists() else path
            for path in map(Path, given)
        ]
        state = views.system_root and views.system_root / "state"
        return Toolbox(paths, state=state) if paths else None

    def _close_toolbox(self) -> None:
        toolbox = self._shared.toolbox
        if toolbox is not None and toolbox is not self._catalogs:
            toolbox.close()

    @contextmanager
    def _changing_settings(self) -> Iterator[None]:
        with self._configuring():
            if self._shared.running or self._building.locked():
                raise AgentError("the runtime is built: set it up before `build()`")
            yield

    @contextmanager
    def _configuring(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._report(error, ErrorContext("config"))
            raise


def _by_name(skills: Iterable[Skill]) -> dict[str, Skill]:
    named: dict[str, Skill] = {}
    for skill in skills:
        if not isinstance(skill, Skill):
            raise AgentError(f"skills: expected a Skill, not {type(skill).__name__}")
        if named.setdefault(skill.name, skill) is not skill:
            raise AgentError(f"two skills are called `{skill.name}`; rename one")
    return named
