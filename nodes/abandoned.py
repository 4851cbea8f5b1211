"""Settles a turn that got a new message instead of a resume, so that no effect goes unrecorded."""

from itertools import takewhile

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage, ToolMessage

from ..runtime.flow import Flow
from ..runtime.journal import Journal
from ..state.records import ReportRecord
from ..state.turn import Outcome
from .act import bounded, key_of
from .ledger import drop_queue, new_message_id, record, retell
from .observe import observed
from .parts import announce_parts, sub_agent_turn_id
from .plan import ready_parts
from .run import Run

_CUT_OFF = "The sub-agent was cut off. It had done:"


def settle_abandoned(run: Run) -> Flow[list[BaseMessage]]:
    """Gives the messages in their new order: results follow their calls, and new messages come after."""
    messages, open_ids = list(run.messages), {call["id"] for call in run.turn.calls}
    yield from _record_what_ran(run)
    drop_queue(run)
    if not run.new_messages:
        return messages

    def is_invented(message: BaseMessage) -> bool:
        return isinstance(message, ToolMessage) and message.tool_call_id in open_ids

    later = range(run.turn.first_message + 1, len(messages))
    end = next(
        (i for i in later if isinstance(messages[i], HumanMessage) or is_invented(messages[i])), len(messages)
    )
    moved = [m.model_copy(update={"id": new_message_id()}) for m in messages[end:] if not is_invented(m)]
    settled = [*messages[:end], *run.new_messages, *moved]
    run.new_messages += [*(RemoveMessage(id=message.id or "") for message in messages[end:]), *moved]
    return settled


def _record_what_ran(run: Run) -> Flow[None]:
    turn, journal = run.turn, Journal.of(run.config)
    if turn.calls and not turn.calls[0].get("part"):
        call, outcome = turn.calls[0], turn.outcome
        if outcome is None and journal and not call.get("gated"):
            outcome = yield from journal.abandoned(key_of(run, call, run.next_n))
        outcomes = [outcome and (yield from bounded(run, outcome, run.next_n))]
    elif journal:
        tasks = [] if turn.calls else [part["task"] for part in ready_parts(run)]
        outcomes = []
        for index, _ in enumerate(tasks or list(takewhile(lambda call: call.get("part"), turn.calls))):
            outcomes.append((yield from _sub_agents_work(run, journal, index)))
        if tasks and any(outcomes):
            announce_parts(run, tasks)
    else:
        return
    ran = [(call, outcome) for call, outcome in zip(turn.calls, outcomes, strict=False) if outcome]
    for call, outcome in ran:
        step = observed(run, call, outcome, "part" if call.get("part") else "action")
        record(run, step, outcome, "stop", "a new message ended the turn")
        turn.calls = [other for other in turn.calls if other is not call]


def _sub_agents_work(run: Run, journal: Journal, index: int) -> Flow[Outcome | None]:
    """From the trail that it left before its last effect. With no trail, it changed nothing."""
    trail = yield from journal.read(f"trail-{sub_agent_turn_id(run, index)}")
    if trail is None:
        return None
    sub_agent = Run(run.setup, trail, run.config)
    yield from _record_what_ran(sub_agent)
    text = "\n".join([_CUT_OFF, *retell(sub_agent.steps, 200)])
    report = ReportRecord(
        status="stopped",
        stop_reason="interrupted",
        answer=text,
        evidence=[],
        gaps=[],
        assumptions=[],
        usage={"model_calls": sub_agent.turn.model_calls, "input_tokens": 0, "output_tokens": 0},
    )
    return {"text": text, "failure": "error", "sub": {"steps": list(sub_agent.steps), "report": report}}
