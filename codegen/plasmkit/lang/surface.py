"""Indexes one entity's capabilities: which one a name, query or search selects.

`methods.py` relies on one property of the choice among queries and among searches. If a
capability is chosen for its required names, and also for all its names, then it is chosen
for every set of names in between.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from ..ir.json_types import inlined
from ..ir.operations import gives_own, text_argument
from .spelling import TRANSFORMS, method_label

if TYPE_CHECKING:
    from ..ir.capabilities import Capability, Key
    from ..ir.catalog import Catalog
    from ..ir.types import ValueType

T = TypeVar("T")

_FILTER_ROLES = ("filter", "scope")


def required(capability: Capability) -> list[str]:
    return [a["name"] for a in capability["arguments"] if a["required"]]


class _RequirementIndex(Generic[T]):
    """Finds the items whose required names are all given, without scanning every item."""

    def __init__(self, items: Iterable[tuple[Set[str], T]]) -> None:
        # Each item is filed under one of its needs: the one with the fewest so far.
        self._filed: dict[str | None, list[tuple[Set[str], T]]] = {}
        for needs, item in items:
            name = min(needs, key=lambda n: len(self._filed.get(n, ())), default=None)
            self._filed.setdefault(name, []).append((needs, item))

    def met_by(self, keys: Set[str]) -> list[T]:
        filed = self._filed
        return [
            item
            for name in (None, *keys)
            if name in filed
            for needs, item in filed[name]
            if needs <= keys
        ]


class _Query(NamedTuple):
    """`needs` is the scope keys and the required filters together."""

    position: int
    capability: Capability
    scope: frozenset[str]
    needs: frozenset[str]


class Queries:
    """Chooses among an entity's queries by the argument names that a program gives."""

    def __init__(self, capabilities: Iterable[Capability]) -> None:
        self.all = list(capabilities)
        queries = []
        for position, capability in enumerate(self.all):
            musts = [a for a in capability["arguments"] if a["required"]]
            scope = frozenset(a["name"] for a in musts if a["role"] == "scope")
            needs = frozenset(a["name"] for a in musts if a["role"] in _FILTER_ROLES)
            queries.append(_Query(position, capability, scope, needs))
        unscoped = [q for q in queries if not q.scope]
        self._filtered = _RequirementIndex((q.needs, q) for q in unscoped if q.needs)
        self._scoped = _RequirementIndex((q.needs, q) for q in queries if q.scope)
        self._scopes = _RequirementIndex(
            (s, s) for s in {q.scope for q in queries if q.scope}
        )
        plain = [q for q in unscoped if not required(q.capability)]
        self._primary = [q.capability for q in (plain or unscoped)[:1]]

    def choose(self, keys: Set[str]) -> list[Capability]:
        """The best fit for equalities on `keys`. More than one is a tie."""
        if best := _best(self._filtered.met_by(keys), lambda q: (len(q.needs),)):
            return best
        if not any(self._scopes.met_by(keys)):
            return self._primary
        return _best(self._scoped.met_by(keys), lambda q: (len(q.needs), len(q.scope)))


def _best(
    queries: list[_Query], rank: Callable[[_Query], tuple[int, ...]]
) -> list[Capability]:
    if len(queries) < 2:
        return [query.capability for query in queries]
    found = sorted(queries, key=lambda q: q.position)
    top = max(map(rank, found))
    return [q.capability for q in found if rank(q) == top]


class Searches:
    """Chooses among an entity's searches by the argument names that a program gives."""

    def __init__(self, capabilities: Iterable[Capability]) -> None:
        self.all = list(capabilities)
        # Of those with the same needs only the first can be chosen, so it is kept.
        with_text: dict[frozenset[str], int] = {}
        without: dict[frozenset[str], int] = {}
        for position, search in enumerate(self.all):
            needs = frozenset(required(search))
            without.setdefault(needs, position)
            if text := text_argument(search):
                with_text.setdefault(needs - {text["name"]}, position)
        self._with_text = _RequirementIndex(with_text.items())
        self._without = _RequirementIndex(without.items())

    def choose(self, keys: Set[str], *, text: bool) -> list[Capability]:
        """The first, if any, whose required arguments are the `text` or in `keys`."""
        index = self._with_text if text else self._without
        return [self.all[position] for position in sorted(index.met_by(keys))[:1]]


class Surface:
    """One entity's capabilities and fields, indexed on first use. See `Scope.surface`."""

    def __init__(self, catalog: Catalog, name: str) -> None:
        self.catalog = catalog
        self.name = name
        self.id = (catalog["id"], name)
        self.entity = catalog["entities"][name]

    @cached_property
    def capabilities(self) -> list[Capability]:
        everything = self.catalog["capabilities"]
        return [everything[name] for name in self.entity["capabilities"]]

    def _giving_own(self, kind: str) -> list[Capability]:
        """The reads of this kind that return this entity's rows. Others are called by
        name.
        """
        return [c for c in self.capabilities if c["kind"] == kind and gives_own(c)]

    @cached_property
    def queries(self) -> Queries:
        return Queries(self._giving_own("query"))

    @cached_property
    def searches(self) -> Searches:
        return Searches(self._giving_own("search"))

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

    def field_type(self, name: str) -> ValueType:
        """The type of a field, as programs see it."""
        return inlined(self.entity["fields"][name]["type"], self.catalog["types"])

    @cached_property
    def identity(self) -> frozenset[str]:
        """The key fields, which every row has without a further read."""
        key = self.entity["key"]
        return frozenset([*key, self.entity["id_field"]] if key else ())

    def get_providing(self, field: str) -> str | None:
        """The get that completes a row with this field, if any does."""
        return self._providers.get(field)

    @cached_property
    def _providers(self) -> dict[str, str]:
        gets = [
            c
            for c in self._giving_own("get")
            if c["key"] and c["key"]["entity"] == self.name
        ]
        gets.sort(key=lambda get: get["name"] != self.entity["default_get"])
        usable = [get for get in reversed(gets) if get["unusable"] is None]
        return {field: get["name"] for get in usable for field in get["provides"]}

    def link_fields(self, relation: str) -> list[str]:
        """The fields that a row must hold for this relation to be followed."""
        link = self.entity["relations"][relation]["link"]
        if link is not None and link["kind"] == "call":
            return list(link["bindings"].values())
        return [relation] if link is not None and link["kind"] == "field" else []

    def view_reads(self, relation: str) -> list[str]:
        """The reads from which this entity's views fill the relation."""
        return [
            node["capability"]
            for capability in self.capabilities
            if (view := capability["mapping"])["transport"] == "view"
            and relation in view["relations"]
            for node in view["nodes"]
            if node["id"] == view["relations"][relation]["node"]
        ]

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
