"""Deletes old sessions and runs. Symbols are kept, so that none is ever reused."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from ...errors import ArgumentError
from .layout import Activity, Kind, address_of, key_of, owner_of
from .plans import OPEN
from .records import RecordStore, Versioned, key_part
from .sessions import tsv_path

_MAX_RUN_SECONDS = 24 * 3600
"""A plan that has been marked as running for so many seconds has lost its process."""
_BATCH = 50
"""How many records are in memory at once."""


def prune(
    store: RecordStore, folder: Path, older_than: timedelta, name: str | None = None
) -> dict[str, int]:
    """Prunes the state of the toolboxes called `name`, or of all, and frees its space.

    A session goes before its parts, and parts that have no session go too, so the next
    pruning finishes one that was cut short.
    """
    if older_than < timedelta(0):
        raise ArgumentError("older_than cannot be negative")
    pruner = _Pruner(store, time.time() - older_than.total_seconds(), name)
    counts = {"sessions": pruner.sessions(folder), "runs": pruner.runs()}
    pruner.plans()
    pruner.handles()
    pruner.indexes()
    store.compact()
    return counts


class _Pruner:
    def __init__(self, store: RecordStore, cutoff: float, name: str | None) -> None:
        self._store, self._cutoff, self._name = store, cutoff, name
        self._firsts: dict[str, dict[str, int]] = {}
        self._kept_plans: set[str] = set()
        self._deleted_plans: set[str] = set()

    def sessions(self, folder: Path) -> int:
        listed = [key_of("plans", address_of(key)) for key in self._keys("open")]
        busy = {
            address_of(key, 3)
            for key, (plan, _) in self._records(listed)
            if _is_running(plan)
        }
        count = 0
        for key, (session, version) in self._records(self._keys("sessions")):
            if session["updated_at"] < self._cutoff and address_of(key) not in busy:
                self._retire_numbers(address_of(key), session)
                if self._store.delete(key, version):
                    id = key.rpartition("/")[2]
                    tsv_path(folder, session["name"], id).unlink(missing_ok=True)
                    count += 1
        return count

    def runs(self) -> int:
        old = [
            key
            for key, (run, _) in self._records(self._store.keys(key_of("runs", "")))
            if run["stored_at"] < self._cutoff and self._name in (None, run["name"])
        ]
        self._store.discard(old)
        return len(old)

    def plans(self) -> None:
        """Also in a session that stays, since an outcome has a copy of its run's rows."""
        unconditional, lost = [], Counter[str]()
        for key, (plan, version) in self._records(self._keys("plans")):
            orphan = self._is_orphan(key, "first_plan")
            if _is_running(plan) or not (orphan or self._has_expired(plan)):
                self._kept_plans.add(key)
                if any(at < self._cutoff for _, at in plan["runs"]):
                    self._store.update(key, self._without_old_runs)
                continue
            if plan["status"] in ("ended", "stale") or not plan["writes"]:
                unconditional.append(key)
            elif not self._store.delete(key, version):  # It has just been claimed.
                continue
            self._deleted_plans.add(key)
            lost[address_of(key, 3)] += not orphan
        self._store.discard(unconditional)
        for session, count in (+lost).items():
            self._uncount(session, count)

    def handles(self) -> None:
        """Page handles, which hold rows, and the answers offered to questions."""
        pages = self._keys("pages")
        self._firsts.clear()  # A session may have come again before this listing.
        old = [
            key
            for key, (page, _) in self._records(pages)
            if page.get("stored_at", self._cutoff) < self._cutoff
            or self._is_orphan(key, "first_page")
        ]
        old += [
            key
            for key, (routing, _) in self._records(self._keys("routings"))
            if routing["stored_at"] < self._cutoff
        ]
        self._store.discard(old)

    def indexes(self) -> None:
        """Write logs and list entries whose plan or session has gone."""
        plan_of = {
            key: key_of("plans", address_of(key, 4))
            for key in (*self._keys("writes"), *self._keys("open"))
        }
        unused, taught = [], set()
        for key in self._store.keys(key_of("activity", "")):
            entry = Activity.parse(key)
            if entry.at >= self._cutoff or not self._is_chosen(entry.session):
                continue
            if entry.plan is not None:
                plan_of[key] = key_of("plans", entry.session, entry.plan)
            elif entry.session in taught or not self._first(entry.session):
                unused.append(key)
            else:
                taught.add(entry.session)  # One entry keeps it in the list.
        # The listing may have missed a new plan, so only a read shows that one has gone.
        unseen = sorted({*plan_of.values()} - self._kept_plans - self._deleted_plans)
        there = self._kept_plans | {key for key, _ in self._records(unseen)}
        self._store.discard(
            unused + [k for k, of in plan_of.items() if of not in there]
        )

    def _has_expired(self, plan: dict[str, Any]) -> bool:
        # An approval may start a plan long after its dry run, so it stays while its run does.
        run = (plan["outcome"] or {}).get("run_id")
        has_run = any(id == run and at >= self._cutoff for id, at in plan["runs"])
        old = plan["created_at"] < self._cutoff
        return old and plan["status"] not in OPEN and not has_run

    def _without_old_runs(self, plan: Any) -> Any:
        return plan and plan | {
            "runs": [r for r in plan["runs"] if r[1] >= self._cutoff]
        }

    def _retire_numbers(self, address: str, session: dict[str, Any]) -> None:
        """The same intent gives the same session again, whose old refs must not recur."""

        def raised(owner: Any) -> Any:
            firsts = {
                first: session[next]
                for first, next in (
                    ("first_plan", "next_plan"),
                    ("first_page", "next_page"),
                )
                if owner and session[next] > owner[first]
            }
            return owner | firsts if firsts else None

        self._store.update(key_of("owners", owner_of(address)), raised)

    def _uncount(self, session: str, plans: int) -> None:
        self._store.update(
            key_of("sessions", session),
            lambda old: old and old | {"plan_count": max(0, old["plan_count"] - plans)},
        )

    def _is_orphan(self, key: str, first: str) -> bool:
        """Whether a plan or page belongs to a pruned session, which may have come again."""
        session, number = address_of(key, 3), int(key.rpartition("/")[2])
        firsts = self._first(session)
        return not firsts or number < firsts[first]

    def _first(self, session: str) -> dict[str, int]:
        """A session's first numbers. There are none if it has gone."""
        if session not in self._firsts:
            found = self._store.read(key_of("sessions", session)) or {}
            self._firsts[session] = {
                name: found[name] for name in ("first_plan", "first_page") if found
            }
        return self._firsts[session]

    def _is_chosen(self, address: str) -> bool:
        return self._name is None or address.split("/")[1] == key_part(self._name)

    def _keys(self, kind: Kind) -> list[str]:
        keys = self._store.keys(key_of(kind, ""))
        return [key for key in keys if self._is_chosen(address_of(key))]

    def _records(self, keys: list[str]) -> Iterator[tuple[str, Versioned]]:
        for start in range(0, len(keys), _BATCH):
            yield from self._store.get_many(keys[start : start + _BATCH]).items()


def _is_running(plan: dict[str, Any]) -> bool:
    recent = plan["heard_at"] > time.time() - _MAX_RUN_SECONDS
    return bool(recent and plan["status"] == "running")
