"""Writing a result as a sheet, with typed cells, a header row and fitted columns."""

import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from ...base import ToolFailure
from ..engine import check_time
from ..options import flag
from ..runner import Result
from .targets import Output

MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_CHARS = 32_767
_EXACT_DIGITS = 15
_FITTED_ROWS = 1000
_WIDEST = 60
_AUTHOR = "react-loop"
_AS_THEY_ARE = re.compile(
    r"boolean|u?(tiny|small|big|huge)int|u?integer|float|double|decimal|date|time|interval"
)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook_with(
    result: Result,
    names: list[str],
    output: Output,
    real: Path,
    decorate: Callable[[Any], None] | None = None,
) -> bytes:
    """With the option `sheet`, the other sheets of the workbook at `real` stay."""
    import openpyxl

    title = output.options.get("sheet", "Sheet1")
    if not re.fullmatch(r"(?!')[^\\/?*:\[\]\x00-\x1f]{1,31}(?<!')", title):
        raise ToolFailure("A sheet's name has 1 to 31 characters, and none of \\ / ? * : [ ].")
    if result.rows.aggregate("count(*)").fetchall()[0][0] > MAX_SHEET_ROWS:
        raise ToolFailure(f"A sheet holds {MAX_SHEET_ROWS:,} rows. Write a .csv or .parquet file instead.")
    book, place = openpyxl.Workbook(write_only=True), None
    if "sheet" in output.options and real.exists():
        book = _own_workbook(real, output.path)
        for index, old in enumerate(book.worksheets):
            if old.title.casefold() == title.casefold():
                book.remove(old)
                place = index
    book.properties.creator = _AUTHOR
    sheet = book.create_sheet(title, place)
    _fill(sheet, result, names, flag(output.options, "header", True))
    if decorate:
        decorate(sheet)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _own_workbook(real: Path, name: str) -> Any:
    """openpyxl drops what it does not know, such as the values of formulas. It keeps all that it wrote."""
    import openpyxl

    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(real) as package:
        program, author = package.read("docProps/app.xml"), package.read("docProps/core.xml")
        if b"Openpyxl" in program and f">{_AUTHOR}<".encode() in author:
            return openpyxl.load_workbook(real)
    raise ToolFailure(
        f"{name} was saved by another program, and adding a sheet could lose parts of it. Name a new file."
    )


def _fill(sheet: Any, result: Result, names: list[str], has_header: bool) -> None:
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    rows = result.rows
    fetched = rows.project(
        ", ".join(_fetched(f"#{number}", kind) for number, kind in enumerate(rows.types, 1))
    )
    formats = [_number_format(kind) for kind in rows.types]
    values = result.engine.db.execute(fetched.sql_query())
    batch = values.fetchmany(_FITTED_ROWS)
    for index, name in enumerate(names):
        texts = [f"{name}  ", *(str(row[index]) for row in batch if row[index] is not None)]
        sheet.column_dimensions[get_column_letter(index + 1)].width = min(
            max(map(_width, texts)) + 2, _WIDEST
        )
    if has_header:
        sheet.freeze_panes = "A2"
        header = [_cell(sheet, name, "") for name in names]
        for cell in header:
            cell.font = Font(name="Calibri", size=11, bold=True)
        sheet.append(header)
    while batch:
        check_time()
        for row in batch:
            sheet.append([_cell(sheet, *pair) for pair in zip(row, formats, strict=True)])
        batch = values.fetchmany(_FITTED_ROWS)


def _fetched(column: str, sql_type: Any) -> str:
    if sql_type.id.startswith("timestamp"):
        return f"{column}::TIMESTAMP"  # a cell has no time zone
    if sql_type.id in ("struct", "list", "array", "map"):
        return f"to_json({column})::VARCHAR"
    return column if _AS_THEY_ARE.fullmatch(sql_type.id) else f"{column}::VARCHAR"


def _number_format(sql_type: Any) -> str:
    if sql_type.id == "decimal":
        return "0." + "0" * dict(sql_type.children)["scale"] if dict(sql_type.children)["scale"] else "0"
    # The general format would show a long whole number as 1.2E+11.
    return "0" if re.search(r"int$|integer", sql_type.id) else ""


def _cell(sheet: Any, value: Any, number_format: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if value is None:
        return None
    if _fits_a_cell(value):
        cell = WriteOnlyCell(sheet, value)
        if number_format:
            cell.number_format = number_format
        return cell
    text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    if len(text) > _MAX_CELL_CHARS:
        raise ToolFailure(
            f"A cell holds {_MAX_CELL_CHARS:,} characters, and one text has {len(text):,}. Write a .csv file."
        )
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or =1+1 would be a formula, and #N/A an error
    return cell


def _fits_a_cell(value: object) -> bool:
    """As a number or a date, and without loss."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return len(str(abs(int(value)))) <= _EXACT_DIGITS
    if isinstance(value, date | datetime):
        return value.year >= 1900
    return isinstance(value, time | timedelta)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text[:_WIDEST])
