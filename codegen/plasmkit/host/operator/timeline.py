"""Groups a conversation's events into turns, and orders a turn's events as a timeline.

The events may come from an archive, where any member may be missing or of a wrong type.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...agent.project.archives import Record
from ...tools.store.sessions import read_session
from ..events import Frame
from .rendering import moment, objects, shown

_RUN = re.compile(r"run `(pr[0-9a-f]{16,64})`")
_SESSION = re.compile(r"\bl_[\w-]{22}", re.ASCII)
_PLAN = re.compile(r"pc\d{1,9}")
_TITLES = {
    "turn:start": "User",
    "turn:finish": "Answer",
    "turn:error": "Error",
    "turn:resume": "Resumed",
    "approval:required": "Approval asked",
    "authorization.required": "Authorization asked",
}
FAILURES = {
    "error": "The turn failed.",
    "step-limit": "The turn reached its limit of steps.",
    "length": "The answer reached its limit of tokens.",
    "filtered": "The provider's filter stopped the answer.",
    "empty": "The model gave no answer.",
}
"""The outcomes of a turn that went wrong, and what each means."""


class Link(NamedTuple):
    """`parts` are those of a page's path."""

    title: str
    parts: tuple[str, ...]


@dataclass
class TimelineEvent:
    """`start` and `length` are seconds, from the turn's first event."""

    title: str
    tone: str
    start: float
    text: str = ""
    length: float = 0.0
    arguments: str = ""
    links: list[Link] = field(default_factory=list)


class _Timeline:
    """A tool's call and its result are one event, unless an approval came between."""

    def __init__(self) -> None:
        self.events: list[TimelineEvent] = []
        self._open: dict[str, TimelineEvent] = {}
        self._held: dict[str, TimelineEvent] = {}
        self._unanswered = self._step_start = 0
        self._answered_at: float | None = None

    def add(self, frame: Frame, at: float) -> None:
        type = shown(frame.get("type"))
        text = shown(frame.get("text") or frame.get("message") or frame.get("catalog"))
        if type == "tool:call":
            self._call(frame, at)
        elif type == "tool:result":
            self._result(frame, at, text)
        elif type == "approval:required":
            self._ask(shown(frame.get("tool")), at, text)
        elif type == "approval:decided":
            self._decide(frame, at)
        elif type == "turn:step":
            # It is logged after the calls that its text led up to. With no calls, its
            # text is the answer, which follows.
            if text and (calls := self.events[self._step_start :]):
                said = TimelineEvent("Model", "", calls[0].start, text)
                self.events.insert(self._step_start, said)
        elif type != "turn:text":
            tone = "bad" if type == "turn:error" else "wait" * ("required" in type)
            title = _TITLES.get(type, type)
            if frame.get("outcome") == "aborted":
                title, text = "Cancelled", ""
            self.events.append(TimelineEvent(title, tone, at, text))
        if type in ("turn:start", "turn:step"):
            self._step_start = len(self.events)

    def _call(self, frame: Frame, at: float) -> None:
        id, given = shown(frame.get("callId")), frame.get("arguments")
        if id not in self._open and id not in self._held:  # A resumed turn repeats it.
            event = TimelineEvent(shown(frame.get("tool")), "wait", at)
            event.arguments, event.links = _arguments(given), _links(given)
            self._open[id] = event
            self.events.append(event)

    def _hold(self, tool: str) -> list[Link]:
        """Puts off the open calls until their results, and gives the links of `tool`'s."""
        self._held |= self._open
        asking = [each for each in self._open.values() if each.title == tool]
        # Any other, such as a delegation, did begin before the question.
        self.events = [e for e in self.events if all(e is not each for each in asking)]
        self._open = {}
        return next((e.links for e in self._held.values() if e.title == tool), [])

    def _ask(self, tool: str, at: float, text: str) -> None:
        links = self._hold(tool)
        self._unanswered += 1
        title = _TITLES["approval:required"]
        self.events.append(TimelineEvent(title, "wait", at, text, links=links))

    def _decide(self, frame: Frame, at: float) -> None:
        links, plug = self._hold(shown(frame.get("tool"))), shown(frame.get("plug"))
        who = f"the plug {plug}" if plug else "a plug"
        if frame.get("by") == "person":
            who, self._unanswered = "the person", max(self._unanswered - 1, 0)
        verb, tone = ("Approved", "good") if frame.get("approved") else ("Declined", "")
        self.events.append(TimelineEvent(f"{verb} by {who}", tone, at, links=links))
        self._answered_at = at

    def _result(self, frame: Frame, at: float, text: str) -> None:
        id = shown(frame.get("callId"))
        if (event := self._open.pop(id, None)) is None:
            start = at if self._answered_at is None else self._answered_at
            if self._unanswered and self._answered_at is None:
                # Traces of earlier releases do not hold the answer.
                self.events.append(TimelineEvent("Approval answered", "", at))
                self._unanswered -= 1
            unseen = TimelineEvent(shown(frame.get("tool")), "", at)
            start = max([start, *(each.start for each in self.events[-1:])])
            event = replace(self._held.pop(id, unseen), start=start)
            self.events.append(event)
        event.tone = "tool" if frame.get("ok") else "bad"
        event.length, event.text = at - event.start, text
        event.links = list(dict.fromkeys([*event.links, *_result_links(frame)]))


def timeline(frames: Any) -> list[TimelineEvent]:
    frames, built, at = objects(frames), _Timeline(), 0.0
    first = next((each["at"] for each in frames if moment(each.get("at"))), None)
    for frame in frames:
        at = max(seconds_between(first, frame.get("at")), at)
        built.add(frame, at)
    return built.events


def seconds_between(start: Any, end: Any) -> float:
    start, end = moment(start), moment(end)
    return float((end - start).total_seconds()) if start and end else 0.0


@dataclass
class TurnEvents:
    """One turn of a conversation. `id` is empty if its start is not known."""

    id: str
    frames: list[Frame]

    @property
    def asked(self) -> str:
        return shown(self._last("turn:start").get("message"))

    @property
    def outcome(self) -> str | None:
        if self._last("turn:error"):
            return "error"
        return self._last("turn:finish").get("outcome")

    @property
    def answer(self) -> str:
        ended = self._last("turn:error") or self._last("turn:finish")
        return shown(ended.get("message") or ended.get("text"))

    @property
    def links(self) -> list[Link]:
        """To the plans and runs that its own calls name."""
        found = (link for event in timeline(self.frames) for link in event.links)
        return [link for link in dict.fromkeys(found) if link.title != "session"]

    @property
    def decisions(self) -> list[str]:
        answers = (f for f in self.frames if f["type"] == "approval:decided")
        return [event.title for event in timeline(list(answers))]

    def _last(self, type: str) -> Frame:
        return next((f for f in reversed(self.frames) if f["type"] == type), {})


def split_turns(frames: Iterable[Frame]) -> list[TurnEvents]:
    turns: list[TurnEvents] = []
    started, is_whole, is_open = 0, False, False
    for frame in frames:
        is_whole |= frame["id"] == 1
        if frame["type"] == "turn:start":
            started += 1  # Events of earlier releases do not name their turn.
            turns.append(TurnEvents(frame.get("turnId", f"t{started}" * is_whole), []))
        elif not is_open:
            turns.append(TurnEvents("", []))
        turns[-1].frames.append(frame)
        is_open = frame["type"] not in ("turn:finish", "turn:error")
    return turns


class TraceSummary(NamedTuple):
    """`subject` is what the user said in this turn, and `cause` why it failed, if it did."""

    record: Record
    subject: str
    outcome: str
    cause: str
    seconds: float


def summarize_trace(trace: Record) -> TraceSummary:
    said = {
        shown(frame.get("type")): shown(frame.get("message"))
        for frame in objects(trace.get("events"))
    }
    subject = (said.get("turn:start") or shown(trace.get("title"))).strip()
    outcome = shown(trace.get("outcome")) or "unknown"
    cause = said.get("turn:error") or FAILURES.get(outcome, "")
    seconds = seconds_between(trace.get("started_at"), trace.get("ended_at"))
    return TraceSummary(trace, subject or "Untitled", outcome, cause, seconds)


def _arguments(given: Any) -> str:
    if not isinstance(given, dict):
        return shown(given)
    return "\n".join(
        f"{name}: {'null' if v is None else shown(v)}" for name, v in given.items()
    )


def _links(refs: Any) -> list[Link]:
    """To what a call's arguments, or its result's `refs`, name."""
    if not isinstance(refs, dict):
        return []
    links = []
    if read_session(session := shown(refs.get("logical_session_ref"))):
        links.append(Link("session", ("sessions", session)))
        plan = shown(refs.get("plan_commit_ref") or refs.get("run_ref"))
        if _PLAN.fullmatch(plan):
            links.append(Link(f"plan {plan}", ("sessions", session, plan)))
    if run := shown(refs.get("run_id")):
        links.append(Link(f"run {run[:10]}", ("runs", run)))
    return links


def _result_links(frame: Frame) -> list[Link]:
    if "refs" in frame:
        return _links(frame["refs"])
    # Traces of earlier releases have only the text.
    tool, text = frame.get("tool"), shown(frame.get("text"))
    if tool in ("plasm", "plasm_run") and (run := _RUN.match(text)):
        return _links({"run_id": run[1]})
    if tool == "plasm_context" and (session := _SESSION.search(text)):
        return _links({"logical_session_ref": session[0]})
    return []
