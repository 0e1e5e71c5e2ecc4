"""The HTTP routes: health and info, sessions, cron, and the project's own channels."""

from __future__ import annotations

import asyncio
import hmac
import json
import logging
import os
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match, Route, compile_path
from starlette.types import Receive, Scope, Send

from ..agent.project import definitions
from ..agent.project.agent import call_handler
from ..agent.project.info import dev_info, info
from ..agent.project.startup import ProjectAgent
from ..runtime.secret_references import references_of
from ..tools.http_guard import tenant_of
from ..tools.store.records import StateError
from ..values.documents import dumps, plain_loads
from .events import DETAIL
from .jobs import TooManyTurns
from .store import ConversationStatus, Job, OutcomeUnknown
from .turns import SessionBusy, Turns

if TYPE_CHECKING:
    from .node import ServerNode


class JsonReply(JSONResponse):
    def render(self, content: Any) -> bytes:
        """ASCII, which can also carry half a surrogate pair."""
        return dumps(content, ensure_ascii=True, separators=(", ", ": ")).encode()


class HttpError(Exception):
    def __init__(self, status: int, error: str, **members: Any) -> None:
        self.status, self.body = status, {"error": error, **members}


def node_of(request: Request) -> ServerNode:
    node: ServerNode = request.app.state.node
    return node


def _turns(request: Request) -> Turns:
    """The same throughout a request, which has one deadline."""
    if "plasmkit.turns" not in request.scope:
        request.scope["plasmkit.turns"] = node_of(request).turns()
    turns: Turns = request.scope["plasmkit.turns"]
    return turns


async def body_of(request: Request) -> dict[str, Any]:
    try:
        body = plain_loads(await request.body() or b"{}")
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise HttpError(400, "invalid_json", message="The body must be a JSON object.")
    return body


def on_http_error(request: Request, error: Exception) -> JsonReply:
    assert isinstance(error, HttpError)
    return JsonReply(
        error.body, error.status, {"Retry-After": "1"} if error.status == 429 else None
    )


def on_no_route(request: Request, error: Exception) -> JsonReply:
    assert isinstance(error, HTTPException)
    code = {404: "not_found", 405: "method_not_allowed"}.get(
        error.status_code, error.detail
    )
    return JsonReply(
        {"error": code, "path": request.url.path}, error.status_code, error.headers
    )


def on_state_error(request: Request, error: Exception) -> JsonReply:
    logging.getLogger("plasmkit.host").error("%s", error)
    return JsonReply({"error": "state_unavailable"}, 503)


HEALTH_PATH = "/plasm/v1/health"


async def _health(request: Request) -> JsonReply:
    await node_of(request).check_store()
    return JsonReply({"status": "ok"})


async def _info(request: Request) -> JsonReply:
    node = node_of(request)
    project = node.agent.project
    body = await asyncio.to_thread(info, project)
    if node.dev:
        own = (
            f"{method} {route.path}"
            for route in request.app.routes
            if isinstance(route, Route)
            for method in sorted((route.methods or set()) - {"HEAD"})
        )
        theirs = (f"{r.method} {r.path}" for c in project.channels for r in c.routes)
        active = await node.store.do(node.store.running, tenant_of(request.scope))
        body["dev"] = dev_info(project) | {
            "sessions": {"active": active},
            "routes": [*own, *theirs],
        }
    return JsonReply(body)


STATUS_ROUTES = [Route(HEALTH_PATH, _health), Route("/plasm/v1/info", _info)]

_BASE = "/plasm/v1/session"


async def _open(request: Request) -> Response:
    body = await body_of(request)
    text, wait = _text(body, "message", "message_required"), _wait(body)
    job, token = Job.new(), secrets.token_urlsafe(32)
    message = _message(request, job.conversation, text)
    with _admitting(job.conversation, token, 0):
        await _turns(request).open(job, tenant_of(request.scope), token, message)
    return await _answer(request, job.conversation, token, 0, wait)


async def _continue(request: Request) -> Response:
    body = await body_of(request)
    text = _text(body, "message", "message_required")
    seen, token = await _own(request, body)
    seen = await _turns(request).resume(seen)
    if seen.status != "running" and (waiting := seen.result.get("approvals")):
        advice = "Decide its approvals, or cancel its turn."
        raise HttpError(
            409, "session_busy", sessionId=seen.id, message=advice, approvals=waiting
        )
    return await _submit(request, body, seen, token, _message(request, seen.id, text))


def _message(request: Request, session: str, text: str) -> dict[str, Any]:
    """A job's input. It is stored at once, so any secret is hidden first."""
    with references_of(session):
        hidden = node_of(request).agent.secrets.hide(text)
    return {"message": hidden, "redacted": hidden != text}


async def _decide(request: Request) -> Response:
    body = await body_of(request)
    seen, token = await _own(request, body)
    id = _text(body, "approvalId", "approval_id_required")
    approved = body.get("approved")
    if not isinstance(approved, bool):
        raise HttpError(
            400, "approved_required", message="`approved` is true or false."
        )
    seen = await _turns(request).resume(seen)
    if all(id != each["id"] for each in seen.result.get("approvals", ())):
        raise HttpError(404, "approval_not_found", sessionId=seen.id)
    return await _submit(
        request, body, seen, token, {"approval": id, "approved": approved}
    )


async def _cancel(request: Request) -> Response:
    seen, token = await _own(request, await body_of(request))
    with _admitting(seen.id, token, seen.last_event):
        await _turns(request).cancel(seen)
    return JsonReply({"sessionId": seen.id}, 202)


async def _stream(request: Request) -> Response:
    query = request.query_params
    seen = await _find(request, query.get("continuationToken"))
    last = request.headers.get("last-event-id") or query.get("after") or "0"
    if not (last.isascii() and last.isdecimal() and len(last) < 10):
        raise HttpError(400, "bad_event_id", message="An event's id is a number.")
    detail = query.get("detail") in ("1", "true")

    async def frames() -> AsyncIterator[dict[str, str]]:
        async for frame in _turns(request).follow(seen.id, int(last)):
            if detail or frame["type"] not in DETAIL:
                yield {
                    "id": str(frame["id"]),
                    "event": frame["type"],
                    "data": json.dumps(frame),
                }

    return EventSourceResponse(frames(), sep="\n")


async def _submit(
    request: Request,
    body: dict[str, Any],
    seen: ConversationStatus,
    token: str,
    input: dict[str, Any],
) -> Response:
    wait = _wait(body)
    with _admitting(seen.id, token, seen.last_event):
        await _turns(request).submit(seen, input)
    return await _answer(request, seen.id, token, seen.last_event, wait)


async def _answer(
    request: Request, id: str, token: str, after: int, wait: bool
) -> Response:
    session = {"sessionId": id, "continuationToken": token}
    result = None
    if wait:
        # The message is accepted, so whatever happens the caller must learn its session.
        with suppress(StateError):
            result = await _turns(request).result(id, after)
    if result is None:
        return JsonReply(session | {"status": "running", "lastEventId": after}, 202)
    if "message" in result:
        return JsonReply(
            {"error": "turn_failed", **session, "status": "error", **result}, 500
        )
    return JsonReply({**session, "status": "idle", **result})


async def _own(
    request: Request, body: dict[str, Any]
) -> tuple[ConversationStatus, str]:
    token = _text(body, "continuationToken", "continuation_token_required")
    return await _find(request, token), token


async def _find(request: Request, token: str | None) -> ConversationStatus:
    id, tenant = request.path_params["id"], tenant_of(request.scope)
    if (found := await _turns(request).find(tenant, id, token)) is None:
        raise HttpError(404, "session_not_found", sessionId=id)
    return found


def _text(body: dict[str, Any], name: str, error: str) -> str:
    if not isinstance(value := body.get(name), str) or not value.strip():
        raise HttpError(400, error)
    # No provider takes half a surrogate pair.
    return value.encode(errors="replace").decode()


def _wait(body: dict[str, Any]) -> bool:
    if not isinstance(wait := body.get("wait"), bool | None):
        raise HttpError(400, "bad_wait", message="`wait` is true or false.")
    return wait is not False


@contextmanager
def _admitting(id: str, token: str, after: int) -> Iterator[None]:
    try:
        yield
    except SessionBusy:
        raise HttpError(409, "session_busy", sessionId=id) from None
    except TooManyTurns:
        raise HttpError(429, "too_many_turns") from None
    except OutcomeUnknown as error:
        advice = (
            "Before you send it again, read the session's stream after lastEventId."
        )
        session = {"sessionId": id, "continuationToken": token, "lastEventId": after}
        raise _unknown(error, advice, **session) from None


def _unknown(error: OutcomeUnknown, advice: str, **members: Any) -> HttpError:
    """Not a 503, which says that nothing happened and so invites a retry."""
    logging.getLogger("plasmkit.host").error("%s", error)
    message = f"The store stopped answering, so this request may still run. {advice}"
    return HttpError(504, "outcome_unknown", message=message, **members)


SESSION_ROUTES = [
    Route(_BASE, _open, methods=["POST"]),
    Route(_BASE + "/{id}", _continue, methods=["POST"]),
    Route(_BASE + "/{id}/approval", _decide, methods=["POST"]),
    Route(_BASE + "/{id}/cancel", _cancel, methods=["POST"]),
    Route(_BASE + "/{id}/stream", _stream),
]

CRON_PREFIX = "/internal/cron/"


async def _fire(request: Request) -> JsonReply:
    """Runs a schedule for a caller that has CRON_SECRET. If that is unset, nobody may."""
    secret = os.environ.get("CRON_SECRET", "").strip()
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    matches = hmac.compare_digest(given.strip().encode("latin-1"), os.fsencode(secret))
    if not (secret and matches and scheme.lower() == "bearer"):
        raise HttpError(
            401, "unauthorized", message="Send CRON_SECRET as a bearer token."
        )
    node, name = node_of(request), request.path_params["name"]
    if all(name != each.name for each in node.agent.project.schedules):
        raise HttpError(404, "schedule_not_found", schedule=name)
    try:
        succeeded = await node.worker.run_schedule(name)
    except OutcomeUnknown as error:
        raise _unknown(error, "A retry may run it twice.", schedule=name) from None
    if not succeeded:
        raise HttpError(500, "schedule_failed", schedule=name)
    return JsonReply({"ok": True, "schedule": name})


CRON_ROUTES = [Route(CRON_PREFIX + "{name:path}", _fire)]


def _matching_routes(
    agent: ProjectAgent, scope: Scope
) -> Iterator[tuple[definitions.Route, dict[str, Any]]]:
    """The routes with the request's path, and its parameters for each."""
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    for channel in agent.project.channels:
        for route in channel.routes:
            pattern, _, converters = compile_path(route.path)
            if match := pattern.fullmatch(path):
                found = match.groupdict().items()
                yield route, {name: converters[name].convert(v) for name, v in found}


def is_public(node: ServerNode, scope: Scope) -> bool:
    fitting = (
        r for r, _ in _matching_routes(node.agent, scope) if r.method == scope["method"]
    )
    return next((route.public for route in fitting), False)


class Channels:
    def __init__(self, node: ServerNode) -> None:
        self._node = node

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._node.using() as agent:
            allowed = []
            for route, parameters in _matching_routes(agent, scope):
                if route.method == scope["method"]:
                    request = Request({**scope, "path_params": parameters}, receive)
                    response = await _respond(agent, route, request)
                    return await response(scope, receive, send)
                allowed.append(route.method)
        for own in scope["app"].routes:
            if isinstance(own, Route) and own.matches(scope)[0] == Match.PARTIAL:
                allowed += own.methods or ()
        if allowed:
            raise HTTPException(405, headers={"Allow": ", ".join(allowed)})
        raise HTTPException(404)


async def _respond(
    agent: ProjectAgent, route: definitions.Route, request: Request
) -> Response:
    try:
        result = await call_handler(route.handler, request, agent.context)
        if isinstance(result, Response):
            return result
        if result is None:
            return Response(status_code=204)
        return JsonReply(to_jsonable_python(result, inf_nan_mode="null"))
    except HTTPException:
        raise
    except (Exception, SystemExit):
        # The cause is for the log only: the caller may be a stranger.
        logging.getLogger("plasmkit.host").exception(
            "%s %s failed", route.method, route.path
        )
        return JsonReply({"error": "channel_failed"}, 500)
