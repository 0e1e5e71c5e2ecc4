"""List the methods of a catalog's client, each with its route."""

from __future__ import annotations

import argparse
from pathlib import Path

from ...builder.checking import check
from ...emit.resource_names import list_methods
from .. import console
from ..arguments import one_catalog


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "catalog", metavar="CATALOG", type=Path, help="a catalog's directory"
    )
    parser.add_argument(
        "--json", action="store_true", help="print JSON, with each method's arguments"
    )


def run(args: argparse.Namespace) -> int:
    compiled = check(one_catalog(args.catalog))
    console.show(compiled.diagnostics)
    if compiled.catalog is None:
        return console.BAD_INPUT
    methods = list_methods(compiled.catalog)
    if args.json:
        console.result_json(methods)
        return console.OK
    width = max((len(method["name"]) for method in methods), default=0)
    for method in methods:
        console.result(f"{method['name']:{width}}  {method['route'] or ''}".rstrip())
    return console.OK
