"""Checking a JSON argument against its `x-schema`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..._extras import require
from ..typed.nested_json import to_json


def compile_schema(
    schema: dict[str, Any], named: Mapping[str, Any]
) -> Callable[[Any], Any]:
    """A function that gives the JSON of a value, which may hold nested models and dates.

    It raises `ValueError`, naming the place, if the schema does not allow that JSON.
    """

    def check(value: Any) -> Any:
        try:
            # Slow, and most calls give no such argument.
            from .schema_rules import validate
        except ImportError:
            require("schemas", "jsonschema")
            raise

        document = to_json(value)
        validate(document, schema, named)
        return document

    return check
