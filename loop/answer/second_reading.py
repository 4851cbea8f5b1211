"""Has a small model read the same text again in another way. It seldom makes the same mistake twice."""

from contextlib import suppress

from ...models.protocols.guided.reading import is_worth_a_second_reading
from ...rules.agreement import agree, numbers_in
from ...rules.excerpt import one_line
from ...runtime.flow import Flow
from ...state.errors import ModelError
from ...state.turn import Stop
from ...tools.base import ToolFailure
from ...tools.calculator import calculate
from ..prompt.ask import ask
from ..scene import Scene


def objection(scene: Scene, answer: str) -> Flow[tuple[Scene, str]]:
    """What the second reading gave instead, if it differs. A reading that fails objects to nothing."""
    if not is_worth_a_second_reading(scene.steps) or scene.setup.middleware.watches_the_model:
        return scene, ""
    try:
        scene, asked = yield from ask(scene, "check")
    except ModelError:
        return scene, ""
    if isinstance(asked, Stop):
        return scene, ""
    second = asked.reply.answer or ""
    if _is_a_sum_in_its_head(scene, second):
        return scene, ""
    for call in asked.reply.calls:
        with suppress(ToolFailure, KeyError):
            second = calculate(call.args["expression"])
    if not second or _agree(scene, answer, second):
        return scene, ""
    return scene, one_line(second, 200)


def standing_objection(scene: Scene, answer: str) -> str:
    """What the second reading gave, unless the answer has come round to it. Such a text is hard to read."""
    seconds = [first.get("second_reading", "") for first in scene.turn.answer.reflections[:1]]
    return next((second for second in seconds if second and not _agree(scene, answer, second)), "")


def _is_a_sum_in_its_head(scene: Scene, second: str) -> bool:
    """Beside the calculator's result, that counts for nothing."""
    seen = numbers_in("\n".join([scene.task, *(step["observation"] for step in scene.steps)]))
    has_calculated = any(step["action"]["tool"] == "calculator" for step in scene.steps)
    return has_calculated and not numbers_in(second) <= seen


def _agree(scene: Scene, one: str, other: str) -> bool:
    return agree(one, other, scene.task, "\n".join(step["observation"] for step in scene.steps))
