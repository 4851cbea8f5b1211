import os

import pytest

from react_loop.tools import Miss
from support.files import KEY_LINES, PRIVATE_KEY, TOKEN, Folder, xlsx

duckdb = pytest.importorskip("duckdb")
SALES = "item,total\npen,1204.50\nink,30\n"


def test_every_format_and_way_of_naming_a_file(folder):
    folder.put("sales.csv", SALES)
    folder.put("it's [1].json", '[{"total": 1}]'.encode("utf-16"))
    folder.put("a.jsonl", '{"total": 2}\n{"total": 3}\n')
    folder.put("账.xlsx", xlsx(Notes=[["Read me"]], Data=[["Title"], [], ["item", "total"], ["a", 4.0]]))
    duckdb.connect().execute(f"copy (select 5 as total) to '{folder.root}/a.parquet'")
    parts = ["sales.csv", "'it''s [1].json'", "read_json_auto('a.jsonl')", '"账.xlsx"', "'a.parquet'"]
    union = " union all ".join(f"select total from {part}" for part in parts)
    total, note = folder.sql(query=f"select sum(total)::double as t from ({union});").split("\n")[1:]
    assert total == "1249.5" and "read the sheet Data of Notes, Data" in note


def test_joins_and_strings_that_only_look_like_files(folder):
    folder.put("sales.csv", SALES)
    folder.put("tax.csv", "item;rate\npen;0,5\n")
    query = """select sales.total * t.rate as due, 'x.csv' is distinct from 'y.csv' as differ -- from 'z.csv'
               from 'sales.csv', 'tax.csv' t where sales.item = t.item and t.item in ('pen', 'w.csv')"""
    assert folder.sql(query=query) == "due | differ\n602.250 | true"
    assert "total | DECIMAL" in folder.sql(query="describe 'sales.csv'")
    assert "1204.50" in folder.sql(query="pivot 'sales.csv' on item using sum(total)")


def test_a_sheet_tells_real_numbers_from_typed_ones(folder):
    folder.put("a.xlsx", xlsx(S=[["real", "typed", "price"], [1.234, "3.000", "1.204,50"]]))
    assert folder.sql(query="from 'a.xlsx'") == "real | typed | price\n1.234 | 3000 | 1204.50"


def test_a_glob_merges_files_saved_differently(folder):
    folder.put("in/a.csv", "item,total,note\npen,1204.50,\n")
    folder.put("in/b.CSV", "报表\r\n\r\nTotal ;Item;note\r\n1 000,25;墨水;7\r\n".encode("gbk"))
    found = folder.sql(query="select filename, item, total, note + 1 as n from 'in/*.csv' order by 1")
    assert found.split("\n")[1:] == ["in/a.csv | pen | 1204.50 | NULL", "in/b.CSV | 墨水 | 1000.25 | 8"]


@pytest.mark.parametrize(
    ("odd", "reason", "cure"),
    [
        ("item,amount\nx,1\n", "0.csv does not fit: its columns are (item, amount)", "union_by_name=true"),
        (
            "item,total\nx,1\ny,many\n",
            """0.csv line 3, column "total": 'many' does not fit""",
            "all_varchar=true",
        ),
        ("item;total\nx;1.250\n", "'1.250' is ambiguous: it could be 1.250 or 1250", "decimal_separator=','"),
    ],
)
def test_a_merge_stops_at_a_file_that_does_not_fit(folder, odd, reason, cure):
    for name, text in {"0.csv": odd, "a.csv": SALES, "b.csv": SALES}.items():
        folder.put(name, text)
    message = str(folder.failure("sql", query="copy (select * from '*.csv') to 'all.csv'"))
    assert reason in message and cure.partition("=")[0] in message
    assert not (folder.root / "all.csv").exists()
    assert folder.sql(query=f"copy (from read_csv('*.csv', {cure})) to 'all.csv'").startswith("Wrote")


def test_ambiguity_stops_only_the_queries_that_it_touches(folder):
    folder.put("a.csv", "day,n\n01/02/2024,5\n")
    assert folder.sql(query="select sum(n) as n from 'a.csv'") == "n\n5"
    assert "ambiguous" in folder.sql(query="select * from 'a.csv'")
    assert "2024-02-01 or 2024-01-02" in str(folder.failure("sql", query="select max(day) from 'a.csv'"))
    assert folder.sql(query="select day from read_csv('a.csv', dateformat='%m/%d/%Y')") == "day\n2024-01-02"


def test_a_column_without_values_fits_any_type(folder):
    for name, note in {"a.csv": "", "b.csv": "", "c.csv": "NA", "d.csv": "late"}.items():
        folder.put(name, f"id,note\n1,{note}\n")
    assert folder.sql(query="select sum(note) s, max(note like 'x') m from 'a.csv'") == "s | m\nNULL | NULL"
    assert folder.sql(query="select note from '*.csv'") == "note\nNULL\nNULL\nNA\nlate"


def test_copy_asks_and_can_be_run_again(folder):
    folder.put("a.csv", SALES)
    query = "COPY (select * from '*.csv') TO 'all.csv' (HEADER)"
    review = folder.review("sql", query=query)
    assert (review.decision, review.preview, review.effect) == ("ask", query, None)
    assert folder.review("sql", query="from 'a.csv'").effect == "read_only"
    assert folder.sql(query=query) == folder.sql(query=query) == "Wrote 2 rows to all.csv"
    assert (folder.root / "all.csv").read_text() == "item,total\npen,1204.50\nink,30.00\n"


def test_copy_keeps_the_form_of_the_file_that_it_replaces(folder):
    path = folder.put("out.tsv", "旧的表格,这是内容\r\n".encode("gbk"))
    folder.sql(query="copy (select '新' as a, 1 as b) to 'out.tsv'")
    assert path.read_bytes() == "a\tb\r\n新\t1\r\n".encode("gbk")


@pytest.mark.parametrize(
    "query",
    [
        "from '../outside.csv'",
        "from 'link.csv'",
        "from '../*.csv'",
        "from read_text('{out}')",
        "from query_table('{out}')",
        "from glob('{out}')",
        "from $${out}$$",
        "copy (select 1) to '../new.csv'",
        "copy (select 1) to '.git/new.csv'",
        "explain analyze copy (select 1) to '{root}/new.csv'",
        "select 1; copy (select 1) to '{root}/new.csv'",
        "select $$'$$; copy (select 1) to $${root}/new.csv$$ --'",
        "attach '{root}/new.db'",
        "set enable_external_access = true",
    ],
)
def test_nothing_else_is_read_or_written(folder, tmp_path, query):
    outside = tmp_path / "outside.csv"
    outside.write_text("a\nprivate\n")
    (folder.root / "link.csv").symlink_to(outside)
    assert "private\n" not in str(folder.failure("sql", query=query.format(out=outside, root=folder.root)))
    assert os.listdir(folder.root) == ["link.csv"] and not (tmp_path / "new.csv").exists()


def test_extensions_are_never_fetched(folder):
    names = "enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"
    query = "select " + " or ".join(f"current_setting('{name}')" for name in names) + " as open"
    assert folder.sql(query=query) == "open\nfalse"


def test_read_only_refuses_copy(tmp_path):
    folder = Folder(tmp_path / "work", read_only=True, yes=True)
    assert folder.review("sql", query="copy (select 1) to 'a.csv'").decision == "deny"
    assert folder.failure("sql", query="copy (select 1) to 'a.csv'").kind == "permission"


def test_mistakes_get_what_is_needed_to_mend_them(folder):
    folder.put("a.csv", SALES)
    folder.put("bad.json", '[{"a": 1},')
    assert "a.csv has the columns: item, total" in str(
        folder.failure("sql", query="select price from 'a.csv'")
    )
    assert "Name a file in quotes" in str(folder.failure("sql", query="select * from sales"))
    assert str(folder.failure("sql", query="from 'bad.json'")).startswith("bad.json cannot be read")
    assert folder.failure("sql", query="from 'gone.csv'").kind == "not_found"
    assert isinstance(folder.sql(query="from 'a.csv' where total < 0"), Miss)


def test_results_and_time_are_bounded(folder, monkeypatch):
    assert folder.sql(query="from range(5000)").endswith(
        "of 5000 rows; aggregate, or add OFFSET 100 for more]"
    )
    assert len(folder.sql(query="select repeat('x', 9999), 1 from range(99)")) < 8000
    monkeypatch.setattr("react_loop.tools.sql.engine.QUERY_SECONDS", 0)
    assert folder.failure("sql", query="select sum(hash(range)) from range(1000000000000)").kind == "timeout"
    monkeypatch.undo()
    assert folder.sql(query="select 1 as n") == "n\n1"


def test_secrets_are_hidden_before_cutting_and_copied_whole(folder):
    folder.put("key.txt", PRIVATE_KEY + "\nend")
    folder.put("users.csv", f"password,note\n{'hunter2' + 'Xy9!'},{'x ' * 240}{TOKEN}\n")
    assert KEY_LINES[2] not in folder.sql(query="from 'key.txt' limit 3")
    shown = folder.sql(query="from 'users.csv'")
    assert "hunter2" not in shown and TOKEN[:10] not in shown
    folder.sql(query="copy 'users.csv' to 'copy.csv'")
    assert TOKEN in (folder.root / "copy.csv").read_text()


@pytest.mark.parametrize(
    "query",
    [
        "summarize 'u.csv'",
        "select password as p from 'u.csv'",
        "select string_agg(name || '/' || password) from 'u.csv'",
        "pivot 'u.csv' on password",
        "select db.password as p from 'u.json'",
    ],
)
def test_a_secret_column_stays_hidden_under_another_name(folder, query):
    folder.put("u.csv", "name,password\nbo,swordfish\nal,catfish9\n")
    folder.put("u.json", '[{"db": {"password": "swordfish"}}]')
    shown = folder.sql(query=query)
    assert "fish" not in shown and "[REDACTED:password" in shown


def test_a_secret_column_can_be_counted_but_not_quoted_by_an_error(folder):
    folder.put("u.csv", "name,password\nbo,swordfish\nadmin,admin\n")
    assert folder.sql(query="select min(name) a, count(distinct password) n from 'u.csv'").startswith(
        "a | n\nadmin | 2\n"
    )
    assert "fish" not in str(folder.failure("sql", query="select password::int from 'u.csv'"))


def test_a_missing_column_points_to_skip(folder):
    folder.put("t.csv", "Acme,Berlin\nwho,boxes\nN,5\n")
    assert "skip=1" in str(folder.failure("sql", query="select sum(boxes) from 't.csv'"))


@pytest.mark.parametrize("selected", ["sum(kg)", "count(*)", "*"])
def test_a_value_that_no_row_has_gets_the_nearest_ones(folder, selected):
    folder.put("a.csv", "Firm Name,kg\nArkle,1\nO'Quill Ltd,2\n")
    said = folder.sql(query=f"""select {selected} from 'a.csv' where "Firm Name" = 'O''Quill'""")
    assert said.endswith("[No row has Firm Name = 'O''Quill'. The nearest values: 'O''Quill Ltd', 'Arkle']")


@pytest.mark.parametrize("condition", ["po = 'PO-21'", "po = 'PO-12' and kg > 5", "kg = '7'", "'a' = 'b'"])
def test_no_other_value_is_offered_for_a_code_or_one_that_is_there(folder, condition):
    folder.put("a.csv", "po,kg\nPO-12,1\nPO-13,2\n")
    assert folder.sql(query=f"select count(*) as n from 'a.csv' where {condition}") == "n\n0"


def test_the_nearest_values_give_no_secret_away(folder):
    folder.put("a.csv", f"user,password,note\nann,hunter2-xq,{TOKEN}\n")
    said = folder.sql(query="from 'a.csv' where password = 'hunter' or note = 'gh'")
    assert "hunter2" not in said and TOKEN[:12] not in said


def test_a_subquery_is_headed_by_its_table(folder):
    folder.put("a.csv", SALES)
    assert folder.sql(query="select (select max(total) from 'a.csv')").startswith(
        "(SELECT max(total) FROM a)"
    )


@pytest.mark.parametrize("unit", [" kg", "kg", " L", "公斤", " 件"])
def test_amounts_with_a_unit_sort_and_add_up_as_numbers(folder, unit):
    folder.put("a.csv", f"id,load\nA,99.7{unit}\nB,126.3{unit}\nC,n/a\n")
    assert folder.sql(query="select max(load) as most from 'a.csv'") == f"most\n126.3{unit}"
    assert folder.sql(query=f"select id from 'a.csv' where load = '99.7{unit}'") == "id\nA"
    assert folder.sql(query="select id from 'a.csv' where load > 100").startswith("id\nB\n[")
    said = folder.sql(query="select sum(load) as whole from 'a.csv'")
    assert said == f'whole\n226.0\n[a.csv, column "load" was read as numbers, in {unit.strip()}.]'


def test_units_are_exported_and_two_of_them_never_added(folder):
    folder.put("w1.csv", "load\n900 g\n")
    folder.put("w2.csv", "load\n2 kg\n")
    assert "is in kg" in str(folder.failure("sql", query="select sum(load) from 'w*.csv'"))
    assert "without COPY" in str(
        folder.failure("sql", query="copy (select sum(load) from 'w1.csv') to 's.csv'")
    )
    folder.sql(query="copy (select load from 'w*.csv') to 'all.csv'")
    assert folder.sql(query="from 'all.csv'").startswith("load\n900 g\n2 kg")


@pytest.mark.parametrize(
    ("cells", "note"),
    [("900 g\n1 kg", "mixes g and kg"), ("4G\n5G", ""), ("$1.5 M\n$900", "mixes"), ("12 L\n14", "mixes")],
)
def test_mixed_units_and_names_that_end_in_a_letter_stay_text(folder, cells, note):
    folder.put("a.csv", "n,size\n" + "".join(f"1,{cell}\n" for cell in cells.split("\n")))
    said = folder.sql(query="select size from 'a.csv'")
    assert said.startswith(f"size\n{cells}") and note in said
