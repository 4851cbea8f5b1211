"""The built-in tools, and what a caller's own tools can use."""

from typing import TYPE_CHECKING

from ..state.lazy import lazy_exports

if TYPE_CHECKING:
    from .base import Miss as Miss
    from .base import Review as Review
    from .base import ReviewedTool as ReviewedTool
    from .base import ToolFailure as ToolFailure
    from .context import current_call as current_call
    from .mcp.tool import load_mcp_tools as load_mcp_tools
    from .toolbox import builtin_tools as builtin_tools
    from .toolset import Toolset as Toolset
    from .web.tool import web_tools as web_tools
    from .workspace import Workspace as Workspace

_EXPORTS = {
    "Miss": ".base",
    "Review": ".base",
    "ReviewedTool": ".base",
    "ToolFailure": ".base",
    "Toolset": ".toolset",
    "Workspace": ".workspace",
    "builtin_tools": ".toolbox",
    "current_call": ".context",
    "load_mcp_tools": ".mcp.tool",
    "web_tools": ".web.tool",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
