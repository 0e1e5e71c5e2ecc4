"""Converts the values in a program's rows to their fields' types, as methods do.

The decoder's readers define each result. pydantic-core finds the values that they would
not change, which is nearly all, and those are only copied.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as core

from ...ir.graph import resolve
from ..decode.core_schemas import first_of, unconverted
from ..decode.decoder import MIN_BATCH, Decoder
from ..decode.records import RecordDecoder
from ..decode.scalar_types import scalar_of
from .base64_text import row_decoder

if TYPE_CHECKING:
    from ...ir.types import ValueType

Row: TypeAlias = dict[str, Any]

_MAX_PROJECTIONS = 32
"""How many choices of an entity's columns keep their validators."""


class FieldConverter:
    """Converts the values of one type. One that does not fit is left as it was sent.

    A result shares no list or object with its value.
    """

    def __init__(self, decoder: Decoder, type: ValueType) -> None:
        self._decoder, self._type = decoder, type
        self._read = decoder.converter(type, keep=True)
        self._calls = 0
        leaf = resolve(type, decoder.types)
        self.one = self._read if scalar_of(leaf, decoder.catalog) else self._container
        """Converts one value."""
        if leaf["type"] == "array":
            leaf = resolve(leaf["items"], decoder.types)
        self._is_flat = scalar_of(leaf, decoder.catalog) is not None

    def each(self, values: list[Any]) -> list[Any]:
        if self._is_flat:
            converted: list[Any] = self._flat.validate_python(values)
            return converted
        return self._copies(values) or list(map(self.one, values))

    def schema(self) -> core.CoreSchema:
        """Converts a scalar, or a list of scalars."""
        read = core.no_info_plain_validator_function(self._read)
        return first_of(unconverted(self._decoder, self._type), read)

    def _container(self, value: Any) -> Any:
        if value.__class__ in (dict, list) and (copies := self._copies([value])):
            return copies[0]
        return self._read(value)

    def _copies(self, values: list[Any]) -> list[Any] | None:
        """A deep copy of the values, unless one may need conversion."""
        self._calls += len(values)
        if self._calls > MIN_BATCH and self._unconverted.isinstance_python(values):
            with suppress(ValueError):  # marshal refuses an `ExactNumber`.
                copies: list[Any] = marshal.loads(marshal.dumps(values, 2))
                return copies
        return None

    @cached_property
    def _flat(self) -> SchemaValidator:
        return SchemaValidator(core.list_schema(self.schema()))

    @cached_property
    def _unconverted(self) -> SchemaValidator:
        each = unconverted(self._decoder, self._type)
        return SchemaValidator(core.list_schema(each, fail_fast=True))


class Converters(dict[str, FieldConverter | None]):
    """By field of an entity, its converter, made when it is first needed.

    Any other column has None.
    """

    def __init__(self, decoder: Decoder, records: RecordDecoder) -> None:
        self._decoder, self._records = decoder, records
        self.entity = records.entity
        self._fields = tuple(self.entity["fields"])
        self._projections: dict[tuple[str, ...], SchemaValidator] = {}

    def __missing__(self, name: str) -> FieldConverter | None:
        field = self.entity["fields"].get(name)
        self[name] = field and FieldConverter(self._decoder, field["type"])
        return self[name]

    @cached_property
    def decode_base64(self) -> Callable[[Any], Any] | None:
        """Gives a row's fields with their base64 as text. None if they have none."""
        return row_decoder(self.entity, self._decoder.catalog)

    def table(
        self, sent: list[Row], names: tuple[str, ...], is_plain: bool
    ) -> list[Row]:
        """The converted values of those of these columns that each row has.

        If `is_plain`, each row is the fields of a `Record` that is `plain_for` this entity.
        """
        rows: list[Row]
        if is_plain and names == self._fields:
            rows = list(map(dict.copy, sent))
        else:
            rows = self._projection(names).validate_python(sent)
        scalars = self._records.scalars
        for name in names:
            if name not in scalars and (converter := self[name]):
                values = converter.each(list(map(dict.get, rows, repeat(name))))
                for row, value in zip(rows, values, strict=True):
                    if value is not None:
                        row[name] = value
        return rows

    def _projection(self, names: tuple[str, ...]) -> SchemaValidator:
        """Picks columns out of rows, and converts those that are `scalars`."""
        if (validator := self._projections.get(names)) is None:
            if len(self._projections) >= _MAX_PROJECTIONS:
                self._projections = {}
            fields = {}
            for name in names:
                converter = self[name] if name in self._records.scalars else None
                schema = converter.schema() if converter else core.any_schema()
                fields[name] = core.typed_dict_field(schema, required=False)
            validator = SchemaValidator(
                core.list_schema(core.typed_dict_schema(fields))
            )
            self._projections[names] = validator
        return validator
