"""The guards around one tool call: its arguments are traced, and its result is redacted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import interrupt

from ..compat import bodies_of, checkpointer_of, with_bodies
from ..rules.evidence import check_action
from ..rules.secrets.thread import Secrets, UnknownPlaceholder
from ..runtime.flow import Flow, perform
from ..state.records import Step
from ..tools.results import redact_error
from ..tools.toolset import DeclaredTool

NOT_RUN = "Not run: "


def guarded_call(
    request: ToolCallRequest,
    handler: Callable[[ToolCallRequest], Flow[Any]],
    secrets: Secrets,
    steps: Sequence[Step],
    user_texts: Callable[..., Sequence[str]],
) -> Flow[Any]:
    tool = DeclaredTool(request.tool) if request.tool else None
    args = request.tool_call["args"]
    if tool and (tool.sources or tool.effect != "read_only"):
        said = user_texts(summaries=not tool.sources)
        check = partial(check_action, args, steps, user_texts=said, sources=tool.sources)
        found = yield from perform(check)
        if problem := found.near_miss or (found.unsourced and _unapproved(request, found.unsourced)):
            return _refusal(request, problem)
    try:
        secrets.restore(args)
    except UnknownPlaceholder as unknown:
        return _refusal(request, str(unknown))
    if tool:
        request = request.override(tool=_shielded(tool.tool, secrets, list(args), tool.redacted))
        if not tool.redacted:
            return (yield from handler(request))
    with _errors_redacted(secrets):
        result = yield from handler(request)
    return (yield from perform(partial(secrets.redact_value, result)))


def _unapproved(request: ToolCallRequest, why: str) -> str:
    """Asks as LangChain's HumanInTheLoopMiddleware does. Gives the reason not to run, or nothing."""
    if not checkpointer_of(request.runtime.config):
        return f"this needs approval, and with no checkpointer there is no way to ask. {why}"
    name, args = request.tool_call["name"], request.tool_call["args"]
    question: dict[str, Any] = {
        "action_requests": [{"name": name, "args": args, "description": why}],
        "review_configs": [{"action_name": name, "allowed_decisions": ["approve", "reject"]}],
    }
    while True:
        match interrupt(question):
            case {"decisions": [{"type": "approve"}]}:
                return ""
            case {"decisions": [{"type": "reject"} as decision]}:
                return f"{name} was not approved. {decision.get('message') or 'Do not try it again.'}"
        question = question | {"error": 'Resume with {"decisions": [{"type": "approve"}]}, or "reject".'}


def _refusal(request: ToolCallRequest, problem: str) -> ToolMessage:
    call, text = request.tool_call, NOT_RUN + problem.removeprefix(NOT_RUN)
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


def _shielded(tool: BaseTool, secrets: Secrets, written: Sequence[str], redacts: bool) -> BaseTool:
    """A copy whose callbacks and traces see placeholders, in its arguments and in its result alike."""
    body, abody = bodies_of(tool)

    def restored(kwargs: dict[str, Any]) -> dict[str, Any]:
        return kwargs | {name: secrets.restore(kwargs[name]) for name in written if name in kwargs}

    @wraps(body)
    def run(*args: Any, **kwargs: Any) -> Any:
        with _errors_redacted(secrets):
            result = body(*secrets.restore(args), **restored(kwargs))
        return secrets.redact_value(result) if redacts else result

    @wraps(abody)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        with _errors_redacted(secrets):
            result = await abody(*secrets.restore(args), **restored(kwargs))
        return secrets.redact_value(result) if redacts else result

    return with_bodies(tool, run, arun)


@contextmanager
def _errors_redacted(secrets: Secrets) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, GraphBubbleUp):
            redact_error(error, secrets)
        raise
