"""Hides secrets in every message, also one that is split across streamed chunks."""

from __future__ import annotations

import json
import os
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import quote, quote_plus

import acp
import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ...runtime.secret_references import CUT_REFERENCE, REFERENCE, SecretVault
from ...runtime.secret_search import RedactingStream, SecretFinder
from ..plug import (
    SIGN_IN_METHODS,
    Context,
    Message,
    Next,
    Outcome,
    RequestError,
    define_plug,
)

_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-Fa-f]{2}))"
"""Not in the middle of a word, though an escape such as `%20` or a written `\\n` may come before."""
KNOWN_PATTERNS = (
    _START + r"sk-[A-Za-z0-9_-]{20,}",
    _START + r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    _START + r"gh[pousr]_[A-Za-z0-9]{30,}",
    _START + r"github_pat_\w{30,}",
    _START + r"glpat-[\w-]{20,}",
    _START + r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    _START + r"AIza[\w-]{35}",
    _START + r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]+",
    # Its body is bounded, so that a mere mention of the first line does not swallow the rest.
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w\s+/=:,\\]|-(?!-)){0,16000}+"
    r"(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
)
_IDS = ("sessionId", "toolCallId", "optionId", "messageId", "terminalId")
_FREE_FORM = ("rawInput", "rawOutput", "_meta")


def _hide_in(finder: SecretFinder, value: Any, ids: tuple[str, ...] = _IDS) -> Any:
    """A copy of some JSON. Encoded pictures and sound are left alone, and so are the
    protocol's `ids`, which a pattern for random text could match."""
    if isinstance(value, str):
        return finder.hide(value)
    if isinstance(value, dict):
        is_media = value.get("type") in ("image", "audio") and "mimeType" in value
        return {
            _hide_in(finder, key): (
                each
                if isinstance(each, str)
                and (key in ids or (is_media and key == "data"))
                else _hide_in(finder, each, () if key in _FREE_FORM else ids)
            )
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [_hide_in(finder, each, ids) for each in value]
    return value


_MIN_SECRET_LENGTH = 4
"""A shorter secret would be found in the protocol's own words. Likewise, less held text than
this is more likely a word's end than a secret's start, and is not worth delaying."""
_TURNS = ("session/prompt", "session/load", "session/resume")
ENDS_TEXT = "plasmkit/endsText"
"""In an update's `_meta`: no later chunk continues the text that came before it."""
_Key = tuple[str, str]
"""A stream's kind of update, and its message's id."""


def _is_set(name: str) -> str:
    if len(os.environ.get(name, "").strip()) < _MIN_SECRET_LENGTH:
        # Not named, since a secret may have been written in place of its variable.
        problem = (
            f"this variable is not set, or has under {_MIN_SECRET_LENGTH} characters"
        )
        raise ValueError(problem)
    return name


def _compiles(pattern: str) -> str:
    try:
        SecretFinder((), [pattern], "")
        if regex.fullmatch(pattern, ""):
            raise ValueError("this pattern matches empty text")
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


class Inputs(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    env: list[Annotated[str, AfterValidator(_is_set)]] = []
    secrets: list[Annotated[str, Field(min_length=_MIN_SECRET_LENGTH)]] = Field(
        [], repr=False
    )
    patterns: list[Annotated[str, AfterValidator(_compiles)]] = []
    known: bool = True
    replacement: str = "[REDACTED]"
    direction: Literal["both", "to_agent", "to_client"] = "both"

    @model_validator(mode="before")
    @classmethod
    def _has_no_stray_secret(cls, given: Any) -> Any:
        """In `{secrets: a, b}`, b is a key, and an unknown key would be quoted."""
        if isinstance(given, dict) and any(
            value is None and key not in cls.model_fields
            for key, value in given.items()
        ):
            raise ValueError("a key has no value; a list is written as [a, b]")
        return given

    @cached_property
    def finder(self) -> SecretFinder:
        """For messages. A project's agent sends a reference in place of what it may use."""
        linear = self._known()
        if self.direction == "to_client":
            linear += REFERENCE.pattern, CUT_REFERENCE.pattern
        return SecretFinder(
            self._literals(), self.patterns, self.replacement, linear=linear
        )

    def inner_finder(self, replacement: str, spared: str) -> SecretFinder:
        """For use inside a project's agent, which gets back what only the client may not see."""
        literals = self._literals()
        vault = SecretVault(literals) if self.direction == "to_client" else None
        spared = f"{spared}|{REFERENCE.pattern}"
        return SecretFinder(
            literals, self.patterns, replacement, spared, self._known(), vault
        )

    def _literals(self) -> list[str]:
        secrets = [*self.secrets, *(os.environ[name].strip() for name in self.env)]
        return sorted({form for secret in secrets for form in _spellings(secret)})

    def _known(self) -> tuple[str, ...]:
        return KNOWN_PATTERNS if self.known else ()


def _spellings(secret: str) -> set[str]:
    """As it is, and as a URL and JSON write it."""
    data = secret.encode(errors="surrogatepass")
    escaped = (json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False))
    return {secret, quote(data, safe=""), quote_plus(data), *escaped}


@define_plug(name="redactor", inputs=Inputs)
async def plug(ctx: Context[Inputs], message: Message, next: Next) -> Outcome:
    finder, direction = ctx.inputs.finder, ctx.inputs.direction
    if direction in ("both", message.direction):
        if _text_of(message) is not None:
            return await _chunk(ctx, message, next)
        if _ends_text(message):
            await _end_text(ctx)
        elif message.direction == "to_client":
            await _flush(ctx)
        message = _hidden(finder, message)
    path = message.params.get("path")
    if message.method == "fs/write_text_file" and str(path) in _files(ctx):
        _refuse_to_lose_secrets(ctx, message)
    try:
        result = await next(message)
    except acp.RequestError as error:
        await _end_turn(ctx, message)
        if direction == message.direction:
            raise
        text, data = finder.hide(str(error)), _hide_in(finder, error.data, ())
        raise RequestError(error.code, text, data) from None
    await _end_turn(ctx, message)
    hidden: Outcome = (
        result if direction == message.direction else _hide_in(finder, result)
    )
    if message.method == "fs/read_text_file" and hidden != result:
        _files(ctx).add(str(path))
    return hidden


@plug.on_session_end
async def _send_the_rest(ctx: Context[Inputs]) -> None:
    await _end_text(ctx)


def _hidden(finder: SecretFinder, message: Message) -> Message:
    """What the client gives the agent to sign in with is meant for it."""
    if message.method in SIGN_IN_METHODS:
        return message
    kept = {k: v for k, v in message.params.items() if k == "mcpServers"}
    params = _hide_in(finder, message.params) | kept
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


def _ends_text(message: Message) -> bool:
    match message.params.get("update"):
        case {"_meta": dict(meta)}:
            return meta.get(ENDS_TEXT) is True
    return False


def _with_text(message: Message, text: str) -> Message:
    update = message.params["update"]
    content = update["content"] | {"text": text}
    return message.with_params(update=update | {"content": content})


async def _chunk(ctx: Context[Inputs], message: Message, next: Next) -> Outcome:
    finder, update = ctx.inputs.finder, message.params["update"]
    streams = ctx.state.setdefault("streams", {})
    key = update["sessionUpdate"], str(update.get("messageId"))
    await _end_text(ctx, [each for each in streams if _is_over(each, key)])
    await _flush(ctx, but=key)
    stream, shell = streams.get(key) or (RedactingStream(finder), None)
    if (empty := _with_text(message, "")) != shell:
        shell = _hidden(finder, empty)
    streams[key] = stream, shell
    piece = update["content"]["text"]
    if (shown := stream.add(piece)) or not piece:
        await next(_with_text(shell, shown))
    return None


def _is_over(earlier: _Key, now: _Key) -> bool:
    """A message ends when the next of its kind begins, or the other party speaks."""
    if earlier[0] == now[0]:
        return earlier != now
    return "user_message_chunk" in (earlier[0], now[0])


async def _flush(ctx: Context[Inputs], but: _Key | None = None) -> None:
    """Something else is about to pass, so text goes first unless it may give much away."""
    for key, (stream, shell) in list(ctx.state.get("streams", {}).items()):
        if key != but and stream.held and stream.exposed() < _MIN_SECRET_LENGTH:
            await _release(ctx, stream, shell)


async def _end_text(ctx: Context[Inputs], keys: list[_Key] | None = None) -> None:
    streams = ctx.state.get("streams", {})
    for key in list(streams) if keys is None else keys:
        if key in streams:
            await _release(ctx, *streams.pop(key))


async def _release(
    ctx: Context[Inputs], stream: RedactingStream, shell: Message
) -> None:
    if text := stream.flush():
        await ctx.notify(_with_text(shell, text))


async def _end_turn(ctx: Context[Inputs], message: Message) -> None:
    if message.method in _TURNS:
        await _end_text(ctx)
