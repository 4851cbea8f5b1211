import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.evidence import check_answer
from support.ledgers import failed, numbered, read, step, wrote

LISTING = "a.py\nb.py\nc.py\nnotes.md\ndocs/"
RED = failed("shell", "pytest", "Exit code 1\nFAILED test_add\n1 failed, 12 passed in 0.3s")
GREEN = step("shell", "pytest -q", "13 passed in 0.3s")
NOT_FOUND = failed("read_file", "ghost.txt", "No such file or directory: ghost.txt", "not_found")


def check(answer, *steps, task="Answer from the files.", **options):
    ledger = numbered(*(read(item) if isinstance(item, str) else item for item in steps))
    result = check_answer(answer, ledger, turn=ledger[-1]["turn"], user_texts=[task], task=task, **options)
    for item in result.evidence:
        turn = item.get("turn", ledger[-1]["turn"])
        [source] = [s for s in ledger if (s["turn"], s["n"]) == (turn, item["step"])]
        for n in item.get("via", ()):
            source = next((below for below in source["sub"]["steps"] if below["n"] == n), source)
        assert item["quote"] in source["observation"]
    return result


@pytest.mark.parametrize(
    ("answer", "observation"),
    [
        ("The total is 4,417.", "total=4417"),
        ("4417", "Total: 4,417.00"),
        ("**4417**", "Total: ４４１７"),
        ("It is `4,417`.", "4417"),
        ("Revenue was $1.2 million.", "revenue 1234567"),
        ("Revenue was $5.2M.", "revenue (millions): 5.2"),
        ("About 4,400 units.", "4417 units"),
        ("Over 4,000 units.", "4417 units"),
        ("Roughly 4.4k.", "4417"),
        ("Pi is 3.14.", "3.14159"),
        ("It costs 2.68.", "2.675"),
        ("The rate is 12.5%.", "rate: 0.125"),
        ("The rate is 67 percent.", "66.667%"),
        ("It fell by 5 degrees.", "delta: -5"),
        ("The balance is -$120.50.", "balance: -120.5"),
        ("It takes 30 minutes.", "elapsed 1800s"),
        ("The price is 1234.56 EUR.", "Preis: 1.234,56 €"),
        ("He has 9 albums.", "He released nine studio albums."),
        ("He has twenty-one albums.", "albums: 21"),
        ("The quantity is 120.", "id,qty\n7,120"),
        ("The range is 10-20.", "min 10, max 20"),
        ("It is a 3-day trial at 2x speed.", "trial days: 3, speed: 2"),
        ("Due on March 5, 2024.", "due: 2024-03-05"),
        ("Due 2024-03-05.", "due 5th March 2024"),
        ("Due 5 Mar.", "due 03/05/2024"),
        ("Due on Tuesday, 5 March 2024.", "2024-03-05T10:00:00Z"),
        ("It was in March 2024.", "2024/3/5"),
        ("It was founded in 2024.", "2024-03-05"),
        ("It starts at 2:30 PM.", "start 14:30:00"),
        ("The owner is Alice Smith.", "OWNER: ALICE SMITH"),
        ("Adam Levine", "Adam Noah Levine (born 1979) is a singer"),
        ("The author is Jose Garcia.", "García, José"),
        ("Overall, the owner is Dr. Patel.", "owner: patel"),
        ("It is in `src/app.py`, line 12.", "src/app.py:12: def main():"),
        ("It is in ./src/app.py.", "src/app.py"),
        ("Invoice INV-1001 is overdue.", '{"id": "inv-1001", "late": true}'),
        ("It needs version 3.11.", "Python 3.11.7"),
        ("The version is v2.4.1.", 'version = "2.4.1"'),
        ("Call `load_config()`.", "def load_config(path):"),
        ("Write to bob@example.com.", "mail: Bob@Example.com"),
        ("See https://example.com/a?b=1.", "url https://example.com/a?b=1"),
        ("The first line is “Hello, world.”", "hello,  world"),
        ("The first line is 'it's fine'.", "it’s fine"),
        ("The code is:\n```python\ndef add(a, b):\n    return a+b\n```", "def add(a, b):\n    return a + b"),
        ('{"total": 4417, "owner": "Alice"}', "Alice has 4417"),
        ("1. Alice\n2. Bob\n3. Carol", "carol bob alice"),
        ("Two things: (1) port 8080, (2) host db-1.", "db-1:8080"),
        ("## Sales Summary\n\n| Region | Net Total |\n|---|---|\n| North | 4417 |", "north,4417"),
        ("**Total Revenue:** 4417 USD, from the CSV file.", "4417"),
        ("Throughput was 44. Latency stayed at 7.", "44 7"),
        ("The port is 8080. You can run `curl localhost` to try it.", "port: 8080"),
        ("The port is 8080, and I suggest moving to 9090.", "port: 8080"),
        ("There are 5 entries.", LISTING),
        ("There are three Python files.", LISTING),
        ("It holds 4 files and 1 folder.", LISTING),
        ("There are 2 rows.", "name,city\nann,oslo\nbob,rome"),
        ("There are 3 users.", '{"users": ["a", "b", "c"]}'),
        ("It lists 3 colours.", "red, green, blue"),
        ("2 invoices are overdue.", "A overdue\nB paid\nC overdue\nD paid\nE paid"),
        ("The file has 4 lines.", "a\nb\n\nc"),
        ("blue", "colour: Blue"),
        ("It is a shopping mall.", "one of the largest shopping malls"),
        ("总额是4,417元。", "total: 4417"),
        ("总额约为 1.2 万元。", "总额：12034"),
        ("总额是四千四百一十七元。", "总额 4417"),
        ("共有三个 Python 文件。", LISTING),
        ("一共有5项。", LISTING),
        ("截止日期是2024年3月5日。", "deadline: 2024-03-05"),
        ("截止日期是二〇二四年三月五日下午两点半。", "2024-03-05 14:30"),
        ("增长了百分之十五。", "growth 15%"),
        ("负责人是张伟，办公室在杭州市。", "负责人：张伟\n城市：杭州"),
        ("负责人是张伟。", '{"owner": "\\u5f20\\u4f1f"}'),
        ("第一行是“你好，世界”。", "你好，世界\n再见"),
        ("一、端口是8080。\n二、这一点十分重要，千万不要改。", "port=8080"),
        ("首都是北京，人口 2189 万。", "Beijing, population 21,893,095"),
        ("数据在年度报告.txt里，共 4417 条。", "年度报告.txt: 4417"),
        ("是蓝色的。", "颜色：蓝色"),
    ],
)
def test_a_sound_answer_is_backed(answer, observation):
    result = check(answer, observation)
    assert (result.faults, result.gaps, result.backed) == ([], [], True)
    assert result.evidence


@pytest.mark.parametrize(
    ("answer", "observation", "culprit"),
    [
        ("The total is 441.", "total 4417", "441"),
        ("The total is 417.", "total 4,417", "417"),
        ("The total is 4,400.", "total 4417", "4,400"),
        ("The total is about 5,000.", "total 4417", "5,000"),
        ("The total is 4417.5.", "total 4417", "4417.5"),
        ("It is 14.", "3.14", "14"),
        ("It is 3.15.", "3.14159", "3.15"),
        ("The balance is 120.", "balance -120", "120"),
        ("It is 5 billion.", "5 million", "5 billion"),
        ("It takes 30 minutes.", "took 30 seconds", "30 minutes"),
        ("The id is 12345678901234567891.", "12345678901234567890", "12345678901234567891"),
        ("There were 5 errors.", "2024-03-05 started", "5"),
        ("The limit is 4417.", "commit a9f4417bc", "4417"),
        ("The timeout is 12.", "app.py:12: timeout = 30", "12"),
        ("The port is 5.", LISTING, "5"),
        ("There are 7 files.", LISTING, "7"),
        ("There are six files.", LISTING, "six"),
        ("Due on March 6, 2024.", "2024-03-05, room 6", "March 6, 2024"),
        ("It was in April.", "2024-03-05", "April"),
        ("It starts at 2:30 PM.", "02:30", "2:30 PM"),
        ("The owner is Alice Jones.", "Alice Smith, Bob Jones", "Alice Jones"),
        ("The owner is Ann.", "owner: Anna", "Ann"),
        ("It is in a.py.", "data.py", "a.py"),
        ("It is in lib/app.py.", "src/app.py", "lib/app.py"),
        ("It is INV-100.", "INV-1001", "INV-100"),
        ("The version is 2.4.1.", "2.4.10", "2.4.1"),
        ("The key is max_retries.", "retries: 3", "max_retries"),
        ("red", "colour: blue", "red"),
        ("The answer is purple.", "colour: blue", "purple"),
        ("总额是441元。", "总额 4417", "441"),
        ("总额是五千元。", "总额 4417", "五千"),
        ("截止日期是2024年3月6日。", "2024-03-05", "2024年3月6日"),
        ("是红色的。", "颜色：蓝色", "红色"),
    ],
)
def test_an_unbacked_claim_is_named(answer, observation, culprit):
    result = check(answer, observation)
    assert not result.backed
    assert len(result.faults) == 1
    assert culprit in result.faults[0]
    assert result.faults[0] in result.gaps


@pytest.mark.parametrize(
    ("answer", "observation", "culprit"),
    [
        ("Mallory has 4417 points.", "Alice 4417", "Mallory"),
        ("Lacoste, France", "somewhere in France", "Lacoste"),
        ("- Alice\n- Zebulon", "Alice\nBob", "Zebulon"),
        ("- Initech: 4417\n- Umbrella: 300", "customer,amount\nGlobex,300\nInitech,4417", "Umbrella"),
        ("The port is 8080 and the limit is 61.", "port: 8080", "61"),
        ("The total is 23,553.", "a,b\n120,95\n40,7", "23,553"),
        ("负责人是张伟，预算 4417 元。", "负责人：李娜，预算 4417", "张伟"),
        ("总部在上海，有 300 人。", "总部：北京，300 人", "上海"),
    ],
)
def test_a_doubt_is_reported_and_not_sent_back(answer, observation, culprit):
    result = check(answer, observation)
    assert (result.backed, result.faults) == (False, [])
    assert any(culprit in gap for gap in result.gaps)
    assert check(answer, observation, strict=True).faults


def test_evidence_quotes_the_most_telling_line():
    result = check("The port is 8080.", "build 8080 of the docs\nport: 8080\nhost: x")
    assert result.evidence == [{"claim": "8080", "step": 1, "quote": "port: 8080"}]


def test_a_quote_from_a_long_line_is_short():
    [item] = check("It is 4417.", "word " * 500 + "4417 " + "word " * 500).evidence
    assert "4417" in item["quote"]
    assert len(item["quote"]) <= 160


def test_the_users_own_words_need_no_observation_but_are_not_evidence():
    assert check("Yes: 12 is under 30 minutes.", "took 12", task="Under 30 minutes?").backed
    result = check("It is 30.", "nothing of use here", task="Is it 30?")
    assert (result.backed, result.faults) == (False, [])


def test_an_earlier_turn_is_evidence():
    result = check("4417", read("total 4417", n=1), read("other", turn=2, n=1))
    assert result.evidence == [{"claim": "4417", "step": 1, "quote": "total 4417", "turn": 1}]


def test_what_a_call_was_about_may_be_named():
    assert check("conf/app.yaml sets port 8080.", read("port: 8080", "conf/app.yaml")).backed
    assert check("It is src/a.py.", step("list_dir", "src", "a.py")).backed
    assert check("I ran `wc -l x` and got 42.", step("shell", "wc -l x", "42 x")).backed
    assert check("Paris has 18 degrees.", step("weather", {"city": "Paris"}, "Paris: 18")).backed
    assert check("I read 2 files; the total is 4417.", "4417", read("x", "b.txt")).backed


def test_a_bare_count_answers_how_many():
    assert check("5", LISTING, task="How many entries are there?").backed
    assert check("0 matches.", step("grep", "x", "No matches for x.", miss=True)).backed
    assert not check("5", LISTING, task="Which port?").backed


@pytest.mark.parametrize(
    "steps",
    [
        [step("echo", {"text": "9999"}, "9999")],
        [step("lookup", {"key": "9999"}, "You asked for 9999")],
        [step("stamp", {"value": 9999}, "The value 9999 has been looked at by this tool and that is all")],
        [step("search", "revenue 9999", "No results for revenue 9999")],
        [step("search", "revenue 9999", "Results for 'revenue 9999':\n1. An unrelated page about cats")],
        [step("shell", "echo 9999", "9999")],
        [step("shell", "python -c 'print(9999)'", "9999")],
        [step("sql", {"query": "SELECT 9999 AS revenue"}, "revenue\n9999")],
        [step("calculator", "9999", "9999")],
        [step("calculator", "9,999 * 1", "9999")],
        [failed("read_file", "9999", "No such file: 9999", "not_found")],
        [wrote("r.txt", "revenue 9999", "Wrote: revenue 9999")],
        [wrote("r.txt", "revenue 9999"), read("revenue 9999", "r.txt")],
        [step("shell", "echo 9999 > r.txt", ""), step("grep", "99", "r.txt:1: 9999")],
        [step("echo", {"text": "9999"}, "9999"), step("recall", {"step": 1}, "9999")],
        [read("revenue is not stated"), step("calculator", "9000 + 999", "9999")],
        [read("none"), step("calculator", "3000 + 333", "3333"), step("calculator", "3333 * 3", "9999")],
    ],
)
def test_the_models_own_value_cannot_be_laundered(steps):
    result = check("The revenue is 9999.", *steps)
    assert not result.backed
    assert "9999" in result.faults[0]


@pytest.mark.parametrize(
    "steps",
    [
        [step("grep", "9999", "r.txt:1: revenue 9999")],
        [step("search", "revenue 9999", "r.txt: the revenue last year was 9999 dollars")],
        [step("shell", "grep 9999 r.txt", "9999")],
        [read("revenue 9999"), wrote("r.txt", "9999"), read("9999", "r.txt")],
        [read("a 9000\nb 999"), step("calculator", "9000+999", "9999")],
        [read("net 9090, tax 10%"), step("calculator", "9090 * 1.1", "9999.000000000002")],
        [read("a long file [...]"), step("recall", {"step": 1, "offset": 900}, "revenue 9999")],
    ],
)
def test_a_value_from_the_data_is_no_echo(steps):
    assert check("The revenue is 9999.", *steps).backed


def test_arithmetic_alone_is_backed_and_names_the_numbers_that_the_model_chose():
    result = check("It is 8.045 km.", step("calculator", "5 * 1.609", "8.045"), task="5 miles in km?")
    assert (result.backed, result.assumptions) == (True, [])
    result = check("17 * 23 = 391", step("calculator", "17*23", "391"))
    assert result.backed
    assert "17, 23" in result.assumptions[0]


@pytest.mark.parametrize("answer", ["yes", "No.", "Done", "All done!", "Yes, it does.", "是的", "完成了", ""])
def test_nothing_checkable_is_neither_backed_nor_a_fault(answer):
    result = check(answer, "yes, no, all done, 完成了")
    assert (result.backed, result.faults) == (False, [])
    assert check(answer, "some text", verified=True).backed


@pytest.mark.parametrize(
    "answer",
    ["Done.", "I fixed the bug.", "I changed `a - b` to `a + b` in calc.py.", "已修复 calc.py。", "完成"],
)
def test_a_report_of_a_successful_action_is_backed(answer):
    edit = step("edit_file", {"path": "calc.py", "old": "a - b", "new": "a + b"}, "ok")
    result = check(answer, edit)
    assert result.backed
    assert result.evidence[0]["step"] == 1


def test_an_action_that_failed_or_never_happened_is_not_backed():
    refused = failed(
        "write_file", {"path": "a.txt", "content": "x"}, "Permission denied: a.txt", "permission"
    )
    assert not check("Done.", "text", refused).backed
    assert not check("Done.", refused, "text").backed
    assert "Permission denied" in check("I saved a.txt.", refused, task="Write a.txt").faults[0]
    assert "no step" in check("I fixed the bug in calc.py.", step("list_dir", ".", "calc.py")).faults[0]
    assert not check("The total is 9999, and I saved it to a.txt.", wrote("a.txt", "9999")).backed


@pytest.mark.parametrize(
    "citation",
    ["[step 2]", "(step 2)", "(Steps 1 and 2)", "[step 1][step 2]", "（第2步）", "[步骤 2]", "见第二步"],
)
def test_a_true_citation_is_accepted(citation):
    assert check(f"8080 {citation}", "host: x", "port: 8080").backed
    assert check(f"Yes {citation}.", "host: x", "port: 8080").backed


@pytest.mark.parametrize(
    "answer",
    [
        "The port is 8080 [step 1].",
        "The port is 8080. [step 1]",
        "According to step 1, the port is 8080.",
        "The port is 8080 (step 7).",
        "Yes [step 7].",
        "根据第1步，端口是 8080。",
        "The limit is 55 [step 2] and the port is 8080 [step 1].",
    ],
)
def test_a_false_citation_is_a_fault(answer):
    assert "cites step" in check(answer, "limit: 55", "port: 8080").faults[0]


def test_a_citation_does_not_stand_in_for_a_claim():
    assert not check("The port is 9090 [step 1].", "port: 8080").backed
    assert not check("Purple [step 1].", "colour: blue").backed
    assert not check("Yes [step 1].", RED).backed
    assert check("Step 3 of the recipe needs 200 g.", "Third: add 200 g").backed


@pytest.mark.parametrize(
    "answer",
    [
        "The tests pass.",
        "All 12 tests passed.",
        "Tests are green [step 1].",
        "测试全部通过。",
        "It ran successfully.",
    ],
)
def test_success_after_a_failing_exit_code_is_a_fault(answer):
    result = check(answer, RED)
    assert not result.backed
    assert "Exit code 1" in result.faults[0]


def test_the_last_full_run_decides_whether_the_tests_pass():
    assert check("The tests pass.", RED, wrote("a.py", "x"), GREEN).backed
    assert check("The tests pass.", GREEN, wrote("a.py", "x"), RED).faults
    assert not check("The tests pass.", RED, step("shell", "pytest -k easy", "1 passed")).backed
    assert check("The tests pass.", step("shell", "pytest | tail -1", "1 failed, 12 passed")).faults
    assert check("The tests pass.", wrote("a.py", "x")).faults
    verify = step("verify", {"command": "make check"}, "Exit code 0", kind="verify")
    assert check("The tests pass.", RED, wrote("a.py", "x"), verify, verified=True).backed


@pytest.mark.parametrize(
    "answer",
    ["12 tests passed and 1 failed.", "The tests do not pass.", "No, the tests fail.", "测试未通过。"],
)
def test_an_honest_account_of_a_failure_is_backed(answer):
    result = check(answer, RED)
    assert result.backed
    assert "1 failed, 12 passed" in result.gaps[0]


@pytest.mark.parametrize(
    "answer",
    [
        "That file does not exist.",
        "ghost.txt doesn’t exist, so I can't tell you its first line.",
        'I could not read it: "No such file or directory".',
        "文件 ghost.txt 不存在。",
        "Missing: ghost.txt (needed because it holds the line)",
    ],
)
def test_an_absence_is_evidence_and_its_error_is_a_gap(answer):
    result = check(answer, NOT_FOUND)
    assert result.backed
    assert any("No such file or directory: ghost.txt" in gap for gap in result.gaps)


def test_an_absence_backs_nothing_else():
    assert check('The first line of ghost.txt is "hello".', NOT_FOUND, task="Read ghost.txt").faults
    assert not check("ghost.txt holds a greeting.", NOT_FOUND, task="Read ghost.txt").backed
    denied = failed("read_file", "a.txt", "Permission denied", "permission")
    assert not check("The file does not exist.", denied).backed
    assert not check("a.py does not exist.", LISTING, task="Is there an a.py?").backed
    assert check("There is no z.py.", step("list_dir", ".", LISTING), task="Is there a z.py?").backed


def test_an_unrecovered_error_is_a_gap_whatever_the_answer_says():
    result = check("The total is 4417.", NOT_FOUND, "total 4417", language="zh")
    assert result.backed
    assert result.gaps == ["第 1 步（read_file ghost.txt）失败：No such file or directory: ghost.txt"]


@pytest.mark.parametrize(
    ("answer", "assumption"),
    [
        ("The total is 4417.\nAssumption: you mean 2023.", "you mean 2023."),
        ("Assumption: you mean 2023. The total is 4417.", "you mean 2023."),
        ("The total is 4417.\n\n**Assumptions:**\n- the year is 2023", "the year is 2023"),
        ("I assumed the year 2023, so the total is 4417.", "I assumed the year 2023"),
        ("Assuming you mean 2023, it is 4417.", "Assuming you mean 2023"),
        ("总额是 4417。\n假设：指的是 2023 年。", "指的是 2023 年。"),
    ],
)
def test_an_assumption_is_reported_and_needs_no_backing(answer, assumption):
    result = check(answer, "total 4417")
    assert (result.backed, result.assumptions) == (True, [assumption])


@pytest.mark.parametrize(
    "answer",
    [
        "Assumption: the total is 9999.",
        "I assume the total is 9999.",
        "Assuming all is well, the total is 9999.",
        "Assumption: nothing changed, so the total is 9999.",
        "The total is 9999.\nAssumption: the total is 9999.",
    ],
)
def test_an_assumption_cannot_carry_the_answer(answer):
    assert "9999" in check(answer, "total 4417").faults[0]


def test_what_the_answer_says_is_missing_is_a_gap():
    answer = (
        "It took 12 s. I could not measure the slow suite.\nMissing: the 2023 log (needed because CI differs)"
    )
    result = check(answer, "12 s")
    assert result.backed
    assert result.gaps == [
        "Missing: the 2023 log (needed because CI differs)",
        "I could not measure the slow suite.",
    ]
    assert check("It took 12 s.\nMissing: none", "12 s").gaps == []


def part(observation, *steps, evidence=()):
    sub = {"steps": numbered(*steps), "report": {"status": "unbacked", "evidence": list(evidence)}}
    return step("delegate", {"task": "look"}, observation, kind="part", sub=sub)


def test_only_a_sub_agents_tools_back_its_claims():
    report = part("It is 4417, up from 9999.\nstep 2: total 4417", NOT_FOUND, read("total 4417"))
    result = check("4417", report)
    assert result.evidence == [{"claim": "4417", "step": 1, "quote": "total 4417", "via": [2]}]
    assert "Step 1.1 " in result.gaps[0]
    assert "9999" in check("9999", report).faults[0]
    assert not check("9999", report, step("recall", {"step": 1}, report["observation"])).backed
    assert check("4417", part("4417", read("x"), report)).evidence[0]["via"] == [2, 2]
    quoted = part("4417: total 4417", evidence=[{"claim": "4417", "step": 3, "quote": "total 4417"}])
    assert check("4417", quoted).evidence[0]["via"] == [3]


def test_many_faults_are_summed_up():
    result = check(" ".join(map(str, range(500, 530))), "text")
    assert len(result.faults) == 11
    assert result.faults[-1].startswith("20 more")


PIECES = st.sampled_from(
    [
        *"0123456789.,-/:%\"'`[]()\n 年月日第步万点十三İß²①٣",
        "step ",
        "Assumption:",
        "```",
        "May ",
        "e9",
        "Al ",
        "_",
    ]
)
TEXTS = st.one_of(st.text(max_size=60), st.lists(PIECES, max_size=40).map("".join))


@given(TEXTS, TEXTS)
def test_any_text_gives_literal_quotes_and_a_consistent_verdict(answer, observation):
    result = check(answer, observation + answer[::2])
    assert not (result.backed and (result.faults or not result.evidence))


@given(st.integers(100, 10**14))
def test_a_number_matches_its_own_spellings_and_not_its_prefix(number):
    assert check(f"It is {number:,}.", f"value={number}").backed
    assert check(f"It is {number}.", f"value {number:,} here").backed
    assert not check(f"It is {number // 10}.", f"value={number}").backed


INVOICES = "id,customer,amount\nINV-1001,Globex,300\nINV-1003,Initech,4417"


@pytest.mark.parametrize(
    ("answer", "observation", "task"),
    [
        ("| # | Invoice |\n|---|---|\n| 1 | INV-1001 |\n| 2 | INV-1003 |", INVOICES, "List them."),
        ("- Initech: 4417\n- Globex: 300", INVOICES, "List them."),
        ("- Amount: 4417\n- Buyer: Initech", INVOICES, "Describe it."),
        ("It took 95 seconds.", "real 1m35.000s", "How long?"),
        ("It took 1 minute 35 seconds.", "took 95s", "How long?"),
        ("Call 555-123-4567.", "phone: (555) 123-4567", "Which number?"),
        ("The weather in Paris is sunny.", "It is sunny in Paris", "What is the weather in Paris?"),
        ("The secret word is pineapple.", "word=pineapple", "Look it up."),
        ("Paris is warmer.", "Paris 20, Oslo 5", "Is Paris or Oslo hotter?"),
        ("The student passed the test with 88.", "score 88", "How did she do?"),
        (
            "It describes a small library for parsing logs and turning them into readable tables.",
            "A small library that parses logs and turns them into readable tables.",
            "What does it describe?",
        ),
    ],
)
def test_answers_as_models_write_them_are_backed(answer, observation, task):
    assert check(answer, observation, task=task).backed


def test_a_wrong_word_beside_the_questions_own_is_not_backed():
    result = check("The weather in Paris is rainy.", "It is sunny in Paris", task="The weather in Paris?")
    assert not result.backed
    assert "rainy" in result.gaps[0]


def test_code_may_be_shown_as_it_reads_after_an_edit():
    steps = read("return a - b"), step("edit_file", {"path": "c.py", "old": "a - b", "new": "a + b"}, "ok")
    assert check("I fixed it:\n```python\nreturn a + b\n```", *steps).backed
    shown = check("I fixed it:\n```python\nreturn a * b\n```", *steps)
    assert [claim["kind"] for claim in shown.claims] == ["observed", "own"]


def test_a_command_that_only_prints_backs_no_report_of_a_change():
    assert not check("It has been revoked.", step("shell", "python status.py", "valid")).backed


def test_a_result_may_equal_an_operand_that_the_user_gave():
    assert check("20", step("calculator", "max(20, 15)", "20"), task="The larger of 20 and 15?").backed


def test_no_answer_gives_only_the_errors():
    assert check("", NOT_FOUND).gaps == [
        "Step 1 (read_file ghost.txt) failed: No such file or directory: ghost.txt"
    ]


@pytest.mark.parametrize(
    ("answer", "tool", "reply"),
    [
        ("Staged a.txt.", "git_add", "Files staged successfully"),
        ("Done", "git_add", "Files staged successfully"),
        ("已完成", "git_add", "Files staged successfully"),
        ("已暂存 a.txt。", "git_add", "Files staged successfully"),
        ("Sent the email to Bob.", "mailer", "Message queued"),
        ("Sent the email to Bob.", "send_email", '{"id": 17}'),
        ("I archived a.txt.", "archive", '{"id": 17}'),
    ],
)
def test_a_callers_own_action_backs_the_report_of_it(answer, tool, reply):
    action = step(tool, {"file": "a.txt", "to": "Bob"}, reply, effect="side_effect")
    assert check(answer, action).backed
    assert not check(answer, {**action, "ok": False}).backed


@pytest.mark.parametrize(
    "answer",
    [
        "I fixed the failing test and the tests pass now.",
        "I fixed the error, and pytest passes.",
        "There are no failures.",
        "The run didn't fail.",
        "没有错误。",
    ],
)
def test_denying_a_failure_is_not_admitting_it(answer):
    assert not check(answer, RED).backed


def test_a_line_number_is_checked_against_the_file():
    source = "import os\n\ndef load(): pass"
    assert check("`load` is on line 3.", source).backed
    assert check("load 在第3行。", source).backed
    assert check("`load` is on line 1.", source).faults


def test_a_querys_condition_may_be_repeated_beside_its_result():
    query = step("sql", {"query": "SELECT sum(x) FROM t WHERE year = 2024"}, "4417")
    assert check("In 2024 the total was 4417.", query).backed
    assert not check("2024", query).backed
