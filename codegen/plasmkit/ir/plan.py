"""Plans: checked programs, as data that the runtime executes."""

from __future__ import annotations

from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from .types import Json, ValueType

Position: TypeAlias = list[int]
"""A line and a column in the program's text, both from 1."""


class Constant(TypedDict):
    """A literal, already checked and in the form in which it is sent.

    A compound reference is an object of its parts.
    """

    kind: Literal["constant"]
    value: Json


class HoleValue(TypedDict):
    kind: Literal["hole"]
    name: str


Value: TypeAlias = Constant | HoleValue


class Call(TypedDict):
    """Call one capability. `key` is by part, and empty if the capability takes none."""

    op: Literal["call"]
    at: Position
    catalog: str
    capability: str
    key: dict[str, Value]
    arguments: dict[str, Value]


Node: TypeAlias = Call


class Hole(TypedDict):
    """A value that is bound when the plan runs."""

    type: ValueType
    required: bool
    at: Position


class Root(TypedDict):
    """One result: the rows of the node with this index."""

    node: int


class Plan(TypedDict):
    """`nodes` are in program order, and each refers only to earlier ones."""

    plan_version: Literal[1]
    holes: dict[str, Hole]
    nodes: list[Node]
    roots: list[Root]
