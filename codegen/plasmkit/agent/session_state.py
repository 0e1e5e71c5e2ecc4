"""The data of a session, which is what gets saved: its turns, approvals and summaries.

The same data can be read as a tree. Its groups, messages and tool calls are derived from
the saved turns and summaries each time that they are asked for.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal, TypeAlias

from pydantic_ai.messages import (
    ModelMessage,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

Outcome: TypeAlias = Literal[
    "ok", "step-limit", "length", "filtered", "error", "empty", "aborted", "unknown"
]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class AgentConfig:
    """The settings of an agent that are saved. `default_model` is None for an object."""

    name: str
    description: str = ""
    system_prompt: str = ""
    default_model: str | None = None
    tools: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    sub_agents: list[str] = field(default_factory=list)
    max_steps: int = 10
    max_output_tokens: int | None = None
    confirm_writes: bool | None = None


@dataclass(frozen=True)
class PendingApproval:
    """A tool call that waits for a person. `text` says what it would do."""

    id: str
    tool: str
    text: str


@dataclass
class Prompt:
    """A user's message that has not had its turn yet."""

    text: str
    pinned: bool = False


class NodeType(StrEnum):
    SESSION = "session"
    TURN_GROUP = "turn_group"
    TURN = "turn"
    USER_MESSAGE = "user_message"
    AGENT_MESSAGE = "agent_message"
    THINKING = "thinking"
    TOOL_CALL = "tool_call"
    ERROR = "error"


class TreeNode:
    """A part of a conversation's tree."""

    @property
    def type(self) -> NodeType:
        raise NotImplementedError

    @property
    def children(self) -> Sequence[TreeNode]:
        return []

    def walk(self) -> Iterator[TreeNode]:
        """This node and all beneath it, in the order of the conversation."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Message(TreeNode):
    """What the user or the model said, what the model thought, or why a turn failed."""

    text: str
    _type: NodeType

    @property
    def type(self) -> NodeType:
        return self._type


@dataclass(frozen=True)
class ToolCall(TreeNode):
    """A call with its result. `result` is None while it is pending or waiting."""

    call_id: str
    tool: str
    arguments: Mapping[str, Any]
    status: Literal["pending", "waiting", "ok", "error", "interrupted"]
    result: Any = None

    @property
    def type(self) -> NodeType:
        return NodeType.TOOL_CALL


@dataclass
class Turn(TreeNode):
    """One message from the user and all that followed. It is open until it has an outcome,
    and after that it never changes.

    `messages` starts with the user's. While the last is a response whose tools are being
    called, `results` has those that have ended, `waiting` and `decisions` the approvals,
    and `delegations` the sub-agents at work, each by the call's id. In a closed turn every
    call has its result in the message after it.

    `started` has the calls of the application's and MCP servers' tools that have begun.
    """

    id: str
    messages: list[ModelMessage]
    pinned: bool = False
    outcome: Outcome | None = None
    error: str | None = None
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    results: dict[str, ToolReturnPart] = field(default_factory=dict)
    waiting: dict[str, list[PendingApproval]] = field(default_factory=dict)
    decisions: dict[str, bool] = field(default_factory=dict)
    delegations: dict[str, SessionState] = field(default_factory=dict)
    started: list[str] = field(default_factory=list)
    cached_tokens: int = 0
    """Those of `input_tokens` that the provider read from its prompt cache."""

    @property
    def type(self) -> NodeType:
        return NodeType.TURN

    @property
    def children(self) -> list[Message | ToolCall]:
        nodes: list[Message | ToolCall] = []
        for index, message in enumerate(self.messages):
            for part in message.parts:
                if isinstance(part, ToolCallPart):
                    nodes.append(self._call(part, index))
                elif isinstance(part, UserPromptPart) and isinstance(part.content, str):
                    nodes.append(Message(part.content, NodeType.USER_MESSAGE))
                elif isinstance(part, TextPart) and part.content:
                    nodes.append(Message(part.content, NodeType.AGENT_MESSAGE))
                elif isinstance(part, ThinkingPart) and part.content:
                    nodes.append(Message(part.content, NodeType.THINKING))
        if self.error is not None:
            nodes.append(Message(self.error, NodeType.ERROR))
        return nodes

    def _call(self, call: ToolCallPart, index: int) -> ToolCall:
        id, results = call.tool_call_id, self.results
        # A model may use an id again, so only the next message is searched.
        if index + 1 < len(self.messages):
            parts = self.messages[index + 1].parts
            results = {
                p.tool_call_id: p for p in parts if isinstance(p, ToolReturnPart)
            }
        named = id, call.tool_name, deepcopy(call.args_as_dict())
        if (part := results.get(id)) is None:
            asks = any(a.id not in self.decisions for a in self.waiting.get(id, ()))
            return ToolCall(*named, "waiting" if asks else "pending")
        result = deepcopy(part.content)
        if part.outcome == "interrupted":
            return ToolCall(*named, "interrupted", result)
        notes = part.metadata if isinstance(part.metadata, dict) else {}
        failed = part.outcome != "success" or (
            "teaches" in notes and notes.get("failed")
        )
        return ToolCall(*named, "error" if failed else "ok", result)


@dataclass
class Summary:
    """Stands for `turns[start:end]`, which are kept. One of depth 1 was made from turns,
    and a deeper one from its `parts`."""

    start: int
    end: int
    depth: int
    text: str
    parts: list[Summary] = field(default_factory=list)


@dataclass(frozen=True)
class TurnGroup(TreeNode):
    """Neighbouring turns that compaction has summarised. The turns are kept.

    A group of depth 1 holds turns, and a deeper one the groups that it was merged from.
    """

    id: str
    summary: str
    depth: int
    _children: Sequence[Turn | TurnGroup] = field(repr=False)

    @property
    def type(self) -> NodeType:
        return NodeType.TURN_GROUP

    @property
    def children(self) -> list[Turn | TurnGroup]:
        return list(self._children)

    @property
    def turns(self) -> list[Turn]:
        """Every turn beneath it."""
        return [
            turn
            for child in self._children
            for turn in (child.turns if isinstance(child, TurnGroup) else [child])
        ]


def _grouped(
    turns: Sequence[Turn], summaries: Sequence[Summary], start: int, end: int
) -> list[Turn | TurnGroup]:
    """`turns[start:end]`, with a group in place of each summarised run."""
    nodes: list[Turn | TurnGroup] = []
    for each in summaries:
        inner = _grouped(turns, each.parts, each.start, each.end)
        id = f"t{each.start + 1}-t{each.end}"
        nodes += [
            *turns[start : each.start],
            TurnGroup(id, each.text, each.depth, inner),
        ]
        start = each.end
    return [*nodes, *turns[start:end]]


@dataclass
class SessionState(TreeNode):
    """`summaries` are in order and do not overlap. `revision` counts the saves.
    `redacted` is set once a secret has been hidden from the model."""

    id: str
    agent: AgentConfig
    title: str | None = None
    tenant: str = "local"
    turns: list[Turn] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    active_skills: list[str] = field(default_factory=list)
    inbox: list[Prompt] = field(default_factory=list)
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    revision: int = 0
    redacted: bool = False
    context_limits: dict[str, int] = field(default_factory=dict)
    """By model, the budget in tokens that followed from a request that was too long."""

    @property
    def type(self) -> NodeType:
        return NodeType.SESSION

    @property
    def children(self) -> list[Turn | TurnGroup]:
        """The outermost groups, and the turns that are in none."""
        return _grouped(self.turns, self.summaries, 0, len(self.turns))

    @property
    def groups(self) -> list[TurnGroup]:
        """The outermost groups."""
        return [node for node in self.children if isinstance(node, TurnGroup)]

    @property
    def open_turn(self) -> Turn | None:
        last = self.turns[-1] if self.turns else None
        return last if last and last.outcome is None else None


@dataclass(frozen=True)
class SessionInfo:
    """A saved session, as it is listed."""

    id: str
    title: str | None
    agent: str
    turns: int
    created_at: datetime
    updated_at: datetime


def teaches(part: ToolReturnPart) -> bool:
    """Whether a result holds teaching rows, without which no program can be written."""
    return isinstance(part.metadata, dict) and part.metadata.get("teaches") is True


def title_from(message: str) -> str:
    """A title that costs no model call: the start of the first message."""
    return " ".join(message.split())[:80]
