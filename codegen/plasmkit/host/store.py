"""Stores conversations, with their turns and events, in a compare-and-set record store.

A conversation is one small record, which names the parts that hold its bulk: the session's
header, each turn, and pages of events. A part is written under a fresh key and never
changes, so replacing the conversation's record saves all of a change or none of it.
"""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, ParamSpec, Self, TypeVar

from ..errors import PlasmError
from ..tools.state_paths import StatePaths
from ..tools.store.backends import open_store
from ..tools.store.migrations import HOST
from ..tools.store.records import StateError, Versioned, encode, key_part
from .events import Frame

TURN_JOBS = "host/jobs/turn/"
ABANDONED_SECONDS = 24 * 3600
"""A turn that nobody has resumed for so long no longer keeps its conversation from `prune`."""

RETRY_PAUSES = (0.1, 0.5, 1.5)
"""The seconds before each repeat of a write that accepts work, if its outcome is unknown."""

_CONVERSATIONS = "host/conversations/"
_PARTS = "host/parts/"
_CONFIRM_SECONDS = 40
_PAGE_BYTES = 8192
_PAGES_PER_READ = 16
_PRUNE_BATCH = 200

Status = Literal["idle", "running", "error"]
P = ParamSpec("P")
T = TypeVar("T")


class Job(NamedTuple):
    """The work that a message, an approval or a cancellation makes due."""

    conversation: str
    key: str

    @classmethod
    def new(cls, conversation: str | None = None) -> Self:
        """Keys sort by age. Without a conversation, it is the first job of a new one."""
        id, now = conversation or str(uuid.uuid4()), time.time_ns() // 1000
        return cls(id, f"{TURN_JOBS}{now:017d}_{uuid.uuid4().hex[:8]}_{id}")

    @classmethod
    def at(cls, key: str) -> Self:
        return cls(key.rpartition("_")[2], key)


class ConversationStatus(NamedTuple):
    """`job` is the key of the latest job. `result` is how the last one to end did so, at
    the event `result_event`."""

    id: str
    tenant: str
    token_digest: str
    status: Status
    job: str
    result: dict[str, Any]
    result_event: int
    last_event: int
    title: str
    updated_at: float


@dataclass
class Claim:
    """The right to write a conversation, until another node claims it.

    `claims` counts the attempts at this job, and `input` is what it must first apply.
    """

    conversation: str
    claims: int
    cancelled: bool
    tenant: str
    input: dict[str, Any] | None
    record: Versioned
    saved: dict[str, str] = field(default_factory=dict)


class Superseded(Exception):
    """Another node has taken the turn over."""


class OutcomeUnknown(StateError):
    """Work may have been accepted. If it was, it runs once the store is back."""


def confirm(write: Callable[[bool], bool]) -> bool:
    """Repeats a write until the store answers, or raises `OutcomeUnknown`.

    `write` is told whether an earlier attempt may have been made, and must then
    recognise it. It returns False only if the work is certainly not accepted.
    """
    pauses, again = list(RETRY_PAUSES), False
    deadline = time.monotonic() + _CONFIRM_SECONDS
    while True:
        try:
            return write(again)
        except StateError as error:
            is_late = time.monotonic() > deadline
            if isinstance(error, OutcomeUnknown) or is_late or not pauses:
                raise OutcomeUnknown(str(error)) from error
        time.sleep(pauses.pop(0))
        again = True


class ConversationStore:
    """Its methods block; `do` runs one from the event loop."""

    def __init__(self, paths: StatePaths) -> None:
        self.records = open_store(paths, HOST)
        # Its own threads, so that slow tools cannot keep it waiting.
        threads = 32 if self.records.metered else 8
        self._threads = ThreadPoolExecutor(threads, "plasmkit-store")

    async def do(self, method: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        work = partial(method, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown()
        self.records.close()

    def ping(self) -> None:
        """Raises `StateError` unless the store can be read."""
        self.records.get("host/health")

    def create(
        self, job: Job, tenant: str, token_digest: str, input: Mapping[str, Any]
    ) -> bool:
        record = _due(job, input) | {
            "id": job.conversation,
            "tenant": tenant,
            "token_digest": token_digest,
            "title": "",
            "created_at": time.time(),
            "result": {},
            "result_event": 0,
            "last_event": 0,
            "parts": {},
            "events": [],
        }
        self.records.put(_index_key(record), {})
        key = _CONVERSATIONS + job.conversation
        # Nobody else knows the id, so a record that is there is the earlier attempt's.
        return confirm(lambda again: bool(self.records.put(key, record)) or again)

    def submit(
        self, job: Job, seen: ConversationStatus, input: Mapping[str, Any]
    ) -> bool:
        """Makes a job due, unless another has been since `seen`."""

        latest = seen.job

        def start(old: dict[str, Any]) -> dict[str, Any] | None:
            nonlocal latest
            latest = old["job"]
            is_unmoved = latest == seen.job and old["status"] != "running"
            return _due(job, input) if is_unmoved else None

        def write(again: bool) -> bool:
            if self._update(seen.id, start) or latest == job.key:
                return True
            if again and latest != seen.job:  # Ours may have run before that one.
                raise OutcomeUnknown("the session moved on while the store was away")
            return False

        return confirm(write)

    def cancel(self, id: str) -> bool:
        """Asks a running turn to end. False if there is none."""

        def mark(old: dict[str, Any]) -> dict[str, Any] | None:
            return {"cancelled": True} if old["status"] == "running" else None

        return self._update(id, mark) is not None

    def claim(self, job: Job) -> Claim | None:
        """None if the job is not due."""

        def take(old: dict[str, Any]) -> dict[str, Any] | None:
            if old["job"] != job.key or old["status"] != "running":
                return None
            return {"fence": _new_fence(), "claims": old["claims"] + 1}

        if (record := self._update(job.conversation, take)) is None:
            return None
        id, claims, cancelled, tenant, input = (
            record.value[name]
            for name in ("id", "claims", "cancelled", "tenant", "input")
        )
        return Claim(id, claims, cancelled, tenant, input, record)

    def load(self, claim: Claim) -> tuple[str, list[str]]:
        """The session's header, which is empty before the first save, and its turns."""
        record = claim.record.value
        count = sum(name.startswith("turn-") for name in record["parts"])
        if "header" not in record["parts"]:
            return "", []
        names = ["header", *(f"turn-{number}" for number in range(count))]
        header, *turns = texts = self._read_parts(record, names)
        claim.saved = dict(zip(names, texts, strict=True))
        return header, turns

    def commit(
        self,
        claim: Claim,
        frames: Sequence[Frame],
        texts: Mapping[str, str],
        **members: Any,
    ) -> None:
        """Saves events, `texts` (`header` and `turn-N`) and members, all or none."""
        old, fence = claim.record.value, _new_fence()
        numbered = enumerate(frames, old["last_event"] + 1)
        events = [*old["events"], *({"id": n} | each for n, each in numbered)]
        changed = {k: text for k, text in texts.items() if claim.saved.get(k) != text}
        parts: dict[str, Any] = dict(changed)
        if events and ("result" in members or len(encode(events)) > _PAGE_BYTES):
            parts[f"events-{events[-1]['id']}"], events = events, []
        members |= {
            "fence": fence,
            "parts": old["parts"] | dict.fromkeys(parts, fence),
            "events": events,
            "last_event": old["last_event"] + len(frames),
            "updated_at": time.time(),
        }
        if "result" in members:
            members["result_event"] = members["last_event"]
        for name, value in parts.items():
            self.records.put(_part_key(old | members, name), value)
        record = self._update(
            claim.conversation,
            lambda current: members if current["fence"] == old["fence"] else None,
            claim.record,
        )
        if record is None:
            raise Superseded
        claim.record = record
        claim.saved |= changed
        if replaced := [_part_key(old, name) for name in parts if name in old["parts"]]:
            with suppress(StateError):  # Then they go when the conversation does.
                self.records.discard(replaced)

    def is_cancelled(self, id: str) -> bool:
        record = self.records.read(_CONVERSATIONS + id)
        return record is not None and bool(record["cancelled"])

    def status_of(self, id: str) -> ConversationStatus | None:
        try:
            is_id = str(uuid.UUID(id)) == id
        except ValueError:
            is_id = False
        record = self.records.read(_CONVERSATIONS + id) if is_id else None
        return None if record is None else _status(record)

    def recent(
        self, tenant: str, limit: int, offset: int = 0
    ) -> list[ConversationStatus]:
        """A tenant's conversations, the last to be opened first."""
        keys = self.records.keys(_index_prefix(tenant), offset + limit)
        return self._statuses(keys[offset:])

    def running(self, tenant: str) -> int:
        """How many of a tenant's turns are running or queued, on any node."""
        found = self._statuses(self.records.keys(TURN_JOBS))
        return sum((each.tenant, each.status) == (tenant, "running") for each in found)

    def frames(self, id: str, after: int) -> list[Frame]:
        """The next few events."""
        if (record := self.records.read(_CONVERSATIONS + id)) is None:
            return []
        names = _pages(record, after)
        pages = self._read_parts(record, names[:_PAGES_PER_READ])
        if len(names) <= _PAGES_PER_READ:
            pages.append(record["events"])
        return [each for page in pages for each in page if each["id"] > after]

    def last_turn(self, id: str) -> list[Frame]:
        """The events since the latest turn started."""
        if (record := self.records.read(_CONVERSATIONS + id)) is None:
            return []
        frames: list[Frame] = record["events"]
        names = _pages(record, 0)
        while names and all(each["type"] != "turn:start" for each in frames):
            frames = self._read_parts(record, [names.pop()])[0] + frames
        starts = (n for n, each in enumerate(frames) if each["type"] == "turn:start")
        return frames[max(starts, default=0) :]

    def prune(self, before: float) -> int:
        """Deletes the conversations unchanged since then, and counts them."""
        records, count = self.records, 0
        abandoned = min(before, time.time() - ABANDONED_SECONDS)
        keys = records.keys(_CONVERSATIONS)
        kept = set()
        for start in range(0, len(keys), _PRUNE_BATCH):
            batch = records.get_many(keys[start : start + _PRUNE_BATCH])
            for key, (old, version) in batch.items():
                limit = abandoned if old["status"] == "running" else before
                if old["updated_at"] < limit and records.delete(key, version):
                    records.discard([_index_key(old), old["job"]])
                    count += 1
                else:
                    kept.add(old["id"])
        # Parts go last, so that this also finishes a prune that was interrupted.
        parts: dict[str, list[str]] = {}
        for key in records.keys(_PARTS):
            parts.setdefault(key.split("/")[2], []).append(key)
        for id in parts.keys() - kept:
            if records.get(_CONVERSATIONS + id) is None:
                records.discard(parts[id])
        records.compact()
        return count

    def _statuses(self, keys: Sequence[str]) -> list[ConversationStatus]:
        """Of the conversations whose ids end these keys."""
        wanted = dict.fromkeys(_CONVERSATIONS + key.rpartition("_")[2] for key in keys)
        return [_status(v.value) for v in self.records.get_many(list(wanted)).values()]

    def _read_parts(self, record: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
        keys = [_part_key(record, name) for name in names]
        found = self.records.get_many(keys)
        if len(found) < len(keys):
            raise PlasmError(f"a part of the session {record['id']} has been deleted")
        return [found[key].value for key in keys]

    def _update(
        self,
        id: str,
        change: Callable[[dict[str, Any]], Mapping[str, Any] | None],
        known: Versioned | None = None,
    ) -> Versioned | None:
        """Sets the members that `change` returns, if it returns any."""

        def merged(old: dict[str, Any] | None) -> dict[str, Any] | None:
            members = old and change(old)
            return {**old, **members} if old and members else None

        return self.records.update(_CONVERSATIONS + id, merged, known)


def _due(job: Job, input: Mapping[str, Any]) -> dict[str, Any]:
    unclaimed = {"fence": "", "claims": 0, "cancelled": False}
    due = {"status": "running", "job": job.key, "input": dict(input)}
    return {**due, **unclaimed, "updated_at": time.time()}


def _new_fence() -> str:
    """Each claim and commit sets a new one, and a commit needs the one before it."""
    return uuid.uuid4().hex[:16]


def _status(record: Mapping[str, Any]) -> ConversationStatus:
    return ConversationStatus._make(record[name] for name in ConversationStatus._fields)


def _part_key(record: Mapping[str, Any], name: str) -> str:
    return f"{_PARTS}{record['id']}/{name}_{record['parts'][name]}"


def _pages(record: Mapping[str, Any], after: int) -> list[str]:
    """The pages with events after that one. Each is named for its last event."""
    names = (name.partition("-") for name in record["parts"])
    ends = sorted(int(end) for kind, _, end in names if kind == "events")
    return [f"events-{end}" for end in ends if end > after]


def _index_prefix(tenant: str) -> str:
    return f"host/recent/{key_part(tenant)}/"


def _index_key(record: Mapping[str, Any]) -> str:
    countdown = 10**16 - int(record["created_at"] * 1e6)
    return f"{_index_prefix(record['tenant'])}{countdown:016d}_{record['id']}"
