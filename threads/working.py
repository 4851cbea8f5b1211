"""What a reader needs of the loop's working memory. Nothing else here or on the board knows its layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..nodes.calling import sub_agent_name
from ..nodes.phrases import phrase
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
    wishes = turn.wishes or {}
    shown = {**wishes, "tools": ", ".join(wishes.get("tools", ()))}
    listed = {
        "settings": [phrase(f"wish.{n}", turn.language, value=shown[n]) for n in wishes.get("asked", ())],
        "hints": turn.hints,
        "notices": turn.notices,
        "plan": turn.plan,
        "reflections": turn.reflections,
    }
    return Working(
        number=turn.number,
        tokens=turn.input_tokens + turn.output_tokens,
        seconds=turn.seconds,
        doing=_doing(turn),
        thought=turn.thought,
        calls=turn.calls,
        correction=turn.correction,
        listed={name: items for name, items in listed.items() if items},
    )


def _doing(turn: Turn) -> str:
    if turn.calls and turn.calls[0].get("gated"):
        return "Waiting for approval"
    if turn.calls and not turn.calls[0].get("part"):
        return f"Running {turn.calls[0]['tool']}"
    if turn.wants_plan:
        return "Planning"
    if turn.calls or turn.planning:
        return "Sub-agents are at work"
    if turn.draft:
        return "Checking the answer"
    return "Trying several moves" if turn.branching else "Waiting for the model"
