import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from react_loop.cli.approval.display import quoted_rows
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
