"""How the calls that a model asked for become a queue."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from ...models.messages import calls_of, with_calls
from ...models.parsing.reply import bind_call
from ...models.types import Call
from ...state.turn import QueuedCall
from ..prompt.offer import DELEGATE, USE_TOOL, specs_of
from ..prompt.request import Asked
from ..scene import Scene
from ..stream import new_message_id, withdraw
from .ledger import as_tool_call, new_call_id


def queued(scene: Scene, calls: Sequence[Call]) -> list[QueuedCall]:
    """Each call gets an id that is new to the thread. One that cannot be run has its outcome already."""
    taken = set[str]()
    queue = [item for call in calls for item in _expanded(scene, call)]
    for item in queue:
        if not item["id"] or item["id"] in taken or scene.kept.steps_by_call.find(scene.ledger, item["id"]):
            item["id"] = new_call_id()
        taken.add(item["id"])
    return queue


def problem_with(scene: Scene, call: Call) -> str | None:
    if call.problem:
        return call.problem
    if tool := scene.tools.get(call.tool):
        if scene.setup.middleware.tool_wrappers:
            return None  # they may mend the arguments, and the tool checks them in any case
        return tool.argument_problem(call.args, scene.secrets)
    if call.tool == DELEGATE.name and scene.setup.delegate:
        tasks = call.args.get("tasks")
        if not (isinstance(tasks, list) and tasks and all(isinstance(task, str) and task for task in tasks)):
            return "Bad arguments for delegate: tasks must be a list of texts."
    return None


def asking_for(scene: Scene, asked: Asked, calls: Sequence[QueuedCall]) -> AIMessage:
    """The reply as it is stored: the provider's own message, with exactly these calls."""
    message = hidden(scene, asked.message)
    is_native = bool(calls_of(message))
    changes: dict[str, Any] = {
        "id": kept_id(scene, asked, unchanged=is_native) or new_message_id(),
        "name": scene.setup.name or message.name,
        "type": "ai",
    }
    if not is_native:  # the text after the thought is the action, and perhaps an invented observation
        changes["content"] = asked.reply.thought
    stored = AIMessage.model_construct(**vars(message) | changes)
    return with_calls(stored, list(map(as_tool_call, calls)))


def hidden(scene: Scene, message: AIMessage) -> AIMessage:
    """Without known secrets. Reasoning that the provider has signed must go back as it came."""
    hide, content = scene.secrets.hide, message.content
    if isinstance(content, str):
        content = hide(content)
    else:
        content = [
            hide(block) if isinstance(block, str) or block.get("type") == "text" else block
            for block in content
        ]
    return message if content == message.content else message.model_copy(update={"content": content})


def kept_id(scene: Scene, asked: Asked, *, unchanged: bool) -> str | None:
    """The stored message takes the place of the streamed one, unless they differ or the id is taken."""
    if asked.shown_id is None or scene.kept.messages_by_id.find(scene.messages, asked.shown_id):
        return None
    if not unchanged:
        withdraw(scene.config, asked.shown_id)
        return None
    return asked.shown_id


def with_aside(scene: Scene, reply_id: str | None, aside: str) -> Scene:
    fold = scene.turn.fold
    if not (aside and reply_id):
        return scene
    return scene.having(replace(fold, asides={**fold.asides, reply_id: aside}))


def last_reply(messages: Sequence[BaseMessage]) -> tuple[AIMessage | None, list[ToolCall]]:
    """The model's last message, and those of its calls that have no result."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            return message, [call for call in message.tool_calls if call["id"] not in answered]
    return None, []


def following_edits(scene: Scene) -> Scene:
    """At a breakpoint, a caller may have changed a queued call in `messages`, or answered it there."""
    queue = {call["id"]: call for call in scene.calls}
    for message in reversed(scene.messages if queue else ()):
        if isinstance(message, ToolMessage):
            queue.pop(message.tool_call_id, None)
        elif isinstance(message, AIMessage) and message.tool_calls:
            for now in message.tool_calls:
                call = queue.get(now["id"] or "")
                if call and (call["tool"], call["args"]) != (now["name"], now["args"]):
                    queue[call["id"]] = QueuedCall(
                        id=call["id"], tool=now["name"], args=now["args"], edited=True
                    )
            break
    calls = list(queue.values())
    return scene if calls == scene.calls else scene.with_calls(calls)


def _expanded(scene: Scene, call: Call) -> list[QueuedCall]:
    if call.tool == USE_TOOL.name and call.tool not in scene.tools and not call.problem:
        # Stored as the call that it stands for, so that approval and middleware see the real tool.
        tools = specs_of(scene.tools.values())
        call = bind_call(str(call.args.get("name")), call.args.get("arguments"), tools, call.id)
    item = QueuedCall(id=call.id or "", tool=call.tool, args=call.args)
    if problem := problem_with(scene, call):
        return [{**item, "outcome": {"text": problem, "failure": "not_run"}}]
    if call.tool == DELEGATE.name and scene.setup.delegate and call.tool not in scene.tools:
        return [{**item, "args": {"tasks": [task]}, "kind": "part"} for task in call.args["tasks"]]
    return [item]
