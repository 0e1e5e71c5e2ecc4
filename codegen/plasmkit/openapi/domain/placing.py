"""The third pass: whose method each endpoint is, of what kind, and with which variables."""

from __future__ import annotations

from ..words import Vocabulary, pascal, plain, unique, words
from .keys import scope_name
from .model import Endpoint, Entity
from .resources import Resources
from .routes import ANY, READING, VERBS, Route, shared, telling

_ON_AN_ITEM = {"PUT": "update", "PATCH": "update", "DELETE": "delete"}


class Placer:
    def __init__(
        self, resources: Resources, vocabulary: Vocabulary, endpoints: list[Endpoint]
    ) -> None:
        self._resources = resources
        self._vocabulary = vocabulary
        self._named = {entity.name: entity for entity in resources.entities}
        self._collections = dict(resources.collections)
        self._branches = {e.route[:n] for e in endpoints for n in range(len(e.route))}
        self._listed: dict[Route, Entity] = {}
        for each in endpoints:
            if each.reads and each.many and each.result:
                self._listed.setdefault(each.route, each.result)
                if not each.result.item and resources.parent(each.route) is None:
                    self._collections.setdefault(each.route, each.result)

    def place(self, endpoint: Endpoint) -> None:
        route, result = endpoint.route, endpoint.result
        item = self._resources.parent(route)
        endpoint.parent = self._resources.items[item] if item else None
        starts = (route[:end] for end in range(len(route), len(item or ()), -1))
        collection = next((s for s in starts if s in self._collections), None)
        base = collection or item
        owner = self._collections[collection] if collection else endpoint.parent
        if result and self._lives_on_result(endpoint, owner, base == item == route):
            if owner is not result or (base == item and endpoint.many):
                owner, base = result, None
        elif owner is None:
            owner, base = self._group(endpoint)
        assert owner is not None
        endpoint.home, endpoint.tail = owner, route[len(base or ()) :]
        endpoint.keyed = item is not None and base == item and owner is endpoint.parent
        endpoint.kind = self._kind(endpoint, base is not None and not endpoint.tail)
        self._name_variables(endpoint)

    def _lives_on_result(
        self, endpoint: Endpoint, owner: Entity | None, on_item: bool
    ) -> bool:
        result = endpoint.result
        assert result is not None
        if on_item and not endpoint.many:
            return False
        if endpoint.reads:
            by_key = endpoint.route[-1:] == (ANY,) or owner is None
            return endpoint.many or (by_key and result.item is not None)
        return self._creates(endpoint)

    def _creates(self, endpoint: Endpoint) -> bool:
        """Whether it posts a new row to a list that is named after such rows."""
        result, route = endpoint.result, endpoint.route
        if endpoint.method != "POST" or endpoint.many or route[-1:] == (ANY,):
            return False
        if result is None or self._resources.collections.get(route) is result:
            return self._resources.collections.get(route) is not None
        noun = self._resources.noun(route)
        named = noun in (result.noun, words(result.name)[-len(noun) :])
        return named and (result.item is not None or self._listed.get(route) is result)

    def _group(self, endpoint: Endpoint) -> tuple[Entity, Route]:
        """An entity for what belongs to none, named after a step of the route."""
        route = endpoint.route
        ends = [at + 1 for at, step in enumerate(route) if telling((step,))]
        free = [end for end in ends if ANY not in route[:end]] or ends
        for end in free[:-1]:  # `/user/blocks` belongs with users, if there are any.
            one = pascal(self._vocabulary.singular(telling(route[:end])[-1]))
            if one in self._named and self._named[one].item:
                return self._named[one], route[:end]
        if len(free) > 1 and free[-1] == len(route):
            last, before = telling(route[-1:])[0], telling(route[: free[-2]])[-1]
            is_thing = route in self._branches or before == ("my",)
            if last[0] in VERBS or not is_thing:
                free.pop()
        base = route[: free[-1]] if free else ()
        noun = (telling(base) or [()])[-1]
        if len(noun) > 1 and noun[0] in VERBS:  # As in `/createUser`.
            base, noun = base[:-1], noun[1:]
        noun = noun or words(next(iter(endpoint.operation.tags), "")) or ("root",)
        one = pascal(self._vocabulary.singular(noun))
        found = self._named.get(one) or self._named.get(pascal(noun))
        if found is None:
            name = unique([plain(pascal(noun))], self._named, "")
            found = self._resources.add(Entity([name], noun, name=name))
        self._named.setdefault(pascal(noun), found)
        return found, base

    def _kind(self, endpoint: Endpoint, on_own_route: bool) -> str:
        if endpoint.reads and endpoint.many:
            last = (telling(endpoint.route) or [()])[-1]
            return "search" if "search" in last else "query"
        if endpoint.reads:
            takes_id = endpoint.keyed or endpoint.route[-1:] == (ANY,)
            return "get" if takes_id or self._asks_for_id(endpoint) else "singleton"
        if endpoint.keyed:
            return (
                _ON_AN_ITEM.get(endpoint.method, "action") if on_own_route else "action"
            )
        is_own = endpoint.result in (endpoint.home, None)
        return "create" if is_own and self._creates(endpoint) else "action"

    def _asks_for_id(self, endpoint: Endpoint) -> bool:
        """Whether the query holds the key, as in `/track.get?track_id=7`."""
        home = endpoint.home
        if home is None or home is not endpoint.result or home.item or not home.key:
            return False
        required = [each for each in endpoint.operation.parameters if each.required]
        said = {word for step in telling(endpoint.tail) for word in step}
        names = [each.name for each in required if each.location == "query"]
        endpoint.keyed = (
            said <= READING | {"info"}
            and len(required) == 1
            and (names == [home.key[0].name])
        )
        return endpoint.keyed

    def _name_variables(self, endpoint: Endpoint) -> None:
        """Where a variable is a part of the result's key, it has that part's name."""
        home, result = endpoint.home, endpoint.result
        assert home is not None
        ours = []
        if result and result.item and len(result.key) > 1:
            ours = result.key[: shared(result.item, endpoint.route).count(ANY)]
        if endpoint.keyed and home.item:
            differ = any(a.name != b.name for a, b in zip(ours, home.key, strict=False))
            endpoint.keyed = not differ
        parts = home.key if endpoint.keyed and home.item else ours
        reserved = {part.name for part in parts} | {"input"}
        reserved |= {"id"} if endpoint.keyed and len(home.key) == 1 else set()
        in_path = [p for p in endpoint.operation.parameters if p.location == "path"]
        for index, parameter in enumerate(in_path):
            keyword = scope_name(self._resources, endpoint, index)
            if index == len(in_path) - 1 and endpoint.route[-1:] == (ANY,):
                own = plain("_".join(words(parameter.name)))
                keyword = keyword if endpoint.keyed else own
            if endpoint.keyed and index < len(parts):
                keyword = parts[index].keyword or keyword
            keyword = unique([keyword], endpoint.keywords)
            taken = reserved.union(endpoint.variables)
            name = parts[index].name if index < len(parts) else None
            endpoint.variables.append(
                name or unique([keyword, f"path_{keyword}"], taken)
            )
            endpoint.keywords.append(keyword)
