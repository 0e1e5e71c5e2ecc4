"""Converts the values in a program's rows to their fields' types, as methods do.

The decoder's readers define each result. pydantic-core finds the values that they would
not change, which is nearly all, and those are only copied.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic_core import SchemaValidator
from pydantic_core import core_schema as core

from ...ir.graph import resolve
from ..decode.core_schemas import first_of, unconverted
from ..decode.decoder import MIN_BATCH, Decoder
from ..decode.scalar_types import scalar_of
from .base64_text import row_decoder

if TYPE_CHECKING:
    from ...ir.catalog import Entity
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
        self._count = 0
        is_scalar = scalar_of(resolve(type, decoder.types), decoder.catalog)
        self.one = self._read if is_scalar else self._container
        """Converts one value."""

    def each(self, values: list[Any]) -> list[Any]:
        return self._copies(values) or list(map(self.one, values))

    def leaves(self, values: list[Any]) -> bool:
        """Whether none of the values needs conversion. False may also mean unknown."""
        self._count += len(values)
        return self._count > MIN_BATCH and self._unconverted.isinstance_python(values)

    def _container(self, value: Any) -> Any:
        if value.__class__ in (dict, list) and (copies := self._copies([value])):
            return copies[0]
        return self._read(value)

    def _copies(self, values: list[Any]) -> list[Any] | None:
        """A deep copy of the values, unless one may need conversion."""
        if self.leaves(values):
            with suppress(ValueError):  # marshal refuses an `ExactNumber`.
                copies: list[Any] = marshal.loads(marshal.dumps(values, 2))
                return copies
        return None

    @cached_property
    def _unconverted(self) -> SchemaValidator:
        each = unconverted(self._decoder, self._type)
        return SchemaValidator(core.list_schema(each, fail_fast=True))


class Converters(dict[str, FieldConverter | None]):
    """By field of an entity, its converter, made when it is first needed.

    Any other column has None.
    """

    def __init__(self, decoder: Decoder, entity: Entity) -> None:
        self._decoder = decoder
        self.entity = entity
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

    @cached_property
    def flat(self) -> dict[str, core.CoreSchema]:
        """The fields that are scalars or lists of them, and seldom need conversion, each
        with the schema of the values that need none."""
        decoder, found = self._decoder, {}
        for name, field in self.entity["fields"].items():
            leaf = resolve(field["type"], decoder.types)
            if leaf["type"] == "array":
                leaf = resolve(leaf["items"], decoder.types)
            # A reference is often sent as its whole target.
            if field["derive"] or leaf["type"] in ("ref", "scalar"):
                continue
            if (scalar := scalar_of(leaf, decoder.catalog)) and scalar.unconverted():
                found[name] = unconverted(decoder, field["type"])
        return found

    def table(self, sent: list[Row], names: tuple[str, ...], reuse: bool) -> list[Row]:
        """The converted values of those of these columns that each row has.

        With `reuse`, the rows are changed rather than copied. Their fields must then be in
        the entity's order, and those that are `flat` must need no conversion.
        """
        rows = sent
        if not reuse or names != self._fields:
            rows = self._projection(names).validate_python(sent)
        for name in names:
            if name in self.flat or (converter := self[name]) is None:
                continue
            values = [row.get(name) for row in rows]
            if not (reuse and converter.leaves(values)):
                for row, value in zip(rows, converter.each(values), strict=True):
                    if value is not None:
                        row[name] = value
        return rows

    def _projection(self, names: tuple[str, ...]) -> SchemaValidator:
        """Picks columns out of rows, and converts those that are `flat`."""
        if (validator := self._projections.get(names)) is None:
            if len(self._projections) >= _MAX_PROJECTIONS:
                self._projections = {}
            fields = {
                name: core.typed_dict_field(self._schema(name), required=False)
                for name in names
            }
            validator = SchemaValidator(
                core.list_schema(core.typed_dict_schema(fields))
            )
            self._projections[names] = validator
        return validator

    def _schema(self, name: str) -> core.CoreSchema:
        if name not in self.flat:
            return core.any_schema()
        convert = core.no_info_plain_validator_function(partial(self._convert, name))
        return first_of(self.flat[name], convert)

    def _convert(self, name: str, value: Any) -> Any:
        return converter.one(value) if (converter := self[name]) else value
