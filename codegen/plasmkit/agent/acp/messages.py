"""Converts between a session's events, approvals and prompts and ACP's JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic_ai.messages import TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

from ...plugs import RequestError
from ...plugs.builtin.redactor import ENDS_TEXT
from .. import events
from ..loop.dispatch import format_call, result_event
from ..session_state import Outcome, PendingApproval, Turn, title_from

Json = dict[str, Any]

_STOPS: dict[Outcome | None, str] = {
    "aborted": "cancelled",
    "step-limit": "max_turn_requests",
    "length": "max_tokens",
    "filtered": "refusal",
}
_KINDS = {
    "discover_capabilities": "search",
    "plasm_context": "read",
    "plasm": "read",
    "plasm_run": "execute",
}
_OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


def block(text: str) -> Json:
    return {"type": "text", "text": text}


def prompt_text(blocks: object) -> str:
    """Raises `RequestError` for what is not text, a link or an embedded text file."""
    text = ""
    for each in blocks if isinstance(blocks, list) else ():
        match each:
            case {"type": "text", "text": str(piece)}:
                text += piece
            case {"type": "resource_link", "uri": str(uri)}:
                text += f"[{each.get('name', uri)}]({uri})"
            case {"resource": {"uri": str(uri), "text": str(piece)}}:
                text += f"\n\n{uri}:\n{piece}\n\n"
            case _:
                raise RequestError(-32602, "this agent takes only text in a prompt")
    if not text.strip():
        raise RequestError(-32602, "a prompt needs some text")
    return text


def stop_reason(outcome: Outcome | None) -> Json:
    return {"stopReason": _STOPS.get(outcome, "end_turn")}


def outcome_of(result: object) -> Outcome:
    """The outcome of a prompt that a plug answered, from its stop reason."""
    reason = result.get("stopReason") if isinstance(result, dict) else None
    return next((o for o, stop in _STOPS.items() if o and stop == reason), "ok")


def title_of(blocks: object, written: str) -> str:
    """A title from the block most like what the person wrote, so not from a preamble."""
    words = set(written.split())
    texts = [each.get("text") for each in blocks] if isinstance(blocks, list) else []
    split = [text.split() for text in reversed(texts) if isinstance(text, str)]
    best = max(
        split, key=lambda s: len(words & {*s}) / (len(words | {*s}) or 1), default=[]
    )
    return title_from(" ".join(best))


def call_id(turn_id: str, id: str) -> str:
    """A tool call's id within the session. A model may reuse its own in a later turn."""
    return f"{turn_id}-{id}"


def chunk(speaker: str, text: str) -> Json:
    return {"sessionUpdate": f"{speaker}_chunk", "content": block(text)}


def update_of(log: events.LogMessage) -> Json | None:
    match log:
        case events.TextDelta():
            return chunk("agent_message", log.content)
        case events.Reasoning():
            return chunk("agent_thought", log.content)
        case events.ToolCall():
            return {
                "sessionUpdate": "tool_call",
                "toolCallId": call_id(log.turn_id, log.call_id),
                **_described(log.tool),
                "status": "pending",
                "rawInput": dict(log.arguments),
                "_meta": {ENDS_TEXT: True},
            }
        case events.ToolResult():
            return {
                "sessionUpdate": "tool_call_update",
                "toolCallId": call_id(log.turn_id, log.call_id),
                "status": "completed" if log.kind == "tool-result" else "failed",
                "content": _content(log.content),
            }
    return None


def replay(turn: Turn) -> Iterator[Json]:
    """The updates that tell of a turn that is over."""
    calls: dict[str, ToolCallPart] = {}
    for part in (part for message in turn.messages for part in message.parts):
        log: events.LogMessage | None = None
        if isinstance(part, UserPromptPart):
            yield chunk("user_message", str(part.content))
        elif isinstance(part, TextPart):
            log = events.TextDelta(turn.id, part.content)
        elif isinstance(part, ToolCallPart):
            calls[id := part.tool_call_id] = part
            arguments = part.args_as_dict()
            log = events.ToolCall(
                turn.id, format_call(part), id, part.tool_name, arguments
            )
        elif isinstance(part, ToolReturnPart) and part.tool_call_id in calls:
            log = result_event(turn, calls[part.tool_call_id], part)
        if log is not None and (update := update_of(log)) is not None:
            yield update


def permission_request(session_id: str, turn: Turn, approval: PendingApproval) -> Json:
    [id] = (id for id, waiting in turn.waiting.items() if approval in waiting)
    call = {"toolCallId": call_id(turn.id, id), **_described(approval.tool)}
    return {
        "sessionId": session_id,
        "toolCall": call | {"content": _content(approval.text)},
        "options": [dict(option) for option in _OPTIONS],
    }


def choice(result: object) -> bool | None:
    """Whether a call was allowed. None if no option was chosen."""
    match result:
        case {"outcome": {"outcome": "selected", "optionId": chosen}}:
            return bool(chosen == "allow")
    return None


def text_in(call: object) -> str:
    """The text of a tool call's `content`."""
    content = call.get("content") if isinstance(call, dict) else None
    pieces = []
    for each in content if isinstance(content, list) else ():
        match each:
            case {"content": {"text": str(text)}}:
                pieces.append(text)
    return "\n".join(pieces)


def _described(tool: str) -> Json:
    return {"name": tool, "title": tool, "kind": _KINDS.get(tool, "other")}


def _content(text: str) -> list[Json]:
    return [{"type": "content", "content": block(text)}]
