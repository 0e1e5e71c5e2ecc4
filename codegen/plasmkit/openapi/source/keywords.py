"""The keywords of one schema that hold no other schema, mended and in one dialect."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from ...values.patterns import searcher
from ..words import prose
from .loose import Node, as_list, as_text, is_true

_TYPES = {name: (name, "") for name in ("string", "integer", "number", "boolean")} | {
    **{name: (name, "") for name in ("array", "object", "null")},
    **dict.fromkeys(("int", "long", "int32", "int64"), ("integer", "")),
    **dict.fromkeys(("float", "double", "decimal"), ("number", "")),
    **dict.fromkeys(("datetime", "date-time"), ("string", "date-time")),
    "bool": ("boolean", ""),
    "date": ("string", "date"),
    "file": ("string", "binary"),
}
_FORMATS = {
    name: name for name in ("date", "date-time", "uuid", "binary", "byte", "uri")
}
_FORMATS |= {"url": "uri", "uri-reference": "uri"}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_COUNTS_OF_MEMBERS = ("minProperties", "maxProperties")
_FLAGS = ("nullable", "readOnly", "writeOnly", "uniqueItems")


def plain_keywords(raw: Node) -> Node:
    """What is unknown, or too faulty to read, is left out: that only loosens a type."""
    named = [as_text(each).lower() or "null" for each in as_list(raw.get("type"))]
    known = [_TYPES[name] for name in named if name in _TYPES]
    types = list(dict.fromkeys(type for type, _ in known))
    schema: Node = {"type": types[0] if len(types) == 1 else types} if types else {}
    if "string" in types or not types:
        format = _FORMATS.get(as_text(raw.get("format")), known[0][1] if known else "")
        if _is_bytes(raw):
            format = "binary"
        elif raw.get("contentEncoding") == "base64" and "contentMediaType" in raw:
            format = "byte"
        if format:
            schema |= {"type": schema.get("type", "string"), "format": format}
    if description := prose(raw.get("description")):
        schema["description"] = description
    if choices := _choices(raw, types):
        schema |= {"const": choices[0]} if "const" in raw else {"enum": choices}
    schema |= {key: True for key in _FLAGS if is_true(raw.get(key))}
    if is_true(raw.get("x-nullable")):
        schema["nullable"] = True
    if is_pattern(raw.get("pattern")):
        schema["pattern"] = raw["pattern"]
    if isinstance(default := raw.get("default"), str | int | float):
        schema["default"] = _as_type(default, types)
    return schema | _bounds(raw)


def is_pattern(pattern: object) -> bool:
    """Whether it is a regular expression that we can run, written without delimiters."""
    if not isinstance(pattern, str) or pattern.startswith("/^"):
        return False
    try:
        searcher(pattern)
    except ValueError:
        return False
    return True


def _is_bytes(raw: Node) -> bool:
    media = as_text(raw.get("contentMediaType"))
    opaque = bool(media) and "json" not in media and not media.startswith("text/")
    return bool(raw.get("contentEncoding", "binary" * opaque) == "binary")


def _choices(raw: Node, types: list[str]) -> list[Any]:
    written = [raw["const"]] if "const" in raw else as_list(raw.get("enum"))
    if any(isinstance(each, dict | list) for each in written):
        return []
    mended = (_as_type(each, types) for each in written)
    return list({json.dumps(each): each for each in mended}.values())


def _as_type(value: Any, types: list[str]) -> Any:
    """A value that was written with quotes that it should not have, or the reverse."""
    kinds = set(types) - {"null"}
    if value is None:
        return None
    if kinds == {"string"}:
        return as_text(value)
    if isinstance(value, str) and kinds and kinds <= {"integer", "number", "boolean"}:
        with contextlib.suppress(ValueError):
            parsed = json.loads(value, parse_constant=str)
            return parsed if isinstance(parsed, int | float) else value
    return value


def _number(value: object) -> int | float | None:
    value = _as_type(value, ["number"])
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    if abs(value) > 2**64:  # What generators write to say that there is no bound.
        return None
    return int(value) if value == int(value) else value


def _bounds(raw: Node) -> Node:
    bounds: Node = {}
    for key, strict in ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"):
        if (bound := _number(raw.get(key))) is not None:
            bounds[strict if raw.get(strict) is True else key] = bound
        if (bound := _number(raw.get(strict))) is not None:
            bounds[strict] = bound
    for key in *_COUNTS, *_COUNTS_OF_MEMBERS:
        if isinstance(bound := _number(raw.get(key)), int) and bound > 0:
            bounds[key] = bound
    if (step := _number(raw.get("multipleOf"))) and step > 0:
        bounds["multipleOf"] = step
    return bounds
