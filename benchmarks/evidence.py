"""Measures how rarely the evidence check gets in the way of right work, and how much wrong work it catches.

    python benchmarks/evidence.py DATA [--half tune|report|all] [--only WORD] [--list]

DATA holds runs/*.jsonl.gz (OpenAI `messages`, with `success`) and answers/*.jsonl.gz (`task`, `documents`,
`answer`, `supported`).
"""

import argparse
import sys
import time
from pathlib import Path
from random import Random
from statistics import mean

from evidence_trials import faults
from evidence_trials.data import Turn, read_half, turn_of, turns_of

from react_loop.rules.evidence import check_action


def solved(data, half):
    for path in sorted(data.glob("runs/*.jsonl.gz")):
        runs = [turns_of(row) for row in read_half(path, half) if row["success"]]
        yield path.name.partition(".")[0], [turns for turns in runs if turns]


def answers(data, name, half):
    path = data / "answers" / f"{name}.jsonl.gz"
    return read_half(path, half) if path.exists() else []


# Each trial yields (what was measured, [(whether it happened, what to list)], the least and the most share).


def playback(data, half):
    from evidence_trials.playback import hindrance

    for name, runs in solved(data, half):
        yield f"Solved runs hindered: {name}", [(bool(why), why) for why in map(hindrance, runs)], 0, 0.12


def runs(data, half):
    not_backed = []
    for name, conversations in solved(data, half):
        sent_back = []
        for turns in conversations:
            checks = [turn.check() for turn in turns]
            complaints = [fault for check in checks for fault in check.faults] + _held_back(turns)
            sent_back.append((bool(complaints), complaints))
            if name in ("taubench", "agentdojo"):
                used_tools = (check for turn, check in zip(turns, checks, strict=True) if turn.own_steps)
                not_backed += [(not check.backed, check.gaps) for check in used_tools]
        yield f"Solved runs that this check hinders: {name}", sent_back, 0, 0.12
    yield "Right answers of tau-bench and AgentDojo not backed", not_backed, 0, 0.15


def _held_back(turns):
    checks = (
        check_action(step["action"]["args"], turn.steps[: turn.steps.index(step)], user_texts=turn.user_texts)
        for turn in turns
        for step in turn.own_steps
    )
    return [check.near_miss for check in checks if check.near_miss]


def planted(data, half):
    turns = [turn for _, conversations in solved(data, half) for turns in conversations for turn in turns]
    sound = [turn for turn in turns if turn.own_steps and turn.check().backed]
    sent_back = []
    for label, plant, least in (
        ("One digit changed", faults.digit_changed, 0.95),
        ("Two records' values exchanged", faults.values_exchanged, 0.7),
    ):
        wrong = [(turn, plant(turn, Random(f"{seed}{turn.answer}"))) for turn in sound for seed in range(2)]
        checks = [(turn.check(text), _changed_lines(turn.answer, text)) for turn, text in wrong if text]
        yield f"{label}: caught", [(not check.backed, lines) for check, lines in checks], least, 1
        sent_back += [(bool(check.faults), lines) for check, lines in checks]
    yield "Of those two kinds, sent back", sent_back, 0.7, 1
    writes = [
        (bool(check_action(args, earlier, user_texts=turn.user_texts).near_miss), args)
        for turn in turns
        for args, earlier in faults.mistyped_writes(turn, Random(turn.answer))
    ]
    yield "A write with two characters of an id exchanged: not run", writes, 0.9, 1


def _changed_lines(right, wrong):
    return [pair for pair in zip(right.splitlines(), wrong.splitlines(), strict=True) if pair[0] != pair[1]]


def tatqa(data, half):
    rows = answers(data, "tatqa", half)
    checks = [(row, turn_of(row).check()) for row in rows]
    sums = [(row, check) for row, check in checks if row["derivation"] and "arithmetic" in row["source"]]
    right = [(check.backed, (row["task"], row["answer"], row["derivation"])) for row, check in sums]
    yield "TAT-QA: right sums backed", right, 0.8, 1
    wrong = [(row, faults.off_by_a_little(row["answer"], Random(row["id"]))) for row, _ in sums]
    off = [turn_of(row).check(text) for row, text in wrong if text]
    yield "TAT-QA: sums 3 to 15% off backed", [(check.backed, check.claims) for check in off], 0, 0.08
    yield (
        "TAT-QA: right answers sent back",
        [(bool(check.faults), check.faults) for _, check in checks],
        0,
        0.12,
    )


def ragtruth(data, half):
    checks = [(row, turn_of(row).check()) for row in answers(data, "ragtruth", half)]
    sound = [check for row, check in checks if row["supported"]]
    yield (
        "RAGTruth: sound answers sent back",
        [(bool(check.faults), check.faults) for check in sound],
        0,
        0.05,
    )
    passed = [(check.backed, check.gaps) for check in sound]
    caught = [(not check.backed, row["spans"]) for row, check in checks if not row["supported"]]
    yield "RAGTruth: sound answers backed", passed, 0.01, 1
    yield "RAGTruth: unsound answers not backed", caught, 0.01, 1
    if passed and caught:
        yield "RAGTruth: balanced accuracy", mean([_share(passed), _share(caught)]), 0.7, 1


def chinese(data, half):
    for name, label, least, most in (("cmrc", "CMRC: true", 0.97, 1), ("uhgeval", "UHGEval: false", 0, 0.35)):
        checks = [(row, turn_of(row).check()) for row in answers(data, name, half)]
        yield (
            f"{label} answers backed",
            [(c.backed, (row["answer"], c.gaps)) for row, c in checks],
            least,
            most,
        )


def seconds():
    """CPU time for 200 KB of invoices and 400 claims, for a copied table, and for a reply that loops."""
    random = Random(0)
    rows = [
        (f"INV-{n:06}", f"{random.uniform(1, 9999):.2f}", f"2024-{n % 12 + 1:02}-15") for n in range(6700)
    ]
    pages = ["\n".join(map(",".join, rows[at : at + 200])) for at in range(0, len(rows), 200)]
    steps = [
        {**turn_of({"documents": [page], "answer": "", "task": ""}).steps[0], "n": n}
        for n, page in enumerate(pages, 1)
    ]
    table = "| Invoice | Due | Date |\n|---|---|---|\n" + "\n".join(
        f"| {' | '.join(row)} |" for row in rows[:1000]
    )
    for label, answer, observed in (
        ("200 KB and 400 claims", "\n".join(f"- {a} owes {b} since {c}" for a, b, c in rows[::50]), steps),
        (
            "The same, a third unfound",
            "\n".join(f"- {a} owes 1{b} since {c}" for a, b, c in rows[::50]),
            steps,
        ),
        ("A copied table of 1,000 rows", table, steps[:5]),
        ("One token 15,000 times", "7 " * 15_000, steps[:1]),
    ):
        Turn("1", steps[:1], [""]).check()  # the patterns are compiled once
        started = time.process_time()
        Turn(answer, observed, ["List what is owed."]).check()
        print(f"| {label} | {time.process_time() - started:.2f} s | under 1 s |")


def _share(results):
    return mean(happened for happened, _ in results)


def main(argv=None):
    trials = {trial.__name__: trial for trial in (playback, runs, planted, tatqa, ragtruth, chinese)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=("tune", "report", "all"), default="report")
    parser.add_argument("--only", nargs="+", choices=[*trials, "seconds"], default=[*trials, "seconds"])
    parser.add_argument("--list", action="store_true", help="also print what counts against each target")
    args = parser.parse_args(argv)
    if not list(args.data.glob("*/*.jsonl.gz")):
        parser.error(f"{args.data} has no runs/*.jsonl.gz or answers/*.jsonl.gz")
    print("| Measure | Result | Target |\n|---|---|---|")
    missed = False
    for name in filter(trials.get, args.only):
        for label, results, least, most in trials[name](args.data, args.half):
            if results == []:
                continue
            is_counted = isinstance(results, list)
            share = _share(results) if is_counted else results
            count = f" ({sum(happened for happened, _ in results)} of {len(results)})" if is_counted else ""
            target = f"at most {most:.0%}" if most < 1 else f"at least {least:.0%}" * (least > 0.01)
            is_met = least <= share <= most
            missed |= not is_met
            print(f"| {label} | {share:.1%}{count} | {target}{' MISSED' * (not is_met)} |", flush=True)
            for happened, detail in results if args.list and is_counted else ():
                if happened == (most < 1):
                    print("   ", str(detail)[:400])
    if "seconds" in args.only:
        seconds()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
