"""Keeps the names of entities, and of the classes that are no schema's, in `names.yaml`.

Those classes are inline types, the plain forms of arguments, id types and unions of shapes.
Where a kept name is not the one that a build would choose, the catalog's `x-class-names`
says so.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..emit import names as emitted
from ..emit.identifiers import class_name
from ..ir.graph import reachable
from .model import Endpoint, Entity
from .names_file import ENTITY, INPUT, Names, type_key
from .routes import Route, collections_of
from .words import unique

if TYPE_CHECKING:
    from ..ir.catalog import Catalog


def keep_entity_names(
    entities: Sequence[Entity], names: Names, wishes: Callable[[Entity], list[str]]
) -> None:
    """Give each entity the name on its line, and add lines for those that have none.

    Inference may find an entity at another route in another version of a document. So a
    line has a route and a schema, and either is enough.
    """
    lines = [key for key in names.kept if key.startswith(ENTITY)]
    found: dict[Entity, str] = {}
    for at, marks in (_whole, _own_key), (_schema, _schemas), (_route, _routes):
        free = {at(key): key for key in reversed(lines) if key not in found.values()}
        for entity in sorted(entities, key=lambda e: (not e.sources, not e.item)):
            keys = (free.pop(each) for each in marks(entity) if each in free)
            if entity not in found and (key := next(keys, None)):
                found[entity] = key
    taken = {*lines}
    for entity in (each for each in entities if each not in found):
        taken.add(key := unique(_own_key(entity), taken, " #"))
        found[entity] = key
    given = names.entities({found[each]: wishes(each) for each in entities})
    for entity in entities:
        entity.name = given[found[entity]]


def _spelt(route: Route) -> str:
    return "/" + "/".join(route).replace(" ", "")


def _own_key(entity: Entity) -> list[str]:
    """An entity with no route of its own is known by its noun."""
    route = entity.item or entity.route
    schema = next(_schemas(entity), "" if route else f"({' '.join(entity.noun)})")
    return [f"{ENTITY}{_spelt(route)} {schema}".rstrip()]


def _schemas(entity: Entity) -> Iterator[str]:
    rows = (each.row for each in entity.sources if each.row.name)
    return (name for row in rows for name in (row.name, *row.models))


def _routes(entity: Entity) -> list[str]:
    own = [entity.item, *collections_of(entity.item)] if entity.item else []
    own += [entity.route, *(each.route for each in entity.sources)]
    return [_spelt(route) for route in (*own, (*entity.route, "{}")) if route]


def _whole(key: str) -> str:
    return key


def _route(key: str) -> str:
    return key.split(" ")[1]


def _schema(key: str) -> str:
    return "".join(key.split(" ", 2)[2:])


def keep_class_names(
    catalog: Catalog,
    endpoints: Sequence[Endpoint],
    schemas: Mapping[str, str],
    names: Names,
) -> dict[str, str]:
    """The catalog's `x-class-names`. `schemas` has the key of each schema's line."""
    usual, types = emitted.Names(catalog), catalog["types"]
    entities = {name: key for key, name in names.given.items() if key.startswith(ENTITY)}
    roots = {"_".join(each.dotted): each.operation.label for each in endpoints}
    roots |= schemas
    keys: dict[str, str] = {}
    wishes: dict[str, list[str]] = {}

    def wish(slot: str, key: str, *choices: str) -> None:
        keys[slot] = key = unique([key], wishes, " #")
        wishes[key] = list(choices)

    for name in sorted(usual.types):
        origin = types[name]["origin"]
        root, steps = roots.get(origin["root"], ""), origin["words"]
        if "schema" in origin:
            keys[f"type {name}"] = root
            continue
        steps = steps[bool(root) :]
        is_titled = usual.types[name] == origin.get("title")
        place = class_name(names.spelt(root), *steps)
        choices = [usual.types[name]] * is_titled + [place]
        wish(f"type {name}", type_key(root, *steps), *choices)
    given = names.models(wishes)

    wishes = {}
    for entity in usual.id_types:
        choices = [class_name(entity, "Id"), class_name(entity, "Key")]
        wish(f"id {entity}", type_key(entities[entity], "(id)"), *choices)
    for entity in usual.row_types:
        if catalog["entities"][entity].get("shapes", [])[1:]:
            key = type_key(entities[entity], "(rows)")
            wish(f"rows {entity}", key, class_name("Any", entity))
    sent = [n for n in _sent(catalog) if n in usual.types]
    for name in sent:
        key, suffix = keys[f"type {name}"], emitted.input_suffix(types[name])
        wish(f"input {name}", type_key(key, INPUT), names.spelt(key) + suffix)
    given |= names.models(wishes)

    wanted = {slot: given.get(key) or names.spelt(key) for slot, key in keys.items()}
    fixed: dict[str, str] = {}
    while True:  # A name that is fixed may free or take another's usual name.
        usual.claim_input_types(sent)
        tables = {"type": usual.types, "input": usual.input_types}
        tables |= {"id": usual.id_types, "rows": usual.row_types}
        built = {f"{k} {n}": table[n] for k, table in tables.items() for n in table}
        wrong = {s: n for s, n in wanted.items() if built[s] != n and s not in fixed}
        if not wrong:
            return dict(sorted(fixed.items()))
        fixed |= wrong
        usual = emitted.Names({**catalog, "class_names": fixed})


def _sent(catalog: Catalog) -> list[str]:
    """The named types that arguments can hold, and those that they inherit from."""
    types = catalog["types"]
    found = reachable(emitted.types_sent(catalog), types)
    for name in found:
        type = types[name]
        bases = type.get("bases", []) if type["type"] == "object" else []
        found += (base for base in bases if base not in found)
    return found
