"""CSV files as people save them, from text to typed values."""

import csv
import io
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_loop.tools import ToolFailure, Workspace
from react_loop.tools.sql.query import parse_query
from react_loop.tools.sql.tool import Database

pytest.importorskip("duckdb")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives the values by column, and all that is said about them."""
    root = tmp_path_factory.mktemp("rows")
    database = Database(Workspace(root, home=tmp_path_factory.mktemp("home")))

    def read(text, source="'f.csv'"):
        values = {}

        def keep(result):
            rows = result.rows.project("coalesce(columns(*)::varchar, '')").fetchall()
            values.update({name: [row[at] for row in rows] for at, name in enumerate(result.rows.columns)})
            return ""

        (root / "f.csv").write_bytes(text.encode())
        return values, database.run(parse_query(f"from {source}"), keep).strip()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "item,total\npen,1204.50\nink,-3",
        'item,total\npen,"1,204.50"\nink,(3)\n',
        'item, total\npen, "1.204,50"\nink, 3-\n',
        "item;total\npen;1 204,50\nink;−3\n",
        "item;total;\npen;1\u202f204,50 €;\n;;\n\nink;-3 €;\n",
        "item\ttotal\npen\t1'204.50\nink\t-3\n",
        "item|total\npen|$1,204.50\nink|-$3\n",
        "sep=;\nitem;total\npen;1204,50\nink;-3\n",
        "Sales, first quarter\nBerlin, 2024\n\nitem;total\npen;1204,50\nink;-3\n",
        "Sales,\n,\nitem,total\npen,1204.50\nink,-3\n",
        "Exported:,2024-03-01\n\nitem,total\npen,1204.50\nink,-3\n",
        "Sales report, March 2024\n\nitem,total\npen,1204.50\nink,-3\n",
        "销售报表,单位：元\nitem,total\npen,1204.50\nink,-3\n",
        "Acme,Berlin\nMade by,Ann\nitem,total\npen,1204.50\nink,-3\n",
        "Acme,Berlin\nDate:,2024-03-01\nitem,total\npen,1204.50\nink,-3\n",
        "item,total\npen,1204.50\n小计,1204.50\nink,-3\n华东小计,-3\n合计,1201.50\n",
        ",,\n,item,total\n,pen,1204.50\n,ink,-3\n",
        "item,total\npen,1204.50\nitem,total\nink,-3\n",
        "item,total\n,EUR\npen,1204.50\nink,-3\n",
        "item,total\npen,1204.50\nink,-3\n合计,1201.50\n\nMade by the till\n",
    ],
)
def test_one_table_saved_in_many_ways(read, text):
    assert read(text)[0] == {"item": ["pen", "ink"], "total": ["1204.50", "-3.00"]}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("total\n1,5\n2,25\n", {"total": ["1.50", "2.25"]}),
        ("Report\ntotal\n1 204,5\n3,5\n", {"total": ["1204.5", "3.5"]}),
        ("name\nAnn\nBob, Jr\n", {"name": ["Ann", "Bob, Jr"]}),
        ("name,city\nAnn,Rome\nBob Smith\n", {"name": ["Ann", "Bob Smith"], "city": ["Rome", ""]}),
        ("a;b\n1.250;2,5\n", {"a": ["1250"], "b": ["2.5"]}),
        ("a,b\n1.250,x\n", {"a": ["1.250"], "b": ["x"]}),
        ("a;b\n0,125;n/a\n1,250;2\n", {"a": ["0.125", "1.250"], "b": ["", "2"]}),
        ("zip,phone\n01234,+8613800138000\n", {"zip": ["01234"], "phone": ["+8613800138000"]}),
        ("code,v\nNA,1.2.10\nDE,1.3.11\n", {"code": ["NA", "DE"], "v": ["1.2.10", "1.3.11"]}),
        ("d\n01/02/2024\n13/02/2024\n", {"d": ["2024-02-01", "2024-02-13"]}),
        ("d;e\n01.02.2024;2024年3月5日\n", {"d": ["2024-02-01"], "e": ["2024-03-05"]}),
        ('d,e\n"Mar 5, 2024",3/15/24 1:05 PM\n', {"d": ["2024-03-05"], "e": ["2024-03-15 13:05:00"]}),
        (",a\n0,x\n1,y\n", {"column0": ["0", "1"], "a": ["x", "y"]}),
        ("a,b\nx,1\ny,2\n,4\n", {"a": ["x", "y", ""], "b": ["1", "2", "4"]}),
        ("report,b\nx,n/a\ny,2\n", {"report": ["x", "y"], "b": ["", "2"]}),
        ("part,n\n12E3,01.5\n1E5,02.5\n", {"part": ["12E3", "1E5"], "n": ["01.5", "02.5"]}),
        ("a,b\nx,1\nTotal Care,7\ny,2\n", {"a": ["x", "Total Care", "y"], "b": ["1", "7", "2"]}),
        ("a,b\nx,1\nAcme Inc.,\n", {"a": ["x", "Acme Inc."], "b": ["1", ""]}),
        ("a,A\nx,y\n", {"a": ["x"], "A_1": ["y"]}),
        ("land,2023,2024\nDE,1,2\n", {"land": ["DE"], "2023": ["1"], "2024": ["2"]}),
        ("a,b,c\nx,1\ny,2,3\n", {"a": ["x", "y"], "b": ["1", "2"], "c": ["", "3"]}),
        ("a,b,c\nx,,\ny,,\nz,w,v\n", {"a": ["x", "y", "z"], "b": ["", "", "w"], "c": ["", "", "v"]}),
        ('a,b\n5" disk,"two\nlines"\n', {"a": ['5" disk'], "b": ["two\nlines"]}),
        ('a,b\n"say \\"hi\\"",1\n', {"a": ['say "hi"'], "b": ["1"]}),
        ("a\tb\tc\nx\t\t1\n", {"a": ["x"], "b": [""], "c": ["1"]}),
    ],
)
def test_values_that_need_no_remark(read, text, values):
    assert read(text) == (values, "")


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("a;b\nx;1,250\n", "line 2, column \"b\": '1,250' is ambiguous"),
        ('a,b\nx,"1,250"\n', "was read as 1250"),
        ("a,b\nx,1\ny,#DIV/0!\n", "line 3, column \"b\": '#DIV/0!' is not a number"),
        ("a,b\nx,$1\ny,€2\n", "mixes $ and €"),
        ("a,b\nx,5%\n", "5% is read as 5"),
        ("x,1\ny,2\n", "no header"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4 was left out"),
        ("a,b\nx,1\nSubtotal,1\ny,2\n", "line 3 was left out"),
        ("a,b\nx,1\nSubtotal,5\ny,2\nSubtotal,6\nz,1\n", "lines 3, 5 were kept"),
        ("a,b\nx,1\ny,2\n,3\n", "line 4 was kept, but may be a total"),
        ("a,b\nx,1\nx Total,1\ny,2\ny,4\ny Total,6\nGrand Total,7\n", "lines 3, 6, 7 were left out"),
        ("a,b,c\nx,2,10\ny,3,11\nTotal Care,5,9\n", "line 4 was kept"),
        ("a,b\nx,1\ny,2\n\nMade by the till\n", "line 5 was left out as a footnote"),
        ("model,36,38,40\nBoot,3,5,8\nClog,1,0,4\n", "numbers in its header"),
        ("item,104,101,230\nBoot,3,5,8\nClog,1,0,14\n", "numbers in its header"),
        ("a,b\nx,2\ny,3\nTotal Care,5\n", "line 4 was kept"),
        ("a,b,c\n,-,$\nx,1,2\ny,3,4\n", "line 2 was left out: it holds units"),
        ("尺码,36,38,40\n靴,3,5,8\n", "numbers in its header"),
        ("Boot,3,5,8\nClog,1,2,4\n", "no header"),
        ("t\n2024-03-01T01:00:00+08:00\n", "shown in UTC"),
        ("Acme;Q1;EUR\nname;boxes;weight\nx;1;2\n", "header was taken to be line 2"),
        ("name,mark\nAnn,absent\nBob,5\nCy,6\n", "line 2, column \"mark\": 'absent' is not a number"),
        ("name,total\nAnn,no sales\nBob,5\nCy,6\n", "'no sales' is not a number"),
        ("name,qty,price\nAnn,lots,free\nBob,5,1\nCy,6,2\n", "'lots' is not a number"),
        ("time,heat\ns,°C\n1,20\n2,21\n", 'line 2, column "heat"'),
        ("firm,sales\nShell,5\nBP,4\nTotal,7\n", "line 4 was kept"),
    ],
)
def test_nothing_is_guessed_silently(read, text, remark):
    assert remark in read(text)[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nx,1\ny,1,5\n", "line 3 has 3 values"),
        ("a,b\nx,1,5\ny,2,5\nz,3,5\n", "line 2 has 3 values"),
        ('a,b\n"x,1\ny,2\n', "line 2 is not valid CSV"),
        ("\n\n", "is empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(read, text, cause):
    with pytest.raises(ToolFailure, match=cause):
        read(text)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.text('ab ,;"\n中', max_size=6), st.decimals(-(10**7), 10**7, places=2)), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["", "Report\n\n"]),
)
def test_amounts_survive_any_locale(read, rows, delimiter, marks, title):
    file = io.StringIO()
    spelled = [(f"x{name}", f"{amount:,f}".translate(str.maketrans(",.", marks))) for name, amount in rows]
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows([("name", "amount"), *spelled])
    assert list(map(Decimal, read(title + file.getvalue())[0]["amount"])) == [amount for _, amount in rows]
