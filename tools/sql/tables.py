"""Loading the files that a query names into DuckDB, each read in its own way."""

import csv
import json
import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ...rules.secrets.redaction import redact
from ..base import ToolFailure
from ..builtin import is_abandoned
from ..files.documents import MB, decode_text, read_bytes
from ..files.formats.table import SheetNumber
from ..files.formats.workbook import WORKBOOKS, read_sheets
from ..files.globs import is_glob, matching_files
from ..files.names import existing, locate
from ..workspace import Workspace
from .columns import Column, Hints, type_columns
from .query import Query, Source
from .rows import find_grid, split_rows
from .secrets import Secrets
from .values import Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_TABLE_BYTES = 100 * MB
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "csv"),
    **dict.fromkeys(WORKBOOKS, "xlsx"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".parquet": "parquet",
}
_OPTIONS = (
    "delim",
    "sep",
    "header",
    "skip",
    "sheet",
    "decimal_separator",
    "dateformat",
    "all_varchar",
    "union_by_name",
    "filename",
)
_ALWAYS_DETECTED = ("auto_detect", "encoding", "format", "sample_size", "null_padding", "thousands")


@dataclass
class _Table:
    file: str
    sql_name: str
    columns: list[Column]


@dataclass
class Loader:
    """DuckDB reads only copies made in `scratch`, never a path that the query gave."""

    db: "DuckDBPyConnection"
    workspace: Workspace
    query: Query
    scratch: Path
    notes: list[str] = field(default_factory=list)
    layouts: dict[str, list[str]] = field(default_factory=dict)  # the column names of each source
    secrets: Secrets = field(default_factory=Secrets)
    _numbers: "count[int]" = field(default_factory=count)

    def load(self, source: Source) -> str:
        """The name of a view that holds all of the source's files."""
        if unknown := source.options.keys() - {*_OPTIONS, *_ALWAYS_DETECTED}:
            raise ToolFailure(f"There is no option {min(unknown)}. There are: {', '.join(_OPTIONS)}.")
        tables = [self._table(name, path, source) for name, path in self._files(source).items()]
        if not _flag(source, "union_by_name"):
            _check_same_columns(tables)
        typed = {
            column.name.casefold(): (table.file, column)
            for table in reversed(tables)
            for column in table.columns
            if column.kind in ("number", "date")
        }
        self._report(tables, typed)
        names = [column.name for column in tables[0].columns]
        self.layouts[source.paths[0]] = [
            f"{column.name} {column.type}" if "STRUCT" in column.type else column.name
            for column in tables[0].columns
        ]
        wants_filename = _flag(source, "filename") or "filename" in self.query.words
        add_filename = wants_filename and "filename" not in map(str.casefold, names)
        selects = [_select(table, add_filename, typed) for table in tables]
        # In a schema of its own, the view can have the file's name, as in `sales.total`.
        schema = f"source_{next(self._numbers)}"
        view = f"{schema}.{identifier(Path(source.paths[0]).stem or 'data')}"
        self.db.execute(f"CREATE SCHEMA {schema}; CREATE VIEW {view} AS {_union(selects)}")
        return view

    def _files(self, source: Source) -> dict[str, Path]:
        files = {}
        output = self.query.target and locate(self.workspace, self.query.target.paths[0])
        for path in source.paths:
            if not is_glob(self.workspace, path):
                files[path] = existing(self.workspace, path)
                continue
            matches = {
                name: file
                for name, file in matching_files(self.workspace, path, self.notes).items()
                # A merge that is run again must not read its own result, nor a lock file of Excel or macOS.
                if file != output and not file.name.startswith(("~$", "."))
            }
            if not matches:
                raise ToolFailure(f"No files match {path}.", "not_found")
            files |= matches
        return files

    def _table(self, name: str, path: Path, source: Source) -> _Table:
        if is_abandoned():
            raise ToolFailure("The query ran out of time while reading its files.", "timeout")
        data = read_bytes(path, name, MAX_TABLE_BYTES)
        file_format = FORMATS.get(path.suffix.lower())
        if file_format is None:
            raise ToolFailure(
                f"{name} is not a table. sql reads {', '.join(FORMATS)}; save it as one of those."
            )
        if not data:
            raise ToolFailure(f"{name} is empty: it has no header and no rows.")
        table = _Table(name, f"file_{next(self._numbers)}", [])
        copy = self.scratch / table.sql_name
        if file_format in ("csv", "xlsx"):
            table.columns = self._stage_grid(data, name, file_format, source, copy)
            types = ", ".join(f"{literal(column.name)}: '{column.type}'" for column in table.columns)
            reader = (
                f"read_csv({literal(str(copy))}, columns={{{types}}}, auto_detect=false, header=false, "
                """delim=',', quote='"', escape='"', new_line='\\n')"""
            )
        elif file_format == "json":
            copy.write_text(_valid_json(decode_text(data, name).text, name), encoding="utf-8")
            reader = f"read_json({literal(str(copy))}, sample_size=-1, maximum_object_size={MAX_TABLE_BYTES})"
        else:
            copy.write_bytes(data)
            reader = f"read_parquet({literal(str(copy))})"
        self._create(table, reader, copy)
        self.secrets.collect(self.db, table.sql_name)
        return table

    def _create(self, table: _Table, reader: str, copy: Path) -> None:
        import duckdb

        try:
            self.db.execute(f"CREATE TABLE {table.sql_name} AS FROM {reader}")
        except duckdb.Error as error:
            reason = str(error).split("\n")[0].replace(str(copy), table.file)
            raise ToolFailure(f"{table.file} cannot be read. {reason}") from None
        copy.unlink()
        if not table.columns:
            made = self.db.table(table.sql_name)
            table.columns = [
                Column(name, str(kind), kind="code")
                for name, kind in zip(made.columns, made.types, strict=True)
            ]

    def _stage_grid(
        self, data: bytes, name: str, file_format: str, source: Source, copy: Path
    ) -> list[Column]:
        options = source.options
        if file_format == "xlsx":
            rows, delimiter = self._sheet(data, name, options.get("sheet")), ""
        else:
            text = decode_text(data, name).text
            if "PRIVATE KEY" in text and self.query.target is None:
                text = redact(text)  # cut into rows, a key could no longer be recognised
            given = options.get("delim", options.get("sep", "")).replace("\\t", "\t")
            rows, delimiter = split_rows(text, name, given[:1])
        skip = int(options["skip"]) if options.get("skip", "").isdecimal() else None
        grid = find_grid(
            rows, name, skip=skip, header=_flag(source, "header") if "header" in options else None
        )
        self.notes += grid.notes
        mark, date_format = options.get("decimal_separator", ""), options.get("dateformat", "")
        if mark not in ("", ".", ","):
            raise ToolFailure("decimal_separator must be '.' or ','.")
        columns = type_columns(grid, Hints(name, delimiter, mark, date_format, _flag(source, "all_varchar")))
        spellings = [column.values for column in columns]
        with copy.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(map(dict.get, spellings, cells, cells) for _, cells in grid.rows)
        return columns

    def _sheet(self, data: bytes, name: str, wanted: str | None) -> list[Row]:
        sheets = {sheet.title: sheet.rows for sheet in read_sheets(data, name) if sheet.rows}
        if wanted is None:
            # A cover sheet of notes has one column, and is passed over for a table.
            tables = (title for title, rows in sheets.items() if any(sum(map(bool, row)) > 1 for row in rows))
            wanted = next(tables, next(iter(sheets), ""))
            if len(sheets) > 1:
                self.notes.append(
                    f"{name}: read the sheet {wanted} of {', '.join(sheets)}. "
                    f"For another, use read_xlsx('{name}', sheet='NAME')."
                )
        elif wanted not in sheets:
            raise ToolFailure(
                f"{name} has no sheet {wanted} with data. It has: {', '.join(sheets)}.", "not_found"
            )
        rows = [
            [cell if isinstance(cell, SheetNumber) else cell.strip() for cell in row]
            for row in sheets.get(wanted, [])
        ]
        width = max(map(len, rows), default=0)
        return [(line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1) if any(row)]

    def _report(self, tables: list[_Table], typed: dict[str, tuple[str, Column]]) -> None:
        """Stop at what would make the result wrong, and note what the reader should know."""
        for table in tables:
            for column in table.columns:
                problem = column.problem
                file, other = typed.get(column.name.casefold(), ("", column))
                if column.kind in ("text", "number", "date") and column.kind != other.kind:
                    where = column.example or f'{table.file}, column "{column.name}"'
                    problem = (
                        f"{where} does not fit: in {file} that column holds a {other.kind}. "
                        "Correct it, or read every column as text with the option all_varchar=true."
                    )
                if problem and self.query.uses(column.name):
                    raise ToolFailure(problem)
                if self.query.uses(column.name) or self.query.has_star:
                    self.notes += filter(None, [problem or column.note])


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _valid_json(text: str, name: str) -> str:
    """One or more JSON values. DuckDB would read an array that was cut short as if it were whole."""
    decoder, value_start, end = json.JSONDecoder(), re.compile(r"\S"), 0
    try:
        while start := value_start.search(text, end):
            end = decoder.raw_decode(text, start.start())[1]
    except (ValueError, RecursionError) as error:
        raise ToolFailure(f"{name} cannot be read as JSON: {error}.") from None
    return text


def _flag(source: Source, option: str) -> bool:
    return source.options.get(option, "").lower() in ("true", "1")


def _select(table: _Table, add_filename: bool, typed: Container[str]) -> str:
    # A column with no value in it takes the type that the other files or the query give it.
    columns = []
    for column in table.columns:
        is_null = column.kind == "empty" or (column.kind == "missing" and column.name.casefold() in typed)
        columns.append("NULL AS " * is_null + identifier(column.name))
    filename = f", {literal(table.file)} AS filename" if add_filename else ""
    return f"SELECT {', '.join(columns)}{filename} FROM main.{table.sql_name}"


def _union(selects: list[str]) -> str:
    """Nested in halves, because a chain of a thousand is too deep for the parser."""
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL BY NAME ({_union(selects[half:])})" if half else selects[0]


def _check_same_columns(tables: list[_Table]) -> None:
    layouts = [frozenset(column.name.casefold() for column in table.columns) for table in tables]
    usual = tables[layouts.index(max(dict.fromkeys(layouts), key=layouts.count))]
    for table, layout in zip(tables, layouts, strict=True):
        if layout != layouts[tables.index(usual)]:
            odd, expected = (", ".join(column.name for column in each.columns) for each in (table, usual))
            raise ToolFailure(
                f"{table.file} does not fit: its columns are ({odd}), but {usual.file} has ({expected}). "
                "Leave it out, or fill the gaps with NULL by read_csv(..., union_by_name=true)."
            )
