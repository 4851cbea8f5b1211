"""sql: DuckDB over the workspace's files, shut off from everything else."""

import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...rules.secrets.redaction import redact, redact_value
from ...state.charset import decode
from ..base import Miss, Review, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, clip, declare, is_abandoned
from ..files.documents import read_bytes
from ..files.save import encode_as, save, writable
from ..files.text import TextFile, unify_newlines
from ..workspace import Workspace
from .query import EXAMPLE, Query, parse_query
from .secrets import Secrets
from .tables import FORMATS, MAX_TABLE_BYTES, Loader, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

MAX_ROWS = 100
CELL_CHARS = 500
QUERY_SECONDS = 120
_COUNTED_ROWS = 100_000
_MAX_NOTES = 4
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "memory_limit": "2GB",
    "max_temp_directory_size": "4GB",
}


def sql_tool(workspace: Workspace) -> ReviewedTool:
    def sql(query: str) -> str:
        """DuckDB over CSV, xlsx, JSON, Parquet: select sum(x) from 'a.csv'"""
        return _run(workspace, parse_query(query))

    def review(arguments: dict[str, Any]) -> Review:
        query = parse_query(arguments["query"])
        if query.target is None:
            return Review(effect="read_only")
        path = query.target.paths[0]
        try:
            verb = "replaces" if _output(workspace, path).exists() else "creates"
        except ToolFailure as refusal:
            return Review("deny", str(refusal), failure=refusal.kind)
        return Review() if workspace.yes else Review("ask", f"It {verb} {path}.", query.text)

    return declare(sql, "read_only" if workspace.read_only else "side_effect", review)


def _output(workspace: Workspace, path: str) -> Path:
    real = writable(workspace, path)
    if FORMATS.get(real.suffix.lower()) in (None, "xlsx"):
        raise ToolFailure(f"COPY cannot write {path}. Name a .csv, .tsv, .json or .parquet file.")
    return real


def _run(workspace: Workspace, query: Query) -> str:
    import duckdb

    with (
        tempfile.TemporaryDirectory(prefix="react-loop-sql-") as folder,
        duckdb.connect(config={**_SETTINGS, "temp_directory": f"{folder}/spill"}) as db,
    ):
        db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        loader = Loader(db, workspace, query, Path(folder))
        try:
            result = _execute(loader)
        except duckdb.InterruptException:
            raise ToolFailure("The query ran out of time. Make it simpler.", "timeout") from None
        except duckdb.PermissionException:
            raise ToolFailure(
                f"Permission denied: sql opens only tables in the workspace, named as in {EXAMPLE}",
                "permission",
            ) from None
        except duckdb.Error as error:
            raise ToolFailure(_explain(error, loader) + _notes(loader)) from None
        return type(result)(result + _notes(loader))


def _execute(loader: Loader) -> str:
    db, query = loader.db, loader.query
    path = query.target.paths[0] if query.target else ""
    draft = loader.scratch / f"result{_output(loader.workspace, path).suffix.lower()}" if path else None
    changes = [(source, loader.load(source)) for source in query.sources]
    if query.target:
        tabbed = path.lower().endswith((".tsv", ".tab")) and query.target.end == len(query.text)
        changes.append((query.target, literal(str(draft)) + " (DELIMITER '\t')" * tabbed))
        db.execute(f"SET allowed_paths = [{literal(str(draft))}]")
    text = query.text
    for place, replacement in sorted(changes, key=lambda change: -change[0].start):
        text = f"{text[: place.start]} {replacement} {text[place.end :]}"
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    with _time_limit(db):
        if draft is None:
            return _table(db.sql(text), loader.secrets)
        rows = db.execute(text).fetchall()[0][0]
    save(loader.workspace, path, _as_saved_before(loader.workspace, path, draft.read_bytes()))
    return f"Wrote {rows} rows to {path}"


def _as_saved_before(workspace: Workspace, path: str, data: bytes) -> bytes:
    """A text file that is replaced keeps its encoding and line endings."""
    real = writable(workspace, path)
    before = read_bytes(real, path, MAX_TABLE_BYTES) if real.exists() else b""
    if not before or (old := decode(before)).is_binary or real.suffix.lower() == ".parquet":
        return data
    return encode_as(TextFile.of(before, old), unify_newlines(data.decode()), path)


@contextmanager
def _time_limit(db: "DuckDBPyConnection") -> Iterator[None]:
    done, deadline = threading.Event(), time.monotonic() + QUERY_SECONDS

    def watch() -> None:
        while not done.wait(0.05):
            if is_abandoned() or time.monotonic() > deadline:
                db.interrupt()

    watcher = threading.Thread(target=copy_context().run, args=(watch,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _table(result: "DuckDBPyRelation | None", secrets: Secrets) -> str:
    if result is None:
        raise ToolFailure("Only a query that returns rows can be run.")
    names, floats = result.columns, [str(kind) in ("DOUBLE", "FLOAT") for kind in result.types]
    as_text = result.project(", ".join(f"#{number}::VARCHAR" for number in range(1, len(names) + 1)))
    rows = as_text.limit(_COUNTED_ROWS + 1).fetchall()
    lines = [clip(" | ".join(secrets.hide(name, CELL_CHARS) for name in names), PAGE_CHARS // 3)]
    if not rows:
        return Miss(f"No rows. The columns are: {lines[0]}")
    width = CELL_CHARS if len(rows) * len(names) > 1 else PAGE_CHARS // 2
    size = len(lines[0])
    for row in rows[:MAX_ROWS]:
        cells = (secrets.hide(_cell(*cell), width) for cell in zip(names, row, floats, strict=True))
        line = " | ".join(clip(cell.replace("\n", "\\n"), width) for cell in cells)
        if (size := size + len(line) + 1) > PAGE_CHARS - 1000 and len(lines) > 1:
            break
        lines.append(clip(line, PAGE_CHARS // 2 + 2))
    if (shown := len(lines) - 1) < len(rows):
        total = f"over {_COUNTED_ROWS}" if len(rows) > _COUNTED_ROWS else len(rows)
        lines.append(f"[Showing {shown} of {total} rows; aggregate, or add OFFSET {shown} for more]")
    return "\n".join(lines)


def _cell(name: str, value: str | None, is_float: bool) -> str:
    if value is None:
        return "NULL"
    if is_float:
        return f"{float(value):.15g}"
    # Under its column's name, which may be all that marks it as a secret.
    (shown,) = redact_value({name: value}).values()
    return str(shown)


def _explain(error: Exception, loader: Loader) -> str:
    # DuckDB quotes the query as it was rewritten, which would only confuse.
    message = re.split(
        r"\n+(?:LINE \d|\s*Candidate functions|Did you mean \"(?:pg_|sqlite_|duckdb_|file_))", str(error)
    )[0]
    message = redact(re.sub(r"source_\d+\.", "", message.replace(f"{loader.scratch}/", "")))
    message = clip(loader.secrets.hide(message, 1000), 1000).strip()
    if not loader.layouts:
        return f"{message}\nName a file in quotes, as in {EXAMPLE}" if "Catalog" in message else message
    layouts = (
        f"{path} has the columns: {clip(', '.join(names), 600)}" for path, names in loader.layouts.items()
    )
    hint = ["If those are a title, give the lines above the header: read_csv('FILE', skip=1)."]
    return "\n".join([message, *layouts, *(hint if "Referenced column" in message else [])])


def _notes(loader: Loader) -> str:
    notes = list(dict.fromkeys(loader.notes))
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"{len(notes) - _MAX_NOTES} more notes; query one file to see its own."]
    return "".join(f"\n[{note}]" for note in notes)
