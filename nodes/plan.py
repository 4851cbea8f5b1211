"""Plan breaks a task into parts and hands them to sub-agents. Each one's report becomes a step."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import HumanMessage

from ..loop.calls.ledger import retell
from ..loop.calls.parts import ready_parts, sub_agent_turn_id, with_parts_queued
from ..loop.calls.running import leave_trail
from ..loop.calls.screen import unknown_outcomes
from ..loop.prompt.model_call import consult
from ..loop.scene import Scene
from ..rules.excerpt import excerpt, one_line
from ..rules.framing import frame
from ..rules.plan import PlanError, order_parts, read_plan
from ..runtime.flow import Flow
from ..state.errors import ModelError
from ..state.records import ReportRecord
from ..state.schema import OWN_KEYS, Update
from ..state.turn import Opening, Outcome, Plan, QueuedCall, Stop, Turn

MAX_PLANS = 2  # the first, and one more after a part fails
_ATTEMPTS = 2
_ANSWER_CHARS, _MOST_LISTED = 3000, 20
_PLAN = """\
Break the task into at most {most} parts, as few as will do. Each is given to an agent that sees only \
that part and the results of the parts it needs. Its tools: {tools}.
Reply with JSON only, in the order the user wrote things:
{{"parts": [{{"id": "a", "task": "...", "needs": [], "risky": false, "cost": 1}}]}}
needs: ids of parts that must finish first. risky: it tests an assumption that could sink the whole task. \
cost: 1 (cheap) to 5."""
_OVER_THE_CEILING: Outcome = {
    "text": "Not run: this turn may start no more sub-agents. Do it yourself.",
    "failure": "not_run",
}


class Dispatch(Update, total=False):
    wave: list[dict[str, Any]]  # each {"task", "briefing"}, and its "part" if it was planned


def outline(scene: Scene) -> Flow[Update]:
    plan = replace(scene.turn.plan, wanted=False, made=scene.turn.plan.made + 1)
    scene = scene.having(plan)
    instructions = _PLAN.format(most=scene.parts_left, tools=", ".join(scene.tools) or "none")
    material, problem = _situation(scene), ""
    for _ in range(_ATTEMPTS):
        scene, text = yield from consult(scene, scene.setup.model, "plan", instructions, material + problem)
        if isinstance(text, Stop):
            if text.reason == "model_error":
                raise ModelError(text.detail)
            return scene.stopped(text).update()
        try:
            return scene.having(_planned(plan, text, scene.parts_left)).update()
        except PlanError as error:
            problem = f"\n\nYour last plan was rejected. {error}"
    return scene.noting(scene.say("notice.no_plan", detail=one_line(problem, 300))).update()


def dispatch(scene: Scene) -> Flow[Dispatch]:
    """Choose the next wave: the delegated calls in hand, or else the plan's ready parts."""
    plan, width = scene.turn.plan, max(min(scene.limits.max_width, scene.parts_left), 0)
    if scene.calls:
        calls = list(takewhile(lambda call: call.get("kind") == "part", scene.calls))
        wave = [{"task": call["args"]["tasks"][0], "briefing": ""} for call in calls[:width]]
        if not wave:
            scene = scene.with_calls([_refused(call) for call in scene.calls])
    else:
        parts = ready_parts(plan)[:width]
        wave = [{"task": part["task"], "briefing": _briefing(scene, part), "part": part} for part in parts]
        if not wave:
            skipped = [p | {"status": "skipped"} if p["status"] == "waiting" else p for p in plan.parts]
            scene = scene.having(replace(plan, parts=skipped))
    scene = scene.having(replace(scene.turn.spent, parts=scene.turn.spent.parts + len(wave)))
    yield from leave_trail(scene)
    return Dispatch(**scene.update(), wave=wave)


def part_input(scene: Scene) -> dict[str, Any]:
    """A sub-agent has the same limits afresh, within a share of what the whole turn has left."""
    wave, index = scene.state["wave"], scene.state["index"]
    wishes = {name: wish for name, wish in scene.turn.opening.wishes.items() if name != "asked"}
    wishes["parts"] = scene.parts_left // len(wave)
    if math.isfinite(scene.seconds_left):
        wishes["seconds"] = scene.seconds_left
    if math.isfinite(scene.tokens_left):
        wishes["tokens"] = scene.tokens_left // len(wave)
    text = wave[index]["task"]
    if briefing := wave[index]["briefing"]:
        text += f"\n\nResults of earlier parts:\n{frame(briefing, None)}"
    opening = Opening(wishes=wishes, doubts=sorted(unknown_outcomes(scene)))
    return {
        **{key: value for key, value in scene.state.items() if key not in OWN_KEYS},
        "messages": [HumanMessage(text)],
        "react_turn": Turn(sub_agent_turn_id(scene, index), opening=opening).to_record(),
        "react_secrets": scene.state.get("react_secrets") or [],
    }


def part_result(index: int, final: Mapping[str, Any]) -> dict[str, Any]:
    report, steps = final["report"], final["steps"]
    outcome = Outcome(text=_retold(report), sub={"steps": steps, "report": report}, seconds=report["seconds"])
    wrote = any(step.get("effect", "read_only") != "read_only" for step in steps)
    outcome["effect"] = "side_effect" if wrote else "read_only"
    if report["status"] == "stopped" or (steps and not any(step["ok"] for step in steps)):
        outcome["failure"] = "error"
    if report["stop_reason"] == "red_line":
        outcome["red_line"] = True
    parts = Turn.from_record(final["react_turn"]).spent.parts
    return {"results": [{"index": index, "outcome": outcome, "parts": parts}]}


def merge(scene: Scene) -> Update:
    wave = scene.state["wave"]
    results = sorted(scene.state.get("results", ()), key=lambda result: result["index"])
    if wave and not scene.calls:
        scene = with_parts_queued(scene, [job["task"] for job in wave])
    calls = list(scene.calls)
    slowest = max((result["outcome"].get("seconds", 0) for result in results), default=0)
    scene = scene.having(replace(scene.turn.spent, seconds=scene.turn.spent.seconds + slowest))
    for at, (job, result) in enumerate(zip(wave, results, strict=True)):
        calls[at] = {**calls[at], "outcome": result["outcome"]}
        scene = _charged(scene, result)
        if "part" in job:
            scene = _settled(scene, job["part"], scene.next_n + at, ok="failure" not in result["outcome"])
    return scene.with_calls(calls).update()


def _situation(scene: Scene) -> str:
    earlier = [m for m in scene.messages[: scene.turn.opening.task_at] if m.type != "tool"]
    lines = [*(f"{m.type}: {one_line(m.text, 300)}" for m in earlier[-4:]), f"Task: {scene.task}"]
    if scene.turn.plan.parts:
        lines.append("A part failed. Plan only what is still to do, another way. So far:")
        lines += retell(scene.steps, 300)
    return "\n".join(lines)


def _planned(plan: Plan, text: str, most: int) -> Plan:
    parts = order_parts(read_plan(text))
    if len(parts) > most:
        raise PlanError(f"The plan has {len(parts)} parts, and at most {most} are allowed.")
    if len(parts) == 1 and not plan.parts:
        return plan  # the loop does a single part itself
    kept = [part for part in plan.parts if part["status"] in ("done", "failed")]
    new = [
        asdict(part) | {"needs": list(part.needs), "status": "waiting", "plan": plan.made} for part in parts
    ]
    return replace(plan, parts=[*kept, *new])


def _briefing(scene: Scene, part: dict[str, Any]) -> str:
    """What a part's sub-agent is told beside its task."""
    needed = [
        scene.steps[other["step"] - 1]["observation"]
        for other in scene.turn.plan.parts
        if other["status"] == "done" and (other["plan"] < part["plan"] or other["id"] in part["needs"])
    ]
    return "\n\n".join(excerpt(result, 2000) for result in needed)


def _settled(scene: Scene, part: dict[str, Any], step: int, *, ok: bool) -> Scene:
    plan, parts = scene.turn.plan, []
    lost = set() if ok else {part["id"]}
    for other in plan.parts:  # dependencies come first, so one pass finds all that are lost
        if (other["plan"], other["id"]) == (part["plan"], part["id"]):
            other = other | {"status": "done" if ok else "failed", "step": step}
        elif other["status"] == "waiting" and lost.intersection(other["needs"]):
            other = other | {"status": "skipped"}
            lost.add(other["id"])
        parts.append(other)
    wanted = (plan.wanted or not ok) and plan.made < MAX_PLANS and scene.parts_left > 0
    return scene.having(Plan(parts, wanted, plan.made))


def _charged(scene: Scene, result: Mapping[str, Any]) -> Scene:
    spent, usage = scene.turn.spent, result["outcome"]["sub"]["report"]["usage"]
    return scene.having(
        replace(
            spent,
            parts=spent.parts + result["parts"],
            side_calls=spent.side_calls + usage["model_calls"],
            input_tokens=spent.input_tokens + usage["input_tokens"],
            output_tokens=spent.output_tokens + usage["output_tokens"],
            cached_tokens=spent.cached_tokens + usage.get("cached_tokens", 0),
        )
    )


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
    if call.get("kind") != "part":
        return call
    return {"id": call["id"], "tool": call["tool"], "args": call["args"], "outcome": _OVER_THE_CEILING}
