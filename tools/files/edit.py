"""Where an edit lands in a text, or why it lands nowhere."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from ...rules.secrets.placeholders import PLACEHOLDER
from ...rules.text import has_han
from ..base import ToolFailure
from .diffs import closest_match
from .secrets import file_secrets, redacted, with_secrets

_MAX_LISTED = 10
_COMPARED_CHARS = 2000


def edited(text: str, old: str, new: str, path: str, *, everywhere: bool) -> tuple[str, int]:
    """The text after the edit, and the number of whole lines before its first change."""
    if not old and text:
        raise ToolFailure("old is empty. Give the exact text to replace; to add text, repeat old inside new.")
    if old == new:
        raise ToolFailure("old and new are the same, so nothing would change.")
    # The edit is placed in the text that the model saw: it cannot land in a secret, or test a guess.
    secrets = file_secrets()
    seen = redacted(text, secrets)
    if old not in seen:
        old = secrets.hide(old)  # the caller may have a whole secret from elsewhere
        old, new = _with_tags(old, new, seen)
    places = list(_places(old, seen, overlapping=not everywhere))
    if not places:
        raise ToolFailure(f"The old text was not found in {path}. {_hint(seen, old)}")
    if len(places) > 1 and not everywhere:
        lines = dict.fromkeys(str(seen.count("\n", 0, place) + 1) for place in places[:_MAX_LISTED])
        raise ToolFailure(
            f"The old text occurs more than once in {path} (line {', '.join(lines)}). "
            "Include more of the text around it, or set replace_all."
        )
    starts = [0, *(place + len(old) for place in places)]
    result = new.join(seen[start:end] for start, end in zip(starts, [*places, None], strict=True))
    untouched = seen.count("\n", 0, places[0] + _shared_length(old, new))
    if seen == text and "[REDACTED:" not in new:
        return result, untouched
    return with_secrets(result, text, path, secrets), untouched


def _with_tags(old: str, new: str, seen: str) -> tuple[str, str]:
    """A placeholder written without its tag is clear where the text around it occurs only once."""
    marks = re.findall(PLACEHOLDER, old)
    if not marks or len(set(marks)) < len(marks):
        return old, new
    wanted = re.escape(old)
    for mark in marks:
        wanted = wanted.replace(re.escape(mark), rf"({re.escape(mark[:-1])}(?:_[a-z]+)?\])")
    found = list(re.finditer(wanted, seen))
    if len(found) != 1:
        return old, new
    for mark, tagged in zip(marks, found[0].groups(), strict=True):
        new = new.replace(mark, tagged)
    return found[0][0], new


def _shared_length(old: str, new: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _places(old: str, text: str, *, overlapping: bool) -> Iterator[int]:
    """The places of `old`, but for those that cut through a placeholder."""
    inside = {at for found in re.finditer(PLACEHOLDER, text) for at in range(found.start() + 1, found.end())}
    start = text.find(old)
    while start >= 0:
        is_whole = not inside & {start, start + len(old)}
        if is_whole:
            yield start
        start = text.find(old, start + (len(old) or 1 if is_whole and not overlapping else 1))


def _hint(text: str, old: str) -> str:
    near = closest_match(text, old)
    if near is None:
        return "Read the file, then copy from it."
    line, block = near
    notes = [f"[{note}]" for note in islice(_unseen_differences(block, old[:_COMPARED_CHARS]), 3)]
    return "\n".join([f"The closest match is at line {line}:", block, *notes])


def _unseen_differences(block: str, old: str) -> Iterator[str]:
    for tag, start, end, old_start, old_end in SequenceMatcher(
        None, block, old, autojunk=False
    ).get_opcodes():
        if tag == "equal" or (tag == "delete" and old_start in (0, len(old))):  # the rest of its line
            continue
        has, given = block[start:end], old[old_start:old_end]
        before = block[:start].rpartition("\n")[2][-15:]
        place = f'after "{before}"' if before.strip() else "at the start of a line"
        for holder, own, other in (("The file", has, given), ("Your old text", given, has)):
            if odd := next((char for char in own if _is_hard_to_see(char, other)), None):
                name = "TAB" if odd == "\t" else unicodedata.name(odd, "(a control character)")
                yield f"{holder} has U+{ord(odd):04X} {name} {place}"
            elif not other and not own.strip(" "):
                yield f"{holder} has {len(own)} more U+0020 SPACE {place}"


def _is_hard_to_see(char: str, other: str) -> bool:
    """Whether it is invisible, or could pass for the text `other` that stands in its place."""
    if char in " \n":
        return False
    if unicodedata.category(char) in ("Zs", "Zl", "Zp", "Cf", "Cc", "Mn"):
        return True
    return not char.isascii() and 0 < len(other) < 3 and not (has_han(char) and has_han(other))
