"""Searches for a corrected program: applies candidate edits until the text compiles.

The least risky edits are tried first, and each further error is mended in turn. The
result is only ever shown to its author.
"""

from __future__ import annotations

import re
import time
from heapq import heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from ..errors import ProgramError
from ..ir.operations import READS
from .check.checker import check
from .check.names import Names
from .errors import CompileError, Edit, Fix, Risk, listed, shown
from .fixes import fixes_for
from .outline import Outline
from .scope import EntityId, Scope
from .syntax.parser import parse

if TYPE_CHECKING:
    from ..ir.plan import Plan

MAX_LENGTH = 4000
MAX_COMPILES = 200
MAX_FIXES = 30
MAX_SECONDS = 1.0
"""Of the thread's own processor time, so that a busy machine finds the same program."""


class _Change(NamedTuple):
    """`at` is its offset in the latest text. A changed `name` or value is reported."""

    at: int
    old: str
    new: str
    risk: Risk
    name: bool


class _Attempt(NamedTuple):
    """`needs` is the entities that the session must add, and `mends` the last error."""

    text: str
    changes: tuple[_Change, ...] = ()
    needs: tuple[EntityId, ...] = ()
    mends: tuple[str, int] | None = None


def correct(
    error: CompileError, text: str, scope: Scope, *, writes: bool
) -> ProgramError:
    """The error to raise, with a `corrected` program if the budget finds a safe one."""
    hint = error.correction
    if hint and not writes and _offers_write(error, scope):
        hint = None
    result = ProgramError(error.code, error.message, error.line, error.column, hint)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip()
    if len(text) <= MAX_LENGTH and (found := _search(text, scope, writes)):
        result.corrected = found.text.strip("\n")
        result.corrected_note = _note(found, text)
    return result


def _offers_write(error: CompileError, scope: Scope) -> bool:
    offered = set(
        re.findall(r"(?:(?<=`)|(?<=\.))[\w-]+(?=[`(])", error.correction or "")
    )
    names, surfaces = Names(scope), map(scope.surface, scope.entities())
    return any(
        names.write_method(surface, capability) in offered
        for surface in surfaces
        for capability in surface.capabilities
        if capability["kind"] not in READS
    )


def _search(text: str, scope: Scope, writes: bool) -> _Attempt | None:
    deadline, order = time.thread_time() + MAX_SECONDS, count(1)
    queue, seen = [(0, 0, 0, _Attempt(text))], {(text, 0)}
    for _ in range(MAX_COMPILES):
        if not queue or time.thread_time() > deadline:
            break
        cost, _, _, attempt = heappop(queue)
        within = scope.exposing(attempt.needs) if attempt.needs else scope
        try:
            plan = check(parse(attempt.text), within, columns=False)
        except CompileError as found:
            for risk, after in _next_attempts(attempt, found, within):
                if (key := (after.text, len(after.needs))) not in seen:
                    seen.add(key)
                    depth = len(after.changes)
                    heappush(queue, (cost + risk, -depth, next(order), after))
        except ProgramError:
            continue
        else:
            mended = attempt.changes or attempt.needs
            if mended and _is_safe(attempt, _write_lines(plan, within), writes):
                return attempt
    return None


def _next_attempts(
    attempt: _Attempt, error: CompileError, scope: Scope
) -> list[tuple[Risk, _Attempt]]:
    if error.advice and (entity := error.advice.unexposed):
        return [(Risk.SAME, attempt._replace(needs=(*attempt.needs, entity)))]
    problem = error.message, error.span.start
    if len(attempt.changes) == MAX_FIXES or problem == attempt.mends:
        return []
    attempt = attempt._replace(mends=problem)
    names = {text for text, _ in error.advice.texts} if error.advice else set()
    fixes = (fix for fix in fixes_for(error, attempt.text, scope) if fix.edits)
    word = error.code == "unquoted_text"
    tried = (
        (f.risk, _apply(attempt, f, word or f.edits[0].text in names)) for f in fixes
    )
    return [each for each in tried if len(each[1].text) <= MAX_LENGTH]


def _apply(attempt: _Attempt, fix: Fix, name: bool) -> _Attempt:
    text, changes = attempt.text, attempt.changes
    edits = sorted(fix.edits, key=lambda edit: (edit.start, edit.end))
    old = " ".join(dict.fromkeys(text[e.start : e.end] for e in edits)).strip(", ")
    new = " ".join(dict.fromkeys(edit.text for edit in edits)).strip()
    for edit in reversed(edits):
        text = text[: edit.start] + edit.text + text[edit.end :]
        changes = tuple(c._replace(at=_moved(c.at, edit)) for c in changes)
    lost = fix.risk is Risk.HOLE and bool(old)
    change = _Change(
        edits[0].start, old, new, fix.risk, name and fix.risk is Risk.SAME or lost
    )
    if len(edits) > 1:
        # Text may have moved up, as when it gets a line of its own.
        changes = tuple(c._replace(at=min(c.at, change.at)) for c in changes)
    return attempt._replace(text=text, changes=(*changes, change))


def _moved(at: int, edit: Edit) -> int:
    if at < edit.end:
        return min(at, edit.start)
    return at + len(edit.text) - (edit.end - edit.start)


def _write_lines(plan: Plan, scope: Scope) -> list[int]:
    return [
        node["at"][0]
        for node in plan["nodes"]
        if node["op"] == "call"
        and scope.capability(node["catalog"], node["capability"])["kind"] not in READS
    ]


def _is_safe(attempt: _Attempt, lines: list[int], writes: bool) -> bool:
    """Whether no guess can alter a write or its rows: only earlier text can reach one."""
    if not lines:
        return True
    last = len("\n".join(attempt.text.split("\n")[: max(lines)]))
    later = (s.start for s in Outline(attempt.text).statements if s.start > last)
    end = next(later, len(attempt.text))
    return writes and not any(
        change.risk is Risk.DROP or (change.risk is Risk.GUESS and change.at <= end)
        for change in attempt.changes
    )


def _note(attempt: _Attempt, original: str) -> str:
    """Says all that the error's own message does not."""
    changes, said = attempt.changes, []
    if attempt.needs:
        said.append(
            f"First add {listed(name for _, name in attempt.needs)} to the session."
        )
    for change in changes:
        if change.risk is Risk.GUESS or (change.name and change is not changes[0]):
            instead = f" for {shown(change.old)}" if change.old else ""
            verb = "guesses" if change.risk is Risk.GUESS else "has"
            put = f"It {verb} {shown(change.new)}{instead}."
            said.append(put if change.new else f"It removes {shown(change.old)}.")
        elif change.risk is Risk.NARROW:
            said.append("It stops unless there is exactly one row.")
    dropped = [change.old for change in changes if change.risk is Risk.DROP]
    if dropped:
        said.append(f"It leaves out {listed(dropped)}, so it does not do the same.")
    if holes := [hole for hole in _holes(attempt.text) if hole not in _holes(original)]:
        said.append(f"Put your own value in place of {listed(holes)}.")
    heading = "Nearest program that compiles" if dropped else "Corrected program"
    return " ".join([f"{heading} (not run){'.' if said else ':'}", *said])


def _holes(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\$\w+", Outline(text).code)))
