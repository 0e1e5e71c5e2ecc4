"""From a program's text to its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .check.checker import check
from .scope import Scope
from .syntax.parser import parse

if TYPE_CHECKING:
    from ..ir.plan import Plan


def compile_program(text: str, scope: Scope, *, holes: bool = True) -> Plan:
    """The plan of a program, fully checked. Any fault in it raises `ProgramError`.

    Without `holes`, a hole is such a fault. The plan is JSON data. It may share types
    with the catalog, so do not change it.
    """
    return check(parse(text), scope, holes=holes)
