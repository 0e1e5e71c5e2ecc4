"""The models of a program's result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ...ir.catalog import Catalog
from ...ir.plan import Column, Plan, Root
from .. import hints
from .. import names as naming
from ..hints import Exported, Hint, Subscript
from ..ids import Ids
from ..names import Names
from ..nested.types import NestedTypes
from ..rows import ROW, Schemas, alias
from ..specs import Attribute, Class, Definition, Types
from .lineage import lineage

_UNTYPED = Subscript(hints.DICT, [[hints.STR], [hints.ANY]])


class Result(NamedTuple):
    """What a method returns, and the module of the models that only it needs.

    `rows` has the type of each root's rows, and `whole` holds them if there are several.
    """

    hint: Hint
    rows: list[Exported | Subscript | None]
    whole: Exported | None
    module: Types | None


def cardinal(root: Root, row: Exported | Subscript | None) -> Hint:
    """The type of a root's result, given that of its rows."""
    if row is None:
        return [hints.NONE]
    if root["cardinality"] == "many":
        return [Subscript(hints.LIST, [[row]])]
    return [row] if root["cardinality"] == "one" else [row, hints.NONE]


class Results:
    def __init__(
        self,
        catalog: Catalog,
        names: Names,
        ids: Ids,
        nested: NestedTypes,
        plans: Mapping[str, Plan],
        methods: Mapping[str, str],
    ) -> None:
        """`plans` and the names of their `methods` are by program."""
        self._catalog = catalog
        self._names = names
        self._ids = ids
        self._nested = nested
        self._plans = plans
        self._attributes = {
            name: naming.root_fields([root["label"] for root in plan["roots"]])
            for name, plan in plans.items()
        }
        wishes: dict[tuple[str, str], list[str]] = {}
        for name, plan in plans.items():
            several = len(plan["roots"]) > 1
            if several:
                wishes[name, ""] = [methods[name], "Result"]
            for part, root in zip(self._attributes[name], plan["roots"], strict=True):
                if self._needs_model(root):
                    wishes[name, part] = [methods[name], *[part] * several, "Row"]
        self._models = names.program_models(wishes)
        self._modules = names.program_modules(plans)

    def of(self, name: str) -> Result:
        plan, module = self._plans[name], self._modules[name]
        roots = dict(zip(self._attributes[name], plan["roots"], strict=True))
        rows: dict[str, Exported | Subscript | None] = {}
        definitions: list[Definition] = []
        for part, root in roots.items():
            if model := self._models.get((name, part)):
                owner = f"`{part}` in the program" if len(roots) > 1 else "the program"
                doc = f"A row of {owner} `{name}`."
                definitions.append(Class(model, ROW, doc, self._columns(plan, root)))
                rows[part] = Exported(module, model)
            elif root["cardinality"] == "none":
                rows[part] = None
            elif entity := self._entity(root):
                home = self._names.model_modules[entity]
                rows[part] = Exported(home, self._names.models[entity])
            else:
                rows[part] = _UNTYPED

        parts = [Attribute(p, cardinal(root, rows[p])) for p, root in roots.items()]
        whole = None
        if model := self._models.get((name, "")):
            doc = f"What the program `{name}` gives."
            definitions.append(Class(model, ROW, doc, parts))
            whole = Exported(module, model)
        types = Types(module, f"The result of the program `{name}`.", definitions)
        hint: Hint = [whole] if whole else parts[0].hint
        return Result(hint, [*rows.values()], whole, types if definitions else None)

    def _entity(self, root: Root) -> str | None:
        """The entity whose own model holds the root's rows, if they are whole ones."""
        return root["entity"][1] if root["entity"] and not root["projected"] else None

    def _needs_model(self, root: Root) -> bool:
        has_columns = root["cardinality"] != "none" and root["columns"] is not None
        return has_columns and not self._entity(root)

    def _columns(self, plan: Plan, root: Root) -> list[Attribute]:
        columns: dict[str, Column] = root["columns"] or {}
        entities = self._catalog["entities"]
        sources = {
            name: lineage(self._catalog, plan, root["node"], column["path"])
            for name, column in columns.items()
        }
        fields = {
            name: entities[source.entity]["fields"][source.field]
            for name, source in sources.items()
            if source
        }
        python = naming.column_fields(columns, fields)
        taken, attributes = set(python.values()), []
        for name, column in columns.items():
            schemas, source = Schemas(self._ids, self._nested), sources[name]
            type, always = column["type"], column["always"]
            if type is None:
                schema = {}
            elif source and source.field == entities[source.entity]["id_field"]:
                schema = schemas.custom(self._ids.type(source.entity))
            else:
                schema = schemas.of(type)
            attributes.append(
                Attribute(
                    python[name],
                    [schemas.finish(schema, optional=not always)],
                    None if always else "None",
                    alias(name, taken),
                    fields[name]["description"] if source else "",
                )
            )
        return attributes
