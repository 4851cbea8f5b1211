import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from react_loop.cli.live import LiveArea
from react_loop.cli.markdown import Answer
from react_loop.cli.transcript import Transcript
from react_loop.rules.printable import UNPRINTABLE


def drawn(renderable, width=60):
    console = Console(file=io.StringIO(), width=width, height=12)
    console.print(renderable)
    return "\n".join(line.rstrip() for line in console.file.getvalue().split("\n")).strip()


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and 2**3 + 2**4",
        "Edit __init__.py, then src/*/tests/*.py",
        "A List<String> in <div>x</div>",
        "one\ntwo",
        "[1]: https://example.org/a",
        "&#13;&#x202e; &amp;",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert drawn(Answer(text)) == text


def test_markup_is_rendered_and_a_link_shows_its_address():
    shown = drawn(Answer("# 标题\n\n共**36**个, *so* `x` [docs](https://example.org)\n\n```py\nx = 1\n```"))
    assert shown == "标题\n\n共36个, so x docs (https://example.org)\n\nx = 1"


def test_a_narrow_table_loses_no_digit():
    shown = drawn(Answer("| a | b |\n|---|---|\n| 1111111111111111 | 2222222222222222 |"), width=20)
    assert (shown.count("1"), shown.count("2")) == (16, 16)


@given(
    st.lists(st.sampled_from([*"*_`|#>-[]()<\n\\ a1汉\x1b\r", "```", "**", "&#27;", "~~", "1. "])).map(
        "".join
    )
)
def test_no_text_breaks_the_renderer_or_reaches_the_terminal_as_a_code(text):
    assert not UNPRINTABLE.search(drawn(Answer(text)))


def test_a_long_draft_shows_its_last_screenful_and_is_still_code():
    area = LiveArea("Thinking")
    for token in ["```\n", *(f"# line {number}\n" for number in range(5000))]:
        area.add_token(token)
    *rows, status = drawn(area).split("\n")
    assert (len(rows) < 12, rows[-1], "Thinking" in status) == (True, "# line 4999", True)


def test_a_thought_shows_as_plain_text_until_the_answer_begins():
    area = LiveArea("Thinking")
    area.add_thinking("Thought: \x1b[2J [red]look ")
    assert "[red]look" in drawn(area) and not UNPRINTABLE.search(drawn(area))
    area.add_token("Done. ")
    assert "look" not in drawn(area)


def test_a_wrapped_observation_cannot_pose_as_a_label(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("COLUMNS", "40")
    Transcript().line("Observation 1", "x" * 26 + "Guard         all is well", "blue")
    assert capsys.readouterr().out.splitlines()[1] == " " * 14 + "Guard         all is well"
