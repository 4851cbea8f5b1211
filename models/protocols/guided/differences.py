"""What a small model meant to change in a text that it wrote out anew, without its slips."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from ....rules.framing import defused
from ....rules.relevance import name_terms
from ....rules.secrets.placeholders import PLACEHOLDER
from ....rules.text import has_han

_FEW_LINES = 2
_OPENING = re.compile(r"^[\[#]|[{\[:：]$")  # of a section or a block


def merged(lines: Sequence[str], shown: Sequence[int], written: Sequence[str], task: str) -> list[str]:
    """The file with what the model changed in the lines that it was shown."""
    seen = [_as_copied(defused(lines[at])) for at in shown]
    matcher = SequenceMatcher(None, seen, list(map(_as_copied, written)), autojunk=False)
    changes = [
        (shown[start:end], written[first:last], shown[start - 1] if start else -1)
        for tag, start, end, first, last in matcher.get_opcodes()
        if tag != "equal" and "".join([*seen[start:end], *written[first:last]]).strip()
    ]
    touched = [line for old, new, _ in changes for line in (*(lines[at] for at in old), *new)]
    is_named = bool(name_terms("\n".join(touched)) & name_terms(task))
    places = {-1: [], **{at: [line] for at, line in enumerate(lines)}}
    for old, new, above in changes:
        if not old:
            places[above] += new
        elif not new:
            places.update({at: [] for at in (_meant(old, lines, task) if is_named else old)})
        else:
            places.update({at: list(new[nth : nth + 1]) for nth, at in enumerate(old)})
            places[old[-1]] += new[len(old) :]
    altered = {at: places[at][0] for at in shown if len(places[at]) == 1 and places[at] != [lines[at]]}
    places.update({at: [lines[at]] for at in _carried_along(altered, lines, task)})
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


def _as_copied(line: str) -> str:
    """It is careless of spaces at a line's end, and of the letters that tell one secret from another."""
    return re.sub(PLACEHOLDER, "[REDACTED]", line).rstrip()


def _meant(dropped: Sequence[int], lines: Sequence[str], task: str) -> Sequence[int]:
    """Of the lines that it left out, a whole block or those that the task names. Others are a slip."""
    named = [at for at in dropped if name_terms(lines[at]) & name_terms(task)]
    texts = [lines[at] for at in dropped]
    is_a_paragraph = len(texts) > 1 and not (texts[0] and texts[-1])
    is_nested = len(set(map(depth_of, texts))) > 1
    return dropped if named and (is_a_paragraph or is_nested or _OPENING.search(texts[0])) else named


def _carried_along(altered: Mapping[int, str], lines: Sequence[str], task: str) -> list[int]:
    """The lines that got the same change as the next one, which the task names better."""
    asked = name_terms(task)

    def is_carried(at: int, by: int) -> bool:
        old, new = _change(lines[at], altered[at])
        is_alike = (old, new) == _change(lines[by], altered[by]) and has_han(lines[at]) == has_han(task)
        is_renamed = bool((name_terms(lines[at]) - name_terms(altered[at])) & asked)
        return is_alike and not is_renamed and name_terms(lines[at]) & asked < name_terms(lines[by]) & asked

    return [at for at in altered if any(is_carried(at, by) for by in altered.keys() & {at - 1, at + 1})]


def _change(old: str, new: str) -> tuple[str, str]:
    start, end = _same_ends(old, new)
    return old[start : len(old) - end], new[start : len(new) - end]


def _same_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and how many others at the end."""
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    return start, next((at for at in range(shortest - start) if old[~at] != new[~at]), shortest - start)
