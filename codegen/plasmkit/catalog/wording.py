"""Says what jsonschema found in the words of someone who writes YAML."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .documents import Map, Place, Seq
from .report import Report, listed
from .shapes import Shape

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPES = {
    "string": "text",
    "integer": "an integer",
    "number": "a number",
    "boolean": "a boolean",
    "array": "a list",
    "object": "a map",
    "null": "a map or null",
}
_FOUND = {
    str: "text",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    Seq: "a list",
    Map: "a map",
    type(None): "empty",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "exclusiveMinimum": "must be more than {}",
    "minLength": "must not be empty",
    "minProperties": "must not be empty",
    "minItems": "must not be empty",
}


def explain(
    error: ValidationError,
    shape: Shape,
    value: Any,
    at: Place,
    label: str,
    report: Report,
) -> None:
    """Report one failed assertion about `value`, which messages call `label`."""
    keyword, schema = str(error.validator), shape.schema
    if keyword == "type":
        _wrong_type(schema["type"], value, at, label, report)
    elif keyword == "enum":
        choices = [str(c).lower() if c is True else c for c in schema["enum"]]
        suggestion = report.suggest(at[3], choices) or f"use {listed(choices)}"
        report.add("unknown-choice", at, f"{label} cannot be `{at[3]}`", suggestion)
    elif "dependentSchemas" in error.schema_path:  # far quicker than `propertyNames`
        report.add("bad-value", value.key_at(""), "a name must not be empty")
    elif shape.positions:
        report.add("bad-value", at, f"{label} must be a pair: `[key, expression]`")
    elif keyword == "pattern" and schema["pattern"] == r"\S":
        report.add("bad-value", at, f"{label} must not be blank")
    elif keyword == "pattern":
        wanted = schema["description"].partition(". ")[0].rstrip(".")
        report.add("bad-value", at, f"{label} must be {wanted[0].lower()}{wanted[1:]}")
    else:
        bound = _BOUNDS[keyword].format(error.validator_value)
        report.add("bad-value", at, f"{label} {bound}")


def _wrong_type(
    types: str | list[str], value: Any, at: Place, label: str, report: Report
) -> None:
    types = [types] if isinstance(types, str) else types
    # Numbers and booleans are only tolerated beside text, so they are not advertised.
    shown = ["string"] if "string" in types and "boolean" in types else types
    wanted = " or ".join(_TYPES[name] for name in shown)
    suggestion = None
    if "string" in types and isinstance(value, int | float):
        suggestion = "put it in quotes"
    elif types == ["boolean"]:
        suggestion = "write `true` or `false`"
    message = f"{label} must be {wanted}, not {_FOUND[type(value)]}"
    report.add("wrong-type", at, message, suggestion)
