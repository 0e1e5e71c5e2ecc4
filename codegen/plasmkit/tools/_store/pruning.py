"""Deleting what is old. Symbols stay, so that none is ever given a second meaning."""

from __future__ import annotations

import time
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from ..._errors import ArgumentError
from .database import Database
from .tables import owners, plans, routings, runs, sessions
from .tsv import tsv_path

_LONGEST_RUN = 24 * 3600
"""A plan that has been marked as running for so many seconds has lost its process."""


def prune(
    database: Database, folder: Path, older_than: timedelta, name: str | None = None
) -> dict[str, int]:
    """Prunes the state of the toolboxes called `name`, or of all."""
    if older_than < timedelta(0):
        raise ArgumentError("older_than cannot be negative")
    now = time.time()
    cutoff, counts = now - older_than.total_seconds(), {"sessions": 0, "runs": 0}
    chosen = sa.select(owners.c.key, owners.c.name)
    with database.reading() as db:
        named = db.execute(chosen).all()
    busy = sa.exists().where(
        plans.c.session == sessions.c.key,
        plans.c.status == "running",
        sessions.c.updated_at > now - _LONGEST_RUN,
    )
    for key, toolbox in named:
        if name not in (None, toolbox):
            continue
        with database.writing() as db:
            locked = owners.select().where(owners.c.key == key)
            owner = db.execute(locked.with_for_update(key_share=True)).one()
            gone = db.execute(
                sessions.delete()
                .where(sessions.c.owner == key, sessions.c.updated_at < cutoff, ~busy)
                .returning(sessions.c.id, sessions.c.next_plan, sessions.c.next_page)
            ).all()
            # The same intent gives the same session again, whose old refs must not recur.
            firsts = {
                "first_plan": max([owner.first_plan, *(s.next_plan for s in gone)]),
                "first_page": max([owner.first_page, *(s.next_page for s in gone)]),
            }
            db.execute(owners.update().where(owners.c.key == key).values(firsts))
            asked = routings.c.owner == key, routings.c.created_at < cutoff
            db.execute(routings.delete().where(*asked))
            old = runs.c.owner == key, runs.c.archived_at < cutoff
            counts["runs"] += db.execute(runs.delete().where(*old)).rowcount
        counts["sessions"] += len(gone)
        for session in gone:
            tsv_path(folder, toolbox, session.id).unlink(missing_ok=True)
    return counts
