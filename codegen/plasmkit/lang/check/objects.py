"""Checks an object against an `input_type`'s members, and picks the variant of a union."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from ...errors import ProgramError
from ...ir.json_types import input_members, input_variants
from ...values.text import text
from ..errors import Span, advice, fault, listed, shown
from ..syntax import nodes as n
from .draft import PlanDraft
from .names import Names
from .references import resolve_literal
from .rows import Slot, constant, object_of

if TYPE_CHECKING:
    from ...ir.plan import Value
    from ...ir.types import Member, ObjectType, ValueType, Variant

    Placed = list[tuple[Sequence[str], Value]]

_MISMATCH_CODES = (
    "type_mismatch",
    "missing_argument",
    "unknown_argument",
    "unquoted_text",
    "bad_identity",
    "ambiguous_name",
)
"""The faults that another variant might not have."""


class Typer(Protocol):
    """Checks the values of members, which may be objects in turn. See `ValueChecker`."""

    draft: PlanDraft
    names: Names

    def value(self, expr: n.Expr, type: ValueType, slot: Slot) -> Value: ...
    def json(self, expr: n.Expr, slot: Slot) -> Value: ...
    def trial(self) -> Typer: ...
    def mismatch(
        self, expr: n.Expr, type: ValueType, slot: Slot, correction: str | None
    ) -> ProgramError: ...


def lower_object(typer: Typer, expr: n.Object, type: ObjectType, slot: Slot) -> Value:
    given = typer.names.pairs(expr.pairs)
    passed: dict[str, n.Pair] = {}
    if type["open"]:
        declared = {member["name"] for member in type["members"]}
        passed = {k: given.pop(k) for k in list(given) if k not in declared}
    placed = _members(typer, given, type["members"], slot.name, expr.span)
    placed += [
        ([k], typer.json(pair.value, Slot(k, False))) for k, pair in passed.items()
    ]
    return _nest(placed, expr.span)


def lower_union(
    typer: Typer, expr: n.Object | n.Constructor, type: ValueType, slot: Slot
) -> Value:
    """The variant that the constructor names, or the tag, or else the one that fits."""
    given = typer.names.pairs(expr.pairs)
    variants = input_variants(type)
    if isinstance(expr, n.Constructor):
        found = [v for v in variants if v.get("constructor") == expr.symbol.text]
    elif tagged := [v for v in variants if _is_tagged(typer, v, given)]:
        found = tagged
    else:
        found = [v for v in variants if _fits(typer, v, given, expr.span)]
        # With no fit, a sole variant that has these names can say what is wrong.
        near = [v for v in variants if given.keys() <= _names(v)]
        found = found or (near if len(near) == 1 else [])
    if len(found) == 1:
        return _variant(typer, found[0], given, expr.span)
    forms = " or ".join(f"`{_form(typer, v)}`" for v in found or variants)
    if found:
        names = listed(variant["name"] for variant in found)
        message = f"This fits several variants of {shown(slot.name)}: {names}."
        raise fault("ambiguous_name", expr.span, message, f"Write {forms}.")
    raise typer.mismatch(expr, type, slot, f"Write {forms}.")


def variant_member_names(type: ValueType) -> set[str]:
    """Every name that some variant has, its tag's included."""
    return {name for v in input_variants(type) for name in (v["tag_field"], *_names(v))}


def _names(variant: Variant) -> set[str]:
    return {member["name"] for member in input_members(variant)}


def _is_tagged(typer: Typer, variant: Variant, given: Mapping[str, n.Pair]) -> bool:
    pair = given.get(variant["tag_field"])
    tag = pair and resolve_literal(typer.draft, pair.value)
    return isinstance(tag, n.Scalar) and tag.text == text(variant["tags"][0])


def _fits(typer: Typer, variant: Variant, given: dict[str, n.Pair], at: Span) -> bool:
    if not given.keys() <= _names(variant):
        return False
    try:
        _variant(typer.trial(), variant, given, at)
    except ProgramError as error:
        if error.code not in _MISMATCH_CODES:
            raise
        return False
    return True


def _form(typer: Typer, variant: Variant) -> str:
    needs = [member["name"] for member in input_members(variant) if member["required"]]
    pairs = typer.names.write_pairs(needs)
    if variant.get("constructor"):
        return f"{variant['constructor']}{{{pairs}}}"
    tag = f'{typer.names.write(variant["tag_field"])}="{text(variant["tags"][0])}"'
    return f"{{{tag}, {pairs}}}" if pairs else f"{{{tag}}}"


def _variant(
    typer: Typer, variant: Variant, given: Mapping[str, n.Pair], at: Span
) -> Value:
    field = variant["tag_field"]
    if _is_tagged(typer, variant, given):
        given = {name: pair for name, pair in given.items() if name != field}
    members = [m for m in input_members(variant) if m["path"] != [field]]
    tag: Placed = [([field], constant(variant["tags"][0]))]
    return _nest(tag + _members(typer, given, members, variant["name"], at), at)


def _members(
    typer: Typer,
    given: Mapping[str, n.Pair],
    members: Sequence[Member],
    owner: str,
    at: Span,
) -> Placed:
    """Each given member with its path, in declared order."""
    declared = {member["name"]: member for member in members}
    for name, pair in given.items():
        if name not in declared:
            raise typer.names.unknown(
                "unknown_argument", pair.name, owner, "member", declared
            )
    if missing := [k for k, m in declared.items() if m["required"] and k not in given]:
        raise fault(
            "missing_argument",
            at,
            f"{shown(owner)} needs {listed(missing)}.",
            advice(f"Add `{typer.names.write_pairs(missing)}`.").having(
                missing=missing
            ),
        )
    return [
        (member["path"], _member(typer, member, given[name].value))
        for name, member in declared.items()
        if name in given
    ]


def _member(typer: Typer, member: Member, expr: n.Expr) -> Value:
    value = typer.value(expr, member["type"], Slot(member["name"], member["required"]))
    if (key := member["element_key"]) is None:
        return value
    if value["kind"] != "constant":
        return {"kind": "wrapped", "value": value, "key": key}
    if not isinstance(value["value"], list):
        return value
    return constant([{key: element} for element in value["value"]])


def _nest(placed: Placed, at: Span) -> Value:
    groups: dict[str, Placed] = {}
    for path, value in placed:
        groups.setdefault(path[0], []).append((path[1:], value))
    members = {}
    for name, group in groups.items():
        if all(rest for rest, _ in group):
            members[name] = inner = _nest(group, at)
            if inner["kind"] == "object":
                inner["implied"] = True
        elif len(group) == 1:
            members[name] = group[0][1]
        else:
            message = f"Two of these members are both sent as {shown(name)}."
            raise fault("duplicate_argument", at, message)
    return object_of(members)
