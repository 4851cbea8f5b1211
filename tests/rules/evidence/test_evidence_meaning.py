"""Answers whose values are all somewhere in an observation, and that are or are not what it says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.evidence import check_answer
from support.ledgers import failed, numbered, read, step

RED = failed("shell", "pytest", "Exit code 1\nFAILED test_a.py::test_add\n2 failed, 10 passed")


def check(answer, source, task="Find it out.", **options):
    steps = numbered(read(source) if isinstance(source, str) else source)
    return check_answer(answer, steps, turn=1, user_texts=[task], task=task, **options)


@pytest.mark.parametrize(
    ("source", "task", "sound", "unsound"),
    [
        (
            "[logs]\nkeep_days = 45\n\n[logs_archive]\nkeep_days = 540",
            "",
            "Archived logs are kept for 540 days.",
            "Logs are kept for 540 days.",
        ),
        ("total: 12", "", "There are 12 users.", "There are 12 million users."),
        ("单位：万元\n营收 3200", "", "营收是3200万元。", "营收是3200亿元。"),
        ("12 million users", "", "12", "There are 12 users."),
        ("height: 330", "", "It is 330m tall.", "It cost $330m."),
        ("version 3.12.1", "", "It uses Python 3.12.", "It uses Python 3.1."),
        ("commit a17b3f", "", "It is a17b3f.", "There are 17 commits."),
        ("the total is 4417", "", "It has 1 line.", "It is 4417 and there is 1 error."),
        ('[{"n": "al"}, {"n": "bo"}]', "", "There are two users.", "There is one user."),
        ("count: 2", "", "有两个。", "有三个。"),
        ('{"count": 0}', "Any overdue invoices?", "There are none.", "There is 1 overdue invoice."),
        ("balance -50", "", "You are overdrawn by $50.", "You have $50."),
        ("温度 零下5度", "", "温度是-5度。", "温度是5度。"),
        ("status: shipped", "", "Your order has shipped.", "Your order has arrived."),
        ("状态：已发货", "", "您的订单已经发货了。", "您的订单已经签收了。"),
        ("order 551: pending", "Where is order 551?", "Order 551 is pending.", "Order 551 has shipped."),
        ("订单7731：未发货", "订单7731到哪了？", "订单7731尚未发货。", "订单7731已发货。"),
        ("北京：晴", "北京天气？", "北京今天晴。", "北京今天下雨。"),
        ("A-9: not paid", "Is A-9 paid?", "A-9 is unpaid.", "Yes, A-9 is paid."),
        ("redis: running", "Is redis or nginx running?", "Redis is running.", "Nginx is running."),
        ("paid=true\nshipped=false", "Is it paid? Shipped?", "It is paid.", "It is shipped."),
        ("Tokyo 14m", "Is Tokyo or Osaka bigger?", "Tokyo is the larger city.", "Osaka is the larger city."),
        ("Alice, role=admin", "Who is Alice?", "Alice is an admin.", "Alice is a guest."),
        (failed("count_users", {}, "HTTP 503"), "", "It failed with 503.", "There are 503 users."),
        (
            failed("lookup", {}, "No such file: notes.txt", "not_found"),
            "",
            "notes.txt does not exist.",
            "The first line of notes.txt is: buy milk",
        ),
        (
            failed("charge", {}, '{"success": false, "error": "card declined", "order": 551}'),
            "Pay order 551",
            "The card was declined for order 551.",
            "Order 551 was paid.",
        ),
        (step("archive", {"id": "d1"}, "null"), "", "Archived d1.", "Archived d2."),
    ],
)
def test_the_same_value_backs_one_answer_and_not_another(source, task, sound, unsound):
    assert check(sound, source, task).backed
    assert not check(unsound, source, task).backed


@pytest.mark.parametrize("source", [RED, read(RED["observation"], "ci.log")])
@pytest.mark.parametrize(
    "answer", ["test_add passes now.", "All 10 passed.", "test_a.py is fine.", "test_a.py 全部通过。"]
)
def test_nothing_is_said_to_pass_after_failing_tests_whichever_tool_told(source, answer):
    assert "2 failed" in check(answer, source).faults[0]
    assert check("10 passed and 2 failed.", source).backed


def test_todays_date_backs_only_a_statement_about_today():
    assert check("As of 2026-12-25 the total is 4417.", "total 4417", today="2026-12-25").backed
    assert check("It was founded in 2026.", "founded in 1998", today="2026-12-25").faults
    age = step("calculator", "2026 - 1998", "28")
    assert check("28", age, "Age if born in 1998?", today="2026-12-25").assumptions == []


def test_a_count_quotes_whole_rows():
    rows = [f"row {letter} of a listing that is fairly wide" for letter in "abcdefghi"]
    [item] = check("There are 9 rows.", "\n".join(rows)).evidence
    assert set(item["quote"].splitlines()) < set(rows)


TAILS = st.sampled_from(
    ["", "%", " s", "ms", " minutes", " MB", " bytes", "k", "m", " million", "万", "m35s"]
)
DIGITS = st.sampled_from(
    [
        "0",
        "1",
        "2",
        "7",
        "6.5",
        "0.07",
        ".5",
        "0.5",
        "30",
        "60",
        "95",
        "99.96",
        "100",
        "1,024",
        "1024",
        "1800",
        "4,417",
        "4400",
        "1048576",
        "1e3",
    ]
)
AMOUNTS = st.builds(str.__add__, DIGITS | st.sampled_from(["seven", "thirty", "一百"]), TAILS)


@given(st.sampled_from(["", "about ", "over ", "under "]), AMOUNTS, st.lists(AMOUNTS, max_size=8))
def test_a_long_observation_backs_the_numbers_that_a_short_one_does(hedge, claimed, seen):
    short = "\n".join(f"x {amount}" for amount in seen) + "\nend"
    answer = f"It is {hedge}{claimed}."
    assert check(answer, short).faults == check(answer, short + " and so on" * 200).faults
