import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.progress.misses import reads_as_miss
from react_loop.rules.progress.stalls import action_key, marks_of, score_probe, stall_reason, stalled_streaks
from support.ledgers import failed, numbered, read, step, wrote

RED = failed("shell", "pytest", "Exit code 1\n1 failed in 0.31s")


def stalls(*steps, task=""):
    """One character for each step: x for a stall."""
    steps = numbered(*steps)
    return "".join("x" if stall_reason(item, steps[:at], task) else "." for at, item in enumerate(steps))


def key(tool, args):
    return action_key(step(tool, args, "")["action"])


@pytest.mark.parametrize(
    ("tool", "first", "second", "same"),
    [
        ("shell", "ls dir", "ls  ./dir/", True),
        ("shell", "ls -la", "ls -a -l .", True),
        ("shell", "cat 'a.txt'", "cat a.txt", True),
        ("shell", "ls a", "ls b", False),
        ("shell", "cd a && ls", "cd b && ls", False),
        ("shell", "echo a > x", "echo a > y", False),
        ("list_dir", ".", {}, True),
        ("read_file", "a/../b.txt", "./b.txt", True),
        ("read_file", "A.txt", "a.txt", False),
        ("read_file", {"path": "a", "offset": 1}, {"path": "a", "offset": 200}, False),
        ("search", '"Nick Park"', "nick  park?", True),
        ("calculator", "1 + 2", "1+2", True),
    ],
)
def test_actions_that_are_the_same_in_substance(tool, first, second, same):
    assert (key(tool, first) == key(tool, second)) is same


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("[2024-03-05 10:00:01] queue is idle", "[2024-03-06 11:30:59] queue is idle"),
        (
            "idle at 2024-03-05T10:00:01Z, nothing new to do",
            "idle at 2024-03-05T10:00:09Z, nothing new to do",
        ),
        ("idle (checked 10:00:01)", "idle (checked 10:00:02)"),
        ("scanned /tmp/run-a1/out", "scanned /tmp/run-b2/out"),
        ("3 passed in 0.31s", "3 passed in 0.47s"),
        ("busy, request id: a81f", "busy, request id: 77c2"),
        ("<Job at 0x7f3a2c001> idle", "<Job at 0x7f3a2c999> idle"),
        ("\x1b[32midle\x1b[0m", "idle\n"),
    ],
)
def test_noise_is_no_progress(first, second):
    assert stalls(step("status", {"q": 1}, first), step("status", {"q": 1}, second)) == ".x"


@pytest.mark.parametrize("reply", ["shipped", "0", "已发货", "Error: disk {} is full"])
def test_the_same_answer_to_another_question_is_a_new_fact(reply):
    assert stalls(*(step("get_status", {"order": n}, reply.format(n * 7 + 10)) for n in range(6))) == "......"


@pytest.mark.parametrize("item", ["/srv/data/part{}.csv", "0b9e7a52-1c1d-4a5e-9f00-aaaaaaaaaaa{}"])
def test_paging_is_progress_whatever_the_items_look_like(item):
    assert stalls(*(step("next_item", {}, item.format(n)) for n in range(4))) == "...."


def test_a_reworded_search_that_keeps_giving_the_same_page_stalls():
    assert stalls(*(step("search", {"query": q}, "A long page. " * 50) for q in "abcd")) == "..xx"


def test_polling_is_progress_but_not_for_ever():
    assert stalls(*[step("job_status", {"id": 4}, "running")] * 9) == "." * 7 + "xx"
    assert stalls(*[step("shell", "sleep 5; cat build.log", "compiling")] * 53) == "." * 51 + "xx"


def test_an_exact_check_proves_an_absence_but_guessing_ends():
    assert stalls(*(step("grep", {"pattern": f"p{n}"}, "", miss=True) for n in range(12))) == "." * 10 + "xx"
    assert stalls(*(step("search_flights", {"from": "LHR", "to": to}, "[]") for to in "ABC")) == "..."


def test_finding_nothing_of_what_the_user_named_is_an_answer():
    def misses(*queries):
        return stalls(*(step("search", q, "No results") for q in queries), task="Lyon, Bath or Graz town?")

    assert misses("Lyon", "Bath", "Graz") == "x.."
    assert misses("Graz", "Graz town", "Wien") == "xxx"


def test_a_new_error_is_information_and_a_known_one_is_not():
    def errors(*texts):
        return stalls(*(failed("book", {"seat": f"s{n}"}, t.format(f"s{n}")) for n, t in enumerate(texts)))

    assert errors("date is missing", "date is past", "{} is taken", "{} is taken") == "x..x"
    assert stalls(*(step("book", {"seat": n}, "Error: the service is down") for n in range(3))) == ".xx"


def test_reading_again_after_learning_much_is_no_loop():
    first, *others = (read(f"text {name}", name) for name in "abcd")
    assert stalls(*[first, *others] * 3) == "........xxxx"


def test_repeats_and_cycles_stall_unless_they_bring_something():
    a, b = step("get_alpha", {}, "some apples"), step("get_beta", {}, "some pears")
    assert stalls(a, b, a, b) == "..xx"
    assert stalls(step("shell", "find d", "d/a\nd/b"), step("shell", "find ./d", "./d/b\n./d/a")) == ".x"
    assert stalls(step("next_page", {}, "page 1"), step("next_page", {}, "page 2")) == ".."
    assert stalls(*[step("status", {}, "pending", polls=True)] * 3) == "..."


def test_testing_again_after_an_edit_is_progress():
    assert stalls(RED, wrote("a.py", "1"), RED, wrote("a.py", "2"), RED, RED) == ".....x"
    assert stalls(RED, step("shell", "sed -i s/a/b/ a.py", ""), RED) == "..."
    assert stalls(RED, wrote("a.py", "1"), RED, wrote("a.py", "1"), RED) == "...xx"
    assert stalls(RED, read("text"), RED) == "..x"


def test_distinct_writes_are_progress():
    assert stalls(wrote("a", "1"), wrote("b", "1"), wrote("a", "2"), wrote("a", "2")) == "...x"
    assert stalls(*(step("shell", f"mkdir {name}", "") for name in "abc")) == "..."
    assert stalls(*(step("tag", {"id": n}, "ok", effect="side_effect") for n in range(3))) == "..."


@pytest.mark.parametrize(
    "receipt", ["", "null", "true", "{}", "Accepted", "1 row affected", '{"status": "queued"}', "灯已关闭"]
)
@pytest.mark.parametrize("tool", ["archive", "run_job", "take_note"])
def test_a_receipt_for_new_arguments_is_progress(tool, receipt):
    assert stalls(*(step(tool, {"id": n}, receipt, effect="side_effect") for n in (1, 2, 3, 3))) == "...x"


def test_an_empty_search_is_no_receipt():
    assert stalls(*(step("wiki2", {"query": q}, "null", effect="side_effect") for q in "abc")) == "xxx"


def test_any_tool_may_be_the_edit_between_two_runs():
    edits = [step("change_code", {"new": n}, "changed") for n in range(2)]
    for again in (step("run_tests", {}, "1 failed"), step("build", {}, "ok")):
        assert stalls(edits[0], again, edits[1], again, again) == "....x"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("No weather data available for {}", "xxx"),
        ("Unknown city: {}", "xxx"),
        ("Sorry, I don't have any information about {}.", "xxx"),
        ("知识库中没有{}的记录", "xxx"),
        ('{{"q": "{}", "total": 0}}', "xxx"),
        ("No errors in {}", "..."),
        ("{} is not a capital", "..."),
        ("{} has no airport since 1998", "..."),
    ],
)
def test_a_miss_that_names_its_subject(reply, expected):
    assert stalls(*(step("search", q, reply.format(q)) for q in ("Lyon", "Bath", "Graz"))) == expected


@pytest.mark.parametrize(
    "reply",
    ["as of 10:0{} it is idle", "10时05分0{}秒 正常", '{{"n": 3, "elapsed_ms": 1{}}}', "3 files (1{}ms)"],
)
def test_the_same_call_with_another_clock_reading_stalls(reply):
    assert stalls(*(step("status", {}, reply.format(n)) for n in range(2))) == ".x"


def test_a_measurement_or_a_verdict_is_about_what_was_asked():
    for reply in ("response time: {}00 ms", "The train departs at 2024-05-01 1{}:05:00", "false"):
        assert stalls(*(step("lookup", {"q": n}, reply.format(n)) for n in (1, 2, 2))) == "..x"
    assert stalls(*(step("shell", f"pytest t{n}.py", f"1 passed in {n}.0s") for n in (1, 2, 2))) == "..x"


def test_a_tools_own_word_on_a_miss_decides():
    assert stalls(step("find", {}, "Try the archive.", miss=True)) == "x"
    assert stalls(read("No results were promised.", miss=False)) == "."


@pytest.mark.parametrize(
    "text",
    [
        " \n",
        "[]",
        "None",
        '{"query": "x", "results": [], "total": 0}',
        "No results.",
        "No matching documents were found for 'x'.",
        "Sorry, I couldn't find anything about x.",
        "Could not find [x]. Similar: " + "'other', " * 50,
        "Your search returned 0 results",
        "User 7 not found",
        "未找到相关结果",
        "没有找到与“x”相关的内容。",
        "抱歉，暂无数据",
        "共 0 条",
    ],
)
def test_a_miss_is_recognised(text):
    assert reads_as_miss(text)


@pytest.mark.parametrize(
    "text",
    [
        "0",
        "False",
        "No Country for Old Men is a 2007 film.",
        "No errors found.",
        "Found 10 results",
        '{"count": 0}',
        '{"name": "x", "tags": []}',
        "app.py:3: raise KeyError('not found')",
        "The wreck was not found until 1985. " + "More history follows. " * 20,
        "无锡是江苏的城市。",
    ],
)
def test_a_fact_is_not_a_miss(text):
    assert not reads_as_miss(text)


def test_steps_asked_for_together_are_one_round_and_verify_is_none():
    def miss(query, **fields):
        return step("search", query, "No results", **fields)

    def streaks(*steps):
        return [len(streak) for streak in stalled_streaks(numbered(*steps))]

    verify = step("verify", {}, "fine", kind="verify")
    assert streaks(miss("a"), verify, miss("b"), miss("c", round=3), miss("d", round=3)) == [3]
    assert streaks(miss("a"), miss("b"), miss("c", round=3), read("news", round=3), miss("e")) == [2, 1]


def test_probes_are_scored_on_what_is_new_and_relevant():
    earlier = numbered(read("old line\nanother line"))

    def score(probe):
        return score_probe(probe, earlier, "What is the database port?")

    assert score(read("database port: 5432", "a")) > score(read("a poem about autumn leaves", "b")) > 0
    assert score(read("old line", "c")) == score(RED) == score(step("search", "port", "No results")) == 0


@given(
    st.text(), st.dictionaries(st.text(max_size=8), st.one_of(st.text(), st.integers(), st.lists(st.none())))
)
def test_stored_marks_are_small_and_any_exact_repeat_stalls(observation, args):
    item = step("shell", args, observation, n=1)
    stored = json.dumps(marks_of(item))
    assert len(stored) < 100
    assert (
        stall_reason(item, [item]) == stall_reason(item, [{**item, "marks": json.loads(stored)}]) is not None
    )
