"""Keeps what was stored with IR version 1 working: upgrades it, and keeps its `hash`.

Version 1 kept JSON Schemas within `json` types, where version 2 has the type graph.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..errors import CatalogError
from ..ir.graph import walk
from ..ir.operations import gives, locate_arguments
from ..json_schema import SHARED
from ..values.documents import dumps, loads
from .documents import File
from .hashing import Hashed, in_pieces
from .inputs import find_uses, spread_parts
from .json_schemas import Schemas, map_type, map_types
from .variables import unsent_rule

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan
    from ..ir.types import ValueType

_T = TypeVar("_T")
_DERIVED = ("location", "wire")


def migrate_catalog(old: Any) -> Catalog:
    """The IR that the catalog of an IR of version 1 compiles to now."""
    schemas = Schemas(old["schemas"], prefix="#/schemas/")

    def upgraded(type: Any) -> Any:
        if type["type"] == "json" and type["schema"] is not None:
            schemas.add_value(type["name"], type["schema"])
        return _without_schema(type)

    catalog: Any = map_types(old, upgraded)
    catalog = {("types" if k == "schemas" else k): v for k, v in catalog.items()}
    catalog["ir_version"] = 2
    for capability in catalog["capabilities"].values():
        locate_arguments(capability)
        rules = map(unsent_rule, _never_sent(capability, catalog))
        known = capability["rules"]
        capability["rules"] = known + [rule for rule in rules if rule not in known]
    return schemas.complete(catalog)


def _never_sent(capability: Any, catalog: Catalog) -> Iterator[str]:
    """The optional arguments that nothing reads. The compiler now adds a rule for each."""
    mapping, read = capability["mapping"], set(
        catalog["entities"][gives(capability)]["key"]
    )
    if mapping["transport"] == "view":
        read.update(re.findall(r"\w+", dumps(mapping)))
    else:
        nowhere: Any = defaultdict(lambda: File("").start)
        read.update(use.name for use in find_uses(mapping, {}, nowhere))
    read.update(re.findall(r"\w+", dumps(capability["preflight"])))
    for argument in capability["arguments"]:
        names = [argument["name"]] * argument["bound"] + spread_parts(argument)
        is_optional = argument["origin"] == "declared" and not argument["required"]
        if is_optional and not argument["in_input"] and read.isdisjoint(names):
            yield argument["name"]


def read_old_package(read: Callable[[str], bytes]) -> Any:
    """The IR of version 1 in a generated package. None if it has another version.

    `read` gives the content of the file at a path in the package.
    """

    def file(stem: str) -> Any:
        return loads(read(f"_ir/{stem}.json"))

    index = file("_index")
    if index["catalog"]["ir_version"] != 1:
        return None
    files = {entity: file(stem) for entity, (stem, _) in index["entities"].items()}
    owners = index["capabilities"]
    return {
        **index["catalog"],
        "entities": {entity: each["entity"] for entity, each in files.items()},
        "capabilities": {c: files[owners[c]]["capabilities"][c] for c in owners},
        "schemas": file("_schemas")["schemas"] if index["schemas"] else {},
        "programs": file("_programs")["programs"] if index["programs"] else {},
    }


def migrate_plan(plan: Any, catalogs: Mapping[str, Catalog]) -> Plan:
    """A stored plan of any version, as the current one."""
    if plan["plan_version"] > 2:
        raise CatalogError("the plan was stored by a newer plasmkit; upgrade this one")
    if plan["plan_version"] == 2:
        return cast("Plan", plan)
    ids = {node.get("catalog") for node in plan["nodes"]}
    used = {id: catalogs[id] for id in ids if id and id in catalogs}
    return cast("Plan", {**migrate_types(plan, used), "plan_version": 2})


def migrate_types(part: _T, catalogs: Mapping[str, Catalog]) -> _T:
    """Any part of a plan, such as a node or a root, with the types in it upgraded.

    A type that had a schema becomes that of the same row of `values` today.
    """

    def current(type: Any, id: str | None) -> Any:
        if type["type"] != "json" or type.get("schema") is None:
            return _without_schema(type)
        sources = [catalogs[id]] if id and id in catalogs else catalogs.values()
        found = [
            each
            for catalog in sources
            for each in _value_types(catalog)
            if "name" in each and each["name"] == type.get("name")
        ]
        # If two catalogs have such a value, the call that it goes to still checks it.
        is_certain = found and all(each == found[0] for each in found)
        return found[0] if is_certain else {"type": "json"}

    def upgraded(node: Any, id: str | None) -> Any:
        if isinstance(node, list):
            return [upgraded(each, id) for each in node]
        if not isinstance(node, dict) or node.get("kind") == "constant":
            return node
        if isinstance(node.get("type"), str):
            return map_type(node, lambda type: current(type, id))
        if isinstance(node.get("catalog"), str):
            id = node["catalog"]
        elif isinstance(node.get("entity"), list):
            id = node["entity"][0]
        return {key: upgraded(each, id) for key, each in node.items()}

    return cast(_T, upgraded(part, None))


def _value_types(catalog: Catalog) -> Iterator[ValueType]:
    for entity in catalog["entities"].values():
        for field in entity["fields"].values():
            yield from walk(field["type"])
    for capability in catalog["capabilities"].values():
        for argument in capability["arguments"]:
            yield from walk(argument["type"])


def _without_schema(type: Any) -> Any:
    if type["type"] == "json":
        return {key: value for key, value in type.items() if key != "schema"}
    if type["type"] == "union":
        return {**type, "variants": [*map(_variant, type["variants"])]}
    return type


def _variant(old: Any) -> Any:
    if "type" in old:
        return old
    return {
        "type": {"type": "object", "members": old["members"], "open": False},
        "tag_field": old["tag_field"],
        "tags": [old["tag"]],
        **{key: old[key] for key in ("name", "description", "constructor")},
    }


def hashed_form(catalog: Catalog, schemas: Schemas) -> Hashed:
    """What the hash is taken of, for a catalog whose schemas have not yet been put in place.

    Symbols, sessions, plans and page handles are stored under the hash, so it must outlive an
    upgrade of plasmkit. The form is fixed: that of IR version 1, with schemas as
    they were written and without what the compiler derives from other members. A newer member
    counts wherever it is present, so the IR leaves it out unless the catalog asks for it.
    """
    resolver = schemas.resolver
    values = {name: resolver.normalized(root) for name, root in schemas.values.items()}

    def fixed_form(type: Any) -> Any:
        if type["type"] == "string":  # A plan says itself whether it heeds `encoding`.
            return {key: value for key, value in type.items() if key != "encoding"}
        if type["type"] == "json":
            return {"type": "json", "schema": values.get(type.get("name")), **type}
        if type["type"] == "union":
            return {**type, "variants": [*map(_old_variant, type["variants"])]}
        return type

    copy: Any = map_types(catalog, fixed_form)
    for capability in copy["capabilities"].values():
        key, rules = capability["key"], capability["rules"]
        capability["rules"] = [rule for rule in rules if rule["kind"] != "none_of"]
        for each in *capability["arguments"], *(key["parts"] if key else ()):
            for name in _DERIVED:
                each.pop(name, None)
    shared: dict[str, Any] = {}
    inline: dict[str, Any] = {}
    rows = set(schemas.values.values())
    for root in resolver.roots:
        if root not in rows:
            (shared if root[0] == SHARED else inline)[root[1]] = resolver.normalized(
                root
            )

    content: dict[str, Any] = {}
    for name, value in copy.items():
        if name == "types":
            content["schemas"] = shared
        elif name != "hash":
            content[name] = 1 if name == "ir_version" else value
    if inline or schemas.openapi:
        content["inline_schemas"], content["openapi"] = inline, schemas.openapi
    return in_pieces(content)


def _old_variant(variant: Any) -> Any:
    if "name" not in variant:
        return variant
    kept = ("name", "description", "constructor", "tag_field")
    return {
        **{name: variant[name] for name in kept},
        "tag": variant["tags"][0],
        "members": variant["type"]["members"],
    }
