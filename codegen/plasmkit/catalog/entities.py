"""Lowers entities and their fields, which are declared or derived from shapes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, cast

from ..ir.graph import (
    ANY,
    allows_null,
    alternatives,
    is_required,
    json_kinds,
    resolve,
    with_null,
)
from ..ir.operations import GETS, READS, gives, gives_own
from .context import Context, id_field, key_fields
from .documents import Map, Seq
from .value_types import UNKNOWN, description_of, glosses_of, type_of

if TYPE_CHECKING:
    from ..ir.capabilities import Capability
    from ..ir.catalog import Derive, Entity, Field
    from ..ir.types import Member, Types, ValueType

_HINTS = (
    "id_format",
    "domain_projection_examples",
    "discovery",
    "primary_query",
    "primary_search",
)
_ANNOTATIONS = ("name", "constraints", "origin", "description", "deprecated")
_MAX_CLASH_DEPTH = 3
_FIELD_HINTS = (
    "agent_presentation",
    "mime_type_hint",
    "attachment_media",
    "data_class",
)


def lower_shapes(context: Context) -> None:
    """Fill `context.shapes` and `context.schema_fields`, which keys may rest on."""
    owners: dict[str, str] = {}
    for name, node in context.domain.map("entities").items():
        if node.wrote("x-shapes"):
            context.shapes[name] = _shapes(context, name, node.seq("x-shapes"), owners)
        shapes = [_named(each) for each in context.shapes.get(name, ())]
        fields = member_fields(shapes, context.named_types)
        for each, declared in node.map("fields").items():
            path = declared.keys_at("path") if "path" in declared else [each]
            member = fields.get(path[0]) if len(path) == 1 else None
            field = _schema_field(context, name, each, declared, path, shapes)
            if (
                member is not None
                and member["path"] == path
                and "derive" not in declared
            ):
                field["description"] = member["description"]
                if path != [each] and path[0] not in node["fields"]:
                    del fields[path[0]]
            if shapes or not declared.wrote("value_ref"):
                fields[each] = field
        context.schema_fields[name] = fields


def _named(target: str) -> ValueType:
    return {"type": "named", "target": target}


def _shapes(
    context: Context, entity: str, names: Seq, owners: dict[str, str]
) -> list[str]:
    """The object types that `x-shapes` stands for. `owners` has each one's entity."""
    types, report, shapes = context.named_types, context.report, []
    declared = context.domain.map("x-schemas")
    for name, at in names.placed():
        if name not in declared:
            if not declared.wrote(name):
                report.unknown("bad-schema", at, "entry of `x-schemas`", name, declared)
            context.doubtful_entities.add(entity)
            continue
        type = context.schemas.lower(context.json_schema(name, at), [entity])
        objects = [
            t for each in alternatives(type, types) if (t := object_name(each, types))
        ]
        if not objects:
            message = (
                f"`{name}` cannot be a shape, as it is no object with `properties`"
            )
            report.add("unfit-type", at, message)
            context.doubtful_entities.add(entity)
        for each in objects:
            if owners.setdefault(each, entity) != entity:
                message = f"`{each}` is already a shape of `{owners[each]}`"
                report.add("duplicate-name", at, message)
        shapes += objects
    return list(dict.fromkeys(shapes))


def object_name(type: ValueType, types: Types) -> str | None:
    """The entry of `types` that is the object which a type names, if it names one."""
    name = None
    while type["type"] == "named":
        name, type = type["target"], types[type["target"]]
    return name if type["type"] == "object" else None


def _schema_field(
    context: Context,
    entity: str,
    name: str,
    node: Map,
    path: list[str],
    shapes: list[ValueType],
) -> Field:
    """What a declared field's `x-schema` and its entity's shapes say about it."""
    found, required = type_at(shapes, path, context.named_types)
    if node.wrote("value_ref"):
        context.ignore(node, "x-schema", "beside `value_ref`")
    elif "x-schema" in node:
        found = context.schema_type(node, "x-schema", [entity, name])
    elif found is None:
        message = f"`{name}` needs `value_ref` or `x-schema`"
        if shapes:
            message += f", as no shape of `{entity}` has `{'.'.join(path)}`"
        if entity not in context.doubtful_entities:
            context.report.add("missing-key", node.at, message)
    type = UNKNOWN if found is None else with_null(found, False)
    return plain_field(
        name, type, required=required and "derive" not in node, path=path
    )


def member_fields(objects: Sequence[ValueType], types: Types) -> dict[str, Field]:
    """A field for each member of some objects. It is required if all of them have it."""
    members: dict[str, list[Member]] = {}
    for each in objects:
        if (target := resolve(each, types))["type"] == "object":
            for member in target["members"]:
                if member["name"] and not member.get("write_only"):
                    members.setdefault(member["name"], []).append(member)
    fields = {}
    for name, found in members.items():
        type = common_type([member["type"] for member in found], types)
        required = len(found) == len(objects) and all(map(_is_certain, found))
        fields[name] = plain_field(name, with_null(type, False), required=required)
        descriptions = (member["description"] for member in found)
        fields[name]["description"] = next(filter(None, descriptions), "")
    return fields


def _is_certain(member: Member) -> bool:
    return is_required(member, sent=False) and not member["nullable"]


def type_at(
    roots: Sequence[ValueType], path: Sequence[str | int], types: Types
) -> tuple[ValueType | None, bool]:
    """The type at a path in values of these types, and whether each has a value there.

    The type is None if none of them declares the path.
    """
    found, certain = list(roots), True
    for step in path:
        holders = [
            resolve(a, types) for each in found for a in alternatives(each, types)
        ]
        found = []
        for holder in holders:
            members = holder["members"] if holder["type"] == "object" else []
            member = next((m for m in members if m["name"] == str(step)), None)
            certain = certain and member is not None and _is_certain(member)
            if member is not None:
                found.append(with_null(member["type"], member["nullable"]))
            elif holder["type"] == "map":
                found.append(holder["values"])
            elif holder["type"] == "array" and str(step).isdecimal():
                found.append(holder["items"])
            elif holder["type"] == "json":
                found.append(ANY)
    return (common_type(found, types), certain) if found else (None, False)


def common_type(found: Sequence[ValueType], types: Types) -> ValueType:
    """A type that reads a value of any of these as its own type does, or else as it came."""
    first = found[0]
    if found.count(first) == len(found):
        return first
    nullable = any(map(allows_null, found))
    found = [with_null(each, False) for each in found if each["type"] != "null"]
    if all(each == found[0] for each in found):
        return with_null(found[0], nullable)
    resolved = [resolve(each, types) for each in found]
    kinds = frozenset().union(*(json_kinds(each, types) for each in resolved))
    choices = [each["choices"] for each in resolved if each["type"] == "select"]
    # The items of a named list may lead back to it.
    items = [each["items"] for each in found if each["type"] == "array"]
    bare = [
        {k: v for k, v in each.items() if k not in _ANNOTATIONS} for each in resolved
    ]
    common: ValueType = ANY
    if len(choices) == len(found):
        merged = dict.fromkeys(choice for each in choices for choice in each)
        common = {"type": "select", "choices": list(merged)}
    elif len(items) == len(found):
        common = {"type": "array", "items": common_type(items, types)}
    elif kinds.isdisjoint(("array", "object")):
        if all(each == bare[0] for each in bare):
            common = cast("ValueType", bare[0])
        elif kinds == {"string"}:
            common = {"type": "string", "semantics": "short"}
        else:
            is_number = kinds <= {"integer", "number"}
            common = {"type": "number" if is_number else "scalar"}
    elif all(each["type"] != "json" for each in resolved):
        leaves = [leaf for each in found for leaf in alternatives(each, types)]
        distinct = [each for i, each in enumerate(leaves) if each not in leaves[:i]]
        if not any(_clash(a, b, types) for a, b in combinations(distinct, 2)):
            common = {
                "type": "union",
                "variants": [{"type": each} for each in distinct],
            }
    return with_null(common, nullable)


def _clash(
    a: ValueType, b: ValueType, types: Types, depth: int = _MAX_CLASH_DEPTH
) -> bool:
    """Whether a value of one type could be taken for the other, and be converted wrongly."""
    a, b = resolve(a, types), resolve(b, types)
    kinds = json_kinds(a, types), json_kinds(b, types)
    is_member = depth < _MAX_CLASH_DEPTH
    if a == b or (not is_member and kinds[0].isdisjoint(kinds[1])):
        return False
    if kinds[0] != kinds[1] or depth == 0:
        return True
    if a["type"] == "array" and b["type"] == "array":
        return _clash(a["items"], b["items"], types, depth - 1)
    if a["type"] == "object" and b["type"] == "object":
        others = {member["name"]: member["type"] for member in b["members"]}
        shared = ((m["type"], others.get(m["name"])) for m in a["members"])
        return any(_clash(x, y, types, depth - 1) for x, y in shared if y is not None)
    return not kinds[0].isdisjoint(("array", "object"))


def lower_entities(context: Context) -> None:
    """Fill `context.entities`, leaving out what depends on capabilities."""
    declared = context.domain.map("entities")
    owners = {name: name for name in declared}
    for name, node in declared.items():
        context.entities[name] = _entity(context, name, node)
        for alias, at in node.seq("expression_aliases").placed():
            if owners.setdefault(alias, name) != name:
                message = f"`{alias}` already means the entity `{owners[alias]}`"
                context.report.add("duplicate-name", at, message)


def complete_entities(context: Context) -> None:
    """Add what follows from the capabilities, once those are lowered."""
    reads: dict[str, list[Capability]] = {}
    for name, capability in context.capabilities.items():
        context.entities[capability["entity"]]["capabilities"].append(name)
        if capability["kind"] in READS:
            reads.setdefault(gives(capability), []).append(capability)
    results = {
        c["result"]["entity"] for c in context.capabilities.values() if c["result"]
    }
    declared = context.domain.map("capabilities")
    all_known = not declared.dropped
    for name, entity in context.entities.items():
        node = context.domain.map("entities").map(name)
        entity["default_get"] = _default_get(context, entity, node)
        always = {each for each, field in entity["fields"].items() if field["required"]}
        for read in reads.get(name, ()):
            always.intersection_update(read["provides"])
        for each in always.union(entity["key"]):
            entity["fields"][each]["always"] = "optional" not in entity["fields"][each]
        used = (
            entity["capabilities"]
            or name in results
            or entity.get("shapes")
            or "derived" in entity
        )
        if all_known and not used and not node.wrote("abstract"):
            message = f"`{name}` has no capability"
            suggestion = "add one, or mark it `abstract: true`"
            context.report.add("no-capability", node.at, message, suggestion)


def _default_get(context: Context, entity: Entity, node: Map) -> str | None:
    names = entity["capabilities"]
    if not entity["key"]:
        return None
    if "primary_read" in node and context.fits(
        node, "primary_read", GETS, entity["name"]
    ):
        names = [node["primary_read"], *names]
    for name in names:
        capability = context.capabilities[name]
        key = capability["key"]
        is_get = capability["kind"] == "get" and gives_own(capability)
        if is_get and key and key["entity"] == entity["name"]:
            return name
    return None


def _entity(context: Context, name: str, node: Map) -> Entity:
    declared, from_schemas = node.map("fields"), context.schema_fields.get(name, {})
    fields = from_schemas.copy() if name in context.shapes else {}
    for each, field in declared.items():
        fields[each] = _field(context, each, field, from_schemas.get(each))
    for each in sorted(declared.dropped):
        fields[each] = plain_field(each, UNKNOWN)
    identifier, key = id_field(node), key_fields(node)
    for each in (identifier, *key) if key else ():
        if each not in fields:
            fields[each] = plain_field(each, {"type": "string", "semantics": "short"})
    if name not in context.doubtful_entities:
        _mark_key(context, declared, fields, identifier, key)
    entity: Entity = {
        "name": name,
        "code_name": node.get("x-name"),
        "description": node.get("description", ""),
        "aliases": [
            a for a in dict.fromkeys(node.seq("expression_aliases")) if a != name
        ],
        "abstract": node.get("abstract", False),
        "fields": fields,
        "id_field": identifier,
        "id_path": node.keys_at("id_from") or None,
        "id_from_request": node.get("implicit_request_identity", False),
        "key": key,
        "default_get": None,
        "capabilities": [],
        "relations": {},
        "hints": node.pick(*_HINTS),
    }
    if "x-resource" in node:
        entity["resource"] = node["x-resource"].split(".")
    if name in context.shapes:
        entity["shapes"] = context.shapes[name]
        for each in (identifier, *key) if key else ():
            if not fields[each]["required"]:
                fields[each]["optional"] = True
    return entity


def derived_entity(name: str, fields: dict[str, Field], description: str) -> Entity:
    """The entity as which programs see a reply that is no entity's shape."""
    return {
        "name": name,
        "code_name": None,
        "description": description,
        "aliases": [],
        "abstract": False,
        "fields": fields,
        "id_field": "",
        "id_path": None,
        "id_from_request": False,
        "key": [],
        "default_get": None,
        "capabilities": [],
        "relations": {},
        "hints": {},
        "shapes": [],
        "derived": True,
    }


def _mark_key(
    context: Context,
    declared: Map,
    fields: dict[str, Field],
    identifier: str,
    key: list[str],
) -> None:
    """Apply the extensions that only a key's fields have."""
    keywords = {name: fields[name]["code_name"] or name for name in key}
    for name, node in declared.items():
        if name not in key and name != identifier:
            context.ignore(node, "x-optional", "except on a key field")
        elif node.get("x-optional"):
            fields[name]["optional"] = True
        if name not in key:
            context.ignore(node, "x-argument", "except on a key field")
        elif "x-argument" in node:
            keywords[name] = fields[name]["argument"] = node["x-argument"]
    for name, keyword in keywords.items():
        if "argument" in fields[name] and list(keywords.values()).count(keyword) > 1:
            message = f"another part of the key is also taken as `{keyword}`"
            at = declared[name].value_at("x-argument")
            context.report.add("duplicate-name", at, message)


def plain_field(
    name: str, type: ValueType, *, required: bool = False, path: list[str] | None = None
) -> Field:
    return {
        "name": name,
        "code_name": None,
        "type": type,
        "required": required,
        "always": False,
        "description": "",
        "path": [name] if path is None else path,
        "derive": None,
        "hints": {},
    }


def _field(context: Context, name: str, node: Map, implied: Field | None) -> Field:
    """`implied` is what schemas say about the field, which the catalog may overrule."""
    implied = implied or plain_field(name, UNKNOWN)
    type = type_of(context, node) if "value_ref" in node else implied["type"]
    if type is not UNKNOWN and type["type"] not in ("string", "blob"):
        context.ignore(node, "agent_presentation", "except on strings and blobs")
    return {
        "name": name,
        "code_name": node.get("x-name"),
        "type": type,
        "required": node.get("required", implied["required"]),
        "always": False,
        "description": description_of(context, node) or implied["description"],
        "path": node.keys_at("path") if "path" in node else [name],
        "derive": _derive(node["derive"]) if "derive" in node else None,
        "hints": node.pick(*_FIELD_HINTS) | glosses_of(context, node),
    }


def _derive(node: Map) -> Derive:
    ignore_case = node.get("case_insensitive", False)
    match node["type"]:
        case "segments_after_prefix":
            return {
                "kind": "segment",
                "prefixes": [node["prefix"], *node.seq("alternate_prefixes")],
                "index": node.get("part_index", 0),
            }
        case "name_value_array_lookup":
            return {
                "kind": "pair",
                "equals": node["equals"],
                "match_key": node.get("match_key_field", "name"),
                "value_key": node.get("value_field", "value"),
                "ignore_case": ignore_case,
            }
        case "object_key_lookup":
            return {"kind": "member", "key": node["key"], "ignore_case": ignore_case}
    return {
        "kind": "colon_pair",
        "segment": node["segment"],
        "prefer_keys": node.seq("prefer_keys"),
        "blocks_key": node["blocks_key"],
        "ref_key": node.get("ref_field", "ref"),
    }
