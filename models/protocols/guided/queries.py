"""The tables that a small model has been shown, and what its queries asked of them."""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import Any

from ....rules.relevance import terms
from ....rules.text import has_han
from ....state.records import Step
from .looks import is_empty, is_own_query, is_question, previewed, texts_in
from .paths import is_table

_FILTER = re.compile(r"""("[^"]+"|\w+) ?= ?'([^']*[^\W\d_][^']*)'""")
_TEXT = r"'(?:[^']|'')*'"
_NEAREST = re.compile(rf"^\[No row has .*? = ({_TEXT})\. The nearest values: (.*)\]$", re.M)
_FLAGS = {"yes", "no", "y", "n", "true", "false", "是", "否"}


def columns_of(steps: Sequence[Step]) -> dict[str, list[str]]:
    """Of each previewed table, and of the pattern that stands for tables with the same columns."""
    pages = {table: step["observation"] for step in steps if step["ok"] and (table := previewed(step))}
    tables = {path: page.partition("\n")[0].split(" | ") for path, page in pages.items()}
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


def unasked_filter(steps: Sequence[Step], task: str) -> str:
    """A condition of the last query whose value comes from neither the task, a text nor another query."""
    queries = [step for step in steps if is_own_query(step) and step["ok"] and not is_empty(step)]
    texts = [text for path, text in texts_in(steps) if not is_table(path)]
    said = "\n".join([task, *texts, *(step["observation"] for step in queries[:-1])])
    for step in queries[-1:] if is_question(steps) else ():
        for found in _FILTER.finditer(step["action"]["args"]["query"]):
            value = found[2]
            is_translated = has_han(value) != has_han(task)
            is_said = value.lower() in said.lower() or (terms(value) and terms(value) <= terms(said))
            if not (is_said or is_translated or value.lower() in _FLAGS or re.search(r"\d", value)):
                return found[0]
    return ""
