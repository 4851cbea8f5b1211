"""Cuts a text into sentences without moving any character."""

from collections.abc import Iterator

from ...text import regex

SENTENCE_END = (
    r"[.!?](?<!\b[A-Z].)(?<!\b(?:Mr|Dr|Ms|St|vs|No).)(?<!\b(?:e\.g|i\.e|Mrs).)(?=\s[^a-z]|\s?$)|[。！？\n]"
)
_LONGEST = 600

Span = tuple[int, int]


def blank(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with spaces in place of each span."""
    chars = list(text)
    for start, end in spans:
        chars[start:end] = " " * (end - start)
    return "".join(chars)


def sentence_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """A sentence that never ends is cut at a space, so that the work on each one is bounded."""
    for stop in [*(found.end() for found in regex(SENTENCE_END).finditer(text, start, end)), end]:
        while stop - start > _LONGEST:
            cut = max(text.rfind(mark, start + _LONGEST // 2, start + _LONGEST) for mark in " ，") + 1
            yield start, cut or start + _LONGEST
            start = cut or start + _LONGEST
        if text[start:stop].strip():
            yield stripped(text, (start, stop), " \t\r\n")
        start = stop


def stripped(text: str, span: Span, chars: str) -> Span:
    piece = text[span[0] : span[1]]
    start = span[1] - len(piece.lstrip(chars))
    return start, max(start, span[0] + len(piece.rstrip(chars)))
