"""Tools from MCP servers, for sync and async agents alike."""

import asyncio
import atexit
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from anyio.from_thread import BlockingPortal, start_blocking_portal
from langchain_core.tools import BaseTool

from ...state.errors import SettingsError
from ..base import Review, ReviewedTool, ToolFailure
from ..builtin import is_abandoned
from ..web.address import is_listed, parse_host_rule, parse_url
from .config import ServerConfig, read_servers
from .config import workspace_mcp_config as workspace_mcp_config

if TYPE_CHECKING:
    from .content import Reply
    from .session import RemoteTool, Session

MAX_NAME_CHARS = 64  # what OpenAI-compatible endpoints accept
_BUILT_IN = (
    "list_dir read_file grep search calculator write_file edit_file shell sql chart web_search fetch_url"
)


class McpTools(list[BaseTool]):
    """The tools. Their servers run until `close()`, the end of a `with` block, or the program's exit."""

    def __init__(self, cleanup: ExitStack) -> None:
        super().__init__()
        self._cleanup = cleanup
        atexit.register(cleanup.close)

    def close(self) -> None:
        atexit.unregister(self._cleanup.close)
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _McpTool(ReviewedTool):
    """StructuredTool would swallow a server's arguments named `config` or `run_manager`."""

    def _run(self, /, *_: Any, **arguments: Any) -> Any:
        assert self.func
        return self.func(**arguments)

    async def _arun(self, /, *_: Any, **arguments: Any) -> Any:
        assert self.coroutine
        return await self.coroutine(**arguments)


def load_mcp_tools(
    config: str | Path | Mapping[str, Any],
    *,
    yes: bool = False,
    read_only: bool = False,
    allow_hosts: Collection[str] = (),
    taken: Collection[str] = (),
) -> McpTools:
    """Start the servers of an `mcpServers` file or mapping, and return their tools.

    A tool that writes needs approval unless `yes`, and is left out with `read_only`. A call that could
    leave this machine needs approval, even with `yes`, unless `allow_hosts` has a remote server's host
    or a local server's name. A tool whose name is in use, or in `taken`, becomes `server_tool`.
    """
    servers = read_servers(config)
    require_mcp_extra()
    from .session import Session

    cleanup = ExitStack()
    tools = McpTools(cleanup)
    try:
        # A session belongs to the loop that opened it, so they get one of their own.
        portal = cleanup.enter_context(start_blocking_portal())
        cleanup.callback(portal.call, portal.stop, True)
        sessions = [portal.call(Session, server) for server in servers]
        for session in sessions:
            cleanup.callback(portal.call, session.close)
        opening = [(session, portal.start_task_soon(session.open)) for session in sessions]
        found = [(session, tool) for session, listed in opening for tool in listed.result()]
    except BaseException:
        tools.close()
        raise
    names = _names(
        [(session.server.name, tool.name) for session, tool in found], {*taken, *_BUILT_IN.split()}
    )
    for name, (session, remote) in zip(names, found, strict=True):
        if not read_only or remote.effect == "read_only":
            reason = _why_ask(session.server, remote, yes, allow_hosts)
            tools.append(_adapt(name, remote, reason, session, portal))
    return tools


def require_mcp_extra() -> None:
    if not all(map(find_spec, ("fastmcp", "mcp"))):
        raise SettingsError('MCP needs the extra "mcp". From a clone: pip install ".[mcp]".')


def _why_ask(server: ServerConfig, remote: "RemoteTool", yes: bool, allowed: Collection[str]) -> str:
    """Why a call needs approval, or nothing."""
    # The protocol takes a tool that does not say for open-world.
    if (server.url or remote.hints.get("open_world_hint", True)) and not _is_allowed(server, allowed):
        destination = server.host or server.name
        where = f"go to {server.host}" if server.host else f'may leave this machine through "{server.name}"'
        return f"The arguments {where}. To stop asking, add {destination} to the allowed hosts."
    if not yes and remote.effect != "read_only":
        return f'This tool of the MCP server "{server.name}" may change things.'
    return ""


def _is_allowed(server: ServerConfig, allowed: Collection[str]) -> bool:
    entries = [allowed] if isinstance(allowed, str) else allowed
    if not server.url:
        return "*" in entries or server.name in entries
    # A remote server goes by its host alone: a file could give it any name.
    for entry in entries:
        with suppress(ToolFailure):  # the entry may be a local server's name
            if is_listed(parse_url(server.url), [parse_host_rule(entry)]):
                return True
    return False


def _names(pairs: list[tuple[str, str]], reserved: set[str]) -> list[str]:
    """A name for each (server, tool) that endpoints accept and no other tool has."""
    uses = Counter(_safe(tool) for _, tool in pairs) + Counter(reserved)
    used = reserved | {name for name, times in uses.items() if times == 1}
    names = []
    for server, tool in pairs:
        name = _safe(tool)
        if uses[name] > 1:
            whole = _safe(f"{server}_{tool}")
            choices = chain([whole], (f"{whole[: MAX_NAME_CHARS - 4]}_{n}" for n in count(2)))
            name = next(choice for choice in choices if choice not in used)
            used.add(name)
        names.append(name)
    return names


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:MAX_NAME_CHARS].strip("_") or "tool"


def _adapt(
    name: str, remote: "RemoteTool", reason: str, session: "Session", portal: BlockingPortal
) -> ReviewedTool:
    def start(arguments: dict[str, Any]) -> "Future[Reply]":
        try:
            return portal.start_task_soon(session.call, remote, arguments)
        except RuntimeError:
            raise ToolFailure(f'The MCP server "{session.server.name}" has been closed.') from None

    def call(**arguments: Any) -> Any:
        future = start(arguments)
        try:
            while not wait([future], timeout=0.2).done:
                if is_abandoned():
                    raise ToolFailure(f"{name} was cancelled at its time limit.", "timeout")
            return future.result()
        finally:
            future.cancel()  # tells the server, if the call is still running

    async def acall(**arguments: Any) -> Any:
        return await asyncio.wrap_future(start(arguments))

    def review(arguments: dict[str, Any]) -> Review:
        preview = f"{remote.name} {json.dumps(arguments, ensure_ascii=False, indent=2, default=str)}"
        return Review("ask", reason, preview) if reason else Review()

    return _McpTool(
        name=name,
        description=remote.description,
        args_schema=remote.schema,
        func=call,
        coroutine=acall,
        review=review,
        teach=session.server.teach,
        metadata={"effect": remote.effect, "mcp": {"tool": {"annotations": remote.hints}}},
    )
