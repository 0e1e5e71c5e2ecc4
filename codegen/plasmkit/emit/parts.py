"""Lets a rebuild skip the parts of a package that an edit to `names.yaml` cannot change.

A part is one resource, one file of the IR, all the models, or their names. Making parts is
most of a build, so each leaves a record, under a key that covers the methods' names in it.
"""

from __future__ import annotations

import hashlib
import marshal
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from ..version import VERSION
from .fast_json import any_json

Reuse: TypeAlias = Callable[[str, str], str | None]
"""Gives the text that the file at a path had, if it was made by that recipe."""
Change: TypeAlias = tuple[str, str]
"""A name in the catalog, and what `names.yaml` makes of it."""

_METHOD_NAMES = ("code_name", "resource")
_VERBATIM = re.compile(r"(?a)[\w.-]+").fullmatch
"""A name that Python and JSON write without escapes."""
_MAX_STALE_NAMES = 50
"""To search each file for more would take longer than to make it."""


class File(NamedTuple):
    """`recipe` is a hash of everything in the catalog that `text` depends on."""

    text: str
    recipe: str

    @classmethod
    def of(cls, text: str) -> File:
        """A file that costs too little to be worth reusing."""
        return cls(text, _hash(text.encode(errors="surrogatepass")))


def recipe_of(description: object) -> str:
    """A hash of specs, or of other tuples, lists, dicts and scalars."""
    # No two kinds of tuple in one place have one shape, so JSON tells them apart.
    return _hash(any_json(description))


def _hash(description: bytes) -> str:
    return hashlib.sha256(f"{VERSION}\n".encode() + description).hexdigest()


class Parts:
    """`earlier` is what `saved` gave after the last build, and `reuse` has its files.

    `basis` stands for all that the catalog was compiled from, but for `names.yaml`.
    `renamed` has that file's changes to the names of types, classes and derived entities.
    A part is made again if its text has a name that has changed since the last build.
    """

    def __init__(
        self, basis: str, renamed: Iterable[Change], earlier: bytes, reuse: Reuse
    ) -> None:
        self._basis, self.renamed, self._reuse = basis, set(renamed), reuse
        self._facts = ""
        self._earlier: dict[str, Any] = {}
        self._stale: list[str] = []
        if earlier and (last := marshal.loads(earlier))[0] == basis:
            stale = _changed_names(last[1], self.renamed)
            if len(stale) <= _MAX_STALE_NAMES and all(map(_VERBATIM, stale)):
                self._earlier, self._stale = last[2], stale
        self._records: dict[str, tuple[list[str], Any]] = {}
        self.kept: dict[str, File] = {}
        """The files of the parts that were skipped."""
        self.recipes: dict[str, str] = {}
        """The recipe of each module, before custom code is added to it."""

    def depend_on(self, fact: object) -> None:
        """Makes a fact count in every later key."""
        self._facts = self.key(fact)

    def key(self, *facts: object) -> str:
        """`facts` are what a part depends on besides the basis and the names in its text."""
        return recipe_of([self._basis, self._facts, facts])

    def all_notes(self) -> Iterator[Any]:
        return (notes for _, notes in self._earlier.values() if notes)

    def notes(self, key: str) -> Any:
        """What the last build noted of a part. None if it had no such part."""
        return self._earlier[key][1] if key in self._earlier else None

    def keep(self, key: str) -> bool:
        """Takes over a part of the last build, if there was one and its files are intact."""
        if key not in self._earlier:
            return False
        (recipes, notes), files = self._earlier[key], {}
        for path, recipe in recipes.items():
            if (text := self._reuse(path, recipe)) is None:
                return False
            if any(name in text for name in self._stale):
                return False
            files[path] = File(text, recipe)
        self.kept |= files
        self.recipes |= recipes
        self.record(key, files, notes)
        return True

    def record(self, key: str, paths: Iterable[str], notes: Any = None) -> None:
        """`notes` is plain data: what else describing the part gave."""
        self._records[key] = [*paths], notes

    def saved(self) -> bytes:
        records = {
            key: ({path: self.recipes[path] for path in paths}, notes)
            for key, (paths, notes) in self._records.items()
        }
        return marshal.dumps((self._basis, self.renamed, records))


def _changed_names(then: set[Change], now: set[Change]) -> list[str]:
    """Those that may no longer mean what they did, less any that holds another of them."""
    changed = {new for _, new in then - now} | {old for old, _ in now - then}
    found: list[str] = []
    for name in sorted(changed, key=len):
        if len(found) <= _MAX_STALE_NAMES and not any(each in name for each in found):
            found.append(name)
    return found


def method_names(capabilities: Iterable[Mapping[str, object]]) -> object:
    return [[each.get(key) for key in _METHOD_NAMES] for each in capabilities]
