"""Finding the table in a CSV file or a sheet: its delimiter, its header, and the rows that are data."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

from ..base import ToolFailure
from .totals import closes_table, is_total, without_subtotals
from .values import MISSING, UNIT, Row, date_readings, number_readings

_DELIMITERS = "\t;|,"  # in a tie the comma loses, because it is also found inside values
_NO_DELIMITER = "\x1f"
_SAMPLE_ROWS = 100
_TITLE_ROWS = 20
_TITLE_WORD = re.compile(
    r"(?i)\b(report|export(ed)?|summary|statement|bericht|rapport)\b|[a-z]{3} 20\d\d$"
    r"|报表|报告|汇总|明细|表$|：|:$"
)
_HEADING_WORD = re.compile(
    r"(?i)\b(total|amount|qty|quantity|price|count|value|sales|revenue|cost|score|date|id)\b|[额量价数]$|日期"
)
_NO_VALUE = re.compile(r"(?i)#|(no|not|absent|missing|pending|unknown|tb[acd])\b|[无未缺待]|暂无|不详")
_MEASURE = re.compile(r"[(\[（].*|°.|[a-zA-Zµ]{1,2}(/\w+)?|pcs|sec|min|[万千]元|[件个吨人]")


@dataclass
class Grid:
    names: list[str]
    rows: list[Row]  # each as wide as `names`
    notes: list[str] = field(default_factory=list)  # what was left out or assumed


def split_rows(text: str, name: str, delimiter: str = "") -> tuple[list[Row], str]:
    """The rows that are not blank, and the delimiter."""
    text, skipped = text.rstrip("\x1a\0"), 0
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        text, skipped, delimiter = text[declared.end() :], 1, delimiter or declared[1]
    delimiter = delimiter or _find_delimiter(text[:100_000])
    try:
        return _parse(text, name, skipped, delimiter=delimiter, strict=True), delimiter
    except ToolFailure:
        if '\\"' in text:
            return _parse(text, name, skipped, delimiter=delimiter, strict=True, escapechar="\\"), delimiter
        # A stray quote is harmless as long as it does not swallow the lines after it.
        if any(line.count('"') % 2 for line in text.split("\n")):
            raise
        return _parse(text, name, skipped, delimiter=delimiter), delimiter


def _parse(text: str, name: str, skipped: int, **dialect: Any) -> list[Row]:
    reader = csv.reader(io.StringIO(text), skipinitialspace=True, **dialect)
    rows, line = [], skipped + 1
    try:
        for cells in reader:
            if any(stripped := list(map(str.strip, cells))):
                rows.append((line, stripped))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ToolFailure(
            f"{name} line {line} is not valid CSV ({error}). Look for an unclosed quote."
        ) from None
    return rows


def _find_delimiter(sample: str) -> str:
    """The one that gives the longest run of rows of one width."""

    def widths(delimiter: str) -> list[int]:
        reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
        return list(islice((len(row) for row in reader if "".join(row).strip()), _SAMPLE_ROWS))

    def score(found: list[int]) -> tuple[int, bool]:
        runs = [len(list(run)) for width, run in groupby(found) if width > 1]
        return max(runs, default=0) + sum(runs) // 2, found[:1] != [1]

    # In a lone column of numbers, a comma is a decimal mark.
    lines = [line.strip() for line in sample.split("\n")[:_SAMPLE_ROWS] if line.strip()]
    words = [index for index, line in enumerate(lines) if not number_readings(line)]
    if (
        words
        and words[-1] < min(len(lines) - 1, _TITLE_ROWS)
        and not set(lines[words[-1]]) & set(_DELIMITERS)
    ):
        return _NO_DELIMITER
    options = {delimiter: widths(delimiter) for delimiter in _DELIMITERS}
    best = max(options, key=lambda delimiter: score(options[delimiter]))
    found, split = options[best], sum(width > 1 for width in options[best])
    if split and len(found) > 2 and found[0] == 1 and split <= max(1, len(found) // 10):
        return _NO_DELIMITER
    return best if split else ","


def find_grid(rows: list[Row], name: str, *, skip: int | None = None, header: bool | None = None) -> Grid:
    """`skip` lines above the header and whether there is a `header` are worked out unless they are given."""
    rows = [row for row in rows if row[0] > skip] if skip else rows
    if not rows:
        raise ToolFailure(f"{name} is empty: it has no header and no rows.")
    start = 0 if skip is not None else _header_index(rows[:_SAMPLE_ROWS])
    (line, names), body, notes = rows[start], rows[start + 1 :], []
    if any(_filled(cells) > 1 for _, cells in rows[:start]):
        notes.append(f"{name}: the header was taken to be line {line}; skip=N sets the lines above it.")
    if header is False or (header is None and _is_data(names, body)):
        body = rows[start:]
        names = [""] * max(len(cells) for _, cells in body)
        if header is None:
            notes.append(f"{name} seems to have no header, so its columns are column0, column1, ...")
    body = [row for row in body if row[1] != names]  # exports that were pasted together repeat it
    if len(body) > 1 and _is_units(body[0][1], body[1][1]):
        notes.append(f"{name} line {body.pop(0)[0]} was left out: it holds units, not data.")
    while len(body) > 1 and _is_footer(body, names):
        notes.append(f"{name} line {body.pop()[0]} was left out: it is a total or a footnote.")
    body, remarks = without_subtotals(body, name)
    return _squared(Grid(names, body, notes + remarks), name)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_value(cell: str) -> bool:
    return bool(cell and (number_readings(cell) or date_readings(cell)))


def _header_index(rows: list[Row]) -> int:
    counts = Counter(_filled(cells) for _, cells in rows)
    usual = max(counts, key=lambda count: (counts[count] * min(count, 3), count))
    top = range(min(len(rows), _TITLE_ROWS))
    return next((index for index in top if not _is_title(rows[index : index + _TITLE_ROWS], usual)), 0)


def _is_title(rows: list[Row], usual: int) -> bool:
    """Whether the first of `rows` stands above the header, in a table whose rows fill `usual` cells."""
    cells, filled = rows[0][1], _filled(rows[0][1])
    if filled == 1 and usual > 1:
        unnamed_index = usual == 2 and len(rows) > 1 and not cells[0] and bool(rows[1][1][0])
        return not unnamed_index or not any(map(_is_value, rows[1][1]))
    if _is_wide_title(rows):
        return True
    labelled = any(map(_is_value, cells)) or any(cell.endswith((":", "：")) for cell in cells)
    for above, (line, other), below in zip(rows, rows[1:], rows[2:], strict=False):
        if _filled(other) >= usual and not any(map(_is_value, other)):
            after_gap, over_values = line > above[0] + 1, any(map(_is_value, below[1]))
            if filled < _filled(other):
                return over_values or after_gap or len(cells) < len(other) == len(below[1])
            if usual == 1 and above is rows[0]:
                return all(_is_value(max(row)) for _, row in rows[2:])
            return after_gap and over_values and labelled
        if _filled(other) >= usual > 2:
            break
    return False


def _is_wide_title(rows: list[Row]) -> bool:
    """A title with as many cells as the table shows by the row of words below it, atop columns of values.

    That alone could be a first record with `absent` for a number, so one more sign is needed.
    """
    for index, (line, header) in enumerate(rows[1:4], 1):
        body = [cells for _, cells in rows[index + 1 :]]
        if any(map(_is_value, header)):
            if header[0].endswith((":", "：")):  # as in `Date:,2024-03-01`, a further line of the title
                continue
            return False
        if not body or not any(map(_is_value, body[0])):
            continue
        if header == rows[0][1] or len(set(header)) < len(header) or len(header) < _filled(body[0]):
            return False
        tops = [top for top, cell in zip(header, body[0], strict=False) if _is_value(cell)]
        if not all(header) or any(top.lower() in MISSING or _NO_VALUE.match(top) for top in tops):
            return False
        rivals = [top for top, cell in zip(rows[0][1], body[0], strict=False) if _is_value(cell)]
        if any(map(_HEADING_WORD.fullmatch, rivals)) and not any(map(_HEADING_WORD.search, tops)):
            return False
        return (
            line - rows[index - 1][0] > rows[index + 1][0] - line  # set off by a blank line
            or any(map(_TITLE_WORD.search, rows[0][1]))
            or any(map(_HEADING_WORD.search, tops))
            or (len(tops) > 1 and not any(UNIT.fullmatch(top) or _MEASURE.fullmatch(top) for top in tops))
        )
    return False


def _is_data(first: list[str], body: list[Row]) -> bool:
    """A first row with a value atop each column of values is no header, unless they count periods."""
    below = body[0][1] if body else []
    tops = [top for top, cell in zip(first, below, strict=False) if top and _is_value(cell)]
    if not tops or not all(map(_is_value, tops)):
        return False
    years = all(re.fullmatch(r"(19|20)\d\d", top) for top in tops)
    dates = all(map(date_readings, tops)) and not any(map(date_readings, below))
    return not (years or dates)


def _is_units(cells: list[str], below: list[str]) -> bool:
    """A row with no value in it, and words only above numbers."""
    under = [other for cell, other in zip(cells, below, strict=False) if cell]
    return len(under) < len(cells) and not any(map(_is_value, cells)) and all(map(number_readings, under))


def _is_footer(body: list[Row], names: list[str]) -> bool:
    (line_above, above), (line, cells) = body[-2:]
    after_gap = line > line_above + 1
    if closes_table(body):
        return True
    if is_total(cells):
        return after_gap or _filled(cells) < _filled(above) or cells[-1][:1] == "="
    if _filled(cells) > 1 or _filled(names) < 2 or not cells[0] or _is_value(cells[0]):
        return False
    remark = not cells[0][0].isalnum() or bool(re.search(r": |：|[.。]$", cells[0])) or _is_value(above[0])
    return after_gap or (remark and (len(cells) == 1 or " " in cells[0]))


def _squared(grid: Grid, name: str) -> Grid:
    """Pad short rows, refuse long ones, drop blank columns and give every other a name of its own."""
    width = len(grid.names)
    for line, cells in grid.rows:
        if len(cells) != width:
            if any(cells[width:]):
                raise ToolFailure(
                    f"{name} line {line} has {len(cells)} values, but the header has {width}. "
                    "Quote any value that contains the delimiter, or name the extra column."
                )
            cells[:] = (cells + [""] * width)[:width]
    kept = [
        index for index in range(width) if grid.names[index] or any(cells[index] for _, cells in grid.rows)
    ]
    names: dict[str, str] = {}
    for index in kept:
        base = unique = " ".join(grid.names[index].replace("\ufeff", "").split()) or f"column{index}"
        repeats = 0
        while unique.casefold() in names:
            unique = f"{base}_{(repeats := repeats + 1)}"
        names[unique.casefold()] = unique
    rows = (
        grid.rows if len(kept) == width else [(line, [cells[i] for i in kept]) for line, cells in grid.rows]
    )
    return Grid(list(names.values()), rows, grid.notes)
