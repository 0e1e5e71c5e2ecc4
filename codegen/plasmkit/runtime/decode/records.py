"""Finds an entity's fields and key in a row's JSON.

A record is a row as the server sent it, with the call that gave it. Relations, views and
programs work on records; the decoder converts their values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from ...errors import ArgumentError, DecodeError
from ...values.attachment import is_attachment
from ...values.documents import MISSING, dig
from ...values.scalars import is_id, to_key
from ...values.text import excerpt

if TYPE_CHECKING:
    from ...ir.catalog import Catalog, ColonPairDerive, Derive, Entity, SegmentDerive
    from ...ir.types import ValueType

ID_KEYS = ("id", "_id", "uuid", "key", "objectID")
"""Where an id is looked for when the id field has none."""

_NOTHING: Mapping[str, Any] = {}


class Record:
    """One row. An absent field is not in `fields`, and an absent `id` is None.

    `capability` and `variables` tell of the call that produced it, and `linked` holds the
    relations that a view filled.
    """

    __slots__ = ("id", "fields", "raw", "capability", "variables", "linked")

    def __init__(
        self,
        id: Any,
        fields: dict[str, Any],
        raw: Any = None,
        capability: str | None = None,
        variables: Mapping[str, Any] | None = None,
        linked: Mapping[str, list[Record]] | None = None,
    ) -> None:
        self.id = id
        self.fields = fields
        self.raw = raw
        self.capability = capability
        self.variables = variables or _NOTHING
        self.linked = linked or _NOTHING

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, tuple(getattr(self, name) for name in self.__slots__)

    def key(self, entity: Entity) -> dict[str, Any]:
        """The key, by part."""
        if len(entity["key"]) == 1:
            return {entity["id_field"]: self.id}
        return {name: self._part(name) for name in entity["key"]}

    def lacking(self, entity: Entity) -> list[str]:
        """The parts of the key that this row does not have."""
        return [name for name, value in self.key(entity).items() if value is None]

    def whole_key(self, entity: Entity, label: str) -> dict[str, Any]:
        """The key, for `label` to use. Raises `ArgumentError` if a part is lacking."""
        if lacking := self.lacking(entity):
            raise ArgumentError(f"{label}: the row has no `{lacking[0]}`")
        return self.key(entity)

    def _part(self, name: str) -> Any:
        # A row may hold the whole of its owner, whose id is then among the variables.
        value = self.fields.get(name)
        return self.variables.get(name, value) if isinstance(value, dict) else value

    def completed_by(self, other: Record) -> Record:
        """This row with the fields of a later read of it laid over its own."""
        raw = self.raw if other.raw is None else other.raw
        if isinstance(self.raw, dict) and isinstance(other.raw, dict):
            raw = self.raw | other.raw
        return Record(
            other.id,
            self.fields | other.fields,
            raw,
            other.capability,
            {**self.variables, **other.variables},
            {**self.linked, **other.linked},
        )


def as_key_field(value: Any, type: ValueType) -> Any:
    """A key's text as its field holds it."""
    value = str(value) if isinstance(value, str) else value  # Never a subclass of ours.
    return to_key(value, type["scalar"] if type["type"] == "ref" else type["type"])


class RecordDecoder:
    def __init__(self, catalog: Catalog, entity_name: str) -> None:
        self._catalog = catalog
        self.entity = entity = catalog["entities"][entity_name]
        self._fields = [
            (name, field["path"], field["derive"])
            for name, field in entity["fields"].items()
        ]
        self._derived = [(name, rule) for name, _, rule in self._fields if rule]
        self._parts = entity["key"] if len(entity["key"]) > 1 else []
        self._optional = {n for n, f in entity["fields"].items() if "optional" in f}
        # Its rows are exactly what the API declares, and are kept even without their key.
        self._has_shapes = bool(entity.get("shapes"))

    def decode(
        self,
        raw: Any,
        capability: str | None,
        variables: Mapping[str, Any],
        *,
        requested: str | None = None,
        parent: Mapping[str, Any] | None = None,
    ) -> Record:
        """`requested` is the simple key that the call took. A missing key part is taken
        from the variables, or by an embedded row from `parent`, or else stays missing.
        """
        fields = {}
        for name, path, rule in self._fields:
            value = dig(raw, path)
            if rule is not None and value is not MISSING:
                value = derive(rule, value)
            if value is not MISSING:
                fields[name] = value
        return self.keyed(fields, raw, capability, variables, requested, parent)

    def decode_all(
        self, raws: list[Any], capability: str | None, variables: Mapping[str, Any]
    ) -> list[Record]:
        """As `decode` for each row, but pydantic-core picks the fields out."""
        if len(raws) > 1 and self._picker:
            with suppress(ValidationError):  # Some row is no object.
                found = self._picker.validate_python(raws)
                self.derive_all(found)
                call = repeat(capability), repeat(variables)
                if self._parts or (ids := self.ids_of(found)) is None:
                    return list(map(self.keyed, found, raws, *call))
                return list(map(Record, ids, found, raws, *call))
        return [self.decode(raw, capability, variables) for raw in raws]

    def list_schema(
        self, schemas: Mapping[str, core.CoreSchema], within: Sequence[str] = ()
    ) -> core.CoreSchema | None:
        """Picks the fields out of each element, or out of what is at the path `within` it.

        A field takes any JSON unless it is in `schemas`. None if one is a whole row.
        """
        if not all(path for _, path, _ in self._fields):
            return None
        fields = {
            name: core.typed_dict_field(
                schemas.get(name) or core.any_schema(),
                required=False,
                validation_alias=list[str | int]([*within, *path]),
            )
            for name, path, _ in self._fields
        }
        return core.list_schema(core.typed_dict_schema(fields), fail_fast=True)

    @cached_property
    def _picker(self) -> SchemaValidator | None:
        return SchemaValidator(schema) if (schema := self.list_schema({})) else None

    def derive_all(self, found: list[dict[str, Any]]) -> None:
        """Gives the derived fields their values, in what a `list_schema` has picked."""
        for name, rule in self._derived:
            for fields in found:
                if name in fields:
                    fields[name] = derive(rule, fields[name])
                    if fields[name] is MISSING:
                        del fields[name]

    def ids_of(self, found: list[dict[str, Any]]) -> list[Any] | None:
        """The id of each row, if all have theirs in their fields."""
        if self.entity["key"] and self.entity["id_path"] is None:
            with suppress(KeyError):
                ids = list(map(itemgetter(self.entity["id_field"]), found))
                if {int, str}.issuperset(map(type, ids)):
                    return ids
        return None

    def keyed(
        self,
        fields: dict[str, Any],
        raw: Any,
        capability: str | None,
        variables: Mapping[str, Any],
        requested: str | None = None,
        parent: Mapping[str, Any] | None = None,
    ) -> Record:
        """The record of these fields, which gain the parts of the key that they lack."""
        entity = self.entity
        if not entity["key"]:
            return Record(None, fields, raw, capability, variables)

        around = variables if parent is None else parent
        id = self._id(raw, fields, requested)
        if id is None and is_id(raw):
            id, fields = raw, {}
        optional = entity["id_field"] in self._optional
        if id is None and (optional or entity["id_from_request"]):
            given = around.get(entity["id_field"])
            if entity["id_field"] in self._parts and is_id(given):
                id = given
            else:
                id = requested if optional else ""
        if id is not None:
            self._fill(fields, entity["id_field"], id)
        elif not (optional or self._has_shapes):
            raise DecodeError(
                f"{capability or entity['name']}: a row has no id"
                f" (`{entity['id_field']}`); it has {_outline(raw)}"
            )
        for name in self._parts:
            if isinstance(owner := fields.get(name), dict):
                if (type := entity["fields"][name]["type"])["type"] == "ref":
                    target = self._catalog["entities"][type["target"]]
                    path = target["fields"][target["id_field"]]["path"]
                    if is_id(found := dig(owner, path)):
                        variables = {**variables, name: found}
            elif is_id(value := around.get(name)):
                self._fill(fields, name, value)
        return Record(id, fields, raw, capability, variables)

    def _fill(self, fields: dict[str, Any], name: str, value: Any) -> None:
        if fields.get(name) is None:
            if isinstance(value, str):
                value = as_key_field(value, self.entity["fields"][name]["type"])
            fields[name] = value

    def _id(self, raw: Any, fields: dict[str, Any], requested: str | None) -> Any:
        entity = self.entity
        if entity["id_from_request"] and requested is not None:
            return requested
        if entity["id_path"] is not None:
            candidates = [dig(raw, entity["id_path"])]
        elif is_id(decoded := fields.get(entity["id_field"])):
            return decoded
        elif entity["id_field"] in self._optional or self._has_shapes:
            return None
        else:
            candidates = [dig(raw, [key]) for key in (entity["id_field"], *ID_KEYS)]
        return next(filter(is_id, candidates), None)


def _outline(raw: Any) -> str:
    """A value's shape without its content, which may be private."""
    if is_attachment(raw):
        return "a body that is not JSON"
    if isinstance(raw, dict):
        return f"the members {excerpt(list(raw), 200)}"
    return "a list" if isinstance(raw, list) else f"the value {raw!r}"


def derive(rule: Derive, value: Any) -> Any:
    """The derived value, or `MISSING` if the input does not fit the rule."""
    if rule["kind"] == "segment" and isinstance(value, str):
        return _segment(rule, value)
    if rule["kind"] == "pair" and isinstance(value, list):
        for pair in value:
            name = dig(pair, [rule["match_key"]])
            if _equal(name, rule["equals"], rule["ignore_case"]):
                return pair.get(rule["value_key"])
        return None
    if rule["kind"] == "member" and isinstance(value, dict):
        key, fold = rule["key"], rule["ignore_case"]
        found = (member for name, member in value.items() if _equal(name, key, fold))
        return value[key] if key in value else next(found, None)
    if rule["kind"] == "colon_pair" and isinstance(value, dict):
        return next(_colon_pairs(rule, value), None)
    return MISSING


def _equal(name: Any, wanted: str, ignore_case: bool) -> bool:
    if ignore_case and isinstance(name, str):
        # Bytes fold only ASCII letters.
        return _bytes(name).lower() == _bytes(wanted).lower()
    return bool(name == wanted)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _segment(rule: SegmentDerive, value: str) -> Any:
    prefix = next((p for p in rule["prefixes"] if value.startswith(p)), None)
    if prefix is None:
        return MISSING
    pieces = [piece for piece in value[len(prefix) :].split("/") if piece]
    if rule["index"] >= len(pieces):
        return MISSING
    return pieces[rule["index"]].removesuffix(".git")


def _colon_pairs(rule: ColonPairDerive, value: dict[str, Any]) -> Iterator[str]:
    candidates = [value.get(key) for key in rule["prefer_keys"]]
    if isinstance(blocks := value.get(rule["blocks_key"]), list):
        candidates += [dig(block, [rule["ref_key"]]) for block in blocks]
    segment = rule["segment"]
    for candidate in candidates:
        pieces = candidate.split(":") if isinstance(candidate, str) else []
        if segment in pieces[:-1]:
            following = pieces[pieces.index(segment) + 1]
            if following.strip():
                yield f"{segment}:{following}"
