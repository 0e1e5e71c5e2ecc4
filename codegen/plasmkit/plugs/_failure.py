"""Telling that a plug broke, without telling what it was handling."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from pathlib import Path

from .._errors import PlasmError

_QUOTED = 8
"""So many characters in common with a message count as quoting it."""
_LONGEST = 300
_OURS = str(Path(__file__).parent)


class RunFailed(PlasmError):
    """Nothing more is forwarded. The message may go to a peer, and `detail` to a log."""

    def __init__(
        self, message: str, detail: str = "", error: BaseException | None = None
    ) -> None:
        super().__init__(message)
        self.detail, self.error = detail, error


def plug_failed(name: str, doing: str, error: BaseException, held: object) -> RunFailed:
    """`held` is what the plug had in hand, which its error's text may not repeat."""
    text = str(error)[:_LONGEST]
    secret = "\0".join(_texts(held, set()))
    ends = range(_QUOTED, len(text) + 1)
    if any(text[end - _QUOTED : end] in secret for end in ends):
        text = "(its text is withheld, since it quotes the message)"
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_OURS)]
    summary = f"{type(error).__name__}: {text}".removesuffix(": ")
    detail = "".join(traceback.format_list(theirs)) + summary
    return RunFailed(f"the plug {name} failed {doing}", detail, error)


def _texts(value: object, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple) and id(value) not in seen:
        seen.add(id(value))
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each, seen)
