"""Act makes the call in hand, together with the reads that follow it."""

from dataclasses import replace
from itertools import takewhile

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp, ParentCommand

from ..loop.calls.ledger import refusal
from ..loop.calls.queue import following_edits
from ..loop.calls.running import end_turn, made
from ..loop.calls.screen import runs_beside_others, to_next_call
from ..loop.scene import Scene
from ..runtime.flow import Flow, together
from ..state.schema import Update
from ..state.turn import QueuedCall

_MOST_AT_ONCE = 32
_HANDED_OVER = "Not run: the conversation was handed over first."


def act(scene: Scene) -> Flow[Update]:
    scene = following_edits(scene)
    if scene.calls and "effect" not in scene.calls[0]:  # it was edited at a breakpoint
        scene = yield from to_next_call(scene)
    if not scene.calls or "effect" not in scene.calls[0] or "question" in scene.calls[0]:
        return scene.update()  # Guard sends the call where it belongs
    calls = list(scene.calls)
    due = [at for at in range(_batch_size(scene)) if "outcome" not in calls[at]]
    if len(due) == 1:
        done = [(yield from _alone(scene, calls[due[0]], scene.next_n + due[0]))]
    else:
        done = yield from together([_beside_others(scene, calls[at], scene.next_n + at) for at in due])
    for at, call in zip(due, done, strict=True):
        calls[at] = call
    return scene.with_calls(calls).update()


def _batch_size(scene: Scene) -> int:
    if scene.wish("stop_on_error"):
        return 1
    reads = len(list(takewhile(runs_beside_others, scene.calls)))
    return max(1, int(min(reads, scene.actions_left, _MOST_AT_ONCE)))


def _beside_others(scene: Scene, call: QueuedCall, n: int) -> Flow[QueuedCall]:
    try:
        return (yield from made(scene, call, n))
    except GraphBubbleUp:  # answers to interrupts are handed out in order, so it must ask by itself
        return {**call, "alone": True}


def _alone(scene: Scene, call: QueuedCall, n: int) -> Flow[QueuedCall]:
    try:
        return (yield from made(scene, call, n))
    except ParentCommand as handoff:
        yield from end_turn(scene)
        command = handoff.args[0]
        if not (isinstance(command.update, dict) and isinstance(command.update.get("messages"), list)):
            raise
        messages = _all_answered(command.update["messages"])
        raise ParentCommand(replace(command, update={**command.update, "messages": messages})) from None


def _all_answered(messages: list[object]) -> list[object]:
    """A handoff takes the messages with it, and the next agent cannot use a call without a result."""
    replies = [
        at for at, message in enumerate(messages) if isinstance(message, AIMessage) and message.tool_calls
    ]
    if not replies:
        return messages
    reply, after = messages[replies[-1]], messages[replies[-1] + 1 :]
    assert isinstance(reply, AIMessage)
    answered = {message.tool_call_id for message in after if isinstance(message, ToolMessage)}
    answered |= {message.get("tool_call_id", "") for message in after if isinstance(message, dict)}
    missing = [refusal(call, _HANDED_OVER) for call in reply.tool_calls if call["id"] not in answered]
    return [*messages[: replies[-1] + 1], *missing, *after]
