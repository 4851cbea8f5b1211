"""Runs one tool call: within its time limit, never raising, and redacted before anyone sees the result."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand, is_invalid_resume
from langgraph.prebuilt import ToolRuntime
from langgraph.prebuilt.tool_node import AsyncToolCallWrapper, ToolCallRequest, ToolCallWrapper
from langgraph.types import Command

from ..compat import runtime_of
from ..rules.excerpt import excerpt
from ..runtime.flow import CallTimeout, Flow, arun_flow, perform, run_flow
from ..state.records import Effect
from ..state.turn import Outcome
from .base import ToolFailure
from .context import CallContext
from .invocation import Invocation
from .results import cleaned, from_error, from_result, redact_error
from .span import in_span
from .toolset import DeclaredTool

_TRACED_CHARS = 100_000
_REDACT_IN_A_THREAD_FROM = 100_000  # characters; shorter text does not hold up the event loop


@dataclass(frozen=True)
class Execution:
    tool: DeclaredTool | str  # only a name, for a tool that a wrapper may know and we do not
    args: dict[str, Any]  # as the model wrote them, with placeholders
    call_id: str
    effect: Effect
    context: CallContext
    config: RunnableConfig = field(default_factory=lambda: RunnableConfig())
    state: Mapping[str, Any] = field(default_factory=dict)
    tools: Sequence[BaseTool] = ()
    wrap: ToolCallWrapper | None = None  # LangChain's `wrap_tool_call` hooks, composed
    awrap: AsyncToolCallWrapper | None = None
    # What the tool has returned to the wrappers. If one then pauses, these are given again, with no new call.
    results: list[Any] = field(default_factory=list)


def execute(job: Execution) -> Flow[Outcome]:
    """The whole output, uncut. Policy is the caller's to check first.

    Nothing that the tool does is raised, apart from an interrupt. An error of a wrapper's own is.
    """
    name = job.tool if isinstance(job.tool, str) else job.tool.name
    call = ToolCall(name=name, args=job.args, id=job.call_id, type="tool_call")
    if job.wrap or job.awrap:  # as in LangChain, onlookers then see each call that the wrappers make
        return _execute(job, call)
    tool = None if isinstance(job.tool, str) else job.tool.tool
    return in_span(
        partial(_execute, job, call), partial(_as_message, call), call, tool, job.config, job.context
    )


def _as_message(call: ToolCall, outcome: Outcome) -> ToolMessage:
    return ToolMessage(
        excerpt(outcome["text"], _TRACED_CHARS),
        name=call["name"],
        tool_call_id=call["id"],
        artifact=outcome.get("artifact"),
        status="error" if "failure" in outcome else "success",
    )


def _execute(job: Execution, call: ToolCall) -> Flow[Outcome]:
    started, context = time.monotonic(), job.context
    handler = _Handler(job, call)
    try:
        outcome = yield from _outcome(handler, max(context.deadline - started, 0.001))
    finally:
        context.cancelled.set()
    if outcome.get("failure") == "timeout" and job.effect == "side_effect":
        outcome["failure"] = "unknown_outcome"
        outcome["text"] += " Its outcome is unknown: it may or may not have taken effect."
    outcome.update({"effect": job.effect, "seconds": round(time.monotonic() - started, 3)})
    if handler.made and (handler.made["name"], handler.made["args"]) != (call["name"], call["args"]):
        outcome["action"] = {"tool": handler.made["name"], "args": context.secrets.hide(handler.made["args"])}
    if context.notes:
        outcome["notes"] = dict(context.notes)
    # A tool that handles placeholders itself may show bare ones that do stand for secrets, as search does.
    if "failure" not in outcome and (isinstance(job.tool, str) or job.tool.placeholders != "keep"):
        context.secrets.note_literals(outcome["text"])
    clean = partial(cleaned, outcome, context.secrets if handler.redacts else None)
    if len(outcome["text"]) < _REDACT_IN_A_THREAD_FROM and "artifact" not in outcome:
        return clean()
    return (yield from perform(clean))


def _outcome(handler: "_Handler", timeout_s: float) -> Flow[Outcome]:
    secrets = handler.job.context.secrets
    try:
        result = yield from perform(handler.call, handler.acall if handler.is_async else None, timeout_s)
        for part in result if isinstance(result, list) else [result]:
            if isinstance(part, Command) and part.graph == Command.PARENT:
                raise ParentCommand(secrets.redact_value(part) if handler.redacts else part)
        outcome = from_result(result, handler.job.call_id)
    except GraphInterrupt as interrupt:
        interrupt.args = secrets.hide(interrupt.args)  # it may quote an argument that we restored
        raise
    except (GraphBubbleUp, KeyboardInterrupt, asyncio.CancelledError):
        raise
    except CallTimeout as timeout:
        return {"text": f"{handler.tool_call['name']} {timeout}.", "failure": "timeout"}
    except BaseException as error:
        if is_invalid_resume(error):  # the person can answer again, and the model cannot
            raise
        if handler.is_wrapped and error not in handler.errors:  # such as a block: it is for the app
            redact_error(error, secrets)  # a checkpoint stores it
            raise
        return from_error(error)
    if handler.is_wrapped and handler.made is None and "failure" in outcome:
        outcome["failure"] = "refused"  # by a wrapper, or by the person whom it asked
    if handler.latest and handler.latest.missed and "failure" not in outcome:
        outcome["miss"] = True
    return outcome


class _Handler:
    """Makes the call, through the wrappers if there are any."""

    def __init__(self, job: Execution, tool_call: ToolCall) -> None:
        self.job, self.tool_call = job, tool_call
        self.latest: Invocation | None = None
        self.made: ToolCall | None = None  # as the wrappers left it
        self.errors: list[BaseException] = []  # that the tool raised
        self._to_replay = list(job.results)
        self._declared = None if isinstance(job.tool, str) else job.tool
        self.is_wrapped = bool(job.wrap or job.awrap)
        self.redacts = self._declared is None or self._declared.redacted
        if self.is_wrapped:
            self.is_async = job.awrap is not None
        else:
            self.is_async = self._declared is not None and self._declared.has_async

    def call(self) -> Any:
        if self.job.wrap:
            return self.job.wrap(self._request(), self._handle)
        if self.job.awrap:
            return asyncio.run(self.acall())
        return self._invocation(self._request()).call()

    async def acall(self) -> Any:
        if self.job.awrap:
            return await self.job.awrap(self._request(), self._ahandle)
        return await self._invocation(self._request()).acall()

    def _handle(self, request: ToolCallRequest) -> Any:
        return run_flow(self._handled(request))

    async def _ahandle(self, request: ToolCallRequest) -> Any:
        return await arun_flow(self._handled(request))

    def _handled(self, request: ToolCallRequest) -> Flow[Any]:
        if request.tool is None:
            return self._unknown(request)
        call: ToolCall = {**request.tool_call, "type": "tool_call"}
        self.made = call
        if self._to_replay:
            return self._to_replay.pop(0)
        body, config = partial(self._redacted_result, request), request.runtime.config
        result = yield from in_span(body, lambda result: result, call, request.tool, config, self.job.context)
        self.job.results.append(result)
        return result

    def _redacted_result(self, request: ToolCallRequest) -> Flow[Any]:
        """Wrappers log and trace what they get, so results and errors are redacted here already."""
        secrets = self.job.context.secrets
        try:
            invocation = yield from perform(partial(self._invocation, request))
            result = yield from perform(invocation.call, invocation.acall)
        except BaseException as error:
            if self.redacts and not isinstance(error, GraphBubbleUp):
                redact_error(error, secrets)
            self.errors.append(error)
            raise
        return (yield from perform(partial(secrets.redact_value, result))) if self.redacts else result

    def _request(self) -> ToolCallRequest:
        job = self.job
        metadata = {**job.config.get("metadata", {}), "lc_tool_call_id": job.call_id}
        runtime = tool_runtime(job.state, {**job.config, "metadata": metadata}, job.call_id, job.tools)
        call: ToolCall = {**self.tool_call, "args": dict(job.args)}
        return ToolCallRequest(call, self._declared.tool if self._declared else None, runtime.state, runtime)

    def _invocation(self, request: ToolCallRequest) -> Invocation:
        if request.tool is None:
            raise ToolFailure(self._unknown(request).text)
        tool, context = self._declared, self.job.context
        if tool is None or tool.tool is not request.tool:
            tool = DeclaredTool(request.tool)
        if tool is not self._declared or request.tool_call["args"] != self.job.args:
            review = tool.review(request.tool_call["args"], context)  # no wrapper lifts a denial
            if review.decision == "deny":
                raise ToolFailure(review.reason, review.failure)
        self.latest, self.redacts = Invocation(tool, request, context), tool.redacted
        return self.latest

    def _unknown(self, request: ToolCallRequest) -> ToolMessage:
        name, known = request.tool_call["name"], ", ".join(tool.name for tool in self.job.tools)
        text = f"Error: {name} is not a valid tool, try one of [{known}]."
        return ToolMessage(text, name=name, tool_call_id=request.tool_call["id"], status="error")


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
