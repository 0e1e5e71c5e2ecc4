"""Fields whose JSON the catalog describes with `x-schema`."""

from __future__ import annotations

import json
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from .conversion import Convert


def nested_converter(model: type[BaseModel], attribute: str) -> Convert:
    model.model_rebuild()
    annotation: Any = model.model_fields[attribute].annotation
    adapter = TypeAdapter(annotation)

    def convert(value: Any) -> Any:
        try:
            # Strict, and from JSON so that a date may still be text.
            return adapter.validate_json(json.dumps(value), strict=True)
        except ValidationError as error:
            first = error.errors(include_url=False)[0]
            place = ".".join(map(str, first["loc"]))
            raise ValueError(f"{place}: {first['msg']}".removeprefix(": ")) from None

    return convert
