"""The types of values: what a field holds and what an argument takes."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from typing_extensions import TypedDict

Json: TypeAlias = Any

Hints: TypeAlias = dict[str, Json]
"""Keys with no effect on requests or decoding, under the catalog's own names."""

DateFormat: TypeAlias = Literal[
    "rfc3339", "iso8601_date", "iso8601_naive_datetime", "unix_sec", "unix_ms"
]


class Constraints(TypedDict, total=False):
    """Bounds on an argument. Lengths count characters or elements."""

    min: int | float
    max: int | float
    exclusive_min: int | float
    exclusive_max: int | float
    multiple_of: int | float
    min_length: int
    max_length: int
    pattern: str


class _Type(TypedDict, total=False):
    """`name` is the row of `values` that the type came from, if any."""

    name: str
    constraints: Constraints


class PlainType(_Type):
    """A type with no parameters. `scalar` is any string, number or boolean."""

    type: Literal["uuid", "integer", "number", "boolean", "blob", "scalar"]


class StringType(_Type):
    type: Literal["string"]
    semantics: Literal["short", "markdown", "document", "html", "json_text"]


class SelectType(_Type):
    """One of `choices`, which is never empty."""

    type: Literal["select"]
    choices: list[str]


class DateType(_Type):
    type: Literal["date"]
    format: DateFormat


class ArrayType(_Type):
    type: Literal["array"]
    items: ValueType


class RefType(_Type):
    """The key of a row of `target`.

    `scalar` is the JSON type of the target's id field. `parts` names the parts of its
    key if that is compound, and is empty otherwise.
    """

    type: Literal["ref"]
    target: str
    scalar: Literal["integer", "string"]
    parts: list[str]


class JsonType(_Type):
    """Any JSON, or what `schema` allows. Its `$ref`s are `#/schemas/<name>...`."""

    type: Literal["json"]
    schema: dict[str, Json] | None


class Member(TypedDict):
    """A named input: a member of an object or of a union's variant.

    It is written at `path` in the enclosing object, which is `[name]` unless a variant
    nests it. With `element_key`, each element is wrapped in an object under that key.
    """

    name: str
    code_name: str | None
    type: ValueType
    required: bool
    nullable: bool
    description: str
    path: list[str]
    element_key: str | None


class ObjectType(_Type):
    """An input object. If `open`, members that are not declared pass through."""

    type: Literal["object"]
    members: list[Member]
    open: bool


class Variant(TypedDict):
    """One shape of a union, told apart by `tag_field` holding `tag`."""

    name: str
    description: str
    constructor: str | None
    tag_field: str
    tag: str | int | bool
    members: list[Member]


class UnionType(_Type):
    type: Literal["union"]
    variants: list[Variant]


ValueType: TypeAlias = (
    PlainType
    | StringType
    | SelectType
    | DateType
    | ArrayType
    | RefType
    | JsonType
    | ObjectType
    | UnionType
)
