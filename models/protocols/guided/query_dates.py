"""A small model is poor at turning a month or a quarter into dates."""

import re
from calendar import monthrange
from collections.abc import Sequence

from ....state.records import Step
from .looks import is_empty, is_own_query, is_question, texts_in
from .pages import pages_in

_LIKE_A_DATE = re.compile(
    r"""(?<![\w."])((?:\w+\.)?(?:"[^"]+"|(?!NOT |END )\w+))(?=(?: NOT)? LIKE '[%\d-]+')"""
)
_FROM_THE_FIRST = re.compile(r"(BETWEEN '([1-9]\d{3})-(0[1-9]|1[0-2])-01' AND '\2-\3-)(\d\d)'")
_YEAR = re.compile(r"\b\d{4}(?=-\d\d-\d\d)")
_A_YEAR = re.compile(r"\d{4}|'\d\d|year|年", re.I)
_A_FULL_YEAR = re.compile(r"(?<![\w.,$#-])20\d\d(?![\d.,-]\w|[\d_])", re.A)
_SOME_DAYS = re.compile(r"(?<!\d)\d\d?(?!\d| ?月)|\bday|week|first|start|early|[天日号周初旬]|eve\b", re.I)
_GUESSED_YEAR = re.compile(r"(?<=')\d{4}(?=-\d\d(?:-\d\d|-?%)?')|(?<=\) = )(?:19|20)\d\d\b")
_ON_A_DAY = re.compile(r"(?<= )= '(([1-9]\d{3}-(?:0[1-9]|1[0-2]))-\d\d)'")
_WEEK = 7
_QUARTERS = [*"1234", *"一二三四", "first", "second", "third", "fourth"]
_QUARTER = re.compile(
    r"(?<![\w.])Q([1-4])(?![\w-]|\.\w)|(?<![前至到~-])([1-4一二三四])季度"
    r"|\b(first|second|third|fourth) quarter",
    re.I | re.A,
)
_NOT_THAT_QUARTER = re.compile(
    r"before|after|since|until|exc[el]|fiscal|financial|之[前后]|以[前后来]|除|财年", re.I
)
_DATE = re.compile(r"\d{4}(?:[-/]|\.\d\d?\.)\d")
_A_MONTH = re.compile(
    r"\b(?:(?:jan|febr?)(?:uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?"
    r"|(?:sept?|nov|dec)(?:ember)?)\b|月",
    re.I,
)


def with_whole_months(query: str, task: str, samples: str) -> str:
    """For a month, it takes its first days or a sample row's, or ends on a day that the month lacks."""
    is_whole = _A_MONTH.search(task) and not _SOME_DAYS.search(task)

    def to_its_end(found: re.Match[str]) -> str:
        year, month, day = map(int, found.groups()[1:])
        last = monthrange(year, month)[1]
        return f"{found[1]}{last}'" if day > last or (is_whole and day < _WEEK) else found[0]

    def as_a_month(found: re.Match[str]) -> str:
        day, month = found.groups()
        return f"BETWEEN '{month}-01' AND '{month}-31'" if day.endswith("-01") or day in samples else found[0]

    if is_whole:
        query = _ON_A_DAY.sub(as_a_month, query)
    query = _LIKE_A_DATE.sub(r"CAST(\1 AS VARCHAR)", query)  # DuckDB has no LIKE for dates
    return _FROM_THE_FIRST.sub(to_its_end, query)


def in_the_tables_year(steps: Sequence[Step], task: str) -> str:
    """The last query with the table's year, if it found nothing in a year that the model guessed."""
    last = steps[-1]
    has_missed = is_question(steps) and is_own_query(last) and last["ok"] and is_empty(last)
    if not has_missed or _A_YEAR.search(task):
        return ""
    query = last["action"]["args"]["query"]
    years = {year for page in pages_in(steps).values() for year in _YEAR.findall("\n".join(page.rows))}
    guessed = set(_GUESSED_YEAR.findall(query))
    was_read = any(year in text for year in guessed for _, text in texts_in(steps))
    if len(years) != 1 or len(guessed) != 1 or years == guessed or was_read:
        return ""
    return _GUESSED_YEAR.sub(years.pop(), query)


def quarter_named(steps: Sequence[Step], task: str) -> str:
    """The condition for the one quarter of a year that the task names, if there is one column of dates."""
    quarters = {_QUARTERS.index("".join(found).lower()) % 4 + 1 for found in _QUARTER.findall(task)}
    columns = [column for page in pages_in(steps).values() for column in page.columns()]
    dates = {name for name, values in columns if values and _DATE.match(values[0])}
    if _NOT_THAT_QUARTER.search(task) or any(_QUARTER.search(name) for name, _ in columns):
        return ""
    if not len(quarters) == len(dates) == 1:
        return ""
    column, years = dates.pop(), set(_A_FULL_YEAR.findall(task))
    in_a_year = f" AND year({column}) = {years.pop()}" if len(years) == 1 else ""
    return f"quarter({column}) = {quarters.pop()}{in_a_year}"
