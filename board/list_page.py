"""The first page: every run, newest first, with the filters of `react-loop runs`."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256

from ..rules.request.language import detect_language
from ..state.records import KINDS, STATUSES
from ..state.turn import Turn
from ..threads.archive import Archive, ThreadSummary
from .markup import Content, Html, address, joined, tag
from .page import page
from .trails import Totals, totals
from .widgets import aside, badge, counted, duration, moment

PAGE_SIZE = 50
_FILTERS = ("status", "tool", "kind", "search")
_FIGURES = ("Steps", "Tokens", "Time", "Updated")


def list_page(archive: Archive, query: Mapping[str, str], number: int, since: str = "") -> str | None:
    """None if the version `since` is still current. A page past the end shows the last one."""
    filters, summaries = {name: query.get(name) or None for name in _FILTERS}, archive.summaries()
    found = [summary for summary in summaries if summary.matches(*filters.values())]
    last = max((len(found) + PAGE_SIZE - 1) // PAGE_SIZE, 1)
    number = min(max(number, 1), last)
    shown = found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    count = counted(len(summaries), "run")
    content = joined(
        [
            tag("h1", "Runs"),
            tag("p", aside(f"{len(found):,} of {count}" if any(filters.values()) else count), class_="facts"),
            _form(filters, sorted({tool for summary in summaries for tool in summary.tools})),
            _table(archive, shown) if shown else _nothing(filtered=bool(summaries)),
            _pages(filters, number, last) if last > 1 else None,
        ]
    )
    version = sha256(content.encode()).hexdigest()[:16]
    return None if version == since else page("Runs", content, version=version)


def _form(filters: Mapping[str, str | None], tools: list[str]) -> Html:
    def choice(label: str, name: str, values: Iterable[str]) -> Html:
        offered = dict.fromkeys(filter(None, [*values, filters[name]]))
        options = (tag("option", value, value=value, selected=value == filters[name]) for value in offered)
        return tag("label", label, tag("select", tag("option", "any", value=""), options, name=name))

    return tag(
        "form",
        tag("label", "Task", tag("input", type="search", name="search", value=filters["search"])),
        choice("Status", "status", STATUSES),
        choice("Tool", "tool", tools),
        choice("Step type", "kind", KINDS),
        tag("button", "Filter"),
        tag("a", "Clear", href="/") if any(filters.values()) else None,
        action="/",
        id="filters",
        role="search",
    )


def _table(archive: Archive, summaries: list[ThreadSummary]) -> Html:
    figures = (tag("th", name, class_="figure") for name in _FIGURES)
    head = tag("thead", tag("tr", tag("th", "Task"), tag("th", "Status"), figures))
    return tag("table", head, tag("tbody", (_row(archive, summary) for summary in summaries)), id="runs")


def _row(archive: Archive, summary: ThreadSummary) -> Html:
    if summary.status == "running":
        spent = _unfinished_totals(archive, summary.id)
    elif summary.status == "interrupted":
        spent = _settled_totals(archive, summary.id, summary.updated)
    else:
        spent = totals(summary, summary.steps, None)
    href, language = address("/run", id=summary.id), detect_language(summary.task)
    link = tag("a", summary.task or summary.id, href=href, lang=language)
    figures = (f"{spent.steps:,}", f"{spent.tokens:,}", duration(spent.seconds), moment(summary.updated))
    return tag(
        "tr",
        tag("td", link, aside(tag("code", summary.id), ", ".join(summary.tools))),
        tag("td", badge(summary.status)),
        (
            tag("td", text, class_="figure", data_name=name)
            for name, text in zip(_FIGURES, figures, strict=True)
        ),
    )


def _unfinished_totals(archive: Archive, thread_id: str) -> Totals:
    summary, values = archive.get(thread_id), archive.values(thread_id)
    return totals(summary, len(values["steps"]), Turn.from_record(values.get("react_turn")))


@lru_cache(maxsize=4 * PAGE_SIZE)
def _settled_totals(archive: Archive, thread_id: str, updated: float) -> Totals:
    """An interrupted thread stays as it is until `updated` moves."""
    return _unfinished_totals(archive, thread_id)


def _nothing(*, filtered: bool) -> Html:
    first: Content = ["No runs yet. Start one with ", tag("code", "react-loop run TASK"), "."]
    return tag("p", "No run matches these filters." if filtered else first, class_="empty")


def _pages(filters: Mapping[str, str | None], number: int, last: int) -> Html:
    def link(text: str, to: int, rel: str) -> Html:
        return tag("a", text, href=address("/", **filters, page=to), rel=rel) if 0 < to <= last else tag("i")

    position = aside(f"Page {number} of {last}")
    return tag("nav", link("← Newer", number - 1, "prev"), position, link("Older →", number + 1, "next"))
