"""Reads the rows of a reply into models, straight from its bytes, with pydantic-core.

It gives exactly what building each row from its record would, or else declines the reply.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count, repeat, takewhile
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic_core import ValidationError
from pydantic_core import core_schema as core

from ...errors import PlasmError
from ...ir.operations import LISTS
from ...values.documents import MISSING, dig, loads, same
from ...values.scalars import is_id
from ..decode.core_schemas import SchemaBuilder, exact_validator, first_of, reading
from ..decode.model import Model, set_origin
from ..decode.readers import Attribute, DecodeContext, ObjectReader, ValueReader
from ..decode.records import ID_KEYS, Record, as_key_field, derive
from ..http.messages import Reply
from ..pagination.pager import cursor_field_paths
from .envelopes import find_row, find_rows

if TYPE_CHECKING:
    from ...ir.catalog import Entity, Field
    from ...ir.mappings import HttpMapping, Steps
    from .operation import Operation

_Validate: TypeAlias = Callable[[bytes, DecodeContext], Any]

HeldField: TypeAlias = tuple["Field", Attribute]
"""A field of an entity, and the attribute in which one of its models holds it."""


class Envelope:
    """What the replies of an operation wrap their rows in.

    Unless it `is_plain`, no schema can find the rows. `many` says whether they are a list,
    and `places` has the paths beside them that paging and errors are read from.
    """

    def __init__(self, operation: Operation) -> None:
        assert operation.http is not None
        self._mapping = mapping = operation.http
        result, response = operation.capability["result"], mapping["response"]
        self.many = operation.capability["kind"] in LISTS or bool(
            result and result["many"] and not operation.reads
        )
        path = response["path"]
        self._path: Steps = ["results"] if path is None and self.many else path or []
        self._members = list(takewhile(lambda step: isinstance(step, str), self._path))
        self.places = _envelope_places(mapping)
        self.is_plain = (
            not (response["preprocess"] or response["auxiliary"] or "body" in response)
            and not (self.many and response["single"])
            and response["inner_key"] != ""
        )

    def schema(self, rows: core.CoreSchema, opening: bytes) -> core.CoreSchema | None:
        """The schema of a whole body that starts with this character."""
        places, path, members = self.places, self._path, self._members
        if path and not members:
            return None
        if opening == b"[":
            return rows if self.many else None
        if opening != b"{":
            return None
        if not path:
            return None if places or self.many else rows
        if any(place[: len(members)] == members for place in places):
            return None  # It is among the rows, whose JSON is not kept.

        # The body as it is, but for what `rows` makes of the rows.
        schema, alias = rows, path[len(members) - 1 :]
        for name in reversed(members):
            field = core.typed_dict_field(schema, validation_alias=alias or [name])
            schema = core.typed_dict_schema({str(name): field}, extra_behavior="allow")
            alias = []
        return schema

    def rows_in(self, body: dict[str, Any]) -> Any:
        """The rows in a body that `schema` gave, or None if it reports an error."""
        rule = self._mapping["error"]
        failed = rule and same(dig(body, rule["path"]), rule["equals"])
        if failed or (self._mapping["graphql"] and body.get("errors")):
            return None
        return dig(body, self._members)


class FastRowReader:
    """The fast path for the replies of one operation, whose rows `reader` defines.

    Its first schema is the quickest, and wants every row to fit. Once one has not, it becomes
    tolerant: it leaves such a row as JSON, and `build` makes that row from its record.
    """

    def __init__(
        self,
        operation: Operation,
        entity: Entity,
        reader: ValueReader,
        columns: Mapping[str, HeldField],
        build: Callable[[Record, DecodeContext], Any],
    ) -> None:
        assert operation.http is not None
        self._entity = entity
        self._reader = reader
        self._columns = columns
        self._build = build
        self._operation = operation
        self._mapping: HttpMapping = operation.http
        self._envelope = Envelope(operation)
        self._many = self._envelope.many
        self._from_call: list[HeldField] = []
        self._is_plain = self._envelope.is_plain and _is_plain(entity)
        self._tolerant = False
        self._validators: dict[tuple[bytes, bool], _Validate | None] = {}

    def _validate(self, content: bytes, context: DecodeContext) -> Any:
        """None unless the fast path takes the body."""
        key = opening, tolerant = content[:16].lstrip()[:1], self._tolerant
        if key not in self._validators:
            schema = self._schema(opening, tolerant) if self._is_plain else None
            self._validators[key] = (
                exact_validator(schema, self._envelope.places) if schema else None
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
            body = found
            if (found := self._envelope.rows_in(body)) is None:
                return None
        rows: list[Any] = found if self._many else [found]
        page = PageSource(self._operation, reply, variables, self._many)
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
                    rows[index] = self._build(record, lenient)
                except PlasmError:
                    return False
        return True

    def _fill_key(self, rows: list[Model], variables: Mapping[str, Any]) -> bool:
        held = list(map(vars, rows)) if self._from_call else []
        for field, attribute in self._from_call:
            name = attribute.name
            if lacking := [at for at, each in enumerate(held) if each[name] is None]:
                if not is_id(given := self._given(field, variables)):
                    if "optional" not in field:
                        return False
                    if "shapes" in self._entity and len(field["path"]) > 1:
                        for at in lacking:  # `inner_field` may have counted it as set.
                            rows[at].model_fields_set.discard(name)
                    continue
                try:
                    given = as_key_field(given, field["type"])
                    value = attribute.reader.read(given, DecodeContext())
                except ValueError:
                    return False
                for at in lacking:
                    held[at][name] = value
                    rows[at].model_fields_set.add(name)
        return True

    def _given(self, field: Field, variables: Mapping[str, Any]) -> Any:
        if len(self._entity["key"]) > 1:
            return variables.get(field["name"])
        return self._operation.requested(variables)

    def _schema(self, opening: bytes, tolerant: bool) -> core.CoreSchema | None:
        """The schema of a whole body that starts with this character."""
        if (rows := self._row_schema(tolerant)) is None:
            return None
        if self._many:
            row = first_of(rows, reading(_misfit_row)) if tolerant else rows
            rows = core.list_schema(row, fail_fast=True)
        return self._envelope.schema(rows, opening)

    def _row_schema(self, tolerant: bool) -> core.CoreSchema | None:
        entity, columns = self._entity, self._columns
        reader, inner = self._reader, self._mapping["response"]["inner_key"]
        if not isinstance(reader, ObjectReader) or reader.model is None:
            return None
        self._from_call = [
            (f, a) for f, a in columns.values() if _may_be_lent(entity, f)
        ]
        members = [member["type"] for member in reader.type["members"]]
        schemas = SchemaBuilder(self._operation.api.decoder, members, tolerant)
        if "shapes" in entity:
            parts = [columns[name] for name in entity["key"] if name in columns]
            if inner or any(field["derive"] for field, _ in parts):
                return None
            self._from_call = [(f, a) for f, a in parts if "optional" in f]
            keys = {a.name: schemas.field(a, _alias([f["path"]])) for f, a in parts}
            for field, attribute in () if tolerant else self._from_call:
                if len(path := field["path"]) > 1 and path[0] in reader.attributes:
                    keys[attribute.name] = schemas.inner_field(attribute, path)
            return schemas.model(reader, keys, level=-1)
        prefix, fields = [inner] if inner else [], {}
        for field, attribute in columns.values():
            places: list[Steps] = [[*prefix, *field["path"]]]
            if _is_sure_id(entity, field):
                attribute = attribute.needed(True)
                if tolerant and entity["id_path"] is None and not field["derive"]:
                    places += [[*prefix, key] for key in (field["name"], *ID_KEYS)]
            elif _may_be_lent(entity, field):
                attribute = attribute.needed(False)
            schema = (
                reading(partial(_derived, field, attribute))
                if field["derive"]
                else None
            )
            fields[attribute.name] = schemas.field(attribute, _alias(places), schema)
        return core.model_schema(reader.model, core.model_fields_schema(fields))


class PageSource:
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

    def call(self) -> tuple[str, Mapping[str, Any]]:
        return self.operation.name, self.variables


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


def _is_plain(entity: Entity) -> bool:
    has_paths = all(field["path"] for field in entity["fields"].values())
    return has_paths and (not entity["key"] or _has_plain_id(entity))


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
