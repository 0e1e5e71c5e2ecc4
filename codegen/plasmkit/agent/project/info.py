"""Describes a project as JSON, for `plasmkit info` and the server's info route."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from ...emit.identifiers import package_name
from ...tools.definitions import definitions
from ...version import VERSION
from ..models.providers import gateway_configured
from .environment import model_override
from .slots import AgentSpec, Project

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_SLOTS = ("skills", "channels", "schedules", "hooks", "subagents")


def info(project: Project) -> dict[str, Any]:
    """Slots' paths are from `projectRoot`."""
    roots = project.roots
    broken = any(each.level == "error" for each in project.problems)
    auto_seed = os.environ.get("PLASM_DISCOVERY_SEMANTIC_AUTO_SEED", "").strip().lower()
    tools = definitions(
        read_only=False,
        auto_seed=auto_seed in ("1", "true"),
        symbols=project.definition.symbols,
    )
    stubs = {id: stub_status(project, id) for id in project.catalogs}
    prose = roots.agent / "instructions.md"
    return {
        "status": "degraded" if broken else "ok",
        "framework": "plasmkit",
        "version": VERSION,
        "projectRoot": str(roots.project),
        "agentRoot": str(roots.agent),
        "engine": {"native": False, "mode": "python"},
        "gateway": {"configured": gateway_configured()},
        "discovery": {
            "agent": project.path,
            "instructions": roots.relative(prose) if prose.is_file() else None,
            "catalogs": list(project.catalog_paths.values()),
            **{s: sorted({each.path for each in getattr(project, s)}) for s in _SLOTS},
        },
        "loadedSlots": _slots(project),
        "catalogs": [
            {"name": id, "entryId": id, "stubPath": stub["stubPath"], "stubFresh": stub}
            for id, stub in stubs.items()
        ],
        "diagnostics": [each._asdict() for each in project.problems],
        "languageTools": [tool.name for tool in tools],
    }


def stub_status(project: Project, id: str) -> dict[str, Any]:
    """Whether a catalog's client on disk was built from the catalog as it is loaded."""
    package = project.roots.generated / package_name(id)
    index, live = package / "_ir" / "_index.json", project.catalogs[id]["hash"]
    built = at = None
    errors = [
        str(each)
        for each in project.problems
        if each.level == "error"
        and f"{each.path}/".startswith(f"{project.catalog_paths[id]}/")
    ]
    try:
        built = json.loads(index.read_bytes())["catalog"]["hash"]
        at = datetime.fromtimestamp(index.stat().st_mtime, UTC).isoformat()
    except FileNotFoundError:
        errors.append("the client has not been built: run `plasmkit build`")
    except (OSError, ValueError, LookupError, TypeError):
        errors.append("the client is damaged: run `plasmkit build`")
    return {
        "stubPath": project.roots.relative(package),
        "liveCatalogCgsHash": live,
        "generatedCatalogCgsHash": built,
        "fresh": built == live,
        "lastBuiltAt": at,
        "validationErrors": errors,
    }


def dev_info(project: Project) -> dict[str, Any]:
    definition = project.definition
    return {
        "model": _name(chosen_model(project, project)),
        "compaction": _camel(definition.compaction),
        "modelOptions": _camel(definition.model_options),
        "experimental": {"skills": True, **definition.experimental},
        "scheduleCrons": [
            {"name": each.name, "cron": each.cron, "timezone": each.timezone}
            for each in project.schedules
        ],
    }


def chosen_model(project: Project, spec: AgentSpec) -> str | Model | None:
    """A sub-agent with no model has its parent's. The variable overrides a name."""
    model = spec.definition.model or project.definition.model
    return model_override() or model if isinstance(model, str | None) else model


def _slots(project: Project) -> dict[str, list[dict[str, Any]]]:
    def entry(each: Any, **more: Any) -> dict[str, Any]:
        return {"name": each.name, "path": each.path, **more}

    return {
        "skills": [entry(each, kind=each.kind) for each in project.skills],
        "channels": [
            entry(c, routes=[{"method": r.method, "path": r.path} for r in c.routes])
            for c in project.channels
        ],
        "schedules": [entry(each, cron=each.cron) for each in project.schedules],
        "hooks": [entry(each, on=list(each.on)) for each in project.hooks],
        "subagents": [
            entry(each, model=_name(chosen_model(project, each)))
            for each in project.subagents
        ],
    }


def _name(model: str | Model | None) -> str | None:
    if isinstance(model, str | None):
        return model
    return f"{model.system}/{model.model_name}"


def _camel(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        re.sub(r"_(\w)", lambda match: match[1].upper(), key): (
            _name(value) if key == "model" else value
        )
        for key, value in settings.items()
    }
