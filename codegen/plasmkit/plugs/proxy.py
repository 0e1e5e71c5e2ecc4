"""Relays JSON-RPC lines between a client and an agent, through a chain of plugs.

There is one pump for each direction, and it takes no line until the one before has left the
chain. So order holds however long a plug awaits. A request leaves the chain when it is sent
on, and enters again with its response, which holds up the opposite pump in the same way.
"""

from __future__ import annotations

import asyncio
import logging
import signal
from collections import Counter, deque
from collections.abc import Coroutine, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import acp

from . import frames
from .chain import Misuse, PlugChain, RunFailed
from .frames import RpcFrame
from .pipes import Link, TooLarge
from .plug import OPPOSITE, ConfiguredPlug, Direction, Message, Outcome, RequestError
from .transcript import Transcript

PROTOCOL_VERSION = 1
"""The version of ACP that plugs are written for. In another, a guard could miss a call."""
_log = logging.getLogger("plasmkit.plugs")


@dataclass(eq=False)
class _PendingRequest:
    """`left` is clear while it, or its response, is in the chain."""

    direction: Direction
    frame: RpcFrame
    response: RpcFrame | None = None
    left: asyncio.Event = field(default_factory=asyncio.Event)


class MessageRouter:
    """`links` has the receiver of each direction. `moved` counts the lines that were taken."""

    def __init__(
        self,
        entries: Sequence[ConfiguredPlug],
        client: Link,
        transcript: Transcript | None,
    ) -> None:
        self.chain = PlugChain(entries, self._emit)
        self.links: dict[Direction, Link] = {"to_client": client}
        self.moved = Counter[Direction]()
        self._transcript = transcript
        self._open: dict[_PendingRequest, asyncio.Task[None]] = {}
        self._sent: dict[
            tuple[Direction, str],
            deque[tuple[_PendingRequest, asyncio.Future[RpcFrame]]],
        ] = {}

    @property
    def owes_client(self) -> bool:
        return any(request.direction == "to_agent" for request in self._open)

    async def pump(self, direction: Direction) -> None:
        source, target = self.links[OPPOSITE[direction]], self.links[direction]
        try:
            while (line := await source.read()) and self.chain.failure is None:
                if not line.isspace():
                    await self._take(direction, line)
                self.moved[direction] += 1
                await target.drain()
                await asyncio.sleep(0)  # A full buffer must not starve the other pump.
        except RunFailed as failure:
            self.chain.fail(failure)
            if isinstance(failure, TooLarge) and direction == "to_agent":
                self._refuse(None, RequestError(-32600, str(failure)))

    async def finish(self, reason: str, seconds: float) -> None:
        """Answers each request that the client still waits for with an error."""
        error = RequestError(-32603, reason)
        if self.chain.failure is None:  # Through the plugs, which may hold something.
            for waiting in self._sent.values():
                for _, response in waiting:
                    if not response.done():
                        response.set_exception(error)
            if self._open:
                await asyncio.wait(self._open.values(), timeout=seconds)
        unanswered = dict(self._open)
        for request, task in unanswered.items():
            task.cancel()
            if request.direction == "to_agent":
                self._refuse(request.frame.id, error)
        if unanswered:
            await asyncio.wait(unanswered.values(), timeout=seconds)

    def _refuse(self, id: object, error: acp.RequestError) -> None:
        line = frames.error_response(id, error)
        try:
            self._deliver("to_client", line)
        except RunFailed:  # The transcript's, which may be what ended the run.
            self.links["to_client"].write(line)

    async def _take(self, direction: Direction, line: bytes) -> None:
        try:
            frame = RpcFrame(line)
        except acp.RequestError as error:
            # No plug can check it, so it is neither sent on nor shown.
            sender = self.links[OPPOSITE[direction]].name
            _log.warning("dropped a line from the %s that is no message", sender)
            if direction == "to_agent":
                self._deliver("to_client", frames.error_response(None, error))
            return
        if frame.is_response:
            await self._take_response(direction, frame)
        elif frame.is_request:
            request = _PendingRequest(direction, frame)
            self._open[request] = asyncio.create_task(self._answer(request))
            await request.left.wait()
        else:
            await self._take_notification(direction, frame)

    async def _take_notification(self, direction: Direction, frame: RpcFrame) -> None:
        async def deliver(message: Message) -> None:
            self._deliver(direction, frame.carrying(message))

        message = frame.message(direction)
        if (await self.chain.send(message, deliver)).error is not None:
            _log.warning("a plug refused the notification %s", message.method)

    async def _take_response(self, direction: Direction, frame: RpcFrame) -> None:
        key = OPPOSITE[direction], frame.key
        if (waiting := self._sent.get(key)) is None:
            # No plug can see it. But with no id, it tells of a line that could not be read.
            if frame.id is None or not self.chain.entries:
                return self._deliver(direction, frame.line)
            sender = self.links[OPPOSITE[direction]].name
            return _log.warning("dropped a response from the %s to no request", sender)
        request, response = waiting.popleft()
        if not waiting:
            del self._sent[key]
        if not response.done():  # Otherwise a plug has stopped waiting for it.
            request.left.clear()
            response.set_result(frame)
            await request.left.wait()

    async def _answer(self, request: _PendingRequest) -> None:
        direction, frame = request.direction, request.frame

        async def deliver(message: Message) -> Outcome:
            agrees = message.method == "initialize" and bool(self.chain.entries)
            if agrees and not _is_understood(message.params):
                message = message.with_params(protocolVersion=PROTOCOL_VERSION)
            self._deliver(direction, frame.carrying(message))
            response = asyncio.get_running_loop().create_future()
            waiting = self._sent.setdefault((direction, frame.key), deque())
            waiting.append((request, response))
            request.left.set()
            request.response = came = await response
            outcome: Outcome = came.outcome()
            if agrees and not _is_understood(outcome):
                raise RunFailed(
                    f"the agent does not speak version {PROTOCOL_VERSION} of ACP,"
                    " the only one that the plugs understand"
                )
            return outcome

        try:
            answer = await self.chain.send(frame.message(direction), deliver)
            line = (request.response or frame).answering(answer.result, answer.error)
            if answer.by and answer.asked and self._transcript is not None:
                asked = frame.carrying(answer.asked)
                self._transcript.record(direction, asked, answer.by)
            self._deliver(OPPOSITE[direction], line, answer.by)
            del self._open[request]
        except RunFailed as failure:
            self.chain.fail(failure)
        finally:
            request.left.set()

    async def _emit(self, message: Message, plug: str) -> None:
        if message.direction not in self.links:
            raise Misuse("the agent has not started, so it cannot be notified")
        self._deliver(message.direction, frames.encode(frames.body_of(message)), plug)

    def _deliver(
        self, direction: Direction, line: bytes, plug: str | None = None
    ) -> None:
        if self._transcript is not None and self.links[direction].is_open:
            self._transcript.record(direction, line, plug)
        self.links[direction].write(line)


def _is_understood(body: object) -> bool:
    """Whether an `initialize`, or its result, names no other version than ours."""
    named = body.get("protocolVersion") if isinstance(body, dict) else None
    return named in (None, PROTOCOL_VERSION)


class Timeouts(NamedTuple):
    """Seconds that the proxy waits once a side has ended."""

    idle: float = 2
    """For an agent to exit after its input has ended."""
    busy: float = 5
    """The same if it still owes an answer, and for a plug to pass on one message."""
    shutdown: float = 30
    """For the plugs' end handlers."""


async def run_proxy(
    entries: Sequence[ConfiguredPlug],
    client: Link,
    agent: AbstractAsyncContextManager[Link],
    transcript: Transcript | None,
    stop: asyncio.Event,
    timeouts: Timeouts,
) -> None:
    """Until a side ends or `stop` is set. `agent` is entered once the plugs have started.

    Raises `RunFailed`.
    """
    run = _ProxyRun(MessageRouter(entries, client, transcript), stop, timeouts)
    chain = run.router.chain
    try:
        await run.unless_over(chain.start(), client.write_closed.wait())
        if not run.is_over and not client.write_closed.is_set():
            async with agent as link:
                await run.relay(client, link)
    except RunFailed as failure:
        chain.fail(failure)
    finally:
        try:
            await asyncio.wait_for(chain.end(), timeouts.shutdown)
        except TimeoutError:
            chain.fail(RunFailed(f"the plugs took over {timeouts.shutdown} s to end"))
        await client.close(1 if stop.is_set() else timeouts.busy)
    if chain.failure is not None:
        raise chain.failure


def stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


class _ProxyRun:
    def __init__(
        self, router: MessageRouter, stop: asyncio.Event, timeouts: Timeouts
    ) -> None:
        self.router, self._stop, self._timeouts = router, stop, timeouts

    @property
    def is_over(self) -> bool:
        return self._stop.is_set() or self.router.chain.failed.is_set()

    async def relay(self, client: Link, agent: Link) -> None:
        router = self.router
        router.links["to_agent"] = agent
        up = asyncio.create_task(router.pump("to_agent"))
        down = asyncio.create_task(router.pump("to_client"))
        try:
            await self.unless_over(
                *(side.ended.wait() for side in (client, agent)),
                *(_done(pump) for pump in (up, down)),
                client.write_closed.wait(),
            )
            if not agent.ended.is_set():
                if not client.write_closed.is_set():
                    await self._drain("to_agent", up)
                agent.hang_up()
                owed = router.owes_client and not client.write_closed.is_set()
                seconds = self._timeouts.busy if owed else self._timeouts.idle
                await self.unless_over(agent.ended.wait(), seconds=seconds)
            if agent.ended.is_set():
                await self._drain("to_client", down)
        finally:
            for pump in up, down:
                pump.cancel()
            await router.finish(str(router.chain.failure or "the agent has ended"), 1)
        for pump in up, down:
            if pump.done() and not pump.cancelled():
                pump.result()

    async def _drain(self, direction: Direction, pump: asyncio.Task[None]) -> None:
        """Waits while it moves, or is held up only by a receiver that is still there."""
        moved, receiver = self.router.moved, self.router.links[direction]
        while not pump.done() and not self.is_over:
            before = moved[direction]
            await self.unless_over(_done(pump), seconds=self._timeouts.busy)
            slow_client = direction == "to_client" and not receiver.ended.is_set()
            if pump.done() or self.is_over or moved[direction] > before:
                continue
            if not (slow_client and receiver.is_full):
                problem = "gave up the last messages to the %s, which were held up"
                return _log.warning(problem, receiver.name)

    async def unless_over(
        self, *work: Coroutine[Any, Any, object], seconds: float | None = None
    ) -> None:
        """Waits for the first of these to end, and cancels the others."""
        ends = self._stop.wait(), self.router.chain.failed.wait()
        tasks = [asyncio.create_task(each) for each in (*work, *ends)]
        try:
            await asyncio.wait(tasks, timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _done(task: asyncio.Task[None]) -> None:
    await asyncio.wait([task])
