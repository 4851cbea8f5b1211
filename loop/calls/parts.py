"""The parts of a plan, as calls that go to sub-agents."""

from collections.abc import Sequence
from typing import Any

from ...state.turn import Plan, Queue, QueuedCall
from ..prompt.offer import DELEGATE
from ..scene import Scene
from .ledger import announced, new_call_id


def ready_parts(plan: Plan) -> list[dict[str, Any]]:
    """The next wave. A risky part runs before the rest, since it could make them pointless."""
    done = {(part["plan"], part["id"]) for part in plan.parts if part["status"] == "done"}
    ready = [
        part
        for part in plan.parts
        if part["status"] == "waiting" and all((part["plan"], need) in done for need in part["needs"])
    ]
    return [part for part in ready if part["risky"]] or ready


def with_parts_queued(scene: Scene, tasks: Sequence[str]) -> Scene:
    """Planned parts are mirrored as the `delegate` calls that they amount to."""
    calls = [
        QueuedCall(id=new_call_id(), tool=DELEGATE.name, args={"tasks": [task]}, kind="part")
        for task in tasks
    ]
    return announced(scene.having(Queue(calls, "Run the next parts of the plan.", scene.next_n)), calls)


def sub_agent_turn_id(scene: Scene, index: int) -> str:
    return f"{scene.turn.id}-{scene.next_n + index}"
