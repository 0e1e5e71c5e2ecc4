"""Finding the values in a plan."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .capabilities import Capability, DeclaredReply, Result
    from .catalog import Catalog
    from .plan import Call, Column, Condition, HoleValue, Node, Plan, Test, Value
    from .types import ObjectType


def tests_in(conditions: Iterable[Condition]) -> Iterator[Test]:
    """Every test, also under `or`, `and` and `not`."""
    for condition in conditions:
        if "tests" in condition:
            yield from tests_in(condition["tests"])
        else:
            yield condition


def map_tests(
    change: Callable[[Test], Test], conditions: Iterable[Condition]
) -> list[Condition]:
    """The same conditions, with each test changed."""
    return [
        (
            {"operator": each["operator"], "tests": map_tests(change, each["tests"])}
            if "tests" in each
            else change(each)
        )
        for each in conditions
    ]


CURRENT_ROW = -1
"""In the steps of a `nest`, the node whose only row is the one that they run for."""


def steps_of(node: Node) -> list[Node]:
    """The steps of a `nest`, or any other node by itself."""
    return node["steps"] if node["op"] == "nest" else [node]


def sends_per_row(node: Node) -> bool:
    """Whether it is a `nest` with a step that reads from the API."""
    reads = ("call", "hop", "complete", "lookup")
    return node["op"] == "nest" and any(s["op"] in reads for s in node["steps"])


def is_per_row(value: Value) -> bool:
    """Whether a value in a step of a `nest` depends on the row that it runs for."""
    return any(each.get("node") == CURRENT_ROW for each in _nested(value))


def values_in(node: Node) -> Iterator[Value]:
    """Every value of a node, nested ones included."""
    match node["op"]:
        case "call":
            outer = [*node["key"].values(), *node["arguments"].values()]
            if "match" in node:
                outer.append(node["match"]["test"]["value"])
            outer += [v for each in node.get("agreements", ()) for v in each["values"]]
        case "hop":
            outer = list(node["arguments"].values())
        case "filter":
            outer = [test["value"] for test in tests_in(node["tests"])]
        case "nest":
            yield from (value for step in node["steps"] for value in values_in(step))
            return
        case "limit":
            outer = [node["count"]]
        case "data":
            outer = [node["value"]]
        case _:
            outer = []
    if node["op"] == "call" or node["op"] == "hop":
        outer += node.get("repeat", {}).values()
    for value in outer:
        yield from _nested(value)


def _nested(value: Value) -> Iterator[Value]:
    yield value
    match value["kind"]:
        case "converted" | "wrapped":
            inner = [value["value"]]
        case "formula":
            inner = [value["left"], value["right"]]
        case "function":
            inner = value["arguments"]
        case "text":
            inner = value["pieces"]
        case "list":
            inner = value["items"]
        case "object":
            inner = [*filter(None, [value["base"]]), *value["members"].values()]
        case _:
            inner = []
    for part in inner:
        yield from _nested(part)


def source_of(node: Node) -> int | None:
    """The node whose rows flow into this one."""
    return None if node["op"] == "template" or node["op"] == "page" else node["source"]


def needs_of(node: Node) -> set[int]:
    """The nodes that must have finished before this one starts."""
    if node["op"] == "template":
        return {given["node"] for given in node["inputs"].values()}
    needed = set()
    for value in values_in(node):
        match value["kind"]:
            case "cell" | "column" | "identity" | "data" if value["node"] is not None:
                needed.add(value["node"])
    if node["op"] == "nest" and node["start"] is not None:
        needed.add(node["start"])
    return needed - {CURRENT_ROW}


def inputs_of(node: Node) -> set[int]:
    """The nodes whose rows this one uses, as its source or in a value."""
    source = source_of(node)
    return needs_of(node) | (set() if source is None else {source})


def feeders(nodes: Sequence[Node], writes: Container[int]) -> set[int]:
    """The nodes whose rows reach one of the `writes`, as its source or in a value."""
    found: set[int | None] = set()
    for index in reversed(range(len(nodes))):
        if index in writes or index in found:
            found |= {source_of(nodes[index]), *needs_of(nodes[index])}
    return {index for index in found if index is not None}


def holes_of(plan: Plan) -> dict[str, list[HoleValue]]:
    """Each hole's uses, in the order in which the holes first appear in the text."""
    uses = [v for node in plan["nodes"] for v in values_in(node) if v["kind"] == "hole"]
    holes: dict[str, list[HoleValue]] = {}
    for use in sorted(uses, key=lambda use: use["at"]):
        holes.setdefault(use["name"], []).append(use)
    return holes


def is_fixed(value: Value) -> bool:
    """Whether the value is known when a run starts."""
    return all(
        v["kind"] not in ("cell", "column", "identity", "data") for v in _nested(value)
    )


def is_blank(value: object) -> bool:
    """Whether a value is null, or a list or object that holds nothing else."""
    if isinstance(value, dict):
        value = list(value.values())
    return all(map(is_blank, value)) if isinstance(value, list) else value is None


def switched_stream(call: Call, capability: Capability) -> DeclaredReply | None:
    """The stream that a call switches on, by an argument that is written as `true`."""
    for reply in capability.get("replies", ()):
        value = call["arguments"].get(reply["switch"]) if "switch" in reply else None
        while value and value["kind"] == "converted":
            value = value["value"]
        if value and value["kind"] == "constant" and value["value"] is True:
            return reply
    return None


def result_of(call: Call, capability: Capability) -> Result | None:
    """The rows that a call gives to a program."""
    stream = switched_stream(call, capability)
    return stream["result"] if stream and "result" in stream else capability["result"]


def nested_rows(column: Column) -> ObjectType | None:
    """The type of the row or rows in a column that steps for each row have filled."""
    type = column["type"]
    type = type["items"] if type and type["type"] == "array" else type
    return type if type and type["type"] == "object" else None


def shape_of(plan: Plan, index: int, catalog: Catalog) -> str | None:
    """The name of the object type that all the whole rows of a node came as, if known."""
    node = plan["nodes"][index]
    while node["op"] in ("filter", "limit", "sort", "dedupe", "singleton", "lookup"):
        node = plan["nodes"][source_of(node) or 0]
    if node["op"] == "call":
        capability = catalog["capabilities"][node["capability"]]
        stream = switched_stream(node, capability)
    elif node["op"] == "complete" and "unless" not in node:
        capability, stream = catalog["capabilities"][node["get"]], None
    else:
        return None
    plain = [reply for reply in capability.get("replies", ()) if "switch" not in reply]
    names = set()
    for type in filter(
        None, (reply["type"] for reply in ([stream] if stream else plain))
    ):
        type = type["items"] if type["type"] == "array" else type
        if (
            type["type"] != "named"
            or catalog["types"][type["target"]]["type"] != "object"
        ):
            return None
        names.add(type["target"])
    return names.pop() if len(names) == 1 else None
