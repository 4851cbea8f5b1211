"""Shows a tool call to callbacks, event streams and tracers, with redacted arguments and result only."""

from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, CallbackManager
from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langchain_core.tracers import LangChainTracer

from ..compat import handlers_of
from ..rules.secrets.thread import Secrets
from ..runtime.flow import Flow, arun_flow, perform, run_flow
from .context import CallContext

T = TypeVar("T")


class _Span(BaseTool):
    body: Callable[[], Flow[Any]]

    def _run(self, /, **_: Any) -> Any:
        return run_flow(self.body())

    async def _arun(self, /, **_: Any) -> Any:
        return await arun_flow(self.body())


def in_span(
    execute: Callable[[], Flow[T]],
    shown: Callable[[T], Any],
    call: ToolCall,
    tool: BaseTool | None,
    config: RunnableConfig,
    context: CallContext,
) -> Flow[T]:
    """`shown` gives what onlookers see of the result."""
    handlers = handlers_of(config)
    if not handlers:
        return (yield from execute())
    results: list[T] = []

    def body() -> Flow[Any]:
        results.append((yield from execute()))
        return shown(results[0])

    span: Any = _Span(name=call["name"], description="", args_schema={"type": "object"}, body=body)
    if tool:
        span.tags, span.metadata = tool.tags, tool.metadata
    if context.step and any(isinstance(handler, LangChainTracer) for handler in handlers):
        span = RunnableLambda(span.invoke, span.ainvoke, name=f"step {context.step}: {call['name']}")
    clean = {**call, "args": context.secrets.redact_value(call["args"])}
    yield from perform(lambda: span.invoke(clean, config), lambda: span.ainvoke(clean, config))
    return results[0]


class Relay(BaseCallbackHandler):
    """The only callback inside a tool. It passes on custom events and model calls, once they are redacted.

    A reply goes on whole, since a secret that is cut into tokens could not be found.
    """

    def __init__(self, onlookers: BaseCallbackManager, secrets: Secrets) -> None:
        self._onlookers, self._secrets = onlookers, secrets
        self._model_calls: dict[UUID, Any] = {}

    def on_custom_event(self, name: str, data: Any, **labels: Any) -> None:
        run_id = self._onlookers.parent_run_id
        self._manager(labels).on_custom_event(name, self._secrets.redact_value(data), run_id=run_id)

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **labels: Any
    ) -> None:
        prompts = self._secrets.redact_value(messages)
        started = self._manager(labels).on_chat_model_start(
            serialized, prompts, run_id, name=labels.get("name")
        )
        self._model_calls[run_id] = started[0]

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if run := self._model_calls.pop(run_id, None):
            replies = [item.message for item in response.generations[0] if isinstance(item, ChatGeneration)]
            clean: list[Any] = [
                ChatGeneration(message=reply) for reply in self._secrets.redact_value(replies)
            ]
            run.on_llm_end(LLMResult(generations=[clean], llm_output=response.llm_output))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if run := self._model_calls.pop(run_id, None):
            run.on_llm_error(RuntimeError(self._secrets.redact(f"{type(error).__name__}: {error}")))

    def _manager(self, labels: dict[str, Any]) -> CallbackManager:
        metadata = dict(labels.get("metadata") or {})
        if metadata.get("langgraph_node") == "act":
            metadata["langgraph_node"] = "tools"
        return CallbackManager(
            list(self._onlookers.inheritable_handlers),
            parent_run_id=self._onlookers.parent_run_id,
            tags=[*self._onlookers.inheritable_tags, *(labels.get("tags") or ())],
            metadata=metadata,
        )
