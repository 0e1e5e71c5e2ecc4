"""Finds what a program gives for each part of a row's key, however it writes the key."""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import fault, listed, shown
from ..surface import Surface
from ..syntax import nodes as n
from .draft import PlanDraft
from .names import require_key
from .references import resolve_literal, row_key


def key_parts(
    draft: PlanDraft, surface: Surface, identity: n.Identity
) -> dict[str, n.Expr]:
    """What is written for each part of the key: all of them, once, and nothing else."""
    require_key(surface, identity.span, "Leave out the round brackets.")
    names, key = draft.names, surface.entity["key"]
    row = identity.key and row_key(draft, identity.key)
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


def key_as_value(entity: n.Name, parts: Mapping[str, n.Expr]) -> n.EntityKey:
    """A receiver as a value."""
    pairs = tuple(n.Pair(n.Name(k, True, v.span), v) for k, v in parts.items())
    return n.EntityKey(entity, n.Identity(None, pairs, entity.span), entity.span)


def split_key(
    draft: PlanDraft, target: Surface, expr: n.Expr
) -> dict[str, n.Expr] | None:
    """The parts of the key, from `Entity(...)`, a row, an object of them, or `"a/b"`."""
    key = target.entity["key"]
    if (row := row_key(draft, expr)) and row.entity == target.id:
        return row_parts(target, row)
    match expr := resolve_literal(draft, expr):
        case n.EntityKey() if draft.names.entity(expr.entity).id == target.id:
            return key_parts(draft, target, expr.identity)
        case n.Object() if len(key) > 1:
            return key_parts(draft, target, n.Identity(None, expr.pairs, expr.span))
        case n.Text() if len(key) == 2:
            first, _, second = map(str.strip, expr.text.partition("/"))
            if first and second:
                halves = n.Text(first, expr.span), n.Text(second, expr.span)
                return dict(zip(key, halves, strict=True))
    return None
