"""Reads the keys with which an API's owner describes paging and streams to other generators."""

from __future__ import annotations

import re
from typing import NamedTuple

from .document import Document, Node, as_list, as_map, as_text, compact

SENTINEL = "x-speakeasy-sse-sentinel"
LINES = "x-json-lines"
"""Marks a body that is declared as JSON, and is a value on each line."""
PAGING = "x-declared-paging"
"""Holds the `DeclaredPaging` that a `stainless.yml` gives an operation."""

_MEMBER = re.compile(r"""\.([\w@$-]+)|\[['"]([^'"]+)['"]\]""")
_MEMBERS = re.compile(rf"\$(?:request|response)?((?:{_MEMBER.pattern})*)")


class DeclaredPaging(NamedTuple):
    """`kind` is `cursor`, `offset`, `page` or `url`, and `input` leads to what moves.

    `next` leads to the next cursor or URL in a reply, and `rows` to its list.
    """

    kind: str
    input: tuple[str, ...] | None
    next: tuple[str, ...] | None
    rows: tuple[str, ...] | None


def declared_paging(document: Document, operation: Node) -> DeclaredPaging | None:
    if isinstance(configured := operation.get(PAGING), DeclaredPaging):
        return configured
    if fern := operation.get("x-fern-pagination"):
        return _fern_paging(
            as_map(document.root.get("x-fern-pagination") if fern is True else fern)
        )
    node = as_map(operation.get("x-speakeasy-pagination"))
    return _speakeasy_paging(node) if node else None


def _fern_paging(node: Node) -> DeclaredPaging:
    input = _members(node.get("cursor", node.get("offset")))
    onward = _members(node.get("next_cursor", node.get("next_uri")))
    # `offset` with a `step` is also written for a page's number and its size.
    is_page = re.search("(?i)page(_?(n[a-z]*|index))?$", "_".join(input or ()))
    kind = "offset" if "step" in node and not is_page else "page"
    kind = "cursor" if "cursor" in node else "url" if "next_uri" in node else kind
    return DeclaredPaging(kind, input, onward, _members(node.get("results")))


def _speakeasy_paging(node: Node) -> DeclaredPaging:
    inputs = {
        as_text(each.get("type")): as_text(each.get("name"))
        for each in map(as_map, as_list(node.get("inputs")))
    }
    kinds = {"url": [], "cursor": ["cursor"], "offsetLimit": ["page", "offset"]}.get(
        as_text(node.get("type")), ["cursor", "page", "offset"]
    )
    kind = next((each for each in kinds if each in inputs), "url")
    outputs = as_map(node.get("outputs"))
    onward = _members(outputs.get("nextUrl" if kind == "url" else "nextCursor"))
    rows = _members(as_text(outputs.get("results")).removesuffix("[*]"))
    input = (inputs[kind],) if kind in inputs else None
    return DeclaredPaging(kind, input, onward, rows)


def stream_switch(operation: Node) -> str:
    """The boolean that asks for a stream, or nothing."""
    condition = as_map(operation.get("x-fern-streaming")).get("stream-condition")
    return ".".join(_members(condition) or ())


def with_streams(document: Document, operation: Node) -> Node:
    """An operation's responses, with the stream of `x-fern-streaming` in plain OpenAPI."""
    responses = as_map(operation.get("responses"))
    if not operation.get("x-fern-streaming"):
        return responses
    node = as_map(operation["x-fern-streaming"])
    status = min((each for each in responses if each[:1] == "2"), default="200")
    response = document.follow(responses.get(status))
    offered = as_map(response.get("content"))
    type, media = next(iter(offered.items()), ("application/json", {}))
    has_events = any("event-stream" in each for each in offered)
    is_sse = node.get("format", "sse" if has_events else "json") == "sse"
    has_switch = bool(stream_switch(operation))
    if has_switch:  # The whole reply's schema is not that of a stream's items.
        media = {}
    if is_sse:
        type = next((t for t in offered if "event-stream" in t), "text/event-stream")
    elif has_switch:
        type = "application/x-ndjson"
    stream = as_map(offered.get(type, media)) | compact(
        {
            "schema": node.get("response-stream"),
            SENTINEL: node.get("terminator"),
            LINES: not is_sse,
        }
    )
    content = offered if has_switch else {}
    if has_switch and "response" in node:
        content = content | {"application/json": {"schema": node["response"]}}
    return responses | {status: response | {"content": content | {type: stream}}}


def _members(expression: object) -> tuple[str, ...] | None:
    """The steps of `$response.a.b` or `$.a['b']`. None for anything more than member names."""
    match = _MEMBERS.fullmatch(as_text(expression))
    return tuple(map("".join, _MEMBER.findall(match[1]))) if match else None
