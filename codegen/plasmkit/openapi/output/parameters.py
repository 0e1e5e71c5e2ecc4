"""The `query` and `headers` of a mapping."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..domain.model import Endpoint
from ..source.loose import Node
from ..source.operations import VARIABLE, Parameter
from ..source.shapes import Shape
from .arguments import Arguments, constant, variable
from .paths import split_template
from .security import Security

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_SET_BY_US = {"accept", "content-type", "content-length", "host"}
_HEADER = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+").fullmatch

Pairs = dict[str, Node]


def as_object(pairs: Pairs) -> Node:
    return {"type": "object", "fields": [list(pair) for pair in pairs.items()]}


def styled(name: str, shape: Shape, style: str, explode: bool) -> Node:
    """The expression that sends a variable in a query or a form."""
    value = variable(name)
    if style == "json" or shape.kind not in ("array", "object", "mixed"):
        return value
    if style == "deepObject":
        return value | {"x-explode": "brackets"}
    if shape.kind == "object" or explode:
        return value | {"x-explode": "members"}
    return {"type": "join", "sep": _SEPARATORS.get(style, ","), "expr": value}


def query_and_headers(
    endpoint: Endpoint,
    arguments: Arguments,
    security: Security,
    warn: Callable[[str], None],
) -> tuple[Pairs, Pairs]:
    operation, cookies = endpoint.operation, []
    query: Pairs = {}
    headers: Pairs = {}
    in_template = split_template(operation.path)[0].count("{")
    rest = iter(endpoint.variables[in_template:])
    for name, text in split_template(operation.path)[1]:
        query[name] = variable(next(rest)) if VARIABLE.search(text) else constant(text)
    paged = (endpoint.pagination or {}).get("params", ())
    key = endpoint.home.key if endpoint.home and endpoint.keyed else []
    for each in operation.parameters:
        if each.location == "path" or security.sends(each):
            continue
        if each.location == "cookie":
            cookies.append(each)
        elif (
            each.location == "query"
            and key
            and not endpoint.variables
            and each.required
        ):
            query[each.name] = variable(key[0].name)
        elif each.location == "query" and each.name not in query:
            given = each._replace(required=False) if each.name in paged else each
            query[each.name] = _sent(arguments, given)
        elif each.location == "header" and not _HEADER(each.name):
            warn(
                f"{operation.label}: {each.name!r} cannot be a header, and is left out"
            )
        elif each.location == "header" and each.name.lower() not in _SET_BY_US:
            headers[each.name] = _sent(arguments, each._replace(explode=False))
        elif (
            each.name.lower() == "content-type" and each.required and not operation.body
        ):
            shape = arguments.shapes.of(each.schema)
            usual = shape.facts.get("default", "application/json")
            headers["Content-Type"] = constant(next(iter(shape.choices), usual))
    if cookies:
        spelt = "; ".join(f"{each.name}=..." for each in cookies)
        required = any(each.required for each in cookies)
        about = f"The Cookie header, as `{spelt}`."
        schema = {"type": "string"}
        headers["Cookie"] = variable(
            arguments.add("cookie", "header", schema, required, about)
        )
    return query, headers


def _sent(arguments: Arguments, parameter: Parameter) -> Node:
    """A required parameter is asked for only if the document leaves its value open."""
    name, location, schema, required, description, style, explode = parameter
    shape = arguments.shapes.of(schema)
    if required and len(shape.choices) == 1:
        return constant(shape.choices[0])
    default = shape.facts.get("default") if required and shape.kind != "array" else None
    own = arguments.add(
        name, location, schema, required and default is None, description
    )
    value = styled(own, shape, style, explode)
    if value.get("x-explode") and location == "header":
        value = variable(own)
    elif value.get("x-explode") == "members" and shape.kind == "array":
        value = variable(own)  # A query repeats a list's name by itself.
    if default is None:
        return value
    given = {"type": "exists", "var": own}
    return {
        "type": "if",
        "condition": given,
        "then_expr": value,
        "else_expr": constant(default),
    }
