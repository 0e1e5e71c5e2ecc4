"""Walking, comparing and writing JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import Any

from .text import text

MISSING: Any = object()
"""What `dig` gives where there is no value, not even null."""

dumps = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=text
).encode
"""Compact JSON text, with an attachment as base64."""


def dig(value: Any, steps: Iterable[str | int]) -> Any:
    """The value that object keys and array indexes lead to, or `MISSING`."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(str(step), MISSING)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return MISSING
    return value


def put(document: Any, keys: list[str], value: Any) -> Any:
    """A copy of `document` with `value` at `keys`, creating objects on the way."""
    if not keys:
        return value
    members = document if isinstance(document, dict) else {}
    return members | {keys[0]: put(members.get(keys[0]), keys[1:], value)}


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with `change` applied to each text, keys too."""
    if isinstance(value, dict):
        return {map_texts(k, change): map_texts(v, change) for k, v in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def same(left: Any, right: Any) -> bool:
    """Equality of JSON type and value, so that `true` is not `1`."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            same(value, right[key]) for key, value in left.items()
        )
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def same_text(left: Any, right: Any) -> bool:
    """Whether both are scalars with the same text."""
    try:
        return text(left) == text(right)
    except ValueError:
        return False


def flat_text(value: Any) -> str:
    """A scalar's text, or a list's or object's JSON."""
    return dumps(value) if isinstance(value, list | dict) else text(value)
