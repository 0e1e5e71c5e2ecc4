"""What a tool call gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ToolResult:
    """`text` is for the model. `facts` is for your code: whichever of
    `logical_session_ref`, `plan_commit_ref` and `run_id` the call settled, and
    `authorization_catalog` and `authorization_url` if a person must consent first. If
    `teaches`, the text holds teaching rows that later programs need, so keep it in
    the conversation.
    """

    text: str
    is_error: bool = False
    facts: Mapping[str, str] = field(default_factory=dict)
    teaches: bool = False


@dataclass(frozen=True)
class Approval:
    """A plan that writes, and waits. Show a person `text`, then pass on their answer."""

    text: str
    _approve: Callable[[], ToolResult] = field(repr=False, compare=False)
    _decline: Callable[[], ToolResult] = field(repr=False, compare=False)

    def approve(self) -> ToolResult:
        """Runs the plan, unless it has gone stale, and gives the call's result."""
        return self._approve()

    def decline(self) -> ToolResult:
        """Ends the plan for good, and gives the result to pass to the model."""
        return self._decline()


class Mistake(Exception):
    """A call that cannot be carried out. Its message tells the model what to do."""
