"""Joins each claim to its place in the answer, and to the place in an observation that backs it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from .trails import Thread, Trail

Span = tuple[int, int]


@dataclass
class Citation:
    claim: str
    quote: str
    kind: str = "observed"
    formula: str = ""
    place: Span | None = None  # in the answer
    where: str = ""  # in words: "turn 1, step 2.1"
    trail: Trail | None = None  # None when it rests on no step of this thread
    n: int = 0
    span: Span | None = None  # in that step's observation

    @property
    def anchor(self) -> str | None:
        if self.trail is None:
            return None
        key = self.trail.step_key(self.n)
        return quote_anchor(key, self.span) if self.span else key


Citations = dict[str, list[Citation]]  # by the key of the trail whose answer makes the claims


def citations_in(thread: Thread) -> Citations:
    return {trail.key: _citations(thread, trail, trail.report) for trail in thread.trails() if trail.report}


def spans_by_step(citations: Citations) -> dict[str, set[Span]]:
    spans: dict[str, set[Span]] = defaultdict(set)
    for citation in (citation for cited in citations.values() for citation in cited):
        if citation.trail and citation.span:
            spans[citation.trail.step_key(citation.n)].add(citation.span)
    return spans


def pieces(text: str, spans: Collection[Span], offset: int = 0) -> Iterator[tuple[str, list[Span]]]:
    """Spans may overlap, so the text is cut at every edge, and each piece has those that cover it."""
    last = offset + len(text)
    near = sorted(span for span in spans if span[0] < last and span[1] > offset)
    edges = {offset, last, *(edge for span in near for edge in span if offset < edge < last)}
    for start, end in pairwise(sorted(edges)):
        yield text[start - offset : end - offset], [span for span in near if span[0] <= start < span[1]]


def quote_anchor(key: str, span: Span) -> str:
    return f"{key}-q{span[0]}-{span[1]}"


def _citations(thread: Thread, trail: Trail, report: Mapping[str, Any]) -> list[Citation]:
    if report.get("claims"):
        return [_cite(thread, trail, claim, claim["text"]) for claim in report["claims"]]
    # Version 1 says what was claimed, but not where.
    cited: dict[str, list[Citation]] = defaultdict(list)
    for item in report["evidence"]:
        cited[item["claim"]].append(_cite(thread, trail, item, item["claim"]))
    citations = []
    for claim, same in cited.items():
        places = [found.span() for found in re.finditer(_whole(claim), report["answer"])] if claim else []
        citations += [replace(same[min(i, len(same) - 1)], place=place) for i, place in enumerate(places)]
        citations += same[len(places) :]
    return citations


def _cite(thread: Thread, trail: Trail, item: Mapping[str, Any], claim: str) -> Citation:
    citation = Citation(claim, item["quote"], item.get("kind", "observed"), item.get("formula", ""))
    if "span" in item:
        citation.place = (item["span"][0], item["span"][1])
    if item["step"] is None:
        return citation
    path = [item["step"], *item.get("via", ())]
    citation.where = (f"turn {item['turn']}, " if "turn" in item else "") + "step " + ".".join(map(str, path))
    holder = thread.turns.get(item["turn"]) if "turn" in item else trail
    for n in path:
        if holder is None or (step := holder.step(n)) is None:
            break
        # A sub-agent's report may word the quote otherwise than its tool did.
        own = holder.report["evidence"] if holder.report else []
        wordings = [item["quote"], *(other["quote"] for other in own if other["claim"] == claim), claim]
        spans = (_find(wording, step["observation"], item.get("at")) for wording in wordings if wording)
        citation.trail, citation.n, citation.span = holder, n, next(filter(None, spans), None)
        holder = _sub_agent(thread, holder, step)
    return citation


def _find(quote: str, observation: str, at: int | None) -> Span | None:
    if at is not None and observation.startswith(quote, at):
        return at, at + len(quote)
    # The quote "total: 17" is also how an earlier "total: 170" starts.
    found = re.search(_whole(quote), observation) or re.search(re.escape(quote), observation)
    return found.span() if found else None


def _sub_agent(thread: Thread, trail: Trail, step: Mapping[str, Any]) -> Trail | None:
    """The one that made this step, or the step that this one recalls."""
    action = step["action"]
    if action["tool"] != "recall":
        return trail.subs.get(step["n"])
    turns = {str(number): turn for number, turn in thread.turns.items()}
    subs = turns.get(str(action["args"].get("turn")), trail).subs
    return next((sub for made, sub in subs.items() if str(made) == str(action["args"].get("step"))), None)


def _whole(claim: str) -> str:
    """The claim 17 is not made by 2017 or 17.5. Chinese has no spaces to go by."""
    before = r"(?<![A-Za-z0-9])(?<!\d[.,])" if re.match("[A-Za-z0-9]", claim) else ""
    after = r"(?!\d|[.,]\d)" if claim[-1].isdigit() else "(?![A-Za-z])" if claim[-1].isascii() else ""
    return before + re.escape(claim) + after
