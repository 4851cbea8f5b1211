"""A live connection to one MCP server. Everything here runs on one event loop."""

import asyncio
import json
import os
import tempfile
from contextlib import suppress
from typing import Any, TextIO, cast

from fastmcp import Client
from fastmcp.client.transports import ClientTransport, StdioTransport
from fastmcp.mcp_config import RemoteMCPServer
from langchain_core._api import suppress_langchain_beta_warning
from langchain_core.tools import StructuredTool, ToolException
from mcp import MCPError
from mcp.types import CONNECTION_CLOSED

from ...rules.secrets.redaction import redact
from ...state.errors import SettingsError
from ..base import ToolFailure
from .config import ServerConfig

with suppress_langchain_beta_warning():
    from langchain.mcp import as_langchain_tool

START_TIMEOUT_S = 60
_LOG_TAIL_BYTES = 4000


class Session:
    def __init__(self, server: ServerConfig) -> None:
        self.server = server
        # A server's log is untrusted and may hold keys, so it does not go to the terminal.
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._client: Client[Any] = Client(self._transport(), log_handler=_ignore)
        self._connecting = asyncio.Lock()

    async def open(self) -> list[StructuredTool]:
        """Connect, and return the server's tools as `langchain.mcp` adapts them."""
        try:
            async with asyncio.timeout(START_TIMEOUT_S):
                await self._connect()
                listed = await self._client.list_tools()
        except Exception as error:
            cause = f"no answer in {START_TIMEOUT_S} s" if isinstance(error, TimeoutError) else error
            raise SettingsError(
                redact(f'The MCP server "{self.server.name}" did not start: {cause}.{self._last_words()} ')
                + f'Check its "{"url" if self.server.url else "command"}", or set "disabled": true.'
            ) from None
        return [cast(StructuredTool, await as_langchain_tool(tool, self._client)) for tool in listed]

    async def call(self, tool: StructuredTool, arguments: dict[str, Any], repeatable: bool) -> str:
        assert tool.coroutine
        try:
            await self._connect()
        except Exception as error:
            message = f'The MCP server "{self.server.name}" is unavailable: {error}'
            raise ToolFailure(message, "transient") from None
        try:
            blocks, artifact = await tool.coroutine(**arguments)
        except ToolException as error:
            cause = error.__cause__
            if cause is None:
                raise ToolFailure(str(error)) from None
            if isinstance(cause, MCPError) and cause.code != CONNECTION_CLOSED:
                raise ToolFailure(f"{error} {cause}") from None
            await self._disconnect()  # the next call starts it afresh
            raise ToolFailure(str(error), "transient" if repeatable else "unknown_outcome") from None
        except Exception as error:  # such as audio, or a request for input
            raise ToolFailure(f"The reply of MCP tool '{tool.name}' cannot be used: {error}") from None
        return _as_text(blocks, artifact)

    async def close(self) -> None:
        await self._disconnect()
        self._log.close()

    async def _connect(self) -> None:
        async with self._connecting:
            if not self._client.is_connected():
                await self._disconnect()
                await self._client.__aenter__()  # type: ignore[no-untyped-call]

    async def _disconnect(self) -> None:
        # Closing raises again whatever ended the session, which has been reported.
        with suppress(Exception):
            await self._client.close()  # type: ignore[no-untyped-call]
        with suppress(Exception):
            await self._client.transport.close()

    def _transport(self) -> ClientTransport:
        server = self.server
        if server.url:
            return RemoteMCPServer(url=server.url, type=server.type, headers=server.headers).to_transport()
        # The SDK passes on HOME, PATH and a few such names, and none of our keys.
        command = os.path.expanduser(server.command or "")
        return StdioTransport(command, server.args, server.env, server.cwd, log_file=cast(TextIO, self._log))

    def _last_words(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        lines = redact(self._log.read()).strip().splitlines()
        return f" It said: {lines[-1]}" if lines else ""


async def _ignore(message: object) -> None:
    """Log notifications would otherwise be printed."""


def _as_text(blocks: list[dict[str, Any]], artifact: dict[str, Any] | None) -> str:
    if not blocks and artifact:
        return json.dumps(artifact["structured_content"], ensure_ascii=False)
    return "\n".join(
        block["text"]
        if block["type"] == "text"
        else f"[{block['type']} not shown: {block.get('url') or block.get('mime_type')}]"
        for block in blocks
    )
