"""Whether two answers to one question say the same thing."""

import re

from .admissions import denies
from .relevance import terms

_NUMBER = re.compile(r"(?<![A-Za-z\d.])\d[\d,]*(?:\.\d+)?")
_NAMES_BY_A_NUMBER = (re.compile(r"\b[A-Z][a-z]+(?= \d)"), re.compile(r"(?<=\d )[A-Z][a-z]+"))
_YES_OR_NO = re.compile(r"\W*(yes|no)\b(?! \w)", re.I)


def agree(one: str, other: str, question: str, observed: str) -> bool:
    """Only what they add to the question counts. With nothing to compare, they agree."""
    verdicts = {found[1].lower() for answer in (one, other) if (found := _YES_OR_NO.match(answer))}
    if verdicts:
        return len(verdicts) == 1
    mine, theirs = (numbers_in(answer) - numbers_in(question) for answer in (one, other))
    if mine and theirs:
        if _names_differ(one, other, observed):
            return False
        scales = (1, 100) if "%" in one + other else (1,)
        return _are_among(mine, theirs, scales) or _are_among(theirs, mine, scales)
    denials = [denies(one), denies(other)]
    if any(denials) and not denies(question):  # most often "it is not in the files"
        return all(denials)
    known = terms(observed)
    words = [terms(answer) & known for answer in (one, other)]
    added = [found - terms(question) for found in words]
    first, second = added if all(added) else words  # a choice between two things that the question names
    return len(first & second) * 3 > min(len(first), len(second)) * 2 or not (first and second)


def _names_differ(one: str, other: str, observed: str) -> bool:
    """Such as May 2025 and June 2025."""
    for beside in _NAMES_BY_A_NUMBER:
        mine, theirs = (set(beside.findall(text)) & set(beside.findall(observed)) for text in (one, other))
        if mine and theirs and mine.isdisjoint(theirs):
            return True
    return False


def numbers_in(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in _NUMBER.findall(text)}


def _are_among(numbers: set[float], others: set[float], scales: tuple[int, ...]) -> bool:
    def is_same(one: float, other: float) -> bool:
        return any(round(one * scale, places) == other for scale in scales for places in (0, 1, 2, 9))

    return all(
        any(is_same(number, other) or is_same(other, number) for other in others) for number in numbers
    )
