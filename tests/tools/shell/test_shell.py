import os
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_loop import ScriptedModel, create_agent
from react_loop.rules.secrets.thread import Secrets
from react_loop.rules.shell.exit_codes import meaning
from react_loop.tools import Miss, ToolFailure, Workspace, builtin_tools
from react_loop.tools.shell import review as reviewer
from react_loop.tools.shell import runner
from react_loop.tools.shell import tool as shell
from react_loop.tools.shell.check import exited_with_zero, verify_command
from react_loop.tools.shell.hints import hidden_paths
from react_loop.tools.shell.mounts import View
from react_loop.tools.shell.output import Output
from react_loop.tools.shell.tool import shell_tool
from react_loop.tools.undo import undo
from support.calls import bash, in_call, needs_sandbox


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def review(command, workspace, **options):
    return shell_tool(workspace, **options).review({"command": command})


@pytest.fixture
def with_sandbox(monkeypatch):
    monkeypatch.setattr(reviewer, "sandbox_problem", lambda: None)


def test_reads_run_unasked_and_the_rest_needs_approval(workspace, with_sandbox):
    reads, writes = review("ls", workspace), review("touch a", workspace)
    assert (reads.decision, reads.effect) == ("allow", "read_only")
    assert (writes.decision, writes.effect, writes.preview) == ("ask", None, "touch a")
    assert review("touch a", replace(workspace, yes=True)).decision == "allow"
    assert review("touch a", replace(workspace, yes=True, read_only=True)).decision == "deny"
    assert review("touch a", workspace, unsandboxed=True).decision == "ask"


def test_a_folders_own_ls_is_not_known_to_be_read_only(workspace, with_sandbox):
    (workspace.root / ".venv/bin").mkdir(parents=True)
    (workspace.root / ".venv/pyvenv.cfg").touch()
    (workspace.root / ".venv/bin/ls").touch(0o755)
    assert review("ls", workspace).decision == "ask"


def test_with_no_sandbox_everything_asks_unless_the_user_opted_out(workspace, monkeypatch):
    for module in (reviewer, runner):
        monkeypatch.setattr(module, "sandbox_problem", lambda: "Install it.")
    workspace = replace(workspace, yes=True)
    verdict = review("ls", workspace)
    assert verdict.decision == "ask" and "no sandbox" in verdict.reason and "Install it." in verdict.reason
    assert review("touch a", workspace, unsandboxed=True).decision == "allow"
    assert shell_tool(workspace).invoke({"command": "echo approved"}) == "approved"


def test_a_red_line_is_refused_by_the_review_and_again_by_the_tool(workspace, monkeypatch):
    monkeypatch.setattr(shell, "run", lambda *_, **__: pytest.fail("it must not run"))
    tool = shell_tool(replace(workspace, yes=True), unsandboxed=True)
    verdict = tool.review({"command": "mkfs.ext4 /dev/no-such-disk"})
    assert verdict.decision == "deny" and verdict.red_line
    with pytest.raises(ToolFailure, match="red line"):
        tool.invoke({"command": "mkfs.ext4 /dev/no-such-disk"})


def test_silence_is_reported(workspace):
    assert shell_tool(workspace).invoke({"command": "true"}) == "Exit code 0 (no output)"


@pytest.mark.parametrize(
    ("command", "first_line", "kind"),
    [
        ("echo 'Permission denied'; echo 1 failed; exit 2", "Exit code 2", "error"),
        ("cat missing", "Exit code 1", "not_found"),
        ("no-such-program", "Exit code 127", "not_found"),
        ("touch a; ./a", "Exit code 126", "permission"),
    ],
)
def test_failures(workspace, command, first_line, kind):
    with pytest.raises(ToolFailure) as failure:
        shell_tool(workspace).invoke({"command": command})
    assert (str(failure.value).split("\n")[0], failure.value.kind) == (first_line, kind)


@pytest.mark.parametrize(("command", "kind"), [("sleep 60", "unknown_outcome"), ("tail -f a", "timeout")])
def test_the_time_limit(workspace, command, kind):
    (workspace.root / "a").touch()
    with pytest.raises(ToolFailure, match="time limit") as failure:
        shell_tool(workspace).invoke({"command": command, "timeout": 0.1})
    assert failure.value.kind == kind


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_output_in_another_encoding_is_read(workspace, encoding):
    (workspace.root / "a").write_text("销售额合计", encoding=encoding)
    assert shell_tool(workspace).invoke({"command": "cat a"}) == "销售额合计"


@needs_sandbox
def test_verify_is_sandboxed_and_can_be_undone(workspace, home):
    with in_call():
        result = verify_command("touch made ../beside", workspace, timeout_s=30)
    assert result.exit_code == 1 and not (workspace.root.parent / "beside").exists()
    assert undo("t", home).removed == [workspace.root / "made"]


@pytest.mark.parametrize(
    "command", ["printf x; cat a", "tail -n 2 a", "cat a; echo ok; cat a", "grep -a = a"]
)
def test_a_piece_of_utf16_can_still_be_redacted(workspace, command):
    (workspace.root / "a").write_text("A=1\nPASSWORD=swordfish\n", encoding="utf-16")
    output = shell_tool(workspace).invoke({"command": command})
    assert "PASSWORD=swordfish" in output and "\0" not in output


@pytest.mark.parametrize(
    "command", ["echo B=2 >> sub/.env", "rm -r sub", "mv sub/.env x", "chmod 666 sub/.env"]
)
def test_with_no_sandbox_an_env_file_is_put_back(workspace, home, monkeypatch, command):
    for module in (reviewer, runner):
        monkeypatch.setattr(module, "sandbox_problem", lambda: "Install it.")
    file = workspace.root / "sub/.env"
    file.parent.mkdir()
    file.touch(0o600)
    file.write_text("A=1\n")
    with in_call(), pytest.raises(ToolFailure, match="protected and was put back"):
        shell_tool(workspace).invoke({"command": command})
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("A=1\n", 0o600)
    assert undo("t", home).complete and os.listdir(file.parent) == [".env"]
    shell_tool(replace(workspace, allow_protected=True)).invoke({"command": "echo B=2 > sub/.env"})
    assert file.read_text() == "B=2\n"


@needs_sandbox
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("mode", [0o755, 0o700])
def test_root_in_another_users_folder_is_told_why(workspace, mode):
    os.chown(workspace.root, 1234, 1234)
    workspace.root.chmod(mode)
    with pytest.raises(ToolFailure, match="--user 1234:1234"):
        shell_tool(workspace).invoke({"command": "touch a"})


def test_files_in_two_encodings_are_each_read(workspace):
    (workspace.root / "a").write_text("发票须在三十天内提交\n小\n", encoding="gbk")
    said = bash(workspace, "echo 测试通过 ✓; cat a; echo 上海的销售额")
    assert said == "测试通过 ✓\n发票须在三十天内提交\n小\n上海的销售额"


def test_no_match_and_a_difference_are_results_but_no_passed_check(workspace):
    with in_call() as call:
        assert isinstance(bash(workspace, "echo a | grep b"), Miss)
        assert bash(workspace, "echo a | cmp -s - /dev/null") == "Exit code 1 (they differ)"
    assert not exited_with_zero({"ok": True, "notes": call.notes})


def test_output_is_streamed_while_the_command_runs_and_without_its_secrets(workspace, monkeypatch):
    monkeypatch.setenv("SHOP_HANDLE", "q7Zk2Lm9Xw4")
    command = "echo $SHOP_HANDLE; printf DB_PASSWORD=Xk9m; until [ -e go ]; do sleep 0.01; done; echo Q2vLp7"
    tools = builtin_tools(workspace, yes=True, unsandboxed=True, env=["SHOP_HANDLE"])
    agent = create_agent(ScriptedModel([ScriptedModel.call("shell", command=command), "Done."]), tools)
    sent = []
    for event in agent.stream({"messages": "Run it."}, stream_mode="custom"):
        if event.get("type") == "output":
            sent.append(re.sub(r"\[REDACTED:\w+\]", "*", event["text"]))
            (workspace.root / "go").touch()
    assert sent == ["*\n", "DB_PASSWORD=*\n"]


def test_a_key_that_arrives_in_pieces_is_hidden_in_each():
    output, secrets = Output(), Secrets()
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    for line in ("-----BEGIN PRIVATE KEY-----", body, body[::-1]):
        output.add(f"{line}\n".encode())
        assert line not in output.take(secrets) or "BEGIN" in line


PIECES = "mv cp rm cd grep sed -i a '' * [ ] [[ -f ! ~ .. .env > | && ; & $( ) $X ' 名 git test xargs".split()  # noqa: SIM905


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.sampled_from([*PIECES, "*/" * 1500, "x" * 300]), min_size=1, max_size=7).map(" ".join))
def test_any_line_can_be_judged_and_explained(tmp_path_factory, line):
    workspace = Workspace(tmp_path_factory.mktemp("work"), yes=True, allow_git=True)
    (workspace.root / "a").touch()
    with in_call():
        assert review(line, workspace).decision in ("allow", "ask", "deny")
    assert workspace.root / "a" not in hidden_paths(line, line, View(workspace), failed=True)
    assert meaning(line, 2, "") is None and meaning(line, 1, "bash: failed") is None
