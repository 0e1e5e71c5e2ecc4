"""Readings of an `x-schema` on which generated types and run-time checks must agree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

_PREFIX = "#/schemas/"


def steps(reference: str) -> tuple[str, ...]:
    """The name of a schema of the catalog, then the way to a part of it."""
    return _split(reference.removeprefix(_PREFIX))


def _split(pointer: str) -> tuple[str, ...]:
    pieces = unquote(pointer).split("/")
    return tuple(piece.replace("~1", "/").replace("~0", "~") for piece in pieces)


def at(schemas: Mapping[str, Any], way: Iterable[str]) -> Any:
    found: Any = schemas
    for step in way:
        found = found[int(step)] if isinstance(found, list) else found[step]
    return found


def required(schema: Mapping[str, Any], unless: str) -> list[str]:
    """The required members, less those marked `unless`: `readOnly` or `writeOnly`."""
    properties = schema.get("properties", {})
    return [
        name
        for name in schema.get("required", ())
        if not (isinstance(member := properties.get(name), dict) and member.get(unless))
    ]


def discriminated(schema: Mapping[str, Any]) -> Iterator[tuple[str, str, list[str]]]:
    """For each alternative that a `discriminator` picks: the member, `$ref` and tags.

    A mapping names a schema by the last step of a pointer. One that it leaves out has its
    own name as its tag.
    """
    rule = schema.get("discriminator")
    if not isinstance(rule, dict) or not isinstance(rule.get("propertyName"), str):
        return
    mapping = rule.get("mapping")
    tags: dict[str, list[str]] = {}
    for tag, target in mapping.items() if isinstance(mapping, dict) else ():
        if isinstance(target, str):
            tags.setdefault(_split(target)[-1], []).append(tag)
    for choice in *schema.get("oneOf", ()), *schema.get("anyOf", ()):
        if isinstance(choice, dict) and "$ref" in choice:
            name = steps(choice["$ref"])[-1]
            yield rule["propertyName"], choice["$ref"], tags.get(name, [name])
