import datetime
import os
import re
import sys

import pytest

from react_loop.tools import Miss
from react_loop.tools.files.documents import MAX_FILE_BYTES
from support.files import KEY_LINES, PRIVATE_KEY, docx, pdf, picture, saved, xlsx


def test_a_small_file_is_its_bare_text(folder):
    folder.put("报告.txt", "第一行\r\n第二行\r\n".encode("gbk"))
    assert folder.read_file(path="报告.txt") == "第一行\n第二行"


def test_a_name_is_found_however_its_accents_are_stored(folder):
    folder.put("cafe\u0301.txt", "open")
    assert folder.read_file(path="caf\u00e9.txt") == "open"


@pytest.mark.parametrize(
    "text", ["\n".join(f"line {n}" for n in range(3000)), "x" * 30_000], ids=["lines", "one line"]
)
def test_following_the_notes_reads_everything(folder, text):
    folder.put("long.txt", text)
    pages, offset = [], 1
    while offset:
        page = folder.read_file(path="long.txt", offset=offset)
        assert len(page) < 8000
        note = re.search(r"\n\[Showing .* more from offset=(\d+)\]$", page)
        pages.append(page[: note.start()] if note else page)
        offset = note and int(note[1])
    assert ("\n" if "\n" in text else "").join(pages) == text


def test_offset_and_limit(folder):
    folder.put("a.txt", "a\nb\nc\n")
    assert folder.read_file(path="a.txt", limit=1) == "a\n[Showing 1-1 of 3 lines; 2 more from offset=2]"
    assert folder.read_file(path="a.txt", offset=-1) == "c"
    assert "there are 3 lines" in str(folder.failure("read_file", path="a.txt", offset=4))


def test_a_page_inside_a_private_key_shows_none_of_it(folder):
    folder.put("key.txt", f"{PRIVATE_KEY}\nafter")
    assert KEY_LINES[2] not in folder.read_file(path="key.txt", offset=3, limit=3)


def test_refusals_name_their_cause(folder):
    folder.put("a.png", b"\x89PNG\r\n\x1a\n" + bytes(50))
    os.truncate(folder.put("big.log", ""), MAX_FILE_BYTES + 1)
    os.mkfifo(folder.root / "pipe")
    missing = folder.failure("read_file", path="gone.txt")
    assert (str(missing), missing.kind) == ("No such file or directory: gone.txt", "not_found")
    for path, cause in {
        "a.png": "binary",
        "big.log": "too large",
        "pipe": "pipe",
        ".": "Is a directory",
    }.items():
        assert cause in str(folder.failure("read_file", path=path))


def test_nothing_there_is_a_miss(folder):
    assert isinstance(folder.list_dir(), Miss)
    folder.put("empty.txt", "")
    assert isinstance(folder.read_file(path="empty.txt"), Miss)


def test_list_dir(folder):
    for name in ("b.csv", "A.CSV", "sub/c.csv", os.fsdecode(b"\xff.txt")):
        folder.put(name, "")
    assert folder.list_dir() == "\\xff.txt\nA.CSV\nb.csv\nsub/"
    assert folder.list_dir(path="*.csv") == "A.CSV\nb.csv"
    assert folder.list_dir(path="**/c.*") == "sub/c.csv"
    assert folder.failure("list_dir", path="nope").kind == "not_found"
    assert folder.failure("list_dir", path="../*").kind == "permission"


def test_xlsx_keeps_whole_numbers_and_shows_unsaved_formulas(folder):
    rows = [["day", "units", "price"], [], [datetime.date(2024, 3, 1), 4417.0, 0.1 + 0.2], [None, "=B3*2"]]
    folder.put("a.xlsx", xlsx(Sales=rows))
    title, note, *lines = folder.read_file(path="a.xlsx").split("\n")
    assert title == "[Sheet: Sales]" and "never calculated" in note
    assert lines == ["day | units | price", "2024-03-01 | 4417 | 0.3", " | =B3*2"]


def test_docx_keeps_tables_in_place(folder):
    folder.put("a.docx", docx("Before", ["Rate", "7%"], "之后"))
    assert folder.read_file(path="a.docx") == "Before\nRate | 7%\n之后"


def test_docx_merged_cells_keep_the_columns_and_headers_are_read(folder):
    document = pytest.importorskip("docx").Document()
    document.sections[0].header.paragraphs[0].text = "页眉"
    table = document.add_table(2, 3)
    for cell, text in zip(table._cells, ["地区", "", "金额", "华东", "上海", "5"], strict=True):
        cell.text = text
    table.cell(0, 0).merge(table.cell(0, 1))
    folder.put("a.docx", saved(document))
    assert folder.read_file(path="a.docx") == "地区 | 地区 | 金额\n华东 | 上海 | 5\n页眉"


def test_an_encrypted_office_file_is_called_locked(folder):
    folder.put("a.docx", b"\xd0\xcf\x11\xe0" + bytes(508) + "EncryptedPackage".encode("utf-16-le"))
    assert folder.failure("read_file", path="a.docx").kind == "permission"


def test_a_ligature_in_a_pdf_is_its_letters(folder):
    folder.put("a.pdf", pdf(r"pro\256t"))
    assert folder.read_file(path="a.pdf") == "profit"


def test_pdf(folder):
    folder.put("a.pdf", pdf("One", "Two"))
    folder.put("scan.pdf", picture("PDF"))
    folder.put("locked.pdf", pdf("One", password="x"))
    assert folder.read_file(path="a.pdf") == "[Page 1]\nOne\n[Page 2]\nTwo"
    assert "OCR" in folder.read_file(path="scan.pdf")[0]["text"]
    assert "password" in str(folder.failure("read_file", path="locked.pdf"))


def test_html_is_text_unless_raw(folder):
    folder.put("a.html", "<p>Hi</p>")
    assert (folder.read_file(path="a.html"), folder.read_file(path="a.html", raw=True)) == ("Hi", "<p>Hi</p>")


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx"])
def test_a_damaged_document_is_named(folder, name):
    folder.put(name, "not really")
    assert name in str(folder.failure("read_file", path=name))


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "react_loop.tools.files.formats.pdf", None)
    folder.put("a.pdf", "%PDF")
    assert '".[documents]"' in str(folder.failure("read_file", path="a.pdf"))
