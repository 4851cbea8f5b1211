"""The tables that a small model has been shown, and what its queries asked of them."""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import Any

from ....state.records import Step
from .looks import is_own_query
from .pages import pages_in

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
