"""The HTTP client behind a driver: made late, and never shared with a forked child."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import httpx2

from ..._errors import TransportError
from .gate import Gate

H = TypeVar("H", httpx2.Client, httpx2.AsyncClient)


class Pool(Generic[H]):
    """Holds the caller's HTTP client, or else one of ours for each process and owner."""

    def __init__(self, make: Callable[[], H], given: H | None) -> None:
        self._make: Callable[[], H] = make
        self._given: H | None = given
        self._ours: dict[tuple[int, Hashable], H] = {}
        self._gate = Gate()
        self._closed = False

    def client(self, owner: Hashable = None) -> H:
        """`owner` is the event loop, since connections cannot move between loops."""
        if self._closed or (self._given is not None and self._given.is_closed):
            raise TransportError("the client is closed", maybe_sent=False)
        if self._given is not None:
            return self._given
        key = os.getpid(), owner
        if (client := self._ours.get(key)) is None:
            with self._gate.lock:
                if (client := self._ours.get(key)) is None:
                    client = self._make()
                    self._ours = self._still_usable() | {key: client}
        return client

    def close(self, owner: Hashable = None) -> H | None:
        """Refuse further use. Gives our own HTTP client, if any, for the driver to close."""
        with self._gate.lock:
            self._closed = True
            ours, self._ours = self._ours, {}
        return ours.get((os.getpid(), owner))

    def _still_usable(self) -> dict[tuple[int, Hashable], H]:
        return {
            (pid, owner): client
            for (pid, owner), client in self._ours.items()
            if pid == os.getpid() and not getattr(owner, "is_closed", bool)()
        }
