"""Converts a session's events to the JSON frames of the HTTP stream."""

from __future__ import annotations

import time
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..agent.events import LogMessage, TurnFinish
    from ..agent.session_state import Turn

Frame = dict[str, Any]
"""An event of a session's stream."""

DETAIL = frozenset(
    {"turn:text", "tool:call", "tool:result", "turn:resume", "approval:decided"}
)
"""The types that a stream has only on request."""
_REFS = ("logical_session_ref", "plan_commit_ref", "run_id")


def frame(type: str, **members: Any) -> Frame:
    return {"type": type, "at": timestamp(time.time()), **members}


def decided(approval: str, approved: bool, by: str) -> Frame:
    return frame("approval:decided", approvalId=approval, approved=approved, by=by)


def usage(turn: Turn | TurnFinish | None) -> dict[str, int]:
    read, written = (turn.input_tokens, turn.output_tokens) if turn else (0, 0)
    return {
        "inputTokens": read,
        "outputTokens": written,
        "totalTokens": read + written,
        "cachedTokens": turn.cached_tokens if turn else 0,
    }


def result_of(
    turn: Turn | None, text: str, closing: list[LogMessage]
) -> dict[str, Any]:
    """What a caller who waited is told. It has a `message` if the turn failed."""
    result: dict[str, Any] = {"text": text, "steps": turn.steps if turn else 0}
    result |= {"outcome": None, "usage": usage(turn), "approvals": []}
    for log in closing:
        if log.kind == "approval-request":
            result["approvals"].append(asdict(log.approval))
        elif log.kind == "error":
            result["message"] = log.content
        elif log.kind == "turn-finish":
            result["outcome"] = log.outcome
    return result


def frame_of(log: LogMessage) -> list[Frame]:
    text = log.content
    match log.kind:
        case "turn-start":
            return [frame("turn:start", message=text, turnId=log.turn_id)]
        case "text-delta":
            return [frame("turn:text", text=text)]
        case "tool-call":
            call = {"callId": log.call_id, "tool": log.tool}
            return [frame("tool:call", **call, arguments=log.arguments)]
        case "tool-result" | "tool-error":
            call = {"callId": log.call_id, "tool": log.tool}
            frames = [
                frame("tool:result", **call, ok=log.kind == "tool-result", text=text)
            ]
            if refs := {name: log.facts[name] for name in _REFS if name in log.facts}:
                frames[0]["refs"] = refs
            if catalog := log.facts.get("authorization_catalog"):
                url = log.facts.get("authorization_url")
                frames.append(frame("authorization.required", catalog=catalog, url=url))
            return frames
        case "step-finish":
            reason = {
                "tool_call": "tool-calls",
                "content_filter": "content-filter",
            }.get(log.finish_reason, log.finish_reason)
            return [
                frame(
                    "turn:step",
                    toolsUsed=list(log.tools),
                    text=text,
                    finishReason=reason,
                )
            ]
        case "approval-request":
            id, tool = log.approval.id, log.approval.tool
            return [frame("approval:required", approvalId=id, tool=tool, text=text)]
        case "approval-decision":
            # Not its text, which the plugs nearer the person have not seen.
            about = {"tool": log.approval.tool, "plug": log.by}
            return [decided(log.approval.id, log.approved, "plug") | about]
        case "error":
            return [frame("turn:error", message=text)]
        case "turn-finish" if log.outcome != "error":
            return [
                frame(
                    "turn:finish",
                    text=text,
                    steps=log.steps,
                    usage=usage(log),
                    outcome=log.outcome,
                )
            ]
    return []


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
