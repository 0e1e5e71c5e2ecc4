"""The chat's backend for a server. It does not import the agent library, which is slow."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import httpx2

from ...loopback import client_for
from ...values.documents import plain_loads
from ..events import Frame
from .backend import CLOSING, NOTICE, ChatError
from .display import without_echoes
from .repl import Repl

PAUSES = (0.1, 0.4, 1.0, 1.5, 2.0, *[3.0] * 10)
"""The seconds before each new attempt at a stream that gives nothing."""
_STEADY_SECONDS = 10
_API = "/plasm/v1"
_TIMEOUT = httpx2.Timeout(15, connect=5)
_STREAM_TIMEOUT = httpx2.Timeout(45, connect=5)  # A quiet stream has a ping each 15 s.
_TOKEN = "give one with --token-file or PLASM_AGENT_TOKEN"
_REFUSALS = {
    409: "this conversation is busy with another turn; try again, or use /new",
    413: "the message is larger than the server takes",
    429: "the server is running too many turns; try again in a moment",
}


async def chat(url: str, token: str | None) -> int:
    """The terminal chat with the server at `url` in this process, until /quit."""
    async with connect(url, token) as remote:
        with without_echoes():
            await Repl.on(sys.stdout).converse(remote, url)
    return 0


@contextlib.asynccontextmanager
async def connect(url: str, token: str | None) -> AsyncIterator[RemoteBackend]:
    async with client_for(
        url,
        base_url=url,
        headers={"Authorization": f"Bearer {token}"} if token else None,
        timeout=_TIMEOUT,
        # A message is never sent twice, so it must not meet a connection that is closing.
        limits=httpx2.Limits(max_keepalive_connections=0),
    ) as http:
        yield RemoteBackend(http)


class RemoteBackend:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http, self._url = http, str(http.base_url).rstrip("/")
        self._path, self._token, self._after = "", "", 0
        self._owed: list[Frame] = []

    def forget(self) -> None:
        self._path = self._token = ""

    async def info(self) -> dict[str, Any]:
        return self._body(await self._request("GET", f"{_API}/info"), "loadedSlots")

    async def check(self) -> None:
        await self.info()

    async def send(self, message: str) -> None:
        response = await self._post("", message=message, wait=False)
        if response.status_code == 409 and (left := _json(response).get("approvals")):
            why = "Your message was not sent, as the last turn waits for an answer."
            asked = {"type": "approval:required", "approvalId": left[0]["id"]}
            self._owed = [{"type": NOTICE, "text": why}, left[0] | asked]
        else:
            self._begin(response)

    async def decide(self, id: str, approved: bool) -> None:
        self._begin(
            await self._post("/approval", approvalId=id, approved=approved, wait=False)
        )

    async def cancel(self) -> None:
        if self._path:
            self._body(await self._post("/cancel"), "sessionId")

    async def follow(self) -> AsyncGenerator[Frame, None]:
        if self._owed:
            while self._owed:
                yield self._owed.pop(0)
            return
        failures, closed = 0, False
        while True:
            began = time.monotonic()
            with contextlib.suppress(httpx2.RequestError):
                async with self._http.stream(
                    "GET",
                    f"{self._path}/stream",
                    params={"detail": 1, "after": self._after},
                    timeout=_STREAM_TIMEOUT,
                ) as response:
                    if response.is_success:
                        async for event in httpx2.EventSource(response, None):
                            if isinstance(frame := _frame(event), dict):
                                self._after, failures = int(event.id), 0
                                closed = frame["type"] in CLOSING
                                yield frame
                    elif not response.is_server_error:
                        await response.aread()
                        raise self._refusal(response)
            if closed:
                return
            if time.monotonic() - began > _STEADY_SECONDS:
                failures = 0
            if failures == len(PAUSES):
                raise ChatError(
                    f"lost {self._url}; the turn may still be running there"
                )
            if failures == 2:  # A drop that mends at once should not break up the text.
                yield {"type": NOTICE, "text": "Lost the connection. Trying again."}
            await asyncio.sleep(PAUSES[failures])
            failures += 1

    def _begin(self, response: httpx2.Response) -> None:
        if (body := _json(response)).get("error") == "outcome_unknown":
            # Keep its session, so that what follows continues it if it was accepted.
            self._join(body)
            raise ChatError("the server lost its store, and may still run that")
        self._join(self._body(response, "lastEventId"))

    def _join(self, body: dict[str, Any]) -> None:
        self._path = f"{_API}/session/{body['sessionId']}"
        self._token, self._after = body["continuationToken"], body["lastEventId"]

    async def _post(self, action: str, **body: Any) -> httpx2.Response:
        if not self._path:
            return await self._request("POST", f"{_API}/session", body)
        body["continuationToken"] = self._token
        return await self._request("POST", self._path + action, body)

    async def _request(
        self, method: str, path: str, body: dict[str, Any] | None = None
    ) -> httpx2.Response:
        try:
            return await self._http.request(method, path, json=body)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            cause = str(error) or "it took too long"
            raise ChatError(
                f"cannot reach {self._url} ({cause}); is its server running?"
            ) from None
        except httpx2.RequestError:
            doubt = "; it may have had the request" if body else ""
            raise ChatError(f"{self._url} did not answer{doubt}") from None

    def _body(self, response: httpx2.Response, member: str) -> dict[str, Any]:
        if response.is_success and member in (body := _json(response)):
            return body
        raise self._refusal(response)

    def _refusal(self, response: httpx2.Response) -> ChatError:
        status, body = response.status_code, _json(response)
        if status == 401:
            sent = "authorization" in self._http.headers
            problem = "does not know this token" if sent else "needs a token"
            return ChatError(f"the server {problem}; {_TOKEN}")
        if status in _REFUSALS:
            return ChatError(_REFUSALS[status])
        if body.get("error") == "session_not_found":
            self.forget()
            return ChatError(
                "the server no longer has this conversation; a message starts a new one"
            )
        if response.has_redirect_location:
            return ChatError(f"{self._url} redirects to {response.headers['location']}")
        if status < 300 or (status in (404, 405) and not self._path):
            return ChatError(f"{self._url} is not the address of an agent's server")
        why = body.get("message") or body.get("error") or response.reason_phrase
        return ChatError(f"the server answered {status}: {why}")


def _json(response: httpx2.Response) -> dict[str, Any]:
    try:
        body = plain_loads(response.content)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _frame(event: httpx2.ServerSentEvent) -> object:
    try:
        return plain_loads(event.data) if event.data else None
    except (ValueError, RecursionError):
        raise ChatError("the server's stream is not JSON") from None
