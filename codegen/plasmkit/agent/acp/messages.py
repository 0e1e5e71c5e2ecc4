"""Converts between a session's events, approvals and prompts and ACP's JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from pydantic_ai.messages import TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

from ...plugs import RequestError
from ...plugs.builtin.redactor import ENDS_TEXT
from .. import events
from ..loop import record
from ..loop.dispatch import BUILT_IN, format_call, result_event
from ..session_state import Outcome, PendingApproval, Turn, title_from

Json = dict[str, Any]

_STOPS: dict[Outcome | None, str] = {
    "aborted": "cancelled",
    "step-limit": "max_turn_requests",
    "length": "max_tokens",
    "filtered": "refusal",
}
_TOOLS = {
    "search": ("discover_capabilities", "list_files", "search_files", "grep"),
    "read": (
        "plasm_context",
        "plasm",
        "read_file",
        "read_lines",
        "count_lines",
        "file_info",
    ),
    "execute": ("plasm_run",),
    "edit": (
        "write_file",
        "edit_file",
        "multi_edit",
        "replace_lines",
        "create_directory",
    ),
    "delete": ("delete_file",),
    "move": ("move_file",),
    "think": (*BUILT_IN, "get_current_time"),
}
_KINDS = {tool: kind for kind, tools in _TOOLS.items() for tool in tools}
OPTIONAL = "plasmkit/optional"
"""In a permission request's `_meta`: nobody need be asked, unless a plug objects."""
ALLOWED: Json = {"outcome": {"outcome": "selected", "optionId": "allow"}}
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


def describe_call(call: ToolCallPart, writes: bool) -> Json:
    """What a policy's rules look at. `writes` is whether it runs a plan that writes."""
    facts = _described(call.tool_name)
    if call.tool_name == "plasm_run" and not writes:
        facts["kind"] = "read"
    paths = [
        {"path": path}
        for name, given in call.args_as_dict().items()
        if name.lower().endswith(("path", "paths"))
        for path in (given if isinstance(given, list) else [given])
        if isinstance(path, str)
    ]
    return facts | {"locations": paths} if paths else facts


def permission_request(
    session_id: str,
    turn: Turn,
    approval: PendingApproval,
    optional: bool,
    reveal: Callable[[Json], Json],
) -> Json:
    id, facts = _waiting_call(turn, approval.id)
    # A policy judges the paths that the tool will get.
    facts = reveal(facts)
    facts |= {"toolCallId": call_id(turn.id, id), "content": _content(approval.text)}
    options = [dict(option) for option in _OPTIONS]
    params = {"sessionId": session_id, "toolCall": facts, "options": options}
    return params | {"_meta": {OPTIONAL: True}} if optional else params


def is_optional(params: Json) -> bool:
    meta = params.get("_meta")
    return isinstance(meta, dict) and meta.get(OPTIONAL) is True


def _waiting_call(turn: Turn, approval_id: str) -> tuple[str, Json]:
    """The id of the turn's call that waits, and what is asked about: maybe a sub-agent's."""
    [(id, approval)] = (
        (id, approval)
        for id, approvals in turn.waiting.items()
        for approval in approvals
        if approval.id == approval_id
    )
    if id in turn.delegations:
        return id, _waiting_call(turn.delegations[id].turns[-1], approval_id)[1]
    [call] = (call for call in record.open_calls(turn) if call.tool_call_id == id)
    return id, describe_call(call, writes=approval.text != format_call(call))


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
