"""Compares the query behind an answer with the task: what it adds, and what it leaves out."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from ....rules.relevance import terms
from ....rules.text import has_han
from ....state.records import Step
from .looks import hits_in, is_empty, is_own_query, is_question, texts_in
from .pages import Page, is_named, pages_in
from .paths import is_table

_FILTER = re.compile(r"""("[^"]+"|\w+) ?= ?'([^']*[^\W\d_][^']*)'""")
_YES, _NO = {"yes", "y", "true", "是"}, {"no", "n", "false", "否"}
_AMOUNT = re.compile(r"-?\d+(?:\.\d+)?")
_ADDED_UP = re.compile(r'(?:SUM|AVG)\("?([^"()]+)')
_COUNTED = re.compile(r"count\((?!distinct)[^()]*\)")  # which makes no use of the amounts


def unasked_filter(steps: Sequence[Step], task: str) -> str:
    """A condition of the last query whose value comes from neither the task, a text nor another query."""
    queries = _queries(steps)
    texts = [text for path, text in texts_in(steps) if not is_table(path)]
    lines = [line for text in texts for line in _bearing_on(task, text)]
    said = "\n".join([task, *lines, *(step["observation"] for step in queries[:-1] if not is_empty(step))])
    for step in queries[-1:]:
        for found in _FILTER.finditer(step["action"]["args"]["query"]):
            # A flag is asked for by its column's name. Its negation has too many wordings.
            value = found[1].strip('"').replace("_", " ") if found[2].lower() in _YES else found[2]
            is_translated = has_han(value) != has_han(task)
            is_a_code = value.lower() in _NO or re.search(r"\d", value)
            if not (_is_said(value, said) or is_translated or is_a_code):
                return found[0]
    return ""


def overlooked(steps: Sequence[Step], task: str) -> str:
    """A column of amounts, or a value, that the task names and that no query uses."""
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
    before = list(takewhile(lambda step: step.get("kind") != "probe", steps))
    seen = [hit.path for step in before for hit in hits_in(step["observation"]) if hit.line == "1"]
    for step in _queries(steps)[-1:] if not pages_in(before) and len(before) < len(steps) else ():
        query = step["action"]["args"]["query"]
        if (found := _ADDED_UP.search(query)) and any(path in query for path in seen):
            return "" if terms(found[1].replace("_", " ")) & terms(task) else found[1]
    return ""


def _bearing_on(task: str, text: str) -> list[str]:
    """The lines with a word of the task, and those that follow one. A list of staff asks for nobody."""
    lines, asked = text.split("\n"), terms(task)
    if has_han(text) != has_han(task):
        return lines
    return [
        line for before, line in zip(["", *lines], lines, strict=False) if asked & terms(f"{before} {line}")
    ]


def _is_said(value: str, said: str) -> bool:
    """In Chinese, one character more makes one term more: 被取消 says 已取消."""
    found, lacking = terms(value) & terms(said), terms(value) - terms(said)
    return value.lower() in said.lower() or (bool(found) and len(lacking) <= has_han(value))


def _unused(page: Page, path: str, task: str, used: str) -> Iterator[str]:
    asked = terms(task) - terms(re.sub(r"[\W_]", " ", PurePosixPath(path).stem))  # "orders" are its rows
    for name, values in page.columns():
        if name.lower() in used:
            continue
        if not all(map(_AMOUNT.fullmatch, values)):
            yield from (
                value for value in values if is_named(value, task) and value.lower() not in _YES | _NO
            )
        elif asked & terms(name.replace("_", " ")) and not _is_a_numbering(values, page):
            yield name


def _is_a_numbering(values: Sequence[str], page: Page) -> bool:
    amounts = list(map(float, values))
    return len(values) == len(page.rows) and amounts == sorted(amounts)


def _queries(steps: Sequence[Step]) -> list[Step]:
    """Those that found something new or, if none found anything, all."""
    queries = [step for step in steps if is_own_query(step) and step["ok"] and is_question(steps)]
    first = {step["observation"]: step for step in reversed(queries) if not is_empty(step)}
    return [step for step in queries if first.get(step["observation"]) is step] or queries
