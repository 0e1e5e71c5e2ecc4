"""Compiles a catalog for every command: from the cache, with `names.yaml` and its programs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..catalog import cache
from ..catalog.collector import collector_paused
from ..catalog.sources import Source
from ..errors import ProgramError
from ..ir.diagnostics import Diagnostic
from ..openapi.names_record import is_edited, read_record

if TYPE_CHECKING:
    from ..catalog.hashing import Hashed
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan

_WORD = re.compile(r"\$?\w+")


class Loaded(NamedTuple):
    """`catalog` is None if any diagnostic is an error."""

    catalog: Catalog | None
    diagnostics: list[Diagnostic]


class Checked(NamedTuple):
    """`catalog` is None if any diagnostic is an error. `plans` is by program.

    `renamed` has the old and new names of the types and classes that `names.yaml` changed.
    """

    catalog: Catalog | None
    plans: dict[str, Plan]
    diagnostics: list[Diagnostic]
    renamed: Sequence[tuple[str, str]] = ()


def load(source: Source, *, keep: bool = False) -> Loaded:
    """The catalog, with the names that its `names.yaml` has now.

    With `keep`, an imported catalog that had to be compiled is left in its cache.
    """
    catalog, _, diagnostics, _ = _load(source, keep)
    return Loaded(catalog, diagnostics)


@collector_paused()
def _load(source: Source, keep: bool) -> Checked:
    record = read_record(source)
    renames = record if record and is_edited(source, record) else None
    hashed: Hashed = {}
    catalog: Catalog | None
    if found := cache.stored(source, hashed if renames else None):
        catalog, diagnostics = found
    else:
        from ..catalog import compiler  # slow to import

        files = cache.contents(source) if keep and record else {}
        catalog, diagnostics = compiler.load(source, hashed)
        if catalog and files and cache.contents(source) == files:
            cache.store(source.path, files, catalog, hashed, diagnostics)
    if not (catalog and renames):
        return Checked(catalog, {}, diagnostics)
    from ..openapi.renames import rename

    faults, renamed = rename(catalog, hashed, source, renames)
    failed = any(each.severity == "error" for each in faults)
    return Checked(None if failed else catalog, {}, diagnostics + faults, renamed)


def check(source: Source, *, keep: bool = False) -> Checked:
    """Programs are checked once the rest of the catalog is sound, each to its first fault."""
    catalog, _, diagnostics, renamed = loaded = _load(source, keep)
    if catalog is None or not catalog["programs"]:
        return loaded
    from ..emit.program_plans import Planner

    planner, plans, faults = Planner(catalog), {}, []
    for path in source.programs:
        text = catalog["programs"][path.stem]["text"]
        try:
            plans[path.stem] = planner.plan(text)
        except ProgramError as error:
            faults.append(_diagnostic(error, str(path), text))
    return Checked(None if faults else catalog, plans, diagnostics + faults, renamed)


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
