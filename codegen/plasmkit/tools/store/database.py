"""Records in SQLite or PostgreSQL, and the migrations that run when it is opened.

A change to the table needs a migration, and a test compares the two.
"""

from __future__ import annotations

import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, MetaData, Table, Text

from ...values.documents import loads
from ..state_paths import StatePaths
from .migrations import HOST, TOOLS, DatabaseSchema
from .records import RecordStore, StateError, Versioned, encode

_LOCK_TIMEOUT = 60
"""How many seconds to wait for another writer."""
_MIGRATION_LOCK = 0x706C61736D
_alembic = threading.Lock()  # It keeps the running migration in a module global.


def _url_of(places: StatePaths) -> sa.URL:
    if places.database is None:
        return sa.URL.create("sqlite", database=str(places.folder / "state.db"))
    try:
        url = sa.make_url(places.database)
    except (sa.exc.ArgumentError, ValueError):
        raise StateError("the database's URL cannot be read") from None
    is_sqlite = url.get_backend_name() == "sqlite"
    return url if is_sqlite else url.set(drivername="postgresql+psycopg")


class Database:
    def __init__(self, places: StatePaths, *schemas: DatabaseSchema) -> None:
        url = _url_of(places)
        self._name = url.set(query={}).render_as_string(hide_password=True)
        self._sqlite = url.get_backend_name() == "sqlite"
        waits = {"timeout": _LOCK_TIMEOUT} if self._sqlite else {"connect_timeout": 10}
        self.engine = sa.create_engine(
            url,
            connect_args={k: v for k, v in waits.items() if k not in url.query},
            pool_pre_ping=not self._sqlite,
            pool_timeout=_LOCK_TIMEOUT,
            hide_parameters=True,
        )
        if self._sqlite:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
        try:
            self._migrate(schemas)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.SQLAlchemyError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StateError(f"cannot use {self._name}: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction. SQLite has no row locks, so there it excludes other writers."""
        with self.reading() as connection, connection.begin():
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def compact(self, *tables: sa.Table) -> None:
        """Gives the space of deleted rows back to the system, and with it their text.

        SQLite rewrites its whole file, and PostgreSQL these tables. Writers wait meanwhile.
        """
        with self.reading() as db:
            if not self._sqlite:
                db.execution_options(isolation_level="AUTOCOMMIT")
                for table in tables:
                    _rewrite(db, table)
                return
            db.exec_driver_sql("VACUUM")
            # Until the log is emptied, it and the file still have the old pages.
            if db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StateError(
                    f"the rows are deleted, but another program is reading {self._name},"
                    " so their text is still in the file; prune again when it has finished"
                )

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self, schemas: Sequence[DatabaseSchema]) -> None:
        """Upgrades all of them, or none."""
        with self.reading() as connection:
            if all(_version(connection, each) == each.version for each in schemas):
                return
        with _alembic, self.writing() as connection:
            if not self._sqlite:
                lock = sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)
                connection.execute(sa.select(lock))
            # An old server checks only its own tables as it starts. Left as they were,
            # it would use up its queued turns with tools that can only fail.
            has_host = any(each.table == HOST.table for each in schemas)
            if not has_host and _version(connection, HOST) == "1":
                schemas = [*schemas, HOST]
            for schema in schemas:
                self._upgrade(connection, schema)

    def _upgrade(self, connection: sa.Connection, schema: DatabaseSchema) -> None:
        from alembic import command, config

        if int(_version(connection, schema) or 0) > int(schema.version):
            newer = "was written by a newer plasmkit; upgrade this one"
            raise StateError(f"{self._name} {newer}")
        settings = config.Config(
            attributes={"connection": connection, "version_table": schema.table}
        )
        for option, path in ("script_location", TOOLS.scripts), (
            "version_locations",
            schema.scripts / "versions",
        ):
            settings.set_main_option(option, str(path).replace("%", "%%"))
        settings.set_main_option("path_separator", "newline")
        try:
            command.upgrade(settings, schema.version)
        except ValueError as error:
            raise StateError(
                f"cannot upgrade {self._name}, which has a damaged row ({error});"
                " it is left as it was"
            ) from error


def _version(connection: sa.Connection, schema: DatabaseSchema) -> str | None:
    if not sa.inspect(connection).has_table(schema.table):
        return None
    table = sa.table(schema.table, sa.column("version_num", sa.Text))
    version: str | None = connection.scalar(sa.select(table.c.version_num))
    return version


def _rewrite(db: sa.Connection, table: sa.Table) -> None:
    # While it waits for a table, every other user of that table waits behind it.
    db.exec_driver_sql("SET lock_timeout = '3s'")
    try:
        db.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table.name}")
    except sa.exc.OperationalError as error:
        cause = str(error.orig).partition("\n")[0]
        raise StateError(
            f"the rows are deleted, but {table.name} still takes their space"
            f" ({cause}); prune again later"
        ) from error
    finally:
        db.exec_driver_sql("RESET lock_timeout")


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `writing` begins transactions itself.
    deadline = time.monotonic() + _LOCK_TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # Two processes that both switch a new file do not wait for each other.
            busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


metadata = MetaData()


# PostgreSQL's usual collations ignore punctuation, which would scatter a prefix's keys.
_KEY = Text().with_variant(Text(collation="C"), "postgresql")
records = Table(
    "plasm_records",
    metadata,
    Column("key", _KEY, primary_key=True),
    Column("version", Text, nullable=False),
    Column("value", Text, nullable=False),
)
_MAX_KEYS = 500
"""How many keys one statement names."""


class SqlStore(RecordStore):
    """Records as the rows of one table."""

    def __init__(self, paths: StatePaths, *schemas: DatabaseSchema) -> None:
        self._database = Database(paths, TOOLS, *schemas)

    def get(self, key: str) -> Versioned | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[str]) -> dict[str, Versioned]:
        found = {}
        with self._database.reading() as db:
            for start in range(0, len(keys), _MAX_KEYS):
                some = {"keys": keys[start : start + _MAX_KEYS]}
                for key, version, value in db.execute(_SELECT, some).all():
                    found[key] = Versioned(loads(value), version)
        return {key: found[key] for key in keys if key in found}

    def put(self, key: str, value: Any, version: str | None = None) -> str | None:
        new = secrets.token_hex(12)
        row = {"name": key, "old": version, "new": new, "text": encode(value)}
        done = 0
        try:
            with self._database.writing() as db:
                done = db.execute(_INSERT if version is None else _UPDATE, row).rowcount
        except StateError:
            # The commit may have been made, and only its reply lost.
            if not (done and (now := self.get(key)) and now.version == new):
                raise
        return new if done == 1 else None

    def delete(self, key: str, version: str) -> bool:
        same = records.c.key == key, records.c.version == version
        with self._database.writing() as db:
            done = db.execute(records.delete().where(*same)).rowcount
        return done == 1 or self.get(key) is None

    def discard(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), _MAX_KEYS):
            some = records.c.key.in_(keys[start : start + _MAX_KEYS])
            with self._database.writing() as db:
                db.execute(records.delete().where(some))

    def keys(self, prefix: str, limit: int | None = None) -> list[str]:
        key = records.c.key
        query = sa.select(key).where(key >= prefix, key < f"{prefix}~")
        with self._database.reading() as db:
            return list(db.scalars(query.order_by(key).limit(limit)))

    def compact(self) -> None:
        self._database.compact(records)

    def close(self) -> None:
        self._database.close()


_SELECT = records.select().where(
    records.c.key.in_(sa.bindparam("keys", expanding=True))
)
_INSERT = sa.text(
    "INSERT INTO plasm_records (key, version, value) VALUES (:name, :new, :text)"
    " ON CONFLICT DO NOTHING"
)
_UPDATE = sa.text(
    "UPDATE plasm_records SET version = :new, value = :text"
    " WHERE key = :name AND version = :old"
)
