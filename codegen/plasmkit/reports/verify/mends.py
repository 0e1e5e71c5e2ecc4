"""The changes that mend a catalog. Each takes what it changes as its last argument."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...ir import json_schemas
from .json_kinds import kind_of

if TYPE_CHECKING:
    from .editing import Editor
    from .schemas import Spot

_Node = dict[str, Any]
_PLACING = ("items", "items_path", "item_inner_key", "single")


def set_field(entity: str, name: str, changes: _Node, editor: Editor) -> None:
    editor.field(entity, name).update(changes)


def retype(entity: str, name: str, type: _Node, editor: Editor) -> None:
    entry = editor.own(editor.field(entity, name), entity, name)
    if "items" in type:
        items = editor.add(type["items"], entity, name, "item")
        type = type | {"items": {"value_ref": items}}
    _replace(entry, type)


def set_choices(
    entity: str, name: str, choices: list[str] | None, editor: Editor
) -> None:
    """With no choices, it becomes any text."""
    entry = _element(entity, name, editor)
    if choices is None and entry["type"].startswith("multi_"):
        retype(entity, name, {"type": "array", "items": {"type": "string"}}, editor)
    elif choices is None:
        _replace(entry, {"type": "string"})
    elif isinstance(meanings := entry.get("enum"), dict):
        entry["enum"] = {choice: meanings.get(choice, choice) for choice in choices}
    else:
        entry["enum" if entry.get("enum") else "allowed_values"] = choices


def change_schema(
    entity: str, name: str, spot: Spot, change: Callable[[_Node], None], editor: Editor
) -> None:
    root = (editor.domain.get("x-schemas") or {}).get(spot.root)
    if root is None:
        root = _element(entity, name, editor)["x-schema"]
    change(json_schemas.at(root, spot.steps))


def unrequire(member: str, schema: _Node) -> None:
    schema["required"] = [name for name in schema["required"] if name != member]


def allow_choices(choices: list[Any] | None, schema: _Node) -> None:
    known = [schema.pop("const")] if "const" in schema else schema.pop("enum", None)
    if known and choices:
        schema["enum"] = known + [choice for choice in choices if choice not in known]


def allow_types(kinds: list[str], schema: _Node) -> None:
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    written = schema.get("type", [kind_of(choice) for choice in choices])
    types = dict.fromkeys(
        [*([written] if isinstance(written, str) else written), *kinds]
    )
    if "number" in types:
        types.pop("integer", None)
    schema["type"] = list(types) if len(types) > 1 else next(iter(types))
    if "string" in kinds:
        schema.pop("format", None)
    if kinds != ["null"]:
        allow_choices(None, schema)
    elif choices:
        allow_choices([None], schema)


def set_place(read: str, place: _Node, editor: Editor) -> None:
    mapping = editor.mappings[read]
    written = mapping.get("response")
    response = written if isinstance(written, dict) else {}
    mapping["response"] = {
        k: v for k, v in response.items() if k not in _PLACING
    } | place


def patch_paging(read: str, changes: _Node, editor: Editor) -> None:
    _merge(editor.mappings[read]["pagination"], changes)


def replace_paging(read: str, written: _Node, editor: Editor) -> None:
    """The fixed parameters stay, and so does their place in a body."""
    mapping = editor.mappings[read]
    old = mapping.get("pagination") or {}
    params = {n: p for n, p in (old.get("params") or {}).items() if "fixed" in p}
    kept = {"body_merge_path": old.get("body_merge_path")}
    new = kept | written | {"params": params | written.get("params", {})}
    mapping["pagination"] = {key: value for key, value in new.items() if value}


def _element(entity: str, name: str, editor: Editor) -> _Node:
    """The field's own entry of `values`, or that of its elements."""
    entry = editor.own(editor.field(entity, name), entity, name)
    if entry["type"] == "array":
        return editor.own(entry["items"], entity, name, "item")
    return entry


def _replace(entry: _Node, type: _Node) -> None:
    description = entry.get("description")
    entry.clear()
    entry.update(type, **({"description": description} if description else {}))


def _merge(node: _Node, changes: _Node) -> None:
    for key, value in changes.items():
        if isinstance(value, dict):
            _merge(node[key], value)
        elif value is None:
            node.pop(key, None)
        else:
            node[key] = value
