import io
import json
import re
import subprocess
import threading
from pathlib import Path

import pytest

from react_loop.cli.chat.commands import COMMANDS, read_command
from react_loop.tools.shell.sandbox import sandbox_problem
from support.endpoint import Endpoint, answer, calls, error
from support.terminal import Terminal

READ = calls(("read_file", {"path": "stock.txt"}))


def write(path, content):
    return calls(("write_file", {"path": path, "content": content}))


def last_said(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"][-1]


@pytest.fixture
def chat(cli, monkeypatch):
    def piped(*lines, flags=(), script=("OK",)):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return cli(*flags, script=script)

    return piped


def test_editing_on_a_real_terminal(cli):
    cli("run", "An earlier question")
    Path("src").mkdir()
    Path("src/报表.py").touch()
    paste = "Why does this fail?\nTraceback (most recent call last):\n\n/undo\nKeyError: 'zone'"
    release = threading.Event()
    script = ["**Bold** List<T>\n\n- 2*3*4", "Two.", lambda _: release.wait(90) and "Late.", "Three."]
    with Endpoint(script) as endpoint, Terminal(endpoint.env()) as terminal:
        terminal.prompt()
        terminal.type("\x1b[A")
        terminal.expect("> An earlier question")
        terminal.type("\x03")
        terminal.prompt()
        terminal.paste(paste)
        terminal.expect("KeyError")
        terminal.enter()
        terminal.expect("Bold List<T>\n\n • 2*3*4")
        terminal.prompt()
        for keys, shown in [("See\\\rnow\x1b\r@s", "src/"), ("\t报", "报表.py"), ("\t", "@src/报")]:
            terminal.type(keys)
            terminal.wait(
                lambda shown=shown: shown in terminal.visible.replace("报 ", "报").replace("表 ", "表")
            )
        terminal.enter()
        terminal.expect("Two.")
        terminal.send("Slow")
        terminal.wait(lambda: len(endpoint.requests) == 3)
        terminal.type("\x03")
        terminal.expect("Interrupted")
        release.set()
        terminal.prompt()
        terminal.type("/res")
        terminal.expect("go on with an unfinished turn")
        terminal.type("\t")
        terminal.enter()
        terminal.expect("Three.")
        terminal.prompt()
        terminal.type("\x04")
        assert terminal.exit_code() == 0
    assert [last_said(request) for request in endpoint.requests] == [
        paste,
        "See\nnow\n@src/报表.py",
        "Slow",
        "Slow",
    ]
    assert terminal.text.count("Two.") == 1


@pytest.mark.slow
def test_a_reply_shows_as_it_comes_and_holds_back_a_secret():
    key = "sk-proj-" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL"
    reply = answer(f"Your key is {key} as given. " + "And so on. " * 20).but(fault="stall")
    with Endpoint([reply]) as endpoint, Terminal(endpoint.env()) as terminal:
        terminal.send("hello")
        terminal.expect("as given")
    assert key[:14].encode() not in terminal.raw


@pytest.mark.slow
def test_a_commands_output_shows_as_it_comes():
    command = "printf 'first%s\\033[2J\\n' line; until [ -e go ]; do sleep 0.1; done"
    script = [calls(("shell", {"command": command})), "Done."]
    with Endpoint(script) as endpoint, Terminal(endpoint.env(), "--yes", "--unsandboxed") as terminal:
        terminal.send("Run it")
        terminal.expect("firstline")
        assert "Observation" not in terminal.text
        Path("go").touch()
        terminal.expect("Done.")
    assert b"\x1b[2J" not in terminal.raw


def test_piped_lines_are_turns_and_only_answers_are_printed(chat):
    Path("stock.txt").write_text("bolts: 4417\n")
    result = chat("hello", "bolts?", "/exit", "never read", script=["Hi there.", READ, "There are 4417."])
    assert result.out == "Hi there.\nThere are 4417.\n"
    assert "Hi there." in json.dumps(result.requests[1])


def test_no_command_and_no_failure_ends_the_chat(chat):
    mistakes = ["/hlep", "/resume", "/resume nope", "/undo", "/undo x", "/diff 1 2", "/clear all", "/allow x"]
    result = chat(*mistakes, "/approvals revoke 7", "first", "/resume", script=[error(401), "Back."])
    assert "Did you mean /help?" in result.err
    assert (result.code, result.out, len(result.requests)) == (0, "Back.\n", 2)


def test_a_new_message_does_not_revive_a_broken_off_task(chat, cli):
    result = chat("delete the logs", "hello", flags=["--thread", "t"], script=[error(401), "Hi."])
    assert "broken off" in result.requests[-1]["messages"][-1]["content"]
    assert cli("replay", "t").code == 0


@pytest.mark.parametrize(
    "message", ["/srv/shop/app.log is what?", "/tmp", "/login returns 500", " /help", "/undo\nthis", "/ 2"]
)
def test_a_message_may_begin_with_a_slash(message):
    assert read_command(message) is None


def test_help_lists_every_command(chat):
    assert re.findall(r"^/(\w+)", chat("/help").out, re.M) == list(COMMANDS)


def test_model_cost_and_grants(chat):
    reply = answer("OK", usage={"prompt_tokens": 1200, "completion_tokens": 7})
    result = chat("hi", "/model other", "/allow git network", "/deny network", "hi", "/cost", script=[reply])
    assert [request["model"] for request in result.requests] == ["test-model", "other"]
    assert "may not use the network, and may write to .git" in result.out
    assert "This thread: 2 model calls, 2,400 tokens in (0 cached), 14 out" in result.out


def test_clear_resume_and_continue_choose_the_thread(chat, cli):
    Path("other").mkdir()
    cli("run", "apples", "--thread", "a")
    cli("run", "elsewhere", "--thread", "b", "--workspace", "other")
    result = chat("one", "/clear", "two", "/resume b", "/resume a", "three", flags=["--continue"])
    assert ["apples" in json.dumps(sent) for sent in result.requests] == [True, False, True]
    assert "another folder" in result.err


def test_undo_works_a_turn_at_a_time(chat):
    script = [write("a.txt", "one\n"), "Wrote a.txt.", write("b.txt", "two\n"), "Wrote b.txt.", "Noted."]
    result = chat("make a", "make b", "/diff 2", "/undo", "thanks", flags=["--yes"], script=script)
    assert "+two" in result.out and "+one" not in result.out
    assert (Path("a.txt").exists(), Path("b.txt").exists()) == (True, False)
    assert "undo" in last_said(result.requests[-1])
    chat("/redo", "/undo 1", flags=["--continue"])
    assert (Path("a.txt").exists(), Path("b.txt").exists()) == (False, True)


@pytest.mark.slow
@pytest.mark.skipif(sandbox_problem() is not None, reason="needs the sandbox")
def test_a_day_of_work_in_one_chat_without_yes():
    def git(*args):
        return subprocess.run(["git", *args], check=True, capture_output=True, text=True).stdout

    git("init", "-q")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    branch = calls(("shell", {"command": "git switch -c fix"}))
    commit = calls(("shell", {"command": "git add . && git commit -qm Fix"}))
    script = [
        branch,
        "I could not: .git is read-only.",
        branch,
        write("a.txt", "1\n"),
        "Done.",
        write("b.txt", "2\n"),
        "Done.",
        commit,
        "Done.",
    ]
    with Endpoint(script) as endpoint, Terminal(endpoint.env()) as terminal:
        terminal.send("Make a branch")
        terminal.answer("a")
        terminal.expect("/allow git")
        terminal.send("/allow git")
        terminal.send("Again, and write a")
        terminal.answer("a")
        terminal.send("Write b")
        terminal.send("/undo")
        terminal.send("Commit")
        terminal.answer("y")
        terminal.send("/exit")
        assert terminal.exit_code() == 0
    assert git("ls-tree", "--name-only", "fix") == "a.txt\n"


@pytest.mark.slow
def test_a_paste_during_a_turn_waits_as_one_message():
    release = threading.Event()
    with (
        Endpoint([lambda _: release.wait(90) and "One.", "Two."]) as endpoint,
        Terminal(endpoint.env()) as terminal,
    ):
        terminal.send("First")
        terminal.expect("Thinking")
        terminal.paste("line a\nline b\n" + "c" * 5000)
        release.set()
        terminal.expect("One.")
        terminal.expect("ccc")
        terminal.enter()
        terminal.expect("Two.")
    assert last_said(endpoint.requests[1]) == "line a\nline b\n" + "c" * 5000


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["xterm-256color", "dumb"])
def test_ctrl_c_at_a_question_or_in_a_command_leaves_the_chat_usable(kind):
    script = [calls(("shell", {"command": "touch began; sleep 600"})), "Hello."]
    with Endpoint(script) as endpoint, Terminal({**endpoint.env(), "TERM": kind}) as terminal:
        terminal.prompt()
        terminal.type("Wait\r")
        terminal.expect("instead:")
        terminal.type("\x03")
        terminal.prompt()
        terminal.type("/resume\r")
        terminal.answer("y")
        terminal.wait(Path("began").exists)
        terminal.type("\x03")
        terminal.expect("Interrupted", times=2)
        terminal.prompt()
        terminal.type("hello\r")
        terminal.expect("Hello.")
        terminal.prompt()
        terminal.type("\x04")
        assert terminal.exit_code() == 0


@pytest.mark.slow
def test_being_terminated_leaves_the_terminal_as_it_was():
    with (
        Endpoint([answer("Late.").but(delay=90)]) as endpoint,
        Terminal(endpoint.env(), "run", "hi") as terminal,
    ):
        terminal.expect("Thinking")
        terminal.process.terminate()
        assert (terminal.exit_code(), terminal.echoes(), terminal.screen.cursor.hidden) == (-15, True, False)
