"""Builds an object's members, with what their schemas say besides their types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..ir.graph import allows_null
from ..values.documents import map_texts
from .cases import Cases, Site
from .index import Index, Pointer

if TYPE_CHECKING:
    from ..ir.types import Member, ValueType

_FLAGS = {
    "readOnly": "read_only",
    "writeOnly": "write_only",
    "deprecated": "deprecated",
}
NOTES = frozenset({"x-name", "default", "example", "examples", *_FLAGS})
"""The keywords that say something of a member, and nothing of its type."""


class Members:
    def __init__(self, index: Index, cases: Cases) -> None:
        self._nodes = index.nodes
        self._cases = cases

    def of(self, name: str, site: Site, type: ValueType, required: bool) -> Member:
        member = new_member(name, type, required)
        node = self._nodes[site[0]]
        if len(site) > 1 or "$ref" in node or "allOf" in node:
            member["description"] = self.description(site)
            self._annotate(member, site, self._cases.applied(site[::-1], "allOf"))
            return member
        if "description" in node and node["description"].strip():
            member["description"] = node["description"]
        if not NOTES.isdisjoint(node):
            self._annotate(member, site, site)
        return member

    def description(self, pointers: Sequence[Pointer]) -> str:
        """That of the last schema which has one."""
        for each in reversed(pointers):
            if (text := self._nodes[each].get("description", "")).strip():
                return str(text)
        return ""

    def _annotate(self, member: Any, site: Site, applied: Sequence[Pointer]) -> None:
        for pointer in applied:
            if NOTES.isdisjoint(node := self._nodes[pointer]):
                continue
            for keyword, flag in _FLAGS.items():
                if node.get(keyword):
                    member[flag] = True
            if isinstance(node.get("x-name"), str) and pointer in site:
                member["code_name"] = member["code_name"] or node["x-name"]
            if "default" in node:
                member.setdefault("default", _plain(node["default"]))
            # The example of a whole model would be repeated wherever it is used.
            examples = [node["example"]] if "example" in node else node.get("examples")
            if examples and member["type"]["type"] != "named":
                member.setdefault("example", _plain(examples[0]))


def new_member(name: str, type: ValueType, required: bool) -> Member:
    return {
        "name": name,
        "code_name": None,
        "type": type,
        "required": required,
        "nullable": allows_null(type),
        "description": "",
        "path": [name],
        "element_key": None,
    }


def _plain(value: Any) -> Any:
    """A copy in plain dicts and lists, since a schema may be of subclasses."""
    return map_texts(value, str)
