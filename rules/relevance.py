"""Ranks short texts by the words they share with a query, in English and Chinese."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_WORDS = re.compile(r"[a-z0-9_][a-z0-9_.-]*[a-z0-9]|[\u3400-\u9fff]+")
_COMMON_WORDS = (
    "a an and are as at be by can do does for from has have how in is it its many me much my of on or please "
    "tell that the this to was were what when where which who why will with you your "
    "什么 多少 是多 是什 怎么 如何 哪些 哪个 请问 一下 这个 那个"
)
_COMMON = frozenset(_COMMON_WORDS.split())
_LEAST_SHARE = 0.3  # of the query's terms


def terms(text: str) -> set[str]:
    found: set[str] = set()
    for word in _WORDS.findall(text.lower()):
        found.update([word.removesuffix("s")] if word.isascii() and word not in _COMMON else _pairs(word))
    return found - _COMMON


def name_terms(name: str) -> set[str]:
    """Of the words in a file's, column's or setting's name."""
    return terms(re.sub(r"[\W_]", " ", name))


def most_relevant(query: str, texts: Sequence[str], limit: int) -> list[int]:
    """Indexes of the texts that share enough with the query, best first; ties keep their order."""
    wanted = terms(query)
    shared = [wanted & terms(text) for text in texts]
    frequency = Counter(term for found in shared for term in found)
    enough = [
        i for i, found in enumerate(shared) if found and len(found) >= min(len(wanted) * _LEAST_SHARE, 4)
    ]
    return sorted(enough, key=lambda i: -sum(math.log(1 + len(texts) / frequency[t]) for t in shared[i]))[
        :limit
    ]


def _pairs(word: str) -> list[str]:
    return [] if word.isascii() else [word[i : i + 2] for i in range(len(word) - 1)]
