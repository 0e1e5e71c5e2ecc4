"""What the catalog declares about the places in which a plan's values stand."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.capabilities import Argument, Capability
from ...ir.catalog import Catalog
from ...ir.plan import Node
from ...ir.plan_values import Value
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


def inputs_of(catalog: Catalog, node: Node) -> _Given:
    """Each of a node's values that is a declared argument or member, with that."""
    if node["op"] == "call" or node["op"] == "hop":
        for capability in receivers(catalog, node):
            for argument in capability["arguments"]:
                if value := node["arguments"].get(argument["name"]):
                    yield from _given(value, argument)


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
