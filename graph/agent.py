"""`create_agent`: turns a caller's arguments into an agent's set-up, and compiles the graph."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langgraph.cache.base import BaseCache
from langgraph.prebuilt import ToolCallTransformer
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..compat import subagent_transformer
from ..loop.answer.structured import ResponseFormat
from ..loop.middleware import Middleware
from ..loop.prompt.request import appended
from ..loop.setup import Setup, Verify
from ..models.client import ModelClient
from ..models.protocols.guidance import GUIDANCE
from ..models.protocols.native import NativeProtocol
from ..models.protocols.text import TextProtocol
from ..models.resolve import resolve_model
from ..models.types import ReplyProtocol
from ..rules.secrets.thread import Secrets
from ..runtime.storage import open_checkpointer, open_store
from ..runtime.vault import Vault
from ..state.errors import SettingsError
from ..state.limits import Limits
from ..state.settings import Settings, load_settings
from ..tools.base import ReviewedTool
from ..tools.notes import project_notes, skill_tools
from ..tools.toolset import ToolLike, Toolset
from ..tools.workspace import Workspace
from .compiled import CompiledAgent, breakpoints
from .main import build
from .node import Graph

Model = BaseChatModel | str
Tools = Sequence[ToolLike | dict[str, Any]] | Toolset | None
_NO_STEP_LIMIT = 1_000_000  # actions, as far as LangGraph's own limit is concerned


def create_agent(
    model: Model | None = None,
    tools: Tools = None,
    *,
    system_prompt: str | SystemMessage | None = None,
    response_format: Any = None,
    state_schema: type | None = None,
    context_schema: type | None = None,
    checkpointer: Checkpointer | str | Path | None = None,
    store: BaseStore | str | Path | None = None,
    name: str | None = None,
    interrupt_before: Sequence[str] | None = None,
    interrupt_after: Sequence[str] | None = None,
    debug: bool = False,
    cache: BaseCache[Any] | None = None,
    middleware: Sequence[Any] = (),
    transformers: Sequence[Any] | None = None,
    protocol: Literal["auto", "native", "text"] | ReplyProtocol = "auto",
    limits: Limits | None = None,
    interrupt_on: Mapping[str, bool | Mapping[str, Any]] | None = None,
    verify: Verify | None = None,
    require_evidence: bool = False,
    check_evidence: bool | Literal["strict"] = True,
    guidance: str | None = None,
    request_settings: bool = False,
    fallback_models: Sequence[Model] = (),
    reflection_model: Model | None = None,
    summary_model: Model | bool | None = None,
    judge_model: Model | bool | None = None,
    workspace: str | Path | Workspace | None = None,
    redact_personal: bool = False,
    plan: bool = False,
    delegate: bool = False,
    memory: bool = False,
    settings: Settings | None = None,
) -> Graph:
    """Build the agent as a compiled LangGraph graph.

    The arguments up to `transformers` mean what they do in `langchain.agents.create_agent`. docs/python.md
    describes the rest. A model is a chat model, a name on the configured endpoint, or "local".
    """
    if check_evidence not in (True, False, "strict"):
        raise SettingsError(f"check_evidence is {check_evidence!r}. Use True, False or 'strict'.")
    if model is None:
        settings = settings or load_settings()
    if settings:
        limits = limits or settings.limits()
        protocol = settings.protocol if protocol == "auto" else protocol
        fallback_models = fallback_models or settings.fallback_models
        reflection_model = reflection_model or settings.reflection_model
        summary_model = settings.summary_model if summary_model is None else summary_model
        judge_model = settings.judge_model if judge_model is None else judge_model

    chat_model = resolve_model(model, settings)
    main = ModelClient(chat_model, [resolve_model(fallback, settings) for fallback in fallback_models])

    def client(choice: Model | bool | None) -> ModelClient | None:
        if choice is None or isinstance(choice, bool):
            return main if choice else None
        return ModelClient(resolve_model(choice, settings))

    layers = Middleware(_without_guards(middleware) if middleware else ())
    toolset, provider_tools = _toolset(tools, layers)
    if workspace is not None:
        workspace = workspace if isinstance(workspace, Workspace) else Workspace(Path(workspace))
        for tool in skill_tools(workspace):
            toolset.add(tool)
    system = _system_message(system_prompt, workspace)
    if guidance is None and system and not system_prompt:
        guidance = GUIDANCE  # a project's notes are no app's prompt, so our advice stays
    reflector, summariser, judge = map(client, (reflection_model, summary_model, judge_model))
    setup = Setup(
        model=main,
        reflector=reflector or main,
        summariser=summariser,
        judge=judge,
        toolset=toolset,
        provider_tools=provider_tools,
        middleware=layers,
        limits=limits or Limits(),
        vault=Vault(partial(_teach, toolset, [main, reflector, summariser, judge]), personal=redact_personal),
        protocol=_protocol(protocol, chat_model),
        system=system,
        guidance=guidance,
        name=name,
        interrupt_on=_approvals(interrupt_on or {}, toolset, fixed=toolset is not tools),
        response_format=None if response_format is None else ResponseFormat(response_format),
        verify=verify,
        workspace=workspace or _workspace_of(toolset),
        require_evidence=require_evidence,
        check_evidence=check_evidence,
        request_settings=request_settings,
        plan=plan,
        delegate=delegate,
        memory=memory,
    )
    state_schemas = [*(layer.state_schema for layer in layers.layers), *filter(None, [state_schema])]
    graph = build(setup, state_schemas, context_schema).compile(
        checkpointer=open_checkpointer(checkpointer)
        if isinstance(checkpointer, str | Path)
        else checkpointer,
        store=open_store(store) if isinstance(store, str | Path) else store,
        cache=cache,
        name=name or "react_loop",
        debug=debug,
        transformers=_transformers(layers, transformers),
        **breakpoints(interrupt_before, interrupt_after),
    )
    return CompiledAgent(vault=setup.vault, **vars(graph)).with_config(
        recursion_limit=_recursion_limit(setup), metadata={"lc_agent_name": name} if name else {}
    )


def _without_guards(middleware: Sequence[Any]) -> list[Any]:
    """An app that began with `Guards()` can change its import and nothing else: here they are built in."""
    from ..guards.middleware import Guards

    return [layer for layer in middleware if not isinstance(layer, Guards)]


def _toolset(tools: Tools, middleware: Middleware) -> tuple[Toolset, list[dict[str, Any]]]:
    """The tools that we run, and those that the provider does."""
    of_layers = [tool for layer in middleware.layers for tool in getattr(layer, "tools", ())]
    if isinstance(tools, Toolset):
        for tool in of_layers:
            tools.add(tool)
        return tools, []
    ours = [tool for tool in tools or () if not isinstance(tool, dict)]
    names = {tool.name for tool in Toolset(ours)}  # as in LangChain, the app's own tool wins
    toolset = Toolset([*(tool for tool in of_layers if tool.name not in names), *ours])
    return toolset, [tool for tool in tools or () if isinstance(tool, dict)]


def _protocol(choice: str | ReplyProtocol, model: BaseChatModel) -> ReplyProtocol | None:
    own: ReplyProtocol | None = getattr(model, "reply_protocol", None)
    if isinstance(choice, ReplyProtocol):
        return choice
    protocols = {"auto": own, "text": own or TextProtocol(), "native": NativeProtocol()}
    if not isinstance(choice, str) or choice not in protocols:
        raise SettingsError(
            f"The protocol {choice!r} is unknown. Use 'auto', 'native', 'text', or an object with "
            "prompt(view) and parse(message, view)."
        )
    return protocols[choice]


def _approvals(
    interrupt_on: Mapping[str, bool | Mapping[str, Any]], toolset: Toolset, *, fixed: bool
) -> dict[str, Mapping[str, Any]]:
    wanted = {name: {} if rule is True else rule for name, rule in interrupt_on.items() if rule is not False}
    # A misspelt name would let the tool run unasked.
    if fixed and (unknown := sorted(wanted.keys() - toolset.declared.keys())):
        raise SettingsError(
            f"interrupt_on names {unknown[0]}, which is not among {sorted(toolset.declared)}."
        )
    return wanted


def _workspace_of(toolset: Toolset) -> Workspace | None:
    folders = (tool.workspace for tool in toolset if isinstance(tool, ReviewedTool))
    return next((folder for folder in folders if isinstance(folder, Workspace)), None)


def _system_message(prompt: str | SystemMessage | None, workspace: Workspace | None) -> SystemMessage | None:
    notes = project_notes(workspace) if workspace else ""
    if not prompt:
        return SystemMessage(notes) if notes else None
    message = SystemMessage(prompt) if isinstance(prompt, str) else prompt
    return appended(message, notes and f"\n\n{notes}")


def _teach(toolset: Toolset, clients: Sequence[ModelClient | None], secrets: Secrets) -> None:
    toolset.teach(secrets)
    for key in {key for client in clients if client for key in client.keys}:
        secrets.add(key, "api_key")


def _transformers(middleware: Middleware, given: Sequence[Any] | None) -> list[Any]:
    """What LangChain's agent adds to `stream_events(version="v3")`."""
    of_layers = [transformer for layer in middleware.layers for transformer in layer.transformers]
    factories = [ToolCallTransformer, subagent_transformer, *of_layers, *(given or ())]
    return list({id(factory): factory for factory in factories}.values())


def _recursion_limit(setup: Setup) -> int:
    """Enough graph steps for the longest turn that the limits allow."""
    limits = setup.limits
    widest = limits.narrowed(max_steps=limits.step_ceiling)
    steps = max(limits.max_steps or _NO_STEP_LIMIT, widest.max_steps or 0)
    model_calls = max(limits.max_model_calls or _NO_STEP_LIMIT, widest.max_model_calls or 0)
    hooks = sum(map(len, setup.middleware.hooks.values()))
    return steps * (4 + 3 * limits.max_retries) + (model_calls + 2) * (5 + hooks) + limits.max_parts * 4 + 20
