"""What is kept of a thread beside its checkpoints: a summary for lists, and a record of each turn."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from langchain_core.messages import HumanMessage
from pydantic import BaseModel, Field, model_validator

from ..state.records import Status, with_sub_agents

ARCHIVE_FORMAT = 2
ThreadStatus = Status | Literal["running", "interrupted"]


class TurnRecord(BaseModel):
    """The state holds only the last turn's report and working memory, so each turn's are kept here."""

    format: int = ARCHIVE_FORMAT
    number: int
    task: str = ""
    report: dict[str, Any] | None = None
    tokens: int = 0
    seconds: float = 0
    error: str = ""  # that ended a turn with no report
    listed: dict[str, Any] = Field(default_factory=dict)  # what its report would have listed

    @classmethod
    def of(cls, report: Mapping[str, Any], task: str = "") -> Self:
        tokens = report["usage"]["input_tokens"] + report["usage"]["output_tokens"]
        seconds = report.get("seconds", 0)
        return cls(
            number=report.get("turn", 1), task=task, report=dict(report), tokens=tokens, seconds=seconds
        )

    @property
    def status(self) -> ThreadStatus:
        return self.report["status"] if self.report else "interrupted"

    @property
    def text(self) -> str:
        return f"{self.task}\n{self.report['answer'] if self.report else self.error}"

    def list_of(self, name: str) -> Sequence[Any]:
        items: Sequence[Any] = (self.report or self.listed).get(name, ())
        return items


class ThreadSummary(BaseModel):
    """What lists show of a thread, without opening its checkpoints. Its size does not grow with it."""

    format: int = ARCHIVE_FORMAT
    id: str
    task: str = ""  # the start of the first turn's
    status: ThreadStatus = "running"  # of the last turn
    created: float = Field(default_factory=time.time)
    updated: float = Field(default_factory=time.time)
    started: float = 0  # when the run that is under way began
    turns: int = 0  # that have a record
    steps: int = 0
    tokens: int = 0
    seconds: float = 0
    earlier_statuses: list[ThreadStatus] = Field(default_factory=list)
    tools: list[str] = Field(default_factory=list)
    kinds: list[str] = Field(default_factory=list)  # of steps, with "error", "retry" and "reflection"
    options: dict[str, Any] = Field(default_factory=dict)  # the flags that `resume` goes on with
    logs: list[str] = Field(default_factory=list)  # files that hold lines about it
    reports: list[dict[str, Any]] = Field(default_factory=list)  # of version 1, until they become records

    @model_validator(mode="after")
    def _totals_of_version_1(self) -> Self:
        if self.format == 1:
            records = [TurnRecord.of(report) for report in self.reports]
            self.tokens = sum(record.tokens for record in records)
            self.seconds = sum(record.seconds for record in records)
        return self

    @property
    def is_settled(self) -> bool:
        """Whether its records cover all of it. A run that was killed has left none of its last turn."""
        return self.turns > 0 and not self.started

    def note_steps(self, steps: Sequence[Mapping[str, Any]], *, reflected: bool) -> None:
        self.steps = len(steps)
        every = list(with_sub_agents(steps))
        kinds = {step.get("kind", "action") for step in every}
        marks = {
            "error": any(not step["ok"] for step in every),
            "retry": any("retries" in step for step in every),
            "reflection": reflected or "reflection" in self.kinds,
        }
        self.tools = sorted({step["action"]["tool"] for step in every})
        self.kinds = sorted(kinds | {mark for mark, present in marks.items() if present})


def tasks_in(values: Mapping[str, Any]) -> list[str]:
    """The command line sends one message to a turn."""
    return [message.text for message in values["messages"] if isinstance(message, HumanMessage)]
