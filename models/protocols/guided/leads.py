"""A question of two steps names its subject in one file, and has its answer under that name in another."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ....rules.focus import best_pieces
from ....rules.relevance import terms
from .looks import Hit

_MOST_LEADS = 2
_LINES_TRIED = 4
# Capitalised words or a code. Alone at a sentence's start, a word must be a label or a cell.
_NAME = re.compile(
    r"[A-Z][\w'-]*(?:(?: &)? [A-Z][\w'-]*)+|(?<=[\w,:;|)] )[A-Z][\w-]+|(?<=[,(\"])[A-Z][\w-]+"
    r"|[A-Z][\w-]+(?=[:,]| [|(-])|[A-Z]+-?\d[\w-]*",
    re.A,
)
_PLACEHOLDER = re.compile(r"\[REDACTED[^]]*\]")
_CHINESE_NAME = re.compile(r"(?<![\u3400-\u9fff])[\u3400-\u9fff]{2,6}(?![\u3400-\u9fff])")


def lead_queries(hits: Sequence[Hit], task: str) -> list[str]:
    """For each of the lines that fit the task best, the names in it. More words would drown them."""
    return list(islice(_names_by_line(hits, task), _MOST_LEADS))


def _names_by_line(hits: Sequence[Hit], task: str) -> Iterator[str]:
    known = terms(task)
    for line in best_pieces("\n\n".join(map(str, hits)), task)[:_LINES_TRIED]:
        names = [name for name in _NAME.findall(_PLACEHOLDER.sub("", line)) if terms(name) - known]
        if not line.endswith("。"):  # in prose, what stands between two marks is a clause
            names += [name for name in _CHINESE_NAME.findall(line) if terms(name).isdisjoint(known)]
        if names:
            known |= terms(" ".join(names))
            yield " ".join(dict.fromkeys(names))
