import json
import shutil
import socket
from pathlib import Path

import pytest

from react_loop import ModelError, SettingsError
from react_loop.evals.results import Outcome, ResultsFile, read_results
from react_loop.evals.runner import run_suite
from react_loop.evals.suite import Task
from react_loop.evals.summary import summarize

KEY = {"suite": "capitals", "model": "m"}
TASKS = [
    Task(id=name, task=f"Capital of {name}?", files={"hint.txt": name}, answer=city, split=split)
    for name, city, split in (
        ("Peru", "Lima", "dev"),
        ("Chad", "N'Djamena", "dev"),
        ("中国", "北京", "held_out"),
    )
]


class Solver:
    """Answers in turn. An exception is raised instead."""

    def __init__(self, *answers):
        self.answers, self.asked = iter(answers), []

    def __call__(self, task, workspace):
        self.asked.append({path.name: path.read_text() for path in workspace.iterdir()})
        (workspace / "litter.txt").touch()
        answer = next(self.answers)
        if isinstance(answer, BaseException):
            raise answer
        return Outcome(answer=answer, status="backed", model_calls=2, input_tokens=10)


@pytest.fixture
def store(tmp_path):
    return ResultsFile(tmp_path / "results.jsonl", KEY)


def test_a_run_is_scored_silently_in_fresh_folders_with_no_network(store, monkeypatch, capfd):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **named: attempts.append(args))
    monkeypatch.setattr(socket.socket, "connect", lambda *args: attempts.append(args))
    solver = Solver("lima.", "Lagos", "北京市")
    summary = summarize(run_suite(TASKS, solver, store))
    assert solver.asked == [{"hint.txt": task.id} for task in TASKS]
    assert (summary["right"], summary["backed_wrong"], summary["model_calls"]) == (1, 2, 6)
    assert summary["f1"] == pytest.approx((1 + 0 + 0.8) / 3)
    assert summary["by_split"]["dev"]["accuracy"] == 0.5
    assert attempts == []
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("stop", [ModelError("down"), KeyboardInterrupt()])
def test_a_run_that_was_cut_off_resumes_where_it_stopped(store, stop):
    with pytest.raises(type(stop)):
        run_suite(TASKS, Solver("Lima", stop), store)
    with store.path.open("ab") as file:
        file.write('{"answer": "北'.encode()[:-1])
    assert all(result.right for result in run_suite(TASKS, Solver("N'Djamena", "北京"), store))
    assert len(read_results(store.path)[1]) == 3


def test_only_an_edited_task_runs_again_unless_fresh(store):
    run_suite(TASKS, Solver("a", "b", "c"), store)
    edited = [TASKS[0].model_copy(update={"task": "Peru's capital?"}), *TASKS[1:]]
    assert [result.answer for result in run_suite(edited, Solver("d"), store)] == ["d", "b", "c"]
    run_suite(edited, Solver("e", "f", "\ud800"), store, fresh=True)
    assert [result.answer for result in read_results(store.path)[1]] == ["e", "f", "\ud800"]


def test_a_crash_is_wrong_even_if_its_text_matches(store):
    task = Task(id="1", task="Read a.txt", pattern="not found")
    (result,) = run_suite([task], Solver(OSError("not found")), store)
    assert (result.right, result.status) == (False, "error")


def test_a_stored_file_of_version_1_resumes(store):
    shutil.copy(Path(__file__).with_name("results_v1.jsonl"), store.path)
    assert [result.right for result in run_suite(TASKS, Solver(), store)] == [True, False, True]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"task": "a suite, named by mistake"}, "not a results file"),
        ({"format": "react-loop-eval", "version": 2}, "later react-loop"),
        ({"format": "react-loop-eval", "version": 1, "key": KEY | {"model": "n"}}, "different model"),
    ],
)
def test_another_file_is_refused_and_left_alone(store, header, message):
    store.path.write_text(json.dumps(header))
    with pytest.raises(SettingsError, match=message):
        run_suite(TASKS, Solver(), store)
    assert store.path.read_text() == json.dumps(header)


def test_two_runs_cannot_share_a_file(store):
    with store.opened(), pytest.raises(SettingsError, match="Another run"):
        run_suite(TASKS, Solver(), ResultsFile(store.path, KEY))


def test_checks_do_not_run_without_a_sandbox_unasked(store, monkeypatch):
    monkeypatch.setattr("react_loop.evals.runner.sandbox_problem", lambda: "Install bubblewrap.")
    with pytest.raises(SettingsError, match="--unsandboxed"):
        run_suite([Task(id="1", task="Fix it", check="true")], Solver(), store)
