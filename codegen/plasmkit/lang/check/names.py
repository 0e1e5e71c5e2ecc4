"""Resolves entity, field and relation names, and spells them in corrections.

A name shaped like a symbol is one, unless it is quoted or the scope has no symbols of
that kind: in a client's program, `p95` is just a field.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from ...errors import ProgramError
from ..errors import (
    Advice,
    Risk,
    Span,
    advice,
    fault,
    listed,
    shown,
    suggestion,
)
from ..scope import EntityId, Scope
from ..spelling import is_symbol, write_method, write_name
from ..surface import Surface
from ..syntax import nodes as n
from ..syntax.nodes import Name, Pair

if TYPE_CHECKING:
    from ...ir.capabilities import Capability
    from ...ir.catalog import Link, Relation
    from ...ir.types import RefType, Types

T = TypeVar("T")


def looks_like(name: Name, letters: str) -> bool:
    return not name.quoted and is_symbol(name.text, letters)


def symbol(name: Name, letter: str, table: Mapping[str, T]) -> T | None:
    """What the name stands for in `table`, or None if it is not a symbol."""
    if not (table and looks_like(name, letter)):
        return None
    if name.text not in table:
        raise unknown_symbol(name)
    return table[name.text]


def unknown_symbol(name: Name) -> ProgramError:
    message = f"No symbol is {shown(name.text)}."
    correction = "Use a symbol that you were given, or the catalog's own name."
    return fault("unknown_symbol", name.span, message, correction)


def _add_first(entity: EntityId) -> Advice:
    return advice(f"Add {shown(entity[1])} to the session first.").having(
        unexposed=entity
    )


def _one_of(choices: list[str]) -> Advice | None:
    sentence = f"Use one of {listed(choices)}."
    return advice(sentence, *choices, risk=Risk.GUESS) if choices else None


class Names:
    """Looks up the names in a program, and writes names as the program should."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def types(self, catalog: str) -> Types:
        """The named types of a catalog. Rows of no catalog have none."""
        return self.scope.catalogs[catalog]["types"] if catalog else {}

    def entity(self, name: Name) -> Surface:
        scope = self.scope
        if looks_like(name, "e") and name.text in scope.entity_symbols:
            entity = scope.entity_symbols[name.text]
            if not scope.exposes(entity):
                message = f"{shown(name.text)} is not exposed to this session."
                raise fault("unknown_symbol", name.span, message, _add_first(entity))
            return scope.surface(entity)
        found = scope.entities_named(name.text)
        if len(found) == 1:
            return scope.surface(found[0])
        if found:
            symbols = list(filter(None, map(scope.symbol_of, found)))
            raise fault(
                "ambiguous_name",
                name.span,
                f"{shown(name.text)} is in each of {listed(id for id, _ in found)}.",
                _one_of(symbols),
            )
        if looks_like(name, "emprv"):
            raise unknown_symbol(name)
        if hidden := scope.hidden_named(name.text):
            message = f"{shown(name.text)} is not exposed to this session."
            raise fault("unknown_entity", name.span, message, _add_first(hidden))
        known = {entity[1]: entity for entity in scope.entities()}
        raise fault(
            "unknown_entity",
            name.span,
            f"No entity is called {shown(name.text)}.",
            suggestion(name.text, known, lambda e: self.offer_entity(known[e])),
        )

    def offer_entity(self, entity: EntityId) -> str:
        shared = len(self.scope.entities_named(entity[1])) > 1
        return (
            self.write_entity(entity)
            if shared or self.scope.symbols.taught
            else entity[1]
        )

    def wire(self, name: Name) -> str:
        """The catalog's name for a field, argument or key part."""
        found = symbol(name, "p", self.scope.symbols.names)
        return name.text if found is None else found

    def pairs(
        self, pairs: Iterable[Pair], code: str = "duplicate_argument"
    ) -> dict[str, Pair]:
        """The pairs by wire name. A name given twice is the error `code`."""
        found: dict[str, Pair] = {}
        for pair in pairs:
            name = self.wire(pair.name)
            if name in found:
                message = f"{shown(name)} is given twice."
                raise fault(code, pair.name.span, message, "Keep one.")
            found[name] = pair
        return found

    def unknown(
        self, code: str, name: Name, owner: str, what: str, known: Iterable[str]
    ) -> ProgramError:
        """The error for a field or argument (`what`) that `owner` does not have."""
        wire = self.wire(name)
        if looks_like(name, "p") and not self.scope.symbols.names:
            return unknown_symbol(name)
        return fault(
            code,
            name.span,
            f"{shown(owner)} has no {what} {shown(wire)}.",
            suggestion(wire, known, self.write),
        )

    def write(self, name: str) -> str:
        return self._symbol(name, self.scope.symbols.names) or write_name(name)

    def write_entity(self, entity: EntityId) -> str:
        return _symbol_for(entity, self.scope.symbols.entities) or entity[1]

    def write_method(self, surface: Surface, capability: Capability) -> str:
        method = (surface.id[0], capability["name"])
        known = self._symbol(method, self.scope.symbols.methods)
        return known or write_method(surface.method_name(capability))

    def write_link(self, surface: Surface, relation: str) -> str:
        known = self._symbol((*surface.id, relation), self.scope.symbols.relations)
        is_field = relation in surface.entity["fields"]
        return known or (self.write(relation) if is_field else write_name(relation))

    def _symbol(self, meaning: T, table: Mapping[str, T]) -> str | None:
        return _symbol_for(meaning, table) if self.scope.symbols.taught else None

    def write_pairs(self, names: Iterable[str]) -> str:
        return ", ".join(f"{self.write(name)}=..." for name in names)

    def write_identity(self, surface: Surface) -> str:
        key = surface.entity["key"]
        inside = "..." if len(key) == 1 else self.write_pairs(key)
        return f"{self.write_entity(surface.id)}({inside})"

    def write_call(self, surface: Surface, capability: Capability) -> str:
        """The form of a call by name, with its key and required arguments.

        The capability may be of any entity in the catalog of `surface`.
        """
        key = capability["key"]
        surface = self.scope.surface((surface.id[0], (key or capability)["entity"]))
        head = self.write_identity(surface) if key else self.write_entity(surface.id)
        needs = (a["name"] for a in capability["arguments"] if a["required"])
        method = self.write_method(surface, capability)
        return f"{head}.{method}({self.write_pairs(needs)})"


def _symbol_for(meaning: T, table: Mapping[str, T]) -> str | None:
    return next((symbol for symbol, it in table.items() if it == meaning), None)


def require_key(surface: Surface, span: Span, correction: str | None = None) -> None:
    if not surface.entity["key"]:
        message = f"Rows of {shown(surface.name)} have no key."
        raise fault("bad_identity", span, message, correction)


def reference_to(surface: Surface) -> RefType:
    """The type of a reference to a row of this entity."""
    entity = surface.entity
    whole = surface.field_type(entity["id_field"])["type"] == "integer"
    return {
        "type": "ref",
        "target": surface.name,
        "scalar": "integer" if whole else "string",
        "parts": entity["key"] if len(entity["key"]) > 1 else [],
    }


def find_relation(names: Names, surface: Surface, name: n.Name) -> Relation | None:
    """The relation or reference field with this name or symbol."""
    relations = surface.entity["relations"]
    meaning = symbol(name, "r", names.scope.symbols.relations)
    if meaning is None:
        return relations.get(names.wire(name))
    if meaning[:2] != surface.id or meaning[2] not in relations:
        message = f"{shown(name.text)} is not a relation of {shown(surface.name)}."
        links = listed(names.write_link(surface, link) for link in relations)
        correction = f"Use one of {links}." if links else None
        raise fault("unknown_field", name.span, message, correction)
    return relations[meaning[2]]


def find_path_relation(names: Names, surface: Surface, name: n.Name) -> Relation | None:
    """The link that starts a path. A reference field also goes by its name without
    `_id`, and by its target's, in any case."""
    if relation := find_relation(names, surface, name):
        return relation
    if names.wire(name) in surface.entity["fields"]:
        return None
    text = names.wire(name).casefold()
    if entity := names.scope.symbols.entities.get("" if name.quoted else name.text):
        text = entity[1].casefold()
    fields = [r for r in surface.entity["relations"].values() if r["source"] == "field"]
    found = [r for r in fields if text in (r["name"].casefold(), _stem(r["name"]))]
    found = found or [r for r in fields if text == r["target"].casefold()]
    if len(found) > 1:
        choices = [names.write(relation["name"]) for relation in found]
        message = (
            f"Several fields of {shown(surface.name)} could be {shown(name.text)}."
        )
        raise fault("ambiguous_name", name.span, message, _one_of(choices))
    return found[0] if found else None


def _stem(field: str) -> str:
    return (
        field[:-3] if field.endswith("_id") else field.removesuffix("Id")
    ).casefold()


def relation_target(
    names: Names, surface: Surface, relation: Relation, span: Span
) -> Surface:
    """The entity that a relation leads to, if a program may follow it."""
    name, entity = relation["name"], (surface.id[0], relation["target"])
    if relation["link"] is None:
        is_field = relation["source"] == "field"
        raise fault(
            "not_navigable",
            span,
            f"The API has no way to read the {shown(entity[1])} that {shown(name)} means.",
            f"Write `[{names.write(name)}]` to select its key." if is_field else None,
        )
    if not names.scope.exposes(entity):
        message = f"{shown(name)} leads to {shown(entity[1])}, which is not exposed."
        raise fault("unknown_entity", span, message, _add_first(entity))
    return names.scope.surface(entity)


def relation_fields(surface: Surface, relation: Relation) -> frozenset[str]:
    """The fields that its rows have, whichever way the relation is resolved."""
    capabilities = surface.catalog["capabilities"]
    reads = [*_reads(relation["link"]), *surface.view_reads(relation["name"])]
    each = [
        frozenset(capabilities[r]["provides"] if r is not None else ()) for r in reads
    ]
    return frozenset.intersection(*each) if each else frozenset()


def _reads(link: Link | None) -> list[str | None]:
    """The reads that may give a link's rows, with None for the parent's own JSON."""
    if link is None or link["kind"] == "view":
        return []
    if link["kind"] == "embedded":
        return [link["get"], *_reads(link["fallback"])]
    return [link["get"] if link["kind"] == "field" else link["capability"]]
