"""Joins each claim to the place in an observation that backs it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ..state.records import Evidence
from .markup import Content, Html, tag
from .trails import Thread, Trail

Span = tuple[int, int]


@dataclass
class Citation:
    claim: str
    quote: str
    where: str  # in words: "turn 1, step 2.1"
    trail: Trail | None = None  # None when the step is not in this thread
    n: int = 0
    span: Span | None = None

    @property
    def anchor(self) -> str | None:
        if self.trail is None:
            return None
        key = self.trail.step_key(self.n)
        return _anchor(key, self.span) if self.span else key


Citations = dict[str, list[Citation]]  # by the key of the trail whose answer makes the claims


def citations_in(thread: Thread) -> Citations:
    return {
        trail.key: [_cite(thread, trail, item) for item in trail.report["evidence"]]
        for trail in thread.trails()
        if trail.report
    }


def spans_by_step(citations: Citations) -> dict[str, set[Span]]:
    spans: dict[str, set[Span]] = defaultdict(set)
    for citation in (citation for cited in citations.values() for citation in cited):
        if citation.trail and citation.span:
            spans[citation.trail.step_key(citation.n)].add(citation.span)
    return spans


def highlighted(text: str, key: str, spans: set[Span]) -> Iterator[Content]:
    """Quotes may overlap, so the text is cut at every edge and each piece names those that cover it."""
    for start, end in pairwise(sorted({0, len(text)}.union(*spans))):
        piece: Content = text[start:end]
        covering = sorted(span for span in spans if span[0] <= start < span[1])
        for span in covering:
            if span[0] == start:
                piece = tag("span", piece, id=_anchor(key, span))
        names = " ".join(_anchor(key, span) for span in covering)
        yield tag("mark", piece, data_quotes=names) if covering else piece


def with_claims(answer: str, citations: list[Citation]) -> Iterator[Content]:
    """The answer, with a link wherever it makes a claim."""
    linked = {citation.claim: citation for citation in citations if citation.claim and citation.anchor}
    claims = "|".join(map(_whole, sorted(linked, key=len, reverse=True)))
    for index, piece in enumerate(re.split(f"({claims})", answer) if linked else [answer]):
        yield claim_link(linked[piece], piece) if index % 2 else piece


def claim_link(citation: Citation, *content: Content) -> Html:
    href = citation.anchor and f"#{citation.anchor}"
    return tag("a", content, href=href, class_="claim", title=f"Show the quote in {citation.where}")


def _cite(thread: Thread, trail: Trail, item: Evidence) -> Citation:
    path = [item["step"], *item.get("via", ())]
    where = (f"turn {item['turn']}, " if "turn" in item else "") + "step " + ".".join(map(str, path))
    citation = Citation(item["claim"], item["quote"], where)
    holder = thread.turns.get(item["turn"]) if "turn" in item else trail
    for n in path:
        if holder is None or (step := holder.step(n)) is None:
            break
        # A sub-agent's report may word the quote otherwise than its tool did.
        own = holder.report["evidence"] if holder.report else []
        wordings = [item["quote"], *(e["quote"] for e in own if e["claim"] == item["claim"]), item["claim"]]
        spans = (_find(wording, step["observation"]) for wording in wordings if wording)
        citation.trail, citation.n, citation.span = holder, n, next(filter(None, spans), None)
        holder = _sub_agent(thread, holder, n)
    return citation


def _find(quote: str, observation: str) -> Span | None:
    """The quote "total: 17" is also how an earlier "total: 170" starts."""
    found = re.search(_whole(quote), observation) or re.search(re.escape(quote), observation)
    return found.span() if found else None


def _sub_agent(thread: Thread, trail: Trail, n: int) -> Trail | None:
    """The one that made this step, or the step that this one recalls."""
    action = trail.steps[n - 1]["action"]
    if action["tool"] != "recall":
        return trail.subs.get(n)
    turns = {str(number): turn for number, turn in thread.turns.items()}
    subs = turns.get(str(action["args"].get("turn")), trail).subs
    return next((sub for made, sub in subs.items() if str(made) == str(action["args"].get("step"))), None)


def _whole(claim: str) -> str:
    """The claim 17 is not made by 2017 or 17.5. Chinese has no spaces to go by."""
    before = r"(?<![A-Za-z0-9])(?<!\d[.,])" if re.match("[A-Za-z0-9]", claim) else ""
    after = r"(?!\d|[.,]\d)" if claim[-1].isdigit() else "(?![A-Za-z])" if claim[-1].isascii() else ""
    return before + re.escape(claim) + after


def _anchor(key: str, span: Span) -> str:
    return f"{key}-q{span[0]}-{span[1]}"
