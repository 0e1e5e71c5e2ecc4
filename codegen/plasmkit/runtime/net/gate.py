"""A lock that either driver can take, and that a forked child finds open."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING
from weakref import WeakSet

if TYPE_CHECKING:
    import asyncio


class Gate:
    def __init__(self) -> None:
        self.reset()
        _GATES.add(self)

    def reset(self) -> None:
        self.lock = threading.Lock()
        self._by_loop: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}

    def async_lock(self) -> asyncio.Lock:
        """The lock for the running event loop."""
        import asyncio

        loop = asyncio.get_running_loop()
        for other in self._by_loop.copy():
            if other.is_closed():
                self._by_loop.pop(other, None)
        return self._by_loop.setdefault(loop, asyncio.Lock())


_GATES: WeakSet[Gate] = WeakSet()


def _reset_all() -> None:
    for gate in _GATES:
        gate.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
