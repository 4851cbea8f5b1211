"""Approve asks a person. It has no side effects, because an interrupted node runs again."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolCall
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import interrupt

from ..compat import checkpointer_of, runtime_of
from ..models.parsing.reply import bind_call
from ..rules.secrets.redaction import redact
from ..runtime.flow import Flow
from ..state.turn import QueuedCall
from ..tools.base import Review
from ..tools.executor import tool_runtime
from .act import denial, reviewed
from .offer import asking_for, offered_tools, problem_with, repeats_unknown_outcome
from .run import Run

DECISIONS = ("approve", "edit", "reject", "respond")
_UNKNOWN = "An earlier attempt at this action has an unknown outcome: doing it again may do it twice."
_NOBODY_TO_ASK = (
    "Not run: this needs approval, and there is no way to ask. Give the agent a checkpointer so that it "
    "can pause, or build the tools with yes=True."
)


def approve(run: Run) -> Flow[None]:
    calls = [call.copy() for call in run.turn.calls]
    head = calls[0]
    review = yield from reviewed(run, head)
    if repeats_unknown_outcome(run, head) and review.decision != "deny":
        review = Review("ask", _UNKNOWN, review.preview)
    if review.decision == "deny":
        head["settled"] = denial(run, review)
    elif _is_listed(run, head):
        # Like LangChain, ask once for all the calls of a reply, unless a preview may yet change.
        together = [call for call in calls[1:] if call.get("gated") and _has_fixed_request(run, call)]
        _ask(run, [(head, review), *((call, Review()) for call in together)])
    elif review.decision == "ask" and checkpointer_of(run.config):
        _ask(run, [(head, review)])
    elif review.decision == "ask":
        head["settled"] = {"text": f"{_NOBODY_TO_ASK} {review.reason}".strip(), "failure": "refused"}
    head.pop("gated", None)
    if [(c["tool"], c["args"]) for c in calls] != [(c["tool"], c["args"]) for c in run.turn.calls]:
        _mirror_edits(run, calls)
    run.turn.calls, run.turn.outcome = calls, head.get("settled")


def _is_listed(run: Run, call: QueuedCall) -> bool:
    rule = run.setup.interrupt_on.get(call["tool"])
    if rule is None or not rule.get("when"):
        return rule is not None
    runtime = tool_runtime(run.state, run.config, call["id"])
    return bool(rule["when"](ToolCallRequest(_as_tool_call(call), None, run.state, runtime)))


def _as_tool_call(call: QueuedCall) -> ToolCall:
    return {"name": call["tool"], "args": call["args"], "id": call["id"], "type": "tool_call"}


def _has_fixed_request(run: Run, call: QueuedCall) -> bool:
    tool = run.tools.get(call["tool"])
    return bool(
        tool and not (tool.has_review or repeats_unknown_outcome(run, call)) and _is_listed(run, call)
    )


def _ask(run: Run, pending: Sequence[tuple[QueuedCall, Review]]) -> None:
    request: dict[str, Any] = {
        "action_requests": [
            {"name": call["tool"], "args": call["args"], "description": _description(run, call, review)}
            | ({"routine": review.routine} if review.routine else {})
            for call, review in pending
        ],
        "review_configs": [
            {"action_name": call["tool"], "allowed_decisions": _allowed(run, call)} for call, _ in pending
        ],
    }
    while True:
        answer = interrupt(request)
        try:
            changes = _read_decisions(run, answer, [call for call, _ in pending])
        except ValueError as error:  # raising would replay the same bad answer for ever
            request = {**request, "error": str(error)}
            continue
        for (call, _), change in zip(pending, changes, strict=True):
            call.update(change)
            call.pop("gated", None)
        return


def _description(run: Run, call: QueuedCall, review: Review) -> str:
    given = run.setup.interrupt_on.get(call["tool"], {}).get("description")
    if callable(given):
        given = given(_as_tool_call(call), run.state, runtime_of(run.config))
    text = "\n\n".join(filter(None, [given, review.reason, review.preview]))
    if not text:
        return f"Tool execution requires approval\n\nTool: {call['tool']}\nArgs: {call['args']}"
    # What the model wrote is what will run, so no placeholder may hide any of it.
    written = "\n".join(map(str, call["args"].values()))
    lines = zip(text.split("\n"), redact(text).split("\n"), strict=False)
    return "\n".join(line if line.removeprefix("+") in written else hidden for line, hidden in lines)


def _allowed(run: Run, call: QueuedCall) -> list[str]:
    return list(run.setup.interrupt_on.get(call["tool"], {}).get("allowed_decisions", DECISIONS))


def _read_decisions(run: Run, answer: Any, calls: Sequence[QueuedCall]) -> list[Any]:
    decisions = answer.get("decisions") if isinstance(answer, Mapping) else None
    if not isinstance(decisions, list | tuple) or len(decisions) != len(calls):
        raise ValueError(
            f'Resume with {{"decisions": [...]}}, holding {len(calls)} such as {{"type": "approve"}}.'
        )
    return [_read_decision(run, decision, call) for decision, call in zip(decisions, calls, strict=True)]


def _read_decision(run: Run, decision: Any, call: QueuedCall) -> dict[str, Any]:
    """The changes that a decision makes to its call."""
    allowed = _allowed(run, call)
    if not isinstance(decision, Mapping) or decision.get("type") not in allowed:
        raise ValueError(f"The decision for {call['tool']} needs a type out of {allowed}.")
    message = redact(str(decision.get("message") or ""), personal=run.setup.redact_personal)
    match decision["type"]:
        case "reject":
            text = f"Not run: {call['tool']} was not approved. {message or 'Do not try it again.'}"
            return {"settled": {"text": text, "failure": "refused"}}
        case "respond":
            if not message:
                raise ValueError("A decision of type respond needs a message.")
            return {"settled": {"text": message}}
        case "edit":
            edited = decision.get("edited_action")
            if not isinstance(edited, Mapping):
                raise ValueError('A decision of type edit needs "edited_action": {"name", "args"}.')
            tools = [spec for spec in offered_tools(run) if spec.name in run.tools]
            new = bind_call(str(edited.get("name", call["tool"])), edited.get("args", {}), tools)
            if problem := problem_with(run, new):
                raise ValueError(problem)
            return {"tool": new.tool, "args": new.args, "approved": True}
    return {"approved": True}


def _mirror_edits(run: Run, calls: Sequence[QueuedCall]) -> None:
    """The model must see the call that really ran."""
    queued = {call["id"]: call for call in calls}
    for message in reversed(run.messages):
        if isinstance(message, AIMessage) and any(call["id"] in queued for call in message.tool_calls):
            asked = [QueuedCall(id=c["id"] or "", tool=c["name"], args=c["args"]) for c in message.tool_calls]
            run.new_messages.append(asking_for([queued.get(call["id"], call) for call in asked], message))
            return
