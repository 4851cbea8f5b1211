"""A small model gives up at the first dead end. Tree of Thoughts then tries the ways that are left."""

import re
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import HumanMessage, SystemMessage

from ....rules.admissions import denies, gives_up
from ....rules.framing import frame
from ....rules.text import has_han
from ....state.records import Step
from ...types import Call, Prompt, Reply, View
from .grammar import one_of
from .looks import EVERY_LINE, is_question, is_read_all, path_of
from .opening import is_large_table
from .paths import likeliest, named
from .queries import misspelt
from .reading import is_for_reading

_FOLDER_BYTES = 4000  # that are read whole, in about a minute
_MOST_OFFERED, _MOST_POINTERS = 15, 3
_EVERYTHING = "every file"
_SYSTEM = "A search by keywords has not found the answer to a question. Find other ways to it."
_REWORD = "Write 'Search: ' and five synonyms of the question's key words, as a document might put them."
_TRANSLATE = "Then write 'Search: ' and the key words translated into {language}."
_CHOOSE = "Then write 'Read: ' and the likeliest of these files: {files}"
_MATCHING = "A table may abbreviate a name, translate it or put its words in another order."
_MATCH = "Which of these values stands for {wanted}? Write 'Value: ' and that value, or none if none does."
_RULES = r"""
words ::= [^\r\n\t 0-9] [^\r\n]{0,100}
english ::= [A-Za-z] [A-Za-z ,'-]{0,100}
chinese ::= [\u4e00-\u9fff] [\u4e00-\u9fff ，、]{0,30}
"""
_MOVE = re.compile(r"^(Search|Read): (.+)", re.M)


def is_dead_end(view: View, reply: Reply) -> bool:
    if view.purpose != "act" or not is_question(view.steps) or not view.files:
        return False
    if _lost_value(view):
        return True
    has_read_all = any(map(is_read_all, view.steps))
    has_ways = _pointers(view) if named(view.task, view.files) else _unread(view)
    return _has_given_up(reply) and bool(has_ways) and not has_read_all


def _has_given_up(reply: Reply) -> bool:
    """Having thought that the text does not say, the model may answer that there is none."""
    answer = reply.answer or ""
    return gives_up(answer) or (gives_up(reply.thought) and denies(answer))


def is_for_a_detour(view: View) -> bool:
    return view.purpose == "branch" and bool(is_for_reading(view) or _lost_value(view))


def detour_prompt(view: View, *, grammar: bool) -> Prompt:
    prompt = _for_a_spelling(*lost) if (lost := _lost_value(view)) else _for_a_text(view)
    options = {name: value for name, value in prompt.options.items() if grammar or name != "grammar"}
    return replace(prompt, options={"fixed_messages": 1, **options})


def detour_reply(text: str, view: View) -> Reply | None:
    calls = [_call(move, rest.strip()) for move, rest in _MOVE.findall(text)]
    if lost := _lost_value(view):
        (wanted, nearest), chosen = lost, text.rpartition("Value: ")[2].strip()
        calls = [Call("search", {"query": wanted[1:-1]})]  # another file may say what the table calls it
        if chosen in nearest:
            query = view.steps[-1]["action"]["args"]["query"]
            calls.append(Call("sql", {"query": query.replace(wanted, chosen)}))
    return Reply("That led nowhere, so I try other ways.", calls) if calls else None


def _call(move: str, rest: str) -> Call:
    if move == "Search":
        return Call("search", {"query": rest})
    return EVERY_LINE if rest == _EVERYTHING else Call("read_file", {"path": rest})


def _lost_value(view: View) -> tuple[str, list[str]] | None:
    return misspelt(view.steps[-1]) if is_question(view.steps) else None


def _for_a_spelling(wanted: str, nearest: Sequence[str]) -> Prompt:
    """Shown the nearest values beside its query, the model ignores them. Asked for one, it chooses well."""
    request = "\n".join([frame("\n".join(nearest), None), _MATCH.format(wanted=wanted)])
    options = {"grammar": f'root ::= "Value: " ({one_of([*nearest, "none"])})'}
    return Prompt([SystemMessage(_MATCHING), HumanMessage(request)], options=options)


def _for_a_text(view: View) -> Prompt:
    """The text that led nowhere is left out: the model would search for its words."""
    files, requests, moves = view.files or {}, [_REWORD], ['"Search: " words']
    unread = likeliest(view.task, _pointers(view) or _unread(view), _MOST_OFFERED)
    is_small = sum(files.values()) <= _FOLDER_BYTES and not any(is_large_table(view, path) for path in files)
    if is_small and any(tool.name == "grep" for tool in view.tools):
        moves.append(one_of([f"Read: {_EVERYTHING}"]))
    else:
        language = "English" if has_han(view.task) else "Chinese"
        requests.append(_TRANSLATE.format(language=language))
        moves.append(f'"Search: " {language.lower()}')
        if unread:
            requests.append(_CHOOSE.format(files=", ".join(unread)))
            moves.append(f'"Read: " ({one_of(unread)})')
    root = ' "\\n" '.join(moves)
    options = {"grammar": f"root ::= {root}{_RULES}"}
    if named(view.task, files) and (pointers := _pointers(view)):
        options = {"only_reply": "\n".join(f"Read: {path}" for path in pointers[:_MOST_POINTERS])}
    request = "\n".join([f"Question: {view.task}", *requests])
    return Prompt([SystemMessage(_SYSTEM), HumanMessage(request)], options=options)


def _unread(view: View) -> list[str]:
    return [path for path in view.files or () if not _was_read(path, view.steps)]


def _was_read(path: str, steps: Sequence[Step]) -> bool:
    return any(path == path_of(step) or f"{path}:1: " in step["observation"] for step in steps)


def _pointers(view: View) -> list[str]:
    """The unread files that a file names."""
    texts = "\n".join(step["observation"] for step in view.steps if step["action"]["tool"] == "read_file")
    return [path for paths in named(texts, _unread(view)) for path in paths]
