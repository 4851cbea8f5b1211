"""`react-loop eval`: score a model on a suite of tasks."""

import argparse
import hashlib
from pathlib import Path
from typing import Any

from ..options import Options
from ..output import say, say_json, warn

_SETTINGS_THAT_MATTER = {
    "context_tokens",
    "fallback_models",
    "judge_model",
    "max_steps",
    "protocol",
    "reflection_model",
    "summary_model",
    "temperature",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suite", metavar="SUITE", help="a JSON Lines file, or a shipped suite: everyday, office"
    )
    parser.add_argument("--model", metavar="NAME", help='a model on the endpoint, or "local"')
    parser.add_argument("--protocol", choices=("auto", "native", "text"), help="how tools are called")
    parser.add_argument("--max-steps", type=_positive, metavar="N", help="actions for one task")
    parser.add_argument("--tools", metavar="A,B", help="offer only these built-in tools")
    parser.add_argument("--split", metavar="NAME", help="only the tasks of this split, such as dev")
    parser.add_argument("--limit", type=_positive, metavar="N", help="only the first N tasks")
    parser.add_argument(
        "--all-documents", action="store_true", help="give each task all the suite's documents to search"
    )
    parser.add_argument("--results", type=Path, metavar="FILE", help="keep the results here")
    parser.add_argument("--fresh", action="store_true", help="run finished tasks again")
    parser.add_argument("--upload", action="store_true", help="send tasks, traces and scores to LangSmith")
    parser.add_argument("--unsandboxed", action="store_true", help="run checks where there is no sandbox")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from ...evals.suite import SHIPPED, load_suite, pool_documents, select

    suite = load_suite(args.suite)
    tasks = select(pool_documents(suite) if args.all_documents else suite, args.split, args.limit)

    # The graph is slow to import, so a mistake in the suite is reported first.
    from ... import __version__
    from ...evals.agent import agent_solver, instructions_for
    from ...evals.results import ResultsFile, results_path
    from ...evals.runner import run_suite
    from ...evals.summary import summarize
    from ...models.resolve import is_local, resolve_model
    from ..assembly import settings_for

    settings = settings_for(Options(model=args.model, protocol=args.protocol, max_steps=args.max_steps))
    model = resolve_model(settings.model, settings)
    tools = (args.tools or "").replace(",", " ").split() or None
    instructions = instructions_for(suite)
    key = {
        "suite": args.suite if args.suite in SHIPPED else str(Path(args.suite).expanduser().resolve()),
        "model": getattr(model, "model_name", settings.model),
        "endpoint": _fingerprint(settings.base_url),
        "release": __version__,
        "tools": tools,
        "instructions": instructions,
        "all_documents": args.all_documents,
        **settings.model_dump(mode="json", include=_SETTINGS_THAT_MATTER),
    }
    label = f"{Path(args.suite).stem}-{key['model']}"
    store = ResultsFile(args.results or results_path(settings.home / "evals", label, key), key)
    # As in `react-loop run`, so that the score is that of the agent people use.
    solve = agent_solver(
        model,
        tools,
        system_prompt=instructions,
        settings=settings,
        require_evidence=is_local(settings.model or ""),
        limits=settings.limits(),
    )
    results = run_suite(
        tasks, solve, store, fresh=args.fresh, upload=args.upload, unsandboxed=args.unsandboxed, show=warn
    )
    summary = summarize(results)
    if args.json:
        rows = [result.model_dump(exclude={"trace", "digest"}) for result in results]
        say_json({"key": key, "results_file": str(store.path), "summary": summary, "results": rows})
    else:
        _print_summary(summary, store.path)
    return 0


def _print_summary(summary: dict[str, Any], path: Path) -> None:
    from ...evals.summary import describe_accuracy

    tasks = summary["tasks"]
    rows = [("Right (95% interval)", describe_accuracy(summary))]
    for groups in (summary["by_split"], summary["by_kind"]):
        rows += [(f"  {name}", describe_accuracy(group)) for name, group in groups.items() if len(groups) > 1]
    if summary["f1"] is not None:
        rows += [("Exact match", f"{summary['exact_match']:.1%}"), ("F1", f"{summary['f1']:.1%}")]
    rows.append(("Backed but wrong", f"{summary['backed_wrong']} of {summary['backed']} backed answers"))
    if summary["errors"]:
        rows.append(("Crashed", f"{summary['errors']}, counted as wrong"))
    rows += [
        ("Model calls", f"{summary['model_calls']} ({summary['model_calls'] / tasks:.1f} a task)"),
        ("Tokens", f"{summary['input_tokens']:,} in, {summary['output_tokens']:,} out"),
        ("Time", f"{summary['seconds']:.1f} s ({summary['seconds'] / tasks:.1f} a task)"),
        ("Results", str(path)),
    ]
    for name, value in rows:
        say(f"{name:<21} {value}")


def _fingerprint(url: str | None) -> str | None:
    """A URL may hold a password, and the key is stored and uploaded."""
    return hashlib.sha256(url.encode()).hexdigest()[:12] if url else None


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)
