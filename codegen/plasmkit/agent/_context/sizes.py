"""How much room messages take, in characters."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic_ai.messages import (
    BaseToolCallPart,
    BaseToolReturnPart,
    ModelMessage,
    ModelRequestPart,
    ModelResponsePart,
    TextContent,
)

CHARACTERS_PER_TOKEN = 4
# What a provider puts around each part: a role, an id, punctuation.
FRAMING = 16
# About what a provider charges for a large image.
_FILE = 1500 * CHARACTERS_PER_TOKEN


def text_of(part: ModelRequestPart | ModelResponsePart) -> str:
    """What a model reads in a part, files aside."""
    if isinstance(part, BaseToolCallPart):
        return part.args_as_json_str()
    if isinstance(part, BaseToolReturnPart):
        return part.model_response_str(wrap_if_error=False)
    content = getattr(part, "content", None)
    if isinstance(content, list | tuple):
        items = (it.content if isinstance(it, TextContent) else it for it in content)
        return "\n".join(item for item in items if isinstance(item, str))
    return content if isinstance(content, str) else ""


def part_size(part: ModelRequestPart | ModelResponsePart) -> int:
    if isinstance(part, BaseToolReturnPart):
        return FRAMING + len(part.model_response_str()) + _FILE * len(part.files)
    name = part.tool_name if isinstance(part, BaseToolCallPart) else ""
    return FRAMING + len(name) + len(text_of(part))


def size(messages: Iterable[ModelMessage]) -> int:
    return sum(part_size(part) for message in messages for part in message.parts)
