"""Finds a claim in one text."""

import json
import re
from collections.abc import Iterator
from functools import cached_property, reduce

from ..text import HAN, fold, has_han, regex, stem
from .claims import Claim
from .dates import MONTHS, Moment, moments_in
from .numbers import Number, Quantity, numbers_in
from .sentences import blank
from .vocabulary import FILLER, GENERIC, TITLES

Span = tuple[int, int]

_BEFORE, _AFTER = r"(?<![a-z0-9])", r"(?![a-z0-9])"
_QUOTE_CHARS = 160
# The line numbers that grep and `cat -n` put before a line.
_GUTTER = r"(?m)^(?:[^\s:]{1,200}\.\w{1,8}:(\d+)[:-]| {2,5}(\d+)\t)"
_MIDDLE_NAMES = r"""(?: (?!and |or )["(]?[a-z]+[.")]?){0,2}[ _-]"""


class Text:
    """A text, and the readings of it that claims have needed so far."""

    def __init__(self, raw: str) -> None:
        self.raw = raw

    @cached_property
    def folded(self) -> str:
        """In JSON, a line break is spelled with a letter, which must not join the next word."""
        return fold(self.raw).replace("\\n", "  ") if '"' in self.raw or "'" in self.raw else fold(self.raw)

    @cached_property
    def digits(self) -> str:
        return reduce(lambda text, mark: text.replace(mark, ""), ",._'\u202f", self.folded)

    @cached_property
    def spells_numbers(self) -> bool:
        return any(word in self.folded for word in ("hundred", "thousand", "百", "千", "万"))

    @cached_property
    def moments(self) -> list[Moment]:
        return list(moments_in(self.folded, compact=True))

    @cached_property
    def numbers(self) -> list[Number]:
        """Of a date only the year is a number: 2024-03-05 does not back "5 errors"."""
        dated = [(m.start, m.end) for m in self.moments if not self.folded[m.start : m.end].isdigit()]
        years = [
            Number(year.start(), year.end(), number.written)
            for span in dated
            for year in regex(r"\d{4}").finditer(self.folded, *span)
            for number in numbers_in(year[0])
        ]
        is_table = bool(regex(r"""[^\d\s],[^\s]|\d,[^\d\s]|\d{4},\d|\d,\d\d?\b""").search(self.folded[:2000]))
        return years + list(
            numbers_in(blank(self.folded, dated) if dated else self.folded, commas_separate=is_table)
        )

    @cached_property
    def gutter(self) -> set[int]:
        return {found.start(found.lastindex or 0) for found in regex(_GUTTER).finditer(self.folded)}

    def line(self, span: Span) -> Span:
        """The line around a span, cut to the length of a quote."""
        start, end = span
        room = max(0, _QUOTE_CHARS - (end - start)) // 2
        left = max(0, start - room)
        left = self.raw.rfind("\n", left, start) + 1 or left
        right = self.raw.find("\n", end, end + room)
        right = min(len(self.raw), end + room) if right < 0 else right
        if left and self.raw[left - 1] != "\n":
            left = self.raw.find(" ", left, start) + 1 or left
        if right < len(self.raw) and self.raw[right] != "\n":
            right = max(self.raw.rfind(" ", end, right), end) if " " in self.raw[end:right] else right
        return left, right

    def quote(self, span: Span) -> str:
        return self.raw[slice(*self.line(span))].strip()


def locate(claim: Claim, text: Text, *, exactly: bool = False) -> Iterator[Span]:
    """Where the claim stands. Without `exactly`, a number may be rounded and a name may be varied."""
    if claim.quantity:
        yield from _numbers(claim, claim.quantity, text, exactly)
    elif claim.moment:
        year = claim.moment.readings[0][0]
        if year and not claim.moment.is_clock and f"{year % 100:02}" not in text.raw and text.raw.isascii():
            return
        yield from ((seen.start, seen.end) for seen in text.moments if claim.moment.agrees_with(seen))
        year, month, day = claim.moment.readings[0]
        if month and not (year or day or claim.moment.is_clock):
            yield from _search(rf"\b(?:{MONTHS[month - 1]}|{MONTHS[month - 1][:3]})\b", text)
    else:
        yield from _phrase(claim, text, exactly)


def _numbers(claim: Claim, quantity: Quantity, text: Text, exactly: bool) -> Iterator[Span]:
    runs = quantity.leading_digits()
    if (
        runs
        and len(text.raw) > 500
        and not any(run in text.digits for run in runs)
        and not text.spells_numbers
    ):
        return
    names_a_line = regex(r"(?:lines?|第|:)[\d ,-]*(?:and )?$").search(claim.before)
    for seen in filter(quantity.equals if exactly else quantity.admits, text.numbers):
        if names_a_line or seen.start not in text.gutter:
            yield seen.start, seen.end


def _phrase(claim: Claim, text: Text, exactly: bool) -> Iterator[Span]:
    wanted = fold(claim.text).strip()
    if claim.kind in ("quote", "code", "words"):
        wanted = wanted.strip(" .,;:!?。，；…") or wanted
    wanted = wanted.removesuffix("()") or wanted
    wanted = regex(r"^v(?=\d+\.\d)").sub("", wanted)
    if claim.kind == "path":
        wanted = wanted.removeprefix("./").rstrip("/") or wanted
    if has_han(wanted) and "\\u" in text.folded:
        wanted = json.dumps(wanted)[1:-1]
    pieces = regex(rf"[a-z0-9]+|[{HAN}]+").findall(wanted)
    if claim.kind == "name" and not exactly:
        yield from _varied_name(claim, pieces, text)
    elif not pieces or max(pieces, key=len) in text.folded:
        yield from _search(_spelling(claim, wanted), text)


def _spelling(claim: Claim, wanted: str) -> str:
    """A pattern for the phrase that forgives spacing and the kind of quote mark, and no more."""
    parts = []
    for piece in regex(r"\.{3}|…|\s+|[a-z0-9]+|.").findall(wanted[:2000]):
        if piece in ("...", "…") and claim.kind == "quote":
            parts.append(".{0,300}?" if ".{0,300}?" not in parts else ".{0,40}?")
        elif piece.isspace():
            parts.append(r"\s*+" if claim.kind == "code" else r"[\s*_`]*+")
        elif piece in "\"'":
            parts.append(r"\\?[\"']")
        elif piece in "/\\" and claim.kind == "path":
            parts.append(r"[/\\]{1,2}")
        elif piece == "-" and regex(r"[\d-]+$").match(wanted):
            parts.append(r"[ ().-]{0,2}")
        elif piece in "-_" and claim.kind in ("identifier", "name", "words"):
            parts.append("[ _-]?")
        elif claim.kind == "code" and not piece.isalnum() and len(wanted) > 1:
            parts.append(rf" *+{re.escape(piece)} *+")
        else:
            parts.append("[,，]" if piece in ",，" else re.escape(piece))
    opens, closes = (char.isascii() and char.isalnum() for char in (wanted[:1], wanted[-1:]))
    if regex(r"\d+\.\d").match(wanted):  # a version, which may follow a "v"
        return rf"(?<![\d.]){''.join(parts)}{_AFTER}"
    before = r"(?<![a-z0-9_-])" if claim.kind == "path" else _BEFORE
    return before * opens + "".join(parts).removeprefix(" *+") + _AFTER * closes


def _varied_name(claim: Claim, words: list[str], text: Text) -> Iterator[Span]:
    """Adam Levine is Adam Noah Levine and "Levine, Adam", and is not Adam Smith and Bob Levine."""
    if has_han(claim.text):
        if short := regex("(.{2,}?)(?:[市省县]|(?:有限)?公司|集团)").fullmatch(claim.text):
            yield from _search(re.escape(short[1]), text)
        return
    if claim.text.isupper() and claim.text.isalpha() and 1 < len(claim.text) <= 6:
        initials = r"[a-z]+ (?:(?:of|and|for|the) )*".join(claim.text) + "[a-z]+"
        yield from (found.span() for found in regex(rf"\b{initials}").finditer(text.raw))
    words = [word for word in words if word not in TITLES and word not in GENERIC and len(word) > 1]
    if not words or stem(max(words, key=len)) not in text.folded:
        return
    if len(words) == 1 and words[0] not in FILLER:
        yield from _search(rf"{_BEFORE}{words[0].removesuffix('s')}s?{_AFTER}", text)
    elif len(words) > 1:
        yield from _search(_BEFORE + _MIDDLE_NAMES.join(words) + f"s?{_AFTER}", text)
        yield from _search(rf"{_BEFORE}{words[-1]}, {words[0]}{_AFTER}", text)
        # A record keeps the first and the last name in fields side by side.
        yield from _search(
            rf"{_BEFORE}{words[0]}(?:[,|\t]| \| |\W{{1,5}}last_?name\W{{1,5}}){words[-1]}{_AFTER}", text
        )


def _search(pattern: str, text: Text) -> Iterator[Span]:
    return (found.span() for found in re.finditer(pattern, text.folded))
