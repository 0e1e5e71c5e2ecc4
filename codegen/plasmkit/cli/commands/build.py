"""Generate a typed Python package from each catalog. A package is replaced whole or not at
all, and only generated files are touched. In an agent project, the defaults are
agent/catalogs and agent/generated. With --package, each is an installable project that does
without plasmkit. With --vercel, the agent project also becomes a folder to deploy."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ...builder.build import build
from ...builder.outcome import Outcome
from ...catalog.sources import find
from ...terminal import plural
from .. import console
from ..dispatch import UsageError

_CATALOGS, _OUT, _PROJECTS = Path("catalogs"), "generated", "packages"
_DEPLOYMENT = "dist/vercel"
_PATHS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "catalogs",
        metavar="CATALOG",
        nargs="*",
        type=Path,
        default=[],
        help=f"a catalog's directory, or a folder of them (default: {_CATALOGS})",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=_folder,
        help=f"the folder to write (default: {_OUT}; {_PROJECTS} with --package;"
        f" {_DEPLOYMENT} with --vercel)",
    )
    parser.add_argument(
        "--package",
        action="store_true",
        help="write installable projects, each with its own copy of the runtime",
    )
    parser.add_argument(
        "--vercel",
        action="store_true",
        help="write the agent project as a Vercel function, with its schedules as crons",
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
    agent, out = _agent_folder(), args.out
    if args.vercel:
        return _build_for_vercel(args)
    if args.package and not out:
        out = os.path.normpath(agent / os.pardir / _PROJECTS) if agent else _PROJECTS

    def once() -> int:
        return build_once(
            args.catalogs,
            out,
            check=args.check,
            standalone=args.package,
            json=args.json,
            one_line=args.watch,
        )

    if not args.watch:
        return once()

    from ...watch import POLL_INTERVAL, Watcher

    jobs = _jobs(agent, args.catalogs, out)
    paths = [path for catalogs, _, _ in jobs for path in catalogs]
    watcher = Watcher(lambda: [f for s in find(paths) for f in (*s.files, *s.assets)])
    while True:
        once()
        console.note("Watching for changes. Ctrl-C stops.")
        while True:
            time.sleep(POLL_INTERVAL)
            if watcher.poll():
                break


def _build_for_vercel(args: argparse.Namespace) -> int:
    if args.catalogs or args.package or args.watch:
        raise UsageError("--vercel takes no CATALOG, --package or --watch")
    from ...agent.project.roots import find_roots
    from ...host.vercel.build import build_deployment

    roots = find_roots()
    out = Path(args.out or os.path.relpath(roots.project / _DEPLOYMENT))
    return build_once(
        [],
        None,
        check=args.check,
        json=args.json,
        agent=Path(os.path.relpath(roots.agent)),
        deploy=lambda: build_deployment(
            roots, out, check=args.check, note=console.note
        ),
    )


def _agent_folder() -> Path | None:
    """The agent of the project that the current directory is in, if it is in one.

    It asks nothing of `plasmkit.agent`, which a plain install cannot import.
    """
    if os.path.isdir(_CATALOGS):
        # Catalogs beside a module that happens to be called agent.py are no project.
        if os.path.isfile("agent/agent.py") and os.path.isdir("agent/catalogs"):
            return Path("agent")
        if not os.path.isfile("agent.py") or Path.cwd().name != "agent":
            return None
    here = Path.cwd()
    for folder in here, *here.parents:
        agent = folder / "agent"
        if os.path.isfile(agent / "agent.py") and any(
            os.path.exists(agent / name) for name in ("catalogs", "instructions.md")
        ):
            return Path(os.path.relpath(agent))
    return None


def _jobs(
    agent: Path | None, catalogs: list[Path], out: str | None
) -> Sequence[tuple[Sequence[Path], str, Path | None]]:
    """The catalogs for each output folder, and their own folder if they are all of it."""
    whole = _CATALOGS if catalogs in ([], [_CATALOGS]) else None
    plain = [(catalogs or [_CATALOGS], out or _OUT, whole)]
    if agent is None:
        return plain
    from ..project_files import build_jobs

    if agent == Path("agent") and whole and os.path.isdir(_CATALOGS):
        return plain if catalogs or out else [*plain, *build_jobs(agent, [], None)]
    return build_jobs(agent, catalogs, out)


def build_once(
    catalogs: list[Path],
    out: str | None,
    *,
    check: bool = False,
    standalone: bool = False,
    json: bool = False,
    one_line: bool = False,
    agent: Path | None = None,
    deploy: Callable[[], Outcome] | None = None,
) -> int:
    """Builds and reports. `agent` is in place of the current directory's project.

    `deploy` writes a deployment, once every client is up to date.
    """
    outcomes: list[Outcome] = []
    option = " --vercel" if deploy else " --package" if standalone else ""

    def add(outcome: Outcome, whole: Path | None = None) -> None:
        outcomes.append(outcome)
        if not json:
            _report(outcome, whole, f"plasmkit build{option}")

    agent = agent or _agent_folder()
    for paths, folder, whole in _jobs(agent, catalogs, out):
        try:
            sources = find(paths)
            if agent and whole:
                from ..project_files import in_use

                sources = in_use(sources, whole)
            for outcome in build(
                sources,
                folder,
                check=check,
                complete=whole is not None,
                standalone=standalone,
                progress=console.note,
            ):
                add(outcome, whole)
        except Exception as error:
            add(Outcome(None, None, "failed").because(error))
    broken = any(outcome.status in ("failed", "crashed") for outcome in outcomes)
    if agent and not (catalogs or out or check or broken):
        from ..project_files import write_manifest

        try:
            write_manifest(agent)
        except Exception as error:
            add(Outcome(None, None, "failed").because(error))
    if deploy and all(o.status in ("built", "unchanged", "orphaned") for o in outcomes):
        try:
            add(deploy())
        except Exception as error:
            add(Outcome(None, None, "failed").because(error))
    if json:
        outcomes.sort(key=lambda outcome: outcome.package or "")
        console.result_json([o.to_json() for o in outcomes], one_line=one_line)

    statuses = {outcome.status for outcome in outcomes}
    if "crashed" in statuses:
        return console.OUR_FAULT
    if "failed" in statuses or (check and statuses - {"unchanged"}):
        return console.BAD_INPUT
    return console.OK


def _report(outcome: Outcome, whole: Path | None, command: str) -> None:
    console.show(outcome.diagnostics)
    if outcome.error:
        console.error(outcome.error)
    package, files = outcome.package, plural(len(outcome.changed), "file")
    match outcome.status:
        case "built":
            console.result(f"{package}: built ({files} changed)")
        case "unchanged":
            console.result(f"{package}: up to date")
        case "stale":
            console.result(f"{package}: stale (`{command}` would change {files})")
            for path in outcome.changed[:_PATHS_SHOWN]:
                console.result(f"  {path}")
            if len(outcome.changed) > _PATHS_SHOWN:
                console.result(f"  and {len(outcome.changed) - _PATHS_SHOWN} more")
        case "orphaned":
            console.result(
                f"{package}: has no catalog in {whole}; "
                "delete it if it is no longer wanted"
            )
        case "failed" | "crashed" if package:
            console.result(f"{package}: not built")
