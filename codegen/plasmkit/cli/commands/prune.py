"""Delete old sessions, runs, and a project's conversations. Symbols are kept."""

from __future__ import annotations

import argparse
import time
from contextlib import closing
from datetime import timedelta
from typing import TYPE_CHECKING

from ...distribution import require
from ...terminal import plural
from .. import console

if TYPE_CHECKING:
    from ...agent.project.roots import Roots
    from ...tools.state_paths import StatePaths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--older-than",
        metavar="DAYS",
        type=_days,
        required=True,
        help="delete sessions unused, and runs archived, so many days ago",
    )
    parser.add_argument(
        "--state", metavar="DIR", help="the state directory, in place of a project's"
    )
    parser.add_argument(
        "--database", metavar="URL", help="a PostgreSQL, Redis or Blob URL"
    )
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
    from ...agent.project.roots import in_project
    from ...tools.state_paths import state_paths

    if args.state is None and (roots := in_project()):
        counts = _prune_project(roots, args.database, args.older_than)
    else:
        found = state_paths(args.state, args.database, create=False)
        counts = _prune_tools(found, args.older_than)
    if args.json:
        console.result_json(counts)
    else:
        *most, last = (
            plural(number, name.removesuffix("s").replace("_", " "))
            for name, number in counts.items()
        )
        console.result(f"Deleted {', '.join(most)} and {last}.")
    return console.OK


def _prune_tools(found: StatePaths, older_than: timedelta) -> dict[str, int]:
    from ...tools.store.backends import open_store
    from ...tools.store.pruning import prune

    with closing(open_store(found)) as store:
        return prune(store, found.folder, older_than)


def _prune_project(
    roots: Roots, database: str | None, older_than: timedelta
) -> dict[str, int]:
    require("agent", "dotenv", "obstore")
    from ...agent.project.archives import open_archives
    from ...agent.project.environment import database_url, load_env
    from ...host.store import ConversationStore
    from ...tools.state_paths import state_paths

    load_env(roots)
    archives = open_archives(roots)  # A wrong variable stops it before any deleting.
    found = state_paths(roots.state, database or database_url())
    counts = _prune_tools(found, older_than)
    with closing(ConversationStore(found)) as store:
        counts["conversations"] = store.prune(time.time() - older_than.total_seconds())
    pruned = archives.prune(older_than)
    return counts | {f"archived_{kind}": number for kind, number in pruned.items()}
