"""Tree of Thoughts: when the loop is stalled, try several different moves and go on with the best."""

import re
from collections.abc import Sequence
from typing import Any

from ..models.parsing.reply import parse_reply
from ..models.types import Call
from ..rules.admissions import proposes_moves
from ..rules.progress.stalls import action_key, score_probe
from ..runtime.flow import Flow
from ..state.turn import Outcome, QueuedCall
from .act import reviewed, run_call
from .asking import ask
from .guard import conclude, retry_of
from .ledger import announce, step_of
from .observe import observed
from .offer import offered_tools, queue
from .reason import take_answer, wants_action
from .run import Run, Stop

_LIST_ITEM = re.compile(r"^\s*(?:\d[.)、]|[-*])\s*`?(\w+[\[(].*[\])])", re.M)
_LEAD = "Of the moves just tried, step {step} brought the most. Go on from it."


def propose(run: Run) -> Flow[dict[str, Any] | None]:
    """Queue the read-only moves as probes, and hold back one that is not."""
    turn = run.turn
    turn.branching = False
    asked = yield from ask(run, "branch")
    turn.thought = asked.reply.thought
    calls = asked.reply.calls if wants_action(run, asked) else _listed_calls(run, asked.message.text)
    if not calls:
        # Without a move or an answer, Reason asks for a change of strategy.
        if not proposes_moves(asked.reply.answer or ""):
            take_answer(run, asked)
        return None
    valid = [call for call in queue(run, calls) if _is_runnable(run, call)]
    moves = _untried(run, valid)[: min(run.limits.max_branches, run.actions_left)]
    if valid and not moves:
        turn.stalls += 1
        if turn.stalls >= run.limits.stall_stop:
            raise Stop("no_progress", "every move proposed had been tried")
    probes, held = list[QueuedCall](), list[QueuedCall]()
    for call in moves:
        (probes if (yield from _can_probe(run, call)) else held).append(call)
    turn.calls = probes
    return {"held": held[:1], "carried": asked.message.additional_kwargs}


def probe(run: Run, task: dict[str, Any]) -> Flow[dict[str, Any]]:
    index = task["index"]
    call: QueuedCall | None = run.turn.calls[index]
    while call:
        outcome = yield from run_call(run, call, run.next_n + index)
        result = {"index": index, "call": call, "outcome": outcome, "seconds": run.seconds}
        call = retry_of(run, call, outcome)
    return {"results": [result]}


def choose(run: Run) -> None:
    """Score the probes on what they returned. The held move goes ahead only if none brought anything."""
    turn = run.turn
    results = sorted(run.state.get("results", ()), key=lambda result: result["index"])
    probes: list[QueuedCall] = [result["call"] for result in results]
    outcomes: list[Outcome] = [result["outcome"] for result in results]
    turn.seconds = max([turn.seconds, *(result["seconds"] for result in results)])
    scores = [
        score_probe(step_of(run, call, outcome, "probe"), run.steps, run.task)
        for call, outcome in zip(probes, outcomes, strict=True)
    ]
    best = scores.index(max(scores)) if any(scores) else None
    held: list[QueuedCall] = run.state.get("held", []) if best is None else []
    turn.calls = [*probes, *(call | {"gated": True} for call in held)]
    if not turn.calls:
        return
    turn.round = run.next_n
    announce(run, turn.calls, extras=run.state.get("carried"))
    for index, (call, outcome) in enumerate(zip(probes, outcomes, strict=True)):
        step = observed(run, call, outcome, "probe")
        step["branch"] = {"round": turn.round, "score": round(scores[index], 3), "chosen": index == best}
        conclude(run, step, outcome)
    turn.branching = False
    if best is not None and len(probes) > 1:
        turn.lead = _LEAD.format(step=run.next_n - len(probes) + best)


def _listed_calls(run: Run, text: str) -> list[Call]:
    """Moves written as a plain list, such as "1. search[tides]"."""
    tools = [tool for tool in offered_tools(run) if tool.name in run.tools]
    items = [item for item in _LIST_ITEM.findall(text) if item.startswith(tuple(run.tools))]
    return [call for item in items for call in parse_reply(f"Action: {item}", tools).calls]


def _is_runnable(run: Run, call: QueuedCall) -> bool:
    return "settled" not in call and call["tool"] in run.tools


def _untried(run: Run, calls: Sequence[QueuedCall]) -> list[QueuedCall]:
    """A move made before the last change to the world may give something new, so it counts as untried."""
    tried: set[str] = set()
    for step in run.steps:
        if step["ok"] and "stall" not in step and step.get("effect") != "read_only":
            tried.clear()
        tried.add(action_key(step["action"]))
    keyed = {action_key({"tool": call["tool"], "args": call["args"]}): call for call in calls}
    return [call for key, call in keyed.items() if key not in tried]


def _can_probe(run: Run, call: QueuedCall) -> Flow[bool]:
    review = yield from reviewed(run, call)
    effect = review.effect or run.tools[call["tool"]].effect
    return effect == "read_only" and review.decision != "ask" and call["tool"] not in run.setup.interrupt_on
