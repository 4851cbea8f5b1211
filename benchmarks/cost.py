"""What a run costs, as ratios to peers in the same run. Prints a Markdown table for each measure.

python benchmarks/cost.py [MEASURE ...] [--svg FILE]
"""

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))  # for the loopback endpoint

from bar_chart import bar_chart
from costs.commands import prompt, startup
from costs.in_process import concurrent, cpu, long, storage
from costs.reads import reads
from costs.sub_agents import parallel
from costs.workload import OURS

MEASURES = {
    each.__name__: each for each in (cpu, storage, long, concurrent, prompt, startup, reads, parallel)
}
CHARTED = ("CPU ms a step, 100 steps", "SQLite MB, 100 steps", "First request, bytes, native", "CPU ms, `")


def table(rows):
    """Beside each peer's figure is ours divided by it."""
    peers = [name for name in dict.fromkeys(name for row in rows.values() for name in row) if name != OURS]
    lines = [["Measure", OURS, *peers], ["---"] * (len(peers) + 2)]
    for label, row in rows.items():
        lines.append([label, _rounded(row[OURS]), *(_beside(row[OURS], row.get(name)) for name in peers)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(rows):
    groups = {
        label.replace("`", ""): [(name, figure, _rounded(figure)) for name, figure in row.items()]
        for label, row in rows.items()
        if label.startswith(CHARTED)
    }
    return bar_chart("What a run costs (shorter is better)", groups)


def _beside(ours, theirs):
    return f"{_rounded(theirs)} ({ours / theirs:.2f}×)" if theirs else "-"


def _rounded(figure):
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)}")
    parser.add_argument("--svg", type=Path, help="also write a chart here")
    args = parser.parse_args(argv)
    if unknown := [name for name in args.measures if name not in MEASURES]:
        parser.error(f"{unknown[0]} is no measure. Choose from: {', '.join(MEASURES)}")
    if not find_spec("langchain"):
        parser.error("The peers are not installed. Run: pip install -e . --group bench")
    os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
    measured = {}
    for name in args.measures or MEASURES:
        rows = MEASURES[name]()
        print(f"{table(rows)}\n", flush=True)
        measured |= rows
    if args.svg:
        args.svg.write_text(chart(measured), encoding="utf-8")


if __name__ == "__main__":
    main()
