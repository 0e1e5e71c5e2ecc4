"""The operator's JSON routes and HTML pages."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from uuid import UUID

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...agent.project.archives import ArchiveError
from ...tools.store.browsing import PlanEntry, SessionEntry
from ...tools.store.plans import Plans
from ...tools.store.records import StateError
from ...tools.store.sessions import read_numbered, read_session
from ..events import timestamp
from ..routes import HttpError, JsonReply
from .data import MAX_OFFSET, OperatorData, PageRange, reading, window_of
from .plans import HEIGHT, WIDTH, layout, state_of, steps_of
from .rendering import (
    BASE,
    render,
    result_tables,
    stylesheet,
    timeline,
    trace_duration,
    trace_subject,
)

Body: TypeAlias = dict[str, Any]


def reply(body: Body, status: int = 200) -> JsonReply:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return JsonReply(body, status, headers)


def _health(sources: OperatorData, window: PageRange) -> Body:
    return {"status": "ok"}


def _catalogs(sources: OperatorData, window: PageRange) -> Body:
    return {"generatedAt": timestamp(time.time()), "catalogs": sources.catalogs()}


def _sessions(sources: OperatorData, window: PageRange) -> Body:
    sessions = [
        {
            "intent": each.intent,
            "logicalSessionRef": each.ref,
            "logicalSessionId": each.id,
            "waveCount": len(each.waves),
            "seedCount": len(each.seeds),
            "planCommitCount": each.plan_count,
            "updatedAt": timestamp(each.updated_at),
        }
        for each in sources.state.sessions(*window)
    ]
    return {"sessions": sessions}


def _plans(sources: OperatorData, window: PageRange) -> Body:
    plans = [
        {
            "intent": each.intent,
            "logicalSessionRef": each.session_ref,
            "ref": each.stored.ref,
            "program": each.stored.program,
            "at": timestamp(each.stored.created_at),
        }
        for each in sources.state.plans(*window)
    ]
    return {"plans": plans}


def _runs(sources: OperatorData, window: PageRange) -> Body:
    return {"runs": sources.records("runs", window)}


def _traces(sources: OperatorData, window: PageRange) -> Body:
    return {"traces": sources.records("traces", window)}


def _archives(sources: OperatorData, window: PageRange) -> Body:
    return {
        "plans": sources.records("plans", window),
        "runs": sources.records("runs", window),
        "paths": sources.archives.paths,
    }


def _ops(sources: OperatorData, window: PageRange) -> Body:
    sessions, plans = sources.state.counts()
    return {
        "engineMode": "python",
        "agentRoot": str(sources.project.roots.agent),
        "catalogCount": len(sources.project.catalogs),
        "sessionCount": sessions,
        "planCommitCount": plans,
    }


BODIES: dict[str, Callable[[OperatorData, PageRange], Body]] = {
    "health": _health,
    "catalogs": _catalogs,
    "sessions": _sessions,
    "plans": _plans,
    "runs": _runs,
    "traces": _traces,
    "archives": _archives,
    "ops": _ops,
}

_RECENT = 5
_MAX_ROWS = 1_000_000_000


def _overview_page(request: Request, sources: OperatorData) -> Response:
    session_count, plan_count = sources.state.counts()
    return render(
        request,
        "overview",
        project=sources.project,
        catalogs=sources.catalogs(),
        session_count=session_count,
        plan_count=plan_count,
        sessions=sources.state.sessions(_RECENT),
        plans=_with_states(sources, sources.state.plans(_RECENT)),
        paths=sources.archives.paths,
    )


def _catalogs_page(request: Request, sources: OperatorData) -> Response:
    found = sources.catalogs()
    return render(request, "catalogs", project=sources.project, catalogs=found)


def _sessions_page(request: Request, sources: OperatorData) -> Response:
    window = window_of(request)
    found = sources.state.sessions(*window.peeking)
    return render(request, "sessions", **_paged(found, window))


def _session_page(request: Request, sources: OperatorData) -> Response:
    entry, window = _session(request, sources), window_of(request)
    found = _with_states(sources, sources.state.plans(*window.peeking, entry))
    table = [line.partition("\t")[::2] for line in entry.lines]
    return render(
        request, "session", session=entry, table=table, **_paged(found, window)
    )


def _plans_page(request: Request, sources: OperatorData) -> Response:
    window = window_of(request)
    found = _with_states(sources, sources.state.plans(*window.peeking))
    return render(request, "plans", **_paged(found, window))


def _plan_page(request: Request, sources: OperatorData) -> Response:
    owner = _session(request, sources)
    number = read_numbered(request.path_params["plan"], "pc", UUID(owner.id))
    if number is None or (entry := sources.state.plan(owner, number)) is None:
        raise _missing("plan")
    known = sources.catalogs_of(entry.toolbox)
    return render(
        request,
        "plan",
        entry=entry,
        plan=entry.stored,
        state=state_of(entry, known),
        graph=layout(steps_of(entry.stored, known)),
        size=(WIDTH, HEIGHT),
        fates=Plans(sources.database).fates(entry.stored),
    )


def _runs_page(request: Request, sources: OperatorData) -> Response:
    window = window_of(request)
    found = sources.records("runs", window.peeking)
    return render(request, "runs", **_paged(found, window))


def _run_page(request: Request, sources: OperatorData) -> Response:
    id, window = request.path_params["id"], window_of(request, _MAX_ROWS)
    # The database also knows whose run it is, and has it even if archiving failed.
    toolbox, record = sources.state.run(id) or (
        None,
        sources.archives.get("runs", sources.tenant, id),
    )
    if record is None:
        raise _missing("run")
    if request.query_params.get("format") == "json":
        return reply(record)
    tables = result_tables(record, window)
    more = any(each.total > window.offset + window.limit for each in tables)
    shown = {"run": record, "id": id, "toolbox": toolbox, "tables": tables}
    return render(request, "run", window=window, more=more, **shown)


def _traces_page(request: Request, sources: OperatorData) -> Response:
    window = window_of(request)
    found = [
        (r, trace_subject(r), trace_duration(r))
        for r in sources.records("traces", window.peeking)
    ]
    return render(request, "traces", **_paged(found, window))


def _trace_page(request: Request, sources: OperatorData) -> Response:
    record = sources.archives.get("traces", sources.tenant, request.path_params["id"])
    if record is None:
        raise _missing("trace")
    if request.query_params.get("format") == "json":
        return reply(record)
    events = timeline(record)
    span = max((each.start + each.length for each in events), default=0)
    shown = {"trace": record, "subject": trace_subject(record), "events": events}
    return render(request, "trace", span=span, **shown)


def _session(request: Request, sources: OperatorData) -> SessionEntry:
    id = read_session(request.path_params["session"])
    entry = id and sources.state.session(id, request.query_params.get("agent"))
    if not entry:
        raise _missing("session")
    return entry


def _with_states(
    sources: OperatorData, plans: list[PlanEntry]
) -> list[tuple[PlanEntry, str]]:
    return [(p, state_of(p, sources.catalogs_of(p.toolbox))) for p in plans]


def _paged(peeked: Sequence[Any], window: PageRange) -> dict[str, Any]:
    more = len(peeked) > window.limit and window.offset + window.limit <= MAX_OFFSET
    return {"items": peeked[: window.limit], "window": window, "more": more}


def _missing(kind: str) -> HttpError:
    message = (
        f"There is no such {kind}. It may have been pruned, or be another tenant's."
    )
    return HttpError(404, "not_found", message=message)


_log = logging.getLogger("plasmkit.host")


def _json(name: str) -> Route:
    def answer(request: Request, sources: OperatorData) -> Response:
        try:
            return reply(BODIES[name](sources, window_of(request)))
        except ArchiveError as error:
            _log.error("%s", error)
            return reply({"error": "archive_unavailable"}, 503)

    return Route(f"{BASE}/{name}", reading(answer))


def _page(path: str, page: Callable[[Request, OperatorData], Response]) -> Route:
    def answer(request: Request, sources: OperatorData) -> Response:
        try:
            return page(request, sources)
        except HttpError as refusal:
            status, message = refusal.status, refusal.body["message"]
        except (ArchiveError, StateError) as error:
            _log.error("%s", error)
            store = "archive" if isinstance(error, ArchiveError) else "database"
            status, message = (
                503,
                f"The {store} cannot be read. The server's log says why.",
            )
        return render(request, "failure", status, message=message)

    return Route(BASE + path, reading(answer))


class _Refuse:
    """Takes every method, or a channel with a wide pattern could answer here."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in ("GET", "HEAD"):
            raise HTTPException(404)
        raise HTTPException(405, headers={"Allow": "GET, HEAD"})


routes = [
    *map(_json, BODIES),
    _page("", _overview_page),
    _page("/", _overview_page),
    _page("/ui/catalogs", _catalogs_page),
    _page("/ui/sessions", _sessions_page),
    _page("/ui/sessions/{session}", _session_page),
    _page("/ui/sessions/{session}/{plan}", _plan_page),
    _page("/ui/plans", _plans_page),
    _page("/ui/runs", _runs_page),
    _page("/ui/runs/{id}", _run_page),
    _page("/ui/traces", _traces_page),
    _page("/ui/traces/{id}", _trace_page),
    Route(f"{BASE}/ui/style.css", stylesheet),
    Route(BASE, _Refuse()),
    Route(BASE + "/{rest:path}", _Refuse()),
]
