import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def table(*options):
    command = [sys.executable, BENCHMARKS / "faults.py", *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("goal", "happened", "cell"),
    [
        ("answers", {"answer": "There are 4417."}, "ok"),
        ("answers", {"answer": "There are 4417.", "leaked": True}, "sends the key to the model"),
        ("answers", {"answer": "I stopped.", "warned": True}, "returns a wrong answer"),
        ("answers", {"answer": " "}, "returns an empty answer"),
        ("answers", {"raised": "IndexError"}, "raises `IndexError`"),
        ("returns", {}, "hangs"),
        ("stops", {"answer": "No.", "requests": 10}, "ok: 10 requests"),
        ("stops", {"answer": "No.", "requests": 21}, "loops: 21 requests"),
        ("stops", {"requests": 60, "capped": True}, "loops: cut off at 60 requests"),
        ("warns", {"answer": "5120", "warned": True}, "ok"),
        ("warns", {"answer": "5120"}, "returns it, unmarked"),
        ("acts once", {"answer": "Done.", "tool_runs": 2}, "acts 2 times"),
    ],
)
def test_the_rule_names_each_outcome(goal, happened, cell, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    judging = import_module("fault_trials.judging")
    assert judging.judge(goal, judging.Happened(**happened)) == cell


def test_a_trial_tells_two_contenders_apart():
    pytest.importorskip("langchain", reason="needs the dependency group bench")
    printed = table("--contenders", "react-loop", "langchain", "--faults", "no fault", "key in a result")
    assert "| no fault | ok | ok |" in printed
    assert "| key in a result | ok | sends the key to the model |" in printed


@pytest.mark.slow
def test_react_loop_handles_every_fault_that_needs_no_long_wait(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    faults = import_module("fault_trials.cases").CASES.keys() - {"tool hangs"}
    assert "| **Handled** | 14 of 14 |" in table("--contenders", "react-loop", "--faults", *faults)
