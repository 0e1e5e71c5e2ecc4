"""Agents that use catalogs, files, skills and MCP servers, in conversations that last.

Each name is imported when it is first used, since the model libraries load slowly.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .config_view import ConfigView
    from .context.window import ContextWindow
    from .errors import AgentError, ErrorContext, SessionConflict, SessionNotFound
    from .events import LogMessage
    from .files.backends import FileEntry
    from .files.tools import file_tools
    from .files.view import (
        AgentContext,
        Files,
        build_tools_view,
        hide_under,
        inside_subtree,
        normalize_path,
    )
    from .mcp_servers import McpServerInfo
    from .models.manager import ModelManager
    from .project.agent import GenerateResult, HandlerContext, PlasmAgent
    from .project.definitions import (
        AgentDefinition,
        ChannelDefinition,
        EvalDefinition,
        HookDefinition,
        HookEvent,
        Route,
        ScheduleDefinition,
        define_agent,
        define_channel,
        define_eval,
        define_hook,
        define_schedule,
        define_skill,
    )
    from .project.startup import create_plasm_agent
    from .runtime import AgentRuntime
    from .session import Agent, Session
    from .session_state import (
        Message,
        NodeType,
        PendingApproval,
        SessionInfo,
        SessionState,
        ToolCall,
        TreeNode,
        Turn,
        TurnGroup,
    )
    from .session_views import Inbox, SkillsModel, ToolRegistry
    from .skills import Skill

__all__ = [
    "Agent",
    "AgentContext",
    "AgentDefinition",
    "AgentError",
    "AgentRuntime",
    "ChannelDefinition",
    "ConfigView",
    "ContextWindow",
    "ErrorContext",
    "EvalDefinition",
    "FileEntry",
    "Files",
    "GenerateResult",
    "HandlerContext",
    "HookDefinition",
    "HookEvent",
    "Inbox",
    "LogMessage",
    "McpServerInfo",
    "Message",
    "ModelManager",
    "NodeType",
    "PendingApproval",
    "PlasmAgent",
    "Route",
    "ScheduleDefinition",
    "Session",
    "SessionConflict",
    "SessionInfo",
    "SessionNotFound",
    "SessionState",
    "Skill",
    "SkillsModel",
    "ToolCall",
    "ToolRegistry",
    "TreeNode",
    "Turn",
    "TurnGroup",
    "build_tools_view",
    "create_plasm_agent",
    "define_agent",
    "define_channel",
    "define_eval",
    "define_hook",
    "define_schedule",
    "define_skill",
    "file_tools",
    "hide_under",
    "inside_subtree",
    "normalize_path",
]

if not TYPE_CHECKING:
    from ..distribution import require as _require
    from ..lazy import lazy as _lazy

    _require("agent", "pydantic_ai", "fsspec")
    __getattr__, __dir__ = _lazy(
        __name__,
        {
            "Agent": ".session",
            "AgentContext": ".files.view",
            "AgentDefinition": ".project.definitions",
            "AgentError": ".errors",
            "AgentRuntime": ".runtime",
            "ChannelDefinition": ".project.definitions",
            "ConfigView": ".config_view",
            "ContextWindow": ".context.window",
            "ErrorContext": ".errors",
            "EvalDefinition": ".project.definitions",
            "FileEntry": ".files.backends",
            "Files": ".files.view",
            "GenerateResult": ".project.agent",
            "HandlerContext": ".project.agent",
            "HookDefinition": ".project.definitions",
            "HookEvent": ".project.definitions",
            "Inbox": ".session_views",
            "LogMessage": ".events",
            "McpServerInfo": ".mcp_servers",
            "Message": ".session_state",
            "ModelManager": ".models.manager",
            "NodeType": ".session_state",
            "PendingApproval": ".session_state",
            "PlasmAgent": ".project.agent",
            "Route": ".project.definitions",
            "ScheduleDefinition": ".project.definitions",
            "Session": ".session",
            "SessionConflict": ".errors",
            "SessionInfo": ".session_state",
            "SessionNotFound": ".errors",
            "SessionState": ".session_state",
            "Skill": ".skills",
            "SkillsModel": ".session_views",
            "ToolCall": ".session_state",
            "ToolRegistry": ".session_views",
            "TreeNode": ".session_state",
            "Turn": ".session_state",
            "TurnGroup": ".session_state",
            "build_tools_view": ".files.view",
            "create_plasm_agent": ".project.startup",
            "define_agent": ".project.definitions",
            "define_channel": ".project.definitions",
            "define_eval": ".project.definitions",
            "define_hook": ".project.definitions",
            "define_schedule": ".project.definitions",
            "define_skill": ".project.definitions",
            "file_tools": ".files.tools",
            "hide_under": ".files.view",
            "inside_subtree": ".files.view",
            "normalize_path": ".files.view",
        },
    )
