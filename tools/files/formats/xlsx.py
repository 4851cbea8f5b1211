"""Sheets from an xlsx file, in one pass that costs only the cells that are there.

openpyxl gives a formula or its value but not both, and pads each row to its last styled cell.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from xml.etree.ElementTree import Element, iterparse

from .marks import joined, marked
from .number_formats import BUILT_IN, date_text, number_cell, struck
from .package import Package, is_on, value_of, without_namespaces
from .table import Grid, Table

_ESCAPE = re.compile("_x(00[0-9A-Fa-f]{2})_")
_SUM = re.compile(r"(?:SUM\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?\1\$?(\d+)\)")
_TABLE_TOTAL = re.compile(r"SUBTOTAL\(\d+,[^(]*\]\)")
_LAST_COLUMN = 16_384
# Editions with another currency spell these formats out in the file.
_DOLLARS = dict.fromkeys((5, 6, 7, 8, 42, 44), "$0")


@dataclass(frozen=True)
class _Book:
    strings: list[str]
    styles: dict[str | None, tuple[str, bool]]  # each one's number format, and whether it is struck
    from_1904: bool
    is_uncalculated: bool  # its writer asks for the formulas to be worked out on opening


def xlsx_sheets(package: Package) -> list[Table]:
    part = package.main_part()
    workbook = package.xml(part)
    if workbook.tag != "workbook":
        raise ValueError("it holds no workbook")
    book = _Book(
        [
            text
            for strings in package.related(part, "sharedStrings").values()
            for text in _strings(package, strings)
        ],
        {
            key: style
            for styles in package.related_xml(part, "styles")
            for key, style in _styles(styles).items()
        },
        any(is_on(setting.get("date1904")) for setting in workbook.iter("workbookPr")),
        any(is_on(setting.get("fullCalcOnLoad")) for setting in workbook.iter("calcPr")),
    )
    parts, charts = package.related(part, "worksheet"), package.related(part, "chartsheet")
    tables = []
    for sheet in workbook.iter("sheet"):
        grid = Grid(sheet.get("name", ""), hidden=sheet.get("state", "visible") != "visible")
        if sheet_part := parts.get(sheet.get("link", "")):
            _Sheet(book, grid).read(package, sheet_part)
            grid.table.comments = _comments(package, sheet_part)
        else:
            grid.table.notes.append("A chart, not read" if sheet.get("link") in charts else "Not read")
        tables.append(grid.finish())
    return tables


class _Sheet:
    def __init__(self, book: _Book, grid: Grid) -> None:
        self._book, self._grid = book, grid
        self._shared_formulas: dict[str | None, tuple[str, str]] = {}
        self._columns: dict[str, int] = {}
        self._uncalculated = 0

    def read(self, package: Package, part: str) -> None:
        table, row = self._grid.table, -1
        for _, element in iterparse(package.open(part)):
            if element.tag.endswith("}row"):
                row = int(element.get("r", row + 2)) - 1
                self._read_row(element, row)
                element.clear()
            elif element.tag.endswith("}col") and is_on(element.get("hidden")):
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                table.hidden_columns.update(range(first - 1, min(last, _LAST_COLUMN)))
            elif element.tag.endswith("}mergeCell"):
                start, _, end = element.attrib["ref"].partition(":")
                (top, left), (bottom, right) = _place(start), _place(end or start)
                self._grid.merge(top, left, bottom - top + 1, right - left + 1)
        if self._uncalculated:
            table.notes.append(
                f"Formulas that were never calculated are shown as written ({self._uncalculated}). "
                "Work them out, or open and save the file in a spreadsheet program"
            )

    def _read_row(self, cells: Element, row: int) -> None:
        if is_on(cells.get("hidden")):
            self._grid.table.hidden_rows.add(row)
        space, column = cells.tag.removesuffix("row"), -1
        for cell in cells:
            letters = cell.get("r", "").rstrip("0123456789")
            if letters and letters not in self._columns:
                self._columns[letters] = _place(f"{letters}1")[1]
            column = self._columns[letters] if letters else column + 1
            if len(cell):
                self._grid.put(row, column, self._text(cell, space, row, letters))

    def _text(self, cell: Element, space: str, row: int, letters: str) -> str:
        kind, value, formula = cell.get("t", "n"), cell.findtext(space + "v"), cell.find(space + "f")
        if formula is not None:
            self._note_formula(formula, row, letters)
            is_placeholder = self._book.is_uncalculated and value in ("0", "")
            if is_placeholder or value is None or (not value and kind != "str"):
                self._uncalculated += 1
                return self._formula_text(formula, f"{letters}{row + 1}")
        number_format, is_struck = self._book.styles.get(cell.get("s", "0"), ("", False))
        if kind == "inlineStr":
            text = "".join(map(_rich_text, cell.findall(space + "is")))
        elif not value:
            return ""
        elif kind == "n":
            text = number_cell(float(value), number_format, self._book.from_1904)
        elif kind == "s":
            text = self._book.strings[int(value)]
        elif kind == "b":
            text = str(is_on(value)).lower()
        elif kind == "d" and "-" in value:
            text = date_text(datetime.fromisoformat(value))
        else:
            text = _unescaped(value)
        return struck(text) if is_struck else text

    def _note_formula(self, formula: Element, row: int, letters: str) -> None:
        if not formula.text:
            return
        if formula.get("t") == "shared":
            self._shared_formulas[formula.get("si")] = (formula.text, f"{letters}{row + 1}")
        summed = _SUM.fullmatch(formula.text)
        if (summed and summed[1] == letters and int(summed[2]) <= row) or _TABLE_TOTAL.fullmatch(
            formula.text
        ):
            self._grid.table.total_rows.add(row)

    def _formula_text(self, formula: Element, place: str) -> str:
        if formula.text or formula.get("si") not in self._shared_formulas:
            return f"={formula.text or '?'}"
        from openpyxl.formula.translate import Translator

        text, origin = self._shared_formulas[formula.get("si")]
        return str(Translator(f"={text}", origin).translate_formula(place))


def _place(reference: str) -> tuple[int, int]:
    letters, column = reference.rstrip("0123456789"), 0
    for letter in letters.replace("$", "").upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1


def _strings(package: Package, part: str) -> list[str]:
    strings = []
    for _, element in iterparse(package.open(part)):
        if element.tag.endswith("}si"):
            strings.append(_rich_text(element))
            element.clear()
    return strings


def _rich_text(string: Element) -> str:
    if len(string) == 1 and string[0].tag.endswith("}t"):
        return _unescaped(string[0].text or "")
    pieces = [without_namespaces(string).findtext("t", "")]
    for run in string.findall("r"):
        position, is_struck = value_of(run, "rPr/vertAlign"), is_on(value_of(run, "rPr/strike"))
        pieces.append(marked(run.findtext("t", ""), position=position, struck=is_struck))
    return _unescaped(joined(pieces))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


def _styles(styles: Element) -> dict[str | None, tuple[str, bool]]:
    own = {int(form.attrib["numFmtId"]): form.get("formatCode", "") for form in styles.findall("numFmts/*")}
    formats, fonts = BUILT_IN | _DOLLARS | own, styles.findall("fonts/*")
    struck_fonts = {str(index) for index, font in enumerate(fonts) if is_on(value_of(font, "strike"))}
    return {
        str(index): (formats.get(int(style.get("numFmtId", 0)), ""), style.get("fontId") in struck_fonts)
        for index, style in enumerate(styles.findall("cellXfs/*"))
    }


def _comments(package: Package, part: str) -> list[str]:
    found = []
    for comments in package.related_xml(part, "comments"):
        for comment in comments.iter("comment"):
            found.append(f"Comment on {comment.get('ref')}: {''.join(map(_rich_text, comment.iter('text')))}")
    for drawing in package.related_xml(part, "drawing"):
        for box in drawing.iter("txBody"):
            text = " ".join("".join(line.itertext()) for line in box.iter("p"))
            found += [f"Text box: {text}"] if text.strip() else []
        found += ["A picture, not read" for _ in drawing.iter("pic")][:1]
        found += ["A chart, not read" for _ in drawing.iter("chart")][:1]
    return found
