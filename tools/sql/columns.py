"""Giving each column of a CSV file or a sheet its type, without guessing silently."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from ...rules.secrets.redaction import redact
from ..builtin import clip
from ..files.formats.table import SheetNumber
from .rows import Grid
from .values import CODE, MISSING, PLAIN_NUMBER, UNIT, Readings, date_readings, number_readings

_EXACT_DECIMALS = 9


@dataclass(frozen=True)
class Hints:
    """What is known of a file beyond its cells."""

    name: str
    delimiter: str = ""  # empty for a sheet
    decimal_mark: str = ""
    date_format: str = ""
    all_text: bool = False


@dataclass
class Column:
    name: str
    type: str = "VARCHAR"
    values: dict[str, str] = field(default_factory=dict)  # for the cells that SQL spells otherwise
    kind: str = "text"  # or "number", "date", "code", "empty" or "missing" (only n/a and the like)
    example: str = ""  # where a text column shows that it is text
    note: str = ""  # said when the column is used
    problem: str = ""  # stops a query that uses the column


class _Cells:
    """The distinct cells of one column, and the ways to read those that hold something."""

    def __init__(self, grid: Grid, index: int, hints: Hints) -> None:
        self.name, self._grid, self._index, self._file = grid.names[index], grid, index, hints.name
        distinct = dict.fromkeys(cells[index] for _, cells in grid.rows)
        self.missing = {cell: "" for cell in distinct if len(cell) < 5 and cell.lower() in MISSING}
        self.present = [cell for cell in distinct if cell not in self.missing]
        self.is_code = any(map(CODE.fullmatch, self.present))
        self.kind, self.readings = "text", dict[str, Readings]()
        self.is_plain = False
        if self.is_code or hints.all_text:
            return
        if all(map(PLAIN_NUMBER.fullmatch, self.present)):
            # The usual case needs no reading cell by cell: one `12.5` shows what `1.250` means.
            pointed = [cell for cell in self.present if "." in cell]
            witness = next((cell for cell in pointed if cell[-4:-3] != "."), "")
            if witness or not pointed:
                self.is_plain, self.readings = True, {witness: _number(witness)}
                return
        for kind, read in (("number", _number), ("date", _date_reader(hints.date_format))):
            sample = self.present[:50]
            if sample and 2 * sum(bool(read(cell)) for cell in sample) >= len(sample):
                self.kind, self.readings = kind, {cell: read(cell) for cell in self.present}
                return

    def where(self, cell: str) -> str:
        line = next(line for line, cells in self._grid.rows if cells[self._index] == cell)
        # Redacted beside its column's name, which may be what marks it as a secret.
        shown = redact(f"{self.name}: {cell}").removeprefix(f"{self.name}: ")
        return f'{self._file} line {line}, column "{self.name}": {clip(shown, 60)!r}'

    def conventions(self) -> set[str]:
        """Those that some cell can only be read by."""
        return {next(iter(readings)) for readings in self.readings.values() if len(readings) == 1}


def type_columns(grid: Grid, hints: Hints) -> list[Column]:
    columns = [_Cells(grid, index, hints) for index in range(len(grid.names))]
    # One column's `12,5` settles what another's `1.250` means.
    in_file = {convention for cells in columns for convention in cells.conventions()}
    return [
        Column(cells.name, kind="code") if hints.all_text else _typed(cells, hints, in_file)
        for cells in columns
    ]


def _number(cell: str) -> Readings:
    if isinstance(cell, SheetNumber):
        return {".": cell, ",": cell}
    if PLAIN_NUMBER.fullmatch(cell) and cell[-4:-3] != ".":
        return {".": cell} if "." in cell else {".": cell, ",": cell}
    return number_readings(cell)


def _date_reader(date_format: str) -> Callable[[str], Readings]:
    def read(cell: str) -> Readings:
        with suppress(ValueError, re.error):
            moment = str(datetime.strptime(cell, date_format)).removesuffix(" 00:00:00")
            return {"day": moment, "month": moment}
        return date_readings(cell)

    return read if date_format else date_readings


def _typed(cells: _Cells, hints: Hints, in_file: set[str]) -> Column:
    if not cells.present:
        return Column(cells.name, kind="missing" if any(cells.missing) else "empty")
    if cells.is_code:
        return Column(cells.name, kind="code")
    if cells.is_plain:
        return Column(cells.name, _number_type(cells.present), cells.missing, "number")
    if all(cell.lower() in ("true", "false") for cell in cells.present):
        return Column(cells.name, "BOOLEAN", cells.missing, "code")
    if cells.kind == "text":
        return Column(cells.name, example=cells.where(cells.present[0]))
    if stray := next((cell for cell, readings in cells.readings.items() if not readings), None):
        where = cells.where(stray)
        cure = "; a formula needs the workbook saved by a spreadsheet program" if stray[0] == "=" else ""
        return Column(
            cells.name, example=where, note=f"{where} is not a {cells.kind}, so the column is text{cure}."
        )
    units = {found[0] for cell in cells.present if cells.kind == "number" and (found := UNIT.search(cell))}
    if len(units) > 1:
        note = f'{hints.name}, column "{cells.name}" mixes {" and ".join(sorted(units))}, so it is text.'
        return Column(cells.name, example=cells.where(cells.present[0]), note=note)
    column = _settled(cells, hints, in_file)
    if units == {"%"}:
        column.note = f'{hints.name}, column "{cells.name}" is in percent: 5% is read as 5.'
    return column


def _settled(cells: _Cells, hints: Hints, in_file: set[str]) -> Column:
    """A column whose cells can all be read, some perhaps in two ways."""
    doubtful = next((cell for cell, ways in cells.readings.items() if len(set(ways.values())) > 1), "")
    is_number, convention, note = cells.kind == "number", "", ""
    if doubtful:
        known = cells.conventions() or in_file & cells.readings[doubtful].keys()
        if is_number and hints.decimal_mark:
            convention = hints.decimal_mark
        elif len(known) == 1:
            convention = known.pop()
        elif is_number and not cells.conventions() and _writes_points(hints.delimiter, doubtful):
            convention = "."
        else:
            return Column(cells.name, kind="code", problem=_ambiguity(cells, doubtful, hints))
        meaning = cells.readings[doubtful][convention]
        guessed = not (cells.conventions() or hints.decimal_mark) and hints.delimiter == ","
        if is_number and guessed and meaning != doubtful:
            note = f"{cells.where(doubtful)} was read as {meaning}."
    values = {
        cell: ways.get(convention) or next(iter(ways.values())) for cell, ways in cells.readings.items()
    }
    sql_type = (_number_type if is_number else _date_type)(list(values.values()))
    return Column(cells.name, sql_type, values | cells.missing, cells.kind, note=note)


def _writes_points(delimiter: str, doubtful: str) -> bool:
    """Where the decimal mark is a comma, programs separate values by semicolons."""
    return delimiter == "," or (delimiter not in (";", "") and "," not in doubtful)


def _ambiguity(cells: _Cells, cell: str, hints: Hints) -> str:
    options = (
        "decimal_separator='.' or ','" if cells.kind == "number" else "dateformat='%d/%m/%Y' or '%m/%d/%Y'"
    )
    reader = "read_csv" if hints.delimiter else "read_xlsx"
    return (
        f"{cells.where(cell)} is ambiguous: it could be {' or '.join(cells.readings[cell].values())}. "
        f"Say which with {reader}('{hints.name}', ...) and the option {options}."
    )


def _number_type(values: list[str]) -> str:
    decimals = max(len(value.partition(".")[2]) for value in values)
    longest = max(map(len, values))
    if decimals > _EXACT_DECIMALS or longest > 28 or "e" in "".join(values).lower():
        return "DOUBLE"
    return "BIGINT" if not decimals and longest <= 18 else f"DECIMAL(38, {decimals})"


def _date_type(values: list[str]) -> str:
    if any(value[-6] in "+-" for value in values if len(value) > 19):
        return "TIMESTAMPTZ"
    return "DATE" if max(map(len, values)) == 10 else "TIMESTAMP"
