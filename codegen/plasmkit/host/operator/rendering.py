"""Renders the operator's HTML templates, and prepares archived runs and traces for them.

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
from ...tools.store.sessions import read_session
from ...values.documents import dumps
from .data import SUBAGENT, PageRange

BASE = "/operator"
_PACKAGE = __name__.rpartition(".")[0]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none';"
        " form-action 'none'; frame-ancestors 'none'"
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
        tenant=tenant_of(request.scope),
        phrase=HTTPStatus(code).phrase,
        **values,
    )
    return Response(text.encode(errors="backslashreplace"), code, _HEADERS, "text/html")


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
_RUN = re.compile(r"run `(pr[0-9a-f]{16,64})`")
_SESSION = re.compile(r"\bl_[\w-]{22}", re.ASCII)
_PLAN = re.compile(r"pc\d{1,9}")
_TITLES = {
    "turn:start": "User",
    "turn:step": "Model",
    "turn:finish": "Answer",
    "turn:error": "Error",
    "turn:resume": "Resumed",
    "approval:required": "Approval asked",
    "authorization.required": "Authorization asked",
}


class ResultTable(NamedTuple):
    """Some of a result's `total` rows. `hidden` counts the columns left out."""

    label: str
    total: int
    columns: list[str]
    hidden: int
    rows: list[list[Any]]


class TimelineEvent(NamedTuple):
    """`start` and `length` are seconds, from the turn's first event. Each of `links` is
    a title and the parts of a page's path."""

    title: str
    tone: str
    start: float
    length: float
    text: str
    arguments: str
    links: list[tuple[str, list[str]]]


def result_tables(run: Record, window: PageRange) -> list[ResultTable]:
    found = []
    for number, result in enumerate(_objects(run.get("results")), 1):
        every = _objects(result.get("rows"))
        rows = every[window.offset : window.offset + window.limit]
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = names[:_MAX_COLUMNS]
        cells = [[row.get(name) for name in columns] for row in rows]
        label = shown(result.get("label")) or f"Result {number}"
        found.append(
            ResultTable(label, len(every), columns, len(names[_MAX_COLUMNS:]), cells)
        )
    return found


def timeline(trace: Record) -> list[TimelineEvent]:
    """A tool's call and its result are one event, which lasts from one to the other."""
    frames = _objects(trace.get("events"))
    origin = next(filter(None, (moment(each.get("at")) for each in frames)), None)
    events: list[TimelineEvent] = []
    waiting: dict[str, int] = {}
    before, step_start = 0.0, 0
    for frame in frames:
        type, call = shown(frame.get("type")), shown(frame.get("callId"))
        at = max(_seconds(origin, moment(frame.get("at"))), before)
        text = shown(frame.get("text") or frame.get("message") or frame.get("catalog"))
        tool = shown(frame.get("tool"))
        if type == "tool:call":
            waiting[call], given = len(events), frame.get("arguments")
            events.append(
                TimelineEvent(tool, "wait", at, 0, "", _arguments(given), _used(given))
            )
        elif type == "tool:result":
            if (
                index := waiting.pop(call, None)
            ) is None:  # It was called before a pause.
                index = len(events)
                events.append(TimelineEvent(tool, "", at, 0, "", "", []))
            begun = events[index]
            events[index] = begun._replace(
                tone="tool" if frame.get("ok") else "bad",
                length=at - begun.start,
                text=text,
                links=begun.links + _made(begun.title, text),
            )
        elif type == "turn:step":
            # It is logged after the calls that its text led up to. With no calls, its text
            # is the answer, which follows.
            if text and step_start < len(events):
                said = TimelineEvent(
                    _TITLES[type], "", events[step_start].start, 0, text, "", []
                )
                events.insert(step_start, said)
                waiting = {id: i + (i >= step_start) for id, i in waiting.items()}
        else:
            tone = (
                "bad" if type == "turn:error" else "wait" if "required" in type else ""
            )
            events.append(
                TimelineEvent(_TITLES.get(type, type), tone, at, 0, text, "", [])
            )
        before = at
        if type.startswith("turn:"):
            step_start = len(events)
    return events


def trace_subject(trace: Record) -> str:
    """What the user said in this turn, since all of a conversation's have one title."""
    starts = (f for f in _objects(trace.get("events")) if f.get("type") == "turn:start")
    said = next(starts, {}).get("message") or trace.get("title")
    return shown(said).strip() or "Untitled"


def trace_duration(trace: Record) -> float:
    return _seconds(moment(trace.get("started_at")), moment(trace.get("ended_at")))


def _seconds(start: datetime | None, end: datetime | None) -> float:
    return (end - start).total_seconds() if start and end else 0.0


def _objects(value: Any) -> list[dict[str, Any]]:
    return [v for v in value if isinstance(v, dict)] if isinstance(value, list) else []


def _arguments(given: Any) -> str:
    if not isinstance(given, dict):
        return shown(given)
    return "\n".join(
        f"{name}: {v if isinstance(v, str) else dumps(v, separators=(', ', ': '))}"
        for name, v in given.items()
    )


def _used(given: Any) -> list[tuple[str, list[str]]]:
    if not isinstance(given, dict):
        return []
    session = shown(given.get("logical_session_ref"))
    if read_session(session) is None:
        return []
    links = [("session", ["sessions", session])]
    if _PLAN.fullmatch(plan := shown(given.get("run_ref"))):
        links.append((f"plan {plan}", ["sessions", session, plan]))
    return links


def _made(tool: str, text: str) -> list[tuple[str, list[str]]]:
    if tool in ("plasm", "plasm_run") and (run := _RUN.match(text)):
        return [("run", ["runs", run[1]])]
    if tool == "plasm_context" and (session := _SESSION.search(text)):
        return [("session", ["sessions", session[0]])]
    return []
