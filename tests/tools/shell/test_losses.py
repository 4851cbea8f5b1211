"""Nothing vanishes, and no secret leaves by a command that nobody was asked about."""

import subprocess
from dataclasses import replace

import pytest

from react_loop.tools.shell import view
from react_loop.tools.shell.check import verify_tool
from react_loop.tools.shell.tool import shell_tool
from react_loop.tools.undo import forget, snapshot, thread_folder, undo
from support.calls import bash, in_call, needs_sandbox

pytestmark = needs_sandbox
SECRET = "Xk9mQ2vLp7Fake01"


def review(workspace, command, **args):
    return shell_tool(workspace).review({"command": command, **args})


@pytest.mark.parametrize("place", ["~/", "/", "/dev/", "..", "/etc/", "/var/"])
def test_a_write_that_would_not_last_fails(workspace, place):
    (workspace.root / "report").touch()
    assert "only the workspace and /tmp" in bash(workspace, f"p={place}; python -c 'pass' && mv report $p")
    assert (workspace.root / "report").exists()


def test_the_sandboxes_tmp_lasts_as_long_as_its_thread(workspace, home):
    with in_call():
        said = bash(
            workspace, "echo 1 > /tmp/only-here; echo 2 > /dev/shm/b; echo 3 > $TMPDIR/c; mkdir -m 0 /tmp/k"
        )
        assert str(thread_folder(home, "t") / "tmp") in said
        assert bash(workspace, "cat /tmp/only-here /dev/shm/b /var/tmp/c") == "1\n2\n3"
    with in_call("another"):
        assert bash(workspace, "cat /tmp/only-here").startswith("not_found!")
    forget("t", home)
    assert not thread_folder(home, "t").exists()


def test_a_check_with_no_workspace_is_confined_to_the_current_folder(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    verify_tool("touch made ../beside; true", None, timeout_s=30).invoke({})
    assert (workspace.root / "made").exists() and not (workspace.root / "../beside").exists()


class TestFilesTooLargeToCopy:
    @pytest.fixture(autouse=True)
    def large(self, workspace, monkeypatch):
        monkeypatch.setattr(snapshot, "MAX_FILE_BYTES", 100)
        (workspace.root / "data").mkdir()
        (workspace.root / "data/big.db").write_text("x" * 200)
        (workspace.root / "small").touch()
        with in_call():
            yield workspace.root / "data/big.db"

    @pytest.mark.parametrize(
        "command",
        ["rm -rf data", "cd data && rm *.db", ": > data/big.db", "cp small data/big.db", "mv data /tmp/x"],
    )
    def test_destroying_one_asks_even_with_yes(self, workspace, command):
        verdict = review(workspace, command)
        assert (verdict.decision, verdict.routine) == ("ask", None) and "data/big.db" in verdict.reason

    @pytest.mark.parametrize("command", ["python a.py data/big.db > out", "rm small", "cp small data"])
    def test_other_work_goes_on(self, workspace, command):
        assert review(workspace, command).decision == "allow"

    def test_a_program_cannot_destroy_one_unasked(self, workspace, large):
        command = "find . -name '*.db' -delete"
        assert "call again with ask=true" in bash(workspace, command) and large.exists()
        assert "data/big.db" in review(workspace, command, ask=True).reason
        bash(workspace, command, ask=True)
        assert not large.exists()

    def test_a_move_needs_no_approval_and_is_undone(self, workspace, large, home):
        command = "mkdir old && mv data/*.db old/"
        assert review(workspace, command).decision == "allow"
        assert bash(workspace, command).startswith("Exit code 0") and not large.exists()
        assert undo("t", home).complete and large.exists()
        assert review(workspace, "mv data/big.db x; mv small x").decision == "ask"

    def test_very_many_are_guarded_by_their_folder(self, workspace, large, monkeypatch):
        monkeypatch.setattr(view, "MAX_FROZEN", 2)
        for name in ("data/a", "data/b", "c"):
            (workspace.root / name).write_text("x" * 200)
        assert "c, data. " in bash(workspace, "find . -type f -delete")
        assert large.exists() and (workspace.root / "c").exists() and not (workspace.root / "small").exists()


class TestSecrets:
    @pytest.fixture(autouse=True)
    def settings(self, workspace):
        (workspace.root / "app").mkdir()
        (workspace.root / "app/.env").write_text(f"PORT=8080\nDB_PASSWORD={SECRET}\n")

    @pytest.mark.parametrize("command", ["cut -d= -f2 app/.env", "grep -rh . . ", "touch a; cat app/.e*"])
    def test_an_unasked_command_sees_the_settings_without_them(self, workspace, command):
        said = bash(workspace, command)
        assert "8080" in said and "[REDACTED:" in said and SECRET not in said

    def test_an_approved_command_sees_them(self, workspace):
        assert SECRET in bash(replace(workspace, yes=False), "touch a; cat app/.env")
        assert review(workspace, "cat app/.env", ask=True).decision == "ask"
        assert SECRET in bash(workspace, "cat app/.env", ask=True)

    def test_a_copy_is_never_made_of_placeholders(self, workspace):
        assert review(workspace, "cp app/.env backup").decision == "ask"
        assert review(workspace, "echo app/.env >> .gitignore").decision == "allow"

    def test_git_sees_no_edit_in_a_committed_file_and_no_token_in_its_config(self, workspace):
        setup = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a"
        remote = f"git remote add origin https://me:{SECRET}@example.com/a"
        subprocess.run(f"{setup}; {remote}", shell=True, cwd=workspace.root, check=True)
        assert bash(workspace, "git status --short") == "Exit code 0 (no output)"
        assert SECRET not in bash(workspace, "cat .git/config app/.env")

    @pytest.mark.parametrize("value", [SECRET, "it's $(touch owned) 9x"])
    def test_a_placeholder_gets_its_value_and_is_never_code(self, workspace, value):
        with in_call() as call:
            mark = call.secrets.placeholder_for(value, "password")
            command = f"V='{mark}'; printf %s \"$V\" > copy"
            assert review(replace(workspace, allow_network=True), command).decision == "ask"
            bash(workspace, command)
            bare = bash(workspace, f"echo {mark} > other")
            assert bash(workspace, "echo [REDACTED:password_bcdfgh] > other").startswith("refused!")
        assert (workspace.root / "copy").read_text() == value and not (workspace.root / "owned").exists()
        assert bare.startswith("refused!") == (value != SECRET)
