"""The tables that a small model has been shown, and the slips in its queries."""

import re
from collections.abc import Collection, Mapping, Sequence
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import Any

from ....rules.relevance import terms
from ....rules.text import has_han
from ....state.records import Step
from .looks import is_empty, is_own_query, is_question, previewed, texts_in
from .paths import is_table
from .query_grammar import quoted

_QUOTED = r"""'[^']*'|"[^"]*\""""
_JOINED = re.compile(rf"{_QUOTED}|\b(SELECT|DISTINCT|WHERE|AND|OR|NOT|BY|ON|HAVING|AS)(?=[^\x00-\x7f])")
_COMPARED = re.compile(r"'([^'\"]+)'(?= *(?:[=<>]|!=|LIKE |IN |BETWEEN ))")
_RESERVED = {"order", "group", "from", "to", "end", "table", "desc", "limit", "case", "when", "in", "check"}
_EXTREME = re.compile(
    r"""SELECT (MAX|MIN)\((\w+|"[^"]+")\)( FROM '[^']+'(?: WHERE (?:(?! BY | LIMIT ).)+)?)"""
)
_ORDERS = {"MAX": "DESC", "MIN": "ASC"}
_SELECTED = r"(?:(?<=\()|(?<=SELECT )|(?<=BY )|(?<=[-+] ))"  # where a year is a column, and no number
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


def mended_query(query: str, steps: Sequence[Step]) -> str:
    columns = {name for names in columns_of(steps).values() for name in names}
    # It puts no space before a Chinese word, even after a keyword.
    query = _JOINED.sub(lambda found: f"{found[1]} " if found[1] else found[0], query)
    # In single quotes, a column's name is a text, which equals no value.
    query = _COMPARED.sub(lambda found: f'"{found[1]}"' if found[1] in columns else found[0], query)
    if not is_question(steps):  # only a question's grammar tells its keywords from its columns
        return query
    query = _joined(_with_quoted_columns(query, columns), columns_of(steps))
    if extreme := _EXTREME.fullmatch(query):  # asked which row has the most, it selects how much that is
        function, column, rows = extreme.groups()
        return f"SELECT *{rows} ORDER BY {column} {_ORDERS[function]} LIMIT 1"
    return query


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


def _joined(query: str, tables: Mapping[str, Sequence[str]]) -> str:
    """It names a column of another table, and leaves out the join on the one column that they share."""
    used = [path for path in tables if quoted(path) in query]
    if len(used) != 1 or query.count(" FROM ") > 1:
        return query
    names = {found.strip('"') for found in re.findall(rf"{_QUOTED}|\w+(?![\w(])", query)} - set(
        tables[used[0]]
    )
    for path, columns in tables.items():
        keys = set(columns) & set(tables[used[0]])
        if names & set(columns) and len(keys) == 1:
            join = f"{quoted(used[0])} JOIN {quoted(path)} USING ({quoted(keys.pop(), chr(34))})"
            return query.replace(quoted(used[0]), join, 1)
    return query


def _is_reserved(name: str) -> bool:
    return name.lower() in _RESERVED and not name.isupper()  # the grammar's keywords are in capitals


def _with_quoted_columns(query: str, columns: Collection[str]) -> str:
    names = [name for name in columns if name and (not name.isidentifier() or _is_reserved(name))]
    bare = [_SELECTED * name.isdigit() + re.escape(name) for name in sorted(names, key=len, reverse=True)]
    pattern = rf"(?<!\w)({'|'.join(bare) or '(?!)'})(?!\w)|{_QUOTED}"
    return re.sub(pattern, lambda found: quoted(found[1], '"') if found[1] else found[0], query)
