"""Serve a project's agent to an editor, in the Agent Client Protocol on stdin and stdout."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from ...distribution import require
from .. import console
from ..arguments import add_project

if TYPE_CHECKING:
    from ...agent.project.slots import Project
    from ...plugs.pipes import Link
    from ...tools.redaction import KnownSecrets


def configure(parser: argparse.ArgumentParser) -> None:
    add_project(parser)


def run(args: argparse.Namespace) -> int:
    require("agent", "pydantic_ai", "acp")
    from ...agent.acp.safeguards import for_editor
    from ...agent.project.environment import load_env
    from ...agent.project.loading import load_project
    from ...agent.project.roots import find_roots
    from ...plugs.config import PlugConfig
    from ...plugs.pipes import take_stdio
    from ...tools.redaction import KnownSecrets
    from .plug import proxy

    roots = find_roots(args.project)
    stdio = take_stdio()  # Before the project's code can print.
    load_env(roots)
    project = load_project(roots, build=True)
    for problem in project.problems:
        console.note(f"{problem.level}: {problem}")
    if project.fault is not None:
        return console.BAD_INPUT
    config = project.plugs or PlugConfig()
    secrets = KnownSecrets()
    return proxy(
        stdio,
        for_editor(config),
        _agent(project, secrets),
        config.transcript,
        roots.state,
        secrets.hide,
    )


@contextlib.asynccontextmanager
async def _agent(project: Project, secrets: KnownSecrets) -> AsyncIterator[Link]:
    """Adds the agent's credentials to `secrets`, for the transcript."""
    from ...agent.acp.server import serving
    from ...agent.project.startup import open_agent

    async with await open_agent(project) as opened, serving(opened.agent) as link:
        secrets.update(opened.secrets)
        yield link
