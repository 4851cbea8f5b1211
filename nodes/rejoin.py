"""Rejoin brings the turn in line with what middleware did to the messages, and follows its jumps."""

from langchain_core.messages import AIMessage, ToolCall

from ..loop.answer.draft import extras_of, with_draft
from ..loop.calls.ledger import without_queue
from ..loop.calls.queue import last_reply, problem_with
from ..loop.calls.screen import to_next_call
from ..loop.scene import Scene
from ..models.types import Call
from ..runtime.flow import Flow
from ..state.schema import Update
from ..state.turn import Draft, Queue, QueuedCall, Stop


def rejoin(scene: Scene) -> Flow[Update]:
    jump, decided, draft = scene.state.get("jump_to"), scene.turn.next, scene.turn.answer.draft
    reply, unanswered = last_reply(scene.messages)
    has_replied = decided in ("run", "answer", "unusable reply")
    if has_replied or jump == "tools":
        scene = scene.with_calls([_as_queued(scene, call) for call in unanswered])
    if jump == "end":
        if draft and reply and reply.id == draft.get("id") and not scene.calls:
            return _answering(scene, reply).update()
        return with_draft(without_queue(scene), None).stopped(Stop("middleware")).update()
    if jump == "model":
        return with_draft(without_queue(scene), None).having(Stop()).then("think").update()
    if scene.calls:
        if decided != "run":
            scene = scene.having(Queue(scene.calls, round=scene.next_n if len(scene.calls) > 1 else 0))
        return (yield from to_next_call(with_draft(scene, None))).update()
    if decided in ("run", "answer") and reply and not reply.tool_calls:
        return _answering(scene, reply).update()
    if decided == "run":  # middleware has answered every call itself
        scene = scene.then("think")
    return scene.update()


def _as_queued(scene: Scene, call: ToolCall) -> QueuedCall:
    queued = QueuedCall(id=call["id"] or "", tool=call["name"], args=call["args"], edited=True)
    for earlier in scene.calls:
        if (earlier["id"], earlier["tool"], earlier["args"]) == (call["id"], call["name"], call["args"]):
            return earlier
    if problem := problem_with(scene, Call(call["name"], call["args"])):
        queued["outcome"] = {"text": problem, "failure": "not_run"}
    return queued


def _answering(scene: Scene, reply: AIMessage) -> Scene:
    """The answer in the words that middleware left it in."""
    text, formats = str(reply.text).strip(), scene.setup.response_format
    draft = scene.turn.answer.draft or Draft(text=text)
    draft = {**draft, "text": text, "id": reply.id or "", "extras": extras_of(reply, text)}
    if formats and draft.get("structured") and (structured := formats.from_text(text)):
        draft["structured"] = structured
    return with_draft(scene, draft).then("answer")
