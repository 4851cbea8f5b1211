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
from .looks import SEARCH, is_partial, look_of, path_of

_MOST_TOKENS = 500  # that the model writes out
_SHARES = (0.6, 1.0)  # of the best line's score
_FENCE = "```"
_SYSTEM = "You edit files. Make the change that is asked for, and keep every other line as it is."
_REQUEST = "Reply with the whole updated file in a code block."
_GRAMMAR = r'root ::= "```" [a-z]{0,12} "\n" ("`"? [^`\n] [^\n]* "\n" | "\n")* "```"'
_INTENT = re.compile(r'\s*(?:Thought: (.*)\n)?Action: edit_file\(path=("(?:[^"\\]|\\.)*")\)((?s:.*))')
_BLOCK = re.compile(r"\s*```[a-z]*\n(.*)\n```\s*", re.S)
_NOT_A_COPY = re.compile(r"``|\n\[Read as .*\]$")  # it would end the block, or is no line of the file
_RENDERED = (".html", ".htm", ".xhtml", ".pdf", ".docx", ".pptx", ".xlsx", ".xls", ".ods")
_NO_EDIT = "That was no edit. Give the old text and the new."


def current_reads(steps: Sequence[Step]) -> dict[str, Step]:
    """By path, with the latest first. Those before a change are left out."""
    since = takewhile(lambda step: step.get("effect") == "read_only" or not step["ok"], reversed(steps))
    reads: dict[str, Step] = {}
    for step in since:
        if step["ok"] and step["action"]["tool"] == "read_file":
            reads.setdefault(path_of(step), step)
    return reads


def can_rewrite(read: Step, view: View) -> bool:
    has_failed = any(step["action"]["tool"] == "edit_file" and not step["ok"] for step in view.steps)
    has_tried = has_failed or any(_NO_EDIT in note for note in view.notes)
    return not has_tried and bool(_shown(read, view.task))


def sequels(view: View, standing: str) -> list[dict[str, Any]]:
    """The local model's option of that name."""
    reads = current_reads(view.steps).values()
    return [_sequel(read, view, standing) for read in reads if can_rewrite(read, view)]


def _sequel(read: Step, view: View, standing: str) -> dict[str, Any]:
    lines = read["observation"].split("\n")
    parts = [f"Here is {path_of(read)}:", _FENCE, *(lines[at] for at in _shown(read, view.task)), _FENCE]
    observed = defused("\n".join(parts))  # it would copy a frame into the file
    # Its thought makes the edit worse, but alone carries what other files and earlier turns have given.
    others = [step for step in view.steps if step is not read and look_of(step) != SEARCH]
    has_context = bool(others) or sum(message.type == "human" for message in view.history) > 1
    request = "\n\n".join([standing, observed, f"Request: {view.task}", *[_REQUEST] * (not has_context)])
    asked = {"messages": [("system", _SYSTEM), ("user", request)], "then": _REQUEST * has_context}
    return {
        "after": f"\nAction: edit_file(path={json.dumps(path_of(read), ensure_ascii=False)})",
        "grammar": _GRAMMAR,
        **asked,
    }


def rewriting_reply(text: str, view: View) -> Reply | None:
    """None for a reply in another form."""
    if not (intent := _INTENT.fullmatch(text)):
        return None
    thought, path = intent[1] or "", json.loads(intent[2])
    if not (read := current_reads(view.steps).get(path)):
        return Reply(thought, [Call("read_file", {"path": path})])
    block = _BLOCK.fullmatch(intent[3].replace("\n> ", "\n"))  # one that was cut off has no end
    lines, shown = read["observation"].split("\n"), _shown(read, view.task)
    written = block[1].rstrip("\n") if block and shown else ""
    changed = merged(lines, shown, written.split("\n"), view.task) if written else lines
    if changed == lines or is_wiped([lines[at] for at in shown], written):
        return Reply(problem=_NO_EDIT)
    old, new = differing(lines, changed)
    return Reply(thought, [Call("edit_file", {"path": path, "old": old, "new": new})])


def _shown(read: Step, task: str) -> list[int]:
    """Every line of a short file. Of a long one, its ends and the lines that bear on the task, if few do."""
    text, task = read["observation"], task.replace(path_of(read).rpartition("/")[2], " ")
    lines = text.split("\n")
    if is_partial(read) or read.get("miss") or read.get("suspicious") or _NOT_A_COPY.search(text):
        return []
    if path_of(read).lower().endswith(_RENDERED):
        return []
    if text_tokens(text) <= _MOST_TOKENS:
        return list(range(len(lines)))
    ends = {0, len(lines) - 1, *_parents(len(lines) - 1, lines)}
    for share in _SHARES:
        best = best_lines(text, task, share)
        if not best and has_han(task) != has_han(text):  # the line may be there, in the other language
            break
        blocks = (each for at in best for each in (at, *_children(at, lines), *_parents(at, lines)))
        shown = sorted({*ends, *(list(_named_sections(lines, task)) or blocks)})
        if text_tokens("\n".join(lines[at] for at in shown)) <= _MOST_TOKENS:
            return shown
    return []


def _named_sections(lines: Sequence[str], task: str) -> Iterator[int]:
    """Under a heading or, with none, indented under a line that the task names."""
    asked, is_in_section = name_terms(task), False
    for at, line in enumerate(lines):
        is_named = set() < name_terms(line) <= asked
        if line.startswith(("#", "[")):
            is_in_section = is_named
        if is_in_section:
            yield at
        elif is_named and (children := _children(at, lines)):
            yield from (at, *children, *_parents(at, lines))


def _children(at: int, lines: Sequence[str]) -> range:
    """The lines that are indented under this one."""
    end = at
    for below in range(at + 1, len(lines)) if lines[at].strip() else ():
        if lines[below].strip():
            if depth_of(lines[below]) <= depth_of(lines[at]):
                break
            end = below
    return range(at + 1, end + 1)


def _parents(at: int, lines: Sequence[str]) -> Iterator[int]:
    depth = depth_of(lines[at])
    for above in range(at - 1, -1, -1) if depth else ():
        if lines[above].strip() and depth_of(lines[above]) < depth:
            depth = depth_of(lines[above])
            yield above
