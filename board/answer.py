"""How a turn or a sub-agent ended: the answer, what backs it and what does not."""

from collections import defaultdict

from ..state.records import ReportRecord
from .markup import Content, Html, tag
from .quotes import Citation, claim_link, with_claims
from .widgets import aside, badge, counted, duration

_LISTS = {"gaps": "Gaps", "assumptions": "Assumptions"}


def answer_card(report: ReportRecord, citations: list[Citation]) -> Html:
    usage, reason = report["usage"], report["stop_reason"]
    spent = aside(
        counted(usage["model_calls"], "model call"),
        counted(usage["input_tokens"] + usage["output_tokens"], "token"),
        duration(report.get("seconds", 0)),
    )
    return tag(
        "div",
        tag(
            "header",
            tag("h3", "Answer"),
            aside(reason.replace("_", " ")) if reason != "answered" else None,
            badge(report["status"]),
        ),
        tag("p", with_claims(report["answer"], citations), class_="answer", lang=report.get("language")),
        _evidence(citations),
        (_listed(name, report.get(name)) for name in _LISTS),
        tag("footer", spent),
        class_="card",
    )


def _evidence(citations: list[Citation]) -> Content:
    """One item for each quote, with the claims that rest on it."""
    grouped: dict[tuple[str, str], list[Citation]] = defaultdict(list)
    for citation in citations:
        grouped[citation.where, citation.quote].append(citation)
    items = [
        tag(
            "li",
            claim_link(
                same[0],
                tag("b", " · ".join(dict.fromkeys(citation.claim for citation in same))),
                aside(where),
                tag("samp", quote),
            ),
        )
        for (where, quote), same in grouped.items()
    ]
    return [tag("h3", "Evidence"), tag("ul", items, class_="evidence")] if items else None


def _listed(name: str, items: object) -> Content:
    if not isinstance(items, list) or not items:
        return None
    return [tag("h3", _LISTS[name]), tag("ul", (tag("li", item) for item in items), class_=f"notes {name}")]
