"""`PlasmAgent`, a project's running agent, and the context that its handlers are given."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from .. import events
from ..errors import AgentError
from ..runtime import AgentRuntime
from ..session import Agent, Session
from ..session_state import Outcome, PendingApproval

if TYPE_CHECKING:
    from ...abi.client import AsyncBaseClient, BaseClient

HOW_TO_ALLOW = "add an `allow` rule to a policy in agent/plugs.yml"


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class GenerateResult:
    """`tools_used` has a name for each call, in order. `outcome` is "ok" unless the turn
    was cut short, as by "step-limit"."""

    text: str
    steps: int
    usage: Usage
    tools_used: list[str]
    outcome: Outcome


class PlasmAgent:
    """Made by `create_plasm_agent`. Use it with `async with`, or `close` it.

    For a longer conversation use `agent.create_session()`, whose turns pass through
    the plugs and fire hooks too.
    """

    def __init__(
        self,
        runtime: AgentRuntime,
        agent: Agent,
        context: HandlerContext,
        resources: AsyncExitStack,
    ) -> None:
        self.runtime, self.agent, self.context = runtime, agent, context
        self._resources = resources

    async def generate(
        self,
        prompt: str,
        *,
        approve: Callable[[PendingApproval], bool | Awaitable[bool]] | None = None,
    ) -> GenerateResult:
        """One turn, in a fresh conversation, through the project's plugs. Raises
        `AgentError` if the turn fails.

        `approve` is asked about each call that waits for a person, and allows it by
        returning True. Without it, such a call is not made and `AgentError` is raised.
        """
        if not isinstance(prompt, str):
            raise AgentError("a message needs some text")
        session = self.agent.create_session(title="generate")
        try:
            return await self._generate(session, prompt, approve)
        finally:
            session.cancel()  # Nobody can answer its approvals after this.
            await session.close()

    async def _generate(
        self,
        session: Session,
        prompt: str,
        approve: Callable[[PendingApproval], bool | Awaitable[bool]] | None,
    ) -> GenerateResult:
        used: list[str] = []
        logs = await self._run(session, prompt)
        while True:
            for log in logs:
                if isinstance(log, events.ToolCall):
                    used.append(log.tool)
                elif isinstance(log, events.Failure):
                    raise AgentError(f"the turn failed: {log.content}")
                elif isinstance(log, events.TurnFinish):
                    usage = Usage(
                        log.input_tokens, log.output_tokens, log.cached_tokens
                    )
                    return GenerateResult(
                        log.content, log.steps, usage, used, log.outcome
                    )
            asked = [e.approval for e in logs if isinstance(e, events.ApprovalRequest)]
            for waiting in asked:
                if approve is None:
                    has_plugs = self.runtime._shared.plugs is not None
                    other = f", or {HOW_TO_ALLOW}" if has_plugs else ""
                    raise AgentError(
                        f"a call of `{waiting.tool}` needs approval, and was not made:"
                        f" pass `approve=` to generate{other}\n{waiting.text}"
                    )
                agreed = await call_handler(approve, waiting) is True
                (session.approve if agreed else session.decline)(waiting.id)
            logs = await self._run(session, None)

    async def _run(
        self, session: Session, prompt: str | None
    ) -> list[events.LogMessage]:
        """Until the turn ends or waits. With None, it is the turn that is open."""
        if prompt is not None:
            session.send(prompt)
        async with aclosing(session.run()) as logs:
            return [log async for log in logs]

    async def close(self) -> None:
        """Ends its connections and processes. A second call does nothing."""
        await self._resources.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<PlasmAgent at {self.context.agent_root}>"


_Client = TypeVar("_Client", bound="BaseClient | AsyncBaseClient")


class HandlerContext:
    """Its clients are shared and last as long as the agent: do not close them."""

    def __init__(
        self,
        agent: PlasmAgent,
        root: Path,
        stubs: Mapping[str, Any],
        client: Callable[[type], Any],
    ) -> None:
        self._agent, self._root = agent, root
        self._stubs, self._client = stubs, client

    @property
    def agent(self) -> PlasmAgent:
        return self._agent

    @property
    def agent_root(self) -> Path:
        return self._root

    @property
    def stubs(self) -> Mapping[str, Any]:
        """Each catalog's generated `Client`, by the catalog's id."""
        return self._stubs

    def client(self, kind: type[_Client]) -> _Client:
        """A generated `Client` or `AsyncClient`, with the agent's credentials.

        Its calls are your own: no policy, hook or approval applies to them.
        """
        made: _Client = self._client(kind)
        return made


async def call_handler(handler: Callable[..., object], *args: object) -> Any:
    """A handler that is not async runs in a thread."""
    if inspect.iscoroutinefunction(handler):
        return await handler(*args)
    result = await asyncio.to_thread(_call, handler, args)
    return await result if inspect.isawaitable(result) else result


def _call(handler: Callable[..., object], args: tuple[object, ...]) -> object:
    try:
        return handler(*args)
    except StopIteration as error:  # A future cannot hold it, and would never end.
        raise RuntimeError("the handler raised StopIteration") from error
