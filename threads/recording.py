"""A thread in one self-contained record: enough to replay it with no model and no tools."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ..rules.secrets.redaction import redact_value
from .archive import Archive, records_namespace, thread_config
from .recorder import model_calls
from .turns import turns_of

RECORDING_FORMAT = 1


class AgentOutline(BaseModel):
    """The arguments of `create_agent` that decide a turn's course."""

    tools: list[dict[str, Any]] = Field(default_factory=list)  # name, description, parameters, effect, polls
    limits: dict[str, Any] = Field(default_factory=dict)
    continued: list[dict[str, Any]] = Field(default_factory=list)  # the limits, each time it went on from one
    verify: str | None = None
    require_evidence: bool = False
    check_evidence: bool | Literal["strict"] = True
    judge: bool = False
    plan: bool = False
    delegate: bool = False


class RecordedReply(BaseModel):
    role: str
    agent: str = ""
    native: bool
    message: dict[str, Any]


class RecordedTurn(BaseModel):
    task: str
    agent: AgentOutline
    replies: list[RecordedReply]
    steps: list[dict[str, Any]]
    report: dict[str, Any] | None = None


class Recording(BaseModel):
    format: int = Field(default=RECORDING_FORMAT, le=RECORDING_FORMAT)
    turns: list[RecordedTurn] = Field(min_length=1)


def save_outline(archive: Archive, thread_id: str, outline: AgentOutline) -> None:
    """Call it just before a new turn begins."""
    latest = archive.checkpointer.get_tuple(thread_config(thread_id))
    working = latest.checkpoint["channel_values"].get("react_turn", {}) if latest else {}
    turn = working.get("number", 0) + 1
    value = {"format": RECORDING_FORMAT, "turn": turn, **redact_value(outline.model_dump())}
    archive.store.put((*records_namespace(thread_id), "agents"), str(turn), value, index=False)


def save_continuation(archive: Archive, thread_id: str, turn: int, limits: dict[str, Any]) -> None:
    """Call it just before a turn goes on from a limit."""
    place = (*records_namespace(thread_id), "agents")
    if item := archive.store.get(place, str(turn)):
        continued = [*item.value.get("continued", ()), limits]
        archive.store.put(place, str(turn), {**item.value, "continued": continued}, index=False)


def outlines_of(archive: Archive, thread_id: str) -> dict[int, AgentOutline]:
    items = archive.items((*records_namespace(thread_id), "agents"))
    return {item.value["turn"]: AgentOutline.model_validate(item.value) for item in items}


def recording_of(archive: Archive, thread_id: str) -> Recording:
    outlines = outlines_of(archive, thread_id)
    replies: dict[int, list[RecordedReply]] = {}
    turn = 0
    for call in model_calls(archive, thread_id):
        turn = turn if call.agent else call.turn  # a sub-agent counts its own turns
        if call.reply:
            reply = RecordedReply(role=call.role, agent=call.agent, native=call.native, message=call.reply)
            replies.setdefault(turn, []).append(reply)
    turns = [
        RecordedTurn(
            task=stored.task,
            agent=outlines.get(stored.number, AgentOutline()),
            replies=replies.get(stored.number, []),
            steps=[dict(step) for step in stored.steps],
            report=dict(stored.report) if stored.report else None,
        )
        for stored in turns_of(archive, thread_id)
    ]
    return Recording(turns=turns)
