"""Lowers a capability's declared replies, and a mapping's `response`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from ..ir.graph import ANY, allows_null, alternatives, json_kinds, resolve, with_null
from ..ir.operations import GETS, LISTS, READS, STREAMS
from .context import Context
from .documents import Map
from .entities import (
    common_type,
    derived_entity,
    member_fields,
    object_name,
    plain_field,
    type_at,
)
from .renaming import DERIVED_SUFFIX, derived_name

if TYPE_CHECKING:
    from ..ir.capabilities import Capability, DeclaredReply, ReplyKind, Result
    from ..ir.catalog import Entity
    from ..ir.mappings import Concat, Pluck, Response, Steps, WrapIds
    from ..ir.types import ValueType

_SUCCESS = re.compile("2([0-9][0-9]|XX)")
_FAILURE = re.compile("[345]([0-9][0-9]|XX)|default")
_MEDIA_KINDS: dict[ReplyKind, str] = {
    "events": "text/event-stream",
    "lines": r".*[/+-](ndjson|jsonl|jsonlines|json-lines|stream\+json)",
    "sequence": r".*[/+]json-seq",
    "json": r".*[/+]json",
    "text": r"text/.*|application/(.*\+|x-)?(xml|yaml)",
}
_DEFAULT_MEDIA = {
    "events": "text/event-stream",
    "lines": "application/jsonl",
    "sequence": "application/json-seq",
    "json": "application/json",
    "rows": "application/json",
    "text": "text/plain",
    "file": "application/octet-stream",
}
_TEXT: ValueType = {"type": "string", "semantics": "short"}
_INDEX = re.compile("[0-9]{1,18}")
_PLACING = (
    "items",
    "items_path",
    "item_inner_key",
    "response_preprocess",
    "auxiliary_merge",
    "x-one-or-many",
)


def steps(node: Map, key: str) -> Steps:
    return [int(step) if _INDEX.fullmatch(step) else step for step in node.keys_at(key)]


def essence(media_type: str) -> str:
    """A media type without its parameters, in lower case."""
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return _kind_of(media_type) == "json"


@lru_cache(maxsize=256)
def _kind_of(media_type: str) -> ReplyKind:
    name = essence(media_type)
    kinds = (kind for kind, names in _MEDIA_KINDS.items() if re.fullmatch(names, name))
    return next(kinds, "file")


def lower_replies(context: Context) -> None:
    """Fill `context.replies` and `context.results`, adding the entities that are derived."""
    results = _Results(context)
    for name, node in context.domain.map("capabilities").items():
        if "x-returns" in node:
            context.forbid(node, "x-replies", "with `x-returns`")
            only = Map(node.key_at("x-returns"))
            only["schema"], only.places["schema"] = (
                node["x-returns"],
                node.places["x-returns"],
            )
            written = [only]
        elif not (written := node.seq("x-replies")):
            continue
        context.forbid(node, "x-result", "with declared replies")
        context.forbid(node.map("output"), "entity_type", "with declared replies")
        replies = [
            _reply(context, name, node["kind"], each, written) for each in written
        ]
        seen = set()
        for reply, each in zip(replies, written, strict=True):
            identity = reply["status"], reply["media_type"], reply.get("switch")
            if identity in seen:
                message = "there is already a reply with this status and media type"
                context.report.add("duplicate-name", each.at, message)
            seen.add(identity)
            if "switch" in reply and (own := results.of(name, node["kind"], [reply])):
                reply["result"] = own
        plain = [reply for reply in replies if "switch" not in reply] or replies
        context.replies[name] = replies
        context.results[name] = results.of(name, node["kind"], plain)


def _reply(
    context: Context, name: str, action: str, node: Map, siblings: list[Map]
) -> DeclaredReply:
    """`action` is the kind of the capability `name`."""
    report, types = context.report, context.named_types
    has_body = node.wrote("schema") or node.get("kind", "empty") != "empty"
    media = node.get(
        "media", _DEFAULT_MEDIA.get(node.get("kind", "json")) if has_body else None
    )
    status = (
        node.text("status").upper() if "status" in node else "200" if media else "204"
    )
    if not _SUCCESS.fullmatch(status):
        message = "`status` must be one of 200 to 299, or `2XX`"
        advice = "an error's body goes in `x-error-replies`"
        report.add("bad-value", node.value_at("status"), message, advice)
    kind: ReplyKind = node.get("kind") or (_kind_of(media) if media else "empty")
    reply: DeclaredReply = {
        "status": status,
        "media_type": media,
        "kind": kind,
        "type": None,
        "path": [],
        "envelope": None,
    }
    if kind in STREAMS:
        reply["sentinel"] = node.get("sentinel", "[DONE]")
        if "switch" in node:
            reply["switch"] = node["switch"]
    else:
        for key in ("switch", "sentinel"):
            context.forbid(node, key, "except on a stream")
    if kind not in ("json", "rows"):
        context.forbid(node, "path", f"on a reply of kind `{kind}`")
    if kind in ("text", "file", "empty"):
        return reply
    words = [context.method_words(name), "event" if kind in STREAMS else "reply"]
    if node is not siblings[0] and kind not in STREAMS and status != "200":
        words.append(status)
    type = context.schema_type(node, "schema", words) if "schema" in node else ANY
    if path := node.keys_at("path"):
        reply["envelope"] = type
        found, _ = type_at([type], path, types)
        if found is None:
            message = f"the reply's schema has no `{'.'.join(path)}`"
            report.add("unknown-field", node.value_at("path"), message)
        reply["path"], type = _path(context, type, path), found or ANY
    items = _items(context, type)
    if kind == "json" and "kind" not in node and action in LISTS and items is not None:
        if json_kinds(items, types) == {"object"} and not allows_null(items):
            reply["kind"] = kind = "rows"
    elif kind == "rows" and action not in LISTS:
        message = (
            f"only a query or search gives `rows`, and `{name}` is of kind `{action}`"
        )
        report.add("wrong-capability", node.value_at("kind"), message)
    elif kind == "rows" and items is None and "array" not in json_kinds(type, types):
        message = "`rows` needs a list: say where the body keeps it with `path`"
        report.add("unfit-type", node.value_at("kind"), message)
    if kind != "json" or not path:
        context.forbid(node, "optional", "except on a JSON reply with a `path`")
    elif node.get("optional"):
        type = with_null(type)
    reply["type"] = (items or ANY) if kind == "rows" else type
    return reply


def _path(context: Context, body: ValueType, keys: list[str]) -> Steps:
    """A key path, with an index wherever it passes through a list."""
    path: Steps = []
    for key in keys:
        holder, _ = type_at([body], path, context.named_types)
        is_list = holder is not None and "array" in json_kinds(
            holder, context.named_types
        )
        path.append(int(key) if is_list and _INDEX.fullmatch(key) else key)
    return path


def _items(context: Context, type: ValueType) -> ValueType | None:
    """The type of the elements, if a type is always a list."""
    types = context.named_types
    lists = [resolve(each, types) for each in alternatives(type, types)]
    items = [each["items"] for each in lists if each["type"] == "array"]
    return common_type(items, types) if items and len(items) == len(lists) else None


class _Results:
    """Finds or derives the entity as which programs see some replies."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._owners = {s: e for e, shapes in context.shapes.items() for s in shapes}
        self._derived: dict[str, str] = {}
        self._taken = {*context.entities}.union(
            *(entity["aliases"] for entity in context.entities.values())
        )

    def of(self, name: str, action: str, replies: list[DeclaredReply]) -> Result | None:
        firsts = {reply["status"]: reply for reply in reversed(replies)}
        bodies = [
            r for r in replies if r is firsts[r["status"]] and r["kind"] != "empty"
        ]
        if not bodies and action not in READS:
            return None
        rows = [self._row(reply, action) for reply in bodies]
        many = action in LISTS or any(is_list for _, is_list in rows)
        return {"entity": self._entity(name, [type for type, _ in rows]), "many": many}

    def _row(self, reply: DeclaredReply, action: str) -> tuple[ValueType, bool]:
        """The type of one row of a reply, and whether it has many."""
        if (type := reply["type"]) is None:
            return _TEXT if reply["kind"] == "text" else {"type": "blob"}, False
        if reply["kind"] != "json":
            return type, True
        items = None if action in GETS else _items(self._context, type)
        return (type, False) if items is None else (items, True)

    def _entity(self, capability: str, rows: list[ValueType]) -> str:
        types = self._context.named_types
        choices = [each for row in rows for each in alternatives(row, types)]
        names = [object_name(each, types) for each in choices]
        owners = {self._owners.get(name or "") for name in names}
        if len(owners) == 1 and (owner := owners.pop()):
            return owner
        fields = member_fields(choices, types)
        if None in names:
            value = common_type(rows, types)
            key = "value"
            while key in fields:
                key += "_"
            certain = not allows_null(value)
            fields[key] = plain_field(
                key, with_null(value, False), required=certain, path=[]
            )
        about, sample = "", rows[0] if len(rows) == 1 else None
        if sample is not None and sample["type"] == "named":
            wanted = sample["target"]
            about = types[wanted].get("description", "")
        elif sample is not None and sample.keys() <= {"type", "semantics"}:
            wanted = f"{sample['type']} value"
        else:
            wanted = f"{capability} result" if rows else "no content"
        identity = repr((wanted, rows))
        if identity not in self._derived:
            name = self._derived[identity] = self._free_name(wanted)
            self._context.entities[name] = derived_entity(name, fields, about)
        return self._derived[identity]

    def _free_name(self, wanted: str) -> str:
        name = derived_name(wanted)
        while name in self._taken:
            name += DERIVED_SUFFIX
        self._taken.add(name)
        return name


def provided_fields(
    context: Context, entity: Entity, replies: list[DeclaredReply]
) -> list[str]:
    """The entity's fields that these replies can fill in, its key among them."""
    if "derived" in entity:
        return list(entity["fields"])
    sources = [r["type"] for r in replies if r["type"] and "switch" not in r]
    if (known := context.provided.get(key := repr((entity["name"], sources)))) is None:
        types = context.named_types
        members: set[str] = set()
        for type in sources:
            for each in alternatives(_items(context, type) or type, types):
                if (shape := resolve(each, types))["type"] == "object":
                    members.update([member["name"] for member in shape["members"]])
        known = context.provided[key] = [
            name
            for name, field in entity["fields"].items()
            if name in entity["key"] or members.issuperset(field["path"][:1])
        ]
    return known


def check_switches(context: Context, node: Map, capability: Capability) -> None:
    """Report a stream's `switch` that is no argument which can be true."""
    arguments = {each["name"]: each["type"] for each in capability["arguments"]}
    for reply in node.seq("x-replies"):
        if "switch" not in reply:
            continue
        name, at = reply["switch"], reply.value_at("switch")
        if name not in arguments:
            what = f"parameter of `{capability['name']}`"
            context.report.unknown("unknown-parameter", at, what, name, arguments)
        elif "boolean" not in json_kinds(arguments[name], context.named_types):
            context.report.add(
                "unfit-type", at, f"the switch `{name}` must be a boolean"
            )


def lower_error_replies(
    context: Context, node: Map, owner: str
) -> dict[str, ValueType]:
    """The `x-error-replies` of the domain or of a capability, whose name is `owner`."""
    written, lowered = node.map("x-error-replies"), {}
    for key in written:
        status = key if key == "default" else key.upper()
        if not _FAILURE.fullmatch(status):
            message = (
                f"`{key}` is not an error's status, such as `409`, `4XX` or `default`"
            )
            context.report.add("bad-value", written.key_at(key), message)
        words = [
            owner and context.method_words(owner),
            "error",
            *[status] * (len(written) > 1),
        ]
        lowered[status] = context.schema_type(written, key, list(filter(None, words)))
    return lowered


def declared_response(
    context: Context, mapping: Map, action: str, replies: list[DeclaredReply]
) -> Response:
    """The `response` of a mapping whose capability, of kind `action`, has these replies."""
    response = lower_response(context, mapping)
    written = mapping.get("response")
    if not isinstance(written, Map):
        context.forbid(mapping, "response", "with declared replies")
    for key in written if isinstance(written, Map) else ():
        if key not in ("x-key-from-call", "x-one-or-many"):
            context.forbid(mapping["response"], key, "with declared replies")
    if all(reply["kind"] != "rows" for reply in replies):
        context.forbid(mapping, "pagination", "unless a reply is of kind `rows`")
    first = next((reply for reply in replies if reply["kind"] != "empty"), replies[0])
    response["path"] = first["path"] or None
    if action in LISTS and first["kind"] == "json":
        response["single"] = _items(context, first["type"] or ANY) is None
    return response


def lower_response(context: Context, mapping: Map) -> Response:
    """All of a mapping's `response` but its second request."""
    written = mapping.get("response")
    node = written if isinstance(written, Map) else Map(mapping.at)
    path: Steps | None = steps(node, "items_path") or None
    if path is None and "items" in node:
        path = [node.text("items")]
    response: Response = {
        "path": ["items"] if written == "items_list" else path,
        "inner_key": node.get("item_inner_key"),
        "single": node.get("single", written == "single"),
        "wrap_scalar": node.get("wrap_root_scalar", False),
        "preprocess": _preprocess(context, node.map("response_preprocess")),
        "auxiliary": None,
    }
    if "x-body" in node:
        for key in _PLACING:
            context.forbid(node, key, "with `x-body`")
        response["body"], response["single"] = node["x-body"], True
    elif node.get("x-one-or-many"):
        response["one_or_many"] = True
    if node.get("x-key-from-call"):
        response["key_from_call"] = True
    return response


def _preprocess(context: Context, node: Map) -> Pluck | Concat | WrapIds | None:
    path = steps(node, "path")
    match node.get("kind"):
        case "array_find_pluck":
            pluck: Pluck = {
                "kind": "pluck",
                "path": path,
                "id_key": node["id_field"],
                "variable": node["id_var"],
                "nested": node["nested_array"],
            }
            return context.note_place(pluck, node.value_at("id_var"))
        case "concat_field_arrays":
            return {"kind": "concat", "path": path, "nested": node["from_each"]}
        case "string_ids_to_field_objects":
            return {"kind": "wrap_ids", "path": path, "key": node["field"]}
    return None
