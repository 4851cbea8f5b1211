"""The tables that a small model has been shown, and what its queries asked of them."""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import Any

from ....state.records import Step
from .looks import is_own_query
from .pages import pages_in

_QUARTERS = [*"1234", *"一二三四", "first", "second", "third", "fourth"]
_QUARTER = re.compile(
    r"(?<![\w.])Q([1-4])(?![\w-]|\.\w)|(?<![前至到~-])([1-4一二三四])季度"
    r"|\b(first|second|third|fourth) quarter",
    re.I | re.A,
)
_NOT_THAT_QUARTER = re.compile(
    r"before|after|since|until|exc[el]|fiscal|financial|之[前后]|以[前后来]|除|财年", re.I
)
_DATE = re.compile(r"\d{4}[-/.]\d")
_TEXT = r"'(?:[^']|'')*'"
_NEAREST = re.compile(rf"^\[No row has .*? = ({_TEXT})\. The nearest values: (.*)\]$", re.M)


def columns_of(steps: Sequence[Step]) -> dict[str, list[str]]:
    """Of each previewed table, and of the pattern that stands for tables with the same columns."""
    tables = {path: page.names for path, page in pages_in(steps).items()}
    alike = [[path for path in tables if tables[path] == columns] for columns in tables.values()]
    return tables | {pattern_for(paths, steps): tables[paths[0]] for paths in alike if len(paths) > 1}


def pattern_for(paths: Sequence[str], steps: Sequence[Mapping[str, Any]]) -> str:
    """Of tables that a search has found, there may be more than were shown. Named ones are all there is."""
    prefix = commonprefix(paths)  # noqa: RUF071 (a glob's stem)
    if prefix and any(step.get("action", {}).get("tool") == "search" for step in steps):
        return f"{prefix}*{PurePosixPath(paths[-1]).suffix}"
    return f"{prefix}{{{','.join(path.removeprefix(prefix) for path in paths)}}}"


def misspelt(step: Step) -> tuple[str, list[str]] | None:
    """A value that this query found in no row, and the table's nearest values, all in their quotes."""
    found = _NEAREST.search(step["observation"]) if is_own_query(step) else None
    return (found[1], re.findall(_TEXT, found[2])) if found else None


def quarter_named(steps: Sequence[Step], task: str) -> str:
    """The condition for the one quarter of a year that the task names, if there is one column of dates."""
    quarters = {_QUARTERS.index("".join(found).lower()) % 4 + 1 for found in _QUARTER.findall(task)}
    columns = [column for page in pages_in(steps).values() for column in page.columns()]
    dates = {name for name, values in columns if values and _DATE.match(values[0])}
    if _NOT_THAT_QUARTER.search(task) or any(_QUARTER.search(name) for name, _ in columns):
        return ""
    return f"quarter({dates.pop()}) = {quarters.pop()}" if len(quarters) == len(dates) == 1 else ""
