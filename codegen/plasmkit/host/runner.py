"""Runs one job, a new or resumed turn, and saves its events, progress and trace."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from ..agent import session_codec
from ..agent.errors import error_text
from ..agent.events import LogMessage
from ..agent.loop.conversation import Conversation
from ..agent.loop.event_sinks import EventSinks, SinkFailed
from ..agent.project.archives import Archives
from ..agent.project.startup import ProjectAgent
from ..agent.session_state import SessionState, title_from
from ..tools.definitions import ORIGIN
from ..tools.store.records import StateError
from .events import Frame, decided, frame, frame_of, result_of, usage
from .store import Claim, ConversationStore, Job, Superseded


class TurnJournal:
    """Saves a running turn's events and state.

    An event is saved atomically with the change that it reports. So a node that
    resumes the turn neither repeats nor skips one.
    """

    def __init__(
        self,
        store: ConversationStore,
        claim: Claim,
        state: SessionState,
        changed: Callable[[], None],
    ) -> None:
        self._store, self._claim, self._state = store, claim, state
        self._changed = changed
        self._settled = max(len(state.turns) - 1, 0)
        self._frames: list[Frame] = []
        self._lock = asyncio.Lock()

    @property
    def unsaved(self) -> list[Frame]:
        return list(self._frames)

    def add(self, *frames: Frame) -> None:
        for each in frames:
            last = self._frames[-1] if self._frames else {"type": None}
            if each["type"] == last["type"] == "turn:text":
                last["text"] += each["text"]
            else:
                self._frames.append(each)

    async def sink(self, log: LogMessage) -> None:
        self.add(*frame_of(log))
        if log.kind in ("turn-start", "step-finish"):
            await self.save()

    async def save(self, **members: Any) -> None:
        async with self._lock:
            state, frames, self._frames = self._state, self._frames, []
            unsettled = enumerate(state.turns[self._settled :], self._settled)
            texts = {f"turn-{n}": session_codec.dump_turn(t) for n, t in unsettled}
            texts["header"] = session_codec.dump_state(state)
            # The input is a part of the session by now.
            members |= {"title": state.title or "", "input": None}
            self._settled = max(len(state.turns) - 1, 0)
            await self._commit(frames, texts, members)

    async def flush(self) -> None:
        """Sends on the text and the calls, which need not wait for a save."""
        async with self._lock:
            frames = []
            while self._frames and self._frames[0]["type"] in (
                "turn:text",
                "tool:call",
            ):
                frames.append(self._frames.pop(0))
            if frames:
                await self._commit(frames, {}, {})

    async def _commit(
        self, frames: list[Frame], texts: dict[str, str], members: dict[str, Any]
    ) -> None:
        store = self._store
        work = asyncio.ensure_future(
            store.do(store.commit, self._claim, frames, texts, **members)
        )
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            await asyncio.wait([work])  # Or it could land after a later one.
            raise
        self._changed()


MAX_CLAIMS = 10
"""A turn that has been started so often is failed, in case it is what kills the nodes."""
_PACE = 0.05, 10
"""The seconds between flushes of text, and the flushes between looks for a cancellation."""
_METERED_PACE = 1.0, 2
_log = logging.getLogger("plasmkit.host")


class Runner:
    def __init__(
        self,
        store: ConversationStore,
        using: Callable[[], AbstractAsyncContextManager[ProjectAgent]],
    ) -> None:
        self._store, self._using = store, using
        self._signals = WeakValueDictionary[str, asyncio.Event]()

    def signal(self, conversation: str) -> asyncio.Event:
        """Set when this node next changes the conversation."""
        return self._signals.setdefault(conversation, asyncio.Event())

    @property
    def watched(self) -> int:
        """How many conversations have someone waiting for their signal."""
        return len(self._signals)

    def signal_all(self) -> None:
        for conversation in list(self._signals):
            self._changed(conversation)

    async def run(self, job: Job) -> bool:
        """Tells whether the job is done. If not, it must be run again."""
        store = self._store
        try:
            if (claim := await store.do(store.claim, job)) is not None:
                await self._run_claimed(claim)
            return True
        except Superseded:
            _log.warning("another node took over the session %s", job.conversation)
        except StateError as error:
            _log.warning("the session %s will resume: %s", job.conversation, error)
        return False

    async def _run_claimed(self, claim: Claim) -> None:
        try:
            async with self._using() as agent:
                await self._take_turn(agent, claim)
        except (Superseded, StateError):
            raise
        except Exception as error:
            # A failed plug has been logged, without the text that it was handling.
            trace = not getattr(error, "detail", None)
            _log.error("the session %s failed", claim.conversation, exc_info=trace)
            failure = [frame("turn:error", message=error_text(error))]
            result = {"message": error_text(error)}
            ended = {"status": "error", "result": result, "input": None}
            await self._store.do(self._store.commit, claim, failure, {}, **ended)
            self._changed(claim.conversation)

    async def _take_turn(self, agent: ProjectAgent, claim: Claim) -> None:
        profile = agent.agent._profile
        header, turns = await self._store.do(self._store.load, claim)
        if header:
            state = await asyncio.to_thread(_decode, header, turns)
        else:
            state = SessionState(
                claim.conversation, replace(profile.definition), tenant=claim.tenant
            )
        conversation = Conversation(profile, state)
        journal = TurnJournal(
            self._store, claim, state, lambda: self._changed(state.id)
        )
        if claim.input is None:
            journal.add(frame("turn:resume"))
        elif approval := claim.input.get("approval"):
            journal.add(decided(approval, claim.input["approved"], "person"))
        ORIGIN.set(lambda: _origin(state))
        message = _apply(claim.input or {}, conversation)
        state.redacted |= bool(claim.input and claim.input.get("redacted"))
        turns_before = len(state.turns)

        def on_start(title: str) -> None:
            state.title = state.title or title or None
            if claim.cancelled or claim.claims > MAX_CLAIMS:
                _give_up(claim, state, conversation, journal)

        if message is not None:
            conversation.receive(message)
        elif profile.shared.plugs is not None:
            frames = await self._store.do(self._store.last_turn, state.id)
            conversation.shown = _step_text(frames)
        sinks = EventSinks(journal.sink, journal.save, profile.shared.observer)
        turn_task = asyncio.create_task(conversation.take_turn(sinks, on_start))
        await self._drive(conversation, journal, state.id, turn_task)
        logs, text = turn_task.result(), conversation.shown
        closing = [each for log in logs for each in frame_of(log)]
        # A plug may have answered the message itself.
        turn = None if message and len(state.turns) == turns_before else state.turns[-1]
        if turn is not None and turn.outcome is not None:
            archives, unsaved = agent.archives, journal.unsaved + closing
            await asyncio.to_thread(
                archive_trace, self._store, archives, state, unsaved
            )
        journal.add(*closing)
        result = result_of(turn, text, logs)
        status = "error" if "message" in result else "idle"
        await journal.save(status=status, result=result)

    async def _drive(
        self,
        conversation: Conversation,
        journal: TurnJournal,
        id: str,
        turn: asyncio.Task[list[LogMessage]],
    ) -> None:
        store = self._store
        seconds, flushes = _METERED_PACE if store.records.metered else _PACE
        try:
            while not turn.done():
                for _ in range(flushes):
                    await asyncio.wait([turn], timeout=seconds)
                    await journal.flush()
                if not turn.done() and await store.do(store.is_cancelled, id):
                    conversation.abort()
            turn.result()
        except SinkFailed as halt:
            raise halt.__cause__ or halt from None
        finally:
            turn.cancel()
            await asyncio.wait([turn])

    def _changed(self, conversation: str) -> None:
        if (signal := self._signals.pop(conversation, None)) is not None:
            signal.set()


def _decode(header: str, turns: list[str]) -> SessionState:
    state = session_codec.load_state(header)
    state.turns = [session_codec.load_turn(body) for body in turns]
    return state


def _origin(state: SessionState) -> dict[str, str]:
    turn = state.turns[-1]
    asked = title_from(str(getattr(turn.messages[0].parts[0], "content", "")))
    return {"conversation": state.id, "turn": turn.id, "asked": asked}


def _step_text(frames: list[Frame]) -> str:
    """Of the step that has not ended. Text that follows a resumption replaces it."""
    text, is_stale = "", False
    for each in frames:
        if each["type"] == "turn:text":
            text, is_stale = ("" if is_stale else text) + each["text"], False
        elif each["type"] == "turn:step":
            text = ""
        elif each["type"] == "turn:resume":
            is_stale = True
    return text


def _apply(input: dict[str, Any], conversation: Conversation) -> str | None:
    """Applies a job's input to the conversation. Returns its message, if it has one."""
    if "approval" in input:
        conversation.decide(input["approval"], input["approved"])
    elif input:
        conversation.abort()  # A turn that waits for a person, or that a fault left open.
    message: str | None = input.get("message")
    return message


def _give_up(
    claim: Claim, state: SessionState, conversation: Conversation, journal: TurnJournal
) -> None:
    if not conversation.has_work():
        return
    if state.open_turn is None:
        journal.add(frame("turn:start", message=state.inbox[0].text))
    turn = conversation.open_turn()
    if not claim.cancelled:
        turn.error = f"the turn was interrupted {MAX_CLAIMS} times"
    conversation.close(turn, "aborted" if claim.cancelled else "error")


TRACE_VERSION = 1


def archive_trace(
    store: ConversationStore,
    archives: Archives,
    state: SessionState,
    unsaved: list[Frame],
) -> None:
    """Archives a finished turn for the operator's pages. A failure is only logged."""
    turn = state.turns[-1]
    id = f"{state.id}-{turn.id}"
    try:
        is_whole = any(each["type"] == "turn:start" for each in unsaved)
        frames = unsaved if is_whole else store.last_turn(state.id) + unsaved
        record = {
            "version": TRACE_VERSION,
            "trace_id": id,
            "session_id": state.id,
            "title": state.title,
            "turn_id": turn.id,
            "started_at": frames[0]["at"],
            "ended_at": frames[-1]["at"],
            "outcome": turn.outcome,
            "steps": turn.steps,
            "usage": usage(turn),
            "events": [_kept(each) for each in frames if each["type"] != "turn:text"],
        }
        archives.put("traces", state.tenant, id, record)
    except Exception as error:
        logging.getLogger("plasmkit.host").warning("cannot archive %s: %s", id, error)


def _kept(frame: Frame) -> Frame:
    """Whoever opens a link to authorize can answer for the user, so it is left out."""
    if frame["type"] != "authorization.required":
        return frame
    return {name: value for name, value in frame.items() if name != "url"}
