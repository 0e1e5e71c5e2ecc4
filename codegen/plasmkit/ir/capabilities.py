"""Capabilities: their arguments, replies and preflight steps."""

from __future__ import annotations

from typing import Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict

from .mappings import EvmCallMapping, EvmLogsMapping, HttpMapping, Steps, ViewMapping
from .types import Hints, Json, ValueType

Kind: TypeAlias = Literal[
    "get", "singleton", "query", "search", "create", "update", "action", "delete"
]
Role: TypeAlias = Literal[
    "filter", "search", "sort", "sort_direction", "response_control", "scope"
]
Location: TypeAlias = Literal["path", "query", "header", "cookie", "body", "extra"]
ReplyKind: TypeAlias = Literal[
    "rows", "json", "text", "empty", "file", "events", "lines", "sequence"
]


class _Located(TypedDict, total=False):
    """Where a value goes in the request. Both are absent if it is not sent over HTTP.

    `wire` is its name there, with dots if it is nested, or null if it is a whole body or
    query. `extra` is an object whose members are added to the body.
    """

    location: Location
    wire: str | None


class KeyPart(_Located):
    """A key field of the entity, whose text is bound to each of `variables`.

    `accepts` is the type that the operation declares for it, if it declares one.
    """

    name: str
    type: ValueType
    variables: list[str]
    accepts: NotRequired[ValueType]


class Key(TypedDict):
    """The key that a capability takes: one part, or several for a compound key.

    Each variable in `joined` gets the parts' text joined by `/`.
    """

    entity: str
    parts: list[KeyPart]
    joined: list[str]


class Argument(_Located):
    """Something that the caller gives besides the key.

    `origin` is `declared` for a parameter or a member of the input object; `implied` for
    a variable that the mapping reads and nothing else binds; `whole` for an input that is
    not an object; `open` for the object whose members are added to the `input` variable.

    A compound reference of role `scope` also binds each part that is still unbound, and
    its own variable is the parts joined by `/`. Unless `bound`, an argument has no
    variable of its own. `in_input` puts it in the `input` object. `as_text` says that it
    goes in a path, query, header or form, which cannot carry a null.
    """

    name: str
    code_name: str | None
    type: ValueType
    required: bool
    nullable: bool
    role: Role
    description: str
    origin: Literal["declared", "implied", "whole", "open"]
    bound: bool
    in_input: bool
    as_text: bool
    hints: Hints
    deprecated: NotRequired[bool]


class ValueRule(TypedDict):
    """A bound on the value at `path` among the arguments, if there is one."""

    kind: Literal["min_length", "max_length", "min_value", "max_value", "pattern"]
    path: list[str]
    value: Json
    message: str


class PresenceRule(TypedDict):
    """A rule on which of the arguments at `paths` are given.

    A null counts as given only for `at_least_one`, or with `counts_null`.
    """

    kind: Literal[
        "at_least_one",
        "exactly_one",
        "all_or_none",
        "implies",
        "mutually_exclusive",
        "none_of",
    ]
    paths: list[list[str]]
    message: str
    counts_null: NotRequired[bool]


class Result(TypedDict):
    """What the reply is decoded as: one row of `entity`, or `many`.

    Even a read may give another entity than the one that it belongs to.
    """

    entity: str
    many: bool


class DeclaredReply(TypedDict):
    """A successful reply, for one status (`"200"`, `"2XX"`) and media type.

    `type` is that of the value at `path` in the body: of one element for `rows`, and of
    one item for a stream. It is null for `text`, `file` and `empty`. `envelope` is the
    type of the whole body, if `path` is not empty.

    A stream ends at its `sentinel`. If the boolean argument `switch` asks for it,
    `result` is what a program then gets in place of the capability's result.
    """

    status: str
    media_type: str | None
    kind: ReplyKind
    type: ValueType | None
    path: Steps
    envelope: ValueType | None
    switch: NotRequired[str]
    sentinel: NotRequired[str]
    result: NotRequired[Result]


class PathRow(TypedDict):
    """A row of `entity` can be given for the first variables of a path.

    `inputs` names their key parts or arguments, and `fields` has the row's field for each,
    or null. The last is the row's own. A row that was read from one of the `excluded`
    paths, which have `{}` for each variable, is refused.
    """

    entity: str
    inputs: list[str]
    fields: list[str | None]
    excluded: list[str]


class Capability(TypedDict):
    """One operation.

    `key` is null if it takes none. With `input_object`, the variable `input` is an object
    of the arguments marked `in_input`. `result` is null if the reply is not decoded.
    `provides` lists the fields that the reply fills in. `unusable` is the reason why every
    call must fail, if there is one.

    With `replies`, those decide what a method returns, and `result` is what a program
    sees. `error_replies` has the type of a JSON error body by `"409"`, `"4XX"` or
    `"default"`.
    """

    name: str
    code_name: str | None
    entity: str
    kind: Kind
    description: str
    key: Key | None
    arguments: list[Argument]
    input_object: bool
    rules: list[ValueRule | PresenceRule]
    preflight: list[Step]
    mapping: HttpMapping | ViewMapping | EvmCallMapping | EvmLogsMapping
    result: Result | None
    provides: list[str]
    idempotent: bool
    unusable: str | None
    hints: Hints
    replies: NotRequired[list[DeclaredReply]]
    error_replies: NotRequired[dict[str, ValueType]]
    resource: NotRequired[list[str]]
    deprecated: NotRequired[bool]
    path_rows: NotRequired[list[PathRow]]


class FromArgument(TypedDict):
    kind: Literal["argument"]
    name: str


class FromEarlier(TypedDict):
    """The value at `path` in the row that an earlier step fetched under `prefix`."""

    kind: Literal["earlier"]
    prefix: str
    path: list[str]


class FromConstant(TypedDict):
    kind: Literal["literal"]
    value: Json


class TargetStep(TypedDict):
    """Get the row being written to, and bind each field as `<prefix>_<field>`."""

    kind: Literal["target"]
    get: str
    prefix: str


class ReferenceStep(TypedDict):
    """Get the row that `argument` refers to. `merge` maps variables to its fields."""

    kind: Literal["reference"]
    argument: str
    get: str
    merge: dict[str, str]


class PickStep(TypedDict):
    """Find the one row of `query` whose `field` equals the argument `equals`."""

    kind: Literal["pick"]
    when: str | None
    query: str
    scope: dict[str, FromArgument | FromEarlier | FromConstant]
    field: str
    equals: str
    merge: dict[str, str]


class LabelsStep(TypedDict):
    """Bind the `current` label ids, changed by the names in `add` and `remove`."""

    kind: Literal["labels"]
    add: str
    remove: str
    lookup: str
    current: FromEarlier
    variable: str


class ExistsStep(TypedDict):
    """Search `query` for a row that has the same `identity` arguments."""

    kind: Literal["exists"]
    query: str
    identity: list[str]
    on_exists: Literal["fail", "skip_write"]


class CheckStep(TypedDict):
    """Refuse `argument` unless it, or each of its elements, is some row's `field`.

    The `queries` are read in turn until every value is found. With `unique`, a value
    that several rows have is refused, and so is any value that contains `separator`.
    This is the only kind of step that a read can have.
    """

    kind: Literal["check"]
    argument: str
    queries: list[str]
    field: str
    unique: bool
    separator: str | None


Step: TypeAlias = (
    TargetStep | ReferenceStep | PickStep | LabelsStep | ExistsStep | CheckStep
)
