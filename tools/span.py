"""Shows a tool call to callbacks, event streams and tracers, with its redacted result only."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langchain_core.tracers import LangChainTracer

from ..compat import handlers_of
from ..rules.excerpt import excerpt
from ..runtime.flow import Flow, arun_flow, perform, run_flow
from ..state.turn import Outcome
from .context import CallContext

_TRACED_CHARS = 100_000


class _Span(BaseTool):
    body: Callable[[], Flow[ToolMessage]]

    def _run(self, /, **_: Any) -> ToolMessage:
        return run_flow(self.body())

    async def _arun(self, /, **_: Any) -> ToolMessage:
        return await arun_flow(self.body())


def in_span(
    execute: Callable[[], Flow[Outcome]], call: ToolCall, config: RunnableConfig, context: CallContext
) -> Flow[Outcome]:
    handlers = handlers_of(config)
    if not handlers:
        return (yield from execute())
    outcomes: list[Outcome] = []

    def body() -> Flow[ToolMessage]:
        outcomes.append(outcome := (yield from execute()))
        return ToolMessage(
            excerpt(outcome["text"], _TRACED_CHARS),
            name=call["name"],
            tool_call_id=call["id"],
            artifact=outcome.get("artifact"),
            status="error" if "failure" in outcome else "success",
        )

    span: Any = _Span(name=call["name"], description="", args_schema={"type": "object"}, body=body)
    if context.step and any(isinstance(handler, LangChainTracer) for handler in handlers):
        span = RunnableLambda(span.invoke, span.ainvoke, name=f"step {context.step}: {call['name']}")
    shown = {**call, "args": context.secrets.redact_value(call["args"])}
    yield from perform(lambda: span.invoke(shown, config), lambda: span.ainvoke(shown, config))
    return outcomes[0]
