"""Builds the command line's agent from its options and the settings."""

from pathlib import Path
from typing import Literal

from langchain_core.tools import BaseTool

from ..graph.agent import create_agent
from ..graph.node import Graph
from ..models.protocols.text import TextProtocol
from ..state.errors import SettingsError
from ..state.limits import Limits
from ..state.settings import Settings, UntrustedFolder, load_settings
from ..threads.archive import Archive
from ..threads.recording import AgentOutline
from ..threads.training import worked_examples
from ..tools.mcp.config import workspace_mcp_config
from ..tools.toolbox import builtin_tools
from ..tools.toolset import Toolset
from ..tools.workspace import Workspace
from .options import Options
from .output import warn

_CHECKS: dict[str | None, bool | Literal["strict"]] = {None: True, "strict": "strict", "report": False}
_WEB_TOOLS = {"web_search", "fetch_url"}


def settings_for(options: Options) -> Settings:
    flags = {name: getattr(options, name) for name in ("model", "protocol", "max_steps", "workspace")}
    settings = load_settings(flags)
    if not (settings.model or settings.base_url):
        return settings.model_copy(update={"model": "local"})
    return settings


def workspace_for(options: Options, settings: Settings) -> Workspace:
    return Workspace(
        settings.workspace,
        tuple(map(Path, options.add_dir)),
        read_only=options.read_only,
        yes=options.yes,
        allow_protected=options.allow_protected,
        allow_network=options.allow_network,
        allow_git=options.allow_git,
        env=tuple(options.env),
        home=settings.home,
    )


def assemble(options: Options, settings: Settings, archive: Archive) -> tuple[Graph, AgentOutline]:
    """The agent, and what replay needs to know of it."""
    workspace = workspace_for(options, settings)
    limits = settings.limits().model_dump(exclude_unset=True) | {"run_timeout_s": options.timeout}
    toolset = Toolset(_tools(options, settings, workspace))
    agent = create_agent(
        tools=toolset,
        settings=settings,
        protocol=TextProtocol(worked_examples(archive, options.examples)) if options.examples else "auto",
        limits=Limits.model_validate(limits),
        workspace=workspace,
        checkpointer=archive.checkpointer,
        store=archive.store,
        request_settings=True,
        verify=options.verify,
        require_evidence=options.require_evidence,
        check_evidence=_CHECKS[options.check],
        judge_model=settings.judge_model or options.judge,
        redact_personal=options.redact_personal,
        plan=options.plan,
        delegate=options.delegate,
        memory=not options.no_memory,
    )
    return agent, AgentOutline(
        tools=[
            {**tool.schema, "effect": tool.effect, "polls": tool.polls} for tool in toolset.declared.values()
        ],
        limits=limits,
        verify=options.verify,
        require_evidence=options.require_evidence,
        check_evidence=_CHECKS[options.check],
        judge=bool(settings.judge_model or options.judge),
        plan=options.plan,
        delegate=options.delegate,
    )


def _tools(options: Options, settings: Settings, workspace: Workspace) -> list[BaseTool]:
    wanted = (options.tools or "").replace(",", " ").split()
    tools = builtin_tools(workspace, unsandboxed=options.unsandboxed)
    if options.web or _WEB_TOOLS.intersection(wanted):
        from ..tools.web.tool import web_tools

        tools += web_tools(
            searxng_url=settings.searxng_url,
            allow_hosts=options.allow_host,
            allow_private=options.allow_private,
        )
    if config := options.mcp_config or _own_mcp_config(workspace):
        from ..tools.mcp.tool import load_mcp_tools

        tools += load_mcp_tools(
            config,
            yes=options.yes,
            read_only=options.read_only,
            allow_hosts=options.allow_host,
            taken=[tool.name for tool in tools],
        )
    if options.tools is None:
        return tools
    names = [tool.name for tool in tools]
    if unknown := [name for name in wanted if name not in names]:
        why = " with --read-only" if options.read_only else ""
        raise SettingsError(
            f"--tools names {unknown[0]}, which is not offered{why}. Choose from: {', '.join(names)}."
        )
    return [tool for tool in tools if tool.name in wanted]


def _own_mcp_config(workspace: Workspace) -> Path | None:
    try:
        return workspace_mcp_config(workspace)
    except UntrustedFolder as untrusted:
        warn(f"react-loop: ignoring the folder's MCP servers. {untrusted}")
        return None
