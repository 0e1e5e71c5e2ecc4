"""Reading JSON that may not have the shape that its format asks for."""

from __future__ import annotations

from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]


def as_map(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """A lone value counts as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""


def is_true(value: object) -> bool:
    return as_text(value).lower() == "true"
