"""Checks callers' arguments against the type graph, and encodes them as JSON.

`OMIT` is the default of an optional argument.
"""

from __future__ import annotations

import enum
from typing import Final, Literal


class Omit(enum.Enum):
    """The type of `OMIT`."""

    OMIT = "OMIT"

    def __repr__(self) -> str:
        return "OMIT"

    def __bool__(self) -> Literal[False]:
        return False


OMIT: Final = Omit.OMIT
"""Leave this argument out. `None`, by contrast, is sent as null."""
