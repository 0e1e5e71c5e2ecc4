"""Plan values, and larger ones made from smaller. Constants make a constant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..faults import Span
from .slot import Slot

if TYPE_CHECKING:
    from ...ir.plan_values import Position, Value
    from ...ir.types import DateFormat, Json, ValueType


def at(span: Span) -> Position:
    return [span.line, span.column]


def constant(value: Json) -> Value:
    return {"kind": "constant", "value": value}


def list_of(items: Sequence[Value]) -> Value:
    known = [item["value"] for item in items if item["kind"] == "constant"]
    if len(known) == len(items):
        return constant(known)
    return {"kind": "list", "items": list(items), "flatten": False}


def object_of(members: Mapping[str, Value], base: Value | None = None) -> Value:
    known = {k: v["value"] for k, v in members.items() if v["kind"] == "constant"}
    if len(known) == len(members) and base is None:
        return constant(known)
    return {"kind": "object", "members": dict(members), "base": base}


def members_of(value: Value) -> dict[str, Value] | None:
    """The members of an object that is written out, or None for any other value."""
    if value["kind"] == "constant" and isinstance(value["value"], dict):
        return {name: constant(member) for name, member in value["value"].items()}
    return dict(value["members"]) if value["kind"] == "object" else None


def converted(
    value: Value, source: ValueType | None, type: ValueType, slot: Slot, span: Span
) -> Value:
    """`value`, which has the type `source`, fitted to `type` when the plan runs."""
    return {
        "kind": "converted",
        "value": value,
        "type": type,
        "source": _date_format(source),
        "nullable": slot.nullable,
        "spread": slot.spread,
        "at": at(span),
    }


def _date_format(type: ValueType | None) -> DateFormat | None:
    while type is not None and type["type"] == "array":
        type = type["items"]
    return type["format"] if type is not None and type["type"] == "date" else None


def is_null(value: Value) -> bool:
    return value["kind"] == "constant" and value["value"] is None


def same(left: Value, right: Value) -> bool:
    """Whether two scalars are sure to be equal, wherever they are written."""
    return _essence(left) == _essence(right)


def _essence(value: Value) -> object:
    match value["kind"]:
        case "converted":
            return _essence(value["value"])
        case "hole":
            return "hole", value["name"]
        case "identity":
            return value["node"], [value["part"]]
        case "cell":
            return value["node"], value["path"]
        case "object":
            return {name: _essence(v) for name, v in value["members"].items()}
    return value
