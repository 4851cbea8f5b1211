"""What a small model meant to change in a text that it wrote out anew, without its slips."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ....rules.framing import undefused
from ....rules.relevance import name_terms

_FEW_LINES = 2
_LEAST_LIKENESS = 0.5
_OPENING = re.compile(r"^[\[#]|[{\[:：]$")  # of a section or a block
_SECRET = re.compile(r"\[REDACTED[^\]]*\]")


class _Change(NamedTuple):
    old: range  # of the lines that were shown
    new: Sequence[str]


def merged(lines: Sequence[str], shown: Sequence[int], written: Sequence[str], task: str) -> list[str]:
    """The file with what the model changed in the lines that it was shown."""
    seen = [lines[at] for at in shown]
    changes = list(_changes(seen, list(_as_in_the_file(written, seen))))
    gone, added = [seen[at] for old, _ in changes for at in old], [line for _, new in changes for line in new]
    if "".join(gone + added).strip():  # beside another change, an empty line more or less is a slip
        changes = [each for each in changes if "".join([*(seen[at] for at in each.old), *each.new]).strip()]
    asked = name_terms(task)
    is_named = bool(name_terms("\n".join(gone + added)) & asked)
    lost = [at for old, _ in changes for at in old if seen[at] not in added]
    is_shuffled = bool(added) and all(line in seen and not name_terms(line) & asked for line in added)
    if is_shuffled and any(name_terms(seen[at]) & asked for at in lost):
        changes = [_Change(range(at, at + 1), []) for at in lost]  # it shuffles the lines around a removal
    places = {-1: [], **{at: [line] for at, line in enumerate(lines)}}
    for old, new in changes:
        ats = [shown[at] for at in old]
        if new and not ats:
            places[_line_before(new[0], old.start, shown, lines, asked)] += new
        elif new and ats[-1] - ats[0] >= len(ats):  # for lines from several places of a long file
            return list(lines)
        else:
            if len(ats) > len(new):
                is_sure = bool(new) or not is_named or (not added and len(seen) == len(lines))
                ats = _meant(ats, lines, asked, added, is_sure=is_sure)
            places.update({at: [] if nth else list(new) for nth, at in enumerate(ats)})
    return [line for place in places.values() for line in place]


def is_wiped(shown: Sequence[str], written: str) -> bool:
    """Whether several lines, and most of the words, are gone. For that, a file is written over."""
    words, lost = name_terms("\n".join(shown)), [line for line in shown if line.strip() not in written]
    return len(lost) > _FEW_LINES and len(words & name_terms(written)) < len(words) / 2


def differing(old: Sequence[str], new: Sequence[str]) -> tuple[str, str]:
    """The lines that differ, with as many around them as make the old ones occur only once."""
    text = "\n".join(old)
    above, below = _same_ends(old, new)
    while True:
        before, after = old[above : len(old) - below], new[above : len(new) - below]
        part = "\n".join(before)
        if not (above or below) or (part.strip() and after and text.find(part) == text.rfind(part)):
            return part, "\n".join(after)
        above, below = (above - 1, below) if above else (0, below - 1)


def depth_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _as_in_the_file(written: Sequence[str], seen: Sequence[str]) -> Iterator[str]:
    """Without the marks of the prompt, and with the right letters for each secret."""
    text, said = "\n".join(seen), "\n".join(written)
    lost = [line for line in seen if any(mark not in said for mark in _SECRET.findall(line))]
    for line in written:
        if lost and any(mark not in text for mark in _SECRET.findall(line)):
            lost.remove(source := max(lost, key=partial(_likeness, line)))
            for wrong, right in zip(_SECRET.findall(line), _SECRET.findall(source), strict=False):
                line = line.replace(wrong, right, 1)
        yield line if line in seen else undefused(line)


def _changes(seen: Sequence[str], written: Sequence[str]) -> Iterator[_Change]:
    old, new = ([line.rstrip() for line in lines] for lines in (seen, written))
    for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield from _paired(range(start, end), written[first:last], seen)


def _paired(old: range, new: Sequence[str], seen: Sequence[str]) -> Iterator[_Change]:
    """Each new line with the old one that it is like, so that a line left out beside it stands alone."""
    scores = {(at, nth): _likeness(seen[at], line) for at in old for nth, line in enumerate(new)}
    pairs: list[tuple[int, int]] = []
    for at, nth in sorted(scores, key=scores.__getitem__, reverse=True):
        if scores[at, nth] >= _LEAST_LIKENESS and all((at - a) * (nth - n) > 0 for a, n in pairs):
            pairs.append((at, nth))
    for (a, n), (at, nth) in pairwise([(old.start - 1, -1), *sorted(pairs), (old.stop, len(new))]):
        if at > a + 1 or nth > n + 1:
            yield _Change(range(a + 1, at), new[n + 1 : nth])
        if at in old:
            yield _Change(range(at, at + 1), [new[nth]])


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _line_before(new: str, nth: int, shown: Sequence[int], lines: Sequence[str], asked: set[str]) -> int:
    """Where a line goes that was written before the nth one shown. Others may lie between the two."""
    above, below = [-1, *shown, len(lines)][nth : nth + 2]
    if above < 0 or below == len(lines):
        return above
    if len(name_terms(lines[below]) & asked) > len(name_terms(lines[above]) & asked):
        return below - 1
    while above + 1 < below and depth_of(lines[above + 1]) > depth_of(new):
        above += 1
    return above


def _meant(
    dropped: list[int], lines: Sequence[str], asked: set[str], added: Sequence[str], *, is_sure: bool
) -> list[int]:
    """Of the lines that it left out, a whole block or those that are named or moved. Others are a slip."""
    named = [at for at in dropped if name_terms(lines[at]) & asked]
    texts = [lines[at] for at in dropped]
    is_a_paragraph = len(texts) > 1 and not (texts[0] and texts[-1])
    is_nested = len(set(map(depth_of, texts))) > 1
    if is_a_paragraph or is_nested or _OPENING.search(texts[0]) if named else is_sure:
        return dropped
    words = name_terms("\n".join(added))
    moved = [at for at in dropped if lines[at] in added or set() < name_terms(lines[at]) <= words]
    return sorted({*named, *moved})


def _same_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and how many others at the end."""
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    return start, next((at for at in range(shortest - start) if old[~at] != new[~at]), shortest - start)
