"""The job queue: which node runs each turn and each firing of a schedule.

A job is a record that exists until its work is done. The node that runs it holds a lease,
which it keeps renewing; once the renewals stop, another node takes the job. How far a turn
has come is in its conversation, which also shuts out a node that has lost its lease.
"""

from __future__ import annotations

import asyncio
import contextvars
import logging
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from croniter import croniter

from ..tools.store.records import RecordStore, StateError, Versioned, key_part
from .runner import MAX_CLAIMS
from .store import TURN_JOBS, ConversationStore, Job, OutcomeUnknown, confirm


class Timing(NamedTuple):
    """Seconds between renewals, until a lease lapses, and between looks at the queue."""

    renew: float
    lapse: float
    sweep: float


TIMING = Timing(renew=1.5, lapse=8, sweep=0.5)
METERED_TIMING = Timing(renew=5, lapse=20, sweep=10)
QUEUED_PER_TURN = 4
"""For each turn that a node may run, so many may be running or queued in all."""

_JOBS = "host/jobs/"
_JOBS_PER_READ = 8
_FIRINGS_KEPT = 16
_log = logging.getLogger("plasmkit.host")


class TooManyTurns(Exception):
    """Too many turns are under way."""


class Lease:
    """One node's hold on a job's record. Its methods block."""

    def __init__(self, records: RecordStore, key: str, **data: Any) -> None:
        self.key, self.data = key, data
        self.renewed = time.monotonic()
        self._records, self._holder = records, uuid.uuid4().hex
        self._known: Versioned | None = None
        self._lock = threading.Lock()

    def acquire(self, version: str | None = None) -> bool:
        """Creates the job, or takes it if it is still at `version`."""
        value = self._value(self._holder)
        if new := self._records.put(self.key, value, version):
            self._known, self.renewed = Versioned(value, new), time.monotonic()
        return new is not None

    def create(self) -> bool:
        """Creates a job whose key nobody else would choose. It is safe to repeat."""
        if self.acquire():
            return True
        self._known = self._records.get(self.key)
        if self._known is None or self._known.value["holder"] != self._holder:
            raise OutcomeUnknown("another node took the job while the store was away")
        return True

    def renew(self) -> None:
        with self._lock, suppress(StateError):  # The job's own work meets it too.
            self._write(self._holder)
            self.renewed = time.monotonic()

    def end(self, *, done: bool) -> None:
        """Deletes the job if it is done, and otherwise leaves it for any node."""
        with self._lock, suppress(StateError):  # Then the lease lapses.
            try:
                if done:
                    self._records.discard([self.key])
                else:
                    self._write("")
            finally:
                self._known = None

    def _write(self, holder: str) -> None:
        # If this node was frozen before it made the job due, another has deleted the
        # job as needless. So a missing one is written again.
        def change(old: dict[str, Any] | None) -> dict[str, Any] | None:
            is_ours = old is None or old["holder"] == self._holder
            return self._value(holder) if is_ours else None

        if self._known is not None:
            self._known = self._records.update(self.key, change, self._known)

    def _value(self, holder: str) -> dict[str, Any]:
        return self.data | {"holder": holder, "at": time.time()}


class Worker:
    """Runs this node's jobs. `run_turn` tells whether its job is done, and `fire` whether
    a schedule's handler succeeded.

    Without `background`, as in a function, it works only while a request waits for it.
    """

    def __init__(
        self,
        store: ConversationStore,
        run_turn: Callable[[Job], Awaitable[bool]],
        fire: Callable[[str], Awaitable[bool]],
        *,
        max_turns: int,
        background: bool,
    ) -> None:
        self._store, self._records = store, store.records
        self._run_turn, self._fire = run_turn, fire
        self._max_turns, self._background = max_turns, background
        self._timing = METERED_TIMING if store.records.metered else TIMING
        self._slots = asyncio.Semaphore(max_turns)
        self._leases: dict[str, Lease] = {}
        self._turns: set[asyncio.Task[Any]] = set()
        self._firings: set[asyncio.Task[Any]] = set()
        self._endings: set[asyncio.Task[Any]] = set()
        self._loops: set[asyncio.Task[Any]] = set()
        self._timers: dict[tuple[str, str, str], asyncio.Task[None]] = {}
        # The turns under way: on every node as of the last sweep, and our changes since.
        self._queue: set[str] = set()
        self._changes: dict[str, bool] = {}
        self._heard: dict[str, tuple[str, float]] = {}
        self._wake = asyncio.Event()
        self._stopping = False
        self._stopped = threading.Event()
        # A thread, so that a handler which blocks the loop does not lose the leases.
        self._heartbeat = threading.Thread(
            target=self._renew_leases, name="plasmkit-leases", daemon=True
        )

    def start(self) -> None:
        self._heartbeat.start()
        if self._background:
            _spawn(self._loops, self._keep_sweeping())

    async def stop(self) -> None:
        """Running turns stop where they are, and any node then takes them up. A
        schedule's handler could only be run again, so it is waited for."""
        self._stopping = True
        self._wake.set()
        self.set_timers({})
        await asyncio.gather(*self._loops, return_exceptions=True)
        await asyncio.sleep(0)  # A turn that has not begun would keep its lease.
        for task in self._turns:
            task.cancel()
        await asyncio.gather(*self._turns, *self._firings, return_exceptions=True)
        await asyncio.gather(*self._endings)
        self._stopped.set()
        await asyncio.to_thread(self._heartbeat.join)

    async def add(
        self, job: Job, make_due: Callable[[], bool], deadline: float | None
    ) -> bool:
        """Queues a turn, unless `make_due` refuses. With a deadline, it also runs it.

        The job is stored first, so that no crash leaves a conversation due without one.
        """
        if len(self._queue) >= self._max_turns * QUEUED_PER_TURN:
            raise TooManyTurns
        lease = self._leases[job.key] = Lease(self._records, job.key)
        self._note(job.key, True)
        try:
            is_due = await self._store.do(lambda: lease.acquire() and make_due())
        except BaseException:
            # It may be due all the same. Whoever takes the lapsed lease finds out.
            del self._leases[job.key]
            self._note(job.key, False)
            raise
        is_next = max(len(self._queue), len(self._turns) + 1) <= self._max_turns
        if is_due and deadline is not None:
            await self._run_until(lease, deadline)
        elif is_due and is_next and not self._stopping:
            _spawn(self._turns, self._turn(lease))
        else:
            await self._end(lease, done=not is_due)
            self._wake.set()
        return is_due

    async def resume(self, job: Job, deadline: float) -> bool:
        """Runs a turn that was paused or cut off. False if someone is running it."""
        if job.key in self._leases:
            return False
        found = await self._store.do(self._records.get, job.key)
        # A request is too short to watch a lease, so this trusts the holder's clock.
        if (
            found
            and found.value["holder"]
            and time.time() - found.value["at"] < self._timing.lapse
        ):
            return False
        lease = Lease(self._records, job.key)
        if not await self._acquire(lease, found):
            return False
        await self._run_until(lease, deadline)
        return True

    async def requeue(self, job: Job) -> None:
        """Stores a due turn's job again if it has gone.

        A write that made it due may land after another node deleted the job as needless.
        """
        if job.key in self._queue:
            return
        found = await self._store.do(self._records.get, job.key)
        if found is None:
            await self._store.do(self._records.put, job.key, {"holder": "", "at": 0})
            self._wake.set()

    async def run_schedule(self, name: str) -> bool:
        """Fires a schedule now, on this node, and tells whether it succeeded."""
        if not self._background:
            return await self._fire(name)
        key = f"{_JOBS}schedule/{uuid.uuid4().hex}"
        lease = Lease(self._records, key, schedule=name, attempt=1)
        await self._store.do(self._store.ping)  # If this fails, nothing was accepted.
        await self._store.do(confirm, lambda again: lease.create())
        self._leases[key] = lease
        return bool(await asyncio.shield(_spawn(self._firings, self._firing(lease))))

    def set_timers(self, timers: Mapping[str, tuple[str, str]]) -> None:
        """`timers` has each schedule's cron and time zone. They replace all others."""
        wanted = {(name, cron, zone) for name, (cron, zone) in timers.items()}
        for timer in self._timers.keys() - wanted:
            self._timers.pop(timer).cancel()
        for timer in wanted - self._timers.keys():
            self._timers[timer] = _spawn(self._loops, self._tick(*timer))

    async def _run_until(self, lease: Lease, deadline: float) -> None:
        task = _spawn(self._turns, self._turn(lease))
        try:
            await asyncio.wait([task], timeout=max(deadline - time.monotonic(), 0))
        finally:
            task.cancel()
            await asyncio.wait([task])
            if self._endings:
                await asyncio.wait(self._endings)

    async def _turn(self, lease: Lease) -> None:
        done = False
        try:
            async with self._slots:
                done = await self._run_turn(Job.at(lease.key))
        except Exception:
            _log.exception("the job %s failed, and will be tried again", lease.key)
        finally:
            await asyncio.shield(_spawn(self._endings, self._end(lease, done=done)))
        if self._queue and done:
            self._wake.set()

    async def _tick(self, name: str, cron: str, zone: str) -> None:
        due = 0.0
        while True:
            after = datetime.fromtimestamp(max(due, time.time()), ZoneInfo(zone))
            due = croniter(cron, after, second_at_beginning=True).get_next(float)
            while (left := due - time.time()) > 0:
                await asyncio.sleep(min(left, 30))  # The clock may be set meanwhile.
            _spawn(self._firings, self._fire_once(name, int(due)))

    async def _fire_once(self, name: str, due: int) -> None:
        """Every node tries. The job keeps others out while it lasts, and after that the
        schedule's list of recent firings does."""

        def add(fired: list[int] | None) -> list[int] | None:
            latest = sorted({*(fired or ()), due})[-_FIRINGS_KEPT:]
            return None if latest == fired else latest

        id = key_part(name)
        key = f"{_JOBS}schedule/{id}-{due}"
        lease = Lease(self._records, key, schedule=name, attempt=1)
        try:
            if not await self._acquire(lease):
                return
            if await self._store.do(self._records.update, f"host/fired/{id}", add):
                await self._firing(lease)
            else:
                await self._end(lease, done=True)
        except StateError as error:
            self._leases.pop(key, None)
            _log.warning("cannot fire the schedule %s: %s", name, error)

    async def _firing(self, lease: Lease) -> bool:
        name = lease.data["schedule"]
        try:
            if lease.data["attempt"] <= MAX_CLAIMS:
                return await self._fire(name)
            _log.error("the schedule %s was interrupted %d times", name, MAX_CLAIMS)
            return False
        finally:
            await self._end(lease, done=True)

    async def _keep_sweeping(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                await self._sweep()
            except Exception as error:
                self._heard.clear()  # The others' silence may be the same outage.
                _log.warning("cannot read the queue of turns: %s", error)
                await asyncio.sleep(1)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), self._timing.sweep)

    async def _sweep(self) -> None:
        """Takes the jobs that nobody holds, or whose lease has lapsed, oldest first."""
        store, self._changes = self._store, {}
        keys = await store.do(self._records.keys, _JOBS)
        found, gone = await self._read([key for key in keys if key not in self._leases])
        present = dict.fromkeys([*set(keys) - gone, *self._leases], True)
        present |= self._changes
        self._queue = {k for k in present if present[k] and k.startswith(TURN_JOBS)}
        # A lease is timed by our own clock, since the holder's may differ.
        now, heard = time.monotonic(), self._heard
        self._heard = {
            key: heard[key] if heard.get(key, ("",))[0] == version else (version, now)
            for key, (_, version) in found.items()
        }
        for key, job in found.items():
            is_silent = now - self._heard[key][1] > self._timing.lapse
            if self._stopping or (job.value["holder"] and not is_silent):
                continue
            if name := job.value.get("schedule"):
                attempt = job.value["attempt"] + 1
                lease = Lease(self._records, key, schedule=name, attempt=attempt)
                if await self._acquire(lease, job):
                    _spawn(self._firings, self._firing(lease))
            elif len(self._turns) < self._max_turns:
                lease = Lease(self._records, key)
                if await self._acquire(lease, job):
                    _spawn(self._turns, self._turn(lease))

    async def _read(self, keys: list[str]) -> tuple[dict[str, Versioned], set[str]]:
        """The first jobs, until enough wait to fill this node, and the keys found deleted."""
        found: dict[str, Versioned] = {}
        end = 0
        while end < len(keys):
            batch, end = keys[end : end + _JOBS_PER_READ], end + _JOBS_PER_READ
            found |= await self._store.do(self._records.get_many, batch)
            waiting = sum(not job.value["holder"] for job in found.values())
            is_full = len(self._turns) + waiting >= self._max_turns
            if is_full and batch[-1].startswith(TURN_JOBS):  # Schedules sort first.
                break
        return found, set(keys[:end]) - found.keys()

    async def _acquire(self, lease: Lease, found: Versioned | None = None) -> bool:
        if not await self._store.do(lease.acquire, found.version if found else None):
            return False
        self._leases[lease.key] = lease
        return True

    async def _end(self, lease: Lease, *, done: bool) -> None:
        self._leases.pop(lease.key, None)
        if done or not self._background:
            self._note(lease.key, False)
        await self._store.do(lease.end, done=done)

    def _note(self, key: str, is_queued: bool) -> None:
        if self._background:
            self._changes[key] = is_queued
        (self._queue.add if is_queued else self._queue.discard)(key)

    def _renew_leases(self) -> None:
        with ThreadPoolExecutor(8, "plasmkit-leases") as threads:
            while not self._stopped.wait(self._timing.renew / 3):
                due = time.monotonic() - self._timing.renew
                old = [x for x in self._leases.copy().values() if x.renewed < due]
                list(threads.map(Lease.renew, old))


def _spawn(
    tasks: set[asyncio.Task[Any]], work: Coroutine[Any, Any, Any]
) -> asyncio.Task[Any]:
    # In a fresh context, since the work outlives the request that starts it.
    task = asyncio.create_task(work, context=contextvars.Context())
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
