"""`discover_capabilities` and `plasm_context`: choosing entities, and teaching them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import UUID, uuid4

from ..teach.discovery import picker, report
from ..teach.discovery.index import Index
from ..values.text import excerpt
from . import _arguments, _refs, _seeds
from ._library import Library
from ._result import Mistake, ToolResult
from ._store.sessions import Session, Sessions
from ._teacher import Lesson, Teacher, fenced

if TYPE_CHECKING:
    from ..lang.scope import EntityId


def find_session(sessions: Sessions, tenant: str, ref: str) -> Session:
    """Another tenant's session is as unknown as one that never was."""
    id = _refs.read_session(ref)
    if id is None or (session := sessions.find(tenant, id)) is None:
        advice = "Call `plasm_context`, and use the ref on its first line."
        raise Mistake(f"Unknown session {excerpt(ref)}. {advice}")
    return session


class ContextTools:
    def __init__(
        self,
        library: Library,
        sessions: Sessions,
        teacher: Teacher,
        *,
        read_only: bool,
        auto_seed: bool,
    ) -> None:
        self._library, self._sessions, self._teacher = library, sessions, teacher
        self._read_only, self._auto_seed = read_only, auto_seed

    @cached_property
    def _index(self) -> Index:
        return Index(self._library.values(), read_only=self._read_only)

    def discover(self, call: _arguments.Discover) -> ToolResult:
        return ToolResult(report.discover(self._index, call.intent))

    def context(
        self, call: _arguments.Context, tenant: str, seen: Iterable[str] | None
    ) -> ToolResult:
        id, session = self._session(call, tenant)
        exposed = self._teacher.exposed(session) if session else []
        seeds = _seeds.resolve(
            self._library, call.seeds, call.ranked_capabilities, exposed
        )
        by_ref = session is not None and call.logical_session_ref is not None
        if call.routing_ref is not None or call.clarify_choice is not None:
            seeds += picker.with_requirements(self._index, [self._choice(call, tenant)])
        elif not seeds and self._auto_seed:
            outcome, entities = picker.pick(self._index, call.intent, exposed)
            if outcome == "clarify":
                return self._question(tenant, entities)
            if outcome == "hard_miss":
                lead = "Nothing fits that intent. Reword it, or pass `seeds`."
                preview = report.discover(self._index, call.intent)
                return ToolResult(f"hard_miss: {lead}\n\n{preview}")
            if outcome == "ready":
                seeds = picker.with_requirements(self._index, entities)
        elif not seeds and not by_ref:
            raise Mistake(
                "`seeds` is required: a list of `{api, entity}`."
                " `discover_capabilities` finds them."
            )
        lesson = self._teacher.teach(tenant, id, call.intent, seeds)
        return self._result(lesson, self._lacking(lesson, seeds, seen, by_ref))

    def _session(
        self, call: _arguments.Context, tenant: str
    ) -> tuple[UUID, Session | None]:
        if call.session_mode == "new":
            return uuid4(), None
        if call.logical_session_ref is not None:
            session = find_session(self._sessions, tenant, call.logical_session_ref)
            return session.id, session
        id = _refs.session_id(tenant, call.intent)
        return id, self._sessions.find(tenant, id)

    def _lacking(
        self,
        lesson: Lesson,
        seeds: list[EntityId],
        seen: Iterable[str] | None,
        by_ref: bool,
    ) -> list[str]:
        """The lines to send. An intent alone does not prove that the table was seen:
        another conversation may have had the same one."""
        session = lesson.session
        if seen is not None:
            ref = _refs.session_ref(session.id)
            had = {line for text in seen if ref in text for line in text.split("\n")}
            return [line for line in session.lines if line not in had]
        if by_ref:
            return lesson.new
        if not lesson.new:
            return session.lines
        needed = {*lesson.new, *self._teacher.lines(session, seeds)}
        return [line for line in session.lines if line in needed]

    def _result(self, lesson: Lesson, lines: list[str]) -> ToolResult:
        session = lesson.session
        ref = _refs.session_ref(session.id)
        parts = [f"`{ref}`", lesson.notice, fenced(lines) if lines else ""]
        if len(lines) < len(session.lines):
            lead = "The rest was taught earlier" if lines else "Nothing new"
            parts.append(f"{lead}: {self._teacher.recap(session)}.")
        text = "\n\n".join(filter(None, parts))
        return ToolResult(text, False, {"logical_session_ref": ref}, bool(lines))

    def _question(self, tenant: str, choices: list[EntityId]) -> ToolResult:
        ref = self._sessions.offer(tenant, choices)
        lines = [
            f"{number}. {api}:{entity} · {report.summary(self._index, (api, entity))}"
            for number, (api, entity) in enumerate(choices, 1)
        ]
        advice = (
            f"Call `plasm_context` again with routing_ref `{ref}` and a"
            " `clarify_choice`: a number, or `api:Entity`."
        )
        return ToolResult("\n".join(["clarify: which is meant?", *lines, advice]))

    def _choice(self, call: _arguments.Context, tenant: str) -> EntityId:
        if call.routing_ref is None or call.clarify_choice is None:
            raise Mistake("`routing_ref` and `clarify_choice` go together.")
        choices = self._sessions.offered(tenant, call.routing_ref.strip("`"))
        if choices is None:
            advice = "Call again with the intent alone."
            raise Mistake(f"Unknown routing_ref {excerpt(call.routing_ref)}. {advice}")
        for number, (api, entity) in enumerate(choices, 1):
            if str(call.clarify_choice) in (str(number), f"{api}:{entity}"):
                seed = _arguments.Seed(api=api, entity=entity)
                return _seeds.resolve(self._library, [seed], [], ())[0]
        names = ", ".join(f"`{api}:{entity}`" for api, entity in choices)
        raise Mistake(f"`clarify_choice` is 1 to {len(choices)}, or one of {names}.")
