"""The steps that an answer cites."""

from dataclasses import dataclass

from ..text import plain, regex
from .numbers import han_value
from .sentences import Cuts, blank

_MORE = r"(?: ?(?:,|，|、|and|&|-|to|和|至|到) ?(?:steps? )?\d{1,4}(?!\d))"
_WORD = r"(?:steps?|observations?|obs\.?|步骤|观察)"
_CITATION = rf"""(?i)(?P<open>[\[(【] ?(?:see |from |source: |见|来源: ?)?)?(?:
(?<![a-z]){_WORD} ?#?(?P<numbers>\d{{1,4}})(?!\.?\d)
(?(open){_MORE}{{0,20}}|(?:(?: and |-|、|和)\d{{1,4}}\b)?)
|第 ?(?:\d{{1,4}}{_MORE}{{0,20}}|[一二三四五六七八九十]{{1,3}}) ?步)(?P<close> ?[\])】])?""".replace("\n", "")
_LEAD_IN = r"(?i)(?:\b(?:see|in|from|per|according to|at|by|source:|evidence:)|根据|见|来自|依据|在|由)\s*$"
_FOLLOW_UP = r"(?i) ?(?:show|return|say|confirm|report|gave|found|显示|返回|表明|的(?:结果|输出|观察))"
_FOOTNOTE = (
    r"(?<=[^\s=:\[是为])(?<!\bis)(?<!\bwas)(?<!\bare)(?<!returns)(?<!returned)[ ]?\[\^?(\d{1,2})\]"
    r"(?=[.,;。，\[]|\s*$|\s*\n)"
)
_LONGEST_RANGE = 50


@dataclass(frozen=True)
class Citation:
    steps: tuple[int, ...]
    start: int  # of the text that the citation vouches for
    end: int


def read_citations(body: str) -> tuple[str, list[Citation]]:
    """The body without its mentions of steps, and those mentions that are citations."""
    text = plain(body)
    code = [found.span() for found in regex(r'(?s)```.*?```|`[^`\n]*`|"[^"\n]*"').finditer(text)]
    text = blank(text, code)
    mentions = list(regex(_CITATION).finditer(text))
    footnotes = [
        found.span()
        for found in regex(_FOOTNOTE).finditer(text)
        if regex("[A-Za-z\u4e00-\u9fff]").search(text)
    ]
    body = blank(body, [found.span() for found in mentions] + footnotes)
    sentences = Cuts(text)
    citations: list[Citation] = []
    previous = 0
    for found in mentions:
        before = text[max(0, found.start() - 20) : found.start()]
        introduced = regex(_LEAD_IN).search(before) or regex(_FOLLOW_UP).match(text, found.end())
        # "Step 3 of the recipe" and a how-to's "Step 1:" are not about the run.
        if not (found["open"] or introduced) or text.startswith(" of ", found.end()):
            continue
        start, end = sentences.span(found.start())
        if found["open"] and not regex(r"\w").search(body[start : found.start()]):
            if start and (
                before.rstrip(" ")[-1:] != "\n" or not regex(r"\w").search(body[found.end() : end])
            ):
                start, end = sentences.span(start - 1)[0], found.start()
        elif found["open"]:
            end = found.start()
        steps = _step_numbers(found[0])
        if citations and not body[previous : found.start()].strip(" ,，"):
            last = citations.pop()
            steps, start = last.steps + steps, last.start
        elif found["open"] and previous < end:
            start = max(start, previous)
        citations.append(Citation(steps, start, end))
        previous = found.end()
    return body, citations


def _step_numbers(mention: str) -> tuple[int, ...]:
    if spelled := regex("[一二三四五六七八九十]+").search(mention):
        return (int(han_value(spelled[0])),)
    steps: list[int] = []
    for first, last in regex(r"(\d+)(?: ?(?:-|to|至|到) ?(\d+))?").findall(mention):
        steps += range(int(first), min(int(last or first), int(first) + _LONGEST_RANGE) + 1)
    return tuple(steps)
