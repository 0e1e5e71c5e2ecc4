"""The chat's backend for a project's agent in this process."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from ...agent.loop.conversation import closing_events
from ...agent.project.environment import load_env
from ...agent.project.info import dev_info, info
from ...agent.project.loading import load_project
from ...agent.project.roots import Roots
from ...agent.project.startup import ProjectAgent, open_agent
from ...agent.session import Session
from ...agent.session_state import title_from
from ..events import Frame, frame_of
from .backend import CLOSING
from .display import Screen, logging_to, without_echoes


@contextlib.asynccontextmanager
async def start(roots: Roots, screen: Screen) -> AsyncIterator[LocalBackend]:
    """It first builds the clients that are stale, since slots import them."""
    load_env(roots)
    with logging_to(screen), without_echoes():
        project = await asyncio.to_thread(load_project, roots, build=True)
        for each in project.problems:
            screen.line(f"{each.level}: {each.path}: {each.message}", "yellow")
        agent = await open_agent(project)
        try:
            yield LocalBackend(agent)
        finally:
            await agent.close()


class LocalBackend:
    def __init__(self, agent: ProjectAgent) -> None:
        self._agent = agent
        self._session: Session | None = None
        self._forgotten: Session | None = None

    def forget(self) -> None:
        self._forgotten, self._session = self._session or self._forgotten, None

    async def info(self) -> dict[str, Any]:
        project = self._agent.project
        return await asyncio.to_thread(info, project) | {"dev": dev_info(project)}

    async def check(self) -> None:
        """Nothing stands between the chat and this agent."""

    async def send(self, message: str) -> None:
        if self._forgotten is not None:
            await self._forgotten.close()
            self._forgotten = None
        if self._session is None:
            title = title_from(self._agent.secrets.hide_for_good(message))
            self._session = self._agent.agent.create_session(title=title)
        self._session.cancel()  # A turn that a fault left open.
        self._session.send(message)

    async def decide(self, id: str, approved: bool) -> None:
        assert self._session is not None
        (self._session.approve if approved else self._session.decline)(id)

    async def cancel(self) -> None:
        if self._session is not None:
            self._session.cancel()

    async def follow(self) -> AsyncGenerator[Frame, None]:
        assert self._session is not None
        closing: list[Frame] = []
        async with contextlib.aclosing(self._session.run()) as logs:
            async for log in logs:
                for frame in frame_of(log):
                    if frame["type"] in CLOSING:
                        closing.append(frame)
                    else:
                        yield frame
        if not closing:  # `run` is silent if it has nothing to do, as after a cancel.
            turns = self._session.state.turns[-1:]
            closing = [f for t in turns for e in closing_events(t) for f in frame_of(e)]
        for frame in closing:
            yield frame
