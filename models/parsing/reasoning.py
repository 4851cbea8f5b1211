"""A model's private reasoning: think tags, and the channels that stand for them."""

import re

from .layout import ANY_KEYWORD, END_TOKEN, label, marks, unquoted

_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning|reflection|scratchpad)"
OPEN = rf"<{_TAG}>|\[THINK\]|◁think▷|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>"
CLOSE = rf"</{_TAG}>|\[/THINK\]|◁/think▷"
FINAL_CHANNEL = r"(?:<\|start\|>assistant)?<\|channel\|>(?:final|commentary) ?<\|message\|>"

_TAGS = marks(rf"(?P<open>{OPEN})|(?P<close>{CLOSE})|(?P<channel>{FINAL_CHANNEL})")
_BLOCK_END = re.compile(rf"(?<![`'\"])(?:{CLOSE})|(?:{CLOSE})(?![`'\"])|<\|end\|>", re.I)
_GOES_ON = re.compile(rf"\r?\n\r?\n|\s*+(?:{label(ANY_KEYWORD)}|<|\{{)", re.I)
_MENTIONED = re.compile(rf" (?:{CLOSE})(?:[\s.,;:)。，]|\Z)", re.I)
_TRAILING_TOKEN = re.compile(rf"(?:{END_TOKEN})\Z")


def read_block(text: str, start: int) -> tuple[str, int] | None:
    """The reasoning that starts here and the position after its closing tag, or None if it has none."""
    end = _BLOCK_END.search(text, start)
    return (text[start : end.start()].strip(), end.end()) if end else None


def opens_line(text: str, at: int, start: int = 0) -> bool:
    before = text[max(start, at - 80) : at].rstrip(" \t")
    return not before or before.endswith("\n")


def ends_reasoning(text: str, tag: re.Match[str]) -> bool:
    """Whether a closing tag with no opening one is markup, and not a word in a sentence."""
    if opens_line(text, tag.start()) or _GOES_ON.match(text, tag.end()):
        return True
    return not _MENTIONED.match(text, tag.start() - 1) or text[tag.start() - 2] in ".!?。"


def after_stray_close(text: str, start: int) -> int | None:
    """The position after the first unpaired closing tag from `start` on."""
    depth = 0
    for tag in unquoted(_TAGS, text, start):
        if tag["open"]:
            depth += 1
        elif tag["close"] and depth:
            depth -= 1
        elif tag["close"] and ends_reasoning(text, tag):
            return tag.end()
    return None


def strip_reasoning(text: str) -> str:
    """The text without think blocks, finished or not, and without what precedes an unpaired closing tag.

    Tags in code, in quotes or in the middle of a sentence are text, and stay.
    """
    kept: list[str] = []
    at = mentions = 0
    while tag := next(unquoted(_TAGS, text, at), None):
        start, at = at, tag.end()
        if tag["channel"]:
            kept.append(text[start : tag.start()])
        elif tag["open"] and (opens_line(text, tag.start(), start) or text[tag.start() - 1] in ".!?。！？"):
            kept.append(text[start : tag.start()])
            block = read_block(text, at)
            at = block[1] if block else len(text)
        elif tag["close"] and not mentions and ends_reasoning(text, tag):
            kept.clear()
        else:
            mentions = mentions + 1 if tag["open"] else max(0, mentions - 1)
            kept.append(text[start:at])
    return _TRAILING_TOKEN.sub("", ("".join(kept) + text[at:]).strip()).rstrip()
