"""Asks the model whether a task is a question, which has a prompt of its own."""

from collections.abc import Iterator
from typing import Any

from ....rules.request.small_talk import is_small_talk
from ...types import Call, View
from .looks import CHANGE, COMPARISON, QUESTION, READ, SEARCH
from .narrowing import names_in
from .opening import QUERY_CHARS
from .paths import named, unlisted

# With any other tool, the answer may lie outside the files.
_FILE_TOOLS = {"search", "read_file"}
_BUILT_IN = {
    *_FILE_TOOLS,
    "list_dir",
    "grep",
    "calculator",
    "sql",
    "chart",
    "write_file",
    "edit_file",
    "shell",
}
_SYSTEM = """\
Say which kind of request it is.
question: it asks for a fact or a number, to be found in the user's files or calculated.
comparison: it asks which one of several is the cheapest, the largest or the best.
change: it asks to create, edit or delete a file.
command: it asks to run a program, about this computer, or which files there are.
summary: it asks for a summary or a translation."""
_EXAMPLES = {
    "can you put Bram on Gull in crews.md?": "change",
    "add up the crates in barge.md": "question",
    "How much memory is free?": "command",
    "北塔有多高": "question",
    "Of the ferries, which gets there soonest once you count the wait?": "comparison",
    "Sum up tides.md for me": "summary",
    "查一下鼓手是谁，记到 名单.txt 里": "change",
    "The bell broke. What does the handbook say to change?": "question",
    "比较两份报告，今年的产量比去年多多少？": "question",
    'The author of "Salt Roads" also wrote the words to which song?': "question",
    "Open gates.json, which gate is locked?": "question",
    "三家面包房哪家最划算": "comparison",
    "吊桥最多能站几个人？": "question",
    "does the project still build?": "command",
    "Which host is the mirror on? It's set in sync.toml.": "question",
}
_QUESTIONS = {"question": QUESTION, "comparison": COMPARISON}
_KINDS = (*_QUESTIONS, "change", "command", "summary")


def first_looks(view: View, look: tuple[str, Call] | None) -> dict[str, tuple[str, Call]]:
    """The first step for each kind of task that has one of its own. `look` is the view's opening."""
    names = {tool.name for tool in view.tools}
    if view.steps or view.purpose != "act" or view.files is None or not _FILE_TOOLS <= names <= _BUILT_IN:
        return {}
    if len(view.history) > 1 or len(view.task) > QUERY_CHARS or is_small_talk(view.task):
        return {}
    if look:
        thought, call = look
        looks = {kind: (said + thought, call) for kind, said in _QUESTIONS.items()}
        return {**looks, "change": _before_an_edit(view) or (CHANGE + thought, call)}
    if named(view.task, view.files) or unlisted(view.task, view.files):  # the model must choose or miss one
        return {}
    kinds = _QUESTIONS | ({"change": CHANGE} if view.files else {})  # it would put the change in a new file
    return {kind: (said + SEARCH, Call("search", {"query": view.task})) for kind, said in kinds.items()}


def _before_an_edit(view: View) -> tuple[str, Call] | None:
    """With no file to make, the one that is named is read, even if it is a table."""
    paths = names_in(view.task, view.files or ())
    return (CHANGE + READ, Call("read_file", {"path": paths[0]})) if len(paths) == 1 else None


def route(task: str, replies: dict[str, str]) -> dict[str, Any]:
    """The local model's option of that name."""
    turns = [("system", _SYSTEM), *_example_turns(), ("user", _request(task))]
    return {"messages": turns, "replies": dict.fromkeys(_KINDS) | replies}


def _example_turns() -> Iterator[tuple[str, str]]:
    for task, kind in _EXAMPLES.items():
        yield from (("user", _request(task)), ("assistant", kind))


def _request(task: str) -> str:
    return f"Request: {task}"
