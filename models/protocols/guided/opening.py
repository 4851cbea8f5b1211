"""The looks that need no choice, and so no model: at a named file, a table or a tiny folder."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from ...types import Call, View
from .paths import is_table, named

READ = "The task names this file."
PREVIEW = "A table is queried, so I look at its columns."
SEARCH_WITHIN = "The file is long, so I search in it."
READ_ALL = "The files are few and short, so I read them all."
THOUGHTS = (READ, PREVIEW, SEARCH_WITHIN, READ_ALL)

QUERY_CHARS = 400
_MOST_OPENED = 3
_SMALL_TABLE_BYTES = 250  # a larger one takes longer to read than to query
_SMALL_FOLDER_BYTES = 900
HIT = re.compile(r"^([^:\n]+):\d+: (.*)", re.M)  # a path and a line, from `search` or `grep`
_PARTIAL = re.compile(r"more from offset=\d+\]|^\[cut: ", re.M)
_PREVIEW = re.compile(r"SELECT \* FROM '(.*)'")


def opening(view: View) -> tuple[str, Call] | None:
    """The thought and the call, if the next step is such a look."""
    if view.purpose != "act" or not view.files:
        return None
    if all(step["thought"] in THOUGHTS for step in view.steps):
        return _within_a_long_file(view) or _at_a_named_file(view)
    return _at_a_found_table(view) or _at_a_small_folder(view)


def path_of(step: Mapping[str, Any]) -> str:
    return str(step["action"]["args"].get("path", ""))


def previewed(step: Mapping[str, Any]) -> str | None:
    """The table that this step was a look at."""
    query = str(step["action"]["args"].get("query", "")) if step["thought"] == PREVIEW else ""
    return match[1].replace("''", "'") if (match := _PREVIEW.fullmatch(query)) else None


def is_partial(step: Mapping[str, Any]) -> bool:
    return _PARTIAL.search(step["observation"]) is not None


def _at_a_named_file(view: View) -> tuple[str, Call] | None:
    read = {path_of(step) for step in view.steps}
    queried = {previewed(step): step["ok"] for step in view.steps}
    meanings = named(view.task, view.files or ())[:_MOST_OPENED]
    needs_query = any(_is_large_table(view, path) for path, *_ in meanings)  # a small one may be joined to it
    for path, *others in meanings:
        if not (others or path in read or queried.get(path)):
            is_queried = needs_query and is_table(path) and path not in queried
            return _at_a_table(path) if is_queried else (READ, Call("read_file", {"path": path}))
    return None


def _at_a_found_table(view: View) -> tuple[str, Call] | None:
    """Among a search's two best hits, or a file that the model has opened."""
    found = next(step for step in reversed(view.steps) if step["thought"] not in THOUGHTS)
    tool = found["action"]["tool"] if found["ok"] else ""
    paths = {"search": _hits(found)[:2], "read_file": [path_of(found)]}.get(tool, [])
    tables = list(takewhile(is_table, paths))
    unseen = [path for path in tables if all(previewed(step) != path for step in view.steps)]
    return _at_a_table(unseen[0]) if unseen and any(_is_large_table(view, path) for path in tables) else None


def _at_a_small_folder(view: View) -> tuple[str, Call] | None:
    """The first search leaves out what uses other words or another language, and all but five files."""
    [first, *later], files = view.steps, view.files or {}
    if later or first["action"]["tool"] != "search" or not _takes(view, "grep", "pattern"):
        return None
    is_small = sum(files.values()) <= _SMALL_FOLDER_BYTES
    return (READ_ALL, Call("grep", {"pattern": "."})) if is_small and files.keys() - _hits(first) else None


def _hits(search: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(path for path, _ in HIT.findall(search["observation"])))


def _is_large_table(view: View, path: str) -> bool:
    size = (view.files or {}).get(path, 0)
    return is_table(path) and size > _SMALL_TABLE_BYTES and _takes(view, "sql", "query")


def _at_a_table(path: str) -> tuple[str, Call]:
    quoted = path.replace("'", "''")
    return PREVIEW, Call("sql", {"query": f"SELECT * FROM '{quoted}'"})


def _within_a_long_file(view: View) -> tuple[str, Call] | None:
    last = view.steps[-1] if view.steps else None
    if last and last["thought"] == READ and is_partial(last) and _takes(view, "search", "path"):
        return SEARCH_WITHIN, Call("search", {"query": view.task[-QUERY_CHARS:], "path": path_of(last)})
    return None


def _takes(view: View, tool: str, argument: str) -> bool:
    return any(spec.name == tool and argument in spec.parameters.get("properties", ()) for spec in view.tools)
