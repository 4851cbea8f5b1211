"""Settles a turn that got a new message instead of a resume, so that no effect goes unrecorded."""

from dataclasses import replace
from itertools import takewhile

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage

from ...runtime.flow import Flow
from ...runtime.journal import Journal
from ...state.records import ReportRecord
from ...state.turn import Outcome, Turn
from ..scene import Scene, position
from ..stream import new_message_id
from .ledger import recorded, retell, step_of, without_queue
from .parts import ready_parts, sub_agent_turn_id, with_parts_queued
from .running import bounded, key_of

_CUT_OFF = "The sub-agent was cut off. It had done:"


def settled(scene: Scene) -> Flow[tuple[Scene, list[BaseMessage]]]:
    """Also gives the messages in their new order: results follow their calls, and new messages come after."""
    messages, open_ids = list(scene.messages), {call["id"] for call in scene.calls}
    scene = without_queue((yield from _with_what_ran(scene)))
    if not scene.new_messages:
        return scene, messages

    def is_invented(message: BaseMessage) -> bool:
        return isinstance(message, ToolMessage) and message.tool_call_id in open_ids

    task = position(messages, scene.turn.opening.task_id, scene.turn.opening.task_at) or 0
    later = range(task + 1, len(messages))
    end = next(
        (at for at in later if messages[at].type == "human" or is_invented(messages[at])), len(messages)
    )
    moved = [m.model_copy(update={"id": new_message_id()}) for m in messages[end:] if not is_invented(m)]
    removals = [RemoveMessage(id=message.id or "") for message in messages[end:]]
    return scene.adding(*removals, *moved), [*messages[:end], *scene.new_messages, *moved]


def _with_what_ran(scene: Scene) -> Flow[Scene]:
    journal = Journal.of(scene.config)
    if journal and scene.calls and scene.calls[0].get("kind") != "part":
        head, *rest = scene.calls
        found = (
            None if "outcome" in head else (yield from journal.abandoned(key_of(scene, head, scene.next_n)))
        )
        if found:
            head = {**head, "outcome": (yield from bounded(scene, found, scene.next_n))}
            scene = scene.with_calls([head, *rest])
    elif journal:
        scene = yield from _with_sub_agents_work(scene, journal)
    for call in scene.calls:
        outcome = call.get("outcome")
        if outcome and outcome.get("failure") != "not_run":
            step = step_of(scene, call, outcome, scene.next_n)
            scene = recorded(scene, step, outcome, "stop", "a new message ended the turn")
            scene = scene.with_calls([other for other in scene.calls if other is not call])
    return scene


def _with_sub_agents_work(scene: Scene, journal: Journal) -> Flow[Scene]:
    tasks = [] if scene.calls else [part["task"] for part in ready_parts(scene.turn.plan)]
    started = tasks or list(takewhile(lambda call: call.get("kind") == "part", scene.calls))
    outcomes = {}
    for index in range(len(started)):
        if outcome := (yield from _sub_agents_work(scene, journal, index)):
            outcomes[index] = outcome
    if tasks and outcomes:
        scene = with_parts_queued(scene, tasks)
    calls = list(scene.calls)
    for index, outcome in outcomes.items():
        if "outcome" not in calls[index]:
            calls[index] = {**calls[index], "outcome": outcome}
    return scene.with_calls(calls)


def _sub_agents_work(scene: Scene, journal: Journal, index: int) -> Flow[Outcome | None]:
    """From the trail that it left before its last effect. With no trail, it changed nothing."""
    trail = yield from journal.read(f"trail-{sub_agent_turn_id(scene, index)}")
    if trail is None:
        return None
    turn = Turn.from_record(trail["react_turn"])
    sub_agent = yield from _with_what_ran(
        replace(scene, state=trail, turn=turn, new_messages=(), new_steps=())
    )
    text = "\n".join([_CUT_OFF, *retell(sub_agent.steps, 200)])
    report = ReportRecord(
        status="stopped",
        stop_reason="interrupted",
        answer=text,
        evidence=[],
        gaps=[],
        assumptions=[],
        usage={"model_calls": turn.spent.model_calls, "input_tokens": 0, "output_tokens": 0},
    )
    return {"text": text, "failure": "error", "sub": {"steps": list(sub_agent.steps), "report": report}}
