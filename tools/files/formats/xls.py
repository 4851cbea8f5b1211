"""Sheets from a workbook of Excel 97 to 2003."""

import io
from typing import Any

import xlrd

from .number_formats import BUILT_IN, number_cell, struck
from .package import Locked, check_unlocked
from .table import Grid, Table


def xls_sheets(data: bytes) -> list[Table]:
    check_unlocked(data)
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Locked from None
        raise
    return [_table(book, sheet) for sheet in book.sheets()]


def _table(book: Any, sheet: Any) -> Table:
    grid = Grid(sheet.name, hidden=bool(sheet.visibility))
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                grid.put(row, column, _text(book, sheet.cell(row, column)))
    for top, bottom, left, right in sheet.merged_cells:
        grid.merge(top, left, bottom - top, right - left)
    grid.table.hidden_rows = {row for row, look in sheet.rowinfo_map.items() if look.hidden}
    grid.table.hidden_columns = {column for column, look in sheet.colinfo_map.items() if look.hidden}
    for place, note in sheet.cell_note_map.items():
        grid.table.comments.append(f"Comment on {xlrd.cellname(*place)}: {note.text}")
    return grid.finish()


def _text(book: Any, cell: Any) -> str:
    style, text = book.xf_list[cell.xf_index], str(cell.value)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        text = str(bool(cell.value)).lower()
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        text = xlrd.error_text_from_code.get(cell.value, "#ERROR")
    elif cell.ctype != xlrd.XL_CELL_TEXT:
        own = book.format_map.get(style.format_key)
        number_format = BUILT_IN.get(style.format_key) or (own and own.format_str) or ""
        text = number_cell(cell.value, number_format, bool(book.datemode))
    return struck(text) if book.font_list[style.font_index].struck_out else text
