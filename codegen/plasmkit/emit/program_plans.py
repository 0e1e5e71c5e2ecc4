"""Compiles saved programs, and types each of their holes from the places where it is used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..errors import ProgramError
from ..ir.capabilities import Argument, Capability
from ..ir.catalog import Catalog
from ..ir.plan import Call, HoleValue, Node, Plan, Value
from ..ir.plan_walk import holes_of, steps_of, tests_in, values_in
from ..ir.types import Member, ValueType
from ..lang.compiler import compile_program
from ..lang.scope import Scope
from .annotations import Annotations
from .hints import NONE, Hint, either
from .names import element_type, input_variants


class Planner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._scope = Scope.of_client(catalog)
        # Saved programs are stored with their catalog, which must go on building.
        self._scope.unlisted_members = True

    def plan(self, text: str) -> Plan:
        """Raises `ProgramError` if a client could not run the program."""
        plan = compile_program(text, self._scope)
        for node in plan["nodes"]:
            if node["op"] == "page":
                line, column = node["at"]
                message = "A saved program has no earlier result to continue."
                raise ProgramError("unknown_page", message, line, column)
            for step in steps_of(node):
                self._restrict_nulls(step)
        return plan

    def _restrict_nulls(self, node: Node) -> None:
        """The language lets null in anywhere. A method refuses it for a required argument,
        and here also where it would match no row."""
        if node["op"] == "filter":
            for test in tests_in(node["tests"]):
                if test["value"]["kind"] == "hole":
                    test["value"]["nullable"] &= test["operator"] in ("=", "!=")
        elif node["op"] != "data":
            declared = {id(v): i["nullable"] for v, i in inputs_of(self._catalog, node)}
            for value in values_in(node):
                if value["kind"] == "hole" and value["required"]:
                    within_json = value["type"]["type"] == "json"
                    value["nullable"] &= declared.get(id(value), within_json)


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
        variants = [m for _, members in input_variants(type) for m in members]
        for member in type["members"] if type["type"] == "object" else variants:
            if found := _at(value, member["path"]):
                yield from _given(found, member)


def _at(value: Value, path: list[str]) -> Value | None:
    for key in path:
        if value["kind"] != "object" or key not in value["members"]:
            return None
        value = value["members"][key]
    return value


# Of two uses that one value can satisfy, the one with the lower number takes less.
_BREADTH = {"select": 0, "ref": 2, "number": 4, "blob": 4, "scalar": 6, "json": 7}
_KEY, _PLAIN, _COMPOUND = 1, 3, 5


class Hole(NamedTuple):
    """A row of `entity` may be given, though some use of the hole takes only its id."""

    hint: Hint
    required: bool
    entity: str | None


class _Use(NamedTuple):
    breadth: tuple[int, int]
    hint: Hint
    entity: str | None


def typed_holes(
    catalog: Catalog, annotations: Annotations, plan: Plan
) -> dict[str, Hole]:
    typed = {
        id(hole): use
        for node in plan["nodes"]
        for step in steps_of(node)
        for hole, use in _uses(catalog, annotations, step)
    }
    holes = {}
    for name, found in holes_of(plan).items():
        use = min((typed[id(each)] for each in found), key=lambda use: use.breadth)
        nullable = all(each["nullable"] for each in found)
        hint = either(use.hint, NONE) if nullable else use.hint
        required = any(each["required"] for each in found)
        takes_rows = all(each["type"]["type"] == "ref" for each in found)
        holes[name] = Hole(hint, required, None if takes_rows else use.entity)
    return holes


def _uses(
    catalog: Catalog, annotations: Annotations, node: Node
) -> Iterator[tuple[HoleValue, _Use]]:
    keys = dict(_key_uses(catalog, annotations, node)) if node["op"] == "call" else {}
    reads = list(receivers(catalog, node))
    references = dict(_references(catalog, node))
    for hole in values_in(node):
        if hole["kind"] != "hole":
            continue
        type = hole["type"]
        if type["type"] in ("string", "uuid", "integer"):
            type = references.get(id(hole), type)
        hint = annotations.hole(type, reads, spread=hole["spread"])
        simple = type["target"] if type["type"] == "ref" and not type["parts"] else None
        yield hole, keys.get(id(hole)) or _Use(_breadth(type), hint, simple)


def _references(catalog: Catalog, node: Node) -> Iterator[tuple[int, ValueType]]:
    """The values that stand for a simple reference. In `Author($id)`, the hole does."""
    places = [(value, input["type"]) for value, input in inputs_of(catalog, node)]
    if node["op"] == "filter":
        tests = tests_in(node["tests"])
        places += [(t["value"], type) for t in tests if (type := t["operand"]["type"])]
    for value, type in places:
        if (inner := element_type(type))["type"] == "ref" and not inner["parts"]:
            items = value["items"] if value["kind"] == "list" else [value]
            yield from ((id(item), inner) for item in items)


def _key_uses(
    catalog: Catalog, annotations: Annotations, call: Call
) -> Iterator[tuple[int, _Use]]:
    if (key := catalog["capabilities"][call["capability"]]["key"]) is None:
        return
    id_field = catalog["entities"][key["entity"]]["id_field"]
    entity = key["entity"] if len(key["parts"]) == 1 else None
    for part in key["parts"]:
        value = call["key"].get(part["name"])
        if value and value["kind"] == "hole" and value["type"] == part["type"]:
            breadth = _breadth(part["type"])
            if part["name"] == id_field:
                breadth = min(breadth, (_KEY if entity else _BREADTH["ref"], 1))
            yield id(value), _Use(breadth, annotations.key_part(key, part), entity)


def _breadth(type: ValueType) -> tuple[int, int]:
    type = element_type(type)
    if type["type"] == "select":
        return _BREADTH["select"], len(type["choices"])
    if type["type"] == "ref" and type["parts"]:
        return _COMPOUND, 0
    # A `datetime` will do for a day, and plain JSON for what a schema describes.
    is_day = type["type"] == "date" and type["format"] == "iso8601_date"
    is_free = type["type"] == "json"
    return _BREADTH.get(type["type"], _PLAIN), is_day or is_free
