"""A Markdown table and an SVG chart of accuracy runs. A run is a (key, results) pair."""

from pathlib import Path

from bar_chart import bar_chart

from react_loop import SettingsError
from react_loop.evals.results import read_results
from react_loop.evals.summary import describe_accuracy, summarize

CONDITIONS = ("model", "tools", "max_steps", "max_tokens", "all_documents")


def load_runs(paths, suite, split=None, common=False):
    """The runs of one suite, best first."""
    runs = [run for run in map(read_results, paths) if run[0]["suite"] == Path(suite).stem]
    runs = [
        (key, kept) for key, results in runs if (kept := [r for r in results if split in (None, r.split)])
    ]
    if common and runs:
        shared = set.intersection(*({(r.id, r.digest) for r in results} for _, results in runs))
        runs = [(key, [r for r in results if (r.id, r.digest) in shared]) for key, results in runs if shared]
    if not runs:
        raise SettingsError(f"There are no such results for {suite}. Run a contender first.")
    return sorted(runs, key=lambda run: -summarize(run[1])["accuracy"])


def table(runs):
    rows = [_row(label, summarize(results)) for label, (_, results) in zip(_labels(runs), runs, strict=True)]
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[name] or "-" for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines)


def chart(runs):
    bars = []
    for label, (_, results) in zip(_labels(runs), runs, strict=True):
        figures = summarize(results)
        bars.append((label, figures["accuracy"], f"{figures['right']}/{len(results)}"))
    return bar_chart("Tasks right", {runs[0][0]["suite"]: bars})


def _labels(runs):
    """A condition that differs between the runs is spelt out, so that no unequal race looks equal."""
    unequal = [name for name in CONDITIONS if len({repr(key.get(name)) for key, _ in runs}) > 1]
    return [
        " ".join(
            filter(
                None, [key.get("contender", "ours"), key.get("tag"), *(f"{n}={key.get(n)}" for n in unequal)]
            )
        )
        for key, _ in runs
    ]


def _row(label, figures):
    tasks, held_out = figures["tasks"], figures["by_split"].get("held_out")
    return {
        "Contender": label,
        "Right (95% interval)": describe_accuracy(figures),
        "Held out": held_out and f"{held_out['right']}/{held_out['tasks']}",
        "F1": None if figures["f1"] is None else f"{figures['f1']:.0%}",
        "Backed but wrong": figures["backed"] and f"{figures['backed_wrong']}/{figures['backed']}",
        "Crashed": figures["errors"] and str(figures["errors"]),
        "Calls a task": f"{figures['model_calls'] / tasks:.1f}",
        "Tokens in / out": f"{figures['input_tokens'] // tasks} / {figures['output_tokens'] // tasks}",
        "Seconds a task": f"{figures['seconds'] / tasks:.0f}",
    }
