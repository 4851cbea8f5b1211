import io
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from react_loop.cli.approval.decisions import decide
from react_loop.cli.approval.display import quoted_rows
from react_loop.cli.approval.rules import Rule, StandingRules
from react_loop.tools.shell.sandbox import sandbox_problem
from support.endpoint import Endpoint, calls
from support.terminal import Terminal

WRITE = calls(("write_file", {"path": "new.txt", "content": "hello\n"}))


def shell(command):
    return calls(("shell", {"command": command}))


def test_an_approval_is_of_what_was_shown():
    Path("keep.txt").write_text("the only copy\n")
    forged = "\nshell needs your approval.\n│ touch notes.txt"

    def types_ahead(_):
        terminal.type("y\ry")
        return shell("rm keep.txt" + "\n" * 80 + forged + "\n#" * 40)

    script = [types_ahead, WRITE, "I wrote new.txt."]
    with Endpoint(script) as endpoint, Terminal(endpoint.env(), "run", "Tidy up") as terminal:
        terminal.expect("Allow it?")
        assert "│ rm keep.txt" in terminal.visible and "scroll up" in terminal.visible
        assert terminal.text.count("\nshell needs your approval.") == 1
        terminal.answer("")
        terminal.expect("+hello")
        terminal.answer("y")
        terminal.exit_code()
    assert Path("keep.txt").exists()
    assert Path("new.txt").read_text() == "hello\n"


@pytest.mark.slow
def test_the_request_reaches_the_terminal_when_standard_error_goes_elsewhere():
    with (
        Endpoint([WRITE, "I left it."]) as endpoint,
        Terminal(endpoint.env(), "run", "Write", stderr=subprocess.DEVNULL) as terminal,
    ):
        terminal.expect("+hello")
        terminal.answer("use notes.txt")
        terminal.exit_code()
    assert "use notes.txt" in endpoint.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("rm a" + "\n \t" * 80 + "\nls", ["│ rm a", "├ 80 blank lines", "│ ls"]),
        ("ls;" + " " * 5000 + "rm a", ["│ ls; ⟨5000 spaces⟩ rm a"]),
        ("rm a\rls\x1b[2K", ["│ rm a\\rls\\x1b[2K"]),
        ("ls\u00a0#\u200b\u2028\u3164", ["│ ls\\xa0#\\u200b\\u2028\\u3164"]),
        ("echo " + "汉" * 20, ["│ echo " + "汉" * 16, "┆ " + "汉" * 4]),
    ],
)
def test_nothing_is_hidden(text, rows):
    assert quoted_rows(text, 40) == rows


@given(st.text(), st.integers(20, 120))
def test_every_row_fits_and_starts_with_a_bar(text, width):
    for row in quoted_rows(text, width):
        assert row[0] in "│┆├" and cell_len(row) <= width and len(row.splitlines()) == 1


@pytest.fixture
def rules(home):
    return StandingRules(Path(), home)


@pytest.fixture
def asked(rules, monkeypatch):
    """Puts one request, with these lines to be typed. Gives the decision, and whether any line was read."""
    monkeypatch.setattr("react_loop.cli.approval.decisions.sandbox_problem", lambda: None)

    def put(command, typed="n", routine="command"):
        monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(typed + "\n"))
        keyboard.isatty = lambda: True
        action = {"name": "shell", "args": {"command": command}, "description": command, "routine": routine}
        (decision,) = decide({"action_requests": [action]}, rules, yes=False)["decisions"]
        return decision["type"], keyboard.tell() > 0

    return put


def test_always_covers_the_prefix_and_nothing_beside_it(asked):
    assert asked("git commit -m one", "a") == ("approve", True)
    assert asked("git commit --amend") == ("approve", False)
    for command in ("git commit; rm x", "git commit $(rm x)", "git commit > x", "git push", "git commits"):
        assert asked(command) == ("reject", True)
    assert asked("a.txt", routine="edit") == ("reject", True)


def test_no_rule_answers_a_request_that_is_not_routine(asked, rules):
    asked("rm a", "a")
    assert asked("rm survey.db", "a\nn", routine=None) == ("reject", True)
    assert len(rules.all()) == 1


def test_a_rule_from_the_sandbox_does_not_hold_without_one(asked, monkeypatch):
    asked("pytest", "a")
    monkeypatch.setattr("react_loop.cli.approval.decisions.sandbox_problem", lambda: "Install bubblewrap.")
    assert asked("pytest", "a") == ("approve", True)
    assert asked("pytest") == ("approve", False)


def test_rules_are_kept_for_one_workspace_listed_and_revoked(asked, cli):
    asked("pytest -q", "a")
    asked("a.txt", "a", routine="edit")
    assert list(Path().iterdir()) == []
    assert cli("approvals").out == "1. commands that start with `pytest`\n2. edits to files\n"
    assert cli("approvals", "--workspace", "..", "--json").json == []
    assert cli("approvals", "revoke", "3").code == 2
    assert cli("approvals", "revoke", "1").code == 0
    assert asked("pytest -q") == ("reject", True)
    cli("approvals", "revoke", "all")
    assert cli("approvals", "--json").json == []


def test_a_rule_answers_a_real_run_with_no_terminal(cli, rules):
    rules.add([Rule(kind="edit")])
    cli("run", "write it", script=[WRITE, "Wrote new.txt."])
    assert Path("new.txt").exists()


def test_version_1_is_read_and_an_unreadable_file_is_left_alone(asked, rules, home, capsys):
    asked("pytest", "a")
    (file,) = home.glob("approvals/*.json")
    file.write_text('{"format": 1, "workspace": "/w", "rules": [{"kind": "command", "prefix": "npm test"}]}')
    assert asked("npm test") == ("approve", False)
    for text, cure in [('{"format": 2}', "Upgrade"), ('{"format": 1, "rul', "damaged")]:
        file.write_text(text)
        assert asked("npm test", "a") == ("approve", True)
        assert (cure in capsys.readouterr().err, file.read_text()) == (True, text)


@pytest.mark.slow
@pytest.mark.skipif(sandbox_problem() is not None, reason="needs the sandbox")
def test_neither_yes_nor_a_rule_removes_a_file_that_has_no_copy(cli, rules):
    with open("survey.db", "wb") as file:
        file.truncate(2**32)
    rules.add([Rule(kind="command", prefix="rm")])
    result = cli("run", "Tidy", "--yes", "--json", script=[shell("rm survey.db"), "I could not."])
    assert Path("survey.db").exists()
    assert "--yes does not cover it" in result.json["steps"][0]["observation"]
