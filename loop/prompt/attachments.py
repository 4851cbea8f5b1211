"""Text that comes with a task, such as a piped log. It is an observation, and never the user's own words.

It arrives as a content block, `{"type": "attachment", "name", "text"}`. Begin records it as a step and leaves
that step's observation in its place. No call is made up for it, since some providers refuse an unsigned one.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from ...rules.framing import frame
from ...runtime.flow import Flow, perform
from ...state.records import Step
from ...state.turn import Outcome, QueuedCall
from ..calls.ledger import new_call_id, step_of
from ..calls.running import bounded
from ..log import log_step
from ..scene import Scene

_PAGES = 25  # it is the subject of the task, so more is shown of it than of a tool's result


def task_message(task: str, attachments: Mapping[str, str]) -> HumanMessage:
    blocks = [{"type": "attachment", "name": name, "text": text} for name, text in attachments.items()]
    return HumanMessage([{"type": "text", "text": task}, *blocks] if blocks else task)


def with_attachments_recorded(scene: Scene, task: BaseMessage) -> Flow[Scene]:
    if not any(_is(block, "attachment") for block in _blocks(task)):
        return scene
    content = []
    for block in _blocks(task):
        if not _is(block, "attachment"):
            content.append(block)
            continue
        step = yield from _step(scene, str(block.get("name", "")), str(block.get("text", "")))
        log_step(scene.config, step)
        scene = scene.adding(steps=[step])
        content.append({"type": "observation", "text": as_shown(step)})
    return scene.adding(task.model_copy(update={"content": content}))


def as_shown(step: Mapping[str, Any]) -> str:
    framed = frame(step["observation"], step["n"], suspicious=step.get("suspicious", False))
    return f"Attached, from {step['action']['args']['name']}:\n{framed}"


def spelled_out(message: BaseMessage) -> BaseMessage:
    """The message as a model is sent it."""
    blocks = _blocks(message)
    observations = [block["text"] for block in blocks if _is(block, "observation")]
    if not observations:
        return message
    text = "\n\n".join([message.text, *observations])
    media = [b for b in blocks if isinstance(b, dict) and b.get("type") not in ("text", "observation")]
    return message.model_copy(update={"content": [{"type": "text", "text": text}, *media] if media else text})


def _step(scene: Scene, name: str, text: str) -> Flow[Step]:
    clean = yield from perform(lambda: scene.secrets.redact(text))
    outcome = yield from bounded(scene, Outcome(text=clean, effect="read_only"), scene.next_n, pages=_PAGES)
    call = QueuedCall(id=new_call_id(), tool="attachment", args={"name": name}, kind="attachment")
    return step_of(scene, call, outcome, scene.next_n)


def _blocks(message: BaseMessage) -> list[Any]:
    return message.content if isinstance(message.content, list) else []


def _is(block: Any, kind: str) -> bool:
    return isinstance(block, dict) and block.get("type") == kind
