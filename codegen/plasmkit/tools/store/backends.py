"""Opens the record store that a URL names, importing only that backend's library."""

from __future__ import annotations

from ..state_paths import StatePaths
from .migrations import TOOLS, DatabaseSchema
from .records import RecordStore, StateError


def open_store(paths: StatePaths, *schemas: DatabaseSchema) -> RecordStore:
    """In SQL, it first applies the tools' migrations and then those of `schemas`."""
    if paths.database and paths.backend == "blob":
        from .blob_store import BlobStore

        return _checked(BlobStore(paths.database.removeprefix("blob://")))
    if paths.database and paths.backend == "redis":
        from .redis_store import RedisStore

        return _checked(RedisStore(paths.database))
    from .database import SqlStore

    return SqlStore(paths, *schemas)


def _checked(store: RecordStore) -> RecordStore:
    """Refuses a newer format. A release that changes it writes the record `version`."""
    try:
        if (store.read("version") or 0) > int(TOOLS.version):
            newer = "was written by a newer plasmkit; upgrade this one"
            raise StateError(f"the store {newer}")
    except BaseException:
        store.close()
        raise
    return store
