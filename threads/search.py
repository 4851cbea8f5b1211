"""The filters of `react-loop runs` and of the board's list."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .archive import TURNS, Archive, turns_namespace
from .summary import ThreadSummary, TurnRecord


@dataclass(frozen=True)
class Filters:
    """A thread passes each one that any of its turns passes."""

    status: str | None = None
    tool: str | None = None
    kind: str | None = None
    search: str | None = None  # in the thread's id, a task, an answer or the error that ended a turn

    def apply(self, archive: Archive, summaries: Sequence[ThreadSummary]) -> list[ThreadSummary]:
        found = [
            summary
            for summary in summaries
            if self.tool in (None, *summary.tools)
            and self.kind in (None, *summary.kinds)
            and (self.status is None or self.status in _statuses(archive, summary))
        ]
        if not (wanted := _plain(self.search or "")):
            return found
        stored: dict[tuple[str, ...], list[TurnRecord]] = defaultdict(list)
        for item in archive.items(TURNS):
            stored[item.namespace].append(TurnRecord.model_validate(item.value))

        def mentions(summary: ThreadSummary) -> bool:
            records = stored[turns_namespace(summary.id)] if summary.is_settled else archive.records(summary)
            texts = [summary.id, summary.task, *(record.text for record in records)]
            return any(wanted in _plain(text) for text in texts)

        return [summary for summary in found if mentions(summary)]


def _statuses(archive: Archive, summary: ThreadSummary) -> set[str]:
    statuses: set[str] = {summary.status, *summary.earlier_statuses}
    if summary.is_settled:
        return statuses
    records = archive.records(summary)
    if summary.status == "running" and records and not records[-1].report:
        records.pop()  # it has no report yet, but is not interrupted
    return statuses | {record.status for record in records}


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
