"""Observe turns outcomes into steps, and works out whether each brought anything new."""

from ..loop.calls.ledger import step_of
from ..loop.scene import Scene
from ..rules.progress.stalls import marks_of, stall_reason
from ..state.records import Step
from ..state.schema import Update


def observe(scene: Scene) -> Update:
    steps: list[Step] = []
    earlier, room = list(scene.steps), max(scene.actions_left, 1)
    for call in scene.calls:
        room -= call.get("kind") != "part"
        if "outcome" not in call or room < 0:
            break
        step = step_of(scene, call, call["outcome"], scene.next_n + len(steps))
        step["marks"] = marks_of(step)
        if stall := stall_reason(step, earlier, scene.task):
            step["stall"] = stall
        steps.append(step)
        earlier.append(step)
        if "update" in call["outcome"]:  # two changes to one field of the app's state would collide
            break
    # The turn holds the texts already. Writing them, or it, would store each twice more.
    return Update(react_observed=[{**step, "observation": ""} for step in steps])
