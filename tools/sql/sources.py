"""The view through which a query sees the files that it names in one place."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from ..base import ToolFailure
from ..files.formats.workbook import WORKBOOKS
from ..files.globs import is_glob, matching_files
from ..files.names import existing, locate
from ..workspace import Workspace
from .engine import PRIVATE, identifier, literal
from .options import flag, read_options
from .query import Query, Source
from .reading.columns import Column
from .secrets import Veil
from .store import Kept, Store
from .table import Leaf, leaves_of, rebuilt

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "csv"),
    **dict.fromkeys(WORKBOOKS, "xlsx"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".parquet": "parquet",
}
_MIXES_COLUMNS = {
    "union",
    "except",
    "intersect",
    "unpivot",
    "case",
    "if",
    "coalesce",
    "ifnull",
    "greatest",
    "least",
}
_NO_PARTITION = ("NULL", "__HIVE_DEFAULT_PARTITION__")


@dataclass
class Views:
    """For one attempt at a query."""

    store: Store
    workspace: Workspace
    query: Query
    veil: Veil
    types_all: bool = False  # also the columns that the query does not seem to use
    numbering_as_numbers: bool = False
    has_skipped: bool = False
    has_numbering: bool = False
    notes: list[str] = field(default_factory=list)
    layouts: dict[str, list[str]] = field(default_factory=dict)  # the column names of each source
    _decimal_types: set[str] = field(default_factory=set)
    _measures: dict[str, str] = field(default_factory=dict)  # by column
    _one_decimal_type: str = ""

    def selects(self) -> list[str]:
        """For each source of the query, SQL for the rows of all of its files."""
        selects = [self._select(source) for source in self.query.sources]
        if len(self._decimal_types) < 2 or not self.query.words & _MIXES_COLUMNS:
            return selects
        # Where sums of two columns meet, DuckDB would round both to the fewer decimals.
        self._one_decimal_type = max(self._decimal_types)
        return [self._select(source) for source in self.query.sources]

    def _select(self, source: Source) -> str:
        files = self._files(source)
        formats = {name: _format(name, path, source) for name, path in files.items()}
        options = read_options(source.options, formats.values())
        tables = [
            self.store.get(name, path, formats[name], options, self.veil) for name, path in files.items()
        ]
        if not flag(source.options, "union_by_name"):
            _check_same_columns(tables)
        columns = tables[0].table.columns
        self.layouts[source.paths[0]] = [_described(column) for column in columns]
        # What one file shows a column to be, the others must agree with.
        typed: dict[str, tuple[str, Column]] = {}
        for kept in tables if len(tables) > 1 else ():
            for leaf in kept.table.columns:
                if self._is_wanted(leaf) and kept.typer.column(leaf).kind in ("number", "date"):
                    typed.setdefault(leaf.name.casefold(), (kept.table.name, kept.typer.column(leaf)))
        from_paths = _path_columns(source, formats, self.query)
        selects = []
        for kept in tables:
            self.notes += kept.table.notes
            values = {leaf.name: self._column(kept, leaf, typed) for leaf in kept.table.columns}
            taken = set(map(str.casefold, values))
            values |= {
                key: sql for key, sql in from_paths[kept.table.name].items() if key.casefold() not in taken
            }
            listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in values.items())
            selects.append(f"SELECT {listed} FROM {kept.table.rows}")
        return _union(selects)

    def _files(self, source: Source) -> dict[str, Path]:
        files = {}
        output = self.query.target and locate(self.workspace, self.query.target.path)
        for path in source.paths:
            if not is_glob(self.workspace, path):
                if not existing(self.workspace, path).is_dir():
                    files[path] = locate(self.workspace, path)
                    continue
                path = f"{path.rstrip('/')}/**/*.parquet"  # as Spark and pandas write one table
            matches = {
                name: file
                for name, file in sorted(matching_files(self.workspace, path, self.notes).items())
                # A merge that is run again must not read its own result, nor a lock file of Excel or macOS.
                if file != output and not file.name.startswith(("~$", ".", "_SUCCESS"))
            }
            if not matches:
                raise ToolFailure(f"No files match {path}.", "not_found")
            files |= matches
        return files

    def _is_wanted(self, column: Leaf) -> bool:
        return self.types_all or self.query.has_star or self.query.uses(column.name)

    def _column(self, kept: Kept, column: Leaf, typed: dict[str, tuple[str, Column]]) -> str:
        if not self._is_wanted(column):
            # If the query reads it after all, it fails, and is run again with every column.
            self.has_skipped = True
            return f"error('{PRIVATE}')::VARCHAR"
        is_flat = leaves_of(column) == [column]
        other = typed.get(column.name.casefold()) if is_flat else None
        return rebuilt(column, lambda leaf: self._value(kept, leaf, other))

    def _value(self, kept: Kept, leaf: Leaf, other: tuple[str, Column] | None) -> str:
        table = kept.table
        if self.veil.is_secret(table, leaf):
            return self.veil.hide_all(leaf, f"{leaf.expression}::VARCHAR")
        column = kept.typer.column(leaf)
        problem, note = column.problem or _misfit(kept, leaf, column, other), column.note
        if problem and self.query.uses(leaf.name):
            raise ToolFailure(problem)
        if column.kind == "measure" and not problem:
            return self._measured(kept, leaf, column)
        as_written = column.kind == "numbering" and not self.numbering_as_numbers
        if as_written and other and not column.is_code_by_name:
            as_written = False
        if column.kind == "numbering":
            self.has_numbering = True
            reading = "is kept as written" if as_written else "was read as numbers here"
            verb = "differs from" if as_written else "equals"
            note = f'{table.name}, column "{leaf.name}" {reading}, so 1.10 {verb} 1.1.'
        self.notes += filter(None, [problem or note])
        if as_written:
            return kept.as_written(leaf, column)
        # A column with no value in it takes the type that the other files or the query give it.
        if column.kind == "empty" or (column.kind == "missing" and other):
            return "NULL"
        if leaf.type.id != "varchar":
            return leaf.expression
        if column.type not in ("VARCHAR", "JSON"):
            is_decimal = column.type.startswith("DECIMAL")
            if is_decimal:
                self._decimal_types.add(column.type)
            return kept.converted(leaf, column, (is_decimal and self._one_decimal_type) or column.type)
        return f"({self.veil.hide_any(table, leaf, kept.text(leaf))})::{column.type}"

    def _measured(self, kept: Kept, leaf: Leaf, column: Column) -> str:
        """As written and in the order of their size, unless the query calculates and writes no file."""
        self.has_numbering = True
        if not self.numbering_as_numbers or self.query.target or leaf.name.casefold() not in self.query.words:
            return kept.as_written(leaf, column)
        about = f'{kept.table.name}, column "{leaf.name}"'
        if (other := self._measures.setdefault(leaf.name.casefold(), column.measure)) != column.measure:
            raise ToolFailure(
                f"{about} is in {column.measure}, and another file's in {other}. Query each alone."
            )
        self.notes.append(f"{about} was read as numbers, in {column.measure}.")
        return kept.converted(leaf, column, column.type)


def _format(name: str, path: Path, source: Source) -> str:
    file_format = FORMATS.get(path.suffix.lower(), source.format)
    if not file_format:
        raise ToolFailure(f"{name} is not a table. sql reads {', '.join(FORMATS)}; save it as one of those.")
    return file_format


def _described(column: Leaf) -> str:
    if "STRUCT" not in str(column.type):
        return column.name
    return f"{column.name} {str(column.type).replace(' VARCHAR', '').replace(' BIGINT', '')}"


def _misfit(kept: Kept, leaf: Leaf, column: Column, other: tuple[str, Column] | None) -> str:
    if (
        other is None
        or column.kind not in ("text", "number", "date", "measure")
        or column.kind == other[1].kind
    ):
        return ""
    where = f'{kept.table.name}, column "{leaf.name}"'
    if column.example:
        where = kept.typer.where(leaf, column.example)
    return (
        f"{where} does not fit: in {other[0]} that column holds a {other[1].kind}. "
        "Correct it, or read every column as text with the option all_varchar=true."
    )


def _path_columns(source: Source, formats: dict[str, str], query: Query) -> dict[str, dict[str, str]]:
    """For each file, SQL for its `filename` and for folders such as `year=2024` above a Parquet file."""
    parts: dict[str, dict[str, str]] = {name: {} for name in formats}
    if flag(source.options, "hive_partitioning", True):
        for name in (name for name in formats if formats[name] == "parquet"):
            pairs = re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", name)
            parts[name] = {unquote(key): unquote(value) for key, value in pairs}
    columns: dict[str, dict[str, str]] = {name: {} for name in formats}
    for key in dict.fromkeys(key for found in parts.values() for key in found):
        values = {
            name: found[key] for name, found in parts.items() if found.get(key, "NULL") not in _NO_PARTITION
        }
        shapes = {"BIGINT": r"0|-?[1-9]\d{0,17}", "DATE": r"\d{4}-\d\d-\d\d", "VARCHAR": "(?s).*"}
        sql_type = next(
            kind for kind, shape in shapes.items() if all(map(re.compile(shape).fullmatch, values.values()))
        )
        for name in formats:
            columns[name][key] = f"{literal(values[name]) if name in values else 'NULL'}::{sql_type}"
    if flag(source.options, "filename") or "filename" in query.words:
        for name in formats:
            columns[name]["filename"] = literal(name)
    return columns


def _union(selects: list[str]) -> str:
    """Nested in halves, because a chain of a thousand is too deep for the parser."""
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL BY NAME ({_union(selects[half:])})" if half else selects[0]


def _check_same_columns(tables: list[Kept]) -> None:
    names = [[column.name for column in kept.table.columns] for kept in tables]
    layouts = [frozenset(map(str.casefold, listed)) for listed in names]
    usual = layouts.index(max(dict.fromkeys(layouts), key=layouts.count))
    for index, layout in enumerate(layouts):
        if layout != layouts[usual]:
            raise ToolFailure(
                f"{tables[index].table.name} does not fit: its columns are ({', '.join(names[index])}), "
                f"but {tables[usual].table.name} has ({', '.join(names[usual])}). "
                "Leave it out, or fill the gaps with NULL by read_csv(..., union_by_name=true)."
            )
