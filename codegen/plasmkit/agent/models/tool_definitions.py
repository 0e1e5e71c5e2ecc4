"""Rewrites tools' names and schemas into the forms that every provider accepts.

One definition that a provider refuses fails every request, and MCP allows more than
providers do. Only what is sent changes: a response's calls are translated back, so
whitelists, policies, events and saved sessions all have a tool's own name.
"""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from pydantic_ai import ToolDefinition
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    RetryPromptPart,
    ToolCallPart,
    ToolReturnPart,
)

_MAX_NAME = 64
_NOT_IN_TOOL_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_NOT_IN_ARGUMENT_NAME = re.compile(r"[^a-zA-Z0-9_.-]")
_UNIONS = ("anyOf", "oneOf")
_NOT_AT_TOP = ("allOf", *_UNIONS, "not", "enum", "const")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMA_LISTS = ("allOf", *_UNIONS, "prefixItems")
_MAX_NOTE = 1500


class ToolTranslator:
    """`definitions` are those to send for these tools."""

    def __init__(self, tools: Sequence[ToolDefinition] = ()) -> None:
        self._names = _aliases([tool.name for tool in tools], _NOT_IN_TOOL_NAME)
        self._arguments: dict[str, dict[str, str]] = {}
        self.definitions = [self._definition(tool) for tool in tools]

    def outgoing(self, messages: Iterable[ModelMessage]) -> list[ModelMessage]:
        """The messages with the names that are sent, also of tools that are gone."""
        return [_with(it, [self._sent(part) for part in it.parts]) for it in messages]

    def incoming(self, response: ModelResponse) -> ModelResponse:
        """The response with the tools' and arguments' own names."""
        names, parts = _inverse(self._names), list(response.parts)
        for index, part in enumerate(parts):
            if isinstance(part, ToolCallPart):
                name = names.get(part.tool_name, part.tool_name)
                arguments = _inverse(self._arguments.get(name, {}))
                parts[index] = _renamed(part, name, arguments)
        return replace(response, parts=parts)

    def _sent(self, part: Any) -> Any:
        named = isinstance(part, ToolCallPart | ToolReturnPart | RetryPromptPart)
        if not named or (own := part.tool_name) is None:
            return part
        name = self._names.get(own) or _alias(own, _NOT_IN_TOOL_NAME, ())
        if isinstance(part, ToolCallPart):
            return _renamed(part, name, self._arguments.get(own, {}))
        return part if name == own else replace(part, tool_name=name)

    def _definition(self, tool: ToolDefinition) -> ToolDefinition:
        schema, note = object_schema(tool.parameters_json_schema)
        if names := _aliases(list(schema["properties"]), _NOT_IN_ARGUMENT_NAME):
            self._arguments[tool.name] = names
            schema["properties"] = _with_keys(schema["properties"], names)
            if "required" in schema:
                schema["required"] = [names.get(it, it) for it in schema["required"]]
        description = f"{tool.description or ''}\n\n{note}".strip() if note else None
        return replace(
            tool,
            name=self._names.get(tool.name, tool.name),
            description=description or tool.description,
            parameters_json_schema=schema,
        )


def _with(message: Any, parts: list[Any]) -> Any:
    same = all(new is old for new, old in zip(parts, message.parts, strict=True))
    return message if same else replace(message, parts=parts)


def _renamed(call: ToolCallPart, name: str, keys: Mapping[str, str]) -> ToolCallPart:
    if keys:
        return replace(call, tool_name=name, args=_with_keys(call.args_as_dict(), keys))
    return call if name == call.tool_name else replace(call, tool_name=name)


def _with_keys(values: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {keys.get(key, key): value for key, value in values.items()}


def _inverse(names: Mapping[str, str]) -> dict[str, str]:
    return {alias: name for name, alias in names.items()}


def _aliases(names: Sequence[str], refused: re.Pattern[str]) -> dict[str, str]:
    """A distinct alias for each name that needs one, whatever their order."""
    taken, found = set(names), {}
    for name in sorted(names):
        if _alias(name, refused, ()) != name:
            found[name] = _alias(name, refused, taken)
            taken.add(found[name])
    return found


def _alias(name: str, refused: re.Pattern[str], taken: Iterable[str]) -> str:
    alias = plain = refused.sub("_", name)
    checksum = zlib.crc32(name.encode(errors="replace"))
    while not 0 < len(alias) <= _MAX_NAME or alias in taken:
        alias, checksum = f"{plain[: _MAX_NAME - 10]}_{checksum:08x}", checksum + 1
    return alias


def object_schema(given: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """A plain object's schema that allows all that `given` does, and a note for the
    model on the rules that it leaves out. The tool still checks its own arguments."""
    root = _repaired(given, given)
    schema = _flattened(root, root, frozenset())
    rules = {key: root[key] for key in _NOT_AT_TOP if key in root and key != "allOf"}
    if not rules and (target := _target(root.get("$ref"), root)):
        rules = {key: target[key] for key in _UNIONS if key in target}
    text = json.dumps(rules, ensure_ascii=False, separators=(",", ":"))
    note = f"The arguments must also match this JSON Schema: {text}"
    # A reference into a part that was merged away now leads nowhere.
    schema = _repaired(schema, schema) | {"type": "object"}
    return schema, note if rules and len(note) <= _MAX_NOTE else ""


def _flattened(schema: Any, root: Any, seen: frozenset[str]) -> dict[str, Any]:
    """Merges the members of `$ref`, `allOf`, `anyOf` and `oneOf` into the schema."""
    if not isinstance(schema, dict):
        return {"properties": {}}
    flat = {k: v for k, v in schema.items() if k not in (*_NOT_AT_TOP, "$ref")}
    parts = [_flattened(each, root, seen) for each in schema.get("allOf", ())]
    if (ref := schema.get("$ref")) and ref not in seen:
        parts.append(_flattened(_target(ref, root), root, seen | {ref}))
    for key in _UNIONS:
        if options := [_flattened(each, root, seen) for each in schema.get(key, ())]:
            parts.append(_either(options))
    properties = dict(flat.get("properties", {}))
    required = list(flat.get("required", ()))
    for part in parts:
        for name, member in part["properties"].items():
            known = properties.get(name, {})
            both = isinstance(known, dict) and isinstance(member, dict)
            properties[name] = member | known if both else known or member
        required += [name for name in part.get("required", ()) if name not in required]
    return (
        flat | {"properties": properties} | ({"required": required} if required else {})
    )


def _either(options: list[dict[str, Any]]) -> dict[str, Any]:
    """Every option's properties. Only what they all require is required."""
    forms: dict[str, list[Any]] = {}
    for option in options:
        for name, member in option["properties"].items():
            if member not in forms.setdefault(name, []):
                forms[name].append(member)
    needs = [option.get("required", []) for option in options]
    return {
        "properties": {
            n: f[0] if len(f) == 1 else {"anyOf": f} for n, f in forms.items()
        },
        "required": [name for name in needs[0] if all(name in it for it in needs)],
    }


def _repaired(schema: Any, root: Any) -> Any:
    """A copy without the slips that fail a request, such as an array with no `items`."""
    if not isinstance(schema, dict):
        return schema if isinstance(schema, bool) else {}
    fixed: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _SCHEMA_MAPS:
            members = value.items() if isinstance(value, dict) else ()
            fixed[key] = {name: _repaired(each, root) for name, each in members}
        elif key in _SCHEMA_LISTS:
            if isinstance(value, list) and value:
                fixed[key] = [_repaired(each, root) for each in value]
        elif key == "items" and isinstance(value, list) and value:  # An older tuple.
            fixed["prefixItems"] = [_repaired(each, root) for each in value]
        elif key in ("items", "additionalProperties", "not"):
            fixed[key] = _repaired(value, root)
        elif key == "required":
            if isinstance(value, list):
                fixed[key] = list(dict.fromkeys(v for v in value if isinstance(v, str)))
        elif key != "$ref" or _target(value, root) is not None:
            fixed[key] = value
    kind = fixed.get("type")
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        fixed.setdefault("items", {})
    return fixed


def _target(ref: object, root: Any) -> dict[str, Any] | None:
    """The part of `root` that a local reference points to."""
    if not isinstance(ref, str) or not (ref == "#" or ref.startswith("#/")):
        return None
    for step in ref.split("/")[1:]:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(root, list):
            root = {str(index): each for index, each in enumerate(root)}
        root = root.get(key) if isinstance(root, dict) else None
    return root if isinstance(root, dict) else None
