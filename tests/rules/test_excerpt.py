import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.excerpt import excerpt


@pytest.mark.parametrize(
    "line",
    [
        "\rDownloading {n:3}/400 [=====>      ]",
        "{n}%|████▌     | {n}/400 [00:01<00:02, 3.{n}it/s]\n",
        "Receiving objects: {n}% ({n}/400)\n",
        "正在下载 {n}%\r",
        "retrying the connection\n",
        "lib.py:3: DeprecationWarning: old\n  warn(old)\n",
    ],
)
def test_a_warning_between_repeats_is_kept(line):
    repeats = "".join(line.format(n=n) for n in range(400))
    shown = excerpt(f"{repeats}\nWARNING: checksum mismatch\n{repeats}", 1000, "offset={offset}")
    assert "checksum mismatch" in shown and "repeated lines left out" in shown and "offset=" in shown
    assert line.format(n=399).strip().splitlines()[-1] in shown


def test_rows_of_figures_are_not_repeats():
    assert "repeated" not in excerpt("".join(f"2024-{n},{n}%,{n}/7\n" for n in range(400)), 1000)


def test_the_offset_is_in_the_original_text():
    text = "again and again\n" * 100 + "".join(f"line {n}\n" for n in range(1000))
    head, offset = re.match(r"(?s)(.*)\n\[cut: .*?; (\d+)\]", excerpt(text, 500, "{offset}")).groups()
    assert text[: int(offset)].endswith(head[-50:])


@given(st.lists(st.sampled_from(["a" * 30, "\n", "\r", "word ", "5%", "same line\n" * 12])).map("".join))
def test_an_excerpt_fits(text):
    shown = excerpt(text, 200, "read on at {offset}")
    assert len(shown) <= 200 and (shown == text) == (len(text) <= 200)
