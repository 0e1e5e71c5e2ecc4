"""One server process: its current agent, its worker, and reloading when files change."""

from __future__ import annotations

import asyncio
import logging
import os
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from ..agent.project.agent import call_handler
from ..agent.project.environment import database_url
from ..agent.project.loading import load_project
from ..agent.project.roots import Roots
from ..agent.project.slots import ProjectProblem
from ..agent.project.startup import ProjectAgent, open_agent
from ..errors import PlasmError
from ..tools.state_paths import state_paths
from ..tools.store.records import StateError
from ..watch import POLL_INTERVAL, Watcher
from .jobs import Worker
from .runner import Runner
from .store import ConversationStore
from .turns import Turns

_log = logging.getLogger("plasmkit.host")
_SPARE_THREADS = 16
_PING_SECONDS = 5
_MARGIN_SECONDS = 20
"""How long before its time limit a function pauses a turn, to save it and reply."""


class ServerNode:
    agent: ProjectAgent
    store: ConversationStore
    worker: Worker

    def __init__(
        self,
        roots: Roots,
        *,
        dev: bool,
        timers: bool,
        max_turns: int,
        function: bool = False,
        max_duration: float = 300,
    ) -> None:
        seconds = max_duration - min(_MARGIN_SECONDS, max_duration / 4)
        self._request_seconds = seconds if function else None
        self.roots, self.dev = roots, dev
        self.paths = state_paths(roots.state, database_url())
        self._timers, self._max_turns = timers and not function, max_turns
        self._users = Counter[ProjectAgent]()
        self._reloading = asyncio.Lock()
        self._released = asyncio.Event()
        self._ping: asyncio.Future[None] | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Turns that are unfinished when it ends are left for a node to resume."""
        # A tool call holds a thread, and the default pool has only a few.
        threads = ThreadPoolExecutor(self._max_turns + _SPARE_THREADS, "plasmkit")
        asyncio.get_running_loop().set_default_executor(threads)
        async with AsyncExitStack() as stack:
            store = await asyncio.to_thread(ConversationStore, self.paths)
            stack.push_async_callback(asyncio.to_thread, store.close)
            project = await asyncio.to_thread(load_project, self.roots, build=self.dev)
            self.agent = await open_agent(project)
            stack.push_async_callback(lambda: self.agent.close())
            self.store, self._runner = store, Runner(store, self.using)
            self.worker = Worker(
                store,
                self._runner.run,
                self._fire,
                max_turns=self._max_turns,
                background=self._request_seconds is None,
            )
            self.worker.start()
            stack.push_async_callback(self.worker.stop)
            self._set_timers()
            yield

    def turns(self) -> Turns:
        """For a request that starts now."""
        seconds = self._request_seconds
        deadline = None if seconds is None else time.monotonic() + seconds
        return Turns(self.store, self.worker, self._runner, self._released, deadline)

    def release(self) -> None:
        """Ends the waits for results, as this node is about to stop."""
        self._released.set()
        self._runner.signal_all()

    async def check_store(self) -> None:
        """Raises `StateError` unless the store answers soon."""
        # Callers share a read, so that a store which hangs holds only one thread.
        if self._ping is None or self._ping.done():
            self._ping = asyncio.ensure_future(asyncio.to_thread(self.store.ping))
        try:
            await asyncio.wait_for(asyncio.shield(self._ping), _PING_SECONDS)
        except TimeoutError:
            raise StateError(f"the store was silent for {_PING_SECONDS} s") from None

    @asynccontextmanager
    async def using(self) -> AsyncIterator[ProjectAgent]:
        """The current agent, which a reload will not close meanwhile."""
        agent = self.agent
        self._users[agent] += 1
        try:
            yield agent
        finally:
            self._users[agent] -= 1
            await self._retire(agent)

    async def reload(self) -> None:
        """Whatever is broken now keeps its last good version."""
        async with self._reloading:
            old = self.agent
            project = await asyncio.to_thread(
                load_project, self.roots, old.project, build=True
            )
            self.agent = await open_agent(project, old.project)
            self._set_timers()
            await self._retire(old)

    async def _retire(self, agent: ProjectAgent) -> None:
        if agent is not self.agent and not self._users[agent]:
            self._users.pop(agent, None)
            await agent.close()

    def _set_timers(self) -> None:
        schedules = self.agent.project.schedules if self._timers else []
        timers = {each.name: (each.cron, each.timezone) for each in schedules}
        self.worker.set_timers(timers)

    async def _fire(self, name: str) -> bool:
        """Runs a schedule's handler, and tells whether it succeeded."""
        async with self.using() as agent:
            try:
                found = [s for s in agent.project.schedules if s.name == name]
                if not found:
                    raise PlasmError("this node has no such schedule")
                await call_handler(found[0].handler, agent.context)
            except (Exception, SystemExit):
                _log.exception("the schedule %s failed", name)
                return False
        return True


_IGNORED = re.compile(
    r"\..*|__pycache__|generated|node_modules|flycheck_.*|.*(~|\.py[cod]|\.sw.|___jb_...___)"
).fullmatch
"""What builds, Python and editors write."""


@asynccontextmanager
async def watch(
    node: ServerNode, reloaded: Callable[[list[ProjectProblem]], None]
) -> AsyncIterator[None]:
    """Every change made inside this context is seen."""
    root, stop = node.roots.agent.resolve(), asyncio.Event()
    watcher = await asyncio.to_thread(Watcher, lambda: _sources(root))

    async def follow() -> None:
        while not stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), POLL_INTERVAL)
            if stop.is_set() or not await asyncio.to_thread(watcher.poll):
                continue
            try:
                await node.reload()
            except Exception:
                logging.getLogger("plasmkit.host").exception(
                    "cannot reload; the last version still serves"
                )
            else:
                reloaded(node.agent.project.problems)

    task = asyncio.create_task(follow())
    try:
        yield
    finally:
        stop.set()
        await task


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not _IGNORED(name)]
        yield from (Path(folder, name) for name in files if not _IGNORED(name))
