"""Whole jobs: a scripted model, and real tools on real files."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from react_loop.tools import builtin_tools
from react_loop.tools.undo import undo
from support.agents import call, run, text_of, tools_used
from support.calls import needs_sandbox
from support.files import Folder, docx, pdf, xlsx

RUN_TESTS = "python3 -m unittest -q"
MERGE = "copy (select * from 'exports/*.csv' order by day) to 'merged.csv'"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "work")


def work(folder, task, script, *, yes=True, **options):
    return run(script, builtin_tools(folder.root, yes=yes), task, **options)


def unit_test(body, imports=""):
    return (
        f"import unittest\n{imports}\n\nclass Test(unittest.TestCase):\n    def test(self):\n        {body}\n"
    )


@needs_sandbox
def test_fixing_a_failing_test_under_verify(folder, home):
    buggy = b"def add(a, b):\r\n    return a - b\r\n"
    module = folder.put("calc.py", buggy)
    folder.put("test_calc.py", unit_test("self.assertEqual(add(2, 3), 5)", "from calc import add"))
    script = [
        call("read_file", "Look at the function.", path="calc.py"),
        call("edit_file", "It subtracts.", path="calc.py", old="a - b", new="a * b"),
        "Fixed add.",
        "The product is not the sum. Check the operator.",
        call("edit_file", "6 is not 5, so it must add.", path="calc.py", old="a * b", new="a + b"),
        "Fixed add, and the tests pass.",
    ]
    out = work(folder, "Fix the failing test.", script, verify=RUN_TESTS, checkpointer=InMemorySaver())

    refused, accepted = (step for step in out["steps"] if step.get("kind") == "verify")
    assert not refused["ok"] and "6 != 5" in refused["observation"] and accepted["ok"]
    assert "6 != 5" in text_of(out["model"].prompts[-2])
    assert (out["report"]["status"], out["report"]["gaps"]) == ("backed", [])
    assert module.read_bytes() == buggy.replace(b"-", b"+")
    undo("t", home)
    assert module.read_bytes() == buggy


@pytest.fixture
def exports(folder):
    pytest.importorskip("duckdb")
    files = {
        "us.csv": 'day,customer,total\n2024-01-15,"Smith, Jones","1,000.25"\n'.encode("utf-8-sig"),
        "de.csv": "Export\r\n\r\nDay;Customer;Total\r\n03.02.2024;Müller;1 204,50\r\n;;\r\n".encode("cp1252"),
        "cn.csv": "customer,day,total\r\n北京贸易,2024/3/9,30\r\n".encode("gbk"),
        "tab.csv": "day\tcustomer\ttotal\r\n2024-04-01\tZoë\t0.25\r\n".encode("utf-16"),
    }
    for name, data in files.items():
        folder.put(f"exports/{name}", data)
    return folder


def test_merging_differently_saved_csvs(exports, home):
    script = [
        call("list_dir", "See what is there.", path="exports"),
        call("sql", "Merge the four files.", query=MERGE),
        call("sql", "Check the merged rows.", query="select sum(total) from 'merged.csv'"),
        "merged.csv has 4 rows, which add up to 2,235.",
    ]
    out = work(exports, "Merge the exports.", script, checkpointer=InMemorySaver())

    assert out["report"]["status"] == "backed"
    assert (exports.root / "merged.csv").read_text("utf-8-sig").splitlines() == [
        "customer,day,total",
        '"Smith, Jones",2024-01-15,1000.25',
        "Müller,2024-02-03,1204.50",
        "北京贸易,2024-03-09,30.00",
        "Zoë,2024-04-01,0.25",
    ]
    undo("t", home)
    assert not (exports.root / "merged.csv").exists()


def test_a_merge_stops_with_the_reason_when_a_file_does_not_fit(exports):
    exports.put("exports/stock.csv", "sku,units\nA1,7\n")
    script = [
        call("sql", "Merge them.", query=MERGE),
        "I did not merge them: exports/stock.csv does not fit.",
    ]
    out = work(exports, "Merge the exports.", script)

    assert "exports/stock.csv does not fit: its columns are (sku, units)" in " ".join(out["report"]["gaps"])
    assert not (exports.root / "merged.csv").exists()


def test_a_merge_writes_nothing_without_approval(exports):
    out = work(exports, "Merge the exports.", [call("sql", query=MERGE), "It needs approval."], yes=False)

    assert out["steps"][0]["failure"] == "refused" and not (exports.root / "merged.csv").exists()


def test_answering_from_mixed_documents(folder):
    folder.put("contract.pdf", pdf("Terms", "The supplier of the turbines is Nordwind."))
    folder.put("minutes.docx", docx("Board minutes", ["Turbines ordered", "12"]))
    folder.put("prices.xlsx", xlsx(Prices=[["item", "price"], ["turbine", 4417.0], ["cable", 90.5]]))
    folder.put("通知.txt", "风机的交货地点是青岛。".encode("gbk"))
    folder.put("canteen.html", "<script>turbine()</script><p>Lunch is at noon.</p>")
    script = [
        call("search", "Find the order.", query="Who supplies the turbines, and how many were ordered?"),
        call("read_file", "12 were ordered; now the price.", path="prices.xlsx"),
        call("calculator", "Each costs 4417.", expression="12 × 4,417"),
        call("search", "The cost is 53004; now the place.", query="交货地点"),
        "Nordwind supplies 12 turbines for 53,004, delivered to 青岛.",
    ]
    out = work(folder, "Who supplies the turbines, at what total cost, and to where?", script, yes=False)

    assert out["report"]["status"] == "backed" and "canteen" not in out["steps"][0]["observation"]
    steps = {item["claim"]: item["step"] for item in out["report"]["evidence"]}
    assert (steps["12"], steps["53,004"]) == (1, 3)
    assert "通知.txt:1: 风机的交货地点是青岛。" in out["steps"][3]["observation"]


@needs_sandbox
def test_a_long_task_changes_strategy_and_states_its_gap(folder):
    folder.put("test_unit.py", unit_test("self.assertTrue(sorted([2, 1]))"))
    folder.put("test_upload.py", unit_test("cloud_driver.upload()", "import cloud_driver"))

    def answer(prompt):
        timing = next(line for line in text_of(prompt).splitlines() if line.startswith("Ran 1 test in"))
        return f"Probably: test_unit.py passes ({timing}). I could not time test_upload.py."

    moves = iter(
        [
            call("list_dir", "Find the tests."),
            call("shell", "Time both test files.", command=RUN_TESTS),
            call("grep", "cloud_driver is missing; see who needs it.", pattern="import cloud_driver"),
            call("shell", "Only test_upload.py does, so time the rest.", command=f"{RUN_TESTS} test_unit"),
        ]
    )
    task = "Can this repository's tests finish within 30 minutes? Show evidence."
    out = work(folder, task, lambda prompt: next(moves, None) or answer(prompt))

    assert tools_used(out) == ["list_dir", "shell", "grep", "shell"]
    assert [step["ok"] for step in out["steps"]] == [True, False, True, True]
    assert "No module named 'cloud_driver'" in " ".join(out["report"]["gaps"])
    assert any(item["step"] == 4 and "Ran 1 test" in item["quote"] for item in out["report"]["evidence"])
