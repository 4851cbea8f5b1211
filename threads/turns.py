"""A stored thread, turn by turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import HumanMessage

from ..rules.secrets.redaction import redact
from ..state.records import ReportRecord, Step
from .archive import Archive, ThreadSummary


@dataclass
class StoredTurn:
    number: int
    task: str
    steps: list[Step] = field(default_factory=list)
    report: ReportRecord | None = None  # None until the turn has finished


def turns_of(archive: Archive, thread_id: str) -> list[StoredTurn]:
    return turns_in(archive.get(thread_id), archive.values(thread_id))


def turns_in(summary: ThreadSummary, values: Mapping[str, Any]) -> list[StoredTurn]:
    # The command line sends one message to a turn.
    tasks = [message.text for message in values["messages"] if isinstance(message, HumanMessage)]
    turns = {number: StoredTurn(number, redact(task)) for number, task in enumerate(tasks, 1)}
    for step in values["steps"]:
        turns.setdefault(step["turn"], StoredTurn(step["turn"], "")).steps.append(step)
    for report in filter(None, [*summary.reports, values.get("report")]):
        turns.setdefault(report["turn"], StoredTurn(report["turn"], "")).report = report
    return list(turns.values())
