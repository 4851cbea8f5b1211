import base64
import io

import pytest

from react_loop.tools.files.formats.html import html_to_text
from react_loop.tools.files.formats.list_numbers import numeral
from support.files import converted, picture, rezipped, saved

docx = pytest.importorskip("docx")
Image = pytest.importorskip("PIL.Image")

SPACES = docx.oxml.ns.nsdecls("w", "m")
REPORT = """# 季度报告

**注意：**请核对 ~~30~~45 [site](https://example.com) List<int> =1+1

1. one
   - sub
2. two

## Next

5. five

| 地区 | Debit | Credit |
|---|--:|--:|
| 华东 | 900.00 | 1 |
| North | | 250.00 |

![sales](图.png)
"""
TABLE = "地区 | Debit | Credit\n华东 | 900.00 | 1\nNorth |  | 250.00"


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word(*paragraphs, numbering=""):
    document = docx.Document()
    for paragraph in paragraphs:
        document.element.body.sectPr.addprevious(docx.oxml.parse_xml(f"<w:p {SPACES}>{paragraph}</w:p>"))
    document.part.numbering_part.element.extend(docx.oxml.parse_xml(f"<w:x {SPACES}>{numbering}</w:x>"))
    return saved(document)


@pytest.mark.parametrize(
    ("paragraph", "text"),
    [
        (run("$25") + run("1", '<w:vertAlign w:val="superscript"/>'), "$25¹"),
        (run("2") + run("n+1", '<w:vertAlign w:val="superscript"/>'), "2^(n+1)"),
        (run("3", "<w:strike/>") + run("0", "<w:dstrike/>") + run("45", '<w:strike w:val="0"/>'), "~~30~~45"),
        (run("9", "<w:vanish/>") + run("5"), "5\n[Hidden text is left out; raw=true shows it]"),
        (
            f"<w:del>{run('3')}</w:del><w:ins>{run('4')}</w:ins>",
            "4\n[Tracked changes are shown as if accepted]",
        ),
        (
            run("2") + "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
            "<m:den><m:r><m:t>a+b</m:t></m:r></m:den></m:f></m:oMath>",
            "2(1/(a+b))",
        ),
        (
            "<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>"
            '<w:r><w:instrText>FORMCHECKBOX</w:instrText><w:sym w:font="Wingdings 2" w:char="00A3"/></w:r>',
            "☒☐",
        ),
        (
            '<w:r><w:fldChar><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/>'
            '<w:listEntry w:val="Yes"/></w:ddList></w:ffData></w:fldChar></w:r>',
            "Yes",
        ),
    ],
)
def test_a_word_paragraph_means_what_it_shows(folder, paragraph, text):
    folder.put("a.docx", word(paragraph))
    assert folder.read_file(path="a.docx") == text


def test_word_lists_get_their_own_numbers(folder):
    def level(depth, start, kind, text):
        return (
            f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>'
            f'<w:lvlText w:val="{text}"/></w:lvl>'
        )

    levels = level(0, 10, "chineseCounting", "第%1条") + level(1, 1, "lowerRoman", "(%2)")
    numbering = (
        f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
        '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
    )
    item = '<w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="90"/></w:numPr></w:pPr>' + run("x")
    folder.put("a.docx", word(*map(item.format, (0, 1, 1, 0, 1)), numbering=numbering))
    assert folder.read_file(path="a.docx") == "第十条 x\n  (i) x\n  (ii) x\n第十一条 x\n  (i) x"
    assert [numeral(n, "chineseCounting") for n in (20, 105, 110)] == ["二十", "一百零五", "一百一十"]


def test_word_comments_and_cells_merged_down(folder):
    document = docx.Document()
    document.add_comment(document.add_paragraph("Fee: 5").runs, "should be 6", author="Ann")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Team", "5", "", "10"], strict=True):
        cell.text = text
    table.cell(0, 0).merge(table.cell(1, 0))
    folder.put("a.docx", saved(document))
    assert folder.read_file(path="a.docx") == "Fee: 5 [Comment by Ann: should be 6] \nTeam | 5\nTeam | 10"


def test_markdown_becomes_a_word_document(folder):
    folder.put("out/图.png", picture("PNG"))
    assert (
        TABLE.replace("\n", "\n+") in folder.review("write_file", path="out/r.docx", content=REPORT).preview
    )
    folder.write_file(path="out/r.docx", content=REPORT)
    document = docx.Document(folder.root / "out/r.docx")
    assert (document.paragraphs[0].style.name, len(document.tables), len(document.inline_shapes)) == (
        "Heading 1",
        1,
        1,
    )
    assert [piece.text for piece in document.paragraphs[1].runs if piece.bold] == ["注意："]
    assert folder.read_file(path="out/r.docx") == (
        "# 季度报告\n注意：请核对 ~~30~~45 site List<int> =1+1\n1. one\n  - sub\n2. two\n## Next\n5. five\n"
        f"{TABLE}\n[Picture: sales]"
    )
    assert "lose its pictures" in str(folder.failure("write_file", path="out/r.docx", content="new"))
    assert folder.failure("write_file", path="b.docx", content="![](../x.png)").kind == "permission"


@pytest.mark.slow
def test_libreoffice_opens_what_is_written(folder, tmp_path):
    folder.put("图.png", picture("PNG"))
    folder.write_file(path="r.docx", content=REPORT)
    folder.put("r.pdf", converted((folder.root / "r.docx").read_bytes(), "docx", "pdf", tmp_path))
    text = folder.read_file(path="r.pdf")
    assert "~~30~~45" in text and "2. two\nNext\n5. five\n" in text and "North |  | 250.00" in text


def test_slides(folder):
    pptx = pytest.importorskip("pptx")
    from pptx.chart.data import CategoryChartData

    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "计划", "say this"
    table = slide.shapes.add_table(2, 2, 0, 0, 99, 99).table
    for cell, text in zip(table.iter_cells(), ["Team", "5", "", "10"], strict=True):
        cell.text = text
    table.cell(0, 0).merge(table.cell(1, 0))
    figures = CategoryChartData(number_format="0%")
    figures.categories = ["East"]
    figures.add_series("share", [0.4])
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_chart(pptx.enum.chart.XL_CHART_TYPE.PIE, 0, 0, 99, 99, figures)
    slide.element.set("show", "0")
    folder.put("a.pptx", saved(deck))
    assert folder.read_file(path="a.pptx") == (
        "[Slide 1]\n计划\nTeam | 5\nTeam | 10\n[Speaker notes: say this]\n"
        "[Hidden slide 2]\n[Chart]\n | share\nEast | 40%"
    )


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "<table><tr><th rowspan=2>Plan<th colspan=2>2024<tr><th>Seats<th>Fee"
            "<tr><td>A<td><td rowspan=2>40<tr hidden><td>B<td>9</table>",
            "Plan | 2024 | 2024\nPlan | Seats | Fee\nA |  | 40\n[hidden row] B | 9 | (merged with above)",
        ),
        ("$25<sup>1</sup> <del>30</del>45<span style='display: none'>9</span>", "$25¹ ~~30~~45 [hidden: 9]"),
        ("<ol type=a start=3><li>x<li value=7>y</ol>", "c. x\ng. y"),
        ("<input type=checkbox checked>Paid <input value=Ann><input type=password value=x>", "☒ Paid Ann"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "(1)/(2)"),
        ("<table><tr><td>menu<td><h1>Title</h1><p>text</table>", "menu\nTitle\ntext"),
        ("<font>" * 5000 + "deep", "deep"),
        ("<html><body>in</body></html><p>after", "in\nafter"),
        ('<meta charset="gbk">中文', "中文"),
        ("", ""),
    ],
    ids=range(10),
)
def test_a_web_page_means_what_it_shows(page, text):
    assert html_to_text(page) == text


def test_a_picture_is_given_upright_and_scaled(folder):
    turned = Image.Exif()
    turned[0x0112] = 6
    folder.put("a.JPG", picture("JPEG", (3136, 200), exif=turned))
    words, block = folder.read_file(path="a.JPG")
    seen = Image.open(io.BytesIO(base64.b64decode(block["base64"])))
    assert words["text"] == "[Picture: a.JPG, 3136x200]"
    assert (seen.size, Image.MIME[seen.format]) == ((100, 1568), block["mime_type"])


def test_a_document_that_unpacks_too_far_is_refused(folder, monkeypatch):
    monkeypatch.setattr("react_loop.tools.files.formats.package.MAX_UNPACKED_BYTES", 2_000_000)
    folder.put("a.docx", rezipped(word(run("x")), lambda part: part + b" " * 200_000))
    assert "too large" in str(folder.failure("read_file", path="a.docx"))
