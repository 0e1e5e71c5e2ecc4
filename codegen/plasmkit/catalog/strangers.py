"""Guesses what was meant by a key that has no meaning where it stands."""

from __future__ import annotations

from collections.abc import Sequence

from .documents import Map
from .report import Report
from .shapes import Shape


def advise(
    node: Map, key: str, around: Sequence[tuple[Shape, str]], report: Report
) -> str | None:
    """`around` has the shape and label of each map that holds the key, innermost last."""
    *outer, (shape, _) = around
    value = node[key]
    file, start, _, _ = node.key_at(key)
    if value is None and ":" in key:
        return "a key's colon needs a space after it"
    if suggestion := report.suggest(key, shape.properties):
        return suggestion
    if value is None and file.text[max(start - 9, 0) : start].rstrip().endswith(","):
        return "inside braces, text that holds a comma needs quotes"
    for other, label in reversed(outer[-2:]):
        if key in other.properties:
            return f"it is a key of {label}: indent it less"
    for name, inner in shape.properties.items():
        inner = inner.either[1] if inner.either else inner
        plain = key in inner.properties and not inner.cases
        if plain or _is_entry(value, inner.entries):
            return f"it may belong under `{name}`"
    if outer and outer[-1][0].entries and (value is None or _is_entry(value, shape)):
        return f"if it is an entry of {outer[-1][1]}, indent it less"
    return None


def _is_entry(value: object, shape: Shape | None) -> bool:
    if shape is None or not isinstance(value, Map):
        return False
    if shape.required:
        return all(key in value for key in shape.required)
    return any(key in value for key in shape.exclusive)
