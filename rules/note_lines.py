"""Takes the loop's own note lines out of an answer, so that its reader gets none of our bookkeeping."""

import re

_LEAD = r"[ \t]*(?:[-*][ \t])?[*_]*"
_COLON = r"[*_]*[:：][*_]*[ \t]*\S"
_ASSUMPTION = re.compile(rf"{_LEAD}(?:Assumption|假设){_COLON}", re.I)
_MISSING = re.compile(rf"{_LEAD}(?:Missing|缺少|缺失){_COLON}", re.I)
_WHY_NEEDED = re.compile(r"needed (?:because|to|for)|因为", re.I)
_FIELD = re.compile(rf"{_LEAD}[^:：\n]{{1,30}}{_COLON}")


def without_note_lines(answer: str, *, asked_for: bool) -> str:
    """`Missing: 3` can be a finding, so it goes only if we asked for such lines and it is not in a form."""
    kept: list[str] = []
    in_code = False
    for line in answer.split("\n"):
        in_code ^= line.lstrip().startswith("```")
        in_a_form = bool(kept and _FIELD.match(kept[-1]))
        is_gap = _MISSING.match(line) and (_WHY_NEEDED.search(line) or (asked_for and not in_a_form))
        if in_code or not (is_gap or _ASSUMPTION.match(line)):
            kept.append(line)
    return "\n".join(kept).strip() or answer
