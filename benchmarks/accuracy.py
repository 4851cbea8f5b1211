"""Accuracy of react-loop, its ablations and its peers, on one model with the same tools and caps.

python benchmarks/accuracy.py run ours --split dev     # one contender; run it again to resume
python benchmarks/accuracy.py report --svg chart.svg   # a Markdown table of the results so far
"""

import argparse
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from accuracy_report import chart, load_runs, table
from local_rules import RULES, without
from peers.trial import Trial

from react_loop import Limits, ModelError, SettingsError
from react_loop.cli.output import say, warn
from react_loop.evals.agent import agent_solver, instructions_for, scratch_tools
from react_loop.evals.results import ResultsFile, results_path
from react_loop.evals.runner import run_suite
from react_loop.evals.suite import load_suite, pool_documents, select
from react_loop.models.protocols.guided import GuidedProtocol
from react_loop.models.resolve import resolve_model
from react_loop.state.settings import default_home, load_settings

OURS = ("ours", "no-grammar", *RULES, "no-evidence-check", "no-reflexion", "no-tot")
PEERS = {
    "langchain": "langchain_agent",
    "smolagents": "code_agent",
    "plain-react": "plain_react",
    "one-search": "one_search",
}


@dataclass(frozen=True)
class CappedProtocol(GuidedProtocol):
    """Holds the protocol to the cap that the peers have: it would ask for longer replies."""

    max_tokens: int = 0

    def prompt(self, view):
        prompt = super().prompt(view)
        return replace(prompt, options={**prompt.options, "max_tokens": self.max_tokens})


def our_solver(args, model, instructions):
    switched_off = {"no-reflexion": {"max_reflections": 0}, "no-tot": {"max_branches": 0}}
    protocol = "auto"
    if isinstance(getattr(model, "reply_protocol", None), GuidedProtocol):
        protocol = CappedProtocol(args.contender != "no-grammar", args.max_tokens)
    elif args.contender in ("no-grammar", *RULES):
        raise SettingsError("Only the local model has a grammar to switch off. Use --model local.")
    solve = agent_solver(
        model,
        args.tools,
        system_prompt=instructions or None,
        protocol=protocol,
        limits=Limits(max_steps=args.max_steps, **switched_off.get(args.contender, {})),
        require_evidence=True,
        check_evidence=args.contender != "no-evidence-check",
    )
    return without(args.contender, solve) if args.contender in RULES else solve


def peer_solver(args, model, instructions):
    try:
        peer = import_module(f"peers.{PEERS[args.contender]}")
    except ModuleNotFoundError as error:
        raise SettingsError(f"{error.name} is not installed. Run: pip install --group bench") from None

    def solve(task, workspace):
        trial = Trial(model, scratch_tools(workspace, args.tools), args.max_steps, instructions)
        trial.outcome.answer = peer.solve(task, trial)
        return trial.outcome

    return solve


def run(args):
    suite = load_suite(args.suite)
    tasks = select(pool_documents(suite) if args.all_documents else suite, args.split, args.limit)
    if args.ids:
        if unknown := set(args.ids) - {task.id for task in tasks}:
            raise SettingsError(f"No chosen task has the id {', '.join(sorted(unknown))}.")
        tasks = [task for task in tasks if task.id in args.ids]
    settings = load_settings({"temperature": 0})
    model = resolve_model(args.model, settings).model_copy(update={"max_tokens": args.max_tokens})
    options = ("contender", "tag", "model", "tools", "max_steps", "max_tokens", "all_documents")
    key = {"suite": Path(args.suite).stem} | {name: getattr(args, name) for name in options}
    store = ResultsFile(results_path(args.folder, f"{key['suite']}-{args.contender}-{args.tag}", key), key)
    solve = (our_solver if args.contender in OURS else peer_solver)(args, model, instructions_for(suite))
    say(table([(key, run_suite(tasks, solve, store, fresh=args.fresh, show=warn))]))
    say(f"\nEach task's trace is in {store.path}")


def report(args):
    runs = load_runs(args.files or sorted(args.folder.glob("*.jsonl")), args.suite, args.split, args.common)
    say(table(runs))
    if args.svg:
        args.svg.write_text(chart(runs), encoding="utf-8")


def parse_arguments(argv):
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--suite", default="everyday", help="a JSON Lines file (default: everyday)")
    shared.add_argument("--split", help="only the tasks of this split")
    shared.add_argument("--folder", type=Path, default=default_home() / "accuracy", help="of result files")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)

    runner = commands.add_parser("run", parents=[shared], help="run one contender")
    runner.set_defaults(command=run)
    runner.add_argument("contender", choices=[*OURS, *PEERS])
    runner.add_argument("--model", default="local")
    runner.add_argument("--limit", type=int, help="only the first N tasks")
    runner.add_argument("--ids", type=lambda text: text.split(","), help="only these tasks")
    runner.add_argument("--tools", type=lambda text: text.split(","), help="only these built-in tools")
    runner.add_argument("--max-steps", type=int, default=10, help="actions for one task (default: 10)")
    runner.add_argument("--max-tokens", type=int, default=256, help="of one reply (default: 256)")
    runner.add_argument("--all-documents", action="store_true", help="search all the suite's documents")
    runner.add_argument(
        "--tag", default="", help="keeps this run's results apart, such as a prompt's version"
    )
    runner.add_argument("--fresh", action="store_true", help="run finished tasks again")

    reporter = commands.add_parser("report", parents=[shared], help="print a table of result files")
    reporter.set_defaults(command=report)
    reporter.add_argument("files", nargs="*", type=Path, help="default: all in --folder")
    reporter.add_argument("--common", action="store_true", help="only the tasks that every run has finished")
    reporter.add_argument("--svg", type=Path, help="write a chart here")
    return parser.parse_args(argv)


def main(argv=None):
    args = parse_arguments(argv)
    try:
        args.command(args)
    except (SettingsError, ModelError) as error:
        warn(str(error))
        return 3 if isinstance(error, ModelError) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
