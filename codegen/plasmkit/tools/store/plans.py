"""Stores plans with their claims and write logs, page handles, and archived runs."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ...values.documents import loads
from .layout import Activity, key_of, owner_of
from .records import RecordStore, StateError, Versioned, encode, key_part
from .sessions import ToolSession, read_numbered, take_number

if TYPE_CHECKING:
    from ...ir.plan import Plan

Status = Literal["ready", "waiting", "running", "ended", "stale", "abandoned"]
"""An earlier release left an `abandoned` plan waiting, and no turn of the server's waits
for it. A session that was saved elsewhere may, so it can still be approved."""
UNCLAIMED: tuple[Status, ...] = ("ready", "waiting", "abandoned")
OPEN: tuple[Status, ...] = ("waiting", "running")
_LOG_PART = 50
"""How many writes a plan's record lists before they move to a record of their own."""
_NO_WRITES = "0.0.None"
"""The write mark before any write, as page handles of earlier releases hold it."""


class StoredPlan(NamedTuple):
    """`outcome` is set once the status is `ended`, as only a plan that writes can be.

    `targets` has the pinned rows until the plan is claimed or can no longer be, and is
    `unread` if a dry run could not read them. While it runs, its claimant keeps
    raising `pulse`, last at `heard_at`. `origin` names the conversation and turn that
    made it, and `runs` has each run's id and time.
    """

    session: str
    number: int
    program: str
    reasoning: str | None
    compiled: Plan
    hashes: dict[str, str]
    places: dict[str, str]
    writes: bool
    review: str
    status: Status
    pulse: int
    outcome: dict[str, Any] | None
    created_at: float
    targets: dict[str, Any] | Literal["unread"] | None
    heard_at: float
    origin: dict[str, Any] | None
    runs: list[list[Any]]

    @classmethod
    def of(cls, session: str, number: int, record: dict[str, Any]) -> StoredPlan:
        return cls(session, number, *(record[name] for name in cls._fields[2:]))

    @property
    def key(self) -> str:
        return key_of("plans", self.session, self.number)

    @property
    def ref(self) -> str:
        return f"pc{self.number}"


class Plans:
    """A plan's status and the end of its write log are one record, so that checking the
    claim and logging a write are one step."""

    def __init__(self, store: RecordStore) -> None:
        self._store, self.metered = store, store.metered
        # The running plans as last written here, which saves a read at each change.
        self._running: dict[str, Versioned] = {}

    def add(self, session: str, **fields: Any) -> StoredPlan:
        number = take_number(self._store, session, "plan")
        record: dict[str, Any]
        record = {"status": "ready", "pulse": 0, "outcome": None, "origin": None}
        record |= {"runs": [], "log": [], "log_parts": 0, **fields}
        record["heard_at"] = fields["created_at"]
        plan = StoredPlan.of(session, number, loads(encode(record)))
        asker = (plan.origin or {}).get("conversation")
        entry = Activity(
            time.time(), session, number, key_part(asker) if asker else "-"
        )
        self._store.put(entry.key, 0)
        if self._store.put(plan.key, record) is None:
            raise StateError(f"the store already has a plan {plan.ref}")
        return plan

    def find(self, session: str, number: int) -> StoredPlan | None:
        record = self._store.read(key_of("plans", session, number))
        return None if record is None else StoredPlan.of(session, number, record)

    def move(self, plan: StoredPlan, old: tuple[Status, ...], **fields: Any) -> bool:
        """Updates a plan if its status is in `old`. Only one concurrent caller succeeds."""
        if fields.get("status") == "running":
            fields["heard_at"] = time.time()
        self._running.pop(plan.key, None)  # Recording its run has made that copy stale.
        return self._change(plan, old, lambda _: fields)

    def retire(self, session: str, catalogs: list[str]) -> None:
        """Marks for good the unclaimed plans that use these catalogs."""
        if (stored := self._store.read(key_of("sessions", session))) is None:
            return
        numbers = range(stored["first_plan"], stored["next_plan"])
        for number in numbers:  # Not from a listing, which may lack the newest.
            plan = self.find(session, number)
            if plan and plan.status in UNCLAIMED and plan.hashes.keys() & catalogs:
                self.move(plan, UNCLAIMED, status="stale", targets=None)

    def beat(self, plan: StoredPlan) -> None:
        self._change(plan, ("running",), _pulse)

    def start_write(self, plan: StoredPlan, description: str) -> bool:
        """False if the plan has been given up for dead; the write must then not be sent."""

        def log(record: dict[str, Any]) -> dict[str, Any]:
            entries, parts = record["log"], record["log_parts"]
            if len(entries) >= _LOG_PART:
                part = key_of("writes", plan.session, plan.number, parts)
                self._store.put(part, entries)
                entries, parts = [], parts + 1
            entries = [*entries, ["unknown", description]]
            return _pulse(record) | {"log": entries, "log_parts": parts}

        self._change_mark(plan)
        return self._change(plan, ("running",), log)

    def end_write(self, plan: StoredPlan, fate: str, description: str) -> None:
        """Records the fate of the write that started last."""
        self._change(
            plan,
            ("running", "ended"),
            lambda record: {"log": [*record["log"][:-1], [fate, description]]},
        )
        self._change_mark(plan)

    def fates(self, plan: StoredPlan) -> list[tuple[str, str]]:
        """The fate and description of each write that was begun, in order."""
        if (record := self._store.read(plan.key)) is None:
            return []
        numbers = range(record["log_parts"])
        keys = [key_of("writes", plan.session, plan.number, n) for n in numbers]
        parts = [part.value for part in self._store.get_many(keys).values()]
        return [(fate, text) for part in (*parts, record["log"]) for fate, text in part]

    def write_mark(self, session: str) -> str:
        """Text that changes when a write starts or ends in any session of the same owner."""
        return self._store.read(key_of("marks", owner_of(session))) or _NO_WRITES

    def give_up(self, plan: StoredPlan, outcome: dict[str, Any]) -> bool:
        """Ends a running plan, unless its pulse has moved since `plan` was read."""
        ended = {"status": "ended", "outcome": outcome}
        return self._change(
            plan,
            ("running",),
            lambda now: ended if now["pulse"] == plan.pulse else None,
        )

    def amend(self, plan: StoredPlan, old: dict[str, Any], new: dict[str, Any]) -> None:
        """Replaces an outcome, unless someone else has."""
        amended = {"outcome": new}
        self._change(
            plan, ("ended",), lambda now: amended if now["outcome"] == old else None
        )

    def add_page(self, session: str, state: dict[str, Any]) -> int:
        number = take_number(self._store, session, "page")
        state = state | {"stored_at": time.time()}  # For pruning.
        if self._store.put(key_of("pages", session, number), state) is None:
            raise StateError(f"the store already has a page handle pg{number}")
        return number

    def page(self, session: str, number: int) -> dict[str, Any] | None:
        key = key_of("pages", session, number)
        state: dict[str, Any] | None = self._store.read(key)
        return state

    def _change(
        self,
        plan: StoredPlan,
        old: tuple[Status, ...],
        fields: Callable[[dict[str, Any]], dict[str, Any] | None],
    ) -> bool:
        """Sets `fields(record)`, unless that is None or the status is not in `old`."""
        listed = key_of("open", plan.session, plan.number)

        def change(record: Any) -> Any:
            if record is None or record["status"] not in old:
                return None
            if (new := fields(record)) is None:
                return None
            if new.get("status") in OPEN and record["status"] not in OPEN:
                self._store.put(listed, 0)
            return record | new

        done = self._store.update(plan.key, change, self._running.pop(plan.key, None))
        if done and done.value["status"] == "running":
            self._running[plan.key] = done
        elif done and done.value["status"] in ("ended", "stale") and plan.writes:
            with suppress(StateError):  # Readers check the status, and pruning tidies.
                self._store.discard([listed])
        return done is not None

    def _change_mark(self, plan: StoredPlan) -> None:
        key = key_of("marks", owner_of(plan.session))
        old = self._store.get(key)
        # If another caller writes first, the mark has changed all the same.
        self._store.put(key, secrets.token_hex(8), old.version if old else None)


def _pulse(record: dict[str, Any]) -> dict[str, Any]:
    return {"pulse": record["pulse"] + 1, "heard_at": time.time()}


_ID = re.compile(r"pr[0-9a-f]{16,64}")
"""Earlier releases made ids of 64 digits."""
_RECENT_SECONDS = 5
"""A session that was used so recently is not written again only to say so."""


def read_run(store: RecordStore, tenant: str, id: str) -> dict[str, Any] | None:
    """A run's `record`, with the `name` of its toolbox."""
    if not _ID.fullmatch(id):
        return None
    found: dict[str, Any] | None = store.read(key_of("runs", key_part(tenant), id))
    return found


class Runs:
    """The archived runs of the toolboxes called `name`."""

    def __init__(self, store: RecordStore, name: str) -> None:
        self._store, self._name = store, name

    def add(self, session: ToolSession, record: dict[str, Any]) -> None:
        now, id, tenant = time.time(), record["run_id"], session.key.partition("/")[0]

        def use(old: Any) -> Any:
            due = old and abs(now - old["updated_at"]) > _RECENT_SECONDS
            return old | {"updated_at": now} if due else None

        self._store.update(key_of("sessions", session.key), use)
        run = {"name": self._name, "record": record, "stored_at": now}
        self._store.put(key_of("runs", tenant, id), run)
        number = read_numbered(record["plan_commit_ref"], "pc", session.id)
        if number is not None:
            self._store.update(
                key_of("plans", session.key, number),
                lambda old: old and old | {"runs": [*old["runs"], [id, now]]},
            )

    def find(self, tenant: str, id: str) -> dict[str, Any] | None:
        found = read_run(self._store, tenant, id)
        return found["record"] if found and found["name"] == self._name else None
