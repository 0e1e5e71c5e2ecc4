"""Views: one row assembled from several reads."""

from __future__ import annotations

from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from .types import Json


class FromLiteral(TypedDict):
    kind: Literal["literal"]
    value: Json


class FromScope(TypedDict):
    kind: Literal["scope"]
    name: str


class FromField(TypedDict):
    """A field of the node's first row; for `histogram`, its values' counts."""

    kind: Literal["field", "histogram"]
    node: str
    field: str


class FromTemplate(TypedDict):
    kind: Literal["template"]
    template: str


class FromCount(TypedDict):
    """How many rows the node has, or for `any` whether it has one."""

    kind: Literal["count", "any"]
    node: str


class FromMatch(TypedDict):
    """Whether some row of the node has `field` equal to `equals`."""

    kind: Literal["match"]
    node: str
    field: str
    equals: Json


Binding: TypeAlias = (
    FromLiteral | FromScope | FromField | FromTemplate | FromCount | FromMatch
)


class Where(TypedDict):
    field: str
    equals: Json


class ViewRelation(TypedDict):
    """The node's rows that pass `where`: all of them, the first, or the only one."""

    node: str
    where: Where | None
    take: Literal["all", "first", "only"]


class ScopeEntry(TypedDict):
    """An input of the view. With `inject`, an unset one is the base URL."""

    name: str
    required: bool
    inject: bool


class ViewNode(TypedDict):
    """A read. `bind` is keyed by the names of its key parts and arguments."""

    id: str
    capability: str
    bind: dict[str, Binding]


class ViewMapping(TypedDict):
    transport: Literal["view"]
    name: str
    description: str
    scope: list[ScopeEntry]
    nodes: list[ViewNode]
    output: dict[str, Binding]
    relations: dict[str, ViewRelation]
