"""Reads the figures, dates, times and ids of a text. Observations and answers are read alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...numerals import SPELLED, read_number
from ...text import regex
from .units import SCALES, UNIT_NAMES, UNITS, measures

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?![a-z\d]|[.,:]\d{1,3}\b)"
_YEAR = r"(?:1[5-9]|2[01])\d\d(?!\d)"
_HAN = "〇零一二三四五六七八九十两"
_SMALL = rf"(?:\d{{1,2}}|[{_HAN}]{{1,3}})"
_ONE_TO_NINE = "[一二三四五六七八九]"
_HALF_DAY = r"[ap]\.?m\b"
_UNIT = "|".join(map(re.escape, sorted(UNIT_NAMES, key=len, reverse=True)))
_SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
# Most words start no value. This turns them away before each kind of value is tried on them.
_MAY_START = rf"[^a-z\ ]|[a-z]++[-\d_./@+:]|{'|'.join(MONTHS)}|us[$d]|eur|gbp|rmb|cny|{SPELLED}"
_VALUE = rf"""(?x) (?:(?<![a-z\d_])|(?<=\d[hm])|(?<=\bfy)) (?={_MAY_START}) (?:
    (?P<url> https?://[^\s<>"'`()\[\]|*\\，。；、]+ )
  | (?P<date> {_YEAR}(?P<mark>[-/.])[01]?\d(?P=mark)[0-3]?\d(?:t(?=\d)|(?![a-z\d_]|-[a-z\d]{{1,3}}\b))
      | [0-3]?\d(?P<mark2>[-/.])[0-3]?\d(?P=mark2){_YEAR}
      | {MONTH}\.?\ (?:{_YEAR}|{_DAY}(?:(?:,\ ?|\ )\d{{4}}(?![\d,]\d|\d))?)
        | {_DAY}[ -](?:of\ )?{MONTH}(?:[,.]?[ -]{_YEAR})?
      | (?:[\d{_HAN}]{{4}}\ ?年\ ?)?{_SMALL}\ ?月\ ?{_SMALL}\ ?[日号] | [\d{_HAN}]{{4}}\ ?年\ ?{_SMALL}\ ?月 )
  | (?P<phone> (?:\(\d{{3}}\)\ ?|\d{{3}}-)\d{{3,4}}-\d{{4}}(?![-\w]) )
  | (?P<time> (?:[上下中]午|晚上|凌晨|早上)\ ?{_SMALL}[点时:](?:半|{_SMALL}分?)? | [012]?\d[点时]\d\d?分
      | (?:2[0-4]|[01]?\d):(?:[0-5]\d|0)(?::\d\d(?:\.\d+)?z?)?(?!\d)(?:\ ?{_HALF_DAY})?
      | (?:1[012]|0?[1-9])(?:\ ?{_HALF_DAY}|(?=\ ?(?:-|to)\ ?[\d:]{{1,5}}\ ?{_HALF_DAY})) )
  | (?P<tenths> (?<![统单唯同周期第]) (?:(?:[1-9](?:\.?\d)?|{_ONE_TO_NINE}(?:点?{_ONE_TO_NINE})?)\ ?折
        (?![叠扣旧算合页线]) | (?:两|{_ONE_TO_NINE})成(?:半|{_ONE_TO_NINE})?(?![不功为员立本都长绩品果])) )
  | (?P<minus>(?<![%)\]-])-|零下|负)? (?P<before>[$€£¥]\ ?|(?:us\$|usd|eur|gbp|rmb|cny)\ ?
        |百分之)? (?P<minus2>(?<=[$€£¥])-)?
      (?: (?P<european> \d{{1,3}}(?:\.\d{{3}}){{1,5}},\d\d?(?!\d) | \d{{1,9}},\d\d(?=\ ?€) )
        | (?P<digits> (?>(?:\d{{1,3}}(?:[,\u202f]\d{{3}}(?!\d)){{1,6}}|\d{{1,15}})(?:\.\d{{1,30}})?
        |(?<!\.)\.\d{{1,30}})
              (?:e[-+]?\d\d?)? (?!\d|\.\d) )
        | (?P<spelled> {SPELLED} ) )
      (?: [ -]?[多余]?(?P<scale>(?!千[米克])(?:{_SCALE})|(?<=\d)m)(?![a-z]) )?
      (?: [ -]?[多余]?(?P<unit>{_UNIT})(?:(?<=[a-z]{{2}})s)? | st|nd|rd|th|x )?
      (?: (?<![a-z\d]) | (?![a-z\d_@]|-[a-z]*\d[a-z\d]*[a-z]{{3}}|\.(?:[a-z]{{2,4}})\b(?![ ][a-z]))
          | (?<=\d[hm])(?=[\d.]{{1,6}}[ms]\b) )
  | (?P<token> (?!fy\d{{4}}\b)(?=[a-z]*+(?:[\d_]|[-./@+][a-z\d_])) (?>[a-z\d_]+(?:[-./@+][a-z\d_]+)*) )
  ) | (?<=\dt)(?P<stamp>\d\d:\d\d(?::\d\d(?:\.\d+)?)?z?)"""
_NO_NUMBER = (
    r"一(?![十百千万亿])|[二两三四五六七八九十](?:[^个条项行张件位名家种份篇次笔天人年倍十百千万亿]|$)"
)
_IS_AN_ID = r"[\d@]|[a-z]_[a-z]|[a-z_]{2}\.[a-z]{1,4}$|^[a-z]\.[a-z]{2,4}$"


@dataclass(slots=True)
class Value:
    kind: Literal["number", "date", "time", "id"]
    start: int
    end: int
    key: str  # equal for equal values. A date has "?" for each part that it leaves out
    number: float = 0  # before its scale; for a time, minutes since midnight
    step: float = 1  # the place of its last digit
    scale: float = 1
    unit: str = ""
    digits: str = ""  # as written, less the separators; "" for a number in words

    @property
    def amount(self) -> float:
        return self.number * self.scale

    @property
    def is_year(self) -> bool:
        is_bare = self.end - self.start == 4 == len(self.digits) and self.step == 1
        return is_bare and 1800 <= self.number <= 2100


def read_values(
    text: str, folded: str, start: int, end: int, day_first: bool | None = None
) -> Iterator[Value]:
    """`day_first` is how to read 05/03/2024. With None it is read both ways."""
    for found in regex(_VALUE).finditer(folded, start, end):
        written, at = found[0], found.start()
        if found["date"]:
            yield from (Value("date", at, found.end(), key) for key in _dates(written, day_first))
        elif found["time"] or found["stamp"]:
            minutes = _minutes(written, folded[found.end() : found.end() + 14])
            yield Value("time", at, found.end(), f"{minutes // 60:02}:{minutes % 60:02}", minutes)
        elif found["tenths"]:
            yield from _tenths(written, at)
        elif found["phone"]:
            yield Value("id", at, found.end(), regex(r"\D").sub("", written))
        elif found["url"]:
            address = written.rstrip(".,;:!?/")
            yield Value("id", at, at + len(address), address)
        elif not found["token"]:
            if not found["spelled"] or not regex(_NO_NUMBER).match(folded, at, found.end() + 1):
                yield _number(found, text)
        elif regex(_IS_AN_ID).search(written):
            yield Value("id", at, found.end(), written)


def day_comes_first(folded: str) -> bool | None:
    """What the text's own dates show: 25/02/2024 settles how to read 05/03/2024."""
    pairs = regex(r"\b(\d\d?)[-/.](\d\d?)[-/.]\d{4}\b").findall(folded)
    orders = {int(first) > 12 for first, second in pairs if max(int(first), int(second)) > 12}
    return orders.pop() if len(orders) == 1 else None


def number_key(number: float) -> str:
    return f"{abs(number):.15g}"


def shown(number: float) -> str:
    return f"{number:.12g}" if abs(number) < 1 else f"{number:.4f}".rstrip("0").rstrip(".")


def is_slip(written: str, meant: str) -> bool:
    """Whether one character was changed, or two were exchanged."""
    if len(written) != len(meant):
        return False
    changed = [(one, other) for one, other in zip(written, meant, strict=True) if one != other]
    return len(changed) == 1 or (len(changed) == 2 and changed[0] == changed[1][::-1])


def with_whole_durations(values: list[Value], folded: str) -> list[Value]:
    """Joins "2 hours 30 minutes" into 150 minutes."""
    joined: list[Value] = []
    for value in values:
        last = joined[-1] if joined else value
        if measures(value.unit) == "time" == measures(last.unit):
            ratio = UNITS[last.unit].size / UNITS[value.unit].size
            if ratio > max(1, value.number) and folded[last.end : value.start] in ("", " ", " and "):
                total = joined.pop().number * ratio + value.number
                value = Value(
                    "number", last.start, value.end, number_key(total), total, value.step, 1, value.unit
                )
                value.digits = shown(total)
        joined.append(value)
    return joined


def _number(found: re.Match[str], text: str) -> Value:
    digits, step = "", 1.0
    if found["spelled"]:
        number = float(read_number(found["spelled"]))
    else:
        digits = found["digits"] or found["european"].replace(".", "").replace(",", ".")
        digits = digits.replace(",", "").replace("\u202f", "")
        number = float(digits)
        mantissa, _, exponent = digits.partition("e")
        step = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    before = (found["before"] or "").strip().replace("us$", "$").replace("百分之", "%")
    unit = UNIT_NAMES.get(before or found["unit"], "")
    scale = SCALES.get(found["scale"], 1.0)
    # "5m" may be metres or minutes. It is millions in "$5m" and "5M".
    if found["scale"] == "m" and (unit or text[found.start("scale")] == "M"):
        scale = 1e6
    elif found["scale"] == "m" and text[found.end() : found.end() + 1].isdecimal():
        unit = "min"  # as in 1m35s
    if found["minus"] or found["minus2"]:
        number = -number
    return Value("number", found.start(), found.end(), number_key(number), number, step, scale, unit, digits)


def _tenths(written: str, at: int) -> Iterator[Value]:
    """八五折 and 8.5折 are 85%, and 三成 is 30%. A table of discounts may hold the bare 8.5."""
    digits = regex(rf"\d|[{_HAN}]").findall(written.replace("半", "五"))
    percent = "".join(str(_whole(digit)) for digit in digits).ljust(2, "0")
    exact = percent if "折" in written else ""  # 三成 is as loose as other numbers in words
    yield Value("number", at, at + len(written), percent, float(percent), unit="%", digits=exact)
    if bare := regex(r"\d(?:\.\d)?(?!\d)").match(written):
        step = 0.1 if "." in bare[0] else 1
        yield Value("number", at, at + len(written), bare[0], float(bare[0]), step, digits=bare[0])


def _dates(written: str, day_first: bool | None) -> list[str]:
    if len(written) == 10 and written[4] == written[7] == "-":
        return [written]
    parts = [_whole(part) for part in regex(rf"\d+|[{_HAN}]+").findall(written)]
    year = next((f"{part}" for part in parts if part > 999), "????")
    small = [part for part in parts if part <= 999]
    if month := regex(MONTH).search(written):
        small.insert(0, MONTHS.index(month[0][:3]) + 1)
    if len(small) < 2:
        return [f"{year}-{part:02}-??" for part in small]
    first, second = small[:2]
    orders = [(first, second)]
    if not month and parts[-1] > 999 and second <= 12 and first != second:
        orders = [(second, first)] if day_first or first > 12 else orders
        if day_first is None and first <= 12:
            orders.append((second, first))
    return [f"{year}-{month_number:02}-{day:02}" for month_number, day in orders]


def _whole(part: str) -> int:
    if part.isdecimal():
        return int(part)
    part = part.replace("〇", "零")
    if len(part) == 4:  # a year is spelt digit by digit
        return int("".join(str(read_number(char)) for char in part))
    return read_number(part)


def _minutes(written: str, following: str) -> int:
    hour, minute, *_ = [*map(_whole, regex(rf"\d+|[{_HAN}]+").findall(written)), 30 if "半" in written else 0]
    half = regex(r"[ap](?=\.?m)|下午|晚上").search(written)
    # In "4-7 PM" the first time takes the second's half of the day, but not in "9-5 PM".
    closing = regex(r" ?(?:-|to) ?(\d\d?)(?::\d\d)? ?p\.?m").match(following)
    is_late = half[0] != "a" if half else bool(closing and hour % 12 <= int(closing[1]) % 12)
    if (half or is_late) and hour <= 12:
        hour = hour % 12 + 12 * is_late
    return hour % 24 * 60 + minute
