"""The IR's JSON Schema, derived from its types."""

from __future__ import annotations

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from .catalog import Catalog
from .types import Json


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> dict[str, Json]:
    """A draft 2020-12 schema that every catalog's IR satisfies."""
    schema = TypeAdapter(Catalog).json_schema(schema_generator=_WithoutFieldTitles)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
