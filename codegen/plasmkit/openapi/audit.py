"""Compares the compiled catalog with the document, to tell what was lost and what inferred.

Members are read from the document's own schemas, and not from our copies of them, so that
a fault in any step of the import shows.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..ir import graph
from ..ir.operations import bodies_of
from .document import Document, Node, as_list, as_map, is_true
from .model import Endpoint
from .operations import Operation
from .requests import SET_BY_THE_CLIENT
from .routes import ANY
from .schemas import COMBINING, UNIONS
from .security import Security

if TYPE_CHECKING:
    from ..ir.capabilities import Capability
    from ..ir.catalog import Catalog
    from ..ir.types import Types, ValueType

_Found: TypeAlias = Iterator[tuple[str, str]]
"""The kind and the name of each thing that is lost."""
_Types: TypeAlias = "dict[str | None, list[ValueType]]"

_CONTAINERS = {"object", "map", "array", "tuple"}
_SCALARS = {"string", "integer", "number", "boolean", "select", "date"}
_LISTS = ("allOf", *UNIONS)
_HOLDING = {"properties", "items", "additionalProperties"}
_MAX_DEPTH = 60
_USUAL_MEDIA = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": "multipart/form-data",
}


class Loss(NamedTuple):
    """Something that the document declares and the client cannot reach.

    `operation` is the first that lacks it, or empty if it belongs to none.
    """

    operation: str
    kind: str
    name: str


def losses(
    document: Document, catalog: Catalog, security: Security, endpoints: list[Endpoint]
) -> list[Loss]:
    sent, read = (_Members(document, catalog["types"], way) for way in (True, False))
    unsent = (n for n in security.declared if n not in catalog.get("credentials", ()))
    found = [Loss("", "duplicate key", each) for each in document.duplicates]
    found += (Loss("", "credential", name) for name in unsent)
    for each in endpoints:
        operation, capability = each.operation, catalog["capabilities"][each.name]
        lost = *_request(operation, capability, security, sent), *_replies(
            operation, capability, read
        )
        found += (Loss(operation.label, kind, name) for kind, name in lost)
    return list(dict.fromkeys(found))


def _request(
    operation: Operation, capability: Capability, security: Security, check: _Members
) -> _Found:
    mapping = capability["mapping"]
    assert mapping["transport"] == "http"
    sent = {("header", name) for name in SET_BY_THE_CLIENT}
    written = mapping["query"], mapping["headers"], mapping.get("cookies")
    for location, each in zip(("query", "header", "cookie"), written, strict=True):
        if each and each["type"] == "object":
            sent |= {(location, name.lower()) for name in each["fields"]}
            sent |= {("querystring", "")} if "rest" in each else set()
    variables = sum(not isinstance(part, str) for part in mapping["path"])
    for p in operation.parameters[variables:]:
        place = p.location, "" if p.location == "querystring" else p.name.lower()
        if place not in sent and not security.sends(operation, p):
            yield "parameter", f"`{p.name}` in the {p.location or 'request'}"
    bodies = bodies_of(mapping)
    offered = {b.get("media_type", _USUAL_MEDIA.get(b["format"])) for b in bodies}
    in_body = (a for a in capability["arguments"] if a.get("location") == "body")
    members = {each.get("wire"): [each["type"]] for each in in_body}
    for type, _, _, declared, *_ in operation.bodies:
        if type not in offered and not (bodies and re.search(r"\*|octet-stream", type)):
            yield "request media type", type
        elif None in members:
            yield from check.value([declared], members[None])
        else:
            yield from check.object(check.parts([declared]), members)


def _replies(operation: Operation, capability: Capability, check: _Members) -> _Found:
    replies = {(r["status"], r["media_type"]): r for r in capability.get("replies", ())}
    listed = any(each["kind"] == "rows" for each in replies.values())
    for status, contents, _ in operation.successes:
        kinds = {each["kind"] for (own, _), each in replies.items() if own == status}
        # A list is read only when it is used, too late to return another status's body.
        parts = (part for each in contents for part in check.parts([each.declared]))
        hidden = (part.get("properties") for part in parts)
        if not kinds or (listed and "rows" not in kinds and any(hidden)):
            yield "status", status
        for type, _, _, declared, *_ in contents:
            if (reply := replies.get((status, type))) is None:
                yield "reply media type", type
            elif reply["type"] and reply["path"] and reply["kind"] == "json":
                kept: _Types = {str(reply["path"][0]): [reply["type"]]}
                yield from check.object(check.parts([declared]), kept)
            elif own := reply["envelope"] or reply["type"]:
                # Rows with no envelope are the elements of the body.
                yield from check.value(
                    [declared], [own, {"type": "array", "items": own}]
                )
    for status, content in operation.errors.items():
        error = capability.get("error_replies", {}).get(status)
        yield from (
            check.value([content.declared], [error]) if error else [("status", status)]
        )


class _Members:
    """Finds the members that schemas declare and types lack, in what is `sent` or read.

    Each schema is looked at only where it is first met, which keeps this linear.
    """

    def __init__(self, document: Document, types: Types, sent: bool) -> None:
        self._document, self._types, self._sent = document, types, sent
        self._seen: set[int] = set()

    def parts(self, schemas: list[Any], skipped: Container[int] = ()) -> list[Node]:
        """Some schemas of the document, and all that they refer to or combine.

        `skipped` are the ids of those to leave out, with what only they lead to.
        """
        found = [e for e in schemas if isinstance(e, dict) and id(e) not in skipped]
        seen = {*map(id, found)}
        for part in found:
            if COMBINING.isdisjoint(part):
                continue
            inner = [
                each for key in _LISTS if key in part for each in as_list(part[key])
            ]
            if isinstance(part.get("$ref"), str):
                inner.append(self._document.resolve(part["$ref"])[1])
            new = [e for e in inner if id(e) not in seen and id(e) not in skipped]
            found += [each for each in new if isinstance(each, dict)]
            seen.update(map(id, new))
        return found

    def value(self, schemas: list[Any], types: list[ValueType], at: str = "") -> _Found:
        parts = self.parts(schemas, self._seen)
        if all(map(_HOLDING.isdisjoint, parts)):
            return  # It only leads to what has been looked at.
        choices = (c for type in types for c in graph.alternatives(type, self._types))
        resolved = (graph.resolve(each, self._types) for each in choices)
        options = list({id(each): each for each in resolved}.values())
        kinds = {each["type"] for each in options}
        if "json" in kinds or not kinds & _CONTAINERS or at.count(".") > _MAX_DEPTH:
            return  # The value is given whole, as plain JSON, text or a file.
        self._seen.update(map(id, parts))
        members: _Types = {}
        inner: list[ValueType] = []
        for each in options:
            if each["type"] != "object":
                inner += graph.children(each)
                continue
            inner += [each["extra"]] if "extra" in each else []
            for member in each["members"]:
                members.setdefault(member["name"], []).append(member["type"])
        yield from self.object(parts, members, at)
        if inner:
            within = [
                p.get(key) for p in parts for key in ("items", "additionalProperties")
            ]
            yield from self.value(within, inner, f"{at}*.")

    def object(self, parts: list[Node], members: _Types, at: str = "") -> _Found:
        for part in parts:
            for name, schema in as_map(part.get("properties")).items():
                if types := members.get(name):
                    if types[0]["type"] not in _SCALARS or len(types) > 1:
                        yield from self.value([schema], types, f"{at}{name}.")
                elif not self._sent:
                    yield "reply member", at + name
                elif not any(is_true(p.get("readOnly")) for p in self.parts([schema])):
                    yield "body member", at + name


def shares(endpoints: list[Endpoint]) -> dict[str, dict[str, bool]]:
    """For each thing that can be inferred, whether it was, by the operation's label."""
    reads = {e.route: e for e in endpoints if e.reads and e.method == "GET"}
    rows = (each for each in reads.values() if each.row.is_record and not each.many)
    items = [each for each in rows if each.route[-1:] == (ANY,)]
    above = ((reads.get(each.route[:-1]), each) for each in items)
    gets = set(items)
    lists = {each: get for each, get in above if each and each not in gets}
    typed = (e for e in endpoints if e.operation.reply and e.operation.reply.schema)
    verdicts = {
        "typed_replies": {e: bool(e.row.kind or e.many) for e in typed},
        "gets": {each: each.kind == "get" for each in items},
        "queries": {
            e: e.is_list and e.result is get.result for e, get in lists.items()
        },
        "paged_lists": {e: not e.stops_short for e in endpoints if e.documents_paging},
    }
    return {n: {e.operation.label: v[e] for e in v} for n, v in verdicts.items()}
