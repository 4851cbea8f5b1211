"""The text of a Word document, as its pages show it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .charts import chart_text
from .equations import equation_text
from .list_numbers import WordLists
from .marks import joined, marked
from .package import Package, is_on, value_of
from .table import Grid

_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SKIPPED = ("pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt")
_UNREAD = {"altChunk": "An embedded document", "OLEObject": "An embedded object"}
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}
# Old symbol fonts draw these in place of ordinary letters.
_SYMBOLS = {
    "Wingdings": dict(zip("\xfe\xfd\xfc\xfb\xa8oq", "☑☒✓✗☐☐☐", strict=True)),
    "Wingdings 2": dict(zip("RSTPO\xa3", "☑☒☒✓✗☐", strict=True)),
    "Symbol": dict(
        zip("abdglmpsDSW\xb1\xb3\xa3\xb0\xb4\xb9\xbb\xae-<>", "αβδγλμπσΔΣΩ±≥≤°×≠≈→−<>", strict=True)
    ),
}


def word_text(data: bytes, *, with_hidden: bool = False) -> str:
    return _Document(Package(data), with_hidden).text()


class _Document:
    def __init__(self, package: Package, with_hidden: bool) -> None:
        self._package, self._part, self._with_hidden = package, package.main_part(), with_hidden
        self._styles = {style.get("styleId"): style for style in self._related("styles").findall("style")}
        self._chains: dict[str, list[Element]] = {}
        self._lists = WordLists(self._related("numbering"))
        self._comments = {comment.get("id"): comment for comment in self._related("comments")}
        self._notes = {
            (kind, note.get("id")): note for kind in _NOTES.values() for note in self._related(f"{kind}s")
        }
        self._cited: list[Element] = []
        self._left_out_hidden = False

    def text(self) -> str:
        document = self._package.xml(self._part)
        if document.tag != "document":
            raise ValueError("it is not a Word document")
        lines = list(self._lines(document))
        for number, note in enumerate(self._cited, 1):
            lines.append(f"[^{number}]: {self._one_line(note)}")
        for kind in ("header", "footer"):
            margins = self._package.related_xml(self._part, kind)
            lines += dict.fromkeys(line for margin in margins for line in self._lines(margin))
        if any(element.tag in ("ins", "del") for element in document.iter()):
            lines.append("[Tracked changes are shown as if accepted]")
        if self._left_out_hidden:
            lines.append("[Hidden text is left out; raw=true shows it]")
        return "\n".join(line for line in lines if line.strip())

    def _related(self, kind: str) -> Element:
        return next(iter(self._package.related_xml(self._part, kind)), Element(kind))

    def _lines(self, element: Element) -> Iterator[str]:
        for child in element:
            if child.tag == "tbl":
                yield from self._table(child)
            elif child.tag == "p":
                yield self._paragraph(child)
            elif child.tag in _UNREAD:
                yield f"[{_UNREAD[child.tag]}, not read]"
            elif child.tag not in _SKIPPED:
                yield from self._lines(child)

    def _one_line(self, element: Element) -> str:
        return " ".join(" ".join(self._lines(element)).split())

    def _table(self, table: Element) -> list[str]:
        grid = Grid()
        tops: dict[int, int] = {}  # for each column, the row in which its last cell began
        spans: dict[tuple[int, int], tuple[int, int]] = {}
        rows = (row for row in _own(table, "tr") if row.find("trPr/del") is None)
        for row, cells in enumerate(rows):
            column = int(value_of(cells, "trPr/gridBefore", "0"))
            for cell in _own(cells, "tc"):
                width = int(value_of(cell, "tcPr/gridSpan", "1"))
                if value_of(cell, "tcPr/vMerge", "restart") == "restart" or column not in tops:
                    tops[column] = row
                    grid.put(row, column, self._one_line(cell))
                spans[tops[column], column] = (row - tops[column] + 1, width)
                column += width
        for place, size in spans.items():
            grid.merge(*place, *size)
        return grid.finish().lines()

    def _paragraph(self, paragraph: Element) -> str:
        styles = self._chain(value_of(paragraph, "pPr/pStyle"))
        text = joined(list(self._pieces(paragraph, styles)))
        holders = [paragraph, *styles]
        is_gone = paragraph.find("pPr/rPr/del") is not None or is_on(value_of(paragraph, "pPr/rPr/vanish"))
        name, _, level = _setting(styles, "name").lower().rpartition(" ")
        if not is_gone and (list_id := _setting(holders, "pPr/numPr/numId")):
            depth = min(int(_setting(holders, "pPr/numPr/ilvl") or 0), 8)
            label = self._lists.next_label(list_id, depth)
            if name in ("list bullet", "list number") and level in ("2", "3", "4", "5"):
                depth = int(level) - 1
            if label and text.strip():
                text = f"{'  ' * depth * (name != 'heading')}{label} {text}"
        if name == "heading" and level.isdigit() and text.strip():
            return f"{'#' * min(int(level), 6)} {text}"
        return text

    def _pieces(self, element: Element, styles: list[Element]) -> Iterator[str]:
        for child in element:
            if child.tag == "t":
                yield child.text or ""
            elif child.tag == "r":
                yield self._run(child, styles)
            elif child.tag == "oMath":
                yield equation_text(child)
            elif child.tag == "txbxContent":
                yield "\n".join(["", *self._lines(child), ""])
            elif child.tag not in _SKIPPED:
                yield _SIGNS.get(child.tag) or self._inset(child)
                yield from self._pieces(child, styles)

    def _run(self, run: Element, styles: list[Element]) -> str:
        text = joined(list(self._pieces(run, styles)))
        holders = [run, *self._chain(value_of(run, "rPr/rStyle")), *styles]
        looks = {
            look.tag: look.get("val", "true") for held in reversed(holders) for look in held.iterfind("rPr/*")
        }
        if is_on(looks.get("vanish")) and text.strip():
            self._left_out_hidden |= not self._with_hidden
            return f"[hidden: {text}]" if self._with_hidden else ""
        is_struck = is_on(looks.get("strike")) or is_on(looks.get("dstrike"))
        return marked(text, position=looks.get("vertAlign"), struck=is_struck)

    def _inset(self, element: Element) -> str:
        """What stands for a note, comment, form field, symbol or drawing."""
        tag, key = element.tag, element.get("id")
        if (note := self._notes.pop((_NOTES.get(tag, ""), key), None)) is not None:
            self._cited.append(note)
            return f"[^{len(self._cited)}]"
        if tag == "commentReference" and (comment := self._comments.pop(key, None)) is not None:
            return f" [Comment by {comment.get('author') or 'a reader'}: {self._one_line(comment)}] "
        if tag == "checkBox":
            return "☒" if is_on(value_of(element, "checked", value_of(element, "default"))) else "☐"
        if tag == "ddList":
            choices = [entry.get("val", "") for entry in element.findall("listEntry")]
            return "".join(choices[int(value_of(element, "result", value_of(element, "default", "0"))) :][:1])
        if tag == "sym":
            letter = chr(int(element.get("char", "0"), 16) % 256)
            return _SYMBOLS.get(element.get("font", ""), {}).get(letter, "[symbol]")
        if tag == "chart" and (
            part := self._package.related(self._part, "chart").get(element.get("link", ""))
        ):
            return f"\n{chart_text(self._package.xml(part))}\n"
        if tag in ("inline", "anchor") and element.find("graphic/graphicData/pic") is not None:
            described = next((found.get("descr") for found in element.findall("docPr")), None)
            return f"[Picture: {described}]" if described else "[Picture]"
        if tag == "relIds" and (
            part := self._package.related(self._part, "diagramData").get(element.get("dm", ""))
        ):
            labels = ("".join(line.itertext()) for line in self._package.xml(part).iter("p"))
            return f"[Diagram: {'; '.join(filter(None, labels))}]"
        return f"[{_UNREAD[tag]}, not read]" if tag in _UNREAD else ""

    def _chain(self, style_id: str) -> list[Element]:
        """A style and those that it is based on."""
        if style_id not in self._chains:
            chain = self._chains[style_id] = []
            style = self._styles.get(style_id)
            while style is not None and style not in chain:
                chain.append(style)
                style = self._styles.get(value_of(style, "basedOn"))
        return self._chains[style_id]


def _setting(holders: list[Element], path: str) -> str:
    return next(filter(None, (value_of(holder, path) for holder in holders)), "")


def _own(element: Element, tag: str) -> Iterator[Element]:
    """Children of one kind, also where a content control wraps them."""
    for child in element:
        if child.tag == tag:
            yield child
        else:
            yield from _own(child, tag)
