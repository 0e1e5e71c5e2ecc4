"""The checker's static description of rows and columns, and plan value constructors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from ...ir.json_types import is_document, kinds_of, part_type
from ..errors import Span
from ..limits import MAX_PATH
from ..surface import Surface

if TYPE_CHECKING:
    from ...ir.plan import Operand, Position, Value
    from ...ir.types import DateFormat, Json, Types, ValueType

Cardinality: TypeAlias = Literal["none", "one", "optional", "many"]


class SizeEstimate(NamedTuple):
    """A value's approximate size in characters, and its nesting depth."""

    size: int = 100
    depth: int = 0


def enclosing(parts: Iterable[SizeEstimate]) -> SizeEstimate:
    bulks = list(parts)
    depth = max((bulk.depth for bulk in bulks), default=0)
    return SizeEstimate(sum(bulk.size for bulk in bulks) + 10, depth + 1)


class Lookup(NamedTuple):
    """How a column is read from a related row. It becomes a `lookup` node."""

    relations: tuple[str, ...]
    get: str | None
    field: str
    many: bool = False


class Column(NamedTuple):
    """`path` is a column as the executor holds it, and then keys into its JSON.

    `span` is where the program names it, and `symbols` how, if that is by symbol. A
    column inside JSON has no `type`, but is compared as the type that a schema `declared`.
    If the path goes through `lists`, as a plan's operand says, that is one element's type.
    """

    path: tuple[str, ...]
    type: ValueType | None
    always: bool
    span: Span | None = None
    lookup: Lookup | None = None
    symbols: str | None = None
    bulk: SizeEstimate = SizeEstimate()
    declared: ValueType | None = None
    lists: tuple[int, ...] = ()

    @property
    def operand(self) -> Operand:
        operand: Operand = {"path": list(self.path), "type": self.declared or self.type}
        if self.lists:
            operand["lists"] = list(self.lists)
        return operand

    def elements(self, types: Types) -> Column:
        """The elements of this column if it is declared a list, or else the column."""
        type, lists = self.declared or self.type, self.lists
        # A type may be a list of itself.
        while kinds_of(type, types) == frozenset({"array"}) and len(lists) < MAX_PATH:
            assert type
            if type["type"] == "array" and not is_document(type):
                type = type["items"]
            else:
                type = part_type(type, None, types)
            lists += (len(self.path),)
        if lists == self.lists:
            return self
        return self._replace(type=None, declared=type, lists=lists, always=False)

    def element(self) -> Column:
        """One of the values of a path through a list, as a column of its own."""
        if not self.lists:
            return self
        if self.declared and is_document(self.declared):
            return self._replace(type=None, lists=(), always=False)
        return self._replace(type=self.declared, declared=None, lists=(), always=False)


class RuntimeValue(NamedTuple):
    """A value that is computed when the plan runs, with what is known of it now."""

    value: Value
    type: ValueType | None
    always: bool
    members: Mapping[str, Column] | None = None
    bulk: SizeEstimate = SizeEstimate()


class Rows(NamedTuple):
    """The rows of the plan's node `node`.

    `surface` is their entity, if they have an identity. `named` is their columns; if it
    is None, those are the entity's fields, or with no entity only the rows can tell.
    `present` names what they hold so far: any other column has yet to be read. `catalog`
    is the one that their types belong to, or empty.

    `data` is the value that they are the rows of, if they are just that. `boxed` says
    that each holds a scalar or list as `value`. `grouping` is the rows and keys of a
    `group_by` that an `aggregate` may still give outputs to. `bulk` bounds a row whose
    columns are not known. Rows that are `gone` were deleted, and cannot be read again.
    Rows that are `written` are a write's reply, which may hold more than is `present`.
    """

    node: int
    cardinality: Cardinality
    catalog: str
    surface: Surface | None = None
    named: Mapping[str, Column] | None = None
    present: frozenset[str] = frozenset()
    projected: bool = False
    page_size: int | None = None
    data: RuntimeValue | None = None
    boxed: bool = False
    grouping: tuple[Rows, Mapping[str, Column]] | None = None
    bulk: SizeEstimate = SizeEstimate()
    gone: bool = False
    written: bool = False

    @property
    def many(self) -> bool:
        return self.cardinality == "many"

    def column(self, name: str) -> Column | None:
        if self.named is not None:
            return self.named.get(name)
        if self.surface is None:
            return Column((name,), None, False, bulk=self.bulk)
        if name not in self.surface.entity["fields"]:
            return None
        return field_column(self.surface, name, self.present)

    def columns(self) -> Mapping[str, Column] | None:
        if self.named is not None or self.surface is None:
            return self.named
        fields = self.surface.entity["fields"]
        return {name: field_column(self.surface, name, self.present) for name in fields}

    def get_for(self, column: Column) -> str | None:
        """The get that must complete these rows before they hold a field."""
        if self.surface is None or column.lookup or column.path[0] in self.present:
            return None
        return None if self.gone else self.surface.get_providing(column.path[0])

    def lacks(self, column: Column) -> bool:
        """Whether the column has yet to be read, and can be."""
        if column.lookup:
            return column.path[0] not in self.present
        return self.get_for(column) is not None

    def then(self, node: int, cardinality: Cardinality | None = None) -> Rows:
        """Some of these rows, as a later node passes them on."""
        cardinality = cardinality or self.cardinality
        return self._replace(
            node=node, cardinality=cardinality, data=None, grouping=None
        )


def entity_rows(
    node: int, cardinality: Cardinality, surface: Surface, provided: Iterable[str]
) -> Rows:
    present = surface.identity.union(provided)
    return Rows(node, cardinality, surface.id[0], surface, present=present)


def field_column(surface: Surface, name: str, present: frozenset[str]) -> Column:
    entity = surface.entity
    field = entity["fields"][name]
    always = name in entity["key"] or (field["required"] and name in present)
    return Column((name,), surface.field_type(name), always and "optional" not in field)


def thinned(cardinality: Cardinality) -> Cardinality:
    """The cardinality after a step that may drop rows."""
    return "optional" if cardinality == "one" else cardinality


def product(outer: Cardinality, inner: Cardinality) -> Cardinality:
    """The cardinality of `inner` rows for each of `outer` rows."""
    order: tuple[Cardinality, ...] = ("none", "many", "optional", "one")
    return min(outer, inner, key=order.index)


class Slot(NamedTuple):
    """`name` is for messages. The rest say what may fill the position.

    Unless `required`, an unset hole leaves it out. With `words`, unquoted text is
    accepted whatever the type. With `spread`, a compound reference gives its parts. A
    value that `selects` rows cannot come from a column that turns out to be null: the
    request would drop it, and select them all.
    """

    name: str
    required: bool = True
    words: bool = False
    nullable: bool = True
    spread: bool = False
    selects: bool = False


def at(span: Span) -> Position:
    return [span.line, span.column]


def constant(value: Json) -> Value:
    return {"kind": "constant", "value": value}


def list_of(items: Sequence[Value]) -> Value:
    known = [item["value"] for item in items if item["kind"] == "constant"]
    if len(known) == len(items):
        return constant(known)
    return {"kind": "list", "items": list(items), "flatten": False}


def object_of(members: Mapping[str, Value], base: Value | None = None) -> Value:
    known = {k: v["value"] for k, v in members.items() if v["kind"] == "constant"}
    if len(known) == len(members) and base is None:
        return constant(known)
    return {"kind": "object", "members": dict(members), "base": base}


def members_of(value: Value) -> dict[str, Value] | None:
    """The members of an object that is written out, or None for any other value."""
    if value["kind"] == "constant" and isinstance(value["value"], dict):
        return {name: constant(member) for name, member in value["value"].items()}
    return dict(value["members"]) if value["kind"] == "object" else None


def converted(
    value: Value, source: ValueType | None, type: ValueType, slot: Slot, span: Span
) -> Value:
    """`value`, which has the type `source`, fitted to `type` when the plan runs."""
    return {
        "kind": "converted",
        "value": value,
        "type": type,
        "source": _date_format(source),
        "nullable": slot.nullable,
        "spread": slot.spread,
        "at": at(span),
    }


def _date_format(type: ValueType | None) -> DateFormat | None:
    while type is not None and type["type"] == "array":
        type = type["items"]
    return type["format"] if type is not None and type["type"] == "date" else None


def is_null(value: Value) -> bool:
    return value["kind"] == "constant" and value["value"] is None


def same(left: Value, right: Value) -> bool:
    """Whether two scalars are sure to be equal, wherever they are written."""
    return _essence(left) == _essence(right)


def _essence(value: Value) -> object:
    match value["kind"]:
        case "converted":
            return _essence(value["value"])
        case "hole":
            return "hole", value["name"]
        case "identity":
            return value["node"], [value["part"]]
        case "cell":
            return value["node"], value["path"]
        case "object":
            return {name: _essence(v) for name, v in value["members"].items()}
    return value
