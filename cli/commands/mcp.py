"""`react-loop mcp`: serve the agent and its tools to an editor."""

import argparse
from dataclasses import replace

from ..options import Options
from ..output import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workspace", metavar="DIR", help="the folder to work in (default: here)")
    powers = parser.add_mutually_exclusive_group()
    powers.add_argument("--yes", action="store_true", help="run writes and sandboxed commands unasked")
    powers.add_argument("--read-only", action="store_true", help="offer no tool that writes")
    parser.add_argument("--model", metavar="NAME", help='a model on the endpoint, or "local"')


def run(args: argparse.Namespace) -> int:
    import asyncio

    from ...tools.mcp.tool import require_mcp_extra
    from ...tools.toolbox import builtin_tools
    from ...tools.workspace import Workspace

    require_mcp_extra()
    from ..assembly import settings_for
    from ..mcp.agent import ServedAgent
    from ..mcp.server import McpServer

    options = Options(workspace=args.workspace, yes=args.yes, read_only=args.read_only, model=args.model)
    settings = settings_for(options)
    workspace = Workspace(settings.workspace, read_only=args.read_only, yes=args.yes, home=settings.home)
    agent = ServedAgent(replace(options, workspace=str(workspace.root)), settings)
    server = McpServer(builtin_tools(workspace), agent, settings.limits().step_timeout_s)
    warn(f"Serving {workspace.root} over MCP on standard input and output, as thread {server.thread_id}.")
    asyncio.run(server.serve_stdio())
    return 0
