"""Run a project's evals/ with its model and mocked HTTP, and score discovery on each
catalog's eval/cases.yaml. Given catalogs or --programs, the model also writes a program
for each of those cases, which is compiled and scored but never run."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ...builder.checking import load
from ...builder.outcome import describe_error
from ...catalog.sources import Source, find
from ...distribution import MissingExtra
from ...errors import CatalogError, PlasmError, ProgramError
from ...lang.scope import Scope
from ...teach.discovery.index import Index
from ...teach.discovery.picker import Case
from ...teach.discovery.picker import score as score_discovery
from ...teach.eval_cases import EXPECT_KEYS, EvalCase, cases_file, load_cases, unmet
from ...terminal import plural, visible
from .. import console
from ..arguments import add_catalogs
from ..dispatch import UsageError
from ..project_files import agent_folders, catalog_sources

if TYPE_CHECKING:
    from ...agent.project.roots import Roots
    from ...ir.catalog import Catalog
    from ...plugs.config import PlugConfig

Show: TypeAlias = Callable[[str], None]
_SUMS = ("corrections", "input_tokens", "output_tokens")


class _Suite(NamedTuple):
    """A catalog's cases, and its part of the report, which is filled in as they run."""

    catalog: Catalog | None
    cases: list[EvalCase]
    report: dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_catalogs(parser, nargs="*")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", help="provider/name of the model for the cases")
    choice.add_argument(
        "--programs", action="store_true", help="use the project's model for the cases"
    )
    choice.add_argument(
        "--no-model", action="store_true", help="score only discovery on the cases"
    )
    parser.add_argument(
        "--corrections",
        type=int,
        default=2,
        metavar="N",
        help="how often a compile error goes back to the model (default: 2)",
    )
    parser.add_argument(
        "--case", action="append", metavar="ID", help="run only this case; repeatable"
    )
    parser.add_argument("--json", action="store_true", help="report as JSON")


def run(args: argparse.Namespace) -> int:
    if args.corrections < 0:
        raise UsageError("--corrections: expected 0 or more")
    if args.catalogs:
        roots, sources = _surrounding_project(), find(args.catalogs)
    else:
        from ...agent.project.roots import find_roots

        roots = find_roots()
        sources = [s for a in agent_folders(roots.agent) for s in catalog_sources(a)]
    stdout = sys.stdout

    def show(line: str) -> None:
        if not args.json:
            with contextlib.redirect_stdout(stdout):
                console.result("\n".join(map(visible, line.split("\n"))))

    suites = [suite for source in sources if (suite := _load(source, args.case))]
    reports = [suite.report for suite in suites]
    ids = {case.id for suite in suites for case in suite.cases}
    is_sound = not any(report["error"] for report in reports)
    if is_sound and (missing := [id for id in args.case or () if id not in ids]):
        raise UsageError(f"--case: no case is called {' or '.join(missing)}")
    for report in reports:
        _show_discovery(report, show)

    results = []
    with contextlib.redirect_stdout(sys.stderr):  # The project's code may print.
        if ids and not args.no_model:
            if args.catalogs or args.model or args.programs or args.case:
                asyncio.run(_write_programs(suites, roots, args, show))
            else:
                show("Add --programs to have the model write a program for each case.")
        if roots and not args.catalogs and not args.case:
            results = asyncio.run(_run_evals(roots, show))
    if not reports and not results:
        also = f", and {roots.evals} has no eval" if roots and not args.catalogs else ""
        raise PlasmError(f"nothing to run: no catalog has an eval/cases.yaml{also}")

    passed = sum(result["ok"] for result in results)
    ok = passed == len(results) and all(map(_is_ok, reports))
    for error in dict.fromkeys(filter(None, (report["error"] for report in reports))):
        if not args.json:
            console.error(error)
    if args.json:
        console.result_json({"ok": ok, "results": results, "catalogs": reports})
    elif results:
        show(f"{passed} of {plural(len(results), 'eval')} passed")
    return console.OK if ok else console.BAD_INPUT


def _surrounding_project() -> Roots | None:
    try:
        from ...agent.project.roots import in_project
    except MissingExtra:  # Discovery is scored without it.
        return None
    return in_project()


def _is_ok(report: dict[str, Any]) -> bool:
    programs = report["programs"]
    return not report["error"] and (
        not programs or programs["passed"] == report["total"]
    )


def _load(source: Source, only: list[str] | None) -> _Suite | None:
    """The catalog's cases, with discovery scored. None if it has none to run."""
    if (path := cases_file(source.path)) is None:
        return None
    report: dict[str, Any] = {"catalog": source.id, "total": 0, "top1": 0, "top3": 0}
    report |= {"programs": None, "cases": [], "error": None}
    try:
        catalog, diagnostics = load(source)
        if catalog is None:
            console.show(d for d in diagnostics if d.severity == "error")
            raise CatalogError(
                f"{source.path} has errors, so its cases were not scored"
            )
        cases = [c for c in load_cases(path, catalog) if not only or c.id in only]
    except (PlasmError, OSError) as error:
        return _Suite(None, [], report | {"error": describe_error(error)})
    goals = [Case(source.id, c.goal, c.expect["entities_any"]) for c in cases]
    scored, scope = score_discovery(Index([catalog]), goals), Scope.of_client(catalog)
    report |= {"total": len(cases), "top1": scored.top(1), "top3": scored.top(3)}
    for case, verdict in zip(cases, scored.verdicts, strict=True):
        report["cases"].append(
            {
                "id": case.id,
                "goal": case.goal,
                "expected": case.expect["entities_any"],
                "rank": verdict.rank,
                "warnings": _warnings(case, scope),
            }
        )
    return _Suite(catalog, cases, report) if cases else None


def _warnings(case: EvalCase, scope: Scope) -> list[str]:
    """What is wrong with the case itself."""
    try:
        problems = unmet(case, case.reference, scope) if case.reference else []
    except ProgramError as error:
        problems = [str(error)]
    return [*_unknown_keys(case), *(f"`reference_expr`: {each}" for each in problems)]


def _unknown_keys(case: EvalCase) -> list[str]:
    known = ", ".join(EXPECT_KEYS)
    return [f"`expect.{key}` is unknown; use {known}" for key in case.unknown]


def _show_discovery(report: dict[str, Any], show: Show) -> None:
    if report["cases"]:
        show(
            f"{report['catalog']}: of {plural(report['total'], 'case')}, discovery has"
            f" {report['top1']} first and {report['top3']} in the first three"
        )
    for case in report["cases"]:
        if case["rank"] != 1:
            place = f"in row {case['rank']}" if case["rank"] else "not found"
            show(f"  {case['id']}: {' or '.join(case['expected'])} {place}")
        for warning in case["warnings"]:
            show(f"  {case['id']}: warning: {_indented(warning)}")


def _indented(text: str) -> str:
    return text.replace("\n", "\n       ")


class _ModelChoice(NamedTuple):
    model: Any
    providers: tuple[Any, ...] = ()
    settings: Any = None
    plugs: PlugConfig | None = None


def _choose_model(roots: Roots | None, args: argparse.Namespace) -> _ModelChoice:
    """`--model`, or else the project's or the environment's. Its `model` may be None."""
    if roots is None:
        return _ModelChoice(
            args.model or os.environ.get("PLASM_AGENT_MODEL", "").strip()
        )
    from ...agent.project.evals import project_for_evals
    from ...agent.project.info import chosen_model

    project = project_for_evals(roots, build=not args.catalogs)
    if project.fault and not args.model:
        raise PlasmError(f"the agent did not load: {project.fault}")
    definition = project.definition
    settings: dict[str, Any] = dict(definition.model_options)
    if most := settings.pop("max_output_tokens", None):
        settings["max_tokens"] = most
    model = args.model or chosen_model(project, project)
    return _ModelChoice(model, tuple(definition.providers), settings, project.plugs)


async def _write_programs(
    suites: list[_Suite], roots: Roots | None, args: argparse.Namespace, show: Show
) -> None:
    """Adds the model's programs to the reports. If the model fails, it asks no more."""
    async with contextlib.AsyncExitStack() as stack:
        pending = [suite for suite in suites if suite.cases]
        try:
            choice = await asyncio.to_thread(_choose_model, roots, args)
            if not choice.model:
                raise PlasmError("no model is set up: give --model")
            from ...agent.models.resolver import ModelResolver

            resolver = ModelResolver(choice.providers)
            stack.push_async_callback(resolver.close)
            model = await resolver.resolve(choice.model)
        except PlasmError as error:
            # Given only catalogs, the command needs no model.
            if args.catalogs and not (args.model or args.programs):
                return console.note(f"No programs were written: {error}")
            for suite in pending:
                suite.report["error"] = str(error)
            return None

        from ...agent.errors import error_text
        from ...agent.program_writer import ProgramWriter
        from ...tools.redaction import KnownSecrets

        secrets, failure = KnownSecrets(), None
        secrets.update(resolver.credentials())
        plugs = None
        if roots is not None and choice.plugs is not None:
            from ...agent.acp import plug_bridge, safeguards

            found = safeguards.finders(choice.plugs)
            secrets.add_finders(each for each in found if each.vault is None)
            plugs = plug_bridge.PlugRunner(choice.plugs, roots.state, secrets.hide)
            stack.push_async_callback(plugs.close)
        for catalog, cases, report in pending:
            unknown = (f"case {c.id}: {why}" for c in cases for why in _unknown_keys(c))
            # A case would pass without the check that its author meant.
            if error_message := failure or next(unknown, None):
                report["error"] = failure or f"{report['catalog']}: {error_message}"
                continue
            assert catalog is not None
            writer = ProgramWriter(
                catalog, model, choice.settings, args.corrections, secrets.hide, plugs
            )
            totals: dict[str, Any] = {"model": model.model_name}
            report["programs"] = totals
            totals |= dict.fromkeys(("asked", "passed", "first_try", *_SUMS), 0)
            for case, entry in zip(cases, report["cases"], strict=True):
                try:
                    result = await writer.attempt(case)
                except Exception as error:  # Each provider has exceptions of its own.
                    cause = secrets.hide_in_error(error_text(error))
                    report["error"] = failure = (
                        f"the model failed on {case.id}: {cause}"
                    )
                    break
                entry |= {"ok": not result.problems, **asdict(result)}
                _count(entry, totals, show)
            show(
                f"{report['catalog']}: {totals['passed']} of"
                f" {plural(len(cases), 'program')} passed, {totals['first_try']} at the"
                f" first try; {_cost(totals)}"
            )


def _count(entry: dict[str, Any], totals: dict[str, Any], show: Show) -> None:
    """Adds a case's result to its catalog's totals, and shows it."""
    totals["asked"] += 1
    totals["passed"] += entry["ok"]
    totals["first_try"] += entry["ok"] and not entry["corrections"]
    for name in _SUMS:
        totals[name] += entry[name]
    show(f"{'ok  ' if entry['ok'] else 'FAIL'} {entry['id']} ({_cost(entry)})")
    for text in [entry["program"], *entry["problems"]] * (not entry["ok"]):
        show(f"       {_indented(text)}")


def _cost(counts: dict[str, Any]) -> str:
    tokens = f"{counts['input_tokens']} tokens in, {counts['output_tokens']} out"
    return f"{plural(counts['corrections'], 'correction')}, {tokens}"


async def _run_evals(roots: Roots, show: Show) -> list[dict[str, Any]]:
    from ...agent.project.evals import run_evals

    results = []
    async for result in run_evals(roots):
        results.append(result.to_json())
        show(
            f"ok   {result.name}"
            if result.ok
            else f"FAIL {result.name}: {result.error}"
        )
    return results
