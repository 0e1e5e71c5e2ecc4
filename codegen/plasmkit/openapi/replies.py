"""Decides whether each operation reads, and what it returns: rows, an inner object or all."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from . import routes
from .document import Node, as_list, as_map, as_text
from .model import Endpoint, Reply
from .operations import STREAMS, Content, Operation
from .pagination import Paging
from .routes import ANY, Route, collections_of, route_of, subject, telling
from .shapes import Shape, Shapes
from .words import Vocabulary, squash

WRAPPERS = (
    *("data", "results", "items", "values", "value", "records", "result", "entries"),
    *("content", "objects", "elements", "rows", "nodes", "edges", "hits", "list"),
    *("resources", "embedded", "response", "body", "payload", "message", "item"),
)
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE", "QUERY")
_OF_A_PAGE = re.compile(
    r"total\w*|limit|offset|start(at|index)|maxresults|(per)?page(size)?|next\w*|hasmore"
)
_MARKERS = re.compile(
    r"(total|next|prev|page|perpage|has(more|next|prev)|odata|is(last|first|truncated)|num)\w*"
    r"|\w*(count|total|cursor|pages?|pagetoken|marker|continuationtoken|results)"
    r"|limit|offset|skip|start|startat|startindex|end|size|number|empty|more"
    r"|(first|last)(id)?|ok|success|object|kind|href|url|uri|self|etag|requestid|apiversion"
    r"|truncated|before|after|took"
)
_MARKER_OBJECTS = re.compile(
    r"(response)?meta(data)?|\w*(pagination|paging|links|cursors?)|(next|prev)\w*|page"
    r"|pageinfo|pageable|sort"
)
_LOOKALIKES = re.compile(r"\w*(account|discount|homepage)|preview\w*")
_BESIDE_PAGES = re.compile(
    r"headers?|info|status(code)?|code|msg|messages?|errors?|warnings?|included?s?|type"
    r"|from|to"
)
_SWITCHES = ("stream", "watch", "streaming", "follow")
_SENDS_EVENTS = re.compile(r"server.sent|event.stream|\bSSE\b", re.IGNORECASE)
_EVENTS = Content("text/event-stream", "events", {}, None, {})
_MAX_DEPTH = 4
_Path = tuple[str, ...]


class _Clues(NamedTuple):
    """What the route and the parameters say of a reply.

    `nouns` are squashed names for the thing, the best first. `one` says that the path names
    a single row. `rows` names the schemas that are known to be rows, and so wrap nothing.
    """

    nouns: tuple[str, ...]
    one: bool
    paged: bool
    rows: Container[str]


class Replies:
    """`earlier` has the capabilities of the import before, by route."""

    def __init__(
        self, shapes: Shapes, vocabulary: Vocabulary, earlier: Mapping[str, Node]
    ) -> None:
        self._shapes, self._singular, self._earlier = (
            shapes,
            vocabulary.singular,
            earlier,
        )
        self._rows: dict[str, set[Route]] = {}
        """By the name of a schema that is one row, the routes of the lists above it."""

    def decide(self, operations: list[Operation]) -> list[Endpoint]:
        paths = list(map(route_of, operations))
        self._methods = Counter(paths)
        self._collections = {c for route in paths for c in collections_of(route)}
        signs = cache(partial(Paging, self._shapes))
        for operation, route in zip(operations, paths, strict=True):
            is_get = operation.method == "GET" and route[-1:] == (ANY,)
            get = self._endpoint(operation, route, signs(operation)) if is_get else None
            if get and get.row.name and get.row.is_record and not get.many:
                self._rows.setdefault(get.row.name, set()).update(collections_of(route))
        return list(map(self._endpoint, operations, paths, map(signs, operations)))

    def _endpoint(self, operation: Operation, route: Route, paging: Paging) -> Endpoint:
        usual = operation.reply
        body, method, path = paging.body, operation.method, None
        reads = method in _SAFE_METHODS
        if method == "GET" and not (paging.any and _has_rows(body, 2)):
            reads = not routes.changes_state(
                operation, route, self._methods[route] == 1
            )
        endpoint = Endpoint(operation, route, reads, body)
        # A POST counts as a read only on two signs, since reads are sent again freely.
        last = (telling(route) or [()])[-1]
        asks = method == "POST" and routes.asks(operation, route)
        asks = asks and (paging.any or paging.says_more or last == ("search",))
        if reads or asks or (method == "POST" and paging.declared):
            path = self._rows_at(endpoint, body, paging)
        if path is None and reads and self._is_one_for_many(route, body, paging):
            path, endpoint.one_or_many = (), True
        may_list = bool(usual) and (reads or method == "POST")
        lists = may_list and (
            path is not None
            or paging.says_more
            or (reads and body.is_unknown)
            or (paging.any and _has_rows(body, 2))
        )
        endpoint.documents_paging = paging.any and lists
        if path is not None:
            endpoint.reads, endpoint.pagination = True, paging.of_rows_at(path)
            endpoint.stops_short = "x-incomplete" in endpoint.pagination
        else:
            says_more = (
                reads and paging.says_more and lists and "id" not in body.members
            )
            endpoint.stops_short = endpoint.documents_paging or says_more
        endpoint.replies = list(self._replies(endpoint, path))
        endpoint.is_list = any(each.is_rows for each in endpoint.replies)
        if usual:
            self._find_row(endpoint, usual)
        return endpoint

    def _rows_at(self, endpoint: Endpoint, body: Shape, signs: Paging) -> _Path | None:
        """Where a read's list is, if the method is to return its rows."""
        operation, route = endpoint.operation, endpoint.route
        rows = signs.declared.rows if signs.declared else None
        if rows is not None and body.at(rows).kind == "array":
            return rows
        is_item = route[-1:] == (ANY,) and route not in self._collections
        steps = [subject(route), *(() if is_item else telling(route)[-3:])]
        nouns = ["".join(n) for s in steps for n in (s, self._singular(s)) if n]
        paged = signs.any or signs.says_more or signs.link
        clues = _Clues(tuple(nouns), is_item, paged, self._rows)
        path, shape = _Path(), body
        while shape.is_object and len(path) < _MAX_DEPTH:
            if (name := _payload(shape, clues)) is None:
                break
            path, shape = (*path, name), shape.members[name]
        if shape.kind != "array" or shape.is_union:
            # A list stays one when its envelope gains a member, which `page.body` then has.
            before = self._chosen_before(operation, None)
            return before if before and body.at(before).kind == "array" else None
        if shape.items.nullable and shape.items.kind not in ("object", ""):
            return None  # Rows would leave out the nulls, and so move the other values.
        if paged and "x-incomplete" not in signs.of_rows_at(path):
            return path
        # Rows are fetched only when they are used, too late to return another status's body.
        bodies = {id(e.contents[0].schema) for e in operation.successes if e.contents}
        of_objects = shape.items.kind == "object" and not shape.items.nullable
        return path if of_objects and len(bodies) == 1 else None

    def _is_one_for_many(self, route: Route, row: Shape, signs: Paging) -> bool:
        """Some generators give a list the schema of one of its rows."""
        noun = subject(route)
        if route[-1:] == (ANY,) or self._singular(noun) == noun or not row.is_record:
            return False
        if route in self._rows.get(row.name, ()):
            return True
        is_row = row.name in self._rows or ("id" in row.members and not _has_rows(row))
        return signs.any and is_row and not signs.says_more

    def _replies(self, endpoint: Endpoint, rows: _Path | None) -> Iterator[Reply]:
        operation = endpoint.operation
        switch, about = self._switch(operation)
        for status, contents, _ in operation.successes:
            if switch and contents and _SENDS_EVENTS.search(about):
                has_stream = any(each.format in STREAMS for each in contents)
                contents = contents + [_EVENTS] * (not has_stream)
            for content in contents:
                body, reply = self._shapes.of(content.schema), Reply(status, content)
                is_list = rows is not None and body.at(rows).kind == "array"
                if content.format in STREAMS and contents[0].format not in STREAMS:
                    # Generators repeat a list's schema for the events of its watch.
                    own = content._replace(schema={}) if is_list else content
                    yield Reply(status, own, switch=switch)
                elif content.format != "json":
                    yield reply
                elif is_list or endpoint.one_or_many:
                    yield reply._replace(path=rows or (), is_rows=True)
                else:
                    path = self._unwrapped(operation, status, body)
                    is_optional = bool(path) and path[0] not in body.required
                    yield reply._replace(path=path, is_optional=is_optional)
            # HTTP allows a 205 no body, but some servers send the one that they declare.
            yield from [Reply(status)] * (not contents or status == "205")

    def _unwrapped(self, operation: Operation, status: str, body: Shape) -> _Path:
        """The one member of a wrapper, or nothing if the method returns the whole reply."""
        path = self._chosen_before(operation, status)
        if path is None and not body.is_open and len(body.members) == 1:
            path = tuple(body.members)
        if not (path and body.is_object and body.at(path).is_record):
            return ()
        if hidden := [f"`{name}`" for name in body.members if name != path[0]]:
            self._shapes.warn(
                f"{operation.label} still returns only `{path[0]}`, as in the import before,"
                f" which hides {', '.join(hidden)}; import into an empty directory to have"
                " the whole reply"
            )
        return path

    def _chosen_before(self, operation: Operation, status: str | None) -> _Path | None:
        """The path of what the import before returned: for a status, or else as rows."""
        before = self._earlier.get(operation.route, {})
        replies = [{"schema": 0}] if "x-returns" in before else before.get("x-replies")
        for each in map(as_map, as_list(replies)):
            own = (
                None if each.get("kind") == "rows" else as_text(each.get("status", 200))
            )
            if "schema" in each and own == status:
                return tuple(map(as_text, as_list(each.get("path"))))
        return None

    def _switch(self, operation: Operation) -> tuple[str | None, str]:
        """The boolean that turns streaming on, and its description."""
        in_query = (each for each in operation.parameters if each.location == "query")
        inputs = [(p.name, self._shapes.of(p.schema), p.description) for p in in_query]
        for content in operation.bodies[:1]:
            if (body := self._shapes.of(content.schema)).is_object:
                inputs += (
                    (n, each, each.description) for n, each in body.members.items()
                )
        flags = {
            name: about for name, shape, about in inputs if shape.kind == "boolean"
        }
        return next(
            ((n, flags[n]) for n in (operation.switch, *_SWITCHES) if n in flags),
            (None, ""),
        )

    def _find_row(self, endpoint: Endpoint, usual: Content) -> None:
        path = next(each.path for each in endpoint.replies if each.content is usual)
        shape = self._shapes.of(usual.schema).at(path)
        is_array = shape.kind == "array"
        endpoint.many = is_array or endpoint.one_or_many
        endpoint.row = row = shape.items if is_array else shape
        found = self._shapes.schemas.at(usual.schema, [*path, *[None] * is_array])
        typed = [each for each in found if self._shapes.of(each).is_record]
        if row.is_record and (len(typed) == 1 or self._shapes.is_named(row)):
            endpoint.row_schema = next(iter(typed), usual.schema)


def _has_rows(shape: Shape, depth: int = 1) -> bool:
    inner = shape.members.values() if depth else ()
    return shape.kind == "array" or any(_has_rows(each, depth - 1) for each in inner)


def _is_marker(name: str, shape: Shape, paged: bool) -> bool:
    """Whether a member tells of the reply, and is no part of what was asked for."""
    plain = squash(name)
    if paged and _BESIDE_PAGES.fullmatch(plain):
        return True
    if _LOOKALIKES.fullmatch(plain):
        return False
    if shape.items.is_record and not paged and plain != "sort":
        is_link = shape.items.members.keys() & {"href", "rel", "url", "uri"}
        return plain.endswith("links") and bool(is_link)
    if shape.kind not in ("object", "array"):
        return bool(_MARKERS.fullmatch(plain) or _MARKER_OBJECTS.fullmatch(plain))
    names_a_row = shape.members.keys() & {"id", "uid", "name"}
    return bool(_MARKER_OBJECTS.fullmatch(plain)) and not names_a_row


def _payload(shape: Shape, clues: _Clues) -> str | None:
    """The member of an object that is, or leads to, the list that was asked for."""
    members, (nouns, one, paged, known_rows) = shape.members, clues
    holders = [n for n, m in members.items() if m.is_record or m.kind == "array"]
    own = [name for name in holders if squash(name).endswith(nouns)]
    rest = [n for n, m in members.items() if n in own or not _is_marker(n, m, paged)]
    rest = rest or (holders if len(members) == 1 else [])
    lists = [name for name in rest if members[name].kind == "array"]
    generic = [name for name in lists if squash(name) in WRAPPERS]
    exact = [name for name in lists if squash(name) in nouns]
    is_thing = members.keys() & {"id", "uuid", "_id"} or shape.name in known_rows
    if shape.types_the_rest and not paged:
        return None
    if is_thing and (one or not (paged and (generic or exact))):
        return None
    if len(rest) == 1 and rest[0] in holders:
        is_usual = rest[0] in own or squash(rest[0]) in WRAPPERS
        if one and not paged:
            return rest[0] if generic or (lists and len(members) == 1) else None
        return rest[0] if lists or is_usual or paged else None
    if not paged:
        return None
    counts = sum(bool(_OF_A_PAGE.fullmatch(squash(name))) for name in members)
    wrappers = [n for n in rest if members[n].is_record and squash(n) in WRAPPERS]
    if len(rest) - len(lists) > 2 and not (generic or exact or wrappers or counts > 1):
        return None  # It is a thing of its own, which happens to hold a list.
    of_rows = [name for name in lists if members[name].items.is_record]
    partly = ([name for name in lists if noun in squash(name)] for noun in nouns)
    choices = exact, generic, *partly, wrappers, of_rows, lists
    return next((names[0] for names in choices if len(names) == 1), None)
