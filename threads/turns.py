"""A stored thread, turn by turn."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from ..rules.secrets.thread import Secrets
from ..state.records import ReportRecord, Step, with_sub_agents
from .archive import Archive
from .summary import ThreadSummary, TurnRecord, tasks_in

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class StoredTurn:
    number: int
    task: str
    record: TurnRecord
    steps: list[Step] = field(default_factory=list)

    @property
    def report(self) -> ReportRecord | None:
        """None until the turn has finished."""
        return cast(ReportRecord | None, self.record.report)


def turns_of(archive: Archive, thread_id: str) -> list[StoredTurn]:
    return read_turns(archive, archive.get(thread_id), archive.values(thread_id))[0]


def read_turns(
    archive: Archive, summary: ThreadSummary, values: Mapping[str, Any], *, personal: bool = False
) -> tuple[list[StoredTurn], Secrets]:
    """Also gives the thread's secrets, with all that its tasks give away. Only the tasks are redacted."""
    secrets = archive.secrets(summary, values, personal)
    tasks = dict(enumerate(secrets.redact_value(tasks_in(values)), 1))
    turns = {
        record.number: StoredTurn(record.number, tasks.get(record.number, ""), record)
        for record in archive.records(summary, values)
    }
    # A program may have gone on with the thread, and it keeps no records.
    last = {values["report"]["turn"]: TurnRecord.of(values["report"])} if values.get("report") else {}
    for number in sorted({*tasks, *last, *(step["turn"] for step in values["steps"])} - turns.keys()):
        turns[number] = StoredTurn(number, tasks.get(number, ""), TurnRecord(number=number))
    for number, record in last.items():
        turns[number].record = record
    for step in values["steps"]:
        turns[step["turn"]].steps.append(step)
    return list(turns.values()), secrets


def with_grounds(turns: Sequence[StoredTurn]) -> Iterator[tuple[StoredTurn, list[StoredTurn]]]:
    """Each turn, with the earlier ones that it rests on: all of them would make an export quadratic.

    Those are the turn before it, the turns that it cites, and where each figure that it uses was last seen.
    """
    by_number, last_seen = {turn.number: turn for turn in turns}, dict[str, int]()
    for turn in turns:
        report: Mapping[str, Any] = turn.report or {}
        claims = [*report.get("evidence", ()), *report.get("claims", ())]
        numbers = {turn.number - 1, *(claim["turn"] for claim in claims if "turn" in claim)}
        steps = list(with_sub_agents(turn.steps))
        seen = _figures(turn.task, *(step["observation"] for step in steps))
        used = _figures(report.get("answer", ""), *(claim.get("formula", "") for claim in claims))
        used |= _figures(*(str(step["action"]["args"]) for step in steps))
        numbers |= {last_seen[figure] for figure in used - seen if figure in last_seen}
        for claim in claims:
            if claim.get("kind") == "given" and claim["text"] not in turn.task:
                said = (old.number for old in reversed(turns) if claim["text"] in old.task)
                numbers.add(next((number for number in said if number < turn.number), 0))
        yield turn, [by_number[n] for n in sorted(numbers) if n in by_number and n < turn.number]
        last_seen |= dict.fromkeys(seen, turn.number)


def _figures(*texts: str) -> set[str]:
    """A row of a CSV file looks like one long figure, so each of its pieces counts too."""
    found = {figure for text in texts for figure in _FIGURE.findall(text)}
    return {piece for figure in found for piece in (figure.replace(",", ""), *figure.split(","))}
