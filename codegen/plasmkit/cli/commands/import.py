"""Write a catalog from an OpenAPI 3 or Swagger 2 document, as JSON or YAML."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from urllib.parse import urlsplit

from ...builder.checking import check
from ...catalog import cache
from ...catalog.sources import find
from ...ir.catalog import declared_entities
from ...openapi import files
from ...openapi.importer import Imported, convert
from ...openapi.names_file import NamesFile
from ...terminal import plural
from .. import console
from ..dispatch import UsageError

_SHARES = {
    "typed_replies": "replies with a schema are typed",
    "gets": "reads of one row are gets",
    "queries": "lists beside them are queries of the same entity",
    "paged_lists": "lists with paging parameters page by themselves",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("document", metavar="FILE", help="the document's path or URL")
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the catalog's directory"
    )
    for flag, help in ("--include", "import only"), ("--exclude", "leave out"):
        parser.add_argument(
            flag,
            metavar="TAG_OR_PATH",
            action="append",
            default=[],
            help=f"{help} this tag, or this path and all below it; may be repeated",
        )
    parser.add_argument(
        "--base-url", metavar="URL", help="the server, in place of the document's"
    )
    parser.add_argument(
        "--overlay",
        metavar="FILE",
        action="append",
        default=[],
        help="apply this OpenAPI Overlay first; may be repeated",
    )
    parser.add_argument(
        "--config", metavar="FILE", help="take names from this stainless.yml"
    )
    parser.add_argument(
        "--force", action="store_true", help="overwrite files that were edited by hand"
    )
    parser.add_argument("--json", action="store_true", help="report as JSON")


def run(args: argparse.Namespace) -> int:
    if args.base_url is not None:
        _check_base_url(args.base_url)
    files.check_writable(args.out, force=args.force)
    names = NamesFile(args.out)
    if names.report.failed:
        console.show(names.report.sorted())
        return console.BAD_INPUT
    earlier = files.earlier_capabilities(args.out)
    imported = convert(
        args.document,
        include=args.include,
        exclude=args.exclude,
        base_url=args.base_url,
        overlays=args.overlay,
        catalog_id=os.path.basename(os.path.abspath(args.out)),
        config=args.config,
        earlier=earlier,
        names=names,
        progress=lambda step: console.note(f"plasmkit: {_printable(step)}"),
    )
    if earlier is None:
        imported.warnings.append(
            f"{args.out} was imported in the first format; its methods now return what the"
            " document declares, and some have new names (see the changelog)"
        )
    files.write(args.out, imported.files)
    if imported.is_clean:  # So that the build need not compile it again.
        texts = {name: imported.files[name].encode() for name in files.FILES}
        cache.store(args.out, texts, imported.catalog, imported.hashed)
    for warning in imported.warnings:
        console.note(f"plasmkit: warning: {_printable(warning)}")
    if args.json:
        console.result_json(_report(imported))
    else:
        console.result("\n".join(map(_printable, _lines(args.out, imported))))
    return _check_additions(args.out)


def _check_base_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        )
    except ValueError:
        usable = False
    if not usable or set(url) & set("?# ") or "@" in parts.netloc:
        raise UsageError("--base-url takes a URL such as https://api.example/v1")


def _check_additions(directory: Path) -> int:
    """An overlay or a program may name something that the document no longer has."""
    [source] = find([directory])
    if len(source.files) == len(files.FILES):
        return console.OK
    checked = check(source, keep=True)
    console.show(checked.diagnostics)
    return console.OK if checked.catalog else console.BAD_INPUT


def _report(imported: Imported) -> dict[str, object]:
    return {
        "operations": imported.operations,
        "imported": imported.operations - len(imported.left_out),
        "excluded": imported.excluded,
        "entities": _count_entities(imported),
        **{name: _share(verdicts) for name, verdicts in imported.shares.items()},
        "left_out": [
            {"operation": label, "reason": reason}
            for label, reason in imported.left_out.items()
        ],
        "lost": [each._asdict() for each in imported.lost],
        "warnings": imported.warnings,
    }


def _share(verdicts: dict[str, bool]) -> dict[str, object]:
    missed = [label for label, good in verdicts.items() if not good]
    return {"done": sum(verdicts.values()), "total": len(verdicts), "missed": missed}


def _lines(directory: Path, imported: Imported) -> list[str]:
    total, entities = imported.operations, _count_entities(imported)
    lines = [
        f"{directory}: {total - len(imported.left_out)} of"
        f" {plural(total, 'operation')} imported, on {entities}"
        f" entit{'y' if entities == 1 else 'ies'}"
        + (f"; {imported.excluded} more excluded" if imported.excluded else "")
    ]
    for name, verdicts in imported.shares.items():
        lines.append(f"  {sum(verdicts.values())} of {len(verdicts)} {_SHARES[name]}")
        lines += [f"    not {label}" for label, good in verdicts.items() if not good]
    lines += [f"left out: {op}: {why}" for op, why in imported.left_out.items()]
    for operation, kind, name in imported.lost:
        lines.append(f"lost: {operation and f'{operation}: '}{kind} {name}")
    is_whole = not (imported.lost or imported.left_out)
    return lines + ["  nothing that the document declares was lost"] * is_whole


def _count_entities(imported: Imported) -> int:
    return len(declared_entities(imported.catalog))


def _printable(text: str) -> str:
    """A document's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
