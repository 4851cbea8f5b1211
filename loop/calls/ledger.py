"""Writes steps, and the messages that mirror them."""

import json
import secrets
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from ...rules.excerpt import one_line
from ...rules.framing import reads_like_instructions
from ...state.records import Action, Decision, Step
from ...state.turn import Outcome, QueuedCall
from ..log import log_step
from ..scene import Scene
from ..stream import new_message_id, show

NOT_RUN = "Not run: the turn ended first."
_OWN_CHECK = "react_loop_check"
_FROM_THE_OUTCOME = ("effect", "failure", "miss", "seconds", "stored", "sub", "notes")
_FROM_THE_CALL = ("kind", "branch", "retries", "edited")


def step_of(scene: Scene, call: QueuedCall, outcome: Outcome, n: int) -> Step:
    """Step `n` of the turn, as yet without Guard's decision."""
    if ran := outcome.get("action"):
        call = {**call, "tool": ran["tool"], "args": ran["args"], "edited": True}
    tool = scene.setup.toolset.declared.get(call["tool"])
    step: Any = {
        "turn": scene.turn.number,
        "n": n,
        "thought": scene.turn.queue.thought,
        "action": {"tool": call["tool"], "args": scene.secrets.redact_value(call["args"])},
        "observation": outcome["text"],
        "ok": "failure" not in outcome,
        "next": "continue",
        "call_id": call["id"],
    }
    optional = {
        **{key: outcome.get(key) for key in _FROM_THE_OUTCOME},
        **{key: call.get(key) for key in _FROM_THE_CALL},
        "round": scene.turn.queue.round,
        "polls": tool and tool.polls,
        "unredacted": tool and not tool.redacted,
        "suspicious": reads_like_instructions(outcome["text"]),
    }
    return step | {key: value for key, value in optional.items() if value}  # type: ignore[no-any-return]


def recorded(scene: Scene, step: Step, outcome: Outcome, decision: Decision, why: str = "") -> Scene:
    step = {**step, "next": decision}
    if why:
        step["why"] = why
    text = step["observation"]
    result = ToolMessage(
        [{"type": "text", "text": text}, *outcome["blocks"]] if "blocks" in outcome else text,
        id=new_message_id(),
        name=step["action"]["tool"],
        tool_call_id=step["call_id"],
        artifact=outcome.get("artifact"),
        additional_kwargs=outcome.get("extras", {}),
        status="success" if step["ok"] else "error",
    )
    log_step(scene.config, step)
    show(scene.config, result)
    return scene.adding(result, steps=[step])


def announced(scene: Scene, calls: Sequence[QueuedCall], *, own_check: bool = False) -> Scene:
    """Mirror calls that did not come from a model's reply."""
    message = AIMessage(
        scene.turn.queue.thought,
        id=new_message_id(),
        name=scene.setup.name,
        tool_calls=list(map(as_tool_call, calls)),
        response_metadata={_OWN_CHECK: True} if own_check else {},
    )
    return scene.adding(message)


def is_own_check(message: BaseMessage) -> bool:
    """A `verify` call. The model made no such call, and would try to if it saw one."""
    return _OWN_CHECK in message.response_metadata


def without_queue(scene: Scene) -> Scene:
    """Every call in a stored message gets a result, so that the thread stays valid."""
    if not scene.calls:
        return scene
    return scene.adding(*(refusal(as_tool_call(call), NOT_RUN) for call in scene.calls)).with_calls(())


def refusal(call: ToolCall, text: str) -> ToolMessage:
    """The result of a call that never became a step."""
    return ToolMessage(text, id=new_message_id(), name=call["name"], tool_call_id=call["id"], status="error")


def as_tool_call(call: QueuedCall) -> ToolCall:
    return {"name": call["tool"], "args": call["args"], "id": call["id"], "type": "tool_call"}


def action_of(call: QueuedCall) -> Action:
    return {"tool": call["tool"], "args": call["args"]}


def new_call_id() -> str:
    """Nine letters or digits: the strictest endpoints accept nothing else."""
    return "c" + secrets.token_hex(4)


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
