"""The page of one thread: each turn's timeline, with its answer beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

from ..rules.excerpt import one_line
from ..rules.request.language import detect_language
from ..rules.secrets.redaction import redact
from ..threads.archive import Archive, thread_config
from ..threads.recorder import model_calls
from .answer import answer_card
from .markup import Content, Html, address, tag
from .page import page
from .prompts import call_facts, exchange
from .quotes import citations_in
from .timeline import Timeline
from .trails import Thread, Trail, read_thread, totals
from .widgets import aside, badge, counted, duration, moment, verbatim

_HEADLINE_CHARS = 240


@dataclass(frozen=True)
class _Version:
    """What a reader's page holds. Steps only ever grow, until a new answer highlights quotes in them."""

    checkpoint: str
    answers: str = ""
    last_step: str = ""

    def __str__(self) -> str:
        return f"{self.checkpoint}~{self.answers}~{self.last_step}"


def run_page(archive: Archive, thread_id: str, since: str = "") -> str | None:
    """With `since`, only what that version lacks, or None if it lacks nothing."""
    held, checkpoint = _Version(*since.split("~")[:3]), _checkpoint(archive, thread_id)
    if held.checkpoint == checkpoint:
        return None
    thread = read_thread(archive, thread_id)
    keys = [turn.step_key(step["n"]) for turn in thread.turns.values() for step in turn.steps]
    answers = f"{thread.summary.created}:{sum(bool(turn.report) for turn in thread.turns.values())}"
    current = held.answers == answers and held.last_step in keys
    kept = keys[: keys.index(held.last_step) + 1] if current else []

    def link(number: int) -> Html:
        href = address("/call", id=thread_id, n=number)
        return tag("div", tag("a", "Open the prompt and the reply", href=href, class_="load"), data_keep=True)

    content = thread_content(Timeline(thread, citations_in(thread), link, set(kept)))
    download = tag("a", "Download as one file, without personal data", href=address("/export", id=thread_id))
    version = _Version(checkpoint, answers, "".join(keys[-1:]))
    return page(title_of(thread), content, tag("p", download, class_="tools"), version=str(version))


def call_page(archive: Archive, thread_id: str, number: int) -> str | None:
    summary, calls = archive.get(thread_id), model_calls(archive, thread_id)
    if not 0 < number <= len(calls):
        return None
    call, title = calls[number - 1], f"Model call {number}"
    back = tag("a", one_line(summary.task, 80), href=f"{address('/run', id=thread_id)}#call-{number}")
    facts = tag("p", back, aside(redact(call.agent)), call_facts(call), class_="facts")
    return page(title, tag("h1", title), facts, exchange(call.prompt, call.reply))


def title_of(thread: Thread) -> str:
    return one_line(thread.summary.task, 60) or thread.summary.id


def thread_content(timeline: Timeline) -> Iterator[Content]:
    thread = timeline.thread
    summary, turns = thread.summary, list(thread.turns.values())
    spent = totals(summary, sum(len(turn.steps) for turn in turns), turns[-1].working if turns else None)
    facts = aside(
        tag("code", summary.id),
        counted(len(turns), "turn") if len(turns) > 1 else None,
        counted(spent.steps, "step"),
        counted(spent.tokens, "token"),
        duration(spent.seconds),
        moment(summary.created),
    )
    yield _task("h1", turns[0].task if turns else summary.task, "task")
    yield tag("p", badge(summary.status), facts, class_="facts", id="facts")
    for number, turn in thread.turns.items():
        heading = [tag("h3", f"Turn {number}"), _task("h2", turn.task, f"{turn.key}-task")]
        yield tag(
            "section",
            tag("header", heading) if turn is not turns[0] else None,
            tag("aside", _outcome(timeline, turn)),
            timeline.render(turn),
            id=turn.key,
            class_="turn" if turn.steps or not turn.report else "turn direct",
        )


def _task(level: str, task: str, key: str) -> Content:
    headline = one_line(task, _HEADLINE_CHARS)
    whole = tag("details", tag("summary", "The whole task"), verbatim(task), id=key, class_="task")
    return [tag(level, headline, lang=detect_language(task)), whole if headline != task.strip() else None]


def _outcome(timeline: Timeline, turn: Trail) -> Html:
    if turn.report:
        return answer_card(turn.report, timeline.citations[turn.key])
    summary = timeline.thread.summary
    if turn is not timeline.thread.turns[max(timeline.thread.turns)]:
        words: Content = "A new message came before this turn had an answer."
    elif summary.status == "running":
        words = "No answer yet."
    else:
        words = ["It was interrupted. Go on with ", tag("code", f"react-loop resume {quote(summary.id)}")]
    return tag("div", tag("header", tag("h3", "Answer")), tag("p", words), class_="card waiting")


def _checkpoint(archive: Archive, thread_id: str) -> str:
    """Changes whenever the page would, and is read without rebuilding the state."""
    summary = archive.get(thread_id)
    # Listing takes in the checkpoints of sub-agents.
    latest = (
        list(archive.checkpointer.list(thread_config(thread_id), limit=1))
        if summary.status == "running"
        else []
    )
    return ":".join([summary.status, str(summary.updated), *(item.checkpoint["id"] for item in latest)])
