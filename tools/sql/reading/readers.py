"""Loading one file into the engine. DuckDB reads only a copy, never a path that a query gave."""

import csv
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import duckdb

from ...base import ToolFailure
from ...files.documents import MB, read_bytes
from ...files.formats.table import SheetNumber
from ...files.formats.table import Table as Sheet
from ...files.formats.workbook import read_sheets
from ..engine import check_time, literal
from ..table import Table
from .delimited import BadQuote, find_delimiter, quotings, split_rows
from .header import HEAD_ROWS, Head, find_head, unique_names
from .records import read_json
from .totals import remove_non_data
from .utf8 import SMALL_BYTES, copy_as_utf8
from .values import Row

MAX_WORKBOOK_BYTES = 100 * MB
_LONGEST_LINE = 2 * MB  # DuckDB's default
_RFC_4180 = """auto_detect=false, header=false, quote='"', escape='"'"""


def read_table(table: Table, path: Path) -> None:
    """Fill in `table`. Except from Parquet, every value is loaded as the text that the file has."""
    copy = table.engine.scratch / table.schema
    table.rows = f"{table.schema}.data"
    try:
        _READERS[table.format](table, path, copy)
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        reason = str(error).split("\n")[0].replace(str(copy), table.name)
        if "Malformed JSON" in reason:
            reason += "JSON allows no comments, code fences or commas after the last item."
        raise ToolFailure(f"{table.name} cannot be read. {reason}") from None
    finally:
        if table.format != "parquet":
            copy.unlink(missing_ok=True)


def _read_parquet(table: Table, path: Path, copy: Path) -> None:
    shutil.copyfile(path, copy)
    table.rows, table.line = f"read_parquet({literal(str(copy))}, hive_partitioning=false)", "0"
    table.add_all_columns()


def _read_delimited(table: Table, path: Path, copy: Path) -> None:
    copy_as_utf8(table, path, copy, trust_start=True)
    try:
        _load_delimited(table, copy)
    except UnicodeDecodeError:  # far down a large file, which was copied as it is
        copy_as_utf8(table, path, copy)
        _load_delimited(table, copy)


def _load_delimited(table: Table, copy: Path) -> None:
    table.delimiter, skipped = find_delimiter(table.opening, table.options.delimiter)
    failures: list[BadQuote] = []
    for quoting in quotings(copy):
        try:
            with copy.open(encoding="utf-8") as file:
                rows = split_rows(file, table.name, table.delimiter, skipped, quoting)
                head = _head(table, rows)
                if failures or not _load_directly(table, copy, head):
                    _load_rows(table, head, chain(head.rows, rows))
            return _finish(table, head)
        except BadQuote as failure:
            failures.append(failure)
    raise failures[0]


def _load_directly(table: Table, copy: Path, head: Head) -> bool:
    """Let DuckDB parse a large file. It refuses ragged rows and odd quotes, which Python then reads."""
    if copy.stat().st_size <= SMALL_BYTES or not head.rows:
        return False
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(head.names)))
    with suppress(duckdb.InvalidInputException):
        table.engine.db.execute(
            f"CREATE OR REPLACE TABLE {table.rows} AS FROM read_csv({literal(str(copy))}, {_RFC_4180}, "
            f"delim={literal(table.delimiter)}, skip={head.rows[0][0] - 1}, columns={{{columns}}})"
        )
        loaded = table.engine.rows(f"FROM {table.rows} LIMIT {2 * HEAD_ROWS}")
        filled = [
            cells for row in loaded if (cells := [cell.strip() for cell in row if cell and cell.strip()])
        ]
        expected = [list(filter(None, cells)) for _, cells in head.rows]
        return filled[: len(expected)] == expected
    return False


def _load_rows(table: Table, head: Head, rows: Iterable[Row]) -> None:
    """Short rows are padded, and a long one is refused."""
    width, longest = len(head.names), 0
    staged = table.engine.scratch / f"{table.schema}_rows"
    try:
        with staged.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for line, cells in rows:
                if any(cells[width:]):
                    raise ToolFailure(
                        f"{table.name} line {line} has {len(cells)} values, but the header has {width}. "
                        "Quote any value that contains the delimiter, or name the extra column."
                    )
                longest = max(longest, writer.writerow([*cells[:width], *[""] * (width - len(cells)), line]))
                if line % 10_000 == 0:
                    check_time()
        columns = "".join(f"c{index}: 'VARCHAR', " for index in range(width))
        table.engine.db.execute(
            f"CREATE OR REPLACE TABLE {table.rows} AS FROM read_csv({literal(str(staged))}, {_RFC_4180}, "
            f"delim=',', new_line='\\n', max_line_size={max(_LONGEST_LINE, 4 * longest)}, "
            f"columns={{{columns}line: 'BIGINT'}})"
        )
    finally:
        staged.unlink(missing_ok=True)
    table.line = table.unit = "line"


def _read_sheet(table: Table, path: Path, _: Path) -> None:
    sheet = _chosen_sheet(table, read_sheets(read_bytes(path, table.name, MAX_WORKBOOK_BYTES), table.name))
    table.real_numbers = {cell for row in sheet.rows for cell in row if isinstance(cell, SheetNumber)}
    width = max(map(len, sheet.rows))
    rows = (
        (line, [cell.strip() for cell in row] + [""] * (width - len(row)))
        for line, row in enumerate(sheet.rows, 1)
        if any(row)
    )
    table.opening = "\n".join(" | ".join(row) for row in sheet.rows[:500])
    head = _head(table, rows)
    _load_rows(table, head, chain(head.rows, rows))
    table.notes += [f"{table.name}: {note}" for note in sheet.notes]
    if sheet.hidden_rows:
        table.notes.append(f"{table.name}: {len(sheet.hidden_rows)} hidden or filtered rows are included.")
    _finish(table, head, {index + 1 for index in sheet.total_rows})


def _chosen_sheet(table: Table, all_sheets: list[Sheet]) -> Sheet:
    sheets, wanted = [sheet for sheet in all_sheets if sheet.rows], table.options.sheet
    titles = ", ".join(sheet.title + " (hidden)" * sheet.hidden for sheet in sheets)
    if not sheets:
        raise ToolFailure(f"{table.name} is empty: it has no header and no rows.")
    if wanted is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == wanted.strip().casefold():
                return sheet
        raise ToolFailure(f"{table.name} has no sheet {wanted} with data. It has: {titles}.", "not_found")
    # A cover sheet of notes has one column, and is passed over for a table.
    wide = [sheet for sheet in sheets if any(sum(map(bool, row)) > 1 for row in sheet.rows)]
    chosen = next((sheet for sheet in wide if not sheet.hidden), sheets[0])
    if len(sheets) > 1 or chosen.hidden:
        table.notes.append(
            f"{table.name}: read the sheet {chosen.title} of {titles}. "
            f"For another, use read_xlsx('{table.name}', sheet='NAME')."
        )
    return chosen


def _head(table: Table, rows: Iterable[Row]) -> Head:
    below = (row for row in rows if row[0] > (table.options.skip or 0))
    return find_head(
        list(islice(below, HEAD_ROWS)), table.name, skip=table.options.skip, header=table.options.header
    )


def _finish(table: Table, head: Head, summed_lines: Iterable[int] = ()) -> None:
    table.notes += head.notes
    text = table.engine.db.sqltype("VARCHAR")
    kept = [
        index
        for index, name in enumerate(head.names)
        if name or table.engine.values(f"SELECT count(*) FROM {table.rows} WHERE trim(c{index}) <> ''")[0]
    ]
    for index, name in zip(kept, unique_names(head.names, kept), strict=True):
        table.add_column(name, f"c{index}", text)
    remove_non_data(table, [head.names[index] for index in kept], set(summed_lines))


_READERS = {"csv": _read_delimited, "xlsx": _read_sheet, "json": read_json, "parquet": _read_parquet}
