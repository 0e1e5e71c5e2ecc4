"""Which field of which entity a column holds, since its type alone has no brand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...ir.catalog import Catalog
from ...ir.plan import Data, Plan


class Lineage(NamedTuple):
    entity: str
    field: str


class _Earlier(NamedTuple):
    """A column that is a copy of an earlier node's."""

    node: int
    path: Sequence[str]


def lineage(
    catalog: Catalog, plan: Plan, node: int, path: Sequence[str]
) -> Lineage | None:
    """None if the column's values are worked out, or are only a part of a field."""
    found: Lineage | _Earlier | None = _Earlier(node, path)
    while isinstance(found, _Earlier):
        found = _step(catalog, plan, *found)
    return found


def _step(
    catalog: Catalog, plan: Plan, index: int, path: Sequence[str]
) -> Lineage | _Earlier | None:
    node, entities = plan["nodes"][index], catalog["entities"]

    def field(entity: str, names: Sequence[str]) -> Lineage | None:
        whole = len(names) == 1 and names[0] in entities[entity]["fields"]
        return Lineage(entity, names[0]) if whole else None

    match node["op"]:
        case "call":
            capability = catalog["capabilities"][node["capability"]]
            return field((capability["result"] or capability)["entity"], path)
        case "hop":
            relation = entities[node["entity"]]["relations"][node["relation"]]
            return field(relation["target"], path)
        case "lookup" if node["column"] in path[:1]:
            entity = node["entity"]
            for name in node["relations"]:
                entity = entities[entity]["relations"][name]["target"]
            return field(entity, [node["field"], *path[1:]])
        case "aggregate":
            operands = node["keys"] | {
                name: output["operand"]
                for name, output in node["outputs"].items()
                if output["function"] in ("min", "max") and output["operand"]
            }
            if not path or path[0] not in operands:
                return None
            return _Earlier(node["source"], [*operands[path[0]]["path"], *path[1:]])
        case "data":
            return _copied(node, path)
        case "template" | "page":
            return None
        case _:
            return _Earlier(node["source"], path)


def _copied(node: Data, path: Sequence[str]) -> _Earlier | None:
    value = node["value"]
    whole_row = value["kind"] == "cell" and not value["path"]
    if value["kind"] != "object" and not whole_row:
        if "value" not in path[:1]:
            return None
        path = path[1:]
    while value["kind"] == "object" and path and path[0] in value["members"]:
        value, path = value["members"][path[0]], path[1:]
    if value["kind"] == "cell":
        source, path = value["node"], [*value["path"], *path]
    elif value["kind"] == "identity" and value["part"]:
        source, path = value["node"], [value["part"], *path]
    else:
        return None
    source = node["source"] if source is None else source
    return None if source is None else _Earlier(source, path)
