"""Reason asks the model, and sorts its reply into calls, an answer, or something to correct."""

import json

from langchain_core.messages import AIMessage

from ..models.types import Call
from ..rules.secrets.redaction import redact_value
from ..runtime.flow import Flow
from ..state.turn import Draft
from .asking import Asked, ask
from .ledger import new_message_id
from .offer import asking_for, problem_with, queue
from .run import Run, Stop
from .streaming import withdraw

_CHANGE_STRATEGY = (
    "The last rounds made no progress. Change strategy: use a different tool or different arguments, "
    "or answer with what you know and say what is missing."
)


def reason(run: Run) -> Flow[None]:
    turn = run.turn
    notes = [_CHANGE_STRATEGY] if turn.stalls >= run.limits.stall_escalate else []
    if turn.lead:
        notes.append(turn.lead)
    if turn.correction:
        notes.append(f"Your last reply could not be used. {turn.correction}")
    asked = yield from ask(run, "act", notes)
    turn.thought, turn.lead = asked.reply.thought, ""
    try:
        problem = _take_calls(run, asked) if wants_action(run, asked) else take_answer(run, asked)
    except Stop:
        withdraw(run.config, asked.shown_id)
        raise
    turn.correction, turn.bad_replies = (problem, turn.bad_replies + 1) if problem else ("", 0)
    if problem:
        withdraw(run.config, asked.shown_id)


def wants_action(run: Run, asked: Asked) -> bool:
    return any(not _is_response(run, call) for call in asked.reply.calls)


def take_answer(run: Run, asked: Asked) -> str | None:
    """Make the reply the turn's draft, or say why it cannot be."""
    reply, formats = asked.reply, run.setup.response_format
    draft = Draft(text=(reply.answer or "").strip())
    if formats and reply.calls:
        if problem := problem_with(run, reply.calls[0]):
            return problem
        args = redact_value(reply.calls[0].args, personal=run.setup.redact_personal)
        draft = Draft(
            text=json.dumps(args, ensure_ascii=False), structured={"name": reply.calls[0].tool, "args": args}
        )
    elif not draft["text"]:
        return reply.problem or "It was empty. Give one action, or the answer."
    elif formats:
        if not (structured := formats.from_text(draft["text"])):
            return f"Give the answer by calling {' or '.join(formats.specs)}."
        draft["structured"] = structured
    can_insist = run.turn.bad_replies + 1 < run.limits.max_bad_replies and not run.exhausted(model_calls=2)
    if run.needs_tool and run.tools and can_insist:
        return "An answer needs evidence: use a tool first."
    if shown_id := _reusable_id(
        run, asked, unchanged=not reply.calls and asked.shown_text.strip() == draft["text"]
    ):
        draft["id"] = shown_id
    draft["extras"] = asked.message.model_dump(
        include={"additional_kwargs", "response_metadata", "usage_metadata"}
    )
    draft["extras"]["additional_kwargs"].pop("tool_calls", None)
    run.turn.draft = draft
    return None


def _take_calls(run: Run, asked: Asked) -> str | None:
    # An answer given beside other calls was written before their results were known.
    calls = queue(run, [call for call in asked.reply.calls if not _is_response(run, call)])
    if all("settled" in call for call in calls):
        run.turn.turned_down = " ".join(dict.fromkeys(call["settled"]["text"] for call in calls))
        return run.turn.turned_down
    if run.actions_left <= 0:
        raise Stop("max_steps", f"max_steps = {run.limits.max_steps}")
    message = asked.message
    native = bool(message.tool_calls or message.invalid_tool_calls)
    changes = {
        "id": _reusable_id(run, asked, unchanged=native) or new_message_id(),
        "name": run.setup.name,
        "content": message.content if native and asked.reply.thought in message.text else asked.reply.thought,
    }
    if native and not message.text:  # the thought came in a reasoning field, which is replayed as it is
        changes["content"] = message.content
    run.new_messages.append(
        asking_for(calls, AIMessage.model_construct(**{**vars(message), **changes, "type": "ai"}))
    )
    run.turn.calls, run.turn.turned_down = calls, ""
    run.turn.round = run.next_n if len(calls) > 1 else 0
    return None


def _reusable_id(run: Run, asked: Asked, *, unchanged: bool) -> str | None:
    """The stored message takes the place of the streamed one, unless they differ or the id is taken."""
    if asked.shown_id in run.tally.message_ids:
        return None
    if not unchanged:
        withdraw(run.config, asked.shown_id)
    return asked.shown_id if unchanged else None


def _is_response(run: Run, call: Call) -> bool:
    return run.setup.response_format is not None and call.tool in run.setup.response_format.specs
