"""Turns the rows and values that a test writes in Python into JSON, and checks them."""

from __future__ import annotations

import base64
import difflib
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pydantic import BaseModel

from ..ir import graph
from ..runtime.decode.unions import Unknown
from ..samples import member_type, own_part
from ..values import attachment, dates, numbers
from ..values.documents import MISSING, dumps, loads
from ..values.text import describe, excerpt
from .rows import Override, RowWriter, embedding, read_field

if TYPE_CHECKING:
    from ..ir.catalog import Entity, Field, Relation
    from ..ir.types import ValueType
    from ..runtime.package import Package


def hint(name: object, names: Collection[str]) -> str:
    """The nearest of `names`, as the end of a message."""
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean `{nearest[0]}`?"
    return f"there are {excerpt(sorted(names), 300)}"


class OverrideParser:
    """Its methods raise `ValueError` for what the API could not give."""

    def __init__(self, package: Package, writer: RowWriter) -> None:
        self._package = package
        self._writer = writer
        self._values = writer.values
        self.types, self.samples = writer.values.types, writer.values.samples

    def of(
        self, entity: Entity, row: object, shape: ValueType | None = None
    ) -> Override:
        """`shape` is the type of a row, if the reply declares one."""
        if shape is None and (shapes := entity.get("shapes")):
            shape = {"type": "named", "target": shapes[0]}
        if shape is not None:
            return self._shaped(entity, row, shape)
        built = self._package.shape(entity["name"])
        model = built.model
        assert model is not None
        by_attribute = {a.name: field for field, a in built.columns(model).values()}
        if isinstance(row, model):
            given = Override(
                {
                    by_attribute[attribute]["name"]: (
                        MISSING
                        if value is None and attribute not in row.model_fields_set
                        else self._value(by_attribute[attribute], value)
                    )
                    for attribute, value in vars(row).items()
                }
            )
        elif isinstance(row, Mapping):
            given = self._of_mapping(entity, row, by_attribute)
        else:
            raise ValueError(f"expected a {built.name} or a dict, not {describe(row)}")
        self._prove(entity, given)
        return given

    def whole(self, value: Any, type: ValueType) -> Any:
        """The JSON of a value that has all that its type requires."""
        json = self._json(value, type)
        self._values.checked(json, type)
        return json

    def completed(self, value: Any, type: ValueType, name: str) -> Any:
        """The JSON of a value whose dicts, at any depth, get samples for what they lack."""
        values, json = self._values, self._json(value, type)
        own = values.variant_of(type, json)
        if own["type"] == "array" and isinstance(value, list | tuple):
            return [self.completed(each, own["items"], name) for each in value]
        if own["type"] != "object" or not isinstance(value, Mapping):
            return json
        found: dict[str, Any] = values.samples.sample(own, name) or {}
        members = [member["name"] for member in own["members"]]
        lacking = [member for member in members if member not in json]
        for key, wire in _wire_names(own, value).items():
            if wire not in members and _is_misspelt(wire, lacking):
                raise ValueError(f"there is no member `{key}`; {hint(key, lacking)}")
            found[wire] = self.completed(value[key], member_type(own, wire), wire)
        return found

    def _of_mapping(
        self, entity: Entity, row: Mapping[str, Any], by_attribute: Mapping[str, Field]
    ) -> Override:
        """Each key is a field, an embedded relation, or a member as the API sends it."""
        known = {**entity["fields"], **by_attribute}
        relations = {k: r for k, r in entity["relations"].items() if embedding(r)}
        paths: list[Any] = [
            entity["id_path"] or [],
            *(f["path"] for f in known.values()),
        ]
        paths += [link["path"] for r in relations.values() if (link := embedding(r))]
        fields, embedded, sent = {}, {}, {}
        for name, value in row.items():
            # A field may be named as the member that holds it: `user` at `user.login`.
            holds = isinstance(value, Mapping) and any(
                path[:1] == [name] and value.keys() & path[1:2] for path in paths
            )
            if name in known and not (holds and known[name]["path"] != [name]):
                fields[known[name]["name"]] = self._value(known[name], value)
            elif name in relations and not (holds and _is_deeper(relations[name])):
                embedded[name] = self._related(relations[name], value)
            else:
                sent[name] = as_json(value)
        for name, field in entity["fields"].items():
            if field["path"] and (value := read_field(sent, field)) is not MISSING:
                fields.setdefault(name, self._value(field, value))
        own = own_part(entity)
        is_whole = all(
            name in fields or (name in entity["key"] and name != own)
            for name, field in entity["fields"].items()
            if field["always"]
        )
        lacking = [a for a, f in by_attribute.items() if f["name"] not in fields]
        for name in (n for n in sent if not any(path[:1] == [n] for path in paths)):
            if not is_whole or _is_misspelt(name, [*lacking, *relations]):
                raise ValueError(_unknown(entity, name, [*by_attribute, *relations]))
        return Override(fields, embedded, sent)

    def _shaped(self, entity: Entity, row: object, shape: ValueType) -> Override:
        json = self._json(row, shape)
        if not isinstance(json, dict):
            self._values.checked(json, shape)
            return Override(json=json)
        owner, fields = self._values.variant_of(shape, json), {}
        if owner["type"] == "object":
            members = {member["name"]: member for member in owner["members"]}
            lacking = [name for name in members if name not in json]
            is_whole = not any(
                graph.is_required(members[n], sent=False) for n in lacking
            )
            invited = "extra" in owner or "patterned" in owner
            for name in [name for name in json if name not in members]:
                if name in entity["fields"] and entity["fields"][name]["path"] != [
                    name
                ]:
                    fields[name] = self._value(entity["fields"][name], json.pop(name))
                elif name in entity["key"] or invited or isinstance(row, BaseModel):
                    continue
                elif not is_whole or _is_misspelt(name, lacking):
                    raise ValueError(_unknown(entity, name, members))
        for name, field in entity["fields"].items():
            if field["path"] and (value := read_field(json, field)) is not MISSING:
                fields[name] = value
        given = Override(fields, json=json)
        self._values.checked(self._writer.row(entity, 1, given, shape), shape)
        return given

    def _related(self, relation: Relation, value: Any) -> list[Override]:
        target = self._package.catalog["entities"][relation["target"]]
        if relation["cardinality"] == "one":
            value = [] if value is None else [value]
        try:
            if not isinstance(value, list | tuple):
                raise ValueError(f"expected a list, not {describe(value)}")
            return [self.of(target, row) for row in value]
        except ValueError as error:
            raise ValueError(f"`{relation['name']}`: {error}") from None

    def _value(self, field: Field, value: Any) -> Any:
        try:
            if value is None and field["always"]:
                raise ValueError("it is never None")
            if value is None:
                return None
            type = field["type"]
            return self._values.checked(self._json(value, type), type)
        except ValueError as error:
            raise ValueError(f"`{field['name']}`: {error}") from None

    def _json(self, value: Any, type: ValueType) -> Any:
        """A Python value in the form that its type travels in."""
        if type["type"] == "ref" and (
            key := self._package.key_of(value, type["target"])
        ):
            return key[self._package.catalog["entities"][type["target"]]["id_field"]]
        if isinstance(value, BaseModel):
            value = _members_of(value)
        target = graph.resolve(type, self._values.types)
        if target["type"] == "union":
            target = self._values.variant_of(target, as_json(value))
        match target["type"]:
            case "array" if isinstance(value, list | tuple):
                return [self._json(element, target["items"]) for element in value]
            case "object" | "map" if isinstance(value, Mapping):
                names = _wire_names(target, value)
                return {
                    names[key]: self._json(member, member_type(target, names[key]))
                    for key, member in value.items()
                }
            case "date" if isinstance(value, date):
                if isinstance(value, datetime) and target["format"] == "rfc3339":
                    return value.isoformat()  # A row's time keeps its zone.
                return dates.to_wire(value, target["format"])
            case "decimal" if isinstance(value, Decimal) and target["wire"] == "string":
                return str(value)
            case "bytes" if isinstance(value, bytes):
                alphabet = b"-_" if target["encoding"] == "base64url" else None
                return base64.b64encode(value, alphabet).decode()
        return as_json(value)

    def _prove(self, entity: Entity, given: Override) -> None:
        """Fields may share a place in the JSON, and a derive cannot give every value."""
        row = self._writer.row(entity, 1, given)
        for name, value in given.fields.items():
            field = entity["fields"][name]
            found = self._values.fitted(read_field(row, field), field["type"])
            if value is not None and value is not MISSING and found != value:
                place = ".".join(field["path"])
                raise ValueError(
                    f"`{name}`: no reply can give {excerpt(value)}, since the field is"
                    f" {'derived' if field['derive'] else 'read'} from `{place}`"
                    + ("" if found is MISSING else f", which gives {excerpt(found)}")
                )


def as_json(value: Any) -> Any:
    """A copy made of plain JSON values. Raises `ValueError` if there can be none."""
    if (number := numbers.from_python(value)) is not None:
        return number
    if isinstance(value, BaseModel):
        value = _members_of(value)
    if isinstance(value, Mapping):
        value = {key: as_json(member) for key, member in value.items()}
    elif isinstance(value, list | tuple):
        return [as_json(element) for element in value]
    return loads(dumps(value, default=_plain))


def _is_deeper(relation: Relation) -> bool:
    """Whether its rows are anywhere else than right under its own name."""
    link = embedding(relation)
    return link is not None and [*filter(None, link["path"])] != [relation["name"]]


def _members_of(model: BaseModel) -> Any:
    """What a model was given or was read from, by the names that the API uses."""
    if isinstance(model, Unknown):
        return model.value
    fields = type(model).model_fields
    return {
        fields[name].alias or name: value
        for name, value in vars(model).items()
        if name in model.model_fields_set and name in fields
    } | (model.model_extra or {})


def _wire_names(type: ValueType, keys: Collection[str]) -> dict[str, str]:
    """The member that each key stands for, which may be spelt as an attribute is."""
    members = [m["name"] for m in type["members"]] if type["type"] == "object" else []
    spelt = {_letters(name): name for name in members if name not in keys}
    return {k: k if k in members else spelt.get(_letters(str(k)), k) for k in keys}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_misspelt(name: str, names: Collection[str]) -> bool:
    """Whether it is one of `names` but for a letter, or for the order of its letters."""
    for other in difflib.get_close_matches(str(name), names, cutoff=0.75):
        ours, theirs = Counter(name), Counter(other)
        if max((ours - theirs).total(), (theirs - ours).total()) <= 1:
            return True
    return False


def _plain(value: object) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if attachment.is_of_any_copy(value):
        return attachment.to_json(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise ValueError(f"{describe(value)} is not JSON")


def _unknown(entity: Entity, name: object, names: Collection[str]) -> str:
    relation = entity["relations"].get(str(name))
    link = relation["link"] if relation else None
    if link and link["kind"] == "call":
        return f"`{name}` is not in the row; set the rows of `{link['capability']}`"
    return f"{entity['name']} has no field `{name}`; {hint(name, names)}"
