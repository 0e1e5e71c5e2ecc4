"""The holes of a program, each typed by the positions in which it stands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..faults import fault, shown
from ..syntax import nodes as n
from .slot import Slot

if TYPE_CHECKING:
    from ...ir.plan_values import HoleValue, Value
    from ...ir.types import Json, ValueType

_WIDER = {
    "select": ("string", "scalar"),
    "uuid": ("string", "scalar"),
    "string": ("scalar",),
    "integer": ("number", "scalar"),
    "number": ("scalar",),
    "boolean": ("scalar",),
}


class Holes:
    """`found` has the narrowest use of each hole."""

    def __init__(self) -> None:
        self.found: dict[str, HoleValue] = {}

    def use(self, hole: n.Hole, type: ValueType, slot: Slot) -> Value:
        """The uses of one hole must have types that some value could satisfy."""
        at = [hole.span.line, hole.span.column]
        new: HoleValue = {
            "kind": "hole",
            "name": hole.name,
            "type": type,
            "required": slot.required,
            "nullable": slot.nullable,
            "spread": slot.spread,
            "at": at,
        }
        known = self.found.setdefault(hole.name, new)
        if known is not new and not _fits(known["type"], type):
            if not _fits(type, known["type"]):
                raise fault(
                    "type_mismatch",
                    hole.span,
                    f"{shown('$' + hole.name)} has another type here than on line "
                    f"{known['at'][0]}, column {known['at'][1]}.",
                    "Use a hole for each.",
                )
            self.found[hole.name] = new
        return new


def _fits(narrow: ValueType, wide: ValueType) -> bool:
    """Whether each value of `narrow` is one of `wide`, and is sent in the same form."""
    if wide["type"] == "ref" and narrow["type"] != "ref":
        kinds = (narrow["type"], *_WIDER.get(narrow["type"], ()))
        return not wide["parts"] and wide["scalar"] in kinds
    if narrow["type"] == "array" and wide["type"] == "array":
        return _fits(narrow["items"], wide["items"])
    if narrow["type"] == "select" and wide["type"] == "select":
        return set(narrow["choices"]) <= set(wide["choices"])
    widens = wide["type"] in _WIDER.get(narrow["type"], ())
    return widens or _shape(narrow) == _shape(wide)


def _shape(type: ValueType) -> dict[str, Json]:
    return {
        k: v for k, v in type.items() if k not in ("name", "semantics", "constraints")
    }
