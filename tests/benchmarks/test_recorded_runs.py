import json
import runpy
from pathlib import Path

main = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "recorded_runs.py"))["main"]


def recorded(task, outcome, gold, finish, *observations):
    steps = [{"action": f"Search[{n}]", "observation": text} for n, text in enumerate(observations)]
    return {
        "source": "hotpotqa",
        "outcome": outcome,
        "gold": gold,
        "task": task,
        "steps": steps,
        "finish": finish,
    }


def test_the_shares_are_measured_and_a_missed_target_exits_1(capsys):
    runs = [
        recorded("Where?", "correct", "Oslo", "Oslo", "It is in Oslo."),
        recorded("Who?", "wrong", "Ann Lee", "Bob Ray", "Ann Lee wrote it."),
        recorded("When?", "halted", "1950", "", "No results", "No results"),
        recorded("What?", "halted", "jazz", "", "One fact.", "Another fact."),
    ]
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    assert main(["runs.jsonl"]) == 1
    table = capsys.readouterr().out
    assert "halted runs | 1 of 2 (50.0%) | at least 85% MISSED" in table
    assert "correct answers | 0 of 1" in table
    assert "swapped answers | 2 of 2" in table
