"""Whether a step of a conversation slows as the conversation grows."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic_ai import Tool
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel

from plasmkit.agent import AgentRuntime, ContextWindow, Session

from . import measure
from .table import Line

_ROUNDS, _TURNS = 9, 6


async def read() -> str:
    """Reads a page."""
    return "word " * 500


async def _respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    if not info.function_tools:
        return ModelResponse([TextPart("gist " * 200)])
    if isinstance(messages[-1].parts[-1], ToolReturnPart):
        return ModelResponse([TextPart("answer " * 30)])
    return ModelResponse([ToolCallPart("read", {})])


async def _step_time(session: Session, turns: int) -> float:
    started = time.process_time()
    for _ in range(turns):
        session.send("question " * 20)
        async for log in session.run():
            if log.kind in ("error", "tool-error", "context-thrash"):
                raise RuntimeError(log.content)
    return (time.process_time() - started) / (2 * turns)


def lines(work: Path) -> Iterator[Line]:
    window = ContextWindow(budget_tokens=4000)
    runtime = AgentRuntime(work, tools=[Tool(read)], context=window)
    with asyncio.Runner() as runner:
        runner.run(runtime.build())
        agent = runtime.create_agent("reader", default_model=FunctionModel(_respond))

        def timed(session: Session) -> float:
            return runner.run(_step_time(session, _TURNS))

        sides = {}
        for side, middle in ("it", 500), ("against", 50):
            session = agent.create_session(title=side)
            # The warm-up round and half of the timed ones come before that turn.
            runner.run(_step_time(session, middle - _TURNS - _ROUNDS * _TURNS // 2))
            sides[side] = partial(timed, session)
        samples = measure.interleave(_ROUNDS, sides)
        runner.run(runtime.close())
    yield Line("A step around turn 500, against one around turn 50", samples, 1.2)
