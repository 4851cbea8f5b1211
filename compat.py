"""What LangGraph passes to a node without a public name. Its version is bounded for this file's sake."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph._internal._config import ensure_config
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER, CONFIG_KEY_DURABILITY, CONFIG_KEY_RUNTIME
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.graph import StateGraph
from langgraph.graph._branch import BranchSpec
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.pregel._messages import StreamMessagesHandler
from langgraph.runtime import DEFAULT_RUNTIME, Runtime

RUNTIME_KEY = CONFIG_KEY_RUNTIME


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
        checkpoint_ids._last_v6_timestamp = stamp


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


class _TurnBranch(BranchSpec):
    def _route(self, input: Any, config: RunnableConfig, *, reader: Any, writer: Any) -> Any:
        return super()._route(input, config, reader=None if _holds_turn(input) else reader, writer=writer)

    def _aroute(self, input: Any, config: RunnableConfig, *, reader: Any, writer: Any) -> Any:
        return super()._aroute(input, config, reader=None if _holds_turn(input) else reader, writer=writer)


def route_by_written_turn(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Give routers the turn that their node wrote. LangGraph would copy every channel to read it back."""
    for branches in graph.branches.values():
        branches.update({name: _TurnBranch(*branch) for name, branch in branches.items()})


def _holds_turn(update: Any) -> bool:
    return isinstance(update, dict) and "react_turn" in update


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
