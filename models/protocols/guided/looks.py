"""Reads the steps so far: which were taken unasked, what they found, and how it is going."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from ....state.records import Step
from ...types import Call, View

# The thoughts of the steps that are taken without the model.
READ = "The task names this file."
PREVIEW = "A table is queried, so I look at its columns."
SEARCH_WITHIN = "The file is long, so I search in it."
READ_ALL = "The files are few and short, so I read them all."
FOLLOW = "The best hit may lead to another file."
SEARCH = "I start from its own words."
_UNASKED = (READ, PREVIEW, SEARCH_WITHIN, READ_ALL, FOLLOW, SEARCH)
# Before the first of them, what the model has said of the task.
QUESTION, CHANGE = "This is a question. ", "This asks for a change. "
COMPARISON = f"{QUESTION}It needs a comparison. "
_KIND = re.compile(f"^(?:{'|'.join(map(re.escape, (COMPARISON, QUESTION, CHANGE)))})")

EVERY_LINE = Call("grep", {"pattern": "."})
_EMPTY_RESULTS = (["NULL"], ["0"])
_PASSAGE = re.compile(r"(?:\A|\n\n)([^:\n]+):(\d+): ")
_MATCH = re.compile(r"^([^:\n]+):\d+: (.*)", re.M)
_PARTIAL = re.compile(r"more from offset=\d+\]|^\[cut: ", re.M)
_PREVIEW = re.compile(r"SELECT \* FROM '(.*)'")


class Hit(NamedTuple):
    path: str
    line: str
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.text}"


def hits_in(observation: str) -> list[Hit]:
    """The passages that `search` gave, best first."""
    parts = _PASSAGE.split(observation)[1:]
    return list(map(Hit, parts[::3], parts[1::3], parts[2::3]))


def files_in(matches: str) -> dict[str, str]:
    """The lines that `grep` gave, by file."""
    files = groupby(_MATCH.findall(matches), lambda match: match[0])
    return {path: "\n".join(line for _, line in lines) for path, lines in files}


def texts_in(steps: Sequence[Step]) -> Iterator[tuple[str, str]]:
    """Each file, or passage of one, that the steps have shown, with its path."""
    for step in steps:
        if is_read_all(step):
            yield from files_in(step["observation"]).items()
        elif step["ok"] and step["action"]["tool"] == "read_file":
            yield path_of(step), step["observation"]
        elif step["action"]["tool"] == "search":
            yield from ((hit.path, hit.text) for hit in hits_in(step["observation"]))


def look_of(step: Mapping[str, Any]) -> str:
    return _KIND.sub("", str(step.get("thought", "")))


def is_unasked(step: Mapping[str, Any]) -> bool:
    return look_of(step) in _UNASKED


def is_read_all(step: Mapping[str, Any]) -> bool:
    return bool(step.get("ok")) and step["action"] == {"tool": EVERY_LINE.tool, "args": EVERY_LINE.args}


def is_own_query(step: Mapping[str, Any]) -> bool:
    return step["action"]["tool"] == "sql" and not is_unasked(step)


def is_empty(query: Step) -> bool:
    return bool(query.get("miss")) or query["observation"].split("\n")[1:2] in _EMPTY_RESULTS


def is_question(steps: Sequence[Mapping[str, Any]]) -> bool:
    return bool(steps) and steps[0]["thought"].startswith(QUESTION)


def is_comparison(steps: Sequence[Mapping[str, Any]]) -> bool:
    return bool(steps) and steps[0]["thought"].startswith(COMPARISON)


def is_change(steps: Sequence[Mapping[str, Any]]) -> bool:
    return bool(steps) and steps[0]["thought"].startswith(CHANGE)


def path_of(step: Mapping[str, Any]) -> str:
    return str(step["action"]["args"].get("path", ""))


def previewed(step: Mapping[str, Any]) -> str | None:
    """The table that this step was a look at."""
    query = str(step["action"]["args"].get("query", "")) if look_of(step) == PREVIEW else ""
    return match[1].replace("''", "'") if (match := _PREVIEW.fullmatch(query)) else None


def is_partial(step: Mapping[str, Any]) -> bool:
    return _PARTIAL.search(step["observation"]) is not None


def without_leads(view: View) -> View:
    """A lead that went nowhere is no setback."""
    return replace(view, steps=[step for step in view.steps if look_of(step) != FOLLOW])


def goes_well(view: View) -> bool:
    troubles = (not step["ok"] or step.get("stall") or is_setback(step) for step in view.steps)
    return not (view.sent_back or any(troubles))


def is_setback(step: Step) -> bool:
    if step["action"]["tool"] == "sql" and is_empty(step):
        return True  # most often a value spelt otherwise than in the table
    can_be_redone = step.get("effect") == "read_only" or step["action"]["tool"] == "edit_file"
    return bool(step.get("miss")) or (step.get("failure") in ("error", "not_found") and can_be_redone)
