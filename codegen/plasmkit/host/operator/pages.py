"""The operator's HTML pages: what each reads, filters and hands to its template."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from ...agent.project.archives import ArchiveError, Record
from ...tools.store.browsing import SessionEntry
from ...tools.store.sessions import read_numbered, read_session
from ..routes import HttpError
from ..store import ConversationStatus
from .data import MAX_EVENTS, MAX_OFFSET, OperatorData, PageRange, window_of
from .plans import HEIGHT, STATES, WIDTH, PlanView, layout, steps_of
from .rendering import moment, render, reply, result_tables, shown
from .timeline import (
    FAILURES,
    Link,
    TraceSummary,
    split_turns,
    summarize_trace,
    timeline,
)

T = TypeVar("T")

MAX_SEARCHED = 200
"""One page of a search looks through this many records, and links to the next so many."""
_WATCHED = 50
"""The overview looks for failures among this many of each kind of record."""
_RECENT = 5
_MAX_FAILURES = 10
_CLOCK_SKEW_SECONDS = 60
_MAX_ROWS = 1_000_000_000
_CONVERSATION_STATES = ("working", "needs approval", "answered", "cancelled", "error")
_OUTCOMES = ("ok", "aborted", *FAILURES)


class Failure(NamedTuple):
    """`at` is Unix seconds."""

    at: float
    state: str
    link: Link
    cause: str
    conversation: str = ""
    asked: str = ""
    toolbox: str | None = None


def overview(request: Request, data: OperatorData) -> Response:
    conversations, plans = data.conversations(_WATCHED), data.plans(_WATCHED)
    unfinished = data.plans(_WATCHED, open=True)
    failures = list(_plan_failures([*unfinished, *plans]))
    try:
        failures += _run_failures(data.records("runs", PageRange(_WATCHED)), plans)
        traces = data.records("traces", PageRange(_WATCHED))
    except ArchiveError as error:  # The rest is most wanted when something is broken.
        logging.getLogger("plasmkit.host").error("%s", error)
        traces = None
    failures += _turn_failures(map(summarize_trace, traces or ()), conversations)
    waiting = [each for each in unfinished if each.state in ("waiting", "stale")]
    asking = {each.origin.get("conversation") for each in waiting}
    stated = [(each, conversation_state(each)) for each in conversations]
    session_count, plan_count = data.state.counts()
    return render(
        request,
        "overview",
        catalogs=data.catalogs(),
        session_count=session_count,
        plan_count=plan_count,
        waiting=waiting,
        questions=[
            (each, state)
            for each, state in stated
            if state == "needs approval" and each.id not in asking
        ],
        failures=sorted(failures, key=lambda each: -each.at)[:_MAX_FAILURES],
        failure_count=len(failures),
        watched=_WATCHED,
        has_archive=traces is not None,
        conversations=stated[:_RECENT],
        plans=plans[:_RECENT],
        paths=data.archives.paths,
    )


def _plan_failures(plans: Iterable[PlanView]) -> Iterator[Failure]:
    for view in {(p.entry.toolbox, p.path): p for p in plans}.values():
        if view.state in ("failed", "unknown"):
            plan, origin = view.entry.stored, view.origin
            yield Failure(
                plan.heard_at,
                view.state,
                Link(f"Plan {plan.ref}", view.path),
                view.cause,
                origin.get("conversation", ""),
                origin.get("asked", ""),
                view.entry.toolbox,
            )


def _run_failures(runs: list[Record], plans: list[PlanView]) -> Iterator[Failure]:
    """A run that failed, unless its plan is listed for it."""
    listed = {(p.entry.stored.outcome or {}).get("run_id") for p in plans}
    for run in runs:
        id, origin = shown(run.get("run_id")), _origin(run)
        if id and not run.get("ok") and id not in listed:
            yield Failure(
                _seconds(run.get("archived_at")),
                "failed",
                Link(f"Run {id[:10]}", ("runs", id)),
                shown(run.get("message")),
                origin["conversation"],
                origin["asked"],
            )


def _turn_failures(
    traces: Iterable[TraceSummary], conversations: list[ConversationStatus]
) -> Iterator[Failure]:
    listed = set()
    for trace in traces:
        id, owner = (shown(trace.record.get(n)) for n in ("trace_id", "session_id"))
        if id and trace.cause:
            listed.add((owner, trace.cause))
            at, link = _seconds(trace.record.get("ended_at")), Link(
                "Turn", ("traces", id)
            )
            yield Failure(at, trace.outcome, link, trace.cause, owner, trace.subject)
    for each in conversations:  # One that failed outside its turn left no trace.
        cause = shown(each.result.get("message"))
        if each.status == "error" and (each.id, cause) not in listed:
            link = Link("Turn", ("conversations", each.id))
            yield Failure(each.updated_at, "error", link, cause, each.id, each.title)


def _seconds(value: Any) -> float:
    return at.timestamp() if (at := moment(value)) else 0.0


def _origin(run: Record) -> dict[str, str]:
    given = run["origin"] if isinstance(run.get("origin"), dict) else {}
    return {name: shown(given.get(name)) for name in ("conversation", "turn", "asked")}


def catalogs(request: Request, data: OperatorData) -> Response:
    return render(request, "catalogs", catalogs=data.catalogs())


def conversation_state(conversation: ConversationStatus) -> str:
    result = conversation.result
    if conversation.status != "idle":
        return "working" if conversation.status == "running" else "error"
    if result.get("approvals"):
        return "needs approval"
    if result.get("outcome") in FAILURES:
        return "error"
    return "cancelled" if result.get("outcome") == "aborted" else "answered"


def conversations(request: Request, data: OperatorData) -> Response:
    def read(limit: int, offset: int) -> list[tuple[ConversationStatus, str]]:
        return [(c, conversation_state(c)) for c in data.conversations(limit, offset)]

    def index(item: tuple[ConversationStatus, str]) -> Sequence[Any]:
        each, state = item
        return state, each.id, each.title, *map(each.result.get, ("text", "message"))

    found = _search(request, read, index, _CONVERSATION_STATES)
    return render(request, "conversations", **found)


def conversation(request: Request, data: OperatorData) -> Response:
    if (found := data.conversation(request.path_params["id"])) is None:
        raise _missing("conversation")
    skipped = window_of(request, _MAX_ROWS).offset
    turns = split_turns(data.events(found, skipped))
    began = _seconds(turns[0].frames[0]["at"]) if turns else found.updated_at
    since = began - _CLOCK_SKEW_SECONDS
    plans = data.plans(MAX_SEARCHED, conversation=found.id, since=since)[::-1]
    shown_turns = []
    for turn in turns:
        links = turn.links
        paths = {link.parts for link in links}
        own = [p for p in plans if p.origin.get("turn") == turn.id or p.path in paths]
        listed = {p.path for p in own}
        listed |= {("runs", run.id) for p in own for run in p.entry.runs[:1]}
        shown_turns.append((turn, own, [x for x in links if x.parts not in listed]))
    earlier = skipped + MAX_EVENTS
    return render(
        request,
        "conversation",
        conversation=found,
        state=conversation_state(found),
        turns=shown_turns,
        skipped=skipped,
        earlier=earlier if earlier < found.last_event else None,
    )


def sessions(request: Request, data: OperatorData) -> Response:
    def index(each: SessionEntry) -> Sequence[Any]:
        return "", each.ref, each.intent, each.toolbox, each.seeds

    return render(request, "sessions", **_search(request, data.state.sessions, index))


def session(request: Request, data: OperatorData) -> Response:
    entry = _session(request, data)
    found = _search(request, lambda *a: data.plans(*a, session=entry), _index_plan)
    table = [line.partition("\t")[::2] for line in entry.lines]
    return render(request, "session", session=entry, table=table, **found)


def plans(request: Request, data: OperatorData) -> Response:
    return render(request, "plans", **_search(request, data.plans, _index_plan, STATES))


def _index_plan(view: PlanView) -> Sequence[Any]:
    entry, asked = view.entry, view.origin.get("asked")
    texts = entry.stored.ref, entry.stored.program, entry.stored.review, entry.intent
    return view.state, view.cause, asked, *texts


def plan(request: Request, data: OperatorData) -> Response:
    owner = _session(request, data)
    number = read_numbered(request.path_params["plan"], "pc", UUID(owner.id))
    if number is None or (entry := data.state.plan(owner, number)) is None:
        raise _missing("plan")
    steps = steps_of(entry.stored, data.catalogs_of(entry.toolbox))
    return render(
        request,
        "plan",
        view=data.view(entry),
        entry=entry,
        plan=entry.stored,
        writes=[step for step in steps if "write" in step.effect],
        graph=layout(steps),
        size=(WIDTH, HEIGHT),
        fates=data.fates(entry.stored),
    )


def runs(request: Request, data: OperatorData) -> Response:
    def read(limit: int, offset: int) -> list[tuple[Record, dict[str, str]]]:
        return [(r, _origin(r)) for r in data.records("runs", PageRange(limit, offset))]

    def index(item: tuple[Record, dict[str, str]]) -> Sequence[Any]:
        run, origin = item
        texts = map(run.get, ("run_id", "program", "intent", "message"))
        return "ok" if run.get("ok") else "failed", origin["asked"], *texts

    return render(request, "runs", **_search(request, read, index, ("ok", "failed")))


def run(request: Request, data: OperatorData) -> Response:
    id, window = request.path_params["id"], window_of(request, _MAX_ROWS)
    # The database also knows whose run it is, and has it even if archiving failed.
    toolbox, record = data.state.run(id) or (
        None,
        data.archives.get("runs", data.tenant, id),
    )
    if record is None:
        raise _missing("run")
    if request.query_params.get("format") == "json":
        return reply(record)
    tables, end = result_tables(record, window), window.offset + window.limit
    return render(
        request,
        "run",
        run=record,
        id=id,
        toolbox=toolbox,
        origin=_origin(record),
        tables=tables,
        window=window,
        following=end if any(each.total > end for each in tables) else None,
    )


def traces(request: Request, data: OperatorData) -> Response:
    def read(limit: int, offset: int) -> list[TraceSummary]:
        found = data.records("traces", PageRange(limit, offset))
        return [summarize_trace(each) for each in found]

    def index(each: TraceSummary) -> Sequence[Any]:
        texts = (f"{e.arguments} {e.text}" for e in timeline(each.record.get("events")))
        return each.outcome, each.record.get("trace_id"), each.subject, *texts

    return render(request, "traces", **_search(request, read, index, _OUTCOMES))


def trace(request: Request, data: OperatorData) -> Response:
    id = request.path_params["id"]
    archived = data.archives.get("traces", data.tenant, id)
    if request.query_params.get("format") == "json":
        if archived is None:
            raise _missing("trace")
        return reply(archived)
    if (record := archived or _unarchived(data, id)) is None:
        raise _missing("trace")
    events = timeline(record.get("events"))
    return render(
        request,
        "trace",
        trace=record,
        summary=summarize_trace(record),
        is_archived=archived is not None,
        conversation=data.conversation(shown(record.get("session_id"))),
        events=events,
        span=max((each.start + each.length for each in events), default=0),
    )


def _unarchived(data: OperatorData, id: str) -> Record | None:
    """The trace so far of a turn that the archive lacks, from its conversation's events."""
    owner, _, turn_id = id.rpartition("-")
    if not turn_id or (found := data.conversation(owner)) is None:
        return None
    for turn in split_turns(data.events(found)):
        if turn.id == turn_id:
            return {
                "session_id": owner,
                "turn_id": turn_id,
                "started_at": turn.frames[0]["at"],
                "outcome": turn.outcome or conversation_state(found),
                "events": turn.frames,
            }
    return None


def _search(
    request: Request,
    read: Callable[[int, int], Sequence[T]],
    index: Callable[[T], Sequence[Any]],
    states: Sequence[str] = (),
) -> dict[str, Any]:
    """One page of a list, narrowed by the query's `q` and `state`.

    `read` takes a limit and an offset. `index` gives an item's state, and then the values
    in which to look for the words of `q`.
    """
    window, query = window_of(request), request.query_params
    text, state = query.get("q", "").strip(), query.get("state", "")
    if state and state not in states:
        choices = f"`state` is one of: {', '.join(states)}."
        message = choices if states else "This list has no states."
        raise HttpError(400, "bad_state", message=message)
    words, is_filtered = text.casefold().split(), bool(text or state)

    def matches(item: T) -> bool:
        own, *values = index(item)
        whole = "\n".join(map(shown, values)).casefold()
        return state in ("", own) and all(word in whole for word in words)

    most = MAX_SEARCHED if is_filtered else window.limit
    records, seen = read(most + 1, window.offset), 0
    items: list[T] = []
    while seen < min(most, len(records)) and len(items) < window.limit:
        if not is_filtered or matches(records[seen]):
            items.append(records[seen])
        seen += 1
    end = window.offset + seen
    return {
        "items": items,
        "window": window,
        "following": end if seen < len(records) and end <= MAX_OFFSET else None,
        "search": {"q": text, "state": state, "states": states, "seen": seen},
    }


def _session(request: Request, data: OperatorData) -> SessionEntry:
    id = read_session(request.path_params["session"])
    entry = id and data.state.session(id, request.query_params.get("agent"))
    if not entry:
        raise _missing("session")
    return entry


def _missing(kind: str) -> HttpError:
    message = (
        f"There is no such {kind}. It may have been pruned, or be another tenant's."
    )
    return HttpError(404, "not_found", message=message)
