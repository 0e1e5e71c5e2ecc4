"""Runs a project's evals, with its real model and fake APIs."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import PlasmError
from .agent import HOW_TO_ALLOW
from .definitions import EvalDefinition
from .environment import load_env
from .loading import import_definitions, load_project
from .roots import Roots
from .slots import Project
from .startup import open_agent

if TYPE_CHECKING:
    from ..events import TurnFinish
    from ..session import Session

# An empty value reads as unset, and unlike a missing one is not filled in from .env.
_ISOLATED = {
    "PLASM_AGENT_MOCK_HTTP": "1",
    "PLASM_STATE_BACKEND": "fs",
    "PLASM_WORKFLOW_WORLD": "",
    "PLASM_DATABASE_URL": "",
    "WORKFLOW_POSTGRES_URL": "",
    "PLASM_ARCHIVE_BACKEND": "local",
    "PLASM_ARCHIVE_URL": "",
    "PLASM_RUN_ARTIFACTS_DIR": "",
    "PLASM_TRACE_ARCHIVE_DIR": "",
}


@dataclass
class EvalResult:
    name: str
    error: str | None = None
    tools: list[str] = field(default_factory=list)
    text: str = ""
    steps: int = 0

    @property
    def ok(self) -> bool:
        return self.error is None

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "ok": self.ok,
            "recordedTools": self.tools,
            "responseText": self.text,
            "stepCount": self.steps,
            "error": self.error,
        }


async def run_evals(roots: Roots) -> AsyncIterator[EvalResult]:
    """A result for each eval, and a failed one for each file that does not load.

    If the agent itself has errors, those are the results. The process's environment is
    changed until the last result is taken.
    """
    names = sorted(path.name for path in roots.evals.glob("*.py"))
    if not (names := [name for name in names if not name.startswith((".", "_"))]):
        return
    load_env(roots)
    with _isolated():
        project = await asyncio.to_thread(load_project, roots, build=True)
        if errors := [each for each in project.problems if each.level == "error"]:
            for problem in errors:
                yield EvalResult(problem.path, problem.message)
            return
        for name in names:
            try:
                found = import_definitions(roots, roots.evals / name, EvalDefinition)
            except PlasmError as error:
                yield EvalResult(name, str(error))
                continue
            for definition in found:
                yield await _run(project, definition)


def project_for_evals(roots: Roots, *, build: bool) -> Project:
    """Loads the project and its `.env`, with the APIs mocked while its modules run."""
    load_env(roots)
    with _isolated():
        return load_project(roots, build=build)


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    before = {name: os.environ[name] for name in _ISOLATED if name in os.environ}
    os.environ.update(_ISOLATED)
    try:
        yield
    finally:
        for name in _ISOLATED:
            os.environ.pop(name, None)
        os.environ.update(before)


def _with_state(project: Project, folder: Path) -> Project:
    class Elsewhere(Roots):
        @property
        def state(self) -> Path:
            return folder

    return replace(project, roots=Elsewhere(*project.roots))


async def _run(project: Project, definition: EvalDefinition) -> EvalResult:
    result = EvalResult(definition.name)
    entries = project.plugs.entries if project.plugs else ()
    declined: list[str] = []
    has_policy = any(each.plug.name == "policy" for each in entries)
    try:
        with tempfile.TemporaryDirectory(prefix="plasmkit-eval-") as state:
            async with await open_agent(_with_state(project, Path(state))) as agent:
                # With a title given, the model is not asked for one.
                session = agent.agent.create_session(title=definition.name)
                session.send(definition.goal)
                finish = await _take_turn(session, result, has_policy, declined)
    except PlasmError as error:
        return replace(result, error=str(error))
    result.text, result.steps = finish.content, finish.steps
    if finish.outcome != "ok":
        result.error = result.error or f"the turn ended as `{finish.outcome}`"
    else:
        result.error = "; ".join(_unmet(definition, result)) or None
    if result.error and declined and has_policy:
        names = ", ".join(dict.fromkeys(declined))
        result.error += (
            f"; {names} was declined, as nobody can be asked: {HOW_TO_ALLOW}"
        )
    return result


async def _take_turn(
    session: Session, result: EvalResult, has_policy: bool, declined: list[str]
) -> TurnFinish:
    finish = None
    while finish is None:
        async for log in session.run():
            if log.kind == "tool-call":
                result.tools.append(log.tool)
            elif log.kind == "error":
                result.error = log.content
            elif log.kind == "turn-finish":
                finish = log
        if finish is None and not session.approvals:
            raise PlasmError(result.error or "the turn stopped before its end")
        for approval in session.approvals:
            # Only a catalog's writes are mocked. Any other tool would really act. And a
            # call that a policy has let come this far is one for a person to decide.
            allowed = approval.tool == "plasm_run" and not has_policy
            (session.approve if allowed else session.decline)(approval.id)
            declined += [] if allowed else [approval.tool]
    return finish


def _unmet(definition: EvalDefinition, result: EvalResult) -> Iterator[str]:
    tools, wanted = definition.tools_used_any, definition.response_includes
    if tools and set(tools).isdisjoint(result.tools):
        used = ", ".join(dict.fromkeys(result.tools)) or "no tool"
        yield f"expected a call of {' or '.join(tools)}, but it called {used}"
    if isinstance(wanted, re.Pattern):
        if not wanted.search(result.text):
            yield f"the answer does not match {wanted.pattern!r}"
    elif wanted and wanted not in result.text:
        yield f"the answer does not include {wanted!r}"
    if result.steps < (definition.min_steps or 0):
        yield f"expected at least {definition.min_steps} steps, but it took {result.steps}"
