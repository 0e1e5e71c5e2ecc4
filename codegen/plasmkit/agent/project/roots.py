"""Finds a project's root folder and its agent folder."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from ...errors import PlasmError


class Roots(NamedTuple):
    """All are absolute. `scratch` holds the state if the project cannot be written to."""

    project: Path
    agent: Path
    scratch: Path | None = None

    @property
    def state(self) -> Path:
        return self.scratch or self.agent / ".plasm"

    @property
    def catalogs(self) -> Path:
        return self.agent / "catalogs"

    @property
    def generated(self) -> Path:
        return self.agent / "generated"

    @property
    def evals(self) -> Path:
        return self.project / "evals"

    def relative(self, path: str | os.PathLike[str]) -> str:
        """A path as messages show it: from the project, if it is inside."""
        path = Path(path)
        inside = path.is_relative_to(self.project)
        return (path.relative_to(self.project) if inside else path).as_posix()


def find_roots(path: str | os.PathLike[str] | None = None) -> Roots:
    """`path` is a project or its agent folder. With None, it is the current directory or
    a project above it. Raises `PlasmError` if there is none."""
    start = Path(os.path.abspath(Path(path or ".").expanduser()))
    for folder in [start] if path is not None else [start, *start.parents]:
        if os.path.isfile(folder / "agent" / "agent.py"):
            return Roots(folder, folder / "agent")
        named = path is not None or folder.name == "agent"
        if named and os.path.isfile(folder / "agent.py"):
            return Roots(folder.parent, folder)
    raise PlasmError(
        f"no agent project at {start}: there is no agent/agent.py."
        " Make one with `plasmkit init DIR`"
    )


def in_project() -> Roots | None:
    """The project around the current directory, if it is plainly one of ours."""
    try:
        roots = find_roots()
    except PlasmError:
        return None
    # Other frameworks have an agent/agent.py too, and a subfolder may have own catalogs.
    if not roots.catalogs.is_dir():
        ours = (roots.agent / "instructions.md").is_file()
        return roots if ours and not os.path.isdir("catalogs") else None
    apart = Path.cwd() not in roots and os.path.isdir("catalogs")
    return None if apart else roots
