"""Repairs what providers refuse in a conversation, in the copy of it that is sent.

A message is sent again with every later request, so one bad part would fail them all.
Since the saved messages are not changed, this also mends sessions that hold one already.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

from pydantic_ai.messages import (
    BinaryContent,
    DocumentMediaType,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    is_multi_modal_content,
)

from ...values.documents import plain_loads

_NO_OUTPUT = "[The tool gave no output.]"
_NO_RESULT = "This call has no result. It may or may not have taken effect."
# Anthropic's limit of 5 MB is on the base64.
_MAX_IMAGE_BYTES = 5 * 1024 * 1024 * 3 // 4
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.S),
}
_DOCUMENTS = get_args(DocumentMediaType)
_TEXT = re.compile(r"text/.*|application/(.*\+|x-)?(json|xml|yaml|toml)")


def repaired(messages: Sequence[ModelMessage]) -> list[ModelMessage]:
    """One turn's messages: each call has JSON arguments and a result, and none is blank."""
    fixed: list[ModelMessage] = []
    for index, message in enumerate(messages):
        parts = [_part(part) for part in message.parts if not _is_blank(part)]
        if parts:
            fixed.append(_with(message, parts))
        if isinstance(message, ModelResponse) and message.tool_calls:
            following = (p for it in messages[index + 1 : index + 2] for p in it.parts)
            answered = {getattr(part, "tool_call_id", None) for part in following}
            if missing := [
                ToolReturnPart(c.tool_name, _NO_RESULT, c.tool_call_id)
                for c in message.tool_calls
                if c.tool_call_id not in answered
            ]:
                fixed.append(ModelRequest(missing))
    return fixed


def calls_with_files(messages: Iterable[ModelMessage]) -> set[str]:
    """The ids of the calls whose results hold files."""
    parts = (part for message in messages for part in message.parts)
    return {p.tool_call_id for p in parts if isinstance(p, ToolReturnPart) and p.files}


def without_files(
    messages: Iterable[ModelMessage], calls: Container[str]
) -> list[ModelMessage]:
    """With a note in place of each file that one of these calls gave."""

    def plain(part: Any) -> Any:
        chosen = isinstance(part, ToolReturnPart) and part.tool_call_id in calls
        if not (chosen and part.files):
            return part
        items = [_note(it) if is_multi_modal_content(it) else it for it in _items(part)]
        return replace(part, content=items[0] if len(items) == 1 else items)

    return [_with(it, [plain(part) for part in it.parts]) for it in messages]


def _with(message: Any, parts: list[Any]) -> Any:
    same = list(map(id, parts)) == list(map(id, message.parts))
    return message if same else replace(message, parts=parts)


def _is_blank(part: object) -> bool:
    return isinstance(part, TextPart) and not part.content.strip()


def _part(part: Any) -> Any:
    if isinstance(part, ToolCallPart) and isinstance(part.args, str):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(plain_loads(part.args), dict):
                return part
        return replace(part, args={"INVALID_JSON": part.args} if part.args else {})
    if not isinstance(part, ToolReturnPart):
        return part
    if part.content is None or _is_empty(part.content):
        return replace(part, content=_NO_OUTPUT)
    if not part.files:
        # A list's items may be sent as blocks of their own, and a blank block is refused.
        blank = part.content == [] or any(map(_is_empty, _items(part)))
        text = part.model_response_str(wrap_if_error=False) if blank else ""
        return replace(part, content=text or "[]") if blank else part
    items = [_file(it) if isinstance(it, BinaryContent) else it for it in _items(part)]
    items = [item for item in items if not _is_empty(item)]
    return replace(part, content=items[0] if len(items) == 1 else items)


def _is_empty(item: object) -> bool:
    return isinstance(item, str) and not item.strip()


def _items(part: ToolReturnPart) -> list[Any]:
    return part.content if isinstance(part.content, list) else [part.content]


def is_text(file: BinaryContent) -> bool:
    return bool(_TEXT.fullmatch(_media_type(file)))


def _media_type(file: BinaryContent) -> str:
    return file.media_type.partition(";")[0].strip().lower()


def _file(file: BinaryContent) -> BinaryContent | str:
    """The file as it can be sent. pydantic-ai replaces a kind that one model lacks."""
    kind = _media_type(file)
    if not file.data:
        return _note(file)
    if is_text(file):  # As text it is measured, and can be shortened.
        return file.data.decode(errors="replace").strip() or _note(file)
    if file.is_image:
        if len(file.data) > _MAX_IMAGE_BYTES:
            return _note(file)
        real = next((k for k, it in _SIGNATURES.items() if it.match(file.data)), kind)
        return (
            file
            if real == file.media_type
            else BinaryContent(file.data, media_type=real)
        )
    return file if kind in _DOCUMENTS or file.is_audio or file.is_video else _note(file)


def _note(file: Any) -> str:
    what = getattr(file, "url", "")
    if isinstance(file, BinaryContent):
        what = f"{file.media_type}, {len(file.data):,} bytes"
    return f"[A file ({what}) is left out, since the model cannot take it.]"
