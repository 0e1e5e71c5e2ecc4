"""A simple view of a schema's type, for the steps that infer things from it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from ..ir import graph
from ..json_schema import Problem, Resolver
from .document import Node
from .schemas import NESTING, Schemas
from .words import squash

if TYPE_CHECKING:
    from ..ir.types import Constraints, Member, ObjectType, ValueType

SCALARS = ("string", "integer", "number", "boolean")
_KINDS = {name: name for name in (*SCALARS, "object", "array")}
_KINDS |= {"select": "string", "json": "", "null": "", "never": ""}
_FORMATS = {"blob": "binary", "bytes": "byte", "decimal": "decimal"}


class Shapes:
    """Resolves schemas as the compiler will."""

    def __init__(self, schemas: Schemas, warn: Callable[[str], None]) -> None:
        self.schemas, self.warn = schemas, warn
        self._resolver = Resolver(schemas.named, self._on_problem, openapi=True)
        self.types = self._resolver.types
        # Each schema is kept with its shape, so that no other can take its id.
        self._known: dict[int, tuple[Node, Shape]] = {}
        self._flat: dict[str, Shape] = {}
        """By its text, the shape of each schema that holds no other, such as a `$ref`."""
        self._members: dict[int, Shape] = {}
        self.words: dict[tuple[Shape, re.Pattern[str], int, bool], set[str]] = {}
        """What `Shape.scalar_words` has found."""
        self.unknown = Shape(self, graph.ANY)

    def _on_problem(self, problem: Problem) -> None:
        _, name, *steps = problem.pointer
        if problem.kind == "contradiction":
            members = [b for a, b in pairwise(steps) if a == "properties"]
            place = ".".join([name] * (name in self.schemas.named) + members)
            self.warn(
                f"the schemas of `{place}` contradict each other; the later holds"
            )
        elif problem.kind == "bad-reference":
            self.warn(
                f"the schema `{name}` is defined by itself; that part is plain JSON"
            )
            node: Any = self.schemas.named[name]
            for step in steps[:-1]:
                node = node[int(step) if isinstance(node, list) else step]
            node.pop("$ref", None)

    def is_named(self, shape: Shape) -> bool:
        """Whether each object that it may be is one of the named schemas."""
        return all(name in self.schemas.named for name in shape.models)

    def of(self, schema: Node) -> Shape:
        if known := self._known.get(id(schema)):
            return known[1]
        if not NESTING.isdisjoint(schema):
            shape = self._lower(schema)
        elif (text := repr(schema)) in self._flat:
            shape = self._flat[text]
        else:
            shape = self._flat[text] = self._lower(schema)
        self._known[id(schema)] = schema, shape
        return shape

    def close(self) -> None:
        """Free the resolver's memory. The shapes so far stay, but `of` gives no new ones."""
        del self._resolver

    def of_member(self, member: Member) -> Shape:
        if (shape := self._members.get(id(member))) is None:
            about, default = member["description"], member.get("default")
            shape = Shape(self, member["type"], about, default)
            self._members[id(member)] = shape
        return shape

    def _lower(self, schema: Node) -> Shape:
        type = self._resolver.lower(schema, [f"#{len(self._known)}"])
        parts = self.schemas.parts(schema)
        default = next((p["default"] for p in parts if "default" in p), None)
        about = next((p["description"] for p in parts if "description" in p), "")
        return Shape(self, type, about, default)


class Shape:
    """`kind` is a JSON type, `mixed`, or empty for any.

    A record is an object with members, or a union of such: their names among the resolver's
    types are its `models`. It has every member of its variants, and requires what they all do.
    `name` is what the document calls it or its first variant, and empty if it is inline.
    """

    def __init__(
        self, shapes: Shapes, type: ValueType, about: str = "", default: Any = None
    ) -> None:
        self._shapes, self._types = shapes, shapes.types
        self.type, self.default = type, default
        self.nullable = bool(type.get("nullable"))
        self.target = type["target"] if type["type"] == "named" else ""
        first = graph.resolve(type, self._types)
        choices, options = [type], [first]
        if first["type"] == "union":
            choices = graph.alternatives(type, self._types)
            options = [graph.resolve(each, self._types) for each in choices]
            first = next(iter(options), graph.ANY)
            kinds = {self._kind(each) for each in options} or {""}
            kinds = {"number"} if kinds == {"integer", "number"} else kinds
            self.kind = kinds.pop() if len(kinds) == 1 else "mixed"
        else:
            self.kind = self._kind(first)
        self._first = first
        self.description = about or first.get("description", "")
        self.is_union = len(options) > 1
        self.may_be_scalar = self.kind not in ("object", "array")
        self._objects: list[ObjectType] = []
        if self.kind == "object":
            self._objects = [each for each in options if each["type"] == "object"]
        else:
            self.members = {}
        self.is_record = 0 < len(self._objects) == len(options)
        self.is_object = self.is_record and not self.is_union
        self.models: list[str] = []
        self.name = self.target if self.target in shapes.schemas.declared else ""
        if self.is_record:
            self.models = [c["target"] for c in choices if c["type"] == "named"]
            if self.models and self.models[0] in shapes.schemas.declared:
                self.name = self.name or self.models[0]

    def _kind(self, type: ValueType) -> str:
        if (known := _KINDS.get(type["type"])) is not None:
            return known
        kinds = graph.json_kinds(type, self._types)
        return "string" if "string" in kinds else max(kinds)

    @property
    def bounds(self) -> Constraints:
        return self._first.get("constraints", {})

    @property
    def is_open(self) -> bool:
        """Whether it declares further members besides those that it names."""
        return any("extra" in each or "patterned" in each for each in self._objects)

    @property
    def types_the_rest(self) -> bool:
        """Whether further members have a type of their own, and so are data."""
        rest = (each.get("extra", graph.ANY) for each in self._objects)
        return any(each != graph.ANY for each in rest)

    @property
    def is_unknown(self) -> bool:
        """Whether the schema says no more than that there is JSON, or an object."""
        return not self.kind or self._first.get("values") == graph.ANY

    @property
    def format(self) -> str:
        first = self._first
        if first["type"] == "date":
            return "date-time" if first["format"] == "rfc3339" else "date"
        return str(first.get("format", _FORMATS.get(first["type"], "")))

    @property
    def choices(self) -> list[Any]:
        return graph.choices_of(self.type, self._types) or []

    @cached_property
    def items(self) -> Shape:
        if self._first["type"] == "array" and not self.is_union:
            return Shape(self._shapes, self._first["items"])
        return self._shapes.unknown

    def scalar_words(
        self, pattern: re.Pattern[str], depth: int, *, nested: bool = False
    ) -> set[str]:
        """The squashed names that fit, of the scalars within so many levels of records."""
        known, key = self._shapes.words, (self, pattern, depth, nested)
        if key not in known:
            found = known[key] = set()
            for name, member in self.members.items():
                if member.may_be_scalar:
                    if pattern.fullmatch(squash(name)) and not (nested and "." in name):
                        found.add(squash(name))
                elif member.is_record and depth > 1:
                    found |= member.scalar_words(pattern, depth - 1, nested=True)
        return known[key]

    def at(self, path: Iterable[str]) -> Shape:
        """The member at a key path, which is unknown if it is not declared."""
        shape = self
        for step in path:
            shape = shape.members.get(step, self._shapes.unknown)
        return shape

    @cached_property
    def declared(self) -> dict[str, Member]:
        found: dict[str, Member] = {}
        for each in self._objects:
            for member in each["members"]:
                found.setdefault(member["name"], member)
        return found

    @cached_property
    def members(self) -> dict[str, Shape]:
        return {n: self._shapes.of_member(each) for n, each in self.declared.items()}

    @cached_property
    def required(self) -> set[str]:
        lists = (
            {m["name"] for m in o["members"] if m["required"]} for o in self._objects
        )
        return set(self.declared).intersection(*lists)
