"""Guard decides what follows each observation, and records the step with that decision."""

from typing import Any

from ..rules.excerpt import excerpt, one_line
from ..state.records import Decision, Step
from ..state.turn import Outcome, QueuedCall
from .ledger import follow_edits, record, step_of
from .run import Run, Stop
from .verifying import is_verify_command

_RETRIED = ("transient", "timeout")
_SKIPPED: Outcome = {"text": "Not run: an earlier call in the same reply failed.", "failure": "not_run"}


def guard(run: Run) -> None:
    turn = run.turn
    outcome, turn.outcome = turn.outcome, None
    if outcome is None or not turn.calls:
        follow_edits(run)
        if turn.bad_replies >= run.limits.max_bad_replies:
            raise Stop("bad_replies", one_line(turn.correction, 300))
        if stop := run.exhausted() or run.near_recursion_limit():
            raise stop
    elif retry := retry_of(run, turn.calls[0], outcome):
        turn.calls = [retry, *turn.calls[1:]]
    else:
        step: Any = step_of(run, turn.calls[0], outcome)
        conclude(run, step | run.state.get("react_facts", {}), outcome)


def conclude(run: Run, step: Step, outcome: Outcome) -> None:
    """Take the call in hand off the queue, and record its step."""
    turn = run.turn
    turn.calls = turn.calls[1:]
    if not step["ok"] and step.get("kind") is None:
        rejected = step.get("failure") == "refused"
        turn.calls = [
            call if _changes_nothing(run, call) or (rejected and call.get("approved")) else _skipped(call)
            for call in turn.calls
        ]
    turn.round_progressed = turn.round_progressed or "stall" not in step
    if not turn.calls:
        turn.stalls = 0 if turn.round_progressed else turn.stalls + 1
        turn.round, turn.round_progressed = 0, False
    try:
        decision, why = _decide(run, step, outcome)
    except Stop as stop:
        run.stop(stop)
        decision, why = "stop", f"{stop.reason}: {stop.detail}"
    record(run, step, outcome, decision, why)


def _decide(run: Run, step: Step, outcome: Outcome) -> tuple[Decision, str]:
    turn, limits = run.turn, run.limits
    actions_left = run.actions_left - (step.get("kind") != "part")
    if outcome.get("red_line"):
        raise Stop("red_line", step["observation"])
    if not step["ok"] and run.wish("stop_on_error"):
        raise Stop("error", one_line(step["observation"], 500))
    if step["ok"] and not turn.calls and (why := _settles_the_task(run, step)):
        return "finish", why
    if not turn.calls and turn.stalls >= limits.stall_stop:
        raise Stop("no_progress", step.get("stall", ""))
    if stop := run.exhausted(model_calls=0 if turn.calls else 1) or run.near_recursion_limit():
        raise stop
    if turn.calls:
        if actions_left <= 0 and not turn.calls[0].get("part"):
            raise Stop("max_steps", f"max_steps = {limits.max_steps}")
        return "continue", "more calls are queued"
    if actions_left <= 0:
        return "finish", "that was the last step allowed, so only an answer may follow"
    if turn.stalls >= limits.stall_escalate:
        turn.branching = limits.max_branches > 0 and not turn.planning
        return "change_strategy", f"{turn.stalls} rounds without progress"
    return "continue", ""


def _settles_the_task(run: Run, step: Step) -> str:
    earlier = [other for other in run.steps if other.get("round") == step["round"]] if "round" in step else []
    tools = [run.tools.get(other["action"]["tool"]) for other in (*earlier, step)]
    if all(tool and tool.tool.return_direct for tool in tools):
        run.turn.draft = {"text": step["observation"] or "(no output)", "direct": True}
        return "the tool's output is the answer"
    if is_verify_command(run, step["action"]):
        run.turn.verified = True
        return "the verify command passed"
    return ""


def retry_of(run: Run, call: QueuedCall, outcome: Outcome) -> QueuedCall | None:
    worth_it = (
        outcome.get("failure") in _RETRIED
        and outcome.get("effect") in ("read_only", "idempotent")
        and len(call.get("retries", ())) < run.limits.max_retries
        and not (run.wish("stop_on_error") or run.exhausted() or run.near_recursion_limit())
    )
    return call | {"retries": [*call.get("retries", ()), excerpt(outcome["text"], 500)]} if worth_it else None


def _changes_nothing(run: Run, call: QueuedCall) -> bool:
    tool = run.tools.get(call["tool"])
    return "settled" in call or (tool.effect == "read_only" if tool else not call.get("part"))


def _skipped(call: QueuedCall) -> QueuedCall:
    return {"id": call["id"], "tool": call["tool"], "args": call["args"], "settled": _SKIPPED}
