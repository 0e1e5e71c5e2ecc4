"""Applies an OpenAPI Overlay (1.0 or 1.1) to a document, before anything reads it."""

from __future__ import annotations

from typing import Any

import jsonpath_rfc9535 as jsonpath

from ..errors import CatalogError
from .document import Document, Node, address, as_list, as_text, is_true, load, shown


def apply_overlay(document: Document, place: str) -> None:
    """Runs the overlay's actions in order. `place` is a path or a URL."""
    url, overlay, *_ = load(address(place), redirects=True)
    name, actions = shown(url), overlay.get("actions")
    version = as_text(overlay.get("overlay"))
    if version.partition(".")[0] != "1" or not isinstance(actions, list):
        raise CatalogError(
            f"{name} is not an OpenAPI Overlay: it needs `overlay: 1.0.0` and `actions`"
        )
    # YAML aliases share their values, and an action must change only its target.
    document.root.update(_copy(document.root))
    document.keys = None
    for number, action in enumerate(actions, 1):
        try:
            if not _apply(document.root, action):
                document.warn(
                    f"{name}: action {number}: `{action['target']}` matches nothing"
                )
        except (ValueError, jsonpath.JSONPathError) as error:
            raise CatalogError(f"{name}: action {number}: {error}") from None


def _apply(root: Node, action: object) -> bool:
    """Whether the action's target matched anything."""
    if not isinstance(action, dict) or not isinstance(action.get("target"), str):
        raise ValueError("it needs a `target`, which is a JSONPath")
    if not action.keys() & {"update", "copy", "remove"}:
        raise ValueError("it needs `update`, `copy` or `remove`")
    places = _find(root, action["target"])
    if is_true(action.get("remove")):
        if () in places:
            raise ValueError("the whole document cannot be removed")
        # From the end, so that no removal moves a place that is still to come.
        for *above, last in sorted(places, reverse=True):
            del _at(root, above)[last]
    elif action.keys() & {"update", "copy"}:
        change = _copy(
            action["update"] if "update" in action else _copied(root, action)
        )
        for place in places:
            merged = _merged(_at(root, place), change, is_target=True)
            if place:
                _at(root, place[:-1])[place[-1]] = merged
    return bool(places)


def _copied(root: Node, action: Node) -> Any:
    if len(found := _find(root, as_text(action["copy"]))) != 1:
        raise ValueError(f"`copy` must match one value, and matches {len(found)}")
    return _at(root, found[0])


def _find(root: Node, query: str) -> list[tuple[Any, ...]]:
    return list(dict.fromkeys(node.location for node in jsonpath.find(query, root)))


def _at(value: Any, place: Any) -> Any:
    for step in place:
        value = value[step]
    return value


def _merged(old: Any, new: Any, is_target: bool = False) -> Any:
    """Maps are merged, lists are added to, and anything else is replaced."""
    if isinstance(old, dict) and isinstance(new, dict):
        old.update({key: _merged(old.get(key), each) for key, each in new.items()})
    elif isinstance(old, list) and (is_target or isinstance(new, list)):
        old += as_list(_copy(new))
    elif is_target and isinstance(old, dict):
        raise ValueError("its target is a map, so only a map can update it")
    else:
        return _copy(new)
    return old


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(each) for key, each in value.items()}
    return list(map(_copy, value)) if isinstance(value, list) else value
