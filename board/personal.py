"""Takes personal data out of a thread, and moves each quote to where its text now is."""

from dataclasses import replace
from typing import Any

from ..rules.redaction import redact, redact_value
from .quotes import Citation, Citations, Span
from .trails import Thread, Trail


def remove_personal_data(thread: Thread, citations: Citations) -> None:
    """In place. Prompts and replies are left to the caller, which shows each message only once."""
    observed, answers = {}, {}
    for trail in thread.trails():
        observed[trail.key] = [step["observation"] for step in trail.steps]
        answers[trail.key] = trail.report["answer"] if trail.report else ""
        _clean_trail(trail)
    for trail in thread.trails():
        for citation in citations.get(trail.key, ()):
            _clean_claim(citation, answers[trail.key], trail.report["answer"] if trail.report else "")
            _clean_quote(citation, observed)
    for call in thread.calls:
        call.agent = _clean(call.agent)
    thread.summary.id, thread.summary.task = _clean(thread.summary.id), _clean(thread.summary.task)


def moved(span: Span, before: str, after: str) -> Span:
    """The stretch of the redacted text that covers `span`. Redaction keeps every line in its place."""
    quote = before[span[0] : span[1]]
    lines, first = after.split("\n"), before.count("\n", 0, span[0])
    start = sum(len(line) + 1 for line in lines[:first])
    region = "\n".join(lines[first : first + quote.count("\n") + 1])
    if (at := region.find(clean := redact(quote, personal=True))) >= 0:
        return start + at, start + at + len(clean)
    # It begins or ends inside something that was removed.
    head, tail = before[: span[0]].rpartition("\n")[2], before[span[1] :].partition("\n")[0]
    left = _alike(head, region)
    right = _alike(tail[::-1], region[left:][::-1])
    return start + left, start + len(region) - right


def _alike(one: str, other: str) -> int:
    """How many characters they start with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _clean(value: Any) -> Any:
    return redact_value(value, personal=True)


def _clean_trail(trail: Trail) -> None:
    trail.task, trail.report = _clean(trail.task), _clean(trail.report)
    trail.steps = [_clean({**step, "sub": {}}) for step in trail.steps]
    if trail.working:
        trail.working = replace(trail.working, **_clean(vars(trail.working)))


def _clean_claim(citation: Citation, before: str, after: str) -> None:
    """A claim may be a mere piece of a phone number, which no pattern would find on its own."""
    if (at := before.find(citation.claim)) < 0:
        citation.claim = _clean(citation.claim)
    elif citation.claim not in after:
        citation.claim = after[slice(*moved((at, at + len(citation.claim)), before, after))]


def _clean_quote(citation: Citation, observed: dict[str, list[str]]) -> None:
    if citation.trail is None or citation.span is None:
        citation.quote = _clean(citation.quote)
        return
    before = observed[citation.trail.key][citation.n - 1]
    after = citation.trail.steps[citation.n - 1]["observation"]
    if before != after:
        citation.span = moved(citation.span, before, after)
    citation.quote = after[slice(*citation.span)]
