"""Runs any solver over a suite's tasks, and scores what it hands back."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from ..state.errors import ModelError, SettingsError
from ..tools.shell.check import verify_command
from ..tools.shell.sandbox import sandbox_problem
from ..tools.workspace import Workspace
from .experiment import run_experiment
from .results import Outcome, Result, ResultsFile
from .scoring import exact_match, f1
from .scratch import scratch_workspace
from .suite import Task
from .summary import describe_progress

# A solver gets the request and the folder, and so never sees what the task is scored by.
Solver: TypeAlias = Callable[[str, Path], Outcome]
CHECK_TIMEOUT_S = 120


def run_suite(
    tasks: Sequence[Task],
    solve: Solver,
    store: ResultsFile,
    *,
    fresh: bool = False,
    upload: bool = False,
    unsandboxed: bool = False,
    show: Callable[[str], None] = lambda line: None,
) -> list[Result]:
    """Run the tasks that `store` does not hold yet, and return the results of all."""
    if not unsandboxed and any(task.check for task in tasks) and (problem := sandbox_problem()):
        raise SettingsError(
            f"This suite's checks run commands on what the model wrote, and there is no sandbox. {problem} "
            "To run them with your own rights instead, add --unsandboxed."
        )
    results: list[Result] = []

    def attempt(task: Task) -> Result:
        if (result := store.finished(task)) is None:
            store.add(result := run_task(task, solve))
            show(describe_progress(len(results) + 1, len(tasks), result))
        results.append(result)
        return result

    with store.opened(fresh):
        if done := sum(store.finished(task) is not None for task in tasks):
            show(f"{done} of {len(tasks)} tasks are already in {store.path}; --fresh runs them again.")
        if address := run_experiment(tasks, attempt, store.key, upload):
            show(f"Uploaded to {address}")
    return results


def run_task(task: Task, solve: Solver) -> Result:
    documents = [(document.title, document.text) for document in task.documents]
    with scratch_workspace(task.files, documents) as workspace:
        started = time.monotonic()
        try:
            outcome = solve(task.task, workspace)
        except (ModelError, SettingsError):
            raise  # no fault of the agent's: the task stays open for the next run
        except Exception as error:
            outcome = Outcome(answer=f"{type(error).__name__}: {error}", status="error")
        seconds = round(time.monotonic() - started, 3)
        matched = any(exact_match(outcome.answer, gold) for gold in task.answer) if task.answer else None
        right = (
            outcome.status != "error"
            and matched is not False
            and re.search(task.pattern or "", outcome.answer) is not None
            and (not task.check or _passes(task.check, workspace))
        )
    return Result(
        **dict(outcome),
        **task.model_dump(include={"id", "kind", "split"}),
        digest=task.digest,
        right=right,
        exact_match=matched,
        f1=max((f1(outcome.answer, gold) for gold in task.answer), default=None),
        seconds=seconds,
    )


def as_workspace(folder: Path) -> Workspace:
    """Writes need no approval there, and its search index and undo data are thrown away with it."""
    return Workspace(folder, yes=True, home=folder.with_name("home"))


def _passes(check: str, workspace: Path) -> bool:
    result = verify_command(check, as_workspace(workspace), timeout_s=CHECK_TIMEOUT_S)
    return result.exit_code == 0 and not result.timed_out
