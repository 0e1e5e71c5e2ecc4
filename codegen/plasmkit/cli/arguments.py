"""The arguments by which several commands name catalogs."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..catalog.sources import Source, find
from .dispatch import UsageError


def add_catalogs(parser: argparse.ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument(
        "catalogs",
        metavar="CATALOG",
        nargs=nargs,
        type=Path,
        help="a catalog's directory, or a folder of them",
    )


def one_catalog(path: Path) -> Source:
    source, *others = find([path])
    if others:
        raise UsageError(
            f"{path} holds {len(others) + 1} catalogs; name one, such as {source.path}"
        )
    return source
