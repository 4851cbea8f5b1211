import fcntl
import os
import socket
import subprocess
import sys
import threading
import venv
from dataclasses import replace
from unittest import mock

import pytest

from react_loop.tools import ToolFailure, Workspace
from react_loop.tools.shell import output, runner
from react_loop.tools.shell.check import verify_command
from react_loop.tools.shell.sandbox import sandbox_problem
from support.calls import in_call, needs_sandbox, wait_until

BOTH_WAYS = pytest.mark.parametrize("sandboxed", [pytest.param(True, marks=needs_sandbox), False])
# A grandchild holds a lock for as long as it lives.
HOLDS_LOCK = "(flock held sh -c 'touch started; sleep 60' &); sleep 60"


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return Workspace(tmp_path / "work")


def run(command, workspace, sandboxed=True, timeout_s=30):
    with mock.patch.object(runner, "sandbox_problem", lambda: None if sandboxed else "None here."):
        return verify_command(command, workspace, timeout_s=timeout_s)


def is_released(workspace):
    with open(workspace.root / "held") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@BOTH_WAYS
def test_output_exit_code_folder_and_cleared_environment(workspace, sandboxed, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "visible")
    result = run("pwd; cat; echo 你好$(env | grep visible) >&2; exit 3", workspace, sandboxed=sandboxed)
    assert (result.exit_code, result.output, result.timed_out) == (3, f"{workspace.root}\n你好\n", False)


@BOTH_WAYS
@pytest.mark.parametrize("ending", ["limit", "deadline", "cancel", "exit"])
def test_no_process_outlives_its_call(workspace, sandboxed, ending):
    command = HOLDS_LOCK
    if ending == "exit":
        command = HOLDS_LOCK.removesuffix("sleep 60") + "until [ -e started ]; do sleep 0.01; done"
    with in_call(seconds=0.5 if ending == "deadline" else 60) as call:
        if ending == "cancel":
            started = (workspace.root / "started").exists
            threading.Thread(target=lambda: (wait_until(started), call.cancelled.set())).start()
        result = run(
            f"touch held; {command}",
            workspace,
            sandboxed=sandboxed,
            timeout_s=0.4 if ending == "limit" else 30,
        )
    assert result.timed_out == (ending != "exit")
    wait_until(lambda: is_released(workspace))


@BOTH_WAYS
def test_no_process_outlives_ctrl_c(workspace, sandboxed, monkeypatch):
    def interrupt(*_, **__):
        wait_until((workspace.root / "started").exists)
        raise KeyboardInterrupt

    monkeypatch.setattr(output.Output, "take", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(f"echo; {HOLDS_LOCK}", workspace, sandboxed=sandboxed)
    wait_until(lambda: is_released(workspace))


@needs_sandbox
def test_no_process_outlives_our_being_killed(tmp_path):
    script = (
        "import time; from react_loop.tools import Workspace\n"
        "from react_loop.tools.shell.sandbox import Access, Launch\n"
        f"both = [Launch({HOLDS_LOCK!r}, Workspace(at), Access(at == 'in')) for at in ('in', 'out')]\n"
        "time.sleep(60)"
    )
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    workspaces = [Workspace(tmp_path / name) for name in ("in", "out")]
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as us:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*/started"))) == 2)
            assert not any(map(is_released, workspaces))
        finally:
            us.kill()
    wait_until(lambda: all(map(is_released, workspaces)))


def test_output_is_bounded_and_keeps_both_ends(workspace, monkeypatch):
    monkeypatch.setattr(output, "HEAD_BYTES", 1000)
    monkeypatch.setattr(output, "TAIL_BYTES", 1000)
    text = run("seq 300000", workspace, sandboxed=False).output
    assert text.startswith("1\n2\n") and text.endswith("\n300000\n")
    assert "bytes left out]\n2998" in text and len(text) < 70_000


def test_a_command_that_cannot_start_is_a_clear_failure(workspace):
    with pytest.raises(ToolFailure, match="could not be started"):
        run("echo \0", workspace, sandboxed=False)


def test_a_missing_bubblewrap_names_its_cure(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "install" in sandbox_problem.__wrapped__() or sys.platform != "linux"


@needs_sandbox
class TestConfinement:
    def test_nothing_outside_is_seen_or_written(self, workspace, tmp_path, home, monkeypatch):
        user = tmp_path / "user"
        (user / "bin").mkdir(parents=True)
        for folder in (user, home, tmp_path):
            (folder / "private").write_text("not for it")
        monkeypatch.setenv("HOME", str(user))
        monkeypatch.setenv("PATH", f"{user}/bin:{user}:{os.environ['PATH']}")
        (workspace.root / "link").symlink_to(user / "private")
        assert "not for it" not in run(f"cat ../private link {home}/private {user}/private", workspace).output
        assert run("echo x > ../new", workspace).exit_code != 0
        assert run("echo x > /tmp/x && mktemp && echo x > mine", workspace).exit_code == 0
        assert (workspace.root / "mine").exists() and not (tmp_path / "new").exists()

    def test_no_network_and_no_capabilities(self, workspace):
        with socket.create_server(("127.0.0.1", 0)) as server:
            assert run(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}", workspace).exit_code != 0
        assert run("grep CapEff /proc/self/status", workspace).output.split()[1] == "0" * 16

    def test_added_folders_and_read_only_mounts(self, workspace, tmp_path):
        (tmp_path / "extra").mkdir()
        wider = replace(workspace, extra_roots=(tmp_path / "extra",))
        assert run("touch ../extra/a", wider).exit_code == 0
        assert "Read-only" in run("touch a", replace(wider, read_only=True)).output

    def test_a_home_inside_the_workspace_is_hidden_and_stays_in_place(self, workspace):
        home = workspace.root / "data" / "home"
        home.mkdir(parents=True)
        (home / "runs").write_text("stored")
        inside = replace(workspace, home=home)
        assert "stored" not in run("cat data/home/runs; touch data/home/new; mv data other", inside).output
        assert sorted(os.listdir(home)) == ["runs", "undo"]

    @pytest.mark.parametrize("path", [".env", ".env.local", ".git/config", "sub/.env", "sub/.git/config"])
    def test_protected_files_stay(self, workspace, path):
        file = workspace.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("kept")
        for command in (f"echo x > {path}", f"rm {path}", f"mv {path} moved", f"ln {path} alias"):
            assert run(command, workspace).exit_code != 0
        assert run(f"cat {path}", workspace).output == "kept"
        assert run(f"echo x > {path}", replace(workspace, allow_protected=True)).exit_code == 0

    def test_new_protected_names_are_set_aside(self, workspace):
        (workspace.root / "sub").mkdir()
        (workspace.root / "sub/.env").write_text("kept")
        result = run("mv sub old; mkdir sub .git; echo x > sub/.env; touch .env.example", workspace)
        assert result.exit_code == 1 and "sub/.env.blocked" in result.output
        assert sorted(os.listdir(workspace.root)) == [".env.example", ".git.blocked", "old", "sub"]
        assert os.listdir(workspace.root / "sub") == [".env.blocked"]
        assert (workspace.root / "old/.env").read_text() == "kept"

    def test_a_linked_env_file_stays(self, workspace):
        (workspace.root / "dev").write_text("kept")
        (workspace.root / ".env").symlink_to("dev")
        assert run("echo x > dev; rm .env; echo x > .env", workspace).exit_code == 1
        assert (workspace.root / ".env").read_text() == "kept"

    @pytest.mark.parametrize("active", [False, True])
    def test_the_projects_virtual_environment_works(self, workspace, tmp_path, monkeypatch, active):
        folder = tmp_path / "elsewhere" if active else workspace.root / ".venv"
        venv.create(folder, symlinks=True)
        (next(folder.glob("lib/*/site-packages")) / "only_here.py").write_text("print('found')")
        monkeypatch.setenv("PATH", "/usr/bin:/bin")
        monkeypatch.setenv("VIRTUAL_ENV", str(folder) if active else "")
        assert run("python -m only_here", workspace).output == "found\n"

    def test_a_folders_own_venv_cannot_ask_to_see_more(self, workspace, tmp_path):
        (tmp_path / "private/bin").mkdir(parents=True)
        (tmp_path / "private/bin/notes").write_text("not for it")
        (workspace.root / ".venv/bin").mkdir(parents=True)
        (workspace.root / ".venv/pyvenv.cfg").write_text(f"home = {tmp_path}/private/bin")
        (workspace.root / ".venv/bin/python").symlink_to(tmp_path / "private/bin/notes")
        (workspace.root / ".venv/lib").symlink_to(tmp_path / "private")
        assert "not for it" not in run("cat ../private/bin/notes .venv/lib/bin/notes", workspace).output
