"""Reason asks the model, and sorts its reply into calls, an answer, or something to correct."""

import json
from collections.abc import Sequence
from dataclasses import replace

from ..loop.answer.draft import actions_in, draft_of, message_of, with_draft
from ..loop.calls.ledger import refusal
from ..loop.calls.provider import with_providers_steps
from ..loop.calls.queue import asking_for, queued, with_aside
from ..loop.calls.screen import to_next_call
from ..loop.phrases import CHANGE_STRATEGY, DEAD_END
from ..loop.prompt.ask import ask
from ..loop.prompt.request import Asked
from ..loop.scene import Scene
from ..loop.stream import show, withdraw
from ..models.messages import calls_of, ending_of
from ..runtime.flow import Flow
from ..state.records import Correction
from ..state.schema import Update
from ..state.turn import Draft, Queue, QueuedCall, Repair, Stop

_KEPT_CORRECTIONS = 50  # they are in every checkpoint of the turn


def reason(scene: Scene) -> Flow[Update]:
    if stop := scene.setup.middleware.layers and scene.near_recursion_limit():  # a hook can jump here
        return scene.stopped(stop).update()
    scene, asked = yield from ask(scene, "act", _notes(scene))
    if isinstance(asked, Stop):
        return scene.stopped(asked).update()
    scene = yield from with_providers_steps(scene.adding(*asked.before), asked.message)
    scene = _with_calls(scene, asked) if actions_in(asked) else _with_answer(scene, asked)
    if scene.calls and not scene.setup.middleware.sees_replies:  # else Rejoin does, once they are final
        scene = yield from to_next_call(scene)
    update = scene.adding(*asked.after).update()
    if asked.structured_response is not None:
        update["structured_response"] = asked.structured_response
    return {**update, "foreign": [command.update for command in asked.updates]}


def _notes(scene: Scene) -> list[str]:
    repair, notes = scene.turn.repair, []
    if scene.turn.progress.stalls >= scene.limits.stall_escalate:
        notes.append(CHANGE_STRATEGY)
    if repair.lead and not scene.setup.is_guided:  # whose steps have no numbers
        notes.append(repair.lead)
    if repair.correction and scene.messages[-1].text != repair.correction:
        notes.append(f"Your last reply could not be used. {repair.correction}")
    return notes


def _with_calls(scene: Scene, asked: Asked) -> Scene:
    calls = queued(scene, actions_in(asked))
    problems = [call["outcome"]["text"] for call in calls if "outcome" in call]
    may_be_mended = scene.setup.middleware.hooks["after_model"] and calls_of(asked.message)
    if len(problems) == len(calls) and not may_be_mended:
        problem = " ".join(dict.fromkeys(problems))
        scene = _corrected(scene, asked, calls, problem)
        return scene.having(replace(scene.turn.repair, turned_down=problem))
    if scene.actions_left <= 0:
        withdraw(scene.config, asked.shown_id)
        return scene.stopped(scene.out_of_steps)
    queue = Queue(calls, asked.reply.thought, round=scene.next_n if len(calls) > 1 else 0)
    return _with_reply(scene, asked, calls).having(queue, Repair()).then("run")


def _with_answer(scene: Scene, asked: Asked) -> Scene:
    draft = DEAD_END if asked.reply.is_dead_end and _may_take_a_detour(scene) else draft_of(scene, asked)
    if isinstance(draft, str) and ending_of(asked.message) == "filtered":  # asking again would not help
        metadata = asked.message.response_metadata
        draft = Draft(text=scene.say("unfinished"), extras={"response_metadata": metadata})
    if isinstance(draft, str):
        return _corrected(scene, asked, queued(scene, asked.reply.calls), draft)
    if scene.setup.middleware.sees_replies:
        message = message_of(scene, draft, draft["text"])
        if "id" not in draft:
            show(scene.config, message)
        scene, draft = scene.adding(message), {**draft, "id": message.id or ""}
    return with_draft(scene, draft).having(Repair(turned_down=scene.turn.repair.turned_down)).then("answer")


def _may_take_a_detour(scene: Scene) -> bool:
    """Once in a turn, and only with room to answer afterwards."""
    has_room = (
        scene.actions_left > 1 and not scene.exhausted(model_calls=3) and not scene.near_recursion_limit()
    )
    is_first = all(correction["problem"] != DEAD_END for correction in scene.turn.remarks.corrections)
    return scene.may_branch and has_room and scene.may_refuse_a_reply and is_first


def _with_reply(scene: Scene, asked: Asked, calls: Sequence[QueuedCall]) -> Scene:
    message = asking_for(scene, asked, calls)
    return with_aside(scene, message.id, asked.aside).adding(message)


def _corrected(scene: Scene, asked: Asked, calls: Sequence[QueuedCall], problem: str) -> Scene:
    """A native call is answered where it stands, as a model expects. Any other reply is withdrawn."""
    if calls and calls_of(asked.message):
        scene = _with_reply(scene, asked, calls)
        results = [refusal({"name": call["tool"], "args": {}, "id": call["id"]}, problem) for call in calls]
        scene = scene.adding(*results)
    elif scene.setup.middleware.hooks["after_model"]:  # or the hooks would take an earlier reply for it
        scene = _with_reply(scene, asked, [])
    else:
        withdraw(scene.config, asked.shown_id)
    written = [json.dumps({call["tool"]: call["args"]}, ensure_ascii=False, default=str) for call in calls]
    reply = scene.secrets.hide("\n".join([asked.message.text, *written]).strip())
    correction = Correction(after_step=len(scene.steps), reply=reply, problem=problem)
    remarks, repair = scene.turn.remarks, scene.turn.repair
    return scene.having(
        replace(remarks, corrections=[*remarks.corrections, correction][-_KEPT_CORRECTIONS:]),
        Repair(problem, repair.bad_replies + 1, repair.turned_down),
    ).then("unusable reply")
