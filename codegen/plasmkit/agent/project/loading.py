"""Loads a project's folder into a `Project`, and builds its catalogs' clients.

A broken file becomes a `ProjectProblem`, and keeps its last good version.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ...builder import cache
from ...catalog.cache import shipped
from ...catalog.sources import Source, find, misnamed
from ...emit.identifiers import package_name
from ...errors import CatalogError, PlasmError
from ...ir.diagnostics import Diagnostic
from ..errors import AgentError
from ..skills import Skill
from . import definitions
from .definitions import AgentDefinition, define_agent
from .modules import Modules
from .roots import Roots
from .slots import (
    AgentSpec,
    Channel,
    DuplicateDefinition,
    Hook,
    LoadedFile,
    Project,
    ProjectProblem,
    ProjectReader,
    Schedule,
    SkillSlot,
    definitions_in,
    explain,
    markdown_skill,
    read_text,
    slot_files,
    subagent_folders,
)

if TYPE_CHECKING:
    from ...ir.catalog import Catalog

T = TypeVar("T")

_KINDS: dict[str, tuple[type[Any], Callable[..., Any]]] = {
    "channels": (definitions.ChannelDefinition, Channel),
    "schedules": (definitions.ScheduleDefinition, Schedule),
    "hooks": (definitions.HookDefinition, Hook),
}
# A bare definition has nowhere to keep its code alive.
_IMPORTED: list[Modules] = []


def load_project(
    roots: Roots, previous: Project | None = None, *, build: bool = False
) -> Project:
    """Blocks, and runs the project's modules afresh. It never raises for a broken file.

    Whatever is broken keeps the version that it has in `previous`. With `build`, the
    generated clients are first brought up to date.
    """
    reader = ProjectReader(roots, previous.files if previous else {})
    # Every client comes first, since the modules are a copy of the files as they are then.
    catalogs = _catalogs(reader, roots.agent, build)
    children = {
        each: _catalogs(reader, each, build) for each in subagent_folders(reader)
    }
    modules = Modules({"agent": roots.agent})
    project = Project(
        **vars(_spec(reader, modules, "agent", roots.agent, catalogs)),
        roots=roots,
        skills=_slots(reader, modules, "skills"),
        channels=_slots(reader, modules, "channels"),
        schedules=_slots(reader, modules, "schedules"),
        hooks=_slots(reader, modules, "hooks"),
        subagents=[
            spec
            for child in children.items()
            if not (spec := _spec(reader, modules, "subagents", *child)).fault
        ],
        problems=reader.problems,
        modules=modules,
        files=reader.files,
    )
    _add_plugs(reader, project, list(children))
    return project


def import_definitions(roots: Roots, path: Path, kind: type[T]) -> list[T]:
    """A module's definitions of one kind.

    Raises `AgentError`, naming the file and line, if it fails or has none.
    """
    path, folders = path.absolute(), {"agent": roots.agent}
    if not path.is_relative_to(roots.agent):
        inside = path.is_relative_to(roots.evals)
        folders["evals"] = roots.evals if inside else path.parent
    _IMPORTED.append(modules := Modules(folders))
    try:
        return definitions_in(modules.load(path), kind, _helper(kind))
    except (Exception, SystemExit) as error:
        message, line = explain(roots, path, error, modules)
        place = roots.relative(path) + (f":{line}" if line else "")
        raise AgentError(f"{place}: {message}") from error


def _add_plugs(reader: ProjectReader, project: Project, subagents: list[Path]) -> None:
    """Plugs may be guards, so an agent whose plugs have never loaded takes no turn."""
    own, names = reader.roots.agent, ("plugs.yml", "plugs.yaml")
    paths = (folder / name for folder in (own, *subagents) for name in names)
    found = list(filter(os.path.lexists, paths))
    path = found.pop(0) if found and found[0].parent == own else None
    for unused in found:
        only = reader.roots.relative(path or own / names[0])
        problem = (
            f"these plugs do not run: list them in {only}, which covers sub-agents too"
        )
        reader.report("plugs", unused, problem)
    if path is None:
        return
    from ...plugs.config import load_config

    config = load_config(path)
    for each in config.diagnostics:
        reader.report("plugs", path, str(each.to_json()["message"]), each.line)
    if config.ok:
        project.plugs = reader.attempt("plugs", path, lambda: config, None)
    elif (kept := reader.keep(path)) is not None:
        project.plugs = kept
    else:
        project.plugs = config
        project.fault = project.fault or str(reader.problems[-1])


def _helper(kind: type) -> str:
    return f"define_{kind.__name__.removesuffix('Definition').lower()}"


def _spec(
    reader: ProjectReader,
    modules: Modules,
    slot: str,
    folder: Path,
    catalogs: dict[str, CompiledCatalog],
) -> AgentSpec:
    code, prose = folder / "agent.py", folder / "instructions.md"
    definition = reader.attempt(slot, code, lambda: _agent(modules, code), modules)
    fault = None if definition else str(reader.problems[-1])
    instructions = reader.attempt(
        "instructions" if slot == "agent" else slot,
        prose,
        lambda: read_text(prose).strip() if prose.exists() else "",
        None,
    )
    if instructions is None:
        fault = fault or str(reader.problems[-1])
    return AgentSpec(
        folder.name,
        reader.roots.relative(code),
        definition or define_agent(),
        instructions or "",
        {id: each.catalog for id, each in catalogs.items()},
        {id: reader.roots.relative(each.source.path) for id, each in catalogs.items()},
        fault,
    )


def _agent(modules: Modules, path: Path) -> AgentDefinition:
    module = modules.load(path)
    found = definitions_in(module, AgentDefinition, "define_agent")
    definition = found[0] if len(found) == 1 else vars(module).get("agent")
    if not isinstance(definition, AgentDefinition):
        raise AgentError("it defines several agents: call the one to use `agent`")
    # A mistake in these should be found now, while the last good version can be kept.
    if definition.providers:
        from ..models.resolver import ModelResolver

        ModelResolver(definition.providers)
    if definition.mcp_servers:
        from ..mcp_servers import McpServers

        McpServers(definition.mcp_servers, lambda error, context: None)
    if definition.tools:
        from ..toolsets import check_tools

        return replace(definition, tools=check_tools(definition.tools))
    return definition


def _catalogs(
    reader: ProjectReader, agent: Path, build: bool
) -> dict[str, CompiledCatalog]:
    catalogs = load_catalogs(reader, agent / "catalogs")
    if build and catalogs:
        build_clients(reader, catalogs.values(), agent / "generated")
    return catalogs


def _slots(reader: ProjectReader, modules: Modules, slot: str) -> list[Any]:
    """A file loads whole or not at all."""
    paths = list(slot_files(reader, slot))
    taken: dict[str, str] = {}
    loaded: dict[Path, list[Any]] = {}

    def read(path: Path) -> list[Any]:
        entries = _entries(modules, slot, path, reader.roots.relative(path))
        claimed = dict(taken)
        for claim, word, owner in _claims(entries):
            if claim in claimed:
                raise DuplicateDefinition(f"{claimed[claim]} already has {claim}", word)
            claimed[claim] = owner
        return entries

    # What was serving has the first claim, so that a copy of a file does not oust it.
    for path in sorted(
        paths, key=lambda p: reader.roots.relative(p) not in reader.before
    ):
        entries = reader.attempt(slot, path, partial(read, path), modules) or []
        claims = {claim: owner for claim, _, owner in _claims(entries)}
        if taken.keys().isdisjoint(claims):
            taken |= claims
            loaded[path] = entries
    return [entry for path in paths for entry in loaded.get(path, ())]


def _entries(modules: Modules, slot: str, path: Path, shown: str) -> list[Any]:
    if slot != "skills":
        kind, entry = _KINDS[slot]
        found = definitions_in(modules.load(path), kind, _helper(kind))
        return [entry(**vars(each), path=shown) for each in found]
    if path.suffix == ".py":
        skills = definitions_in(modules.load(path), Skill, "define_skill")
        return [SkillSlot(each.name, shown, "python", each) for each in skills]
    nested = path.name.lower() == "skill.md" and path.parent.name != "skills"
    skill = markdown_skill(path, path.parent.name if nested else path.stem)
    return [SkillSlot(skill.name, shown, "markdown", skill)]


def _claims(entries: list[Any]) -> Iterator[tuple[str, str, str]]:
    """Each thing that only one entry may have, how the source spells it, and its file."""
    for entry in entries:
        yield f"the name `{entry.name}`", entry.name, entry.path
        for route in getattr(entry, "routes", ()):
            shape = re.sub(r"\{\w+", "{", route.path)
            yield f"the route {route.method} {shape}", route.path, entry.path


_SLOT = "catalogs"


class CompiledCatalog(NamedTuple):
    source: Source
    inputs: str | None
    catalog: Catalog
    warnings: list[Diagnostic]


def load_catalogs(reader: ProjectReader, folder: Path) -> dict[str, CompiledCatalog]:
    """By id. One that is broken is reported, and keeps its last good version."""
    found: dict[str, CompiledCatalog] = {}
    sources = _sources(reader, folder)
    for source in sources:
        if source.id in found:
            other = reader.roots.relative(found[source.id].source.path)
            reader.report(_SLOT, source.path, f"{other} has the same name; rename one")
        elif compiled := _compile(reader, source) or reader.keep(source.path):
            found[source.id] = compiled
    known = {source.path for source in sources}
    for path in reader.entries(_SLOT, folder):
        if known.isdisjoint((path, folder)) and (kept := _stray(reader, path)):
            found.setdefault(kept.source.id, kept)
    return found


def build_clients(
    reader: ProjectReader, catalogs: Iterable[CompiledCatalog], out: Path
) -> None:
    """Brings `out` up to date. A broken catalog's package stays as it is."""
    from ...builder.build import build

    owners: dict[str, Source] = {}
    for source, inputs, *_ in catalogs:
        if (first := owners.setdefault(package_name(source.id), source)) is not source:
            clash = f"its client would have the same name as that of `{first.id}`"
            reader.report(_SLOT, source.path, f"{clash}; rename one")
        elif inputs == cache.inputs_digest(source):
            try:
                # One at a time: several would be built by forks of a threaded server.
                for outcome in build(
                    [source], str(out), check=False, complete=False, progress=_silent
                ):
                    _report(reader, outcome.diagnostics)
                    if outcome.error is not None:
                        reader.report(_SLOT, source.path, outcome.error)
            except (PlasmError, OSError) as error:
                reader.report(_SLOT, source.path, str(error))


def _silent(progress: str) -> None:
    pass


def _sources(reader: ProjectReader, folder: Path) -> list[Source]:
    try:
        return [s for s in find([folder]) if not s.id.startswith("_")]
    except CatalogError as error:
        if error.__cause__ is not None:  # Otherwise there are just none.
            reader.report(_SLOT, folder, str(error))
        return []


def _stray(reader: ProjectReader, path: Path) -> CompiledCatalog | None:
    """Reports what was a catalog or looks like one, but is not found as one."""
    kept: CompiledCatalog | None = reader.keep(path)
    if kept is not None or (path.is_dir() and any(path.glob("*.y*ml"))):
        message = "it has no domain.yaml" if path.is_dir() else "it is not a catalog"
        advice = misnamed(path, "domain")
        reader.report(_SLOT, path, f"{message}; {advice}" if advice else message)
    return kept


def _compile(reader: ProjectReader, source: Source) -> CompiledCatalog | None:
    from ...builder.checking import load

    key, inputs = reader.roots.relative(source.path), cache.inputs_digest(source)
    last: CompiledCatalog | None = (
        reader.before[key].value if key in reader.before else None
    )
    if last is not None and inputs is not None and last.inputs == inputs:
        catalog: Catalog | None = last.catalog
        diagnostics = last.warnings
    elif catalog := shipped(reader.roots.agent, source):
        diagnostics = []
    else:
        catalog, diagnostics = load(source)
    _report(reader, diagnostics)
    if catalog is None:
        return None
    compiled = CompiledCatalog(source, inputs, catalog, diagnostics)
    reader.files[key] = LoadedFile(compiled, None)
    return compiled


def _report(reader: ProjectReader, diagnostics: Iterable[Diagnostic]) -> None:
    known = set(reader.problems)
    for each in diagnostics:
        message = f"line {each.line}: {each.code}: {each.to_json()['message']}"
        path = reader.roots.relative(each.file)
        problem = ProjectProblem(each.severity, _SLOT, path, message, each.line)
        if problem not in known:
            reader.problems.append(problem)
