"""What COPY and the chart tool write."""

import base64
import codecs
import csv
import json
import shutil
import subprocess
from datetime import datetime
from xml.etree import ElementTree

import pytest

from react_loop import create_agent
from react_loop.tools.undo import undo
from support.calls import in_call
from support.endpoint import Endpoint, calls
from support.files import Folder, xlsx

pytest.importorskip("duckdb")
openpyxl = pytest.importorskip("openpyxl")
ITEMS = "item,qty\n螺栓,4\n螺母,5\n"
RECORDS = [{"item": "螺栓", "qty": 4}, {"item": "螺母", "qty": 5}]
AWKWARD = """select '=1+1' as "@note", '#N/A' as error, '007' as code, -5 as change, 1204.50 as amount,
    1234567890123456789 as id, date '2024-03-01' as day, 'a' || chr(1) || '_x000D_' as odd, null as nothing,
    [1, 2] as list, '螺栓和螺母的名字' as name"""


def copied(folder, name, options="", query="from 'in.csv'"):
    folder.put("in.csv", ITEMS)
    folder.sql(query=f"copy ({query}) to '{name}' {options}")
    return (folder.root / name).read_bytes()


def test_a_file_is_what_its_name_says(folder):
    for number, options in enumerate(["", "(header)", "(format csv, header true)", "with csv header"]):
        assert copied(folder, f"{number}.tsv", options).decode("utf-8-sig") == ITEMS.replace(",", "\t")
    assert json.loads(copied(folder, "a.json")) == RECORDS
    assert list(map(json.loads, copied(folder, "a.jsonl").splitlines())) == RECORDS
    assert copied(folder, "a.csv") == codecs.BOM_UTF8 + ITEMS.encode()
    assert copied(folder, "b.csv", "(encoding 'gbk', sep ';', header false)") == "螺栓;4\n螺母;5\n".encode(
        "gbk"
    )
    assert copied(folder, "a.parquet", "(compression zstd)").startswith(b"PAR1")
    assert json.loads(copied(folder, "b.json", query="select 1 a, 2 a")) == [{"a": 1, "a_1": 2}]


@pytest.mark.parametrize("target", ["'a.docx'", "'a.csv' (format json)", "'a.parquet' (partition_by qty)"])
def test_what_cannot_be_written_is_refused_before_anyone_is_asked(folder, target):
    with pytest.raises(Exception, match=r"cannot write|no name for|no option"):
        folder.review("sql", query=f"copy (select 1) to {target}")


def test_text_stays_text_in_a_csv_file(folder):
    query = """select ' =1+1' as "@a", '-2+3' b, '-5' c, -5 d, '＝1' e, '+A1'::enum('+A1') f"""
    assert "5 texts start like a formula" in folder.sql(query=f"copy ({query}) to 'a.csv'")
    header, row = csv.reader((folder.root / "a.csv").read_text("utf-8-sig").splitlines())
    assert (header[0], row) == ("'@a", ["' =1+1", "'-2+3", "-5", "-5", "'＝1", "'+A1"])


def test_a_workbook_has_typed_cells_a_header_and_fitted_columns(folder):
    copied(folder, "a.xlsx", query=AWKWARD)
    sheet = openpyxl.load_workbook(folder.root / "a.xlsx").active
    header, row = sheet.iter_rows()
    assert [cell.value for cell in row[:7]] == [
        *("=1+1", "#N/A", "007", -5, 1204.5, "1234567890123456789", datetime(2024, 3, 1))
    ]
    assert {cell.data_type for cell in (*header, *row[:3])} == {"s"}
    assert (header[0].font.bold, sheet.freeze_panes, row[4].number_format) == (True, "A2", "0.00")
    assert sheet.column_dimensions["K"].width >= 16


def test_a_sheet_is_added_only_to_a_workbook_that_can_lose_nothing(folder):
    for name in ("A", "B", "A"):
        copied(folder, "a.xlsx", f"(sheet '{name}')")
    assert openpyxl.load_workbook(folder.root / "a.xlsx").sheetnames == ["A", "B"]
    theirs = folder.put("b.xlsx", xlsx(Mine=[[1]])).read_bytes()
    assert "another program" in str(folder.failure("sql", query="copy (select 1) to 'b.xlsx' (sheet 'B')"))
    assert (folder.root / "b.xlsx").read_bytes() == theirs


def test_a_secret_is_copied_whole_or_not_at_all(folder):
    folder.put("u.json", '[{"db": {"password": "swordfish"}}]')
    assert json.loads(copied(folder, "a.json", query="from 'u.json'")) == [{"db": {"password": "swordfish"}}]
    changed = folder.failure("sql", query="copy (select upper(db.password) from 'u.json') to 'b.csv'")
    assert "can only be copied whole" in str(changed) and not (folder.root / "b.csv").exists()


def test_an_approval_is_of_the_file_as_it_was(folder):
    for tool, arguments in {
        "sql": {"query": "copy (select 1) to 'a.xlsx'"},
        "chart": {"query": "select 1, 2", "path": "a.xlsx"},
    }.items():
        before = folder.review(tool, **arguments)
        folder.put("a.xlsx", tool)
        assert before.decision == "ask" and folder.review(tool, **arguments).basis != before.basis


def test_a_chart_is_saved_and_kept_with_its_step(tmp_path):
    folder = Folder(tmp_path / "work", yes=True)
    arguments = {"query": "from (values ('$a$', 1), ('<b>', 2))", "path": "a.svg", "title": "$5 or $^6"}
    with Endpoint([calls(("chart", arguments)), "Drawn."]) as endpoint:
        [step] = create_agent(endpoint.model(), list(folder.tools.values())).invoke({"messages": "Draw"})[
            "steps"
        ]
    assert step["observation"].endswith("$a$ | 1\n<b> | 2")
    assert ElementTree.parse(folder.root / "a.svg").getroot().tag.endswith("svg")
    assert base64.b64decode(step["notes"]["picture"]["base64"]).startswith(b"\x89PNG")


def test_undo_takes_back_a_copy_and_a_chart(folder, home):
    folder.put("a.csv", "mine")
    with in_call("t"):
        folder.sql(query="copy (select 1) to 'a.csv'")
        folder.chart(query="select 'a', 1", path="a.xlsx")
    assert undo("t", home).complete
    assert {path.name: path.read_text() for path in folder.root.iterdir()} == {"a.csv": "mine"}


@pytest.mark.filterwarnings("error")  # matplotlib warns of a missing glyph
def test_chinese_labels_are_drawn_or_the_missing_font_is_named(folder):
    query = "from (values ('一月', '华东', 1), ('一月', '华南', -2), ('二月', '华东', 3))"
    try:
        said = folder.chart(query=query, path="图.png", kind="stacked", title="销售额")
    except Exception as error:
        assert "fonts-noto-cjk" in str(error)
        pytest.skip("needs a Chinese font")
    assert said.endswith("col0 | 华东 | 华南\n一月 | 1 | -2\n二月 | 3 | NULL")
    assert (folder.root / "图.png").read_bytes().startswith(b"\x89PNG")


def test_what_cannot_be_drawn_is_refused_with_the_cure(folder):
    for query, kind, cause in (
        ("select 1, 'a'", "bar", "first column is the label"),
        ("select range, 1 from range(999)", "bar", "takes 200 rows"),
        ("select 'a', -1", "pie", "none negative"),
        ("select 'a', 1 where false", "line", "no rows"),
        ("select 'a', 'b', 1 from range(2)", "bar", "GROUP BY"),
    ):
        assert cause in str(folder.failure("chart", query=query, path="a.png", kind=kind))
    assert not list(folder.root.iterdir())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_shows_what_was_written(folder, tmp_path):
    copied(folder, "a.xlsx", query=AWKWARD)
    copied(folder, "b.csv", query="select '=1+1' as note, -5 as n")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", tmp_path]
    subprocess.run(
        ["soffice", "--headless", profile, *convert, "a.xlsx", "b.csv"], cwd=folder.root, check=True
    )
    rows = [
        list(csv.reader((tmp_path / name).read_text("utf-8-sig").splitlines())) for name in ("a.csv", "b.csv")
    ]
    assert rows[0][1] == [
        *("=1+1", "#N/A", "007", "-5", "1204.50", "1234567890123456789", "2024-03-01", "a\x01_x000D_"),
        *("", "[1,2]", "螺栓和螺母的名字"),
    ]
    assert rows[1] == [["note", "n"], ["'=1+1", "-5"]]
