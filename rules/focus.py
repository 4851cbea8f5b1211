"""Shortens a text to the lines and sentences that bear on a question, under their headings."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from .excerpt import one_line
from .relevance import terms
from .text import fold

GAP = "…"
_LONG_LINE = 160
_LONGEST_PIECE = 500
_STEM = 5
_NEIGHBOUR, _BRIDGE = 0.35, 0.3  # what a word counts for there, against one in the piece or its headings
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"][.!?]) +(?=[A-Z\"])|(?<=[。！？])")
_PASSAGE = re.compile(r"[^:\n]{1,200}\.\w{1,8}:\d+:(?= )")  # as `search` labels one
_BULLETS = ("- ", "* ", "• ")
_NUMBERED = re.compile(r"(?<!\d)\d[\u3400-\u9fff]")  # "3号", which is no term
_CELLS = re.compile(r"[,\t|;]")


@dataclass(frozen=True)
class _Piece:
    text: str
    line: int
    headings: tuple[int, ...]  # the pieces that say what this one is about


def focused(text: str, question: str, room: int, size: Callable[[str], int] = len, share: float = 0) -> str:
    """The best pieces that fit in `room`, in their order. With no match, the text's start.

    Once a third of the room is used, a piece needs that `share` of the best score.
    """
    pieces = list(_pieces(list(_lines(text))))
    scores = _scores(pieces, _stems(question))
    kept: set[int] = set()
    best, ample = max(scores, default=0), room * 2 / 3
    for at in sorted(range(len(pieces)), key=lambda at: -scores[at]):
        new = {at, *pieces[at].headings} - kept
        cost = sum(size(pieces[each].text) for each in new)
        if kept and (cost > room or scores[at] == 0 < best or (room < ample and scores[at] < share * best)):
            break
        kept |= new
        room -= cost
    shown, last = "", -1
    for at in sorted(kept):
        joint = " " if last >= 0 and pieces[at].line == pieces[last].line else "\n"
        shown += joint + (GAP + joint) * (at > last + 1) + pieces[at].text
        last = at
    return (shown + f"\n{GAP}" * (last < len(pieces) - 1)).lstrip("\n")


def best_pieces(text: str, question: str) -> list[str]:
    """The lines and sentences that have a word of the question, best first."""
    pieces, wanted = list(_pieces(list(_lines(text)))), _stems(question)
    ranked = sorted(zip(_scores(pieces, wanted), pieces, strict=True), key=lambda pair: -pair[0])
    return [
        piece.text for _, piece in ranked if wanted & _stems(piece.text) and not _PASSAGE.match(piece.text)
    ]


def best_lines(text: str, question: str, share: float) -> set[int]:
    """The places, from 0, of the lines that have that `share` of the best score, and of their headings."""
    pieces = list(_pieces(text.split("\n")))
    scores = _scores(pieces, _stems(question))
    least = share * max(scores, default=0)
    best = [at for at, score in enumerate(scores) if score and score >= least]
    return {pieces[each].line for at in best for each in (at, *pieces[at].headings)}


def _pieces(lines: Sequence[str]) -> Iterator[_Piece]:
    count = 0
    passage: tuple[int, ...] = ()
    heading: tuple[int, ...] = ()
    header: tuple[int, ...] = ()
    header_cells = 0
    for number, line in enumerate(lines):
        if label := _PASSAGE.match(line):
            yield _Piece(label[0], number, ())
            passage, heading, header, line = (count,), (), (), line[label.end() + 1 :]
            count += 1
        cells = len(_CELLS.findall(line)) if len(line) <= _LONG_LINE or "|" in line else 0
        if not cells or cells != header_cells:
            header = ()
        below = "".join(lines[number + 1 : number + 2])
        opens_a_list = below.startswith(_BULLETS) and not line.startswith(_BULLETS)
        is_heading = line.startswith(("#", "[")) or (opens_a_list and 0 < len(line.strip()) <= _LONG_LINE)
        for part in _SENTENCE_END.split(line) if len(line) > _LONG_LINE and not cells else [line]:
            if part.strip():
                short = part if len(part) <= _LONGEST_PIECE else one_line(part, _LONGEST_PIECE)
                yield _Piece(short, number, (*passage, *(() if is_heading else heading), *header))
                count += 1
        if is_heading:
            heading = (count - 1,)
        elif cells and not header and not any(map(str.isdigit, line)):
            header, header_cells = (count - 1,), cells


def _lines(text: str) -> Iterator[str]:
    """A short Markdown table counts as one: the row for 18,000 shares no word with a question about it."""
    for is_a_table, run in groupby(text.split("\n"), lambda line: line.startswith("|")):
        lines = list(run)
        table = "\n".join(lines) if is_a_table else ""
        yield from [table] if 0 < len(table) <= _LONGEST_PIECE else lines


def _scores(pieces: Sequence[_Piece], wanted: set[str]) -> list[float]:
    stems = [_stems(piece.text) for piece in pieces]
    counts = Counter(stem for found in stems for stem in found)
    rarity = {stem: math.log(1 + len(pieces) / count) for stem, count in counts.items()}

    def score(at: int) -> float:
        own = stems[at].union(*(stems[heading] for heading in pieces[at].headings))
        beside = set[str]().union(*stems[max(at - 1, 0) : at + 2])
        return sum(rarity[stem] * (1 if stem in own else _NEIGHBOUR) for stem in wanted & (own | beside))

    scores = [score(at) for at in range(len(pieces))]
    if not any(scores):
        return scores
    # The best piece may only name the key to the answer, so its rarest other word counts a little.
    bridges = stems[scores.index(max(scores))] - wanted
    return [
        value + _BRIDGE * max((rarity[stem] for stem in found & bridges), default=0)
        for value, found in zip(scores, stems, strict=True)
    ]


def _stems(text: str) -> set[str]:
    stems = {term[:_STEM] if term.isalpha() else term for term in terms(fold(text).replace("_", " "))}
    return stems.union(_NUMBERED.findall(text))
