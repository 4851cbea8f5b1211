"""Finding where the table starts in a CSV file or a sheet: below its title, at its header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ...base import ToolFailure
from .values import MISSING, UNIT, Row, date_readings, filled_in, is_value, number_readings

HEAD_ROWS = 100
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
class Head:
    names: list[str]  # empty where the file gives none
    rows: list[Row]  # the first rows of data
    notes: list[str]  # what was left out or assumed


def find_head(rows: list[Row], name: str, *, skip: int | None = None, header: bool | None = None) -> Head:
    """The header is sought unless `skip` is given, and whether there is one is judged unless `header` is."""
    if not rows:
        raise ToolFailure(f"{name} is empty: it has no header and no rows.")
    start = _header_index(rows) if skip is None else 0
    (line, names), body, notes = rows[start], rows[start + 1 :], []
    if any(filled_in(cells) > 1 for _, cells in rows[:start]):
        notes.append(f"{name}: the header was taken to be line {line}; skip=N sets the lines above it.")
    if header is None:
        header, note = _judge_header(names, [cells for _, cells in body])
        notes += [f"{name} {note}"] if note else []
    if not header:
        return Head([""] * max(len(cells) for _, cells in rows[start:]), rows[start:], notes)
    if len(body) > 1 and _is_units(body[0][1], body[1][1]):
        notes.append(f"{name} line {body.pop(0)[0]} was left out: it holds units, not data.")
    return Head(names, body, notes)


def unique_names(names: list[str], indexes: list[int]) -> list[str]:
    taken: dict[str, str] = {}
    for index in indexes:
        base = unique = " ".join(names[index].split()) or f"column{index}"
        repeats = 0
        while unique.casefold() in taken:
            repeats += 1
            unique = f"{base}_{repeats}"
        taken[unique.casefold()] = unique
    return list(taken.values())


def _header_index(rows: list[Row]) -> int:
    counts = Counter(filled_in(cells) for _, cells in rows)
    usual = max(counts, key=lambda count: (counts[count] * min(count, 3), count))
    top = range(min(len(rows), _TITLE_ROWS))
    return next((index for index in top if not _is_title(rows[index : index + _TITLE_ROWS], usual)), 0)


def _is_title(rows: list[Row], usual: int) -> bool:
    """Whether the first of `rows` stands above the header, in a table whose rows fill `usual` cells."""
    cells, filled = rows[0][1], filled_in(rows[0][1])
    if filled == 1 and usual > 1:
        unnamed_index = usual == 2 and len(rows) > 1 and not cells[0] and bool(rows[1][1][0])
        return not unnamed_index or not any(map(is_value, rows[1][1]))
    if _is_wide_title(rows):
        return True
    labelled = any(map(is_value, cells)) or any(cell.endswith((":", "：")) for cell in cells)
    for above, (line, other), below in zip(rows, rows[1:], rows[2:], strict=False):
        if filled_in(other) >= usual and not any(map(is_value, other)):
            after_gap, over_values = line > above[0] + 1, any(map(is_value, below[1]))
            if filled < filled_in(other):
                return over_values or after_gap or len(cells) < len(other) == len(below[1])
            if usual == 1 and above is rows[0]:
                return all(is_value(max(row)) for _, row in rows[2:])
            return after_gap and over_values and labelled
        if filled_in(other) >= usual > 2:
            break
    return False


def _is_wide_title(rows: list[Row]) -> bool:
    """A title with as many cells as the table shows by the row of words below it, atop columns of values.

    That alone could be a first record with `absent` for a number, so one more sign is needed.
    """
    for index, (line, header) in enumerate(rows[1:4], 1):
        body = [cells for _, cells in rows[index + 1 :]]
        if any(map(is_value, header)):
            if header[0].endswith((":", "：")):  # as in `Date:,2024-03-01`, a further line of the title
                continue
            return False
        if not body or not any(map(is_value, body[0])):
            continue
        if header == rows[0][1] or len(set(header)) < len(header) or len(header) < filled_in(body[0]):
            return False
        tops = [top for top, cell in zip(header, body[0], strict=False) if is_value(cell)]
        if not all(header) or any(top.lower() in MISSING or _NO_VALUE.match(top) for top in tops):
            return False
        rivals = [top for top, cell in zip(rows[0][1], body[0], strict=False) if is_value(cell)]
        if any(map(_HEADING_WORD.fullmatch, rivals)) and not any(map(_HEADING_WORD.search, tops)):
            return False
        return (
            line - rows[index - 1][0] > rows[index + 1][0] - line  # set off by a blank line
            or any(map(_TITLE_WORD.search, rows[0][1]))
            or any(map(_HEADING_WORD.search, tops))
            or (len(tops) > 1 and not any(UNIT.fullmatch(top) or _MEASURE.fullmatch(top) for top in tops))
        )
    return False


def _judge_header(first: list[str], body: list[list[str]]) -> tuple[bool, str]:
    """Whether the first row is a header, and what to say where values atop columns of values leave doubt."""
    below = body[0] if body else []
    places = [index for index, cell in enumerate(below[: len(first)]) if first[index] and is_value(cell)]
    tops = [first[index] for index in places]
    if not tops or not all(map(is_value, tops)):
        return True, ""
    years = all(re.fullmatch(r"(19|20)\d\d", top) for top in tops)
    dates = all(map(date_readings, tops)) and not any(map(date_readings, below))
    if years or dates:
        return True, ""
    under = [[cells[index] for index in places] for cells in body if len(cells) > places[-1]]
    labels = [cell for index, cell in enumerate(first) if index not in places]
    is_labelled = any(_HEADING_WORD.search(label) for label in labels) or (not first[0] and all(below))
    is_scale = _is_ordered(tops) and not all(map(_is_ordered, under))
    # Unlike in every column: whole numbers above decimals, or three digits above one or two.
    shapes = [{_shape(cell) for cell in column} for column in zip(*under, strict=True)]
    stands_out = len(tops) > 1 and all(
        _shape(top) not in seen for top, seen in zip(tops, shapes, strict=True)
    )
    if len(set(tops)) == len(tops) and (
        is_labelled or is_scale or (stands_out and len(under) * len(tops) > 2)
    ):
        return True, "seems to have numbers in its header. If that row is data, give header=false."
    return (
        False,
        "seems to have no header, so its columns are column0, column1, ... If it has, give header=true.",
    )


def _is_ordered(cells: list[str]) -> bool:
    """Whether they run in one direction, as sizes, months and hours do. Two do so only in a small step."""
    numbers = [float(min(readings.values())) for readings in map(number_readings, cells) if readings]
    steps = [after - before for before, after in pairwise(numbers)]
    if len(numbers) < len(cells) or not steps:
        return False
    if len(steps) == 1:
        return 0 < steps[0] <= max(1, numbers[0] / 5)
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _shape(cell: str) -> str:
    return re.sub(r"\d", "0", cell)


def _is_units(cells: list[str], below: list[str]) -> bool:
    """A row with no value in it, and words only above numbers."""
    under = [other for cell, other in zip(cells, below, strict=False) if cell]
    return len(under) < len(cells) and not any(map(is_value, cells)) and all(map(number_readings, under))
