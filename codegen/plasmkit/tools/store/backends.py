"""Opens the record store that a URL names, importing only that backend's library."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..state_paths import StatePaths
from .records import RecordStore

if TYPE_CHECKING:
    from .database import DatabaseSchema


def open_store(paths: StatePaths, *schemas: DatabaseSchema) -> RecordStore:
    """In SQL, it first applies the tools' migrations and then those of `schemas`."""
    from .database import SqlStore

    return SqlStore(paths, *schemas)
