"""Invents JSON values for the types of a catalog: for the fake API, and for examples.

Throughout, `name` is what the value is called and `n` is the number of the row that it is
for. The same type, name and number always give the same value.
"""

from .builder import MAX_FULL_SIZE, Samples, member_type, own_part
from .scalars import instant, number_of, phrase, slug

__all__ = [
    "MAX_FULL_SIZE",
    "Samples",
    "instant",
    "member_type",
    "number_of",
    "own_part",
    "phrase",
    "slug",
]
