"""Compiles a program's text to a plan."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..errors import ProgramError
from .check.checker import check
from .check.draft import GivenHoles
from .errors import CompileError
from .scope import Scope
from .syntax.parser import parse

if TYPE_CHECKING:
    from ..ir.plan import Plan
    from .syntax.nodes import Program

_FENCED = r"(?s)(\s*)```[\w-]*[ \t]*(\r?\n.*\n)[ \t]*```"


def compile_program(text: str, scope: Scope, *, holes: bool = True) -> Plan:
    """The plan of a program, fully checked. Any fault in it raises `ProgramError`.

    Without `holes`, a hole is such a fault. The plan is JSON data. It may share types
    with the catalog, so do not change it.
    """
    return check(parse(_unfenced(text)), scope, holes=holes)


def compile_or_correct(
    text: str, scope: Scope, *, holes: bool = True, writes: bool = True
) -> Plan:
    """As `compile_program`, but an error has a `corrected` program if one is found.

    Without `writes`, no correction offers a write.
    """
    try:
        return compile_program(text, scope, holes=holes)
    except CompileError as error:
        raise _corrected(error, text, scope, writes) from None


def _corrected(
    error: CompileError, text: str, scope: Scope, writes: bool
) -> ProgramError:
    from .repair import correct

    return correct(error, _unfenced(text), scope, writes=writes)


def _unfenced(text: str) -> str:
    """The program inside a Markdown code fence, at the same lines."""
    fenced = text.lstrip().startswith("```") and re.fullmatch(_FENCED, text.rstrip())
    return fenced[1] + fenced[2] if fenced else text


def compile_for_run(
    text: str, scope: Scope, names: frozenset[str], nulls: frozenset[str]
) -> Plan:
    """The plan for runs that set just the holes `names`, with `nulls` of them null.

    A test on an unset hole then has no part in choosing a query.
    """
    try:
        return _compile_given(parse(_unfenced(text)), scope, names, nulls)
    except CompileError as error:
        raise _corrected(error, text, scope, True) from None


def _compile_given(
    program: Program, scope: Scope, names: frozenset[str], nulls: frozenset[str]
) -> Plan:
    try:
        return check(program, scope, given=GivenHoles(names, nulls))
    except ProgramError:
        # If it is only wrong without those tests, running it names the hole it needs.
        return check(program, scope, given=GivenHoles(None, nulls))
