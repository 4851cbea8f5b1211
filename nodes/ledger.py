"""Writes steps, and the messages that mirror them."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ..rules.excerpt import one_line
from ..rules.secrets.redaction import redact_value
from ..state.records import Action, Decision, Step, StepKind
from ..state.turn import Outcome, QueuedCall
from .log import log_step
from .offer import asking_for
from .run import Run

NOT_RUN = "Not run: the turn ended first."
_OWN_CHECK = "react_loop_check"


def step_of(run: Run, call: QueuedCall, outcome: Outcome, kind: StepKind = "action") -> Step:
    """The next step, before Observe's facts and Guard's decision are added."""
    tool = run.setup.toolset.declared.get(call["tool"])
    step: Any = {
        "turn": run.turn.number,
        "n": run.next_n,
        "thought": run.turn.thought,
        "action": {
            "tool": call["tool"],
            "args": redact_value(call["args"], personal=run.setup.redact_personal),
        },
        "observation": outcome["text"],
        "ok": "failure" not in outcome,
        "next": "continue",
        "call_id": call["id"],
    }
    extras = {
        **{
            key: outcome.get(key)
            for key in ("effect", "failure", "miss", "seconds", "stored", "sub", "notes")
        },
        "kind": kind != "action" and kind,
        "round": run.turn.round,
        "retries": call.get("retries"),
        "polls": tool and tool.polls,
        "unredacted": tool and not tool.redacted,
    }
    return step | {key: value for key, value in extras.items() if value}  # type: ignore[no-any-return]


def record(run: Run, step: Step, outcome: Outcome, decision: Decision, why: str = "") -> None:
    step["next"] = decision
    if why:
        step["why"] = why
    text = step["observation"]
    content = [{"type": "text", "text": text}, *outcome["blocks"]] if "blocks" in outcome else text
    run.new_steps.append(step)
    run.new_messages.append(
        ToolMessage(
            content,
            id=new_message_id(),
            name=step["action"]["tool"],
            tool_call_id=step["call_id"],
            artifact=outcome.get("artifact"),
            status="success" if step["ok"] else "error",
        )
    )
    log_step(run.config, step)


def announce(
    run: Run, calls: Sequence[QueuedCall], *, own_check: bool = False, extras: dict[str, Any] | None = None
) -> None:
    """Mirror calls that did not come from a stored model reply. `extras` are its reasoning fields."""
    message = AIMessage(
        run.turn.thought,
        id=new_message_id(),
        name=run.setup.name,
        additional_kwargs=extras or {},
        response_metadata={_OWN_CHECK: True} if own_check else {},
    )
    run.new_messages.append(asking_for(calls, message))


def is_own_check(message: BaseMessage) -> bool:
    """A `verify` call. The model made no such call, and would try to if it saw one."""
    return _OWN_CHECK in message.response_metadata


def drop_queue(run: Run) -> None:
    """Every call in a stored message gets a result, so that the thread stays valid."""
    run.new_messages += [
        ToolMessage(NOT_RUN, id=new_message_id(), name=call["tool"], tool_call_id=call["id"], status="error")
        for call in run.turn.calls
    ]
    run.turn.calls = ()


def follow_edits(run: Run) -> None:
    """At a breakpoint, a caller may have changed a queued call in `messages`, or answered it there."""
    queued = {call["id"]: call for call in run.turn.calls}
    for message in reversed(run.messages if queued else ()):
        if isinstance(message, ToolMessage):
            queued.pop(message.tool_call_id, None)
        elif isinstance(message, AIMessage) and message.tool_calls:
            for asked in message.tool_calls:
                if (call_id := asked["id"] or "") in queued:
                    queued[call_id] = {**queued[call_id], "tool": asked["name"], "args": asked["args"]}
            break
    run.turn.calls = list(queued.values())


def describe_action(action: Action) -> str:
    args = ", ".join(
        f"{name}={one_line(json.dumps(value, ensure_ascii=False, default=str), 80)}"
        for name, value in action["args"].items()
    )
    return f"{action['tool']}({one_line(args, 200)})"


def retell(steps: Sequence[Step], chars: int) -> list[str]:
    """A line for each step."""
    return [
        f"{step['n']}. {describe_action(step['action'])} -> {one_line(step['observation'], chars)}"
        for step in steps
    ]


def new_message_id() -> str:
    return str(uuid.uuid4())
