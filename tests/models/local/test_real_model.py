"""The default model through the command line. The first run downloads it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.model
MODEL = "local"


def run(task, files):
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "react_loop", "run", task, "--model", MODEL, "--json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=1800)
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    return result["report"], result["steps"]


def test_a_fact_from_a_named_file():
    files = {"launch.txt": "Project: Heron\nLaunch city: Lisbon\nOwner: Priya Nair\n"}
    report, _ = run("Who is the owner in launch.txt?", files)
    assert "Priya Nair" in report["answer"] and report["status"] == "backed"
    assert "Priya Nair" in report["evidence"][0]["quote"]


def test_a_search_and_then_a_calculation():
    files = {"prices.md": "A desk lamp costs 37 euros.\n", "hours.md": "The shop opens at nine.\n"}
    report, steps = run("Search for the price of a desk lamp, then calculate what 14 of them cost.", files)
    assert "518" in report["answer"] and report["status"] == "backed"
    tools = [step["action"]["tool"] for step in steps]
    assert tools[0] == "search" and "calculator" in tools


def test_a_missing_file_is_reported_and_nothing_is_invented():
    report, steps = run("What is the first line of poem.txt?", {"song.txt": "Row your boat\n"})
    assert steps[0]["failure"] == "not_found"
    assert "poem.txt" in report["answer"] and "boat" not in report["answer"]


def test_a_figure_that_is_in_the_file_is_not_calculated_away():
    report, _ = run("How many crates are in depot.txt?", {"depot.txt": "The depot holds 4,417 crates.\n"})
    assert "4417" in report["answer"].replace(",", "") and report["status"] == "backed"
