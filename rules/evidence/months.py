"""Finds a month that the answer names where the facts spell it otherwise: 2, 2025-02, Feb or a whole date."""

from collections.abc import Iterator, Sequence

from ..numerals import read_number
from ..text import fold, regex, terms
from .echoes import Echoes
from .findings import Finding
from .reading.answer import Answer
from .reading.ledger import Ledger
from .reading.sources import Place, Source
from .reading.values import MONTH, MONTHS

_NAMED = (
    rf"\b(?!may (?:i|we|you)\b){MONTH}|(?<![\d十])(1[012]|0?[1-9]|十[一二]?|[一二三四五六七八九])(?= ?月)"
)
_MOST_MONTHS = 60
_WITH_ITS_YEAR = r"(?<![\d-])[12]\d{3}[-/](1[012]|0[1-9])(?![-/]?\d)"


def with_months(findings: list[Finding], answer: Answer, ledger: Ledger, echoes: Echoes) -> list[Finding]:
    """The latest observation that has months decides: a query's result, not the table that it asked."""
    dates = {at for value in answer.values if value.kind == "date" for at in range(value.start, value.end)}
    named = [each for each in _named(answer.text, answer.folded) if each[0][0] not in dates][:_MOST_MONTHS]
    if not named:
        return findings
    latest = (_months_in(source) for source in ledger.sources[::-1] if source.ok)
    months = next(filter(None, latest), {})
    by_end = {finding.span[1]: finding for finding in findings}
    for span, month in named:
        ledger.keep_time()
        places = months.get(month, [])
        before = by_end.get(span[1])
        if not places or (before and not _is_only_unfound(before, span[0], answer)):
            continue
        if len(months) > 1:
            places = _beside_its_figures(places, span[0], answer, findings)
        if place := next((each for each in places[:20] if not echoes.is_echo(each)), None):
            findings = [each for each in findings if each is not before] + [Finding(span, "observed", place)]
    return findings


def _is_only_unfound(finding: Finding, start: int, answer: Answer) -> bool:
    """The capitals of "In March" make it one name, but "Amy March" is more than a month."""
    return finding.kind in ("unfound", "own") and not terms(answer.text[finding.span[0] : start])


def _named(text: str, folded: str) -> Iterator[tuple[tuple[int, int], int]]:
    for found in regex(_NAMED).finditer(folded):
        if found[1]:
            yield found.span(), read_number(found[1])
        elif text[found.start()].isupper():
            yield found.span(), MONTHS.index(found[0][:3]) + 1


def _months_in(source: Source) -> dict[int, list[Place]]:
    seen = list(_named(source.text, source.folded))
    seen += [(found.span(), int(found[1])) for found in regex(_WITH_ITS_YEAR).finditer(source.folded)]
    for fact in source.facts:
        value = fact.value
        if value.kind == "date":
            seen.append(((value.start, value.end), int(value.key[5:7])))
        elif value.key.isdecimal() and regex(r"\W*(?:month(?:\W|$)|月份?$)").match(fold(fact.cell.field)):
            seen.append(((value.start, value.end), int(value.key)))
    months: dict[int, list[Place]] = {}
    for span, month in seen:
        months.setdefault(month, []).append(Place(source, *span))
    return months


def _beside_its_figures(
    places: list[Place], at: int, answer: Answer, findings: Sequence[Finding]
) -> list[Place]:
    """Of several months, the one that is meant shares a line with a figure of its sentence."""
    source = places[0].source
    start, end = next((each.span for each in answer.sentences if at < each.span[1]), (at, at))
    figures = [each.fact for each in findings if each.fact and start <= each.span[0] < end]
    lines = {source.text.rfind("\n", 0, fact.value.start) for fact in figures if fact.source is source}
    return [place for place in places if not lines or source.text.rfind("\n", 0, place.start) in lines]
