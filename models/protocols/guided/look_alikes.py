"""Asked for what its subject lacks, a small model gives the value of the one beside it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from ....rules.admissions import denies
from ....rules.relevance import name_terms, terms
from ....state.records import Step
from .looks import is_question, texts_in

_VALUE = re.compile(r"[A-Za-z-]*\d(?:[\w.,:/-]*\w)?", re.A)
_HEADING = re.compile(r"#+ (.+)|\[(.+)\]")
_RECORD = re.compile(r"( *)- (?:[^:]+: )?(.+)")  # the first line of an item, as in YAML
_KEY = re.compile(r"[-* ]*([^:：=,|]{1,40})[:：=,|]")
_MOST_LINES = 400


class _Line(NamedTuple):
    place: tuple[str, str, str, str]  # its folder, file, heading and key, each of which may name its subject
    text: str

    @property
    def value(self) -> str:
        return self.text.replace(self.place[-1], "", 1)


def taken_from_another(steps: Sequence[Step], task: str, answer: str) -> tuple[str, str] | None:
    """What the answer's values stand under, and the like of it that the task names instead."""
    lines, asked = list(dict.fromkeys(_lines(steps))) if is_question(steps) else [], terms(task)
    sources = _sources(answer, task, lines) if len(lines) <= _MOST_LINES else []
    if len(sources) != 1 or not asked & name_terms(sources[0].text):
        return None
    [(place, _)] = sources
    for depth, own in enumerate(place):
        if depth == 0 or not own:
            continue
        beside = [line for line in lines if line.place[:depth] == place[:depth]]
        mine = [line for line in beside if line.place[depth] == own]
        for other in dict.fromkeys(line.place[depth] for line in beside):
            theirs = [line for line in beside if line.place[depth] == other]
            if _is_meant(other, own, asked) and _are_alike(mine, theirs, own, depth):
                return None if own.lower() in answer.lower() and denies(answer) else (own, other)
    return None


def _sources(answer: str, task: str, lines: Sequence[_Line]) -> list[_Line]:
    """The lines with all the figures that the answer adds to the task or, with none, all the words."""
    if figures := set(_VALUE.findall(answer)) - set(_VALUE.findall(task)):
        return [line for line in lines if figures <= set(_VALUE.findall(line.text))]
    words = (terms(answer) - terms(task)) & terms("\n".join(line.text for line in lines))
    return [line for line in lines if words and words <= terms(line.value)]


def _is_meant(other: str, own: str, asked: set[str]) -> bool:
    theirs, mine = name_terms(other), name_terms(own)
    return bool(theirs - mine) and theirs <= asked and not (mine - theirs) & asked


def _are_alike(mine: Sequence[_Line], theirs: Sequence[_Line], own: str, depth: int) -> bool:
    """With a label in common, unless one leads to the other, as in a question of two steps."""
    if any(own.lower() in line.text.lower() for line in theirs):
        return False
    keys = [{line.place[-1] for line in lines} - {""} for lines in (mine, theirs)]
    return depth == len(mine[0].place) - 1 or bool(keys[0] & keys[1])


def _lines(steps: Sequence[Step]) -> Iterator[_Line]:
    for name, text in texts_in(steps):
        path, heading = PurePosixPath(name), ""
        for line, below in pairwise([*text.split("\n"), ""]):
            if found := _HEADING.fullmatch(line.strip()):
                heading = found[1] or found[2]
            elif (found := _RECORD.fullmatch(line)) and below.startswith(f"{found[1]}  "):
                heading = found[2]
            key = found[1].strip() if (found := _KEY.match(line)) else ""
            yield _Line((str(path.parent), path.stem, heading, key), line)
