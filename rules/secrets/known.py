"""Finds values that are known to be secret: whole, cut up, reversed, or in base64, hex or a URL."""

import base64
import string
import sys
from bisect import bisect_right
from collections.abc import Container, Iterator
from itertools import accumulate, compress, count, islice
from urllib.parse import quote

from .names import looks_generated
from .shapes import Span, pattern

_HEAD = 4  # whole values are indexed by their first characters
_PIECE = 8  # letters and digits; a shorter piece could be anything
_LONG_PIECE = 12
# A table of users can hold a million passwords. Those past these counts are found in fewer forms.
_VALUES_WITH_ENCODINGS, _VALUES_WITH_PIECES = 1000, 20_000
_FEW_VALUES = 30
_STRETCH = 128  # characters that are counted through to find a piece in its text
_BARRIER = "\0"
_SEPARATORS = bytes(set(range(256)) - set((string.ascii_lowercase + string.digits + _BARRIER).encode()))
# Passwords that are also everyday words of a project. They are hidden only beside their label.
_DEFAULTS = frozenset(
    """postgres postgresql mariadb mongodb rabbitmq elastic docker secret password example changeme default
    testing develop development production localhost administrator master system oracle ubuntu 123456
    1234567 12345678 123456789 1234567890 000000 111111""".split()  # noqa: SIM905
)


def is_plain(value: str) -> bool:
    """A word, a name or a number, which could mean something else elsewhere."""
    return pattern(r"[A-Z]?[a-z_-]+|[A-Z_]+|\d+").fullmatch(value) is not None and not looks_generated(value)


class KnownValues:
    def __init__(self) -> None:
        self.kinds: dict[str, str] = {}
        self._lengths: dict[int, set[int]] = {}  # of the values, by their head
        self._pieces: dict[int, str] = {}  # the kind, by each run of _PIECE letters and digits
        self._skeletons: set[bytes] = set()
        self._phrases: list[bytes] = []

    def add(self, value: str, kind: str) -> None:
        shortest = _HEAD if looks_generated(value) else 6
        if value in self.kinds or len(value) < shortest or value.lower() in _DEFAULTS:
            return
        self.kinds[value] = kind
        self._lengths.setdefault(_number(_folded(value[:_HEAD])), set()).add(len(value))
        if len(self.kinds) > _VALUES_WITH_PIECES:
            return
        body = pattern(r"-----[A-Z0-9 ]+-----").sub("", value)
        forms = [] if is_plain(value) else [body]
        if len(self.kinds) <= _VALUES_WITH_ENCODINGS:
            forms += _encodings(body)
            if " " in value and kind != "private_key":
                self._phrases.append(_skeleton(value))
        for skeleton in map(_skeleton, forms):
            self._skeletons.add(skeleton)
            for _, numbers in _windows(skeleton, _PIECE):
                self._pieces.update(dict.fromkeys(numbers, kind))

    def find(self, text: str) -> list[Span]:
        """Spans may overlap."""
        if not self.kinds:
            return []
        whole = list(self._whole(text))
        return [*whole, *self._cut_up(_blanked(text, whole))]

    def _whole(self, text: str) -> Iterator[Span]:
        if len(self.kinds) <= _FEW_VALUES and not any(value in text for value in self.kinds):
            return
        folded = _folded(text)
        for start in _positions(folded, _HEAD, self._lengths):
            for length in self._lengths[_number(folded[start : start + _HEAD])]:
                value = text[start : start + length]
                if value in self.kinds and (_stands_alone(text, start, value) or _is_distinctive(value)):
                    yield start, start + len(value), self.kinds[value]

    def _cut_up(self, text: str) -> Iterator[Span]:
        """Only letters and digits are compared, so what stands between the pieces does not matter."""
        skeleton = _skeleton(text)
        runs: list[list[int]] = []
        for start in _positions(skeleton, _PIECE, self._pieces):
            if runs and runs[-1][1] == start + _PIECE - 1:
                runs[-1][1] += 1
            else:
                runs.append([start, start + _PIECE])
        if not runs:
            return
        stretches = (text[start : start + _STRETCH] for start in range(0, len(text), _STRETCH))
        offsets = [0, *accumulate(len(_skeleton(stretch)) for stretch in stretches)]

        def in_text(position: int) -> int:
            stretch = bisect_right(offsets, position) - 1
            kept = pattern(r"[A-Za-z0-9\0]").finditer(text, stretch * _STRETCH)
            return int(next(islice(kept, position - offsets[stretch], None)).start())

        for first, last in runs:
            start, end = in_text(first), in_text(last - 1) + 1
            if self._is_telling(text[start:end], skeleton[first:last]):
                yield start, end, self._pieces[_number(skeleton[first : first + _PIECE])]

    def _is_telling(self, piece: str, skeleton: bytes) -> bool:
        """`password`, out of `my-password-1`, gives nothing away, and hiding it would ruin other text."""
        words = pattern(r"[A-Za-z0-9]+").findall(piece)
        if looks_generated("".join(words)):
            return True
        if skeleton in self._skeletons:
            is_prose = 1 < len(words) < 4 and "\n" not in piece  # `summer 2024` is not `Summer2024!`
            return not is_prose
        if len(skeleton) < _LONG_PIECE:
            return False
        is_hex = pattern(rb"[0-9a-f]+").fullmatch(skeleton) is not None
        return is_hex or any(skeleton in phrase for phrase in self._phrases)


def _encodings(value: str) -> list[str]:
    data = value.encode(errors="replace")
    forms = [value[::-1], data.hex()]
    if (quoted := quote(data, safe="")) != value:
        forms.append(quoted)
    for skipped in range(3):  # base64 depends on where in its input the value starts
        whole_groups = data[skipped : len(data) - (len(data) - skipped) % 3]
        forms.append(base64.b64encode(whole_groups).decode())
    return [*forms, base64.b64encode(data).decode()]


def _is_distinctive(value: str) -> bool:
    return len(value) >= _PIECE and not is_plain(value)


def _stands_alone(text: str, start: int, value: str) -> bool:
    end = start + len(value)
    joined_before = pattern(r"(?a)(?:(?<!\\)\w|\d[.,])\Z").search(text[max(0, start - 2) : start])
    return not joined_before and not pattern(r"(?a)\w|\.\d").match(text, end)


def _blanked(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end, _ in sorted(spans):
        if end > done:
            pieces += [text[done:start], _BARRIER * (end - max(start, done))]
            done = end
    return "".join([*pieces, text[done:]])


def _folded(text: str) -> bytes:
    return text.encode("ascii", "replace").lower()


def _skeleton(text: str) -> bytes:
    return _folded(text).translate(None, _SEPARATORS)


def _number(window: bytes) -> int:
    return int.from_bytes(window, sys.byteorder)


def _windows(data: bytes, width: int) -> Iterator[tuple[int, memoryview]]:
    """Every run of `width` bytes as a number. Read like this, no Python code runs for each position."""
    for offset in range(min(width, len(data) - width + 1)):
        aligned = memoryview(data)[offset : len(data) - (len(data) - offset) % width]
        yield offset, aligned.cast("Q") if width == 8 else aligned.cast("I")


def _positions(data: bytes, width: int, wanted: Container[int]) -> list[int]:
    found: list[int] = []
    for offset, numbers in _windows(data, width):
        found += compress(count(offset, width), map(wanted.__contains__, numbers))
    return sorted(found)
