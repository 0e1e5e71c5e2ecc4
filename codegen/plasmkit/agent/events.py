"""The events that `Session.run` yields. Match on `kind`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from .session_state import Outcome, PendingApproval


@dataclass(frozen=True)
class _TurnEvent:
    turn_id: str
    content: str


@dataclass(frozen=True)
class TurnStart(_TurnEvent):
    """`content` is the user's message."""

    kind: Literal["turn-start"] = field(default="turn-start", init=False)


@dataclass(frozen=True)
class TextDelta(_TurnEvent):
    kind: Literal["text-delta"] = field(default="text-delta", init=False)


@dataclass(frozen=True)
class Reasoning(_TurnEvent):
    kind: Literal["reasoning"] = field(default="reasoning", init=False)


@dataclass(frozen=True)
class ToolCall(_TurnEvent):
    """`content` is the call, written out."""

    call_id: str
    tool: str
    arguments: Mapping[str, Any]
    kind: Literal["tool-call"] = field(default="tool-call", init=False)


@dataclass(frozen=True)
class ToolResult(_TurnEvent):
    """`facts` are those of a catalog tool's result."""

    call_id: str
    tool: str
    arguments: Mapping[str, Any]
    facts: Mapping[str, str]
    kind: Literal["tool-result", "tool-error"]


@dataclass(frozen=True)
class ApprovalRequest(_TurnEvent):
    """The turn stays open until the person decides and the session is run again."""

    approval: PendingApproval
    kind: Literal["approval-request"] = field(default="approval-request", init=False)


@dataclass(frozen=True)
class ApprovalDecision(_TurnEvent):
    """The plug called `by` answered an approval in the person's place."""

    approval: PendingApproval
    approved: bool
    by: str
    kind: Literal["approval-decision"] = field(default="approval-decision", init=False)


@dataclass(frozen=True)
class StepFinish(_TurnEvent):
    """One response of the model, whose text is `content`, and the tools that it called."""

    tools: tuple[str, ...]
    finish_reason: str
    kind: Literal["step-finish"] = field(default="step-finish", init=False)


@dataclass(frozen=True)
class TurnFinish(_TurnEvent):
    """`content` is the answer."""

    outcome: Outcome
    steps: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    kind: Literal["turn-finish"] = field(default="turn-finish", init=False)


@dataclass(frozen=True)
class Failure(_TurnEvent):
    kind: Literal["error"] = field(default="error", init=False)


@dataclass(frozen=True)
class ContextThrash(_TurnEvent):
    """The context was sent over its budget, or fits it only with turns left out."""

    kind: Literal["context-thrash"] = field(default="context-thrash", init=False)


LogMessage: TypeAlias = (
    TurnStart
    | TextDelta
    | Reasoning
    | ToolCall
    | ToolResult
    | ApprovalRequest
    | ApprovalDecision
    | StepFinish
    | TurnFinish
    | Failure
    | ContextThrash
)
Sink: TypeAlias = Callable[[LogMessage], Awaitable[None]]
