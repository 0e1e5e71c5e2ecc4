"""Turns a document's `webhooks` or `x-webhooks` into a catalog's `x-webhooks`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from .document import Document, Node, as_list, as_map, as_text
from .names_file import SCHEMA, type_key
from .operations import TOKEN, format_of
from .schemas import COMBINING, Schemas
from .words import pascal, squash, words

_EVENT_HEADER = re.compile(r"(?i)(.*-)?(event(-?(type|name|key))?|topic)")
# W3C WebSub's header, and the form of it that names its algorithm.
_HUB_HEADERS = {"x-hub-signature-256": "sha256", "x-hub-signature": "sha1"}

# A smaller object costs little, and reads better under the name of its own event.
_MIN_SHARED_MEMBERS = 5
_OF_A_MEMBER = (
    "description",
    "nullable",
    "readOnly",
    "writeOnly",
    "deprecated",
    "default",
    "x-name",
)


class _Event(NamedTuple):
    """`headers` are the parameters by their name in lower case."""

    name: str
    schema: Node
    headers: dict[str, Node]


def written_webhooks(document: Document) -> Node:
    root = document.root
    return as_map(root.get("x-webhooks")) | as_map(root.get("webhooks"))


def read_webhooks(document: Document, schemas: Schemas) -> Node:
    """Adds the events' schemas to `schemas`. It is empty if no webhook has a JSON body."""
    written = written_webhooks(document)
    found = {n: _event(document, schemas, n, item) for n, item in written.items()}
    if names := ", ".join(name for name in found if not found[name]):
        document.warn(f"these webhooks have no JSON body, and so no type: {names}")
    if not (events := [each for each in found.values() if each]):
        return {}
    schemas.finish()
    headers = {key: node for each in events for key, node in each.headers.items()}
    node = _signature(document, headers)
    tags = [_constants(schemas, each.schema) for each in events]
    is_tagged = any(len({t[m] for t in tags if m in t}) == len(tags) for m in tags[0])
    shared = (h for h in headers if all(h in each.headers for each in events))
    header = next(filter(_EVENT_HEADER.fullmatch, shared), None)
    names_of = [each.name for each in events]
    fixed = [
        _constant(document.follow(each.headers[header].get("schema"))) if header else ""
        for each in events
    ]
    is_named = all(fixed) and len(set(fixed)) == len(fixed)
    if header and (is_named or not is_tagged):
        node["event_header"] = headers[header]["name"]
        endings = Counter(
            member
            for name, constants in zip(names_of, tags, strict=True)
            for member, value in constants.items()
            if squash(name).endswith(squash(value))
        )
        if endings:
            node["event_member"] = endings.most_common(1)[0][0]
        if is_named:
            names_of = fixed
    types = {name: each.schema for name, each in zip(names_of, events, strict=True)}
    return node | {"events": types}


def share_repeats(schemas: Mapping[str, Node], kept: Collection[str]) -> None:
    """Replace each large inline object that repeats another with a `$ref` to that one.

    Events tend to spell out the same user or issue hundreds of times, and each copy would
    be a class. One that has a line in `names.yaml`, whose keys are `kept`, stays a class.
    """
    first: dict[str, tuple[Node, str]] = {}

    def visit(schema: Node, pointer: str, key: str, only_kept: bool) -> None:
        for steps, word, inner in _inner(schema):
            own_key = type_key(key, word)
            if len(inner.get("properties", ())) >= _MIN_SHARED_MEMBERS:
                if only_kept and own_key not in kept:
                    continue
                home, at = first.setdefault(repr(inner), (inner, pointer + steps))
                if home is not inner and own_key not in kept:
                    beside = {k: inner[k] for k in _OF_A_MEMBER if k in inner}
                    inner.clear()
                    inner |= {"$ref": at} | beside
            visit(inner, pointer + steps, own_key, only_kept)

    # Kept ones go first, so that a new event refers to the classes that exist.
    for only_kept in (True, False) if kept else (False,):
        for name, schema in schemas.items():
            visit(schema, f"#/x-schemas/{_step(name)}", SCHEMA + name, only_kept)


def _inner(schema: Node) -> Iterator[tuple[str, str, Node]]:
    """The members or elements that may hold objects, with their pointer's steps and a word.

    A schema that combines others has none, since its classes are not named by place alone.
    """
    if schema.keys().isdisjoint(COMBINING):
        members = schema.get("properties", {}).items()
        found = [
            (f"/properties/{_step(n)}", n, s)
            for n, s in members
            if "properties" in s or "items" in s
        ]
        found += [("/items", "item", schema["items"])] if "items" in schema else []
        yield from (each for each in found if each[2].keys().isdisjoint(COMBINING))


@cache
def _step(name: str) -> str:
    return quote(name.replace("~", "~0").replace("/", "~1"), safe="")


def _event(
    document: Document, schemas: Schemas, name: str, item: object
) -> _Event | None:
    item = document.follow(item)
    node = document.follow(item.get("post") or item.get("put") or item.get("patch"))
    content = as_map(document.follow(node.get("requestBody")).get("content"))
    media = next((m for type, m in content.items() if format_of(type) == "json"), None)
    if media is None:
        return None
    raw = as_map(document.follow(media).get("schema"))
    if "$ref" in raw or not raw:
        schema = schemas.read(raw, (name,))
    else:
        own = words(name)
        schema = schemas.shared(raw, pascal([*own, *["event"] * ("event" not in own)]))
    listed = as_list(item.get("parameters")) + as_list(node.get("parameters"))
    headers = {
        each["name"].lower(): each
        for each in map(document.follow, listed)
        if each.get("in") == "header" and isinstance(each.get("name"), str)
        if TOKEN.fullmatch(each["name"])
    }
    return _Event(name, schema, headers)


def _signature(document: Document, headers: dict[str, Node]) -> Node:
    if "webhook-signature" in headers:
        return {}
    for key, algorithm in _HUB_HEADERS.items():
        if key in headers:
            rule = {"header": headers[key]["name"], "prefix": f"{algorithm}="}
            return {"hmac": rule | {"algorithm": algorithm}}
    document.warn(
        "the document does not say how webhooks are signed, so `unwrap` expects Standard"
        " Webhooks; describe any other signature as `x-webhooks.hmac` in overlay.yaml"
    )
    return {}


def _constants(schemas: Schemas, schema: Node) -> dict[str, str]:
    """The members of an object that can hold only one text, with that text."""
    return {
        name: value
        for part in schemas.parts(schema)
        for name, member in part.get("properties", {}).items()
        for each in schemas.parts(member)
        if (value := _constant(each))
    }


def _constant(schema: Node) -> str:
    values = as_list(schema.get("const", schema.get("enum")))
    return as_text(values[0]) if len(values) == 1 else ""
