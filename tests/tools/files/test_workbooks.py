import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.tools.files.formats.number_formats import number_cell
from react_loop.tools.files.formats.table import SheetNumber, shown
from react_loop.tools.files.formats.workbook import read_sheets
from support.files import converted, rezipped, saved, xlsx

openpyxl = pytest.importorskip("openpyxl")

FORMATS = [
    (0.05, "0%", "5%"),
    (1200.5, '"$"#,##0.00', "$1200.5"),
    (-15, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "-$15"),
    (1234.5, "#,##0.00\\ [$EUR]", "1234.5 EUR"),
    (7, '"$"#,##0_);("$"#,##0)', "$7"),
    (12, '0" kg"', "12 kg"),
    (501, "00000", "00501"),
    (5551234, "000\\-0000", "555-1234"),
    (1234, "# ##0", "1234"),
    (123456, '0\\.0,"万"', "123456"),
    (26.5 / 24, "[h]:mm", "26:30:00"),
    (45352, 'yyyy"年"m"月"d"日"', "2024-03-01"),
    (45352.5, "yyyy-mm-dd h:mm", "2024-03-01 12:00:00"),
    (1, '"Yes";;"No"', "Yes"),
]
SALES = [
    "2024 销售表",
    "region | rep | sales | bonus | cost",
    "North | Ann | 100 | 500 | 1",
    "North | Bo | 200 | (merged with above) | 2",
    "[hidden row] South | C\\|y | 50 | 7 | 3",
    "South | ~~Di~~ | 70 | 8 | 4",
]


def office_book():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet.sheet_state = "Old", "hidden"
    for value, number_format, _ in FORMATS:
        sheet.append([value])
        sheet.cell(sheet.max_row, 1).number_format = number_format
    sheet = book.active = book.create_sheet("销售")
    sheet.append(["2024 销售表"])
    sheet.append(["region", "rep", "sales", "bonus", "cost"])
    sheet.append(["North", "Ann", 100, 500, 1])
    sheet.append([None, "Bo", 200, None, 2])
    sheet.append(["South", "C|y", 50, 7, 3])
    sheet.append(["South", "Di", 70, 8, 4])
    sheet.append([None, None, "=SUM(C3:C6)"])
    for cells in ("A1:E1", "A3:A4", "D3:D4"):
        sheet.merge_cells(cells)
    sheet.row_dimensions[5].hidden = sheet.column_dimensions["E"].hidden = True
    sheet["B6"].font = openpyxl.styles.Font(strike=True)
    sheet["C3"].comment = openpyxl.comments.Comment("estimated", "Ann")
    return saved(book)


def check(data, total):
    sales, old = read_sheets(data, "a")
    assert sales.lines() == [*SALES, f" |  | {total}"]
    assert (sales.rows[3][3], sales.hidden, sales.hidden_columns) == ("", False, {4})
    assert isinstance(sales.rows[2][2], SheetNumber) and sales.comments[0].endswith(": estimated")
    assert (old.hidden, old.lines()) == (True, [text for _, _, text in FORMATS])
    return sales


def test_a_sheet_reads_as_it_is_shown():
    assert check(office_book(), "=SUM(C3:C6)").total_rows == {6}


def test_strict_open_xml():
    def strict(part):
        part = part.replace(
            b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"
        )
        return part.replace(
            b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"
        )

    check(rezipped(office_book(), strict), "=SUM(C3:C6)")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["xls", "ods", "xlsx"])
def test_the_same_book_saved_by_libreoffice(tmp_path, kind):
    check(converted(office_book(), "xlsx", kind, tmp_path), "420")


@pytest.mark.parametrize(("setting", "amount"), [(b' fullCalcOnLoad="1"', "=A1*2"), (b"", "0")])
def test_a_saved_zero_counts_only_if_it_was_calculated(setting, amount):
    def with_zero(part):
        part = re.sub(rb"</f><v ?(?:/>|></v>)", b"</f><v>0</v>", part)
        return re.sub(rb"<calcPr[^>]*/>", b"<calcPr%s/>" % setting, part)

    assert read_sheets(rezipped(xlsx(S=[[0, "=A1*2"]]), with_zero), "a")[0].rows == [["0", amount]]


def test_far_cells_and_vast_merges_add_no_cells():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1"], book.active["B9000"] = "a_x000D_\nb", "far", 1
    book.active["XFC2"].font = openpyxl.styles.Font(bold=True)
    merge = b'</sheetData><mergeCells><mergeCell ref="C2:XFD1048576"/></mergeCells>'
    [sheet] = read_sheets(rezipped(saved(book), lambda part: part.replace(b"</sheetData>", merge)), "a")
    assert sheet.lines() == ["a b |  |  | far", " | 1"] and len(sheet.rows) == 9000


@pytest.mark.parametrize(
    "text", ["姓名\t金额\r\n张三\t5\r\n", "<table><tr><th>姓名<th>金额<tr><td>张三<td>5</table>"]
)
def test_an_export_that_is_only_named_xls(folder, text):
    folder.put("a.xls", text.encode("gbk"))
    assert folder.read_file(path="a.xls").endswith("]\n姓名 | 金额\n张三 | 5")


def test_letters_are_a_unit_beside_digits_and_a_time_without():
    assert [shown(number_cell(0.5, form)) for form in ("0.00 USD", "mm:ss.0")] == ["0.5 USD", "12:00:00"]


@given(st.floats(allow_nan=False, allow_infinity=False, width=32), st.text('0#,.%"\\[]$-;hmsyd_* ()¥'))
def test_any_format_gives_some_text(value, number_format):
    assert shown(number_cell(value, number_format))
