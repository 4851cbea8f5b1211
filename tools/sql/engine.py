"""One DuckDB instance. It can open no file outside its scratch folder, no address and no extension."""

import re
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from ..base import ToolFailure
from ..builtin import is_abandoned
from .query import EXAMPLE

QUERY_SECONDS = 120
# Starts the name of everything that holds data as it is in the file. No query may contain it.
PRIVATE = "react_loop_kept"
DENIED = f"Permission denied: sql opens only tables in the workspace, named as in {EXAMPLE}"
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "memory_limit": "2GB",
}
_HARMLESS_FUNCTIONS = {"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"}
_CATALOG = r"duckdb_\w+|sqlite_\w+|pg_catalog|pg_(?:get_)?view\w+|information_schema"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


class Engine:
    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix=PRIVATE)).resolve()
        self.db = duckdb.connect(config={**_SETTINGS, "temp_directory": str(self.scratch / "spill")})
        self.close = weakref.finalize(self, _close, self.db, self.scratch)
        self.db.execute(
            "SET enable_progress_bar = false; SET TimeZone = 'UTC'; "
            f"SET allowed_directories = [{literal(str(self.scratch))}]; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        self._numbers = count()
        self._functions: dict[str, Callable[[str, str], str]] = {}
        self._replacements: dict[str, dict[str, str]] = {}

    def new_name(self) -> str:
        return f"{PRIVATE}_{next(self._numbers)}"

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.db.execute(sql).fetchall()

    def values(self, sql: str) -> list[Any]:
        return [row[0] for row in self.rows(sql)]

    def function(self, name: str, body: Callable[[str, str], str]) -> str:
        """The name by which SQL calls `body`, which replaces the last one that was given as `name`."""
        functions, sql_name = self._functions, f"{PRIVATE}_{name}"
        if name not in functions:
            text = self.db.sqltype("VARCHAR")
            self.db.create_function(
                sql_name, lambda key, cell: functions[name](key, cell), [text, text], text
            )
        functions[name] = body
        return sql_name

    def look_up(self, replacements: dict[str, str], cell: str) -> str:
        """SQL for the replacement of a cell, or for the cell if it has none."""
        tables, key = self._replacements, str(len(self._replacements))
        tables[key] = replacements
        return f"{self.function('look_up', lambda key, cell: tables[key].get(cell, cell))}('{key}', {cell})"

    def forget_functions(self) -> None:
        """They hold one thread's secrets, and the data of tables that may be dropped."""
        self._replacements.clear()
        self._functions.update(dict.fromkeys(self._functions, lambda _, __: ""))

    @contextmanager
    def time_limit(self) -> Iterator[None]:
        done, deadline = threading.Event(), time.monotonic() + QUERY_SECONDS

        def watch() -> None:
            while not done.wait(0.05):
                if is_abandoned() or time.monotonic() > deadline:
                    self.db.interrupt()

        watcher = threading.Thread(target=copy_context().run, args=(watch,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def check(self, text: str) -> None:
        """Refuse whatever could reach a kept table other than through its view, where secrets are hidden.

        This looks at the bare text, strings and comments too, so that no way of quoting gets round it.
        """
        # With one argument, histogram is the aggregate.
        text = re.sub(r"(?i)histogram(?=\(\s*\w+\s*\))", " ", text)
        called = re.findall(r"(\w+)(?=[^\w,;()]*?(?:\(|/\*|--))", text.lower())
        if re.search(rf"(?i){PRIVATE}|\b(?:{_CATALOG})", text) or _table_functions().intersection(called):
            raise ToolFailure(DENIED, "permission")


def check_time() -> None:
    if is_abandoned():
        raise ToolFailure("The query ran out of time while reading its files.", "timeout")


def _close(db: duckdb.DuckDBPyConnection, scratch: Path) -> None:
    db.close()
    shutil.rmtree(scratch, ignore_errors=True)


@cache
def _table_functions() -> frozenset[str]:
    with duckdb.connect() as db:
        listed = db.execute("SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'")
        return frozenset(name for (name,) in listed.fetchall()) - _HARMLESS_FUNCTIONS
