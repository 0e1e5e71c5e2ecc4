"""The position in which a value stands."""

from __future__ import annotations

from typing import NamedTuple


class Slot(NamedTuple):
    """`name` is for messages. The rest say what may fill the position.

    Unless `required`, an unset hole leaves it out. With `words`, unquoted text is
    accepted whatever the type. With `spread`, a compound reference gives its parts. A
    value that `selects` rows cannot come from a column that turns out to be null: the
    request would drop it, and select them all.
    """

    name: str
    required: bool = True
    words: bool = False
    nullable: bool = True
    spread: bool = False
    selects: bool = False
