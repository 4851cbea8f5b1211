"""Calls a tool as LangGraph's ToolNode does, but out of sight of callbacks, tracers and streams."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tracers.context import tracing_v2_callback_var
from langgraph.errors import is_invalid_resume
from langgraph.prebuilt.tool_node import ToolCallRequest
from langsmith import tracing_context
from pydantic import ValidationError

from ..compat import RUNTIME_KEY, bodies_of, runtime_of, with_bodies, with_injected
from ..runtime.workers import in_thread
from .base import Miss, ToolFailure
from .context import CURRENT_CALL, CallContext
from .results import as_content
from .span import Relay
from .toolset import DeclaredTool, describe_invalid

_MOST_ITEMS = 1_000_000  # that a generator may yield
# LangChain takes arguments of these names for its own, so the tool would never get them.
_RESERVED = frozenset({"config", "run_manager", "self", "callbacks"})


class Invocation:
    def __init__(self, tool: DeclaredTool, request: ToolCallRequest, context: CallContext) -> None:
        self._tool, self._request, self._context = tool, request, context
        self._started = False
        self.missed = False  # the tool returned a Miss

    def call(self) -> Any:
        """A ToolMessage, a Command or a list of those, not yet redacted. The tool's exceptions are raised."""
        if not self._tool.has_sync:
            return asyncio.run(self.acall())
        self._tool.teach(self._context.secrets)
        try:
            with self._scope() as (call, config):
                return self._watched().invoke(call, config)
        except ValidationError as error:
            return self._invalid(error)
        except NotImplementedError:
            if isinstance(self._tool.tool, StructuredTool) or not self._tool.has_async:
                raise
            return asyncio.run(self.acall())
        except asyncio.CancelledError as error:
            raise RuntimeError("the tool cancelled itself") from error

    async def acall(self) -> Any:
        if not self._tool.has_async:
            return await asyncio.wrap_future(in_thread(self.call))
        if self._tool.teaches:
            await asyncio.to_thread(self._tool.teach, self._context.secrets)
        try:
            with self._scope() as (call, config):
                return await self._watched().ainvoke(call, config)
        except ValidationError as error:
            return self._invalid(error)
        except asyncio.CancelledError as error:
            task = asyncio.current_task()
            if task is None or task.cancelling():
                raise
            raise RuntimeError("the tool cancelled itself") from error

    @contextmanager
    def _scope(self) -> Iterator[tuple[ToolCall, RunnableConfig]]:
        """Hide the call from callbacks, tracers and streams, which would see it before redaction."""
        request, secrets = self._request, self._context.secrets
        onlookers = (var_child_runnable_config.get() or {}).get("callbacks")
        is_watched = isinstance(onlookers, BaseCallbackManager) and onlookers.inheritable_handlers
        relays: Any = [Relay(onlookers, secrets)] if is_watched else []  # type: ignore[arg-type]
        config: RunnableConfig = {**request.runtime.config, "callbacks": relays}
        write = request.runtime.stream_writer
        with ExitStack() as stack:
            stack.callback(CURRENT_CALL.reset, CURRENT_CALL.set(self._context))
            if self._tool.redacted:

                def write(chunk: Any) -> None:
                    request.runtime.stream_writer(secrets.redact_value(chunk))

                runtime = runtime_of(config).override(stream_writer=write)
                config["configurable"] = {**config.get("configurable", {}), RUNTIME_KEY: runtime}
                stack.enter_context(tracing_context(enabled=False, parent=False))
                stack.callback(tracing_v2_callback_var.reset, tracing_v2_callback_var.set(None))
            stack.callback(var_child_runnable_config.reset, var_child_runnable_config.set(config))
            args = self._tool.by_alias(self._tool.restored(request.tool_call["args"], secrets))
            call = ToolCall(name=self._tool.name, args=args, id=request.tool_call["id"], type="tool_call")
            tool_runtime = replace(request.runtime, config=config, stream_writer=write, state=request.state)
            yield with_injected(self._tool.node, call, tool_runtime), config

    def _watched(self) -> BaseTool:
        """The tool, with its result passing through `_content` before LangChain makes text of it."""
        tool = self._tool.tool
        if type(tool).invoke is not BaseTool.invoke or type(tool).run is not BaseTool.run:
            return tool  # it may keep state there, which a copy would lose
        body, abody = bodies_of(tool)
        wants_bare = False
        if isinstance(tool, StructuredTool) and not _RESERVED.isdisjoint(self._tool.argument_names):
            body, abody, wants_bare = tool.func or body, tool.coroutine or abody, True

        def run(*args: Any, **kwargs: Any) -> Any:
            self._started = True
            result = body(*args, **kwargs)
            if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
                result = asyncio.run(_awaited(result))
            return self._content(result)

        async def arun(*args: Any, **kwargs: Any) -> Any:
            self._started = True
            result = await _awaited(abody(*args, **kwargs))
            if isinstance(result, str):
                return self._content(result)
            return await asyncio.to_thread(self._content, result)

        if wants_bare:
            return with_bodies(tool, run, arun)
        return with_bodies(tool, wraps(body)(run), wraps(abody)(arun))

    def _content(self, result: Any) -> Any:
        has_artifact = self._tool.tool.response_format == "content_and_artifact"
        if has_artifact and not (isinstance(result, tuple | list) and len(result) == 2):
            return result  # LangChain says what is wrong with it
        content = result[0] if has_artifact else result
        if isinstance(content, Iterator):
            content = _joined(list(self._while_wanted(content)))
        self.missed = isinstance(content, Miss)
        content = as_content(content, self._context.secrets if self._tool.redacted else None)
        artifact = result[1] if has_artifact else None
        if isinstance(content, list) and not isinstance(content[0], ToolOutputMixin):
            # LangChain would turn blocks into text if a sound or a video is among them.
            call_id = self._request.tool_call["id"]
            content = ToolMessage(content, name=self._tool.name, tool_call_id=call_id, artifact=artifact)
        return (content, artifact) if has_artifact else content

    def _while_wanted(self, items: Iterator[Any]) -> Iterator[Any]:
        for count, item in enumerate(items):
            if count >= _MOST_ITEMS or self._context.cancelled.is_set():
                raise ToolFailure(f"{self._tool.name} was stopped after it had yielded {count} items.")
            yield item

    def _invalid(self, error: ValidationError) -> ToolMessage:
        if self._started or is_invalid_resume(error):
            raise error
        text = f"Bad arguments for {self._tool.name}: {describe_invalid(error)}."
        call = self._request.tool_call
        return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


async def _awaited(result: Awaitable[Any] | AsyncIterator[Any]) -> Any:
    value = await result if inspect.isawaitable(result) else result
    if not isinstance(value, AsyncIterator):
        return value
    items = []
    async for item in value:
        items.append(item)
        if len(items) > _MOST_ITEMS:
            break
    return iter(items)


def _joined(items: list[Any]) -> Any:
    if not all(isinstance(item, str) for item in items):
        return items[0] if len(items) == 1 and isinstance(items[0], ToolOutputMixin) else items
    return "\n".join(item.removesuffix("\n") for item in items)
