"""Reads a catalog's saved programs. Checking them is the language's job, a layer up."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from textwrap import dedent
from typing import TYPE_CHECKING

from .documents import File
from .reader import read_text
from .report import Report
from .sources import Source

if TYPE_CHECKING:
    from ..ir.catalog import SavedProgram


def read_programs(source: Source, report: Report) -> dict[str, SavedProgram]:
    programs: dict[str, SavedProgram] = {}
    paths: dict[str, Path] = {}
    for path in source.programs:
        start = File(str(path)).start
        if not path.stem.isprintable():
            message = f"the program's name, {path.stem!r}, is not printable text"
            report.add("unreadable-file", start, message, "rename it")
        elif (first := paths.setdefault(path.stem, path)) != path:
            message = f"the catalog has both {first.name} and {path.name}"
            report.add("conflicting-files", start, message, "remove one")
        elif (text := read_text(path, report)) is not None:
            programs[path.stem] = {"description": _opening_comment(text), "text": text}
    return programs


def _opening_comment(text: str) -> str:
    lines = (line.strip() for line in text.lstrip().split("\n"))
    comment = takewhile(lambda line: line.startswith(";;"), lines)
    return dedent("\n".join(line.lstrip(";") for line in comment)).strip()
