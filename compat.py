"""What LangGraph passes to a node without a public name. Its version is bounded for this file's sake."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph._internal._config import ensure_config
from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_DURABILITY,
    CONFIG_KEY_READ,
    CONFIG_KEY_RUNTIME,
)
from langgraph._internal._runnable import RunnableCallable
from langgraph.channels import BaseChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.graph.message import _messages_delta_reducer
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.pregel._messages import StreamMessagesHandler
from langgraph.runtime import DEFAULT_RUNTIME, Runtime

RUNTIME_KEY = CONFIG_KEY_RUNTIME
# `add_messages` for a DeltaChannel, which LangGraph has not yet given a public name.
messages_delta_reducer = _messages_delta_reducer


def runtime_of(config: RunnableConfig) -> Runtime[Any]:
    runtime: Runtime[Any] = config.get("configurable", {}).get(RUNTIME_KEY, DEFAULT_RUNTIME)
    return runtime


def checkpointer_of(config: RunnableConfig) -> BaseCheckpointSaver[Any] | None:
    """The saver in force, whether it came from the builder, a parent graph or a server."""
    saver = config.get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER)
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def with_checkpointer(config: RunnableConfig, saver: BaseCheckpointSaver[Any]) -> RunnableConfig:
    """A config as a node would have it, for code that reads a thread from outside a run."""
    return {**config, "configurable": {**config["configurable"], CONFIG_KEY_CHECKPOINTER: saver}}


def run_config(own: RunnableConfig | None, given: RunnableConfig | None) -> RunnableConfig:
    """The config that a graph will run with. It inherits from a calling node by rules of LangGraph's own."""
    return ensure_config(own, given)


def postgres_cursor(saver: Any) -> Any:
    """Only this knows whether the saver has a pool, one connection or a pipeline."""
    return saver._cursor(pipeline=saver.pipe is not None)


def keep_ids_after(checkpoint_id: str) -> None:
    """Checkpoints are ordered by ids made from the clock. With the clock behind, new ones would be lost."""
    latest = checkpoint_ids.UUID(checkpoint_id)
    stamp = latest.time if latest.version == 6 else 0
    if stamp > (checkpoint_ids._last_v6_timestamp or 0):
        checkpoint_ids._last_v6_timestamp = stamp  # type: ignore[assignment]


def durability_of(config: RunnableConfig) -> str:
    return str(config.get("configurable", {}).get(CONFIG_KEY_DURABILITY, "async"))


def server_run_of(config: RunnableConfig) -> str:
    """The id of a server's run. It stays the same when another machine takes the run over."""
    return str(config.get("metadata", {}).get("run_id") or "")


def handlers_of(config: RunnableConfig) -> Sequence[BaseCallbackHandler]:
    callbacks = config.get("callbacks") or []
    return callbacks if isinstance(callbacks, list) else callbacks.handlers


def streams_messages(config: RunnableConfig) -> bool:
    return any(isinstance(handler, StreamMessagesHandler) for handler in handlers_of(config))


def parents_channels(config: RunnableConfig) -> Mapping[str, BaseChannel[Any, Any, Any]]:
    """Of the graph in whose node this config is used. A subgraph is told nothing of its parent's schema."""
    read = config.get("configurable", {}).get(CONFIG_KEY_READ)
    channels: Mapping[str, BaseChannel[Any, Any, Any]] = read.args[1] if read else {}
    return channels


def subagent_transformer(*args: Any, **kwargs: Any) -> Any:
    """Shows agents that tools call in a v3 event stream. Its package is slow to import, so that waits."""
    from langchain.agents._subagent_transformer import SubagentTransformer

    return SubagentTransformer(*args, **kwargs)


def hook_node(hook: Any, async_hook: Any) -> Any:
    """A node of two functions, each given the runtime or the config as its signature asks."""
    return RunnableCallable(hook, async_hook, trace=False)


def hook_trace_policy(policy: Any) -> Any:
    """A middleware's own trace policy, or else the one that the app set for all of LangChain's agents."""
    from langchain.agents.middleware._trace_policy import _node_trace_policy

    return _node_trace_policy(policy)


def with_injected(node: ToolNode, call: ToolCall, runtime: ToolRuntime[Any, Any]) -> ToolCall:
    """Adds state, store and runtime to a call. The public way runs the tool too, in sight of callbacks."""
    return node._inject_tool_args(call, runtime)


def bodies_of(tool: BaseTool) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The two methods that a subclass of BaseTool writes."""
    return tool._run, tool._arun


def with_bodies(tool: BaseTool, run: Callable[..., Any], arun: Callable[..., Any]) -> BaseTool:
    """A copy that runs these. No hook gets a result before LangChain has turned its dates into reprs."""
    return tool.model_copy(update={"_run": run, "_arun": arun})


def overrides_arun(tool: BaseTool) -> bool:
    return type(tool)._arun is not BaseTool._arun
