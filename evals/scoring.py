"""Exact match and F1 as HotpotQA defines them, extended to Chinese and to numbers."""

import math
import re
import unicodedata
from collections import Counter

_ARTICLES = {"a", "an", "the"}
_VERDICTS = (["yes"], ["no"])
_IDEOGRAPH = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Scripts written without spaces count a character as a word.
_TOKEN = re.compile(f"[{_IDEOGRAPH}]|[^\\s{_IDEOGRAPH}]+")
# A decimal point and a minus sign are not punctuation: 1.5 is not 15, and -3 is not 3.
_PART_OF_NUMBER = re.compile(r"((?<=\d)\.(?=\d)|(?<!\w)-(?=\d))", re.ASCII)
_TRAILING_ZEROS = re.compile(r"(-?\d+)(?:\.0+|(\.\d*[1-9])0+)")
_Z_95 = 1.959964


def tokens(text: str) -> list[str]:
    pieces = _PART_OF_NUMBER.split(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-"))
    pieces[::2] = ["".join(char for char in piece if not _is_punctuation(char)) for piece in pieces[::2]]
    words = [_without_trailing_zeros(word) for word in _TOKEN.findall("".join(pieces))]
    # An answer such as "A" or "?" must not vanish, or it would equal every other that does.
    return [word for word in words if word not in _ARTICLES] or words or text.split()


def exact_match(answer: str, gold: str) -> bool:
    return tokens(answer) == tokens(gold)


def f1(answer: str, gold: str) -> float:
    given, wanted = tokens(answer), tokens(gold)
    if given == wanted:
        return 1.0
    if given in _VERDICTS or wanted in _VERDICTS:
        return 0.0
    return 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted))


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it holds for few tasks and near 0 or 1."""
    spread = _Z_95**2
    centre = (right + spread / 2) / (total + spread)
    half = _Z_95 * math.sqrt(right * (total - right) / total + spread / 4) / (total + spread)
    return (centre - half if right else 0.0), (centre + half if right < total else 1.0)


def _is_punctuation(char: str) -> bool:
    return unicodedata.category(char).startswith("P") or char in "$+<=>^`|~"


def _without_trailing_zeros(word: str) -> str:
    found = _TRAILING_ZEROS.fullmatch(word)
    return found[1] + (found[2] or "") if found else word
