"""Guard decides what follows each observation, and records the step with that decision."""

from dataclasses import replace
from typing import Any

from ..loop.answer.verify import is_verify_command
from ..loop.calls.ledger import recorded
from ..loop.calls.queue import following_edits
from ..loop.calls.screen import to_next_call
from ..loop.phrases import DEAD_END
from ..loop.scene import Scene
from ..rules.excerpt import excerpt, one_line
from ..runtime.flow import Flow
from ..state.records import Decision, Step
from ..state.schema import Update
from ..state.turn import Draft, Outcome, Progress, QueuedCall, Repair, Stop

_RETRIED = ("transient", "timeout")
_SKIPPED: Outcome = {"text": "Not run: an earlier call in the same reply failed.", "failure": "not_run"}


def guard(scene: Scene) -> Flow[Update]:
    observed: list[Step] = scene.state.get("react_observed") or []
    changes: list[Any] = []
    if not observed:
        scene = _without_a_step(following_edits(scene))
    for step, call in zip(observed, scene.calls, strict=False):
        if _is_worth_retrying(scene, call):
            return _retrying(scene).update()
        outcome = call["outcome"]
        scene = _concluded(scene, {**step, "observation": outcome["text"]}, outcome)
        changes += filter(None, [outcome.get("update")])
        if scene.turn.next == "stop":
            break
    if scene.turn.next == "run":
        scene = yield from to_next_call(scene)
    return {**scene.update(), "foreign": changes}


def _without_a_step(scene: Scene) -> Scene:
    """After an unusable reply, a plan, or moves of which none could be tried."""
    turn = scene.turn
    if turn.stop.reason:
        return scene.then("stop")
    if turn.answer.draft:
        return scene.then("answer")
    if turn.repair.bad_replies >= scene.limits.max_bad_replies:
        return scene.stopped(Stop("bad_replies", one_line(turn.repair.correction, 300)))
    if stop := scene.exhausted() or scene.near_recursion_limit():
        return scene.stopped(stop)
    if scene.calls:
        return scene.then("run")
    if turn.repair.correction == DEAD_END:
        return scene.having(Repair()).then("stalled")
    return scene.then("plan" if turn.plan.is_open else "think")


def _is_worth_retrying(scene: Scene, call: QueuedCall) -> bool:
    outcome = call.get("outcome")
    if outcome is None or outcome.get("failure") not in _RETRIED:
        return False
    is_safe = outcome.get("effect") in ("read_only", "idempotent")
    has_tries_left = len(call.get("retries", ())) < scene.limits.max_retries
    must_stop = scene.wish("stop_on_error") or scene.exhausted() or scene.near_recursion_limit()
    return is_safe and has_tries_left and not must_stop


def _retrying(scene: Scene) -> Scene:
    calls = [call.copy() for call in scene.calls]
    for call in calls:
        if _is_worth_retrying(scene, call):
            call["retries"] = [*call.get("retries", ()), excerpt(call.pop("outcome")["text"], 500)]
    return scene.with_calls(calls).then("retry")


def _concluded(scene: Scene, step: Step, outcome: Outcome) -> Scene:
    """Take the call in hand off the queue, decide what follows, and record its step."""
    rest = scene.calls[1:]
    if not step["ok"] and "kind" not in step:
        rest = [_after_a_failure(scene, call, step) for call in rest]
    progress = scene.turn.progress
    progressed = progress.round_progressed or "stall" not in step
    if rest:
        progress = Progress(progress.stalls, progressed)
    else:
        progress = Progress(0 if progressed else progress.stalls + 1)
    scene, decision, why = _decide(scene.with_calls(rest).having(progress), step, outcome)
    return recorded(scene, step, outcome, decision, why)


def _decide(scene: Scene, step: Step, outcome: Outcome) -> tuple[Scene, Decision, str]:
    if step["ok"] and not scene.calls:
        if _is_direct(scene, step):
            draft = Draft(text=step["observation"] or "(no output)", direct=True)
            scene = scene.having(replace(scene.turn.answer, draft=draft))
            return scene.then("answer"), "finish", "the tool's output is the answer"
        if is_verify_command(scene, step["action"]):
            scene = scene.having(replace(scene.turn.answer, verified=True))
            return scene.then("answer"), "finish", "the verify command passed"
    actions_left = scene.actions_left - (step.get("kind") != "part")
    if stop := _reason_to_stop(scene, step, outcome, actions_left):
        return scene.stopped(stop), "stop", f"{stop.reason}: {stop.detail}"
    if scene.calls:
        return scene.then("run"), "continue", "more calls are queued"
    scene = scene.then("plan" if scene.turn.plan.is_open else "think")
    if actions_left <= 0:
        return scene, "finish", "that was the last step allowed, so only an answer may follow"
    stalls = scene.turn.progress.stalls
    if stalls < scene.limits.stall_escalate:
        return scene, "continue", ""
    if scene.may_branch and scene.turn.next != "plan" and step.get("kind") != "probe":
        scene = scene.then("stalled")
    return scene, "change_strategy", f"{stalls} rounds without progress"


def _reason_to_stop(scene: Scene, step: Step, outcome: Outcome, actions_left: float) -> Stop | None:
    if outcome.get("red_line"):
        return Stop("red_line", step["observation"])
    if not step["ok"] and scene.wish("stop_on_error"):
        return Stop("error", one_line(step["observation"], 500))
    if not scene.calls:
        if scene.turn.progress.stalls >= scene.limits.stall_stop:
            return Stop("no_progress", step.get("stall", ""))
        return scene.exhausted(model_calls=1) or scene.near_recursion_limit()
    following = scene.calls[0]
    if actions_left <= 0 and following.get("kind") != "part":
        return scene.out_of_steps
    if "effect" in following.get("outcome", {}):
        return None  # it has run, so it is recorded whatever else is used up
    return scene.exhausted() or scene.near_recursion_limit()


def _is_direct(scene: Scene, step: Step) -> bool:
    """Whether every tool of the round returns directly."""

    def returns_directly(other: Step) -> bool:
        tool = scene.tools.get(other["action"]["tool"])
        return tool is not None and tool.tool.return_direct

    if not returns_directly(step):
        return False
    return "round" not in step or all(map(returns_directly, scene.steps[step["round"] - 1 :]))


def _after_a_failure(scene: Scene, call: QueuedCall, failed: Step) -> QueuedCall:
    """A later call of the reply goes ahead only if it changes nothing, or a person chose it knowingly."""
    tool = scene.tools.get(call["tool"])
    changes_nothing = tool.effect == "read_only" if tool else call.get("kind") != "part"
    was_reviewed = call.get("approved") or scene.setup.middleware.tool_wrappers
    if "outcome" in call or changes_nothing or (failed.get("failure") == "refused" and was_reviewed):
        return call
    return {"id": call["id"], "tool": call["tool"], "args": call["args"], "outcome": _SKIPPED}
