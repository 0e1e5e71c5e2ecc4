"""Reads what an API's owner has configured for Stainless, Fern or Speakeasy.

It gives the names of methods and models, and warns of each key that is not used.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from ..errors import CatalogError
from .document import Document, Node, address, as_list, as_map, as_text, load
from .extensions import PAGING, SENTINEL, DeclaredPaging
from .names_file import model_name
from .operations import Written
from .words import Name, snake_steps, without_variables

_OVERRIDE = "x-speakeasy-name-override"
_GROUP_KEYS = ("x-fern-sdk-group-name", "x-speakeasy-group")
_METHOD_KEYS = ("x-fern-sdk-method-name", _OVERRIDE)
_MODEL_KEYS = ("x-fern-type-name", _OVERRIDE, "x-stainless-model")
# The keys whose values are maps, each with the members of it that are used.
_MEMBERS = {
    "x-fern-pagination": "cursor next_cursor offset step next_uri results",
    "x-fern-streaming": "format terminator stream-condition response response-stream",
    "x-speakeasy-pagination": "type inputs outputs",
    "x-stainless-method": "path",
    "outputs": "results nextCursor nextUrl",
}
_VENDORS = ("x-fern-", "x-speakeasy-", "x-stainless-")
# By the `type` of a Stainless scheme: our kind, and the purposes of what moves and leads on.
_SCHEMES = {
    "cursor": ("cursor", "next_cursor_param", "next_cursor_field"),
    "cursor_url": ("url", "", "cursor_url_field"),
    "offset": ("offset", "offset_count_param", ""),
    "page_number": ("page", "page_number_param", ""),
}
# The names that a field of each purpose has, where a scheme does not mark one.
_USUAL = {
    "next_cursor_param": "(next_?)?cursor|(next_?)?page(_?token)?|after",
    "next_cursor_field": r"next\w*",
    "cursor_url_field": r"next\w*",
    "offset_count_param": "offset|skip",
    "page_number_param": "page(_?number)?",
}


class OwnerNames:
    """`config` is the place of a `stainless.yml`, and `models` is by a schema's name."""

    def __init__(
        self, document: Document, written: Sequence[Written], config: str | None
    ) -> None:
        self._written = {each.label: each for each in written}
        root = document.root
        schemas = as_map(
            as_map(root.get("components")).get("schemas") or root.get("definitions")
        )
        self.models = {
            name: model_name(chosen)
            for name, schema in schemas.items()
            if (chosen := _first(as_map(schema), _MODEL_KEYS).rpartition(".")[2])
        }
        known = document.keys
        self._has_keys = known is None or any(k.startswith(_VENDORS) for k in known)
        ignored = set(_unused_keys(root, written, schemas) if self._has_keys else ())
        self._overrides: list[tuple[re.Pattern[str], str]] = []
        for rule in map(as_map, as_list(root.get(_OVERRIDE))):
            ignored.update(self._add_override(rule))
        if keys := ", ".join(sorted(ignored)):
            document.warn(f"these keys of other generators are ignored: {keys}")
        self._configured: dict[str, Name] = {}
        if config is not None:
            stainless = _StainlessConfig(document, self._written, schemas, config)
            self._configured = stainless.methods
            self.models |= stainless.models

    def _add_override(self, rule: Node) -> Iterator[str]:
        """Keeps one of Speakeasy's rules for the whole document, or yields what it cannot use."""
        pattern, name = rule.get("operationId"), rule.get("methodNameOverride")
        if not (pattern and name):
            yield from (f"{_OVERRIDE}.{key}" for key in rule or ["value"])
            return
        try:
            self._overrides.append((re.compile(as_text(pattern)), as_text(name)))
        except re.error:
            yield f"{_OVERRIDE} for `{pattern}` (it is no regular expression)"

    def method(self, label: str, usual: Name) -> Name | None:
        """`usual` gives the half that the owner left open."""
        if label in self._configured:
            return self._configured[label]
        if not self._has_keys:
            return None
        node, tags = self._written[label].node, self._written[label].tags
        dotted = node.get("x-stainless-method")
        whole = _dotted(as_text(as_map(dotted).get("path", dotted)))
        if whole[1:]:
            return whole
        id = as_text(node.get("operationId"))
        rules = (name for pattern, name in self._overrides if id and pattern.search(id))
        group = _dotted(_first(node, _GROUP_KEYS))
        method = whole or snake_steps([_first(node, _METHOD_KEYS) or next(rules, "")])
        if not (group or method):
            return None
        group = group or _dotted("".join(tags[:1])) or usual[:-1]
        own = snake_steps(re.split("[/.]", id))[-1:] or usual[-1:]
        if "x-fern-sdk-group-name" in node:  # Fern does not say the group twice.
            own = (own[0].removeprefix(f"{group[-1]}_"),)
        return *group, *(method or own)


class _StainlessConfig:
    """A `stainless.yml`. Its paging and streams are noted on the document's operations."""

    def __init__(
        self, document: Document, written: dict[str, Written], schemas: Node, place: str
    ) -> None:
        root = load(address(place), redirects=False)[1]
        if not as_map(root.get("resources")):
            raise CatalogError(
                f"{place} is no Stainless configuration: it has no `resources`"
            )
        self.methods: dict[str, Name] = {}
        self.models: dict[str, str] = {}
        self._document, self._written, self._schemas = document, written, schemas
        self._labels = {without_variables(label): label for label in written}
        self._ignored = root.keys() - {"resources", "pagination", "streaming"}
        self._references: dict[str, str] = {}
        self._schemes = self._read_schemes(root.get("pagination"))
        self._terminator = self._read_terminator(as_map(root.get("streaming")))
        methods = list(self._read_resources(root["resources"], ()))
        # Of two names for a route, the one that Python's users should call comes first.
        for name, method in sorted(methods, key=lambda pair: _is_retired(pair[1])):
            self._add_method(name, method)
        if ignored := ", ".join(sorted(self._ignored)):
            document.warn(f"these parts of {place} are ignored: {ignored}")

    def _read_schemes(self, schemes: object) -> list[tuple[Node, DeclaredPaging]]:
        """Those with the most fields come first, since they fit the fewest methods."""
        found = []
        for scheme in map(as_map, as_list(schemes)):
            used = {"name", "type", "request", "response", "description"}
            self._ignored.update(f"pagination.{key}" for key in scheme.keys() - used)
            if paging := _paging(scheme):
                found.append((scheme, paging))
            else:
                name = scheme.get("name", scheme.get("type"))
                self._ignored.add(f"the pagination {name} (its paging is inferred)")
        sizes = ("request", "response")
        return sorted(
            found, key=lambda f: -sum(len(as_map(f[0].get(k))) for k in sizes)
        )

    def _read_terminator(self, streaming: Node) -> str:
        self._ignored.update(f"streaming.{k}" for k in streaming.keys() - {"on_event"})
        found = ""
        for rule in map(as_map, as_list(streaming.get("on_event"))):
            text, handle = as_text(rule.get("data_starts_with")), rule.get("handle")
            others = rule.keys() - {"data_starts_with", "handle", "kind"}
            self._ignored.update(f"streaming.on_event.{key}" for key in others)
            if text and handle in ("done", "break") and not found:
                found = text
            elif handle != "yield":
                self._ignored.add(f"streaming.on_event with `handle: {handle}`")
        return found

    def _read_resources(
        self, resources: object, above: tuple[str, ...]
    ) -> Iterator[tuple[Name, Node]]:
        """Keeps the models, and yields each method with its name."""
        for key, resource in as_map(resources).items():
            keys, node = (*above, key), as_map(resource)
            path = snake_steps([each for each in keys if not each.startswith("$")])
            self._ignored.update(node.keys() - {"methods", "models", "subresources"})
            for name, model in as_map(node.get("models")).items():
                self._add_model(keys, name, model)
            for name, method in as_map(node.get("methods")).items():
                whole = as_map(method) or {"endpoint": method}
                yield (*path, *snake_steps([name])), whole
            yield from self._read_resources(node.get("subresources"), keys)

    def _add_model(self, above: tuple[str, ...], name: str, model: object) -> None:
        self._ignored.update(as_map(model).keys() - {"openapi_uri"})
        target = as_text(as_map(model).get("openapi_uri", model))
        home = (
            "#/definitions/" if self._document.is_swagger else "#/components/schemas/"
        )
        schema = unquote(target.removeprefix(home))
        if schema in self._schemas:
            self.models.setdefault(schema, model_name(name))
            self._references[".".join([*above, name])] = home + schema
        else:
            self._ignored.add(f"the model {name} (it is no named schema)")

    def _add_method(self, name: Name, method: Node) -> None:
        used = {"endpoint", "type", "paginated", "streaming"}
        self._ignored.update(method.keys() - used)
        verb, _, path = as_text(method.get("endpoint")).strip().partition(" ")
        label, shown = f"{verb.upper()} {path.strip()}", ".".join(name)
        if label not in self._written:
            label = self._labels.get(without_variables(label), "")
        if not label:
            why = "the document has no such route" if verb else "it has no endpoint"
            self._ignored.add(f"{shown} ({why})")
        elif label in self.methods:
            self._ignored.add(f"{shown} (its route has a name already)")
        else:
            self._add_paging(self._written[label], name, method.get("paginated"))
            self._add_stream(self._written[label], as_map(method.get("streaming")))
            if name[1:]:
                self.methods[label] = name
            else:
                self._ignored.add(f"{shown} (a method needs a resource)")

    def _add_paging(self, operation: Written, name: Name, paginated: object) -> None:
        """Unless it says otherwise, a method called `list...` has the scheme that fits it."""
        if paginated is False:
            self._ignored.add("`paginated: false`")
        if not (paginated or paginated is None and "".join(name[-1:])[:4] == "list"):
            return
        follow, node = self._document.follow, operation.node
        listed = as_list(operation.item.get("parameters")) + as_list(
            node.get("parameters")
        )
        inputs = {follow(each).get("name") for each in listed}
        inputs.update(self._properties(follow(node.get("requestBody"))))
        responses = as_map(node.get("responses"))
        status = min((each for each in responses if each[:1] == "2"), default="")
        reply = self._properties(follow(responses.get(status)))
        for scheme, paging in self._schemes:
            if isinstance(paginated, str):
                fits = paginated == scheme.get("name")
            else:
                outputs = {path[0] for path in (paging.rows, paging.next) if path}
                fits = (
                    as_map(scheme.get("request")).keys() <= inputs and outputs <= reply
                )
            if fits:
                node[PAGING] = paging
                return

    def _properties(self, body: Node) -> set[str]:
        """The names of the members of a request's or a response's schema."""
        media = [body, *map(as_map, as_map(body.get("content")).values())]
        pending, seen = [each.get("schema") for each in media], set()
        names: set[str] = set()
        while pending:
            if id(written := pending.pop()) not in seen:
                seen.add(id(written))
                schema = self._document.follow(written)
                names.update(as_map(schema.get("properties")))
                pending += as_list(schema.get("allOf"))
        return names

    def _add_stream(self, operation: Written, streaming: Node) -> None:
        """Restates a method's `streaming` as Fern's key, which says the same."""
        if not streaming:
            return
        used = {"type", "param_discriminator", "stream_event_model"}
        self._ignored.update(f"streaming.{key}" for key in streaming.keys() - used)
        is_sse = streaming.get("type", "sse") == "sse"
        node: Node = {"format": "sse" if is_sse else "json"}
        if is_sse:
            node["terminator"] = self._terminator
        if switch := as_text(streaming.get("param_discriminator")):
            node["stream-condition"] = f"$request.{switch}"
        model = as_text(streaming.get("stream_event_model"))
        if model in self._references:
            node["response-stream"] = {"$ref": self._references[model]}
        elif model:
            self._ignored.add(f"the stream_event_model {model} (it is no known model)")
        operation.node["x-fern-streaming"] = node


def _is_retired(method: Node) -> bool:
    skipped = method.get("skip") is True or "python" in as_list(method.get("skip"))
    others = "python" not in as_list(method.get("only", "python"))
    return skipped or others or bool(method.get("deprecated"))


def _paging(scheme: Node) -> DeclaredPaging | None:
    """What a Stainless scheme declares, if it is of a kind that can be declared."""
    if as_text(scheme.get("type")) not in _SCHEMES:
        return None
    kind, moves, leads = _SCHEMES[scheme["type"]]
    input = _field(scheme.get("request"), moves) if moves else None
    onward = _field(scheme.get("response"), leads) if leads else None
    if (moves and not input) or (leads and not onward):
        return None
    return DeclaredPaging(kind, input, onward, _field(scheme.get("response"), "items"))


def _field(fields: object, purpose: str) -> tuple[str, ...] | None:
    """The path of the field that is marked with a purpose, or else the only one that fits it."""
    marked, fitting = [], []
    pending: list[tuple[tuple[str, ...], Node]]
    pending = [((name,), as_map(node)) for name, node in as_map(fields).items()]
    for path, node in pending:
        mark = as_map(node.get("x-stainless-pagination-property"))
        if mark.get("purpose") == purpose:
            if mark.get("from_header") or mark.get("is_top_level_array"):
                return None
            marked.append(path)
        elif not mark and (
            node.get("type") == "array"
            if purpose == "items"
            else re.fullmatch(_USUAL[purpose], path[-1], re.IGNORECASE)
        ):
            fitting.append(path)
        below = as_map(node.get("properties")) if len(path) < 5 else {}
        pending += (((*path, name), as_map(each)) for name, each in below.items())
    found = marked or fitting
    return found[0] if len(found) == 1 else None


def _unused_keys(
    root: Node, written: Sequence[Written], schemas: Node
) -> Iterator[str]:
    """The generators' keys, anywhere in the document, that are not read where they stand."""
    of_operation = (*_GROUP_KEYS, *_METHOD_KEYS, *_MEMBERS)
    used: dict[int, Sequence[str]] = {id(each.node): of_operation for each in written}
    used |= {id(each): _MODEL_KEYS for each in schemas.values()}
    used[id(root)] = ("x-fern-pagination", _OVERRIDE)
    pending: list[object] = [root, *(each.node for each in written)]
    seen = set()
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += node
        elif isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            for key, value in node.items():
                if "x-" in key and key.startswith(_VENDORS) and key != SENTINEL:
                    is_used = key in used.get(id(node), ())
                    yield from _unused_members(key, value) if is_used else [key]
                elif type(value) is not str:
                    pending.append(value)


def _unused_members(key: str, value: object) -> Iterator[str]:
    for name, member in as_map(value).items():
        if name not in _MEMBERS.get(key, "").split():
            yield f"{key}.{name}"
        elif name in _MEMBERS:
            yield from (f"{key}.{each}" for each in _unused_members(name, member))


def _first(node: Node, keys: Sequence[str]) -> str:
    """The value of the first key that is there. A list is joined with dots."""
    value = next((node[key] for key in keys if key in node), None)
    return ".".join(map(as_text, as_list(value)))


def _dotted(text: str) -> Name:
    return snake_steps(text.split("."))
