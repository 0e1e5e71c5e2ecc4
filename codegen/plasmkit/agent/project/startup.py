"""Starts a loaded project: builds the runtime of its agent and of each sub-agent."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any, NoReturn, cast

from pydantic_ai.models import Model
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.settings import ModelSettings

from ...tools import Toolbox
from ..context.window import ContextWindow
from ..errors import AgentError, ErrorContext, error_text, log_warning
from ..loop.redaction import redacting_logs
from ..runtime import AgentRuntime
from ..runtime_state import RuntimeState
from ..session import Agent
from .agent import HandlerContext, PlasmAgent
from .archives import Archives, open_archives
from .clients import Stubs, client_options
from .environment import database_url, host_credentials, load_env
from .hooks import Hooks
from .info import chosen_model
from .loading import load_project
from .roots import find_roots
from .slots import AgentSpec, Project, ProjectProblem

if TYPE_CHECKING:
    from ..acp.plug_bridge import PlugRunner

_THRESHOLD_PERCENT = 80


def open_toolbox(project: Project, spec: AgentSpec, archives: Archives) -> Toolbox:
    """Opens the toolbox for an agent's catalogs. This blocks."""
    return Toolbox._of_compiled(
        spec.catalogs,
        archives,
        state=project.roots.state,
        database=database_url(),
        name="default" if spec is project else f"subagent:{spec.name}",
        symbols=spec.definition.symbols,
        options={id: client_options(each) for id, each in spec.catalogs.items()},
    )


async def build_runtime(
    project: Project, spec: AgentSpec, toolbox: Toolbox, stack: AsyncExitStack
) -> tuple[AgentRuntime, Agent]:
    """Builds an agent and its runtime, which `stack` closes.

    If the agent has a `fault`, each of its turns fails and says why.
    """
    own, main = spec.definition, project.definition
    skills = own.experimental.get("skills", main.experimental.get("skills", True))
    providers = {each.name: each for each in (*main.providers, *own.providers)}
    # File tools must not reach the project's secrets, or its code, which is reloaded.
    workspace = project.roots.state / "workspace"
    workspace.mkdir(exist_ok=True)
    runtime = AgentRuntime(
        workspace,
        catalogs=toolbox if spec.catalogs else (),
        providers=list(providers.values()),
        tools=() if spec.fault else own.tools,
        skills=[each.skill for each in project.skills if skills],
        skill_mode="inline" if skills == "inline" else "index",
        mcp_servers=None if spec.fault else own.mcp_servers,
        error_handler=_log_unless_config,
    )
    stack.push_async_callback(runtime.close)
    await runtime.build()
    settings: dict[str, Any] = dict(own.model_options)
    most = settings.pop("max_output_tokens", None)
    model = chosen_model(project, spec)
    return runtime, runtime.create_agent(
        spec.name,
        default_model=_refusing(spec.fault) if spec.fault else model,
        system_prompt=spec.instructions,
        description=own.description,
        skills=["*"],
        max_steps=own.max_steps,
        max_output_tokens=most,
        model_settings=cast(ModelSettings, settings),
        context=_window(own.compaction),
        confirm_writes=own.confirm_writes,
    )


def _log_unless_config(error: Exception, context: ErrorContext) -> None:
    if context.source != "config":  # That is also raised, and becomes a diagnostic.
        log_warning(error, context)


def _window(compaction: Mapping[str, Any]) -> ContextWindow | None:
    if not compaction:
        return None
    return ContextWindow(
        threshold_percent=compaction.get("threshold_percent", _THRESHOLD_PERCENT),
        summarizer=compaction.get("model"),
    )


def _refusing(fault: str) -> Model:
    """A model that always fails. Default settings could send unconfirmed writes."""

    async def refuse(*_: object) -> NoReturn:
        raise AgentError(f"the agent did not load: {fault}")

    return FunctionModel(refuse)


class ProjectAgent(PlasmAgent):
    """A `PlasmAgent`, with the parts of its project that the server and commands use."""

    def __init__(
        self,
        project: Project,
        runtime: AgentRuntime,
        agent: Agent,
        archives: Archives,
        resources: AsyncExitStack,
        team: list[RuntimeState],
    ) -> None:
        self.project, self.archives = project, archives
        self.secrets = runtime._shared.secrets
        plugs = (
            [each.plug.name for each in project.plugs.entries] if project.plugs else []
        )
        resources.enter_context(redacting_logs(self.secrets, plugs))
        stubs = Stubs(project)
        resources.push_async_callback(stubs.close)
        self.plug_runner: PlugRunner | None = None
        if project.plugs is not None:
            from ..acp import plug_bridge, safeguards

            self.plug_runner = plug_bridge.PlugRunner(
                project.plugs, project.roots.state, self.secrets.hide
            )
            resources.push_async_callback(self.plug_runner.close)
            safeguards.install(project.plugs, self.plug_runner, team)
        context = HandlerContext(self, project.roots.agent, stubs, stubs.client)
        super().__init__(runtime, agent, context, resources)
        if project.hooks:
            runtime._shared.observer = Hooks(project.hooks, context)


async def create_plasm_agent(
    root: str | os.PathLike[str] | None = None, *, build: bool = True
) -> PlasmAgent:
    """The agent of a project or its agent folder; by default, the one we are in.

    It loads the `.env` files, and with `build` updates the generated clients. A broken
    slot or catalog is logged and left out. A broken `agent.py` raises `AgentError`.
    """
    roots = find_roots(root)
    load_env(roots)
    project = await asyncio.to_thread(load_project, roots, build=build)
    agent = await open_agent(project)
    if project.fault is not None:
        await agent.close()
        raise AgentError(project.fault)
    for problem in project.problems:
        if problem.level == "error":
            logging.getLogger("plasmkit.agent").warning("%s", problem)
    return agent


async def open_agent(project: Project, previous: Project | None = None) -> ProjectAgent:
    """Starts a loaded project's agent. It needs no model key.

    If its tools cannot be set up, that joins the project's problems, and `agent.py`
    goes back to its version in `previous`.
    """
    archives = await asyncio.to_thread(open_archives, project.roots)
    async with AsyncExitStack() as stack:

        async def start(spec: AgentSpec) -> tuple[AgentRuntime, Agent]:
            toolbox = await asyncio.to_thread(open_toolbox, project, spec, archives)
            stack.callback(toolbox.close)
            try:
                return await build_runtime(project, spec, toolbox, stack)
            except Exception as error:
                slot = "agent" if spec is project else "subagents"
                problem = ProjectProblem("error", slot, spec.path, error_text(error))
                project.problems.append(problem)
            if previous and (kept := previous.files.get(spec.path)):
                project.files[spec.path], spec.definition = kept, kept.value
                with suppress(Exception):
                    return await build_runtime(project, spec, toolbox, stack)
            project.files.pop(spec.path, None)
            spec.fault = str(problem)
            return await build_runtime(project, spec, toolbox, stack)

        runtime, agent = await start(project)
        team = [runtime._shared]
        for spec in project.subagents:
            theirs, sub_agent = await start(spec)
            agent.add_sub_agent(sub_agent)
            team.append(theirs._shared)
        secrets = [*host_credentials(), *(s for each in team for s in each.secrets)]
        for each in team:
            each.keep_secret(secrets)
        return ProjectAgent(project, runtime, agent, archives, stack.pop_all(), team)
