"""Giving each column of a CSV file, a sheet or a JSON file its type, without guessing silently."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ...builtin import clip
from ...context import current_secrets
from ..engine import literal
from ..table import Leaf, Table
from .values import (
    CODE,
    MEASURE,
    MISSING,
    PLAIN_NUMBER,
    UNIT,
    Readings,
    date_readings,
    number_in_sql,
    number_readings,
)

# Well below DuckDB's 38 digits: where two types together need more, it rounds away decimals.
_WHOLE_DIGITS, _EXACT_DECIMALS = 18, 9
# Cells that SQL reads as they are, so that Python need not see each. 1.250 is not among them.
_PLAIN_IN_SQL = {
    "number": r"regexp_full_match(c, '-?(0|[1-9]\d{0,17})(\.(\d\d?|\d{4,}))?|-?(0|[1-9]\d{3,17})\.\d{3}')",
    "date": r"regexp_full_match(c, '\d{4}[-/]\d\d?[-/]\d\d?([ T]([01]?\d|2[0-3]):\d\d:\d\d(\.\d+)?Z?)?') "
    "AND try_cast(c AS TIMESTAMP) IS NOT NULL",
}
_NAMES_A_CODE = re.compile(
    r"(?i)(?<![a-z])(version|release|section|chapter|clause|code|id)$|版本|章节|条款|[编代][号码]"
)
_NAMES_AN_AMOUNT = re.compile(r"(?i)total|amount|price|cost|sales|revenue|weight|[额量价费]")


@dataclass
class Column:
    name: str
    # Or "number", "date", "code", "empty", "missing" (only n/a and the like), "numbering" (1.1 and 1.10),
    # or "measure" (12 kg).
    kind: str = "text"
    type: str = "VARCHAR"
    spellings: dict[str, str] = field(default_factory=dict)  # of the cells that SQL writes otherwise
    mark: str = ""  # the decimal mark, where there are too many numbers to respell each
    measure: str = ""  # such as kg
    example: str = ""  # a cell which shows that a text column is text
    note: str = ""  # said when the column is used
    problem: str = ""  # stops a query that uses the column

    @property
    def is_code_by_name(self) -> bool:
        return bool(_NAMES_A_CODE.search(self.name))


@dataclass
class _Survey:
    """The ways to read the cells of one column that hold something."""

    leaf: Leaf
    kind: str
    readings: dict[str, Readings]
    missing: list[str]
    by_digits: bool  # a cell stands for all that differ from it only in their digits

    def conventions(self) -> set[str]:
        """Those that some cell can only be read by."""
        return {next(iter(readings)) for readings in self.readings.values() if len(readings) == 1}


class Typer:
    """Works out a column's type when a query first needs it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns: dict[str, Column] = {}

    def column(self, leaf: Leaf) -> Column:
        if self._table.format == "parquet" or self._table.options.all_text or str(leaf.type) != "VARCHAR":
            return Column(leaf.name, "code", str(leaf.type))
        if leaf.select not in self._columns:
            self._columns[leaf.select] = self._typed(self._survey(leaf))
        return self._columns[leaf.select]

    def where(self, leaf: Leaf, cell: str) -> str:
        table = self._table
        (shown,) = current_secrets().redact_value({leaf.name: cell.strip()}).values()
        line = table.cells(leaf).line_of(cell)
        return f'{table.name} {table.unit} {line}, column "{leaf.name}": {clip(shown, 60)!r}'

    @cached_property
    def _conventions_in_file(self) -> set[str]:
        """One column's `12,5` settles what another's `1.250` means."""
        texts = [leaf for leaf in self._table.leaves() if leaf.type.id == "varchar"]
        return {convention for leaf in texts for convention in self._survey(leaf).conventions()}

    def _survey(self, leaf: Leaf, by_digits: bool = True) -> _Survey:
        """The first cells say what to look for. All of them then decide."""
        cells, date_format = self._table.cells(leaf), self._table.options.date_format
        sample = [cell.strip() for cell in cells.first if not _is_missing(cell)][:50]
        readers: dict[str, Callable[[str], Readings]] = {
            "date": lambda cell: _date(cell, date_format),
            "number": self._number,
            "boolean": lambda cell: {"": cell} if cell.lower() in ("true", "false") else {},
        }
        fitting = (kind for kind in readers if 2 * sum(map(bool, map(readers[kind], sample))) >= len(sample))
        kind = next(fitting, "text") if sample else "number"
        by_digits = by_digits and kind == "number" and not cells.is_whole and not self._table.real_numbers
        found = cells.first
        if kind != "text" and not any(map(self._is_code, sample)):
            has_format = kind == "date" and date_format
            found = cells.one_of_each("false" if has_format else _PLAIN_IN_SQL.get(kind, "false"), by_digits)
        present = [cell for cell in found if not _is_missing(cell)]
        if kind != "date" and any(self._is_code(cell.strip()) for cell in present):
            kind = "code"
        readings = {cell: readers[kind](cell.strip()) if kind in readers else {} for cell in present}
        return _Survey(leaf, kind, readings, list(filter(_is_missing, found)), by_digits)

    def _is_code(self, cell: str) -> bool:
        is_large_number = self._table.format == "json" and re.fullmatch(r"\de\d\d+", cell)  # as 1e21
        return bool(CODE.fullmatch(cell)) and not is_large_number

    def _number(self, cell: str) -> Readings:
        if cell in self._table.real_numbers:
            return dict.fromkeys(".,", number_readings(cell).get(".", cell))
        if PLAIN_NUMBER.fullmatch(cell) and cell[-4:-3] != ".":
            return {".": cell} if "." in cell else {".": cell, ",": cell}
        return number_readings(MEASURE.sub("", cell))

    def _typed(self, survey: _Survey) -> Column:
        name, present = survey.leaf.name, list(survey.readings)
        about = f'{self._table.name}, column "{name}"'
        stray = next((cell for cell, readings in survey.readings.items() if not readings), None)
        if not present:
            return Column(name, "missing" if survey.missing else "empty")
        if survey.kind == "code":
            return Column(name, "code")
        if survey.kind == "text" or (stray and survey.kind == "boolean"):
            return Column(name, example=stray or "")
        if survey.kind == "boolean":
            return Column(name, "code", "BOOLEAN", _spellings(survey, ""))
        if stray:
            cure = "; a formula needs the workbook saved by a spreadsheet program" if stray[0] == "=" else ""
            note = f"{self.where(survey.leaf, stray)} is not a {survey.kind}, so the column is text{cure}."
            return Column(name, example=stray, note=note)
        units = {found[0] for found in map(UNIT.search, present) if found and survey.kind == "number"}
        measures = set(map(_measure, present)) if survey.kind == "number" else set()
        if any(measures):
            units |= {measure or "bare numbers" for measure in measures}
        if len(units) > 1:
            note = f"{about} mixes {' and '.join(sorted(units))}, so it is text."
            return Column(name, example=present[0], note=note)
        column = self._settled(survey)
        if any(measures) and column.kind == "number":
            column.kind, column.measure = "measure", measures.pop()
        elif units == {"%"}:
            column.note = f"{about} is in percent: 5% is read as 5."
        elif column.type == "TIMESTAMPTZ":
            column.note = f"{about} has time zones, and is shown in UTC."
        elif column.kind == "number" and _is_numbering(column, [cell.strip() for cell in present]):
            column.kind = "numbering"
        return column

    def _settled(self, survey: _Survey) -> Column:
        """A column whose cells can all be read, some perhaps in two ways."""
        doubtful = next((cell for cell, ways in survey.readings.items() if len(set(ways.values())) > 1), "")
        convention, note = "", ""
        if doubtful:
            convention = self._convention(survey, doubtful)
            if not convention:
                return Column(survey.leaf.name, "code", problem=self._ambiguity(survey, doubtful))
            meaning = survey.readings[doubtful][convention]
            is_guess = not (survey.conventions() or self._table.options.decimal_mark) and self._has_commas
            if survey.kind == "number" and is_guess and meaning != doubtful.strip():
                note = f"{self.where(survey.leaf, doubtful)} was read as {meaning}."
        spellings = _spellings(survey, convention)
        values = [spellings.get(cell, cell) for cell in survey.readings]
        sql_type = _number_type(values) if survey.kind == "number" else _date_type(values)
        column = Column(survey.leaf.name, survey.kind, sql_type, spellings, note=note)
        if survey.by_digits and any(spellings.values()):
            column.mark = convention or min(survey.conventions(), default=".")
            cells = ", ".join(map(literal, survey.readings))
            in_sql = f"SELECT {number_in_sql('c', column.mark)} FROM unnest([{cells}]) t(c)"
            if self._table.engine.values(in_sql) != values:
                return self._settled(self._survey(survey.leaf, by_digits=False))
        return column

    @property
    def _has_commas(self) -> bool:
        return self._table.delimiter == "," or self._table.format == "json"

    def _convention(self, survey: _Survey, doubtful: str) -> str:
        is_number, own = survey.kind == "number", survey.conventions()
        if is_number and self._table.options.decimal_mark:
            return self._table.options.decimal_mark
        if is_number and not own and "," not in doubtful and self._table.format == "json":
            return "."
        known = own or self._conventions_in_file & survey.readings[doubtful].keys()
        if len(known) == 1:
            return known.pop()
        # Where the decimal mark is a comma, programs separate values by semicolons.
        writes_points = self._has_commas or (self._table.delimiter not in (";", "") and "," not in doubtful)
        return "." if is_number and not own and writes_points else ""

    def _ambiguity(self, survey: _Survey, cell: str) -> str:
        is_number = survey.kind == "number"
        options = "decimal_separator='.' or ','" if is_number else "dateformat='%d/%m/%Y' or '%m/%d/%Y'"
        if not is_number and "/" not in cell:
            options = options.replace("/", "-")
        meanings = " or ".join(survey.readings[cell].values())
        return (
            f"{self.where(survey.leaf, cell)} is ambiguous: it could be {meanings}. "
            f"Say which with read_{self._table.format}('{self._table.name}', ...) and the option {options}, "
            "or keep it as text with all_varchar=true."
        )


def _measure(cell: str) -> str:
    found = MEASURE.search(cell)
    return "" if not found else found[0].removesuffix("s") if len(found[0]) > 2 else found[0]


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def _date(cell: str, date_format: str) -> Readings:
    """A format for days also settles the same days with a time, or with a short year."""
    for form in (date_format, date_format.replace("%Y", "%y")) if date_format else ():
        for clock in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"):
            with suppress(ValueError, re.error):
                moment = str(datetime.strptime(cell, form + clock)).removesuffix(" 00:00:00")
                return {"day": moment, "month": moment}
    return date_readings(cell)


def _spellings(survey: _Survey, convention: str) -> dict[str, str]:
    values = {
        cell: ways.get(convention) or next(iter(ways.values())) for cell, ways in survey.readings.items()
    }
    return {cell: value for cell, value in values.items() if value != cell} | dict.fromkeys(
        survey.missing, ""
    )


def _is_numbering(column: Column, cells: list[str]) -> bool:
    """Programs write amounts with all of their decimals, or with no last 0. Versions mix the two."""
    if not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells) or any(
        column.spellings.get(c) for c in cells
    ):
        return False
    decimals = [cell.partition(".")[2] for cell in cells if "." in cell]
    if decimals and column.is_code_by_name:
        return True
    shortest = min((len(digits) for digits in decimals if int(digits)), default=math.inf)
    is_mixed = any(digits.endswith("0") and int(digits) and len(digits) > shortest for digits in decimals)
    return is_mixed and not _NAMES_AN_AMOUNT.search(column.name)


def _number_type(values: list[str]) -> str:
    decimals = max(len(value.partition(".")[2]) for value in values)
    digits = max(len(value.lstrip("-").partition(".")[0]) for value in values)
    if decimals > _EXACT_DECIMALS or digits > _WHOLE_DIGITS or "e" in "".join(values).lower():
        return "DOUBLE"
    return f"DECIMAL({_WHOLE_DIGITS + _EXACT_DECIMALS}, {decimals})" if decimals else "BIGINT"


def _date_type(values: list[str]) -> str:
    if any(value[-6] in "+-" for value in values if len(value) > 19):
        return "TIMESTAMPTZ"
    return "DATE" if max(map(len, values)) == 10 else "TIMESTAMP"
