"""Rows that are no data: repeated headers, footnotes, and totals, which would be counted twice.

A row is left out as a total only where the file says that it is one, by a label or by a formula.
"""

import math
import re

from .engine import check_time, literal
from .table import Table
from .values import Row, filled_in, is_value, number_readings

_WORDS = r"(?:grand |sub[- ]?)?total[se]?|sum|(?:zwischen|gesamt)?summe|gesamt|totaal|[合总總小] *[计計]|汇总"
_TOTAL = re.compile(rf"(?:{_WORDS}) ?[:：]?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub[- ]?total|zwischensumme|sous-total|小 *[计計]", re.IGNORECASE)
_NAMES_A_TOTAL = re.compile(rf"(?<![a-z])(?:{_WORDS})(?![a-z])", re.IGNORECASE)
_LABEL_CELLS = 3
_TAIL_ROWS = 30
_LINES_NAMED = 10


def remove_non_data(table: Table, header: list[str], summed_lines: set[int]) -> None:
    """`summed_lines` are those with a formula that sums the rows above."""
    body = _Body(table)
    body.remove_rows_equal_to([""] * len(header))
    body.remove_rows_equal_to(header)  # exports that were pasted together repeat it
    tail = body.tail()
    footnotes: list[int] = []
    while len(tail) > 1 and _is_footnote(tail[-1], tail[-2], len(header)):
        footnotes.insert(0, tail.pop()[0])
    body.remove(footnotes)
    totals, doubtful, group_start = [], [], 0
    for line, cells in body.labelled(summed_lines):
        check_time()
        closes = len(tail) > 1 and line == tail[-1][0] and _is_set_apart(tail[-1], tail[-2])
        sums = max(body.adds_up(cells, group_start, line), body.adds_up(cells, 0, line))
        is_called_total = _is_total(cells) or _is_subtotal(cells)
        if line in summed_lines or closes or sums == 1 or (sums and is_called_total):
            totals.append(line)
            body.remove([line])
        elif is_called_total or sums:
            doubtful.append(line)
        else:
            continue  # a product such as Total Care
        group_start = line
    if len(tail) > 2 and tail[-1][0] not in (*totals, *doubtful):
        line, cells = tail[-1]
        lacks_label = any(not cell and above for cell, above in zip(cells, tail[-2][1], strict=True))
        if lacks_label and all(map(number_readings, filter(None, cells))) and body.adds_up(cells, 0, line):
            doubtful.append(line)
    if totals:
        table.forget_cells()
    for lines, remark in (
        (totals, "left out: a total would be counted twice."),
        (doubtful, "kept, but may be a total: if so, leave it out of sums."),
        (footnotes, "left out as a footnote."),
    ):
        if lines:
            table.notes.append(f"{table.name} {_lines_were(table.unit, lines)} {remark}")


class _Body:
    def __init__(self, table: Table) -> None:
        self._table, self._engine = table, table.engine
        self._columns = [column.expression for column in table.columns]

    def remove(self, lines: list[int]) -> None:
        if lines:
            self._engine.rows(f"DELETE FROM {self._table.rows} WHERE {self._at(lines)}")

    def remove_rows_equal_to(self, cells: list[str]) -> None:
        first, cell = self._columns[0], cells[0]
        # The first test is one that DuckDB can mostly answer from its statistics.
        tests = [f"{first} = {literal(cell)}" if cell else f"({first} IS NULL OR {first} < '!')"]
        for column, cell in zip(self._columns, cells, strict=True):
            tests.append(f"coalesce(trim({column}), '') = {literal(cell)}")
        self._engine.rows(f"DELETE FROM {self._table.rows} WHERE {' AND '.join(tests)}")

    def tail(self) -> list[Row]:
        last = self._engine.values(f"SELECT max(rowid) FROM {self._table.rows}")[0] or 0
        return self._rows(f"rowid > {last - 10 * _TAIL_ROWS}")[-_TAIL_ROWS:]

    def labelled(self, summed_lines: set[int]) -> list[Row]:
        """The rows with a number, and with a formula or a word that may make them a total."""
        has_word = f"regexp_matches(c, {literal(_WORDS)}, 'i')"
        lines = set(summed_lines)
        for column in self._table.columns[:_LABEL_CELLS]:
            # DuckDB's statistics show at once that a column has nothing but digits in front.
            has_text = self._engine.rows(f"FROM ({column.select}) WHERE c >= ':' LIMIT 1")
            if has_text and (self._table.unit == "line" or self._table.cells(column).may_have(has_word)):
                lines.update(self._engine.values(f"SELECT line FROM ({column.select}) WHERE {has_word}"))
        rows = self._rows(self._at(sorted(lines))) if lines else []
        return [row for row in rows if row[0] in summed_lines or _names_a_total(row[1])]

    def adds_up(self, cells: list[str], after: int, before: int) -> float:
        """The share of the row's numbers that are the sum of their column between two lines."""
        results = []
        for column, cell in zip(self._table.columns, cells, strict=True):
            totals = {mark: float(total) for mark, total in number_readings(cell).items() if float(total)}
            if not totals:
                continue
            counts = self._engine.rows(
                f"SELECT c, count(*) FROM ({column.select}) "
                f"WHERE c IS NOT NULL AND line > {after} AND line < {before} GROUP BY c"
            )
            parts = [(number_readings(part), times) for part, times in counts]
            sums = {mark: sum(float(ways.get(mark, 0)) * times for ways, times in parts) for mark in totals}
            results.append(any(math.isclose(sums[mark], totals[mark], rel_tol=0.001) for mark in totals))
        return sum(results) / max(len(results), 1)

    def _at(self, lines: list[int]) -> str:
        return f"{self._table.line} IN ({', '.join(map(str, lines))})"

    def _rows(self, condition: str) -> list[Row]:
        table = self._table
        found = self._engine.rows(
            f"SELECT {table.line}, {', '.join(self._columns)} FROM {table.rows} WHERE {condition} ORDER BY 1"
        )
        return [(line, [(cell or "").strip() for cell in cells]) for line, *cells in found]


def _is_total(cells: list[str]) -> bool:
    """Nothing but a word such as Total, and numbers."""
    label, *rest = filter(None, cells)
    are_numbers = all(cell[0] == "=" or number_readings(cell) for cell in rest)
    return bool(_TOTAL.fullmatch(label) and rest and are_numbers)


def _is_subtotal(cells: list[str]) -> bool:
    return bool(_SUBTOTAL.search(" ".join(cells[:_LABEL_CELLS])))


def _names_a_total(cells: list[str]) -> bool:
    has_number = any(cell.startswith("=") or number_readings(cell) for cell in cells)
    return has_number and any(map(_NAMES_A_TOTAL.search, cells[:_LABEL_CELLS]))


def _is_set_apart(row: Row, above: Row) -> bool:
    """A closing Total that does not add up is still no firm of that name, if it looks unlike the records."""
    line, cells = row
    pairs = zip(cells, above[1], strict=True)
    lacks_text = any(not cell and other and not number_readings(other) for cell, other in pairs)
    return _is_total(cells) and (line > above[0] + 1 or lacks_text or cells[-1].startswith("="))


def _is_footnote(row: Row, above: Row, width: int) -> bool:
    line, cells = row
    text = cells[0]
    if width < 2 or filled_in(cells) > 1 or not text or is_value(text):
        return False
    is_remark = not text[0].isalnum() or bool(re.search(r": |：|。$| \S+ .*\.$", text))
    return line > above[0] + 1 or is_remark or (is_value(above[1][0]) and " " in text)


def _lines_were(unit: str, lines: list[int]) -> str:
    if len(lines) == 1:
        return f"{unit} {lines[0]} was"
    more = f" and {len(lines) - _LINES_NAMED} more" if len(lines) > _LINES_NAMED else ""
    return f"{unit}s {', '.join(map(str, lines[:_LINES_NAMED]))}{more} were"
