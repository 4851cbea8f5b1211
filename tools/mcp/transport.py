"""The way to a server: a child process, or HTTP."""

import asyncio
import os
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TextIO

import httpx2
from fastmcp.client.transports import ClientTransport, StdioTransport
from fastmcp.mcp_config import RemoteMCPServer

from ..web.waits import LONGEST_WAIT_S, retry_after
from .config import ServerConfig

MAX_MESSAGE_BYTES = 64_000_000
_RESENDS = 2


@dataclass
class Exchange:
    """How HTTP answered a request. The SDK reports a gateway's 504 and a server's own refusal alike."""

    status: int = 0
    wait_s: float | None = None
    is_unsent: bool = False  # no connection could be made


class _HttpClient(httpx2.AsyncClient):
    def __init__(self, exchange: ContextVar[Exchange], **options: Any) -> None:
        # The limit on a call's time is the agent's.
        super().__init__(**{"timeout": httpx2.Timeout(30, read=None), **options})
        self._exchange = exchange

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        # A GET only listens, or takes up the stream of a call that has been made.
        exchange = self._exchange.get(Exchange()) if request.method == "POST" else Exchange()
        for resends_left in range(_RESENDS, -1, -1):
            try:
                response = await super().send(request, **options)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                exchange.is_unsent = not 200 <= exchange.status < 300
                raise
            wait_s = retry_after(response.headers)
            # 429 says that the request was not acted on, so even a side effect can be sent again.
            if response.status_code != 429 or not resends_left or (wait_s or 0) > LONGEST_WAIT_S:
                break
            await response.aclose()
            await asyncio.sleep(1 if wait_s is None else wait_s)
        exchange.status, exchange.wait_s = response.status_code, wait_s
        return response


def transport_to(server: ServerConfig, log: TextIO, exchange: ContextVar[Exchange]) -> ClientTransport:
    if not server.url:
        # The SDK passes on HOME, PATH and a few such names, and none of our keys.
        command = os.path.expanduser(server.command or "")
        return StdioTransport(command, server.args, server.env, server.cwd, log_file=log)
    remote = RemoteMCPServer(
        url=server.url, type=server.type, headers=server.headers, max_sse_event_size=MAX_MESSAGE_BYTES
    )
    transport: Any = remote.to_transport()
    transport.httpx_client_factory = partial(_HttpClient, exchange)
    assert isinstance(transport, ClientTransport)
    return transport
