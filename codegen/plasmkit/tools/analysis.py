"""Classifies a plan's nodes, and rewrites those whose rows are in hand already."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..ir.operations import READS
from ..ir.plan_walk import (
    inputs_of,
    map_tests,
    result_of,
    sends_per_row,
    source_of,
    steps_of,
    tests_in,
)
from ..lang.check.coverage import hides_rows
from ..runtime.program.cursor import STATELESS_STEPS
from ..runtime.program.execute import STAGES
from ..runtime.program.recheck import read_by
from .masked_pages import refuse_masked
from .redaction import Mask
from .results import Pages, RootResult

if TYPE_CHECKING:
    from ..ir.capabilities import Capability
    from ..ir.catalog import Catalog
    from ..ir.plan import Call, Column, Hop, Node, Operand, Plan, Root


def pages_in(plan: Plan, pages: Pages) -> dict[int, RootResult]:
    """What each `page(...)` continues, by its node."""
    found = {}
    for index, node in enumerate(plan["nodes"]):
        if node["op"] == "page":
            result = RootResult.load(pages, node["handle"], node["at"])
            found[index] = replace(result, size=node["limit"] or result.size)
    return found


def catalogs_in(plan: Plan, pages: Mapping[int, RootResult]) -> list[str]:
    """Those that the plan calls, or that the pages from `pages_in` continue."""
    named = [node.get("catalog") for node in plan["nodes"]]
    named += (id for page in pages.values() for id in page.catalogs)
    return list(dict.fromkeys(id for id in named if isinstance(id, str)))


class PlanAnalysis:
    """Classifies a plan's nodes before it runs.

    `writes` write, `lists` read many rows for one input, and `many` may give several
    rows. `late` has the nodes whose rows cannot be known before a write, each with that
    write.
    """

    def __init__(self, plan: Plan, catalogs: Mapping[str, Catalog]) -> None:
        self._plan, self._catalogs = plan, catalogs
        self.writes: set[int] = set()
        self.lists: set[int] = set()
        self.many: set[int] = set()
        self.late: dict[int, int] = {}
        for index, node in enumerate(plan["nodes"]):
            self._add(index, node)

    def capability(self, call: Call) -> Capability:
        return self._catalogs[call["catalog"]]["capabilities"][call["capability"]]

    def capabilities_used(self, node: Node) -> Iterator[tuple[str, str]]:
        """The catalog and name of each capability that a node, or a step of it, may call."""
        for step in steps_of(node):
            names: list[str | None] = []
            if step["op"] == "call":
                names.append(step["capability"])
            elif step["op"] == "complete" or step["op"] == "lookup":
                names.append(step["get"])
            if step["op"] == "hop" or step["op"] == "lookup":
                entities, name = (
                    self._catalogs[step["catalog"]]["entities"],
                    step["entity"],
                )
                path = [step["relation"]] if step["op"] == "hop" else step["relations"]
                for each in path:
                    relation = entities[name]["relations"][each]
                    name = relation["target"]
                    link: Any = relation["link"]
                    while link:
                        names.append(link.get("capability") or link.get("get"))
                        link = link.get("fallback")
            yield from ((str(step.get("catalog")), name) for name in names if name)

    def warnings(self) -> list[str]:
        """Where steps see fewer rows than the program's author may think."""
        nodes = self._plan["nodes"]
        used = {index for node in nodes for index in inputs_of(node)}
        found = [
            f"only one page of {node['handle']} is used"
            for index, node in enumerate(nodes)
            if node["op"] == "page" and index in used
        ]
        unsent: list[set[str]] = []
        for node in nodes:
            source = node["start"] if node["op"] == "nest" else source_of(node)
            names = set() if source is None or source < 0 else unsent[source]
            for step in steps_of(node):
                if step["op"] == "call" or step["op"] == "hop":
                    names = self._unsent_defaults(step)
                found += (
                    f"`{name}` was not sent, so the server may have left out rows. To see"
                    f" them, give it in the list's own braces, as in `{{{name} in [...]}}`"
                    for name in sorted(names & _columns_tested(step))
                )
            if node["op"] == "nest" and "gives" in node:
                names = unsent[node["source"]]
            unsent.append(set() if node["op"] in ("data", "aggregate") else names)
        return list(dict.fromkeys(found))

    def _unsent_defaults(self, node: Call | Hop) -> set[str]:
        """The filters that a list is not given, and whose default may hide rows."""
        capability = read_by(node, self._catalogs[node["catalog"]])
        sent = set(node["arguments"])
        for name, values in node.get("repeat", {}).items():
            # A list that starts with a request without it has only the values named.
            first = values["items"][:1] if values["kind"] == "list" else []
            if first != [{"kind": "constant", "value": [None]}]:
                sent.add(name)
        return {
            argument["name"]
            for argument in (capability["arguments"] if capability else ())
            if argument["role"] == "filter" and not argument["required"]
            if argument["name"] not in sent and hides_rows(argument) is not False
        }

    def sends(self, index: int) -> bool:
        node = self._plan["nodes"][index]
        if (op := node["op"]) == "nest":
            return sends_per_row(node)
        return op == "page" or STAGES[op].sends

    def chain(self, root: Root) -> list[int] | None:
        """The nodes from a list to this root, if they can be read a little at a time."""
        nodes, chain = self._plan["nodes"], [root["node"]]
        while nodes[chain[0]]["op"] in STATELESS_STEPS:
            source = source_of(nodes[chain[0]])
            assert source is not None
            chain.insert(0, source)
        one_list = (
            chain[0] in self.lists and source_of(nodes[chain[0]]) not in self.many
        )
        one_list &= "repeat" not in nodes[chain[0]]
        # What is read before a write must not be continued after it.
        return chain if one_list and chain[0] > max(self.writes, default=-1) else None

    def unused(self, spare: set[int], cut: Container[int]) -> set[int]:
        """Those of the `spare` nodes that no other node uses, unless it is in `cut`."""
        spare = set(spare)
        for index, node in reversed(list(enumerate(self._plan["nodes"]))):
            if index not in spare and index not in cut:
                spare -= inputs_of(node)
        return spare

    def write_behind(self, root: Root) -> int | None:
        """The write whose own rows these are."""
        index: int | None = root["node"]
        while index is not None and self._plan["nodes"][index]["op"] in STATELESS_STEPS:
            index = source_of(self._plan["nodes"][index])
        return index if index in self.writes else None

    def _add(self, index: int, node: Node) -> None:
        source = source_of(node)
        many = source in self.many
        match node["op"]:
            case "call":
                capability = self.capability(node)
                result = result_of(node, capability)
                several = bool(result and result["many"])
                many |= several
                if capability["kind"] not in READS:
                    self.writes.add(index)
                elif several:
                    self.lists.add(index)
            case "hop":
                entity = self._catalogs[node["catalog"]]["entities"][node["entity"]]
                if entity["relations"][node["relation"]]["cardinality"] == "many":
                    self.lists.add(index)
            case "limit":
                count = node["count"]
                many &= not (count["kind"] == "constant" and count["value"] <= 1)
            case "singleton":
                many = False
            case "aggregate" if not node["keys"]:
                many = False
            case "data" if source is None:
                value = node["value"]
                if value["kind"] == "constant":
                    many = isinstance(value["value"], list)
                else:
                    many = value["kind"] not in ("object", "text")
            case "nest":
                many |= "gives" not in node
            case "page" | "unnest":
                many = True
        if many or index in self.lists:
            self.many.add(index)
        awaited = [self.late[used] for used in inputs_of(node) if used in self.late]
        # A read sees the effect of each write above it. Pages are read before them all.
        if self.sends(index) and node["op"] != "page":
            awaited += self.writes
        if awaited:
            self.late[index] = max(awaited)


def _columns_tested(node: Node) -> set[str]:
    """Those that a step filters or groups by."""
    operands = (
        [t["operand"] for t in tests_in(node["tests"])]
        if node["op"] == "filter"
        else []
    )
    operands += node["keys"].values() if node["op"] == "aggregate" else ()
    return {".".join(operand["path"]) for operand in operands}


_SAME_COLUMNS = ("filter", "limit", "sort", "dedupe", "singleton")


def with_page(
    nodes: list[Node], index: int, page: RootResult, mask: Mask
) -> list[Node]:
    """The nodes with the page's rows at `index`.

    The checker knew no columns of the page, so the steps after it get their types here.
    Raises `ProgramError` if one would work on the mark that replaced a secret.
    """
    root, changed = page.views[0], [*nodes]
    rows = mask.revealed(page.rows[: page.size])
    if page.masked:
        refuse_masked(nodes, index, [row for row in rows if mask.was_masked(row)], mask)
    data: Any = data_node(nodes[index], rows)
    catalog = {"catalog": root["entity"][0]} if root["entity"] else {}
    if root["entity"]:
        data["entity"] = root["entity"]
    changed[index] = data | catalog
    if not catalog and len(page.catalogs) == 1:
        catalog = {"catalog": next(iter(page.catalogs))}
    columns, holders = root["columns"] or {}, {index}
    for later, node in enumerate(nodes):
        if catalog and source_of(node) in holders:
            if node["op"] in _SAME_COLUMNS:
                holders.add(later)
            if node["op"] in (*_SAME_COLUMNS, "aggregate"):
                changed[later] = _typed(node, columns) | catalog
    return changed


def data_node(node: Node, rows: list[dict[str, Any]]) -> Node:
    """A node that gives these rows in place of its own."""
    return {
        "op": "data",
        "at": node["at"],
        "label": node["label"],
        "source": None,
        "value": {"kind": "constant", "value": rows},
    }


def _typed(node: Any, columns: Mapping[str, Column]) -> Any:
    def typed(operand: Operand | None) -> Operand | None:
        if operand is None or (name := ".".join(operand["path"])) not in columns:
            return operand
        if "lists" in columns[name] or "lists" in operand:
            return {"path": [name], "type": None, "lists": [1]}
        return {"path": [name], "type": columns[name]["type"]}

    def within(holder: Any) -> Any:
        return holder | {"operand": typed(holder["operand"])}

    match node["op"]:
        case "filter":
            return node | {"tests": map_tests(within, node["tests"])}
        case "sort":
            return node | {"key": typed(node["key"])}
        case "dedupe":
            return node | {"keys": list(map(typed, node["keys"]))}
        case "aggregate":
            keys = {name: typed(key) for name, key in node["keys"].items()}
            outputs = {name: within(each) for name, each in node["outputs"].items()}
            return node | {"keys": keys, "outputs": outputs}
    return node
