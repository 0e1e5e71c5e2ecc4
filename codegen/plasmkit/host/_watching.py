"""Reloading a node when its project's files change."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from watchfiles import Change, DefaultFilter, awatch

from ..agent._project.loading import Problem
from ._node import Node


@asynccontextmanager
async def watch(
    node: Node, reloaded: Callable[[list[Problem]], None]
) -> AsyncIterator[None]:
    """Every change made inside this context is seen."""
    root, usual = node.roots.agent.resolve(), DefaultFilter(ignore_dirs=())
    watching, stop = asyncio.Event(), asyncio.Event()

    def is_source(change: Change, name: str) -> bool:
        path = Path(name)
        parts = (
            path.relative_to(root).parts
            if path.is_relative_to(root)
            else path.parts[-1:]
        )
        ours = any(
            part.startswith((".", "__pycache__")) or part == "generated"
            for part in parts
        )
        return not ours and usual(change, name)

    async def follow() -> None:
        batches = awatch(
            root,
            watch_filter=is_source,
            stop_event=stop,
            rust_timeout=200,
            yield_on_timeout=True,
        )
        async for changes in batches:
            watching.set()
            if not changes:
                continue
            try:
                await node.reload()
            except Exception:
                logging.getLogger("plasmkit.host").exception(
                    "cannot reload; the last version still serves"
                )
            else:
                reloaded(node.agent._project.problems)

    task = asyncio.create_task(follow())
    task.add_done_callback(lambda _: watching.set())
    await watching.wait()
    if task.done():
        task.result()
    try:
        yield
    finally:
        stop.set()
        await task
