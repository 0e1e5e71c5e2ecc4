"""Work that a plain function starts and does not wait for."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any


class Errands:
    """They run on `loop`, from whichever thread they are started."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._running: set[Future[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            loop = self.loop or asyncio.get_running_loop()
        except RuntimeError:
            return asyncio.run(work)
        self._running.add(errand := asyncio.run_coroutine_threadsafe(work, loop))
        errand.add_done_callback(self._running.discard)

    async def finish(self) -> None:
        while running := [each for each in self._running.copy() if not each.done()]:
            await asyncio.wait([asyncio.wrap_future(each) for each in running])
        self.loop = None
