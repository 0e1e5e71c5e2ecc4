"""Makes the models of an entity's rows, from a reply's bytes or from records, and back."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count, repeat, takewhile
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pydantic_core import ValidationError
from pydantic_core import core_schema as core

from ..distribution import MODULE
from ..errors import DecodeError, FieldError, PlasmError
from ..ir import graph
from ..ir.operations import LISTS
from ..values.documents import MISSING, ValueMismatch, dig, loads, same
from ..values.scalars import is_id
from .arguments.checks import to_json
from .calls.envelopes import find_row, find_rows
from .decode.core_schemas import SchemaBuilder, exact_validator, first_of, reading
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
from .decode.records import ID_KEYS, Record, as_key_field, derive
from .decode.scalar_types import scalar_of
from .http.messages import Reply, document
from .pagination.pager import cursor_field_paths
from .pagination.pages import ROW_ID

if TYPE_CHECKING:
    from ..ir.catalog import Entity, Field
    from ..ir.mappings import HttpMapping, Steps
    from ..ir.types import Member, ValueType
    from .calls.operation import Api, Operation

_Validate: TypeAlias = Callable[[bytes, DecodeContext], Any]

_NO_ROW = f"the write succeeded, but its reply holds no row; see {MODULE}.raw"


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
        row = _with_record(self.read_whole(record.fields, context), record, context)
        context.finish(row)
        return row


def _rowless(reader: ObjectReader, body: Any, context: DecodeContext) -> Model:
    problems = dict.fromkeys(reader.blank, context.problem(_NO_ROW))
    return _with_record(reader.build({}, {}, problems), Record(None, {}, body), context)


def _with_record(row: Model, record: Record, context: DecodeContext) -> Model:
    set_origin(row, (RecordSource(record, context.reply), None))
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


class _HeldField(NamedTuple):
    """A field of an entity, and the attribute in which one of its models holds it."""

    field: Field
    attribute: Attribute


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
        self._layouts: dict[Any, dict[str, _HeldField]] = {}
        self._direct: dict[Operation, _DirectReader] = {}

    def owns(self, value: object) -> bool:
        """Whether a value is a row of the entity, in any of its shapes."""
        if self.model:
            return isinstance(value, self.model)
        classes, shapes = self.api.decoder.classes, self.entity["shapes"]
        assert classes is not None
        return any(classes.name_of(base) in shapes for base in type(value).__mro__)

    def columns(self, model: type[Model]) -> dict[str, _HeldField]:
        """The fields that a model has attributes for, by name."""
        if (columns := self._layouts.get(model)) is None:
            columns = self._layouts[model] = dict(self._columns(model))
        return columns

    def _columns(self, model: type[Model]) -> Iterable[tuple[str, _HeldField]]:
        fields = self.entity["fields"]
        if (reader := self._plain or self.api.decoder.reader_of(model)) is None:
            return
        held = set()
        for name, field in fields.items():
            is_member = len(field["path"]) == 1 and not field["derive"]
            key = name if self._plain else field["path"][0] if is_member else None
            if key is not None and key in reader.attributes:
                held.add(name)
                yield name, _HeldField(field, reader.attributes[key])
        # A shape's model ends with the parts of the key that are not among its members.
        members = {attribute.name for attribute in reader.attributes.values()}
        added = [name for name in reader.blank if name not in members]
        parts = [fields[name] for name in self.entity["key"] if name not in held]
        for name, field in zip(added, parts, strict=False):
            read = self.api.decoder.reader(field["type"], nullable=True)
            attribute = Attribute(name, _as_member(field), read, False, False)
            yield field["name"], _HeldField(field, attribute)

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
        columns = self.columns(type(row))
        for name in self.entity["key"]:
            if name in columns and record.fields.get(name) is not None:
                self._fill(row, columns[name], record.fields[name], context)
        context.finish(_with_record(row, record, context))
        return row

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
        self, row: Model, column: _HeldField, part: Any, context: DecodeContext
    ) -> None:
        """Gives a shape a part of its key that came from the call or from deeper within."""
        name = column.attribute.name
        if name not in row.model_fields_set or vars(row).get(name, MISSING) is None:
            with suppress(ValueMismatch):
                setattr(row, name, column.attribute.reader.read_whole(part, context))
                for key in (
                    column.field["path"] if len(column.field["path"]) == 1 else ()
                ):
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
            reader = self._direct[operation] = _DirectReader(self, operation)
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
                attribute = self.columns(self.reader.model)[field].attribute.name
                return list(map(itemgetter(attribute), map(vars, rows)))
        return [self._cell(row, field) for row in rows]

    def _cell(self, row: Model, field: str) -> Any:
        column = self.columns(type(row)).get(field)
        if column and column.attribute.name in vars(row):
            return vars(row)[column.attribute.name]
        record = source_record(row)  # A misfit stands for itself.
        return record.fields.get(field) if record else None

    def record(self, row: Model) -> Record:
        """A row as a record, with whatever its owner has changed in it since."""
        return self._record(row, source_record(row), self.entity["fields"])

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
        if origin and isinstance(origin[0], _PageSource):
            return origin[0].operation.name, origin[0].variables
        record = source_record(row)
        return (record.capability, record.variables) if record else (None, {})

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
    try:
        return bool(attribute.reader.read_whole(sent, DecodeContext()) == value)
    except ValueError:
        return False


class _DirectReader:
    """The fast path for the replies of one operation.

    Its first schema is the quickest, and wants every row to fit. Once one has not, it becomes
    tolerant: it leaves such a row as JSON, and that row alone goes by way of its record.
    """

    def __init__(self, builder: RowBuilder, operation: Operation) -> None:
        assert operation.http is not None
        self._builder = builder
        self._operation = operation
        self._mapping: HttpMapping = operation.http
        result = operation.capability["result"]
        self._many = operation.capability["kind"] in LISTS or bool(
            result and result["many"] and not operation.reads
        )
        path = self._mapping["response"]["path"]
        self._path: Steps = ["results"] if path is None and self._many else path or []
        self._members = list(takewhile(lambda step: isinstance(step, str), self._path))
        self._places = _envelope_places(self._mapping)
        self._from_call: list[_HeldField] = []
        self._is_plain = _is_plain(builder.entity, self._mapping, self._many)
        self._tolerant = False
        self._validators: dict[tuple[bytes, bool], _Validate | None] = {}

    def _validate(self, content: bytes, context: DecodeContext) -> Any:
        """None unless the fast path takes the body."""
        key = opening, tolerant = content[:16].lstrip()[:1], self._tolerant
        if key not in self._validators:
            schema = self._schema(opening, tolerant) if self._is_plain else None
            self._validators[key] = (
                exact_validator(schema, self._places) if schema else None
            )
        if (validate := self._validators[key]) is None:
            return None
        try:
            return validate(content, context)
        except ValidationError:
            self._tolerant = True
        return None if tolerant else self._validate(content, context)

    def read(
        self, variables: Mapping[str, Any], context: DecodeContext
    ) -> tuple[list[Any], Any] | None:
        reply = context.reply
        assert reply is not None
        if (found := self._validate(reply.content, context)) is None:
            return None
        body = None
        if type(found) is dict:
            body, mapping = found, self._mapping
            rule = mapping["error"]
            failed = rule and same(dig(body, rule["path"]), rule["equals"])
            if failed or (mapping["graphql"] and body.get("errors")):
                return None
            found = dig(body, self._members)
        rows: list[Any] = found if self._many else [found]
        page = _PageSource(self._operation, reply, variables, self._many)
        if not (self._many or self._from_call or context.problems):
            set_origin(found, (page, 0))  # A plain get, for which the rest is slow.
            return rows, found if body is None else body
        origins: Iterable[Any] = zip(repeat(page), count())
        fitting = rows
        if context.problems:  # Some may still be JSON.
            places = [i for i, row in enumerate(rows) if type(row) is not dict]
            fitting, origins = [rows[i] for i in places], zip(repeat(page), places)
        if self._from_call and not self._fill_key(fitting, variables):
            return None
        deque(map(set_origin, fitting, origins), maxlen=0)
        if context.problems:
            if not self._read_misfits(rows, variables, context):
                return None
            context.problems = 1
            context.finish(rows)
        return rows, found if body is None else body

    def _read_misfits(
        self, rows: list[Any], variables: Mapping[str, Any], context: DecodeContext
    ) -> bool:
        operation, inner = self._operation, self._mapping["response"]["inner_key"]
        lenient = DecodeContext(context.reply, context.secrets, written=context.written)
        for index, raw in enumerate(rows):
            if type(raw) is dict:
                if inner and (raw := raw.get(inner)) is None:
                    return False
                try:
                    record = operation.decoder.decode(raw, operation.name, variables)
                    rows[index] = self._builder.build(record, lenient)
                except PlasmError:
                    return False
        return True

    def _fill_key(self, rows: list[Model], variables: Mapping[str, Any]) -> bool:
        for field, attribute in self._from_call:
            if lacking := [row for row in rows if vars(row)[attribute.name] is None]:
                if not is_id(given := self._given(field, variables)):
                    if "optional" in field:
                        continue
                    return False
                try:
                    given = as_key_field(given, field["type"])
                    value = attribute.reader.read(given, DecodeContext())
                except ValueError:
                    return False
                for row in lacking:
                    vars(row)[attribute.name] = value
                    row.model_fields_set.add(attribute.name)
        return True

    def _given(self, field: Field, variables: Mapping[str, Any]) -> Any:
        if len(self._builder.entity["key"]) > 1:
            return variables.get(field["name"])
        return self._operation.requested(variables)

    def _schema(self, opening: bytes, tolerant: bool) -> core.CoreSchema | None:
        """The schema of a whole body that starts with this character."""
        if (rows := self._row_schema(tolerant)) is None:
            return None
        places, path, members = self._places, self._path, self._members
        if self._many:
            row = first_of(rows, reading(_misfit_row)) if tolerant else rows
            rows = core.list_schema(row, fail_fast=True)
        if path and not members:
            return None
        if opening == b"[":
            return rows if self._many else None
        if opening != b"{":
            return None
        if not path:
            return None if places or self._many else rows
        if any(place[: len(members)] == members for place in places):
            return None  # It is among the rows, whose JSON is not kept.

        # The body as it is, but for models in place of the rows.
        schema, alias = rows, path[len(members) - 1 :]
        for name in reversed(members):
            field = core.typed_dict_field(schema, validation_alias=alias or [name])
            schema = core.typed_dict_schema({str(name): field}, extra_behavior="allow")
            alias = []
        return schema

    def _row_schema(self, tolerant: bool) -> core.CoreSchema | None:
        builder, entity = self._builder, self._builder.entity
        reader, inner = builder.reader, self._mapping["response"]["inner_key"]
        if not isinstance(reader, ObjectReader) or reader.model is None:
            return None
        columns = builder.columns(reader.model)
        self._from_call = [c for c in columns.values() if _may_be_lent(entity, c.field)]
        members = [member["type"] for member in reader.type["members"]]
        schemas = SchemaBuilder(builder.api.decoder, members, tolerant)
        if not isinstance(reader, RowReader):
            parts = [columns[name] for name in entity["key"] if name in columns]
            if inner or any(field["derive"] for field, _ in parts):
                return None
            self._from_call = [c for c in parts if "optional" in c.field]
            keys = {a.name: schemas.field(a, _alias([f["path"]])) for f, a in parts}
            return schemas.model(reader, keys, level=-1)
        prefix, fields = [inner] if inner else [], {}
        for field, attribute in columns.values():
            places: list[Steps] = [[*prefix, *field["path"]]]
            if _is_sure_id(entity, field):
                attribute = attribute._replace(required=True, strict=True)
                if tolerant and entity["id_path"] is None and not field["derive"]:
                    places += [[*prefix, key] for key in (field["name"], *ID_KEYS)]
            elif _may_be_lent(entity, field):
                attribute = attribute._replace(required=False, strict=False)
            schema = (
                reading(partial(_derived, field, attribute))
                if field["derive"]
                else None
            )
            fields[attribute.name] = schemas.field(attribute, _alias(places), schema)
        return core.model_schema(reader.model, core.model_fields_schema(fields))


class _PageSource:
    """The reply that some rows came from, parsed only if someone asks."""

    def __init__(
        self,
        operation: Operation,
        reply: Reply | None,
        variables: Mapping[str, Any],
        many: bool,
    ) -> None:
        self.operation = operation
        self.reply = reply
        self.variables = variables
        self._many = many

    @cached_property
    def _raws(self) -> list[Any]:
        operation = self.operation
        assert operation.http is not None and self.reply is not None
        place = operation.name, operation.http["response"], loads(self.reply.content)
        return find_rows(*place, {})[0] if self._many else [find_row(*place)]

    def record(self, index: int) -> Record:
        return self.operation.record(self._raws[index], self.variables)


def _misfit_row(value: Any, context: DecodeContext) -> Any:
    if type(value) is not dict:
        raise ValueError("not a row")
    context.problems += 1
    return value


def _derived(
    field: Field, attribute: Attribute, value: Any, context: DecodeContext
) -> Any:
    assert field["derive"] is not None
    value = derive(field["derive"], value)
    if value is MISSING or (value is None and (attribute.strict or field["always"])):
        raise ValueError("absent")
    return None if value is None else attribute.reader.read_whole(value, context)


def _alias(places: Sequence[Sequence[str | int]]) -> Any:
    return places[0][0] if len(places) == len(places[0]) == 1 else places


def _envelope_places(mapping: HttpMapping) -> list[Steps]:
    """Where paging and errors are read from, beside the rows."""
    places: list[Steps] = [
        [*path]
        for paths in cursor_field_paths(mapping["paging"]).values()
        for path in paths
    ]
    if mapping["graphql"]:
        places.append(["errors"])
    if mapping["error"]:
        places.append([*mapping["error"]["path"]])
    return places


def _is_plain(entity: Entity, mapping: HttpMapping, many: bool) -> bool:
    response = mapping["response"]
    return (
        not (response["preprocess"] or response["auxiliary"] or "body" in response)
        and not (many and response["single"])
        and response["inner_key"] != ""
        and all(field["path"] for field in entity["fields"].values())
        and (not entity["key"] or _has_plain_id(entity))
    )


def _has_plain_id(entity: Entity) -> bool:
    id_field = entity["fields"][entity["id_field"]]
    return (
        not entity["id_from_request"]
        and entity["id_path"] in (None, id_field["path"])
        and not (entity["id_path"] and id_field["derive"])
        and not (id_field["derive"] and id_field["type"]["type"] == "ref")
        and id_field["type"]["type"] in ("string", "uuid", "select", "integer", "ref")
    )


def _may_be_lent(entity: Entity, field: Field) -> bool:
    """Whether it is a part of the key that a row may take from the call."""
    return field["name"] in entity["key"] and not _is_sure_id(entity, field)


def _is_sure_id(entity: Entity, field: Field) -> bool:
    """Whether it is an id field that every row has."""
    return field["name"] == entity["id_field"] and "optional" not in field
