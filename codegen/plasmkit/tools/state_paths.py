"""Resolves the folder and the database in which a toolbox keeps its state."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from ..distribution import require
from ..errors import ArgumentError

_BACKENDS = {
    "sqlite": "sqlite",
    "postgres": "postgres",
    "postgresql": "postgres",
    "redis": "redis",
    "rediss": "redis",
    "blob": "blob",
}


class StatePaths(NamedTuple):
    """Without a `database` URL, the database is a file in `folder`."""

    folder: Path
    database: str | None

    @property
    def backend(self) -> str:
        """`sqlite`, `postgres`, `redis` or `blob`."""
        scheme = (self.database or "sqlite").partition("://")[0].partition("+")[0]
        if scheme not in _BACKENDS:
            raise ArgumentError(
                "the database's URL must start with postgresql://, redis:// or blob://"
            )
        return _BACKENDS[scheme]


def state_paths(
    state: str | os.PathLike[str] | None, database: str | None, *, create: bool = True
) -> StatePaths:
    """Fills in the defaults, and makes the folder, which only its owner may read."""
    if isinstance(state, str) and "://" in state:
        if database is not None:
            raise ArgumentError("state is a URL, and so is database; give one of them")
        state, database = None, state
    if state is None:
        from platformdirs import user_state_path

        state = user_state_path("plasmkit", appauthor=False)
    folder = Path(state).expanduser().absolute()
    database = database or os.environ.get("PLASM_DATABASE_URL", "").strip() or None
    if not (create or database or folder.is_dir()):
        raise ArgumentError(f"there is no state in {folder}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        problem = "it is a file" if folder.is_file() else error.strerror
        raise ArgumentError(f"cannot keep state in {folder}: {problem}") from None
    paths = StatePaths(folder, database)
    if paths.backend == "postgres":
        require("postgres", "psycopg")
    elif paths.backend == "redis":
        require("redis", "redis")
    elif paths.backend == "blob":
        # Looking for a submodule imports its parent, so the parent is checked first.
        require("vercel", "vercel")
        require("vercel", "vercel.blob")
    return paths
