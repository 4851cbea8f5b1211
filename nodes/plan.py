"""Plan breaks a task into parts, and says which are ready to run."""

from dataclasses import asdict
from typing import Any

from ..rules.excerpt import excerpt, one_line
from ..rules.plan import PlanError, order_parts, read_plan
from ..runtime.flow import Flow
from .calling import consult
from .ledger import retell
from .run import Run

MAX_PLANS = 2  # the first, and one more after a part fails
_ATTEMPTS = 2
_PLAN = """\
Break the task into at most {most} parts, as few as will do. Each is given to an agent that sees only \
that part and the results of the parts it needs. Its tools: {tools}.
Reply with JSON only, in the order the user wrote things:
{{"parts": [{{"id": "a", "task": "...", "needs": [], "risky": false, "cost": 1}}]}}
needs: ids of parts that must finish first. risky: it tests an assumption that could sink the whole task. \
cost: 1 (cheap) to 5."""


def outline(run: Run) -> Flow[None]:
    turn = run.turn
    if not turn.wants_plan:
        return
    turn.wants_plan, turn.plans_made = False, turn.plans_made + 1
    instructions = _PLAN.format(most=run.parts_left, tools=", ".join(run.tools) or "none")
    material, problem = _situation(run), ""
    for _ in range(_ATTEMPTS):
        text = yield from consult(run, run.setup.model, "plan", instructions, material + problem)
        try:
            parts = order_parts(read_plan(text))
            if len(parts) > run.parts_left:
                raise PlanError(f"The plan has {len(parts)} parts, and at most {run.parts_left} are allowed.")
        except PlanError as error:
            problem = f"\n\nYour last plan was rejected. {error}"
            continue
        if len(parts) == 1 and not turn.plan:
            return  # the loop does a single part itself
        kept = [part for part in turn.plan if part["status"] in ("done", "failed")]
        new = [{**asdict(part), "needs": list(part.needs), "status": "waiting"} for part in parts]
        turn.plan = [*kept, *({**part, "plan": turn.plans_made} for part in new)]
        return
    run.notify(run.say("notice.no_plan", detail=one_line(problem, 300)))


def ready_parts(run: Run) -> list[dict[str, Any]]:
    """The next wave. A risky part runs before the rest, since it could make them pointless."""
    done = {_name(part) for part in run.turn.plan if part["status"] == "done"}
    ready = [
        part
        for part in run.turn.plan
        if part["status"] == "waiting" and all((part["plan"], need) in done for need in part["needs"])
    ]
    return [part for part in ready if part["risky"]] or ready


def briefing(run: Run, part: dict[str, Any]) -> str:
    """What a part's sub-agent is told beside its task."""
    needed = [
        run.steps[other["step"] - 1]["observation"]
        for other in run.turn.plan
        if other["status"] == "done" and (other["plan"] < part["plan"] or other["id"] in part["needs"])
    ]
    return "\n\n".join(excerpt(result, 2000) for result in needed)


def settle_part(run: Run, part: dict[str, Any], *, ok: bool) -> None:
    turn = run.turn
    settled = {**part, "status": "done" if ok else "failed", "step": run.next_n}
    plan = [settled if _name(other) == _name(part) else other for other in turn.plan]
    lost = set() if ok else {part["id"]}
    for index, other in enumerate(plan):  # dependencies come first, so one pass finds them all
        if other["status"] == "waiting" and lost.intersection(other["needs"]):
            plan[index] = {**other, "status": "skipped"}
            lost.add(other["id"])
    turn.plan = plan
    turn.wants_plan = (turn.wants_plan or not ok) and turn.plans_made < MAX_PLANS and run.parts_left > 0


def _situation(run: Run) -> str:
    earlier = [
        f"{m.type}: {one_line(m.text, 300)}"
        for m in run.messages[: run.turn.first_message]
        if m.type != "tool"
    ]
    lines = [*earlier[-4:], f"Task: {run.task}"]
    if run.turn.plan:
        lines += [
            "A part failed. Plan only what is still to do, another way. So far:",
            *retell(run.steps, 300),
        ]
    return "\n".join(lines)


def _name(part: dict[str, Any]) -> tuple[int, str]:
    return part["plan"], part["id"]
