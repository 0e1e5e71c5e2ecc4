"""Alembic's scripts for a SQL database. A released one never changes."""

from pathlib import Path
from typing import NamedTuple


class DatabaseSchema(NamedTuple):
    """Some migrations: their scripts, the last `version`, and the `table` that notes it."""

    scripts: Path
    version: str
    table: str


TOOLS = DatabaseSchema(Path(__file__).parent, "2", "plasm_version")
HOST = DatabaseSchema(
    Path(__file__).parents[3] / "host/migrations", "2", "plasm_host_version"
)
