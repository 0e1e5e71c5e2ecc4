"""What a request asks for, whether the client said so or it was read off the wire."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..runtime.decode.records import as_key_field

if TYPE_CHECKING:
    from ..ir.capabilities import Capability


@dataclass(frozen=True)
class Asked:
    """`callers` are the view or the write that a read is made for, or None if that is not
    known. `auxiliary` marks the second request of a get."""

    capability: Capability
    variables: Mapping[str, Any]
    callers: Sequence[Asked] | None = None
    auxiliary: bool = False

    def key(self) -> dict[str, Any]:
        """The parts of the key, by name."""
        key, variables = self.capability["key"], self.variables
        if key is None:
            return {}
        joined = next((str(variables[v]) for v in key["joined"] if v in variables), "")
        pieces = joined.split("/", len(key["parts"]) - 1) if joined else []
        found = {}
        for index, part in enumerate(key["parts"]):
            values = [
                variables[name] for name in part["variables"] if name in variables
            ]
            for value in [*values, *pieces[index : index + 1]][:1]:
                is_text = isinstance(value, str)
                found[part["name"]] = (
                    as_key_field(value, part["type"]) if is_text else value
                )
        return found

    def members(self) -> Mapping[str, Any]:
        """Those of the input, if that is an object."""
        input = self.variables.get("input")
        return input if isinstance(input, dict) else {}

    def arguments(self) -> dict[str, Any]:
        """The key's parts and the arguments that were given, by name."""
        found, variables = self.key(), self.variables
        declared = self.capability["arguments"]
        rest = dict(self.members())
        for argument in declared:
            name, type = argument["name"], argument["type"]
            if argument["origin"] == "open":
                continue
            if argument["in_input"] and name in rest:
                found[name] = rest.pop(name)
            elif argument["bound"] and name in variables:
                found[name] = variables[name]
            elif argument["role"] == "scope" and type["type"] == "ref":
                parts = [variables.get(part) for part in type["parts"]]
                if parts and None not in parts:
                    found[name] = "/".join(map(str, parts))
        if rest:
            found |= {a["name"]: rest for a in declared if a["origin"] == "open"}
        return found
