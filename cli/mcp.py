"""`react-loop mcp`: serve the agent and its tools to an editor."""

import argparse
from pathlib import Path

from .output import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workspace", type=Path, metavar="DIR", help="the folder to work in (default: here)")
    powers = parser.add_mutually_exclusive_group()
    powers.add_argument("--yes", action="store_true", help="run writes and sandboxed commands unasked")
    powers.add_argument("--read-only", action="store_true", help="offer no tool that writes")
    parser.add_argument("--model", metavar="NAME", help='a model on the endpoint, or "local"')


def run(args: argparse.Namespace) -> int:
    import asyncio

    from langgraph.checkpoint.memory import InMemorySaver

    from ..graph.agent import create_agent
    from ..state.settings import load_settings
    from ..tools.builtin.toolbox import builtin_tools
    from ..tools.mcp import require_mcp_extra
    from ..tools.workspace import Workspace

    require_mcp_extra()
    from .mcp_server import McpServer

    settings = load_settings({"model": args.model, "workspace": args.workspace})
    workspace = Workspace(settings.workspace, read_only=args.read_only, yes=args.yes, home=settings.home)
    tools = builtin_tools(workspace)
    server = McpServer(
        tools,
        lambda: create_agent(
            None, tools, workspace=workspace, settings=settings, checkpointer=InMemorySaver()
        ),
        settings.limits().step_timeout_s,
    )
    warn(f"Serving {workspace.root} over MCP on standard input and output, as thread {server.thread_id}.")
    asyncio.run(server.serve_stdio())
    return 0
