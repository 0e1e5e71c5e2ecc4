"""Resolves entity, field, relation and column names, and spells them in corrections.

A name shaped like a symbol is one, unless it is quoted or the scope has no symbols of
that kind: in a client's program, `p95` is just a field.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from ...errors import ProgramError
from ...ir.graph import alternatives, resolve, with_null
from ...ir.json_types import innermost, kinds_of, part_type
from ..errors import (
    Advice,
    Risk,
    Span,
    advice,
    fault,
    listed,
    nearest,
    shown,
    suggestion,
)
from ..limits import MAX_PATH
from ..scope import EntityId, Scope
from ..spelling import is_symbol, write_method, write_name
from ..surface import Surface
from ..syntax import nodes as n
from ..syntax.nodes import Name, Pair
from .rows import Column, Lookup, Rows, field_column
from .types import is_open

if TYPE_CHECKING:
    from ...ir.capabilities import Capability
    from ...ir.catalog import Link, Relation
    from ...ir.types import RefType, Types, ValueType

T = TypeVar("T")


def looks_like(name: Name, letters: str) -> bool:
    return not name.quoted and is_symbol(name.text, letters)


def symbol(name: Name, letter: str, table: Mapping[str, T]) -> T | None:
    """What the name stands for in `table`, or None if it is not a symbol."""
    if not (looks_like(name, letter) and table):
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


def resolve_column(names: Names, rows: Rows, path: n.Path) -> tuple[str, Column]:
    """The name that the path gives a column, and that column. Nothing is read yet."""
    span = path[0].span.to(path[-1].span)
    if len(path) > MAX_PATH:
        message = f"This path has more than {MAX_PATH} names."
        raise fault("program_shape", span, message)
    if rows.surface and looks_like(path[0], "r"):
        find_relation(names, rows.surface, path[0])  # Refuses another entity's symbol.
    wires = [_wire(names, rows, name) for name in path]
    length, column = _longest(rows, wires)
    surface, rest = rows.surface, path[length:]
    if column and surface and not column.lookup:
        # A field that the program names is read if it has to be.
        field = field_column(surface, column.path[0], _obtainable(rows, column))
        column = column._replace(always=field.always and len(column.path) == 1)
    if column and (not rest or _has_parts(column.type)):
        column = _inside(column, wires[length:], rest, names.types(rows.catalog))
    elif surface and (relation := find_path_relation(names, surface, path[0])):
        hidden = relation["source"] == "field" and not rows.column(relation["name"])
        if column is None and (hidden or (len(path) == 1 and not _is(relation, wires))):
            raise unknown_column(names, rows, path[0])
        held = _held_key(names, rows, relation, wires)
        column = held or _through(names, surface, relation, path, wires)
    elif column:
        raise _no_way(names, column, path[length - 1], surface is None)
    else:
        raise unknown_column(names, rows, path[0])
    name, written = ".".join(wires), ".".join(name.text for name in path)
    symbols = column.symbols if written == name else written
    return name, column._replace(span=span, symbols=symbols)


def leading_column(names: Names, rows: Rows, path: n.Path) -> Column | None:
    """The column of these rows that the path starts with, if there is one."""
    return _longest(rows, [_wire(names, rows, name) for name in path[:MAX_PATH]])[1]


def _is(relation: Relation, wires: list[str]) -> bool:
    return relation["name"] == wires[0]


def _wire(names: Names, rows: Rows, name: n.Name) -> str:
    """The program may give a column of its own a name that looks like a symbol."""
    if rows.surface is None and rows.named and name.text in rows.named:
        return name.text
    relation = None if name.quoted else names.scope.symbols.relations.get(name.text)
    return relation[2] if relation else names.wire(name)


def _longest(rows: Rows, wires: list[str]) -> tuple[int, Column | None]:
    """The column that the most leading names spell, as in `author.name`, and how many."""
    for length in range(len(wires) if rows.named else 1, 0, -1):
        if column := rows.column(".".join(wires[:length])):
            return length, column
    return 0, None


def _obtainable(rows: Rows, column: Column) -> frozenset[str]:
    return frozenset(column.path[:1]) if rows.lacks(column) else rows.present


def _has_parts(type: ValueType | None) -> bool:
    """Whether a path may go on into a column."""
    return type is None or is_open(innermost(type))


def _inside(column: Column, keys: list[str], path: n.Path, types: Types) -> Column:
    """The column that `keys`, which `path` spells, lead to within a column of JSON."""
    for key, name in zip(keys, path, strict=True):
        column = column.elements(types)
        outer = column.declared or column.type
        allowed = kinds_of(outer, types) or {"object"}
        if allowed.isdisjoint(("object", "array")) or not is_open(outer):
            message = (
                f"{shown(column.path[-1])} holds plain values, "
                f"which have no member {shown(key)}."
            )
            raise fault("not_navigable", name.span, message, "End the path there.")
        # A misspelt member is null in every row, so a test of it would find nothing.
        if (
            (known := _only_members(outer, types))
            and key not in known
            and not name.quoted
        ):
            message = (
                f"{shown(column.path[-1])} declares no member {shown(key)}. "
                "Quote the name if the API sends it anyway."
            )
            raise fault("unknown_field", name.span, message, suggestion(key, known))
        column = column._replace(
            path=(*column.path, key),
            type=None,
            always=False,
            symbols=None,
            declared=part_type(outer, key, types),
        )
    return column


def _only_members(type: ValueType | None, types: Types) -> list[str]:
    """The members that a type declares. There are none if it invites others."""
    names: list[str] = []
    for alternative in alternatives(type, types) if type else ():
        each = resolve(alternative, types)
        if each["type"] == "object":
            if "extra" in each or "patterned" in each or not each["members"]:
                return []
            names += (member["path"][0] for member in each["members"])
        elif each["type"] in ("json", "map", "array", "tuple"):
            return []
    return list(dict.fromkeys(names))


def _held_key(
    names: Names, rows: Rows, relation: Relation, wires: list[str]
) -> Column | None:
    """For `author.login`, the reference itself, if the session cannot read its target."""
    entity, column = (rows.catalog, relation["target"]), rows.column(relation["name"])
    if column is None or relation["source"] != "field" or names.scope.exposes(entity):
        return None
    target = names.scope.surface(entity)
    is_key = wires[1:] == target.entity["key"] and len(wires) == 2
    if not is_key or relation["cardinality"] == "many":
        return None
    return column._replace(type=target.field_type(wires[1]))


def _through(
    names: Names, surface: Surface, relation: Relation, path: n.Path, wires: list[str]
) -> Column:
    """The field at the end of the links that `relation` starts."""
    followed: list[str] = []
    many = False
    while True:
        at = len(followed)
        many |= relation["cardinality"] == "many"
        provided = relation_fields(surface, relation)
        surface = relation_target(names, surface, relation, path[at].span)
        followed.append(relation["name"])
        fields, rest = surface.entity["fields"], path[at + 1 :]
        # A path that ends at a relation gives the key, as a reference field does.
        if not rest:
            require_key(surface, path[at].span, "Name one of their fields.")
        name = wires[at + 1] if rest else surface.entity["id_field"]
        if name in fields and (len(rest) <= 1 or _has_parts(surface.field_type(name))):
            break
        onward = find_path_relation(names, surface, rest[0])
        if onward and (len(rest) > 1 or _is(onward, wires[at + 1 :])):
            relation = onward
        elif name in fields:
            raise _no_way(names, field_column(surface, name, provided), rest[0], False)
        else:
            raise names.unknown("unknown_field", rest[0], surface.name, "field", fields)
    known = name in provided or name in surface.identity
    lookup = Lookup(
        tuple(followed), None if known else surface.get_providing(name), name, many
    )
    type = surface.field_type(name) if rest else reference_to(surface)
    column = Column((".".join(wires[: at + 2]),), type, False, lookup=lookup)
    if many:
        each: ValueType = {"type": "array", "items": with_null(type)}
        column = column._replace(type=each, always=True, declared=type, lists=(1,))
    return _inside(column, wires[at + 2 :], path[at + 2 :], surface.catalog["types"])


def _no_way(names: Names, column: Column, name: n.Name, derived: bool) -> ProgramError:
    if derived and column.type and column.type["type"] == "ref":
        return no_identity(name)
    message = f"{shown(names.wire(name))} is a plain value, which has no fields."
    return fault("not_navigable", name.span, message, "End the path there.")


def no_identity(name: n.Name) -> ProgramError:
    return fault(
        "not_navigable",
        name.span,
        f"These rows belong to no entity, so {shown(name.text)} leads nowhere from them.",
        "Take this step before grouping, deriving or rendering.",
    )


def no_member(names: Names, rows: Rows, name: n.Name, bare: bool) -> ProgramError:
    """The error for a step after a dot on rows that have no identity."""
    wire, columns = _wire(names, rows, name), (rows.named or {}) if bare else {}
    if rows.cardinality == "none":
        message = f"This write gives no row for {shown(name.text)} to start from."
        return fault(
            "not_navigable", name.span, message, "Start from the entity again."
        )
    if wire not in columns:
        slip = nearest(wire, columns) is not None
        return unknown_column(names, rows, name) if slip else no_identity(name)
    return fault(
        "not_navigable",
        name.span,
        f"{shown(wire)} is a column of rows that belong to no entity, and not a link.",
        f"Write `[{names.write(wire)}]` to select it.",
    )


def unknown_column(names: Names, rows: Rows, name: n.Name) -> ProgramError:
    wire, known = names.wire(name), rows.columns() or {}
    meaningless = wire == name.text and wire not in names.scope.symbols.relations
    if meaningless and looks_like(name, "pr"):
        return unknown_symbol(name)
    if rows.cardinality == "none":
        message = f"This write gives no rows, so there is no column {shown(wire)}."
        return fault("unknown_field", name.span, message, "Read the row afterwards.")
    if rows.surface and rows.named is None:
        for field in rows.surface.entity["fields"].values():
            if wire in (field["code_name"], *field["path"][-1:]):
                text = names.write(field["name"])
                message = f"{shown(rows.surface.name)} has no field {shown(wire)}."
                offer = advice(f"Did you mean {shown(text)}?", text, risk=Risk.GUESS)
                return fault("unknown_field", name.span, message, offer)
        return names.unknown("unknown_field", name, rows.surface.name, "field", known)
    if rows.surface and wire in rows.surface.entity["fields"]:
        message = f"An earlier projection dropped {shown(wire)}."
        sentence = f"Add `{names.write(wire)}` to it, or put it after this step."
        correction = advice(sentence).having(dropped=wire)
        return fault("unknown_field", name.span, message, correction)
    message = f"These rows have no column {shown(wire)}."
    return fault(
        "unknown_field", name.span, message, suggestion(wire, known, names.write)
    )
