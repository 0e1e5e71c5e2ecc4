"""Plan values, and larger ones made from smaller."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ..faults import Span, unsupported

if TYPE_CHECKING:
    from ...ir.plan_values import Value
    from ...ir.types import Json


def constant(value: Json) -> Value:
    return {"kind": "constant", "value": value}


def list_of(items: Iterable[Value], span: Span) -> Value:
    return constant([_known(item, span) for item in items])


def object_of(members: Mapping[str, Value], span: Span) -> Value:
    return constant({name: _known(value, span) for name, value in members.items()})


def is_null(value: Value) -> bool:
    return value["kind"] == "constant" and value["value"] is None


def _known(value: Value, span: Span) -> Json:
    if value["kind"] != "constant":
        raise unsupported(span, "holes that stand for only a part of an argument")
    return value["value"]
