"""One entity as programs see it: which capability each name and form selects."""

from __future__ import annotations

from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING

from .choice import Queries, Searches
from .spelling import TRANSFORMS, method_label

if TYPE_CHECKING:
    from ..ir.capabilities import Capability, Key
    from ..ir.catalog import Catalog


class Surface:
    """Each index is built on first use. Get a surface from `Scope.surface`."""

    def __init__(self, catalog: Catalog, name: str) -> None:
        self.catalog = catalog
        self.name = name
        self.id = (catalog["id"], name)
        self.entity = catalog["entities"][name]

    @cached_property
    def capabilities(self) -> list[Capability]:
        everything = self.catalog["capabilities"]
        return [everything[name] for name in self.entity["capabilities"]]

    @cached_property
    def queries(self) -> Queries:
        return Queries(c for c in self.capabilities if c["kind"] == "query")

    @cached_property
    def searches(self) -> Searches:
        return Searches(c for c in self.capabilities if c["kind"] == "search")

    @cached_property
    def key(self) -> Key:
        """The entity's key, apart from any capability that takes it."""
        fields = self.entity["fields"]
        return {
            "entity": self.name,
            "parts": [
                {"name": name, "type": fields[name]["type"], "variables": []}
                for name in self.entity["key"]
            ],
            "joined": [],
        }

    def is_get(self, keys: Set[str]) -> bool:
        """Whether equalities on just these names mean the default get."""
        key = self.entity["key"]
        return bool(self.entity["default_get"]) and len(key) == 1 and keys == set(key)

    def answers_to(self, capability: Capability) -> bool:
        """Whether the capability is this entity's own, or takes this entity's key."""
        key = capability["key"]
        return self.name in (capability["entity"], key and key["entity"])

    def methods(self, text: str) -> list[Capability]:
        """The capabilities that `text` names here; more than one is an ambiguity.

        A full name comes first, because only that is sure to be unique. Then comes a
        label, which may be written with underscores.
        """
        everything = self.catalog["capabilities"]
        if text in everything and self.answers_to(everything[text]):
            return [everything[text]]
        return self._labels.get(text.replace("_", "-"), [])

    def method_name(self, capability: Capability) -> str:
        """The capability's label if that means it and nothing else, or its full name."""
        label = method_label(capability["entity"], capability["name"])
        if label and label not in TRANSFORMS:
            named = self.methods(label)
            if len(named) == 1 and named[0]["name"] == capability["name"]:
                return label
        return capability["name"]

    @cached_property
    def _labels(self) -> dict[str, list[Capability]]:
        labels: dict[str, list[Capability]] = {}
        for capability in self.capabilities:
            label = method_label(self.name, capability["name"])
            labels.setdefault(label, []).append(capability)
        return labels
