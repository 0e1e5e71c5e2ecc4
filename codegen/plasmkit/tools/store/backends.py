"""Opens the record store that a URL names, importing only that backend's library."""

from __future__ import annotations

from ..state_paths import StatePaths
from .migrations import DatabaseSchema
from .records import RecordStore


def open_store(paths: StatePaths, *schemas: DatabaseSchema) -> RecordStore:
    """In SQL, it first applies the tools' migrations and then those of `schemas`."""
    if paths.database and paths.backend == "blob":
        from .blob_store import BlobStore

        return BlobStore(paths.database.removeprefix("blob://"))
    if paths.database and paths.backend == "redis":
        from .redis_store import RedisStore

        return RedisStore(paths.database)
    from .database import SqlStore

    return SqlStore(paths, *schemas)
