"""How many runs that go wrong Reflexion and Tree of Thoughts rescue, beside a plain retry.

python benchmarks/escalation.py --suite office --split detour --runs 48
python benchmarks/escalation.py --suite hotpotqa.jsonl --all-documents --tools search,read_file

A run goes wrong if, with both switched off, its answer is wrong. It counts if one of
them then comes into play. The retry starts the task anew at temperature 0.7, until it has a `backed`
answer or has made as many model calls as the escalation added.
"""

import argparse
from itertools import islice

from react_loop import Limits
from react_loop.evals.agent import agent_solver, instructions_for
from react_loop.evals.runner import run_task
from react_loop.evals.suite import load_suite, pool_documents, select
from react_loop.models.resolve import resolve_model

OFF = {"max_reflections": 0, "max_branches": 0}


def attempt(task, model, tools, **limits):
    options = {"system_prompt": instructions_for([task]) or None, "require_evidence": True}
    return run_task(task, agent_solver(model, tools, limits=Limits(**limits), **options))


def retried(task, model, tools, calls):
    while True:
        result = attempt(task, model.model_copy(update={"temperature": 0.7}), tools, **OFF)
        calls -= max(result.model_calls, 1)
        if result.status == "backed" or calls <= 0:
            return result


def trial(task, model, tools):
    """If the run counts: its task, what came into play, and whether that and the retry were right."""
    plain = attempt(task, model, tools, **OFF)
    if plain.right:
        return None
    helped = attempt(task, model, tools)
    *steps, ending = helped.trace or [{}]
    fired = ["Reflexion"] * bool(ending.get("reflections"))
    fired += ["ToT"] * any(step.get("kind") == "probe" for step in steps)
    if not fired:
        return None
    return (
        task.id,
        fired,
        helped.right,
        retried(task, model, tools, helped.model_calls - plain.model_calls).right,
    )


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="local")
    parser.add_argument("--suite", default="office")
    parser.add_argument("--split", help="only the tasks of this split")
    parser.add_argument("--runs", type=int, default=20, help="stop at this many that go wrong")
    parser.add_argument("--tools", type=lambda text: text.split(","), help="only these built-in tools")
    parser.add_argument("--all-documents", action="store_true", help="search all the suite's documents")
    args = parser.parse_args(argv)
    suite, model = load_suite(args.suite), resolve_model(args.model)
    tasks = select(pool_documents(suite) if args.all_documents else suite, args.split, None)
    trials = (trial(task, model, args.tools) for task in tasks)
    found = []
    for counted in islice(filter(None, trials), args.runs):
        print(*counted, flush=True)
        found.append(counted)
    for name in ("Reflexion", "ToT"):
        runs = [run for run in found if name in run[1]]
        rescued, by_retry = (sum(run[column] for run in runs) for column in (2, 3))
        print(f"{name}: {len(runs)} runs, {rescued} rescued; by a plain retry {by_retry}")


if __name__ == "__main__":
    main()
