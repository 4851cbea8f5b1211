"""Finish accepts an answer, sends it back through Reflexion, or closes a run that was cut short."""

from contextlib import suppress

from ..rules.admissions import admits_unfinished_work
from ..runtime.flow import Flow
from ..state.errors import ModelError
from ..state.turn import Draft, Verdict
from .asking import ask
from .checking import against_ledger, check
from .ledger import drop_queue, retell
from .reporting import deliver
from .run import Run, Stop
from .streaming import withdraw

_RETOLD_STEPS = 8
_SAY_WHAT_BLOCKS = "Say what you did, what you found, and what blocks the rest."
_SAY_WHAT_WAS_DONE = "The check passed. Say briefly what you did."


def finish(run: Run) -> Flow[None]:
    turn = run.turn
    drop_queue(run)
    if turn.verified and not turn.draft:
        turn.draft = yield from _closing_draft(
            run, _SAY_WHAT_WAS_DONE, run.say("verified", command=run.setup.verify)
        )
    if not turn.draft:
        yield from _close_early(run)
        return
    if run.actions_left <= 0 and not run.setup.verify and admits_unfinished_work(turn.draft["text"]):
        run.stop(Stop("max_steps", f"max_steps = {run.limits.max_steps}"))
        _deliver_stopped(run, turn.draft, against_ledger(run, turn.draft))
        return
    verdict = yield from check(run, turn.draft)
    best = _better(verdict, turn.best)
    if _can_try_again(run, verdict):
        withdraw(run.config, verdict["draft"].pop("id", None))
        turn.draft, turn.verified, turn.refused, turn.best = None, False, verdict, best
    elif best is not verdict:
        withdraw(run.config, verdict["draft"].get("id"))
        deliver(run, _refreshed(run, best), "unbacked")
    elif verdict["backed"]:
        deliver(run, verdict, "backed" if run.used_a_tool else "direct")
    else:
        deliver(run, verdict, "unbacked")


def _can_try_again(run: Run, verdict: Verdict) -> bool:
    turn, draft = run.turn, verdict["draft"]
    # The same answer, with nothing done since, shows that reflecting did not help.
    unmoved = (
        turn.best is not None
        and turn.best["draft"]["text"] == draft["text"]
        and all(step.get("kind") == "verify" for step in run.steps[turn.reflections[-1]["after_step"] :])
    )
    return (
        bool(verdict["faults"])
        and len(turn.reflections) < run.limits.max_reflections
        and not (unmoved or draft.get("direct") or run.exhausted(model_calls=2) or run.near_recursion_limit())
    )


def _better(latest: Verdict, earlier: Verdict | None) -> Verdict:
    return earlier if earlier and len(earlier["faults"]) < len(latest["faults"]) else latest


def _refreshed(run: Run, verdict: Verdict) -> Verdict:
    """An earlier draft, with the errors that have happened since."""
    now = against_ledger(run, verdict["draft"])
    return {**now, "gaps": [*verdict["faults"], *now["gaps"]]}


def _close_early(run: Run) -> Flow[None]:
    turn = run.turn
    blocker = _blocker(run)
    if turn.best and turn.stop != "red_line":
        verdict = _refreshed(run, turn.best)
        deliver(run, {**verdict, "gaps": [*verdict["gaps"], blocker]}, "unbacked")
        return
    ours = f"{blocker}\n{_work_done(run)}"
    # There is no time, room or model to ask, or the limit is ours to explain.
    if turn.stop in ("timeout", "context_limit", "model_error", "red_line"):
        draft = Draft(text=ours)
    else:
        draft = yield from _closing_draft(run, f"{blocker} {_SAY_WHAT_BLOCKS}", ours)
    # Our own account quotes the ledger, so only its errors need reporting.
    verdict = against_ledger(run, Draft(text="") if draft["text"] == ours else draft)
    _deliver_stopped(run, draft, verdict)


def _deliver_stopped(run: Run, draft: Draft, verdict: Verdict) -> None:
    deliver(run, {**verdict, "draft": draft, "gaps": [_blocker(run), *verdict["gaps"]]}, "stopped")


def _blocker(run: Run) -> str:
    return run.say(f"stop.{run.turn.stop or 'error'}", detail=run.turn.stop_detail)


def _closing_draft(run: Run, note: str, fallback: str) -> Flow[Draft]:
    draft, formats = Draft(text=fallback), run.setup.response_format
    if formats:
        schemas = [dict(spec.parameters) for spec in formats.specs.values()]
        note += f" Write the answer as one JSON object with this schema: {schemas[0]}"
    with suppress(ModelError, Stop):
        reply = (yield from ask(run, "close", [note])).reply
        draft["text"] = (not reply.calls and (reply.answer or "").strip()) or fallback
    if formats and (structured := formats.from_text(draft["text"])) and draft["text"] != fallback:
        draft["structured"] = structured
    return draft


def _work_done(run: Run) -> str:
    steps = run.steps
    if not steps:
        return run.say("done.nothing")
    earlier = (
        [run.say("done.earlier", count=len(steps) - _RETOLD_STEPS)] if len(steps) > _RETOLD_STEPS else []
    )
    return "\n".join([run.say("done"), *earlier, *retell(steps[-_RETOLD_STEPS:], 160)])
