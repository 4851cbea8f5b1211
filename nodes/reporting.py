"""Ends a turn: the report, and the one message that holds the answer."""

from typing import Any

from langchain_core.messages import AIMessage

from ..state.records import ReportRecord, Status
from ..state.turn import Turn, Verdict
from .ledger import new_message_id
from .log import log_report
from .run import Run

_FOR_CHAT_CLIENTS = ("status", "stop_reason", "evidence", "gaps", "assumptions")


def deliver(run: Run, verdict: Verdict, status: Status) -> None:
    turn, draft = run.turn, verdict["draft"]
    gaps = [*verdict["gaps"], *(run.say("part.undone", task=p["task"]) for p in turn.plan if _undone(p))]
    if formats := run.setup.response_format:
        structured = draft.get("structured")
        run.other_updates["structured_response"] = structured and formats.build(**structured)
        if not structured:
            gaps.append(run.say("no_structure"))
            status = "stopped" if status == "stopped" else "unbacked"
    report = _report(run, verdict, status, gaps)
    run.other_updates["report"] = report
    if not draft.get("direct") or run.steps[-1].get("kind") == "verify":
        extras = dict(draft.get("extras", {}))
        summary = {key: report.get(key) for key in _FOR_CHAT_CLIENTS}
        extras["response_metadata"] = {**extras.get("response_metadata", {}), "report": summary}
        message_id = draft.get("id") or new_message_id()
        run.new_messages.append(AIMessage(draft["text"], id=message_id, name=run.setup.name, **extras))
    log_report(run.config, report)
    kept = ("id", "number", "first_message", "first_step", "fold", "fold_id", "summary", "parts")
    run.turn = Turn(**{name: getattr(turn, name) for name in kept}, done=True)


def _report(run: Run, verdict: Verdict, status: Status, gaps: list[str]) -> ReportRecord:
    turn = run.turn
    report: Any = ReportRecord(
        status=status,
        stop_reason=turn.stop or "answered",
        answer=verdict["draft"]["text"],
        evidence=verdict["evidence"],
        gaps=list(dict.fromkeys(gaps)),
        assumptions=verdict["assumptions"],
        usage={
            "model_calls": turn.model_calls + turn.side_calls,
            "input_tokens": turn.input_tokens,
            "output_tokens": turn.output_tokens,
        },
        turn=turn.number,
        language=turn.language,
        seconds=round(run.seconds, 3),
        max_steps=run.limits.max_steps,
    )
    optional = {
        "settings": settings_in_force(run),
        "notices": turn.notices,
        "reflections": turn.reflections,
        "plan": turn.plan,
        "hints": turn.hints,
    }
    return report | {key: list(value) for key, value in optional.items() if value}  # type: ignore[no-any-return]


def settings_in_force(run: Run) -> list[str]:
    """What the request set, as it took effect."""
    values = {
        "max_steps": run.limits.max_steps,
        "tools": ", ".join(run.tools),
        "max_retries": run.limits.max_retries,
        **dict.fromkeys(("language", "stop_on_error", "require_evidence")),
    }
    asked = run.wish("asked") or ()
    return [run.say(f"wish.{name}", value=value) for name, value in values.items() if name in asked]


def _undone(part: dict[str, Any]) -> bool:
    return part["status"] in ("waiting", "skipped")
