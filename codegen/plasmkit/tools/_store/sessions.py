"""Sessions, and the symbol table that those of one tenant share."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import UUID

import sqlalchemy as sa

from ...teach.symbols import Symbol
from .database import Database
from .tables import owners, routings, sessions, symbols

if TYPE_CHECKING:
    from ...lang.scope import EntityId


@dataclass
class Session:
    """`hashes` are those of the seeds' catalogs when `lines`, its table, was taught.

    `symbols` is its owner's whole table, which only grows.
    """

    key: int
    owner: int
    id: UUID
    intent: str
    seeds: list[EntityId]
    hashes: dict[str, str]
    lines: list[str]
    waves: list[dict[str, Any]]
    symbols: list[Symbol]


class Sessions:
    """Those of the toolboxes called `name`."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, name

    def find(self, tenant: str, id: UUID) -> Session | None:
        with self._database.reading() as db:
            owner = db.scalar(sa.select(owners.c.key).where(self._is(tenant)))
            return None if owner is None else _read(db, owner, id)

    @contextmanager
    def editing(self, tenant: str, id: UUID, intent: str) -> Iterator[Session]:
        """The session, opened if need be. Changes to it are saved, all or none.

        Edits of one tenant take turns, so that no two give out the same symbol.
        """
        with self._database.writing() as db:
            owner = self._locked_owner(db, tenant)
            empty = self._database.insert(sessions).values(
                owner=owner.key,
                id=str(id),
                intent=intent,
                seeds=[],
                hashes={},
                lines=[],
                waves=[],
                next_plan=owner.first_plan,
                next_page=owner.first_page,
                updated_at=time.time(),
            )
            db.execute(empty.on_conflict_do_nothing())
            session = _read(db, owner.key, id)
            assert session is not None
            known = len(session.symbols)
            yield session
            _write(db, session, known)

    def offer(self, tenant: str, choices: list[EntityId]) -> str:
        """Keeps the answers to a question, and gives the ref to answer it by."""
        ref = f"rt_{secrets.token_hex(6)}"
        with self._database.writing() as db:
            owner = self._locked_owner(db, tenant).key
            row = {"owner": owner, "ref": ref, "choices": choices}
            db.execute(routings.insert().values(**row, created_at=time.time()))
        return ref

    def offered(self, tenant: str, ref: str) -> list[EntityId] | None:
        if not (ref.isascii() and ref.isidentifier()):
            return None
        query = sa.select(routings.c.choices).join(owners)
        with self._database.reading() as db:
            found = db.scalar(query.where(self._is(tenant), routings.c.ref == ref))
        return found and [(catalog, entity) for catalog, entity in found]

    def _is(self, tenant: str) -> sa.ColumnElement[bool]:
        return is_owner(self._name, tenant)

    def _locked_owner(self, db: sa.Connection, tenant: str) -> sa.Row[Any]:
        query = (
            sa.select(owners).where(self._is(tenant)).with_for_update(key_share=True)
        )
        if (found := db.execute(query).first()) is not None:
            return found
        row = {"name": self._name, "tenant": tenant, "first_plan": 0, "first_page": 1}
        db.execute(self._database.insert(owners).values(row).on_conflict_do_nothing())
        return db.execute(query).one()


def is_owner(name: str, tenant: str) -> sa.ColumnElement[bool]:
    return (owners.c.name == name) & (owners.c.tenant == tenant)


def _read(db: sa.Connection, owner: int, id: UUID) -> Session | None:
    wanted = (sessions.c.owner == owner) & (sessions.c.id == str(id))
    if (row := db.execute(sessions.select().where(wanted)).first()) is None:
        return None
    # Read second, so that it has every symbol that the session was taught.
    table = db.execute(
        symbols.select().where(symbols.c.owner == owner).order_by(symbols.c.position)
    )
    return Session(
        row.key,
        owner,
        id,
        row.intent,
        [(catalog, entity) for catalog, entity in row.seeds],
        row.hashes,
        row.lines,
        row.waves,
        [Symbol(s.name, s.catalog, s.hash, s.meaning) for s in table],
    )


def _write(db: sa.Connection, session: Session, known: int) -> None:
    added = [
        {
            "owner": session.owner,
            "position": position,
            "name": symbol.name,
            "catalog": symbol.catalog,
            "hash": symbol.hash,
            "meaning": symbol.key,
        }
        for position, symbol in enumerate(session.symbols[known:], known)
    ]
    if added:
        db.execute(symbols.insert(), added)
    db.execute(
        sessions.update()
        .where(sessions.c.key == session.key)
        .values(
            seeds=session.seeds,
            hashes=session.hashes,
            lines=session.lines,
            waves=session.waves,
            updated_at=time.time(),
        )
    )


def take_number(db: sa.Connection, session: int, counter: str) -> int:
    """The session's next plan or page number."""
    column = sessions.c[counter]
    raised = {counter: column + 1, "updated_at": time.time()}
    update = sessions.update().where(sessions.c.key == session).values(raised)
    return int(db.execute(update.returning(column)).scalar_one()) - 1
