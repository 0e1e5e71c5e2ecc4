"""The append-only table of symbols, and the scope in which programs use them."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from ..lang.scope import EntityId, Scope, Symbols
from ..lang.spelling import method_label
from ..lang.surface import Surface
from .needs import Need, element, every_name, needs, of_entity

if TYPE_CHECKING:
    from ..ir.catalog import Catalog

_LETTERS = "emrvp"


class Symbol(NamedTuple):
    """`name`, such as `e3`, stands for `key` in the catalog that had this `hash`."""

    name: str
    catalog: str
    hash: str
    key: str


def assign(
    known: Sequence[Symbol],
    catalogs: Mapping[str, Catalog],
    exposed: Collection[EntityId],
) -> list[Symbol]:
    """The symbols besides `known` that teaching `exposed` needs, in any order of it.

    Numbers go on after all of `known`, even those whose catalog has since changed. Only
    the catalogs of `exposed` are looked up.
    """
    used = _used(catalogs, exposed)
    new = _needed(used, exposed) - live(known, used).keys()
    if not new:
        return []
    taken = {name for catalog in used.values() for name in _own_names(catalog)}
    added = []
    for letter in _LETTERS:
        last = max((int(s.name[1:]) for s in known if s.name[0] == letter), default=0)
        names = (f"{letter}{number}" for number in count(last + 1))
        # An `e#` is numbered as clients do, which give way to no name.
        free = (name for name in names if letter == "e" or name not in taken)
        for need in sorted(need for need in new if need.letter == letter):
            hash = used[need.catalog]["hash"]
            added.append(Symbol(next(free), need.catalog, hash, need.key))
    return added


def assign_all(
    catalogs: Mapping[str, Catalog], first: Iterable[EntityId]
) -> tuple[list[Symbol], list[EntityId]]:
    """A table for every entity, and those entities. `first` get `e1`, `e2` and so on."""
    known = [
        Symbol(f"e{n}", entity[0], catalogs[entity[0]]["hash"], of_entity(entity).key)
        for n, entity in enumerate(first, 1)
    ]
    every = [(id, name) for id in catalogs for name in catalogs[id]["entities"]]
    return known + assign(known, catalogs, every), every


def scope_for(
    known: Sequence[Symbol],
    catalogs: Mapping[str, Catalog],
    exposed: Collection[EntityId],
) -> Scope:
    """The scope of a session. It holds no retired symbol, and no other catalog."""
    used = _used(catalogs, exposed)
    taught = _needed(used, exposed)
    entities, methods, names, relations = {}, {}, {}, {}
    # A correction uses the first symbol for a name, so that must be one that was taught.
    for (letter, id, parts), name in sorted(
        live(known, used).items(), key=lambda item: item[0] not in taught
    ):
        if letter == "e":
            entities[name] = (id, parts[0])
        elif letter == "m":
            methods[name] = (id, parts[-1])
        elif letter == "p":
            names[name] = parts[-1]
        elif letter == "r":
            relations[name] = (id, parts[0], parts[1])
    return Scope(used.values(), Symbols(entities, methods, names, relations), exposed)


def live(known: Sequence[Symbol], catalogs: Mapping[str, Catalog]) -> dict[Need, str]:
    """The symbol of each thing in `catalogs` as they are now."""
    found = {}
    for name, id, hash, key in known:
        if id in catalogs and catalogs[id]["hash"] == hash:
            letter, *parts = json.loads(key)
            found[Need(letter, id, tuple(parts))] = name
    return found


def _used(
    catalogs: Mapping[str, Catalog], exposed: Collection[EntityId]
) -> dict[str, Catalog]:
    return {id: catalogs[id] for id in sorted({id for id, _ in exposed})}


def _needed(used: Mapping[str, Catalog], exposed: Collection[EntityId]) -> set[Need]:
    ends = set(exposed)
    return {need for id, e in ends for need in needs(Surface(used[id], e), ends)}


def _own_names(catalog: Catalog) -> Iterator[str]:
    """What the catalog already calls things, which no symbol should be mistaken for."""
    for entity in catalog["entities"].values():
        yield from entity["relations"]
    for name, capability in catalog["capabilities"].items():
        yield from (name, method_label(capability["entity"], name))
    for named in every_name(catalog):
        yield named["name"]
        if (type := element(named["type"]))["type"] == "union":
            yield from filter(None, (v["constructor"] for v in type["variants"]))
