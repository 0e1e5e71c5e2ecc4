"""Describes the methods of `client.programs`, and the models of their results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ir.catalog import Catalog
from ..ir.plan import Column, Data, Plan, Root
from ..ir.plan_walk import nested_rows, result_of, shape_of
from ..ir.types import ObjectType
from . import hints
from . import names as naming
from .annotations import Annotations
from .hints import OMIT, OMIT_TYPE, Exported, Hint, Subscript, either
from .models import column
from .names import Names
from .program_plans import Planner, typed_holes
from .specs import (
    Attribute,
    Class,
    Definition,
    Parameter,
    ProgramMethod,
    Programs,
)

if TYPE_CHECKING:
    from ..ir.bundle import Compiled


class SavedPrograms:
    """`spec` describes the methods, `definitions` their models, and `compiled` what ships.

    A program that has no entry in `plans` is compiled, which may raise `ProgramError`.
    """

    def __init__(
        self,
        catalog: Catalog,
        names: Names,
        annotations: Annotations,
        plans: Mapping[str, Plan],
    ) -> None:
        self._catalog, self._annotations = catalog, annotations
        planner, programs = Planner(catalog), catalog["programs"]
        plans = {
            n: plans.get(n) or planner.plan(p["text"]) for n, p in programs.items()
        }
        methods = naming.program_methods(plans)
        self._results = Results(catalog, names, annotations, plans, methods)
        self._constants = naming.program_constants(methods)
        self.definitions: list[tuple[str, Definition]] = []
        self.compiled: dict[str, Compiled] = {}
        self.spec = Programs([self._add(n, methods[n], plans[n]) for n in plans])

    def _add(self, name: str, method: str, plan: Plan) -> ProgramMethod:
        catalog, result = self._catalog, self._results.of(name)
        holes = typed_holes(catalog, self._annotations, plan)
        keywords = naming.program_keywords(holes)
        self.definitions += result.definitions
        self.compiled[name] = {
            "method": method,
            "holes": {keywords[hole]: hole for hole in holes},
            "rows_for_ids": {
                keywords[hole]: [entity["name"], attributes[entity["id_field"]]]
                for hole, typed in holes.items()
                if typed.entity
                for entity in [catalog["entities"][typed.entity]]
                for attributes in [naming.fields(entity)]
            },
            "models": [
                r.name if isinstance(r, Exported) else None for r in result.rows
            ],
            "result": result.whole.name if result.whole else None,
            "nested": result.nested,
            "plan": plan,
        }
        program = catalog["programs"][name]
        return ProgramMethod(
            name=method,
            doc=program["description"] or f"Run the saved program `{name}`.",
            keywords=[
                (
                    Parameter(keywords[hole], typed.hint)
                    if typed.required
                    else Parameter(keywords[hole], either(typed.hint, OMIT_TYPE), OMIT)
                )
                for hole, typed in holes.items()
            ],
            result=result.hint,
            cardinality="one" if result.whole else plan["roots"][0]["cardinality"],
            model=result.whole or self._class_of(plan["roots"][0], result.rows[0]),
            program=name,
            constant=self._constants[name],
            text=program["text"],
        )

    def _class_of(
        self, root: Root, row: Exported | Subscript | None
    ) -> Exported | Subscript | None:
        """None for the rows of an entity with shapes, whose type may be a union."""
        entity = root["entity"] and self._catalog["entities"][root["entity"][1]]
        return (
            None if entity and entity.get("shapes") and not root["projected"] else row
        )


_UNTYPED = Subscript(hints.DICT, [[hints.STR], [hints.ANY]])


class Result(NamedTuple):
    """What a method returns, and the models that only it needs, each with its module.

    `rows` has the type of each root's rows, and `whole` holds them if there are several.
    `nested` has for each root the models of the rows inside its columns.
    """

    hint: Hint
    rows: list[Exported | Subscript | None]
    whole: Exported | None
    definitions: list[tuple[str, Definition]]
    nested: list[dict[str, str]]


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
        annotations: Annotations,
        plans: Mapping[str, Plan],
        methods: Mapping[str, str],
    ) -> None:
        """`plans` and the names of their `methods` are by program."""
        self._catalog = catalog
        self._names = names
        self._annotations = annotations
        self._plans = plans
        self._attributes = {
            name: naming.root_fields([root["label"] for root in plan["roots"]])
            for name, plan in plans.items()
        }
        wishes: dict[tuple[str, ...], list[str]] = {}
        for name, plan in plans.items():
            several = len(plan["roots"]) > 1
            if several:
                wishes[name, ""] = [methods[name], "Result"]
            for part, root in zip(self._attributes[name], plan["roots"], strict=True):
                if self._needs_model(root):
                    wishes[name, part] = [methods[name], *[part] * several, "Row"]
                    for key, each in (root["columns"] or {}).items():
                        if nested_rows(each):
                            wishes[name, part, key] = [
                                methods[name],
                                *[part] * several,
                                key,
                                "Row",
                            ]
        self._models = names.program_models(wishes)

    def of(self, name: str) -> Result:
        plan, module = self._plans[name], self._names.module(name, "result")
        roots = dict(zip(self._attributes[name], plan["roots"], strict=True))
        rows: dict[str, Exported | Subscript | None] = {}
        definitions: list[Definition] = []
        nested: list[dict[str, str]] = []
        for part, root in roots.items():
            nested.append({})
            for key, each in (root["columns"] or {}).items():
                if (type := nested_rows(each)) and (name, part, key) in self._models:
                    inner = nested[-1][key] = self._models[name, part, key]
                    doc = f"A row inside the column `{key}` of the program `{name}`."
                    definitions.append(
                        Class(inner, hints.MODEL, doc, self._members(type))
                    )
            if model := self._models.get((name, part)):
                owner = f"`{part}` in the program" if len(roots) > 1 else "the program"
                doc = f"A row of {owner} `{name}`."
                definitions.append(
                    Class(model, hints.ROW, doc, self._columns(plan, root, nested[-1]))
                )
                rows[part] = Exported(model)
            elif root["cardinality"] == "none":
                rows[part] = None
            elif entity := self._entity(root):
                shape = shape_of(plan, root["node"], self._catalog)
                names = self._names
                rows[part] = Exported(
                    names.types[shape] if shape else names.row_types[entity]
                )
            else:
                rows[part] = _UNTYPED

        parts = [Attribute(p, cardinal(root, rows[p])) for p, root in roots.items()]
        whole = None
        if model := self._models.get((name, "")):
            doc = f"What the program `{name}` gives."
            definitions.append(Class(model, hints.ROW, doc, parts))
            whole = Exported(model)
        hint: Hint = [whole] if whole else parts[0].hint
        return Result(
            hint,
            [*rows.values()],
            whole,
            [(module, each) for each in definitions],
            nested,
        )

    def _entity(self, root: Root) -> str | None:
        """The entity whose own model holds the root's rows, if they are whole ones."""
        entity = root["entity"][1] if root["entity"] and not root["projected"] else None
        return entity if entity in self._names.row_types else None

    def _is_id(self, source: Lineage) -> bool:
        entity = self._catalog["entities"][source.entity]
        is_branded = source.entity in self._names.id_types
        return is_branded and source.field == entity["id_field"]

    def _needs_model(self, root: Root) -> bool:
        has_columns = root["cardinality"] != "none" and root["columns"] is not None
        return has_columns and not self._entity(root)

    def _members(self, type: ObjectType) -> list[Attribute]:
        members = {member["name"]: member for member in type["members"]}
        python, read = naming.column_fields(members, {}), self._annotations.read
        taken = set(python.values())
        return [
            column(python[k], k, taken, read(m["type"]), always=not m["nullable"])
            for k, m in members.items()
        ]

    def _columns(
        self, plan: Plan, root: Root, nested: Mapping[str, str]
    ) -> list[Attribute]:
        columns: dict[str, Column] = root["columns"] or {}
        entities = self._catalog["entities"]
        sources = {
            name: lineage(self._catalog, plan, root["node"], each["path"])
            for name, each in columns.items()
        }
        fields = {
            name: entities[source.entity]["fields"][source.field]
            for name, source in sources.items()
            if source
        }
        python = naming.column_fields(columns, fields)
        taken, attributes = set(python.values()), []
        for name, each in columns.items():
            source = sources[name]
            if each["type"] is None:
                hint: Hint = [hints.ANY]
            elif name in nested:
                hint = [Exported(nested[name])]
                if each["type"]["type"] == "array":
                    hint = [Subscript(hints.LIST, [hint])]
            elif source and self._is_id(source):
                hint = [self._annotations.id_type(source.entity)]
            else:
                hint = self._annotations.read(each["type"])
            attribute = column(python[name], name, taken, hint, always=each["always"])
            doc = fields[name]["description"] if source else ""
            attributes.append(attribute._replace(doc=doc))
        return attributes


class Lineage(NamedTuple):
    entity: str
    field: str


class _Earlier(NamedTuple):
    """A column that is a copy of an earlier node's."""

    node: int
    path: Sequence[str]


def lineage(
    catalog: Catalog, plan: Plan, node: int, path: Sequence[str]
) -> Lineage | None:
    """None if the column's values are worked out, or are only a part of a field."""
    found: Lineage | _Earlier | None = _Earlier(node, path)
    while isinstance(found, _Earlier):
        found = _step(catalog, plan, *found)
    return found


def _step(
    catalog: Catalog, plan: Plan, index: int, path: Sequence[str]
) -> Lineage | _Earlier | None:
    node, entities = plan["nodes"][index], catalog["entities"]

    def field(entity: str, names: Sequence[str]) -> Lineage | None:
        whole = len(names) == 1 and names[0] in entities[entity]["fields"]
        return Lineage(entity, names[0]) if whole else None

    match node["op"]:
        case "call":
            capability = catalog["capabilities"][node["capability"]]
            return field((result_of(node, capability) or capability)["entity"], path)
        case "hop":
            relation = entities[node["entity"]]["relations"][node["relation"]]
            return field(relation["target"], path)
        case "lookup" if node["column"] in path[:1]:
            if "many" in node:
                return None
            entity = node["entity"]
            for name in node["relations"]:
                entity = entities[entity]["relations"][name]["target"]
            return field(entity, [node["field"], *path[1:]])
        case "aggregate":
            operands = node["keys"] | {
                name: output["operand"]
                for name, output in node["outputs"].items()
                if output["function"] in ("min", "max") and output["operand"]
            }
            if not path or path[0] not in operands:
                return None
            return _Earlier(node["source"], [*operands[path[0]]["path"], *path[1:]])
        case "data":
            return _copied(node, path)
        case "nest" if "gives" not in node:
            return None
        case "template" | "page" | "unnest":
            return None
        case _:
            return _Earlier(node["source"], path)


def _copied(node: Data, path: Sequence[str]) -> _Earlier | None:
    value = node["value"]
    whole_row = value["kind"] == "cell" and not value["path"]
    if value["kind"] != "object" and not whole_row:
        if "value" not in path[:1]:
            return None
        path = path[1:]
    while value["kind"] == "object" and path and path[0] in value["members"]:
        value, path = value["members"][path[0]], path[1:]
    if value["kind"] == "cell":
        source, path = value["node"], [*value["path"], *path]
    elif value["kind"] == "identity" and value["part"]:
        source, path = value["node"], [value["part"], *path]
    else:
        return None
    source = node["source"] if source is None else source
    return None if source is None else _Earlier(source, path)
