"""What follows from a value's type: its operators, and where it may be used."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from ...ir.types import ValueType

TEXT: ValueType = {"type": "string", "semantics": "short"}
INTEGER: ValueType = {"type": "integer"}
NUMBER: ValueType = {"type": "number"}
BOOLEAN: ValueType = {"type": "boolean"}
JSON: ValueType = {"type": "json", "schema": None}

_NOUNS = {
    "string": "text",
    "uuid": "a UUID",
    "blob": "encoded text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "scalar": "text, a number, `true` or `false`",
    "select": "one of its choices",
    "date": "a date",
    "array": "a list",
    "json": "a JSON object or list",
    "object": "an object, as in `{name=value}`",
    "union": "one of its variants",
}

_EQUALITY = ("=", "!=")
_ORDER = (*_EQUALITY, "<", "<=", ">", ">=")
_OPERATORS = {
    **dict.fromkeys(("string", "uuid", "blob"), (*_EQUALITY, "~")),
    **dict.fromkeys(("integer", "number", "date"), _ORDER),
    **dict.fromkeys(("boolean", "select", "ref"), _EQUALITY),
    **dict.fromkeys(("array", "json", "object", "union"), ("~",)),
}

_TEXTS = frozenset({"string", "uuid", "blob", "select", "ref"})
_SOURCES = {
    **dict.fromkeys(("string", "blob"), _TEXTS | {"integer", "number", "date"}),
    **dict.fromkeys(
        ("integer", "number"), {"integer", "number", "string", "select", "ref"}
    ),
    **dict.fromkeys(("select", "ref"), _TEXTS | {"integer", "number"}),
    "uuid": {"uuid", "string", "ref"},
    "boolean": {"boolean", "string"},
    "date": {"date", "string"},
    "scalar": _TEXTS | {"integer", "number", "boolean", "date"},
    "json": {"string", "array"},
}


def noun(type: ValueType) -> str:
    if type["type"] == "ref":
        return f"the key of a row of `{type['target']}`"
    return _NOUNS[type["type"]]


def operators(type: ValueType | None) -> tuple[str, ...]:
    """What a column can be tested with. If only its values can tell, that is anything."""
    return _OPERATORS.get(type["type"] if type else "", (*_ORDER, "~"))


def is_open(type: ValueType | None) -> bool:
    """Whether a value may be an object, with keys that no type names."""
    return type is None or type["type"] in ("json", "object", "union")


def takes_objects(type: ValueType) -> bool:
    if type["type"] == "array":
        return takes_objects(type["items"])
    return is_open(type) or (type["type"] == "ref" and bool(type["parts"]))


def may_fit(source: ValueType | None, target: ValueType) -> bool:
    """Whether some value of `source` could be used as a `target`."""
    if source is None or is_open(source) or source["type"] == "scalar":
        return True
    if target["type"] == "array":
        element = source["items"] if source["type"] == "array" else source
        return may_fit(element, target["items"]) or may_fit(source, target["items"])
    if source["type"] == "ref" and target["type"] == "ref":
        return source["target"] == target["target"]
    if source["type"] == "select" and target["type"] == "select":
        return not set(source["choices"]).isdisjoint(target["choices"])
    if source["type"] == "integer" and target["type"] == "date":
        return target["format"].startswith("unix")
    if source["type"] == "date" and target["type"] in ("integer", "number"):
        return source["format"].startswith("unix")
    if target["type"] == "json" and target["schema"] is not None:
        return True
    return source["type"] in _SOURCES.get(target["type"], ())


def is_bounded(type: ValueType) -> bool:
    """Whether the type has rules that only the runtime can check."""
    schema = type["type"] == "json" and type["schema"] is not None
    return schema or bool(type.get("constraints"))


def unbounded(type: ValueType) -> ValueType:
    """The type without its constraints, which bind arguments and not comparisons."""
    if "constraints" not in type:
        return type
    return cast("ValueType", {k: v for k, v in type.items() if k != "constraints"})


def portable(type: ValueType) -> ValueType:
    """The type with nothing in it that only its own catalog can explain."""
    if type["type"] == "ref":
        return INTEGER if type["scalar"] == "integer" and not type["parts"] else TEXT
    if type["type"] == "array":
        return {"type": "array", "items": portable(type["items"])}
    return JSON if is_open(type) else type


def common(left: ValueType | None, right: ValueType | None) -> ValueType | None:
    """A type for the values of both, if there is one."""
    if left is None or right is None:
        return None
    if left == right:
        return left
    kinds = {left["type"], right["type"]}
    if kinds <= {"integer", "number"}:
        return NUMBER if "number" in kinds else INTEGER
    return TEXT if kinds <= {"string", "uuid", "select"} else None
