"""Values that a JSON Schema allows."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from ..runtime.request.json_schema import compile_schema
from ..values.documents import dig
from . import _bounds, _words

_FULL_DEPTH = 3
"""Below this, a value has only what it must, so that a recursive schema ends."""
_MAX_DEPTH = 16

_BOUNDS = {
    "minimum": "min",
    "maximum": "max",
    "exclusiveMinimum": "exclusive_min",
    "exclusiveMaximum": "exclusive_max",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "pattern": "pattern",
}
_FORMATS: dict[str, Callable[[int], str]] = {
    "date-time": lambda n: _words.instant(n).isoformat(),
    "date": lambda n: _words.instant(n).date().isoformat(),
    "time": lambda n: _words.instant(n).timetz().isoformat(),
    "duration": "PT{}S".format,
    "uuid": _words.uuid,
    "email": lambda n: _words.phrase("email", n),
    "uri": lambda n: _words.phrase("url", n),
    "hostname": "host-{}.example.com".format,
    "ipv4": lambda n: f"192.0.2.{n % 256}",
    "ipv6": lambda n: f"2001:db8::{n % 10000}",
    "byte": lambda n: "ZGF0YQ==",
}
_IMPLIED = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems"),
    "number": ("minimum", "maximum"),
}


class _Impossible(Exception):
    """No value was found for a schema."""


class Schemas:
    """`named` holds the schemas that a `$ref` may point into."""

    def __init__(self, named: Mapping[str, Any]) -> None:
        self._named = {"schemas": dict(named)}
        # Checking candidates is slow, and the same few rows are asked for again and again.
        self._remembered = lru_cache(4096)(self._sample_text)

    def check(self, schema: dict[str, Any], value: Any) -> None:
        """Raises `ValueError` for a value that the schema does not allow."""
        compile_schema(schema, self._named["schemas"])(value)

    def sample(self, schema: dict[str, Any], name: str, n: int) -> Any:
        """An allowed value, or None if none was found."""
        return json.loads(self._remembered(json.dumps(schema), name, n))

    def smallest(self, schema: dict[str, Any], name: str, n: int) -> Any:
        """As `sample`, with nothing that is optional."""
        return json.loads(self._remembered(json.dumps(schema), name, n, _FULL_DEPTH))

    def _sample_text(self, schema: str, name: str, n: int, depth: int = 0) -> str:
        with suppress(_Impossible):
            return json.dumps(self._sample(json.loads(schema), name, n, depth))
        return "null"

    def _sample(self, schema: Any, name: str, n: int, depth: int) -> Any:
        if schema is False or depth > _MAX_DEPTH:
            raise _Impossible
        schema = {} if schema is True else schema
        for flat in self._alternatives(schema, depth):
            # Whatever is optional may be what a rule such as `oneOf` objects to.
            for level in dict.fromkeys((depth, max(depth, _FULL_DEPTH))):
                with suppress(_Impossible):
                    for value in self._candidates(flat, name, n, level):
                        with suppress(ValueError):
                            self.check(schema, value)
                            return value
        raise _Impossible

    def _alternatives(self, schema: Any, depth: int) -> Iterator[dict[str, Any]]:
        """The schema without references or combinators, once for each choice in it."""
        if not isinstance(schema, dict):
            yield from [{}] if schema else []
            return
        rest = dict(schema)
        if "$ref" in rest:
            choices = [[self._referred(rest.pop("$ref"))]]
        elif "allOf" in rest:
            choices = [rest.pop("allOf")]
        elif key := next((k for k in ("oneOf", "anyOf") if k in rest), None):
            choices = [[branch] for branch in rest.pop(key)]
        elif isinstance(rest.get("type"), list):
            choices = [[{"type": type}] for type in rest.pop("type")]
        else:
            yield rest
            return
        deep = depth >= _FULL_DEPTH
        for parts in sorted(choices, key=lambda c: (c == [{"type": "null"}]) != deep):
            yield from self._joined([rest, *parts], depth)

    def _joined(self, parts: list[Any], depth: int) -> Iterator[dict[str, Any]]:
        if not parts:
            yield {}
            return
        for first in self._alternatives(parts[0], depth):
            for others in self._joined(parts[1:], depth):
                yield _both(first, others)

    def _referred(self, reference: str) -> Any:
        found: Any = self._named
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            found = dig(found, [int(key) if isinstance(found, list) else key])
        return found

    def _candidates(
        self, schema: dict[str, Any], name: str, n: int, depth: int
    ) -> Iterator[Any]:
        if "const" in schema:
            yield schema["const"]
        if choices := [c for c in schema.get("enum", []) if c is not None]:
            yield choices[(n - 1) % len(choices)]
        yield from schema.get("enum", [])
        implied = (t for t, keys in _IMPLIED.items() if schema.keys() & keys)
        bounds = {ours: schema[key] for key, ours in _BOUNDS.items() if key in schema}
        match schema.get("type") or next(implied, "string"):
            case "object":
                yield self._object(schema, n, depth)
            case "array":
                yield self._array(schema, name, n, depth)
            case "integer":
                yield _bounds.number(n, bounds, whole=True)
            case "number":
                yield _bounds.number(n + 0.5, bounds, whole=False)
            case "boolean":
                yield n % 2 == 0
            case "null":
                yield None
            case _:
                spell = _FORMATS.get(schema.get("format", ""))
                wish = spell(n) if spell else _words.phrase(name, n)
                yield _bounds.string(wish, n, bounds)
        yield from schema.get("examples", [])
        if "default" in schema:
            yield schema["default"]

    def _object(self, schema: dict[str, Any], n: int, depth: int) -> dict[str, Any]:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        other = schema.get("additionalProperties", True)
        least = schema.get("minProperties", 0)
        members: dict[str, Any] = {}
        spare = [f"key-{i + 1}" for i in range(least)]
        for name in dict.fromkeys([*properties, *required, *spare]):
            usual = depth < _FULL_DEPTH and name in properties
            if name in required or usual or len(members) < least:
                try:
                    inner = properties.get(name, other)
                    members[name] = self._sample(inner, name, n, depth + 1)
                except _Impossible:
                    if name in required:
                        raise
        return members

    def _array(self, schema: dict[str, Any], name: str, n: int, depth: int) -> Any:
        leading, other = schema.get("prefixItems", []), schema.get("items", True)
        if "contains" in schema and not leading:
            leading = [{"allOf": [schema["contains"], other]}]
        count = max(schema.get("minItems", 0), len(leading), int(depth < _FULL_DEPTH))
        items = [*leading, *[other] * count][
            : min(count, schema.get("maxItems", count))
        ]
        return [self._sample(s, name, n + i, depth + 1) for i, s in enumerate(items)]


def _both(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """One schema that is near enough to `allOf` the two to make candidates from."""
    both = second | first
    if "required" in first and "required" in second:
        both["required"] = [*first["required"], *second["required"]]
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        shared = {k: {"allOf": [v, theirs[k]]} for k, v in ours.items() if k in theirs}
        both["properties"] = theirs | ours | shared
    return both
