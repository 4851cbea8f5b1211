"""Rows of a table that only add up other rows, and would be counted twice."""

import math
import re

from .values import Row, number_readings

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|[合总總小][计計]) ?[:：]?", re.IGNORECASE
)
_SUBTOTAL = re.compile(r"sub[- ]?total|zwischensumme|sous-total|小 ?[计計]")
_LABEL_CELLS = 3
_LINES_NAMED = 10


def is_total(cells: list[str]) -> bool:
    label, *rest = filter(None, cells)
    return bool(
        _TOTAL.fullmatch(label) and rest and all(cell[0] == "=" or number_readings(cell) for cell in rest)
    )


def closes_table(body: list[Row]) -> bool:
    """Whether the last row is the sum of the others, under a word such as Total or under no label at all."""
    last = body[-1][1]
    if not is_total(last) and not all(number_readings(cell) for cell in last if cell):
        return False
    above = [cells for _, cells in body[:-1] if not _is_subtotal(cells)]
    lacks_label = len(above) > 1 and any(
        not cell and all(any(cells[index : index + 1]) for cells in above) for index, cell in enumerate(last)
    )
    return (is_total(last) or lacks_label) and _adds_up(last, above)


def without_subtotals(body: list[Row], name: str) -> tuple[list[Row], list[str]]:
    """The rows but for subtotals that add up, and notes on those and on any other likely total."""
    kept: list[Row] = []
    dropped, doubtful, group_start = list[int](), list[int](), 0
    for row in body:
        line, cells = row
        if _is_subtotal(cells):
            adds_up = _adds_up(cells, [other for _, other in kept[group_start:]])
            (dropped if adds_up else doubtful).append(line)
            kept += [] if adds_up else [row]
            group_start = len(kept)
            continue
        if _TOTAL.fullmatch(cells[0]) and is_total(cells):
            doubtful.append(line)
        kept.append(row)
    remarks = (
        (dropped, "left out: a subtotal would be counted twice."),
        (doubtful, "kept, but may be a total: if so, leave it out of sums."),
    )
    return kept, [f"{name} {_lines_were(lines)} {remark}" for lines, remark in remarks if lines]


def _is_subtotal(cells: list[str]) -> bool:
    return bool(_SUBTOTAL.search(" ".join(cells[:_LABEL_CELLS]).lower())) and any(map(number_readings, cells))


def _adds_up(row: list[str], above: list[list[str]]) -> bool:
    """Whether the row holds the sum of some column, and so is not just a firm called Total."""
    for index, cell in enumerate(row):
        for mark, total in number_readings(cell).items():
            parts = (number_readings(cells[index]).get(mark, 0) for cells in above if index < len(cells))
            if float(total) and math.isclose(sum(map(float, parts)), float(total), rel_tol=0.001):
                return True
    return False


def _lines_were(lines: list[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]} was"
    more = f" and {len(lines) - _LINES_NAMED} more" if len(lines) > _LINES_NAMED else ""
    return f"lines {', '.join(map(str, lines[:_LINES_NAMED]))}{more} were"
