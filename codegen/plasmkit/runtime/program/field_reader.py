"""Reads a list's fields straight from the bytes of its replies, with pydantic-core.

No object is made for a member that the entity does not declare, so its rows' records have
no `raw`. In all else they are those of `RecordDecoder.decode_all`, or the reply is declined.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from ...values.documents import may_hold_long_float
from ..calls.fast_rows import Envelope
from ..calls.operation import Operation
from ..http.messages import Reply
from ..pagination.pages import ROW_ID, RecordBuilder
from .converters import Converters
from .rows import Item, Listed

_MIN_TELLING_BYTES = 4096
"""After declining a reply of this size a reader gives up, not to parse each page twice."""


class FieldsBuilder(RecordBuilder):
    """Gives a page's rows as `Item`s where it can, and otherwise as records."""

    def __init__(self, converters: Converters) -> None:
        self._converters = converters

    def direct(
        self, operation: Operation, reply: Reply, variables: Mapping[str, Any]
    ) -> tuple[list[Any], Any] | None:
        if operation.decoder.entity["name"] != self._converters.entity["name"]:
            return None
        readers: dict[str, _FieldReader] = operation.api.field_readers
        if (reader := readers.get(operation.name)) is None:
            reader = readers[operation.name] = _FieldReader(operation, self._converters)
        return reader.read(reply.content, variables)

    def column(self, rows: list[Any], field: str) -> list[Any]:
        if field == ROW_ID:
            records: list[Any] = [r.record if type(r) is Item else r for r in rows]
            return super().column(records, field)
        return [(r.sent if type(r) is Item else r.fields).get(field) for r in rows]


class _FieldReader:
    """Reads the replies of one operation. Its first schema wants each `Converters.flat`
    field to need no conversion. Once one has needed it, it takes any value."""

    def __init__(self, operation: Operation, converters: Converters) -> None:
        assert operation.http is not None
        self._name, self._decoder = operation.name, operation.decoder
        self._converters = converters
        self._envelope = envelope = Envelope(operation)
        inner = operation.http["response"]["inner_key"]
        self._within = [inner] if inner else []
        self._key = converters.entity["key"]
        # Only its id shows that an element holds a row within it.
        self._applies = (
            envelope.many and envelope.is_plain and bool(self._key or not inner)
        )
        self._is_plain = True
        self._validators: dict[tuple[bytes, bool], SchemaValidator | None] = {}

    def read(
        self, content: bytes, variables: Mapping[str, Any]
    ) -> tuple[list[Any], Any] | None:
        """The rows, and the JSON around them."""
        if not self._applies or may_hold_long_float(content):
            return None
        is_plain, decoder = self._is_plain, self._decoder
        if (body := self._validate(content, is_plain)) is None:
            if not is_plain or (body := self._validate(content, False)) is None:
                # A small one may only be an error, or the empty end of the list.
                self._applies = len(content) < _MIN_TELLING_BYTES
                return None
            is_plain = self._is_plain = False
        found = self._envelope.rows_in(body) if type(body) is dict else body
        if found is None:
            return None
        decoder.derive_all(found)
        if self._key and decoder.ids_of(found) is None:
            self._applies = False  # The id is elsewhere in the JSON, or nowhere.
            return None
        if len(self._key) > 1:  # The call may give parts of the key.
            return [decoder.keyed(f, None, self._name, variables) for f in found], body
        listed = Listed(decoder, self._name, variables, is_plain)
        return [Item(fields, listed, self._converters) for fields in found], body

    def _validate(self, content: bytes, is_plain: bool) -> Any:
        key = opening, _ = content[:16].lstrip()[:1], is_plain
        if key not in self._validators:
            schemas = self._converters.flat if is_plain else {}
            rows = self._decoder.list_schema(schemas, self._within)
            schema = rows and self._envelope.schema(rows, opening)
            self._validators[key] = SchemaValidator(schema) if schema else None
        try:
            validator = self._validators[key]
            return validator.validate_json(content) if validator else None
        except ValidationError:
            return None
