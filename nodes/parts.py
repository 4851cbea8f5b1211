"""Sub-agents: each runs one part with a ledger of its own, and its report becomes one step of the parent."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import HumanMessage

from ..rules.excerpt import excerpt
from ..rules.framing import frame
from ..runtime.flow import Flow
from ..state.records import ReportRecord
from ..state.schema import OWN_KEYS
from ..state.turn import Outcome, QueuedCall, Turn
from .act import leave_trail
from .guard import conclude
from .ledger import announce
from .observe import observed
from .offer import DELEGATE, new_call_id
from .plan import briefing, ready_parts, settle_part
from .run import Run

_ANSWER_CHARS = 3000
_MOST_LISTED = 20
_OVER_THE_CEILING: Outcome = {
    "text": "Not run: this turn may start no more sub-agents. Do it yourself.",
    "failure": "not_run",
}


def dispatch(run: Run) -> Flow[dict[str, Any]]:
    """Choose the next wave: the delegated calls in hand, or else the plan's ready parts."""
    turn = run.turn
    width = max(min(run.limits.max_width, run.parts_left), 0)
    if turn.calls:
        calls = list(takewhile(lambda call: call.get("part"), turn.calls))
        wave = [{"task": call["args"]["tasks"][0], "briefing": ""} for call in calls[:width]]
        if not wave:
            turn.calls = [_refused(call) if call.get("part") else call for call in turn.calls]
    else:
        parts = ready_parts(run)[:width]
        wave = [{"task": part["task"], "briefing": briefing(run, part), "part": part} for part in parts]
        if not wave:
            turn.plan = [{**p, "status": "skipped"} if p["status"] == "waiting" else p for p in turn.plan]
    turn.parts += len(wave)
    yield from leave_trail(run)
    return {"wave": wave}


def part_input(run: Run, index: int) -> dict[str, Any]:
    """The same limits afresh, within a share of what the whole turn has left."""
    wave = run.state["wave"]
    job, tokens = wave[index], run.tokens_left
    shares = {
        "seconds": run.seconds_left,
        "tokens": tokens and tokens // len(wave),
        "parts": run.parts_left // len(wave),
        "language": run.wish("language"),
    }
    wishes = {
        **(run.turn.wishes or {}),
        **{name: share for name, share in shares.items() if share is not None},
    }
    wishes.pop("asked", None)
    text = job["task"]
    if job["briefing"]:
        text += f"\n\nResults of earlier parts:\n{frame(job['briefing'], None)}"
    callers_state = {key: value for key, value in run.state.items() if key not in OWN_KEYS}
    seed = Turn(id=sub_agent_turn_id(run, index), wishes=wishes, doubts=sorted(run.tally.doubts))
    callers_state["react_secrets"] = run.state.get("react_secrets", [])
    return {**callers_state, "messages": [HumanMessage(text)], "react_turn": seed.to_record()}


def sub_agent_turn_id(run: Run, index: int) -> str:
    return f"{run.turn.id}-{run.next_n + index}"


def part_result(index: int, final: Mapping[str, Any]) -> dict[str, Any]:
    report, steps = final["report"], final["steps"]
    outcome = Outcome(text=_retold(report), sub={"steps": steps, "report": report}, seconds=report["seconds"])
    wrote = any(step.get("effect", "read_only") != "read_only" for step in steps)
    outcome["effect"] = "side_effect" if wrote else "read_only"
    if report["status"] == "stopped" or (steps and not any(step["ok"] for step in steps)):
        outcome["failure"] = "error"
    if report["stop_reason"] == "red_line":
        outcome["red_line"] = True
    return {"results": [{"index": index, "outcome": outcome, "parts": final["react_turn"].get("parts", 0)}]}


def merge(run: Run) -> None:
    turn, wave = run.turn, run.state["wave"]
    results = sorted(run.state.get("results", ()), key=lambda result: result["index"])
    turn.seconds += max((result["outcome"].get("seconds", 0) for result in results), default=0)
    if wave and not turn.calls:
        announce_parts(run, [job["task"] for job in wave])
    for job, result in zip(wave, results, strict=True):
        outcome = result["outcome"]
        _charge(turn, result)
        if "part" in job:
            settle_part(run, job["part"], ok="failure" not in outcome)
        conclude(run, observed(run, turn.calls[0], outcome, "part"), outcome)


def announce_parts(run: Run, tasks: Sequence[str]) -> None:
    """Planned parts are mirrored as the `delegate` calls that they amount to."""
    run.turn.thought, run.turn.round = "Run the next parts of the plan.", run.next_n
    run.turn.calls = [
        QueuedCall(id=new_call_id(), tool=DELEGATE.name, args={"tasks": [task]}, part=True) for task in tasks
    ]
    announce(run, run.turn.calls)


def _charge(turn: Turn, result: Mapping[str, Any]) -> None:
    turn.parts += result["parts"]
    usage = result["outcome"]["sub"]["report"]["usage"]
    turn.side_calls += usage["model_calls"]
    turn.input_tokens += usage["input_tokens"]
    turn.output_tokens += usage["output_tokens"]


def _retold(report: ReportRecord) -> str:
    """The quotes are given whole, because only they can back the parent's claims."""
    quotes = dict.fromkeys(f"- step {item['step']}: {item['quote']}" for item in report["evidence"])
    lines = [f"Sub-agent ({report['status']}): {excerpt(report['answer'], _ANSWER_CHARS)}"]
    if quotes:
        lines += ["It observed:", *list(quotes)[:_MOST_LISTED]]
    if report["gaps"]:
        lines += ["Its gaps:", *(f"- {excerpt(gap, 400)}" for gap in report["gaps"][:_MOST_LISTED])]
    return "\n".join(lines)


def _refused(call: QueuedCall) -> QueuedCall:
    return {"id": call["id"], "tool": call["tool"], "args": call["args"], "settled": _OVER_THE_CEILING}
