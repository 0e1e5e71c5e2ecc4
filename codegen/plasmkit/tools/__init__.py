"""Four tools that give a language model the catalogs' APIs, for any agent framework."""

from ._definitions import ToolDefinition
from ._result import Approval, ToolResult
from ._toolbox import Toolbox

__all__ = ["Approval", "ToolDefinition", "ToolResult", "Toolbox"]
