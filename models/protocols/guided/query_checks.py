"""Compares the query behind an answer with the task: what it adds, and what it leaves out."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from ....rules.relevance import name_terms, terms
from ....rules.text import has_han
from ....state.records import Step
from .looks import hits_in, is_empty, is_own_query, is_question, texts_in
from .pages import Page, pages_in
from .paths import is_table

_FILTER = re.compile(r"""("[^"]+"|\w+)(?: ?= ?|(?<!NOT) IN \()'([^']*[^\W\d_][^']*)'(?:(?:, '[^']*')+\))?""")
_YES, _NO = {"yes", "y", "true", "是"}, {"no", "n", "false", "否"}
_DIGITS = re.compile(r"\d+")
_AMOUNT = re.compile(r"-?\d+(?:\.\d+)?")
_KEY = re.compile(r"(?<![a-z])(?:id|no|number|code)$|号$", re.I)
_NO_COLUMN = "total number count"  # in a question, these say what is to be done
_ADDED_UP = re.compile(r'(?:SUM|AVG)\("?([^"()]+)')
_COUNTED = re.compile(r"count\((?!distinct)[^()]*\)")  # which makes no use of the amounts


def unasked_filter(steps: Sequence[Step], task: str) -> str:
    """A condition of the last query whose value comes from neither the task, a text nor another query."""
    queries = _queries(steps)
    texts = [text for path, text in texts_in(steps) if not is_table(path)]
    lines = [line for text in texts for line in _bearing_on(task, text)]
    said = "\n".join([task, *lines, *(step["observation"] for step in queries[:-1] if not is_empty(step))])
    query = queries[-1]["action"]["args"]["query"] if queries else ""
    for found in _FILTER.finditer(query):
        column, value = found[1].strip('"').replace("_", " "), found[2]
        if value.lower() in _NO or (value.lower() in _YES and " AND " not in query):
            continue  # these have too many wordings
        asked = column if value.lower() in _YES else value
        is_translated = has_han(asked) != has_han(task)
        if _DIGITS.search(asked):
            if _is_a_copied_key(found[1].strip('"'), value, said, pages_in(steps).values()):
                return found[0]
        elif not (_is_said(asked, said) or is_translated):
            return found[0]
    return ""


def overlooked(steps: Sequence[Step], task: str) -> str:
    """A column of amounts that the task names and that no query uses."""
    queries = _queries(steps)
    written = "\n".join(step["action"]["args"]["query"] for step in queries)
    used = _COUNTED.sub("", "\n".join([written, *(step["observation"] for step in queries)]).lower())
    pages = pages_in(steps)
    for path in pages:
        task = task.replace(path, " ").replace(PurePosixPath(path).name, " ")
    names = (name for path in pages if path in written for name in _unused(pages[path], path, task, used))
    return next(names, "")


def stand_in(steps: Sequence[Step], task: str) -> str:
    """The column that it added up, unnamed by the task, having given up with the header before its eyes."""
    before, queries = list(takewhile(lambda step: step.get("kind") != "probe", steps)), _queries(steps)
    if not queries or pages_in(before) or len(before) == len(steps):
        return ""
    seen = [hit.path for step in before for hit in hits_in(step["observation"]) if hit.line == "1"]
    query = queries[-1]["action"]["args"]["query"]
    found = _ADDED_UP.search(query) if any(path in query for path in seen) else None
    return found[1] if found and not name_terms(found[1]) & terms(task) else ""


def _bearing_on(task: str, text: str) -> list[str]:
    """The lines with a word of the task, and those that follow one. A list of staff asks for nobody."""
    lines, asked = text.split("\n"), terms(task)
    if has_han(text) != has_han(task):
        return lines
    return [
        line for before, line in zip(["", *lines], lines, strict=False) if asked & terms(f"{before} {line}")
    ]


def _is_a_copied_key(column: str, key: str, said: str, pages: Collection[Page]) -> bool:
    """In place of a join, the model takes the key of a sample row, whoever's it is."""
    numbers = {digits.lstrip("0") for digits in _DIGITS.findall(said)}
    if _DIGITS.findall(key)[-1].lstrip("0") in numbers:
        return False
    owners = [page for page in pages if not page.is_shown_whole and column in page.key_columns()]
    return bool(owners) and not any(key in row for page in owners for row in page.rows_named(said))


def _is_said(value: str, said: str) -> bool:
    """In Chinese, one character more makes one term more: 被取消 says 已取消."""
    found, lacking = terms(value) & terms(said), terms(value) - terms(said)
    spare = 1 if has_han(value) else 0
    return value.lower() in said.lower() or (bool(found) and len(lacking) <= spare)


def _unused(page: Page, path: str, task: str, used: str) -> Iterator[str]:
    # The words of the file's name are what its rows are, and those of a column in use are accounted for.
    spent = [PurePosixPath(path).stem, *(name for name in page.names if name.lower() in used), _NO_COLUMN]
    asked = terms(task) - name_terms(" ".join(spent))
    for name, values in page.columns():
        is_an_amount = all(map(_AMOUNT.fullmatch, values)) and not _KEY.search(name)
        if is_an_amount and asked & name_terms(name) and not _is_a_numbering(values, page):
            yield name


def _is_a_numbering(values: Sequence[str], page: Page) -> bool:
    amounts = list(map(float, values))
    return len(values) == len(page.rows) and amounts == sorted(amounts)


def _queries(steps: Sequence[Step]) -> list[Step]:
    """Those that found something new or, if none found anything, all."""
    queries = [step for step in steps if is_own_query(step) and step["ok"] and is_question(steps)]
    first = {step["observation"]: step for step in reversed(queries) if not is_empty(step)}
    return [step for step in queries if first.get(step["observation"]) is step] or queries
