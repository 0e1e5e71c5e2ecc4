"""Print the teaching table that a model is given, for every entity of the catalogs."""

from __future__ import annotations

import argparse

from ...teach.symbols import assign_all
from ...teach.table import HEADER, rows
from .. import console
from ..arguments import add_catalogs
from ..catalogs import scope_of


def configure(parser: argparse.ArgumentParser) -> None:
    add_catalogs(parser)
    parser.add_argument("--read-only", action="store_true", help="leave out writes")
    parser.add_argument(
        "--symbols", action="store_true", help="write m#, p# and r# in place of names"
    )
    parser.add_argument("--json", action="store_true", help="print a list of the rows")


def run(args: argparse.Namespace) -> int:
    if (scope := scope_of(args.catalogs)) is None:
        return console.BAD_INPUT
    symbols, entities = assign_all(scope.catalogs, scope.entity_symbols.values())
    table = rows(
        symbols,
        scope.catalogs,
        entities,
        read_only=args.read_only,
        symbols=args.symbols,
    )
    if args.json:
        console.result_json(
            [
                {
                    "expression": row.expression,
                    "meaning": row.meaning,
                    "kind": row.kind,
                    "catalog": row.entity[0],
                    "entity": row.entity[1],
                    "subject": row.subject,
                }
                for row in table
            ]
        )
    else:
        lines = [HEADER, *(row.line for row in table)]
        console.document("\n".join(lines) + "\n")
    return console.OK
