"""How many runs that go wrong Reflexion and Tree of Thoughts rescue, beside a plain retry.

python benchmarks/escalation.py --model local --suite office --runs 20

A run goes wrong if, with both switched off, its answer is wrong and not `backed`. It counts if one of
them then comes into play. The retry starts the task anew at temperature 0.7, until it has a `backed`
answer or has made as many model calls as the escalation added.
"""

import argparse

from react_loop import Limits
from react_loop.evals.agent import agent_solver, instructions_for
from react_loop.evals.runner import run_task
from react_loop.evals.suite import load_suite
from react_loop.models.resolve import resolve_model

OFF = {"max_reflections": 0, "max_branches": 0}


def attempt(task, model, max_steps, **limits):
    options = {"system_prompt": instructions_for([task]) or None, "require_evidence": True}
    return run_task(task, agent_solver(model, limits=Limits(max_steps=max_steps, **limits), **options))


def retried(task, model, max_steps, calls):
    while True:
        result = attempt(task, model.model_copy(update={"temperature": 0.7}), max_steps, **OFF)
        calls -= max(result.model_calls, 1)
        if result.status == "backed" or calls <= 0:
            return result


def trials(tasks, model, max_steps):
    """For each run that counts: its task, what came into play, and whether that and the retry were right."""
    for task in tasks:
        plain = attempt(task, model, max_steps, **OFF)
        if plain.right or plain.status == "backed":
            continue
        helped = attempt(task, model, max_steps)
        *steps, ending = helped.trace or [{}]
        fired = ["Reflexion"] * bool(ending.get("reflections"))
        fired += ["ToT"] * any(step.get("kind") == "probe" for step in steps)
        if fired:
            retry = retried(task, model, max_steps, helped.model_calls - plain.model_calls)
            yield task.id, fired, helped.right, retry.right


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="local")
    parser.add_argument("--suite", nargs="+", default=["everyday", "office"])
    parser.add_argument("--runs", type=int, default=20, help="stop at this many that go wrong")
    parser.add_argument("--max-steps", type=int, default=6)
    args = parser.parse_args(argv)
    tasks = [task for name in args.suite for task in load_suite(name)]
    found = []
    for trial in trials(tasks, resolve_model(args.model), args.max_steps):
        print(*trial, flush=True)
        found.append(trial)
        if len(found) == args.runs:
            break
    for name in ("Reflexion", "ToT"):
        runs = [trial for trial in found if name in trial[1]]
        rescued, by_retry = (sum(trial[column] for trial in runs) for column in (2, 3))
        print(f"{name}: {len(runs)} runs, {rescued} rescued; by a plain retry {by_retry}")


if __name__ == "__main__":
    main()
