"""The tables that a small model has been shown, and what its queries asked of them."""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import Any

from ....state.records import Step
from .looks import is_own_query
from .pages import pages_in
from .paths import named
from .query_grammar import quoted

_ALL_TABLES = re.compile(r"\b(?:both|all)(?: \w+){0,2} (?:tables|files)\b")  # in the model's thought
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


def over_all_parts(steps: Sequence[Step], task: str) -> str:
    """The last query, over all the tables with the same columns, if it meant to read them and read one."""
    own = [step for step in steps if is_own_query(step)]
    queries = [str(step["action"]["args"]["query"]) for step in own if step["ok"]]
    tables, pages = columns_of(steps), pages_in(steps)
    used = [path for path in tables if any(quoted(path) in query for query in queries)]
    for path in (path for path in used if path in pages and quoted(path) in queries[-1]):
        parts = [other for other in pages if tables[other] == tables[path]]
        is_meant = len(named(task, parts)) > 1 or (len(parts) > 1 and _ALL_TABLES.search(own[0]["thought"]))
        if is_meant and [tables[other] for other in used].count(tables[path]) == 1:
            return queries[-1].replace(quoted(path), quoted(pattern_for(parts, steps)))
    return ""


def misspelt(step: Step) -> tuple[str, list[str]] | None:
    """A value that this query found in no row, and the table's nearest values, all in their quotes."""
    found = _NEAREST.search(step["observation"]) if is_own_query(step) else None
    return (found[1], re.findall(_TEXT, found[2])) if found else None
