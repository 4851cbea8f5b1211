"""Approve asks a person. It has no side effects, because an interrupted node runs again."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import interrupt

from ..loop.calls.ledger import as_tool_call
from ..loop.calls.queue import following_edits, problem_with
from ..loop.calls.screen import to_next_call
from ..loop.prompt.offer import specs_of
from ..loop.scene import Scene
from ..models.messages import with_calls
from ..models.parsing.reply import bind_call
from ..runtime.flow import Flow
from ..state.schema import Update
from ..state.turn import QueuedCall

DECISIONS = ("approve", "edit", "reject", "respond")


def approve(scene: Scene) -> Flow[Update]:
    scene = following_edits(scene)
    if not scene.calls:
        return scene.then("has a result").update()
    scene = yield from to_next_call(scene)  # a call that was edited while it waited is screened again
    if scene.turn.next != "needs approval":
        return scene.update()
    decided = {call["id"]: call for call in _ask(scene, [call for call in scene.calls if "question" in call])}
    scene = scene.with_calls([decided.get(call["id"], call) for call in scene.calls])
    scene = yield from to_next_call(scene)
    if any(call.get("edited") for call in decided.values()):
        scene = _mirroring_edits(scene, decided)
    return scene.update()


def _ask(scene: Scene, pending: Sequence[QueuedCall]) -> list[QueuedCall]:
    request: dict[str, Any] = {
        "action_requests": [
            {"name": call["tool"], "args": call["args"], **call["question"]} for call in pending
        ],
        "review_configs": [
            {"action_name": call["tool"], "allowed_decisions": _allowed(scene, call)} for call in pending
        ],
    }
    while True:
        answer = interrupt(request)
        try:
            return _decided(scene, answer, pending)
        except ValueError as error:  # raising would replay the same bad answer for ever
            request = {**request, "error": str(error)}


def _allowed(scene: Scene, call: QueuedCall) -> list[str]:
    return list(scene.setup.interrupt_on.get(call["tool"], {}).get("allowed_decisions", DECISIONS))


def _decided(scene: Scene, answer: Any, calls: Sequence[QueuedCall]) -> list[QueuedCall]:
    decisions = answer.get("decisions") if isinstance(answer, Mapping) else None
    if not isinstance(decisions, list | tuple) or len(decisions) != len(calls):
        raise ValueError(
            f'Resume with {{"decisions": [...]}}, holding {len(calls)} such as {{"type": "approve"}}.'
        )
    return [_after(scene, decision, call) for decision, call in zip(decisions, calls, strict=True)]


def _after(scene: Scene, decision: Any, call: QueuedCall) -> QueuedCall:
    allowed = _allowed(scene, call)
    if not isinstance(decision, Mapping) or decision.get("type") not in allowed:
        raise ValueError(f"The decision for {call['tool']} needs a type out of {allowed}.")
    call = call.copy()
    del call["question"]
    message = scene.secrets.redact(str(decision.get("message") or ""))
    match decision["type"]:
        case "reject":
            text = f"Not run: {call['tool']} was not approved. {message or 'Do not try it again.'}"
            return {**call, "outcome": {"text": text, "failure": "refused"}}
        case "respond":
            if not message:
                raise ValueError("A decision of type respond needs a message.")
            return {**call, "outcome": {"text": message}}
        case "edit":
            return _edited(scene, call, decision.get("edited_action"))
    return {**call, "approved": True}


def _edited(scene: Scene, call: QueuedCall, action: Any) -> QueuedCall:
    if not isinstance(action, Mapping):
        raise ValueError('A decision of type edit needs "edited_action": {"name", "args"}.')
    name, args = str(action.get("name", call["tool"])), action.get("args", {})
    new = bind_call(name, args, specs_of(scene.tools.values()))
    if problem := problem_with(scene, new):
        raise ValueError(problem)
    return QueuedCall(
        id=call["id"], tool=new.tool, args=scene.secrets.hide(new.args), approved=True, edited=True
    )


def _mirroring_edits(scene: Scene, decided: Mapping[str, QueuedCall]) -> Scene:
    """The model must see the call that really ran."""
    for message in reversed(scene.messages):
        if isinstance(message, AIMessage) and any(call["id"] in decided for call in message.tool_calls):
            final = {call_id: as_tool_call(call) for call_id, call in decided.items()}
            calls = [final.get(call["id"] or "", call) for call in message.tool_calls]
            return scene.adding(with_calls(message, calls))
    return scene
