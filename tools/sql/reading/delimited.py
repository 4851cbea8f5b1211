"""Splitting a CSV file into rows, where it is small or too irregular for DuckDB."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from ...base import ToolFailure
from .values import Row, number_readings

_DELIMITERS = "\t;|,"  # in a tie the comma loses, because it is also found inside values
_NO_DELIMITER = "\x1f"
_SAMPLE_ROWS = 100
_TITLE_ROWS = 20
_LONGEST_CELL = 100_000_000


class BadQuote(ToolFailure):
    """The file may still be read with another rule for its quotes."""


def find_delimiter(opening: str, given: str = "") -> tuple[str, int]:
    """The delimiter, and the number of lines at the top that only declare it."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))  # Python has no limit for one reader
    if declared := re.match(r'"?sep=(.)"?\n', opening, re.IGNORECASE):
        return given or declared[1], 1
    return given or _likeliest_delimiter(opening[:100_000]), 0


def _likeliest_delimiter(sample: str) -> str:
    """The one that gives the longest run of rows of one width."""

    def rows(delimiter: str) -> list[list[str]]:
        reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
        return list(islice((row for row in reader if "".join(row).strip()), _SAMPLE_ROWS))

    def score(delimiter: str) -> tuple[int, bool]:
        widths = [len(row) for row in rows(delimiter)]
        runs = [len(list(run)) for width, run in groupby(widths) if width > 1]
        return max(runs, default=0) + sum(runs) // 2, widths[:1] != [1]

    best = max(_DELIMITERS, key=score)
    found = rows(best)
    split = sum(len(row) > 1 for row in found)
    if not split:
        return ","
    # In a lone column of numbers, a comma is a decimal mark.
    words = [index for index, row in enumerate(found) if not number_readings(best.join(row))]
    if words and words[-1] < min(len(found) - 1, _TITLE_ROWS) and len(found[words[-1]]) == 1:
        return _NO_DELIMITER
    is_stray = len(found) > 2 and len(found[0]) == 1 and split <= max(1, len(found) // 10)
    return _NO_DELIMITER if is_stray else best


def quotings(path: Path) -> Iterator[dict[str, Any]]:
    """The rules for quotes to try, in order."""
    yield {"strict": True}
    has_escapes = has_odd_line = False
    with path.open("rb") as file:
        for line in file:
            has_escapes |= b'\\"' in line
            has_odd_line |= line.count(b'"') % 2 == 1
    if has_escapes:
        yield {"strict": True, "escapechar": "\\"}
    elif not has_odd_line:  # a stray quote is harmless as long as it does not swallow the lines after it
        yield {}


def split_rows(
    lines: Iterable[str], name: str, delimiter: str, skipped: int, quoting: dict[str, Any]
) -> Iterator[Row]:
    """The rows that are not blank. Old programs end a file with Ctrl-Z, and pasted files keep their BOM."""
    clean = (line.strip("\x1a\0\ufeff") for line in islice(lines, skipped, None))
    reader = csv.reader(clean, delimiter=delimiter, skipinitialspace=True, **quoting)
    line = skipped + 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadQuote(
            f"{name} line {line} is not valid CSV ({error}). Look for an unclosed quote."
        ) from None
