"""The one decoder: from a reply's JSON to models or converted values, as any type."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic_core import ValidationError, to_json
from pydantic_core import core_schema as core

from ...ir import graph
from ...values.documents import ValueMismatch, dig, loads
from .model import Model, Row, set_origin
from .readers import TOO_DEEP, DecodeContext, ObjectReader, Readers
from .records import Record

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.types import ValueType
    from ..http.messages import Reply
    from .readers import Classes

MIN_BATCH = 8
"""For fewer values than this, the readers are done before a schema could be built."""

WARM_UP_BYTES = 32 * 1024
"""The readers get through this much JSON sooner than a usual schema is built."""

_LEAST_REPLY_BYTES = 2048
_USUAL_ROW_BYTES = 256


class WarmUp:
    """Leaves the first JSON of a type to the readers, which give the same result.

    A schema covers all that a type may hold, so building one takes up to 20 ms. A script
    that reads a few small replies would never earn that back.
    """

    _bytes = 0

    def is_over(self, size: int) -> bool:
        """Counts JSON that is about to be read, and says whether to use a schema for it."""
        self._bytes += max(size, _LEAST_REPLY_BYTES)
        return self._bytes > WARM_UP_BYTES


class Decoder(Readers):
    """Decodes by pydantic-core where the JSON fits its type, and by the readers elsewhere."""

    def __init__(self, catalog: Catalog, classes: Classes | None = None) -> None:
        super().__init__(catalog, classes)
        self._bodies: dict[int, _BodyDecoder] = {}

    def decode(self, type: ValueType, value: Any, context: DecodeContext) -> Any:
        """A whole body or a stream's item, from parsed JSON.

        Raises `ValueMismatch` only for a part that lies in no model's attribute.
        """
        result = self._body(type).reader.read_whole(value, context)
        _set_origins(result, _JsonSource(value, context.reply))
        context.finish(result)
        return result

    def decode_json(
        self, type: ValueType, content: bytes, context: DecodeContext
    ) -> Any:
        """As `decode`, from bytes. Raises `ValueError` also if they are not JSON."""
        body = self._body(type)
        validate = body.warm_up.is_over(len(content)) and body.validate
        if validate and content[:16].lstrip()[:1] in (b"{", b"["):
            try:
                result = validate(content, context)
            except ValidationError:
                pass
            else:
                _set_origins(result, _JsonSource(content, context.reply))
                context.finish(result)
                return result
        try:
            value = loads(content)
        except RecursionError:
            raise ValueMismatch(TOO_DEEP) from None
        return self.decode(type, value, context)

    def _body(self, type: ValueType) -> _BodyDecoder:
        if (body := self._bodies.get(id(type))) is None:
            body = self._bodies[id(type)] = _BodyDecoder(self, type)
        return body


class _BodyDecoder:
    """Holds on to its type, by whose `id` it is found."""

    def __init__(self, decoder: Decoder, type: ValueType) -> None:
        self._decoder = decoder
        self._type = type
        self.warm_up = WarmUp()
        # No attribute could hold the error for a null element, so it stays in place.
        inner = graph.resolve(type, decoder.types)
        if inner["type"] == "array":
            type = {**inner, "items": _or_null(inner["items"])}
        elif inner["type"] == "map":
            type = {**inner, "values": _or_null(inner["values"])}
        self.reader = decoder.reader(type, graph.allows_null(self._type))

    @cached_property
    def validate(self) -> Callable[[bytes, DecodeContext], Any] | None:
        if self._decoder.classes is None:
            return None
        from .core_schemas import SchemaBuilder, exact_validator

        schema = SchemaBuilder(self._decoder, [self._type]).body(self._type)
        return exact_validator(schema) if schema else None


def _or_null(type: ValueType) -> ValueType:
    """Where a type allows no value, whatever a server has added is kept as JSON."""
    return type if type["type"] == "never" else graph.with_null(type)


class BatchReader:
    """Makes the models of many parsed objects at once, by pydantic-core.

    It writes them as JSON again, which is quick and lets one schema serve for both uses.
    """

    def __init__(self, readers: Readers, reader: ObjectReader) -> None:
        self._readers = readers
        self._reader = reader
        self._warm_up = WarmUp()

    def read(self, values: list[Any], context: DecodeContext) -> list[Model | None]:
        """Each value's model, or None where it is for the reader to make that."""
        size = len(values) * _USUAL_ROW_BYTES
        if len(values) >= MIN_BATCH and self._warm_up.is_over(size) and self._validate:
            # A strict context must raise for the first bad row, so it gets none from here.
            own = DecodeContext(context.reply, context.secrets, written=context.written)
            with suppress(ValueError):
                marshal.dumps(
                    values
                )  # It refuses what `to_json` would round or change.
                found: list[Model | None] = self._validate(to_json(values), own)
                if not (own.problems and context.strict):
                    return found
        return [None] * len(values)

    @cached_property
    def _validate(self) -> Callable[[bytes, DecodeContext], Any] | None:
        from .core_schemas import SchemaBuilder, exact_validator

        reader = self._reader
        members = [member["type"] for member in reader.type["members"]]
        schemas = SchemaBuilder(self._readers, members)
        if reader.model and issubclass(reader.model, Row):
            fields = {a.name: schemas.field(a, k) for k, a in reader.attributes.items()}
            schema = core.model_schema(reader.model, core.model_fields_schema(fields))
            row: core.CoreSchema | None = schema
        else:
            row = schemas.model(reader, {}, level=-1)
        if row is None:
            return None
        row = core.with_default_schema(row, default=None, on_error="default")
        return exact_validator(core.list_schema(row))


class _JsonSource:
    """The body that a result came from, as JSON, or as bytes that are parsed on demand."""

    __slots__ = ("_body", "reply")

    def __init__(self, body: Any, reply: Reply | None) -> None:
        self._body = body
        self.reply = reply

    def record(self, index: Sequence[str | int]) -> Record:
        if isinstance(body := self._body, bytes):
            self._body = loads(body)
        return Record(None, {}, dig(self._body, index))

    def call(self) -> tuple[None, Mapping[str, Any]]:
        return None, {}


def _set_origins(result: Any, source: _JsonSource) -> None:
    if isinstance(result, Model):
        set_origin(result, (source, ()))
    elif isinstance(result, list | dict):
        parts = enumerate(result) if isinstance(result, list) else result.items()
        for key, each in parts:
            if isinstance(each, Model):
                set_origin(each, (source, (key,)))
