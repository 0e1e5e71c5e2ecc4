"""Plans: checked programs, as data that the runtime executes.

Every node yields rows, and is named by its index. A row is a set of columns. A row of an
entity starts with that entity's fields as its columns and keeps its identity until it is
aggregated, derived from or rendered. There is no projection node: whatever consumes rows
names the columns that it wants.
"""

from __future__ import annotations

from typing import Literal, NotRequired, TypeAlias, final

from typing_extensions import TypedDict

from .types import DateFormat, Json, ValueType


class _Node(TypedDict):
    """`label` is the name that the program bound to this node, if any."""

    at: Position
    label: str | None


class _Sending(_Node):
    """With `as_text`, what the API keeps in base64 is text in its arguments and rows."""

    as_text: NotRequired[bool]


class _Step(_Node):
    source: int


class Match(TypedDict):
    """`test` is put to each row, after the capability `get`, if any, has completed it."""

    test: Test
    get: str | None


class Agreement(TypedDict):
    """Two values for the key or argument `name`, which must be equal if both are set."""

    name: str
    values: list[Value]
    at: Position


class Call(_Sending):
    """Call a capability: once, or once for each row of `source`, in order.

    `key` is by part, and empty if the capability takes none. With `match`, a read keeps
    only the rows that pass a test whose value comes from the source's current row.

    A list that `feeds_write` may have no argument that is null or empty, since a request
    would leave that out and select more rows. `all_of` names the list arguments of which a
    row must have every member, and not just one.

    `repeat` has a list of values for each of some further arguments. The list is read once
    for each combination, and a row that comes again is dropped. Null leaves one out.
    """

    op: Literal["call"]
    source: int | None
    catalog: str
    capability: str
    key: dict[str, Value]
    arguments: dict[str, Value]
    match: NotRequired[Match]
    feeds_write: NotRequired[bool]
    all_of: NotRequired[list[str]]
    repeat: NotRequired[dict[str, Value]]
    agreements: NotRequired[list[Agreement]]


class Hop(_Step, _Sending):
    """Follow a relation of each row. `arguments` go to the read that resolves it.

    `feeds_write`, `all_of` and `repeat` are as for a call.
    """

    op: Literal["hop"]
    catalog: str
    entity: str
    relation: str
    arguments: dict[str, Value]
    feeds_write: NotRequired[bool]
    all_of: NotRequired[list[str]]
    repeat: NotRequired[dict[str, Value]]


class Complete(_Step, _Sending):
    """Lay over each row what the capability `get` returns for it.

    With `unless`, a row that already has that field is left as it is.
    """

    op: Literal["complete"]
    catalog: str
    get: str
    unless: NotRequired[str]


class Lookup(_Step, _Sending):
    """Add `column` to each row: `field` of the row that to-one `relations` lead to.

    That row is first completed by the capability `get`, if there is one. If the way ends
    early, the column is null. If a relation leads to `many` rows, the column is a list.
    """

    op: Literal["lookup"]
    catalog: str
    entity: str
    relations: list[str]
    get: str | None
    field: str
    column: str
    many: NotRequired[bool]


class Operand(TypedDict):
    """A column, then keys into its JSON. `type` is null if only its values can tell.

    With `lists`, the path goes through a list after each of those numbers of names. It
    then has a value for each element, and `type` is that of one value.
    """

    path: list[str]
    type: ValueType | None
    lists: NotRequired[list[int]]


@final
class Test(TypedDict):
    """For `~` on an array, `value` is one element. A time is in RFC 3339, and a bare
    date such as `2026-03-01` means that whole day.

    With `if_null`, the test applies only when the hole of that name is null.

    For `in`, `value` is a list, unless the list is the row's own column `among`.
    """

    operand: Operand
    operator: Literal["=", "!=", "<", "<=", ">", ">=", "~", "~*", "in"]
    value: Value
    if_null: NotRequired[str]
    among: NotRequired[Operand]


@final
class Logic(TypedDict):
    """Tests joined by `or` or `and`, or one test under `not`."""

    operator: Literal["or", "and", "not"]
    tests: list[Condition]


Condition: TypeAlias = Test | Logic


class Filter(_Step):
    op: Literal["filter"]
    tests: list[Condition]


class Limit(_Step):
    op: Literal["limit"]
    count: Value


class Sort(_Step):
    op: Literal["sort"]
    key: Operand
    descending: bool


class Dedupe(_Step):
    op: Literal["dedupe"]
    keys: list[Operand]


class Singleton(_Step):
    op: Literal["singleton"]


class Output(TypedDict):
    """`operand` is null for `count`."""

    function: Literal["count", "sum", "avg", "min", "max"]
    operand: Operand | None


class Aggregate(_Step):
    """One row for each distinct value of `keys`, or exactly one if there are no keys.

    Both are by the name of the column that they give.
    """

    op: Literal["aggregate"]
    keys: dict[str, Operand]
    outputs: dict[str, Output]


class Data(_Node):
    """Rows made from a value: once, or once for each row of `source`.

    An object is a row, and anything else is the column `value` of one. With no source, a
    list gives a row for each element. If the rows were read earlier, `entity` is their
    catalog and entity.
    """

    op: Literal["data"]
    source: int | None
    value: Value
    entity: NotRequired[list[str]]


class TemplateInput(TypedDict):
    """The rows of `node`: a list, or if `one` the only row (null if there is none).

    `columns` maps each key that the template sees to a column and keys into its JSON; if
    it is null, rows are passed whole. Each of the `nested` names is an object, whose
    members are the keys that start with that name and a dot.
    """

    node: int
    one: bool
    columns: dict[str, list[str]] | None
    nested: NotRequired[list[str]]


class Template(_Node):
    """One row, whose `content` is `text` rendered with `inputs` under their names."""

    op: Literal["template"]
    text: str
    inputs: dict[str, TemplateInput]


class Page(_Node):
    """The rows that an earlier result left under `handle`."""

    op: Literal["page"]
    handle: str
    limit: int | None


class Unnest(_Step):
    """A row for each element of the list at `path` in each row. Null gives none."""

    op: Literal["unnest"]
    path: list[str]


class NestedColumn(TypedDict):
    """The `column` that holds a list of rows, or if `one` the only row or null.

    Each is given as its value at `path`, or else as `columns`, or else whole.
    """

    column: str
    one: bool
    path: list[str] | None
    columns: dict[str, list[str]] | None


class Nest(_Step):
    """Run `steps` for each row of `source`, which their values know as the node -1.

    Each step takes the rows of the one before it, whatever its own `source` says. The
    first takes those of the node `start`, which may be -1, or null if it is a call.
    The result is added to the row as `gives` says, or without that takes the row's place.
    """

    op: Literal["nest"]
    start: int | None
    steps: list[Node]
    gives: NotRequired[NestedColumn]


Node: TypeAlias = (
    Call
    | Hop
    | Complete
    | Lookup
    | Filter
    | Limit
    | Sort
    | Dedupe
    | Singleton
    | Aggregate
    | Data
    | Template
    | Page
    | Unnest
    | Nest
)


class Column(Operand):
    """If `always`, every row should have a value here."""

    always: bool


class Root(TypedDict):
    """One result.

    `columns` is by name, and null if only the rows can tell. If `projected`, a row has
    each of them, with null for an absent one; otherwise it has those that are present.
    `entity` is the catalog and entity of rows that have an identity. `cardinality` is
    `one` for exactly one row, `optional` for at most one, and `none` for a write that
    gives no rows. `page_size` is how many rows a reader is shown at a time.
    """

    node: int
    label: str | None
    entity: list[str] | None
    columns: dict[str, Column] | None
    projected: bool
    cardinality: Literal["none", "one", "optional", "many"]
    page_size: int | None


class Plan(TypedDict):
    """`nodes` are in program order, and each refers only to earlier ones.

    A write runs after every node before it, and no later node sends anything until it has.
    A node whose rows nothing uses still runs to its end.
    """

    plan_version: Literal[2]
    nodes: list[Node]
    roots: list[Root]


Position: TypeAlias = list[int]
"""A line and a column in the program's text, both from 1."""


class Constant(TypedDict):
    """A literal, already checked and in the form in which it is sent.

    A compound reference is an object of its parts.
    """

    kind: Literal["constant"]
    value: Json


class HoleValue(TypedDict):
    """A hole's value, checked against `type` before anything is sent.

    If the hole is unset, its argument, test or object member is left out, unless it is
    `required` here. A compound reference gives its parts if `spread`, else its id. Null
    is refused unless `nullable`.

    A value that is not sent, but tested `against` a column of that type, keeps what `type`
    would drop: a time stays a time, a date a date, and a compound reference is an object
    of its id and its parts, so far as it has them.
    """

    kind: Literal["hole"]
    name: str
    type: ValueType
    required: bool
    nullable: bool
    spread: bool
    at: Position
    against: NotRequired[ValueType]


class RelativeDate(TypedDict):
    """A date that is fixed when a run starts, and then written in `format`.

    It is `anchor` (the instant, midnight UTC, or 1 January) moved by `months` and `days`.
    """

    kind: Literal["date"]
    anchor: Literal["now", "today", "year"]
    months: int
    days: int
    format: DateFormat


class Cell(TypedDict):
    """A column of the only row of `node`, or if that is null of the source's current row.

    `path` is the column and then keys into its JSON; an absent value is null. An empty
    path gives an object of `columns`. `not_null` is as for a formula.
    """

    kind: Literal["cell"]
    node: int | None
    path: list[str]
    columns: list[str]
    at: Position
    not_null: NotRequired[list[list[str]]]


class ColumnValue(TypedDict):
    """A flat list of the values of `operand`, less nulls, in all the rows of `node`, or if
    that is null in the source's current row."""

    kind: Literal["column"]
    node: int | None
    operand: Operand
    at: Position


class Identity(TypedDict):
    """The key of the row that `node` means, as for `Cell`: the field `part`, or if that is
    null an object of every key field and the id field."""

    kind: Literal["identity"]
    node: int | None
    part: str | None
    at: Position


class DataValue(TypedDict):
    """The whole value of the `data` node `node`."""

    kind: Literal["data"]
    node: int
    not_null: NotRequired[list[list[str]]]


class Formula(TypedDict):
    """Exact arithmetic. It is null if an operand is null, or a divisor is zero.

    `dates` has the formats of the operands that are dates. With one, `right` is seconds,
    and a bare date stays one if they are whole `days`. With two, the result is in days.
    A decimal result has `as_text`, which says how it is written.

    `not_null` has the paths within a write's value at which null stops the run.
    """

    kind: Literal["formula"]
    operator: Literal["+", "-", "*", "/"]
    left: Value
    right: Value
    at: Position
    dates: NotRequired[list[DateFormat]]
    days: NotRequired[bool]
    as_text: NotRequired[bool]
    not_null: NotRequired[list[list[str]]]


class Function(TypedDict):
    """`date` gives the day of a time in the format `dates[0]`, `round` rounds half away
    from zero, and `replace` replaces every match in text. The rest is as for a formula.
    """

    kind: Literal["function"]
    name: Literal["date", "round", "replace"]
    arguments: list[Value]
    at: Position
    dates: NotRequired[list[DateFormat]]
    as_text: NotRequired[bool]
    not_null: NotRequired[list[list[str]]]


class Converted(TypedDict):
    """A value known only at run time, which must fit `type`, or be null if `nullable`.

    A date is read in the format `source` (ISO 8601 if that is null) and written in the
    type's. `spread` and `against` are as for a hole.
    """

    kind: Literal["converted"]
    value: Value
    type: ValueType
    source: DateFormat | None
    nullable: bool
    spread: bool
    at: Position
    against: NotRequired[ValueType]


class TextValue(TypedDict):
    """The pieces' text, end to end. Null adds nothing, and a container its JSON."""

    kind: Literal["text"]
    pieces: list[Value]


class ListValue(TypedDict):
    """A list of the items. With `flatten`, each item is a list whose elements are added."""

    kind: Literal["list"]
    items: list[Value]
    flatten: bool


class ObjectValue(TypedDict):
    """An object of `members`, laid over the members of `base` if there is one.

    One that is `implied` is only the way to its members, and is left out if they all are.
    """

    kind: Literal["object"]
    members: dict[str, Value]
    base: Value | None
    implied: NotRequired[bool]


class Wrapped(TypedDict):
    """A list with each element put in an object under `key`. Null stays null."""

    kind: Literal["wrapped"]
    value: Value
    key: str


Value: TypeAlias = (
    Constant
    | HoleValue
    | RelativeDate
    | Cell
    | ColumnValue
    | Identity
    | DataValue
    | Formula
    | Function
    | Converted
    | TextValue
    | ListValue
    | ObjectValue
    | Wrapped
)
