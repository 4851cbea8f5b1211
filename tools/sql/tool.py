"""The tools `sql` and `chart`. DuckDB is imported at the first query."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..base import Review, ReviewedTool, ToolFailure
from ..builtin import declare
from ..files.save import writable
from ..workspace import Workspace
from .output.targets import Output, copy_output, review_write
from .query import Query, Target, parse_query

if TYPE_CHECKING:
    from .runner import Result
    from .store import Store


class Database:
    """A workspace's kept tables, which the two tools share."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._store: Store | None = None
        self._lock = threading.Lock()

    def run(self, query: Query, use: Callable[["Result"], str]) -> str:
        from .runner import run_query
        from .store import Store

        if not self._lock.acquire(timeout=1):  # a long query holds up nobody else
            store = Store()
            try:
                return run_query(store, self.workspace, query, use)
            finally:
                store.engine.close()
        try:
            self._store = self._store or Store()
            return run_query(self._store, self.workspace, query, use)
        finally:
            self._lock.release()


def sql_tool(database: Database) -> ReviewedTool:
    workspace = database.workspace

    def sql(query: str) -> str:
        """DuckDB over CSV, xlsx, JSON, Parquet: select sum(x) from 'a.csv'; or copy (...) to 'b.xlsx'"""
        from .output.export import export
        from .output.page import show_page

        parsed = parse_query(query)
        if parsed.target is None:
            return database.run(parsed, show_page)
        writable(workspace, parsed.target.path)
        return database.run(parsed, partial(export, workspace, copy_output(parsed.target)))

    def review(arguments: dict[str, Any]) -> Review:
        target = parse_query(arguments["query"]).target
        if target is None:
            return Review(effect="read_only")
        return review_write(workspace, copy_output(target), arguments["query"])

    return _keeping_placeholders(declare(sql, "read_only" if workspace.read_only else "side_effect", review))


def chart_tool(database: Database) -> ReviewedTool:
    workspace = database.workspace

    def chart(
        query: str,
        path: str,
        kind: Literal["bar", "barh", "stacked", "line", "scatter", "pie"] = "bar",
        title: str = "",
    ) -> str:
        """Draw a sql query (a label column, then numbers) to a .png, .svg or .xlsx file."""
        from .output.chart import draw

        output, parsed = _chart_output(path, title), parse_query(query)
        if parsed.target:
            raise ToolFailure("Give chart a SELECT, not a COPY.")
        writable(workspace, path)
        return database.run(
            replace(parsed, target=Target(path)), partial(draw, workspace, output, kind, title)
        )

    def review(arguments: dict[str, Any]) -> Review:
        parse_query(arguments["query"])
        output = _chart_output(arguments["path"], arguments.get("title", ""))
        return review_write(workspace, output, arguments["query"])

    return _keeping_placeholders(declare(chart, "side_effect", review))


def _chart_output(path: str, title: str) -> Output:
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in ("png", "svg", "xlsx"):
        raise ToolFailure(f"A chart cannot be saved as {path}. Name a .png, .svg or .xlsx file.")
    if file_format != "xlsx":
        return Output(path, file_format)
    # The word Chart keeps it from replacing a sheet of data.
    name = "".join(char for char in title if char.isalnum() or char in " -")
    return Output(path, file_format, {"sheet": f"Chart {name}"[:31].strip()})


def _keeping_placeholders(tool: ReviewedTool) -> ReviewedTool:
    """The query runs on cells with placeholders in them, so one that it names must stay as it is."""
    tool.metadata = {**(tool.metadata or {}), "placeholders": "keep"}
    return tool
