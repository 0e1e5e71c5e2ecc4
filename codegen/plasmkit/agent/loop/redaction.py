"""Keeps secrets out of a session: its messages, tool calls, streamed text and logs."""

from __future__ import annotations

import json
import logging
import traceback
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from ...runtime.http.redaction import MASK
from ...runtime.secret_references import REFERENCE
from ...runtime.secret_search import RedactingStream
from ...tools.redaction import KnownSecrets
from ...values.documents import map_texts, plain_loads
from ..context.repair import is_text
from ..session_state import SessionState, Summary

_LOGGERS = (
    "httpx2",
    "plasmkit",
    *(f"plasmkit.{name}" for name in ("agent", "archives", "host", "plugs", "tools")),
)
_WITH_CONTENT = (
    UserPromptPart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolReturnPart,
)


@dataclass(frozen=True)
class Redaction:
    """Hides secrets from a session's model, and stops it from overwriting them."""

    secrets: KnownSecrets
    state: SessionState

    def hide_in(self, data: Any, *, masked: bool = False) -> Any:
        """A message or a tool's result, as the model and the record get it.

        `masked` says that a plug or the toolbox may have hidden secrets in it already.
        """
        hidden = _in_files(self.secrets.hide_in(data, numbers=True), self.secrets.hide)
        self.state.redacted |= hidden != data or bool(masked and self._mark_in(data))
        return hidden

    def hide_in_text(self, text: str) -> str:
        """A message or instructions, which a redactor may have been through already."""
        return str(self.hide_in(text, masked=bool(self.secrets.finders)))

    def hide_in_response(self, response: ModelResponse) -> ModelResponse:
        """A call whose arguments held a secret then holds the mark, and is refused."""
        return replace(
            response, parts=[self.hide_in_part(each) for each in response.parts]
        )

    def hide_in_history(self) -> None:
        """What was saved before a redactor knew its secrets must not be sent again."""
        for turn in self.state.turns:
            for message in turn.messages:
                message.parts = [self.hide_in_part(part) for part in message.parts]
        self._hide_in_summaries(self.state.summaries)

    def check(self, call: ToolCallPart) -> None:
        """A model that writes back what it read would put the mark in a secret's place."""
        if not self.state.redacted:
            return
        if mark := self._mark_in(map_texts(call.args_as_dict(), self.secrets.reveal)):
            raise ToolFailed(
                f"This call was not made: {mark} stands for a secret that is hidden from"
                " you, and would replace it. Change only the text around it."
            )

    def hide_in_part(self, part: Any) -> Any:
        hidden = changed_part(part, self.hide_in)
        # A provider refuses every request in which a signed thought was changed.
        if isinstance(part, ThinkingPart) and part.content not in (
            hidden.content,
            self.secrets.reveal(hidden.content),
        ):
            return replace(hidden, signature=None)
        return hidden

    def _hide_in_summaries(self, summaries: list[Summary]) -> None:
        for summary in summaries:
            summary.text = self.hide_in(summary.text)
            self._hide_in_summaries(summary.parts)

    def _mark_in(self, data: Any) -> str | None:
        marks = MASK, *(finder.replacement for finder in self.secrets.finders)
        found: list[str] = []

        def look(text: str) -> str:
            found.extend(mark for mark in marks if mark in text)
            found.extend(each[0] for each in REFERENCE.finditer(text))
            return text

        map_texts(data, look)
        return next(iter(found), None)


def changed_part(part: Any, change: Callable[[Any], Any]) -> Any:
    """A message's part, with `change` applied to its content or its arguments."""
    if isinstance(part, ToolCallPart):
        try:
            given = plain_loads(part.args) if isinstance(part.args, str) else part.args
        except (ValueError, RecursionError):
            given = part.args
        if (new := change(given)) != given:
            as_text = isinstance(part.args, str) and given is not part.args
            return replace(part, args=json.dumps(new) if as_text else new)
    elif isinstance(part, _WITH_CONTENT):
        return replace(part, content=change(part.content))
    return part


def _in_files(item: Any, change: Callable[[str], str]) -> Any:
    """Applies `change` to a text file, or to those in a list. A model gets them as text."""
    if isinstance(item, list):
        return [_in_files(each, change) for each in item]
    if not (isinstance(item, BinaryContent) and is_text(item)):
        return item
    text = item.data.decode(errors="surrogateescape")
    if (new := change(text)) == text:
        return item
    data = new.encode(errors="surrogateescape")
    return BinaryContent(data, media_type=item.media_type)


class RevealingModel(WrapperModel):
    """Sends a model the secrets that references stand for.

    It works on copies, below the agent's hooks and traces, so nothing else sees them.
    """

    def __init__(self, wrapped: Model, secrets: KnownSecrets) -> None:
        super().__init__(wrapped)
        self._secrets = secrets

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        parameters = self._parameters(model_request_parameters)
        sent = list(map(self._message, messages))
        return await super().request(sent, model_settings, parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: Any = None,
    ) -> AsyncIterator[StreamedResponse]:
        parameters = self._parameters(model_request_parameters)
        sent = list(map(self._message, messages))
        async with super().request_stream(
            sent, model_settings, parameters, run_context
        ) as stream:
            yield stream

    def _message(self, message: ModelMessage) -> ModelMessage:
        parts = list(map(self._part, message.parts))
        if isinstance(message, ModelRequest):
            instructions = self._reveal(message.instructions)
            return replace(message, parts=parts, instructions=instructions)
        return replace(message, parts=parts)

    def _part(self, part: Any) -> Any:
        if isinstance(part, ThinkingPart) and self._secrets.has_lost(part.content):
            part = replace(part, signature=None)
        return changed_part(part, self._reveal)

    def _parameters(self, given: ModelRequestParameters) -> ModelRequestParameters:
        tools = [
            replace(
                tool,
                description=self._reveal(tool.description),
                parameters_json_schema=self._reveal(tool.parameters_json_schema),
            )
            for tool in given.function_tools
        ]
        parts = given.instruction_parts and [
            replace(part, content=self._reveal(part.content))
            for part in given.instruction_parts
        ]
        return replace(given, function_tools=tools, instruction_parts=parts)

    def _reveal(self, data: Any) -> Any:
        return _in_files(self._secrets.reveal_in(data), self._secrets.reveal)


class StreamRedaction:
    """Hides secrets in a response's streams, holding back what may be the start of one.

    Each method gives the pieces to show now, with their kinds. If a response is cut
    short, what is held is never shown.
    """

    def __init__(self, secrets: KnownSecrets) -> None:
        self._secrets = secrets
        self._streams: dict[str, list[RedactingStream]] = {}

    def add(self, kind: str, piece: str) -> list[tuple[str, str]]:
        # Text follows the thought, so it must not overtake the thought's end.
        shown = self._pass("thought", "", last=True) if kind == "text" else []
        if kind not in self._streams:
            self._streams[kind] = [*map(RedactingStream, self._secrets.all_finders())]
        return shown + self._pass(kind, piece, last=False)

    def end(self) -> list[tuple[str, str]]:
        rest = [
            each for kind in self._streams for each in self._pass(kind, "", last=True)
        ]
        self._streams.clear()
        return rest

    def _pass(self, kind: str, piece: str, *, last: bool) -> list[tuple[str, str]]:
        for stream in self._streams.get(kind, ()):
            piece = stream.add(piece) if piece else ""
            piece += stream.flush() if last and stream.held else ""
        return [(kind, piece)] if piece else []


@contextmanager
def redacting_logs(secrets: KnownSecrets, plugs: Iterable[str]) -> Iterator[None]:
    """Hides secrets in our logs and those of the named plugs, tracebacks included."""

    def redact(record: logging.LogRecord) -> bool:
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # A handler reports a malformed call.
            return True
        if record.exc_info and (error := record.exc_info[1]):
            text += "\n" + "".join(traceback.format_exception(error)).rstrip()
        if (hidden := secrets.hide(text)) != text:
            record.msg, record.args, record.exc_info = hidden, (), None
        return True

    names = *_LOGGERS, *(f"plasmkit.plugs.{name}" for name in plugs)
    for name in names:
        logging.getLogger(name).addFilter(redact)
    try:
        yield
    finally:
        for name in names:
            logging.getLogger(name).removeFilter(redact)
