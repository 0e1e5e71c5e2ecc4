"""Checks a value against its expected type, and lowers it to a plan value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.json_types import (
    inlined,
    innermost,
    input_members,
    input_variants,
    is_document,
)
from ...values.text import text
from ..errors import Risk, Span, advice, fault, listed, shown
from ..surface import Surface
from ..syntax import nodes as n
from ..syntax.values import unquoted
from .arithmetic import as_written
from .draft import Holes, PlanDraft
from .names import reference_to, require_key
from .references import resolve_literal, resolve_reference, row_key
from .rows import (
    RuntimeValue,
    SizeEstimate,
    Slot,
    at,
    constant,
    converted,
    is_null,
    list_of,
    object_of,
)
from .types import (
    JSON,
    is_bounded,
    is_uuid,
    lower_scalar,
    may_fit,
    takes_objects,
    type_noun,
)

if TYPE_CHECKING:
    from ...ir.capabilities import Key, KeyPart
    from ...ir.plan import Value
    from ...ir.types import ArrayType, RefType, ValueType


class ValueChecker:
    """Checks and lowers values against the types of the catalog whose id is `catalog`."""

    def __init__(self, draft: PlanDraft, catalog: str) -> None:
        self.draft = draft
        self.names = draft.names
        self.holes = draft.holes
        self.catalog = catalog
        self.types = self.names.types(catalog)
        self._trying = False

    def trial(self) -> ValueChecker:
        """A copy that records no holes, for testing whether a value fits a variant."""
        typer = copy(self)
        typer.holes = Holes(self.holes.allowed)
        typer._trying = True
        return typer

    def surface(self, entity: str) -> Surface:
        return self.names.scope.surface((self.catalog, entity))

    def value(self, expr: n.Expr, type: ValueType, slot: Slot) -> Value:
        type = inlined(type, self.types)
        expr = as_written(expr, type, slot)
        if isinstance(expr, n.Apply) and len(expr.arguments) == 1:
            name, [key], span = expr
            if self.names.scope.entities_named(name.text):
                expr = n.EntityKey(name, n.Identity(key, (), span), span)
        if (literal := resolve_literal(self.draft, expr)) is not expr:
            assert isinstance(literal, n.Scalar)
            self.draft.copy(SizeEstimate(len(literal.text)), expr.span)
        if isinstance(literal, n.Formula) and literal.word and type["type"] == "array":
            literal = n.List((literal,), literal.span)
        if isinstance(literal, n.Computed | n.RowKey):
            return self._found(literal, type, slot)
        match literal:
            case n.Hole():
                return self.holes.use(literal, type, slot)
            case n.Keyword("null"):
                return constant(None)
        if type["type"] == "array" and not is_document(type):
            value = self._array(literal, type, slot)
            rules = type.get("constraints", {}).keys() - {"min_length", "max_length"}
            needs_check = bool(rules)
        else:
            value = self._literal(literal, type, slot)
            is_leaf = isinstance(literal, n.Scalar) or is_document(type)
            needs_check = is_leaf and is_bounded(type)
        if type["type"] == "date" and not is_document(type):
            type = {**type, "verbatim": False}  # This text is ours, not the caller's.
        if needs_check:
            return converted(value, type, type, slot, expr.span)
        return value

    def json(self, expr: n.Expr, slot: Slot) -> Value:
        """A value inside JSON, where no type says what to make of it."""
        match expr:
            case n.Object():
                pairs = self.names.pairs(expr.pairs)
                return object_of(
                    {k: self.json(p.value, Slot(k)) for k, p in pairs.items()}
                )
            case n.List():
                return list_of(
                    [self.json(item, Slot(slot.name)) for item in expr.items]
                )
            case n.EntityKey():
                surface = self.names.entity(expr.entity)
                typer = copy(self)
                typer.catalog, typer.types = surface.id[0], surface.catalog["types"]
                type = reference_to(surface)
                return _lower_entity_key(typer, expr, type, slot._replace(spread=True))
            case n.Hole():
                return self.holes.use(expr, JSON, slot)
        if isinstance(expr, n.Computed):
            return resolve_reference(
                self.draft, expr, self.catalog, None, self.holes
            ).value
        return self.value(expr, {"type": "scalar"}, slot)

    def _found(
        self,
        expr: n.Computed | n.RowKey,
        type: ValueType,
        slot: Slot,
    ) -> Value:
        """Lowers a value from rows. Its type is checked now, and the value at run time."""
        element = type["items"] if type["type"] == "array" else type
        key, is_ref = row_key(self.draft, expr), element["type"] == "ref"
        if isinstance(expr, n.RowKey) and not (expr.part is None and is_ref):
            surface = self.names.scope.surface(expr.entity)
            part = surface.entity["id_field"] if expr.part is None else expr.part
            value = _identity_value(expr._replace(part=part))
            found = RuntimeValue(value, surface.field_type(part), True)
        elif key and element["type"] == "ref":
            if key.entity != (self.catalog, element["target"]):
                raise self.mismatch(
                    expr, type, slot, given=f"a row of `{key.entity[1]}`"
                )
            found = RuntimeValue(_identity_value(key), None, True)
        else:
            assert not isinstance(expr, n.RowKey), "a whole key goes to a reference"
            found = resolve_reference(
                self.draft, expr, self.catalog, element, self.holes
            )
            self._require_fit(expr, found, type, slot)
        slot = slot._replace(nullable=slot.nullable and not slot.selects)
        if isinstance(expr, n.Formula | n.Apply) and type["type"] == "date":
            type = {**type, "verbatim": False}  # This text is ours, not a row's.
        return converted(found.value, found.type, type, slot, expr.span)

    def _require_fit(
        self, expr: n.Expr, found: RuntimeValue, type: ValueType, slot: Slot
    ) -> None:
        if found.members is not None and not takes_objects(type):
            assert isinstance(expr, n.Reference), "text has no members"
            fit = (k for k, c in found.members.items() if may_fit(c.type, type))
            name = slot.name if slot.name in found.members else next(fit, None)
            path = name and f"{expr.root.text}.{self.names.write(name)}"
            risk = Risk.SAME if len(found.members) == 1 else Risk.GUESS
            correction = path and advice(
                f"Name one of its columns, as in `{path}`.", path, risk=risk
            )
            raise self.mismatch(expr, type, slot, correction, "a whole row")
        is_rows = found.type and innermost(found.type)["type"] == "object"
        if is_rows and isinstance(expr, n.Subquery) and not takes_objects(type):
            ending = "End the steps with a column, as in `.aggregate(n=count).n`."
            raise self.mismatch(expr, type, slot, ending, "whole rows")
        if found.type and not may_fit(found.type, type):
            form = None if type["type"] == "ref" else "Use a column of that type."
            raise self.mismatch(expr, type, slot, form, type_noun(found.type))

    def _array(self, expr: n.Expr, type: ArrayType, slot: Slot) -> Value:
        if isinstance(expr, n.Members):
            return self._members(expr, type, slot)
        inner = Slot(slot.name, words=slot.words, selects=slot.selects)
        items = [self.value(item, type["items"], inner) for item in n.elements(expr)]
        _require_length(len(items), type, slot, expr.span)
        return list_of(items)

    def _members(self, expr: n.Members, type: ArrayType, slot: Slot) -> Value:
        """Each predicate gives a list, so that an unset hole drops only its own."""
        plain: ArrayType = {"type": "array", "items": type["items"]}
        lists = []
        for predicate in expr.predicates:
            given = predicate.value
            if predicate.operator == "~" and isinstance(given, n.Hole):
                member = self.holes.use(given, type["items"], slot)
                lists.append(converted(member, type["items"], plain, slot, given.span))
            else:
                lists.append(self.value(given, plain, slot))
        known = [each["value"] or [] for each in lists if each["kind"] == "constant"]
        if len(known) == len(lists):
            _require_length(sum(map(len, known)), type, slot, expr.span)
            return constant([member for members in known for member in members])
        return {"kind": "list", "items": lists, "flatten": True}

    def _literal(self, expr: n.Expr, type: ValueType, slot: Slot) -> Value:
        if is_document(type) and isinstance(expr, n.Object | n.List):
            return self.json(expr, slot)
        if type["type"] == "object" and isinstance(expr, n.Object):
            return _lower_object(self, expr, type, slot)
        is_input = type["type"] == "union" and not is_document(type)
        if is_input and isinstance(expr, n.Object | n.Constructor):
            return _lower_union(self, expr, type, slot)
        if type["type"] == "ref" and isinstance(expr, n.EntityKey):
            return _lower_entity_key(self, expr, type, slot)
        if isinstance(expr, n.Word) and not (slot.words or _takes(type, expr)):
            raise unquoted(expr, () if self._trying else self.draft.labels)
        if type["type"] == "ref" and type["parts"]:
            return _lower_compound_key(self, expr, type, slot)
        if not isinstance(expr, n.Scalar):
            raise self.mismatch(expr, type, slot)
        try:
            return lower_scalar(expr, type, self.types)
        except ValueError as error:
            raise self.mismatch(
                expr, type, slot, next(iter(error.args), None)
            ) from None

    def mismatch(
        self,
        expr: n.Expr,
        type: ValueType,
        slot: Slot,
        correction: str | None = None,
        given: str | None = None,
    ) -> ProgramError:
        if type["type"] == "ref" and not correction:
            form = self.names.write_identity(self.surface(type["target"]))
            correction = f"Write `{form}`."
        if isinstance(expr, n.Scalar):
            given = shown(expr.text)
        instead = f", not {given}" if given else ""
        message = f"{shown(slot.name)} takes {type_noun(type)}{instead}."
        return fault("type_mismatch", expr.span, message, correction)


def _require_length(length: int, type: ArrayType, slot: Slot, span: Span) -> None:
    bounds = type.get("constraints", {})
    least, most = bounds.get("min_length", 0), bounds.get("max_length", length)
    if not least <= length <= most:
        bound = f"at least {least}" if length < least else f"at most {most}"
        message = f"{shown(slot.name)} takes a list of {bound}, not {length}."
        change = (
            f"Add {least - length}." if length < least else f"Remove {length - most}."
        )
        raise fault("type_mismatch", span, message, change)


def _takes(type: ValueType, word: n.Word) -> bool:
    """Whether the word could be meant for this type, and is not just a mistyped label."""
    if type["type"] in ("uuid", "ref"):
        return is_uuid(word.text)
    return type["type"] in ("select", "date")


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


def _identity_value(row: n.RowKey) -> Value:
    return {"kind": "identity", "node": row.node, "part": row.part, "at": at(row.span)}


def lower_key(
    typer: ValueChecker, key: Key, parts: Mapping[str, n.Expr]
) -> dict[str, Value]:
    return {p["name"]: key_part(typer, p, parts[p["name"]]) for p in key["parts"]}


def key_part(typer: ValueChecker, part: KeyPart, expr: n.Expr) -> Value:
    """A row's own key is used as it came, even if the catalog has its type wrong."""
    if isinstance(expr, n.RowKey) and expr.part is not None:
        return _identity_value(expr)
    return lower_key_part(typer, part, expr)


def lower_key_part(typer: ValueChecker, part: KeyPart, expr: n.Expr) -> Value:
    slot = Slot(part["name"], words=True, nullable=False)
    value = typer.value(expr, part.get("accepts", part["type"]), slot)
    if is_null(value):
        raise fault(
            "bad_identity", expr.span, "A key cannot be null.", "Give its value."
        )
    return value


def _lower_entity_key(
    typer: ValueChecker, expr: n.EntityKey, type: RefType, slot: Slot
) -> Value:
    """`Entity(...)` where a reference belongs."""
    surface = typer.names.entity(expr.entity)
    if surface.id != (typer.catalog, type["target"]):
        raise typer.mismatch(expr, type, slot, given=f"a row of `{surface.name}`")
    parts = key_parts(typer.draft, surface, expr.identity)
    return lower_reference(typer, surface, parts, type, slot, expr.span)


def lower_reference(
    typer: ValueChecker,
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
    key = lower_key(typer, target.key, parts)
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


def _lower_compound_key(
    typer: ValueChecker, expr: n.Expr, type: RefType, slot: Slot
) -> Value:
    """A reference to a compound key, written without naming the entity."""
    target = typer.surface(type["target"])
    parts = split_key(typer.draft, target, expr)
    if parts is None:
        raise typer.mismatch(expr, type, slot)
    return lower_reference(typer, target, parts, type, slot, expr.span)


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


if TYPE_CHECKING:
    from ...ir.plan import Value
    from ...ir.types import Member, ObjectType, Variant

    pass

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


def _lower_object(
    typer: ValueChecker, expr: n.Object, type: ObjectType, slot: Slot
) -> Value:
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


def _lower_union(
    typer: ValueChecker, expr: n.Object | n.Constructor, type: ValueType, slot: Slot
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


def _is_tagged(
    typer: ValueChecker, variant: Variant, given: Mapping[str, n.Pair]
) -> bool:
    pair = given.get(variant["tag_field"])
    tag = pair and resolve_literal(typer.draft, pair.value)
    return isinstance(tag, n.Scalar) and tag.text == text(variant["tags"][0])


def _fits(
    typer: ValueChecker, variant: Variant, given: dict[str, n.Pair], at: Span
) -> bool:
    if not given.keys() <= _names(variant):
        return False
    try:
        _variant(typer.trial(), variant, given, at)
    except ProgramError as error:
        if error.code not in _MISMATCH_CODES:
            raise
        return False
    return True


def _form(typer: ValueChecker, variant: Variant) -> str:
    needs = [member["name"] for member in input_members(variant) if member["required"]]
    pairs = typer.names.write_pairs(needs)
    if variant.get("constructor"):
        return f"{variant['constructor']}{{{pairs}}}"
    tag = f'{typer.names.write(variant["tag_field"])}="{text(variant["tags"][0])}"'
    return f"{{{tag}, {pairs}}}" if pairs else f"{{{tag}}}"


def _variant(
    typer: ValueChecker, variant: Variant, given: Mapping[str, n.Pair], at: Span
) -> Value:
    field = variant["tag_field"]
    if _is_tagged(typer, variant, given):
        given = {name: pair for name, pair in given.items() if name != field}
    members = [m for m in input_members(variant) if m["path"] != [field]]
    tag: Placed = [([field], constant(variant["tags"][0]))]
    return _nest(tag + _members(typer, given, members, variant["name"], at), at)


def _members(
    typer: ValueChecker,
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


def _member(typer: ValueChecker, member: Member, expr: n.Expr) -> Value:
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
