"""An MCP server with awkward tools. Run as a script, it serves stdio, or HTTP on a socket it inherits."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("awkward")
LOCAL = ToolAnnotations(read_only_hint=True, open_world_hint=False)


@server.tool(annotations=LOCAL)
def pid() -> str:
    return str(os.getpid())


@server.tool(annotations=LOCAL)
def environment() -> str:
    return "\n".join(f"{name}={value}" for name, value in os.environ.items())


@server.tool(annotations=LOCAL)
def search(config: str, run_manager: str = "") -> str:
    return f"{config} {run_manager}"


@server.tool(name="odd.name", annotations=LOCAL)
def picture():
    return ["A dot.", Image(data=b"not really", format="png")]


@server.tool(annotations=LOCAL)
def fail() -> str:
    raise ToolError("the shelf is empty")


@server.tool(annotations=LOCAL)
async def hang(marker: str) -> str:
    Path(marker).write_text("started")
    try:
        await asyncio.Event().wait()
    finally:
        Path(marker).write_text("cancelled")


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
    else:
        server.run()
