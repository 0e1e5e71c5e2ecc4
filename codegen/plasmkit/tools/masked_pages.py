"""Stops a step after `page(...)` from working on the mark that replaced a secret."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..ir.plan_walk import CURRENT_ROW, source_of, tests_in, values_in
from ..runtime.program.errors import fault
from .redaction import Mask

if TYPE_CHECKING:
    from ..ir.plan import Nest, Node

_MAKE_NEW_ROWS = ("call", "hop", "aggregate", "data")


def refuse_masked(
    nodes: list[Node], page: int, rows: list[dict[str, Any]], mask: Mask
) -> None:
    """Raises `ProgramError` if a step reads or copies a masked part of the page's rows."""
    holders = {page}
    for index, node in enumerate(nodes):
        is_fed = source_of(node) in holders
        for path in _paths_read(node, holders, is_fed):
            if any(mask.was_masked(_part(row, path)) for row in rows):
                place = f"`{'.'.join(path)}` on this page" if path else "This page"
                message = f"{place} holds one of the APIs' secrets, which is masked."
                advice = "Leave that field out, or put this step to the list itself."
                raise fault("type_mismatch", node["at"], message, advice)
        if is_fed and node["op"] not in _MAKE_NEW_ROWS:
            holders.add(index)


def _part(row: dict[str, Any], path: list[str]) -> Any:
    """The value at a path, or the whole of a list that the path goes through."""
    value: Any = row
    if (column := ".".join(path)) in row:
        return row[column]
    for name in path:
        value = value.get(name) if isinstance(value, dict) else value
    return value


def _paths_read(node: Node, holders: set[int], is_fed: bool) -> Iterator[list[str]]:
    """What a node reads of the page's rows. An empty path is a whole row.

    `holders` give those rows, and so does the node's source if it `is_fed`.
    """
    if node["op"] == "nest":
        yield from _paths_in_nest(node, holders | {CURRENT_ROW} if is_fed else holders)
        return
    if node["op"] == "template":
        for given in node["inputs"].values():
            if given["node"] in holders:
                columns = given["columns"]
                yield from [[]] if columns is None else columns.values()
    if is_fed:
        yield from _operands(node)
    for value in values_in(node):
        owner = value.get("node")
        if not (is_fed if owner is None else owner in holders):
            continue
        if value["kind"] == "cell":
            yield value["path"]
        elif value["kind"] == "column":
            yield value["operand"]["path"]
        elif value["kind"] == "identity":
            yield [value["part"]] if value["part"] else []


def _paths_in_nest(nest: Nest, holders: set[int]) -> Iterator[list[str]]:
    is_fed = nest["start"] in holders
    for step in nest["steps"]:
        yield from _paths_read(step, holders, is_fed)
        is_fed = is_fed and step["op"] not in _MAKE_NEW_ROWS
    if is_fed:
        gives = nest.get("gives")
        if gives and gives["path"] is not None:
            yield gives["path"]
        else:
            yield from gives["columns"].values() if gives and gives["columns"] else [[]]


def _operands(node: Node) -> list[list[str]]:
    """The paths in its source's rows by which a step tests, orders or groups them."""
    match node["op"]:
        case "filter":
            tests = list(tests_in(node["tests"]))
            operands = [t["operand"] for t in tests]
            operands += (t["among"] for t in tests if "among" in t)
        case "sort":
            operands = [node["key"]]
        case "dedupe":
            return [key["path"] for key in node["keys"]] or [[]]
        case "aggregate":
            outputs = (each["operand"] for each in node["outputs"].values())
            operands = [*node["keys"].values(), *filter(None, outputs)]
        case "unnest":
            return [node["path"]]
        case _:
            operands = []
    return [operand["path"] for operand in operands]
