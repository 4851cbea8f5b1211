"""Ends a turn: the report for the app, and the one message for its user."""

from typing import Any

from langchain_core.messages import RemoveMessage

from ...rules.note_lines import without_note_lines
from ...state.records import ReportRecord, Status, Usage
from ...state.schema import Update
from ...state.turn import Answer, Queue, Repair, Verdict
from ..calls.queue import with_aside
from ..log import log_report
from ..scene import Scene
from ..stream import new_message_id, show, withdraw
from .draft import message_of

_FOR_CHAT_CLIENTS = ("status", "stop_reason", "evidence", "gaps", "assumptions")


def delivered(scene: Scene, verdict: Verdict, status: Status, *, as_message: bool = True) -> Update:
    draft, formats = verdict["draft"], scene.setup.response_format
    undone = [part["task"] for part in scene.turn.plan.parts if part["status"] in ("waiting", "skipped")]
    gaps = [*verdict["gaps"], *(scene.say("part.undone", task=task) for task in undone)]
    update, structured = Update(), draft.get("structured")
    if formats and structured:
        update["structured_response"] = formats.build(**structured)
    elif formats and structured is None:
        update["structured_response"] = None
        gaps.append(scene.say("no_structure"))
        status = "stopped" if status == "stopped" else "unbacked"
    text = draft["text"]
    if structured is None and not draft.get("direct"):
        setup = scene.setup
        asked_for = not setup.system if setup.guidance is None else "Missing:" in setup.guidance
        text = without_note_lines(text, asked_for=asked_for)
    report = update["report"] = _report(scene, verdict, status, text, gaps)
    if as_message and (not draft.get("direct") or scene.steps[-1].get("kind") == "verify"):
        scene = _with_message(scene, verdict, report)
    log_report(scene.config, report)
    kept = Answer(reflections=scene.turn.answer.reflections)
    return scene.having(kept, Queue(), Repair()).then("done").update() | update


def settings_in_force(scene: Scene) -> list[str]:
    """What the request set, as it took effect."""
    values = {
        "max_steps": scene.limits.max_steps,
        "tools": ", ".join(scene.tools),
        "max_retries": scene.limits.max_retries,
        **dict.fromkeys(("language", "stop_on_error", "require_evidence")),
    }
    asked = scene.wish("asked") or ()
    return [scene.say(f"wish.{name}", value=value) for name, value in values.items() if name in asked]


def _with_message(scene: Scene, verdict: Verdict, report: ReportRecord) -> Scene:
    draft = verdict["draft"]
    message = message_of(scene, draft, report["answer"])
    message.response_metadata["report"] = {key: report.get(key) for key in _FOR_CHAT_CLIENTS}
    is_stored = scene.setup.middleware.sees_replies and "id" in draft
    if is_stored and scene.new_messages:  # a check has been recorded since, and the answer comes last
        withdraw(scene.config, message.id)
        scene = scene.adding(RemoveMessage(id=draft["id"]))
        message.id = new_message_id()
    if message.id != draft.get("id"):
        show(scene.config, message)
    return with_aside(scene, message.id, draft.get("aside", "")).adding(message)


def _report(scene: Scene, verdict: Verdict, status: Status, answer: str, gaps: list[str]) -> ReportRecord:
    turn, spent, most = scene.turn, scene.turn.spent, scene.limits.max_steps
    usage = Usage(
        model_calls=spent.model_calls + spent.side_calls,
        input_tokens=spent.input_tokens,
        output_tokens=spent.output_tokens,
    )
    if spent.cached_tokens:
        usage["cached_tokens"] = spent.cached_tokens
    report: Any = ReportRecord(
        status=status,
        stop_reason=turn.stop.reason or "answered",
        answer=answer,
        evidence=verdict["evidence"],
        claims=verdict.get("claims", []),
        gaps=list(dict.fromkeys(gaps)),
        assumptions=verdict["assumptions"],
        usage=usage,
        turn=turn.number,
        language=turn.opening.language,
        seconds=round(scene.seconds, 3),
        max_steps=most and most + turn.continued.actions,
    )
    optional = {
        "settings": settings_in_force(scene),
        "notices": turn.remarks.notices,
        "corrections": turn.remarks.corrections,
        "reflections": turn.answer.reflections,
        "plan": turn.plan.parts,
        "hints": turn.opening.hints,
    }
    return report | {key: list(value) for key, value in optional.items() if value}  # type: ignore[no-any-return]
