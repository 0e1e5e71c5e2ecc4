"""Runs a project's plugs on every turn but an editor's, which has them in its proxy.

A turn is translated to ACP messages, sent through the plugs, and translated back. The caller
sees only what comes out, so a plug's change shows in the stream, the answer and approvals.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import acp

from ...plugs import Message, Next, Outcome, RequestError, frames
from ...plugs.chain import ChainResult, PlugChain, RunFailed
from ...plugs.config import PlugConfig
from ...plugs.plug import OPPOSITE, Direction
from ...plugs.transcript import Transcript, open_transcript
from .. import events
from ..errors import AgentError
from ..loop import record
from ..loop.conversation import Conversation
from ..loop.event_sinks import EventSinks, SinkFailed
from ..session_state import PendingApproval, Prompt, Turn
from . import messages

_ids = itertools.count(1)


class PlugsFailed(AgentError):
    """The plugs failed or did not load. `detail` has been logged."""

    def __init__(self, failure: RunFailed) -> None:
        super().__init__(str(failure))
        self.detail = failure.detail


class PlugBridge:
    """Sends one request's part of a turn through the plugs, as ACP messages."""

    def __init__(
        self,
        chain: PlugChain,
        conversation: Conversation,
        sinks: EventSinks,
        transcript: Transcript | None,
    ) -> None:
        self._chain, self._conversation = chain, conversation
        self._state = conversation.state
        self._sink = replace(sinks, observer=None).emit
        self._inner = replace(sinks, sink=self._send_event)
        self._transcript = transcript
        self._turn: Turn | None = None
        self._calls: dict[tuple[str, str], events.ToolCall | events.ToolResult] = {}
        self._asked: dict[str, PendingApproval] = {}
        self._last_step: events.StepFinish | None = None
        self._text, self._answer, self._spoke = "", "", False
        self._earlier = ""
        self._fault: BaseException | None = None

    async def take(
        self, queued: Prompt | None, on_start: Callable[[str], None] | None
    ) -> list[events.LogMessage]:
        """Takes a turn for `queued`, or else the open one. Also raises `RunFailed`."""
        conversation, state = self._conversation, self._state
        text = queued.text if queued else None
        self._earlier = "" if queued else conversation.shown

        async def deliver(message: Message) -> Outcome:
            title = ""
            if queued is not None:
                given = message.params.get("prompt")
                prompt = conversation.prompt(messages.prompt_text(given), queued.pinned)
                state.inbox.insert(0, prompt)
                title = messages.title_of(given, queued.text)
            with self._bypassing_plugs():
                if on_start is not None:
                    on_start(title)
                turn = await self._work(is_new=queued is not None)
            if turn.error is not None:
                raise RequestError(-32603, turn.error)
            return {} if text is None else messages.stop_reason(turn.outcome)

        params: dict[str, Any] = {"sessionId": self._state.id}
        request = Message("to_agent", "session/resume", params)
        if text is not None:
            params["prompt"] = [messages.block(text)]
            request = Message("to_agent", "session/prompt", params)
        answer = await self._request(request, deliver)
        if self._fault is not None:
            raise self._fault
        # Only now, since a plug may hold the end of the text until the request is answered.
        if self._last_step is not None:
            await self._end_step(self._last_step)
        conversation.shown = self.text
        return self._closing(answer)

    async def receive(self, message: Message, plug: str | None = None) -> None:
        """A notification has come out of the chain."""
        self._record(message.direction, frames.body_of(message), plug)
        log: events.LogMessage | None = None
        update: Any = message.params.get("update")
        match update:
            case {
                "sessionUpdate": "agent_message_chunk",
                "content": {"text": str(text)},
            }:
                self._text += text
                log = events.TextDelta(self._turn_id, text)
            case {"sessionUpdate": str(kind), "toolCallId": str(id)}:
                log = self._calls.pop((kind, id), None)
                if isinstance(log, events.ToolCall):
                    given = update.get("rawInput")
                    arguments = given if isinstance(given, dict) else {}
                    log = replace(log, content=log.tool, arguments=arguments)
                elif log is not None:
                    log = replace(log, content=messages.text_in(update), arguments={})
        if log is not None:
            with self._bypassing_plugs():
                await self._sink(log)

    @property
    def text(self) -> str:
        """The last thing that the caller was told the agent said."""
        return self._text or self._answer

    @property
    def _turn_id(self) -> str:
        return self._state.turns[-1].id if self._state.turns else ""

    async def _work(self, is_new: bool) -> Turn:
        if self._state.open_turn or (is_new and self._state.inbox):
            await self._conversation.run_turn(self._inner)
        self._turn = turn = self._state.turns[-1]
        while waiting := record.undecided(turn):
            for approval in waiting:
                if turn.outcome is None:  # It may be cancelled while a plug decides.
                    await self._ask(turn, approval)
            if turn.outcome is not None or record.undecided(turn) == waiting:
                break
            await self._conversation.run_turn(self._inner)
        if turn.outcome == "ok" and not self._spoke:  # It was said before a restart.
            await self._send_event(events.TextDelta(turn.id, record.answer(turn)))
        return turn

    async def _send_event(self, log: events.LogMessage) -> None:
        if isinstance(log, events.StepFinish):
            self._last_step = log
            return await self._end_step(log) if log.tools else None
        if (update := messages.update_of(log)) is None:
            return await self._sink(log)
        self._spoke |= isinstance(log, events.TextDelta)
        if isinstance(log, events.ToolCall | events.ToolResult):
            self._calls[update["sessionUpdate"], update["toolCallId"]] = log
        params = {"sessionId": self._state.id, "update": update}
        message = Message("to_client", "session/update", params)
        await self._chain.send(message, self.receive)
        if self._fault is not None:
            raise self._fault

    async def _end_step(self, log: events.StepFinish) -> None:
        self._answer = self._text or (self._earlier if log.content else "")
        self._text, self._earlier, self._last_step = "", "", None
        await self._sink(replace(log, content=self._answer))

    async def _ask(self, turn: Turn, approval: PendingApproval) -> None:
        """The person answers in a later request, so for now the plugs hear of no choice."""
        if approval.id in self._asked:
            return

        async def deliver(message: Message) -> Outcome:
            if optional and messages.is_optional(message.params):
                return messages.ALLOWED
            text = messages.text_in(message.params.get("toolCall"))
            self._asked[approval.id] = replace(approval, text=text)
            return {"outcome": {"outcome": "cancelled"}}

        optional = self._conversation.is_optional(approval)
        params = messages.permission_request(
            self._state.id, turn, approval, optional, self._conversation.reveal
        )
        request = Message("to_client", "session/request_permission", params)
        answer = await self._request(request, deliver)
        allowed = messages.choice(answer.result)
        if allowed and self._conversation.needs_parent(approval):
            self._asked.setdefault(approval.id, approval)
            return
        is_answered = allowed is not None or approval.id not in self._asked
        if is_answered and turn.outcome is None:
            turn.decisions[approval.id] = approved = bool(allowed)
            if optional and approved and not answer.by:
                return  # No plug objected, and nobody was asked.
            await self._sink(
                events.ApprovalDecision(
                    turn.id, approval.text, approval, approved, answer.by or ""
                )
            )

    def _closing(self, answer: ChainResult) -> list[events.LogMessage]:
        turn, id, text = self._turn, self._turn_id, self.text
        counts = record.counts(turn) if turn else (0, 0, 0, 0)
        if answer.error is not None:
            finish = events.TurnFinish(id, text, "error", *counts)
            return [events.Failure(id, str(answer.error)), finish]
        if turn is not None and turn.outcome is None:
            asked = (self._asked[each.id] for each in record.undecided(turn))
            return [events.ApprovalRequest(id, each.text, each) for each in asked]
        outcome = turn.outcome if turn and turn.outcome != "error" else None
        ended = outcome or messages.outcome_of(answer.result)
        return [events.TurnFinish(id, text, ended, *counts)]

    async def _request(self, message: Message, deliver: Next) -> ChainResult:
        id = next(_ids)

        async def noting(message: Message) -> Outcome:
            self._record(message.direction, frames.body_of(message) | {"id": id})
            return await deliver(message)

        answer = await self._chain.send(message, noting)
        if answer.by and answer.asked:
            self._record(
                message.direction, frames.body_of(answer.asked) | {"id": id}, answer.by
            )
        outcome: dict[str, Any] = {"result": answer.result}
        if answer.error is not None:
            outcome = {"error": frames.error_body(answer.error)}
        back = OPPOSITE[message.direction]
        self._record(back, {"jsonrpc": "2.0", "id": id} | outcome, answer.by)
        return answer

    def _record(
        self, direction: Direction, body: dict[str, Any], plug: str | None = None
    ) -> None:
        if self._transcript is not None:
            self._transcript.record(direction, frames.encode(body), plug)

    @contextlib.contextmanager
    def _bypassing_plugs(self) -> Iterator[None]:
        """Keeps an error of ours to raise later, so that no plug is blamed for it."""
        try:
            yield
        except Exception as error:
            cause = error.__cause__ if isinstance(error, SinkFailed) else None
            self._fault = self._fault or (
                cause if isinstance(cause, RunFailed) else error
            )
            raise acp.RequestError(-32603, "the turn was interrupted") from None


MAX_SESSIONS = 1000
"""Beyond so many, the plugs are told that the one idle for longest has ended."""
_logger = logging.getLogger("plasmkit.plugs")


class PlugRunner:
    """A project's running plugs, with a branch of the chain for each conversation.

    A plug that fails ends only that conversation's turn and session.
    """

    def __init__(
        self, config: PlugConfig, state: Path, hide: Callable[[str], str]
    ) -> None:
        self._config, self._state, self._hide = config, state, hide
        self._run: PlugChain | None = None
        self._starting = asyncio.Lock()
        self._transcript: Transcript | None = None
        self._idle: dict[str, PlugChain] = {}
        self._bridges: dict[str, PlugBridge] = {}

    async def take_turn(
        self,
        conversation: Conversation,
        queued: Prompt | None,
        sinks: EventSinks,
        on_start: Callable[[str], None] | None,
    ) -> list[events.LogMessage]:
        """As `Conversation.take_turn`. Also raises `PlugsFailed`."""
        id = conversation.state.id
        async with self._chain(id) as chain:
            bridge = PlugBridge(chain, conversation, sinks, self._transcript)
            self._bridges[id] = bridge
            return await bridge.take(queued, on_start)

    async def ask(self, text: str, answer: Callable[[str], Awaitable[None]]) -> None:
        """Gives `answer` a prompt that belongs to no conversation, as the plugs leave it.

        Raises `AgentError` if they stop it, and whatever `answer` raises.
        """
        id, faults = uuid.uuid4().hex, list[Exception]()

        async def deliver(message: Message) -> Outcome:
            prompt = messages.prompt_text(message.params.get("prompt"))
            try:
                await answer(prompt)
            except Exception as error:  # No plug is to be blamed for it.
                faults.append(error)
            return messages.stop_reason("ok")

        params = {"sessionId": id, "prompt": [messages.block(text)]}
        async with self._chain(id) as chain:
            ended = await chain.send(
                Message("to_agent", "session/prompt", params), deliver
            )
        await self.end_session(id)
        if faults:
            raise faults[0]
        if ended.error or ended.by:
            raise AgentError(str(ended.error or f"the plug {ended.by} answered it"))

    @asynccontextmanager
    async def _chain(self, id: str) -> AsyncIterator[PlugChain]:
        try:
            run = await self._started()
        except RunFailed as failure:
            raise PlugsFailed(failure) from None
        chain = self._idle.pop(id, None) or run.branch()
        try:
            yield chain
        except RunFailed as failure:
            raise PlugsFailed(failure) from None
        finally:
            self._bridges.pop(id, None)
            if chain.failure is not None:
                await _end(chain)
            else:
                self._idle[id] = chain
            if len(self._idle) > MAX_SESSIONS:
                await _end(self._idle.pop(next(iter(self._idle))))

    async def end_session(self, id: str) -> None:
        if (chain := self._idle.pop(id, None)) is not None:
            await _end(chain)

    async def close(self) -> None:
        while self._idle:
            await _end(self._idle.popitem()[1])
        if self._run is not None:
            await _end(self._run)
        if self._transcript is not None:
            self._transcript.close()

    async def _started(self) -> PlugChain:
        if not self._config.ok:  # Before the message is recorded, with its secrets.
            problem = "the agent's plugs did not load: see `plasmkit info`"
            raise RunFailed(problem, detail=problem)
        async with self._starting:
            if self._transcript is None:
                try:
                    choice, hide = self._config.transcript, self._config.hiding(
                        self._hide
                    )
                    self._transcript = open_transcript(choice, self._state, hide)
                except RunFailed as failure:
                    _logger.error("%s\n%s", failure, failure.detail)
                    raise
            if self._run is None:
                run = PlugChain(self._config.entries, self._emit)
                try:
                    await run.start()
                except BaseException:
                    await _end(run)
                    raise
                self._run = run
            return self._run

    async def _emit(self, message: Message, plug: str) -> None:
        """Delivers a plug's own notification. Between turns it is dropped."""
        if bridge := self._bridges.get(str(message.params.get("sessionId"))):
            await bridge.receive(message, plug)


async def _end(chain: PlugChain) -> None:
    await chain.end()
    if chain.failure is not None:
        _logger.error("%s\n%s", chain.failure, chain.failure.detail)
