"""Rows that are no data: repeated headers, footnotes, and totals, which would be counted twice.

A row is left out as a total only where the file says that it is one, by a label or by a formula.
"""

import math
import re
from collections import Counter
from typing import Any

from ..engine import literal
from ..table import Table
from .values import Row, filled_in, is_value, number_in_sql, number_readings

Sums = Counter[tuple[int, str]]  # by the index of the column, and the decimal mark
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
    totals, doubtful = _find_totals(body, tail, summed_lines)
    body.remove(totals)
    if totals:
        table.forget_cells()
    for lines, remark in (
        (totals, "left out: a total would be counted twice."),
        (doubtful, "kept, but may be a total: if so, leave it out of sums."),
        (footnotes, "left out as a footnote."),
    ):
        if lines:
            table.notes.append(f"{table.name} {_lines_were(table.unit, lines)} {remark}")


def _find_totals(body: "_Body", tail: list[Row], summed_lines: set[int]) -> tuple[list[int], list[int]]:
    """The lines that are totals, and those that only may be."""
    candidates = dict(body.labelled(summed_lines))
    last = tail[-1][0] if len(tail) > 1 else 0
    if len(tail) > 2 and all(map(number_readings, filter(None, tail[-1][1]))) and _lacks(tail[-1], tail[-2]):
        candidates.setdefault(last, tail[-1][1])
    totals, doubtful = [], []
    group: Sums = Counter()  # since the last total
    overall: Sums = Counter()
    for (line, cells), (sums, above) in zip(
        sorted(candidates.items()), body.between(sorted(candidates)), strict=True
    ):
        group.update(sums)
        overall.update(sums)
        share = max(_share_that_adds_up(cells, group), _share_that_adds_up(cells, overall))
        is_called_total = _is_total(cells) or _is_subtotal(cells)
        if is_called_total:
            is_total = share > 0 or (line == last and _is_set_apart(tail[-1], tail[-2]))
        else:
            is_total = share == 1 and _names_a_total(cells) and _sums_a_group(cells, above)
        if is_total or line in summed_lines:
            totals.append(line)
        elif is_called_total or share:
            doubtful.append(line)
        else:  # a product such as Total Care
            group.update(_numbers(cells))
            overall.update(_numbers(cells))
            continue
        group = Counter()
    return totals, doubtful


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

    def between(self, lines: list[int]) -> list[tuple[Sums, list[str]]]:
        """For each line: the sums of the rows since the line before it, and the last of those rows."""
        if not lines:
            return []
        table, is_listed = self._table, self._at(lines)
        keys = [(index, mark) for index in range(len(self._columns)) for mark in ".,"]
        sums = ", ".join(
            f"sum(try_cast({number_in_sql(self._columns[at], mark)} AS DOUBLE))" for at, mark in keys
        )
        found = self._engine.rows(
            f"SELECT part, [{sums}], arg_max([{', '.join(self._columns)}], place) FROM ("
            f"SELECT *, {table.line} AS place, {is_listed} AS listed, "
            f"sum(({is_listed})::INT) OVER (ROWS UNBOUNDED PRECEDING) AS part FROM {table.rows}"
            ") WHERE NOT listed GROUP BY part"
        )
        parts: list[tuple[Sums, list[str]]] = [(Counter(), []) for _ in range(len(lines) + 1)]
        for part, values, above in found:
            known = {key: value or 0 for key, value in zip(keys, values, strict=True)}
            parts[part] = Counter(known), [(cell or "").strip() for cell in above]
        return parts[:-1]

    def _at(self, lines: list[int]) -> str:
        return f"{self._table.line} IN ({', '.join(map(str, lines))})"

    def _rows(self, condition: str) -> list[Row]:
        table = self._table
        found = self._engine.rows(
            f"SELECT {table.line}, {', '.join(self._columns)} FROM {table.rows} WHERE {condition} ORDER BY 1"
        )
        return [(line, [(cell or "").strip() for cell in cells]) for line, *cells in found]


def _numbers(cells: list[str]) -> dict[tuple[int, str], Any]:
    return {
        (index, mark): float(value)
        for index, cell in enumerate(cells)
        for mark, value in number_readings(cell).items()
    }


def _share_that_adds_up(cells: list[str], sums: Sums) -> float:
    numbers = {key: value for key, value in _numbers(cells).items() if value}
    fitting = {key[0] for key, value in numbers.items() if math.isclose(sums[key], value, rel_tol=0.001)}
    return len(fitting) / max(len({index for index, _ in numbers}), 1)


def _lacks(row: Row, above: Row) -> bool:
    return any(other and not cell for cell, other in zip(row[1], above[1], strict=True))


def _sums_a_group(cells: list[str], above: list[str]) -> bool:
    """`North Total` below a row of North, or a row without the texts that records have."""
    labels = filter(_NAMES_A_TOTAL.search, cells[:_LABEL_CELLS])
    names_group = any(_NAMES_A_TOTAL.sub("", label).strip(" :：-") in filter(None, above) for label in labels)
    return names_group or _lacks_text(cells, above)


def _lacks_text(cells: list[str], above: list[str]) -> bool:
    return any(
        other and not cell and not number_readings(other) for cell, other in zip(cells, above, strict=False)
    )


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
    return _is_total(cells) and (
        line > above[0] + 1 or _lacks_text(cells, above[1]) or cells[-1].startswith("=")
    )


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
