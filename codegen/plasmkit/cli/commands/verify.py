"""Call a catalog's reads on its live API, and report where the two differ."""

from __future__ import annotations

import argparse
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ...catalog.sources import Source, find
from ...ir.kinds import READS
from ...lang.faults import suggestion
from ...reports.verify import wording
from ...reports.verify.feeding import inputs
from ...reports.verify.findings import Outcome
from ...reports.verify.overlay import mend
from ...reports.verify.survey import Survey
from ...reports.verify.traffic import Traffic
from ...runtime.net.sync_driver import SyncDriver
from ...runtime.program.context import Connection
from .. import console
from ..dispatch import UsageError
from ..running import apis, catalogs

if TYPE_CHECKING:
    from ...ir.catalog import Catalog

BUDGET = 300


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "catalog",
        metavar="CATALOG",
        type=Path,
        help="a catalog's directory, or a folder of them",
    )
    parser.add_argument(
        "--budget",
        metavar="N",
        type=int,
        default=BUDGET,
        help=f"send at most this many requests in all (default: {BUDGET})",
    )
    parser.add_argument(
        "--arg",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a value for an argument that no row gives; READ.NAME for one read",
    )
    parser.add_argument(
        "--base-url",
        metavar="URL",
        action="append",
        default=[],
        help="where the API is; ID=URL for one of several catalogs",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the report as JSON")
    output.add_argument(
        "--overlay",
        action="store_true",
        help="print an overlay.yaml that mends the drift; the report goes to stderr",
    )


def run(args: argparse.Namespace) -> int:
    if args.budget < 1:
        raise UsageError("--budget must be at least 1")
    sources = find([args.catalog])
    if args.overlay and len(sources) > 1:
        raise UsageError(f"--overlay is for one catalog, such as {sources[0].path}")
    if (scope := catalogs.scope_of([args.catalog])) is None:
        return console.BAD_INPUT
    used = list(scope.catalogs.values())
    seeds = _seeds(args.arg, used)
    connections = apis.connect_to(used, scope, args.base_url)

    outcomes, left = [], args.budget
    with closing(SyncDriver()) as driver:
        for done, source in enumerate(sources):
            # An even share, and what one catalog leaves goes to the rest.
            traffic = Traffic(driver, -(-left // (len(sources) - done)))
            connection = connections[source.id]
            outcomes.append(outcome := Survey(connection, traffic, seeds).run())
            left -= traffic.sent
            if args.overlay:
                _print_overlay(source, outcome, connection, traffic, seeds)
            elif not args.json:
                console.result("\n" * bool(done) + wording.as_text(outcome))
    if args.json:
        console.result_json([wording.as_json(outcome) for outcome in outcomes])
    clean = all(outcome.verdict == "clean" for outcome in outcomes)
    return console.OK if clean else console.BAD_INPUT


def _seeds(words: list[str], used: list[Catalog]) -> dict[str, str]:
    known = {
        spelling
        for catalog in used
        for read, capability in catalog["capabilities"].items()
        if capability["kind"] in READS
        for name in inputs(capability)
        for spelling in (name, f"{read}.{name}")
    }
    seeds: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise UsageError("--arg takes NAME=VALUE")
        if name not in known:
            hint = suggestion(name, sorted(known)) or ""
            raise UsageError(f"--arg: no read takes `{name}`. {hint}".rstrip())
        if name in seeds:
            raise UsageError(f"--arg: `{name}` is given twice")
        seeds[name] = value
    return seeds


def _print_overlay(
    source: Source,
    outcome: Outcome,
    connection: Connection,
    traffic: Traffic,
    seeds: dict[str, str],
) -> None:
    console.note(wording.as_text(outcome))
    if outcome.verdict == "inconclusive":
        return
    mended = mend(source, outcome, connection, traffic, seeds)
    if mended.remaining:
        console.note("\n".join(["", *wording.section("Not mended", mended.remaining)]))
    if source.path.is_file():
        home = source.path.with_suffix("") / "domain.yaml"
        console.note(f"plasmkit: an overlay needs a directory; move the file to {home}")
    console.document(mended.text)
