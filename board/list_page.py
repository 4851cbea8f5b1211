"""The first page: every run, newest first, with the filters of `react-loop runs`."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from hashlib import sha256

from ..state.records import KINDS, STATUSES
from ..threads.archive import Archive, ThreadSummary
from ..threads.search import Filters
from .page import render
from .trails import Totals

PAGE_SIZE = 50


def list_page(archive: Archive, query: Mapping[str, str], number: int, since: str = "") -> str | None:
    """None if the version `since` is still current. A page past the end shows the last one."""
    filters = Filters(**{field.name: query.get(field.name, "").strip() or None for field in fields(Filters)})
    summaries = archive.summaries()
    found = filters.apply(archive, summaries)
    last = max((len(found) + PAGE_SIZE - 1) // PAGE_SIZE, 1)
    number = min(max(number, 1), last)
    shown = found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    tools = sorted({tool for summary in summaries for tool in summary.tools})
    page = partial(
        render,
        "list",
        rows=[_row(archive, summary) for summary in shown],
        filters=asdict(filters),
        choices={"status": STATUSES, "tool": tools, "kind": KINDS},
        counts=(len(found), len(summaries)),
        pages=(number, last),
    )
    version = sha256(page().encode()).hexdigest()[:16]
    return None if version == since else page(version=version)


def _row(archive: Archive, summary: ThreadSummary) -> tuple[ThreadSummary, Totals]:
    if summary.format == 1:  # its task was stored before secrets were known by their values
        summary.task = archive.secrets(summary, {}).hide(summary.task)
    if summary.status not in ("running", "interrupted") or summary.is_settled:
        return summary, Totals(summary.steps, summary.tokens, summary.seconds)
    values = archive.values(summary.id)
    return summary, Totals.of(len(values["steps"]), archive.records(summary, values))
