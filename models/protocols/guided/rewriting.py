"""An edit: the model names the file and writes the text as it should be. The difference becomes the call.

Asked for the old and the new text, it adds a line beside the one to change, or replaces the one to keep.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from ....rules.focus import best_lines
from ....rules.framing import defused
from ....rules.relevance import name_terms
from ....rules.text import has_han
from ....state.records import Step
from ...tokens import text_tokens
from ...types import Call, Reply, View
from .differences import depth_of, differing, is_wiped, merged
from .looks import is_partial, path_of

_MOST_TOKENS = 500  # that the model writes out
_LEAST_SHARE = 0.6
_FENCE = "```"
_SYSTEM = "You edit files. Make the change that is asked for, and keep every other line as it is."
_REQUEST = "Reply with the whole updated file in a code block."
_GRAMMAR = r'root ::= "```" [a-z]{0,12} "\n" ("`"? [^`\n] [^\n]* "\n" | "\n")* "```"'
_INTENT = re.compile(r'\s*(?:Thought: (.*)\n)?Action: edit_file\(path=("(?:[^"\\]|\\.)*")\)((?s:.*))')
_BLOCK = re.compile(r"\s*```[a-z]*\n(.*)\n```\s*", re.S)
_NO_EDIT = "That was no edit. Give the old text and the new."


def last_read(steps: Sequence[Step]) -> Step | None:
    """Unless a file may have changed since."""
    since = takewhile(lambda step: step.get("effect") == "read_only" or not step["ok"], reversed(steps))
    return next((step for step in since if step["ok"] and step["action"]["tool"] == "read_file"), None)


def can_rewrite(read: Step, view: View) -> bool:
    has_failed = any(step["action"]["tool"] == "edit_file" and not step["ok"] for step in view.steps)
    has_tried = has_failed or any(_NO_EDIT in note for note in view.notes)
    return not has_tried and bool(_shown(read, view.task))


def sequel(view: View, standing: str) -> dict[str, Any] | None:
    """The local model's option of that name."""
    if not ((read := last_read(view.steps)) and can_rewrite(read, view)):
        return None
    lines = read["observation"].split("\n")
    parts = [f"Here is {path_of(read)}:", _FENCE, *(lines[at] for at in _shown(read, view.task)), _FENCE]
    observed = defused("\n".join(parts))  # it would copy a frame into the file
    # Its thought makes the edit worse, but alone carries what earlier steps and turns have given.
    has_context = len(view.steps) > 1 or sum(message.type == "human" for message in view.history) > 1
    request = "\n\n".join([standing, observed, f"Request: {view.task}", *[_REQUEST] * (not has_context)])
    asked = {"messages": [("system", _SYSTEM), ("user", request)], "then": _REQUEST * has_context}
    return {"after": _INTENT.pattern, "grammar": _GRAMMAR, **asked}


def rewriting_reply(text: str, view: View) -> Reply | None:
    """None for a reply in another form."""
    if not (intent := _INTENT.fullmatch(text)):
        return None
    thought, path, read = intent[1] or "", json.loads(intent[2]), last_read(view.steps)
    if not read or path_of(read) != path:
        return Reply(thought, [Call("read_file", {"path": path})])
    block = _BLOCK.fullmatch(intent[3].replace("\n> ", "\n"))  # one that was cut off has no end
    lines, shown = read["observation"].split("\n"), _shown(read, view.task)
    written = block[1].rstrip() if block and shown else ""
    changed = merged(lines, shown, written.split("\n"), view.task) if written else lines
    if changed == lines or is_wiped([lines[at] for at in shown], written):
        return Reply(problem=_NO_EDIT)
    old, new = differing(lines, changed)
    return Reply(thought, [Call("edit_file", {"path": path, "old": old, "new": new})])


def _shown(read: Step, task: str) -> list[int]:
    """Every line of a short file. Of a long one, its ends and the lines that bear on the task, if few do."""
    text, task = read["observation"], task.replace(path_of(read).rpartition("/")[2], " ")
    lines = text.split("\n")
    if is_partial(read) or read.get("miss") or read.get("suspicious") or "``" in text:
        return []
    if text_tokens(text) <= _MOST_TOKENS:
        return list(range(len(lines)))
    best = best_lines(text, task, _LEAST_SHARE)
    if not best and has_han(task) != has_han(text):  # the line may be there, in the other language
        return []
    ends = [at for at in (0, len(lines) - 1) if not depth_of(lines[at])]
    blocks = (each for at in best for each in _with_its_block(at, lines))
    shown = sorted({*ends, *(list(_named_sections(lines, task)) or blocks)})
    return shown if text_tokens("\n".join(lines[at] for at in shown)) <= _MOST_TOKENS else []


def _named_sections(lines: Sequence[str], task: str) -> Iterator[int]:
    asked, is_named = name_terms(task), False
    for at, line in enumerate(lines):
        if line.startswith(("#", "[")):
            is_named = set() < name_terms(line) <= asked
        if is_named:
            yield at


def _with_its_block(at: int, lines: Sequence[str]) -> Iterator[int]:
    """A line, those that are indented under it, and those under which it stands."""
    depth = depth_of(lines[at])
    yield at
    yield from takewhile(lambda below: depth_of(lines[below]) > depth, range(at + 1, len(lines)))
    for above in range(at - 1, -1, -1) if depth else ():
        if lines[above].strip() and depth_of(lines[above]) < depth:
            depth = depth_of(lines[above])
            yield above
