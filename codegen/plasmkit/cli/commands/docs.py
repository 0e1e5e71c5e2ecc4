"""Write the Markdown reference of a catalog's client: a diagram of its entities, its types,
and each method's signature, program and example."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from ...builder.checking import check
from ...catalog.sources import Source, find
from ...emit.custom import read_additions
from ...emit.identifiers import package_name
from ...errors import CatalogError
from ...reports.reference.document import MARK, reference
from .. import console
from ..arguments import add_catalogs


def configure(parser: argparse.ArgumentParser) -> None:
    add_catalogs(parser)
    parser.add_argument(
        "--out",
        metavar="PATH",
        type=_path,
        help="a file ending in .md, or a folder for one file per catalog",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print a list of {catalogs, file, markdown}",
    )


def _path(text: str) -> Path:
    if not text:  # as from an unset variable in a script
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)


def run(args: argparse.Namespace) -> int:
    sources: dict[str, Source] = {}
    for source in find(args.catalogs):
        package = package_name(source.id)
        if (first := sources.setdefault(package, source)) is not source:
            clash = f"{first.path} and {source.path} are both the package `{package}`"
            raise CatalogError(f"{clash}; rename one")
    sound = {}
    for package, source in sources.items():
        catalog, plans, diagnostics, _ = check(source)
        console.show(each for each in diagnostics if each.severity == "error")
        if catalog is not None:
            sound[package] = catalog, plans
    if len(sound) < len(sources):
        return console.BAD_INPUT

    out: Path | None = args.out
    apart = (out.is_dir() or out.suffix.lower() != ".md") if out else args.json
    groups = [[package] for package in sound] if apart else [list(sound)]
    files = [out / f"{group[0]}.md" if out and apart else out for group in groups]
    for target in filter(None, files):
        _refuse_another(target)
    custom = {each.id: read_additions(each.custom) for each in sources.values()}
    texts = [reference((sound[name] for name in group), custom) for group in groups]

    for file, text in zip(files, texts, strict=True):
        if file:
            _write(file, text)
        if not args.json:
            console.document(f"{file}: written\n" if file else text)
    if args.json:
        console.result_json(
            [
                {
                    "catalogs": [sources[package].id for package in group],
                    "file": file and str(file),
                    "markdown": text,
                }
                for group, file, text in zip(groups, files, texts, strict=True)
            ]
        )
    return console.OK


def _refuse_another(file: Path) -> None:
    if os.path.lexists(file) and not (
        file.is_file() and file.read_bytes().startswith(MARK.encode())
    ):
        raise CatalogError(
            f"{file} was not written by `plasmkit docs`, so nothing was changed;"
            " move it, or choose another --out"
        )


def _write(file: Path, text: str) -> None:
    """Whole or not at all."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file = file.resolve()
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
