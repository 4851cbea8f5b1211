"""The tables that are kept from one query to the next, each until its file changes."""

import hashlib
import sys
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

import duckdb

from ...rules.secrets.thread import Secrets
from ..base import ToolFailure
from ..builtin import os_errors
from ..files.documents import MB, check_regular
from .engine import Engine, check_time, literal
from .options import Options
from .reading.columns import Column, Typer
from .reading.readers import read_table
from .reading.utf8 import SMALL_BYTES
from .reading.values import number_in_sql
from .secrets import Veil
from .table import Leaf, Table

KEPT_BYTES = 500 * MB  # of files, beyond those of the latest query
KEPT_FILES = 2000
_FEW_SPELLINGS = 20


class Kept:
    """A table, and the SQL that reads its columns."""

    def __init__(self, table: Table, version: Hashable, size: int) -> None:
        self.table, self.version, self.size = table, version, size
        self.typer = Typer(table)
        self.taught: WeakSet[Secrets] = WeakSet()
        self._enums: dict[str, str] = {}

    def text(self, leaf: Leaf) -> str:
        """Rows that came through Python have lost the spaces around their cells already."""
        table = self.table
        if table.format == "csv" and table.unit != "line" and table.cells(leaf).may_have("c <> trim(c)"):
            return f"nullif(trim({leaf.expression}), '')"
        return leaf.expression

    def converted(self, leaf: Leaf, column: Column, sql_type: str) -> str:
        return f"({self._respelt(column, leaf.expression)})::{sql_type}"

    def as_written(self, leaf: Leaf, column: Column) -> str:
        """An ENUM keeps 1.1 apart from 1.10, as text does, and still puts 9.5 before 10.5."""
        engine, has_unit = self.table.engine, column.kind == "measure"

        def written(cell: str) -> str:
            number = self._respelt(column, cell)
            return f"CASE WHEN {number} IS NOT NULL THEN {cell} END" if has_unit else number

        if leaf.select not in self._enums:
            name = f"{self.table.schema}.{engine.new_name()}"
            order = "string_split(v, '.')::DOUBLE[]" if column.is_code_by_name else "v::DOUBLE"
            if has_unit:
                order = f"({self._respelt(column, 'v')})::DOUBLE"
            values = f"SELECT DISTINCT {written('c')} AS v FROM ({leaf.select})"
            engine.rows(
                f"CREATE TYPE {name} AS ENUM (FROM ({values}) WHERE v IS NOT NULL ORDER BY {order}, v)"
            )
            self._enums[leaf.select] = name
        return f"({written(leaf.expression)})::{self._enums[leaf.select]}"

    def _respelt(self, column: Column, cell: str) -> str:
        if column.mark:
            return number_in_sql(cell, column.mark)
        if not column.spellings:
            return cell
        if len(column.spellings) <= _FEW_SPELLINGS:
            cases = (
                f"WHEN {literal(old)} THEN {literal(new) if new else 'NULL'}"
                for old, new in column.spellings.items()
            )
            return f"CASE {cell} {' '.join(cases)} ELSE {cell} END"
        return f"nullif({self.table.engine.look_up(column.spellings, cell)}, '')"


class Store:
    def __init__(self) -> None:
        self.engine = Engine()
        self._kept: dict[Hashable, Kept] = {}  # the one used longest ago comes first
        self._in_use: set[Hashable] = set()

    def get(self, name: str, path: Path, file_format: str, options: Options, veil: Veil) -> Kept:
        check_time()
        key = (name, path, file_format, options)
        with os_errors(name):
            check_regular(path, name, sys.maxsize)
            version, size = _version(path)
            # Within one query, a file that is named twice is the same file.
            if key in self._kept and self._kept[key].version != version and key not in self._in_use:
                self._drop(self._kept.pop(key).table)
            if key not in self._kept:
                if not size:
                    raise ToolFailure(f"{name} is empty: it has no header and no rows.")
                self._kept[key] = Kept(self._read(name, path, file_format, options), version, size)
        kept = self._kept[key] = self._kept.pop(key)
        self._in_use.add(key)
        if veil.secrets not in kept.taught:
            veil.learn(kept.table)
            kept.taught.add(veil.secrets)
        return kept

    def end_query(self) -> None:
        try:
            with suppress(duckdb.TransactionException):
                self.engine.db.rollback()  # the time limit may have cut the query's own short
            self._drop_oldest()
        except duckdb.Error:  # an internal error of DuckDB's has left the engine of no use
            self.engine.close()
            self.engine, self._kept = Engine(), {}
        self._in_use.clear()
        self.engine.forget_functions()

    def _drop_oldest(self) -> None:
        spare = [key for key in self._kept if key not in self._in_use]
        size = sum(self._kept[key].size for key in spare)
        for key in spare:
            if size <= KEPT_BYTES and len(self._kept) <= KEPT_FILES:
                break
            size -= self._kept[key].size
            self._drop(self._kept.pop(key).table)

    def _read(self, name: str, path: Path, file_format: str, options: Options) -> Table:
        table = Table(self.engine, name, file_format, options, self.engine.new_name())
        self.engine.rows(f"CREATE SCHEMA {table.schema}")
        try:
            read_table(table, path)
        except BaseException:
            self._drop(table)
            raise
        return table

    def _drop(self, table: Table) -> None:
        (self.engine.scratch / table.schema).unlink(missing_ok=True)
        self.engine.rows(f"DROP SCHEMA {table.schema} CASCADE")


def _version(path: Path) -> tuple[Hashable, int]:
    """A small file can be written twice within one tick of the clock, so its content counts too."""
    status = path.stat()
    content = hashlib.sha256(path.read_bytes()).digest() if status.st_size <= SMALL_BYTES else b""
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, content), status.st_size
