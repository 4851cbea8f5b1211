"""What a reader needs of the loop's working memory. Nothing else here or on the board knows its layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..loop.phrases import phrase
from ..loop.prompt.model_call import sub_agent_name
from ..state.turn import Turn

__all__ = ["Working", "sub_agent_name", "working_of"]


@dataclass
class Working:
    number: int
    tokens: int
    seconds: float
    doing: str  # in words
    thought: str
    calls: Sequence[Mapping[str, Any]]  # queued: each has a tool and args, and may have retries
    correction: str  # that the model has yet to be told
    # What the report would list: settings, hints, notices, plan, reflections and corrections.
    listed: dict[str, Any]


def working_of(values: Mapping[str, Any]) -> Working:
    turn = Turn.from_record(values.get("react_turn"))
    wishes, language = turn.opening.wishes, turn.opening.language
    shown = {**wishes, "tools": ", ".join(wishes.get("tools", ()))}
    listed = {
        "settings": [phrase(f"wish.{name}", language, value=shown[name]) for name in wishes.get("asked", ())],
        "hints": turn.opening.hints,
        "notices": turn.remarks.notices,
        "corrections": turn.remarks.corrections,
        "plan": turn.plan.parts,
        "reflections": turn.answer.reflections,
    }
    if turn.done:  # its report has all of this
        turn, listed = Turn(turn.id, turn.number), {}
    return Working(
        number=turn.number,
        tokens=turn.spent.input_tokens + turn.spent.output_tokens,
        seconds=turn.spent.seconds,
        doing=_doing(turn),
        thought=turn.queue.thought,
        calls=turn.queue.calls,
        correction="" if turn.remarks.corrections else turn.repair.correction,
        listed={name: items for name, items in listed.items() if items},
    )


def _doing(turn: Turn) -> str:
    match turn.next:
        case "needs approval":
            return "Waiting for approval"
        case "run" | "retry" if turn.queue.calls:
            return f"Running {turn.queue.calls[0]['tool']}"
        case "plan":
            return "Planning" if turn.plan.wanted else "Sub-agents are at work"
        case "answer":
            return "Checking the answer"
        case "stalled":
            return "Trying several moves"
    return "Waiting for the model"
