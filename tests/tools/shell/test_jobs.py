import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from react_loop.tools.shell import review, runner
from react_loop.tools.shell.check import verify_tool
from react_loop.tools.shell.tool import shell_tool
from react_loop.tools.undo import undo
from support.agents import call, run
from support.calls import bash, in_call, needs_sandbox, wait_until

SERVER = "python -m http.server 0 --bind 127.0.0.1"


@pytest.fixture(params=[pytest.param(True, marks=needs_sandbox), False], ids=["sandbox", "none"])
def shell(request, workspace, monkeypatch):
    monkeypatch.setattr(runner, "START_S", 0.05)
    monkeypatch.setattr(runner, "LINGER_S", 0.05)
    if not request.param:
        for module in (review, runner):
            monkeypatch.setattr(module, "sandbox_problem", lambda: "None here.")
    tool = shell_tool(workspace)
    yield tool
    tool.jobs.close()


def port_of(shell, started):
    said = [started]
    wait_until(lambda: said.append(bash(shell, "jobs %1")) or " port " in "".join(said))
    return re.search(r" port (\d+)", "".join(said))[1]


def fetch(port):
    return f"exec 5<>/dev/tcp/127.0.0.1/{port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&5 && head -1 <&5"


def test_a_server_is_reached_by_commands_and_the_check_until_the_turn_ends(shell, workspace):
    with in_call(turn_id="one") as context:
        started = bash(shell, f"{SERVER} &")
        assert "running as job 1" in started and context.notes["exit_code"] is None
        port = port_of(shell, started)
        assert "200 OK" in bash(shell, fetch(port))
        assert "200 OK" in verify_tool(fetch(port), workspace, [shell], timeout_s=30).invoke({})
        assert bash(shell, "jobs").startswith("Job 1 is running: python")
    with in_call(turn_id="two"):
        assert bash(shell, "kill %1").startswith("not_found! There is no job 1")
    shell.end_turn("one")
    with in_call(turn_id="one"):
        assert "refused" in bash(shell, fetch(port)) and bash(shell, "jobs") == "There are no jobs."


def test_a_job_gives_its_output_once_and_its_exit_code_and_is_undone(shell, workspace, home):
    with in_call():
        said = bash(
            shell, "until [ -e go ]; do sleep 0.01; done; echo 好 | tee made; exit 3", background=True
        )
        assert bash(shell, "wait %1", timeout=0.05) == "Job 1 is running.\n(no new output)"
        bash(shell, "touch go")
        assert bash(shell, "wait %1") == "error! Job 1 has ended with exit code 3.\n好"
        assert "job 1" in said and "no new output" in bash(shell, "jobs %1")
    assert undo("t", home).complete and not list(workspace.root.iterdir())


def test_what_a_command_leaves_running_becomes_a_job(shell, workspace):
    quiet = (
        "nohup sh -c 'trap \"touch saved; exit\" TERM; touch up; while :; do sleep 0.02; done' >log 2>&1 &"
    )
    said = bash(shell, f"{quiet} until [ -e up ]; do sleep 0.01; done; echo started")
    assert said.startswith("started\nWhat it left in the background is running as job 1")
    assert "`kill %1` stops it" in bash(shell, "true; kill %1")
    assert bash(shell, "kill %1").startswith("Job 1 was stopped.") and (workspace.root / "saved").exists()


def test_a_job_that_fails_at_once_is_a_failure(shell, monkeypatch):
    monkeypatch.setattr(runner, "START_S", 20)
    assert bash(shell, "no-such-server &").startswith("not_found! Exit code 127")


@needs_sandbox
def test_a_run_waits_for_a_job_and_ends_the_others(workspace, home, monkeypatch):
    monkeypatch.setattr(runner, "START_S", 0.05)
    script = [
        call("shell", command="touch made; sleep 60 &"),
        call("shell", command="until [ -e go ]; do sleep 0.01; done; echo built", background=True),
        call("shell", command="jobs %2"),
        call("shell", command="touch go"),
        call("shell", command="wait %2"),
        "It is built.",
    ]
    shell = shell_tool(workspace)
    steps = run(script, [shell], "Build it.", checkpointer=InMemorySaver())["steps"]
    assert all(step["ok"] for step in steps) and steps[-1]["observation"].endswith("exit code 0.\nbuilt")
    assert steps[0]["notes"]["changes"][0]["path"] == "made"
    # Undo refuses for as long as a job runs.
    assert undo("t", home, turn=1).complete and not list(workspace.root.iterdir())


@needs_sandbox
def test_a_jobs_scratch_file_is_pointed_out_once(workspace, monkeypatch):
    monkeypatch.setattr(runner, "START_S", 0.2)
    shell = shell_tool(workspace)
    with in_call():
        said = bash(shell, "(touch /tmp/made; until [ -e go ]; do sleep 0.02; done) &")
        (workspace.root / "go").touch()
        said += bash(shell, "wait %1")
    assert "has ended" in said and said.count("/tmp/made there") == 1
