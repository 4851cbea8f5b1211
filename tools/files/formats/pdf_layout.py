"""Lines and tables from words that have only their places on a page."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any

from .marks import joined, marked
from .table import Grid

Box = tuple[float, float, float, float]  # left, top, right, bottom
_SNAP = 3  # points within which two rules are one
_COLUMN_GAP = 0.8  # of the text's height; a space between words is about a quarter
_WIDEST_CELL = 22  # heights


@dataclass(slots=True, eq=False)
class Word:
    left: float
    top: float
    right: float
    bottom: float
    text: str
    is_spaced: bool = True  # from the word before it
    is_typed_in: bool = False  # a form field's value, whose box is the field's
    centres: list[float] = field(default_factory=list)  # of its characters

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def continues_at(self, box: Box) -> bool:
        slack = (self.bottom - self.top) / 7
        is_level = abs(box[1] - self.top) < slack and abs(box[3] - self.bottom) < slack
        return is_level and self.left <= box[0] < self.right + slack

    def is_level_with(self, other: "Word") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap > min(self.height, other.height) / 2


def page_lines(words: list[Word], rules: list[Box]) -> list[str]:
    """`words` are in the order in which they were drawn."""
    _mark_struck(words, rules)
    tables = _ruled_tables(words, rules)
    phrases = _phrases([word for word in words if word not in tables])
    rows = _rows(phrases)
    # Columns of prose are drawn one after the other, and must not be read across.
    if sum(sum(map(_is_prose, row)) > 1 for row in rows) > 1:
        rows = _rows_as_drawn([phrase for phrase in phrases if not phrase.is_typed_in])
        for value in (phrase for phrase in phrases if phrase.is_typed_in):
            labels = [row for row in rows if row[-1].is_level_with(value) and row[-1].left < value.left]
            if labels:
                max(labels, key=lambda row: row[-1].left).append(value)
            else:
                rows.append([value])
    for table in set(tables.values()):
        below = (at for at, row in enumerate(rows) if row[0].top > table.top and row[0].left < table.right)
        rows.insert(next(below, len(rows)), [table])
    return _aligned(rows)


def _mark_struck(words: list[Word], rules: list[Box]) -> None:
    across = sorted((top, left, right) for left, top, right, bottom in rules if bottom - top < 1)
    for word in words if across else ():
        first = bisect_left(across, (word.middle - word.height / 8,))
        last = bisect_left(across, (word.middle + word.height / 5,))
        if strokes := across[first:last] if word.centres else None:
            pairs = zip(word.text, word.centres, strict=False)
            word.text = joined(
                [marked(char, struck=any(a < x < b for _, a, b in strokes)) for char, x in pairs]
            )


def _justified(words: list[Word]) -> set[Word]:
    """The words of sentences that were stretched to the margin, whose wide spaces part no columns."""
    found: set[Word] = set()
    for line in _rows_as_drawn(words):
        gaps = [after.left - before.right for before, after in pairwise(line) if after.is_spaced]
        is_even = len(gaps) > 1 and max(gaps) - min(gaps) < 0.5 and gaps[0] < 5 * line[0].height
        if is_even and 2 * sum(word.text[0].islower() for word in line) >= len(line):
            found.update(line[1:])
    return found


def _phrases(words: list[Word]) -> list[Word]:
    """Words that stand close on a line, as one."""
    phrases: list[Word] = []
    stretched = _justified(words)
    for word in words:
        last = phrases[-1] if phrases else None
        if not (last and (word in stretched or _follows(last, word))):
            phrases.append(
                Word(word.left, word.top, word.right, word.bottom, word.text, True, word.is_typed_in)
            )
            continue
        position = None
        if word.height < 0.85 * last.height:
            if word.bottom < last.bottom - last.height / 4:
                position = "superscript"
            elif word.bottom > last.bottom - last.height / 50 and word.top > last.top + last.height / 4:
                position = "subscript"
        is_spaced = word.is_spaced or word.left - last.right > last.height / 7
        last.text = joined([last.text, " " * is_spaced + marked(word.text, position=position)])
        last.right = word.right
        if word.height > last.height:
            last.top, last.bottom = word.top, word.bottom
    return phrases


def _follows(last: Word, word: Word) -> bool:
    gap, height = word.left - last.right, max(last.height, word.height)
    widest = height * (3 if last.text == "•" else _COLUMN_GAP)
    is_apart = word.is_typed_in or last.is_typed_in or not last.is_level_with(word)
    return -height / 2 < gap < widest and not is_apart


def _is_prose(phrase: Word) -> bool:
    return phrase.text.count(" ") > 3 or sum(char >= "\u2e80" for char in phrase.text) > 11


def _rows(phrases: list[Word]) -> list[list[Word]]:
    rows = _rows_as_drawn(sorted(phrases, key=lambda phrase: phrase.middle))
    return [_phrases_again(row) for row in rows]


def _phrases_again(row: list[Word]) -> list[Word]:
    """Some programs draw each font's words apart, so a phrase may be whole only now."""
    for phrase in row:
        phrase.is_spaced = False
    return _phrases(row)


def _rows_as_drawn(phrases: list[Word]) -> list[list[Word]]:
    rows: list[list[Word]] = []
    for phrase in phrases:
        if rows and rows[-1][0].is_level_with(phrase) and rows[-1][-1].is_level_with(phrase):
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return [sorted(row, key=lambda phrase: phrase.left) for row in rows]


def _aligned(rows: list[list[Word]]) -> list[str]:
    """Rows of several phrases make a table without rules, whose columns are where the phrases line up."""
    wide = [len(row) > 1 for row in rows]
    # A short line between such rows, such as a wrapped cell or a group's name, is part of the table.
    inside = [
        is_wide or (any(wide[max(0, at - 3) : at]) and any(wide[at : at + 4]) and _is_short(rows[at][0]))
        for at, is_wide in enumerate(wide)
    ]
    lines = []
    for is_table, group in groupby(zip(inside, rows, strict=True), key=lambda pair: pair[0]):
        block = [row for _, row in group]
        lines += _unruled_table(block) if is_table else [row[0].text.rstrip() for row in block]
    return lines


def _is_short(phrase: Word) -> bool:
    return "\n" not in phrase.text and phrase.right - phrase.left < _WIDEST_CELL * phrase.height


def _unruled_table(rows: list[list[Word]]) -> list[str]:
    columns: list[list[float]] = []
    # The fullest rows set the columns. A phrase that lies over several of them does not join them.
    for row in sorted(rows, key=len, reverse=True):
        taken = []
        for phrase in row:
            under = [column for column in columns if column[0] < phrase.right and phrase.left < column[1]]
            if not under:
                columns.append([phrase.left, phrase.right])
            elif len(under) == 1 and under[0] not in taken and len(row) > 1:
                under[0][:] = min(under[0][0], phrase.left), max(under[0][1], phrase.right)
            taken += under
    columns = _without_false_gaps(sorted(columns), rows)
    rights, grid = [right for _, right in columns], Grid()
    for index, row in enumerate(rows):
        place = -1
        for phrase in row:
            place = max(place + 1, bisect_right(rights, phrase.left))
            grid.put(index, place, phrase.text)
    return grid.finish().lines()


def _without_false_gaps(columns: list[list[float]], rows: list[list[Word]]) -> list[list[float]]:
    """A heading set to the left of figures that are set to the right is still their heading."""
    headings = [at for at, row in enumerate(rows) if len(row) > 1 and not any(map(_has_digit, row))]
    if not headings:
        return columns
    head = max(headings, key=lambda at: len(rows[at]))
    kept: list[list[float]] = []
    before: set[int] = set()
    for left, right in columns:
        users = {at for at, row in enumerate(rows) if any(p.left < right and left < p.right for p in row)}
        is_one = (head in before and head not in users) or (users == {head} and len(kept) > 1)
        if is_one and not users & before:
            kept[-1][1] = right
            before |= users
        else:
            kept.append([left, right])
            before = users
    return kept


def _has_digit(phrase: Word) -> bool:
    return any(map(str.isdigit, phrase.text))


def _ruled_tables(words: list[Word], rules: list[Box]) -> dict[Word, Word]:
    """For each word in a ruled table, that table's text and place."""
    found: dict[Word, Word] = {}
    for cells in _ruled_cells(rules) if words else ():
        xs, ys = (sorted({side for cell in cells for side in cell[axis::2]}) for axis in (0, 1))
        owners = {
            (row, column): cell
            for cell in cells
            for row in range(bisect_left(ys, cell[1]), bisect_left(ys, cell[3]))
            for column in range(bisect_left(xs, cell[0]), bisect_left(xs, cell[2]))
        }
        within = [word for word in words if ys[0] < word.middle < ys[-1] and word not in found]
        held: defaultdict[Box, list[Word]] = defaultdict(list)
        for word in within:
            place = bisect_right(ys, word.middle) - 1, bisect_right(xs, (word.left + word.right) / 2) - 1
            if place in owners:
                held[owners[place]].append(word)
        contents = {cell: _rows(_phrases(inside)) for cell, inside in held.items()}
        if sum(map(len, held.values())) == len(within) and _rules_part_the_cells(contents):
            table = Word(xs[0], ys[0], xs[-1], ys[-1], "\n".join([*_ruled_lines(contents, xs, ys), ""]))
            found |= dict.fromkeys(within, table)
    return found


def _rules_part_the_cells(contents: dict[Box, list[list[Word]]]) -> bool:
    """False where rules only frame or shade a table, so that one box holds several of its rows or columns."""
    crowded = [rows for rows in contents.values() if any(len(row) > 1 for row in rows)]
    stacks = [
        rows
        for rows in contents.values()
        if sum(not row[0].text.strip("0123456789.,-()%$ ") for row in rows) > 1
    ]
    return len({cell[0] for cell in contents}) > 1 and not stacks and len(crowded) < len(contents) / 4


def _ruled_lines(contents: dict[Box, list[list[Word]]], xs: list[float], ys: list[float]) -> list[str]:
    grid = Grid()
    # A very narrow column is only the margin of a cell's shading.
    starts = [x for x, after in pairwise(xs) if after - x > 3 * _SNAP]
    for (left, top, right, bottom), rows in contents.items():
        row, column = bisect_left(ys, top), bisect_left(starts, left)
        text = ""
        for phrase in (phrase for line in rows for phrase in line):
            is_unspaced = text[-1:] >= "\u2e80" and phrase.text[0] >= "\u2e80"  # Chinese wraps anywhere
            text += phrase.text if is_unspaced or not text else f" {phrase.text}"
        grid.put(row, column, text, bisect_left(ys, bottom) - row, bisect_left(starts, right) - column)
    return grid.finish().lines()


def _ruled_cells(rules: list[Box]) -> list[list[Box]]:
    edges: list[dict[str, Any]] = []
    for left, top, right, bottom in rules:
        place = {"x0": left, "x1": right, "top": top, "bottom": bottom, "doctop": top}
        size = {"width": right - left, "height": bottom - top}
        edges.append(place | size | {"orientation": "h" if size["width"] > size["height"] else "v"})
    if sum(edge["orientation"] == "v" for edge in edges) < 3:
        return []
    from pdfplumber import table

    merged = table.merge_edges(edges, _SNAP, _SNAP, _SNAP, _SNAP)
    if len(merged) > 400:  # a chart's grid or a drawing; finding cells is quadratic
        return []
    return table.cells_to_tables(
        table.intersections_to_cells(table.edges_to_intersections(merged, _SNAP, _SNAP))
    )
