"""search: the passages that best match a question."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

from ..base import Miss, ReviewedTool, ToolFailure
from ..builtin import declare
from ..workspace import Workspace
from .documents import unread_note
from .names import existing
from .passages import index_terms, query_terms
from .search_index import Passage, find_passages
from .secrets import keeps_placeholders
from .walk import passed_note

MAX_PASSAGES = 5
_PER_FILE = 2
_CANDIDATES = 200
_WORTH_SHOWING = 0.4  # of the best score


def search_tool(workspace: Workspace) -> ReviewedTool:
    def search(query: str, path: str = ".") -> str:
        """Find passages in files by keywords, best first."""
        terms = query_terms(query)
        if not terms:
            raise ToolFailure("The query has no words in it. Give keywords, or use grep for symbols.")
        found = find_passages(workspace, terms, _CANDIDATES, existing(workspace, path))
        if not found.passages:
            return Miss(f"No results for {query}.{unread_note(found.unread)}{passed_note(found.passed)}")
        best = _choose(_favour_named(found.passages, terms), set(terms))
        shown = (f"{passage.name}:{passage.line}: {passage.text}" for passage in best)
        return "\n\n".join(shown) + unread_note(found.unread)

    return keeps_placeholders(declare(search, "read_only"))


def _favour_named(passages: list[Passage], terms: list[str]) -> list[Passage]:
    """A file whose whole name is in the query rises, the more so the more of the query that is."""

    def score(passage: Passage) -> float:
        name = set(query_terms(PurePath(passage.name).stem))
        return passage.score * (1 + len(name) / len(terms) * name.issubset(terms))

    scored = (replace(passage, score=score(passage)) for passage in passages)
    return sorted(scored, key=lambda passage: -passage.score)


def _choose(passages: list[Passage], terms: set[str]) -> list[Passage]:
    """The best few, without one long file crowding out the others."""
    least = _WORTH_SHOWING * passages[0].score
    good = [passage for passage in passages if passage.score >= least]
    # A full name scores far above the surname alone, which is what another file may have.
    runners_up = passages[len(good) : MAX_PASSAGES]
    good += [passage for passage in runners_up if len(terms & _terms_of([passage])) * 3 >= len(terms)]
    seen: Counter[str] = Counter()
    varied, spare = list[Passage](), list[Passage]()
    for passage in good:
        seen[passage.name] += 1
        (varied if seen[passage.name] <= _PER_FILE else spare).append(passage)
    chosen = (varied + spare)[:MAX_PASSAGES]
    # BM25 gives no weight to a word that half the passages have, which in a small folder may be two.
    missing = terms - _terms_of(chosen)
    for passage in passages[: 2 * MAX_PASSAGES]:
        if len(chosen) < MAX_PASSAGES and (added := missing & _terms_of([passage])):
            chosen.append(passage)
            missing -= added
    return chosen


def _terms_of(passages: list[Passage]) -> set[str]:
    return {word for passage in passages for word in re.findall(r"\w+", index_terms(passage.text).lower())}
