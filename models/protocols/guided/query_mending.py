"""Slips in a small model's queries that have only one reading."""

import re
from collections.abc import Collection, Mapping, Sequence

from ....state.records import Step
from .looks import is_question
from .pages import pages_in
from .queries import columns_of
from .query_dates import with_whole_months
from .query_grammar import NAME_MARK, quoted

_QUOTED = r"""'[^']*'|"[^"]*\""""
_RUN_TOGETHER = re.compile(rf"{_QUOTED}|\b(SELECT|DISTINCT|WHERE|AND|OR|NOT|BY|ON|HAVING|AS)(?=[^\x00-\x7f])")
_RESERVED = {"order", "group", "from", "to", "end", "table", "desc", "limit", "case", "when", "in", "check"}
_EXTREME = re.compile(
    r"""SELECT (MAX|MIN)\((\w+|"[^"]+")\)( FROM '[^']+'(?: WHERE (?:(?! BY | LIMIT ).)+)?)"""
)
_UNNAMED_GROUP = re.compile(
    r"""SELECT (?:SUM|AVG|COUNT)\((?:"[^"]+"|[^(),"]+)\) FROM (?:(?!SELECT ).)+"""
    r""" GROUP BY ("[^"]+"|[\w.]+)(?: ORDER BY .*)?"""
)
_ORDERS = {"MAX": "DESC", "MIN": "ASC"}
_SELECTED = r"(?:(?<=\()|(?<=SELECT )|(?<=BY )|(?<=[-+] ))"  # where a year is a column, and no number


def mended_query(query: str, steps: Sequence[Step], task: str) -> str:
    # It puts no space before a Chinese word, even after a keyword.
    query = _RUN_TOGETHER.sub(lambda found: f"{found[1]} " if found[1] else found[0], query)
    if not is_question(steps):  # only a question's grammar tells its keywords from its columns
        return query
    pages = pages_in(steps).values()
    columns = {name for page in pages for name in page.names}
    query = _with_join(_with_quoted_columns(query, columns), columns_of(steps))
    query = with_whole_months(query, task, "\n".join(row for page in pages for row in page.samples(task)))
    if grouped := _UNNAMED_GROUP.fullmatch(query):  # it would guess which group the figure is of
        return query.replace("SELECT ", f"SELECT {grouped[1]}, ", 1)
    if extreme := _EXTREME.fullmatch(query):  # asked which row has the most, it selects how much that is
        function, column, rows = extreme.groups()
        return f"SELECT *{rows} ORDER BY {column} {_ORDERS[function]} LIMIT 1"
    return query


def _with_join(query: str, tables: Mapping[str, Sequence[str]]) -> str:
    """It names a column of another table, and leaves out the join on the one column that they share."""
    used = [path for path in tables if quoted(path) in query]
    if len(used) != 1 or query.count(" FROM ") > 1:
        return query
    own = set(tables[used[0]])
    names = {found.strip('"') for found in re.findall(rf"{_QUOTED}|\w+(?![\w(])", query)} - own
    for path, columns in tables.items():
        keys = set(columns) & own
        if names & set(columns) and len(keys) == 1:
            join = f"{quoted(used[0])} JOIN {quoted(path)} USING ({quoted(keys.pop(), NAME_MARK)})"
            return query.replace(quoted(used[0]), join, 1)
    return query


def _is_reserved(name: str) -> bool:
    return name.lower() in _RESERVED and not name.isupper()  # the grammar's keywords are in capitals


def _with_quoted_columns(query: str, columns: Collection[str]) -> str:
    names = [name for name in columns if name and (not name.isidentifier() or _is_reserved(name))]
    bare = [_SELECTED * name.isdigit() + re.escape(name) for name in sorted(names, key=len, reverse=True)]
    pattern = rf"(?<!\w)({'|'.join(bare) or '(?!)'})(?!\w)|{_QUOTED}"
    return re.sub(pattern, lambda found: quoted(found[1], NAME_MARK) if found[1] else found[0], query)
