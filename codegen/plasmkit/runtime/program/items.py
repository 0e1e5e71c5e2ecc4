"""The rows that flow through a plan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ...values.documents import MISSING, dig
from ..decode.records import Record

if TYPE_CHECKING:
    from ...ir.entities import Entity


class Item:
    """A row's columns. One that has an identity also has its record and its entity."""

    __slots__ = ("columns", "record", "entity")

    def __init__(
        self,
        columns: dict[str, Any],
        record: Record | None = None,
        entity: Entity | None = None,
    ) -> None:
        self.columns = columns
        self.record = record
        self.entity = entity

    def at(self, path: list[str]) -> Any:
        """The value of a column, or of keys inside it. An absent one is null."""
        if len(path) == 1:
            return self.columns.get(path[0])
        value = dig(self.columns, path)
        return None if value is MISSING else value

    def pick(self, paths: Mapping[str, list[str]]) -> dict[str, Any]:
        return {name: self.at(path) for name, path in paths.items()}


def items_of(records: Iterable[Record], entity: Entity) -> list[Item]:
    return [Item(record.fields, record, entity) for record in records]


def data_items(value: Any) -> list[Item]:
    return [as_item(row) for row in (value if isinstance(value, list) else [value])]


def as_item(value: Any) -> Item:
    return Item(value if isinstance(value, dict) else {"value": value})
