"""Cuts an answer into sentences and clauses without moving any character."""

from bisect import bisect_right
from collections.abc import Iterator

from ..text import regex

SENTENCE_END = r"(?<!\b[A-Z])(?<!\bMr)(?<!\bDr)(?<!\bMs)(?<!\be\.g)(?<!\bi\.e)[.!?](?=\s|$)|[。！？\n]"
_CLAUSE_END = rf"{SENTENCE_END}|[;；，]|,\s|\s(?=(?:but|so|because|while|although)\b)|(?=但|所以)"
_WIDEST = 400  # characters either side of a position that count as its context


class Cuts:
    def __init__(self, text: str, *, clauses: bool = False) -> None:
        self._text = text
        ends = (found.end() for found in regex(_CLAUSE_END if clauses else SENTENCE_END).finditer(text))
        self._starts = [0, *ends, len(text) + 1]

    def span(self, position: int) -> tuple[int, int]:
        at = bisect_right(self._starts, position)
        return self._starts[at - 1], self._starts[at]

    def around(self, position: int) -> str:
        start, end = self.span(position)
        return self._text[max(start, position - _WIDEST) : min(end, position + _WIDEST)]

    def __iter__(self) -> Iterator[str]:
        pieces = (self._text[start:end] for start, end in zip(self._starts, self._starts[1:], strict=False))
        return (piece.strip() for piece in pieces if piece.strip())


def blank(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with spaces in place of each span."""
    chars = list(text)
    for start, end in spans:
        chars[start:end] = " " * (end - start)
    return "".join(chars)
