"""Compares the query behind an answer with the task and with that answer."""

import re
from collections.abc import Collection, Sequence

from ....rules.relevance import terms
from ....rules.text import has_han
from ....state.records import Step
from .looks import is_empty, is_own_query, is_question, texts_in
from .pages import Page, is_named, pages_in
from .paths import is_table

_FILTER = re.compile(r"""("[^"]+"|\w+)(?: ?= ?|(?<!NOT) IN \()'([^']*[^\W\d_][^']*)'(?:(?:, '[^']*')+\))?""")
_YES, _NO = {"yes", "y", "true", "是"}, {"no", "n", "false", "否"}
_DIGITS = re.compile(r"\d+")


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


def guessed_group(steps: Sequence[Step], task: str, answer: str) -> str:
    """The column of which the answer names one value that neither the task, a text nor a query has."""
    queries = _queries(steps)
    written = "\n".join(step["action"]["args"]["query"] for step in queries)
    texts = [text for path, text in texts_in(steps) if not is_table(path)]
    said = "\n".join([task, *texts, *(step["observation"] for step in queries)])
    pages = [page for page in pages_in(steps).values() if queries and not page.is_shown_whole]
    for name, values in (category for page in pages for category in page.categories()):
        given = [value for value in values if is_named(value, answer) and value.lower() not in _YES | _NO]
        if len(given) == 1 < len(values) and name not in written and not _is_said(given[0], said):
            return name
    return ""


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
    """In Chinese, a character more makes a term more, and a state has many wordings: 没还 says 未还."""
    if value[1:] and value[0] in "已未待" and value[1:] in said:
        return True
    found, lacking = terms(value) & terms(said), terms(value) - terms(said)
    spare = 1 if has_han(value) else 0
    return value.lower() in said.lower() or (bool(found) and len(lacking) <= spare)


def _queries(steps: Sequence[Step]) -> list[Step]:
    """Those that found something or, if none did, all."""
    queries = [step for step in steps if is_own_query(step) and step["ok"] and is_question(steps)]
    return [step for step in queries if not is_empty(step)] or queries
