"""YAML values that remember where they were written, and the limits on one file."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, TypeAlias

from ..values.documents import dumps

MAX_FILE_BYTES = 16 * 2**20
MAX_DEPTH = 64
"""How deep maps and lists may nest, with aliases written out."""
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 16 * 2**20
"""With `MAX_ALIASED_VALUES`, how much all aliases together may stand for."""
MAX_INTEGER_DIGITS = 300
MAX_REPEATED_CHARACTERS = 100_000
"""How much IR the repeated placeholders of one `format` expression may add."""
MAX_TEMPLATE_CHARACTERS = 8_000
"""The template engine recurses on a chain of operators, and crashes on a long one."""


class File:
    """A file's name, and its text with `\\n` line ends."""

    def __init__(self, name: str, text: str = "") -> None:
        self.name = name
        self.text = text

    @property
    def start(self) -> Place:
        return self, 0, 1, ""

    def locate(self, offset: int) -> tuple[int, int, str]:
        """The line and column of a character, both from 1, and that line's text."""
        index = bisect_right(self._starts, offset) - 1
        return index + 1, offset - self._starts[index] + 1, self._lines[index]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")


Place: TypeAlias = tuple[File, int, int, str]
"""A file, the offsets at which something starts and ends, and a scalar's own text."""

NOWHERE: Place = File("").start
"""The place of whatever was not read from a file."""


class _NoPlaces(dict[str, tuple[Place, Place]]):
    def __missing__(self, key: str) -> tuple[Place, Place]:
        return NOWHERE, NOWHERE


_NO_PLACES = _NoPlaces()


class _AnyName(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True

    def __bool__(self) -> bool:
        return True


class Map(dict[str, Any]):
    """A YAML mapping.

    `at` is where to point when it as a whole is at fault. Validation leaves out what it
    has reported: `dropped` names those keys, and `damaged` says that something is gone
    at any depth, so that later checks can hold back what would only be an echo.
    """

    __slots__ = ("at", "places", "dropped", "damaged")

    def __init__(self, at: Place) -> None:
        self.at = at
        self.places: dict[str, tuple[Place, Place]] = {}
        self.dropped: Collection[str] = ()
        self.damaged = False

    def key_at(self, key: str) -> Place:
        return self.places[key][0]

    def value_at(self, key: str) -> Place:
        return self.places[key][1]

    def adopt(self, source: Map, key: str) -> None:
        """Take an entry of another map, with its places."""
        self[key] = source[key]
        self.places[key] = source.places[key]

    def wrote(self, key: str) -> bool:
        """Whether the author gave this key a value, valid or not."""
        return key in self or key in self.dropped

    def map(self, key: str) -> Map:
        """The map under `key`, or an empty one. A dropped one may have held any name."""
        if key in self:
            found: Map = self[key]
            return found
        empty = Map(self.at)
        if key in self.dropped:
            empty.dropped, empty.damaged = _AnyName(), True
        return empty

    def seq(self, key: str) -> Seq:
        """The list under `key`, or an empty one."""
        return self[key] if key in self else Seq()

    def text(self, key: str) -> str:
        """A scalar as it was written, so that `1.10` and `007` stay what they are."""
        return _text(self[key], self.value_at(key))

    def keys_at(self, key: str) -> list[str]:
        """A key path, written as a list or with dots. It is empty if absent."""
        value = self.get(key, "")
        return split_keys(value) if isinstance(value, str) else self.seq(key).texts()

    def pick(self, *keys: str) -> dict[str, Any]:
        """Those of these entries that are present."""
        if self.keys().isdisjoint(keys):
            return {}
        return {key: self[key] for key in keys if key in self}


class Seq(list[Any]):
    """A YAML sequence. `damaged` is as for `Map`."""

    __slots__ = ("places", "damaged")

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.damaged = False

    def placed(self) -> Iterator[tuple[Any, Place]]:
        return zip(self, self.places, strict=True)

    def texts(self) -> list[str]:
        """Each scalar as it was written."""
        return [*map(_text, self, self.places)]


def _text(value: Any, at: Place) -> str:
    if at is not NOWHERE:
        return at[3]
    return value if isinstance(value, str) else dumps(value)


def wrapped(value: Any) -> Any:
    """A plain dict or list as a `Map` or `Seq` with no places. Its members stay as they are."""
    if type(value) is dict:
        node = Map(NOWHERE)
        node.update(value)
        node.places = _NO_PLACES
        return node
    if type(value) is list:
        seq = Seq()
        seq += value
        seq.places = [NOWHERE] * len(value)
        return seq
    return value


def split_keys(dotted: str) -> list[str]:
    return [key for part in dotted.split(".") if (key := part.strip())]
