"""Lowers an HTTP or GraphQL mapping, and the expressions of its long form."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from ..ir.operations import GETS, LISTS, READS
from .auth import lower_security, lower_server
from .bodies import TOKEN
from .context import Context
from .documents import MAX_REPEATED_CHARACTERS, Map, Seq
from .inputs import CapabilityDraft
from .pagination import lower_paging
from .replies import declared_response, lower_response, steps
from .report import character, check_url
from .routes import Placer

if TYPE_CHECKING:
    from ..ir.mappings import (
        Auxiliary,
        Condition,
        ErrorRule,
        Expression,
        HttpMapping,
        MultipartBody,
        PathVar,
        Target,
        ValueBody,
        Var,
    )

_ROUTE = re.compile(rf"({TOKEN}) +(https?://[^/?#]*|(?=/))([^?#]*)(\?[^#]*)?(#.*)?")
_VARIABLE = re.compile(r"\{([^{}]+)\}")
_PATH = re.compile(r"(?:[^{}]++|\{[^{}/]++\})*+")
_COMMON_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")


def lower_http(
    context: Context, node: Map, draft: CapabilityDraft
) -> HttpMapping | None:
    """None if its route is at fault."""
    kind = draft.kind
    if "x-route" in node:
        for key in ("method", "path"):
            context.forbid(node, key, "with `x-route`")
        if (route := _parse_route(context, node)) is None:
            return None
        target = _with_parameters(context, node, *route)
    else:
        for key in ("x-params", "x-media", "x-optional-body"):
            context.forbid(node, key, "without `x-route`")
        for key in ("x-takes", "x-bodies"):
            context.forbid(draft.node, key, "unless the mapping has `x-route`")
        target = _target(context, node)
    if "auth" in node:
        token = lower_expression(context, node["auth"]["token"])
        target["headers"] = _authorized(context, node, target["headers"], token)
    if replies := context.replies.get(draft.name):
        response = declared_response(context, node, kind, replies)
    else:
        response = lower_response(context, node)
    if (
        isinstance(written := node.get("response"), Map)
        and "auxiliary_merge" in written
    ):
        if kind in GETS:
            response["auxiliary"] = _auxiliary(context, written["auxiliary_merge"])
        else:
            context.ignore(written, "auxiliary_merge", "except on a get")
    if kind not in LISTS:
        context.ignore(node, "pagination", "except on a query or search")
    paged = kind in LISTS and "pagination" in node
    if paged and "body" in response:
        context.forbid(node, "pagination", "with `x-body`")
    header = _inherited(context, node, "x-idempotency-header").get(
        "x-idempotency-header"
    )
    mapping: HttpMapping = {
        "transport": "http",
        "graphql": node.get("transport") == "graphql",
        "method": target["method"],
        "path": target["path"],
        "query": target["query"],
        "headers": target["headers"],
        "body": _body(context, node),
        "response": response,
        "paging": lower_paging(context, node["pagination"]) if paged else None,
        "error": _error_rule(_inherited(context, node, "x-error").map("x-error")),
        "idempotency_header": None if kind in READS else header,
    }
    security = _inherited(context, node, "x-security")
    if (sets := lower_security(context, security)) is not None:
        mapping["security"] = sets
    if "x-server" in node:
        mapping["server"] = lower_server(context, node, "x-server")
    if "x-route" in node:
        mapping["route"] = re.sub(" +", " ", node["x-route"], count=1).replace(
            "{+", "{"
        )
        Placer(context, draft, node, mapping).place()
    return mapping


def _parse_route(context: Context, node: Map) -> tuple[str, list[str | PathVar]] | None:
    """The method and path of a mapping's `x-route`. A constant query ends the path."""
    text, at = node["x-route"], node.value_at("x-route")
    found = _ROUTE.fullmatch(text)
    if problem := _route_problem(text, found):
        context.report.add("bad-route", at, *problem)
        return None
    assert found is not None
    method, origin, written, query, _ = found.groups("")
    path: list[str | PathVar] = []
    if origin:
        check_url(origin, at, context.report, base=True)
        path.append(origin)
    for segment in written.split("/")[1:]:
        if "{" not in segment:
            path.append(segment)
            continue
        prefix, *rest = _VARIABLE.split(segment)
        if prefix:
            path.append(prefix)
        for index, (name, suffix) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
            slashes = name.startswith("+") and len(name) > 1
            variable: PathVar = {
                "name": name[slashes:],
                "suffix": suffix,
                "slashes": slashes,
            }
            if prefix or index:
                variable["joined"] = True
            path.append(context.note_place(variable, at))
    if isinstance(path[-1], str):
        path[-1] += query
    else:
        path[-1]["suffix"] += query
    return method, path


def _route_problem(
    text: str, found: re.Match[str] | None
) -> tuple[str, str | None] | None:
    if not text.isprintable():
        odd = next(char for char in text if not char.isprintable())
        return f"a route cannot hold {character(odd)}", None
    if found is None:
        return "a route is a method and a path", "for example, `GET /invoices/{id}`"
    method, origin, path, query, _ = found.groups("")
    if method != method.upper() and method.upper() in _COMMON_METHODS:
        return "a method is written in capitals", f"write `{method.upper()}`"
    if "{" in origin:
        return "a route's host cannot hold a variable", "use `x-server`"
    if "{" in query:
        return "a route's query is constant", "declare a parameter, which goes there"
    if not _PATH.fullmatch(path):
        return "a brace is not part of a `{variable}`", None
    return None


def _inherited(context: Context, node: Map, key: str) -> Map:
    """The nearest of the mapping and the two files' top levels that has this key."""
    if key in node:
        return node
    return context.mappings if key in context.mappings else context.domain


def _error_rule(node: Map) -> ErrorRule | None:
    if not node:
        return None
    message = node.keys_at("message") if "message" in node else None
    return {"path": node.keys_at("field"), "equals": node["eq"], "message": message}


def _target(context: Context, node: Map) -> Target:
    path = [_segment(context, segment) for segment in node["path"]]
    _check_literals(context, node["path"])
    _check_joins(context, node["path"])
    if (
        path
        and isinstance(path[0], str)
        and path[0].startswith(("http://", "https://"))
    ):
        at = node["path"][0].value_at("value")
        check_url(path[0], at, context.report, base=len(path) > 1)
    return _with_parameters(context, node, node["method"], path)


def _with_parameters(
    context: Context, node: Map, method: str, path: list[str | PathVar]
) -> Target:
    return {
        "method": method,
        "path": path,
        "query": lower_object(context, node, "query"),
        "headers": lower_object(context, node, "headers"),
    }


def _check_literals(context: Context, path: Seq) -> None:
    for index, node in enumerate(path):
        if node["type"] != "literal":
            continue
        text, at = node.text("value"), node.value_at("value")
        if found := re.search(r"\{(\w+)\}", text):
            message = f"`{found[0]}` is sent as it is written"
            suggestion = f"give it a segment: `{{type: var, name: {found[1]}}}`"
            context.report.add("literal-path", at, message, suggestion)
        # Slashes at the very start of a path are dropped.
        inner = text if index else text.lstrip("/")
        if not index and text.startswith(("http://", "https://")):
            continue
        slashed = index < len(path) - 1 and not _is_joined(path[index + 1])
        if inner.startswith("/") or (inner.endswith("/") and slashed):
            message = "segments are joined by slashes, so this one makes `//`"
            context.report.add("literal-path", at, message, "remove the slash")


def _is_joined(segment: Map) -> bool:
    return segment["type"] == "var" and bool(segment.get("x-joined"))


def _check_joins(context: Context, path: Seq) -> None:
    """A variable must not run on from the base URL or a host, which it could change."""
    if path and _is_joined(path[0]):
        context.forbid(path[0], "x-joined", "on a path's first segment")
    follows = len(path) > 1 and _is_joined(path[1]) and path[0]["type"] == "literal"
    if follows and re.fullmatch("https?://[^/]*", path[0].text("value")):
        context.forbid(path[1], "x-joined", "straight after a host")


def _segment(context: Context, node: Map) -> str | PathVar:
    key = "value" if node["type"] == "literal" else "suffix"
    text = node.text(key) if key in node else ""
    if not text.isprintable():
        odd = next(char for char in text if not char.isprintable())
        message = f"a path cannot hold {character(odd)}"
        context.report.add("bad-url", node.value_at(key), message)
    if node["type"] == "literal":
        return text
    slashes = node.get("x-slashes", False)
    variable: PathVar = {"name": node["name"], "suffix": text, "slashes": slashes}
    if _is_joined(node):
        variable["joined"] = True
    return context.note_place(variable, node.value_at("name"))


def _auxiliary(context: Context, node: Map) -> Auxiliary:
    target = _target(context, node)
    return {**target, "source": steps(node, "from_path"), "into": node["into_key"]}


def _authorized(
    context: Context, node: Map, headers: Expression | None, token: Expression
) -> Expression:
    """`headers` with a bearer token added, in whichever branch is taken."""
    fields: dict[str, Expression] = {}
    if headers is None:
        pass
    elif headers["type"] == "if":
        then = _authorized(context, node, headers["then"], token)
        otherwise = _authorized(context, node, headers["otherwise"], token)
        return {**headers, "then": then, "otherwise": otherwise}
    elif headers["type"] == "object":
        fields = headers["fields"]
    elif headers["type"] == "const":
        members = headers["value"] if isinstance(headers["value"], Map) else {}
        fields = {name: {"type": "const", "value": v} for name, v in members.items()}
    else:
        context.forbid(node, "auth", "unless `headers` spells out an object")
    fields = {name: v for name, v in fields.items() if name.lower() != "authorization"}
    scheme: Expression = {"type": "const", "value": "Bearer "}
    nothing: Expression = {"type": "const", "value": None}
    value: Expression = {"type": "format", "parts": [scheme, token]}
    for blank in nothing, {"type": "const", "value": ""}:
        is_blank: Any = {"type": "equals", "left": token, "right": blank}
        value = {
            "type": "if",
            "condition": is_blank,
            "then": nothing,
            "otherwise": value,
        }
    fields["Authorization"] = value
    return {"type": "object", "fields": fields}


def _body(context: Context, node: Map) -> ValueBody | MultipartBody | None:
    format = node.get("body_format", "json")
    if raw := node.get("x-raw"):
        context.require(node, ["body"], "a mapping with `x-raw`")
        if format != "json":
            context.forbid(node, "x-raw", f"with `body_format: {format}`")
        elif node.map("pagination").get("location") == "body":
            context.forbid(node, "x-raw", "with paging in the body")
    if format == "multipart":
        context.forbid(node, "body", "with `body_format: multipart`")
        context.require(node, ["multipart"], "a multipart mapping")
        return {
            "format": "multipart",
            "parts": [
                {
                    "name": part["name"],
                    "content": lower_expression(context, part["content"]),
                    "file_name": part.get("file_name"),
                    "content_type": part.get("content_type"),
                }
                for part in node.map("multipart").seq("parts")
            ],
        }
    if "body_format" not in node.dropped:
        context.forbid(node, "multipart", "without `body_format: multipart`")
    if format == "form_urlencoded":
        value = lower_object(context, node, "body")
        return None if value is None else {"format": "form", "value": value}
    if "body" not in node:
        return None
    return {
        "format": "raw" if raw else "json",
        "value": lower_expression(context, node["body"]),
    }


_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def lower_expression(
    context: Context, node: Map, parameters: bool = False
) -> Expression:
    """With `parameters`, it gives the object of a query or form."""
    match node["type"]:
        case "var":
            context.ignore(node, "x-explode", "except on a member of a query or form")
            variable: Expression = {"type": "var", "name": node["name"]}
            return context.note_place(variable, node.value_at("name"))
        case "const":
            return {"type": "const", "value": node["value"]}
        case "object":
            return {"type": "object", "fields": _fields(context, node, parameters)}
        case "array":
            elements = [lower_expression(context, each) for each in node["elements"]]
            return {"type": "array", "elements": elements}
        case "if":
            return {
                "type": "if",
                "condition": _condition(context, node["condition"]),
                "then": lower_expression(context, node["then_expr"], parameters),
                "otherwise": lower_expression(context, node["else_expr"], parameters),
            }
        case "join":
            value = lower_expression(context, node["expr"])
            return {"type": "join", "separator": node["sep"], "value": value}
        case "format":
            return {"type": "format", "parts": _parts(context, node)}
    mail: Expression = {"type": "mail", "reply": "reply" in node["type"]}
    return context.note_place(mail, node.value_at("type"))


def lower_object(context: Context, parent: Map, key: str) -> Expression | None:
    """The expression under `key`, if any, which has to give an object."""
    if key not in parent:
        return None
    _check_object(context, parent[key], key)
    return lower_expression(context, parent[key], parameters=key != "headers")


def _check_object(context: Context, node: Map, key: str) -> None:
    if node["type"] == "if":
        _check_object(context, node["then_expr"], key)
        _check_object(context, node["else_expr"], key)
    elif node["type"] in ("array", "format") or (
        node["type"] == "const" and not isinstance(node["value"], Map | None)
    ):
        message = f"`{key}` must give an object"
        context.report.add("unfit-type", node.value_at("type"), message)


def _fields(context: Context, node: Map, parameters: bool) -> dict[str, Expression]:
    fields = {}
    for pair in node["fields"]:
        key = pair.texts()[0]
        if key in fields:
            message = f"`{key}` is in this object twice; this later one wins"
            context.report.add("duplicate-key", pair.places[0], message)
        fields[key] = (_parameter if parameters else lower_expression)(context, pair[1])
    return fields


def _parameter(context: Context, node: Map) -> Expression:
    if node["type"] != "var" or "x-explode" not in node:
        return lower_expression(context, node)
    variable: Var = {"type": "var", "name": node["name"], "explode": node["x-explode"]}
    return context.note_place(variable, node.value_at("name"))


def _condition(context: Context, node: Map) -> Condition:
    if node["type"] == "exists":
        exists: Condition = {"type": "exists", "name": node["var"]}
        return context.note_place(exists, node.value_at("var"))
    if node["type"] == "bool":
        return {"type": "bool", "value": lower_expression(context, node["expr"])}
    return {
        "type": "equals",
        "left": lower_expression(context, node["left"]),
        "right": lower_expression(context, node["right"]),
    }


def _parts(context: Context, node: Map) -> list[Expression]:
    written, at = node["vars"], node.value_at("template")
    values = {name: lower_expression(context, each) for name, each in written.items()}
    pieces = _PLACEHOLDER.split(node["template"])
    counts = Counter(pieces[1::2])
    unknown = [name for name in counts if not written.wrote(name)]
    if any("{" in text for text in pieces[::2]):
        message = "a `{` must be followed by a name and `}`"
        suggestion = "pass a literal brace in through `vars`"
        context.report.add("bad-template", at, message, suggestion)
    elif unknown:
        context.report.unknown(
            "bad-template", at, "entry of `vars`", unknown[0], values
        )
    elif _repeated(values, counts) > MAX_REPEATED_CHARACTERS:
        message = "repeated placeholders make this expression too large"
        context.report.add("limit-exceeded", at, message)
    else:
        for name in values.keys() - counts.keys():
            message = f"the template has no `{{{name}}}`"
            context.report.add("bad-template", written.key_at(name), message)
        return [
            values[piece] if index % 2 else {"type": "const", "value": piece}
            for index, piece in enumerate(pieces)
            if (piece in values if index % 2 else piece)
        ]
    return list(values.values())


def _repeated(values: dict[str, Expression], counts: Counter[str]) -> int:
    """How much repetition adds. Nested formats would otherwise grow exponentially."""
    return sum(
        (count - 1) * len(json.dumps(values.get(name)))
        for name, count in counts.items()
        if count > 1
    )
