"""The table that sheets, documents, slides, web pages and PDF files are all read into."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

MAX_CELLS = 20_000_000
_WIDEST_GAP = 26  # a longer run of empty columns is closed up
_LONGEST_LABEL = 200
_AMOUNT = re.compile(r"\W*\d[\d,. ]*\W*[元万]?")
_YEAR = re.compile(r"(?:19|20)\d\d")


class TooLarge(Exception):
    """The message completes "The file is too large: "."""


class Cell(str):
    """A value to compute with, which the file may show in another way."""

    shown = ""

    def shown_as(self, text: str) -> "Cell":
        if text != self:
            self.shown = text
        return self


class SheetNumber(Cell):
    """A cell that holds a real number, so that its point is a decimal point in any country."""


@dataclass
class Table:
    title: str = ""
    hidden: bool = False
    rows: list[list[str]] = field(default_factory=list)  # empty ones too; each ends at its last value
    hidden_rows: set[int] = field(default_factory=set)  # indexes into `rows`
    hidden_columns: set[int] = field(default_factory=set)
    total_rows: set[int] = field(default_factory=set)  # whose formula sums the rows above
    notes: list[str] = field(default_factory=list)  # what a reader of the values should know
    comments: list[str] = field(default_factory=list)  # text that is on the sheet, but in no cell

    def lines(self) -> list[str]:
        lines = []
        for index, row in enumerate(self.rows):
            if cells := [_one_line(cell) for cell in row]:
                lines.append("[hidden row] " * (index in self.hidden_rows) + " | ".join(cells))
        return lines


class Grid:
    """Gathers cells by row and column, from 0. Only what has content costs anything."""

    def __init__(self, title: str = "", *, hidden: bool = False) -> None:
        self.table = Table(title, hidden)
        self._cells: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self._merged: list[tuple[int, int, int, int]] = []
        self._spent = 0

    def put(self, row: int, column: int, text: str, height: int = 1, width: int = 1) -> None:
        self._spend(1)
        if text and not text.isspace():
            self._cells[row][column] = text
        self.merge(row, column, height, width)

    def merge(self, row: int, column: int, height: int, width: int) -> None:
        if height > 1 or width > 1:
            self._merged.append((row, column, height, width))

    def finish(self) -> Table:
        table, cells = self.table, self._cells
        used = sorted({column for row in cells.values() for column in row})
        if not used:
            return table
        self._fill_merged(used)
        places = _closed_up(used)
        table.hidden_columns = {places[column] for column in table.hidden_columns if column in places}
        self._spent = 0
        self._spend(max(cells) + sum(places[max(row)] + 1 for row in cells.values()))
        table.rows = [[]] * (max(cells) + 1)
        while cells:
            index, sparse = cells.popitem()
            row = table.rows[index] = [""] * (places[max(sparse)] + 1)
            for column, text in sparse.items():
                row[places[column]] = text
        table.hidden_rows = {at for at in table.hidden_rows if at < len(table.rows) and table.rows[at]}
        if table.hidden_columns:
            header = max(table.rows[:20], key=lambda row: sum(map(bool, row)))
            names = (f"{at + 1} ({''.join(header[at : at + 1])})" for at in sorted(table.hidden_columns))
            table.notes.append(f"Hidden columns: {', '.join(names)}")
        return table

    def _fill_merged(self, used: list[int]) -> None:
        """A label belongs to each row and column that it spans. An amount must count only once."""
        cells, last_row, is_used = self._cells, max(self._cells), set(used)
        alone = {row for row, _, _, _ in self._merged if len(cells.get(row, ())) == 1}
        above, left = Cell().shown_as("(merged with above)"), Cell().shown_as("(merged with left)")
        for top, first, height, width in self._merged:
            rows = range(top, min(top + height, last_row + 1))
            columns = range(first, min(first + width, used[-1] + 1))
            text = cells.get(top, {}).get(first)
            if text is None or (top in alone and width > 1):  # a title is not a row of headings
                continue
            self._spend(len(rows) * len(columns))
            is_amount = _AMOUNT.fullmatch(text) and not _YEAR.fullmatch(text) and first != used[0]
            is_label = not is_amount and len(text) <= _LONGEST_LABEL
            for row in filter(cells.__contains__, rows):
                for column in filter(is_used.__contains__, columns):
                    if (row, column) != (top, first):
                        cells[row][column] = text if is_label else above if row > top else left

    def _spend(self, cells: int) -> None:
        self._spent += cells
        if self._spent > MAX_CELLS:
            raise TooLarge(f"a table has over {MAX_CELLS:,} cells")


def shown(cell: str) -> str:
    return (cell.shown or cell) if isinstance(cell, Cell) else cell


def _one_line(cell: str) -> str:
    return " ".join(shown(cell).split()).replace("|", "\\|")


def _closed_up(used: list[int]) -> dict[int, int]:
    places, previous, place = {}, -1, -1
    for column in used:
        gap = column - previous
        place += gap if gap <= _WIDEST_GAP else 2
        places[column], previous = place, column
    return places
