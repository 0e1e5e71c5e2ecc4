"""The type graph: what a field holds, an argument takes and a reply brings.

Every type is one of the nodes of `ValueType`, told apart by `type`. A `named` node refers to
an entry of the catalog's `types`, which is how types are shared and how they recurse.
`ir.graph` has the functions that walk them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict

Json: TypeAlias = Any

Hints: TypeAlias = dict[str, Json]
"""Keys with no effect on requests or decoding, under the catalog's own names."""

DateFormat: TypeAlias = Literal[
    "rfc3339", "iso8601_date", "iso8601_naive_datetime", "unix_sec", "unix_ms"
]


class Condition(TypedDict):
    """A value that fits `when` must fit `then`, and any other must fit `otherwise`."""

    when: ValueType
    then: ValueType
    otherwise: ValueType


class Contains(TypedDict):
    """Between `min` and `max` of a list's elements fit `type`."""

    type: ValueType
    min: int
    max: int | None


class Constraints(TypedDict, total=False):
    """Rules that a value obeys in its JSON form. Decoding does not test them.

    A rule about one kind of value holds for every other kind, and null passes them all if
    the type is nullable. Lengths count characters or elements. `pattern` is found anywhere
    in the text. `choices` lists the allowed values of a type that is not a `select`.

    `unique` forbids equal elements. `min_members`, `max_members`, `required_keys` and `keys`
    (the type of each name) are about objects.

    The value must also fit each type in `also`, and none in `excluded`. These hold what has
    no simpler form, such as a second pattern, or "one of these members is required".
    """

    min: int | float
    max: int | float
    exclusive_min: int | float
    exclusive_max: int | float
    multiple_of: int | float
    min_length: int
    max_length: int
    pattern: str
    choices: list[Json]
    unique: bool
    contains: list[Contains]
    min_members: int
    max_members: int
    required_keys: list[str]
    keys: ValueType
    also: list[ValueType]
    excluded: list[ValueType]
    conditions: list[Condition]


class Origin(TypedDict):
    """Where an entry of `types` was written, which is what its model is named for.

    `words` lead to it from the schema or value `root`: `["Pet", "owner"]`. `schema` is set if
    it is the whole of that shared schema. `title` is the schema's own, if it has one.
    """

    root: str
    words: list[str]
    schema: NotRequired[str]
    title: NotRequired[str]


class _Type(TypedDict, total=False):
    """`name` is the row of `values` that the type came from, if any.

    With `nullable`, null is allowed too. That is said where a type is used: an entry of
    `types` and a union's variant never have it.

    `embedded_json` marks a row of `values` that is written as `json` with a schema. Programs
    may give it as JSON text, and search it as such.

    Only entries of `types` have `origin`, `description` and `deprecated`. One that only
    constraints refer to has no `origin`, and needs no model.
    """

    name: str
    nullable: bool
    embedded_json: bool
    constraints: Constraints
    origin: Origin
    description: str
    deprecated: bool


class PlainType(_Type):
    """A type with no parameters.

    `scalar` is any string, number or boolean. `blob` is a file, or encoded text that stays
    text. `null` is only null. Nothing fits `never`, but a reader keeps what comes as JSON.
    """

    type: Literal[
        "uuid", "integer", "number", "boolean", "blob", "scalar", "null", "never"
    ]


class StringType(_Type):
    """`format`, such as `email`, is not checked. It guides samples and documentation.

    One with an `encoding` stays encoded in a client. The tools decode it, as they do bytes.
    """

    type: Literal["string"]
    encoding: NotRequired[Literal["base64", "base64url"]]
    semantics: Literal["short", "markdown", "document", "html", "json_text"]
    format: NotRequired[str]


class SelectType(_Type):
    """Text that is one of `choices`, which is never empty."""

    type: Literal["select"]
    choices: list[str]


class DateType(_Type):
    """A day or a time. With `zulu`, UTC is sent as `Z` rather than `+00:00`.

    With `verbatim`, text that a caller gives must be in the format already, a time with its
    zone, and is sent as it is.
    """

    type: Literal["date"]
    format: DateFormat
    zulu: NotRequired[bool]
    verbatim: NotRequired[bool]


class DecimalType(_Type):
    """An exact decimal number, which travels as a JSON string or number."""

    type: Literal["decimal"]
    wire: Literal["string", "number"]


class BytesType(_Type):
    """Bytes, which travel as encoded text."""

    type: Literal["bytes"]
    encoding: Literal["base64", "base64url"]


class ArrayType(_Type):
    type: Literal["array"]
    items: ValueType


class TupleType(_Type):
    """A list whose first elements have the types in `prefix`, and the others `rest`.

    It may be shorter than `prefix`, unless `min_length` says otherwise.
    """

    type: Literal["tuple"]
    prefix: list[ValueType]
    rest: ValueType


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
    """Any JSON, null included."""

    type: Literal["json"]


class NamedType(_Type):
    """The entry `target` of the catalog's `types`. Any `constraints` replace the entry's."""

    type: Literal["named"]
    target: str


class Patterned(TypedDict):
    """The type of the undeclared members in whose names `pattern` is found."""

    pattern: str
    type: ValueType


class MapType(_Type):
    """An object with no declared members. `values` is for those that match no pattern."""

    type: Literal["map"]
    values: ValueType
    patterned: NotRequired[list[Patterned]]


class Member(TypedDict):
    """A declared member of an object.

    It is written at `path` in the object, which is `[name]` unless an input nests it. With
    `element_key`, each element is wrapped in an object under that key. `nullable` decides
    whether it may be null, but an optional member of an `input_type` always may.

    A `read_only` member is never required in a request, nor a `write_only` one in a reply.
    An `implied` one is required but not described, and a reader does without it. `tags` are
    the values by which unions pick this object, if the member's type does not list them.
    """

    name: str
    code_name: str | None
    type: ValueType
    required: bool
    nullable: bool
    description: str
    path: list[str]
    element_key: str | None
    read_only: NotRequired[bool]
    write_only: NotRequired[bool]
    deprecated: NotRequired[bool]
    implied: NotRequired[bool]
    tags: NotRequired[list[str]]
    default: NotRequired[Json]
    example: NotRequired[Json]


class ObjectType(_Type):
    """An object with declared members. One from a JSON Schema is an entry of `types`.

    An undeclared member has each type in `patterned` that matches its name. If none does,
    it is allowed only if the object is `open`, and has the type `extra`. Without `extra`,
    further members are tolerated as any JSON, but the object does not invite them.

    `bases` names the objects in `types` that this one was built on. Their members are
    among its own, perhaps narrowed.
    """

    type: Literal["object"]
    members: list[Member]
    open: bool
    extra: NotRequired[ValueType]
    patterned: NotRequired[list[Patterned]]
    bases: NotRequired[list[str]]


class Variant(TypedDict):
    """One alternative of a union, which may be a union itself.

    If it is tagged, an object whose member `tag_field` holds one of `tags` is of this variant.
    Several variants may share a tag.

    The variants of an `input_type` have a `name` and one tag. Each is an inline object, to
    which the tag is added when it is sent. `constructor` is its symbol in programs.
    """

    type: ValueType
    tag_field: NotRequired[str]
    tags: NotRequired[list[str | int | bool]]
    name: NotRequired[str]
    description: NotRequired[str]
    constructor: NotRequired[str | None]


class UnionType(_Type):
    """Any of `variants`: `ir.graph.candidates` says which.

    If `exclusive`, a value that fits several is refused, unless its tag picks one or it is
    an object of which one of them declares every member.
    """

    type: Literal["union"]
    variants: list[Variant]
    exclusive: NotRequired[bool]


ValueType: TypeAlias = (
    PlainType
    | StringType
    | SelectType
    | DateType
    | DecimalType
    | BytesType
    | ArrayType
    | TupleType
    | MapType
    | RefType
    | JsonType
    | NamedType
    | ObjectType
    | UnionType
)

Types: TypeAlias = Mapping[str, ValueType]
"""A catalog's named types."""
