"""Which folders of an agent project a build covers, and the discovery manifest it writes.

None of the project's code is run, so this works without the `agent` extra, and the manifest
is the same on any machine.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..catalog.sources import Source, find
from ..errors import CatalogError
from ..version import VERSION


class BuildJob(NamedTuple):
    """`whole` is the folder of catalogs, if all of it is being built."""

    catalogs: Sequence[Path]
    out: str
    whole: Path | None = None


def agent_folders(agent: Path) -> list[Path]:
    """This agent's folder, and those of its sub-agents."""
    return [agent, *subagent_folders(agent)]


def subagent_folders(agent: Path) -> list[Path]:
    return [
        p for p in visible_entries(agent / "subagents") if (p / "agent.py").is_file()
    ]


def visible_entries(folder: Path) -> list[Path]:
    """What is in a folder, by name, less hidden and private files."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if not path.name.startswith((".", "_"))]


def catalog_sources(agent: Path) -> list[Source]:
    """An agent need not have a catalog."""
    folder = agent / "catalogs"
    return in_use(find([folder]), folder) if visible_entries(folder) else []


def in_use(found: Sequence[Source], folder: Path) -> list[Source]:
    """A whole folder's catalogs, less those that an agent leaves out for a leading `_`."""
    is_agents = (folder.parent / "agent.py").is_file()
    return [each for each in found if not (is_agents and each.id.startswith("_"))]


def build_jobs(
    agent: Path, catalogs: Sequence[Path], out: str | None
) -> list[BuildJob]:
    """What `plasmkit build` does in this agent's project, given its arguments."""
    if not catalogs:
        folders = [agent] if out else agent_folders(agent)
        return [
            BuildJob(
                [folder / "catalogs"] if visible_entries(folder / "catalogs") else [],
                out or os.fspath(folder / "generated"),
                folder / "catalogs",
            )
            for folder in folders
        ]
    by_out: dict[str, list[Path]] = {}
    for path in catalogs:
        by_out.setdefault(out or _out_for(agent, path), []).append(path)
    return [BuildJob(paths, folder) for folder, paths in by_out.items()]


def _out_for(agent: Path, catalog: Path) -> str:
    place = Path(os.path.abspath(catalog))
    for folder in agent_folders(agent):
        if place.is_relative_to(os.path.abspath(folder / "catalogs")):
            return os.fspath(folder / "generated")
    return "generated"


FORMAT = 1
MANIFEST = ".plasm/discovery/manifest.json"
SUMMARY = ".plasm/agent-summary.json"
_SLOTS = {
    "skills": (".py", ".md"),
    "channels": (".py",),
    "schedules": (".py",),
    "hooks": (".py",),
}


def write_manifest(agent: Path) -> None:
    """Replaces each file whole, and leaves alone one that is up to date."""
    head = {"version": FORMAT, "framework": "plasmkit", "frameworkVersion": VERSION}
    found = _discover(agent, agent)
    _replace(agent / MANIFEST, head | found)
    _replace(agent / SUMMARY, head | _summarize(found))


def _discover(agent: Path, root: Path) -> dict[str, Any]:
    instructions = agent / "instructions.md"
    slots = {
        slot: [
            _relative(path, root)
            for path in visible_entries(agent / slot)
            if path.name.lower() != "readme.md"
            and (path.suffix in suffixes or (slot == "skills" and _is_skill(path)))
        ]
        for slot, suffixes in _SLOTS.items()
    }
    return {
        "definition": _relative(agent / "agent.py", root),
        "instructions": (
            _relative(instructions, root) if instructions.is_file() else None
        ),
        "catalogs": [_catalog(s, agent, root) for s in catalog_sources(agent)],
        **slots,
        "subagents": [
            {"name": child.name} | _discover(child, root)
            for child in subagent_folders(agent)
        ],
    }


def _is_skill(folder: Path) -> bool:
    return any(path.name.lower() == "skill.md" for path in visible_entries(folder))


def _catalog(source: Source, agent: Path, root: Path) -> dict[str, Any]:
    # A build with nothing to do imports this module, and must stay quick.
    from ..builder.checking import load
    from ..emit.identifiers import package_name
    from ..ir.catalog import declared_entities

    catalog = load(source).catalog
    if catalog is None:
        raise CatalogError(f"{source.path} changed during the build, and has errors")
    return {
        "entryId": source.id,
        "path": _relative(source.path, root),
        "stubPath": _relative(agent / "generated" / package_name(source.id), root),
        "catalogCgsHash": catalog["hash"],
        "entities": sorted(declared_entities(catalog)),
        "capabilities": sorted(catalog["capabilities"]),
    }


def _summarize(found: dict[str, Any]) -> dict[str, Any]:
    return {
        "catalogs": [
            {
                "entryId": catalog["entryId"],
                "catalogCgsHash": catalog["catalogCgsHash"],
                "entityCount": len(catalog["entities"]),
                "capabilityCount": len(catalog["capabilities"]),
            }
            for catalog in found["catalogs"]
        ],
        **{slot: [Path(path).stem for path in found[slot]] for slot in _SLOTS},
        "subagents": [{"name": s["name"]} | _summarize(s) for s in found["subagents"]],
    }


def _relative(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()


def _replace(path: Path, value: object) -> None:
    content = json.dumps(value, indent=2).encode() + b"\n"
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    stage = path.with_name(f".{path.name}.{os.getpid()}")
    stage.write_bytes(content)
    stage.replace(path)
