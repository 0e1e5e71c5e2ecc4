"""Members of a query or form that become several parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any


class Repeated(list[Any]):
    """A list that repeats its name, which is the only kind that a form can hold."""


def explode(members: Mapping[str, Any], styles: Mapping[str, str]) -> dict[str, Any]:
    """The parameters that `members` stand for. `styles` has those that are exploded."""
    parameters: dict[str, Any] = {}
    for key, member in members.items():
        pairs = _STYLES[styles[key]](key, member) if key in styles else [(key, member)]
        for name, value in pairs:
            if parameters.get(name) is None:
                parameters[name] = value
            elif value is not None:
                raise ValueError(f"the parameter `{name}` is given twice")
    return parameters


def _members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    for key, member in value.items() if isinstance(value, dict) else [(name, value)]:
        if isinstance(member, list | dict):
            member = Repeated(member if isinstance(member, list) else [member])
        yield key, member


def _brackets(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | dict):
        for key, inner in (
            value.items() if isinstance(value, dict) else enumerate(value)
        ):
            yield from _brackets(f"{name}[{key}]", inner)
    else:
        yield name, value


_STYLES = {"members": _members, "brackets": _brackets}
