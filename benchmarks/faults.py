"""Fifteen ordinary faults, on react-loop and four peers with their defaults. Prints a Markdown table.

python benchmarks/faults.py [--svg FILE]
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))  # for the loopback endpoint

from bar_chart import bar_chart
from fault_trials.cases import CASES, CONTROL
from fault_trials.contenders import CONTENDERS
from fault_trials.judging import OK, judge
from fault_trials.running import preload, run_trial

QUIET = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}


def verdicts(contenders, faults, patience_s):
    """By fault and contender. The trials that hang only wait, so they run beside the others."""

    def verdict(fault, contender):
        cell = judge(CASES[fault].goal, run_trial(contender, fault, patience_s))
        print(f"{fault}, {contender}: {cell}", file=sys.stderr)
        return cell

    with ThreadPoolExecutor(len(contenders)) as waiting, ThreadPoolExecutor(2) as working:
        cells = {
            fault: [
                (waiting if fault == "tool hangs" else working).submit(verdict, fault, name)
                for name in contenders
            ]
            for fault in faults
        }
    return {fault: [cell.result() for cell in row] for fault, row in cells.items()}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--faults", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--patience",
        type=float,
        default=720,
        help="seconds after which a run counts as hung; react-loop's default limit for a tool is 600",
    )
    parser.add_argument("--svg", type=Path, help="also write a chart here")
    args = parser.parse_args(argv)
    try:
        names = [f"{name} {version(name)}" for name in args.contenders]
    except PackageNotFoundError as missing:
        parser.error(f"{missing.name} is not installed. Run: pip install -e . --group bench")
    os.environ.update(QUIET)
    preload(args.contenders)

    table = verdicts(args.contenders, args.faults, args.patience)
    faults = [row for fault, row in table.items() if fault != CONTROL]
    scores = [sum(row[column].startswith(OK) for row in faults) for column in range(len(names))]
    totals = [f"{score} of {len(faults)}" for score in scores]
    rows = [["Fault", *names], ["---"] * (len(names) + 1)]
    rows += [[fault, *row] for fault, row in table.items()] + [["**Handled**", *totals]]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if args.svg:
        bars = list(zip(names, scores, totals, strict=True))
        args.svg.write_text(bar_chart("Ordinary faults", {"Handled with default settings": bars}))


if __name__ == "__main__":
    main()
