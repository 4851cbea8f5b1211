"""How many lines or items an observation lists."""

import json
from collections.abc import Iterator
from typing import Any

from ..text import fold, regex, terms
from .claims import Claim
from .numbers import MEASURES

_ASKS_A_COUNT = r"how many|\bcount\b|number of|多少[个条行项份种]|几[个条行项份种]|数量|[个行条总]数"
_COUNTED = (
    rf"(?:\W{{0,3}}[a-z.][\w.-]*){{0,2}}?\W{{1,3}}(?:[a-z]{{2,}}s|people|children|file|line|item|row|entry"
    rf"|match|result)\b| ?[{MEASURES}]| (?:of them|in total)"
)
_NOT_COUNTED = (
    r" ?(?:dollars|euros|cents|years|months|weeks|degrees|points|meters|metres|miles|times|is|was|has|as"
    r"|元|岁|年|倍)"
)
_FRAME = (
    r"\s*(?:exit code \d+$|total \d+\w?$|\[.*\bof \d+.*\]$|\(\d+ rows?\b.*\)$|[|+ :=-]{3,}$|.*[:：]$|#+ )"
)
_BULLET = r"\s*(?:[-*•]|\[?\d+[.)、\]])\s"
_EXTENSIONS = {
    "python": "py",
    "markdown": "md",
    "text": "txt",
    "javascript": "js",
    "yaml": "yml",
    "文本": "txt",
}
_LARGEST_JSON = 200_000


def claimed_count(claim: Claim, question: str) -> int | None:
    """The number, if the answer offers it as a count. "The port is 3" is not backed by three lines."""
    number = claim.quantity.number if claim.quantity else None
    if not number or number.unit or number.written.as_tuple().exponent or not 0 <= number.value < 10**7:
        return None
    if regex(_NOT_COUNTED + "(?![a-z])").match(claim.after) or regex("[$€£¥#第] ?$").search(claim.before):
        return None
    counted = regex(_COUNTED).match(claim.after) or regex(_ASKS_A_COUNT).search(
        f"{question} {fold(claim.clause)}"
    )
    if number.value == 1:
        counted = counted or regex(" [a-z]").match(claim.after)
    return int(number.value) if counted or regex(r"there (?:are|were) $").search(claim.before) else None


def counts_of(text: str, claim: Claim, question: str) -> set[int]:
    """Every fair count: all the lines, the rows under a header, the items of a list, those of one kind."""
    lines = [line for line in fold(text).splitlines() if line.strip()]
    items = [line for line in lines if not regex(_FRAME).match(line[:500])]
    if len(items) == 1:
        items = _inline_items(items[0])
    counts = (
        {len(text.splitlines()), len(lines)}
        if len(lines) > 1 or regex("line|行").search(claim.after)
        else set()
    )
    counts |= {len(items), sum(bool(regex(_BULLET).match(line)) for line in lines), *_json_lengths(text)}
    if len(items) > 1 and _is_header(items[0], items[1]):
        counts.add(len(items) - 1)
        if regex("column|field|列|字段").search(claim.after + question):
            counts.add(len(regex(r"[,\t|]").split(items[0].strip(" |"))))
    if folders := sum(item.endswith("/") for item in items):
        counts |= {folders, len(items) - folders}
    counts.add(len({found[1] for item in items if (found := regex(r"([^\s:]+):\d+[:-]").match(item))}))
    for word in terms(f"{claim.clause} {question}"):
        if not word.isdigit():
            counts.add(_mentions(items, word, _EXTENSIONS.get(word, word)))
    return counts - {0}


def _mentions(items: list[str], word: str, other: str) -> int:
    likely = (item for item in items if word in item or other in item)  # taking an item apart is slow
    return sum(not terms(item[:500]).isdisjoint((word, other)) for item in likely)


def _inline_items(line: str) -> list[str]:
    if regex("[,，、;]").search(line):
        return [item for item in regex(r",? and |[,，、;和]").split(line.rpartition(": ")[2]) if item.strip()]
    words = line.split()
    return words if all(regex(r"[./]\w|/$").search(word) for word in words) else [line]


def _is_header(first: str, second: str) -> bool:
    mark = next((mark for mark in ("|", "\t", ",", ";", "  ") if mark in first and mark in second), None)
    return (mark is not None and not regex(r"\b\d+\b").search(first)) or first.strip() in ("name", "id")


def _json_lengths(text: str) -> Iterator[int]:
    text = text.strip()
    if text[:1] in ("[", "{") and len(text) < _LARGEST_JSON:
        for spelling in (text, text.translate(str.maketrans("'()", '"[]')).replace(",]", "]")):
            try:
                yield from _lengths(json.loads(spelling))
            except (ValueError, RecursionError):
                continue


def _lengths(value: Any) -> Iterator[int]:
    if isinstance(value, list | dict):
        yield len(value)
    if isinstance(value, dict):
        for item in value.values():
            yield from _lengths(item)
