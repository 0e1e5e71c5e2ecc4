"""Delete the tools' old sessions and archived runs. Symbols are kept."""

from __future__ import annotations

import argparse
from datetime import timedelta

from ..._extras import require
from .. import console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--older-than",
        metavar="DAYS",
        type=_days,
        required=True,
        help="delete sessions unused, and runs archived, so many days ago",
    )
    parser.add_argument("--state", metavar="DIR", help="the state directory")
    parser.add_argument("--database", metavar="URL", help="a PostgreSQL database")
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")


def _days(text: str) -> timedelta:
    try:
        if (days := timedelta(days=float(text))) >= timedelta(0):
            return days
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError("expected a number of days, such as 30 or 0.5")


def run(args: argparse.Namespace) -> int:
    require("mcp", "sqlalchemy", "alembic", "platformdirs")
    from contextlib import closing

    from ...tools._places import places
    from ...tools._store.database import Database
    from ...tools._store.pruning import prune

    found = places(args.state, args.database, create=False)
    with closing(Database(found)) as database:
        counts = prune(database, found.folder, args.older_than)
    if args.json:
        console.result_json(counts)
    else:
        sessions = console.count(counts["sessions"], "session")
        console.result(
            f"Deleted {sessions} and {console.count(counts['runs'], 'run')}."
        )
    return console.OK
