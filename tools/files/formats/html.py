"""The readable text of a web page."""

import re
from dataclasses import dataclass, field

from lxml import etree

from ....rules.text import word_set
from .list_numbers import numeral
from .marks import joined, marked
from .table import Grid, Table

_UNSEEN = word_set("script style template noscript svg iframe datalist rt rp annotation")
_BLOCKS = word_set("""
    address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section summary table title tr ul
""")
_PAGE_PARTS = word_set("table pre h1 h2 h3")  # a table that holds one of these lays out a page
_POSITIONS = {"sup": "superscript", "sub": "subscript"}
_MATH = {"mfrac": "({})/({})", "msup": "{}^({})", "msub": "{}_({})", "mroot": "({})^(1/{})"}
_LIST_KINDS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
# White space in <pre> travels as control characters, past the tidying of all other space.
_PROTECT, _RELEASE = str.maketrans(" \t\n", "\1\2\3"), str.maketrans("\1\2\3", " \t\n")
_SPACE = re.compile(r"[\s\0-\3]+")


def html_to_text(html: str) -> str:
    """One line to a block, with table cells joined by ` | `, and without scripts or styles."""
    return _tidy(joined(_read(html).pieces)).translate(_RELEASE)


def html_tables(html: str) -> list[Table]:
    return _read(html).tables


def _read(html: str) -> "_Reader":
    reader = _Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    etree.fromstring(html.encode(errors="replace") or b" ", parser)
    return reader


@dataclass
class _Open:
    tag: str
    attributes: dict[str, str]
    start: int  # of its text among the pieces
    number: int = 1  # of a list's next item
    parts: list[str] = field(default_factory=list)  # of a formula

    @property
    def style(self) -> str:
        return self.attributes.get("style", "").lower().replace(" ", "")

    @property
    def is_hidden(self) -> bool:
        return (
            "hidden" in self.attributes or "display:none" in self.style or "visibility:hidden" in self.style
        )

    def whole(self, name: str, default: int) -> int:
        digits = re.match(r"\s*([0-9]{1,6})", self.attributes.get(name, ""))
        return int(digits[1]) if digits else default


class _OpenTable:
    def __init__(self, title: str) -> None:
        self.grid = Grid(title)
        self.texts: list[str] = []
        self.holds_page_parts = self.has_headings = False
        self.row = self._column = 0
        self._taken_until: dict[int, int] = {}  # for each column, the row in which it is free again

    def add_cell(self, text: str, cell: _Open) -> None:
        while self._taken_until.get(self._column, 0) > self.row:
            self._column += 1
        height, width = cell.whole("rowspan", 1) or 65_534, min(cell.whole("colspan", 1) or 1, 1000)
        self.grid.put(self.row, self._column, " ".join(text.translate(_RELEASE).split()), height, width)
        if height > 1:
            self._taken_until |= dict.fromkeys(range(self._column, self._column + width), self.row + height)
        self._column += width
        self.texts.append(text)
        self.has_headings |= cell.tag == "th"

    def end_row(self) -> None:
        self.row, self._column = self.row + 1, 0


class _Reader:
    """A target for lxml's parser, which closes every element that it opens."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.tables: list[Table] = []
        self._open = [_Open("", {}, 0)]
        self._tables: list[_OpenTable] = []
        self._unseen = self._preformatted = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._unseen += tag in _UNSEEN
        self._preformatted += tag == "pre"
        if tag in _BLOCKS and not self._preformatted:
            self.pieces.append("\n")
        element = _Open(tag, dict(attributes), len(self.pieces))
        self._open.append(element)
        if tag in _PAGE_PARTS and self._tables:
            self._tables[-1].holds_page_parts = True
        if tag == "table":
            self._tables.append(_OpenTable(f"Table{len(self.tables) + 1}"))
        elif tag == "ol":
            element.number = element.whole("start", 1)

    def data(self, text: str) -> None:
        if self._preformatted and not self._unseen:
            self.pieces.append(text.replace("\r\n", "\n").translate(_PROTECT))
        elif not self._unseen:
            self.pieces.append(_SPACE.sub(" ", text))

    def end(self, tag: str) -> None:
        element = self._open.pop()
        self._unseen -= tag in _UNSEEN
        self._preformatted -= tag == "pre"
        if tag == "table":
            self._end_table(element)
        elif tag == "tr" and self._tables:
            if element.is_hidden:
                self._tables[-1].grid.table.hidden_rows.add(self._tables[-1].row)
            self._tables[-1].end_row()
            return
        if not self._unseen:
            self._mark(element)
            self._end_content(element)
        if tag in _BLOCKS:
            self.pieces.append("\3" if self._preformatted else "\n")

    def close(self) -> None:
        pass

    def _take(self, element: _Open) -> str:
        text = joined(self.pieces[element.start :])
        del self.pieces[element.start :]
        return text

    def _mark(self, element: _Open) -> None:
        style = element.style
        position = "superscript" if "vertical-align:super" in style else _POSITIONS.get(element.tag)
        is_struck = element.tag in ("s", "del", "strike") or "line-through" in style
        if position or is_struck:
            self.pieces.append(marked(self._take(element), position=position, struck=is_struck))
        if element.is_hidden and (text := self._take(element).strip()):
            self.pieces.append(f" [hidden: {text}] ")

    def _end_content(self, element: _Open) -> None:
        tag, parent = element.tag, self._open[-1]
        if tag in ("td", "th"):
            if self._tables:
                self._tables[-1].add_cell(self._take(element), element)
            self.pieces.append(" ")
        elif tag == "li" and (text := self._take(element).strip()):
            number = element.whole("value", parent.number)
            parent.number = number + 1
            label = numeral(number, _LIST_KINDS.get(parent.attributes.get("type", ""), "decimal"))
            self.pieces.append(f"{label}. {text}" if parent.tag == "ol" else f"- {text}")
        elif tag == "pre":
            self.pieces.append("\n" + self._take(element).strip("\3"))
        elif tag == "img":
            self.pieces.append(f" {element.attributes.get('alt', '')} ")
        elif tag == "input":
            self.pieces.append(_input_text(element.attributes))
        elif tag == "option":
            self.pieces.append(f"{'[selected] ' * ('selected' in element.attributes)}{self._take(element)}\n")
        elif tag in _MATH and len(element.parts) == 2:
            self.pieces[element.start :] = [_MATH[tag].format(*element.parts)]
        elif tag == "msqrt":
            self.pieces.append(f"√({self._take(element)})")
        if parent.tag in _MATH:
            parent.parts.append(joined(self.pieces[element.start :]).strip())

    def _end_table(self, element: _Open) -> None:
        table = self._tables.pop()
        lines = table.texts
        if table.has_headings or not table.holds_page_parts:
            self.tables.append(table.grid.finish())
            lines = [line.translate(_PROTECT) for line in self.tables[-1].lines()]
        self.pieces.append("\n" + "\n".join(lines))


def _input_text(attributes: dict[str, str]) -> str:
    kind = attributes.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return " ☒ " if "checked" in attributes else " ☐ "
    return "" if kind in ("hidden", "password") else f" {attributes.get('value', '')} "


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))
