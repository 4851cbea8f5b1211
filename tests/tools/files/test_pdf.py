import io

import pytest

from support.files import drawn_pdf, pdf, picture

pypdf = pytest.importorskip("pypdf")

ROWS = [
    ("Item", "Debit", "Credit", "Balance"),
    ("Rent for May", "900.00", "", "4100.00"),
    ("Transfer", "", "250.00", "4350.00"),
]


def text(x, y, words, size=11, spacing=0):
    return f"BT /F1 {size} Tf {spacing} Tw {x} {y} Td ({words}) Tj ET "


def table(rows, *, ruled=False, to_the_right=False, by_column=False):
    cells = [(x, y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    drawing = ""
    for x, y, cell in sorted(cells) if by_column else cells:
        indent = 90 - 6 * len(cell) if to_the_right and x and y else 5
        drawing += f"{40 + 100 * x} {494 - 20 * y} 100 20 re S " * ruled
        drawing += text(40 + 100 * x + indent, 500 - 20 * y, cell)
    return drawing


@pytest.fixture
def read(folder):
    def read(data):
        folder.put("a.pdf", data)
        return folder.read_file(path="a.pdf")

    return read


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 590 0 cm ", "0 -1 1 0 0 790 cm "])
@pytest.mark.parametrize("style", ["plain", "ruled", "to_the_right", "by_column"])
def test_an_empty_cell_keeps_its_place(read, style, turn):
    drawing = text(40, 540, "Statement") + table(ROWS, **({} if style == "plain" else {style: True}))
    lines = ["Statement", *map(" | ".join, ROWS), "The end"]
    assert read(drawn_pdf(turn + drawing + text(40, 400, "The end"))) == "\n".join(lines)


def test_rules_that_part_only_the_columns(read):
    boxes = "".join(f"{40 + 100 * x} {y} 100 {h} re S " for x in range(4) for y, h in ((494, 20), (454, 40)))
    assert read(drawn_pdf(boxes + table(ROWS))) == "\n".join(map(" | ".join, ROWS))


def test_columns_of_stretched_prose_are_read_in_turn(read):
    places = [(x, 700 - 14 * line) for x in (40, 320) for line in range(4)]
    lines = [f"this is the line at {x} {y}" for x, y in places]
    drawing = "".join(text(*place, line, spacing=12) for place, line in zip(places, lines, strict=True))
    assert read(drawn_pdf(drawing)) == "\n".join(lines)


def test_raised_struck_and_slanted_text_stays_apart(read):
    raised = "BT /F1 12 Tf 40 700 Td ($25) Tj /F1 7 Tf 4 Ts (1) Tj 0 Ts ET "
    struck = text(40, 680, "3045", 12) + "40 683.5 m 53 683.5 l S "
    stamp = "BT /F1 40 Tf .7 .7 -.7 .7 30 650 Tm (DRAFT) Tj ET"
    assert read(drawn_pdf(raised + struck + stamp)) == "$25¹\n~~30~~45\nDRAFT"


def test_form_fields_stand_beside_their_labels(read):
    from pypdf.generic import DictionaryObject, NameObject, RectangleObject, TextStringObject

    def annotation(y, **entries):
        kinds = {False: TextStringObject, True: NameObject}
        made = {NameObject(f"/{key}"): kinds[value[0] == "/"](value) for key, value in entries.items()}
        return DictionaryObject(made | {NameObject("/Rect"): RectangleObject((150, y - 5, 300, y + 15))})

    writer = pypdf.PdfWriter(io.BytesIO(drawn_pdf(text(40, 700, "Name:") + text(40, 670, "Paid:"))))
    writer.add_annotation(0, annotation(700, Subtype="/Widget", FT="/Tx", V="张伟"))
    writer.add_annotation(0, annotation(670, Subtype="/Widget", FT="/Btn", AS="/Off"))
    writer.add_annotation(0, annotation(600, Subtype="/Text", Contents="check this"))
    writer.write(saved := io.BytesIO())
    assert read(saved.getvalue()) == "Name: | 张伟\nPaid: | ☐\n[Comment: check this]"


def test_a_scanned_page_is_shown_and_never_searched_in_silence(folder, read):
    writer = pypdf.PdfWriter(io.BytesIO(pdf("One")))
    writer.append(io.BytesIO(picture("PDF")))
    writer.write(saved := io.BytesIO())
    words, image = read(saved.getvalue())
    assert words["text"].startswith("[Page 1]\nOne\n[Page 2]\n") and image["type"] == "image"
    assert folder.read_file(path="a.pdf", page=1)[1] != image
    assert "the last is 2" in str(folder.failure("read_file", path="a.pdf", page=3))
    assert "first on page 2" in folder.grep(pattern="total") and "first on page 2" in folder.search(
        query="total"
    )
