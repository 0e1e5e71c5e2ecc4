"""Identities: the keys of rows, as receivers and as the values of references."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..faults import Span, fault, listed, shown
from ..surface import Surface
from ..syntax import nodes as n
from .compose import constant, is_null, object_of
from .names import Names
from .slot import Slot

if TYPE_CHECKING:
    from ...ir.capabilities import Key, KeyPart
    from ...ir.plan_values import Value
    from ...ir.types import RefType
    from .typer import Typer


def parts_of(names: Names, surface: Surface, identity: n.Identity) -> dict[str, n.Expr]:
    """What is written for each part of the key: all of them, once, and nothing else."""
    key = surface.entity["key"]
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


def lower(typer: Typer, key: Key, parts: Mapping[str, n.Expr]) -> dict[str, Value]:
    return {p["name"]: lower_part(typer, p, parts[p["name"]]) for p in key["parts"]}


def lower_part(typer: Typer, part: KeyPart, expr: n.Expr) -> Value:
    value = typer.value(
        expr, part["type"], Slot(part["name"], words=True, nullable=False)
    )
    if is_null(value):
        raise fault("bad_identity", expr.span, "A key cannot be null.")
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
    if surface.id != (typer.catalog["id"], type["target"]):
        raise typer.mismatch(expr, type, slot)
    parts = parts_of(typer.names, surface, expr.identity)
    return reference(typer, surface, parts, type, expr.span)


def reference(
    typer: Typer, target: Surface, parts: Mapping[str, n.Expr], type: RefType, at: Span
) -> Value:
    """The reference to the row of `target` that has this key."""
    key = lower(typer, target.key, parts)
    if type["parts"]:
        return object_of({name: _text(part, at) for name, part in key.items()}, at)
    [value] = key.values()
    return value if type["scalar"] == "integer" else _text(value, at)


def _text(part: Value, at: Span) -> Value:
    if part["kind"] != "constant":
        return part
    from ...values.text import text

    if isinstance(part["value"], dict | list):
        raise fault("bad_identity", at, "A key cannot be a list or an object.")
    return constant(text(part["value"]))


def compound(typer: Typer, expr: n.Expr, type: RefType, slot: Slot) -> Value:
    """A reference to a compound key, written without naming the entity."""
    target = typer.names.scope.surface((typer.catalog["id"], type["target"]))
    parts = split(typer.names, target, expr)
    if parts is None:
        raise typer.mismatch(expr, type, slot)
    return reference(typer, target, parts, type, expr.span)


def split(names: Names, target: Surface, expr: n.Expr) -> dict[str, n.Expr] | None:
    """The parts of the key, if `expr` is `Entity(...)`, an object of them, or `"a/b"`."""
    key = target.entity["key"]
    match expr:
        case n.EntityKey() if names.entity(expr.entity).id == target.id:
            return parts_of(names, target, expr.identity)
        case n.Object() if len(key) > 1:
            return parts_of(names, target, n.Identity(None, expr.pairs, expr.span))
        case n.Text() if len(key) == 2:
            first, _, second = map(str.strip, expr.text.partition("/"))
            if first and second:
                halves = n.Text(first, expr.span), n.Text(second, expr.span)
                return dict(zip(key, halves, strict=True))
    return None
