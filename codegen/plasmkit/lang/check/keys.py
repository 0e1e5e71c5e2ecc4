"""Identities: the keys of rows, as receivers and as the values of references."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..faults import Span, fault, listed, shown
from ..surface import Surface
from ..syntax import nodes as n
from . import references
from .compose import at, constant, converted, is_null, object_of
from .draft import Draft
from .slot import Slot

if TYPE_CHECKING:
    from ...ir.capabilities import Key, KeyPart
    from ...ir.plan_values import Value
    from ...ir.types import RefType
    from .typer import Typer


def require_key(surface: Surface, span: Span, correction: str | None = None) -> None:
    if not surface.entity["key"]:
        message = f"Rows of {shown(surface.name)} have no key."
        raise fault("bad_identity", span, message, correction)


def parts_of(draft: Draft, surface: Surface, identity: n.Identity) -> dict[str, n.Expr]:
    """What is written for each part of the key: all of them, once, and nothing else."""
    require_key(surface, identity.span, "Leave out the round brackets.")
    names, key = draft.names, surface.entity["key"]
    row = identity.key and references.row_key(draft, identity.key)
    if row and row.entity == surface.id:
        return row_parts(surface, row)
    if identity.key is not None and len(key) == 1:
        return {key[0]: identity.key}
    given = names.pairs(identity.pairs, "bad_identity")
    if given.keys() == set(key):
        return {name: given[name].value for name in key}
    strays = (pair.name.span for name, pair in given.items() if name not in key)
    raise fault(
        "bad_identity",
        next(strays, identity.span),
        f"The key of {shown(surface.name)} is {listed(key)}.",
        f"Write `{names.write_identity(surface)}`.",
    )


def row_parts(surface: Surface, row: n.RowKey) -> dict[str, n.Expr]:
    return {part: row._replace(part=part) for part in surface.entity["key"]}


def written(entity: n.Name, parts: Mapping[str, n.Expr]) -> n.EntityKey:
    """A receiver as a value."""
    pairs = tuple(n.Pair(n.Name(k, True, v.span), v) for k, v in parts.items())
    return n.EntityKey(entity, n.Identity(None, pairs, entity.span), entity.span)


def identity(row: n.RowKey) -> Value:
    return {"kind": "identity", "node": row.node, "part": row.part, "at": at(row.span)}


def lower(typer: Typer, key: Key, parts: Mapping[str, n.Expr]) -> dict[str, Value]:
    return {p["name"]: key_part(typer, p, parts[p["name"]]) for p in key["parts"]}


def key_part(typer: Typer, part: KeyPart, expr: n.Expr) -> Value:
    """A row's own key is used as it came, even if the catalog has its type wrong."""
    if isinstance(expr, n.RowKey) and expr.part is not None:
        return identity(expr)
    return lower_part(typer, part, expr)


def lower_part(typer: Typer, part: KeyPart, expr: n.Expr) -> Value:
    value = typer.value(
        expr, part["type"], Slot(part["name"], words=True, nullable=False)
    )
    if is_null(value):
        raise fault(
            "bad_identity", expr.span, "A key cannot be null.", "Give its value."
        )
    return value


def reference_to(surface: Surface) -> RefType:
    """The type of a reference to a row of this entity."""
    entity = surface.entity
    whole = entity["fields"][entity["id_field"]]["type"]["type"] == "integer"
    return {
        "type": "ref",
        "target": surface.name,
        "scalar": "integer" if whole else "string",
        "parts": entity["key"] if len(entity["key"]) > 1 else [],
    }


def entity_key(typer: Typer, expr: n.EntityKey, type: RefType, slot: Slot) -> Value:
    """`Entity(...)` where a reference belongs."""
    surface = typer.names.entity(expr.entity)
    if surface.id != (typer.catalog, type["target"]):
        raise typer.mismatch(expr, type, slot, given=f"a row of `{surface.name}`")
    parts = parts_of(typer.draft, surface, expr.identity)
    return reference(typer, surface, parts, type, slot, expr.span)


def reference(
    typer: Typer,
    target: Surface,
    parts: Mapping[str, n.Expr],
    type: RefType,
    slot: Slot,
    span: Span,
) -> Value:
    """The reference to the row of `target` that has this key."""
    first = next(iter(parts.values()))
    if isinstance(first, n.RowKey):
        return typer.value(first._replace(part=None), type, slot)
    key = lower(typer, target.key, parts)
    if not type["parts"]:
        [value] = key.values()
        return value if type["scalar"] == "integer" else _text(value, span)
    whole = object_of({name: _text(part, span) for name, part in key.items()})
    return whole if slot.spread else converted(whole, None, type, slot, span)


def _text(part: Value, span: Span) -> Value:
    if part["kind"] != "constant":
        return part
    from ...values.text import text

    if isinstance(part["value"], dict | list):
        raise fault("bad_identity", span, "A key cannot be a list or an object.")
    return constant(text(part["value"]))


def compound(typer: Typer, expr: n.Expr, type: RefType, slot: Slot) -> Value:
    """A reference to a compound key, written without naming the entity."""
    target = typer.surface(type["target"])
    parts = split(typer.draft, target, expr)
    if parts is None:
        raise typer.mismatch(expr, type, slot)
    return reference(typer, target, parts, type, slot, expr.span)


def split(draft: Draft, target: Surface, expr: n.Expr) -> dict[str, n.Expr] | None:
    """The parts of the key, from `Entity(...)`, a row, an object of them, or `"a/b"`."""
    key = target.entity["key"]
    if (row := references.row_key(draft, expr)) and row.entity == target.id:
        return row_parts(target, row)
    match expr := references.literal(draft, expr):
        case n.EntityKey() if draft.names.entity(expr.entity).id == target.id:
            return parts_of(draft, target, expr.identity)
        case n.Object() if len(key) > 1:
            return parts_of(draft, target, n.Identity(None, expr.pairs, expr.span))
        case n.Text() if len(key) == 2:
            first, _, second = map(str.strip, expr.text.partition("/"))
            if first and second:
                halves = n.Text(first, expr.span), n.Text(second, expr.span)
                return dict(zip(key, halves, strict=True))
    return None
