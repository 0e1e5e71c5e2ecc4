"""Updates a turn's saved messages, and sanitizes what goes into them.

They are sent again with every later request, so one bad value would fail them all.
"""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai.exceptions import ApprovalRequired
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    is_multi_modal_content,
)
from pydantic_core import to_jsonable_python

from ...values.documents import map_texts
from ..session_state import Outcome, PendingApproval, Turn

CUT_SHORT = "This call was interrupted. It may or may not have taken effect."
_SURROGATE_PAIR = re.compile(r"[\ud800-\udbff][\udc00-\udfff]")
_NOT_MADE = "This call was not made, since the response that held it was cut short."
_NOT_APPROVED = "This call was interrupted while it waited for approval."


def open_calls(turn: Turn) -> list[ToolCallPart]:
    """The calls whose results are not in the messages yet."""
    last = turn.messages[-1]
    return last.tool_calls if isinstance(last, ModelResponse) else []


def is_final(response: ModelResponse) -> bool:
    """Whether it ends its turn. One that was cut short may hold half of a call."""
    cut = response.finish_reason in ("length", "content_filter", "error")
    return cut or not response.tool_calls


def add_results(turn: Turn, results: ModelRequest) -> None:
    turn.messages.append(results)
    for scratch in turn.results, turn.waiting, turn.decisions, turn.delegations:
        scratch.clear()
    turn.started.clear()


def close(turn: Turn, outcome: Outcome) -> None:
    """Ends a turn. Each open call gets a result, since providers refuse one without."""
    if calls := open_calls(turn):
        parts = [turn.results.get(c.tool_call_id) or _unended(turn, c) for c in calls]
        add_results(turn, ModelRequest(parts))
    turn.outcome = outcome


def _unended(turn: Turn, call: ToolCallPart) -> ToolReturnPart:
    id = call.tool_call_id
    unasked = any(a.id not in turn.decisions for a in turn.waiting.get(id, ()))
    text = _NOT_APPROVED if unasked else CUT_SHORT
    if isinstance(last := turn.messages[-1], ModelResponse) and is_final(last):
        text = _NOT_MADE
    return ToolReturnPart(call.tool_name, text, id, outcome="interrupted")


def decision(turn: Turn, call_id: str, tool: str, text: str) -> bool:
    """The person's answer. Until there is one, this suspends the call."""
    fresh = PendingApproval(uuid.uuid4().hex, tool, text)
    [pending] = turn.waiting.setdefault(call_id, [fresh])
    if pending.id not in turn.decisions:
        raise ApprovalRequired
    return turn.decisions[pending.id]


def undecided(turn: Turn | None) -> list[PendingApproval]:
    if turn is None:
        return []
    waiting = (
        a
        for call, each in turn.waiting.items()
        if call not in turn.results
        for a in each
    )
    return [approval for approval in waiting if approval.id not in turn.decisions]


def answer(turn: Turn) -> str:
    """The text of the turn's last response."""
    responses = (m for m in reversed(turn.messages) if isinstance(m, ModelResponse))
    return next((response.text or "" for response in responses), "")


def sanitize_text(value: str) -> str:
    """Joins surrogate pairs, and escapes lone surrogates, which UTF-8 cannot hold."""
    if value.isascii():
        return value
    paired = _SURROGATE_PAIR.sub(_joined, value)
    return paired.encode(errors="backslashreplace").decode()


def _joined(pair: re.Match[str]) -> str:
    """The character whose two halves came in different chunks of a stream."""
    high, low = map(ord, pair[0])
    return chr(0x10000 + (high - 0xD800) * 0x400 + low - 0xDC00)


def counts(turn: Turn) -> tuple[int, int, int, int]:
    """Its steps and tokens, in the order of `TurnFinish`."""
    return turn.steps, turn.input_tokens, turn.output_tokens, turn.cached_tokens


def sanitize_response(
    given: ModelResponse, hide: Callable[[str], str]
) -> ModelResponse:
    """Hides secrets, escapes bad text, and replaces missing or repeated call ids."""
    parts, taken = list(given.parts), {""}
    for index, part in enumerate(parts):
        if isinstance(part, TextPart | ThinkingPart):
            parts[index] = replace(part, content=sanitize_text(hide(part.content)))
        elif isinstance(part, ToolCallPart):
            id = sanitize_text(part.tool_call_id)
            taken.add(id := f"call_{uuid.uuid4().hex}" if id in taken else id)
            clean = _encodable({"tool_name": part.tool_name, "args": part.args})
            parts[index] = replace(part, tool_call_id=id, **clean)
    return replace(given, parts=parts)


def sanitize_result(call: ToolCallPart, given: ToolReturn[Any]) -> ToolReturnPart:
    """A copy that can be saved, and that the tool cannot change later."""
    value, extra = given.return_value, given.content
    if extra:  # Apart from the result, it would be lost if the turn were resumed.
        first = value if isinstance(value, list) else [value]
        value = [*first, *([extra] if isinstance(extra, str) else extra)]
    if isinstance(value, list):
        value = [v if is_multi_modal_content(v) else _plain(v) for v in value]
    elif not is_multi_modal_content(value):
        value = _plain(value)
    return ToolReturnPart(
        call.tool_name, value, call.tool_call_id, metadata=_plain(given.metadata)
    )


def _plain(value: Any) -> Any:
    return _encodable(
        to_jsonable_python(_encodable(value), bytes_mode="base64", inf_nan_mode="null")
    )


def _encodable(value: Any) -> Any:
    return map_texts(value, sanitize_text)
