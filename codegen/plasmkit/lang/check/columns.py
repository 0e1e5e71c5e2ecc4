"""Resolves a path to a column: a field, a member inside JSON, or a related row's field."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.graph import alternatives, resolve, with_null
from ...ir.json_types import innermost, kinds_of, part_type
from ..errors import (
    Risk,
    advice,
    fault,
    nearest,
    shown,
    suggestion,
)
from ..limits import MAX_PATH
from ..surface import Surface
from ..syntax import nodes as n
from .names import (
    Names,
    find_path_relation,
    find_relation,
    looks_like,
    reference_to,
    relation_fields,
    relation_target,
    require_key,
    unknown_symbol,
)
from .rows import Column, Lookup, Rows, field_column
from .types import is_open

if TYPE_CHECKING:
    from ...ir.catalog import Relation
    from ...ir.types import Types, ValueType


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
        column = _inside(names, column, wires[length:], rest, names.types(rows.catalog))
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


def _inside(
    names: Names, column: Column, keys: list[str], path: n.Path, types: Types
) -> Column:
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
            and not (name.quoted or names.scope.unlisted_members)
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
    types = surface.catalog["types"]
    return _inside(names, column, wires[at + 2 :], path[at + 2 :], types)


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
