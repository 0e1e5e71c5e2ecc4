"""Renders the operator's HTML templates, and prepares archived runs for them.

Every value is escaped. Any member of an archived record may be missing or of a wrong type.
"""

from __future__ import annotations

import re
from datetime import UTC, datetime
from functools import cache, partial
from http import HTTPStatus
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from ...agent.project.archives import Record
from ...ir.catalog import declared_entities
from ...tools.http_guard import tenant_of
from ...values.documents import dumps
from ..routes import JsonReply, node_of
from .data import SUBAGENT, PageRange

BASE = "/operator"
_PACKAGE = __name__.rpartition(".")[0]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none';"
        " form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
# Controls, marks that reorder the text around them, and halves of surrogate pairs.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def render(request: Request, name: str, code: int = 200, /, **values: Any) -> Response:
    page = _templates().get_template(f"{name}.html")
    text = page.render(
        link=partial(_link, request),
        turned=partial(_turned, request),
        project=node_of(request).agent.project,
        tenant=tenant_of(request.scope),
        phrase=HTTPStatus(code).phrase,
        **values,
    )
    return Response(text.encode(errors="backslashreplace"), code, _HEADERS, "text/html")


def reply(body: dict[str, Any], status: int = 200) -> JsonReply:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return JsonReply(body, status, headers)


def stylesheet(request: Request) -> Response:
    text = (files(_PACKAGE) / "templates" / "style.css").read_bytes()
    return Response(text, headers=_HEADERS, media_type="text/css")


def _link(request: Request, *parts: str, toolbox: str | None = None) -> str:
    """The address of a page, or with no parts the overview's."""
    root = quote(request.scope.get("root_path", "").rstrip("/")) + BASE
    if not parts:
        return root
    path = "/".join(quote(part, safe="", errors="replace") for part in parts)
    query = "?" + urlencode({"agent": toolbox}, errors="replace") if toolbox else ""
    return f"{root}/ui/{path}{query}"


def _turned(request: Request, offset: int) -> str:
    """The same page, from another item on."""
    return "?" + urlencode({**request.query_params, "offset": offset})


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"cut": _cut, "when": _when, "agent": _agent, "shown": shown}
    templates.filters["entities"] = declared_entities
    return templates


def shown(value: Any) -> str:
    """Text as it is, null as nothing, and anything else as JSON."""
    if isinstance(value, str | None):
        return value or ""
    return dumps(value, separators=(", ", ": "))


def moment(value: Any) -> datetime | None:
    """Unix seconds or ISO 8601, in UTC."""
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value).astimezone(UTC)
        return datetime.fromtimestamp(value, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def _visible(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return _UNSEEN.sub(lambda match: rf"\u{ord(match[0]):04x}", value)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most].rstrip() + "…"


def _when(value: Any) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}" if (at := moment(value)) else "unknown"


def _agent(toolbox: str) -> str:
    return "" if toolbox == "default" else toolbox.removeprefix(SUBAGENT)


_MAX_COLUMNS = 100


class ResultTable(NamedTuple):
    """Some of a result's `total` rows. `hidden` counts the columns left out."""

    label: str
    total: int
    columns: list[str]
    hidden: int
    rows: list[list[Any]]


def result_tables(run: Record, window: PageRange) -> list[ResultTable]:
    found = []
    for number, result in enumerate(objects(run.get("results")), 1):
        every = objects(result.get("rows"))
        rows = every[window.offset : window.offset + window.limit]
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = names[:_MAX_COLUMNS]
        cells = [[row.get(name) for name in columns] for row in rows]
        label = shown(result.get("label")) or f"Result {number}"
        found.append(
            ResultTable(label, len(every), columns, len(names[_MAX_COLUMNS:]), cells)
        )
    return found


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a list, or none if it is not one."""
    return [v for v in value if isinstance(v, dict)] if isinstance(value, list) else []
