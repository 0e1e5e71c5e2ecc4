"""Mends the keywords of a schema that hold no other schema: type, format, choices and bounds."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Hashable
from functools import cache
from types import NoneType
from typing import Any

from ..json_schema.ecma import translate
from ..values.documents import plain_loads
from ..values.patterns import searcher
from .document import Node, as_list, as_map, as_text, compact, is_true
from .words import prose

_TYPES = {
    **{name: (name, "") for name in ("string", "integer", "number", "boolean")},
    **{name: (name, "") for name in ("array", "object", "null")},
    **dict.fromkeys(("int", "long", "int32", "int64"), ("integer", "")),
    **dict.fromkeys(("float", "double"), ("number", "")),
    **dict.fromkeys(("datetime", "date-time"), ("string", "date-time")),
    "decimal": ("number", "decimal"),
    "bool": ("boolean", ""),
    "date": ("string", "date"),
    "file": ("string", "binary"),
}
_TEXT_FORMATS = ("date", "date-time", "uuid", "binary", "byte", "uri")
_FORMATS = {"url": "uri", "base64": "byte", "decimal128": "decimal"}
_COUNTS = [m + n for m in ("min", "max") for n in ("Length", "Items", "Properties")]
_FLAGS = ("nullable", "readOnly", "writeOnly", "uniqueItems", "deprecated")
_CONTENT = {"contentMediaType", "contentEncoding"}
_BOUNDS = {
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    *_COUNTS,
}
_RESTRICTIONS = {
    "enum",
    "const",
    "x-nullable",
    "pattern",
    "default",
    *_FLAGS[1:],
    *_BOUNDS,
}
_RARE = {*_CONTENT, *_RESTRICTIONS, "x-ms-enum"} - {"enum"}


def scalar_form(raw: Node) -> Hashable:
    """All that decides the `own_keywords` of a simple scalar. None for any other schema."""
    kind, format = raw.get("type"), raw.get("format", "")
    about, choices = raw.get("description", ""), raw.get("enum", ())
    if kind not in ("string", "integer", "boolean", "number"):
        return None
    if not (_RARE.isdisjoint(raw) and type(format) is type(about) is str):
        return None
    if "enum" in raw and not _are_texts(choices):
        return None
    return kind, format, about, "nullable" in raw and is_true(raw["nullable"]), *choices


def own_keywords(raw: Node) -> Node:
    """Those that hold no other schema. To leave out a faulty one only loosens the type."""
    type, format = raw.get("type", ""), raw.get("format", "")
    if isinstance(type, str) and isinstance(format, str) and _CONTENT.isdisjoint(raw):
        types, usual = _simply_typed(type, format)
        schema = usual.copy()
    else:
        types, schema = _typed(raw)
    if "description" in raw and (description := prose(raw["description"])):
        schema["description"] = description
    if _RESTRICTIONS.isdisjoint(raw):  # As most schemas are.
        if "nullable" in raw and is_true(raw["nullable"]):
            schema["nullable"] = True
        return schema
    choices = choices_in(raw, types)
    if choices[1:] and is_true(as_map(raw.get("x-ms-enum")).get("modelAsString")):
        schema["anyOf"] = [{"enum": choices}, compact({"type": schema.pop("type", "")})]
    elif choices:
        schema |= {"const": choices[0]} if "const" in raw else {"enum": choices}
    schema |= {key: True for key in _FLAGS if key in raw and is_true(raw[key])}
    if is_true(raw.get("x-nullable")):
        schema["nullable"] = True
    if "pattern" in raw and is_pattern(raw["pattern"]):
        schema["pattern"] = raw["pattern"]
    if isinstance(default := raw.get("default"), str | int | float):
        schema["default"] = _as_type(default, types)
    if "pattern" in schema and as_text(raw.get("example")).isprintable():
        schema |= compact({"example": as_text(raw.get("example"))})  # For `FakeApi`.
    return schema if _BOUNDS.isdisjoint(raw) else schema | _bounds(raw)


def _typed(raw: Node) -> tuple[list[str], Node]:
    """The JSON types that a schema names, and its `type` and `format` in our dialect."""
    named = [
        "null" if t is None else as_text(t).lower() for t in as_list(raw.get("type"))
    ]
    known = [_TYPES[name] for name in named if name in _TYPES]
    types = list(dict.fromkeys(type for type, _ in known))
    schema: Node = {"type": types[0] if len(types) == 1 else types} if types else {}
    format = _format(raw) or (known[0][1] if known else "")
    if format in _TEXT_FORMATS and not types:
        schema = {"type": "string", "format": format}
    elif format and ("string" in types or (format == "decimal" and "number" in types)):
        schema["format"] = format
    return types, schema


@cache
def _simply_typed(type: str, format: str) -> tuple[list[str], Node]:
    return _typed({"type": type, "format": format})


def _format(raw: Node) -> str:
    media, encoding = as_text(raw.get("contentMediaType")), raw.get("contentEncoding")
    is_opaque = media and "json" not in media and not media.startswith("text/")
    format = as_text(raw.get("format"))
    if encoding in ("base64", "base64url", "binary"):
        format = encoding
    elif is_opaque and not encoding:
        format = "binary"
    return _FORMATS.get(format, format) if format.isprintable() else ""


def is_pattern(pattern: object) -> bool:
    """Whether it is a regular expression that we can run, written without delimiters."""
    if not isinstance(pattern, str) or re.fullmatch(r"/\^.*|/.+/[gimsu]*", pattern):
        return False
    try:
        searcher(translate(pattern))
    except ValueError:
        return False
    return True


def choices_in(raw: Node, types: list[str]) -> list[Any]:
    written = [raw["const"]] if "const" in raw else as_list(raw.get("enum"))
    if types == ["string"] and _are_texts(written):
        return list(dict.fromkeys(written))
    if any(isinstance(each, dict | list) for each in written):
        return []
    mended = (_as_type(each, types) for each in written)
    return list({repr(each): each for each in mended}.values())


def _are_texts(choices: object) -> bool:
    """Whether it is a list of nothing but texts and nulls."""
    return isinstance(choices, list) and {*map(type, choices)} <= {str, NoneType}


def _as_type(value: Any, types: list[str]) -> Any:
    """A value that was written with quotes that it should not have, or the reverse."""
    kinds = set(types) - {"null"}
    if value is None:
        return None
    if kinds == {"string"}:
        return as_text(value)
    if isinstance(value, str) and kinds and kinds <= {"integer", "number", "boolean"}:
        with contextlib.suppress(ValueError, RecursionError):
            parsed = plain_loads(value, parse_constant=str)
            return parsed if isinstance(parsed, int | float) else value
    return value


def _number(value: object) -> int | float | None:
    value = _as_type(value, ["number"]) if isinstance(value, str) else value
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
    for key in filter(raw.__contains__, _COUNTS):
        if isinstance(bound := _number(raw[key]), int) and bound > 0:
            bounds[key] = bound
    if (step := _number(raw.get("multipleOf"))) and step > 0:
        bounds["multipleOf"] = step
    return bounds
