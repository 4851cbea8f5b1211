"""Runs one tool call: within its time limit, never raising, and redacted before anyone sees the result."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langchain_core.tracers.context import tracing_v2_callback_var
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from langsmith import tracing_context

from ..compat import RUNTIME_KEY, runtime_of
from ..rules.secrets.redaction import redact_value
from ..runtime.flow import CallTimeout, Flow, perform
from ..state.records import Effect
from ..state.turn import Outcome
from .context import CURRENT_CALL, CallContext
from .results import cleaned, from_error, from_result
from .span import in_span
from .toolset import DeclaredTool

_REDACT_IN_A_THREAD_FROM = 100_000  # characters; shorter text does not hold up the event loop


@dataclass(frozen=True)
class Execution:
    tool: DeclaredTool
    args: dict[str, Any]
    call_id: str
    effect: Effect
    context: CallContext
    config: RunnableConfig = field(default_factory=lambda: RunnableConfig())
    state: Mapping[str, Any] = field(default_factory=dict)
    personal: bool = False  # remove personal data too
    tools: Sequence[BaseTool] = ()


def execute(job: Execution) -> Flow[Outcome]:
    """The whole output, uncut. Policy is the caller's to check first. Only an interrupt is raised."""
    call = ToolCall(name=job.tool.name, args=job.args, id=job.call_id, type="tool_call")
    return in_span(lambda: _execute(job, call), call, job.config, job.context.step)


def _execute(job: Execution, call: ToolCall) -> Flow[Outcome]:
    started = time.monotonic()
    context = job.context
    timeout_s = max(context.deadline - started, 0.001)
    invocation = _Invocation(job, call, context)
    try:
        result = yield from perform(
            invocation.call, invocation.acall if _has_async(job.tool.tool) else None, timeout_s
        )
        if isinstance(result, Command) and result.graph == Command.PARENT:
            raise ParentCommand(result)
        outcome = from_result(result, job.tool, job.call_id)
    except (GraphBubbleUp, KeyboardInterrupt, asyncio.CancelledError):
        raise
    except CallTimeout as timeout:
        outcome = {"text": f"{job.tool.name} {timeout}.", "failure": "timeout"}
    except BaseException as error:
        outcome = from_error(error)
    finally:
        context.cancelled.set()
    if outcome.get("failure") == "timeout" and job.effect == "side_effect":
        outcome["failure"] = "unknown_outcome"
        outcome["text"] += " Its outcome is unknown: it may or may not have taken effect."
    outcome.update({"effect": job.effect, "seconds": round(time.monotonic() - started, 3)})
    if context.notes:
        outcome["notes"] = dict(context.notes)
    clean = partial(cleaned, outcome, redacted=job.tool.redacted, personal=job.personal)
    return clean() if len(outcome["text"]) < _REDACT_IN_A_THREAD_FROM else (yield from perform(clean))


@dataclass(frozen=True)
class _Invocation:
    job: Execution
    tool_call: ToolCall
    context: CallContext

    def call(self) -> Any:
        tool = self.job.tool.tool
        if isinstance(tool, StructuredTool | Tool) and tool.func is None:
            return asyncio.run(self.acall())
        try:
            with self._scope() as (tool_input, config):
                return self._bound("func", "invoke", tool_input, config)()
        except NotImplementedError:
            if isinstance(tool, StructuredTool | Tool) or not _has_async(tool):
                raise
            return asyncio.run(self.acall())
        except asyncio.CancelledError as error:
            raise RuntimeError("the tool cancelled itself") from error

    async def acall(self) -> Any:
        try:
            with self._scope() as (tool_input, config):
                return await self._bound("coroutine", "ainvoke", tool_input, config)()
        except asyncio.CancelledError as error:
            task = asyncio.current_task()
            if task is None or task.cancelling():
                raise
            raise RuntimeError("the tool cancelled itself") from error

    def _bound(
        self, function: str, method: str, tool_input: Any, config: RunnableConfig
    ) -> Callable[[], Any]:
        """The tool's own function where that does the same as LangChain's method."""
        tool = self.job.tool.tool
        if self.job.tool.is_bare_function and tool_input.get("type") != "tool_call":
            args, kwargs = tool._to_args_and_kwargs(tool_input, None)
            return partial(getattr(tool, function), *args, **kwargs)
        return partial(getattr(tool, method), tool_input, config)

    @contextmanager
    def _scope(self) -> Iterator[tuple[Any, RunnableConfig]]:
        """Hide the call from callbacks, tracers and streams, which would see it before redaction."""
        config, runtime = self.job.config, runtime_of(self.job.config)
        with ExitStack() as stack:
            stack.callback(CURRENT_CALL.reset, CURRENT_CALL.set(self.context))
            if self.job.tool.redacted:
                runtime = runtime.override(stream_writer=self._redacting(runtime.stream_writer))
                configurable = {**config.get("configurable", {}), RUNTIME_KEY: runtime}
                config = {**config, "configurable": configurable}
                stack.enter_context(tracing_context(enabled=False, parent=False))
                stack.callback(tracing_v2_callback_var.reset, tracing_v2_callback_var.set(None))
            config = {**config, "callbacks": []}
            stack.callback(var_child_runnable_config.reset, var_child_runnable_config.set(config))
            yield self._input(config), config

    def _redacting(self, write: Callable[[Any], None]) -> Callable[[Any], None]:
        return lambda chunk: write(redact_value(chunk, personal=self.job.personal))

    def _input(self, config: RunnableConfig) -> Any:
        tool, node = self.job.tool.tool, self.job.tool.node
        injected = node._injected_args[tool.name]
        if injected.all_injected_keys or injected.runtime:
            runtime = tool_runtime(self.job.state, config, self.job.call_id, self.job.tools)
            return node._inject_tool_args(self.tool_call, runtime)
        needs_message = tool.response_format != "content" or tool.handle_tool_error or "type" in self.job.args
        # Bare arguments bring the bare result back, so a Miss is still one.
        return self.tool_call if needs_message else dict(self.job.args)


def tool_runtime(
    state: Mapping[str, Any], config: RunnableConfig, call_id: str, tools: Sequence[BaseTool] = ()
) -> ToolRuntime[Any, Any]:
    runtime = runtime_of(config)
    return ToolRuntime(
        state=dict(state),
        context=runtime.context,
        config=config,
        stream_writer=runtime.stream_writer,
        tool_call_id=call_id,
        store=runtime.store,
        tools=list(tools),
        execution_info=runtime.execution_info,
        server_info=runtime.server_info,
    )


def _has_async(tool: BaseTool) -> bool:
    if isinstance(tool, StructuredTool | Tool):
        return tool.coroutine is not None
    return type(tool)._arun is not BaseTool._arun
