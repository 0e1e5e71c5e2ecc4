"""Checking a value against the type of its position, and lowering it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._errors import ProgramError
from ..faults import fault, shown, unsupported
from ..syntax import nodes as n
from . import keys, objects, scalars
from .compose import constant, list_of, object_of
from .holes import Holes
from .names import Names
from .slot import Slot

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.plan_values import Value
    from ...ir.types import Json, JsonType, RefType, ValueType

_NOUNS = {
    "string": "text",
    "uuid": "a UUID",
    "blob": "encoded text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "scalar": "text, a number, `true` or `false`",
    "select": "one of its choices",
    "date": "a date",
    "array": "a list",
    "json": "a JSON object or list",
    "object": "an object, as in `{name=value}`",
    "union": "one of its variants",
}


class Typer:
    """Lowers values for the capabilities of one catalog, recording their holes."""

    def __init__(self, names: Names, holes: Holes, catalog: Catalog) -> None:
        self.names = names
        self.holes = holes
        self.catalog = catalog

    def trial(self) -> Typer:
        """A typer whose holes are forgotten, for trying whether a value fits."""
        return Typer(self.names, Holes(), self.catalog)

    def value(self, expr: n.Expr, type: ValueType, slot: Slot) -> Value:
        match expr:
            case n.Hole():
                return self.holes.use(expr, type, slot)
            case n.Reference() | n.Interpolation():
                raise unsupported(expr.span, "references")
            case n.Keyword("null"):
                return constant(None)
        return self._literal(expr, type, slot)

    def json(self, expr: n.Expr, slot: Slot) -> Value:
        """A value inside JSON, where no type says what to make of it."""
        match expr:
            case n.Object():
                pairs = self.names.pairs(expr.pairs)
                members = {k: self.json(p.value, Slot(k)) for k, p in pairs.items()}
                return object_of(members, expr.span)
            case n.List():
                return list_of([self.json(i, slot) for i in expr.items], expr.span)
            case n.EntityKey():
                type = keys.reference_to(self.names.entity(expr.entity))
                return keys.entity_key(self, expr, type, slot)
        return self.value(expr, {"type": "scalar"}, slot)

    def _literal(self, expr: n.Expr, type: ValueType, slot: Slot) -> Value:
        if type["type"] == "array":
            items = [self.value(i, type["items"], slot) for i in n.elements(expr)]
            return list_of(items, expr.span)
        if type["type"] == "json" and isinstance(expr, n.Object | n.List):
            return self.json(expr, slot)
        if type["type"] == "object" and isinstance(expr, n.Object):
            return objects.plain(self, expr, type, slot)
        if type["type"] == "union" and isinstance(expr, n.Object | n.Constructor):
            return objects.union(self, expr, type, slot)
        if type["type"] == "ref" and isinstance(expr, n.EntityKey):
            return keys.entity_key(self, expr, type, slot)
        if isinstance(expr, n.Word) and not (slot.words or _takes(type, expr)):
            raise fault(
                "unquoted_text",
                expr.span,
                f"{shown(expr.text)} is neither a label nor quoted text.",
                "Put quotes around text.",
            )
        if type["type"] == "ref" and type["parts"]:
            return keys.compound(self, expr, type, slot)
        if not isinstance(expr, n.Scalar):
            raise self.mismatch(expr, type, slot)
        try:
            return constant(_scalar(expr, type))
        except ValueError as error:
            raise self.mismatch(expr, type, slot, str(error) or None) from None

    def mismatch(
        self, expr: n.Expr, type: ValueType, slot: Slot, correction: str | None = None
    ) -> ProgramError:
        if type["type"] == "ref":
            wanted = f"the key of a row of {shown(type['target'])}"
            correction = correction or self._key_form(type)
        else:
            wanted = _NOUNS[type["type"]]
        given = f", not {shown(expr.text)}" if isinstance(expr, n.Scalar) else ""
        message = f"{shown(slot.name)} takes {wanted}{given}."
        return fault("type_mismatch", expr.span, message, correction)

    def _key_form(self, type: RefType) -> str:
        target = self.names.scope.surface((self.catalog["id"], type["target"]))
        return f"Write `{self.names.write_identity(target)}`."


def _takes(type: ValueType, word: n.Word) -> bool:
    """Whether the word could be meant for this type, and is not just a mistyped label."""
    if type["type"] in ("uuid", "ref"):
        return scalars.is_uuid(word.text)
    return type["type"] in ("select", "date")


def _scalar(literal: n.Scalar, type: ValueType) -> Json:
    if type["type"] == "select":
        return scalars.choice(literal, type["choices"])
    if type["type"] == "date":
        return scalars.date(literal, type["format"])
    if type["type"] == "ref":
        return scalars.key(literal, type["scalar"])
    if type["type"] == "json":
        return _json(literal, type)
    match type["type"]:
        case "string" | "uuid" | "blob":
            return scalars.text(literal)
        case "integer":
            return scalars.integer(literal)
        case "number":
            return scalars.number(literal)
        case "boolean":
            return scalars.boolean(literal)
        case "scalar":
            return scalars.untyped(literal)
    raise ValueError


def _json(literal: n.Scalar, type: JsonType) -> Json:
    try:
        return scalars.json_text(literal)
    except ValueError:
        # Only a schema can make room for a scalar.
        schema = type["schema"]
        if schema is None or schema.get("type") in ("object", "array"):
            raise
        return scalars.untyped(literal)
