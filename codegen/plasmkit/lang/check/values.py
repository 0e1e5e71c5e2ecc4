"""Checks a value against its expected type, and lowers it to a plan value."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.json_types import inlined, innermost, is_document
from ...values.text import text
from ..errors import Risk, Span, advice, fault, shown
from ..surface import Surface
from ..syntax import nodes as n
from ..syntax.values import unquoted
from .arithmetic import as_written
from .draft import Holes, PlanDraft
from .keys import key_parts, split_key
from .names import reference_to
from .objects import lower_object, lower_union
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
        if isinstance(expr, n.Hole):
            return self.holes.use(expr, type, slot)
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
        if n.is_null(literal):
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
                return typer._entity_key(expr, type, slot._replace(spread=True))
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
            return lower_object(self, expr, type, slot)
        is_input = type["type"] == "union" and not is_document(type)
        if is_input and isinstance(expr, n.Object | n.Constructor):
            return lower_union(self, expr, type, slot)
        if type["type"] == "ref" and isinstance(expr, n.EntityKey):
            return self._entity_key(expr, type, slot)
        if isinstance(expr, n.Word) and not (slot.words or _takes(type, expr)):
            raise unquoted(expr, () if self._trying else self.draft.labels)
        if type["type"] == "ref" and type["parts"]:
            return self._compound_key(expr, type, slot)
        if not isinstance(expr, n.Scalar):
            raise self.mismatch(expr, type, slot)
        try:
            return lower_scalar(expr, type, self.types)
        except ValueError as error:
            raise self.mismatch(
                expr, type, slot, next(iter(error.args), None)
            ) from None

    def key(self, key: Key, parts: Mapping[str, n.Expr]) -> dict[str, Value]:
        return {p["name"]: self.key_part(p, parts[p["name"]]) for p in key["parts"]}

    def key_part(self, part: KeyPart, expr: n.Expr) -> Value:
        """A row's own key is used as it came, even if the catalog has its type wrong."""
        if isinstance(expr, n.RowKey) and expr.part is not None:
            return _identity_value(expr)
        return self.written_key_part(part, expr)

    def written_key_part(self, part: KeyPart, expr: n.Expr) -> Value:
        slot = Slot(part["name"], words=True, nullable=False)
        value = self.value(expr, part.get("accepts", part["type"]), slot)
        if is_null(value):
            raise fault(
                "bad_identity", expr.span, "A key cannot be null.", "Give its value."
            )
        return value

    def _entity_key(self, expr: n.EntityKey, type: RefType, slot: Slot) -> Value:
        """`Entity(...)` where a reference belongs."""
        surface = self.names.entity(expr.entity)
        if surface.id != (self.catalog, type["target"]):
            raise self.mismatch(expr, type, slot, given=f"a row of `{surface.name}`")
        parts = key_parts(self.draft, surface, expr.identity)
        return self.reference(surface, parts, type, slot, expr.span)

    def reference(
        self,
        target: Surface,
        parts: Mapping[str, n.Expr],
        type: RefType,
        slot: Slot,
        span: Span,
    ) -> Value:
        """The reference to the row of `target` that has this key."""
        first = next(iter(parts.values()))
        if isinstance(first, n.RowKey):
            return self.value(first._replace(part=None), type, slot)
        key = self.key(target.key, parts)
        if not type["parts"]:
            [value] = key.values()
            return value if type["scalar"] == "integer" else _text(value, span)
        whole = object_of({name: _text(part, span) for name, part in key.items()})
        return whole if slot.spread else converted(whole, None, type, slot, span)

    def _compound_key(self, expr: n.Expr, type: RefType, slot: Slot) -> Value:
        """A reference to a compound key, written without naming the entity."""
        target = self.surface(type["target"])
        parts = split_key(self.draft, target, expr)
        if parts is None:
            raise self.mismatch(expr, type, slot)
        return self.reference(target, parts, type, slot, expr.span)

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


def _identity_value(row: n.RowKey) -> Value:
    return {"kind": "identity", "node": row.node, "part": row.part, "at": at(row.span)}


def _text(part: Value, span: Span) -> Value:
    if part["kind"] != "constant":
        return part
    if isinstance(part["value"], dict | list):
        raise fault("bad_identity", span, "A key cannot be a list or an object.")
    return constant(text(part["value"]))
