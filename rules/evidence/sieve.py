"""Picks out the lines of a long text that may hold a claimed number. It may pick too many, never too few."""

import re
from collections.abc import Iterator

from ..text import has_han, word_set
from .numbers import Quantity

_MOST_PATTERNS = 12
_SLACK = 1e-12
_GROUPING = "[,._'\u202f]?"
# Spellings whose digits are not those of their value: 1.2 million, 3e4, 1m35s, 1h5m.
_REWRITTEN = (
    r"[0-9](?=[ a-z千百万萬亿億小分])(?:[kmb](?![a-z])|e[+-]?\d"
    r"| ?(?:hundred|thousand|[mb]n|[mb]illion|trillion|[千百万萬亿億])"
    r"| ?(?:h(?:ours?|rs?)?|小时|min(?:ute)?s?|m|分钟?)(?: and|,)? ?\d)"
)
_SPELLED = word_set("zero one two three four five six seven eight nine ten eleven twe thirt fift forty")


def lines_to_read(text: str, quantity: Quantity) -> Iterator[tuple[int, int]]:
    """The spans of those lines of a folded text, in order."""
    ranges = [
        (max(quantity.low, 0) / factor, quantity.high / factor) for factor in quantity.possible_factors()
    ]
    digits = dict.fromkeys(pattern for bounds in ranges for pattern in _whole_parts(*bounds))
    patterns = ["|".join(digits), _REWRITTEN]
    patterns += [rf"{word}(?<![a-z]{word})" for word in _SPELLED if word in text]
    if has_han(text):
        patterns.append("[一二两三四五六七八九十]")
    lines: dict[int, int] = {}
    for pattern in map(re.compile, patterns):
        end = 0
        while found := pattern.search(text, end):
            end = text.find("\n", found.start()) + 1 or len(text)
            lines[text.rfind("\n", 0, found.start()) + 1] = end
    return iter(sorted(lines.items()))


def _whole_parts(low: float, high: float) -> Iterator[str]:
    """Patterns for how the numbers in a range begin. Each opens with a literal, which is quick to find."""
    first, last, open_digits = int(low * (1 - _SLACK)), int(high * (1 + _SLACK)), 0
    while last - first > _MOST_PATTERNS:
        first, last, open_digits = first // 10, last // 10, open_digits + 1
    if not first:
        yield r"\d" if open_digits else r"\.(?<![1-9]\.)\d"
    for whole in range(first, last + 1):
        lead, *rest = [*str(whole), *[r"\d"] * open_digits]
        needs_a_fraction = not open_digits and whole < low * (1 - _SLACK)
        ending = r"[.,]\d" if needs_a_fraction else r"(?!\d)"
        yield rf"{lead}(?<![1-9].){_GROUPING.join(['', *rest])}{ending}"
