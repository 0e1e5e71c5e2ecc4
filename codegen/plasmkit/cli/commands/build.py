"""Generate a typed Python package from each catalog. A package is replaced whole or not at
all, and only generated files are touched."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..._build.builder import build
from ..._build.outcome import Outcome
from ...catalog.sources import find
from .. import console, render

_CATALOGS, _OUT = Path("catalogs"), "generated"
_PATHS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "catalogs",
        metavar="CATALOG",
        nargs="*",
        type=Path,
        default=[_CATALOGS],
        help=f"a catalog's directory, or a folder of them (default: {_CATALOGS})",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=_folder,
        default=_OUT,
        help=f"the folder for the packages (default: {_OUT})",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and fail if a package is stale",
    )
    parser.add_argument(
        "--watch", action="store_true", help="build again whenever a catalog changes"
    )
    parser.add_argument("--json", action="store_true", help="report as JSON")


def _folder(text: str) -> str:
    if not text:  # as from an unset variable in a script
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def run(args: argparse.Namespace) -> int:
    if not args.watch:
        return _build_once(args)

    from ..._build.watch import changes

    for _ in changes(args.catalogs):
        _build_once(args)
        console.note("Watching for changes. Ctrl-C stops.")
    return console.OK


def _build_once(args: argparse.Namespace) -> int:
    outcomes: list[Outcome] = []

    def add(outcome: Outcome) -> None:
        outcomes.append(outcome)
        if not args.json:
            _report(outcome)

    try:
        for outcome in build(
            find(args.catalogs),
            args.out,
            check=args.check,
            complete=args.catalogs == [_CATALOGS],
            progress=console.note,
        ):
            add(outcome)
    except Exception as error:
        add(Outcome(None, None, "failed").because(error))
    if args.json:
        outcomes.sort(key=lambda outcome: outcome.package or "")
        console.result_json([o.to_json() for o in outcomes], one_line=args.watch)

    statuses = {outcome.status for outcome in outcomes}
    if "crashed" in statuses:
        return console.OUR_FAULT
    if "failed" in statuses or (args.check and statuses != {"unchanged"}):
        return console.BAD_INPUT
    return console.OK


def _report(outcome: Outcome) -> None:
    render.show(outcome.diagnostics)
    if outcome.error:
        console.error(outcome.error)
    package, files = outcome.package, console.count(len(outcome.changed), "file")
    match outcome.status:
        case "built":
            console.result(f"{package}: built ({files} changed)")
        case "unchanged":
            console.result(f"{package}: up to date")
        case "stale":
            console.result(f"{package}: stale (`plasmkit build` would change {files})")
            for path in outcome.changed[:_PATHS_SHOWN]:
                console.result(f"  {path}")
            if len(outcome.changed) > _PATHS_SHOWN:
                console.result(f"  and {len(outcome.changed) - _PATHS_SHOWN} more")
        case "orphaned":
            console.result(
                f"{package}: has no catalog in {_CATALOGS}; "
                "delete it if it is no longer wanted"
            )
        case "failed" | "crashed" if package:
            console.result(f"{package}: not built")
