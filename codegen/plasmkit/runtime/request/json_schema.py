"""Checking a JSON argument against its `x-schema`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry


def compile_schema(
    schema: dict[str, Any], named: Mapping[str, Any]
) -> Callable[[Any], Any]:
    # An empty registry: a reference is never fetched from anywhere.
    validator = Draft202012Validator(
        {**schema, "schemas": dict(named)}, registry=Registry()
    )

    def check(value: Any) -> Any:
        if error := best_match(validator.iter_errors(value)):
            place = error.json_path.removeprefix("$").removeprefix(".")
            message = error.message[:300]
            raise ValueError(f"`{place}`: {message}" if place else message)
        return value

    return check
