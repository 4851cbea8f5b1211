"""What a cell may mean as a number or a date, under each convention that can read it."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time

Row = tuple[int, list[str]]  # with its line number
Readings = dict[str, str]  # from a convention to the value as SQL writes it

MISSING = {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none", "\\n"}
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?")
# Digits that name something: postcodes, phone numbers, long IDs, and part numbers such as 12E3.
CODE = re.compile(r"0\d+(?:\.\d+)?|\+\d{9,}|\d{19,}|\d+[Ee]\d+")
UNIT = re.compile(r"(?:US|HK|[RAC])?\$|[€£¥₹₩元%]|(?<![A-Z])(?:USD|EUR|GBP|CHF|CNY|RMB|JPY|INR)(?![A-Z\d])")
# After a number. One letter needs a space before it: 12m may be a flat, and 5G a network.
MEASURE = re.compile(
    r"(?:(?<=\d )|(?<=\d)(?![a-z]\s*$))"
    r"(?:[mk]?g|t|lbs?|oz|[mck]?m|ft|mi|m?l|k?wh?|[kmgt]b|m?s|min|h|hrs?|hours?|days?|pcs"
    r"|千克|公斤|[克斤吨米升件个台人天]|公里|千米|小时|分钟)(?=\s*$)",
    re.I,
)
_NUMBER_STYLES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[ '’{group}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,))"
        rf"(?:[{mark}](\d+))?([eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}
_TIME = r"(?:[ T,]+(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)?)?"
_DAY = re.compile(
    rf"(\d{{1,4}}|[a-z]{{3,9}})([-/. 年]+)(\d\d?|[a-z]{{3,9}})(?:st|nd|rd|th)?[-/., 月]+"
    rf"(\d{{1,4}})日?{_TIME}",
    re.I,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?")
_ORDERS = ("day", "month")
_MONTHS = "january february march april may june july august september october november december"


def filled_in(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def is_value(cell: str) -> bool:
    return bool(cell and (number_readings(cell) or date_readings(cell)))


def number_readings(cell: str) -> Readings:
    """Keyed by the decimal mark. `1,234` has two readings, and `1.234,5` one."""
    text = UNIT.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-").replace("–", "-").strip()
    negative = re.fullmatch(r"-(.*)|(.*)-|\((.*)\)", text)
    sign, text = ("-", negative[negative.lastindex or 0]) if negative else ("", text.removeprefix("+"))
    readings = {}
    for mark, style in _NUMBER_STYLES.items():
        found = style.fullmatch(text.strip())
        if found and (found[1] or found[2]):
            whole = re.sub(r"\D", "", found[1]) or "0"
            decimals = f".{found[2]}" if found[2] else ""
            readings[mark] = sign + whole + decimals + (found[3] or "")
    return readings


def number_in_sql(cell: str, mark: str) -> str:
    """SQL for the usual numbers under one decimal mark, as text. NULL where there is no digit."""
    digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    return f"(CASE WHEN regexp_matches({cell}, '[-−–(]') THEN '-' ELSE '' END || nullif({digits}, ''))"


def date_readings(cell: str) -> Readings:
    """Keyed by what comes first, "day" or "month"."""
    if _ISO.fullmatch(cell):
        with suppress(ValueError):
            moment = date.fromisoformat(cell) if len(cell) == 10 else datetime.fromisoformat(cell)
            return dict.fromkeys(_ORDERS, str(moment))
    if not (found := _DAY.fullmatch(unicodedata.normalize("NFKC", cell))):
        return {}
    first, separator, second, third, *clock = found.groups()
    if len(first) == 4 and first.isdigit():
        orders = dict.fromkeys(_ORDERS, (first, second, third))
    elif first.isalpha():
        orders = dict.fromkeys(_ORDERS, (third, first, second))
    elif second.isalpha():
        orders = dict.fromkeys(_ORDERS, (third, second, first))
    elif separator == " " or (separator != "/" and len(third) == 2 and len(first + second) < 4):
        return {}  # more likely a version or a code
    elif "." in separator:
        orders = {"day": (third, second, first)}
    else:
        orders = {"day": (third, second, first), "month": (third, first, second)}
    readings = {}
    for order, (year, month, day) in orders.items():
        with suppress(ValueError):
            readings[order] = _moment(year, month, day, clock)
    return readings


def _moment(year: str, month: str, day: str, clock: list[str | None]) -> str:
    if len(year) not in (2, 4):
        raise ValueError(year)
    if len(year) == 2:
        year = ("20" if int(year) < 69 else "19") + year
    named = (str(number) for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(month.lower()))
    when = date(int(year), int(next(named, month)), int(day))
    hour, minute, second, fraction, half = clock
    if hour is None:
        return str(when)
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return f"{when} {time(hours, int(minute or 0), int(second or 0))}{fraction or ''}"
