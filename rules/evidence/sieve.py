"""Picks out the lines of a long text that may hold a claimed number. It may pick too many, never too few."""

import re
from collections.abc import Iterator

from ..text import has_han, word_set
from .numbers import Quantity

_MOST_WHOLE_PARTS = 20
_GROUPING = "[,._'\u202f]?"
# Spellings whose digits are not those of their value: 1.2 million, 3e4, 1m35s, 1h5m.
_REWRITTEN = r"\d(?:[kmb](?![a-z])|e[+-]?\d| ?(?:hundred|thousand|[mb]n|[mb]illion|trillion|[千百万萬亿億]))"
_IN_PARTS = r"\d ?(?:h(?:ours?|rs?)?|小时|min(?:ute)?s?|m|分钟?)(?: and|,)? ?\d"
_SPELLED = word_set("zero one two three four five six seven eight nine ten eleven twe thirt fift forty")


def lines_to_read(text: str, quantity: Quantity) -> Iterator[tuple[int, int]]:
    """The spans of those lines of a folded text, in order."""
    patterns = [_digits(quantity), _REWRITTEN, _IN_PARTS]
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


def _digits(quantity: Quantity) -> str:
    """A pattern that every admitted number in plain digits matches."""
    number = quantity.number
    if number.unit not in ("", "%") or number.may_be_metres or not 1 <= quantity.low <= quantity.high < 1e15:
        return r"\d"
    if number.unit or number.scale > 1:  # the point may stand anywhere
        runs = _leading_digits(quantity)
        return "|".join(map(_GROUPING.join, runs)) or r"\d"
    wholes = range(int(quantity.low), int(quantity.high) + 1)
    if len(wholes) > _MOST_WHOLE_PARTS:
        return "|".join(map(_GROUPING.join, _leading_digits(quantity))) or r"\d"
    # A whole part below the range needs a fraction to reach it. Each opens with a literal, which is quick.
    return "|".join(
        rf"{digits[0]}(?<![1-9].){_GROUPING.join(['', *digits[1:]])}"
        + (r"[.,]\d" if int(digits) < quantity.low else r"(?!\d)")
        for digits in map(str, wholes)
    )


def _leading_digits(quantity: Quantity) -> list[str]:
    """Digits, one run of which any admitted number contains; empty if there is no telling."""
    (low, low_power), (high, high_power) = (
        f"{bound:.12e}".replace(".", "").split("e") for bound in (quantity.low, quantity.high)
    )
    if low_power != high_power:
        return []
    shared = next((at for at in range(12) if low[at] != high[at]), 11)
    return [str(run).rstrip("0") for run in range(int(low[: shared + 1]), int(high[: shared + 1]) + 1)]
