"""A teaching table row, and the quoting that makes a catalog's text safe in a cell."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from ..lang.spelling import write_method, write_name

if TYPE_CHECKING:
    from ..ir.types import ValueType
    from ..lang.scope import EntityId

Kind: TypeAlias = Literal[
    "type", "name", "variant", "entity", "projection", "capability", "relation"
]

_PLAIN = re.compile(r"[\w.:/+@*-]+").fullmatch


class TableRow(NamedTuple):
    """Neither cell holds a tab, a line break or a backtick.

    The row is in the block of `entity`. `subject` names its capability or relation, and
    `blanks` has the type of each `$` in `expression`.
    """

    expression: str
    meaning: str
    kind: Kind
    entity: EntityId
    subject: str | None = None
    blanks: tuple[ValueType, ...] = ()

    @property
    def line(self) -> str:
        return f"{self.expression}\t{self.meaning}"


def joined(fragments: Iterable[str]) -> str:
    return " · ".join(filter(None, fragments))


def prose(text: str, most: int) -> str:
    """One fragment of about `most` characters at most, cut at a sentence or a word."""
    text = "".join(c if c.isprintable() else " " for c in text)
    text = " ".join(text.replace("`", "").replace("·", "-").split())
    if len(text) > most:
        sentences = text[: most + 1].rpartition(". ")[0]
        if len(sentences) < most // 3:
            return (text[:most].rpartition(" ")[0] or text[:most]) + "..."
        text = sentences
    return text.removesuffix(".")


def word(text: str) -> str:
    """A label or other name that is only read, in quotes unless it is one plain word."""
    return text if _PLAIN(text) and text.isprintable() else quoted(text)


def quoted(text: str) -> str:
    return _escaped(json.dumps(text, ensure_ascii=not text.isprintable()), "`·")


def choice(text: str) -> str:
    """A select's choice. In quotes, it is as a program must write it."""
    return word(re.sub(r"\$(?=[${])", "$$", text))


def name(text: str) -> str:
    """A catalog's own name as a program writes it."""
    return _escaped(write_name(text), "`·")


def method(text: str) -> str:
    return _escaped(write_method(text), "`·")


def in_shape(written: str) -> str:
    """A quoted name or text for the left cell, where `$` is only ever a blank."""
    return _escaped(written, "$")


def _escaped(written: str, characters: str) -> str:
    return written.translate({ord(c): f"\\u{ord(c):04x}" for c in characters})
