"""Assigns the symbols `e#`, `m#`, `r#`, `v#` and `p#`. The table is append-only."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..ir.json_types import innermost, input_members, input_variants, is_document
from ..lang.check.reads import open_arguments
from ..lang.scope import EntityId, Scope, Symbols
from ..lang.spelling import method_label
from ..lang.surface import Surface

if TYPE_CHECKING:
    from ..ir.catalog import Catalog

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Capability
    from ..ir.catalog import Catalog, Field, Relation
    from ..ir.types import Member, ValueType, Variant

    Named: TypeAlias = Argument | Field | Member


class SymbolKey(NamedTuple):
    """Identifies what a symbol stands for. New symbols are numbered in sorted order."""

    letter: str
    catalog: str
    parts: tuple[str, ...]

    @property
    def key(self) -> str:
        """Stored with its symbol, so the form of `parts` must never change."""
        return json.dumps([self.letter, *self.parts], separators=(",", ":"))


def entity_key(entity: EntityId) -> SymbolKey:
    return SymbolKey("e", entity[0], (entity[1],))


def method_key(catalog: str, capability: Capability) -> SymbolKey:
    entity, name = capability["entity"], capability["name"]
    return SymbolKey("m", catalog, (entity, method_label(entity, name), name))


def relation_key(entity: EntityId, relation: str) -> SymbolKey:
    return SymbolKey("r", entity[0], (entity[1], relation))


def type_key(catalog: str, type: ValueType) -> SymbolKey:
    if "name" in type:
        return SymbolKey("v", catalog, (type["name"], ""))
    # A type that is written in place has no name, so its content tells it apart.
    digest = hashlib.sha256(json.dumps(type, sort_keys=True).encode()).hexdigest()
    return SymbolKey("v", catalog, ("", digest[:16]))


def name_key(catalog: str, named: Named) -> SymbolKey:
    return SymbolKey(
        "p", catalog, (*type_key(catalog, named["type"]).parts, named["name"])
    )


def keys_for(surface: Surface, exposed: Collection[EntityId]) -> Iterator[SymbolKey]:
    """Everything that the entity's rows may write a symbol for, with repeats."""
    id = surface.id[0]
    yield entity_key(surface.id)
    yield from (method_key(id, capability) for capability in surface.capabilities)
    names = list(_own_names(surface))
    for relation in taught_relations(surface, exposed):
        yield relation_key(surface.id, relation["name"])
        names += relation_arguments(surface, relation)
    for named in _with_members(names):
        yield name_key(id, named)
        yield from (type_key(id, type) for type in _defined(named["type"]))


def taught_relations(surface: Surface, exposed: Collection[EntityId]) -> list[Relation]:
    """Those that can be followed, to an exposed entity."""
    return [
        relation
        for relation in surface.entity["relations"].values()
        if relation["link"] and (surface.id[0], relation["target"]) in exposed
    ]


def relation_arguments(surface: Surface, relation: Relation) -> list[Argument]:
    target = Surface(surface.catalog, relation["target"])
    return taught_arguments(open_arguments(surface, target, relation).values())


def taught_arguments(arguments: Collection[Argument]) -> list[Argument]:
    """All but an open input, whose members are written as arguments themselves."""
    return [a for a in arguments if a["origin"] != "open" or a["required"]]


def members_of(variant: Variant) -> list[Member]:
    """Without the tag, which the choice of variant gives."""
    return [m for m in input_members(variant) if m["path"] != [variant["tag_field"]]]


def every_name(catalog: Catalog) -> Iterator[Named]:
    """Each field, argument and member in the catalog."""
    for name, entity in catalog["entities"].items():
        if "derived" not in entity:
            yield from _with_members(list(_own_names(Surface(catalog, name))))


def has_own_rows(type: ValueType) -> bool:
    """Whether it is an `input_type`'s object or union, whose members get symbols."""
    return type["type"] in ("object", "union") and not is_document(type)


def _defined(type: ValueType) -> list[ValueType]:
    """The type, and its element if that has rows of its own."""
    inner = innermost(type)
    return [type, inner] if has_own_rows(inner) else [type]


def _own_names(surface: Surface) -> Iterator[Named]:
    yield from surface.entity["fields"].values()
    for capability in surface.capabilities:
        yield from taught_arguments(capability["arguments"])


def _with_members(names: Collection[Named]) -> Iterator[Named]:
    for named in names:
        yield named
        type = innermost(named["type"])
        if type["type"] == "object" and has_own_rows(type):
            yield from _with_members(type["members"])
        for variant in input_variants(type):
            yield from _with_members(members_of(variant))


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
    """Returns the new symbols that teaching `exposed` needs, whatever its order.

    Numbering continues after all of `known`, even symbols of catalogs that have since
    changed.
    """
    used = _used(catalogs, exposed)
    new = _needed(used, exposed) - live(known, used).keys()
    if not new:
        return []
    taken = {name for catalog in used.values() for name in _catalog_names(catalog)}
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
        Symbol(f"e{n}", entity[0], catalogs[entity[0]]["hash"], entity_key(entity).key)
        for n, entity in enumerate(first, 1)
    ]
    every = list(Scope(catalogs.values()).entities())
    return known + assign(known, catalogs, every), every


def scope_for(
    known: Sequence[Symbol],
    catalogs: Mapping[str, Catalog],
    exposed: Collection[EntityId],
    *,
    symbols: bool = False,
) -> Scope:
    """The scope of a session. It holds no retired symbol, and no other catalog.

    `symbols` says that its table is written in symbols rather than names.
    """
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
    meanings = Symbols(entities, methods, names, relations, taught=symbols)
    return Scope(used.values(), meanings, exposed)


def live(
    known: Sequence[Symbol], catalogs: Mapping[str, Catalog]
) -> dict[SymbolKey, str]:
    """The symbol of each thing in `catalogs` as they are now."""
    found = {}
    for name, id, hash, key in known:
        if id in catalogs and catalogs[id]["hash"] == hash:
            letter, *parts = json.loads(key)
            found[SymbolKey(letter, id, tuple(parts))] = name
    return found


def _used(
    catalogs: Mapping[str, Catalog], exposed: Collection[EntityId]
) -> dict[str, Catalog]:
    return {id: catalogs[id] for id in sorted({id for id, _ in exposed})}


def _needed(
    used: Mapping[str, Catalog], exposed: Collection[EntityId]
) -> set[SymbolKey]:
    ends = set(exposed)
    return {need for id, e in ends for need in keys_for(Surface(used[id], e), ends)}


def _catalog_names(catalog: Catalog) -> Iterator[str]:
    """What the catalog already calls things, which no symbol should be mistaken for."""
    for entity in catalog["entities"].values():
        yield from entity["relations"]
    for name, capability in catalog["capabilities"].items():
        yield from (name, method_label(capability["entity"], name))
    for named in every_name(catalog):
        yield named["name"]
        variants = input_variants(innermost(named["type"]))
        yield from filter(None, (v.get("constructor") for v in variants))
