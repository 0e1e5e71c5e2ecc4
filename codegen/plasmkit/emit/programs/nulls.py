"""Which holes take `None`. The language lets null into more places than a method does."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.capabilities import Argument, Capability
from ...ir.catalog import Catalog
from ...ir.plan import Node
from ...ir.plan_values import Value
from ...ir.plan_walk import values_in
from ...ir.types import Member, ValueType
from ..names import element_type

_Given = Iterator[tuple[Value, Argument | Member]]


def receivers(catalog: Catalog, node: Node) -> Iterator[Capability]:
    """The capabilities that may receive a node's arguments."""
    if node["op"] == "call":
        yield catalog["capabilities"][node["capability"]]
    elif node["op"] == "hop":
        entity = catalog["entities"][node["entity"]]
        link = entity["relations"][node["relation"]]["link"]
        while link is not None and link["kind"] != "view":
            if read := (link["capability"] if link["kind"] == "call" else link["get"]):
                yield catalog["capabilities"][read]
            link = link["fallback"] if link["kind"] == "embedded" else None


def restrict_nulls(catalog: Catalog, node: Node) -> None:
    """Make a node's holes refuse null where it is required or would match no row."""
    if node["op"] == "filter":
        for test in node["tests"]:
            if test["value"]["kind"] == "hole":
                test["value"]["nullable"] &= test["operator"] in ("=", "!=")
    elif node["op"] == "call" or node["op"] == "hop":
        declared = {
            id(value): input["nullable"]
            for capability in receivers(catalog, node)
            for argument in capability["arguments"]
            if (whole := node["arguments"].get(argument["name"]))
            for value, input in _given(whole, argument)
        }
        for value in values_in(node):
            if value["kind"] == "hole" and value["required"]:
                within_json = value["type"]["type"] == "json"
                value["nullable"] &= declared.get(id(value), within_json)


def _given(value: Value, input: Argument | Member) -> _Given:
    """The value of an input, and those of the members within it."""
    value = value["value"] if value["kind"] == "wrapped" else value
    yield value, input
    yield from _members(value, element_type(input["type"]))


def _members(value: Value, type: ValueType) -> _Given:
    if value["kind"] == "list":
        for item in value["items"]:
            yield from _members(item, type)
    elif type["type"] == "object" or type["type"] == "union":
        shapes = type["variants"] if type["type"] == "union" else [type]
        for member in (member for shape in shapes for member in shape["members"]):
            if found := _at(value, member["path"]):
                yield from _given(found, member)


def _at(value: Value, path: list[str]) -> Value | None:
    for key in path:
        if value["kind"] != "object" or key not in value["members"]:
            return None
        value = value["members"][key]
    return value
