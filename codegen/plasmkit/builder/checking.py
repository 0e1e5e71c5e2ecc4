"""Compiling a catalog together with its saved programs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ..catalog.cache import stored
from ..catalog.names_check import unapplied_names
from ..catalog.sources import Source
from ..errors import ProgramError
from ..ir.diagnostics import Diagnostic

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan

_WORD = re.compile(r"\$?\w+")


class Checked(NamedTuple):
    """`catalog` is None if any diagnostic is an error. `plans` is by program."""

    catalog: Catalog | None
    plans: dict[str, Plan]
    diagnostics: list[Diagnostic]


def check(source: Source) -> Checked:
    """Programs are checked once the rest of the catalog is sound, each to its first fault."""
    diagnostics: list[Diagnostic] = []
    if (catalog := stored(source)) is None:
        from ..catalog.compiler import load  # slow to import

        catalog, diagnostics = load(source)
    if edited := unapplied_names(source):
        return Checked(None, {}, diagnostics + edited)
    if catalog is None or not catalog["programs"]:
        return Checked(catalog, {}, diagnostics)
    from ..emit.program_plans import Planner

    planner, plans, faults = Planner(catalog), {}, []
    for path in source.programs:
        text = catalog["programs"][path.stem]["text"]
        try:
            plans[path.stem] = planner.plan(text)
        except ProgramError as error:
            faults.append(_diagnostic(error, str(path), text))
    return Checked(None if faults else catalog, plans, diagnostics + faults)


def _diagnostic(error: ProgramError, file: str, text: str) -> Diagnostic:
    line = "".join(text.split("\n")[error.line - 1 : error.line])
    word = _WORD.match(line, error.column - 1)
    return Diagnostic(
        "error",
        error.code,
        file,
        error.line,
        error.column,
        _phrase(error.message),
        len(word[0]) if word else 1,
        line,
        error.correction and _phrase(error.correction),
    )


def _phrase(sentence: str) -> str:
    """A sentence in the manner of a catalog's messages, which are joined by `;`."""
    first = sentence.partition(" ")[0]
    if first[1:].islower() or first == "A":
        sentence = sentence[0].lower() + sentence[1:]
    return sentence.removesuffix(".")
