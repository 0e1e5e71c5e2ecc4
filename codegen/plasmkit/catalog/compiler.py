"""Compiles a catalog: reads its files, applies the overlay, validates, lowers to the IR."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from textwrap import dedent
from typing import TYPE_CHECKING, Any, NamedTuple

from ..ir.diagnostics import Diagnostic
from .auth import (
    check_oauth,
    default_url,
    env_name,
    lower_auth,
    lower_credentials,
    lower_server,
    own_servers,
    usual_security,
)
from .capabilities import lower_capabilities
from .collector import collector_paused
from .context import Context, check_identities
from .documents import File, Map, Seq
from .entities import complete_entities, lower_entities, lower_shapes
from .hashing import Hashed, hash_of
from .migration import hashed_form
from .reader import read, read_text, unplaced
from .relations import lower_relations
from .replies import lower_replies
from .report import Report
from .sources import Source, misnamed
from .validation import validate
from .value_types import lower_values
from .webhooks import lower_webhooks

if TYPE_CHECKING:
    from ..ir.catalog import Catalog, SavedProgram

_NESTED = frozenset({dict, list, tuple, Map, Seq})
_HINTS = ("entry_id", "registry_aliases", "oauth", "data_classes", "workflow_identity")


class Compiled(NamedTuple):
    """`catalog` is None if any diagnostic is an error. They are in order of place."""

    catalog: Catalog | None
    diagnostics: list[Diagnostic]


def load(source: Source, hashed: Hashed | None = None) -> Compiled:
    """Compile a catalog. Whatever is wrong with it is a diagnostic, not an exception.

    The IR is plain JSON values, and is the same wherever the catalog lies. Saved
    programs are read into it, but not checked, and edits to `names.yaml` are not applied:
    `builder.checking` does both. `hashed` is filled with what the hash was taken of.
    Within `types`, equal parts may be one object, so copy what you change.
    """
    with collector_paused():
        report = _report_for(source.id, str(source.path))
        programs = read_programs(source, report)
        catalog = _compile(
            source.id,
            *validate(*assemble(source, report), report),
            programs,
            report,
            hashed,
        )
        return Compiled(catalog and _plain(catalog), report.sorted())


def load_values(
    id: str,
    domain: dict[str, Any],
    mappings: dict[str, Any],
    hashed: Hashed | None = None,
) -> Compiled:
    """The same as `load` of a folder called `id` whose two files hold these JSON values.

    The diagnostics have no places, so several errors may count as one.
    """
    with collector_paused():
        report = _report_for(id, "")
        catalog = _compile(
            id,
            *validate(unplaced(domain, report), unplaced(mappings, report), report),
            {},
            report,
            hashed,
        )
        return Compiled(catalog and _plain(catalog), report.sorted())


def _report_for(id: str, path: str) -> Report:
    report = Report()
    if not id or not id.isprintable():
        message = f"the catalog's name, {id!r}, is not printable text"
        report.add("unreadable-file", File(path).start, message, "rename it")
    return report


def _compile(
    id: str,
    domain: Map | None,
    mappings: Map | None,
    programs: dict[str, SavedProgram],
    report: Report,
    hashed: Hashed | None,
) -> Catalog | None:
    """Callers make it plain, once the documents and the resolver have been freed."""
    if domain is None:
        return None
    if mappings is None:
        mappings = Map(domain.at)
        mappings.dropped = domain.map("capabilities").keys()
    context = Context(domain, mappings, report)
    lowered = _lower(id, context, programs)
    context.schemas.report(report)
    if report.failed:
        return None
    lowered["hash"] = hash_of(form := hashed_form(lowered, context.schemas))
    if hashed is not None:
        hashed |= form
    if class_names := domain.map(
        "x-class-names"
    ):  # No stored session depends on these.
        lowered["class_names"] = dict(class_names)
    return context.schemas.complete(lowered)


def _plain(catalog: Catalog) -> Any:
    """A copy in which nothing still carries its place, and nothing is shared but within
    `types`. The resolver made those, which are half of a large IR, and they are plain.
    """
    top = {**catalog, "types": None}
    waiting: list[Any] = [top]
    for node in waiting:
        for key, each in node.items() if type(node) is dict else enumerate(node):
            if type(each) in _NESTED:
                node[key] = each = {**each} if isinstance(each, dict) else [*each]
                if each:
                    waiting.append(each)
    return top | {"types": catalog["types"]}


def _lower(id: str, context: Context, programs: dict[str, SavedProgram]) -> Catalog:
    domain, report = context.domain, context.report
    if domain.get("schema_overlay"):
        message = "`schema_overlay` is not applied, so custom fields are not discovered"
        report.add("schema-overlay", domain.key_at("schema_overlay"), message)
    lower_shapes(context)
    check_identities(context)
    lower_values(context)
    lower_entities(context)
    lower_replies(context)
    lower_capabilities(context)
    complete_entities(context)
    lower_relations(context)
    check_oauth(context)
    catalog: Catalog = {
        "ir_version": 2,
        "id": id,
        "hash": "",
        "version": domain.get("version", 0),
        "base_url": "",
        "base_url_env": env_name(id, "BASE_URL"),
        "auth": lower_auth(context, env_name(id, "BEARER")),
        "hints": domain.pick(*_HINTS),
        "entities": context.entities,
        "capabilities": context.capabilities,
        "types": {},
        "programs": programs,
    }
    if "http_backend" in domain:
        server = lower_server(context, domain, "http_backend")
        catalog["base_url"] = default_url(server)
        if server["variables"]:
            catalog["server"] = server
    if credentials := lower_credentials(context, id):
        catalog["credentials"] = credentials
        catalog["auth"] = next(iter(credentials.values()))
        catalog["security"] = usual_security(context, catalog)
    if servers := own_servers(context):
        catalog["servers"] = servers
    if webhooks := lower_webhooks(context):
        catalog["webhooks"] = webhooks
    return catalog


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
