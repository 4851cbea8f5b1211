"""Begin opens a turn, and settles whatever the last one left open."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from ..compat import runtime_of, server_run_of
from ..rules.request.language import detect_language
from ..rules.request.settings import is_small_talk, read_request
from ..rules.secrets.redaction import redact
from ..runtime.flow import Flow
from ..runtime.journal import Journal
from ..state.context import Context
from ..state.errors import SettingsError
from ..state.turn import Turn
from .abandoned import settle_abandoned
from .run import Run


def begin(run: Run) -> Flow[None]:
    previous, messages = run.turn, list(run.messages)
    if not messages:
        raise SettingsError('There is no task. Pass one as {"messages": "..."}.')
    if previous.calls or previous.planning:
        messages = yield from settle_abandoned(run)
    first = next((i for i in reversed(range(len(messages))) if isinstance(messages[i], HumanMessage)), 0)
    task = messages[first].text
    if run.setup.redact_personal:
        run.new_messages += _without_personal_data(messages)
    # A sub-agent's task was written by a model, so its id and settings come from its parent alone.
    wishes = dict(previous.wishes or {}) if run.setup.depth else _wishes(run, task)
    run.turn = Turn(
        id=previous.id if run.setup.depth else _turn_id(run),
        number=max(previous.number, run.ledger[-1]["turn"] if run.ledger else 0) + 1,
        first_message=first,
        first_step=len(run.ledger),
        language=wishes.get("language") or detect_language(task),
        wishes=wishes,
        after_break=bool(previous.number) and not previous.done and first == previous.first_message + 1,
        doubts=previous.doubts,
        wants_plan=run.setup.plan and not is_small_talk(task),
    )
    if 0 < previous.fold <= first and messages[previous.fold - 1].id == previous.fold_id:
        run.turn.fold, run.turn.fold_id, run.turn.summary = previous.fold, previous.fold_id, previous.summary
    if run.state.get("report"):
        run.other_updates["report"] = None


def _turn_id(run: Run) -> str:
    """A server may start a run again from its input. The journal must then see the same turn."""
    where, server_run = run.config.get("configurable", {}), server_run_of(run.config)
    nested = "|" in where.get("checkpoint_ns", "")  # one run can hold many such turns
    if nested or not (server_run and Journal.of(run.config)):
        return secrets.token_hex(8)
    return hashlib.sha256(f"{server_run} {where.get('thread_id')} {run.turn.id}".encode()).hexdigest()[:16]


def _wishes(run: Run, task: str) -> dict[str, Any]:
    """What the request asks for, tightened by the run's context."""
    asked = asdict(read_request(task, list(run.setup.toolset.declared)))
    wishes = {name: value for name, value in asked.items() if value is not None and value is not False}
    if wishes:
        wishes["asked"] = list(wishes)
    if "tools" in wishes:
        wishes["tools"] = list(wishes["tools"])
    context = runtime_of(run.config).context
    if isinstance(context, Mapping):
        context = Context.found_in(context)
    if not isinstance(context, Context):
        return wishes
    if context.max_steps:
        wishes["max_steps"] = min(context.max_steps, wishes.get("max_steps", run.setup.limits.max_steps))
    if context.tools is not None:
        wishes["tools"] = [name for name in wishes.get("tools", context.tools) if name in context.tools]
    flags: Mapping[str, Any] = context.model_dump(include={"read_only", "require_evidence", "language"})
    return {name: value for name, value in flags.items() if value} | wishes


def _without_personal_data(messages: list[BaseMessage]) -> list[BaseMessage]:
    return [
        message.model_copy(update={"content": clean})
        for message in messages
        if isinstance(message, HumanMessage)
        and (clean := redact(message.text, personal=True)) != message.text
    ]
