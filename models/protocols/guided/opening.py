"""The looks that need no choice, and so no model: at a named file, a table, a tiny folder or a lead."""

import re
from collections.abc import Sequence

from ....rules.relevance import terms
from ....state.records import Step
from ...types import Call, View
from .leads import lead_queries
from .looks import (
    EVERY_LINE,
    FOLLOW,
    PREVIEW,
    READ,
    READ_ALL,
    SEARCH,
    SEARCH_WITHIN,
    Hit,
    hits_in,
    is_change,
    is_partial,
    is_unasked,
    look_of,
    path_of,
    previewed,
)
from .paths import is_table, named, unlisted
from .query_dates import in_the_tables_year
from .query_grammar import quoted

QUERY_CHARS = 400
_MOST_OPENED = 3
_SMALL_TABLE_BYTES = 250  # a larger one takes longer to read than to query
_SMALL_FOLDER_BYTES = 900
_DATE = re.compile(r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d")


def opening(view: View) -> tuple[str, Call] | None:
    """The thought and the call, if the next step is such a look."""
    if view.purpose != "act" or not view.files:
        return None
    if all(is_unasked(step) and look_of(step) != SEARCH for step in view.steps):
        return _within_a_long_file(view) or _at_a_named_file(view)
    if query := in_the_tables_year(view.steps, view.task):
        return "No row has that year, so I take the table's.", Call("sql", {"query": query})
    if is_change(view.steps) and not unlisted(view.task, view.files):  # a table is then edited, not queried
        return None
    return _at_a_small_folder(view) or _along_a_lead(view) or _at_a_found_table(view)


def _at_a_named_file(view: View) -> tuple[str, Call] | None:
    read = {path_of(step) for step in view.steps}
    queried = {previewed(step): step["ok"] for step in view.steps}
    meanings = named(view.task, view.files or ())[:_MOST_OPENED]
    needs_query = any(is_large_table(view, path) for path, *_ in meanings)  # a small one may be joined to it
    for path, *others in meanings:
        if not (others or path in read or queried.get(path)):
            is_queried = needs_query and is_table(path) and path not in queried
            return _at_a_table(path) if is_queried else (READ, Call("read_file", {"path": path}))
    return None


def _at_a_found_table(view: View) -> tuple[str, Call] | None:
    """One that a search has found, or that the model has opened."""
    at = max(at for at, step in enumerate(view.steps) if not is_unasked(step) or look_of(step) == SEARCH)
    found = view.steps[at]
    tool = found["action"]["tool"] if found["ok"] else ""
    paths = [path_of(found)] if tool == "read_file" else []
    if tool == "search":
        paths = _found_tables(view.steps[at:], view.task)
    tables = list(filter(is_table, paths))
    unseen = [path for path in tables if all(previewed(step) != path for step in view.steps)]
    return _at_a_table(unseen[0]) if unseen and any(is_large_table(view, path) for path in tables) else None


def _found_tables(steps: Sequence[Step], task: str) -> list[str]:
    """Those that match the task as well as any text does, and those that go with one of them."""
    searches = [hits_in(step["observation"]) for step in steps if step["action"]["tool"] == "search"]
    hits = [hit for found in searches for hit in found]
    shared = {hit: len(terms(task) & terms(f"{hit.path} {hit.text}")) for hit in searches[0]}
    enough = max((count for hit, count in shared.items() if not is_table(hit.path)), default=0)
    matching = [hit.path for at, hit in enumerate(shared) if shared[hit] >= enough or at == 0]
    best = list(dict.fromkeys(filter(is_table, matching)))[:2]
    of_the_best = [hit for hit in hits if hit.path in best]
    joined = [hit.path for hit in hits if any(_go_together(hit, other) for other in of_the_best)]
    return list(dict.fromkeys([*best, *joined]))[:_MOST_OPENED]


def _go_together(one: Hit, other: Hit) -> bool:
    """Tables with the same columns, or of which one has the other's key."""
    if set(_key(one)) & set(_columns(other)) or set(_key(other)) & set(_columns(one)):
        return True
    return bool(_columns(one)) and _columns(one) == _columns(other)


def _key(table: Hit) -> list[str]:
    """Its first column, unless that holds dates."""
    return [] if _DATE.match(table.text.partition("\n")[2]) else _columns(table)[:1]


def _columns(hit: Hit) -> list[str]:
    is_header = is_table(hit.path) and hit.line == "1"
    return re.findall(r"[^,;|\t]+", hit.text.partition("\n")[0]) if is_header else []


def _at_a_small_folder(view: View) -> tuple[str, Call] | None:
    """The first search leaves out what uses other words or another language, and all but five files."""
    files = view.files or {}
    if len(view.steps) > 1 or not (_leaves_files_out(view) and _takes(view, "grep", "pattern")):
        return None
    is_small = sum(files.values()) <= _SMALL_FOLDER_BYTES
    return (READ_ALL, EVERY_LINE) if is_small else None


def _along_a_lead(view: View) -> tuple[str, Call] | None:
    """A search for the names that the first one has found, or for a table's key."""
    [first, *later] = view.steps
    hits = hits_in(first["observation"])
    if not (hits and _leaves_files_out(view)) or any(look_of(step) != FOLLOW for step in later):
        return None
    if is_large_table(view, hits[0].path):
        lacking = terms(view.task) - terms(f"{hits[0].path} {hits[0].text}")
        key = terms(" ".join(_key(hits[0])))
        queries = [" ".join([*sorted(lacking), *sorted(key)])] if key and lacking else []
    else:
        queries = lead_queries([hit for hit in hits if not is_large_table(view, hit.path)], view.task)
    left = queries[len(later) :]
    return (FOLLOW, Call("search", {"query": left[0][:QUERY_CHARS]})) if left else None


def _leaves_files_out(view: View) -> bool:
    """Whether the first step is a search, and some file is not among its hits."""
    first = view.steps[0]
    if first["action"]["tool"] != "search" or not first["ok"]:
        return False
    return bool(set(view.files or ()) - {hit.path for hit in hits_in(first["observation"])})


def is_large_table(view: View, path: str) -> bool:
    size = (view.files or {}).get(path, 0)
    return is_table(path) and size > _SMALL_TABLE_BYTES and _takes(view, "sql", "query")


def _at_a_table(path: str) -> tuple[str, Call]:
    return PREVIEW, Call("sql", {"query": f"SELECT * FROM {quoted(path)}"})


def _within_a_long_file(view: View) -> tuple[str, Call] | None:
    last = view.steps[-1] if view.steps else None
    if last and look_of(last) == READ and is_partial(last) and _takes(view, "search", "path"):
        return SEARCH_WITHIN, Call("search", {"query": view.task[-QUERY_CHARS:], "path": path_of(last)})
    return None


def _takes(view: View, tool: str, argument: str) -> bool:
    return any(spec.name == tool and argument in spec.parameters.get("properties", ()) for spec in view.tools)
