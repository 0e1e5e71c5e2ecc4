"""The published JSON Schemas, prepared for quick validation, and messages for their errors.

jsonschema spends most of its time descending: it builds a validator and resolves
references at every node. So each subschema is split, once, into the assertions about
one node, which jsonschema checks, and the shapes of that node's children. Assertions
see only a scalar, a map's keys or a list's length, so equal ones share a verdict. A quick
check comes first, so a sound catalog does not import jsonschema at all.
"""

from __future__ import annotations

import json
import re
import sys
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from ..ir.graph import is_among, kind_of
from ..values.numbers import ExactNumber
from .documents import Map, Place, Seq
from .report import Report, listed

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

# What does not assert anything about the node itself. All else goes to jsonschema.
_STRUCTURE = frozenset(
    {"$schema", "$defs", "title", "description", "x-names", "not", "allOf", "anyOf"}
    | {"properties", "patternProperties", "additionalProperties"}
    | {"items", "prefixItems", "examples"}
)


class CompiledSchema:
    """One subschema, with `$ref` followed.

    `names` is the kind of thing that a string must name, if any. `unsupported` marks
    what the format has and plasmkit does not. With `extensible`, a key that starts with
    `x-` is allowed; with `closed`, any other must be among `properties`.
    """

    def __init__(self, schema: dict[str, Any], family: _Family) -> None:
        self.schema = schema
        self._family = family
        self.names: str | None = schema.get("x-names")
        self.unsupported = "not" in schema
        self.extensible = "patternProperties" in schema
        self.closed = schema.get("additionalProperties") is False
        self.anything = schema.keys() <= {"description"}
        self.any_text = schema.keys() <= {"description", "type"} and (
            "string" in schema.get("type", ())
        )
        self.is_path = schema.get("items") == {"$ref": "#/$defs/segment"}
        self.required: list[str] = schema.get("required", [])
        self.exclusive = [case["required"][0] for case in schema.get("oneOf", ())]

    def definition(self, name: str) -> CompiledSchema:
        """An entry of the `$defs` of this schema's document."""
        return self._family.shape({"$ref": f"#/$defs/{name}"})

    def given(self, node: Map) -> CompiledSchema:
        """The shape for one map, where a short form's key stands in for required ones."""
        if not self._forms:
            return self
        key = next((key for key in self._forms if node.get(key) is not None), "")
        return self._forms[key]

    @cached_property
    def _forms(self) -> dict[str, CompiledSchema]:
        """By each key that `if` asks for, and under `""` for a map with none of them."""
        if "if" not in self.schema:
            return {}
        plain = {k: v for k, v in self.schema.items() if k not in ("if", "else")}
        forms = {case["required"][0]: case for case in self.schema["if"]["anyOf"]}
        forms[""] = self.schema["else"]
        return {
            key: CompiledSchema(plain | form, self._family)
            for key, form in forms.items()
        }

    def errors(self, value: Any) -> list[ValidationError]:
        """What jsonschema finds wrong with the node itself, its children aside."""
        for keyword, wanted in self._assertions.items():
            if not _surely_holds(keyword, wanted, value):
                return list(self._validator.iter_errors(value))
        return []

    @cached_property
    def _assertions(self) -> dict[str, Any]:
        return {k: v for k, v in self.schema.items() if k not in _STRUCTURE}

    @cached_property
    def _validator(self) -> Draft202012Validator:
        from jsonschema import Draft202012Validator  # slow to import

        return Draft202012Validator(self._assertions)

    @cached_property
    def properties(self) -> dict[str, CompiledSchema]:
        listed = self.schema.get("properties", {})
        return {key: self._family.shape(schema) for key, schema in listed.items()}

    @cached_property
    def entries(self) -> CompiledSchema | None:
        """The shape of a map's values, where the author chooses the keys."""
        schema = self.schema.get("additionalProperties")
        return self._family.shape(schema) if schema else None

    @cached_property
    def items(self) -> CompiledSchema:
        return self._family.shape(self.schema.get("items", _ANYTHING))

    @cached_property
    def positions(self) -> list[CompiledSchema]:
        return [self._family.shape(s) for s in self.schema.get("prefixItems", ())]

    @cached_property
    def either(self) -> list[CompiledSchema]:
        """Empty, or the shape for a scalar followed by the shape for a map."""
        return [self._family.shape(s) for s in self.schema.get("anyOf", ())]

    @cached_property
    def cases(self) -> dict[str | None, CompiledSchema]:
        """A tagged union's shapes by tag, which is the only one of its `properties`.

        The shape for a missing tag, if there is one, is under None.
        """
        cases: dict[str | None, CompiledSchema] = {}
        for case in self.schema.get("allOf", ()):
            (test,) = case["if"]["properties"].values()
            tags = test["enum"] if "required" in case["if"] else [*test["enum"], None]
            cases.update(dict.fromkeys(tags, self._family.shape(case["then"])))
        return cases


_ANYTHING: dict[str, Any] = {}


def _surely_holds(keyword: str, wanted: Any, value: Any) -> bool:
    """False also where only jsonschema can tell."""
    kind = kind_of(value)
    match keyword, kind:
        case "type", _:
            kinds = [wanted] if isinstance(wanted, str) else wanted
            return kind in kinds or (kind == "integer" and "number" in kinds)
        case "enum", "string" | "boolean":
            return is_among(value, wanted)
        case "required", "object":
            return all(key in value for key in wanted)
        case "oneOf", "object" if all(case.keys() == {"required"} for case in wanted):
            return sum(value.keys() >= {*case["required"]} for case in wanted) == 1
        case "dependentSchemas", "object":
            return not any(key in value for key in wanted)
        case "pattern", "string":
            return re.search(wanted, value) is not None
        case (
            ("minLength", "string")
            | ("minItems", "array")
            | ("minProperties", "object")
        ):
            return bool(len(value) >= wanted)
        case "maxItems", "array":
            return bool(len(value) <= wanted)
        case "minimum", "integer" | "number":
            return bool(value >= wanted)
        case "exclusiveMinimum", "integer" | "number":
            return bool(value > wanted)
        case ("minItems", "string") | ("pattern", "array"):
            return True  # It is about another kind of value.
    return False


class _Family:
    """The shapes of one schema document."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._definitions = root["$defs"]
        self._shapes: dict[int, CompiledSchema] = {}

    def shape(self, schema: dict[str, Any]) -> CompiledSchema:
        if "$ref" in schema:
            # The only reference to another document is to the one-file form's
            # mappings, which are taken out and validated by themselves.
            document, _, name = schema["$ref"].partition("#/$defs/")
            schema = _ANYTHING if document else self._definitions[name]
        if id(schema) not in self._shapes:
            self._shapes[id(schema)] = CompiledSchema(schema, self)
        return self._shapes[id(schema)]


@cache
def published(name: str) -> CompiledSchema:
    """The shape of `domain` or of `mappings`."""
    root = json.loads(_text(name))
    return _Family(root).shape(root)


@cache
def extension_keys() -> frozenset[str]:
    """Every `x-` key that has a meaning somewhere in a catalog."""
    return frozenset(
        re.findall(r'"(x-[\w-]+)": \{', _text("domain") + _text("mappings"))
    )


def _text(name: str) -> str:
    path = Path(__file__).with_name("schemas") / f"{name}.schema.json"
    return path.read_text("utf-8")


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
    ExactNumber: "a number",
    bool: "a boolean",
    Seq: "a list",
    Map: "a map",
    type(None): "empty",
}
_MAX_PATH = 500
_BOUNDS = {
    "minimum": "must be at least {}",
    "exclusiveMinimum": "must be more than {}",
    "minLength": "must not be empty",
    "minProperties": "must not be empty",
    "minItems": "must not be empty",
}


def explain(
    error: ValidationError,
    shape: CompiledSchema,
    value: Any,
    at: Place,
    label: str,
    report: Report,
) -> None:
    """Report one failed assertion about `value`, which messages call `label`."""
    keyword, schema = str(error.validator), shape.schema
    if keyword == "type":
        _wrong_type(shape, value, at, label, report)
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


def example(shape: CompiledSchema) -> str | None:
    """Advice that shows the schema's own example, if it has one."""
    examples = shape.schema.get("examples")
    return f"for example, `{_flow(examples[0])}`" if examples else None


def _flow(value: object) -> str:
    return yaml.safe_dump(
        value,
        default_flow_style=True,
        sort_keys=False,
        width=sys.maxsize,
        allow_unicode=True,
    ).strip()


def _segments(path: str) -> list[dict[str, str]]:
    """A path as API documentation writes it, with `{id}` or `:id`, as segments."""
    segments = []
    for piece in path.partition("?")[0].lstrip("/").split("/"):
        if found := re.fullmatch(r"(?:\{([^{}]+)\}|:(\w+))([^{}]*)", piece):
            suffix = {"suffix": found[3]} if found[3] else {}
            segments.append({"type": "var", "name": found[1] or found[2], **suffix})
        else:
            segments.append({"type": "literal", "value": piece})
    return segments


def _wrong_type(
    shape: CompiledSchema, value: Any, at: Place, label: str, report: Report
) -> None:
    types = shape.schema["type"]
    types = [types] if isinstance(types, str) else types
    # Numbers and booleans are only tolerated beside text, so they are not advertised.
    shown = ["string"] if "string" in types and "boolean" in types else types
    wanted = " or ".join(_TYPES[name] for name in shown)
    suggestion = example(shape)
    if "string" in types and isinstance(value, int | float):
        suggestion = "put it in quotes"
    elif types == ["boolean"]:
        suggestion = "write `true` or `false`"
    elif isinstance(value, str) and len(value) < _MAX_PATH and shape.is_path:
        suggestion = f"write `{_flow(_segments(value))}`"
    elif types == ["array"] and not suggestion:
        suggestion = "put it in `[ ]`, or start each element with `- `"
    elif value is None and "object" in types:
        suggestion = "indent its keys under it"
    elif value is None and "string" in types:
        suggestion = "put `null` or `~` in quotes if it is text"
    elif (
        isinstance(value, str)
        and re.fullmatch("-?[0-9]+", value)
        and "object" not in types
    ):
        suggestion = "remove the quotes"
    message = f"{label} must be {wanted}, not {_FOUND[type(value)]}"
    report.add("wrong-type", at, message, suggestion)
