"""A copy of each session's teaching table, as a file for people to read."""

from __future__ import annotations

import logging
import os
import tempfile
from pathlib import Path
from urllib.parse import quote

from ...teach.table import HEADER


def tsv_path(folder: Path, toolbox: str, session_id: str) -> Path:
    prefix = "" if toolbox == "default" else f"{quote(toolbox, safe='')[:100]}."
    return folder / "sessions" / f"{prefix}{session_id}.teaching.tsv"


def write_tsv(path: Path, lines: list[str]) -> None:
    """The database has the table, so a failure here is only logged."""
    text = "".join(f"{line}\n" for line in (HEADER, *lines))
    try:
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(text.encode(errors="backslashreplace"))
        os.replace(file.name, path)
    except OSError as error:
        logging.getLogger("plasmkit.tools").warning("cannot write %s: %s", path, error)
