"""Lowers the rows of `values` to types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from ..ir.graph import json_kinds
from .context import Context, id_field, key_fields
from .documents import Map, Seq
from .report import check_pattern

if TYPE_CHECKING:
    from ..ir.types import RefType, ValueType

UNKNOWN: ValueType = {"type": "scalar"}
"""Stands in for a type whose fault has been reported. Compare by identity."""

_DATE_FORMATS = (
    "rfc3339",
    "iso8601_date",
    "iso8601_naive_datetime",
    "unix_ms",
    "unix_sec",
)
_SEMANTICS = ("markdown", "document", "html", "json_text")
_STRING_PROFILES = (
    "email",
    "url",
    "http_url",
    "hostname",
    "e164",
    "ipv4",
    "ipv6",
    "hex",
    "base64",
    "base64url",
    "digit_id",
)
_BASES = {
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "enum": "select",
    "multi_enum": "multi_select",
    **dict.fromkeys(("datetime", *_DATE_FORMATS), "date"),
    **dict.fromkeys(_SEMANTICS + _STRING_PROFILES, "string"),
}
_OWNERS = {
    "string_semantics": "string",
    "value_format": "date",
    "items": "array",
    "x-schema": "json",
}
_CONSTRAINTS = (
    "min",
    "max",
    "exclusive_min",
    "exclusive_max",
    "multiple_of",
    "min_length",
    "max_length",
    "pattern",
)


def lower_values(context: Context) -> None:
    """Fill `context.types`, with a stand-in for each row that is at fault."""
    rows = context.domain.map("values")
    arrays_last = sorted(rows, key=lambda name: rows[name]["type"] == "array")
    for name in arrays_last:
        row = rows[name]
        _check_keys(context, row)
        lowered = _row(context, name, row)
        if lowered is not UNKNOWN:
            lowered["name"] = name
            if constraints := row.pick(*_CONSTRAINTS):
                lowered["constraints"] = cast(Any, constraints)
        context.types[name] = lowered


def type_of(context: Context, node: Map) -> ValueType:
    """The type that a `value_ref` names."""
    return context.types.get(node["value_ref"], UNKNOWN)


def row_of(context: Context, node: Map) -> Map:
    """The row that a `value_ref` names, or an empty one."""
    return context.domain.map("values").map(node.get("value_ref", ""))


def description_of(context: Context, node: Map) -> str:
    return str(node.get("description") or row_of(context, node).get("description", ""))


def glosses_of(context: Context, node: Map) -> dict[str, Any]:
    """The meanings of a select's choices, as a hint."""
    choices = row_of(context, node).get("enum")
    return {"enum": choices} if isinstance(choices, Map) else {}


def reference(context: Context, node: Map) -> ValueType:
    """A reference to the entity that is the node's `target`."""
    target = node["target"]
    entity = context.domain.map("entities").get(target)
    if entity is None or target in context.doubtful_entities:
        return UNKNOWN
    if not context.has_key(target, node.value_at("target")):
        return UNKNOWN
    identifier = id_field(entity)
    row = row_of(context, entity.map("fields").map(identifier))
    is_integer = row.get("type") in ("integer", "int")
    if not row and (field := context.schema_fields[target].get(identifier)):
        is_integer = json_kinds(field["type"], context.named_types) == {"integer"}
    key = key_fields(entity)
    lowered: RefType = {
        "type": "ref",
        "target": target,
        "scalar": "integer" if is_integer else "string",
        "parts": key if len(key) > 1 else [],
    }
    return lowered


def named_type(context: Context, name: str, node: Map) -> ValueType:
    """A type that needs no other row. `node` may hold its choices and format."""
    base = _BASES.get(name, name)
    if base == "string":
        semantics = node.get(
            "string_semantics", name if name in _SEMANTICS else "short"
        )
        if semantics == "blob":
            return {"type": "blob"}
        if name == "base64" or name == "base64url":
            encoding = cast(Any, name)
            return {"type": "string", "semantics": semantics, "encoding": encoding}
        return {"type": "string", "semantics": semantics}
    if base == "date":
        format = node.get("value_format", name if name in _DATE_FORMATS else "rfc3339")
        format = format["temporal"] if isinstance(format, Map) else format
        return {"type": "date", "format": format}
    if base in ("select", "multi_select"):
        return _select(context, base, node)
    if base == "json":
        return {"type": "json"}
    if base == "array":
        return {"type": "array", "items": {"type": "json"}}
    return cast("ValueType", {"type": base})


def _select(context: Context, base: str, node: Map) -> ValueType:
    written = node.get("allowed_values") or node.seq("enum")
    choices = list(
        dict.fromkeys(written.texts() if isinstance(written, Seq) else written)
    )
    if choices:
        select: ValueType = {"type": "select", "choices": choices}
        return select if base == "select" else {"type": "array", "items": select}
    if base == "select":
        return {"type": "string", "semantics": "short"}
    if not node.damaged:
        message = "a multi_select needs at least one of `allowed_values`"
        context.report.add("missing-key", node.at, message)
    return UNKNOWN


def _row(context: Context, name: str, row: Map) -> ValueType:
    match row["type"]:
        case "money":
            message = "plasmkit does not support `type: money`"
            context.report.add("unsupported", row.value_at("type"), message)
            return UNKNOWN
        case "entity_ref":
            context.require(row, ["target"], "an entity_ref")
            return reference(context, row) if "target" in row else UNKNOWN
        case "array":
            context.require(row, ["items"], "an array")
            return _array(context, row["items"]) if "items" in row else UNKNOWN
        case "json" if "x-schema" in row:
            context.schemas.add_value(name, row["x-schema"])
        case "date" | "datetime":
            context.require(row, ["value_format"], "a date")
    return named_type(context, row["type"], row)


def _array(context: Context, items: Map) -> ValueType:
    element = row_of(context, items).get("type")
    if _BASES.get(element or "", element) in ("array", "multi_select"):
        message = (
            f"`{items['value_ref']}` is an array, so it cannot be an element of one"
        )
        suggestion = "use a `json` value with an `x-schema`"
        context.report.add(
            "unfit-type", items.value_at("value_ref"), message, suggestion
        )
        return UNKNOWN
    return {"type": "array", "items": type_of(context, items)}


def _check_keys(context: Context, row: Map) -> None:
    base = _BASES.get(row["type"], row["type"])
    reason = f"with `type: {row['type']}`"
    for key, owner in _OWNERS.items():
        if base != owner:
            context.forbid(row, key, reason)
    if base not in ("select", "multi_select"):
        context.ignore(row, "allowed_values", reason)
        context.ignore(row, "enum", reason)
    elif row.get("allowed_values"):
        context.forbid(row, "enum", "with `allowed_values`")
    if base != "entity_ref":
        context.ignore(row, "target", reason)
    if "pattern" in row:
        check_pattern(row["pattern"], row.value_at("pattern"), context.report)
