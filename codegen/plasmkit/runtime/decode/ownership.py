"""Decides whether a row may take a part of its key from the call that gave it.

A row of `/projects/web/tasks` is in the project `web`, although it may not say so. A row
of `/projects/web/tasks/1/blockers` may be in any project, and with `web` in its key a
later write would hit another row.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...ir.capabilities import Capability
    from ...ir.catalog import Catalog, Entity
    from ...ir.mappings import HttpMapping

_Route = tuple[str | None, ...]
"""A path's segments, with None for each variable."""


def owns_its_rows(catalog: Catalog, capability: Capability, entity: Entity) -> bool:
    """Whether a capability's rows of `entity` are sure to be where its variables say."""
    mapping, result = capability["mapping"], capability["result"]
    if mapping["transport"] != "http" or entity["id_from_request"]:
        return True
    if mapping["response"].get("key_from_call"):
        return True
    route, items = _route(mapping), partial(_item_routes, catalog, entity)
    if capability["entity"] == entity["name"] and not (result and result["many"]):
        # Below a row's own path, as at `/tasks/7/move`, a write may give another row.
        below = (route != item == route[: len(item)] for item in items())
        kind = capability["kind"]
        if kind == "get" or (kind in ("update", "delete") and not any(below)):
            return True
    if any(
        route == item or route == _collection(item) for item in items() if None in item
    ):
        return True
    if any(None in item for item in items()) or _takes_key(capability, entity):
        return False
    # The API has no paths to go by, as with GraphQL. Any scope besides the key's own
    # parts makes this another list than the collection.
    return capability["kind"] == "create" or all(
        argument["name"] in entity["key"]
        or (type := argument["type"])["type"] == "ref"
        and bool(type["parts"])
        and set(type["parts"]) < set(entity["key"])
        for argument in capability["arguments"]
        if argument["required"]
    )


def _item_routes(catalog: Catalog, entity: Entity) -> Iterator[_Route]:
    """Where one row is: the paths of its gets, or failing those of its plain writes.

    A package parses each capability on demand, so the likeliest comes first.
    """
    names = sorted(entity["capabilities"], key=lambda n: n != entity["default_get"])

    def routes(names: list[str], *kinds: str) -> Iterator[_Route]:
        return (
            _route(mapping)
            for capability in (catalog["capabilities"][name] for name in names)
            if capability["kind"] in kinds
            and _takes_key(capability, entity)
            and (capability["result"] or capability)["entity"] == entity["name"]
            and (mapping := capability["mapping"])["transport"] == "http"
        )

    route = None
    for route in routes(names, "get"):
        yield route
    if route is None:
        writes = routes(entity["capabilities"], "update", "delete")
        yield from sorted(writes, key=len)[:1]


def _takes_key(capability: Capability, entity: Entity) -> bool:
    return bool((key := capability["key"]) and key["entity"] == entity["name"])


def _route(mapping: HttpMapping) -> _Route:
    """Less a trailing slash, and a format such as `.json`."""
    route: list[str | None] = []
    for part in mapping["path"]:
        route += filter(None, part.split("/")) if isinstance(part, str) else [None]
    if route and route[-1] is not None:
        route[-1] = route[-1].removesuffix(".json")
    return tuple(route)


def _collection(item: _Route) -> _Route:
    """An item's path as far as its last variable."""
    return item[: len(item) - 1 - item[::-1].index(None)]
