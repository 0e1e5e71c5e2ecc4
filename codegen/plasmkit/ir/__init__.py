"""The types of catalogs, plans and diagnostics.

Catalogs and plans are `TypedDict`s: the value in memory is its own JSON form. Import
from the submodules; this one stays empty so that each user pays only for its part.
"""
