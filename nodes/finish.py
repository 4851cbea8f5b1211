"""Finish accepts an answer, sends it back through Reflexion, or closes a run that was cut short."""

from dataclasses import replace

from langchain_core.messages import RemoveMessage

from ..loop.answer.draft import extras_of
from ..loop.answer.report import delivered
from ..loop.answer.verdict import against_ledger, checked
from ..loop.calls.ledger import retell, without_queue
from ..loop.calls.queue import hidden
from ..loop.calls.running import end_turn
from ..loop.prompt.ask import ask
from ..loop.scene import Scene
from ..loop.stream import withdraw
from ..rules.admissions import admits_unfinished_work
from ..runtime.flow import Flow
from ..state.errors import ModelError
from ..state.records import Status
from ..state.schema import Update
from ..state.turn import Draft, Stop, Verdict

_RETOLD_STEPS = 8
_SAY_WHAT_IS_LEFT = (
    "The work has to stop here. Tell the user briefly what you did, what you found, and what is left."
)
_SAY_WHAT_WAS_DONE = "The check passed. Say briefly what you did."
# There is no time, room or model to ask, or the limit is ours to explain.
_CLOSED_WITHOUT_A_MODEL = ("timeout", "context_limit", "model_error", "red_line", "middleware")


def finish(scene: Scene) -> Flow[Update]:
    scene = without_queue(scene)
    draft = scene.turn.answer.draft
    if draft is None and scene.turn.answer.verified:
        scene, draft = yield from _closing_draft(scene, _SAY_WHAT_WAS_DONE)
        draft = draft or Draft(text=scene.say("verified", command=scene.setup.verify))
    if draft is None:
        return (yield from _closed_early(scene))
    if scene.actions_left <= 0 and not scene.setup.verify and admits_unfinished_work(draft["text"]):
        scene = scene.stopped(scene.out_of_steps)
        return (yield from _stopped(scene, (yield from against_ledger(scene, draft))))
    scene, verdict = yield from checked(scene, draft)
    best = scene.turn.answer.best
    if best is None or len(verdict["faults"]) <= len(best["faults"]):
        best = verdict
    if _can_try_again(scene, verdict):
        scene = _withdrawn(scene, draft)
        answer = replace(scene.turn.answer, draft=None, verified=False, refused=verdict, best=_unshown(best))
        return scene.having(answer).then("falsified").update()
    if best is not verdict:
        return (yield from _ended(_withdrawn(scene, draft), (yield from _refreshed(scene, best)), "unbacked"))
    if not verdict["backed"]:
        return (yield from _ended(scene, verdict, "unbacked"))
    return (yield from _ended(scene, verdict, "direct" if verdict.get("direct") else "backed"))


def _can_try_again(scene: Scene, verdict: Verdict) -> bool:
    answer, draft = scene.turn.answer, verdict["draft"]
    if (
        not verdict["faults"]
        or draft.get("direct")
        or len(answer.reflections) >= scene.limits.max_reflections
    ):
        return False
    if answer.best and answer.best["draft"]["text"] == draft["text"]:
        since = scene.steps[answer.reflections[-1]["after_step"] :]
        if all(step.get("kind") == "verify" for step in since):
            return False  # the same answer, with nothing done since: reflecting did not help
    return not (scene.exhausted(model_calls=2) or scene.near_recursion_limit())


def _withdrawn(scene: Scene, draft: Draft) -> Scene:
    withdraw(scene.config, draft.get("id"))
    if "id" in draft and scene.setup.middleware.sees_replies:
        return scene.adding(RemoveMessage(id=draft["id"]))
    return scene


def _unshown(verdict: Verdict) -> Verdict:
    draft = verdict["draft"].copy()
    draft.pop("id", None)
    return {**verdict, "draft": draft}


def _refreshed(scene: Scene, verdict: Verdict) -> Flow[Verdict]:
    """An earlier draft, with the errors that have happened since."""
    now = yield from against_ledger(scene, verdict["draft"])
    return {**now, "gaps": [*verdict["faults"], *now["gaps"]]}


def _closed_early(scene: Scene) -> Flow[Update]:
    reason, answer = scene.turn.stop.reason, scene.turn.answer
    # A refused answer is still the last word, unless work has been done since.
    is_current = answer.best and answer.reflections[-1]["after_step"] == len(scene.steps)
    if reason not in _CLOSED_WITHOUT_A_MODEL and not is_current:
        scene, draft = yield from _closing_draft(scene, _SAY_WHAT_IS_LEFT)
        if draft:
            return (yield from _stopped(scene, (yield from against_ledger(scene, draft))))
    if answer.best and reason not in ("red_line", "middleware"):
        verdict = yield from _refreshed(scene, answer.best)
        verdict["gaps"].append(_blocker(scene))
        return (yield from _ended(scene, verdict, "unbacked"))
    # Our own words claim nothing, so only the ledger's errors need reporting.
    verdict = yield from against_ledger(scene, Draft(text=""))
    return (yield from _stopped(scene, {**verdict, "draft": Draft(text=_own_words(scene))}))


def _stopped(scene: Scene, verdict: Verdict) -> Flow[Update]:
    verdict = {**verdict, "gaps": [_blocker(scene), *verdict["gaps"]]}
    return _ended(scene, verdict, "stopped", as_message=scene.turn.stop.reason != "middleware")


def _ended(scene: Scene, verdict: Verdict, status: Status, *, as_message: bool = True) -> Flow[Update]:
    yield from end_turn(scene)
    return delivered(scene, verdict, status, as_message=as_message)


def _blocker(scene: Scene) -> str:
    stop = scene.turn.stop
    return scene.say(f"stop.{stop.reason or 'error'}", detail=stop.detail)


def _closing_draft(scene: Scene, note: str) -> Flow[tuple[Scene, Draft | None]]:
    formats = scene.setup.response_format
    if scene.setup.middleware.watches_the_model:
        return scene, None
    try:
        scene, asked = yield from ask(scene, "close", [note, formats.as_instruction()] if formats else [note])
    except ModelError:
        return scene, None
    if isinstance(asked, Stop) or asked.reply.calls or not (text := (asked.reply.answer or "").strip()):
        return scene, None
    draft = Draft(text=text, extras=extras_of(hidden(scene, asked.message), text), aside=asked.aside)
    if formats and (structured := formats.from_text(text)):
        draft["structured"] = structured
    return scene, draft


def _own_words(scene: Scene) -> str:
    """An end user is spared the details, which are in the report. A sub-agent's parent needs them."""
    steps = scene.steps
    if scene.turn.stop.reason == "middleware" and scene.messages[-1].type == "ai":
        return str(scene.messages[-1].text) or scene.say("unfinished")  # such as its refusal
    if not scene.setup.depth:
        return scene.say("unfinished")
    if not steps:
        return f"{_blocker(scene)}\n{scene.say('done.nothing')}"
    lines = [_blocker(scene), scene.say("done")]
    if len(steps) > _RETOLD_STEPS:
        lines.append(scene.say("done.earlier", count=len(steps) - _RETOLD_STEPS))
    return "\n".join([*lines, *retell(steps[-_RETOLD_STEPS:], 160)])
