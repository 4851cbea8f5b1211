"""Showing what a write changes, and what a failed edit nearly matched."""

import heapq
import re
from collections import Counter
from difflib import SequenceMatcher

from ..builtin import clip
from .secrets import file_secrets

CONTEXT = 3
_MAX_COMPARED_LINES = 5000  # difflib is quadratic
_NEAR_CHARS = 2000
_Opcode = tuple[str, int, int, int, int]


def unified_diff(before: str, after: str, name: str, *, created: bool = False) -> str:
    """The lines that really differ, shown redacted. A hunk alone could cut a secret in two."""
    old, new = _lines(before), _lines(after)
    secrets = file_secrets()
    secrets.places(after)  # a value may get its label only in the new text
    old_shown, new_shown = _lines(secrets.redact(before)), _lines(secrets.redact(after))
    old_shown += [""] * (len(old) - len(old_shown))
    new_shown += [""] * (len(new) - len(new_shown))
    out = ["--- /dev/null\n" if created else f"--- a/{name}\n", f"+++ b/{name}\n"]
    for hunk in _hunks(old, new):
        out.append(f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@\n")
        for tag, old_start, old_end, start, end in hunk:
            out += [(" " if tag == "equal" else "-") + line for line in old_shown[old_start:old_end]]
            if tag != "equal":
                out += ["+" + line for line in new_shown[start:end]]
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in out)
    return "".join(ended)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def line_changes(old: list[str], new: list[str], head: int | None = None) -> list[_Opcode]:
    """difflib's opcodes, with at most `head` lines taken for the common start."""
    head = _shared(old[:head], new[:head])
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old_end, end = len(old) - tail, len(new) - tail
    middle: list[_Opcode] = [("replace", head, old_end, head, end)]
    if old_end != end and min(old_end, end) - head <= _MAX_COMPARED_LINES:
        matcher = SequenceMatcher(None, old[head:old_end], new[head:end], autojunk=end - head > 1000)
        middle = [(tag, head + a, head + b, head + c, head + d) for tag, a, b, c, d in matcher.get_opcodes()]
    return [("equal", 0, head, 0, head), *middle, ("equal", old_end, len(old), end, len(new))]


def _hunks(old: list[str], new: list[str]) -> list[list[_Opcode]]:
    head = max(0, _shared(old, new) - CONTEXT)
    tail = max(0, _shared(old[head + CONTEXT :][::-1], new[head + CONTEXT :][::-1]) - CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > _MAX_COMPARED_LINES:
        return [[("replace", head, head + len(old), head, head + len(new))]]
    return [
        [(tag, head + a, head + b, head + c, head + d) for tag, a, b, c, d in hunk]
        for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)
    ]


def _shared(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def closest_match(text: str, wanted: str) -> tuple[int, str] | None:
    """The line number and lines of `text` that are most like `wanted`, if any are alike at all."""
    lines, wanted_lines = text.split("\n"), wanted.strip("\n").split("\n")
    # Each line votes, by the character triples that it shares, for the place where the block would start.
    votes: Counter[int] = Counter()
    for offset, wanted_line in heapq.nlargest(
        3, enumerate(wanted_lines), key=lambda item: len(item[1].strip())
    ):
        triples = _triples(wanted_line)
        for number, line in enumerate(lines[:50_000]):
            found = _triples(line)
            if shared := len(triples & found):
                votes[max(0, number - offset)] += 1000 * shared // (3 * len(triples) + len(found))
    blocks = {start: "\n".join(lines[start : start + len(wanted_lines)]) for start, _ in votes.most_common(8)}
    likeness = {start: _likeness(block, wanted) for start, block in blocks.items()}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return None if best is None or likeness[best] < 0.3 else (best + 1, clip(blocks[best], _NEAR_CHARS))


def _triples(line: str) -> set[str]:
    squeezed = "".join(line[:300].lower().split())
    return {squeezed[at : at + 3] for at in range(max(1, len(squeezed) - 2))} - {""}


def _likeness(block: str, wanted: str) -> float:
    block, wanted = (" ".join(text[:600].lower().split()) for text in (block, wanted))
    matcher = SequenceMatcher(None, block, wanted, autojunk=False)
    covered = sum(match.size for match in matcher.get_matching_blocks() if match.size > 2) / len(wanted)
    return (matcher.ratio() + covered) / 2
