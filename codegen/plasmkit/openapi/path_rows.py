"""Finds the rows that can be given for the variables of each operation's path.

A row fills only the variables that it holds. Where two paths make rows of one schema, each
refuses the other's, since the same id may mean another row there.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import cache, partial

from .entities import Entities, is_like
from .keys import ID_KINDS, KeyFinder, fits, scope_name
from .model import Endpoint, Entity, PathRow
from .operations import Parameter
from .routes import ANY, Route, collections_of, shared, telling
from .shapes import Shapes
from .words import bare_name, plain, squash, without_variables, words


def find_path_rows(
    shapes: Shapes, entities: Entities, endpoints: list[Endpoint]
) -> None:
    finder = _RowFinder(shapes, entities, endpoints)
    for each in endpoints:
        each.path_rows = finder.find(each)


class _RowFinder:
    """An item is the start of a route up to a variable, as `/farms/{}` is."""

    def __init__(
        self, shapes: Shapes, entities: Entities, endpoints: list[Endpoint]
    ) -> None:
        self._shapes, self._entities = shapes, entities
        self._keys = cache(partial(KeyFinder, shapes, entities))
        self._members, self._fields = cache(Entity.members), cache(_fields_by_path)
        self._excluded, self._keywords = cache(self._paths_of_others), cache(_keywords)
        self._found: dict[Hashable, tuple[list[PathRow], list[PathRow]]] = {}
        """By an item and its variables, the rows for them and those rows' relatives."""
        self._at: dict[Route, list[Endpoint]] = {}
        self._below: dict[Route, list[Endpoint]] = {}
        for each in sorted(endpoints, key=lambda e: not e.reads):
            self._at.setdefault(each.route, []).append(each)
            self._below.setdefault(each.route[:-1], []).append(each)
        items = dict.fromkeys(i for e in endpoints for i in self._items(e.route))
        self._owners = {item: owner for item in items if (owner := self._owner(item))}
        self._top = [
            each
            for each in entities.all
            if each.item and each.key and len(telling(each.item)) == 1
            if len(collections_of(each.item)) == len(each.key)
        ]
        self._families = {top: self._family(top) for top in self._top}

    def find(self, endpoint: Endpoint) -> list[PathRow]:
        """Where an entity is there twice, its row without a keyword means the first."""
        variables = [p for p in endpoint.operation.parameters if p.location == "path"]
        if len(variables) != endpoint.route.count(ANY):
            return []
        rows: list[PathRow] = []
        relatives: list[PathRow] = []
        items, asked = self._items(endpoint.route), tuple[Hashable, ...]()
        for item, each in zip(_starts(endpoint.route), variables, strict=True):
            # Most routes start as many others do.
            asked += ((each.name, each.description, self._shapes.of(each.schema)),)
            if (key := (item, item in items, asked)) not in self._found:
                by_route = self._by_route(endpoint, item) if item in items else None
                by_name = self._by_name(variables[: len(asked)], item)
                own = [row for row in (by_route, by_name) if row]
                self._found[key] = own, [r for row in own for r in self._relatives(row)]
            rows += self._found[key][0]
            relatives += self._found[key][1]
        distinct: dict[tuple[Entity, int], PathRow] = {}
        for row in rows + relatives:
            distinct.setdefault((row.entity, len(row.fields)), row)
        return list(distinct.values())

    def _items(self, route: Route) -> list[Route]:
        """The `{owner}` of `{owner}/{repo}` ends none."""
        return [
            each
            for each in _starts(route)
            if route[len(each) :][:1] != (ANY,) or each in self._entities.items
        ]

    def _owner(self, item: Route) -> Entity | None:
        """The entity of an item, going by what it, its list or its actions return."""
        entity = self._entities.items.get(item)
        if entity and entity.sources:
            return entity
        noun = self._entities.noun(item)
        acted = (e.result for e in self._below.get(item, ()) if not e.many)
        results = [each.result for each in self._giving(item)]
        results += [each for each in acted if each and each.noun == noun]
        return next(iter(results), None)

    def _giving(self, item: Route) -> list[Endpoint]:
        """The operations on an item and on its collection that return its rows."""
        own = [e for e in self._at.get(item, ()) if not e.many]
        around = [e for each in collections_of(item) for e in self._at.get(each, ())]
        around = [e for e in around if (e.many if e.reads else e.method == "POST")]
        return [each for each in own + around if each.result]

    def _by_route(self, endpoint: Endpoint, item: Route) -> PathRow | None:
        entity = self._owners.get(item)
        if entity is None:
            return None
        count, key = item.count(ANY), entity.key
        last = endpoint.operation.parameters[count - 1]
        is_its_own = self._entities.items.get(item) is entity and len(key) == count
        parents: list[str | None] = [part.name for part in key[:-1]]
        if not is_its_own:
            parents = self._parents(endpoint, item, entity)
        part = self._keys(entity).own(last, self._shapes.of(last.schema), parents)
        own = self._fields(entity).get(part.path) if part and part.path else None
        # Beside `/users/{username}`, only a name such as `{user_id}` means another member.
        is_renamed = squash(last.name) != squash(key[-1].keyword or "") if key else True
        if is_its_own and not (is_renamed and own and words(last.name)[-1:] == (own,)):
            own = key[-1].name
        return PathRow(entity, [*parents, own], self._excluded(item)) if own else None

    def _parents(
        self, endpoint: Endpoint, item: Route, entity: Entity
    ) -> list[str | None]:
        """The field, if any, for each variable but the last of a second path to some rows."""
        common, count = shared(entity.item or (), item).count(ANY), item.count(ANY)
        if entity.item and shared(entity.item, item) == entity.item:
            return [None] * (count - 1)  # The parents are those of another such row.
        fields: list[str | None] = [part.name for part in entity.key[:common]]
        members = self._members(entity)
        names = {squash(name): name for name in members if plain(name) == name}
        parts = {squash(p.keyword or ""): p.name for p in entity.key[:-1] if p.path}
        for index in range(len(fields), count - 1):
            keyword = squash(scope_name(self._entities, endpoint, index))
            wanted = self._shapes.of(endpoint.operation.parameters[index].schema)
            member = members.get(names.get(keyword, ""))
            # A member that is either an id or the whole parent counts when it is an id.
            is_held = member and (member.kind == "mixed" or fits(member, wanted))
            fields.append(parts.get(keyword, names[keyword] if is_held else None))
        return fields[: count - 1]

    def _by_name(self, variables: list[Parameter], item: Route) -> PathRow | None:
        """`{username}` and `{owner}/{repo}` mean a top-level row wherever they stand."""
        names = [squash(each.name) for each in variables]
        wanted, here = self._shapes.of(variables[-1].schema), self._owners.get(item)
        found = []
        for entity in self._top:
            # The `{hook_id}` of a project's own hooks is not that of `/hooks/{hook_id}`.
            if here and here is not entity and here.noun[-1:] == entity.noun[-1:]:
                continue
            noun, keywords = "".join(entity.noun), self._keywords(entity)
            id = self._members(entity).get("id")
            fields: list[str | None] = []
            if names[-len(keywords) :] == keywords and _is_specific(keywords, noun):
                fields = [part.name for part in entity.key]
            elif names[-1] == f"{noun}id" and id and fits(id, wanted):
                fields = ["id"]
            if fields:
                parents: list[str | None] = [None] * (len(names) - len(fields))
                found.append(PathRow(entity, parents + fields, []))
        return found[0] if len(found) == 1 else None

    def _family(self, top: Entity) -> list[Entity]:
        """It and the entities that show the same things, as a team's repositories do.

        An id does not tell that, so only a key such as a login has a family.
        """
        if any(not p.path or words(p.name)[-1:] == ("id",) for p in top.key):
            return []
        keywords = _keywords(top)
        is_specific = _is_specific(keywords, "".join(top.noun))
        return [
            each
            for each in self._entities.all
            if each.sources and is_like(each.sources[0].row, top, False)
            if all(part.path in self._fields(each) for part in top.key)
            if is_specific
            and (
                _are_namesakes(each, top)
                or _keywords(each)[-len(keywords) :] == keywords
            )
        ]

    def _relatives(self, row: PathRow) -> Iterator[PathRow]:
        """The same for the rest of its entity's family."""
        paths = {name: path for path, name in self._fields(row.entity).items()}
        own = paths.get(row.fields[-1] or "")
        for top, family in self._families.items():
            for other in family if own and row.entity in family else ():
                # A member's `id` need not be the user's, as its `login` is.
                if own == top.key[-1].path or _are_namesakes(other, row.entity):
                    known = self._fields(other)
                    fields = [known.get(paths.get(f or "", ())) for f in row.fields]
                    yield from [PathRow(other, fields, row.excluded)] * bool(fields[-1])

    def _paths_of_others(self, item: Route) -> list[str]:
        """The paths that have rows of their own, with the same shape as an item's."""
        entity = self._owners[item]
        others = (each for each, owner in self._owners.items() if owner is entity)
        paths = (
            without_variables(each.operation.route).partition(" ")[2]
            for other in others
            if self._are_apart(item, other, entity)
            for each in self._giving(other)
        )
        return sorted({re.split("[?#]", path)[0] for path in paths})

    def _are_apart(self, first: Route, second: Route, entity: Entity) -> bool:
        """Whether rows are made at both items, and neither is a view of the other's."""
        short, long = sorted((first, second), key=lambda r: (len(telling(r)), len(r)))
        if shared(short, long) == short:
            return False
        if not (self._makes_rows(short, entity) and self._makes_rows(long, entity)):
            return False
        ours, theirs = (
            [self._entities.noun(each) for each in self._items(route)[:-1]]
            for route in (short, long)
        )
        if not {*telling(short)} <= {*telling(long)}:
            # Below one parent, numbers and names recur, but ids that are text do not.
            own = entity.key[-1:]
            is_opaque = [(p.name, p.shape.kind) for p in own] == [("id", "string")]
            return ours != theirs or not is_opaque
        # A subscription that names its customer is the same one below `/customers/{}`.
        parents = tuple("".join(noun) for noun in theirs if noun not in ours)
        names = map(squash, self._members(entity))
        return bool(parents) and not any(name.startswith(parents) for name in names)

    def _makes_rows(self, item: Route, entity: Entity) -> bool:
        """Whether a row is posted to its collection, or is read and edited at it."""
        if (
            entity.item
            and entity.item != item
            and shared(entity.item, item) == entity.item
        ):
            return False  # It links one row to another.
        giving, own = self._giving(item), self._at.get(item, ())
        if any(not (e.reads or e.many) and e.route != item for e in giving):
            return True
        edits = (e.operation.bodies for e in own if e.method in ("PUT", "PATCH"))
        return any(edits) and any(each.reads and each.result for each in own)


def _starts(route: Route) -> list[Route]:
    """Each start of a route that ends in a variable, shortest first."""
    return [route[: at + 1] for at, step in enumerate(route) if step == ANY]


def _fields_by_path(entity: Entity) -> dict[tuple[str, ...], str]:
    """The fields that are in an entity's rows and can go in a path."""
    members = entity.members().items()
    fields: dict[tuple[str, ...], str] = {
        (name,): name
        for name, m in members
        if m.kind in ID_KINDS and plain(name) == name
    }
    return fields | {part.path: part.name for part in entity.key if part.path}


def _keywords(entity: Entity) -> list[str]:
    return [squash(part.keyword or "") for part in entity.key]


def _is_specific(keywords: list[str], noun: str) -> bool:
    """Whether a key's variables say whose they are, as `{id}` and `{name}` do not."""
    return any(
        len(each) > 2 and (each.startswith(noun) or noun.startswith(each))
        for each in keywords
    )


def _are_namesakes(first: Entity, second: Entity) -> bool:
    """As `FullRepository` and `TeamRepository` are, or `Org` and `OrgSimple`."""
    names = [bare_name(e.schema or e.name, loosely=True)[-1:] for e in (first, second)]
    return names[0] == names[1]
