"""Lowers the expressions of a mapping."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import TYPE_CHECKING, TypeVar

from .context import Context
from .documents import Map, Place
from .limits import MAX_REPEATED_CHARACTERS

if TYPE_CHECKING:
    from ..ir.expressions import Condition, Expression, Var

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_T = TypeVar("_T")


def placed(context: Context, reader: _T, at: Place) -> _T:
    """Note where something that reads a variable was written."""
    context.variable_places[id(reader)] = at
    return reader


def lower_expression(
    context: Context, node: Map, parameters: bool = False
) -> Expression:
    """With `parameters`, it gives the object of a query or form."""
    match node["type"]:
        case "var":
            context.ignore(node, "x-explode", "except on a member of a query or form")
            variable: Expression = {"type": "var", "name": node["name"]}
            return placed(context, variable, node.value_at("name"))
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
    return placed(context, mail, node.value_at("type"))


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
    return placed(context, variable, node.value_at("name"))


def _condition(context: Context, node: Map) -> Condition:
    if node["type"] == "exists":
        exists: Condition = {"type": "exists", "name": node["var"]}
        return placed(context, exists, node.value_at("var"))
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
