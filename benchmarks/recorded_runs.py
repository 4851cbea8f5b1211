"""Measures the validator on recorded ReAct runs whose outcome is known.

    python benchmarks/recorded_runs.py RUNS.jsonl [--list]

Each line is a trajectory with `source`, `outcome` (correct, wrong or halted) and `gold`.
"""

import argparse
import json
import sys
from pathlib import Path

from react_loop import validate

UNNAMED = {"", "yes", "no", "unknown"}


def flagged(run, check_id):
    return any(check.id == check_id and check.level != "PASS" for check in validate(run))


def swapped(runs):
    """Each run with the right answer to every other question, unless the two answers are the same."""
    golds = sorted({run["gold"] for run in runs if is_named(run["gold"])})
    questions = {run["task"]: run for run in runs}
    return [
        {**run, "finish": gold}
        for run in questions.values()
        for gold in golds
        if gold.lower() != run["gold"].lower()
    ]


def is_named(answer):
    return answer.strip(" .").lower() not in UNNAMED


def measure(runs):
    """Rows of (check, which runs, the runs, those flagged, the least and the most share allowed)."""

    def of(outcome, among):
        return [run for run in among if run["outcome"] == outcome]

    named = [run for run in runs if run["source"] == "hotpotqa" and is_named(run["finish"])]
    groups = [
        ("no_progress", "halted runs", of("halted", runs), 0.85, 1),
        ("no_progress", "correct runs", of("correct", runs), 0, 0.07),
        ("no_progress", "wrong runs", of("wrong", runs), 0, 1),
        ("finish_backed", "correct answers", of("correct", named), 0, 0.15),
        ("finish_backed", "swapped answers", swapped(named), 0.95, 1),
        ("finish_backed", "naturally wrong answers", of("wrong", named), 0, 1),
    ]
    return [
        (check, label, group, [run for run in group if flagged(run, check)], least, most)
        for check, label, group, least, most in groups
        if group
    ]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path)
    parser.add_argument("--list", action="store_true", help="also print the runs that count against a target")
    args = parser.parse_args(argv)
    with args.runs.open(encoding="utf-8-sig") as lines:
        rows = measure([json.loads(line) for line in lines if line.strip()])
    print("| Check | Runs | Flagged | Target |\n|---|---|---|---|")
    missed, against = False, []
    for check, label, group, hits, least, most in rows:
        share = len(hits) / len(group)
        met = least <= share <= most
        target = f"at least {least:.0%}" if least else f"at most {most:.0%}" if most < 1 else ""
        print(
            f"| `{check}` | {label} | {len(hits)} of {len(group)} ({share:.1%}) "
            f"| {target}{' MISSED' * (not met)} |"
        )
        missed |= not met
        wrong = [run for run in group if run not in hits] if least else hits if most < 1 else []
        against += [f"{label}: {run['task']} -> {run['finish']}" for run in wrong]
    if args.list:
        print("\n".join(against))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
