"""Reads a list's fields straight from the bytes of its replies, with pydantic-core.

No object is made for a member that the entity does not declare, so the records have no
`raw`. In all else they are those of `RecordDecoder.decode_all`, or the reply is declined.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from ...values.documents import may_hold_long_float
from ..calls.fast_rows import Envelope
from ..calls.operation import Operation
from ..decode.records import Record
from ..http.messages import Reply
from ..pagination.pages import RecordBuilder


class _FieldsBuilder(RecordBuilder):
    def direct(
        self, operation: Operation, reply: Reply, variables: Mapping[str, Any]
    ) -> tuple[list[Record], Any] | None:
        readers: dict[str, _FieldReader] = operation.api.field_readers
        if (reader := readers.get(operation.name)) is None:
            reader = readers[operation.name] = _FieldReader(operation)
        return reader.read(reply.content, variables)


FIELDS = _FieldsBuilder()
"""Builds records for those who do not read their `raw`."""


class _FieldReader:
    """Reads the replies of one operation. Once a value has needed conversion, it no longer
    looks for plain rows."""

    def __init__(self, operation: Operation) -> None:
        assert operation.http is not None
        self._name, self._decoder = operation.name, operation.decoder
        self._envelope = envelope = Envelope(operation)
        inner = operation.http["response"]["inner_key"]
        self._within = [inner] if inner else []
        entity = self._decoder.entity
        self._applies = (
            envelope.many
            and envelope.is_plain
            and self._decoder.has_paths
            and entity["id_path"] is None
            # Only its id shows that an element holds a row at all.
            and (bool(entity["key"]) or not inner)
        )
        self._is_plain = True
        self._validators: dict[tuple[bytes, bool], SchemaValidator | None] = {}

    def read(
        self, content: bytes, variables: Mapping[str, Any]
    ) -> tuple[list[Record], Any] | None:
        """The records, and the JSON around them."""
        if not self._applies or may_hold_long_float(content):
            return None
        is_plain = self._is_plain
        if (body := self._validate(content, is_plain)) is None:
            if not is_plain or (body := self._validate(content, False)) is None:
                return None
            is_plain = self._is_plain = False
        found = self._envelope.rows_in(body) if type(body) is dict else body
        if found is None:
            return None
        records = self._decoder.records(found, None, self._name, variables, is_plain)
        if records is None:
            self._applies = False  # Or each page would be parsed twice.
            return None
        return records, body

    def _validate(self, content: bytes, is_plain: bool) -> Any:
        key = opening, _ = content[:16].lstrip()[:1], is_plain
        if key not in self._validators:
            rows = self._decoder.list_schema(is_plain, self._within)
            schema = self._envelope.schema(rows, opening)
            self._validators[key] = SchemaValidator(schema) if schema else None
        try:
            validator = self._validators[key]
            return validator.validate_json(content) if validator else None
        except ValidationError:
            return None
