"""Read-only queries over one tenant's sessions, plans and runs, for operator pages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import Any, NamedTuple
from uuid import UUID

from .layout import Activity, address_of, key_of, owner_address
from .plans import OPEN, StoredPlan, read_run
from .records import RecordStore, key_part
from .sessions import session_ref

_MAX_OPEN = 200


class SessionEntry(NamedTuple):
    key: str
    toolbox: str
    id: str
    intent: str
    seeds: list[list[str]]
    waves: list[dict[str, Any]]
    lines: list[str]
    updated_at: float
    plan_count: int

    @property
    def ref(self) -> str:
        return session_ref(UUID(self.id))


class RunEntry(NamedTuple):
    id: str
    at: float


class PlanEntry(NamedTuple):
    """`runs` are newest first."""

    toolbox: str
    session_ref: str
    intent: str
    stored: StoredPlan
    runs: list[RunEntry]


class Browser:
    """Lists are newest first."""

    def __init__(self, store: RecordStore, tenant: str) -> None:
        self._store, self._tenant, self._own = store, tenant, key_part(tenant)

    def ping(self) -> None:
        """Raises `StateError` if the store cannot be read."""
        self._store.get(key_of("owners", self._own))

    def counts(self) -> tuple[int, int]:
        """How many sessions there are, and how many plans."""
        sessions = self._store.keys(key_of("sessions", self._own, ""))
        return len(sessions), len(self._store.keys(key_of("plans", self._own, "")))

    def sessions(self, limit: int, offset: int = 0) -> list[SessionEntry]:
        used = _distinct(each.session for each in self._activity(limit + offset))
        return list(self._sessions(islice(used, offset, offset + limit)).values())

    def session(self, id: UUID, toolbox: str | None) -> SessionEntry | None:
        """An agent and its sub-agents can share an id. With no `toolbox`, the newest."""
        if toolbox is None:
            keys = self._store.keys(key_of("owners", self._own, ""))
            owners = list(map(address_of, keys))
        else:
            owners = [owner_address(self._tenant, toolbox)]
        found = self._sessions(f"{owner}/{id}" for owner in owners).values()
        return max(found, key=lambda each: each.updated_at, default=None)

    def plans(
        self,
        limit: int,
        offset: int = 0,
        session: SessionEntry | None = None,
        *,
        open: bool = False,
        conversation: str | None = None,
        since: float = 0.0,
    ) -> list[PlanEntry]:
        """With `open`, only those that wait or run. With `conversation`, only its own;
        `since` is when that began, so that no older activity need be listed."""
        within = session.key if session else self._own
        wanted: Iterable[tuple[str, int]]
        if open:
            # Their keys are not in order of time, so of very many the newest may be missed.
            most = max(offset + limit, _MAX_OPEN)
            keys = self._store.keys(key_of("open", within, ""), most)
            listed = self._plans(_places(keys))
            found = [
                each
                for each in sorted(listed, key=lambda each: -each.stored.created_at)
                if each.stored.status in OPEN
                and conversation
                in (None, (each.stored.origin or {}).get("conversation"))
            ]
            return found[offset : offset + limit]
        if session and conversation is None:
            keys = self._store.keys(key_of("plans", within, ""))
            wanted = sorted(_places(keys), reverse=True)
        else:
            asker = None if conversation is None else key_part(conversation)
            wanted = (
                (each.session, each.plan)
                for each in takewhile(
                    lambda each: each.at >= since, self._activity(limit + offset)
                )
                if each.plan is not None
                and each.session.startswith(within)
                and asker in (None, each.conversation)
            )
        return self._plans(list(islice(wanted, offset, offset + limit)))

    def plan(self, session: SessionEntry, number: int) -> PlanEntry | None:
        return next(iter(self._plans([(session.key, number)])), None)

    def run(self, id: str) -> tuple[str, dict[str, Any]] | None:
        """A run's toolbox and record."""
        found = read_run(self._store, self._tenant, id)
        return None if found is None else (found["name"], found["record"])

    def _activity(self, expected: int) -> Iterator[Activity]:
        """Lists more only as it is consumed."""
        prefix, size, last = key_of("activity", self._own, ""), 4 * expected + 100, ""
        while True:
            keys = self._store.keys(prefix, size)
            yield from (Activity.parse(key) for key in keys if key > last)
            if len(keys) < size:
                return
            size, last = 8 * size, keys[-1]

    def _sessions(self, addresses: Iterable[str]) -> dict[str, SessionEntry]:
        found = self._store.get_many([key_of("sessions", each) for each in addresses])
        return {
            address_of(key): SessionEntry(
                address_of(key),
                record["name"],
                key.rpartition("/")[2],
                *(record[name] for name in SessionEntry._fields[3:]),
            )
            for key, (record, _) in found.items()
        }

    def _plans(self, places: list[tuple[str, int]]) -> list[PlanEntry]:
        keys = [key_of("plans", *place) for place in places]
        found = self._store.get_many(keys)
        sessions = self._sessions({address for address, _ in places})
        entries = []
        for key, (address, number) in zip(keys, places, strict=True):
            if key in found and (its := sessions.get(address)):
                plan = StoredPlan.of(address, number, found[key].value)
                runs = list(map(RunEntry._make, reversed(plan.runs)))
                entries.append(PlanEntry(its.toolbox, its.ref, its.intent, plan, runs))
        return entries


def _places(keys: list[str]) -> list[tuple[str, int]]:
    """The session and number in each key of a plan."""
    return [(address_of(key, 3), int(key.rpartition("/")[2])) for key in keys]


def _distinct(items: Iterable[str]) -> Iterator[str]:
    seen = set()
    for item in items:
        if item not in seen:
            seen.add(item)
            yield item
