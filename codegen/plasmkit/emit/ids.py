"""Id types, which keep one entity's ids apart from another's."""

from __future__ import annotations

from ..ir.catalog import Catalog
from ..ir.types import RefType, ValueType
from .hints import ABI, INT, STR, Exported, Symbol
from .names import Names
from .specs import Alias, Brand

_BASES = {"integer": Symbol(ABI, "IntId"), "string": Symbol(ABI, "StrId")}
_PLAIN = {"integer": Symbol(ABI, "PlainInt"), "string": Symbol(ABI, "PlainStr")}
SCALARS = {"integer": INT, "string": STR}


class Ids:
    """What each entity's id type is.

    An integer or string id is branded. An id that refers to another entity shares that
    one's type. Any other is an alias of its field's type.
    """

    def __init__(self, catalog: Catalog, names: Names) -> None:
        self._entities = catalog["entities"]
        self._names = names

    def type(self, entity: str) -> Exported:
        return Exported(self._names.id_modules[entity], self._names.id_types[entity])

    def value(self, entity: str) -> ValueType:
        """The catalog's type for the entity's id field."""
        found = self._entities[entity]
        return found["fields"][found["id_field"]]["type"]

    def scalar(self, entity: str) -> str | None:
        """`integer` or `string` if the id is branded, else None."""
        value = self.value(entity)
        if value["type"] == "ref":
            return None if value["parts"] else value["scalar"]
        kind = "string" if value["type"] == "uuid" else value["type"]
        return kind if kind in SCALARS else None

    def plain(self, entity: str) -> Symbol | None:
        """The type of a branded id's bare values, which no other brand fits."""
        return _PLAIN.get(self.scalar(entity) or "")

    def held_by(self, ref: RefType) -> Exported | None:
        """The id type of a simple reference's values, if they are the target's brand."""
        same = not ref["parts"] and self.scalar(ref["target"]) == ref["scalar"]
        return self.type(ref["target"]) if same else None

    def definition(self, entity: str) -> Brand | Alias | None:
        """How a branded id type is defined; None for any other."""
        scalar = self.scalar(entity)
        if scalar is None:
            return None
        name, owner = self._names.id_types[entity], self._owner(entity)
        if owner != entity:
            return Alias(name, [self.type(owner)])
        field, model = self._entities[entity]["id_field"], self._names.models[entity]
        doc = f"The `{field}` of one `{model}`."
        return Brand(name, _BASES[scalar], SCALARS[scalar], doc)

    def _owner(self, entity: str) -> str:
        """The entity whose brand this one shares. Each one in a cycle has its own."""
        seen = set()
        while entity not in seen:
            seen.add(entity)
            value = self.value(entity)
            if value["type"] == "ref" and self.held_by(value):
                entity = value["target"]
        return entity
