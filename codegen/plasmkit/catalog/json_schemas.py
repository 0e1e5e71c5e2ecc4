"""Lowers a catalog's JSON Schemas with the resolver, and reports faults at their places."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from ..ir.graph import resolve
from ..json_schema import Pointer, Problem, Resolver
from .documents import Map, Place, Seq
from .report import Report

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.types import Types, ValueType

_CODES = {
    "invalid": "bad-schema",
    "bad-reference": "bad-schema",
    "unsupported": "unsupported",
    "bad-pattern": "bad-pattern",
    "contradiction": "impossible-schema",
}


class Schemas:
    """The schemas of one catalog. Call `report` after the last has been lowered.

    To the rest of the compiler, a row of `values` that has a schema is plain `json`.
    `complete` puts its type in place at the end.
    """

    def __init__(
        self,
        shared: Mapping[str, Any],
        *,
        openapi: bool = False,
        prefix: str = "#/x-schemas/",
    ) -> None:
        self.openapi = openapi
        self._shared = shared
        self._problems: list[Problem] = []
        self.resolver = Resolver(
            shared, self._problems.append, openapi=openapi, prefix=prefix
        )
        self.values: dict[str, Pointer] = {}
        """Where the schema of each row of `values` is."""
        self._value_types: dict[str, ValueType] = {}
        self._used: list[ValueType] = []
        self._short_forms: dict[str, Pointer] = {}
        for name in sorted(shared):
            self.resolver.named(name)

    @property
    def types(self) -> Types:
        """The named types so far, among them each shared schema under its own name."""
        return self.resolver.types

    def lower(self, schema: Any, words: Sequence[str]) -> ValueType:
        """The type of a schema. `words` name the objects that are written within it."""
        self._used.append(type := self.resolver.lower(schema, words))
        return type

    def lower_short(self, text: str, schema: Any, words: Sequence[str]) -> ValueType:
        """`lower` of the schema that a short form stands for, remembered for `repeat`."""
        type = self.lower(schema, words)
        if self.resolver.can_repeat(root := self.resolver.add(schema, words)):
            self._short_forms[text] = root
        return type

    def repeat(self, text: str, words: Sequence[str]) -> ValueType | None:
        """The type of a short form that has been seen, as most in a large catalog have."""
        root = self._short_forms.get(text)
        return self.resolver.repeat(root, words) if root else None

    def add_value(self, name: str, schema: Any) -> None:
        if name not in self.values:
            self.values[name] = self.resolver.add(schema, [name])
            self._value_types[name] = self.resolver.lower(schema, [name])

    def complete(self, catalog: Catalog) -> Catalog:
        """The catalog with the types of its values in place, and with its `types`."""
        used = list(self._used)

        def finished(type: Any) -> Any:
            if type["type"] == "date" and self.openapi:
                return {**type, "zulu": True}
            if type["type"] == "json" and type.get("name") in self.values:
                used.append(self._value_types[type["name"]])
                return self._value(type)
            return type

        catalog = map_types(catalog, finished)
        catalog["types"] = self.resolver.used_by(used)
        return catalog

    def report(self, report: Report) -> None:
        declared = cast(Map, self._shared)
        for kind, pointer, message in self._problems:
            is_key = kind in ("invalid", "unsupported") or (
                kind == "bad-pattern" and pointer[-2] == "patternProperties"
            )
            at = self._place(pointer, is_key) or declared.at
            if kind == "bad-pattern" and self.openapi:
                report.add("ignored-key", at, f"{message}, so it is not checked")
            elif kind == "contradiction" and self.openapi:
                continue  # There, the later part overrides the earlier.
            elif kind != "unknown-schema":
                report.add(_CODES[kind], at, message)
            elif message not in declared.dropped:
                what = "entry of `x-schemas`"
                report.unknown("bad-schema", at, what, message, declared)

    def _value(self, row: ValueType) -> ValueType:
        type: Any = {**self._value_types[row["name"]], "name": row["name"]}
        type["embedded_json"] = True
        if bounds := row.get("constraints"):
            own = resolve(type, self.types).get("constraints", {})
            also = [*own.get("also", ()), {"type": "json", "constraints": bounds}]
            type["constraints"] = {**own, "also": also}
        return cast("ValueType", type)

    def _place(self, pointer: Pointer, is_key: bool) -> Place | None:
        """Where the end of a pointer was written, or else the nearest thing around it."""
        node = self.resolver.roots[pointer[:2]]
        at = node.at if isinstance(node, Map) else None
        for step in pointer[2:]:
            if isinstance(node, Map) and step in node.places:
                at = node.key_at(step) if is_key else node.value_at(step)
            elif isinstance(node, Seq):
                at = node.places[int(step)]
            node = node[int(step)] if isinstance(node, list) else node[step]
        return at


def map_types(catalog: Catalog, change: Callable[[Any], Any]) -> Catalog:
    """A copy with `change` of the type of each field, key part and argument.

    The types within an array or an input's object or union are changed first.
    """

    def typed(holder: Any) -> Any:
        return holder | {"type": map_type(holder["type"], change)}

    def capability(old: Any) -> Any:
        key = old["key"] and {**old["key"], "parts": [*map(typed, old["key"]["parts"])]}
        return {**old, "key": key, "arguments": [*map(typed, old["arguments"])]}

    entities = {
        name: {**entity, "fields": {n: typed(f) for n, f in entity["fields"].items()}}
        for name, entity in catalog["entities"].items()
    }
    capabilities = {n: capability(c) for n, c in catalog["capabilities"].items()}
    changed = {**catalog, "entities": entities, "capabilities": capabilities}
    return cast("Catalog", changed)


def map_type(type: Any, change: Callable[[Any], Any]) -> Any:
    if type["type"] == "array":
        type = {**type, "items": map_type(type["items"], change)}
    elif type["type"] == "object":
        type = _map_within(type, change)
    elif type["type"] == "union":
        type = {**type, "variants": [_map_within(e, change) for e in type["variants"]]}
    return change(type)


def _map_within(holder: Any, change: Callable[[Any], Any]) -> Any:
    holder = {**holder}
    if "members" in holder:
        holder["members"] = [_map_within(each, change) for each in holder["members"]]
    if isinstance(holder.get("type"), dict):
        holder["type"] = map_type(holder["type"], change)
    return holder
