"""Hides a thread's secrets in the whole of it, and moves each claim and quote to where its text now is."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..rules.secrets.placeholders import PLACEHOLDER
from ..threads.archive import Archive
from ..threads.hints import without_hints
from .quotes import Citation, Citations, Span, citations_in
from .trails import Thread, Trail, read_thread

Clean = Callable[[Any], Any]


def redacted_thread(
    archive: Archive, thread_id: str, *, for_export: bool = False, personal: bool = False
) -> tuple[Thread, Citations]:
    """Prompts are left to the caller, which shows few of them, or each message only once."""
    thread = read_thread(archive, thread_id, personal=personal)
    citations, secrets, trails = citations_in(thread), thread.secrets, list(thread.trails())

    def clean(value: Any) -> Any:
        # At home, a password that the model made up for an example stays readable.
        return secrets.redact_value(without_hints(value)) if for_export else secrets.hide(value)

    observed = {trail.key: [step["observation"] for step in trail.steps] for trail in trails}
    answers = {trail.key: _answer(trail) for trail in trails}
    # All in one value, since a secret may appear before the label that gives it away.
    work = secrets.redact_value([_work(trail) for trail in trails])
    said = clean([[trail.record for trail in trails], [(c.agent, c.reply, c.error) for c in thread.calls]])
    if for_export:
        work = secrets.hide(work)
    for trail, (task, steps, calls), record in zip(trails, work, said[0], strict=True):
        trail.task, trail.steps, trail.record = task, steps, record
        for step, before in zip(steps, observed[trail.key], strict=True):
            if step["observation"] != before:  # a chart may show what its step's text no longer does
                step.get("notes", {}).pop("picture", None)
        if trail.working:
            thought, correction = clean([trail.working.thought, trail.working.correction])
            trail.working = replace(trail.working, calls=calls, thought=thought, correction=correction)
    for call, cleaned in zip(thread.calls, said[1], strict=True):
        call.agent, call.reply, call.error = cleaned
    for trail in trails:
        for citation in citations.get(trail.key, ()):
            _clean_claim(citation, answers[trail.key], _answer(trail), clean)
            _clean_quote(citation, observed, clean)
    thread.summary.id, thread.summary.task = clean(thread.summary.id), clean(thread.summary.task)
    return thread, citations


def moved(span: Span, before: str, after: str) -> Span:
    """The stretch of the redacted text that covers `span`, with any placeholder that it touches."""
    start, end = 0, len(after)
    for old, new, length in _untouched(before, after):
        if old <= span[0]:
            start = new + min(span[0] - old, length)
        if span[1] <= old + length:
            end = new + max(span[1] - old, 0)
            break
    return start, max(start, end)


def _untouched(before: str, after: str) -> Iterator[tuple[int, int, int]]:
    """Each stretch between placeholders: where it was, where it is, and its length."""
    edges = [0, *(edge for found in re.finditer(PLACEHOLDER, after) for edge in found.span()), len(after)]
    old = 0
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        old = (
            len(before) - (end - start) if end == len(after) else max(before.find(after[start:end], old), old)
        )
        yield old, start, end - start
        old += end - start + 1  # a placeholder stands for at least one character


def _work(trail: Trail) -> list[Any]:
    """A sub-agent's steps are in a trail of their own."""
    queued = list(trail.working.calls) if trail.working else []
    return [trail.task, [{**step, "sub": {}} for step in trail.steps], queued]


def _answer(trail: Trail) -> str:
    return str(trail.report["answer"]) if trail.report else ""


def _clean_claim(citation: Citation, before: str, after: str, clean: Clean) -> None:
    """A claim may be a mere piece of a phone number, which no pattern would find on its own."""
    citation.formula = clean(citation.formula)
    if citation.place is None:
        citation.claim = clean(citation.claim)
    elif before != after:
        citation.place = moved(citation.place, before, after)
        citation.claim = after[slice(*citation.place)]


def _clean_quote(citation: Citation, observed: dict[str, list[str]], clean: Clean) -> None:
    if citation.trail is None or citation.span is None:
        citation.quote = clean(citation.quote)
        return
    before = observed[citation.trail.key][citation.n - 1]
    after = citation.trail.steps[citation.n - 1]["observation"]
    if before != after:
        citation.span = moved(citation.span, before, after)
    citation.quote = after[slice(*citation.span)]
