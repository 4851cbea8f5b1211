"""`create_agent`: turns a caller's arguments into an agent's set-up, and compiles the graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langgraph.cache.base import BaseCache
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..models.client import ModelClient
from ..models.protocols.native import NativeProtocol
from ..models.protocols.text import TextProtocol
from ..models.resolve import resolve_model
from ..models.types import ReplyProtocol
from ..nodes.setup import Setup, Verify
from ..nodes.structured import ResponseFormat
from ..runtime.storage import open_checkpointer, open_store
from ..runtime.vault import Vault
from ..state.errors import SettingsError
from ..state.limits import Limits
from ..state.settings import Settings, load_settings
from ..tools.notes import project_notes, skill_tools
from ..tools.toolset import ToolLike, Toolset
from ..tools.workspace import Workspace
from .compiled import CompiledAgent, breakpoints
from .main import build
from .node import Graph

Model = BaseChatModel | str
_NO_MIDDLEWARE = (
    "react-loop takes no middleware: the usual ones are built in. Use limits=Limits(...) for call limits, "
    "retries and summarisation, interrupt_on= for approval, fallback_models= for fallbacks, "
    "redact_personal=True for personal data, and plan= or delegate= for sub-agents."
)


def create_agent(
    model: Model | None = None,
    tools: Sequence[ToolLike] | Toolset | None = None,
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
    protocol: Literal["auto", "native", "text"] | ReplyProtocol = "auto",
    limits: Limits | None = None,
    interrupt_on: Mapping[str, bool | Mapping[str, Any]] | None = None,
    verify: Verify | None = None,
    require_evidence: bool = False,
    check_evidence: bool = True,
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

    The arguments up to `cache` mean what they do in `langchain.agents.create_agent`. docs/python.md
    describes the rest. A model is a chat model, a name on the configured endpoint, or "local".
    """
    if middleware:
        raise SettingsError(_NO_MIDDLEWARE)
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

    toolset = tools if isinstance(tools, Toolset) else Toolset(tools or ())
    instructions = system_prompt.text if isinstance(system_prompt, SystemMessage) else system_prompt or ""
    if workspace is not None:
        workspace = workspace if isinstance(workspace, Workspace) else Workspace(Path(workspace))
        instructions = "\n\n".join(filter(None, [instructions, project_notes(workspace)]))
        for tool in skill_tools(workspace):
            toolset.add(tool)
    setup = Setup(
        model=main,
        reflector=client(reflection_model) or main,
        summariser=client(summary_model),
        judge=client(judge_model),
        toolset=toolset,
        limits=limits or Limits(),
        protocol=_protocol(protocol, chat_model),
        instructions=instructions,
        system_message=system_prompt if isinstance(system_prompt, SystemMessage) else None,
        name=name,
        interrupt_on=_approvals(interrupt_on or {}, toolset, fixed=toolset is not tools),
        response_format=None if response_format is None else ResponseFormat(response_format),
        verify=verify,
        workspace=workspace or _workspace_of(toolset),
        require_evidence=require_evidence,
        check_evidence=check_evidence,
        redact_personal=redact_personal,
        vault=Vault(personal=redact_personal),
        plan=plan,
        delegate=delegate,
        memory=memory,
    )
    graph = build(setup, state_schema, context_schema).compile(
        checkpointer=open_checkpointer(checkpointer)
        if isinstance(checkpointer, str | Path)
        else checkpointer,
        store=open_store(store) if isinstance(store, str | Path) else store,
        cache=cache,
        name=name or "react_loop",
        debug=debug,
        **breakpoints(interrupt_before, interrupt_after),
    )
    return CompiledAgent(**vars(graph)).with_config(
        recursion_limit=_recursion_limit(setup.limits), metadata={"lc_agent_name": name} if name else {}
    )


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
    folders = (getattr(tool, "workspace", None) for tool in toolset)
    return next((folder for folder in folders if isinstance(folder, Workspace)), None)


def _recursion_limit(limits: Limits) -> int:
    """Enough graph steps for the longest turn that the limits allow."""
    widest = limits.narrowed(max_steps=limits.step_ceiling)
    steps, model_calls = (
        max(limits.max_steps, widest.max_steps),
        max(limits.max_model_calls, widest.max_model_calls),
    )
    return steps * (4 + 3 * limits.max_retries) + model_calls * 3 + limits.max_parts * 2 + 20
