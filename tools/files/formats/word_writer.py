"""A Word document from Markdown."""

import io
import re
from collections.abc import Callable
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import RGBColor
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ....rules.text import has_han
from ...base import ToolFailure

_LOOKS = {"strong": "bold", "em": "italic", "s": "strike"}
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# CommonMark takes **注意：**请 for plain stars, since no space follows the punctuation.
_UNSPACED_BOLD = re.compile(r"\*\*([^*\s][^*]*)\*\*")


def word_document(markdown: str, load_picture: Callable[[str], bytes]) -> bytes:
    """`load_picture` gives the bytes of a picture that the text names."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    writer = _Writer(load_picture)
    writer.blocks(SyntaxTreeNode(parser.parse(_NOT_XML.sub("", markdown))))
    if has_han(markdown):  # or Word picks a Japanese font for it
        for language in writer.document.styles.element.xpath("//w:lang"):
            language.set(qn("w:eastAsia"), "zh-CN")
        for language in writer.document.settings.element.xpath("//w:themeFontLang"):
            language.set(qn("w:eastAsia"), "zh-CN")
    saved = io.BytesIO()
    writer.document.save(saved)
    return saved.getvalue()


class _Writer:
    def __init__(self, load_picture: Callable[[str], bytes]) -> None:
        self.document: Any = docx.Document()
        self._load_picture = load_picture
        self._styles: dict[str, str] = {style.name: style.style_id for style in self.document.styles}
        properties = self.document.core_properties
        properties.author = properties.comments = ""
        code = self.document.styles.add_style("Code", WD_STYLE_TYPE.PARAGRAPH)
        code.font.name, self._styles["Code"] = "Consolas", code.style_id
        # Adding before a last paragraph takes constant time; adding at the end searches the whole body.
        self._end = self.document.add_paragraph()

    def blocks(self, parent: SyntaxTreeNode, style: str = "Normal", depth: int = 0) -> None:
        for node in parent.children:
            self._block(node, style, depth)
        if parent.is_root:
            self._end._p.getparent().remove(self._end._p)

    def _paragraph(self, style: str) -> Any:
        paragraph = self._end.insert_paragraph_before()
        paragraph._p.style = self._styles[style]
        return paragraph

    def _block(self, node: SyntaxTreeNode, style: str, depth: int) -> None:
        if node.type in ("heading", "paragraph"):
            self._inline(self._paragraph(f"Heading {node.tag[1]}" if node.type == "heading" else style), node)
        elif node.type in ("fence", "code_block"):
            self._paragraph("Code").add_run(node.content.rstrip("\n"))
        elif node.type in ("bullet_list", "ordered_list"):
            self._list(node, depth)
        elif node.type == "table":
            self._table(node)
        elif node.type == "hr":
            self._paragraph("Normal")
        else:
            self.blocks(node, "Quote", depth)

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        level = ("", " 2", " 3")[min(depth, 2)]
        style = f"List {'Number' if node.type == 'ordered_list' else 'Bullet'}{level}"
        list_id = (
            self._new_list(style, int(node.attrs.get("start", 1))) if node.type == "ordered_list" else None
        )
        for item in node.children:
            paragraph, rest = self._paragraph(style), item.children
            if list_id:
                paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = list_id
            if rest and rest[0].type == "paragraph":
                self._inline(paragraph, rest[0])
                rest = rest[1:]
            for block in rest:
                self._block(block, f"List Continue{level}", depth + 1)

    def _new_list(self, style: str, start: int) -> int:
        """Without a list of its own, each would count on from the one before."""
        numbering = self.document.part.numbering_part.element
        shared = numbering.num_having_numId(self.document.styles[style].element.pPr.numPr.numId.val)
        own = numbering.add_num(shared.abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(start)
        return int(own.numId)

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = [row for group in node.children for row in group.children]
        table = self.document.add_table(len(rows), len(rows[0].children), "Table Grid")
        self._end._p.addprevious(table._tbl)
        table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for row, cells in zip(rows, table.rows, strict=True):
            for source, cell in zip(row.children, cells.cells, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph.alignment = _ALIGNMENTS.get(str(source.attrs.get("style")))
                self._inline(paragraph, source, ("bold",) if source.type == "th" else ())
        self._paragraph("Normal")  # or Word would join it to a table that follows

    def _inline(self, paragraph: Any, node: SyntaxTreeNode, looks: tuple[str, ...] = ()) -> None:
        if node.type == "text":
            for at, text in enumerate(_UNSPACED_BOLD.split(node.content)):
                _add_run(paragraph, re.sub(r"<br ?/?>", "\n", text), (*looks, "bold") if at % 2 else looks)
        elif node.type == "code_inline":
            _add_run(paragraph, node.content, looks).font.name = "Consolas"
        elif node.type in ("softbreak", "hardbreak"):
            paragraph.add_run("\n")
        elif node.type == "image":
            self._picture(paragraph, node)
        elif node.type == "link":
            self._link(paragraph, node, looks)
        else:
            for child in node.children:
                self._inline(paragraph, child, (*looks, _LOOKS[node.type]) if node.type in _LOOKS else looks)

    def _link(self, paragraph: Any, node: SyntaxTreeNode, looks: tuple[str, ...]) -> None:
        before = len(paragraph.runs)
        for child in node.children:
            self._inline(paragraph, child, (*looks, "underline"))
        link = OxmlElement("w:hyperlink")
        target = paragraph.part.relate_to(node.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        link.set(qn("r:id"), target)
        for run in paragraph.runs[before:]:
            run.font.color.rgb = RGBColor(0x05, 0x63, 0xC1)
            link.append(run._r)
        paragraph._p.append(link)

    def _picture(self, paragraph: Any, node: SyntaxTreeNode) -> None:
        source = str(node.attrs["src"])
        if "://" in source:  # nothing is fetched
            paragraph.add_run(f"{node.content} ({source})")
            return
        try:
            picture = paragraph.add_run().add_picture(io.BytesIO(self._load_picture(source)))
        except UnrecognizedImageError:
            raise ToolFailure(f"{source} cannot go into a document. Use a PNG or JPEG picture.") from None
        picture._inline.docPr.set("descr", node.content)
        page = self.document.sections[0]
        scale = min(1, (page.page_width - page.left_margin - page.right_margin) / picture.width)
        picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)


def _add_run(paragraph: Any, text: str, looks: tuple[str, ...]) -> Any:
    run = paragraph.add_run(text)
    for look in looks:
        setattr(run.font, look, True)
    return run
