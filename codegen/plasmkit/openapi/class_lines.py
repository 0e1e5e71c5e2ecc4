"""Matches a package's classes with their lines of `names.yaml`, and pins their names.

An import and a rename share this. It is apart from the importer, which is slow to load.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from ..emit import names as emitted
from ..ir.graph import json_kinds, reachable
from .names_file import type_key
from .words import unique

if TYPE_CHECKING:
    from ..ir.catalog import Catalog

IDS, ROWS = {"str": "(str id)", "int": "(int id)"}, "(rows)"
"""The last steps in the keys of an entity's id type and of the union of its shapes."""


def type_lines(
    catalog: Catalog, built: emitted.Names, roots: Mapping[str, str]
) -> dict[str, tuple[str, list[str]]]:
    """For each type that has a class, the key of its line and the steps in that key.

    `roots` has the key of the line of each method or schema, by an origin's `root`.
    """
    lines: dict[str, tuple[str, list[str]]] = {}
    taken: set[str] = set()
    for name in sorted(built.types):
        origin = catalog["types"][name]["origin"]
        root = roots.get(origin["root"], "")
        if "schema" in origin:
            lines[name] = root, []
        else:
            steps = origin["words"][bool(root) :]
            taken.add(key := unique([type_key(root, *steps)], taken, " #"))
            lines[name] = key, steps
    return lines


def id_line(catalog: Catalog, entity: str, line: str, kept: Collection[str]) -> str:
    """The key for the id type of an entity that has this line."""
    found, types = catalog["entities"][entity], catalog["types"]
    kinds = json_kinds(found["fields"][found["id_field"]]["type"], types)
    own = type_key(line, IDS["str" if "string" in kinds else "int"])
    return next((k for s in IDS.values() if (k := type_key(line, s)) in kept), own)


def by_slot(built: emitted.Names, sent: Collection[str]) -> dict[str, str]:
    """Each class's name, by its key in `x-class-names`."""
    built.claim_input_types(sent)
    tables = {"type": built.types, "input": built.input_types}
    tables |= {"id": built.id_types, "rows": built.row_types}
    return {f"{k} {n}": table[n] for k, table in tables.items() for n in table}


def pin_names(
    catalog: Catalog,
    usual: emitted.Names,
    sent: Collection[str],
    wanted: Mapping[str, str],
) -> tuple[dict[str, str], dict[str, str]]:
    """The `x-class-names` that turn the `usual` names into those wanted, and all names then."""
    fixed: dict[str, str] = {}
    while True:  # A name that is fixed may free or take another's usual name.
        built = by_slot(usual, sent)
        wrong = {s: n for s, n in wanted.items() if built[s] != n and s not in fixed}
        if not wrong:
            return fixed, built
        fixed |= wrong
        usual = emitted.Names({**catalog, "class_names": fixed})


def sent_types(catalog: Catalog, built: emitted.Names) -> list[str]:
    """The types with a class that arguments can hold, and those that they inherit from."""
    types = catalog["types"]
    found = reachable(emitted.types_sent(catalog), types)
    for name in found:
        type = types[name]
        bases = type.get("bases", []) if type["type"] == "object" else []
        found += (base for base in bases if base not in found)
    return [name for name in found if name in built.types]
