"""Redacts a thread for export, and moves each quote to where its text now is."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..rules.secrets.placeholders import PLACEHOLDER
from ..rules.secrets.redaction import redact_value
from .quotes import Citation, Citations, Span
from .trails import Thread, Trail

Clean = Callable[[Any], Any]


def redact_thread(thread: Thread, citations: Citations, *, personal: bool) -> None:
    """In place. Prompts and replies are left to the caller, which shows each message only once."""
    clean = partial(redact_value, personal=personal)
    observed, answers = {}, {}
    for trail in thread.trails():
        observed[trail.key] = [step["observation"] for step in trail.steps]
        answers[trail.key] = trail.report["answer"] if trail.report else ""
        _clean_trail(trail, clean)
    for trail in thread.trails():
        for citation in citations.get(trail.key, ()):
            _clean_claim(citation, answers[trail.key], trail.report["answer"] if trail.report else "", clean)
            _clean_quote(citation, observed, clean)
    for call in thread.calls:
        call.agent = clean(call.agent)
    thread.summary.id, thread.summary.task = clean(thread.summary.id), clean(thread.summary.task)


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


def _clean_trail(trail: Trail, clean: Clean) -> None:
    trail.task, trail.report = clean(trail.task), clean(trail.report)
    trail.steps = [clean({**step, "sub": {}}) for step in trail.steps]
    if trail.working:
        trail.working = replace(trail.working, **clean(vars(trail.working)))


def _clean_claim(citation: Citation, before: str, after: str, clean: Clean) -> None:
    """A claim may be a mere piece of a phone number, which no pattern would find on its own."""
    if (at := before.find(citation.claim)) < 0:
        citation.claim = clean(citation.claim)
    elif citation.claim not in after:
        citation.claim = after[slice(*moved((at, at + len(citation.claim)), before, after))]


def _clean_quote(citation: Citation, observed: dict[str, list[str]], clean: Clean) -> None:
    if citation.trail is None or citation.span is None:
        citation.quote = clean(citation.quote)
        return
    before = observed[citation.trail.key][citation.n - 1]
    after = citation.trail.steps[citation.n - 1]["observation"]
    if before != after:
        citation.span = moved(citation.span, before, after)
    citation.quote = after[slice(*citation.span)]
