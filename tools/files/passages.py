"""Cutting text into passages, and both text and questions into search terms."""

import re
import unicodedata
from collections.abc import Iterator

PASSAGE_CHARS = 900
MAX_TERMS = 64
# Scripts that are written without spaces: Thai, kana, Han and Hangul.
_UNSPACED = re.compile(
    "[\u0e01-\u0e5b\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]+"
)
_HEADING = re.compile(r"#{1,6} \S.{0,120}")
_CAMEL_CASE = re.compile(r"\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_BREAKS = (re.compile(r"[.!?;] |[。！？；]"), re.compile(r"[\s，、]"))
_FILLER_WORDS = re.compile(
    "a|an|and|are|as|at|be|been|both|by|can|did|do|does|for|from|had|has|have|he|her|his|how|i|in|is|it|its|"
    "many|me|much|my|of|on|or|our|s|she|that|the|their|there|these|they|this|to|was|we|were|what|when|where|"
    "which|who|whom|whose|why|with|you|什么|多少|怎么|哪些|哪个|如何|是否|请问|[的了是在吗呢和有]"
)


def split_passages(text: str, *, has_headings: bool = False) -> Iterator[tuple[int, str]]:
    """Each passage with the number of its first line. Cuts fall between paragraphs where they can.

    The rest of a section repeats its heading and ends at the next, to which it would seem to belong.
    """
    held: list[str] = []
    first = size = 0
    heading = repeated = ""
    for number, line in enumerate(text.split("\n"), 1):
        at_break = not line.strip() or line.startswith("#")
        is_heading = has_headings and bool(_HEADING.fullmatch(line))
        for piece in _pieces(line):
            is_full = size + len(piece) > PASSAGE_CHARS or (at_break and size > PASSAGE_CHARS // 3)
            if held and (is_full or (is_heading and repeated)):
                yield first, repeated + "\n".join(held).rstrip()
                held, size = [], 0
            if not held and piece.strip():
                first, repeated = number, "" if is_heading else heading
            if held or piece.strip():
                held.append(piece)
                size += len(piece) + 1
        heading = f"{line}\n" if is_heading else heading
    if held:
        yield first, repeated + "\n".join(held).rstrip()


def _pieces(line: str) -> Iterator[str]:
    """A long line, cut after a sentence, or failing that after a word."""
    start = 0
    while len(line) - start > PASSAGE_CHARS:
        limit = start + PASSAGE_CHARS
        cuts = (
            [cut.end() for cut in kind.finditer(line, limit - PASSAGE_CHARS // 2, limit)] for kind in _BREAKS
        )
        end = next((found[-1] for found in cuts if found), limit)
        yield line[start:end]
        start = end
    yield line[start:]


def index_terms(text: str) -> str:
    """`text` for SQLite's tokenizer, which would take a whole Chinese clause for one word."""
    text = _THOUSANDS.sub("", unicodedata.normalize("NFKC", text))
    parts = [re.sub("(?=[A-Z])", " ", name) for name in _CAMEL_CASE.findall(text)]
    if not text.isascii():
        text = _UNSPACED.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", text)
    return " ".join([text, *parts])


def query_terms(query: str) -> list[str]:
    text = _THOUSANDS.sub("", unicodedata.normalize("NFKC", query)).lower()
    text = _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]) or [run[0]])} ", text)
    words = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text).split()
    telling = [word for word in words if not _FILLER_WORDS.fullmatch(word)]
    return list(dict.fromkeys(telling or words))[:MAX_TERMS]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
