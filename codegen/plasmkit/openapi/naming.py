"""Names what programs and tools see: entities, capabilities, arguments and relations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise, takewhile

from .class_names import keep_entity_names
from .document import Node
from .entities import Entities
from .keys import scope_name
from .model import Endpoint, Entity, Relation
from .names_file import Names
from .routes import ANY, READING, VERBS, Route, collections_of, subject, telling
from .words import (
    Vocabulary,
    bare_name,
    pascal,
    plain,
    unique,
    without_variables,
    words,
)

_ON_AN_ITEM = {"PUT": "update", "PATCH": "update", "DELETE": "delete"}
_BY_METHOD = {"PUT": "set", "PATCH": "update", "QUERY": "query"}
_PLAINER = {"edit": "update", "modify": "update", "change": "update"}
_OF_A_CALL = {"create", "update", "post", "describe", *READING} - {"search", "filter"}
_READING_VERBS = ("check", "download", "validate", "translate", "contains", "search")
_OF_ONE_ROW = (("update",), ("delete",), ("set",))
_Words = tuple[str, ...]


def name_entities(entities: list[Entity], vocabulary: Vocabulary) -> None:
    """Those with a route and rows of their own, and no parent, have the first choice."""
    taken: set[str] = set()
    pairs = [(each, _entity_names(each, vocabulary)) for each in entities]
    pairs.sort(key=lambda p: (not p[0].item, not p[0].sources, len(p[1]) > 2))
    for entity, wishes in pairs:
        folded = {wish.lower(): wish for wish in reversed(wishes)}
        taken.add(name := unique((wish.lower() for wish in wishes), taken, ""))
        entity.name = folded.get(name) or wishes[0] + name[len(wishes[0]) :]


def _entity_names(entity: Entity, vocabulary: Vocabulary) -> list[str]:
    """The schema's name or the path's noun, then that with a parent's noun before it."""
    noun, route, own = entity.noun, entity.route, bare_name(entity.schema)
    is_a_call = len(own) > 1 and own[0] in _OF_A_CALL - {*noun}  # `GetParcelById`
    whole = words(entity.schema.rpartition(".")[2])
    if not own or is_a_call or noun in (whole, bare_name(entity.schema, loosely=True)):
        own = noun or own or ("item",)
    scopes = [vocabulary.singular(step) for step in reversed(telling(route))]
    names = [scope + own for scope in scopes if not set(scope) <= {*noun, *own}]
    if route.count(ANY) == len(collections_of(route)):
        names.reverse()  # `/admin/actions/runners` is the admin's.
    last = (*own, "by", "key") if entity.item else max((*own, "item"), whole, key=len)
    return [plain(pascal(each)) for each in (own, *names[:3], last)]


def name_capabilities(
    entities: Entities,
    vocabulary: Vocabulary,
    endpoints: list[Endpoint],
    earlier: Mapping[str, Node],
    kept: Names,
) -> None:
    """A route keeps its earlier name. Then the plainest of each kind has the first choice."""
    placer = _Placer(entities, vocabulary, endpoints)
    homes = [(placer.place(each), each) for each in endpoints]
    # Only now, so that what `names.yaml` calls an entity never decides what belongs to it.
    used = {each for e in endpoints for each in (e.home, e.result)}
    keep_entity_names(
        [each for each in entities.all if each in used],
        kept,
        lambda entity: [entity.name, *_entity_names(entity, vocabulary)],
    )
    taken = _keep_names(endpoints, earlier)
    for home, endpoint in sorted(homes, key=lambda pair: _rank(*pair)):
        if endpoint.name:
            continue
        wishes = _capability_names(home, endpoint, vocabulary)
        names = (plain("_".join((*words(home.name), *each))) for each in wishes if each)
        endpoint.name = unique(names, taken)
        taken.add(endpoint.name)
    _name_relations(endpoints)


def _keep_names(endpoints: list[Endpoint], earlier: Mapping[str, Node]) -> set[str]:
    """The names that no other route may have, since an overlay patches by name."""
    left = dict(earlier)
    for form in str, without_variables:
        routes = {form(route): route for route in left}
        for each in endpoints:
            if not each.name and (route := routes.pop(form(each.operation.route), "")):
                each.name = left.pop(route)["name"]
    gone = {each["name"] for each in left.values() if each["is_patched"]}
    return gone | {each.name for each in endpoints if each.name}


class _Placer:
    """Decides whose method each endpoint is, of what kind, and with which variables."""

    def __init__(
        self, entities: Entities, vocabulary: Vocabulary, endpoints: list[Endpoint]
    ) -> None:
        self._entities = entities
        self._vocabulary = vocabulary
        self._named = {entity.name.lower(): entity for entity in entities.all}
        self._collections = dict(entities.collections)
        self._branches = {e.route[:n] for e in endpoints for n in range(len(e.route))}
        self._updated = {e.route for e in endpoints if e.method in ("PUT", "PATCH")}
        self._listed: dict[Route, Entity] = {}
        for each in endpoints:
            if each.is_list and each.result:
                self._listed.setdefault(each.route, each.result)
                if not each.result.item and entities.parent(each.route) is None:
                    self._collections.setdefault(each.route, each.result)

    def place(self, endpoint: Endpoint) -> Entity:
        route, result = endpoint.route, endpoint.result
        item = self._entities.parent(route)
        endpoint.parent = self._entities.items[item] if item else None
        starts = (route[:end] for end in range(len(route), len(item or ()), -1))
        collection = next((s for s in starts if s in self._collections), None)
        base = collection or item
        owner = self._collections[collection] if collection else endpoint.parent
        # An entity with no rows of its own keeps the list and the create at its collection.
        stays = collection == route and owner is not None and not owner.sources
        stays |= base == item == route and not endpoint.many
        if result and not stays and self._lives_on(result, endpoint, owner is None):
            if owner is not result or (base == item and endpoint.many):
                owner, base = result, None
        elif owner is None:
            owner, base = self._group(endpoint)
        assert owner is not None
        endpoint.home, endpoint.tail = owner, route[len(base or ()) :]
        endpoint.on_row = item is not None and base == item and owner is endpoint.parent
        endpoint.kind = self._kind(endpoint, base is not None and not endpoint.tail)
        self._name_variables(endpoint, owner)
        return owner

    def _lives_on(self, result: Entity, endpoint: Endpoint, is_loose: bool) -> bool:
        if endpoint.reads:
            by_key = is_loose or endpoint.route[-1:] == (ANY,)
            return endpoint.is_list or (by_key and result.item is not None)
        return self._creates(endpoint)

    def _creates(self, endpoint: Endpoint) -> bool:
        """Whether it posts a new row to a list that is named after such rows."""
        result, route = endpoint.result, endpoint.route
        if endpoint.method != "POST" or endpoint.many or route[-1:] == (ANY,):
            return False
        here = self._entities.collections.get(route)
        if here and (result in (None, here) or not here.sources):
            return True
        if result is None:
            return False
        noun = self._entities.noun(route)
        named = noun in (result.noun, words(result.name)[-len(noun) :])
        named = named and not READING.intersection(*telling(route[-1:]))
        return named and (result.item is not None or self._listed.get(route) is result)

    def _group(self, endpoint: Endpoint) -> tuple[Entity, Route]:
        """An entity for what belongs to none, named after a step of the route."""
        route, result = endpoint.route, endpoint.result
        singular = self._vocabulary.singular
        ends = [at + 1 for at, step in enumerate(route) if telling((step,))]
        free = [end for end in ends if ANY not in route[:end]] or ends
        for end in free[:-1]:  # `/user/blocks` belongs with users, if there are any.
            found = self._named.get("".join(singular(telling(route[:end])[-1])))
            if result and result.noun == singular(telling(route[:end])[-1]):
                found = result  # Two entities may have one noun.
            if found and found.item:
                return found, route[:end]
        if len(free) > 1 and free[-1] == len(route):
            last, before = telling(route[-1:])[0], telling(route[: free[-2]])[-1]
            is_thing = route in self._branches or before == ("my",)
            if last[0] in VERBS or last[0] in READING or not is_thing:
                free.pop()
        base = route[: free[-1]] if free else ()
        noun = (telling(base) or [()])[-1]
        if len(noun) > 1 and noun[0] in VERBS:  # As in `/createUser`.
            base, noun = base[:-1], noun[1:]
        noun = noun or words(next(iter(endpoint.operation.tags), "")) or ("root",)
        name = plain(pascal(noun))
        found = self._named.get("".join(singular(noun)), self._named.get(name.lower()))
        found = found or self._entities.add(Entity(noun, base, name=name))
        self._named.setdefault(name.lower(), found)
        return found, base

    def _kind(self, endpoint: Endpoint, on_own_route: bool) -> str:
        if endpoint.is_list:
            last = (telling(endpoint.route) or [()])[-1]
            return "search" if "search" in last[:1] + last[-1:] else "query"
        if endpoint.reads:
            takes_id = endpoint.on_row or endpoint.route[-1:] == (ANY,)
            return "get" if takes_id or self._asks_for_id(endpoint) else "singleton"
        if not endpoint.on_row:
            return "create" if self._creates(endpoint) else "action"
        is_alone = on_own_route and endpoint.route not in self._updated
        if is_alone and endpoint.method == "POST":
            return "update" if _verbs_of(endpoint)[:1] in ([], ["update"]) else "action"
        return _ON_AN_ITEM.get(endpoint.method, "action") if on_own_route else "action"

    def _asks_for_id(self, endpoint: Endpoint) -> bool:
        """Whether the query holds the key, as in `/track.get?track_id=7`."""
        home = endpoint.home
        if home is None or home is not endpoint.result or home.item or not home.key:
            return False
        required = [p[:2] for p in endpoint.operation.parameters if p.required]
        is_plain = {*chain(*telling(endpoint.tail))} <= READING | {"info"}
        endpoint.on_row = is_plain and required == [(home.key[0].name, "query")]
        return endpoint.on_row

    def _name_variables(self, endpoint: Endpoint, home: Entity) -> None:
        """Where a variable is a part of the result's key, it has that part's name."""
        result, route = endpoint.result, endpoint.route
        ours, foreign = [], set()
        if result and result.item and len(result.key) > 1:
            if route in (result.item, *collections_of(result.item)):
                ours = result.key[: route.count(ANY)]
            elif endpoint.is_list:
                # These rows may have another parent than the call's. Under the names of
                # their key, a relation's bindings would vouch that they do not.
                foreign = {part.name for part in result.key}
        if any(a.name != b.name for a, b in zip(ours, endpoint.key, strict=False)):
            endpoint.on_row = False
        key = endpoint.key
        parts = key if key and home.item else ours
        reserved = {part.name for part in parts} | {*["id"] * (len(key) == 1)}
        in_path = [p for p in endpoint.operation.parameters if p.location == "path"]
        for index, parameter in enumerate(in_path):
            keyword = scope_name(self._entities, endpoint, index)
            is_last = index == len(in_path) - 1 and route[-1:] == (ANY,)
            if index < len(key):
                keyword = key[index].keyword or keyword
            elif is_last and not key:
                keyword = plain("_".join(words(parameter.name)))
            keyword = unique([keyword], endpoint.keywords)
            taken = reserved.union(foreign, endpoint.variables)
            name = unique([keyword, f"path_{keyword}"], taken)
            endpoint.variables.append(parts[index].name if index < len(parts) else name)
            endpoint.keywords.append(keyword)


def _capability_names(
    home: Entity, endpoint: Endpoint, known: Vocabulary
) -> Iterator[_Words]:
    """A short name, then that with the last variable, the parent or the path added."""
    route, tail, scope = endpoint.route, endpoint.tail, _Words()
    said = _said(endpoint, tail, known)
    if _is_elsewhere(endpoint):
        steps = enumerate(pairwise(route), 1)
        end = max((n for n, (one, then) in steps if one == ANY != then), default=0)
        scope, tail = known.singular((telling(route[:end]) or [()])[-1]), route[end:]
        usual = {*home.noun, *words(home.name)}.union(*telling(home.item or ()))
        said = _said(endpoint, tail, known)
        said = tuple(w for w in said if usual.isdisjoint((w, *known.singular((w,)))))
        is_named = known.singular(subject(route)) == home.noun
        if endpoint.kind == "create" or (endpoint.kind == "query" and is_named):
            scope, said = scope or said, ()  # `/user/repos` creates no user.
    by = ("by", *words(endpoint.keywords[-1])) if tail[-1:] == (ANY,) else ()
    stem = _stem(home, endpoint, said, known)
    short = [stem]
    if endpoint.is_list and stem[1:] == () and stem != ("search",) and not by:
        short = [("query",), *[stem] * (not scope)]
    elif stem == ("update",) and endpoint.method == "PUT":
        short.append(("replace",))
    elif home.item and not endpoint.on_row and stem in _OF_ONE_ROW:
        short = [(*stem, *(by or ("many",)))]
    elif _is_elsewhere(endpoint) and endpoint.reads and not said:
        short = [(*stem, *(by or ("current",) * (not endpoint.many)))]
    yield from short
    scoped = (*stem, "for", *scope) * bool(scope)
    whole = tuple(dict.fromkeys((stem[0], *chain(*telling(route)), *by)))
    query = words(endpoint.operation.path.partition("?")[2])[:1]
    longer = [(*stem, *query), (*stem, *by), scoped, scoped and (*scoped, *by), whole]
    yield from (each for each in longer if each != stem)
    yield whole + words(endpoint.method)


def _said(endpoint: Endpoint, tail: Route, known: Vocabulary) -> _Words:
    """The words of the tail, with a plural made singular where it means one."""
    said: list[str] = []
    adds = endpoint.method == "POST" and endpoint.row.is_record
    for step, following in pairwise((*tail, ANY if adds else "")):
        is_one = following == ANY and not endpoint.many
        for each in telling((step,)) if step != "actions" else ():
            said += known.singular(each) if is_one and each[0] not in VERBS else each
    return tuple(dict.fromkeys([*said[:-1], "me"] if said[-1:] == ["my"] else said))


def _stem(home: Entity, endpoint: Endpoint, said: _Words, known: Vocabulary) -> _Words:
    """A verb that tells the effect, and what is `said` by the path.

    The verb is the kind's, the path's, the document's, or else the HTTP method's.
    """
    method, verbs = endpoint.method, _verbs_of(endpoint)
    last = (telling(endpoint.tail[-1:]) or [()])[0]
    ends = [word for word in last[:1] + last[-1:] if word not in words(home.name)]
    verb = _BY_METHOD.get(method) or "_".join(words(method))
    if endpoint.reads:
        is_above = method == "GET" and endpoint.route in collections_of(home.item or ())
        usual = "list" if endpoint.many or is_above else verb
        if endpoint.kind == "search":
            usual = "search"
        elif endpoint.is_list and method == "POST":
            usual = min({*telling(endpoint.route)[-1]} & READING)
        spoken = [*ends, *verbs * bool(said and not endpoint.is_list)]
        verb = next((each for each in spoken if each in _READING_VERBS), usual)
        return verb, *(word for word in said if word != verb and word not in READING)
    if endpoint.kind != "action":
        return endpoint.kind, *said
    in_path = [word for word in ends if word in VERBS or word in READING]
    if in_path and method != "DELETE" and verbs[:1] != ["update"]:
        return in_path[0], *(word for word in said if word != in_path[0])
    if method in ("POST", "GET"):
        noun, is_item = subject(endpoint.route), endpoint.route[-1:] == (ANY,)
        is_custom = re.search(r":\w+$|/actions/[^/]+$", endpoint.operation.path)
        is_plural = known.singular(noun) != noun and not (is_item or is_custom)
        if method == "POST" and is_plural:
            verb = "create"
        elif last and said and (is_custom or not verbs):
            return said  # A last step that is no plural is an action.
        verb = "call" if verb == "get" else verb
    verb = next(iter(verbs), verb)
    stem = verb.removeprefix("un")  # Not `test_tests`, or `unlock_lock`.
    return verb, *(w for w in said if not w.removeprefix("un").startswith(stem))


def _verbs_of(endpoint: Endpoint) -> list[str]:
    """The verbs by which the document describes an operation."""
    operation = endpoint.operation
    id = words(re.sub("Un([A-Z])", lambda m: f"Un{m[1].lower()}", operation.id))
    # An id that repeats the path has its nouns, such as the `transfer` of `/transfer/{id}`.
    nouns = {word for step in telling(endpoint.route[:-1]) for word in step}
    nouns.update(words(endpoint.home.name) if endpoint.home else ())
    spoken = [*id, *words(operation.summary)[:2]]
    verbs = [_PLAINER.get(w, w) for w in spoken if w in VERBS and w not in nouns]
    is_safe = endpoint.reads or endpoint.method == "POST"
    return [v for v in verbs if v != "list" and (is_safe or v not in READING)]


def _name_relations(endpoints: list[Endpoint]) -> None:
    """A list below a row's route, that needs no more than that row, is its relation."""
    for endpoint in sorted(endpoints, key=lambda each: len(each.route)):
        parent, parameters = endpoint.parent, endpoint.operation.parameters
        if not (parent and parent.key and endpoint.result) or endpoint.on_row:
            continue
        needed = [p for p in parameters if p.required and p.name not in endpoint.paged]
        if endpoint.kind != "query" or len(needed) > len(parent.key):
            continue
        after = takewhile(lambda step: step != ANY, reversed(endpoint.route))
        steps = telling(tuple(reversed(list(after))))
        if said := tuple(dict.fromkeys(word for step in steps for word in step)):
            name = unique([plain("_".join(said))], parent.relations)
            parts = (part.name for part in parent.key)
            bindings = dict(zip(endpoint.variables, parts, strict=False))
            parent.relations[name] = Relation(endpoint, bindings)


def _is_elsewhere(endpoint: Endpoint) -> bool:
    """Whether it lives with the rows that it gives, though its route is not theirs."""
    return bool(endpoint.route) and endpoint.tail == endpoint.route


def _rank(entity: Entity, endpoint: Endpoint) -> tuple[int, ...]:
    own = [entity.item, *collections_of(entity.item)] if entity.item else []
    return (
        endpoint.route != entity.item,
        endpoint.route not in own,
        ("admin",) in telling(endpoint.route),
        _is_elsewhere(endpoint),
        endpoint.route.count(ANY),
        len(endpoint.route),
        endpoint.method != "PATCH",
    )
