"""Running one query over the workspace's files."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from ..base import ToolFailure
from ..builtin import clip
from ..context import current_secrets
from ..workspace import Workspace
from .engine import DENIED, PRIVATE, Engine, identifier
from .query import EXAMPLE, Query
from .secrets import Veil
from .sources import Views
from .spellings import other_spellings
from .store import Store

_MAX_NOTES = 6


@dataclass(frozen=True)
class Result:
    rows: duckdb.DuckDBPyRelation
    engine: Engine
    veil: Veil


def run_query(store: Store, workspace: Workspace, query: Query, use: Callable[[Result], str]) -> str:
    """What `use` makes of the result, followed by what was assumed about the files."""
    engine = store.engine
    engine.check(_rewritten(query, ["t"] * len(query.sources)))
    veil = Veil(engine, current_secrets())
    views = Views(store, workspace, query, veil)
    try:
        with engine.time_limit():
            while True:
                try:
                    said = _attempt(views, use)
                    return type(said)(said + _notes(views))
                except (duckdb.InterruptException, duckdb.PermissionException):
                    raise
                except duckdb.Error as error:
                    views = _next_attempt(views, error)
    except duckdb.InterruptException:
        raise ToolFailure("The query ran out of time. Make it simpler.", "timeout") from None
    except duckdb.PermissionException:
        raise ToolFailure(DENIED, "permission") from None
    finally:
        store.end_query()


def _attempt(views: Views, use: Callable[[Result], str]) -> str:
    engine, query = views.store.engine, views.query
    selects = views.selects()
    # In a schema of its own, a view can have the file's name, as in `sales.total`.
    names = [
        f"{PRIVATE}_view{number}.{identifier(Path(source.paths[0]).stem or 'data')}"
        for number, source in enumerate(query.sources)
    ]
    text = _rewritten(query, names)
    statements = engine.db.extract_statements(text)
    if [statement.type.name for statement in statements] not in (["SELECT"], ["MULTI"]):  # PIVOT is MULTI
        raise ToolFailure("Only one query that returns rows can be run.")
    if query.target:
        views.veil.prepare_reveal()
    engine.db.begin()  # whatever the query leaves behind goes with the rollback
    try:
        for name, select in zip(names, selects, strict=True):
            engine.db.execute(f"CREATE SCHEMA {name.partition('.')[0]}; CREATE VIEW {name} AS {select}")
        said = use(Result(engine.db.sql(text), engine, views.veil))
        views.notes += map(views.veil.secrets.redact, other_spellings(engine, names, query.text, said))
        return said
    finally:
        engine.db.rollback()


def _next_attempt(views: Views, error: duckdb.Error) -> Views:
    fresh = replace(views, has_skipped=False, has_numbering=False, notes=[])
    is_about_types = isinstance(error, duckdb.BinderException | duckdb.ConversionException)
    reads_skipped = PRIVATE in str(error).partition("\n")[0]
    calculates_with_numbering = views.has_numbering and is_about_types and not reads_skipped
    if calculates_with_numbering and not views.numbering_as_numbers:
        return replace(fresh, numbering_as_numbers=True)
    if views.has_skipped and (is_about_types or reads_skipped):
        return replace(fresh, types_all=True)
    raise ToolFailure(_explain(error, views) + _notes(views)) from None


def _rewritten(query: Query, names: list[str]) -> str:
    text = query.text
    for source, name in reversed(list(zip(query.sources, names, strict=True))):
        text = f"{text[: source.start]} {name} {text[source.end :]}"
    return text


def _explain(error: Exception, views: Views) -> str:
    # DuckDB quotes the query as it was rewritten, which would only confuse.
    message = re.split(
        r"\n+(?:LINE \d|\s*Candidate functions|At:|Did you mean \"(?:pg_|sqlite_|duckdb_|file_|react_))",
        str(error),
    )[0]
    message = re.sub(r"Invalid Input Error: Python exception .*?: \w+: ", "", message)
    message = re.sub(rf"{PRIVATE}\w*\.?", "", message)
    message = clip(views.veil.secrets.redact(message), 1000).strip()
    if not views.layouts:
        return f"{message}\nName a file in quotes, as in {EXAMPLE}" if "Catalog" in message else message
    lines = [message]
    lines += [
        f"{path} has the columns: {clip(', '.join(names), 600)}" for path, names in views.layouts.items()
    ]
    if views.query.target and "ENUM(" in message:
        lines.append("COPY keeps values with a unit as written. Calculate in a query without COPY first.")
    if "Referenced column" in message:
        lines.append("If those are a title, give the lines above the header: read_csv('FILE', skip=1).")
    return "\n".join(lines)


def _notes(views: Views) -> str:
    notes = list(dict.fromkeys(views.notes))
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"{len(notes) - _MAX_NOTES} more notes; query one file to see its own."]
    if views.veil.hidden_in:
        notes.append(
            f"Secrets in {', '.join(sorted(views.veil.hidden_in))} are placeholders to SQL: "
            "they can be counted, matched with each other and copied, but not looked into."
        )
    return "".join(f"\n[{note}]" for note in notes)
