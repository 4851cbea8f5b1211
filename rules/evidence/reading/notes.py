"""Separates what an answer asserts from what it says it assumed or could not find."""

from dataclasses import dataclass, field

from ...text import regex
from .sentences import SENTENCE_END, blank, sentence_spans

_LABEL = r"""(?imx) (?:^[ \t>#*_•-]{0,8}(?:\d{1,2}[.)]\ )?|(?<=[.!?;]\ )|(?<=[。；！])|\(|（) [*_]{0,2}
    (?:(?P<assumed>assumptions?(?:\ made)?|assumed|假设|假定)|missing(?:\ information)?|gaps?|缺少|缺失|缺口)
    [*_]{0,2}(?:\ ?[:：][*_]{0,2}[ \t]*(?P<rest>[^\n]*)|[ \t]*$(?=\n\s*[-*•\d]))"""
_BULLET = r"\n+[ \t]*(?:[-*•]|\d{1,2}[.)、])[ \t]*([^\n]+)"
_ASSUMED = r"""(?ix) \b(?:(?:i|we)(?:'ve|'ll|'m|\ have|\ will|\ am|\ are)?\ (?:assum|presum)(?:e|ed|ing)
    | assuming | (?:my|the)\ assumption\ (?:is|was|that)
        | i\ (?:took|take|interpreted)\ [^.\n]{1,60}\ (?:to\ mean|as))\b
    | 我?(?:假设|假定)(?!检验)"""
# An assumption ends where the conclusion drawn from it begins.
_CONCLUSION = (
    r"[,;，；]\s*(?:and\s)?(?:so|then|therefore|thus|which|giving|hence)\b|\sso\s|所以|因此|那么|[，,]则"
)
_ASSUMPTION_END = rf"{SENTENCE_END}|{_CONCLUSION}|,\s|[;，；)）]|\sand\s(?:found|got)\b"
_NOTHING = r"(?i)\W*(?:none|nothing|n/?a|no \w+|无|没有|暂无)?\W*$"
_UNKNOWN = r"""(?ix) \b(?:could\ ?n[o']t|can\ ?n?[o']t|unable\ to|not\ able\ to|did\ ?n[o']t
        |do\ ?n[o']t|failed\ to)
        \ (?:be\ )?(?:find|found|determine|verif|confirm|tell|know|check|access|read|measure
            |locate|say|get|run|open)
    | \b(?:is|are|remains?|was|were)\ (?:still\ )?
        (?:unknown|unclear|unverified|not\ (?:known|measured|verified|checked))
    | ^\W*unknown\W*$ | \bnot\ enough\ info | \bnot\ sure\b
    | (?:无法|未能|不能|没能)(?:确定|确认|验证|找到|获取|读取|判断|得知|访问) | 不确定 | 不清楚
        | 不知道 | 尚未(?:验证|确认)"""


@dataclass
class Notes:
    body: str  # the answer, with the notes blanked out
    assumptions: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def read_notes(answer: str) -> Notes:
    notes = Notes(answer)
    # A label inside a code block is part of the code.
    prose = blank(answer, [found.span() for found in regex(r"(?s)```.*?```").finditer(answer)])
    spans: list[tuple[int, int]] = []
    for label in regex(_LABEL).finditer(prose):
        end, items = label.end(), []
        if label["rest"]:
            note = _labelled(label["rest"], bracketed=label[0][0] in "(（")
            end = label.start("rest") + len(note)
            items.append(note)
        else:
            while bullet := regex(_BULLET).match(prose, end):
                items.append(bullet[1])
                end = bullet.end()
        spans.append((label.start(), end))
        kept = [item.strip() for item in items if not regex(_NOTHING).match(item)]
        (notes.assumptions if label["assumed"] else notes.missing).extend(kept)
    prose = blank(prose, spans)
    end = 0
    while found := regex(_ASSUMED).search(prose, end):
        stop = regex(_ASSUMPTION_END).search(prose, found.end())
        end = stop.start() if stop else len(prose)
        notes.assumptions.append(answer[found.start() : end].strip())
        spans.append((found.start(), end))
    notes.body = blank(answer, spans)
    if not regex(r"\w").search(notes.body):
        # An answer that is all assumption is the answer itself, and is checked as one.
        labels = [found.span() for found in regex(f"{_ASSUMED}|assumptions?:").finditer(answer)]
        notes.body = blank(answer, labels) if notes.assumptions else notes.body
    sentences = (notes.body[start:end] for start, end in sentence_spans(notes.body, 0, len(notes.body)))
    notes.missing += filter(says_unknown, sentences)
    return notes


def says_unknown(text: str) -> bool:
    return bool(regex(_UNKNOWN).search(text.replace("’", "'")))


def _labelled(rest: str, *, bracketed: bool) -> str:
    """A note is one sentence, and its reason if a second gives one. What follows is answer again."""
    ends = rf"(?:{SENTENCE_END})(?!\s*(?:[(（]|(?:It is n|N)eeded|Because|因为|需要))|{_CONCLUSION}"
    stop = regex(ends + r"|[)）]" * bracketed).search(rest)
    if stop is None:
        return rest
    return rest[: stop.end() if stop[0] in ".!?。！？" else stop.start()]
