"""Lets a rebuild skip the parts of a package that renaming a method cannot change.

A part is one resource, one file of the IR, or all the models. Making parts is most of a
build, so each leaves a record, under a key that covers all that it is made from.
"""

from __future__ import annotations

import hashlib
import json
import marshal
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..values.documents import dumps
from ..version import VERSION

if TYPE_CHECKING:
    from ..ir.catalog import Catalog

Reuse: TypeAlias = Callable[[str, str], str | None]
"""Gives the text that the file at a path had, if it was made by that recipe."""

# Several times quicker than `repr`. No two kinds of tuple in one place have one shape.
_as_text = json.JSONEncoder(check_circular=False).encode
_METHOD_NAMES = ("code_name", "resource")


class File(NamedTuple):
    """`recipe` is a hash of everything in the catalog that `text` depends on."""

    text: str
    recipe: str

    @classmethod
    def of(cls, text: str) -> File:
        """A file that costs too little to be worth reusing."""
        return cls(text, _hash(text))


def recipe_of(description: object) -> str:
    """A hash of specs, or of other tuples, lists, dicts and scalars."""
    return _hash(_as_text(description))


def _hash(description: str) -> str:
    text = f"{VERSION}\n{description}"
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


class Parts:
    """`earlier` is what `saved` gave after the last build, and `reuse` has its files."""

    def __init__(self, catalog: Catalog, earlier: str, reuse: Reuse) -> None:
        self._basis = _digest_less_method_names(catalog)
        self._earlier: dict[str, Any] = json.loads(earlier or "{}")
        self._records: dict[str, tuple[list[str], Any]] = {}
        self._reuse = reuse
        self.kept: dict[str, File] = {}
        """The files of the parts that were skipped."""
        self.recipes: dict[str, str] = {}
        """The recipe of each module, before custom code is added to it."""

    def depend_on(self, fact: object) -> None:
        """Makes a fact count in every later key."""
        self._basis = self.key(fact)

    def key(self, *facts: object) -> str:
        """`facts` are what a part depends on besides the catalog, method names included."""
        return recipe_of([self._basis, facts])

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
            files[path] = File(text, recipe)
        self.kept |= files
        self.recipes |= recipes
        self.record(key, files, notes)
        return True

    def record(self, key: str, paths: Iterable[str], notes: Any = None) -> None:
        """`notes` is JSON: what else describing the part gave."""
        self._records[key] = [*paths], notes

    def saved(self) -> str:
        return _as_text(
            {
                key: [{path: self.recipes[path] for path in paths}, notes]
                for key, (paths, notes) in self._records.items()
            }
        )


def method_names(capabilities: Iterable[Mapping[str, object]]) -> object:
    return [[each.get(key) for key in _METHOD_NAMES] for each in capabilities]


def _digest_less_method_names(catalog: Catalog) -> str:
    capabilities = [
        {key: None if key in _METHOD_NAMES else each[key] for key in each}
        for each in map(dict[str, object], catalog["capabilities"].values())
    ]
    rest: Any = {**catalog, "hash": "", "capabilities": capabilities}
    try:
        # Unlike later versions, this one does not tell equal objects from identical ones.
        data = marshal.dumps(rest, 2)
    except ValueError:  # An `ExactNumber`
        data = dumps(rest, ensure_ascii=True).encode()
    return hashlib.sha256(data).hexdigest()
