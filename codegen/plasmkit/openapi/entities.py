"""Finds the entities: which routes are those of rows, and which schemas are their shapes.

A schema is a shape of at most one entity. A second route to the same schema gets an entity
that only groups its methods.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable
from typing import NamedTuple

from .model import Endpoint, Entity
from .replies import WRAPPERS
from .routes import ANY, Route, collections_of, shared, subject, telling
from .shapes import SCALARS, Shape
from .words import Vocabulary, bare_name, words


class _Candidate(NamedTuple):
    """A route that ends in a variable, and the endpoint that best shows its row."""

    route: Route
    own: dict[str, Endpoint]
    model: Endpoint | None

    @property
    def has_get(self) -> bool:
        return self.model is not None and self.model is self.own.get("GET")

    @property
    def is_edited(self) -> bool:
        return any(e.operation.bodies for m, e in self.own.items() if m != "DELETE")


class Entities:
    """`items` and `collections` give the entity of a route.

    The operations whose labels are in `plain` give no entity's rows.
    """

    def __init__(
        self, endpoints: list[Endpoint], vocabulary: Vocabulary, plain: Container[str]
    ) -> None:
        self._vocabulary = vocabulary
        self.all: list[Entity] = []
        self.items: dict[Route, Entity] = {}
        self.collections: dict[Route, Entity] = {}
        self._owner: dict[str, Entity] = {}
        self._by_members: dict[frozenset[str], list[Entity]] = {}
        self.by_noun: dict[tuple[str, ...], list[Entity]] = {}
        self._at: dict[Route, dict[str, Endpoint]] = {}
        self._elsewhere: dict[tuple[str, ...], Endpoint] = {}
        """By noun, a list or a create that shows such a row."""
        usable = (each for each in endpoints if each.operation.label not in plain)
        self._giving = {each for each in usable if each.row_schema is not None}
        weights: Counter[Route] = Counter()
        ends: dict[Route, None] = {}
        for each in sorted(endpoints, key=lambda e: (not e.reads, not e.row.kind)):
            route = each.route
            self._at.setdefault(route, {}).setdefault(each.method, each)
            adds = each.method == "POST" and route[-1:] != (ANY,)
            if each in self._giving and (each.many if each.reads else adds):
                self._elsewhere.setdefault(self.noun(route), each)
            for end in (at + 1 for at, step in enumerate(route) if step == ANY):
                weights[route[:end]] += 1
                if route[end : end + 1] != (ANY,):
                    ends[route[:end]] = None

        def prominence(candidate: _Candidate) -> tuple[int, ...]:
            route = candidate.route
            above = max(weights[route[:end]] for end in range(len(route)))
            return weights[route], len(telling(route)) == 1, above

        candidates = sorted(map(self._candidate, ends), key=prominence, reverse=True)
        for has_get in True, False:
            for candidate in (each for each in candidates if each.has_get == has_get):
                self._consider(candidate)
            for each in endpoints:
                here = self.collections.get(each.route)
                if here and here.sources and each.is_list and each in self._giving:
                    self._give(each, here)
        for each in sorted(endpoints, key=lambda e: (not e.reads, not e.many)):
            if each in self._giving and each.result is None:
                self._give(each, self._result(each))
        for each in endpoints:  # Its schema may have found an entity since.
            if each in self._giving and each.result is None:
                self._give(each, self._owner.get(each.row.models[0]))

    def noun(self, route: Route) -> tuple[str, ...]:
        return self._vocabulary.singular(subject(route))

    def parent(self, route: Route) -> Route | None:
        """The longest item route that this one starts with, which may be itself."""
        starts = (route[:end] for end in range(len(route), 0, -1))
        return next((start for start in starts if start in self.items), None)

    def add(self, entity: Entity) -> Entity:
        self.all.append(entity)
        self.by_noun.setdefault(entity.noun, []).append(entity)
        return entity

    def _candidate(self, route: Route) -> _Candidate:
        own = self._at.get(route, {})
        around = [self._at.get(each, {}) for each in collections_of(route)]
        get, lists = own.get("GET"), [e["GET"] for e in around if "GET" in e]
        is_file = get and get.replies[0].content and not get.operation.reply
        if get and (is_file or get.many or not get.reads or get.row.kind in SCALARS):
            return _Candidate(route, {}, None)
        shown = [get, *(each for each in lists if each.many)]
        shown += [own.get("PATCH"), own.get("PUT"), *(e.get("POST") for e in around)]
        model = next((each for each in shown if each in self._giving), None)
        if model is None and get and (lists or len(own) > 1):
            model = get
        if model is None and own and route.count(ANY) == 1:
            model = self._elsewhere.get(self.noun(route))
        return _Candidate(route, own, model)

    def _consider(self, candidate: _Candidate) -> None:
        route, model = candidate.route, candidate.model
        noun, row = self.noun(route), model.row if model else None
        owners = self._owners(row, noun) if row else []
        if not (owners or candidate.has_get or (row and row.name)):
            alike = self.by_noun.get(noun, ())
            owners = [e for e in alike if row is None or is_like(row, e, True)]
        if owners:
            first = owners[0]
            assert first.item is not None
            is_twin = first.noun == noun and first.item.count(ANY) == route.count(ANY)
            is_top = len(collections_of(route)) == route.count(ANY)
            if not candidate.has_get and candidate.is_edited and is_twin and is_top:
                self._register(first, route)  # Another way to the same rows.
                return
            if "GET" in self._at.get(first.item, {}) and not candidate.has_get:
                return
            if not (candidate.is_edited or self._is_created(route, row)):
                return
        elif model is None and not (candidate.is_edited and len(telling(route)) == 1):
            return
        entity = self.add(Entity(noun, route, _schema_name(row), item=route))
        self._register(entity, route)
        if model in self._giving and model and not self._owned(model.row):
            self._give(model, entity)

    def _owned(self, row: Shape) -> list[Entity]:
        return [self._owner[name] for name in row.models if name in self._owner]

    def _owners(self, row: Shape, noun: tuple[str, ...]) -> list[Entity]:
        """Schemas that have no name may look alike by chance, as `{id, name}` does."""
        alike = [] if row.name else self._by_members.get(frozenset(row.members), [])
        return self._owned(row) or [
            each for each in alike if each.noun == noun or len(row.members) > 5
        ]

    def _is_created(self, route: Route, row: Shape | None) -> bool:
        free = (each for each in collections_of(route) if each not in self.collections)
        posts = filter(None, (self._at.get(each, {}).get("POST") for each in free))
        return any(row and {*each.row.members} == {*row.members} for each in posts)

    def _register(self, entity: Entity, route: Route) -> None:
        self.items[route] = entity
        for collection in collections_of(route):
            if collection not in self.items:
                self.collections.setdefault(collection, entity)

    def _give(self, endpoint: Endpoint, entity: Entity | None) -> None:
        """Make what an endpoint returns a shape of the entity, unless it is another's."""
        row = endpoint.row
        if endpoint.result or entity is None or {*self._owned(row)} - {entity}:
            return
        endpoint.result = entity
        entity.sources.append(endpoint)
        self._owner |= dict.fromkeys(row.models, entity)
        alike = self._by_members.setdefault(frozenset(row.members), [])
        alike += [entity] * (entity not in alike)

    def _result(self, endpoint: Endpoint) -> Entity | None:
        route, row = endpoint.route, endpoint.row
        if owned := self._owned(row):
            return owned[0]
        item = self.items.get(route)
        here = item or self.collections.get(route)
        here = here if here and here.sources else None
        if here and endpoint.method == "GET" and endpoint.many == (item is None):
            return here
        if endpoint.method == "DELETE":
            return None  # Its answer is seldom a row, however much it looks like one.
        noun = self._noun_of_rows(endpoint)
        if owners := self._owners(row, noun):
            return here if here in owners else _nearest(owners, route)
        parent = self.parent(route)
        near = [here, *self.by_noun.get(noun, ())]
        near += self.by_noun.get(bare_name(row.name, loosely=True) or noun, ())
        if parent and (noun == ("child",) or not endpoint.many):
            near.append(self.items[parent])
        # A schema with a name of its own is another thing, unless it is much the same.
        sure = [here, *(() if row.name else self.by_noun.get(noun, ()))]
        alike = [
            each
            for each in near
            if each and is_like(row, each, bool(each.item) and each in sure)
            if not row.name
            or {*words(row.name)} & {*each.noun, *words(each.schema)[-1:]}
        ]
        if alike:
            return here if here in alike else _nearest(alike, route)
        schema = _schema_name(row)
        return self.add(Entity(noun, route, schema)) if endpoint.is_list else None

    def _noun_of_rows(self, endpoint: Endpoint) -> tuple[str, ...]:
        key = words(next((each.path[-1] for each in endpoint.replies if each.path), ""))
        if key and "".join(key) not in WRAPPERS:
            return self._vocabulary.singular(key)
        return self.noun(endpoint.route) if endpoint.many else subject(endpoint.route)


def _schema_name(row: Shape | None) -> str:
    """Empty for a union that has no name, since its first variant's would mislead."""
    return row.name if row and (row.name == row.target or not row.is_union) else ""


def _nearest(entities: Iterable[Entity], route: Route) -> Entity:
    return max(entities, key=lambda e: len(shared(e.item or (), route)))


def is_like(row: Shape, entity: Entity, is_expected: bool) -> bool:
    """Whether a row is a shorter or longer form of the entity's."""
    if not entity.sources:
        return False
    model = entity.sources[0].row.members.keys()
    common = len(row.members.keys() & model)
    if "id" in model and "id" not in row.members:
        return False
    if is_expected:
        return 2 * common >= min(len(row.members), len(model))
    return common > 2 and 3 * common >= 2 * len(row.members)
