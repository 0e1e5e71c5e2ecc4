"""The Python annotation for each type of the IR, as it is read and as it is sent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ir import graph
from . import hints
from .hints import ANY, INT, NONE, STR, Choices, Exported, Hint, Subscript, either
from .names import Names, Site, element_type, input_variants

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Capability, Key, KeyPart
    from ..ir.catalog import Catalog, Entity, Field
    from ..ir.types import Member, ObjectType, RefType, UnionType, ValueType

_SCALARS: dict[str, Hint] = {
    "string": [STR],
    "uuid": [STR],
    "integer": [INT],
    "number": [hints.FLOAT],
    "boolean": [hints.BOOL],
    "scalar": [STR, INT, hints.FLOAT, hints.BOOL],
    "decimal": [hints.DECIMAL],
    "bytes": [hints.BYTES],
    "blob": [STR, hints.ATTACHMENT],
    "null": [NONE],
}
_UNLISTED = _SCALARS.keys() - {"integer", "boolean"}
"""The scalars that are never a `Literal`."""
_UNBRANDED = {"integer": hints.PLAIN_INT, "string": hints.PLAIN_STR}
_PLAIN: dict[hints.Term, hints.Term] = {INT: hints.PLAIN_INT, STR: hints.PLAIN_STR}
_ANY_MAPPING = Subscript(hints.MAPPING, [[STR], [ANY]])
_OBJECT_MAPPING = Subscript(hints.MAPPING, [[STR], [hints.OBJECT]])
_KEY_PARTS = Subscript(hints.MAPPING, [[STR], [STR, INT]])


class Position(NamedTuple):
    """Where in a method's arguments a value is given.

    Within a variant of an `input_type` it is `validated` by pydantic. `scope` marks an
    argument of that role, and `in_schema` a value within a named type.
    """

    site: Site = ()
    validated: bool = False
    scope: bool = False
    in_schema: bool = False

    def down(self, name: str) -> Position:
        return Position((*self.site, name), self.validated, False, self.in_schema)


_IN_SCHEMA = Position(in_schema=True)


class Annotations:
    """`read` gives the type of what a reply holds, and `sent` what a caller may give.

    `replied` names the types that some reply can hold. Their enums are open, since a
    server may add a value at any time.
    """

    def __init__(self, catalog: Catalog, names: Names, replied: set[str]) -> None:
        self._catalog = catalog
        self._types = catalog["types"]
        self._names = names
        self._replied = replied

    # Rows and ids

    def rows(self, entity: str) -> Hint:
        """The type of any row of an entity. It is empty if the entity has no model."""
        name = self._names.row_types.get(entity)
        return [Exported(name)] if name else []

    def id_type(self, entity: str) -> Exported:
        return Exported(self._names.id_types[entity])

    def id_scalar(self, entity: str) -> str | None:
        """`integer` or `string` if the entity's id type is branded, else None."""
        found = self._catalog["entities"][entity]
        value = graph.resolve(found["fields"][found["id_field"]]["type"], self._types)
        if value["type"] == "ref":
            return None if value["parts"] else value["scalar"]
        kind = "string" if value["type"] == "uuid" else value["type"]
        return kind if kind in _UNBRANDED else None

    def brand(self, ref: RefType) -> Exported | None:
        """The id type that a reference's values have, if they have its target's."""
        same = not ref["parts"] and self.id_scalar(ref["target"]) == ref["scalar"]
        return self.id_type(ref["target"]) if same else None

    # What is read

    def field(self, entity: Entity, field: Field) -> Hint:
        if field["name"] == entity["id_field"]:
            return [self.id_type(entity["name"])]
        return self.read(field["type"])

    def read(self, type: ValueType, *, closed: bool = False) -> Hint:
        """With `closed`, an enum allows only the values that it lists."""
        hint = self.read_value(type, closed)
        return either(hint, NONE) if graph.allows_null(type) else hint

    def read_value(self, type: ValueType, closed: bool) -> Hint:
        """As `read`, but without the type's flag `nullable`."""
        if type["type"] in _UNLISTED:
            return _SCALARS[type["type"]]
        if type["type"] == "named":
            return [Exported(self._names.types[type["target"]])]
        if choices := _choices(type):
            plain = _SCALARS["string" if type["type"] == "select" else type["type"]]
            if closed:
                return [choices]
            return plain if type["type"] == "boolean" else [choices, *plain]
        match type["type"]:
            case "date":
                return [_date(type["format"])]
            case "array" | "tuple":
                return [Subscript(hints.LIST, [self._read_inside(type, closed)])]
            case "map":
                return [Subscript(hints.DICT, [[STR], self._read_inside(type, closed)])]
            case "ref":
                if brand := self.brand(type):
                    return [brand]
                return either(_SCALARS[type["scalar"]], *[STR] * bool(type["parts"]))
            case "union":
                return self._read_union(type, closed)
        return _SCALARS.get(type["type"], [ANY])

    def _read_inside(self, container: ValueType, closed: bool) -> Hint:
        inner = [self.read(each, closed=closed) for each in _elements(container)]
        return _union(inner) or [ANY]

    def _read_union(self, union: UnionType, closed: bool) -> Hint:
        hint = _union([self.read(each, closed=closed) for each in _elements(union)])
        kinds = {term.kind for term in hint if isinstance(term, Choices)}
        if (INT in hint or "int" in kinds) and (hints.BOOL in hint or "bool" in kinds):
            # pydantic takes True for the choice 1, and the other way about.
            hint = [t for t in hint if not isinstance(t, Choices) or t.kind == "str"]
            hint = either(hint, INT, hints.BOOL)
        if not closed and (tag := self.unknown_tag(union)):
            hint = either(hint, Exported(self._names.unknown_type(tag)))
        several = sum(isinstance(term, (Exported, Subscript)) for term in hint) > 1
        return [Subscript(hints.ONE_OF, [hint])] if several else hint or [ANY]

    def unknown_tag(self, union: UnionType) -> str | None:
        """The member that holds the tag, if a value of the union can be an `Unknown`."""
        new = {v["tag_field"]: ... for v in union["variants"] if "tag_field" in v}
        return graph.unknown_tag(union, new, self._types) if new else None

    def further_members(self, type: ObjectType, *, closed: bool) -> Hint:
        """The type of an object's undeclared members. It is empty if none is declared."""
        if "extra" not in type and "patterned" not in type:
            return []
        further = [each["type"] for each in type.get("patterned", ())]
        further += [type.get("extra", graph.ANY)] if type["open"] else []
        hint = _union([self.read(each, closed=closed) for each in further])
        return [] if hint == [ANY] else hint

    # What is sent

    def argument(self, capability: Capability, argument: Argument) -> Hint:
        """What may be given for an argument, null included if it is allowed."""
        if argument["origin"] == "open" and argument["type"]["type"] != "map":
            return [_ANY_MAPPING, NONE]
        site = capability["name"], argument["name"]
        return self.input(argument, Position(site, scope=argument["role"] == "scope"))

    def key_part(self, key: Key, part: KeyPart) -> Hint:
        """What may be given for a part of a key. A row can stand for a simple key."""
        entity = key["entity"]
        rows = self.rows(entity) if len(key["parts"]) == 1 else []
        accepted = (
            self.sent_value(part["accepts"], Position()) if "accepts" in part else []
        )
        is_id = part["name"] == self._catalog["entities"][entity]["id_field"]
        if is_id and (scalar := self.id_scalar(entity)):
            others = [_PLAIN.get(term, term) for term in accepted]
            return either([self.id_type(entity), *rows, _UNBRANDED[scalar]], *others)
        return either(self.sent_value(part["type"], Position()), *accepted, *rows)

    def hole(
        self, type: ValueType, capabilities: Sequence[Capability], *, spread: bool
    ) -> Hint:
        """What may be given for a value that may be in an argument of the capabilities."""
        inner = element_type(type)
        for each in capabilities if inner["type"] in ("object", "union") else ():
            for found, at in _structures(each["arguments"], Position((each["name"],))):
                if found == inner:
                    return self.sent_value(type, at)
        return self.sent_value(type, Position(scope=spread))

    def input(self, input: Argument | Member, at: Position) -> Hint:
        """What may be given for an argument, or for a member of an `input_type`."""
        hint = self.sent_value(input["type"], at)
        takes_null = input["nullable"] or not input["required"]
        return either(hint, NONE) if takes_null else hint

    def sent(self, type: ValueType, at: Position = _IN_SCHEMA) -> Hint:
        """What may be given for a value, which by default lies within a named type."""
        hint = self.sent_value(type, at)
        return either(hint, NONE) if type.get("nullable") else hint

    def sent_value(self, type: ValueType, at: Position = _IN_SCHEMA) -> Hint:
        """As `sent`, but without the type's flag `nullable`."""
        if type["type"] == "string":
            return _SCALARS["string"]
        if type.get("embedded_json"):
            at = at._replace(in_schema=True)
        if choices := _choices(type):
            return [choices]
        if at.validated and type["type"] in ("named", "map", "tuple"):
            return [Subscript(hints.UNCHECKED, [self.sent_value(type, Position())])]
        match type["type"]:
            case "named":
                return self._sent_named(type["target"])
            case "date":
                return [_date(type["format"]), *[STR] * type.get("verbatim", False)]
            case "array" | "tuple":
                items = self._sent_inside(
                    type, at._replace(scope=False) if at.scope else at
                )
                return [Subscript(hints.LIST if at.validated else hints.ITEMS, [items])]
            case "map":
                values = self._sent_inside(type, _IN_SCHEMA)
                typed = Subscript(hints.MAPPING, [[STR], values])
                return [_OBJECT_MAPPING if hints.JSON_INPUT in values else typed]
            case "ref":
                return self._sent_ref(type, at)
            case "union" if not input_variants(type):
                hint = self._sent_inside(type, at)
                return either(hint, hints.UNKNOWN) if self._is_echoed(type) else hint
            case "object" | "union" if at.site not in self._names.inputs:
                return [_ANY_MAPPING]
            case "object" if type["open"]:
                return [Exported(self._names.inputs[at.site]), _ANY_MAPPING]
            case "object" | "union":
                return [Exported(self._names.inputs[at.site])]
            case "blob" if not at.validated:
                return [STR, hints.UPLOAD]
            case "number" if at.validated:
                return [INT, hints.FLOAT]  # Or pydantic would turn 5 into 5.0.
        return _SCALARS.get(type["type"], [hints.JSON_INPUT if at.in_schema else ANY])

    def _sent_inside(self, container: ValueType, at: Position) -> Hint:
        inner = [self.sent(each, at) for each in _elements(container)]
        return _union(inner) or [hints.JSON_INPUT]

    def _sent_named(self, name: str) -> Hint:
        type, plain = self._types[name], Exported(self._names.input_types[name])
        if type["type"] != "object":
            return [plain]
        invites_others = "extra" in type or bool(type.get("patterned"))
        model = Exported(self._names.types[name])
        return [model, plain, *[_OBJECT_MAPPING] * invites_others]

    def _sent_ref(self, ref: RefType, at: Position) -> Hint:
        rows = [] if at.validated else self.rows(ref["target"])
        scalar = _SCALARS[ref["scalar"]]
        if ref["parts"]:
            return either([*rows, _KEY_PARTS, STR], *([] if at.scope else scalar))
        if brand := self.brand(ref):
            return [brand, *rows, _UNBRANDED[ref["scalar"]]]
        return [*rows, *scalar]

    def _is_echoed(self, union: UnionType) -> bool:
        """Whether a caller may hold an `Unknown` of this union, and want to send it back."""
        return bool(self.unknown_tag(union)) and any(
            each["type"] == "named" and each["target"] in self._replied
            for each in _elements(union)
        )


def _choices(type: ValueType) -> Choices | None:
    if type["type"] == "select":
        return Choices(tuple(dict.fromkeys(type["choices"])))
    listed = "constraints" in type and type["constraints"].get("choices")
    if listed and type["type"] in ("integer", "boolean"):
        return Choices.of(tuple(v if isinstance(v, int) else int(v) for v in listed))
    return None


def _date(format: str) -> hints.Symbol:
    return hints.DATE if format == "iso8601_date" else hints.DATETIME


def _elements(type: ValueType) -> list[ValueType]:
    """The types directly within a type that some value can have."""
    return [each for each in graph.children(type) if each["type"] != "never"]


def _union(alternatives: Sequence[Hint]) -> Hint:
    return either([term for hint in alternatives for term in hint])


def _structures(
    inputs: Sequence[Argument | Member], owner: Position
) -> Iterator[tuple[ValueType, Position]]:
    """The objects and unions of an `input_type`, each with its position."""
    for input in inputs:
        at, value = owner.down(input["name"]), element_type(input["type"])
        if value["type"] == "object":
            yield value, at
            yield from _structures(value["members"], at)
        elif variants := input_variants(value):
            yield value, at
            for variant, members in variants:
                yield from _structures(members, at.down(variant["name"]))
