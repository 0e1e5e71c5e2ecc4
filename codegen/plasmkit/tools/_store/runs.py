"""The archive of runs."""

from __future__ import annotations

import re
import time
from typing import Any

import sqlalchemy as sa

from .database import Database
from .sessions import Session, is_owner
from .tables import owners, runs, sessions

_ID = re.compile(r"pr[0-9a-f]{64}")


class Runs:
    """Those of the toolboxes called `name`."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, name

    def add(self, session: Session, record: dict[str, Any]) -> None:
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
