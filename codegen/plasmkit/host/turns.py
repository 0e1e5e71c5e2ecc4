"""Starts, cancels and follows a conversation's turns, whichever node runs them."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import hmac
import time
from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any

from .events import Frame
from .jobs import Worker
from .runner import Runner
from .store import ConversationStatus, ConversationStore, Job

_POLL_SECONDS = 0.25
_METERED_POLL_SECONDS = 1.0
_MAX_POLL_SECONDS = 4.0
_WATCHED_AT_FULL_RATE = 4
"""With more, each is read less often, or the reads would crowd out the turns."""


class SessionBusy(Exception):
    """The conversation has a turn under way."""


class Turns:
    """One request's access to the turns. `released` is set when the node is about to stop.

    In a function, the request has a `deadline` on the monotonic clock. It then runs the
    turns that it starts or finds abandoned, and pauses them at that time.
    """

    def __init__(
        self,
        store: ConversationStore,
        worker: Worker,
        runner: Runner,
        released: asyncio.Event,
        deadline: float | None,
    ) -> None:
        self._store, self._worker, self._runner = store, worker, runner
        self._released, self._deadline = released, deadline

    async def open(
        self, job: Job, tenant: str, token: str, input: Mapping[str, Any]
    ) -> None:
        """Starts a conversation with its first job. Once this returns, it will run."""
        create = partial(self._store.create, job, tenant, _digest(token), input)
        if not await self._worker.add(job, create, self._deadline):
            raise SessionBusy

    async def find(
        self, tenant: str, id: str, token: str | None
    ) -> ConversationStatus | None:
        """Another tenant's, or one with another token, is as absent."""
        found = await self._store.do(self._store.status_of, id)
        if found is None or found.tenant != tenant:
            return None
        known = token is None or hmac.compare_digest(found.token_digest, _digest(token))
        return found if known else None

    async def submit(self, seen: ConversationStatus, input: Mapping[str, Any]) -> None:
        if seen.status == "running":
            raise SessionBusy
        job = Job.new(seen.id)
        submit = partial(self._store.submit, job, seen, input)
        if not await self._worker.add(job, submit, self._deadline):
            raise SessionBusy

    async def cancel(self, seen: ConversationStatus) -> None:
        store = self._store
        if await store.do(store.cancel, seen.id):
            await self.resume(seen)
            return
        # It may have come to wait for an approval since it was seen.
        current = await store.do(store.status_of, seen.id)
        if current is not None and current.result.get("approvals"):
            await self.submit(current, {"cancel": True})

    async def resume(self, seen: ConversationStatus) -> ConversationStatus:
        """Sees that a due turn will run, and in a function runs it if nobody else is.
        Gives the status after that."""
        if self._is_late() or seen.status != "running":
            return seen
        if self._deadline is None:
            await self._worker.requeue(Job.at(seen.job))
            return seen
        if not await self._worker.resume(Job.at(seen.job), self._deadline):
            return seen
        return await self._store.do(self._store.status_of, seen.id) or seen

    async def follow(self, id: str, after: int) -> AsyncIterator[Frame]:
        """The events after one, until the conversation is at rest."""
        store = self._store
        async for current in self._watch(id):
            while after < current.last_event and (
                frames := await store.do(store.frames, id, after)
            ):
                after = frames[-1]["id"]
                for frame in frames:
                    yield frame
            if self._is_late():
                return

    async def result(self, id: str, after: int) -> dict[str, Any] | None:
        """How the job ended that was started after that event, or None if this request
        can wait no longer."""
        async for current in self._watch(id):
            if current.result_event > after:
                return current.result
            if self._released.is_set() or self._is_late():
                return None
        return {"message": "the session was deleted"}

    def _is_late(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    async def _watch(self, id: str) -> AsyncIterator[ConversationStatus]:
        """This node's changes are seen at once, and another's at the next look."""
        least = _METERED_POLL_SECONDS if self._store.records.metered else _POLL_SECONDS
        while True:
            signal = self._runner.signal(id)
            if (current := await self._store.do(self._store.status_of, id)) is None:
                return
            yield current
            if current.status != "running":
                return
            await self.resume(current)
            crowding = max(self._runner.watched / _WATCHED_AT_FULL_RATE, 1)
            pause = min(least * crowding, _MAX_POLL_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(signal.wait(), pause)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()
