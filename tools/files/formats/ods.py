"""Sheets from an OpenDocument spreadsheet, which saves each cell's value beside the text that it shows."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element, iterparse

from .marks import joined, marked
from .number_formats import date_text, duration_text, plain_number, struck
from .package import Locked, Package, without_namespaces
from .table import MAX_CELLS, Grid, SheetNumber, Table, TooLarge

_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T(\d+)H(\d+)M([\d.]+)S")
_FIGURE = re.compile(r"\d(?:[\d.,'\s]*\d)?")
_CODE = re.compile(r"0\d+|\(?\d+\)? ?\d*(?:-\d+)+")  # a postcode or a phone number
_SUM = re.compile(r"of:=(?:SUM\(|SUBTOTAL\(\d+;)\[\.\$?([A-Z])\$?\d+:\.\$?\1\$?(\d+)\]\)")
_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_Styles = dict[str | None, dict[str, str]]


def ods_sheets(package: Package) -> list[Table]:
    if next(package.xml("META-INF/manifest.xml").iter("encryption-data"), None) is not None:
        raise Locked
    tables: list[Table] = []
    styles: _Styles = {}
    sheet = _Sheet(styles)
    for _, element in iterparse(package.open("content.xml")):
        tag = element.tag.rpartition("}")[2]
        if tag not in ("style", "table-column", "table-row", "table"):
            continue
        without_namespaces(element)
        if tag == "style":
            styles[element.get("name")] = {key: value for part in element for key, value in part.items()}
        elif tag == "table-column":
            sheet.add_columns(element)
        elif tag == "table-row":
            sheet.add_rows(element)
        else:
            sheet.grid.table.title = element.get("name", "")
            sheet.grid.table.hidden = styles.get(element.get("style-name"), {}).get("display") == "false"
            tables.append(sheet.grid.finish())
            sheet = _Sheet(styles)
        element.clear()
    return tables


class _Sheet:
    def __init__(self, styles: _Styles) -> None:
        self.grid = Grid()
        self._styles = styles
        self._column_styles: list[str | None] = []
        self._row = self._count = 0

    def add_columns(self, columns: Element) -> None:
        first = len(self._column_styles)
        count = min(int(columns.get("number-columns-repeated", 1)), _LAST_COLUMN - first)
        self._column_styles += [columns.get("default-cell-style-name")] * count
        if columns.get("visibility", "visible") != "visible":
            self.grid.table.hidden_columns.update(range(first, first + count))

    def add_rows(self, cells: Element) -> None:
        """Equal rows and cells are saved once, with a count. The empty ones run to the sheet's far edge."""
        rows = range(self._row, self._row + int(cells.get("number-rows-repeated", 1)))
        self._row, column = rows.stop, 0
        for cell in cells:
            columns = range(column, column + int(cell.get("number-columns-repeated", 1)))
            column = columns.stop
            if cell.tag == "table-cell" and (
                len(cell) or "value-type" in cell.attrib or "formula" in cell.attrib
            ):
                self._add_cells(cell, rows, columns)
        if cells.get("visibility", "visible") != "visible":
            self.grid.table.hidden_rows.update(range(rows.start, min(rows.stop, _LAST_ROW)))

    def _add_cells(self, cell: Element, rows: range, columns: range) -> None:
        self._count += len(rows) * len(columns)
        if self._count > MAX_CELLS:
            raise TooLarge(f"a table has over {MAX_CELLS:,} cells")
        text = _value(cell, "\n".join(self._text(line) for line in cell.findall("p")))
        inherited = self._column_styles[columns.start] if columns.start < len(self._column_styles) else None
        if self._is_struck(cell.get("style-name", inherited)):
            text = struck(text)
        size = int(cell.get("number-rows-spanned", 1)), int(cell.get("number-columns-spanned", 1))
        for row in rows:
            for column in columns:
                self.grid.put(row, column, text, *size)
        summed = _SUM.fullmatch(cell.get("formula", ""))
        if summed and ord(summed[1]) - ord("A") == columns.start and int(summed[2]) <= rows.start:
            self.grid.table.total_rows.add(rows.start)
        if comment := " ".join(self._text(line) for line in cell.findall("annotation/p")):
            self.grid.table.comments.append(
                f"Comment on row {rows.start + 1}, column {columns.start + 1}: {comment}"
            )

    def _text(self, element: Element) -> str:
        pieces = [" " if element.tag in ("s", "tab", "line-break") else element.text or ""]
        for child in element:
            pieces += [self._text(child), child.tail or ""]
        style = element.get("style-name")
        offset = self._styles.get(style, {}).get("text-position", "0")
        position = "subscript" if offset.startswith(("sub", "-")) else "superscript"
        return marked(
            joined(pieces), position=None if offset[0] == "0" else position, struck=self._is_struck(style)
        )

    def _is_struck(self, style: str | None) -> bool:
        return self._styles.get(style, {}).get("text-line-through-style", "none") != "none"


def _value(cell: Element, text: str) -> str:
    kind = cell.get("value-type")
    if "value" in cell.attrib and kind != "error":
        return _number(float(cell.attrib["value"]), kind, text)
    if "date-value" in cell.attrib:
        return date_text(datetime.fromisoformat(cell.attrib["date-value"]))
    if duration := _DURATION.fullmatch(cell.get("time-value", "")):
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
        return duration[1] + duration_text(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    if "formula" in cell.attrib and kind is None and not len(cell):  # never calculated
        return cell.attrib["formula"].removeprefix("of:")
    return cell.get("boolean-value", text)


def _number(value: float, kind: str | None, text: str) -> str:
    if kind == "percentage":
        return SheetNumber(f"{plain_number(value * 100)}%")
    number, figures = plain_number(value), _FIGURE.findall(text)
    if text != number and _CODE.fullmatch(text) and re.sub(r"\D", "", text).lstrip("0") == number:
        return text
    if not figures and any(map(str.isalpha, text)):
        return SheetNumber(number).shown_as(text)
    # Where the cell shows thousands, its unit is not that of the whole number.
    if len(figures) != 1 or sum(map(str.isdigit, figures[0])) < len(f"{abs(value):.0f}"):
        return SheetNumber(number)
    before, after = (part.strip("()-−▲△") for part in text.strip().split(figures[0], 1))
    return SheetNumber(number).shown_as(f"{'-' * (value < 0)}{before}{number.lstrip('-')}{after}".strip())
