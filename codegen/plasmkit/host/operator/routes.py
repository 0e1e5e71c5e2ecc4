"""The operator's routes, and the bodies of those that give JSON."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Any, TypeAlias

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...agent.project.archives import ArchiveError
from ...tools.store.records import StateError
from ..events import timestamp
from ..routes import HttpError
from . import pages
from .data import OperatorData, PageRange, reading, window_of
from .rendering import BASE, render, reply, stylesheet

Body: TypeAlias = dict[str, Any]


def _health(sources: OperatorData, window: PageRange) -> Body:
    sources.ping()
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
    _page("", pages.overview),
    _page("/", pages.overview),
    _page("/ui/catalogs", pages.catalogs),
    _page("/ui/conversations", pages.conversations),
    _page("/ui/conversations/{id}", pages.conversation),
    _page("/ui/sessions", pages.sessions),
    _page("/ui/sessions/{session}", pages.session),
    _page("/ui/sessions/{session}/{plan}", pages.plan),
    _page("/ui/plans", pages.plans),
    _page("/ui/runs", pages.runs),
    _page("/ui/runs/{id}", pages.run),
    _page("/ui/traces", pages.traces),
    _page("/ui/traces/{id}", pages.trace),
    Route(f"{BASE}/ui/style.css", stylesheet),
    Route(BASE, _Refuse()),
    Route(BASE + "/{rest:path}", _Refuse()),
]
