"""Large files, JSON, Parquet and options, and the tables that are kept between queries."""

import json
import os
import threading

import pytest

from support.files import TOKEN, saved, xlsx

duckdb = pytest.importorskip("duckdb")
readers = pytest.importorskip("react_loop.tools.sql.reading.readers")
store = pytest.importorskip("react_loop.tools.sql.store")
ROWS = 12_000


def large(delimiter=",", amount="{}.50", top="", middle="", end=""):
    lines = [
        delimiter.join([f"螺栓 {n % 7}", str(n), amount.format(n), f"2024-03-{n % 28 + 1:02}"]) + "\n"
        for n in range(ROWS)
    ]
    header = delimiter.join(["item", "id", "amount", "day"]) + "\n"
    return "".join([top, header, *lines[:9000], middle.replace("HEADER", header), *lines[9000:], end])


@pytest.mark.parametrize(
    ("form", "encoding", "is_direct"),
    [
        ({}, "utf-8-sig", True),
        ({"top": "销售报表\n\n", "middle": "\n,,,\nHEADER", "end": "合计,,72000000.00,\n"}, "gbk", True),
        ({"delimiter": ";", "amount": "{},50 €", "middle": "小计;;40500000,00 €;\n"}, "utf-16", True),
        ({"delimiter": " , "}, "utf-8", True),
        ({"end": "\nMade by the till\n"}, "utf-8", False),
    ],
)
def test_a_large_file_is_read_as_a_small_one_is(folder, monkeypatch, form, encoding, is_direct):
    if is_direct:
        monkeypatch.setattr(readers, "_load_rows", None)
    folder.put("a.csv", large(**form).replace("\n", "\r\n").encode(encoding))
    query = "select count(*), sum(amount), max(id), max(day) + 1, max(item) || '!' from 'a.csv'"
    assert folder.sql(query=query).split("\n")[1] == "12000 | 72000000.00 | 11999 | 2024-03-29 | 螺栓 6!"


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("x,007,1,2024-03-01\n", "VARCHAR | DECIMAL(27,2)"),
        ("x,1,0.12345,2024-03-01\n", "BIGINT | DECIMAL(27,5)"),
        ("x,1,lots,2024-03-01\n", "row 9001, column \"amount\": 'lots' is not a number"),
    ],
)
def test_one_cell_far_down_a_large_file_counts(folder, row, said):
    folder.put("a.csv", large(middle=row))
    assert said in folder.sql(query="select typeof(id), typeof(amount) from 'a.csv' limit 1")


@pytest.mark.slow
def test_an_odd_spelling_or_a_damaged_byte_far_down_a_large_file(folder):
    text = large(amount="${}.50", middle="x,1,1.5e-3,2024-03-01\n")
    folder.put("a.csv", text.encode() * 4 + b"\xff,1,0,2024-03-01\n")
    total, note = folder.sql(query="select round(sum(amount), 3) from 'a.csv'").split("\n")[1:]
    assert total == "288000000.006" and "1 characters cannot be read" in note


def test_an_encoding_that_shows_only_far_down(folder):
    rows = f"{'x' * 2000},1\n" * 600 + "北京贸易有限公司的上海分公司,2\n" * 5
    folder.put("a.csv", f"name,n\n{rows}".encode("gbk"))
    assert folder.sql(query="select max(name) from 'a.csv'").split("\n")[1] == "北京贸易有限公司的上海分公司"


def test_json_of_awkward_shapes(folder):
    folder.put("a.json", '[{"json": {"x": 1}, "rowid": "12e3"}, {"json": "s", "rowid": "5"}]')
    assert folder.sql(query="select json->>'x' x, rowid from 'a.json'") == "x | rowid\n1 | 12e3\nNULL | 5"
    folder.put("a.json", '[{"a": 1, "A": 2}]')
    assert "two letter cases" in str(folder.failure("sql", query="from 'a.json'"))


def test_a_column_that_is_not_named_still_has_its_type(folder):
    folder.put("a.csv", "item,total\npen,100\nink,30\n")
    for query in ("max(#2) from 'a.csv'", "max(b) from 'a.csv' t(a, b)", "max(columns('tot')) from 'a.csv'"):
        assert folder.sql(query=f"select {query}").split("\n")[1] == "100"
    assert folder.sql(query="select column_type from (describe 'a.csv')").endswith("BIGINT")


def test_a_table_is_kept_until_its_file_changes(folder, monkeypatch):
    reads = []
    monkeypatch.setattr(store, "read_table", lambda *given: reads.append(readers.read_table(*given)))
    path = folder.put("a.csv", "n\n1\n")
    assert [folder.sql(query="from 'a.csv'") for _ in range(2)] == ["n\n1"] * 2
    before = path.stat()
    path.write_text("n\n2\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (folder.sql(query="from 'a.csv'"), len(reads)) == ("n\n2", 2)
    monkeypatch.setattr(store, "KEPT_BYTES", 0)
    folder.sql(query="select 1")
    assert (folder.sql(query="from 'a.csv'"), len(reads)) == ("n\n2", 3)
    path.unlink()
    assert folder.failure("sql", query="from 'a.csv'").kind == "not_found"


def test_queries_can_run_at_once(folder):
    folder.put("a.csv", "n\n1\n")
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(folder.sql(query="from 'a.csv'"))) for _ in range(4)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert found == ["n\n1"] * 4


def test_versions_stay_apart_and_typed_amounts_still_add_up(folder):
    folder.put("a.csv", "version,x\n1.1,9.5\n1.10,10.50\n1.2,9.50\n")
    assert folder.sql(query="select version from 'a.csv' order by 1").startswith("version\n1.1\n1.2\n1.10\n[")
    assert folder.sql(query="select count(distinct x), max(x) from 'a.csv'").split("\n")[1] == "3 | 10.50"
    total, note = folder.sql(query="select sum(x) from 'a.csv' where x > 1").split("\n")[1:]
    assert total == "29.50" and "read as numbers" in note


def test_no_decimal_is_lost_where_files_meet(folder):
    folder.put("a.csv", "n\n1.25\n")
    folder.put("b.csv", "n\n1.5\n")
    assert folder.sql(query="from '*.csv'") == "n\n1.25\n1.50"
    sums = "select sum(n) n from 'a.csv' union all select sum(n) from 'b.csv'"
    assert folder.sql(query=sums) == "n\n1.25\n1.50"


def test_a_cell_of_two_lines_does_not_hide_the_delimiter(folder):
    folder.put("a.csv", 'id,score\n1,"absent\nsee the note"\n2,85\n3,90\n')
    assert folder.sql(query="select count(score) from 'a.csv'").split("\n")[1] == "3"


@pytest.mark.parametrize(
    ("values", "largest"),
    [
        (["1204.50", "980.00"], "1204.50"),
        ([1204.5, 980, "15.75", "n/a"], "1204.50"),
        ([1.234, 0.5], "1.234"),
        (["03-04-2026", "12-25-2026"], "2026-12-25"),
        (["007", "01"], "01"),
        ([123456789012345678901234], "123456789012345678901234"),
        (["AAAAAAAA-1111-1111-1111-111111111111"], "AAAAAAAA-1111-1111-1111-111111111111"),
        (["03-04-2026", "05-06-2026"], None),
        (["10-11-12", "12-01-05"], None),
    ],
)
def test_json_follows_the_rules_of_csv_at_any_depth(folder, values, largest):
    records = [{"v": value} for value in values]
    folder.put("flat.json", json.dumps(records))
    folder.put("deep.json", json.dumps({"rows": records}))
    for source in ("'flat.json'", "(select unnest(rows).v as v from 'deep.json')"):
        query = f"select max(v) from {source}"
        if largest:
            assert folder.sql(query=query).split("\n")[1] == largest
        else:
            assert "is ambiguous" in str(folder.failure("sql", query=query))


@pytest.mark.parametrize(
    "source", ["'sales/'", "'sales/**/*.parquet'", "read_parquet('sales/*/*/*', hive_partitioning=true)"]
)
def test_partitioned_parquet(folder, source):
    rows = "from (values (2023, '华东', 1), (2024, '华东', 2), (2024, null, 4)) t(year, region, n)"
    duckdb.connect().execute(
        f"copy ({rows}) to '{folder.root}/sales' (format parquet, partition_by (year, region))"
    )
    query = f"select region, sum(n) n from {source} where year > 2023 group by 1 order by 1"
    assert folder.sql(query=query) == "region | n\n华东 | 2\nNULL | 4"


def test_an_option_is_honoured_or_refused(folder):
    folder.put("a.csv", "name\nJosé\n".encode("cp850"))
    folder.put("a.xlsx", xlsx(S=[["n"], [1]]))
    assert folder.sql(query="from read_csv('a.csv', encoding='cp850')") == "name\nJosé"
    for call, cause in {
        "read_csv('a.csv', encoding='utf-8')": "is not in utf-8",
        "read_csv('a.csv', encoding='zlib')": "no encoding zlib",
        "read_csv('a.csv', sheet='S')": "no option sheet",
        "read_xlsx('a.xlsx', encoding='gbk')": "no option encoding",
        "read_csv('a.csv', delim='||')": "one character",
        "read_csv('a.csv', skip=-1)": "skip must be",
        "read_csv('a.csv', header=maybe)": "true or false",
        "read_csv('a.csv', auto_detect=false)": "cannot be switched off",
    }.items():
        assert cause in str(folder.failure("sql", query=f"from {call}"))


def test_a_sheet_says_what_is_a_total_and_what_is_hidden(folder):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["item", "n"], ["a", 1], ["b", 2], ["All", "=SUM(B2:B3)"]):
        book.active.append(row)
    book.active.row_dimensions[2].hidden = True
    folder.put("a.xlsx", saved(book))
    shown = folder.sql(query="select sum(n) n from 'a.xlsx'")
    assert shown.startswith("n\n3\n") and "line 4 was left out" in shown and "1 hidden" in shown


@pytest.mark.parametrize("filler", [0, 2000, pytest.param(60_000, marks=pytest.mark.slow)])
def test_a_query_is_no_oracle_for_a_secret(folder, filler):
    rows = f"bo,swordfish9,is {TOKEN}\nal,,mine is swordfish9 too\n"
    folder.put("u.csv", "name,password,note\n" + "".join(f"x,,{n}th\n" for n in range(filler)) + rows)
    duckdb.connect().execute(f"copy (from '{folder.root}/u.csv') to '{folder.root}/u.parquet'")
    for file in ("u.csv", "u.parquet"):
        guesses = f"password like 'sw%' or note like '%fish%' or note like '%{TOKEN[:8]}%'"
        assert folder.sql(query=f"select count(*) n from '{file}' where {guesses}").startswith(
            "n\n0\n[Secrets"
        )


def test_a_setting_is_known_by_the_name_in_the_next_cell(folder):
    folder.put("s.csv", "name,value\nDB_PASSWORD,Xk9mQ2vLp7\nCOLOUR,teal\n")
    shown = folder.sql(query="select reverse(value), value like 'X%' from 's.csv'")
    assert "7pLv" not in shown and "true" not in shown and "laet" in shown


@pytest.mark.parametrize(
    "query",
    [
        "from react_loop_kept_0.data",
        "from query('from react_' || 'loop_kept_0.data')",
        "from \"query_table\" /* */ ('react_' || 'loop_kept_0.data')",
        "from histogram('react_' || 'loop_kept_0.data', c0)",
        "from read_blob(current_setting('allowed_directories')[1] || '*')",
        "select sql from duckdb_views",
    ],
)
def test_kept_tables_cannot_be_reached_round_their_views(folder, query):
    folder.put("u.csv", "password\nswordfish\n")
    folder.sql(query="select histogram(password) as query from 'u.csv'")
    assert folder.failure("sql", query=query).kind == "permission"
