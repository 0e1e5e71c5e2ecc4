"""The position in which a value stands."""

from __future__ import annotations

from typing import NamedTuple


class Slot(NamedTuple):
    """`name` is for messages. `required` is passed to a hole that fills the position.

    With `words`, unquoted text is accepted whatever the type.
    """

    name: str
    required: bool = True
    words: bool = False
    nullable: bool = True
    spread: bool = False
