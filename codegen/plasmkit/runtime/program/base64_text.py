"""Lets the tools' programs read and write base64 fields as text.

The tools use `text_view` of each catalog, in which bytes are strings with an `encoding`.
A plan's nodes that `mark_as_text` has marked decode such strings in the rows that they
read, and encode them in the arguments that they send. All between sees plain text.

A byte that is not UTF-8 becomes a lone surrogate (PEP 383), so that it is written back
as it was read. The parts of a key stay encoded, since they only name a row.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from ...errors import ArgumentError
from ...ir import graph
from ...ir.plan_walk import steps_of
from ...values.attachment import decode_base64, encode_base64

if TYPE_CHECKING:
    from ...ir.catalog import Catalog, Entity, Field
    from ...ir.plan import Call, Hop, Plan
    from ...ir.types import ValueType

Recode: TypeAlias = Callable[[str, str], str]
"""Converts a string, given its type's `encoding`."""

_ENCODINGS = ("base64", "base64url")
_RAW_BYTE = re.compile("[\udc80-\udcff]")


def text_view(catalog: Catalog) -> Catalog:
    """The catalog with its bytes as strings. It keeps its hash, and is not changed."""
    view: Catalog = _as_strings(catalog)
    return view


def _as_strings(part: Any) -> Any:
    """Copies only what changes."""
    if isinstance(part, list):
        items = [_as_strings(each) for each in part]
        return part if all(a is b for a, b in zip(items, part, strict=True)) else items
    if not isinstance(part, dict):
        return part
    if part.get("type") in ("bytes", "string") and part.get("encoding") in _ENCODINGS:
        # Its constraints are about the encoded form.
        kept = {key: each for key, each in part.items() if key != "constraints"}
        return {"semantics": "document", **kept, "type": "string"}
    changed = {
        key: new
        for key, old in part.items()
        if isinstance(old, dict | list) and (new := _as_strings(old)) is not old
    }
    return part | changed if changed else part


def mark_as_text(plan: Plan) -> Plan:
    """Marks each node that sends requests. A plan stored without marks keeps base64."""
    for node in (step for each in plan["nodes"] for step in steps_of(each)):
        if node["op"] in ("call", "hop", "complete", "lookup"):
            node["as_text"] = True
    return plan


def is_binary(text: str) -> bool:
    """Whether decoded text holds bytes that are not UTF-8."""
    return not text.isascii() and bool(_RAW_BYTE.search(text))


def row_decoder(
    entity: Entity, catalog: Catalog
) -> Callable[[dict[str, Any]], dict[str, Any]] | None:
    """What decodes the fields of a row, or None if the entity has no base64."""
    fields = {
        name: field["type"]
        for name, field in _plain_fields(entity).items()
        if _has_encoding(field["type"], catalog)
    }
    return partial(_recode_members, fields, catalog, _decode) if fields else None


def encode_arguments(
    node: Call | Hop, arguments: dict[str, Any], catalog: Catalog
) -> dict[str, Any]:
    """A node's arguments as they are sent."""
    if not (arguments and node.get("as_text")):
        return arguments
    if node["op"] == "call":
        capability = node["capability"]
    else:
        link: Any = catalog["entities"][node["entity"]]["relations"][node["relation"]]
        link = link["link"].get("fallback") or link["link"]
        if not (capability := link.get("capability") or link.get("get")):
            return arguments
    declared = catalog["capabilities"][capability]
    key = _key_names(catalog["entities"][declared["entity"]])
    members = {a["name"]: a["type"] for a in declared["arguments"]}
    members = {name: type for name, type in members.items() if name not in key}
    return _recode_members(members, catalog, _encode, arguments)


def _key_names(entity: Entity) -> set[str]:
    return {*entity["key"], entity["id_field"]}


def _plain_fields(entity: Entity) -> dict[str, Field]:
    key = _key_names(entity)
    return {name: field for name, field in entity["fields"].items() if name not in key}


def _decode(sent: str, encoding: str) -> str:
    try:
        return decode_base64(sent).decode(errors="surrogateescape")
    except ValueError:
        return sent


def _encode(text: str, encoding: str) -> str:
    try:
        data = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise ArgumentError("the text has half of a surrogate pair") from None
    return encode_base64(data, encoding == "base64url")


def _has_encoding(type: ValueType, catalog: Catalog) -> bool:
    parts: list[Any] = [type]
    seen = set()
    while parts:
        if isinstance(part := parts.pop(), list):
            parts += part
        elif isinstance(part, dict):
            if part.get("encoding") in _ENCODINGS:
                return True
            kind, target = part.get("type"), part.get("target")
            if kind in ("named", "ref") and (kind, target) not in seen:
                seen.add((kind, target))
                holder = catalog["types" if kind == "named" else "entities"]
                parts.append(holder.get(str(target)))
            parts += part.values()
    return False


def _recode_members(
    members: Mapping[str, ValueType],
    catalog: Catalog,
    recode: Recode,
    values: dict[str, Any],
) -> dict[str, Any]:
    return {
        name: (
            _recode(members[name], value, catalog, recode) if name in members else value
        )
        for name, value in values.items()
    }


def _recode(type: ValueType, value: Any, catalog: Catalog, recode: Recode) -> Any:
    """The value with each encoded string in it converted. What does not fit is kept."""
    if not isinstance(value, str | list | dict):
        return value
    inner, types = partial(_recode, catalog=catalog, recode=recode), catalog["types"]
    type = graph.resolve(type, types)
    if type["type"] == "union":
        variants = graph.candidates(type, value, types)
        return inner(variants[0]["type"], value) if variants else value
    if isinstance(value, str):
        encoding = cast("str | None", type.get("encoding"))
        return recode(value, encoding) if encoding else value
    if isinstance(value, dict) and type["type"] == "ref":  # The API embeds the row.
        for field in _plain_fields(catalog["entities"][type["target"]]).values():
            change = partial(inner, field["type"])
            value = _changed_at(value, field["path"], None, change)
        return value
    if isinstance(value, list) and type["type"] == "array":
        return [inner(type["items"], each) for each in value]
    if isinstance(value, list) and type["type"] == "tuple":
        kinds = [*type["prefix"], *[type["rest"]] * len(value)]
        return list(map(inner, kinds, value))
    if isinstance(value, dict) and (type["type"] == "object" or type["type"] == "map"):
        members = type["members"] if type["type"] == "object" else []
        declared = {member["path"][0] for member in members}
        value = {
            k: each if k in declared else inner(graph.further_types(type, k)[0], each)
            for k, each in value.items()
        }
        for member in members:
            change = partial(inner, member["type"])
            value = _changed_at(value, member["path"], member["element_key"], change)
    return value


def _changed_at(
    value: Any, path: list[str], element_key: str | None, change: Callable[[Any], Any]
) -> Any:
    """The value with the part at `path` changed, if it has one."""
    if path:
        if not isinstance(value, dict) or path[0] not in value:
            return value
        part = _changed_at(value[path[0]], path[1:], element_key, change)
        return value | {path[0]: part}
    if element_key is None or not isinstance(value, list):
        return change(value)
    return [{element_key: each} for each in change([e[element_key] for e in value])]
