"""Where a reply departs from an `x-schema`.

It is judged as a client reads it: bounds and patterns do not apply, a member that is not
required may be null, and a scalar may be converted if that loses nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from ...ir import json_schemas
from ...values import dates, scalars
from ...values.documents import same, same_text
from .findings import Kind
from .json_kinds import accepts, kind_of

_SCALARS: dict[str, Callable[[Any], Any]] = {
    "string": scalars.to_string,
    "integer": scalars.to_integer,
    "number": scalars.to_number,
    "boolean": scalars.to_boolean,
}
_FORMATS = {"date": "iso8601_date", "date-time": "rfc3339"}
_DEEPEST = 40


class Spot(NamedTuple):
    """A subschema: in the shared schema `root`, or if that is None in the value's own."""

    root: str | None
    steps: tuple[str, ...]

    def into(self, *steps: str) -> Spot:
        return Spot(self.root, self.steps + steps)


class Breach(NamedTuple):
    """`path` is the way into the value. For a missing member, `value` is its name."""

    kind: Kind
    path: tuple[str, ...]
    spot: Spot
    expected: str
    value: Any


def breaches(value: Any, schema: Any, named: Mapping[str, Any]) -> list[Breach]:
    return list(_Walk(named).check(value, schema, Spot(None, ()), ()))


class _Walk:
    def __init__(self, named: Mapping[str, Any]) -> None:
        self._named = named
        # Without it, recursive alternatives would take exponential time.
        self._known: dict[tuple[object, ...], list[Breach]] = {}

    def check(
        self, value: Any, schema: Any, spot: Spot, path: tuple[str, ...]
    ) -> Iterator[Breach]:
        if not isinstance(schema, dict) or len(path) > _DEEPEST:
            return
        if value is None and schema.get("nullable") is True:
            return
        if expected := _unmet_type(value, schema):
            yield Breach("wrong-type", path, spot, expected, value)
            return
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if choices and not any(same(value, c) or same_text(value, c) for c in choices):
            if value is not None and not isinstance(value, list | dict):
                yield Breach("unknown-choice", path, spot, "", value)
            elif "type" not in schema:
                yield Breach("wrong-type", path, spot, "one of its choices", value)
        if "$ref" in schema:
            yield from self._referred(value, schema["$ref"], path)
        for n, part in enumerate(schema.get("allOf", ())):
            yield from self.check(value, part, spot.into("allOf", str(n)), path)
        for keyword in "anyOf", "oneOf":
            tries = [
                list(self.check(value, choice, spot.into(keyword, str(n)), path))
                for n, choice in enumerate(schema.get(keyword, ()))
            ]
            yield from min(tries, key=partial(_distance, path), default=[])
        if isinstance(value, dict):
            yield from self._members(value, schema, spot, path)
        elif isinstance(value, list):
            items, inside = schema.get("items"), spot.into("items")
            for element in value[len(schema.get("prefixItems", ())) :]:
                yield from self.check(element, items, inside, (*path, "[]"))

    def _referred(self, value: Any, to: str, path: tuple[str, ...]) -> list[Breach]:
        if (key := (id(value), to, path)) not in self._known:
            way = json_schemas.steps(to)
            target = json_schemas.at(self._named, way)
            found = self.check(value, target, Spot(way[0], way[1:]), path)
            self._known[key] = list(found)
        return self._known[key]

    def _members(
        self,
        value: dict[str, Any],
        schema: dict[str, Any],
        spot: Spot,
        path: tuple[str, ...],
    ) -> Iterator[Breach]:
        properties = schema.get("properties", {})
        required = json_schemas.required(schema, unless="writeOnly")
        for name in required:
            if name not in value:
                yield Breach("missing-required", (*path, name), spot, "", name)
        for name, member in value.items():
            if name in properties:
                inside = spot.into("properties", name)
                found = list(
                    self.check(member, properties[name], inside, (*path, name))
                )
                if member is not None:
                    yield from found
                elif found and name in required:
                    yield Breach("missing-required", (*path, name), spot, "", name)
            elif "patternProperties" not in schema:
                # The name is the server's, and may be private.
                rest = "additionalProperties"
                yield from self.check(
                    member, schema.get(rest), spot.into(rest), (*path, "*")
                )


def _unmet_type(value: Any, schema: dict[str, Any]) -> str | None:
    written = schema.get("type", [])
    types = [written] if isinstance(written, str) else written
    format = _FORMATS.get(schema.get("format", ""))
    for type in types:
        if type == "string" and format:
            fits = accepts(partial(dates.from_wire, format=format), value)
        elif type in _SCALARS:
            fits = accepts(_SCALARS[type], value)
        else:
            fits = type == kind_of(value)
        if fits:
            return None
    words = [schema["format"] if t == "string" and format else t for t in types]
    return " or ".join(words) or None


def _distance(path: tuple[str, ...], found: list[Breach]) -> tuple[bool, int, int]:
    """Least for the alternative that the server most likely meant."""
    other_kind = any(b.kind == "wrong-type" and b.path == path for b in found)
    return other_kind, sum(b.kind == "unknown-choice" for b in found), len(found)
