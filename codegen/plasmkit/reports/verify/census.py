"""What the rows held, field by field."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from ...runtime.decode.records import Record
from ...values.documents import MISSING, dig, same_text

if TYPE_CHECKING:
    from ...ir.entities import Entity, Field


class Column:
    """One field. `values` has each value that is not null, with the read that gave it.

    The counters are by read, and only of rows that should have had the field.
    """

    def __init__(self) -> None:
        self.values: list[tuple[str, Any]] = []
        self.seen = False
        self.missing: Counter[str] = Counter()
        self.null: Counter[str] = Counter()


class Census:
    """The rows of one entity."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.columns = {name: Column() for name in entity["fields"]}
        self.raws: list[Any] = []
        self._counted: set[tuple[str, str]] = set()

    def add(self, read: str, record: Record, promised: list[str]) -> None:
        """A row counts once for each read, however many pages it was on."""
        if (mark := (read, repr(record.fields))) in self._counted:
            return
        self._counted.add(mark)
        self.raws.append(record.raw)
        for name, column in self.columns.items():
            value = record.fields.get(name, MISSING)
            column.seen |= value is not MISSING
            made_up = record.raw is None and name in self.entity["key"]  # By a view.
            if made_up or _is_echo(record, self.entity["fields"][name], value):
                continue
            if value is not MISSING and value is not None:
                column.values.append((read, value))
            elif name in promised:
                (column.null if value is None else column.missing)[read] += 1


def _is_echo(record: Record, field: Field, value: Any) -> bool:
    """Whether the value is the call's own, and so says nothing of the server."""
    return dig(record.raw, field["path"]) in (MISSING, None) and any(
        same_text(value, sent) for sent in record.variables.values()
    )
