"""Hides secrets in every message, also one that is split across streamed chunks."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Annotated, Any, Literal

import acp
import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from .. import Context, Message, Next, Outcome, RequestError, define_plug
from .secrets import KNOWN, Secrets, Stream

_SHORTEST = 4
"""A shorter secret would be found in the protocol's own words. Likewise, less held text than
this is more likely a word's end than a secret's start, and is not worth delaying."""
_TURNS = ("session/prompt", "session/load", "session/resume")
_SIGNING_IN = ("authenticate", "providers/set")


def _is_set(name: str) -> str:
    if len(os.environ.get(name, "").strip()) < _SHORTEST:
        raise ValueError(f"{name} is not set, or has under {_SHORTEST} characters")
    return name


def _compiles(pattern: str) -> str:
    try:
        Secrets((), [pattern], "")
        if regex.fullmatch(pattern, ""):
            raise ValueError("this pattern matches empty text")
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


class Inputs(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    env: list[Annotated[str, AfterValidator(_is_set)]] = []
    secrets: list[Annotated[str, Field(min_length=_SHORTEST)]] = Field([], repr=False)
    patterns: list[Annotated[str, AfterValidator(_compiles)]] = []
    known: bool = True
    replacement: str = "[REDACTED]"
    direction: Literal["both", "to_agent", "to_client"] = "both"

    @cached_property
    def finder(self) -> Secrets:
        literals = [*self.secrets, *(os.environ[name].strip() for name in self.env)]
        patterns = [*self.patterns, *(KNOWN if self.known else ())]
        return Secrets(literals, patterns, self.replacement)


@define_plug(name="redactor", inputs=Inputs)
async def plug(ctx: Context[Inputs], message: Message, next: Next) -> Outcome:
    finder, way = ctx.inputs.finder, ctx.inputs.direction
    if way in ("both", message.direction):
        if _text_of(message) is not None:
            return await _chunk(ctx, message, next)
        if message.direction == "to_client":
            await _flush(ctx, shorter_than=_SHORTEST)
        message = _hidden(finder, message)
    path = message.params.get("path")
    if message.method == "fs/write_text_file" and str(path) in _files(ctx):
        _refuse_to_lose_secrets(ctx, message)
    try:
        result = await next(message)
    except acp.RequestError as error:
        await _end_turn(ctx, message)
        if way == message.direction:
            raise
        text, data = finder.hide(str(error)), finder.hide_in(error.data)
        raise RequestError(error.code, text, data) from None
    await _end_turn(ctx, message)
    hidden: Outcome = result if way == message.direction else finder.hide_in(result)
    if message.method == "fs/read_text_file" and hidden != result:
        _files(ctx).add(str(path))
    return hidden


@plug.on_session_end
async def _send_the_rest(ctx: Context[Inputs]) -> None:
    await _flush(ctx)


def _hidden(finder: Secrets, message: Message) -> Message:
    """What the client gives the agent to sign in with is meant for it."""
    if message.method in _SIGNING_IN:
        return message
    kept = {k: v for k, v in message.params.items() if k in ("mcpServers", "sessionId")}
    params = finder.hide_in(message.params) | kept
    return Message(message.direction, message.method, params)


def _files(ctx: Context[Inputs]) -> set[str]:
    """Those that the agent has read with something hidden."""
    files: set[str] = ctx.state.setdefault("files", set())
    return files


def _refuse_to_lose_secrets(ctx: Context[Inputs], message: Message) -> None:
    if ctx.inputs.replacement in str(message.params.get("content")):
        problem = "this file has secrets that were hidden from you, and writing it would lose them"
        raise RequestError(-32602, problem)


def _text_of(message: Message) -> str | None:
    """If it is a streamed piece of text."""
    match message.method, message.params.get("update"):
        case "session/update", {
            "sessionUpdate": str(kind),
            "content": {"type": "text", "text": str(text)},
        } if kind.endswith("_chunk"):
            return text
    return None


def _saying(message: Message, text: str) -> Message:
    update = message.params["update"]
    content = update["content"] | {"text": text}
    return message.with_params(update=update | {"content": content})


async def _chunk(ctx: Context[Inputs], message: Message, next: Next) -> Outcome:
    finder, update = ctx.inputs.finder, message.params["update"]
    streams = ctx.state.setdefault("streams", {})
    key = update["sessionUpdate"], str(update.get("messageId"))
    await _flush(ctx, shorter_than=_SHORTEST, but=key)
    stream = streams[key][0] if key in streams else Stream(finder)
    streams[key] = stream, (shell := _hidden(finder, _saying(message, "")))
    piece = update["content"]["text"]
    if (shown := stream.add(piece)) or not piece:
        await next(_saying(shell, shown))
    return None


async def _flush(
    ctx: Context[Inputs], *, shorter_than: float = float("inf"), but: Any = None
) -> None:
    for key, (stream, shell) in list(ctx.state.get("streams", {}).items()):
        if key != but and 0 < len(stream.held) < shorter_than:
            await ctx.notify(_saying(shell, stream.flush()))


async def _end_turn(ctx: Context[Inputs], message: Message) -> None:
    if message.method in _TURNS:
        await _flush(ctx)
        ctx.state.pop("streams", None)
