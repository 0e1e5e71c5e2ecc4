"""Entities as JSON Schema, and the models that are made of what comes back."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..ir.entities import Entity
from ..ir.types import Json, ValueType
from . import names as naming
from .hints import ABI, ATTACHMENT, Exported, Hint, Symbol
from .ids import Ids
from .names import Names
from .specs import Alias, Attribute, Class, Types

ROW = Symbol(ABI, "Row")


class Shape(NamedTuple):
    """A JSON Schema of an object, with the types that its `customTypePath`s name."""

    name: str
    schema: dict[str, Json]
    types: dict[str, Symbol | Exported]


class Draft(NamedTuple):
    """A module of `models` that lacks only the types of its `shape`'s properties.

    It holds either a model, whose attributes have empty hints, or an alias of the shape's
    one property.
    """

    module: str
    doc: str
    definition: Class | Alias
    shape: Shape

    def complete(self, hints: Mapping[str, Hint]) -> Types:
        draft = self.definition
        if isinstance(draft, Alias):
            (hint,) = hints.values()
            return Types(self.module, self.doc, [draft._replace(hint=hint)])
        attributes = [a._replace(hint=hints[a.name]) for a in draft.attributes]
        return Types(self.module, self.doc, [draft._replace(attributes=attributes)])


def alias(catalog_name: str, attributes: Collection[str]) -> str | None:
    """What a field answers to besides its attribute, unless an attribute has that name."""
    return None if catalog_name in attributes else catalog_name


def model(entity: Entity, names: Names, ids: Ids) -> Draft:
    name = entity["name"]
    python = naming.fields(entity)
    taken = set(python.values())
    schemas = _Schemas(ids)
    attributes, properties, required = [], {}, []
    for field in entity["fields"].values():
        attribute = python[field["name"]]
        if field["name"] == entity["id_field"]:
            properties[attribute] = schemas.custom(ids.type(name))
        else:
            properties[attribute] = schemas.of(field["type"])
        if field["always"]:
            required.append(attribute)
        default = None if field["always"] else "None"
        other = alias(field["name"], taken)
        attributes.append(
            Attribute(attribute, [], default, other, field["description"])
        )
    model = names.models[name]
    return Draft(
        names.model_modules[name],
        f"The `{model}` model.",
        Class(model, ROW, entity["description"], attributes),
        schemas.shape(model, properties, required),
    )


def id_module(entity: str, names: Names, ids: Ids) -> Types | Draft:
    """The module of an id type. It has one of its own, so that no model loads another."""
    module, name = ids.type(entity)
    doc = f"The id type of `{names.models[entity]}`."
    if definition := ids.definition(entity):
        return Types(module, doc, [definition])
    schemas = _Schemas(None)
    shape = schemas.shape(name, {"id": schemas.of(ids.value(entity))}, ["id"])
    return Draft(module, doc, Alias(name, []), shape)


class _Schemas:
    """Schemas for the values that rows hold. Without `ids`, references are bare."""

    def __init__(self, ids: Ids | None) -> None:
        self._ids = ids
        self._types: dict[str, Symbol | Exported] = {}

    def shape(self, name: str, properties: Json, required: list[str]) -> Shape:
        schema = {"type": "object", "properties": properties, "required": required}
        return Shape(name, schema, self._types)

    def custom(self, type: Symbol | Exported) -> Json:
        self._types[type.name] = type
        return {"type": "string", "customTypePath": f"custom.{type.name}"}

    def of(self, value: ValueType) -> Json:
        match value["type"]:
            case "string" | "uuid":
                return {"type": "string"}
            case "integer" | "number" | "boolean":
                return {"type": value["type"]}
            case "scalar":
                return _any_of("string", "integer", "number", "boolean")
            case "blob":
                return {"anyOf": [{"type": "string"}, self.custom(ATTACHMENT)]}
            case "select":
                choices = {"type": "string", "enum": [*dict.fromkeys(value["choices"])]}
                return {"anyOf": [choices, {"type": "string"}]}
            case "date":
                day = value["format"] == "iso8601_date"
                return {"type": "string", "format": "date" if day else "date-time"}
            case "array":
                return {"type": "array", "items": self.of(value["items"])}
            case "ref":
                if self._ids and (id_type := self._ids.held_by(value)):
                    return self.custom(id_type)
                if value["parts"] and value["scalar"] == "integer":
                    return _any_of("integer", "string")
                return {"type": value["scalar"]}
            case "json" | "object" | "union":
                return {}


def _any_of(*types: str) -> Json:
    return {"anyOf": [{"type": name} for name in types]}
