"""Resolves JSON Schema to the type graph. No other package reads JSON Schema.

`index` checks schemas and follows references, `cases` removes `allOf` and unions, and
`resolver` builds the types, with their `bounds` and `members` and under names from `naming`.
It builds each of the usual `forms` once.
"""

from .index import SHARED, Pointer, Problem
from .resolver import Resolver

__all__ = ["SHARED", "Pointer", "Problem", "Resolver"]
