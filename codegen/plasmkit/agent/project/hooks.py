"""Calls a project's hooks on the events of its turns."""

from __future__ import annotations

import asyncio
import copy
import logging
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

from .. import events
from .agent import HandlerContext, call_handler
from .definitions import HookEvent
from .slots import Hook

_MAX_RUNS = 10_000
# Running a plan again tells its first outcome. These outlast a reload.
_reported_runs: OrderedDict[str, None] = OrderedDict()
_in_hook = ContextVar("in_hook", default=False)


class Hooks:
    """Fires hooks for a turn's events. To avoid loops, a hook's own turn fires none."""

    def __init__(self, hooks: Sequence[Hook], context: HandlerContext) -> None:
        self._hooks, self._context = hooks, context

    async def __call__(self, log: events.LogMessage) -> None:
        if _in_hook.get():
            return
        token = _in_hook.set(True)
        try:
            for event in _events(log):
                for hook in self._hooks:
                    if event.name in hook.on:
                        await self._call(hook, copy.deepcopy(event))
        finally:
            _in_hook.reset(token)

    async def _call(self, hook: Hook, event: HookEvent) -> None:
        try:
            await call_handler(hook.handler, event, self._context)
        except (Exception, SystemExit, asyncio.CancelledError):
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            logging.getLogger("plasmkit.agent").exception(
                "the hook %s (%s) failed on %s", hook.name, hook.path, event.name
            )


def _events(log: events.LogMessage) -> Iterator[HookEvent]:
    match log:
        case events.TurnStart():
            yield HookEvent("agent:start", {"prompt": log.content})
        case events.StepFinish():
            yield HookEvent("agent:step", {"toolsUsed": list(log.tools)})
        case events.ToolResult(tool="plasm" | "plasm_run"):
            ref = log.facts.get("plan_commit_ref", log.arguments.get("run_ref"))
            session = log.facts.get("logical_session_ref")
            about = {"planCommitRef": ref, "logicalSessionRef": session}
            # Running a dry run's plan may make a new one, which shows its targets.
            named = any(str(a).endswith(str(ref)) for a in log.arguments.values())
            if "plan_commit_ref" in log.facts and (log.tool == "plasm" or not named):
                program = log.arguments.get("program")
                yield HookEvent("plan:commit", about | {"program": program})
            if (id := log.facts.get("run_id")) and _is_new(id):
                ok = log.kind == "tool-result"
                yield HookEvent("run:complete", about | {"runId": id, "ok": ok})


def _is_new(run_id: str) -> bool:
    if run_id in _reported_runs:
        return False
    _reported_runs[run_id] = None
    if len(_reported_runs) > _MAX_RUNS:
        _reported_runs.popitem(last=False)
    return True
