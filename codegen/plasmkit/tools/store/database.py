"""The database's tables, and opening it at the current schema version.

A change to a table needs a migration, and a test compares the two. Times are Unix
seconds. Text from a model or an API is stored as JSON, which unlike a text column can
hold a NUL or half a surrogate pair.
"""

from __future__ import annotations

import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import (
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.dialects import postgresql, sqlite

from ...values.documents import dumps, loads
from ..state_paths import StatePaths
from .records import RecordStore, Versioned, encode
from .records import StateError as StateError

_LOCK_TIMEOUT = 60
"""How many seconds to wait for another writer."""
_MIGRATION_LOCK = 0x706C61736D
_alembic = threading.Lock()  # It keeps the running migration in a module global.


class DatabaseSchema(NamedTuple):
    """Some tables: their alembic scripts, and the `table` that holds their version."""

    scripts: Path
    version: str
    table: str


TOOLS = DatabaseSchema(Path(__file__).with_name("migrations"), "2", "plasm_version")


def url_of(places: StatePaths) -> sa.URL:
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
        url = url_of(places)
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
            for schema in schemas or (TOOLS,):
                self._migrate(schema)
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

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self._sqlite else postgresql.insert(table)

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

    def _migrate(self, schema: DatabaseSchema) -> None:
        with self.reading() as connection:
            if _version(connection, schema) == schema.version:
                return
        from alembic import command, config

        with _alembic, self.writing() as connection:
            if not self._sqlite:
                lock = sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)
                connection.execute(sa.select(lock))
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
            command.upgrade(settings, schema.version)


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
    connection.execute("PRAGMA foreign_keys = ON")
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
        with self._database.writing() as db:
            done = db.execute(_INSERT if version is None else _UPDATE, row).rowcount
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


class Json(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return dumps(value, ensure_ascii=True, separators=(", ", ": "))

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else loads(value)


def column(name: str, *kinds: Any, **options: Any) -> Column[Any]:
    return Column(name, *kinds, nullable=False, **options)


def _part_of(name: str, parent: str, **options: Any) -> Column[Any]:
    key = ForeignKey(f"{parent}.key", ondelete="CASCADE")
    return Column(name, Integer, key, nullable=False, **options)


# One for each toolbox name and tenant. Its sessions number their plans and pages from
# `first_plan` and `first_page`, which are past those of every session that was pruned.
owners = Table(
    "plasm_owners",
    metadata,
    column("key", Integer, primary_key=True),
    column("name", Json),
    column("tenant", Json),
    column("first_plan", Integer),
    column("first_page", Integer),
    UniqueConstraint("name", "tenant"),
)

symbols = Table(
    "plasm_symbols",
    metadata,
    _part_of("owner", "plasm_owners", primary_key=True),
    column("name", Text, primary_key=True),
    column("position", Integer),
    column("catalog", Json),
    column("hash", Text),
    column("meaning", Json),
)

sessions = Table(
    "plasm_sessions",
    metadata,
    column("key", Integer, primary_key=True),
    _part_of("owner", "plasm_owners"),
    column("id", Text),
    column("intent", Json),
    column("seeds", Json),
    column("hashes", Json),
    column("lines", Json),
    column("waves", Json),
    column("next_plan", Integer),
    column("next_page", Integer),
    column("updated_at", Double, index=True),
    UniqueConstraint("owner", "id"),
    sqlite_autoincrement=True,
)

# `status` is ready, waiting (for a person), running, ended or stale. While a plan runs, the
# process that claimed it keeps raising `pulse`.
plans = Table(
    "plasm_plans",
    metadata,
    column("key", Integer, primary_key=True),
    _part_of("session", "plasm_sessions"),
    column("number", Integer),
    column("program", Json),
    column("reasoning", Json),
    column("compiled", Json),
    column("hashes", Json),
    column("places", Json),
    column("writes", Boolean),
    column("review", Json),
    column("status", Text),
    column("pulse", Integer),
    column("outcome", Json),
    column("created_at", Double),
    column("targets", Json, server_default="null"),
    UniqueConstraint("session", "number"),
    sqlite_autoincrement=True,
)

writes = Table(
    "plasm_writes",
    metadata,
    _part_of("plan", "plasm_plans", primary_key=True),
    column("position", Integer, primary_key=True),
    column("fate", Text),
    column("description", Json),
)

pages = Table(
    "plasm_pages",
    metadata,
    _part_of("session", "plasm_sessions", primary_key=True),
    column("number", Integer, primary_key=True),
    column("state", Json),
)

routings = Table(
    "plasm_routings",
    metadata,
    _part_of("owner", "plasm_owners", primary_key=True),
    column("ref", Text, primary_key=True),
    column("choices", Json),
    column("created_at", Double),
)

runs = Table(
    "plasm_runs",
    metadata,
    column("id", Text, primary_key=True),
    _part_of("owner", "plasm_owners"),
    column("record", Json),
    column("archived_at", Double, index=True),
)
