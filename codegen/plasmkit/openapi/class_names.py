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
from .class_lines import IDS, ROWS, id_line, pin_names, sent_types, type_lines
from .model import Endpoint, Entity
from .names_file import ENTITY, INPUT, Names, entity_schema, type_key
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
    for at, marks in (_whole, _own_key), (entity_schema, _schemas), (_route, _routes):
        free = {at(key): key for key in reversed(lines) if key not in found.values()}
        for entity in sorted(entities, key=lambda e: (not e.sources, not e.item)):
            keys = (free.pop(each) for each in marks(entity) if each in free)
            if entity not in found and (key := next(keys, None)):
                found[entity] = key
    # One that only groups methods may be found by a tag in one version, and a path in another.
    free = {names.kept[key]: key for key in lines if key not in found.values()}
    for entity in (each for each in entities if not (each in found or each.sources)):
        key = free.get(entity.name, "")
        if key and (not entity.route or _route(key) == _spelt(())):
            found[entity] = free.pop(entity.name)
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


def keep_class_names(
    catalog: Catalog,
    endpoints: Sequence[Endpoint],
    schemas: Mapping[str, str],
    names: Names,
) -> dict[str, str]:
    """The catalog's `x-class-names`. `schemas` has the key of each schema's line."""
    usual, types = emitted.Names(catalog), catalog["types"]
    entities = {
        name: key for key, name in names.given.items() if key.startswith(ENTITY)
    }
    roots = {"_".join(each.dotted): each.operation.label for each in endpoints}
    roots |= schemas
    keys: dict[str, str] = {}
    wishes: dict[str, list[str]] = {}

    def wish(slot: str, key: str, *choices: str) -> None:
        keys[slot] = key = unique([key], wishes, " #")
        wishes[key] = list(choices)

    for name, (key, steps) in type_lines(catalog, usual, roots).items():
        keys[f"type {name}"], origin = key, types[name]["origin"]
        if "schema" not in origin:
            is_titled = usual.types[name] == origin.get("title")
            place = class_name(names.spelt(roots.get(origin["root"], "")), *steps)
            wishes[key] = [usual.types[name]] * is_titled + [place]
    given = names.models(wishes)

    wishes = {}
    for entity in usual.id_types:
        key = id_line(catalog, entity, entities[entity], names.kept)
        wish(f"id {entity}", key, class_name(entity, "Id"), class_name(entity, "Key"))
    for entity in usual.row_types:
        if catalog["entities"][entity].get("shapes", [])[1:]:
            key = type_key(entities[entity], ROWS)
            wish(f"rows {entity}", key, class_name("Any", entity))
    sent = sent_types(catalog, usual)
    for name in sent:
        key, suffix = keys[f"type {name}"], emitted.input_suffix(types[name])
        wish(f"input {name}", type_key(key, INPUT), names.spelt(key) + suffix)
    given |= names.models(wishes)

    wanted = {slot: given.get(key) or names.spelt(key) for slot, key in keys.items()}
    fixed, built = pin_names(catalog, usual, sent, wanted)
    rows = {e: built[f"rows {e}"] for e in usual.row_types}
    fixed |= _aliases(rows, endpoints, names, {*keys.values()})
    return dict(sorted(fixed.items()))


def _aliases(
    rows: Mapping[str, str], endpoints: Sequence[Endpoint], names: Names, used: set[str]
) -> dict[str, str]:
    """Keep the names of an entity whose routes are still there, but which lost its rows.

    Its id type becomes the plain type, and its union that of the entity with those rows.
    """
    by_route = {_spelt(e.route): e.result for e in endpoints if e.method == "GET"}
    routes = {_spelt(e.route[:n]) for e in endpoints for n in range(len(e.route) + 1)}
    by_schema = {s: e.result for e in endpoints if e.result for s in _schemas(e.result)}
    found = {}
    for line in (key for key in names.kept if key.startswith(ENTITY)):
        heir = by_schema.get(entity_schema(line)) or by_route.get(_route(line))
        targets = {step: scalar for scalar, step in IDS.items()}
        targets[ROWS] = rows.get(heir.name, "") if heir else ""
        for step, target in targets.items() if _route(line) in routes else ():
            if (
                target
                and (key := type_key(line, step)) in names.kept
                and key not in used
            ):
                found[f"alias {names.spelt(key)}"] = target
    return found
