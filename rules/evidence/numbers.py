"""Reads numbers however they are spelled, and says which ones a claim could have come from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from ..numerals import read_number
from ..text import has_han, regex

_SCALES = {
    **dict.fromkeys(("k", "thousand", "千"), 10**3),
    **dict.fromkeys(("m", "mn", "million", "百万"), 10**6),
    **dict.fromkeys(("b", "bn", "billion"), 10**9),
    **dict.fromkeys("万萬", 10**4),
    **dict.fromkeys("亿億", 10**8),
    "hundred": 100,
    "千万": 10**7,
    **dict.fromkeys(("trillion", "万亿"), 10**12),
}
_SECONDS = {
    **dict.fromkeys(("ms", "millisecond", "毫秒"), 0.001),
    **dict.fromkeys(("s", "sec", "second", "秒"), 1.0),
    **dict.fromkeys(("min", "minute", "分钟"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "小时"), 3600.0),
    **dict.fromkeys(("day", "天"), 86400.0),
}
_BYTE_POWERS = {
    "byte": 0,
    "字节": 0,
    "kb": 1,
    "kib": 1,
    "mb": 2,
    "mib": 2,
    "gb": 3,
    "gib": 3,
    "tb": 4,
    "tib": 4,
}
_UNITS = "|".join(sorted([*_SECONDS, *_BYTE_POWERS, "%", "percent"], key=len, reverse=True))
_SCALE_WORDS = "|".join(
    sorted((name for name in _SCALES if len(name) > 1 or has_han(name)), key=len, reverse=True)
)
_TAIL = (
    rf"(?:(?P<scale> ?(?:{_SCALE_WORDS})(?![米克瓦卡])|[kmb])(?![a-z]))?"
    rf"(?:[ -]?(?P<unit>{_UNITS})s?(?![a-z]))?"
)
_HEADING_SCALE = (
    rf"(?<![\da-z])(?<!\d )({_SCALE_WORDS})(?![一米克瓦卡])s?(?![a-z])|(?:_|\(\W?|[$€£])([kmb])(?![a-z\d])"
)
_DIGITS = (
    r"(?P<dotted>\d+(?>\.\d+){2,}+(?!,\d\d?\b))"
    r"|(?P<european>\d{1,3}(?:\.\d{3})+,\d\d?(?!\d))"
    r"|(?P<digits>(?:[1-9]\d{0,2}(?:[,_'\u202f]\d{3}(?!\d))+|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?P<exponent>e[+-]?\d\d?\b)?"
)
_ONE_WORD = (
    "(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    "|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
)
_WORDS = (
    rf"\b(?=[zotfsen][enwhoi])(?P<words>(?:{_ONE_WORD})"
    rf"(?:(?:[ -]hundred(?: and)?|(?<=ty))[ -](?:{_ONE_WORD})){{0,2}})\b"
)
_HAN_DIGITS = dict(zip("零〇一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_HAN_PLACES = {"十": 10, "百": 100, "千": 1000}
MEASURES = "个条件行名人次份项张笔台本篇页位家只元岁年倍种款"
_HAN = (
    r"(?<![\d第期周几])(?P<percent>百分之)?"
    r"(?P<han>[一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{0,15}+"
    r"(?:点[零一二三四五六七八九]{1,6})?)"
)
_DURATION = (
    r"(?=\d{1,4} ?[hm小分])(?<![a-z\d.])(?:(?P<h>\d+) ?(?:h(?:ours?|rs?)?|小时),? ?)?"
    r"(?:(?P<m>\d{1,4}) ?(?:m(?:in(?:ute)?s?)?|分钟?)(?![a-z]))?"
    r"(?:(?: and|,)? ?(?P<s>\d{1,4}(?:\.\d{1,9})?) ?(?:s(?:ec(?:ond)?s?)?(?![a-z])|秒))?"
)
_HEDGE = r"(?:about|around|roughly|approx\w*\.?|nearly|almost|some|close to|~|≈|约|大概|近|差不多)为?\W{0,3}$"
_FLOOR = r"(?:over|more than|above|at least|超过|多于|至少|>)\W{0,3}$"
_CEILING = r"(?:under|less than|fewer than|below|within|at most|不到|不足|少于|<)\W{0,3}$"
_DECLINE = (
    r"fell|fall|drop|down|declin|decreas|loss|lost|lower|less|minus|negative|below|short|owe|降|减|跌|亏"
    r"|负|少|零下|欠|透支|\bby \W?$"
)
_LOOSEST = 0.15  # the most that a hedged round number may be off by


class Number(NamedTuple):
    start: int
    end: int
    written: Decimal
    scale: int = 1
    unit: str = ""
    spelled: bool = False
    is_version: bool = False
    may_be_metres: bool = False  # "5m"

    @property
    def value(self) -> Decimal:
        return self.written * self.scale if self.scale > 1 else self.written


def numbers_in(text: str, *, commas_separate: bool = False) -> Iterator[Number]:
    """The numbers of a folded text. In CSV, "7,120" may be one number or two, and gives all three."""
    for found in regex(_DURATION).finditer(text):
        hours, minutes, seconds = (Decimal(found[name] or 0) for name in ("h", "m", "s"))
        if sum(part is not None for part in found.groups()) > 1:
            in_minutes = hours * 60 + minutes
            total, unit = (in_minutes * 60 + seconds, "s") if found["s"] else (in_minutes, "min")
            yield Number(found.start(), found.end(), total, unit=unit)
            text = text[: found.start()].ljust(found.end()) + text[found.end() :]
    for found in regex(rf"(?=[\d.])(?:{_DIGITS}){_TAIL}").finditer(text):
        start, digits = found.start(), found["digits"]
        if _is_in_a_hash(text, found):
            continue
        if found["dotted"]:
            # Version 3.11.7 backs 3.11, and not 7.
            digits = ".".join(found["dotted"].split(".")[:2])
        elif found["european"]:
            digits = found["european"].replace(".", "").replace(",", ".")
        elif commas_separate and "," in digits and text[start - 1 : start] != '"':
            for part in regex(r"[\d.]+").finditer(text, *found.span("digits")):
                yield Number(part.start(), part.end(), Decimal(part[0]))
        written = Decimal(
            (digits if digits.isdigit() else regex(r"[^\d.]").sub("", digits)) + (found["exponent"] or "")
        )
        if "-" in text[max(0, start - 2) : start]:
            sign = regex(r"(?<![a-z\d%)-])-[$€£¥]?$").search(text, max(0, start - 2), start)
            start, written = (sign.start(), written.copy_negate()) if sign else (start, written)
        elif text.endswith("零下", 0, start):
            written = written.copy_negate()
        number = _with_tail(found, start, written)
        yield number._replace(is_version=True) if found["dotted"] else number
    for found in regex(_WORDS + _TAIL).finditer(text):
        yield _with_tail(found, found.start(), Decimal(read_number(found["words"])))._replace(spelled=True)
    if has_han(text):
        yield from _han_numbers(text)


def scales_named_in(text: str) -> set[int]:
    """The scales that a folded text gives apart from any number, as a heading does: "sales (millions)"."""
    return {_SCALES[found[1] or found[2]] for found in regex(_HEADING_SCALE).finditer(text)}


def han_value(numerals: str) -> Decimal:
    whole, _, fraction = numerals.partition("点")
    if fraction:
        return Decimal(f"{han_value(whole)}.{''.join(str(_HAN_DIGITS[char]) for char in fraction)}")
    if all(char in _HAN_DIGITS for char in whole):
        return Decimal("".join(str(_HAN_DIGITS[char]) for char in whole) or 0)
    for mark in "亿万":
        high, found, low = whole.rpartition(mark)
        if found:
            return han_value(high) * _SCALES[mark] + han_value(low)
    total = digit = 0
    for char in whole:
        total += (digit or 1) * _HAN_PLACES.get(char, 0)
        digit = _HAN_DIGITS.get(char, 0)
    return Decimal(total + digit)


@dataclass(frozen=True)
class Quantity:
    """A claimed number, and the range of observed values that round to it."""

    number: Number
    low: float
    high: float
    either_sign: bool

    @classmethod
    def claimed(cls, number: Number, before: str = "", after: str = "") -> "Quantity":
        size = abs(float(number.value))
        last_digit = float(Decimal(1).scaleb(int(number.written.as_tuple().exponent)) * number.scale)
        below = above = last_digit / 2 if size else 0.0
        round_unit = float(Decimal(1).scaleb(int(number.value.normalize().as_tuple().exponent)))
        loose = max(last_digit, min(round_unit, size * 2 * _LOOSEST))
        if regex(_FLOOR).search(before) or regex(r"\+|多|余").match(after):
            below, above = 0.0, loose
        elif regex(_CEILING).search(before):
            below, above = loose, 0.0
        elif regex(_HEDGE).search(before) or regex(r".?左右").match(after):
            below = above = loose / 2
        either_sign = any(regex(_DECLINE).search(side) for side in (before, after))
        return cls(number, size - below, size + above, either_sign)

    def equals(self, seen: Number) -> bool:
        mine = self.number
        if seen.is_version:  # 3.12.1 is not rounded to 3.1, and 3.10 is not 3.1
            return str(mine.written) in (str(seen.written), str(int(seen.written))) and mine.scale == 1
        return seen.value == mine.value and (seen.unit == mine.unit or self._factors(seen)[:1] == [1.0])

    def admits(self, seen: Number) -> bool:
        if seen.is_version:
            return self.equals(seen)
        if (seen.written < 0) != (self.number.written < 0) and not self.either_sign:
            return False
        size = abs(float(seen.value))
        if size >= 1e15:  # beyond a float's precision, and an identifier rather than an amount
            return seen.value == self.number.value
        slack = self.high * 1e-15
        return any(self.low - slack <= size * factor <= self.high + slack for factor in self._factors(seen))

    def possible_factors(self) -> set[float]:
        """All that a seen number without a scale of its own might be multiplied by."""
        units = ("", "%", *_SECONDS, *_BYTE_POWERS)
        seen = (Number(0, 0, Decimal("0.5"), unit=unit) for unit in units)
        factors = {factor for number in seen for factor in self._factors(number)}
        return factors | {factor * self.number.scale for factor in factors}

    def _factors(self, seen: Number) -> list[float]:
        """What the seen number may be multiplied by, to be in the claim's unit."""
        mine = self.number
        if mine.unit in _SECONDS and seen.unit in _SECONDS:
            return [_SECONDS[seen.unit] / _SECONDS[mine.unit]]
        if mine.unit in _BYTE_POWERS and (seen.unit in _BYTE_POWERS or not seen.unit):
            power = _BYTE_POWERS.get(seen.unit, 0) - _BYTE_POWERS[mine.unit]
            return (
                [1.0] * (not seen.unit) + [1000.0**power, 1024.0**power] + [1 / seen.scale] * (seen.scale > 1)
            )
        factors = [1.0]
        if mine.unit == "%" and not seen.unit and int(seen.written.as_tuple().exponent) < 0:
            factors.append(100.0)
        if seen.unit == "%" and not mine.unit and mine.written < 1:
            factors.append(0.01)
        if (mine.may_be_metres and seen.scale == 1) or (seen.may_be_metres and mine.scale == 1):
            factors.append(mine.scale / seen.scale)
        return factors


def _with_tail(found: re.Match[str], start: int, written: Decimal) -> Number:
    unit = "%" if found["unit"] == "percent" else found["unit"] or ""
    scale = _SCALES[found["scale"].strip()] if found["scale"] else 1
    is_money = found.string[start - 1 : start] in tuple("$€£¥")
    return Number(
        start, found.end(), written, scale, unit, may_be_metres=found["scale"] == "m" and not is_money
    )


def _is_in_a_hash(text: str, found: re.Match[str]) -> bool:
    start, end = found.span()
    if end - start > 60:
        return True
    if start and "a" <= text[start - 1] <= "z":
        return bool(
            regex(r"\d[a-z]{1,8}$").search(text, max(0, start - 9), start)
            or regex("[a-z0-9]").match(text, end)
            or found["scale"] == "b"
        )
    return bool(regex(r"[a-f]{1,8}\d[\da-f]{3}").match(text, end))


def _han_numbers(text: str) -> Iterator[Number]:
    for found in regex(_HAN + _TAIL).finditer(text):
        numerals = found["han"]
        is_compound = len(numerals) > 1 and regex("[十百千万亿点]").search(numerals)
        is_counted = len(numerals) == 1 and (
            found["unit"] or text[found.end() : found.end() + 1] in tuple(MEASURES)
        )
        if is_compound or is_counted or found["percent"]:
            number = _with_tail(found, found.start(), han_value(numerals))
            yield number._replace(spelled=True, unit="%" if found["percent"] else number.unit)
