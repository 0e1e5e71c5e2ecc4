"""Jinja templates that can reach nothing but the data they are given.

MiniJinja has no loader here and sees only copies of plain data. Its fuel bounds both the
steps that a template takes and the size of what it builds.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from minijinja import Environment, TemplateError

from . import dates
from .documents import dumps, flat_text
from .text import form_encode, text

FUEL = 5_000_000


def check(source: str) -> str | None:
    """What is wrong with a template's syntax, if anything."""
    try:
        Environment().add_template("template", source)
    except TemplateError as error:
        return _explain(error)
    return None


def render_computed(source: str, context: Mapping[str, Any]) -> str:
    """The text of a view's computed value. Printing null is an error."""
    return _render(_computed(), source.strip(), context)


def _render(environment: Environment, source: str, context: Mapping[str, Any]) -> str:
    try:
        return environment.render_str(source, **json.loads(dumps(context)))
    except TemplateError as error:
        raise ValueError(_explain(error)) from None
    except Exception as error:
        # The template called a method of a list or string, or a filter, wrongly.
        raise ValueError(str(error)) from None


def _explain(error: TemplateError) -> str:
    problem = error.detail or error.message.rpartition(" (in ")[0] or error.message
    if "fuel" in error.message:
        problem = "the template does too much work"
    return f"{problem} (line {error.line} of the template)" if error.line else problem


@cache
def _computed() -> Environment:
    return _environment(_print_present)


def _environment(finalizer: Callable[[Any], str]) -> Environment:
    return Environment(
        fuel=FUEL,
        undefined_behavior="strict",
        debug=False,
        finalizer=finalizer,
        auto_escape_callback=lambda name: False,
        filters=_FILTERS,
    )


def _print_present(value: Any) -> str:
    if value is None:
        raise ValueError("the template prints a value that is null or undefined")
    return flat_text(value)


def _wire_time(value: Any, format: str) -> str:
    given = text(value).strip()
    if given.isdigit() or given.lower().startswith("now"):
        return given
    return text(dates.to_wire(dates.parse_literal(given), format))


def _query_suffix(value: Any) -> str:
    members = json.loads(value.strip() or "null") if isinstance(value, str) else value
    if members is not None and not isinstance(members, dict):
        raise ValueError("wire_query_suffix needs the text of a JSON object")
    return "".join(
        f"&{form_encode(name)}={form_encode(flat_text(member))}"
        for name, member in (members or {}).items()
        if member is not None
    )


def _split_part(value: Any, separator: str, index: int) -> str:
    pieces = text(value).split(separator)
    return pieces[index] if 0 <= index < len(pieces) else ""


_FILTERS: dict[str, Callable[..., Any]] = {
    "urlencode": lambda value: form_encode(text(value)),
    "json_encode": dumps,
    "strip_trailing_slash": lambda value: text(value).rstrip("/"),
    "wire_time": _wire_time,
    "wire_query_suffix": _query_suffix,
    "split": lambda value, separator=None: text(value).split(separator),
    "split_part": _split_part,
}
