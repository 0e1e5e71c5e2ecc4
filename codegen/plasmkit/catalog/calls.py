"""Matches the names that a relation or a view binds to those that a capability takes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .context import Context
from .documents import Map, Place
from .report import listed

if TYPE_CHECKING:
    from ..ir.capabilities import Capability


def bound_names(context: Context, callee: Capability, bindings: Map) -> dict[str, str]:
    """For each key of `bindings` that fits, the callee's key part or argument."""
    key = callee["key"]
    parts = key["parts"] if key else []
    takes = {argument["name"]: argument["name"] for argument in callee["arguments"]}
    takes |= {name: part["name"] for part in parts for name in part["variables"]}
    names = {name: takes[name] for name in bindings if name in takes}
    strangers = [name for name in bindings if name not in takes]
    if len(parts) == 1 and len(bindings) == len(strangers) == 1:
        return {strangers[0]: parts[0]["name"]}
    for name in strangers:
        if key is None and name == "id" and callee["kind"] in ("get", "singleton"):
            continue  # a get that takes no key is often given one all the same
        if key and len(parts) > 1 and name in ("id", *key["joined"]):
            message = f"`{callee['name']}` takes a compound key"
            suggestion = f"bind {listed(context.entities[key['entity']]['key'], 'and')}"
            context.report.add(
                "unknown-parameter", bindings.key_at(name), message, suggestion
            )
        else:
            _unknown(context, callee, name, bindings.key_at(name), list(takes))
    return names


def check_argument(context: Context, callee: Capability, name: str, at: Place) -> None:
    """Report it if the callee has no such argument."""
    names = [argument["name"] for argument in callee["arguments"]]
    if name not in names:
        _unknown(context, callee, name, at, names)


def _unknown(
    context: Context, callee: Capability, name: str, at: Place, known: list[str]
) -> None:
    what = f"parameter of `{callee['name']}`"
    context.report.unknown("unknown-parameter", at, what, name, known)
