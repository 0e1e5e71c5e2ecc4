"""Agents that use catalogs, files, skills and MCP servers, in conversations that last.

Each name is imported when it is first used, since the model libraries load slowly.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._agent import Agent
    from ._context.window import ContextWindow
    from ._errors import AgentError, ErrorContext, SessionConflict, SessionNotFound
    from ._files.tools import file_tools
    from ._files.view import Files
    from ._log import LogMessage
    from ._models.manager import ModelManager
    from ._runtime import AgentRuntime
    from ._session import Session
    from ._skills.skill import Skill
    from ._sources import AgentContext
    from ._state import PendingApproval, SessionInfo, Turn

__all__ = [
    "Agent",
    "AgentContext",
    "AgentError",
    "AgentRuntime",
    "ContextWindow",
    "ErrorContext",
    "Files",
    "LogMessage",
    "ModelManager",
    "PendingApproval",
    "Session",
    "SessionConflict",
    "SessionInfo",
    "SessionNotFound",
    "Skill",
    "Turn",
    "file_tools",
]

if not TYPE_CHECKING:
    from .._extras import require as _require
    from .._lazy import lazy as _lazy

    _require("agent", "pydantic_ai", "fsspec")
    __getattr__, __dir__ = _lazy(
        __name__,
        {
            "Agent": "._agent",
            "AgentContext": "._sources",
            "AgentError": "._errors",
            "AgentRuntime": "._runtime",
            "ContextWindow": "._context.window",
            "ErrorContext": "._errors",
            "Files": "._files.view",
            "LogMessage": "._log",
            "ModelManager": "._models.manager",
            "PendingApproval": "._state",
            "Session": "._session",
            "SessionConflict": "._errors",
            "SessionInfo": "._state",
            "SessionNotFound": "._errors",
            "Skill": "._skills.skill",
            "Turn": "._state",
            "file_tools": "._files.tools",
        },
    )
