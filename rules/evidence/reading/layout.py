"""Finds the records and fields of an observation: in JSON, YAML, tables, labelled lines and prose.

It reads by position and forgives everything, since an observation may be cut short or mix several formats.
"""

from dataclasses import dataclass, field

from ...text import regex
from .sentences import Span, sentence_spans, stripped

_OBJECT_MARK = r"""[{,]\s{0,200}(?:"([^"\n]{1,80})"|'([^'\n]{1,80})') ?:|[{}]"""
_LIST_ITEM = r""""[^"\n]*"|'[^'\n]*'|[^\s,\[\]()]+|[\[(]"""
_BULLET = r"[ \t]*(?:(?:[-*•+]|\d{1,3}[.)]|#{1,6})[ \t]+)?"
# Where a line is, before what it says: grep's "a.py:12:", or the "@@ -3,7 +3,8 @@" of a diff.
_GUTTER = r"[^\s:]{0,200}[./][^\s:]{1,100}[:-]\d{1,7}[:-] *|@@ [-+\d, ]{1,60}@@ *"
_KEY = r"(?:^|[,;|，；] ?| (?=\w+=))\**(\w[^:=,;|，；。\n]{0,48}?)\**(?:(?<!\d):(?!//)|:(?!\d)| ?=(?!=))\**"
_AMOUNT = r"[$€£(-]{0,3} ?\d(?:[\d,.]*\d)?[%)]{0,2}"
_LABELLED_ROW = rf"([^\d\s][^\n]{{0,70}}?)(?>\s+{_AMOUNT})++"
_COLUMNS = {
    "|": r"\|",
    "\t": r"\t",
    ",": r'"[^"\n]*"|(,)',
    ";": r'"[^"\n]*"|(;)',
    "  ": r"(?<=\S) {2,}(?=\S)",
}
_DEEPEST = 12
_NEARBY = 200  # characters
SHORT = 80  # characters of a value that is not prose


@dataclass(eq=False, slots=True)
class Record:
    parent: "Record | None" = None
    key: str = ""  # what its parent calls it
    is_row: bool = False
    depth: int = 0
    cells: list["Cell"] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # what an answer may call it

    def child(self, key: str = "", *, is_row: bool = False) -> "Record":
        parent = self.parent if self.parent and self.depth >= _DEEPEST else self
        parent.children.append(Record(parent, key, is_row, parent.depth + 1))
        return parent.children[-1]

    def lineage(self) -> list["Record"]:
        return [self, *self.parent.lineage()] if self.parent else [self]


@dataclass(eq=False, slots=True)
class Cell:
    start: int
    end: int
    field: str  # "" for prose, and "#2" for a column with no heading
    record: Record


@dataclass
class _Level:
    """Lines of one indentation: the record that they are under, and the one that they are filling."""

    indent: int
    owner: Record
    group: Record | None = None
    keys: set[str] = field(default_factory=set)


class Layout:
    def __init__(self, text: str) -> None:
        self._text = text
        self.root = Record()
        self.cells: list[Cell] = []
        self._read_objects()

    def _add(self, span: Span, name: str, record: Record) -> None:
        start, end = stripped(self._text, span, " \t\r\n\"'*")
        if start < end:
            self.cells.append(Cell(start, end, name, record))
            record.cells.append(self.cells[-1])

    def _read_objects(self) -> None:
        record, name, position, loose_braces = self.root, "", 0, 0
        outer: list[tuple[Record, str]] = []
        for mark in regex(_OBJECT_MARK).finditer(self._text):
            key = mark[1] or mark[2]
            if mark[0] == "{" or (mark[0] == "}" and loose_braces):
                loose_braces += 1 if mark[0] == "{" else -1
            elif outer or mark[0][0] == "{":
                self._read_value((position, mark.start()), name, record)
                position, loose_braces = mark.end(), 0
                if mark[0][0] == "{":
                    outer.append((record, name))
                    record = record.child(name)
                record, name = (record, key) if key else outer.pop()
        self._read_value((position, len(self._text)), name, record)

    def _read_value(self, span: Span, name: str, record: Record) -> None:
        start, end = stripped(self._text, span, " \t\r\n,")
        text = self._text[start:end]
        if not regex(r"\w").search(text):
            return
        if text[-1] == "]" and regex(r"""\[[\s\[(]*(?:["']|-?[\d.]+\s*[,\])])""").match(text):
            self._read_list((start + 1, end), name, record)
        elif not name:
            self._read_lines((start, end), record)
        elif "\n" in text or ": " in text or len(text) > SHORT:
            self._read_lines(stripped(self._text, (start, end), "\"'"), record.child(name))
        else:
            self._add((start, end), name, record)

    def _read_list(self, span: Span, name: str, record: Record) -> None:
        row = None
        for item in regex(_LIST_ITEM).finditer(self._text, *span):
            if item[0] in "[(":
                row = record.child(name, is_row=True)
            elif row:
                self._add(item.span(), f"#{len(row.cells)}", row)
            else:
                self._add(item.span(), name or "#0", record.child(name))

    def _read_lines(self, span: Span, owner: Record) -> None:
        lines = [found.span() for found in regex(r"[^\n]*\S").finditer(self._text, *span)]
        levels, at = [_Level(0, owner)], 0
        while at < len(lines):
            indent = self._indent(lines[at])
            while levels[-1].indent > indent:
                levels.pop()
            level = levels[-1]
            if at and self._text.count("\n", lines[at - 1][1], lines[at][0]) > 1 and not indent:
                level.group = None
            if rows := self._rows(lines, at):
                self._read_table(rows, level.owner.child())
                at += len(rows)
                continue
            has_more_below = at + 1 < len(lines) and self._indent(lines[at + 1]) > indent
            if opened := self._read_line(lines[at], level, has_more_below):
                levels.append(_Level(indent + 1, opened, opened))
            at += 1

    def _indent(self, line: Span) -> int:
        return stripped(self._text, line, " \t")[0] - line[0]

    def _read_line(self, line: Span, level: _Level, has_more_below: bool) -> Record | None:
        """Returns the record that the more deeply indented lines below belong to, if this line opens one."""
        if gutter := regex(_GUTTER).match(self._text, *line):
            self._read_prose((gutter.end(), line[1]), level.owner, "")
            return None
        bullet = regex(_BULLET).match(self._text, *line)
        assert bullet
        start, end = bullet.end(), line[1]
        text, is_item = self._text[start:end], bool(bullet[0].strip(" \t#"))
        keys = list(regex(_KEY).finditer(text[:600]))
        if not keys or keys[0].start() > SHORT:
            return self._read_unlabelled((start, end), level, is_item, has_more_below)
        name, is_bare = keys[0][1], keys[0].end() == len(text)
        if has_more_below and is_bare:
            return (level.group or level.owner).child(name)
        opens = has_more_below and is_item
        if self._is_commented_out(line, name):
            record = level.owner.child()
        elif opens or len(keys) > 1 or keys[0].start():
            is_titled = level.group is not None and not level.keys and not opens
            record = (level.group if is_titled and level.group else level.owner).child()
            self._add((start, start + keys[0].start()), "", record)
        else:
            if level.group is None or name in level.keys:
                level.group, level.keys = level.owner.child(), set()
            level.keys.add(name)
            record = level.group
        for key, stop in zip(keys, [*(key.start() for key in keys[1:]), len(text)], strict=True):
            if stop - key.end() > SHORT:
                self._read_prose((start + key.end(), start + stop), record, key[1])
            else:
                self._add((start + key.end(), start + stop), key[1], record)
        return record if opens else None

    def _is_commented_out(self, line: Span, name: str) -> bool:
        """An old setting, beside the line that gives the present one."""
        if not regex(r"[ \t]*[#;]").match(self._text, *line):
            return False
        around = self._text[max(0, line[0] - _NEARBY) : line[1] + _NEARBY]
        return name.lstrip("# ") in regex(r"(?m)^[ \t]*(\w[\w .-]{0,48}?) ?[:=]").findall(around)

    def _read_unlabelled(
        self, line: Span, level: _Level, is_item: bool, has_more_below: bool
    ) -> Record | None:
        is_short = line[1] - line[0] <= SHORT
        row = regex(_LABELLED_ROW).fullmatch(self._text, *line) if line[1] - line[0] < 200 else None
        if row and not has_more_below:
            amounts = regex(_AMOUNT).finditer(self._text, row.end(1), line[1])
            record = level.owner.child(is_row=True)
            for column, span in enumerate([row.span(1), *(amount.span() for amount in amounts)]):
                self._add(span, f"#{column}", record)
            level.group = record
        elif (
            is_short
            and (has_more_below or not is_item)
            and not regex("[.。，；] ?\\w").search(self._text, *line)
        ):
            level.group, level.keys = level.owner.child(), set()  # a title for what follows
            self._add(line, "", level.group)
            return level.group if has_more_below else None
        else:
            self._read_prose(line, level.group if is_item and level.group else level.owner, "")
        return None

    def _read_prose(self, span: Span, owner: Record, name: str) -> None:
        for sentence in sentence_spans(self._text, *span):
            record = owner.child(name)
            # Chinese lists things in one sentence, each in a clause of its own.
            clauses = [found.span() for found in regex("[^，；、]+").finditer(self._text, *sentence)]
            for clause in clauses:
                self._add(clause, "", record.child() if len(clauses) > 1 else record)

    def _rows(self, lines: list[Span], at: int) -> list[list[Span]]:
        """The cells of each row, if a table starts at this line."""
        first = self._text[slice(*lines[at])].strip()
        if regex(_GUTTER).match(first):
            return []
        for delimiter in (delimiter for delimiter in _COLUMNS if delimiter in first):
            # A comma in prose has a space after it, or groups thousands.
            is_punctuation = delimiter in ",;" and not regex(r"[,;](?! |\d{3}\b)|[^\d\s][,;]\d").search(first)
            if is_punctuation:
                continue
            rows = [self._split(lines[at], delimiter)]
            while at + len(rows) < len(lines):
                row = self._split(lines[at + len(rows)], delimiter)
                if len(row) < 2 or (len(row) != len(rows[0]) and delimiter != "|"):
                    break
                rows.append(row)
            if len(rows) > 1 and len(rows[0]) > 1:
                return rows
        return []

    def _split(self, line: Span, delimiter: str) -> list[Span]:
        start, end = line
        if delimiter == "|":
            start, end = stripped(self._text, line, " ")
            start, end = start + (self._text[start] == "|"), end - (self._text[end - 1] == "|")
        cells = []
        for mark in regex(_COLUMNS[delimiter]).finditer(self._text, start, end):
            if not mark[0].startswith('"'):
                cells.append((start, mark.start()))
                start = mark.end()
        return [*cells, (start, end)]

    def _read_table(self, rows: list[list[Span]], table: Record) -> None:
        headings: dict[int, str] = {}
        for row in rows:
            texts = [self._text[start:end].strip(' "*') for start, end in row]
            if not regex(r"\w").search("".join(texts)):
                continue
            may_head = not table.children and (not headings or not texts[0] or _has_years(texts[1:]))
            if may_head and not any(map(_is_amount, texts)):
                for column, text in enumerate(texts):
                    headings[column] = f"{headings.get(column, '')} {text}".strip()
                continue
            record = table.child(is_row=True)
            for column, span in enumerate(row):
                self._add(span, headings.get(column) or f"#{column}", record)


def _is_amount(text: str) -> bool:
    return bool(regex(_AMOUNT).fullmatch(text)) and not _has_years([text])


def _has_years(texts: list[str]) -> bool:
    return sum(bool(regex(r"(?:19|20)\d\d").fullmatch(text)) for text in texts) >= min(2, len(texts))
