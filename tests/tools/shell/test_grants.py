import socket
import subprocess
from dataclasses import replace

import pytest

from react_loop.state.errors import SettingsError
from react_loop.tools import Workspace, builtin_tools
from react_loop.tools.shell.tool import shell_tool
from support.calls import bash, in_call, needs_sandbox

pytestmark = needs_sandbox


def user(folder, command):
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(workspace, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text('[user]\nname = 王 \\"Li\\" Si\nemail = li@example.com\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    files = "mkdir pkg; echo 1 > pkg/a; echo 2 > top; echo '*.log' > .gitignore"
    user(workspace.root, f"git init -q; {files}; git add .; git commit -qm first")
    return workspace.root


def test_the_network_is_named_as_the_cause_and_can_be_granted(workspace):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "--allow-network" in bash(workspace, command)
        assert bash(replace(workspace, allow_network=True), command).startswith("Exit code 0")


def test_a_variable_is_named_as_the_cause_and_can_be_passed(workspace, monkeypatch):
    monkeypatch.setenv("SHOP_HANDLE", "q7Zk2Lm9Xw4")
    assert "--env SHOP_HANDLE" in bash(workspace, "echo $SHOP_HANDLE")
    assert bash(replace(workspace, env=("SHOP_HANDLE",)), "echo $SHOP_HANDLE") == "q7Zk2Lm9Xw4"
    for wrong, cure in (("NOT_SET_ANYWHERE", "Export it"), ("A=hidden", "takes a name")):
        with pytest.raises(SettingsError, match=cure) as error:
            builtin_tools(workspace, env=[wrong])
        assert "hidden" not in str(error.value)


@pytest.mark.parametrize(
    "command", ["ls -l {}", "[ -e {} ] || echo missing", "cat link", "ls ..", "ls ../*.xlsx"]
)
def test_a_hidden_file_is_not_reported_as_missing(workspace, tmp_path, command):
    (tmp_path / "report.xlsx").touch()
    (workspace.root / "link").symlink_to(tmp_path / "report.xlsx")
    said = bash(workspace, command.format(tmp_path / "report.xlsx"))
    assert said.startswith("permission!") and "--add-dir" in said


@pytest.mark.parametrize(
    "command", ["ls ../absent", "grep -A 1 /etc a", "cd ..; cd work; ls /usr /tmp", "cut -d / -f1 a"]
)
def test_nothing_else_is_called_hidden(workspace, command):
    (workspace.root / "a").write_text("/etc\n")
    assert "hides" not in bash(workspace, command)


def test_git_writes_only_with_its_grant_and_never_to_hooks_or_config(workspace, repository):
    commit = "git checkout -qb new && echo 3 > 预算 && git add . && git commit -qm second"
    assert "--allow-git" in bash(workspace, commit)
    granted = replace(workspace, allow_git=True)
    assert 'second 王 "Li" Si\n\n预算' in bash(granted, f"{commit} && git show --format='%s %an' --name-only")
    config = (repository / ".git/config").read_text()
    for command in (
        "git config core.pager x",
        "touch .git/hooks/pre-push",
        "echo ../x > .git/commondir",
        "mv .git x",
    ):
        assert bash(granted, f"eval '{command}'").startswith(("permission!", "error!"))
    assert (repository / ".git/config").read_text() == config
    assert not any((repository / ".git" / name).exists() for name in ("commondir", "hooks/pre-push"))
    for command in ("rm -rf .git", "git stash clear", "git push -f"):
        assert shell_tool(granted).review({"command": command}).decision == "ask"


def test_a_new_repository_is_kept_without_what_would_run_a_program(workspace):
    granted = replace(workspace, allow_git=True)
    assert bash(granted, "git init -q a && git clone -q a b 2>/dev/null").startswith("Exit code 0")
    said = bash(granted, "git init -q c && git -C c config core.fsmonitor x && touch c/.git/hooks/pre-commit")
    assert "config.blocked" in said and "hooks.blocked" in said


def test_a_stash_that_fails_in_silence_is_explained(workspace, repository):
    (repository / "top").write_text("new\n")
    said = bash(workspace, "git stash -q; cat top")
    assert said.startswith("new\n") and "git stash changed nothing" in said and "--allow-git" in said
    with in_call():
        bash(workspace, said.rpartition(": ")[2])
        assert bash(workspace, "cat /tmp/old/top") == "2"
    for harmless in ("git stash list", "git clone -q . /tmp/clone; cd /tmp/clone; git stash"):
        assert "changed nothing" not in bash(workspace, harmless)
    assert bash(replace(workspace, allow_git=True), "git stash -q; cat top") == "2"


def test_git_in_a_worktree(repository, tmp_path):
    user(repository, "git worktree add -q ../tree; git worktree add -q ../other; echo 9 > ../tree/top")
    tree = Workspace(tmp_path / "tree", yes=True)
    assert bash(tree, "git status --short") == " M top"
    bash(replace(tree, allow_git=True), "git commit -qam second; git worktree prune; git config a.b c")
    assert user(tmp_path / "other", "git log -1 --format=%s tree; git config a.b || true") == "second\n"


def test_a_git_file_cannot_ask_to_see_another_repository(repository, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/.git").write_text(f"gitdir: {repository}/.git")
    assert "first" not in bash(Workspace(tmp_path / "folder"), "git log")


def test_git_in_a_subfolder_sees_the_history_and_not_the_other_files(repository):
    user(repository, "echo 9 > pkg/a; touch pkg/x.log; echo private > untracked")
    part = Workspace(repository / "pkg", yes=True)
    assert bash(part, "git status --short") == " M a"
    assert "private" not in bash(part, "git status; cat ../untracked")
    bash(replace(part, allow_git=True), "git commit -qam second")
    assert user(repository, "git show --format=%s --name-status").split() == ["second", "M", "pkg/a"]


def test_package_mirrors_come_with_the_network_but_not_their_credentials(workspace, tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (tmp_path / "user/.npmrc").write_text(
        "registry=https://example.com/\n//example.com/:_authToken=Xk9mQ2vLp7Fake01\n"
    )
    said = bash(replace(workspace, allow_network=True), "touch a; cat ~/.npmrc")
    assert said == "registry=https://example.com/"
