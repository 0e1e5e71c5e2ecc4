"""Run a program, straight from the catalogs. It is checked before anything is sent."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from ...errors import ArgumentError, ProgramError
from ...ir.diagnostics import Diagnostic
from ...ir.graph import ANY, tagged
from ...ir.json_types import input_members, is_document
from ...ir.plan_walk import holes_of
from ...lang.errors import suggestion
from ...lang.limits import MAX_PROGRAM_LENGTH
from ...lang.scope import Scope
from ...runtime.http.sync_driver import SyncDriver
from ...runtime.program.errors import HoleError, hole_error, message_without_options
from ...runtime.program.execute import execute, preview
from ...runtime.program.prepared import PreparedPlan
from ...terminal import plural, visible
from ...values import dates, scalars
from ...values.documents import dumps, loads
from .. import console
from ..arguments import add_base_url, add_catalogs
from ..catalogs import connect, plan_of, scope_of
from ..dispatch import UsageError
from ..program_output import PlanStep, outline, outline_text, results_text

if TYPE_CHECKING:
    from ...ir.plan import HoleValue, Plan
    from ...ir.types import ValueType


def configure(parser: argparse.ArgumentParser) -> None:
    add_catalogs(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--program", metavar="TEXT", help="the program")
    source.add_argument(
        "--file", metavar="PATH", help="read it from a file; by default, from stdin"
    )
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="give the hole $NAME a value; NAME:=VALUE reads the value as JSON",
    )
    add_base_url(parser)
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="show the plan and its requests, and send nothing",
    )
    parser.add_argument("--yes", action="store_true", help="write without asking")
    parser.add_argument(
        "--json", action="store_true", help="print a list of rows for each root"
    )


def run(args: argparse.Namespace) -> int:
    if (scope := scope_of(args.catalogs)) is None:
        return console.BAD_INPUT
    given = read_program(args.program, args.file)
    try:
        return _run(given.text, scope, args)
    except ProgramError as error:
        console.note(given.explain(error))
        return console.BAD_INPUT


def _run(text: str, scope: Scope, args: argparse.Namespace) -> int:
    given = parse_settings(args.set)
    plan = plan_of(text, scope, frozenset(given), null_holes(given))
    values = values_for(plan, given)
    connections = connect(plan, scope, args.base_url)
    now = datetime.now(UTC)  # Once, so that the dates that are shown are those sent.
    prepared = PreparedPlan(plan, connections)
    steps = preview(prepared, connections, values, now)

    if args.dry_run:
        entries = outline(plan, scope, steps, connections)
        if args.json:
            console.result_json({"plan": plan, "steps": entries})
        else:
            console.result(outline_text(entries))
        return console.OK

    writes = any(step.writes for step in steps.values())
    if writes and not (args.yes or _agreed(outline(plan, scope, steps, connections))):
        return console.BAD_INPUT
    try:
        with ExitStack() as stack:
            for connection in connections.values():
                stack.callback(connection.close)
            found = SyncDriver().run(execute(prepared, connections, values, now=now))
    except KeyboardInterrupt as interruption:
        for note in getattr(interruption, "__notes__", ()):
            console.note(visible(note))
        if writes:
            console.note("plasmkit: some of the program's writes may have been made")
        raise
    if args.json:
        console.result_json(found)
    else:
        console.result(results_text(plan, found, _terminal_width()))
    return console.OK


def _agreed(entries: list[PlanStep]) -> bool:
    console.note(outline_text(entries))
    if sys.stdin is None or not sys.stdin.isatty():
        console.error("this program writes; add --yes to run it. Nothing was sent.")
        return False
    print("This program writes. Run it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes"):
        return True
    console.note("Nothing was sent.")
    return False


def _terminal_width() -> int | None:
    on_terminal = sys.stdout is not None and sys.stdout.isatty()
    return shutil.get_terminal_size().columns if on_terminal else None


_MAX_BYTES = 4 * MAX_PROGRAM_LENGTH
"""No program within the limit is longer than this in UTF-8."""

_TOKEN = re.compile(r"""\$?\w+|"[^"]*"|'[^']*'|.?""").match
_ARGUMENT = "<program>"


class ProgramSource(NamedTuple):
    """`origin` names it in messages: a path, `<stdin>` or `<program>`."""

    origin: str
    text: str

    def explain(self, error: ProgramError) -> str:
        """The error as a diagnostic, then the writes that completed before it."""
        lines = self.text.removeprefix("\ufeff").split("\n")
        source = lines[error.line - 1] if error.line <= len(lines) else ""
        token = _TOKEN(source, error.column - 1)
        message, correction = message_without_options(error), error.correction
        if isinstance(error, HoleError) and error.code == "missing_argument":
            correction = f"Add `--set {error.hole}=VALUE`."
        if self.origin == _ARGUMENT and os.path.isfile(self.text):
            correction = "To run a file, use `--file`."
        diagnostic = Diagnostic(
            "error",
            error.code,
            self.origin,
            error.line,
            error.column,
            message,
            len(token[0]) if token else 1,
            source,
            correction,
        )
        report = [console.format_diagnostic(diagnostic)]
        if error.corrected and correction == error.correction:
            report += map(visible, [error.corrected_note, *error.corrected.split("\n")])
        if error.completed:
            writes = plural(len(error.completed), "write")
            report.append(f"{writes} completed before this, and nothing was undone:")
            report += (f"  {visible(write)}" for write in error.completed)
        return "\n".join(report)


def read_program(text: str | None, file: str | None) -> ProgramSource:
    """The program given as text or in a file. `-`, or neither, is standard input."""
    if text not in (None, "-"):
        return ProgramSource(_ARGUMENT, str(text))
    if file not in (None, "-"):
        with open(str(file), "rb") as stream:
            return _decode(str(file), stream)
    if sys.stdin is None or (text is file is None and sys.stdin.isatty()):
        raise UsageError("give a program with --program or --file, or pipe one in")
    return _decode("<stdin>", sys.stdin.buffer)


def _decode(origin: str, stream: BinaryIO) -> ProgramSource:
    data = stream.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        limit = f"{MAX_PROGRAM_LENGTH:,} characters"
        raise ArgumentError(f"{origin}: the program is longer than {limit}")
    try:
        return ProgramSource(origin, data.decode())
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = f"line {line} is not UTF-8; save the program as UTF-8"
        raise ArgumentError(f"{origin}: {problem}") from None


_SCALARS: dict[str, Callable[[str], Any]] = {
    "integer": scalars.to_integer,
    "number": scalars.parse_number,
    "boolean": scalars.to_boolean,
}
_WIDE = ("ref", "scalar", "json")
"""These take several kinds of value, in this order more and more."""


class _Setting(NamedTuple):
    text: str
    is_json: bool


Settings = dict[str, list[_Setting]]


def parse_settings(settings: list[str]) -> Settings:
    """Each setting is `NAME=TEXT` or `NAME:=JSON`. Repeating one adds to its list."""
    given: Settings = {}
    for setting in settings:
        left, equals, text = setting.partition("=")
        name = left.removeprefix("$").removesuffix(":")
        if not (name and equals):
            raise UsageError("--set takes NAME=VALUE, or NAME:=JSON")
        given.setdefault(name, []).append(_Setting(text, left.endswith(":")))
    return given


def null_holes(given: Settings) -> frozenset[str]:
    return frozenset(name for name in given if given[name] == [("null", True)])


def values_for(plan: Plan, given: Settings) -> dict[str, Any]:
    """The value of each hole that is set. The run checks them, and misses the others."""
    holes = holes_of(plan)
    for name in given:
        if name not in holes:
            advice = suggestion(name, holes) or "It has none."
            raise UsageError(f"--set: the program has no hole `${name}`. {advice}")
    return {
        name: _value(min(uses, key=_breadth), given[name])
        for name, uses in holes.items()
        if name in given
    }


def _breadth(use: HoleValue) -> tuple[int, bool]:
    kind = "json" if is_document(use["type"]) else use["type"]["type"]
    return _WIDE.index(kind) if kind in _WIDE else -1, _is_day(use["type"])


def _is_day(type: ValueType) -> bool:
    return type["type"] == "date" and type["format"] == "iso8601_date"


def _value(use: HoleValue, settings: list[_Setting]) -> Any:
    name, type = use["name"], use["type"]
    if len(settings) > 1 and type["type"] != "array":
        raise UsageError(f"--set: `{name}` is given twice, and is not a list")
    try:
        first, *rest = (
            _with_dates(_json(text) if is_json else _read(text, type), type)
            for text, is_json in settings
        )
        if rest and not all(isinstance(part, list) for part in (first, *rest)):
            raise ValueError("expected a list")
    except ValueError as error:
        raise hole_error(use, str(error)) from None
    return [element for part in (first, *rest) for element in part] if rest else first


def _read(text: str, type: ValueType) -> Any:
    start = text.lstrip()[:1]
    if type["type"] == "array":
        return _json(text) if start == "[" else [_read(text, type["items"])]
    if type["type"] == "ref":
        return _json(text) if type["parts"] and start == "{" else text
    if is_document(type) and type["type"] not in _SCALARS:
        type = ANY
    if type["type"] in ("object", "union"):
        return _json(text)
    if type["type"] == "json" and start in ("[", "{"):
        return _json(text)
    with suppress(ValueError):
        if type["type"] in _SCALARS:
            return _SCALARS[type["type"]](text)
        # With no type to go by, only what loses nothing converts: `1.10` stays text.
        if type["type"] in _WIDE and dumps(value := _json(text)) == text:
            return value if isinstance(value, int | float) else text
    return text


def _json(text: str) -> Any:
    try:
        return loads(text, strict=True)
    except ValueError as error:
        raise ValueError(f"this is not JSON ({error})") from None
    except RecursionError:
        raise ValueError("the JSON nests too deeply") from None


def _with_dates(value: Any, type: ValueType) -> Any:
    """JSON has no dates, so they are ISO 8601 text, at any depth."""
    if is_document(type):
        return value  # Its check takes dates as text.
    if type["type"] == "date" and value is not None:
        try:
            time = dates.parse_literal(str(value))
        except ValueError:
            forms = "2026-03-01 or 2026-03-01T09:30:00Z"
            raise ValueError(f"expected a date such as {forms}") from None
        is_bare = value == time.date().isoformat()
        return time.date() if is_bare and _is_day(type) else time
    if type["type"] == "array" and isinstance(value, list):
        return [_with_dates(element, type["items"]) for element in value]
    if not isinstance(value, dict):
        return value
    members = type["members"] if type["type"] == "object" else []
    for variant in tagged(type, value) if type["type"] == "union" else []:
        members = input_members(variant) + members
    types = {member["name"]: member["type"] for member in members}
    return {k: _with_dates(v, types[k]) if k in types else v for k, v in value.items()}
