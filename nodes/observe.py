"""Observe reads an outcome: is it new, and does it try to give orders?"""

from typing import Any

from ..rules.framing import reads_like_instructions
from ..rules.progress.stalls import marks_of, stall_reason
from ..state.records import Step, StepKind
from ..state.turn import Outcome, QueuedCall
from .ledger import step_of
from .run import Run


def observe(run: Run) -> dict[str, Any]:
    if not (run.turn.calls and run.turn.outcome):
        return {"react_facts": {}}
    return {"react_facts": _facts(run, step_of(run, run.turn.calls[0], run.turn.outcome))}


def observed(run: Run, call: QueuedCall, outcome: Outcome, kind: StepKind = "action") -> Step:
    """A step with its facts, for outcomes that do not pass through this node."""
    step: Any = step_of(run, call, outcome, kind)
    step.update(_facts(run, step))
    return step  # type: ignore[no-any-return]


def _facts(run: Run, step: Step) -> dict[str, Any]:
    step["marks"] = marks_of(step)
    facts = {
        "marks": step["marks"],
        "stall": stall_reason(step, run.steps, run.task),
        "suspicious": reads_like_instructions(step["observation"]),
    }
    return {name: value for name, value in facts.items() if value}
