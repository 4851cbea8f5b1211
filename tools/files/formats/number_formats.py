"""What a spreadsheet's number format adds to a number's meaning. Its rounding and grouping are left out."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache

from .table import Cell, SheetNumber

# Formats that a file names by number alone. Those from 27 to 58 are the dates of East Asian editions.
BUILT_IN = {
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((14, 15, 16, 17, 22, *range(27, 32), 36, *range(50, 55), 57, 58), "y-m-d"),
    **dict.fromkeys((18, 19, 20, 21, 45, 46, 47, 32, 33, 34, 35, 55, 56), "h:m:s"),
}
_TOKEN = re.compile(r'"[^"]*"|[\\!_*].|\[[^\]]*\]|General|G/通用格式|[Ee][+-]|.', re.I | re.S)
_DIGITS = ("0", "#", "?", "general", "g/通用格式")


@dataclass(frozen=True)
class _Format:
    kind: str = "number"  # or percent, date, time, code or word
    before: str = ""
    after: str = ""
    layout: str = ""  # of a code, such as 000-0000


def number_cell(value: float, number_format: str, from_1904: bool = False) -> str:
    sections = _sections(number_format)
    form = sections[0]
    if value == 0 and len(sections) > 2 and sections[2].kind == "word":
        form = sections[2]
    elif value < 0 and len(sections) > 1:
        form = sections[1]
    if form.kind in ("date", "time"):
        with suppress(OverflowError, ValueError):
            return _moment(value, form.kind, from_1904)
    if form.kind == "percent":
        return SheetNumber(f"{plain_number(value * 100)}%")
    number = plain_number(value)
    if form.kind == "code" and number.isdigit():
        return _laid_out(number, form.layout)
    if form.kind == "word":
        return SheetNumber(number).shown_as(form.before)
    if form.before or form.after:
        sign = "-" * (value < 0)
        return SheetNumber(number).shown_as(f"{sign}{form.before}{number.lstrip('-')}{form.after}".strip())
    return SheetNumber(number)


def plain_number(value: float) -> str:
    return str(int(value)) if abs(value) < 1e18 and value == int(value) else f"{value:.15g}"


def date_text(moment: datetime) -> str:
    return moment.date().isoformat() if moment.time() == time() else str(moment.replace(tzinfo=None))


def duration_text(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{'-' * (seconds < 0)}{hours:02}:{minutes:02}:{rest:06.3f}".removesuffix(".000")


def struck(cell: str) -> str:
    copy = SheetNumber(cell) if isinstance(cell, SheetNumber) else Cell(cell)
    return copy.shown_as(f"~~{(isinstance(cell, Cell) and cell.shown) or cell}~~") if cell else cell


def _moment(days: float, kind: str, from_1904: bool) -> str:
    # A time of day that is cut from a whole date has tens of thousands of days before it.
    if kind == "time" and days < 10_000:
        return duration_text(days * 86400)
    # Excel counts a 29 February 1900.
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 + (days < 60))
    return date_text(epoch + timedelta(seconds=round(days * 86400)))


def _laid_out(digits: str, layout: str) -> str:
    spare, shown = list(digits), []
    for mark in reversed(layout):
        if mark not in "0#":
            shown.append(mark)
        elif spare or mark == "0":
            shown.append(spare.pop() if spare else "0")
    return "".join([*spare, *reversed(shown)])


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> list[_Format]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if re.search(r"\[[<>=]", number_format):  # which section applies depends on conditions: take the last
        sections = sections[-1:]
    return [_section(tokens) for tokens in sections]


def _section(tokens: list[str]) -> _Format:
    codes = [token.lower() for token in tokens]
    places = [at for at, code in enumerate(codes) if code in _DIGITS]
    has_clock = {"h", "s"} & set(codes) or any(re.fullmatch(r"\[(h+|m+|s+)\]", code) for code in codes)
    # A time has digits only after its seconds. In 0.00 USD, the letters are a unit.
    if has_clock and (not places or re.search(r"s\]?[.,]0", "".join(codes))):
        return _Format("date" if {"y", "d"} & set(codes) else "time")
    if not places:
        word = "".join(map(_literal, tokens)).strip()
        if {"y", "m", "d"} & set(codes) or codes.count("a") > 2:
            return _Format("date")
        return _Format("word", word) if any(map(str.isalpha, word)) else _Format()
    if "%" in codes:
        return _Format("percent")
    first, last = places[0], places[-1] + 1
    before, after = ("".join(map(_literal, part)) for part in (tokens[:first], tokens[last:]))
    middle = "".join(map(_literal, tokens[first:last]))
    if codes[last : last + 1] == [","] or {"!.", "\\.", '"."'} & set(codes):
        return _Format()  # shown in thousands or in 万, so the unit is not that of the whole number
    if re.fullmatch(r"0{2,}|[0#]+(?:\)?[- ]+[0#]{2,})+", middle) and not middle.endswith(" ##0"):
        return _Format("code", layout=(before + middle + after).strip())
    return _Format("number", before.lstrip("( -+▲△").rstrip("(-+."), after.rstrip(") -").lstrip(".)"))


def _literal(token: str) -> str:
    if token.startswith("[$"):
        currency = token[2:-1].partition("-")[0]
        return f" {currency} " if currency.isalpha() and currency.isascii() else currency
    if token.startswith('"'):
        return token[1:-1]
    if token[0] in "\\!":
        return token[1:]
    return "" if token[0] in "[_*@" else token
