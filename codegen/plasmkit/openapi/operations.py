"""Reads a document's operations into one form, whichever its version, and selects some."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import quote

from ..errors import CatalogError
from ..values.documents import plain_loads
from . import swagger
from .document import Document, Node, as_list, as_map, as_text, is_true
from .extensions import (
    LINES,
    SENTINEL,
    DeclaredPaging,
    declared_paging,
    stream_switch,
    with_streams,
)
from .schemas import KINDS, NESTING, UNIONS, Schemas, any_of
from .servers import Server, first_server
from .words import VARIABLE, plain, prose, unique, words

Format: TypeAlias = Literal[
    "json", "form", "multipart", "text", "file", "events", "lines", "sequence"
]
STREAMS = ("events", "lines", "sequence")
TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
"""What HTTP allows as the name of a method or a header."""

_METHODS = re.compile("(?i)get|put|post|delete|options|head|patch|trace|query")
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form",),
    "querystring": ("form",),
}
_FORMATS: dict[Format, str] = {
    "events": r"text/event-stream.*",
    "sequence": r"[^;]*json-seq.*",
    "lines": r"[^;]*(ndjson|jsonl|json-?lines|stream\+json|json-stream).*|.*json;.*stream=.*",
    "json": r"([^;]*[/+])?json(;.*)?|text/x-json",
    "form": r"application/x-www-form-urlencoded.*",
    "multipart": r"multipart/form-data.*",
    "text": r"text/.*|[^;]*([/+]xml|yaml|javascript|/sdp|/graphql|/jwt)(;.*)?",
}
_MEDIA_TYPE = re.compile(rf"{TOKEN.pattern}/{TOKEN.pattern}( *;[ -~]*)?")
_STATUS = re.compile(r"[2-5](\d\d|XX)|default")
_VARIABLE_NAME = re.compile(r"\w[\w.-]*")
_PLAIN_KEYS = ("type", "format", "contentMediaType", "contentEncoding")
_EMPTY = {"type", "additionalProperties"}
_EVENT_FIELDS = {"data", "event", "id", "retry"}
_SLASH_FLAGS = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")
_AFTER_VERSION = re.compile(r"(^|/v\d\w*)/$")
_WHOLE_NAME = re.compile(r"/v\d\w*/\{(name|parent|resource)\}")
_RESOURCE_NAME = re.compile(
    r"(?<![\w/.:}-])(?:([A-Za-z]+)/(?:\*+|\{\w+\}|\[\^/\]\+|\[[A-Z_]+\]|\.[+*])/?)+"
)


class Parameter(NamedTuple):
    """`content` is a media type, if the value is sent as a document of that type.

    `collection` is None unless the value is itself a path: see `_collection_in`.
    """

    name: str
    location: str
    schema: Node
    required: bool = False
    description: str = ""
    style: str = "simple"
    explode: bool = False
    content: str = ""
    allow_reserved: bool = False
    deprecated: bool = False
    collection: str | None = None


class Content(NamedTuple):
    """A body in one media type. For a stream, `schema` is that of one item.

    `declared` is the schema as the document has it, which the audit goes by.
    """

    media_type: str
    format: Format
    schema: Node
    declared: object
    encoding: Node
    sentinel: str = ""


class Response(NamedTuple):
    status: str
    contents: list[Content]
    headers: list[str]


@dataclass(eq=False)
class Operation:
    """`parameters` start with one for each variable of the path, in its order.

    `route` is the method and the path as a catalog spells them. `paging` and `switch`, the
    boolean that asks for a stream, are what its owner has told another generator.
    """

    method: str
    path: str
    label: str
    route: str
    id: str
    summary: str
    description: str
    deprecated: bool
    tags: list[str]
    parameters: list[Parameter]
    bodies: list[Content]
    needs_body: bool
    successes: list[Response]
    errors: dict[str, Content]
    security: list[Node]
    server: Server | None
    paging: DeclaredPaging | None = None
    switch: str = ""

    @property
    def reply(self) -> Content | None:
        """The JSON that a call usually gets."""
        usual = (each.contents[0] for each in self.successes if each.contents)
        return next((each for each in usual if each.format == "json"), None)


class Written(NamedTuple):
    """An operation as the document has it, with the item of its path."""

    method: str
    path: str
    node: Node
    item: Node

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def tags(self) -> list[str]:
        return [as_text(tag) for tag in as_list(self.node.get("tags"))]


def written_operations(document: Document) -> Iterator[Written]:
    paths, further = (as_map(document.root.get(k)) for k in ("paths", "x-ms-paths"))
    for path, written in (paths | further | paths).items():
        item = {} if path.startswith("x-") else document.follow(written)
        usual = {key.upper(): item[key] for key in filter(_METHODS.fullmatch, item)}
        for method, node in (usual | as_map(item.get("additionalOperations"))).items():
            yield Written(method, path, document.follow(node), item)


def select(
    operations: list[Written], include: Sequence[str], exclude: Sequence[str]
) -> list[Written]:
    """The operations that `--include` and `--exclude` leave."""
    chosen = _matching(operations, include) if include else range(len(operations))
    kept = sorted(set(chosen) - _matching(operations, exclude))
    if not kept:
        raise CatalogError("--include and --exclude leave no operation")
    return [operations[index] for index in kept]


def _matching(operations: list[Written], rules: Sequence[str]) -> set[int]:
    found = set()
    for rule in rules:
        matches = {at for at, each in enumerate(operations) if _matches(each, rule)}
        if not matches:
            known = {name for each in operations for name in (*each.tags, each.path)}
            close = get_close_matches(rule, sorted(known), n=1)
            hint = f"; did you mean `{close[0]}`?" if close else ""
            raise CatalogError(f"no tag or path matches `{rule}`{hint}")
        found |= matches
    return found


def _matches(operation: Written, rule: str) -> bool:
    """A path also takes in all that is below it. The names of variables do not matter."""
    if rule.casefold() in (tag.casefold() for tag in operation.tags):
        return True
    pieces = VARIABLE.sub("{}", rule).removesuffix("/").split("*")
    pattern = ".*".join(map(re.escape, pieces)) + "(/.*)?"
    path = VARIABLE.sub("{}", operation.path)
    return rule.startswith(("/", "*")) and bool(re.fullmatch(pattern, path))


@cache
def format_of(media_type: str) -> Format:
    type = media_type.lower().replace(" ", "")
    return next((f for f, rule in _FORMATS.items() if re.fullmatch(rule, type)), "file")


class Reader:
    def __init__(self, document: Document, schemas: Schemas) -> None:
        self._document = document
        self._schemas, self._follow = schemas, document.follow
        self._place: tuple[str, ...] = ()
        # What the document shares is read once, unless it holds a type that its place names.
        self._shared_parameters: dict[int, tuple[Node, Parameter]] = {}
        self._shared_contents: dict[int, tuple[Node, list[Content]]] = {}

    def read(self, written: Written) -> Operation:
        document, (method, path, node, item) = self._document, written
        self._place = (written.label,)
        listed = as_list(item.get("parameters")) + as_list(node.get("parameters"))
        followed = filter(None, map(document.follow, listed))
        by_place = {_identity(each): each for each in followed}
        node = node | {"parameters": list(by_place.values())}
        if document.is_swagger:
            node = swagger.operation(document, node, node["parameters"])
        template, parameters = self._parameters(written, node["parameters"])
        body = document.follow(node.get("requestBody"))
        bodies = self._contents(body) if body else []
        if method in ("GET", "HEAD"):  # Some generators give each read an empty form.
            bodies = [b for b in bodies if not {*b.schema} <= _EMPTY]
        security = node.get("security", document.root.get("security"))
        return Operation(
            method,
            path,
            written.label,
            f"{method} {template}",
            as_text(node.get("operationId")),
            prose(node.get("summary")),
            prose(node.get("summary"), node.get("description")),
            is_true(node.get("deprecated")),
            written.tags,
            parameters,
            bodies,
            is_true(body.get("required")),
            *self._responses(written, with_streams(document, node)),
            [as_map(each) for each in as_list(security)],
            first_server(document, node.get("servers") or item.get("servers")),
            declared_paging(document, node),
            stream_switch(node),
        )

    def _parameter(self, node: Node) -> Parameter:
        if id(node) in self._shared_parameters:
            return self._shared_parameters[id(node)][1]
        location = as_text(node.get("in")).lower()
        type, media = next(iter(as_map(node.get("content")).items()), ("", None))
        own = {k: node[k] for k in ("type", "format", "enum", "items") if k in node}
        raw = (self._document.follow(media) or node).get("schema", own)
        schema = self._schemas.read(raw, self._place)
        if schema.get("format") == "binary":  # A parameter is text.
            schema = {key: schema[key] for key in schema if key != "format"}
        styles = _STYLES.get(location, ("",))
        style = node["style"] if node.get("style") in styles else styles[0]
        parameter = Parameter(
            as_text(node.get("name")),
            location,
            schema,
            location == "path" or is_true(node.get("required")),
            prose(node.get("description")),
            style,
            is_true(node.get("explode", style == "form")),
            type,
            is_true(node.get("allowReserved")),
            is_true(node.get("deprecated")),
        )
        if NESTING.isdisjoint(schema):
            self._shared_parameters[id(node)] = node, parameter
        return parameter

    def _parameters(
        self, written: Written, nodes: list[Node]
    ) -> tuple[str, list[Parameter]]:
        """The path as a catalog spells it, and the parameters."""
        found = [self._parameter(node) for node in nodes]
        declared = {p.name.lower(): p for p in found if p.location == "path"}
        declared |= {p.name: p for p in found if p.location == "path"}
        raw = {as_text(n.get("name")): n for n in nodes if n.get("in") == "path"}
        others = [each for each in found if each.location != "path"]
        in_path: list[Parameter] = []

        def known(variable: str) -> Parameter:
            name = variable.strip("+*").partition("=")[0]
            own = declared.get(variable) or declared.get(name)
            own = own or declared.get(name.lower())
            return own or Parameter(name, "path", {"type": "string"}, True)

        def spelt(variable: str) -> str:
            own = known(variable)
            inner = _collection_in(written.path, variable, raw.get(own.name, {}))
            wish = own.name if _VARIABLE_NAME.fullmatch(own.name) else plain(own.name)
            name = unique([wish], [each.name for each in in_path])
            is_usual = name == own.name and inner is None
            in_path.append(
                own if is_usual else own._replace(name=name, collection=inner)
            )
            return f"{{{name}}}" if inner is None else f"{{+{name}}}"

        path, mark, fragment = written.path.partition("#")
        path, _, query = path.partition("?")
        pieces = enumerate(VARIABLE.split("/" + path.removeprefix("/")))
        template = "".join((spelt if at % 2 else _quoted)(text) for at, text in pieces)
        constants = []
        for pair in filter(None, query.split("&")):
            name, _, value = pair.partition("=")
            if not (variable := VARIABLE.search(value)):
                constants.append(_quoted(pair))
                others = [p for p in others if (p.location, p.name) != ("query", name)]
            elif not any((p.location, p.name) == ("query", name) for p in others):
                moved = known(variable[1])._replace(name=name, location="query")
                others.append(moved._replace(style="form", explode=True))
        template += "?" * bool(constants) + "&".join(constants)
        return template + mark + _quoted(fragment), in_path + others

    def _responses(
        self, written: Written, responses: Node
    ) -> tuple[list[Response], dict[str, Content]]:
        """The replies of success, and by status the JSON bodies of errors."""
        found: dict[str, Response] = {}
        seen: list[Node] = []
        own = as_map(written.node.get("responses"))
        for key in sorted(responses):
            status = key if key == "default" else key.upper()
            if not _STATUS.fullmatch(status):
                continue
            node, contents = self._follow(responses[key]), []
            if "content" in node and status != "204" and written.method != "HEAD":
                source = as_text(as_map(own.get(key)).get("$ref"))
                for each in self._contents(node, source):
                    if status == "205" and not each.schema:
                        continue
                    # Equal schemas are one, so that they get one model.
                    if each.schema in seen:
                        each = each._replace(schema=seen[seen.index(each.schema)])
                    seen.append(each.schema)
                    contents.append(each)
            found[status] = Response(status, contents, [*as_map(node.get("headers"))])
        successes = [found.pop(status) for status in list(found) if status[0] == "2"]
        if not successes and found.keys() & {"301", "302", "303", "307", "308", "3XX"}:
            # The redirect is followed, to something that the document does not describe.
            successes = [Response("2XX", [Content("*/*", "file", {}, None, {})], [])]
        elif not successes:
            successes = [Response("2XX", *found.pop("default", ("", [], []))[1:])]
        bodies = ((s, c) for s, each in found.items() for c in each.contents[:1])
        return successes, {s: c for s, c in bodies if c.format == "json" and c.schema}

    def _contents(self, node: Node, source: str = "") -> list[Content]:
        """A body in each of its media types, the usual one first.

        `source` is the reference by which the document shares it among operations.
        """
        if source and id(node) in self._shared_contents:
            return self._shared_contents[id(node)][1]
        found: dict[str, Content] = {}
        offered = as_map(node.get("content")).items()
        for written, media in sorted(offered, key=lambda pair: "*" in pair[0]):
            for type in written.split(",") if ";" not in written else [written]:
                content = self._content(type.strip(), self._follow(media), source)
                found.setdefault(content.media_type, content)
        contents = sorted(found.values(), key=_rank)
        if source and all(each.schema.keys() == {"$ref"} for each in contents):
            self._shared_contents[id(node)] = node, contents
        return contents

    def _content(self, type: str, media: Node, source: str) -> Content:
        if not _MEDIA_TYPE.fullmatch(type):
            type = "application/json" if "json" in type.lower() else "*/*"
        format, raw = format_of(type), media.get("schema")
        declared, whole = raw, self._document.follow(raw) if raw else {}
        if "itemSchema" in media and format not in STREAMS and format != "json":
            format = "lines"
        if format not in STREAMS and media.get(LINES):
            format = "lines"
        if format in STREAMS:
            schema = self._item(media.get("itemSchema"), raw, format)
            return Content(type, format, schema, None, {}, as_text(media.get(SENTINEL)))
        outline = {key: whole[key] for key in _PLAIN_KEYS if key in whole}
        own = self._schemas.read(outline, self._place)
        if type in ("*/*", "application/*"):
            if own.get("type") == "string":
                format = "file" if own.get("format") else "text"
            elif raw:
                type, format = "application/json", "json"
        if own.get("format") == "binary" and format in ("json", "text"):
            format = "file"
        if format == "json" and raw in (None, {}, {"type": "object"}):
            raw = _from_example(self._document, media) or raw
        if source and as_map(raw).keys() & {"properties", "allOf", *UNIONS}:
            schema = self._schemas.shared(as_map(raw), source.rpartition("/")[2])
        else:
            schema = self._schemas.read(raw, self._place)
        options = schema.get("anyOf", ())
        if options and all(each.get("type") == "array" for each in options):
            items = any_of([each.get("items", {}) for each in options])
            schema = {"type": "array", "items": items}
        return Content(type, format, schema, declared, as_map(media.get("encoding")))

    def _item(self, item: object, whole: object, format: Format) -> Node:
        """The schema of one item of a stream, which for an event is that of its data."""
        follow = self._follow
        if item is None:
            is_list = follow(whole).get("type") == "array"
            item = follow(whole).get("items") if is_list else whole

        def data(raw: object, seen: tuple[object, ...]) -> list[object]:
            node = follow(raw)
            options = [o for k in UNIONS for o in as_list(node.get(k)) if o not in seen]
            if inner := [each for o in options for each in data(o, (*seen, o))]:
                return inner
            members = as_map(node.get("properties"))
            if "data" not in members or not members.keys() <= _EVENT_FIELDS:
                return []
            return [follow(members["data"]).get("contentSchema", members["data"])]

        found = format == "events" and data(item, ()) or [item]
        # A text among them is the closing sentinel, or says only that a stream is text.
        typed = [each for each in found if follow(each).get("type", "") != "string"]
        return any_of([self._schemas.read(each, self._place) for each in typed])


def _from_example(document: Document, media: Node) -> Node | None:
    """A schema for a body of which the document gives only an example.

    It requires nothing and allows further members, and only an id is sure to be whole.
    """
    named = (document.follow(each) for each in as_map(media.get("examples")).values())
    example = media.get("example", next(named, {}).get("value"))
    if isinstance(example, str):
        with contextlib.suppress(ValueError, RecursionError):
            example = plain_loads(example)
    return _inferred([example]) if isinstance(example, dict | list) else None


def _inferred(values: list[Any], name: str = "") -> Node:
    values = [value for value in values if value is not None]
    if values and all(isinstance(value, dict) for value in values):
        names = dict.fromkeys(name for value in values for name in value)
        members = {n: _inferred([v.get(n) for v in values], n) for n in names}
        return {"type": "object", "properties": members, "additionalProperties": True}
    if values and all(isinstance(value, list) for value in values):
        return {"type": "array", "items": _inferred([e for v in values for e in v])}
    types = {KINDS.get(type(value)) for value in values}
    if types == {"integer", "number"}:
        return {"type": "number"}
    if types == {"integer"} and words(name)[-1:] != ("id",):
        return {"type": ["integer", "number"]}
    return {"type": types.pop()} if len(types) == 1 and None not in types else {}


def _rank(content: Content) -> tuple[bool, ...]:
    """Typed JSON comes first and streams last. Otherwise the document's order holds."""
    type, format, schema, *_ = content
    is_json = format == "json" and schema.get("type") != "string"
    unusual = is_json and type != "application/json", "json-patch" in type
    return format in STREAMS, not is_json, not schema, *unusual


def _identity(parameter: Node) -> tuple[str, str]:
    name, location = as_text(parameter.get("name")), as_text(parameter.get("in"))
    return name.lower() if location == "header" else name, location


@cache
def _quoted(text: str) -> str:
    return quote(text, safe="/%:@!$&'()*+,;=")


def _collection_in(path: str, variable: str, node: Node) -> str | None:
    """For a variable that holds a path such as `shelves/1/books/2`, its last collection.

    That is "" if it is unknown, and None if the value is one segment. `variable` is what the
    path has between the braces, and `node` its parameter.
    """
    pattern = as_text(as_map(node.get("schema")).get("pattern") or node.get("pattern"))
    forms = [variable.partition("=")[2], pattern]
    # In `/shelves/{shelf}`, the path has the collection and the value is a plain id.
    before = path.partition(f"{{{variable}}}")[0]
    if _AFTER_VERSION.search(before):
        forms.append(as_text(node.get("description")))
    if match := next(filter(None, map(_RESOURCE_NAME.search, forms)), None):
        return match[1]
    is_marked = variable != variable.strip("+*") or "/" in variable
    is_whole = variable in _WHOLE_NAME.findall(path)
    is_flagged = any(map(is_true, map(node.get, _SLASH_FLAGS)))
    return "" if is_marked or is_whole or is_flagged else None
