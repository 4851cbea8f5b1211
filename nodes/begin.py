"""Begin opens a turn, and settles whatever the last one left open. Or it lets a stopped turn go on."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage

from ..compat import runtime_of, server_run_of
from ..loop.calls.abandoned import settled
from ..loop.prompt.attachments import with_attachments_recorded
from ..loop.scene import Scene, position
from ..rules.request.language import detect_language
from ..rules.request.settings import is_small_talk, read_request
from ..runtime.flow import Flow
from ..runtime.journal import Journal
from ..state.context import Context
from ..state.errors import SettingsError
from ..state.schema import Update, can_continue
from ..state.turn import Continued, Fold, Opening, Plan, Stop, Turn


def begin(scene: Scene) -> Flow[Update]:
    previous, messages = scene.turn, list(scene.messages)
    if not messages:
        raise SettingsError('There is no task. Pass one as {"messages": "..."}.')
    if can_continue(scene.state):
        return _going_on(scene)
    if scene.calls or (previous.plan.is_open and not previous.done):
        scene, messages = yield from settled(scene)
    earlier_task = position(messages, previous.opening.task_id, previous.opening.task_at)
    for at in range(earlier_task or 0, len(messages)):
        if (clean := _without_secrets(scene, messages[at])) is not messages[at]:
            scene, messages[at] = scene.adding(clean), clean
    task_at = next((at for at in reversed(range(len(messages))) if messages[at].type == "human"), 0)
    task = str(messages[task_at].text)
    # A sub-agent's task was written by a model, so its id and settings come from its parent alone.
    wishes = previous.opening.wishes if scene.setup.depth else _wishes(scene, task)
    opening = Opening(
        task_id=messages[task_at].id or "",
        task_at=task_at,
        first_step=len(scene.ledger),
        language=wishes.get("language") or detect_language(task),
        today=date.today().isoformat(),
        wishes=wishes,
        doubts=previous.opening.doubts,
        after_break=bool(previous.number) and not previous.done and earlier_task == task_at - 1,
    )
    plan = Plan(wanted=scene.setup.plan and not is_small_talk(task))
    turn = Turn(
        id=previous.id if scene.setup.depth else _turn_id(scene),
        number=max(previous.number, scene.ledger[-1]["turn"] if scene.ledger else 0) + 1,
        next="plan" if plan.wanted else "think",
        opening=opening,
        fold=_carried_over(previous.fold, messages),
        plan=plan,
    )
    scene = yield from with_attachments_recorded(replace(scene, turn=turn), messages[task_at])
    update = scene.update()
    return update | {"report": None} if scene.state.get("report") else update


def _going_on(scene: Scene) -> Update:
    """The same turn with its limits afresh. Its closing words go, as they are no longer its last."""
    scene.check_intact()
    used = Continued(scene.actions, scene.turn.spent.seconds, scene.turn.spent.model_calls, scene.tokens)
    closing = scene.messages[-1]
    scene = scene.having(used, Stop()).adding(RemoveMessage(id=closing.id or ""))
    return scene.then("plan" if scene.turn.plan.is_open else "think").update() | {"report": None}


def _carried_over(fold: Fold, messages: Sequence[BaseMessage]) -> Fold:
    """Old asides matter only to a provider that binds its reasoning to the text before it."""
    if fold.asides and all(isinstance(message.content, str) for message in messages if message.type == "ai"):
        fold = replace(fold, asides={})
    if fold.last_id and position(messages, fold.last_id, fold.last_at) is None:
        return Fold(asides=fold.asides)
    return fold


def _without_secrets(scene: Scene, message: BaseMessage) -> BaseMessage:
    """What a user calls a password may be the subject of the question, so a label alone hides nothing."""
    if message.type != "human":
        return message
    known = scene.secrets
    known.note_literals(message.text)
    content = known.redact_value(message.content) if known.personal else known.hide(message.content)
    return message if content == message.content else message.model_copy(update={"content": content})


def _turn_id(scene: Scene) -> str:
    """A server may start a run again from its input. The journal must then see the same turn."""
    server_run = server_run_of(scene.config)
    # One run can hold many turns of an agent that is nested in another graph.
    is_nested = "|" in scene.config.get("configurable", {}).get("checkpoint_ns", "")
    if is_nested or not (server_run and Journal.of(scene.config)):
        return secrets.token_hex(8)
    return hashlib.sha256(f"{server_run} {scene.thread_id} {scene.turn.id}".encode()).hexdigest()[:16]


def _wishes(scene: Scene, task: str) -> dict[str, Any]:
    """What the request asks for, where the app lets it ask, tightened by the run's context."""
    wishes = _asked_for(scene, task) if scene.setup.request_settings else {}
    context = runtime_of(scene.config).context
    if isinstance(context, Mapping):
        context = Context.found_in(context)
    if not isinstance(context, Context):
        return wishes
    if context.max_steps:
        allowed = wishes.get("max_steps") or scene.setup.limits.max_steps or context.max_steps
        wishes["max_steps"] = min(context.max_steps, allowed)
    if context.tools is not None:
        wishes["tools"] = [name for name in wishes.get("tools", context.tools) if name in context.tools]
    flags = context.model_dump(include={"read_only", "require_evidence", "language"})
    return {name: value for name, value in flags.items() if value} | wishes


def _asked_for(scene: Scene, task: str) -> dict[str, Any]:
    asked = asdict(read_request(task, list(scene.setup.toolset.declared)))
    wishes = {name: value for name, value in asked.items() if value is not None and value is not False}
    if "tools" in wishes:
        wishes["tools"] = list(wishes["tools"])
    return {**wishes, "asked": list(wishes)} if wishes else {}
