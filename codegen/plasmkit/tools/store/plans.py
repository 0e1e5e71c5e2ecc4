"""Stores plans with their claims and write logs, page handles, and archived runs."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import sqlalchemy as sa

from .database import Database, owners, pages, plans, runs, sessions, writes
from .sessions import ToolSession, is_owner, take_number

if TYPE_CHECKING:
    from ...ir.plan import Plan

Status = Literal["ready", "waiting", "running", "ended", "stale"]
UNCLAIMED: tuple[Status, ...] = ("ready", "waiting")


class StoredPlan(NamedTuple):
    """`outcome` is set once the status is `ended`, as only a plan that writes can be.

    `targets` has the pinned rows until the plan is claimed or can no longer be, and is
    `unread` if a dry run could not read them.
    """

    key: int
    session: int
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

    @property
    def ref(self) -> str:
        return f"pc{self.number}"


class Plans:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, session: int, **columns: Any) -> StoredPlan:
        with self._database.writing() as db:
            number = take_number(db, session, "next_plan")
            fresh = {"status": "ready", "pulse": 0, "outcome": None, **columns}
            insert = plans.insert().values(session=session, number=number, **fresh)
            return StoredPlan._make(db.execute(insert.returning(plans)).one())

    def find(self, session: int, number: int) -> StoredPlan | None:
        wanted = (plans.c.session == session) & (plans.c.number == number)
        with self._database.reading() as db:
            row = db.execute(plans.select().where(wanted)).first()
        return None if row is None else StoredPlan._make(row)

    def move(self, plan: StoredPlan, old: tuple[Status, ...], **columns: Any) -> bool:
        """Updates a plan if its status is in `old`. Only one concurrent caller succeeds."""
        with self._database.writing() as db:
            return _move(db, plan, old, **columns)

    def retire(self, session: int, catalogs: list[str]) -> None:
        """Marks for good the unclaimed plans that use these catalogs."""
        unclaimed = plans.c.session == session, plans.c.status.in_(UNCLAIMED)
        with self._database.writing() as db:
            found = db.execute(sa.select(plans.c.key, plans.c.hashes).where(*unclaimed))
            keys = [key for key, hashes in found if hashes.keys() & catalogs]
            chosen = plans.update().where(plans.c.key.in_(keys), *unclaimed)
            db.execute(chosen.values(status="stale", targets=None))

    def beat(self, plan: StoredPlan) -> None:
        self.move(plan, ("running",), pulse=plans.c.pulse + 1)

    def start_write(self, plan: StoredPlan, position: int, description: str) -> bool:
        """False if the plan has been given up for dead; the write must then not be sent."""
        row = {"plan": plan.key, "position": position, "description": description}
        with self._database.writing() as db:
            if alive := _move(db, plan, ("running",), pulse=plans.c.pulse + 1):
                db.execute(writes.insert().values(**row, fate="unknown"))
            return alive

    def end_write(
        self, plan: StoredPlan, position: int, fate: str, description: str
    ) -> None:
        wanted = (writes.c.plan == plan.key) & (writes.c.position == position)
        ended = {"fate": fate, "description": description}
        with self._database.writing() as db:
            db.execute(writes.update().where(wanted).values(ended))

    def fates(self, plan: StoredPlan) -> list[tuple[str, str]]:
        """The fate and description of each write that was begun, in order."""
        query = sa.select(writes.c.fate, writes.c.description)
        query = query.where(writes.c.plan == plan.key).order_by(writes.c.position)
        with self._database.reading() as db:
            return [(fate, description) for fate, description in db.execute(query)]

    def write_mark(self, session: int) -> str:
        """Text that changes when a write starts or ends in any session of the same owner."""
        owner = sa.select(sessions.c.owner).where(sessions.c.key == session)
        unknown = sa.func.count().filter(writes.c.fate == "unknown")
        query = (
            sa.select(sa.func.count(), unknown, sa.func.max(plans.c.key))
            .select_from(writes.join(plans).join(sessions))
            .where(sessions.c.owner == owner.correlate(None).scalar_subquery())
        )
        with self._database.reading() as db:
            return ".".join(map(str, db.execute(query).one()))

    def give_up(self, plan: StoredPlan, outcome: dict[str, Any]) -> bool:
        """Ends a running plan, unless its pulse has moved since `plan` was read."""
        still = plans.c.pulse == plan.pulse
        with self._database.writing() as db:
            return _move(db, plan, ("running",), still, status="ended", outcome=outcome)

    def amend(self, plan: StoredPlan, old: dict[str, Any], new: dict[str, Any]) -> None:
        """Replaces an outcome, unless someone else has."""
        with self._database.writing() as db:
            _move(db, plan, ("ended",), plans.c.outcome == old, outcome=new)

    def add_page(self, session: int, state: dict[str, Any]) -> int:
        state = state | {"stored_at": time.time()}  # For pruning.
        with self._database.writing() as db:
            number = take_number(db, session, "next_page")
            db.execute(
                pages.insert().values(session=session, number=number, state=state)
            )
            return number

    def page(self, session: int, number: int) -> dict[str, Any] | None:
        wanted = (pages.c.session == session) & (pages.c.number == number)
        with self._database.reading() as db:
            state: dict[str, Any] | None = db.scalar(
                sa.select(pages.c.state).where(wanted)
            )
        return state


def _move(
    db: sa.Connection,
    plan: StoredPlan,
    old: tuple[Status, ...],
    *conditions: sa.ColumnElement[bool],
    **columns: Any,
) -> bool:
    wanted = plans.c.key == plan.key, plans.c.status.in_(old), *conditions
    return db.execute(plans.update().where(*wanted).values(columns)).rowcount == 1


_ID = re.compile(r"pr[0-9a-f]{16,64}")
"""Earlier releases made ids of 64 digits."""


class Runs:
    """The archived runs of the toolboxes called `name`."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, name

    def add(self, session: ToolSession, record: dict[str, Any]) -> None:
        now = time.time()
        row = {"id": record["run_id"], "owner": session.owner, "record": record}
        used = sessions.update().where(sessions.c.key == session.key)
        with self._database.writing() as db:
            db.execute(used.values(updated_at=now))
            db.execute(runs.insert().values(**row, archived_at=now))

    def find(self, tenant: str, id: str) -> dict[str, Any] | None:
        if not _ID.fullmatch(id):
            return None
        query = sa.select(runs.c.record).join(owners)
        query = query.where(is_owner(self._name, tenant), runs.c.id == id)
        with self._database.reading() as db:
            record: dict[str, Any] | None = db.scalar(query)
        return record
