"""Makes the models of an entity's rows, and turns them back into records and keys."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ..errors import DecodeError, FieldError
from ..ir import graph
from ..values.documents import MISSING, ValueMismatch
from ..values.scalars import is_id
from .arguments.checks import to_json
from .decode.decoder import BatchReader, WarmUp
from .decode.model import (
    UNKNOWN_SUFFIX,
    Model,
    RecordSource,
    extras_of,
    origin_of,
    set_origin,
    source_record,
)
from .decode.readers import Attribute, DecodeContext, ObjectReader, Readers, ValueReader
from .decode.records import Record
from .decode.scalar_types import scalar_of
from .http.messages import Reply, document
from .pagination.pages import ROW_ID

if TYPE_CHECKING:
    from ..ir.catalog import Field
    from ..ir.types import Member, ValueType
    from .calls.fast_rows import FastRowReader, HeldField
    from .calls.operation import Api, Operation


class RowReader(ObjectReader):
    """Reads a record's fields into a `Row`, whose attributes are those fields in order."""

    def __init__(
        self, readers: Readers, fields: Iterable[Field], model: type[Model]
    ) -> None:
        members = list(map(_as_member, fields))
        super().__init__(
            readers, {"type": "object", "members": members, "open": True}, None
        )
        self.model = model

    def attribute_names(self) -> dict[str, str]:
        names = (member["name"] for member in self.type["members"])
        return dict(zip(names, self.blank, strict=True))

    def rowless(self, body: Any, context: DecodeContext) -> Model:
        return _rowless(self, body, context)

    def row(self, record: Record, context: DecodeContext) -> Model:
        return _finished(self.read_whole(record.fields, context), record, context)

    def rows(self, records: list[Record], context: DecodeContext) -> list[Model]:
        """As `row` for each, by pydantic-core where a record's fields fit."""
        found = self._batch.read([record.fields for record in records], context)
        return [
            (
                self.row(record, context)
                if row is None
                else _finished(row, record, context)
            )
            for record, row in zip(records, found, strict=True)
        ]

    @cached_property
    def _batch(self) -> BatchReader:
        return BatchReader(self._readers, self)


def _rowless(reader: ObjectReader, body: Any, context: DecodeContext) -> Model:
    from ..distribution import MODULE

    reason = f"the write succeeded, but its reply holds no row; see {MODULE}.raw"
    problems = dict.fromkeys(reader.blank, context.problem(reason))
    return _with_record(reader.build({}, {}, problems), Record(None, {}, body), context)


def _with_record(row: Model, record: Record, context: DecodeContext) -> Model:
    set_origin(row, (RecordSource(record, context.reply), None))
    return row


def _finished(row: Model, record: Record, context: DecodeContext) -> Model:
    context.finish(_with_record(row, record, context))
    return row


def _as_member(field: Field) -> Member:
    type = field["type"]
    is_untyped = type["type"] == "json" and "embedded_json" not in type
    return {
        "name": field["name"],
        "code_name": None,
        "type": type,
        "required": field["always"],
        "nullable": graph.allows_null(type) and not is_untyped,
        "description": "",
        "path": field["path"],
        "element_key": None,
    }


class RowBuilder:
    """The rows of one entity.

    An entity without shapes has one `model`. Otherwise a row is read as `type`, or if that is
    not given, as its call declares, or else as the shape that suits it best.
    """

    def __init__(
        self,
        api: Api,
        entity: str,
        model: type[Model] | None,
        type: ValueType | None = None,
    ) -> None:
        self.api = api
        self.entity = api.catalog["entities"][entity]
        fields = self.entity["fields"].values()
        self._plain = RowReader(api.decoder, fields, model) if model else None
        shapes: list[ValueType] = [
            {"type": "named", "target": name} for name in self.entity.get("shapes", ())
        ]
        self.type: ValueType = type or (
            shapes[0]
            if len(shapes) == 1
            else {"type": "union", "variants": [{"type": shape} for shape in shapes]}
        )
        self.reader = self._plain or api.decoder.reader(
            graph.with_null(self.type, False)
        )
        self._readers: dict[str, ValueReader] | None = None if type else {}
        self.model = model
        self.name = model.__name__ if model else entity
        self._layouts: dict[Any, dict[str, HeldField]] = {}
        self._direct: dict[Operation, FastRowReader] = {}
        self._warm_ups: defaultdict[Operation, WarmUp] = defaultdict(WarmUp)
        self._batches: dict[ValueReader, BatchReader] = {}

    def owns(self, value: object) -> bool:
        """Whether a value is a row of the entity, in any of its shapes."""
        if self.model:
            return isinstance(value, self.model)
        classes, shapes = self.api.decoder.classes, self.entity["shapes"]
        assert classes is not None
        return any(classes.name_of(base) in shapes for base in type(value).__mro__)

    def columns(self, model: type[Model]) -> dict[str, HeldField]:
        """The fields that a model has attributes for, by name."""
        if (columns := self._layouts.get(model)) is None:
            columns = self._layouts[model] = dict(self._columns(model))
        return columns

    def _columns(self, model: type[Model]) -> Iterable[tuple[str, HeldField]]:
        fields = self.entity["fields"]
        if (reader := self._plain or self.api.decoder.reader_of(model)) is None:
            return
        held = set()
        for name, field in fields.items():
            is_member = len(field["path"]) == 1 and not field["derive"]
            key = name if self._plain else field["path"][0] if is_member else None
            if key is not None and key in reader.attributes:
                held.add(name)
                yield name, (field, reader.attributes[key])
        # A shape's model ends with the parts of the key that are not among its members.
        members = {attribute.name for attribute in reader.attributes.values()}
        added = [name for name in reader.blank if name not in members]
        parts = [fields[name] for name in self.entity["key"] if name not in held]
        for name, field in zip(added, parts, strict=False):
            read = self.api.decoder.reader(field["type"], nullable=True)
            attribute = Attribute(name, _as_member(field), read, False, False)
            yield field["name"], (field, attribute)

    def build(self, record: Record, context: DecodeContext) -> Any:
        if self._plain:
            return self._plain.row(record, context)
        is_bare_id = record.id is not None and record.id == record.raw
        try:
            row = self._reader(record.capability).read_whole(
                {} if is_bare_id else record.raw, context
            )
        except ValueMismatch as error:
            label = record.capability or self.name
            raise DecodeError(f"{label}: a row cannot be read: {error}") from None
        return self._keyed(row, record, context)

    def build_all(self, records: list[Record], context: DecodeContext) -> list[Any]:
        """As `build` for each, by pydantic-core where a record fits."""
        if self._plain:
            return self._plain.rows(records, context)
        readers = {self._reader(record.capability) for record in records}
        if len(readers) != 1 or not isinstance(reader := readers.pop(), ObjectReader):
            return [self.build(record, context) for record in records]
        if (batch := self._batches.get(reader)) is None:
            batch = self._batches[reader] = BatchReader(self.api.decoder, reader)
        found = batch.read([record.raw for record in records], context)
        return [
            (
                self.build(each, context)
                if row is None
                else self._keyed(row, each, context)
            )
            for each, row in zip(records, found, strict=True)
        ]

    def _keyed(self, row: Model, record: Record, context: DecodeContext) -> Model:
        columns = self.columns(type(row))
        for name in self.entity["key"]:
            if name in columns and record.fields.get(name) is not None:
                self._fill(row, columns[name], record.fields[name], context)
        return _finished(row, record, context)

    def _reader(self, capability: str | None) -> ValueReader:
        if self._readers is None or capability is None:
            return self.reader
        if capability not in self._readers:
            decoder, shapes = self.api.decoder, self.entity["shapes"]
            replies = self.api.catalog["capabilities"][capability].get("replies", ())
            type = next((reply["type"] for reply in replies if reply["type"]), None)
            named = graph.alternatives(type, decoder.types) if type else []
            is_ours = any(each.get("target") in shapes for each in named)
            reader = (
                decoder.reader(graph.with_null(type, False))
                if type and is_ours
                else self.reader
            )
            self._readers[capability] = reader
        return self._readers[capability]

    def _fill(
        self, row: Model, column: HeldField, part: Any, context: DecodeContext
    ) -> None:
        """Gives a shape a part of its key that came from the call or from deeper within."""
        field, attribute = column
        name = attribute.name
        if name not in row.model_fields_set or vars(row).get(name, MISSING) is None:
            with suppress(ValueMismatch):
                setattr(row, name, attribute.reader.read_whole(part, context))
                for key in field["path"] if len(field["path"]) == 1 else ():
                    key += UNKNOWN_SUFFIX * (key == name)
                    if (extras_of(row) or {}).pop(key, None) is not None:
                        row.model_fields_set.discard(key)

    def rowless(self, body: Any, context: DecodeContext) -> Any:
        """The result of a write whose reply, `body`, holds no row."""
        decoder = self.api.decoder
        reader = self._plain or decoder.reader(
            graph.with_null(graph.alternatives(self.type, decoder.types)[0], False)
        )
        assert isinstance(reader, ObjectReader)
        return _rowless(reader, body, context)

    def no_row(self, operation: Operation, reply: Reply, context: DecodeContext) -> Any:
        return self.rowless(document(reply, operation.name), context)

    def direct(
        self, operation: Operation, variables: Mapping[str, Any], context: DecodeContext
    ) -> tuple[list[Any], Any] | None:
        """The rows of the context's reply and the JSON around them, straight from its bytes.

        None if the reply must go by way of records, which gives the same result.
        """
        if (reader := self._direct.get(operation)) is None:
            assert context.reply is not None
            if not self._warm_ups[operation].is_over(len(context.reply.content)):
                return None
            from .calls.fast_rows import FastRowReader

            rows = self._plain or self._reader(operation.name)
            model = rows.model if isinstance(rows, ObjectReader) else None
            columns = self.columns(model) if model else {}
            reader = FastRowReader(operation, self.entity, rows, columns, self.build)
            self._direct[operation] = reader
        return reader.read(variables, context)

    def direct_if_sound(
        self, operation: Operation, reply: Reply, variables: Mapping[str, Any]
    ) -> list[Any] | None:
        """The rows of `direct`, unless some attribute of one cannot be read."""
        with suppress(FieldError):
            found = self.direct(operation, variables, DecodeContext(reply, strict=True))
            return found[0] if found else None
        return None

    def column(self, rows: list[Any], field: str) -> list[Any]:
        """Each row's value of a field or its `ROW_ID`, or None where it has none."""
        if field == ROW_ID:
            return [self.record(row).id for row in rows]
        if isinstance(self.reader, ObjectReader) and self.reader.model:
            with suppress(KeyError):
                _, attribute = self.columns(self.reader.model)[field]
                return list(map(itemgetter(attribute.name), map(vars, rows)))
        return [self._cell(row, field) for row in rows]

    def _cell(self, row: Model, field: str) -> Any:
        _, attribute = self.columns(type(row)).get(field, (None, None))
        if attribute and attribute.name in vars(row):
            return vars(row)[attribute.name]
        record = source_record(row)  # A misfit stands for itself.
        return record.fields.get(field) if record else None

    def record(self, row: Model, fields: Iterable[str] | None = None) -> Record:
        """A row as a record, with whatever its owner has changed in it since.

        To look for changes is slow, so `fields` may name the only ones that will be read.
        """
        names = self.entity["fields"] if fields is None else fields
        return self._record(row, source_record(row), names)

    def key(self, row: Model) -> dict[str, Any]:
        """A row's key parts and id field, by catalog name."""
        entity, origin = self.entity, origin_of(row)
        names = [*entity["key"], entity["id_field"]]
        # The attributes will do, unless the record is at hand: a page is slow to parse again.
        at_hand = origin and isinstance(origin[0], RecordSource)
        record = self._record(row, source_record(row) if at_hand else None, names)
        if len(entity["key"]) > 1 or not self._plain:
            record.whole_key(entity, type(row).__name__)
        return {entity["id_field"]: record.id} | record.key(entity)

    def held(self, row: Model, fields: list[str]) -> dict[str, Any]:
        """The values of these fields that a row has, and that can go in a path."""
        entity, origin = self.entity, origin_of(row)
        at_hand = origin and isinstance(origin[0], RecordSource)
        names = dict.fromkeys([*entity["key"], *fields])
        record = self._record(row, source_record(row) if at_hand else None, names)
        values = record.fields | record.key(entity)
        return {name: values[name] for name in fields if is_id(values.get(name))}

    def origin(self, row: Model) -> tuple[str | None, Mapping[str, Any]]:
        """The capability that gave a row, if that is known, and the call's variables."""
        origin = origin_of(row)
        return origin[0].call() if origin else (None, {})

    def _record(
        self, row: Model, source: Record | None, names: Iterable[str]
    ) -> Record:
        entity, columns = self.entity, self.columns(type(row))
        if not (self._plain or (source and source.fields)):
            source = self._own_record(row, source, names)
        source = source or Record(None, {})
        values, id = dict(source.fields), source.id
        for field, attribute in (columns[name] for name in names if name in columns):
            name = field["name"]
            if attribute.name not in vars(row):
                lacks_part = values.get(name) is None and (
                    id is not None
                    or attribute.name not in row.model_fields_set
                    and not self._plain
                )
                if name in entity["key"] and not (
                    lacks_part or is_id(values.get(name))
                ):
                    getattr(row, attribute.name)  # Raises the FieldError that says why.
            elif attribute.name in row.model_fields_set:
                value = vars(row)[attribute.name]
                if not _decodes_to(values.get(name, MISSING), attribute, value):
                    values[name] = self._as_json(value, attribute.member["type"])
                    id = values[name] if name == entity["id_field"] else id
        return Record(
            id, values, source.raw, source.capability, source.variables, source.linked
        )

    def _own_record(
        self, row: Model, source: Record | None, names: Iterable[str]
    ) -> Record:
        """The record of a shape that came inside another object, or was built by hand."""
        raw = source.raw if source else {}
        if not source and (reader := self.api.decoder.reader_of(type(row))):
            for name in names:
                path = self.entity["fields"][name]["path"]
                if path and path[0] in reader.attributes:
                    raw[path[0]] = self._part(row, path)
        return self.api.record_decoder(self.entity["name"]).decode(raw, None, {})

    def _part(self, value: Any, path: list[str]) -> Any:
        """The JSON of a model's member. If some of it cannot be read, what `path` leads to."""
        reader = self.api.decoder.reader_of(type(value))
        if reader is None or not path or path[0] not in reader.attributes:
            return None
        attribute = reader.attributes[path[0]]
        member = vars(value).get(attribute.name)
        try:
            return self._as_json(member, attribute.member["type"])
        except FieldError:
            return {path[1]: self._part(member, path[1:])} if path[1:] else None

    def _as_json(self, value: Any, type: ValueType) -> Any:
        type = graph.resolve(type, self.api.decoder.types)
        if value is None or type["type"] == "ref":
            return value
        scalar = scalar_of(type, self.api.catalog)
        try:
            return scalar.encode(value) if scalar else to_json(value, self.api)
        except ValueError:
            return str(value) if type["type"] == "date" else value


def _decodes_to(sent: Any, attribute: Attribute, value: Any) -> bool:
    if sent is MISSING or sent is None:
        return sent is value
    if type(sent) in attribute.reader.unchanged:
        return bool(sent == value)
    try:
        return bool(attribute.reader.read_whole(sent, DecodeContext()) == value)
    except ValueError:
        return False
