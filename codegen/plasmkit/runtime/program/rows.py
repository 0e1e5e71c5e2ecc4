"""The rows that flow through a plan, and how their columns are read and ordered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from ...errors import ProgramError
from ...ir.graph import allows_null, alternatives, resolve
from ...ir.json_types import compared_as, inlined, is_document, kinds_of, part_type
from ...values import numbers, scalars
from ...values.documents import dumps
from ...values.scalars import is_id
from ...values.text import text
from ..decode.decoder import Decoder
from ..decode.records import Record, RecordDecoder
from ..decode.scalar_types import scalar_of
from .converters import Converters
from .errors import fault

if TYPE_CHECKING:
    from ...ir.catalog import Catalog, Entity
    from ...ir.plan import Operand
    from ...ir.types import ValueType


class Origin(NamedTuple):
    """Which row of an API this is, and the `variables` of the read that listed it."""

    entity: str
    key: dict[str, Any]
    variables: Mapping[str, Any]


class Listed:
    """What the rows of a reply share if only their fields were read, with no `Record`.

    If `is_plain`, none of their `Converters.flat` fields needs conversion.
    """

    def __init__(
        self,
        decoder: RecordDecoder,
        capability: str,
        variables: Mapping[str, Any],
        is_plain: bool,
    ) -> None:
        self._decoder = decoder
        self._call = capability, variables
        self.is_plain = is_plain

    def record(self, fields: dict[str, Any]) -> Record:
        return self._decoder.keyed(fields, None, *self._call)


class Item:
    """One row. `sent` is its columns as they arrived, and `columns` has them converted.

    A row of an entity also has `converters`, and a `source` that is or gives its record.
    A row that `=>` made from one knows which it is `derived_from`.
    """

    __slots__ = ("sent", "source", "converters", "derived_from")

    def __init__(
        self,
        sent: dict[str, Any],
        source: Record | Listed | None = None,
        converters: Converters | None = None,
        derived_from: Origin | None = None,
    ) -> None:
        self.sent = sent
        self.source = source
        self.converters = converters
        self.derived_from = derived_from

    @property
    def record(self) -> Record | None:
        source = self.source
        return source.record(self.sent) if isinstance(source, Listed) else source

    @property
    def entity(self) -> Entity | None:
        return None if self.converters is None else self.converters.entity

    @property
    def columns(self) -> dict[str, Any]:
        return {name: self.get(name) for name in self.sent}

    def get(self, name: str) -> Any:
        """A column's converted value. An absent one is null."""
        value = self.sent.get(name)
        if value is None or self.converters is None:
            return value
        return field.one(value) if (field := self.converters[name]) else value

    def origin(self) -> Origin | None:
        record, entity = self.record, self.entity
        if record is None or entity is None:
            return self.derived_from
        return Origin(entity["name"], record.key(entity), record.variables)

    def name(self) -> str:
        """The row as a message names it. Its key is whole, so that a secret can be masked."""
        if (origin := self.origin()) is None:
            return "a row"
        key = {name: part for name, part in origin.key.items() if is_id(part)}
        if not key:
            return f"a row of {origin.entity}"
        named = len(origin.key) > 1
        parts = (f"{name}=" * named + repr(part) for name, part in key.items())
        return f"{origin.entity}({', '.join(parts)})"

    def at(self, path: list[str]) -> Any:
        """The value of a column, or of keys inside it. An absent one is null.

        Keys inside a list give a list, with the value in each element.
        """
        value = self.get(path[0])
        return value if len(path) == 1 else _inside(value, path[1:])

    def pick(self, paths: Mapping[str, list[str]]) -> dict[str, Any]:
        return {name: self.at(path) for name, path in paths.items()}


def _inside(value: Any, keys: list[str]) -> Any:
    if not keys:
        return value
    if isinstance(value, list):
        return [_inside(element, keys) for element in value]
    return _inside(value.get(keys[0]), keys[1:]) if isinstance(value, dict) else None


def table(
    items: list[Item], names: tuple[str, ...], last_use: bool
) -> list[dict[str, Any]]:
    """The converted values of those of these columns that each row has."""
    if len(items) > 1 and (converters := items[0].converters) is not None:
        sent = [item.sent for item in items if item.converters is converters]
        if len(sent) == len(items):
            # Only rows that came straight from a reply share nothing with other values.
            reuse = last_use and all(
                isinstance(source, Listed) and source.is_plain
                for source in {item.source for item in items}
            )
            return converters.table(sent, names, reuse)
    return [{n: item.get(n) for n in names if n in item.sent} for item in items]


def items_of(records: Iterable[Record], converters: Converters) -> list[Item]:
    return [Item(record.fields, record, converters) for record in records]


def data_items(value: Any) -> list[Item]:
    return [as_item(row) for row in (value if isinstance(value, list) else [value])]


def as_item(value: Any, derived_from: Origin | None = None) -> Item:
    columns = value if isinstance(value, dict) else {"value": value}
    return Item(columns, derived_from=derived_from)


Read: TypeAlias = Callable[[Any], Any]


class Column:
    """An operand of the step at the position `at`."""

    def __init__(self, operand: Operand, catalog: Catalog, at: Sequence[int]) -> None:
        self.name = ".".join(operand["path"])
        self._first, *self._keys = operand["path"]
        self._lists = operand.get("lists", [])
        self._read = reader(operand["type"], catalog)
        self._at = at

    def sent(self, item: Item) -> Any:
        """The value as the server sent it. An absent one is null."""
        value = item.sent.get(self._first)
        for key in self._keys:
            if value is None:
                break
            if not isinstance(value, dict):
                raise self.misfit(item, f"{noun(value)} has no member `{key}`")
            value = value.get(key)
        return value

    def each(self, item: Item, *, shown: bool = False) -> list[Any]:
        """The value as it was sent, or through a list one for each element.

        With `shown`, they are as a result holds them. A null list has no elements.
        """
        found = [item.get(self._first) if shown else item.sent.get(self._first)]
        if not (self._keys or self._lists):
            return found
        for depth, key in enumerate((*self._keys, None), 1):
            if depth in self._lists:
                found = [value for value in found if value is not None]
            for _ in range(self._lists.count(depth)):
                found = [e for value in found for e in self._elements(item, value)]
            if key is not None:
                found = [self._member(item, value, key) for value in flattened(found)]
        return found

    def _elements(self, item: Item, value: Any) -> list[Any]:
        if value is not None and not isinstance(value, list):
            raise self.misfit(item, f"expected a list, and found {noun(value)}")
        return value or []

    def _member(self, item: Item, value: Any, key: str) -> Any:
        if value is not None and not isinstance(value, dict):
            raise self.misfit(item, f"{noun(value)} has no member `{key}`")
        return None if value is None else value.get(key)

    def pairs(self, item: Item) -> list[tuple[Any, Any]]:
        """Each value, both to compare and as a result holds it."""
        if not (self._keys or self._lists):
            return [(self.value(item), item.get(self._first))]
        values = [self.read(item, sent) for sent in self.each(item)]
        return list(zip(values, self.each(item, shown=True), strict=True))

    def members(self, item: Item) -> list[Any]:
        """The values as one flat list of JSON without nulls, such as `in` looks in."""
        found = []
        for value, shown in self.pairs(item):
            found.append(value.isoformat() if isinstance(value, date) else shown)
        return [value for value in flattened(found) if value is not None]

    def value(self, item: Item) -> Any:
        """The value to compare, or null. Raises `ProgramError` if it does not convert."""
        if self._lists:
            return [self.read(item, sent) for sent in self.each(item)]
        return self.read(item, self.sent(item))

    def read(self, item: Item, value: Any) -> Any:
        """One of the row's values, converted from the form in which it was sent."""
        try:
            return None if value is None else self._read(value)
        except ValueError as error:
            raise self.misfit(item, str(error)) from None
        except RecursionError:
            raise self.misfit(item, "the JSON nests too deeply") from None

    def misfit(self, item: Item, reason: str) -> ProgramError:
        """The error does not quote the value, which may be a secret."""
        message = f"`{self.name}` of {item.name()} cannot be used: {reason}."
        return fault("type_mismatch", self._at, message)


def flattened(values: list[Any]) -> list[Any]:
    """The values, with each list replaced by its elements, at any depth."""
    while any(isinstance(value, list) for value in values):
        values = [e for v in values for e in (v if isinstance(v, list) else [v])]
    return values


def noun(value: Any) -> str:
    """What kind of JSON a value is, for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, bool):
        return "a boolean"
    return "a number" if scalars.is_number(value) else "text"


def reader(type: ValueType | None, catalog: Catalog) -> Read:
    """Decodes a value that is not null to one that can be compared, or raises `ValueError`.

    Numbers and decimals are exact, a time with no zone is in UTC, and bytes stay text.
    """
    if type is None:
        return _unchanged
    type = comparable(type, catalog)
    if type["type"] == "array" and not is_document(type):
        return _list_reader(type["items"], catalog)
    if is_document(type) or (scalar := scalar_of(type, catalog)) is None:
        return _document_reader(type, catalog)
    match type["type"]:
        case "number" | "decimal":
            return lambda value: exact(scalars.to_exact_number(value))
        case "date":
            return lambda value: _zoned(scalar.decode(value))
        case "blob":
            return lambda value: text(scalar.decode(value))
        case "bytes":
            return scalar.convert
    return scalar.decode


def comparable(type: ValueType, catalog: Catalog) -> ValueType:
    """The type by which values of this one are compared."""
    return compared_as(inlined(type, catalog["types"]), catalog["types"])


def exact(number: int | float) -> int | float:
    """A large float as the integer that it spells: to Python, `1e23 != 10**23`."""
    if type(number) is float and abs(number) > scalars.EXACT:
        return int(numbers.to_decimal(number))
    return number


def _unchanged(value: Any) -> Any:
    return exact(value) if type(value) is float else value


def _zoned(moment: Any) -> Any:
    is_naive = isinstance(moment, datetime) and moment.tzinfo is None
    return moment.replace(tzinfo=UTC) if is_naive else moment


def _list_reader(element: ValueType, catalog: Catalog) -> Read:
    read, nullable = reader(element, catalog), allows_null(element)

    def read_list(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValueError("expected a list")
        try:
            return [None if nullable and e is None else read(e) for e in value]
        except ValueError as error:
            raise ValueError(f"{error} in each element") from None

    return read_list


def _document_reader(type: ValueType, catalog: Catalog) -> Read:
    """Reads each part by its own type. Unlike a model, it needs no member to be present."""
    types = catalog["types"]
    if (kinds := kinds_of(type, types)) is None:
        return _unchanged
    convert = Decoder(catalog).converter(type)
    leaves = [comparable(resolve(t, types), catalog) for t in alternatives(type, types)]
    takes_text = any(leaf["type"] in ("string", "select", "uuid") for leaf in leaves)
    spelled = [reader(t, catalog) for t in leaves if t["type"] in ("date", "decimal")]

    @lru_cache(256)
    def part_reader(key: str | None) -> Read:
        return reader(part_type(type, key, types), catalog)

    def part(key: str | None, value: Any) -> Any:
        try:
            return None if value is None else part_reader(key)(value)
        except ValueError as error:
            place = "an element" if key is None else f"`{key}`"
            raise ValueError(f"{error} in {place}") from None

    def read(value: Any) -> Any:
        if isinstance(value, list) and "array" in kinds:
            return [part(None, element) for element in value]
        if isinstance(value, dict) and "object" in kinds:
            return {key: part(key, member) for key, member in value.items()}
        try:
            value = convert(value)
        except ValueError:
            message = f"found {noun(value)} that its schema does not allow"
            raise ValueError(message) from None
        for read_text in spelled if isinstance(value, str) and not takes_text else ():
            with suppress(ValueError):
                return read_text(value)
        return _unchanged(value)

    return read


T = TypeVar("T")


def as_number(value: Any) -> int | float | None:
    """A number, or the number that a string spells; otherwise None."""
    if isinstance(value, str):
        with suppress(ValueError):
            return scalars.parse_number(value)
    return value if scalars.is_number(value) else None


def sort_key(value: Any) -> tuple[int, Any]:
    """Orders any two values that are not null, those of one kind together."""
    if scalars.is_number(value):
        return 0, value
    if isinstance(value, date):
        return 1 + isinstance(value, datetime), value
    if isinstance(value, str):
        return 3, value
    return 4, dumps(value, sort_keys=True, default=str)


def in_order(rows: Sequence[T], values: Sequence[Any], descending: bool) -> list[T]:
    """Rows by their values: stable and with nulls last, in both directions."""
    keys = {i: value for i, value in enumerate(values) if value is not None}
    if all(as_number(value) is not None for value in keys.values()):
        keys = {i: as_number(value) for i, value in keys.items()}
    present = sorted(keys, key=lambda i: sort_key(keys[i]), reverse=descending)
    nulls = [row for row, value in zip(rows, values, strict=True) if value is None]
    return [rows[i] for i in present] + nulls
