"""The steps that an answer cites, and whether they hold what they are cited for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..numerals import read_number
from ..text import plain, regex, terms
from .findings import Finding, contradicted
from .reading.answer import Answer
from .reading.ledger import Ledger
from .reading.reports import admits_failure, says_absent
from .reading.sentences import Span, blank
from .statements import verdict_of

_STEPS = (
    r"(?:(?:steps?|observations?|步骤) ?#?\d{1,4}(?: ?(?:,|，|、|and|&|-"
    r"|和) ?(?:steps? )?\d{1,4}){0,20}(?!\.?\d)"
    r"|第 ?(?:\d{1,4}(?:[、和,]\d{1,4}){0,20}|[一二三四五六七八九十]{1,3}) ?步)"
)
# "Step 3 of the recipe" and a how-to's "Step 1:" are not about the run.
_CITATION = (
    rf"(?i)(?:[\[(【] ?(?:see |from |见)?{_STEPS} ?[\])】] ?)+|(?P<leads>according to "
    rf"|根据){_STEPS}(?! of)|(?:\bsee |见){_STEPS}(?! of)"
)


class Citation(NamedTuple):
    span: Span
    steps: list[int]
    leads: bool  # it comes before what it vouches for


def read_citations(body: str) -> tuple[str, list[Citation]]:
    """The body with its citations blanked out, and the citations."""
    citations = []
    for found in regex(_CITATION).finditer(plain(body)):
        steps = [read_number(number) for number in regex(r"[0-9]+|[一二三四五六七八九十]+").findall(found[0])]
        for first, last in regex(r"(\d+) ?- ?(\d+)").findall(found[0]):
            steps += range(int(first), int(last))[:50]
        citations.append(Citation(found.span(), steps, bool(found["leads"])))
    return blank(body, [citation.span for citation in citations]), citations


def check_citations(
    citations: Sequence[Citation], answer: Answer, ledger: Ledger, findings: Sequence[Finding]
) -> Iterator[Finding]:
    previous = 0
    for (start, end), steps, leads in citations[:200]:
        known = {step["n"] for step in ledger.steps}
        # The data may have steps of its own.
        missing = [n for n in steps if n not in known and not any(ledger.phrase(f"step {n}", ledger.sources))]
        if missing:
            yield contradicted((start, end), None, "no_step", n=str(missing[0]))
            continue
        before = [each for each in answer.sentences if each.span[0] < start][-1:]
        after = [each for each in answer.sentences if each.span[1] > end][:1]
        for sentence in after if leads or not before else before:
            span = (
                (end, sentence.span[1]) if leads or not before else (max(previous, sentence.span[0]), start)
            )
            cited = [source for source in ledger.sources if source.path[0]["n"] in steps]
            cited = [source for source in cited if ledger.is_current(source)] or cited
            scope = [
                each for each in findings if span[0] <= each.span[0] < span[1] and each.kind == "observed"
            ]
            values = [each for each in scope if each.fact and each.supports]
            if (
                cited
                and values
                and not any(
                    each.fact and each.fact.value.key in source.keys | source.args.keys
                    for each in values
                    for source in cited
                )
            ):
                claimed = answer.text[slice(*values[0].span)]
                yield contradicted(
                    (start, end), values[0].place, "wrong_step", cited=str(steps[0]), value=claimed
                )
            elif not scope and cited and (verdict_of(sentence.folded) is not None or len(sentence.terms) > 3):
                denies = (
                    verdict_of(sentence.folded) is False
                    or says_absent(sentence.text)
                    or admits_failure(sentence.text)
                )
                source = cited[-1]
                if source.purpose != "echo" and (denies or not source.found_nothing):
                    says_no = verdict_of(source.folded[:20]) is False and len(terms(source.text)) < 2
                    if says_no and not denies:
                        yield contradicted(span, source.opening(), "otherwise")
                    else:
                        yield Finding((span[0], min(span[1], sentence.span[1])), "observed", source.opening())
        previous = end
