"""Serves an agent to an editor over ACP."""

from __future__ import annotations

import asyncio
import json
import uuid
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any, cast

import acp
from acp import schema

from ...plugs import frames
from ...plugs.pipes import Link, link_pair
from ...version import VERSION
from ..errors import AgentError, SessionNotFound, error_text
from ..mcp_servers import McpServers
from ..session import Agent, Session
from ..session_state import SessionState, title_from
from . import messages

_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"close": {}},
}


@asynccontextmanager
async def serving(agent: Agent) -> AsyncIterator[Link]:
    """Serves the agent in this process, and yields the link to it."""
    ours, theirs = await link_pair("client", "agent")
    editor = _AcpAgent(agent)
    task = asyncio.create_task(
        acp.run_agent(cast(acp.Agent, editor), _LinkTransport(ours))
    )
    try:
        yield theirs
    finally:
        await theirs.close(0)
        await asyncio.gather(*(each.close() for each in editor.sessions.values()))
        await task


class _LinkTransport:
    """A transport, in the protocol library's sense. The proxy has checked each line."""

    def __init__(self, link: Link) -> None:
        self._link = link

    async def send(self, message: dict[str, Any]) -> None:
        self._link.write(frames.encode(message))
        await self._link.drain()

    async def receive(self) -> dict[str, Any] | None:
        return json.loads(line) if (line := await self._link.read()) else None

    async def close(self) -> None:
        await self._link.close(1)


class _AcpAgent:
    _client: acp.Client

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.sessions: dict[str, EditorSession] = {}

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(_CAPABILITIES),
            agent_info=schema.Implementation(name="plasmkit", version=VERSION),
        )

    async def new_session(
        self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        state = SessionState(uuid.uuid4().hex, replace(self._agent._profile.definition))
        await self._open(state, cwd, mcp_servers or [])
        return schema.NewSessionResponse(session_id=state.id)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        if (earlier := self.sessions.pop(session_id, None)) is not None:
            await earlier.close()
        try:
            state = await self._agent._profile.shared.store.load(session_id)
        except AgentError as error:
            code = -32002 if isinstance(error, SessionNotFound) else -32603
            raise acp.RequestError(code, error_text(error)) from None
        await (await self._open(state, cwd, mcp_servers or [])).replay()
        return schema.LoadSessionResponse()

    async def prompt(
        self, session_id: str, prompt: list[Any], **_: Any
    ) -> schema.PromptResponse:
        blocks = [each.model_dump(by_alias=True, exclude_none=True) for each in prompt]
        session, text = self._session(session_id), messages.prompt_text(blocks)
        try:
            return schema.PromptResponse.model_validate(await session.prompt(text))
        except AgentError as error:
            raise acp.RequestError(-32603, error_text(error)) from None

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session_id in self.sessions:
            self.sessions[session_id].cancel()

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._session(session_id)
        del self.sessions[session_id]
        await session.close()

    def _session(self, id: str) -> EditorSession:
        if id not in self.sessions:
            raise acp.RequestError(-32002, f"no session with the id {id!r} is open")
        return self.sessions[id]

    async def _open(
        self, state: SessionState, cwd: str, given: list[Any]
    ) -> EditorSession:
        profile = self._agent._profile
        try:
            config = {each.name: _server(each, cwd) for each in given}
            servers = McpServers(config, profile.shared.report)
        except AgentError as error:
            raise acp.RequestError(-32602, error_text(error)) from None
        profile.shared.keep_secret(servers.credentials())
        await servers.start()
        toolsets = [*profile.shared.toolsets, *servers.toolsets().values()]
        # The proxy in front of this server runs the plugs for an editor's session.
        shared = replace(profile.shared, toolsets=toolsets, autosave=True, plugs=None)
        session = Session(Agent(replace(profile, shared=shared)), state)
        self.sessions[state.id] = EditorSession(self._client, session, servers)
        if not state.revision:
            await session.save()
        return self.sessions[state.id]


def _server(given: Any, cwd: str) -> dict[str, Any]:
    if isinstance(given, schema.McpServerStdio):
        env = {each.name: each.value for each in given.env}
        return {"command": given.command, "args": given.args, "env": env, "cwd": cwd}
    if isinstance(given, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {each.name: each.value for each in given.headers}
        return {"type": given.type, "url": given.url, "headers": headers}
    raise AgentError(f"the MCP server `{given.name}` has a transport that we lack")


class EditorSession:
    """One session of an editor. `servers` are the MCP servers that the editor gave it."""

    def __init__(
        self, client: acp.Client, session: Session, servers: McpServers
    ) -> None:
        self._client, self._session, self._servers = client, session, servers
        self._cancelled: asyncio.Event | None = None
        self._answering = asyncio.Lock()

    async def prompt(self, text: str) -> messages.Json:
        if self._answering.locked():
            raise acp.RequestError(-32600, "this session is still answering a prompt")
        async with self._answering:
            return await self._answer(text)

    async def _answer(self, text: str) -> messages.Json:
        session = self._session
        cancelled = self._cancelled = asyncio.Event()
        session.cancel()  # A turn that was left open when the editor last closed.
        session.send(text)
        session.state.title = session.title or title_from(text)
        try:
            while not cancelled.is_set():
                async with aclosing(session.run()) as logs:
                    async for log in logs:
                        await self._send_update(messages.update_of(log))
                if not session.approvals:
                    break
                await self._ask(cancelled)
        finally:
            self._cancelled = None
            session.cancel()
            session.state.inbox.clear()
        if cancelled.is_set():
            await session.save()  # Or a load that follows could overtake the save.
            return messages.stop_reason("aborted")
        turn = session.state.turns[-1]
        if turn.error is not None:
            raise acp.RequestError(-32603, turn.error)
        return messages.stop_reason(turn.outcome)

    def cancel(self) -> None:
        if self._cancelled is not None:
            self._cancelled.set()
            self._session.cancel()

    async def replay(self) -> None:
        for turn in self._session.state.turns:
            for update in messages.replay(turn):
                await self._send_update(update)

    async def close(self) -> None:
        self.cancel()
        await self._session.close()
        async with self._answering:
            await self._servers.close()

    async def _send_update(self, update: messages.Json | None) -> None:
        if update is not None:
            params = {"sessionId": self._session.id, "update": update}
            typed = schema.SessionNotification.model_validate(params)
            await self._client.session_update(self._session.id, typed.update)

    async def _ask(self, cancelled: asyncio.Event) -> None:
        """Asks the editor about each waiting call. An error or no choice declines it."""
        session = self._session
        for approval in session.approvals:
            turn = session.state.turns[-1]
            optional = session._conversation.is_optional(approval)
            params = messages.permission_request(
                session.id, turn, approval, optional, session._conversation.reveal
            )
            meta = params.pop("_meta", {})
            request = schema.RequestPermissionRequest.model_validate(params)
            asking = asyncio.create_task(
                self._client.request_permission(
                    session.id, request.tool_call, request.options, **meta
                )
            )
            waiting = asyncio.create_task(cancelled.wait())
            try:
                await asyncio.wait([asking, waiting], return_when="FIRST_COMPLETED")
            finally:
                asking.cancel()
                waiting.cancel()
            if cancelled.is_set():
                return
            answer = None if asking.exception() else asking.result()
            allowed = answer and messages.choice(answer.model_dump(by_alias=True))
            (session.approve if allowed else session.decline)(approval.id)
