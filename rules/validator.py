"""Audits a trajectory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..state.records import Step


@dataclass(frozen=True)
class Check:
    id: str
    level: Literal["PASS", "WARN", "FAIL"]
    step: int | None
    message: str
    repairable: bool = False


def validate(trajectory: Mapping[str, Any], *, max_steps: int | None = None) -> list[Check]:
    over = len(trajectory["steps"]) > (max_steps or 10)
    return [Check("step_limit", "FAIL" if over else "PASS", None, f"{len(trajectory['steps'])} steps.")]


def audit(task: str, steps: Sequence[Step], answer: str, *, max_steps: int) -> list[Check]:
    actions = [step for step in steps if step.get("kind", "action") == "action"]
    return [check for check in validate({"steps": actions}, max_steps=max_steps) if check.level == "FAIL"]


def to_trajectory(task: str, steps: Sequence[Step], answer: str, *, max_steps: int) -> dict[str, Any]:
    rows = [
        {
            "thought": s["thought"],
            "action": str(s["action"]),
            "observation": s["observation"],
            "next": s["next"],
        }
        for s in steps
    ]
    return {"version": 1, "task": task, "steps": rows, "finish": answer, "max_steps": max_steps}
