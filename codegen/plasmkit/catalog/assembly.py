"""Brings a catalog's files together as two documents, with the overlay applied."""

from __future__ import annotations

from pathlib import Path

from .documents import File, Map
from .reader import read
from .report import Report
from .sources import Source, misnamed


def assemble(source: Source, report: Report) -> tuple[Map | None, Map | None]:
    """The domain and the mappings. Each is None if it could not be read."""
    files = _by_role(source, report)
    documents = {role: read(path, report) for role, path in files.items()}
    domain, mappings = documents.get("domain"), documents.get("mappings")
    if "domain" not in files:
        at = File(str(source.path / "domain.yaml")).start
        advice = misnamed(source.path, "domain")
        report.add("missing-file", at, "the catalog has no domain.yaml", advice)
    elif domain is not None and not domain and "overlay" not in files:
        report.add("missing-key", domain.at, "the file is empty")
        domain = None
    elif domain is not None and "mappings" in domain:
        if "mappings" in files:
            message = f"mappings are both here and in {files['mappings'].name}"
            report.add("conflicting-files", domain.key_at("mappings"), message)
        else:
            mappings = _section(domain, "mappings", report)
        del domain["mappings"]
    elif domain is not None and "mappings" not in files:
        message = (
            "this file has no `mappings`, and there is no mappings.yaml to go with it"
        )
        advice = misnamed(source.path, "mappings")
        report.add("missing-file", domain.at[0].start, message, advice)
    if "overlay" not in documents:
        return domain, mappings
    overlay = documents["overlay"]
    if overlay is None:
        # Whatever it was meant to correct would be reported in vain.
        return None, None
    for key in overlay:
        if key not in ("domain", "mappings") and not key.startswith("x-"):
            message = f"`{key}` is ignored: an overlay has `domain` and `mappings`"
            suggestion = report.suggest(key, ("domain", "mappings"))
            report.add("unknown-key", overlay.key_at(key), message, suggestion)
    return (
        _overlaid(domain, _section(overlay, "domain", report)),
        _overlaid(mappings, _section(overlay, "mappings", report)),
    )


def _by_role(source: Source, report: Report) -> dict[str, Path]:
    if source.files == (source.path,):
        return {"domain": source.path}
    files: dict[str, Path] = {}
    programs = set(source.programs)
    for path in (path for path in source.files if path not in programs):
        first = files.setdefault(path.stem, path)
        if first != path:
            message = f"the catalog has both {first.name} and {path.name}"
            report.add(
                "conflicting-files", File(str(path)).start, message, "remove one"
            )
    return files


def _section(document: Map, key: str, report: Report) -> Map | None:
    value = document.get(key)
    if value is None:
        return Map(document.at)
    if isinstance(value, Map):
        return value
    report.add("wrong-type", document.value_at(key), f"`{key}` must be a map")
    return None


def _overlaid(document: Map | None, patch: Map | None) -> Map | None:
    return None if document is None or patch is None else _patched(document, patch)


def _patched(target: Map, patch: Map) -> Map:
    """A JSON merge patch (RFC 7396). It copies, since aliases share their values."""
    result = Map(target.at)
    result.update(target)
    result.places.update(target.places)
    for key, value in patch.items():
        if value is None:
            if result.pop(key, None) is not None:
                result.at = patch.key_at(key)  # Where to report it, if it was needed.
        elif not isinstance(value, Map):
            result.adopt(patch, key)
        elif isinstance(result.get(key), Map):
            result[key] = _patched(result[key], value)
        else:
            result.adopt(patch, key)
            result[key] = _patched(Map(value.at), value)
    return result
