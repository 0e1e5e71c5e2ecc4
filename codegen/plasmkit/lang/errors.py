"""Builds `ProgramError`s, with their messages and the edits that might mend them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from ..errors import ProgramError

_MAX_QUOTE_LENGTH = 60
_MAX_LISTED = 12


class Span(NamedTuple):
    """Offsets in the text (with CRLF as LF), and the line and column of `start`."""

    start: int
    end: int
    line: int
    column: int

    def to(self, other: Span) -> Span:
        return Span(self.start, other.end, self.line, self.column)


class Range(NamedTuple):
    start: int
    end: int


class Risk(IntEnum):
    """How far a fix may be from what the author meant. Lower ones are tried first.

    `SAME` respells it. `GUESS` picks a likely meaning. `NARROW` adds a check that may stop
    the run. `HOLE` leaves a value to the author. `DROP` leaves something out. No write may
    come after a `GUESS`, or be in a program with a `DROP`.
    """

    SAME = 0
    GUESS = 1
    NARROW = 2
    HOLE = 3
    DROP = 10


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Fix(NamedTuple):
    """Edits that do not overlap. It is shown only if the result compiles."""

    edits: tuple[Edit, ...]
    risk: Risk = Risk.SAME


def replace(span: Span | Range, text: str, risk: Risk = Risk.SAME) -> Fix:
    return Fix((Edit(span.start, span.end, text),), risk)


def insert(at: int, text: str, risk: Risk = Risk.SAME) -> Fix:
    return Fix((Edit(at, at, text),), risk)


class Advice(str):
    """A correction's sentence, with the facts from which edits are made."""

    texts: tuple[tuple[str, Risk], ...] = ()
    """What could stand in place of the error's span."""
    subject: str = ""
    """The name that is unknown."""
    choices: tuple[str, ...] = ()
    """The names that are known there."""
    missing: tuple[str, ...] = ()
    """Required arguments or members that were not given."""
    dropped: str = ""
    """A column that an earlier projection left out."""
    unexposed: tuple[str, str] | None = None
    """An entity that the session has to add."""

    def having(self, **facts: object) -> Advice:
        vars(self).update(facts)
        return self


def advice(sentence: str, *texts: str, risk: Risk = Risk.SAME) -> Advice:
    made = Advice(sentence)
    made.texts = tuple((text, risk) for text in texts)
    return made


class CompileError(ProgramError):
    """A `ProgramError` with what `repair` needs: its whole span, and candidate fixes."""

    span: Span
    fixes: tuple[Fix, ...]
    advice: Advice | None


def fault(
    code: str,
    span: Span,
    message: str,
    correction: str | None = None,
    fixes: Iterable[Fix] = (),
) -> ProgramError:
    """`fixes` may be wrong, since each is compiled before it is shown."""
    sentence = str(correction) if correction else None
    error = CompileError(code, message, span.line, span.column, sentence)
    error.span, error.fixes = span, tuple(fixes)
    error.advice = correction if isinstance(correction, Advice) else None
    return error


def shown(text: str) -> str:
    """`text` in backticks, on one line, and cut if it is long."""
    if len(text) > _MAX_QUOTE_LENGTH:
        text = text[:_MAX_QUOTE_LENGTH] + "..."
    return f"`{text if text.isprintable() else repr(text)[1:-1]}`"


def listed(texts: Iterable[str]) -> str:
    items = list(texts)
    more = len(items) - _MAX_LISTED
    start = ", ".join(map(shown, items[:_MAX_LISTED]))
    return f"{start} and {more} more" if more > 0 else start


def nearest(text: str, names: Iterable[str]) -> str | None:
    """The name that `text` is most likely a slip for, if any is close."""
    from difflib import get_close_matches

    folded = {name[:_MAX_QUOTE_LENGTH].casefold(): name for name in names}
    near = get_close_matches(text[:_MAX_QUOTE_LENGTH].casefold(), folded, n=1)
    return folded[near[0]] if near else None


def suggestion(
    text: str, names: Iterable[str], spell: Callable[[str], str] = str
) -> Advice | None:
    """Offer the name nearest to `text` or else all of them, as `spell` writes them."""
    choices = list(dict.fromkeys(names))
    slips = _slips(text, choices)
    near = (
        slips[0] if slips else nearest(text, choices) or _sharing_words(text, choices)
    )
    if near is not None:
        risk = Risk.SAME if len(slips) == 1 else Risk.GUESS
        made = advice(f"Did you mean {shown(spell(near))}?", spell(near), risk=risk)
        return made.having(subject=text, choices=(spell(near),))
    spelled = tuple(map(spell, choices))
    made = advice(f"Use one of {listed(spelled)}.")
    return made.having(subject=text, choices=spelled) if choices else None


def _slips(text: str, names: list[str]) -> list[str]:
    """The names that differ only in case and punctuation, or else by one typing error."""
    plain = _letters(text)
    same = [name for name in names if plain and _letters(name) == plain]
    return same or [name for name in names if _is_typo(plain, _letters(name))]


def _sharing_words(text: str, names: list[str]) -> str | None:
    """The only name that `text` abbreviates, or that shares a whole word with it."""
    ends = {text.casefold().replace("-", "_").split("_")[at] for at in (0, -1)}
    found = [
        name
        for name in names
        if name.casefold() in ends
        or (len(text) > 3 and name.casefold().startswith(text.casefold()))
        or text.casefold() in name.casefold().replace("-", "_").split("_")
    ]
    return found[0] if len(found) == 1 else None


def _letters(text: str) -> str:
    return "".join(c for c in text[:_MAX_QUOTE_LENGTH].casefold() if c not in "_- ")


def _is_typo(one: str, other: str) -> bool:
    """One letter added, lost or swapped. Not the first: `lock` is no slip for `block`."""
    short, long = sorted((one, other), key=len)
    if len(long) < 4 or len(long) - len(short) > 1 or short[0] != long[0]:
        return False
    at = next((i for i, c in enumerate(short) if c != long[i]), len(short))
    if len(short) < len(long):
        return long[at].isalpha() and short[at:] == long[at + 1 :]
    pair = long[at : at + 2]
    return pair.isalpha() and short[at:] == pair[::-1] + long[at + 2 :]
