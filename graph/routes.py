"""Where the turn goes next. Each router returns the label of an edge."""

from typing import Literal

from ..state.turn import Turn

CallEdge = Literal["needs approval", "run", "delegate"]


def after_begin(turn: Turn) -> Literal["plan", "think"]:
    return "plan" if turn.planning else "think"


def after_reason(turn: Turn) -> CallEdge | Literal["answer", "unusable reply"]:
    if turn.stop or turn.draft:
        return "answer"
    return _next_call(turn) if turn.calls else "unusable reply"


def after_approve(turn: Turn) -> Literal["approved", "refused"]:
    return "refused" if turn.outcome else "approved"


def after_guard(turn: Turn) -> CallEdge | Literal["stop", "plan", "stalled", "go on"]:
    if turn.stop or turn.draft or turn.verified:
        return "stop"
    if turn.calls:
        return _next_call(turn)
    if turn.planning:
        return "plan"
    return "stalled" if turn.branching else "go on"


def after_tot(turn: Turn) -> Literal["stop", "side effect", "go on"]:
    if turn.stop or turn.draft or turn.verified:
        return "stop"
    return "side effect" if turn.calls else "go on"


def after_finish(turn: Turn) -> Literal["done", "falsified"]:
    return "done" if turn.done else "falsified"


def _next_call(turn: Turn) -> CallEdge:
    call = turn.calls[0]
    if call.get("part"):
        return "delegate"
    return "needs approval" if call.get("gated") else "run"
