"""Finds a claim in one text."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from ..text import HAN, fold, has_han, regex, stem
from .claims import Claim
from .dates import MONTHS, Moment, moments_in
from .numbers import Number, Quantity, numbers_in, scales_named_in
from .sentences import blank
from .sieve import lines_to_read
from .vocabulary import FILLER, GENERIC, TITLES

Span = tuple[int, int]

_BEFORE, _AFTER = r"(?<![a-z0-9])", r"(?![a-z0-9])"
QUOTE_CHARS = 160
_READ_WHOLE_CHARS = 1000
# The line numbers that grep and `cat -n` put before a line.
_GUTTER = r"(?m)^(?:[^\s:]{1,200}\.\w{1,8}:(\d+)[:-]| {2,5}(\d+)\t)"
_MIDDLE_NAMES = r"""(?: (?!and |or )["(]?[a-z]+[.")]?){0,2}[ _-]"""


class Text:
    """A text, and the readings of it that claims have needed so far."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self._numbers: dict[Span, list[Number]] = {}

    @cached_property
    def folded(self) -> str:
        """In JSON, a line break is spelled with a letter, which must not join the next word."""
        return fold(self.raw).replace("\\n", "  ") if '"' in self.raw or "'" in self.raw else fold(self.raw)

    @cached_property
    def scales(self) -> set[int]:
        return scales_named_in(self.folded)

    @cached_property
    def is_table(self) -> bool:
        return bool(regex(r"""[^\d\s],[^\s]|\d,[^\d\s]|\d{4},\d|\d,\d\d?\b""").search(self.folded[:2000]))

    @cached_property
    def moments(self) -> list[Moment]:
        return list(moments_in(self.folded, compact=True))

    def numbers_like(self, quantity: Quantity) -> Iterator[Number]:
        """Reading numbers is slow, so of a long text only the lines that may hold this one are read."""
        is_short = len(self.raw) <= _READ_WHOLE_CHARS
        for span in [(0, len(self.folded))] if is_short else lines_to_read(self.folded, quantity):
            if span not in self._numbers:
                self._numbers[span] = [
                    number._replace(start=number.start + span[0], end=number.end + span[0])
                    for number in _undated_numbers(self.folded[slice(*span)], self.is_table)
                ]
            yield from self._numbers[span]

    @cached_property
    def gutter(self) -> set[int]:
        return {found.start(found.lastindex or 0) for found in regex(_GUTTER).finditer(self.folded)}

    def line(self, span: Span) -> Span:
        """The line around a span, cut to the length of a quote."""
        start, end = span
        room = max(0, QUOTE_CHARS - (end - start)) // 2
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


def _undated_numbers(text: str, is_table: bool) -> list[Number]:
    """Of a date only the year is a number: 2024-03-05 does not back "5 errors"."""
    dated = [(m.start, m.end) for m in moments_in(text) if not text[m.start : m.end].isdigit()]
    years = [
        Number(year.start(), year.end(), Decimal(year[0]))
        for span in dated
        for year in regex(r"\d{4}").finditer(text, *span)
    ]
    return years + list(numbers_in(blank(text, dated) if dated else text, commas_separate=is_table))


def _numbers(claim: Claim, quantity: Quantity, text: Text, exactly: bool) -> Iterator[Span]:
    names_a_line = regex(r"(?:lines?|第|:)[\d ,-]*(?:and )?$").search(claim.before)
    matches, scale = quantity.equals if exactly else quantity.admits, quantity.number.scale
    # A table may give its scale in a heading, and a question may ask "how many million?".
    in_heading = scale > 1 and scale in text.scales
    is_bare = scale == 1 and claim.sentence.strip(" .。*\n") == claim.text
    for seen in text.numbers_like(quantity):
        rescaled = (in_heading and seen.scale == 1) or (is_bare and seen.scale > 1)
        found = matches(seen) or (rescaled and not exactly and matches(seen._replace(scale=scale)))
        if found and (names_a_line or seen.start not in text.gutter):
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
