"""Renders a plan as text, for the person or model who decides whether to run it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ..ir.operations import READS
from ..ir.plan_walk import CURRENT_ROW, needs_of, source_of, tests_in
from ..values.documents import dumps
from .check.names import Names
from .check.types import RELATIVE_DATES
from .scope import Scope

if TYPE_CHECKING:
    from ..ir.plan import (
        Aggregate,
        Call,
        Condition,
        Formula,
        Hop,
        Nest,
        Node,
        Operand,
        Plan,
        Value,
    )

_MAX_LABEL_LENGTH = 24
_MAX_VALUE_LENGTH = 40
_MAX_DETAIL_LENGTH = 160
_MAX_INPUTS = 8


def describe(plan: Plan, scope: Scope) -> list[str]:
    """One line for each node: its number from 1, its label, what it does, what it reads.

    Names are in the scope's symbols. Long values are cut, and marked with `...`.
    """
    nodes = plan["nodes"]
    writer = _Writer(plan["nodes"], scope, _MAX_VALUE_LENGTH)
    labels = [_cut(node["label"] or "", _MAX_LABEL_LENGTH) for node in nodes]
    width = max(map(len, labels), default=0)
    lines = []
    for index, node in enumerate(nodes):
        source = source_of(node)
        inputs = [] if source is None else [source]
        inputs += sorted(needs_of(node) - {source})
        reads = ", ".join(map(writer.node, inputs[:_MAX_INPUTS]))
        pieces = [
            node_number(nodes, index),
            labels[index].ljust(width),
            _cut(writer.operation(node), _MAX_DETAIL_LENGTH),
            reads and f"← {reads}{', ...' * (len(inputs) > _MAX_INPUTS)}",
        ]
        lines.append(" ".join(filter(None, pieces)))
    return lines


def describe_inputs(plan: Plan, scope: Scope, index: int) -> list[str]:
    """The values that a node sends or selects by, in full. Its own line cuts them."""
    node, writer = plan["nodes"][index], _Writer(plan["nodes"], scope)
    match node["op"]:
        case "template":
            return [writer.text(node["text"])]
        case "nest":
            return [writer.operation(step) for step in node["steps"]]
        case "data":
            return [writer.value(node["value"])]
        case "filter":
            return [writer.test(test, gap=" ") for test in node["tests"]]
        case "call" | "hop":
            values = (node["key"] if node["op"] == "call" else {}) | node["arguments"]
            values |= {f"{k}, in turn,": v for k, v in node.get("repeat", {}).items()}
            return [f"{name} = {writer.value(value)}" for name, value in values.items()]
    return []


def outline_step(description: str, writes: bool, details: Iterable[str]) -> list[str]:
    """A line from `describe`, marked if it writes, with its details indented below it."""
    head = f"{'write' * writes:6}{description}"
    return [head, *(" " * 10 + detail for detail in details)]


def summarize(node: Node) -> tuple[str, str]:
    """A title and a detail, which need no catalog and show no value but a limit."""
    match node["op"]:
        case "call":
            return node["capability"], node["catalog"]
        case "hop":
            return f"{node['entity']}.{node['relation']}", node["catalog"]
        case "complete":
            return node["get"], node["catalog"]
        case "filter":
            paths = (
                ".".join(test["operand"]["path"]) for test in tests_in(node["tests"])
            )
            return "filter", ", ".join(paths)
        case "template":
            return "template", ", ".join(node["inputs"])
        case "data":
            return "data", ""
        case "nest":
            return "for_each", ", ".join(summarize(step)[0] for step in node["steps"])
        case "limit" if node["count"]["kind"] != "constant":
            return "limit", ""
    writer = _Writer([node], Scope(()))
    title, _, detail = writer.operation(node).partition(" ")
    return title, detail


def node_number(nodes: Sequence[Node], index: int) -> str:
    """How descriptions number a node: from `01`, all of one width."""
    return str(index + 1).zfill(max(2, len(str(len(nodes)))))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


class _Writer:
    """Spells nodes and values. Constants are cut to `max_length` characters, if given."""

    def __init__(
        self, nodes: Sequence[Node], scope: Scope, max_length: int | None = None
    ) -> None:
        self.max_length = max_length
        self.nodes = nodes
        self.scope = scope
        self.names = Names(scope)
        self.nested = {
            node["gives"]["column"]: node_number(nodes, index)
            for index, node in enumerate(nodes)
            if node["op"] == "nest" and "gives" in node
        }
        self.uses = Counter(node["label"] for node in self.nodes)

    def node(self, index: int | None) -> str:
        if index is None or index == CURRENT_ROW:
            return "_"
        # The reads that complete a label's rows have its label too.
        label = self.nodes[index]["label"]
        if label is None or self.uses[label] > 1:
            return node_number(self.nodes, index)
        return _cut(label, _MAX_LABEL_LENGTH)

    def operation(self, node: Node) -> str:
        match node["op"]:
            case "call":
                return self.call(node)
            case "hop":
                surface = self.scope.surface((node["catalog"], node["entity"]))
                link = self.names.write_link(surface, node["relation"])
                given = self.arguments(node)
                return f"hop .{link}{given and f'{{{given}}}'}"
            case "complete":
                get = self.scope.capability(node["catalog"], node["get"])
                surface = self.scope.surface((node["catalog"], get["entity"]))
                entity = self.names.write_entity(surface.id)
                return f"complete {entity}(_).{self.names.write_method(surface, get)}()"
            case "lookup":
                return f"lookup {self.path([*node['relations'], node['field']])}"
            case "filter":
                return f"filter {', '.join(map(self.test, node['tests']))}"
            case "limit":
                return f"limit {self.value(node['count'])}"
            case "sort":
                return f"sort {self.operand(node['key'])}{' desc' * node['descending']}"
            case "dedupe":
                return f"dedupe {', '.join(map(self.operand, node['keys']))}".rstrip()
            case "singleton":
                return "singleton"
            case "aggregate":
                return self.aggregate(node)
            case "data":
                verb = "data" if node["source"] is None else "derive"
                return f"{verb} {self.value(node['value'])}"
            case "template":
                return f"template {self.text(node['text'])}"
            case "unnest":
                return f"elements {self.path(node['path'])}"
            case "nest":
                return self.nest(node)
            case "page":
                limit = "" if node["limit"] is None else f" limit={node['limit']}"
                return f"page {node['handle']}{limit}"

    def call(self, node: Call) -> str:
        capability = self.scope.capability(node["catalog"], node["capability"])
        owner = (capability["key"] or capability)["entity"]
        surface = self.scope.surface((node["catalog"], owner))
        verb: str = capability["kind"]
        if node["source"] is not None:
            verb = "reverse" if verb in READS else "for_each"
        text = f"{verb} {self.names.write_entity(surface.id)}"
        if len(key := node["key"]) == 1:
            text += f"({self.value(*key.values())})"
        elif key:
            text += f"({self.pairs(key)})"
        given = self.arguments(node)
        if given or capability["name"] != surface.entity["default_get"]:
            text += f".{self.names.write_method(surface, capability)}({given})"
        return (
            f"{text} where {self.test(node['match']['test'])}"
            if "match" in node
            else text
        )

    def nest(self, node: Nest) -> str:
        start = [] if node["start"] is None else [self.node(node["start"])]
        steps = " | ".join([*start, *map(self.operation, node["steps"])])
        if "gives" not in node:
            return f"for_each {steps}"
        path = node["gives"]["path"]
        return f"for_each {steps}{f' | {self.path(path)}' if path else ''}"

    def aggregate(self, node: Aggregate) -> str:
        parts = [self.operand(key) for key in node["keys"].values()]
        for name, output in node["outputs"].items():
            column = f"({self.operand(output['operand'])})" if output["operand"] else ""
            parts.append(f"{self.names.write(name)}={output['function']}{column}")
        return f"{'group_by' if node['keys'] else 'aggregate'} {', '.join(parts)}"

    def arguments(self, node: Call | Hop) -> str:
        repeat = node.get("repeat", {}).items()
        each = (f"{self.names.write(k)}=each of {self.value(v)}" for k, v in repeat)
        return ", ".join(filter(None, [self.pairs(node["arguments"]), *each]))

    def test(self, test: Condition, gap: str = "") -> str:
        if "tests" in test:
            parts = [self.test(part, gap) for part in test["tests"]]
            joined = f" {test['operator']} ".join(parts)
            return f"not {joined}" if test["operator"] == "not" else f"({joined})"
        operand, value = self.operand(test["operand"]), self.value(test["value"])
        if test["operator"] == "in":
            gap, value = " ", self.operand(test["among"]) if "among" in test else value
        text = gap.join([operand, test["operator"], value])
        return f"{text} if ${test['if_null']} is null" if "if_null" in test else text

    def operand(self, operand: Operand) -> str:
        return self.path(operand["path"])

    def path(self, path: Iterable[str]) -> str:
        return ".".join(
            self.names.write(name) for key in path for name in key.split(".")
        )

    def pairs(self, values: Mapping[str, Value]) -> str:
        return ", ".join(
            f"{self.names.write(k)}={self.value(v)}" for k, v in values.items()
        )

    def text(self, value: object) -> str:
        def written(ascii: bool) -> str:
            whole = dumps(value, separators=(", ", ": "), ensure_ascii=ascii)
            return _cut(whole, self.max_length or len(whole))

        return text if (text := written(False)).isprintable() else written(True)

    def value(self, value: Value) -> str:
        match value["kind"]:
            case "constant":
                return self.text(value["value"])
            case "hole":
                return f"${value['name']}"
            case "date":
                shift = value["anchor"], value["months"], value["days"]
                phrases = (k for k, it in RELATIVE_DATES.items() if it == shift)
                return next(phrases, "date").replace(" ", "-")
            case "cell" if nest := self.nested.get(next(iter(value["path"]), "")):
                return nest
            case "cell":
                return ".".join(
                    filter(None, [self.node(value["node"]), self.path(value["path"])])
                )
            case "column":
                return f"{self.node(value['node'])}.{self.operand(value['operand'])}"
            case "identity":
                part = (
                    ""
                    if value["part"] is None
                    else f".{self.names.write(value['part'])}"
                )
                return self.node(value["node"]) + part
            case "data":
                return self.node(value["node"])
            case "formula":
                return self.formula(value)
            case "function":
                given = ", ".join(map(self.value, value["arguments"]))
                return f"{value['name']}({given})"
            case "converted" | "wrapped":
                return self.value(value["value"])
            case "text":
                return f'"{"".join(map(self.piece, value["pieces"]))}"'
            case "list":
                return f"[{', '.join(map(self.value, value['items']))}]"
            case "object":
                base = f"{self.value(value['base'])}, " if value["base"] else ""
                return f"{{{base}{self.pairs(value['members'])}}}"

    def formula(self, formula: Formula) -> str:
        left, right = (
            f"({self.value(side)})" if side["kind"] == "formula" else self.value(side)
            for side in (formula["left"], formula["right"])
        )
        if len(formula.get("dates", ())) == 1:  # The right side is in seconds.
            is_days = formula["days"] and formula["right"]["kind"] == "constant"
            right = f"{int(right) // 86_400}d" if is_days else f"{right}s"
        return f"{left} {formula['operator']} {right}"

    def piece(self, piece: Value) -> str:
        text = self.value(piece)
        if piece["kind"] != "constant":
            return f"${{{text}}}"
        return text.removeprefix('"').removesuffix('"')
