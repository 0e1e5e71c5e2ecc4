"""One difference, and how much it matters."""

from __future__ import annotations

from typing import Literal, NamedTuple

Kind = Literal["breaking", "wire", "safe"]
KINDS: tuple[Kind, ...] = ("breaking", "wire", "safe")


class Change(NamedTuple):
    """`symbol` is the old client's name for the thing, unless only the new one has it."""

    kind: Kind
    symbol: str
    message: str
