"""Shortens text and says so."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from .secrets.shapes import pattern

_FEWEST_REPEATS = 8  # lines; a few repeats are ordinary in code and in tables
_MOST_LINES = 500_000  # that are looked through for repeats
_LONGEST_BAR = 300
_MAY_BE_PROGRESS = r"[%/:=#>█▏▎▍▌▋▊▉━░▒▓](?:(?<=%)|(?<=\d/)\d|(?<=/)s\b|(?<=[Aa]:) \d|[=#>█▏▎▍▌▋▊▉━░▒▓])"
_PROGRESS = r"""(?xi) [█▏▎▍▌▋▊▉━░▒▓]{2} | \[[=\#>.*\ -]{8,}\] | \d\ ?(?:it|[kmg]i?b)/s | \beta:?\ \d
    | (?:[a-z]{3}ing|progress|进度|正在|下载)[^,\t]{0,60}?(?:\d\ ?%|\d/\d)"""
_MOVING_PARTS = r"(?i)(?:[\d\s=#>.*:/|\\█▏▎▍▌▋▊▉━╸╺░▒▓⠀-⣿-]|(?<![a-z])[kmg]?i?b\b)+"


class _Part(NamedTuple):
    start: int  # in the original text
    text: str
    is_note: bool = False


def excerpt(text: str, limit: int, how_to_read_on: str = "") -> str:
    """The start and the end, in at most `limit` characters. `{offset}` in the advice is the cut's start.

    Progress bars and repeated lines go first, so that they do not push out what is said only once.
    """
    if len(text) <= limit:
        return text
    parts = list(_collapsed(text))
    shown = "".join(part.text for part in parts)

    def note(left_out: int, offset: int) -> str:
        advice = "; " + how_to_read_on.replace("{offset}", str(offset)) if how_to_read_on else ""
        return f"\n[cut: {left_out} of {len(text)} characters left out{advice}]\n"

    room = max(limit - len(note(len(text), len(text))) - 1, 0)
    if len(shown) <= room:
        kept = sum(len(part.text) for part in parts if not part.is_note)
        return shown + note(len(text) - kept, next(part.start for part in parts if part.is_note))
    head, tail = room - room // 3, room // 3
    # A value cut in the middle would read as another value.
    while head > room // 2 and _inside_a_word(shown, head):
        head -= 1
    while tail > room // 6 and _inside_a_word(shown, len(shown) - tail):
        tail -= 1
    return shown[:head] + note(len(text) - head - tail, _origin(parts, head)) + shown[len(shown) - tail :]


def one_line(text: str, limit: int) -> str:
    flat = " ".join(text[: limit * 4].split())
    return flat if len(flat) <= limit and len(text) <= limit * 4 else flat[: limit - 1] + "…"


def _collapsed(text: str) -> Iterator[_Part]:
    """A run of lines that have all been seen before keeps only its last, which is a bar's final state."""
    seen: set[str] = set()

    def is_repeat(line: re.Match[str]) -> bool:
        known = len(seen)
        seen.add(_shape(line[0]))
        return len(seen) == known

    done = 0
    lines = islice(pattern(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+").finditer(text), _MOST_LINES)
    for repeats, run in groupby(lines, is_repeat):
        if not repeats:
            continue
        starts = [line.start() for line in run]
        note = f"[{len(starts) - 1} repeated lines left out]\n"
        if len(starts) > _FEWEST_REPEATS and starts[-1] - starts[0] > 2 * len(note):
            yield _Part(done, _with_line_end(text[done : starts[0]]))
            yield _Part(starts[0], note, is_note=True)
            done = starts[-1]
    yield _Part(done, text[done:])


def _with_line_end(text: str) -> str:
    return text[:-1] + "\n" if text.endswith("\r") else text


def _shape(line: str) -> str:
    """Two states of one progress bar have the same shape. Any other line is its own."""
    if len(line) > _LONGEST_BAR:
        return line
    if line.endswith("\r") or (pattern(_MAY_BE_PROGRESS).search(line) and pattern(_PROGRESS).search(line)):
        return re.sub(_MOVING_PARTS, " ", line)
    return line


def _origin(parts: list[_Part], position: int) -> int:
    """Where a position of the collapsed text is in the original."""
    for part in parts:
        if position < len(part.text):
            return part.start if part.is_note else part.start + position
        position -= len(part.text)
    return 0


def _inside_a_word(text: str, cut: int) -> bool:
    pair = text[cut - 1 : cut + 1]
    return pair.isascii() and pair.isalnum()
