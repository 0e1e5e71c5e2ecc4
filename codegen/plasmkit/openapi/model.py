"""What the importer infers about a document. Each step fills in more of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .document import Node
from .operations import Content, Operation
from .routes import Route
from .shapes import Shape


class Reply(NamedTuple):
    """What a method returns for one status and media type: the value at `path`.

    `switch` is the name, on the wire, of the boolean that asks for this stream.
    """

    status: str
    content: Content | None = None
    path: tuple[str, ...] = ()
    is_rows: bool = False
    switch: str | None = None
    is_optional: bool = False


@dataclass(eq=False)
class KeyPart:
    """`path` leads to it in a row. It is None for a part that only a call gives."""

    name: str
    path: tuple[str, ...] | None
    shape: Shape
    keyword: str | None = None
    description: str = ""


@dataclass(eq=False)
class Entity:
    """It was found at `route`, by the `schema` of that name. `item` is the route of one row.

    One with no `sources` has no rows of its own, and only groups methods.
    """

    noun: tuple[str, ...]
    route: Route
    schema: str = ""
    item: Route | None = None
    name: str = ""
    sources: list[Endpoint] = field(default_factory=list)
    """The endpoints that give its rows, the fullest first."""
    key: list[KeyPart] = field(default_factory=list)
    relations: dict[str, Relation] = field(default_factory=dict)

    def members(self) -> dict[str, Shape]:
        """The members of all its shapes, each as the first of them has it."""
        found: dict[str, Shape] = {}
        for row in dict.fromkeys(each.row for each in self.sources):
            found |= {n: m for n, m in row.members.items() if n not in found}
        return found


class PathRow(NamedTuple):
    """An entity whose rows fill a path's first variables, with a field or None for each.

    The rows that come from the `excluded` paths are others, though they have its shape.
    """

    entity: Entity
    fields: list[str | None]
    excluded: list[str]


class Relation(NamedTuple):
    endpoint: Endpoint
    bindings: dict[str, str]


@dataclass(eq=False)
class Endpoint:
    """An operation, and what is inferred about it.

    `row` is what it returns, or with `many` one element of that. It can be an entity's shape
    if there is a `row_schema`, where it is written. `variables` has the catalog's name for each variable of the
    path, and `keywords` a caller's.
    """

    operation: Operation
    route: Route
    reads: bool
    row: Shape
    row_schema: Node | None = None
    many: bool = False
    one_or_many: bool = False
    """Whether it is a list to which the document gives the schema of one row."""
    replies: list[Reply] = field(default_factory=list)
    is_list: bool = False
    """Whether one of its replies is rows."""
    documents_paging: bool = False
    stops_short: bool = False
    """Whether there may be further pages, which the client cannot reach by itself."""
    pagination: Node | None = None
    result: Entity | None = None
    home: Entity | None = None
    parent: Entity | None = None
    """The entity of the longest item route that this one starts with."""
    tail: Route = ()
    """What follows the route of its home."""
    on_row: bool = False
    """Whether it is about one row of its home."""
    kind: str = ""
    name: str = ""
    """The capability's name, which programs and tools use."""
    dotted: tuple[str, ...] = ()
    """The resources that lead to its method in a client, and then the method."""
    variables: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    path_rows: list[PathRow] = field(default_factory=list)

    @property
    def method(self) -> str:
        return self.operation.method

    @property
    def key(self) -> list[KeyPart]:
        """The key that it takes."""
        return self.home.key if self.home and self.on_row else []

    @property
    def paged(self) -> set[str]:
        """The inputs that paging gives a first value, so that no caller has to."""
        params = self.pagination.get("params", {}) if self.pagination else {}
        return {name for name, rule in params.items() if "from_response" not in rule}
