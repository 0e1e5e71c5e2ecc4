"""A schema for a body of which the document gives only an example."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from .document import Document
from .loose import Node, as_map

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


def from_example(document: Document, media: Node) -> Node | None:
    """It requires nothing, and says nothing of a member that is null."""
    named = (document.follow(each) for each in as_map(media.get("examples")).values())
    example = media.get("example", next(named, {}).get("value"))
    if isinstance(example, str):
        with contextlib.suppress(ValueError):
            example = json.loads(example)
    return _schema([example]) if isinstance(example, dict | list) else None


def _schema(values: list[Any]) -> Node:
    values = [value for value in values if value is not None]
    if values and all(isinstance(value, dict) for value in values):
        names = dict.fromkeys(name for value in values for name in value)
        members = {name: _schema([v.get(name) for v in values]) for name in names}
        return {"type": "object", "properties": members}
    if values and all(isinstance(value, list) for value in values):
        return {"type": "array", "items": _schema([e for v in values for e in v])}
    types = {_TYPES.get(type(value)) for value in values}
    if types == {"integer", "number"}:
        return {"type": "number"}
    return {"type": types.pop()} if len(types) == 1 and None not in types else {}
