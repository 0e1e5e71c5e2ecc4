"""All the changes between two catalogs, or two folders of them."""

from __future__ import annotations

from ...ir.catalog import Catalog
from .change import KINDS, Change
from .loading import Side
from .methods import compare_methods
from .models import compare_models
from .surface import Surface
from .wire import compare_access


def compare(old: Catalog, new: Catalog) -> list[Change]:
    """The gravest first. The catalogs' own names are not compared."""
    if old == new:
        return []
    surfaces = Surface(old), Surface(new)
    changes = {
        *compare_access(old, new),
        *compare_methods(*surfaces),
        *compare_models(*surfaces),
    }
    return sorted(changes, key=lambda each: (KINDS.index(each.kind), *each[1:]))


def compare_all(was: Side, now: Side) -> dict[str, list[Change]]:
    """By package name. A catalog that is named by itself may be called anything."""
    old, new = was.catalogs, now.catalogs
    if len(old) == len(new) == 1 and not (was.is_folder and now.is_folder):
        [before], [(name, after)] = old.values(), new.items()
        return {name: compare(before, after)}
    found = {}
    for name in sorted({*old, *new}):
        if name not in new:
            found[name] = [Change("breaking", name, "was removed")]
        elif name not in old:
            found[name] = [Change("safe", name, "is new")]
        else:
            found[name] = compare(old[name], new[name])
    return found
