"""Configuring a runtime as a project's agent, or as one of its sub-agents."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any, NoReturn, cast

from pydantic_ai.models import Model
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.settings import ModelSettings

from ...tools import Toolbox
from .._agent import Agent
from .._context.window import ContextWindow
from .._errors import AgentError, ErrorContext, log_warning
from .._runtime import AgentRuntime
from .access import client_options
from .archives import Archives
from .environment import database_url
from .info import chosen_model
from .slots import Persona, Project

_THRESHOLD_PERCENT = 80


def open_toolbox(project: Project, persona: Persona, archives: Archives) -> Toolbox:
    """This blocks."""
    return Toolbox._of_compiled(
        persona.catalogs,
        archives,
        state=project.roots.state,
        database=database_url(),
        name="default" if persona is project else f"subagent:{persona.name}",
        options={id: client_options(each) for id, each in persona.catalogs.items()},
    )


async def assemble(
    project: Project, persona: Persona, toolbox: Toolbox, stack: AsyncExitStack
) -> tuple[AgentRuntime, Agent]:
    """`stack` closes the runtime. With a `fault`, each turn fails and says why."""
    own, main = persona.definition, project.definition
    skills = own.experimental.get("skills", main.experimental.get("skills", True))
    providers = {each.name: each for each in (*main.providers, *own.providers)}
    # File tools must not reach the project's secrets, or its code, which is reloaded.
    workspace = project.roots.state / "workspace"
    workspace.mkdir(exist_ok=True)
    runtime = AgentRuntime(
        workspace,
        catalogs=toolbox if persona.catalogs else (),
        providers=list(providers.values()),
        tools=() if persona.fault else own.tools,
        skills=[each.skill for each in project.skills if skills],
        skill_mode="inline" if skills == "inline" else "index",
        mcp_servers=None if persona.fault else own.mcp_servers,
        error_handler=_log,
    )
    stack.push_async_callback(runtime.close)
    await runtime.build()
    settings: dict[str, Any] = dict(own.model_options)
    most = settings.pop("max_output_tokens", None)
    model = chosen_model(project, persona)
    return runtime, runtime.create_agent(
        persona.name,
        default_model=_refusing(persona.fault) if persona.fault else model,
        system_prompt=persona.instructions,
        description=own.description,
        skills=["*"],
        max_steps=own.max_steps,
        max_output_tokens=most,
        model_settings=cast(ModelSettings, settings),
        context=_window(own.compaction),
        confirm_writes=own.confirm_writes,
    )


def _log(error: Exception, context: ErrorContext) -> None:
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
    """To go on with defaults could, for one, send writes that were meant to be confirmed."""

    async def refuse(*_: object) -> NoReturn:
        raise AgentError(f"the agent did not load: {fault}")

    return FunctionModel(refuse)
