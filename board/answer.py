"""How a turn or a sub-agent ended: the answer, what backs it and what does not."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..state.records import ReportRecord
from .markup import Content, Html, tag
from .quotes import Citation, claim_link, with_claims
from .widgets import aside, badge, counted, duration

_LISTS = {"gaps": "Gaps", "assumptions": "Assumptions"}
_SHORT_CHARS = 280
# The little of Markdown that is hard to read as it is written. Links and images stay text.
_MARKDOWN = re.compile(
    r"^```[\w+-]*\n(?P<pre>(?s:.+?))\n```$\n?"
    r"|`(?P<code>[^`\n]+)`"
    r"|(?<![A-Za-z0-9*/])\*\*(?P<b>[^*\s/][^*\n]*)(?<! )\*\*"
    r"|^#{1,4} (?P<strong>[^#\n].*)",
    re.M,
)


def answer_card(report: ReportRecord, citations: list[Citation]) -> Html:
    usage, reason = report["usage"], report["stop_reason"]
    answer = report["answer"].strip()
    length = "long" if len(answer) > _SHORT_CHARS else "short"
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
        tag("div", _typeset(answer, citations), class_=f"answer {length}", lang=report.get("language")),
        _evidence(citations),
        (_listed(name, report.get(name)) for name in _LISTS),
        tag("footer", spent),
        class_="card",
    )


def _typeset(text: str, citations: list[Citation]) -> Iterator[Content]:
    done = 0
    for found in _MARKDOWN.finditer(text):
        element = str(found.lastgroup)
        inside = with_claims if element in ("pre", "code") else _typeset
        yield with_claims(text[done : found.start()], citations)
        yield tag(element, inside(found[element], citations))
        done = found.end()
    yield with_claims(text[done:], citations)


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
