"""How the guided protocol deals with a question about a table."""

import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop import Limits
from react_loop.models.protocols.guided.looks import PREVIEW, QUESTION
from react_loop.models.protocols.guided.query_grammar import quoted
from react_loop.models.protocols.guided.query_mending import mended_query
from support.guided import SALES, run

ask = partial(run, kind="question")
DROPS = "Ticket #,order,Milk (L),customer,van\n" + "".join(
    f"T{n},{n},{n + 100},{('Nthgate Sch', 'Oster Farm')[n % 2]},{('red', 'blue', 'white')[n % 3]}\n"
    for n in range(30)
)
FILES = {"drops.csv": DROPS}
FOR_OSTER = "SELECT SUM(Milk (L)) FROM 'drops.csv' WHERE customer = 'Oster Farm'"


def querying(query):
    return f"Action: sql(query={json.dumps(query)})"


def test_the_grammar_names_the_columns_and_a_bare_one_gets_its_quotes():
    model, out = ask("Oster Farm's milk in drops.csv?", FILES, querying(FOR_OSTER), "Answer: 1725")
    assert model.may('column ::= "Ticket #" | "order" | "Milk (L)"', 0) and model.may("\"'drops.csv'\"", 0)
    assert out["steps"][-1]["observation"].endswith("\n1725") and out["report"]["status"] == "backed"


def test_a_column_that_is_a_keyword_is_quoted_and_the_keyword_is_not():
    query = "SELECT order FROM 'drops.csv' WHERE van <> 'order' ORDER BY order DESC LIMIT 1"
    _, out = ask("Last order in drops.csv?", FILES, querying(query), "Answer: 29")
    assert out["steps"][-1]["observation"] == "order\n29"


@pytest.mark.parametrize(("function", "row"), [("MAX", "T27 | 27 | 127"), ("MIN", "T0 | 0 | 100")])
def test_an_extreme_comes_with_its_row(function, row):
    query = f"SELECT {function}(Milk (L)) FROM 'drops.csv' WHERE van = 'red'"
    _, out = ask("Which red ticket in drops.csv?", FILES, querying(query), *["Answer: No."] * 3)
    assert out["steps"][1]["observation"].split("\n")[1].startswith(row)


def test_after_a_failed_query_it_cannot_work_from_the_two_rows():
    script = [querying("SELECT SUM(litres) FROM 'drops.csv'"), querying(FOR_OSTER), "Answer: 1725"]
    model, _ = ask("Oster Farm's milk in drops.csv?", FILES, *script)
    assert model.after("Thought", 1) == {"sql"}


def test_a_condition_that_the_task_does_not_name_sends_the_answer_back():
    script = [querying(f"{FOR_OSTER} AND van = 'red'"), "Answer: 575", querying(FOR_OSTER), "Answer: 1725"]
    model, out = ask("Oster Farm's milk in drops.csv?", FILES, *script)
    assert "van = 'red', which the task does not say" in model.saw(2)
    assert (out["report"]["answer"], out["report"]["status"]) == ("1725", "backed")


@pytest.mark.parametrize("task", ["milk for oster farms, drops.csv", "drops.csv 里奥斯特农场有多少奶？"])
def test_a_condition_may_be_worded_otherwise_or_translated(task):
    _, out = ask(task, FILES, querying(FOR_OSTER), "Answer: 1725")
    assert out["report"]["status"] == "backed"


@pytest.mark.parametrize(("state", "words"), [("已取消", "被取消"), ("未付", "还没付"), ("已退", "退了")])
def test_a_chinese_condition_may_be_worded_otherwise(state, words):
    table = "单号,状态\n" + "".join(f"D{n},{(state, '已完成')[n % 2]}\n" for n in range(40))
    query = f"SELECT COUNT(*) FROM '订单.csv' WHERE 状态 = '{state}'"
    _, out = ask(f"订单.csv 里{words}的有几单？", {"订单.csv": table}, querying(query), "Answer: 20")
    assert out["report"]["status"] == "backed"


@pytest.mark.parametrize(
    ("task", "flag", "is_asked"),
    [("Red vans", "yes", False), ("Paid red vans", "yes", True), ("Red owing", "no", True)],
)
def test_a_flag_is_asked_for_by_its_columns_name(task, flag, is_asked):
    table = "van,paid\n" + "red,yes\nred,no\nblue,yes\n" * 20
    query = querying(f"SELECT COUNT(*) FROM 'v.csv' WHERE van = 'red' AND paid = '{flag}'")
    _, out = ask(f"{task} in v.csv?", {"v.csv": table}, query, "Answer: 20", limits=Limits(max_reflections=0))
    assert (out["report"]["status"] == "backed") == is_asked


def test_a_list_of_values_from_the_sample_rows_is_left_out_the_second_time():
    script = [querying(f"{FOR_OSTER} AND van IN ('red', 'blue')"), "Answer: 1130", querying(FOR_OSTER)]
    model, out = ask("Oster Farm's milk in drops.csv?", FILES, *script, "Answer: 1725")
    assert (
        model.may("does not say van IN ('red', 'blue'), so I leave", 2)
        and out["report"]["status"] == "backed"
    )


def test_a_figure_for_each_group_comes_with_the_groups_name():
    query = "SELECT SUM(Milk (L)) FROM 'drops.csv' GROUP BY customer ORDER BY SUM(Milk (L)) DESC LIMIT 1"
    _, out = ask("Who took the most milk in drops.csv?", FILES, querying(query), "Answer: Oster Farm")
    assert out["steps"][1]["observation"].endswith("\nOster Farm | 1725")


@pytest.mark.parametrize(
    ("asked", "quarter"),
    [
        ("Q2", 2),
        ("第三季度", 3),
        ("the first quarter", 1),
        ("Q1 and Q2", 0),
        ("before Q3", 0),
        ("1-3季度", 0),
        ("前三季度", 0),
        ("part Q2-7", 0),
    ],
)
def test_the_thought_begins_with_the_condition_for_a_quarter(asked, quarter):
    model, _ = ask(f"s.csv: {asked}?", {"s.csv": SALES}, *["Answer: No."] * 3)
    assert model.may(f"so quarter(day) = {quarter or ''}", 0) == bool(quarter)


@pytest.mark.parametrize(
    ("note", "status"), [("Top seller: red", "backed"), ("Vans\n\nred 4452", "unbacked")]
)
def test_a_condition_may_come_only_from_a_line_that_bears_on_the_task(note, status):
    script = [querying("SELECT COUNT(*) FROM 'drops.csv' WHERE van = 'red'"), "Answer: 10"]
    task = "How often did the top seller go, by n.txt and drops.csv?"
    _, out = ask(task, {**FILES, "n.txt": note}, *script, limits=Limits(max_reflections=0))
    assert out["report"]["status"] == status


@pytest.mark.parametrize(
    ("task", "selected", "found"),
    [
        ("How many units were sold in s.csv?", "SUM(units) FROM 's.csv'", 60),
        ("The total number of orders in s.csv?", "COUNT(*) FROM 's.csv'", 40),
        ("Open s.csv and count the rows", "COUNT(*) FROM 's.csv'", 40),
        ("How many are available in s.csv?", "COUNT(*) FROM 's.csv' WHERE stocked = 'yes'", 20),
    ],
)
def test_a_word_that_only_resembles_a_column_or_a_value_is_not_held_against_a_query(task, selected, found):
    rows = "7,open,IN,1,5,5,yes\n3,closed,US,2,4,8,no\n" * 20
    files = {"s.csv": f"order_id,status,land,units,unit_price,total,stocked\n{rows}"}
    _, out = ask(task, files, querying(f"SELECT {selected}"), f"Answer: {found}")
    assert out["report"]["status"] == "backed"


def test_a_product_that_an_answer_works_out_from_a_query_goes_to_the_calculator():
    script = [querying(FOR_OSTER), "Answer: 1725 * $0.43 = $741.85", "Answer: $741.75"]
    model, out = ask("What is Oster Farm's milk in drops.csv worth at $0.43?", FILES, *script)
    assert out["steps"][-1]["observation"] == "741.75" and model.saw().endswith("Answer in English.")


def test_a_year_that_a_file_gave_is_no_guess():
    files = {"s.csv": SALES, "audit.txt": "The audit is of March 2021."}
    query = querying("SELECT COUNT(*) FROM 's.csv' WHERE day LIKE '2021-03-%'")
    _, out = ask("Rows of s.csv for audit.txt?", files, query, "Answer: 0")
    assert out["steps"][-1]["observation"].endswith("\n0")


def test_a_denial_that_rests_on_an_unasked_condition_is_sent_back():
    empty = f"{FOR_OSTER} AND van = 'red' AND order < 1"
    script = [querying(empty), "Answer: There is none.", querying(FOR_OSTER), "Answer: 1725"]
    _, out = ask("Oster Farm's milk in drops.csv?", FILES, *script)
    assert "van = 'red'" in out["report"]["reflections"][0]["reason"] and out["report"]["answer"] == "1725"


@pytest.mark.parametrize(
    ("task", "condition", "days"),
    [
        ("April", "day LIKE '2024-04-%'", 30),
        ("April", "day NOT LIKE '%-04-%'", 29),
        ("April", "day LIKE '2021-04-%'", 30),
        ("April 2021", "day LIKE '2021-04-%'", 0),
        ("April last year", "day LIKE '2021-04-%'", 0),
        ("四月", "day BETWEEN '2024-04-01' AND '2024-04-02'", 30),
        ("4月", "day BETWEEN '2024-04-01' AND '2024-04-04'", 30),
        ("February", "day BETWEEN '2024-02-01' AND '2024-02-31'", 29),
        ("1 to 2 April", "day BETWEEN '2024-04-01' AND '2024-04-02'", 2),
        ("1st to 3rd April", "day BETWEEN '2024-04-01' AND '2024-04-03'", 3),
        ("四月前两天", "day BETWEEN '2024-04-01' AND '2024-04-02'", 2),
        ("4月1日到4日", "day BETWEEN '2024-04-01' AND '2024-04-04'", 4),
        ("April 1-4", "day BETWEEN '2024-04-01' AND '2024-04-04'", 4),
        ("the first weekend of April", "day BETWEEN '2024-04-01' AND '2024-04-02'", 2),
        ("April", "day LIKE '2027-04-%'", 30),
        ("April", "year(day) = 2027 AND month(day) = 4", 30),
        ("April 2024", "day = '2024-04-01'", 30),
        ("when the market opened", "day = '2024-04-01'", 1),
        ("February", "day = '2024-02-02'", 29),
        ("the April inspection", "day = '2024-04-09'", 1),
        ("1 April", "day = '2024-04-01'", 1),
        ("December to April", "day BETWEEN '2023-12-01' AND '2024-04-30'", 59),
        ("April's first week", "day BETWEEN '2024-04-01' AND '2024-04-07'", 7),
    ],
)
def test_a_month_is_queried_whole_unless_the_task_gives_days(task, condition, days):
    rows = [f"2024-0{month}-{day:02},1" for month, last in ((2, 29), (4, 30)) for day in range(1, last + 1)]
    query = querying(f"SELECT COUNT(*) FROM 'd.csv' WHERE {condition}")
    _, out = ask(f"d.csv: {task}?", {"d.csv": "\n".join(["day,kg", *rows])}, query, f"Answer: {days}")
    assert out["steps"][-1]["observation"].endswith(f"\n{days}")


def test_a_year_that_heads_a_column_is_no_number():
    table = "shop,2024\n" + "".join(f"Shop number {n},{2024 if n == 3 else 2}\n" for n in range(40))
    query = "SELECT SUM(2024) FROM 'y.csv' WHERE shop <> 'x' AND (2024 <> 2024)"
    _, out = ask("Total in y.csv?", {"y.csv": table}, querying(query), "Answer: 78")
    assert out["steps"][1]["observation"].endswith("\n78")


def test_tables_that_the_task_names_are_stacked_without_their_neighbours():
    files = dict.fromkeys(["d_east.csv", "d_west.csv", "d_north.csv"], DROPS)
    together = "'d_{east.csv,west.csv}'"
    script = [querying(f"SELECT COUNT(*) FROM {together}"), "Answer: 60"]
    model, out = ask("Rows in d_east.csv and d_west.csv?", files, *script)
    assert model.may(together, 0) and together in model.saw(0) and out["report"]["status"] == "backed"


def test_a_value_from_an_earlier_query_may_be_a_condition():
    script = [
        querying("SELECT customer FROM 'drops.csv' WHERE order = 1"),
        querying(FOR_OSTER),
        "Answer: 1725",
    ]
    _, out = ask("All the milk for the customer of order 1, in drops.csv?", FILES, *script)
    assert out["report"]["status"] == "backed"


def test_the_grammar_gives_way_when_the_file_needs_an_option():
    table = "day,kg\n" + "".join(f"0{n % 9 + 1}/01/2024,{n}\n" for n in range(40))
    script = [
        querying("SELECT SUM(kg) FROM 'd.csv' WHERE month(day) = 1"),
        querying("SELECT 1"),
        *["Answer: No."] * 3,
    ]
    model, _ = ask("January in d.csv?", {"d.csv": table}, *script)
    assert (model.may("query ::=", 0), model.may("query ::=", 1)) == (True, False)


def test_the_query_of_a_change_is_left_as_it_is():
    query = "copy (select van from 'drops.csv' order by van) to 'vans.csv'"
    _, out = run("Save the vans of drops.csv", FILES, querying(query), *["Answer: Saved vans.csv."] * 4)
    assert out["steps"][1]["ok"]


def test_a_join_that_was_left_out_is_put_in():
    files = {**FILES, "vans.csv": "van,depot\nred,Hill\nblue,Quay\nwhite,Hill\n"}
    query = "SELECT COUNT(*) FROM 'drops.csv' WHERE depot = 'Hill'"
    _, out = ask("Drops from Hill? See drops.csv and vans.csv", files, querying(query), "Answer: 20")
    assert out["steps"][-1]["observation"].endswith("\n20") and out["report"]["status"] == "backed"


NAMES = st.one_of(
    st.sampled_from(["order", "From", "2024", "金额（含税）", "a-b", "it's", 'say "x"']),
    st.from_regex(r"[a-z量]{1,4}[ /#(.-][a-z量]{1,4}\)?", fullmatch=True),
)


@given(st.lists(NAMES, min_size=2, max_size=2, unique_by=str.lower))
def test_any_bare_column_is_quoted_once_and_a_text_never(names):
    preview = {"thought": QUESTION + PREVIEW, "ok": True, "observation": " | ".join(names)}
    steps = [{**preview, "action": {"tool": "sql", "args": {"query": "SELECT * FROM 't.csv'"}}}]
    first, second = (quoted(name, '"') for name in names)
    query = f"SELECT SUM({names[0]}) FROM 't.csv' WHERE ({names[1]} = {quoted(names[0])})"
    expected = f"SELECT SUM({first}) FROM 't.csv' WHERE ({second} = {quoted(names[0])})"
    assert mended_query(query, steps, "") == mended_query(expected, steps, "") == expected


@pytest.mark.parametrize(
    ("task", "thought", "rows"),
    [
        ("Rows in d_east.csv and d_west.csv?", "I count.", 60),
        ("Rows for every van and customer?", "I need both tables.", 60),
        ("Rows for every van and customer of the east?", "I count.", 30),
    ],
)
def test_an_answer_from_one_of_the_tables_that_were_meant_becomes_a_query_of_all(task, thought, rows):
    files = dict.fromkeys(["d_east.csv", "d_west.csv"], DROPS)
    query = querying("SELECT COUNT(*) FROM 'd_east.csv'")
    _, out = ask(task, files, f"Thought: {thought}\n{query}", "Answer: 30", "Answer: 60")
    assert out["steps"][-1]["observation"].endswith(f"\n{rows}") and out["report"]["answer"] == str(rows)


@pytest.mark.parametrize(
    ("asked", "status"), [("Ode", "backed"), ("member 1", "backed"), ("Ria Voss", "unbacked")]
)
def test_a_key_must_be_of_the_row_that_the_task_names(asked, status):
    names = ["Ann Birk", "Jon Ode", *(f"Guest {letter * 3}" for letter in "abcdefghijklmnop"), "Ria Voss"]
    files = {
        "members.csv": "id,name\n" + "".join(f"M{n:02},{name}\n" for n, name in enumerate(names)),
        "loans.csv": "id,book\n" + "".join(f"M{n % 19:02},B{n}\n" for n in range(57)),
    }
    script = [querying("SELECT COUNT(*) FROM 'loans.csv' WHERE id = 'M01'"), "Answer: 3"]
    task = f"How often did {asked} borrow? See loans.csv and members.csv"
    _, out = ask(task, files, *script, limits=Limits(max_reflections=0))
    assert out["report"]["status"] == status


def test_the_rows_that_are_shown_are_those_that_the_task_names():
    names = [f"{first} {last}" for first in ("Owen", "Ria", "Jon", "Ann") for last in ("Ode", "Voss", "Pell")]
    staff = "staff_id,name\n" + "".join(f"STAFF-{n:06},{name}\n" for n, name in enumerate(names))
    model, _ = ask("Jon Pell in staff.csv?", {"staff.csv": staff}, *["Answer: No."] * 3)
    assert "name\nSTAFF-000008 | Jon Pell\n</observation>" in model.saw(0)


def test_an_amount_is_no_date_and_so_leaves_the_quarter_its_column():
    table = "day,amount\n" + "2024-07-01,1278.84\n" * 20
    model, _ = ask("Q3 in s.csv?", {"s.csv": table}, *["Answer: No."] * 3)
    assert model.may("so quarter(day) = 3", 0)


@pytest.mark.parametrize(("other", "may_join"), [(DROPS, False), (SALES, True)])
def test_tables_with_the_same_columns_are_not_joined(other, may_join):
    model, _ = ask("Rows in a.csv and b.csv?", {"a.csv": DROPS, "b.csv": other}, *["Answer: No."] * 3)
    assert model.may("table joined", 0) == may_join


@pytest.mark.parametrize(
    ("asked", "has_year"), [("Q2 of 2024", True), ("2024年第二季度", True), ("Q2 for order A-2024", False)]
)
def test_a_quarter_is_of_the_year_that_the_task_names(asked, has_year):
    model, _ = ask(f"s.csv: {asked}?", {"s.csv": SALES}, *["Answer: No."] * 3)
    assert model.may("so quarter(day) = 2", 0) and model.may("AND year(day) = 2024", 0) == has_year


def test_a_group_that_no_query_gave_is_sent_back():
    total = "SELECT SUM(Milk (L)) FROM 'drops.csv'"
    script = [querying(total), "Answer: Oster Farm, with 3435", querying(f"{total} GROUP BY customer")]
    model, out = ask("Who took the most milk in drops.csv?", FILES, *script, "Answer: Oster Farm")
    assert model.may("I need GROUP BY customer", 2) and out["report"]["status"] == "backed"


def test_an_answer_may_list_the_groups_that_its_total_covers():
    script = [querying("SELECT COUNT(*) FROM 'drops.csv'"), "Answer: 30, by red, blue and white vans"]
    assert not ask("Rows in drops.csv?", FILES, *script)[1]["report"].get("reflections")
