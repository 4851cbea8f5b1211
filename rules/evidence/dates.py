"""Reads dates and times of day however they are spelled."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import has_han, regex
from .numbers import han_value

MONTHS = tuple(
    regex(r"\w+").findall(
        "january february march april may june july august september october november december"
    )
)
_MONTH_WORDS = frozenset([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_MONTH = f"(?<![a-z])(?P<name>{'|'.join(sorted(_MONTH_WORDS))})(?![a-z])"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?![\d:%]|[.,]\d{3}\b)"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_START = r"(?=\d)(?<![\d.])"
_NUMERIC = (
    rf"{_START}{_YEAR}(?P<mark>[-/.])(?P<month>[01]?\d)(?P=mark)(?P<day>[0-3]?\d)(?!\d)",
    rf"{_START}(?P<first>[0-3]?\d)(?P<mark>[-/.])(?P<second>[0-3]?\d)(?P=mark)"
    rf"(?P<year>[12]\d{{3}}|(?<=/)\d\d)(?!\d)",
    rf"{_START}(?P<year>(?:19|20)\d\d)[-/](?P<month>[01]\d)(?![\d/-])",
)
_COMPACT = rf"{_START}(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?!\d)"
_NAMED = (
    rf"{_START}{_DAY}(?: of |[ -])?{_MONTH}(?:\.?,?[ -]{_YEAR})?",
    rf"{_MONTH}\.? {{1,2}}(?:the )?{_DAY}(?:(?:,| \d\d:\d\d:\d\d(?: [a-z]{{3,4}})?)? {_YEAR})?",
    rf"{_MONTH}\.?,? (?:of )?{_YEAR}",
)
_CHINESE = (
    r"(?:(?P<year>\d{4}|[〇零一二三四五六七八九]{4}) ?年 ?)?(?<!\d)"
    r"(?P<month>[01]?\d|十[一二]?|[一二三四五六七八九]) ?月份?"
    r"(?: ?(?P<day>[0-3]?\d|[一二三四五六七八九十]{1,3}) ?[日号])?"
)
_CLOCKS = (
    r"(?<![\d:.])(?P<half>[上下中]午 ?|晚上 ?|凌晨 ?)?(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
    r"(?!\d)(?: ?(?P<suffix>[ap])\.?m\b)?",
    r"(?<![\d:.])(?P<hour>[01]?\d) ?(?P<suffix>[ap])\.?m\b",
    r"(?P<half>[上下中]午|晚上|凌晨|早上) ?(?P<hour>[0-2]?\d|[一二两三四五六七八九十]{1,2}) ?[点时]"
    r"(?: ?(?P<minute>[0-5]?\d|半) ?分?)?",
)

Parts = tuple[int | None, int | None, int | None]


class Moment(NamedTuple):
    """Year, month and day, or hour, minute and second. 01/02/2024 has two readings."""

    start: int
    end: int
    readings: tuple[Parts, ...]
    is_clock: bool = False

    def agrees_with(self, seen: "Moment") -> bool:
        """Whether every part that this states is stated by `seen` too."""
        return self.is_clock == seen.is_clock and any(
            all(part is None or part == other for part, other in zip(mine, theirs, strict=True))
            for mine in self.readings
            for theirs in seen.readings
        )


def moments_in(text: str, *, compact: bool = False) -> Iterator[Moment]:
    """The dates and times of a folded text. `compact` also reads 20240305 as a date."""
    taken: set[int] = set()
    for spelling in _spellings(text, compact):
        for found in regex(spelling).finditer(text):
            if taken.isdisjoint(range(*found.span())) and (readings := _dates(found)):
                taken.update(range(*found.span()))
                yield Moment(found.start(), found.end(), readings)
    taken.clear()
    for spelling, sign in zip(_CLOCKS, (r":[0-5]\d", r"m\b", "[点时]"), strict=True):
        for found in regex(spelling).finditer(text) if regex(sign).search(text) else ():
            if found.start("hour") not in taken:
                taken.update(range(*found.span()))
                yield Moment(found.start(), found.end(), _clock(found), is_clock=True)


def _spellings(text: str, compact: bool) -> Iterator[str]:
    if regex(r"[-/.]\d").search(text):
        yield from _NUMERIC
    if compact and regex(r"\d{8}").search(text):
        yield _COMPACT
    if any(name[:3] in text for name in MONTHS) and _MONTH_WORDS.intersection(regex("[a-z]+").findall(text)):
        yield from _NAMED
    if has_han(text):
        yield _CHINESE


def _number(text: str | None) -> int | None:
    if not text:
        return None
    return int(text) if text.isdecimal() else 30 if text == "半" else int(han_value(text))


def _dates(found: re.Match[str]) -> tuple[Parts, ...]:
    parts = found.groupdict()
    year, month, day, first, second = (
        _number(parts.get(key)) for key in ("year", "month", "day", "first", "second")
    )
    if name := parts.get("name"):
        if (
            name == "may"
            and not year
            and regex(r" (?:be|have|not|need|still|also)\b").match(found.string, found.end())
        ):
            return ()
        month = next(at for at, full in enumerate(MONTHS, 1) if full.startswith(name))
    if year is not None and year < 100:
        year += 2000 if year < 70 else 1900
    pairs = [(first, second), (second, first)] if first is not None else [(month, day)]
    return tuple(
        (year, month, day) for month, day in pairs if month and month <= 12 and day != 0 and (day or 1) <= 31
    )


def _clock(found: re.Match[str]) -> tuple[Parts, ...]:
    parts = found.groupdict()
    hour, minute, second = (
        int(_number(parts["hour"]) or 0),
        _number(parts.get("minute")) or 0,
        _number(parts.get("second")),
    )
    half = (parts.get("half") or "").strip()
    if parts.get("suffix") == "p" or half in ("下午", "晚上"):
        hour = hour % 12 + 12
    elif parts.get("suffix") == "a":
        hour %= 12
    return ((hour, minute, second),)
