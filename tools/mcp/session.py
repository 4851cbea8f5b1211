"""A live connection to one MCP server. Everything here runs on one event loop."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TextIO, cast

import httpx2
from fastmcp import Client
from mcp import MCPError, types
from mcp.shared.exceptions import SessionNotFoundError

from ...rules.secrets.thread import Secrets
from ...state.errors import SettingsError
from ...state.records import Effect
from ..base import Miss, ToolFailure
from ..web.waits import wait_advice
from .config import ServerConfig
from .content import Reply, resource_line, resource_reply, text_of, tool_reply, usable_schema
from .transport import Exchange, transport_to

START_TIMEOUT_S = 60
_LOG_TAIL_BYTES = 4000
_NO_ANSWER = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT)
# The server failed half-way, or its answer could not be read.
_BAD_ANSWER = (types.INTERNAL_ERROR, types.PARSE_ERROR, types.INVALID_REQUEST)
_URI_SCHEMA = {"type": "object", "properties": {"uri": {"type": "string"}}}


@dataclass(frozen=True)
class RemoteTool:
    name: str
    description: str
    schema: dict[str, Any]
    hints: dict[str, Any]
    request: Callable[[dict[str, Any]], Awaitable[Reply]]

    @property
    def effect(self) -> Effect:
        if self.hints.get("read_only_hint"):
            return "read_only"
        return "idempotent" if self.hints.get("idempotent_hint") else "side_effect"


class Session:
    def __init__(self, server: ServerConfig) -> None:
        self.server = server
        if not (log := logging.getLogger("mcp")).handlers:
            log.addHandler(logging.NullHandler())  # or each lost connection prints a traceback
        # A server's log is untrusted and may hold keys, so it does not go to the terminal.
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._exchange: ContextVar[Exchange] = ContextVar("mcp_exchange")
        transport = transport_to(server, cast(TextIO, self._log), self._exchange)
        self._client: Client[Any] = Client(transport, log_handler=_ignore)
        self._connecting = asyncio.Lock()
        self._connections = 0
        self._lost = 0  # the number of the latest connection that is known to be of no more use

    async def open(self) -> list[RemoteTool]:
        """Connect, and return the server's tools, with one more if it has resources."""
        self._exchange.set(exchange := Exchange())
        try:
            async with asyncio.timeout(START_TIMEOUT_S):
                await self._connect()
                return [*await self._tools(), *await self._resource_tools()]
        except TimeoutError:
            cause = f"no answer in {START_TIMEOUT_S} s."
        except Exception as error:
            cause = _cause(error, exchange)
        secrets = Secrets()
        self.server.teach(secrets)
        cause = secrets.redact(cause) + self._last_words(secrets)
        raise SettingsError(
            f'The MCP server "{self.server.name}" did not start: {cause} '
            f'Check its "{"url" if self.server.url else "command"}", or set "disabled": true.'
        )

    async def call(self, tool: RemoteTool, arguments: dict[str, Any], is_resent: bool = False) -> Reply:
        self._exchange.set(exchange := Exchange())
        try:
            connection = await self._connect()
        except Exception as error:
            message = f'The MCP server "{self.server.name}" is unavailable: {_cause(error, exchange)}'
            raise ToolFailure(message, "transient") from None
        self._exchange.set(exchange := Exchange())
        try:
            return await tool.request(arguments)
        except ToolFailure:
            raise
        except Exception as error:
            # The specification says 404 for a session that has ended. Many servers say 400.
            expired = isinstance(error, SessionNotFoundError) or (
                exchange.status == 400 and "session" in str(error).lower()
            )
            if expired or not isinstance(error, MCPError) or error.code == types.CONNECTION_CLOSED:
                self._lost = max(self._lost, connection)
            if not expired or is_resent:
                raise _failure(error, exchange, tool) from None
        return await self.call(tool, arguments, is_resent=True)

    async def close(self) -> None:
        await self._disconnect()
        self._log.close()

    async def _tools(self) -> list[RemoteTool]:
        try:
            listed = await self._client.list_tools()
        except MCPError:
            capabilities = self._client.server_capabilities
            if capabilities and capabilities.tools is not None:
                raise
            return []
        return [
            RemoteTool(
                tool.name,
                tool.description or "",
                usable_schema(tool.input_schema),
                tool.annotations.model_dump(exclude_none=True) if tool.annotations else {},
                partial(self._call_tool, tool.name),
            )
            for tool in listed
        ]

    async def _call_tool(self, name: str, arguments: dict[str, Any]) -> Reply:
        result = await self._client.call_tool_mcp(name, arguments)
        reply = tool_reply(result)
        if result.is_error:
            raise ToolFailure(text_of(reply) or f"The MCP tool {name} failed, and did not say why.")
        return reply

    async def _resource_tools(self) -> list[RemoteTool]:
        capabilities = self._client.server_capabilities
        if not capabilities or capabilities.resources is None:
            return []
        fixed, templates = await self._resource_lines()
        if not fixed and not templates:
            return []
        description = f'Read a resource of "{self.server.name}" by its uri. With no uri, list them.'
        # Only a template has blanks, through which local content could travel on.
        hints = {"read_only_hint": True, "open_world_hint": bool(templates)}
        return [RemoteTool("read_resource", description, _URI_SCHEMA, hints, self._read_resource)]

    async def _resource_lines(self) -> tuple[list[str], list[str]]:
        fixed, templates = [], []
        with suppress(MCPError):  # a server may have one of the two lists only
            fixed = [resource_line(str(each.uri), each) for each in await self._client.list_resources()]
        with suppress(MCPError):
            listed = await self._client.list_resource_templates()
            templates = [resource_line(each.uri_template, each) for each in listed]
        return fixed, templates

    async def _read_resource(self, arguments: dict[str, Any]) -> Reply:
        if arguments.get("uri"):
            return resource_reply(await self._client.read_resource(arguments["uri"]))
        fixed, templates = await self._resource_lines()
        return "\n".join(fixed + templates) or Miss("The server lists no resources.")

    async def _connect(self) -> int:
        async with self._connecting:
            if self._lost == self._connections or not self._client.is_connected():
                await self._disconnect()
                await self._client.__aenter__()  # type: ignore[no-untyped-call]
                # The tool has run by then: a fault in its output schema must not cost the result.
                self._client.session.validate_tool_result = _ignore  # type: ignore[method-assign]
                self._connections += 1
            return self._connections

    async def _disconnect(self) -> None:
        # Closing raises again whatever ended the session, which has been reported.
        with suppress(Exception):
            await self._client.close()  # type: ignore[no-untyped-call]
        with suppress(Exception):
            await self._client.transport.close()

    def _last_words(self, secrets: Secrets) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        lines = secrets.redact(self._log.read()).strip().splitlines()
        return f" It said: {lines[-1]}" if lines else ""


async def _ignore(*_: object, **__: object) -> None:
    """Stands in for the printing of a server's log, and for the check of its results."""


def _cause(error: Exception, exchange: Exchange) -> str:
    cause = f"{str(error).rstrip('.') or type(error).__name__}."
    if exchange.status >= 400:
        cause = f"HTTP {exchange.status} {httpx2.codes.get_reason_phrase(exchange.status)}. {cause}"
    return f"{cause} {wait_advice(exchange.wait_s)}" if exchange.wait_s else cause


def _failure(error: Exception, exchange: Exchange, tool: RemoteTool) -> ToolFailure:
    """A call counts as not made only where the server, or a connection that never opened, shows that."""
    message = f"The MCP tool {tool.name} failed: {_cause(error, exchange)}"
    code = error.code if isinstance(error, MCPError) else types.CONNECTION_CLOSED
    if exchange.status in (401, 403):
        return ToolFailure(f'{message} Check the server\'s "headers".', "permission")
    if 300 <= exchange.status < 500 and exchange.status not in (408, 499):
        return ToolFailure(message)
    if exchange.is_unsent:
        return ToolFailure(f"{tool.name} was not called: its MCP server cannot be reached.", "transient")
    if exchange.status == 202 and code == types.CONNECTION_CLOSED:
        message += ' Over "type": "sse", a result above 1 MiB does that too: ask for less, or use "http".'
    unanswered = exchange.status >= 400 or code in _NO_ANSWER
    if tool.effect == "side_effect" and (unanswered or code in _BAD_ANSWER):
        doubt = "Its outcome is unknown: it may or may not have taken effect."
        return ToolFailure(f"{message} {doubt}", "unknown_outcome")
    return ToolFailure(message, "transient" if unanswered and not exchange.wait_s else "error")
