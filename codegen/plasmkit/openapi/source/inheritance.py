"""Mends the ways in which documents write inheritance that JSON Schema cannot follow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from ..words import unique
from .loose import Node
from .schemas import UNIONS


def untangle(named: dict[str, Node], warn: Callable[[str], None]) -> None:
    for name in list(named):
        _split_base(named, name)
    for schema in list(named.values()):
        _open_parts(named, schema)
    _cut_loops(named, warn)


def _same_value(schema: Node, keys: tuple[str, ...]) -> Iterator[Node]:
    yield schema
    for key in keys:
        for part in schema.get(key, ()):
            yield from _same_value(part, keys)


def _split_base(named: dict[str, Node], name: str) -> None:
    """A parent that lists its heirs, which build on it, gives them its members alone."""
    parent = named[name]
    choices = [choice for key in UNIONS for choice in parent.get(key, ())]
    links = [list(_links(named, choice, name)) for choice in choices]
    if not any(links):
        return
    base, own = unique([f"{name}Base"], named, ""), (*UNIONS, "discriminator")
    named[base] = {key: value for key, value in parent.items() if key not in own}
    for link in chain(*links):
        link["$ref"] = base
    if all(links):
        named[name] = {
            k: v for k, v in parent.items() if k in (*own, "description", "nullable")
        }


def _links(named: dict[str, Node], heir: Node, name: str) -> Iterator[Node]:
    """The references by which a schema builds on the one of that name."""
    waiting, seen = [heir], {name}
    while waiting:
        for part in _same_value(waiting.pop(), ("allOf",)):
            if (target := part.get("$ref")) == name:
                yield part
            elif target and target not in seen:
                seen.add(target)
                waiting.append(named[target])


def _open_parts(named: dict[str, Node], schema: Node) -> None:
    """A closed object that others add members to was not meant to refuse those."""
    parts = list(_same_value(schema, ("allOf",)))
    parts += [named[part["$ref"]] for part in parts if "$ref" in part]
    if sum("properties" in part or "allOf" in part for part in parts[1:]) > 1:
        for part in parts:
            if part.get("additionalProperties") is False:
                del part["additionalProperties"]


def _cut_loops(named: dict[str, Node], warn: Callable[[str], None]) -> None:
    parts = {
        name: [p for p in _same_value(schema, ("allOf", *UNIONS)) if "$ref" in p]
        for name, schema in named.items()
    }
    graph = {name: [part["$ref"] for part in each] for name, each in parts.items()}
    while True:
        try:
            return TopologicalSorter(graph).prepare()
        except CycleError as error:
            target, name = error.args[1][:2]
        warn(f"the schema `{name}` is defined by itself; that part is plain JSON")
        graph[name] = [each for each in graph[name] if each != target]
        for part in parts[name]:
            if part.get("$ref") == target:
                del part["$ref"]
