"""The surface of a reply: keywords, fences and quoted spans."""

import re
from collections.abc import Iterator

THOUGHT = r"thoughts?|thinking|reasoning|思考|想法|思路|推理"
INPUT = r"(?:action|tool)(?: ?\d{1,3})?[ \\_-]{0,2}input|(?:行动|动作|工具|操作) ?(?:输入|参数)|✿ARGS✿"
ACTION = r"(?:next )?action|行动|动作|✿FUNCTION✿"
TOOL = r"tool(?:[ _](?:call|name))?|工具|操作|调用工具"
OBSERVATION = r"observations?|观察(?:结果)?|观测(?:结果)?|✿RESULT✿"
FINAL = r"final[ \\_-]{0,2}(?:answer|response)|最终(?:答案|回答|回复)|✿RETURN✿"
ANSWER = r"answer|finish|final|答案|回答|完成"

_BULLETS = r"[ \t\u3000]*+(?:(?:[-+•>]|\*(?= )|#{1,6}+|\d{1,3}[.)、]|step \d{1,3}[:.])[ \t]*+){0,3}"
_NUMBER = r"(?: ?#?\d{1,3}| ?\(\d{1,3}\))?"


def label(words: str) -> str:
    """A pattern for a keyword with its colon, however it is numbered or emphasised."""
    word = rf"(?:{words}){_NUMBER}"
    return (
        rf"(?:[*_]{{1,3}}{word}(?:[*_]{{1,3}} ?[:：]| ?[:：](?:[*_]{{1,3}})?|[*_]{{1,3}}(?=[ \t]*+\n))"
        rf"|{word}[ \t]{{0,3}}[:：]|【{word}】[:：]?|\[{word}\][:：])"
    )


def keyword(words: str) -> str:
    """A pattern for a keyword that opens a line, or is a heading."""
    return rf"(?:{_BULLETS}{label(words)}|#{{1,6}} (?:{words}){_NUMBER}(?=[ \t]*+\n))"


ANY_KEYWORD = "|".join((THOUGHT, INPUT, ACTION, OBSERVATION, FINAL, ANSWER))
END_TOKEN = r"<[|｜](?:im_end|eot_id|eom_id|end|endoftext|return|call|end▁of▁sentence)[|｜]>|<end_of_turn>"
# A stop sequence can leave the first letters of "Observation" behind.
RESIDUE = r"[*#\- ]{0,5}(?:(?-i:O|Ob)|obs(?:e|er|erv|erva|ervat|ervati|ervatio|ervation)?|观察?|\*\*)"
RESIDUE += r" ?\d{0,3}[*:： ]{0,6}\s*+\Z"
# A line that cannot belong to an unquoted argument.
BOUNDARY = re.compile(
    rf"{keyword(ANY_KEYWORD)}|{RESIDUE}"
    rf"|[ \t]*+(?:```|-{{3,}}+\s*+\Z|</?(?:think|tool_|observation)|{END_TOKEN}|PAUSE$)",
    re.I | re.M,
)

FENCE = re.compile(r"[ \t]*+(?P<mark>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)$", re.M)
_FENCE_LINE = re.compile("^" + FENCE.pattern, re.M)
_QUOTED = (
    r"(?<!`)(?P<ticks>`{1,3}+)(?!`)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)"
    r"|(?<![\d\\])\"[^\"\n]*+\"|“[^“”\n]*+”|「[^「」\n]*+」|(?<!\w)'[^'\n]*+'(?!\w)"
)


def line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


SPACE = re.compile(r"\s*")


def read_fence(text: str, opening: re.Match[str]) -> tuple[str | None, int]:
    """The body of a fence and the position after it. The body is None if it is never closed."""
    mark, start = opening["mark"], opening.end() + 1
    for line in _FENCE_LINE.finditer(text, start):
        if line["mark"].startswith(mark) and not line["info"].strip():
            return text[start : max(start, line.start() - 1)], line.end()
    return None, len(text)


def marks(pattern: str) -> re.Pattern[str]:
    """Compile a pattern for `unquoted`."""
    return re.compile(rf"{pattern}|(?P<fence>^{FENCE.pattern})|(?P<quoted>{_QUOTED})", re.I | re.M)


def unquoted(pattern: re.Pattern[str], text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The matches that are not inside a fence, a code span or quotes."""
    while match := pattern.search(text, start):
        start = read_fence(text, match)[1] if match["fence"] else match.end()
        if not (match["fence"] or match["quoted"]):
            yield match


_WRAPPER_LANGUAGES = {"", "text", "txt", "plaintext", "plain", "markdown", "md", "react", "xml", "json"}
_STARTS_A_THOUGHT = re.compile(rf"\s*+{keyword(THOUGHT)}", re.I)
_INVENTED_REST = re.compile(rf"\s*+(?:\Z|{keyword(OBSERVATION)}|{RESIDUE})", re.I)


def unwrap(text: str) -> str:
    """Take off a fence that wraps the whole reply. A stop sequence may have eaten its end."""
    opening = FENCE.match(text)
    if not opening:
        return text
    start = opening.end() + 1
    if opening["info"].strip().lower() not in _WRAPPER_LANGUAGES and not _STARTS_A_THOUGHT.match(text, start):
        return text
    nested = False
    for line in _FENCE_LINE.finditer(text, start):
        if not line["mark"].startswith(opening["mark"]):
            continue
        if nested:
            nested = False
        elif _INVENTED_REST.match(text, line.end()):
            return text[start : line.start()]
        elif line["info"].strip() or text[max(0, line.start() - 9) : line.start()].rstrip()[-1:] in ":：":
            nested = True
        else:
            return text
    return text[start:]
