"""Which moves a small model may make next.

Each thought opens with a stock sentence that the model picks, and it is then held to its word: having
called the task a calculation, for example, it cannot answer before it has calculated.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...rules.request.small_talk import is_small_talk
from ...state.records import Step
from ..types import ToolSpec, View
from .grammar import ARITHMETIC, Move

FACT = "The task asks for a fact."
CALCULATION = "The task asks for a calculation."
CHANGE = "The task asks for a change."
NEW_FILE = "The task asks for a new file."
COMMAND = "The task asks to run something."
REPLY = "The task asks for a reply."
ENOUGH = "That is enough."
ENOUGH_TO_CALCULATE = "That is enough to calculate."
ENOUGH_TO_CHANGE = "That is enough to make the change."
CALCULATED = "That is enough. The calculator gave"
MUST_CHANGE = "That is enough to make the change. I need to replace"
NO_CHANGE = "I cannot make the change."
NOT_ENOUGH = "That is not enough."
BLOCKED = "That failed, so I cannot go on."
OTHER_WAY = "That failed, so I try another way."

_EDITORS = ("edit_file", "write_file")
_CALCULATORS = ("calculator",)
_EXTENSIONS = "txt|md|rst|csv|tsv|jsonl?|ya?ml|toml|ini|cfg|conf|log|xml|html|py|sh|sql|pdf|docx|xlsx"
_FILE_NAME = re.compile(rf"(?<![\w./:-])[\w./-]{{1,200}}?\.(?:{_EXTENSIONS})(?![A-Za-z0-9(])")
_DESTINATION = re.compile(r"(?:\b(?:to|into|as)|[到入]) $")
# Left to itself, the model calls every "how many" a calculation, and then spoils the figure that it read.
_SIGN_OF_ARITHMETIC = re.compile(
    r"\b(?:calculat|comput|work(?:ing)? out|add|sum|total|altogether|combined|together|in all|average|mean\b"
    r"|median|difference|left\b|remain|still|each|per\b|percent|discount|after|split|divid|multipl|times\b"
    r"|plus|minus|half|twice|double|square|than\b)|%|\d ?[-+*/x×÷^] ?\d"
    r"|算|共|总|合计|平均|剩|差|每|折|倍|之和|比|[加减乘除]",
    re.I,
)
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_SIGN_OF_WRITING = re.compile(
    r"\b(?:writ|sav|stor|put|append|add|set|updat|chang|replac|edit|fix|correct|remov|delet|creat|mak)"
    r"|[写存改换删加修建]",
    re.I,
)
_ORDER_TO_FIX = re.compile(
    r"(?:^|[.!?;:,] |\bplease |\b(?:can|could) you )(?:fix|repair|correct)\b|(?:^|[请，。我])修[复正好]", re.I
)
_MORE_PAGES = "more from offset="
_LEADS_ELSEWHERE = re.compile(rf"\b(?:import|include|require)\b|{_MORE_PAGES}")
_REWRITTEN_CHARS = 300
_QUESTION_CHARS = 400
_CUT = "recall(step="


def next_moves(view: View) -> list[Move]:
    if not view.steps:
        moves = _first_moves(view)
    elif view.steps[-1]["ok"]:
        moves = _after_success(view)
    else:
        moves = _after_failure(view)
    return [move for move in moves if move.tools != []]


def useful_tools(view: View) -> list[ToolSpec]:
    """What was cut from a search is its weaker matches, and the model would spend its steps on them."""
    cut = {step["action"]["tool"] for step in view.steps if _CUT in step["observation"]}
    return _without(view.tools, ["recall"] if cut == {"search"} else [])


def hint(view: View) -> str:
    """Points at a file that the task names, or at the only other one that the first file read names."""
    name = _unread_file(view)
    if not name and len(view.steps) == 1 and _has_only_read_files(view):
        mentioned = set(_FILE_NAME.findall(view.steps[0]["observation"])) - {_path(view.steps[0])}
        if len(mentioned) == 1 and not view.steps[0].get("suspicious"):
            name = mentioned.pop()
    return f"You have not read {name} yet." if name else ""


def _has_only_read_files(view: View) -> bool:
    only_read = all(step["ok"] and step["action"]["tool"] == "read_file" for step in view.steps)
    return bool(view.steps) and only_read and _kind(view).startswith((FACT, CALCULATION))


def _unread_file(view: View) -> str | None:
    """A file that a question names, when the model has read some of those and not this one."""
    steps = view.steps
    if not _has_only_read_files(view):
        return None
    found = _FILE_NAME.finditer(view.task)
    named = {m[0]: None for m in found if not _DESTINATION.search(view.task[: m.start()][-8:])}
    # By their ends, because Chinese puts no space before a file's name.
    read = tuple(_path(step).rpartition("/")[2] for step in steps)
    if len(steps) >= len(named):
        return None
    return next((name for name in named if not name.endswith(read)), None)


def _first_moves(view: View) -> list[Move]:
    """A file is never changed unread: a small model would make up what it holds."""
    if not view.needs_tool and is_small_talk(view.task):
        return [Move(REPLY)]
    tools = view.tools
    lookers = _without(tools, _EDITORS)
    if _FILE_NAME.search(view.task):  # or it calculates with figures of its own
        lookers = _without(lookers, _CALCULATORS) or lookers
    if _is_opening_question(view):  # its own keywords leave out or translate the words that matter
        whole = _narrowed(lookers, "search", "query", {"const": view.task})
        lookers = _without(lookers, ["search"]) + whole
    moves = [Move(FACT, lookers)]
    if _only(tools, _CALCULATORS) and _SIGN_OF_ARITHMETIC.search(view.task):
        moves.append(Move(CALCULATION, lookers))
    if _only(tools, _EDITORS):
        moves.append(Move(CHANGE, [tool for tool in lookers if tool.effect == "read_only"] or list(tools)))
        if _ORDER_TO_FIX.search(view.task) and _FILE_NAME.search(view.task):
            return moves[-1:]
    moves += [Move(NEW_FILE, _only(tools, ["write_file"])), Move(COMMAND, _only(tools, ["shell"]))]
    return moves if view.needs_tool else [*moves, Move(FACT), Move(REPLY)]


def _is_opening_question(view: View) -> bool:
    """A later question may lean on earlier ones, and so would make a poor query."""
    is_first = sum(message.type == "human" for message in view.history) == 1
    return is_first and len(view.task) <= _QUESTION_CHARS and not {"?", "？"}.isdisjoint(view.task)


def _after_success(view: View) -> list[Move]:
    last, tools = view.steps[-1], _allowed(view)
    look = Move(NOT_ENOUGH, _without(tools, _EDITORS))
    if last.get("miss"):
        return [look, Move(NOT_ENOUGH)]
    if name := _unread_file(view):
        return [Move(NOT_ENOUGH, _narrowed(view.tools, "read_file", "path", {"enum": _spellings(name)}))]
    repeated = last.get("stall") and any(step["action"] == last["action"] for step in view.steps[:-1])
    numbers = len(_NUMBER.findall("\n".join([view.task, *(step["observation"] for step in view.steps)])))
    calculate = Move(
        ENOUGH_TO_CALCULATE, _narrowed(tools, "calculator", "expression", ARITHMETIC) if numbers else []
    )
    change = Move(ENOUGH_TO_CHANGE, _editors(view, tools))
    if _kind(view).startswith(CHANGE) and change.tools and _has_changed_nothing(view):
        if repeated:
            return [Move(MUST_CHANGE, change.tools), Move(NO_CHANGE)]
        return [change] if _has_read_what_is_to_change(view) else [change, look]
    done = Move(CALCULATED if last["action"]["tool"] in _CALCULATORS else ENOUGH)
    if last["action"]["tool"] == "edit_file":  # it would make the same edit again
        return [look, done]
    if repeated:  # the model has run out of places to look, and would only copy its last thought
        return [calculate, change, done]
    calculated = any(step["action"]["tool"] in (*_CALCULATORS, "sql", "shell") for step in view.steps)
    must_calculate = _kind(view).startswith(CALCULATION) and numbers > 1 and not calculated
    if must_calculate and calculate.tools and not last.get("stall"):
        return [look, calculate]
    return [look, calculate, change, done]


def _editors(view: View, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """A short text that was just read is replaced whole: the model botches a choice of its parts."""
    last = view.steps[-1]
    if _kind(view).startswith((FACT, CALCULATION)) and not _SIGN_OF_WRITING.search(view.task):
        return []
    text = last["observation"]
    if last["action"]["tool"] != "read_file" or len(text) > _REWRITTEN_CHARS or _MORE_PAGES in text:
        return _only(tools, _EDITORS)
    rewrite = _narrowed(tools, "edit_file", "old", {"const": text})
    if rewrite and _has_read_what_is_to_change(view) and _kind(view).startswith(CHANGE):
        return rewrite  # with write_file it drops the last newline, and takes that for the change
    return rewrite + _only(tools, ["write_file"])


def _has_read_what_is_to_change(view: View) -> bool:
    """The task names one file, which has just been read whole and points to no other."""
    last, named = view.steps[-1], set(_FILE_NAME.findall(view.task))
    is_read = last["action"]["tool"] == "read_file" and _path(last).rpartition("/")[2] in view.task
    leads_on = _LEADS_ELSEWHERE.search(last["observation"]) or _FILE_NAME.search(last["observation"])
    return len(named) == 1 and is_read and not leads_on


def _has_changed_nothing(view: View) -> bool:
    return all(step.get("effect") == "read_only" for step in view.steps)


def _after_failure(view: View) -> list[Move]:
    """The model may give up, but not on the first slip of its own."""
    *earlier, last = view.steps
    tools = _allowed(view)
    if _kind(view).startswith((FACT, CALCULATION)):
        tools = _without(tools, _EDITORS)
    guessed_a_path = last.get("failure") == "not_found" and _path(last).removeprefix("./") not in view.task
    can_be_redone = last.get("effect") == "read_only" or last["action"]["tool"] in _EDITORS
    slipped = guessed_a_path or (last.get("failure") == "error" and can_be_redone)
    # Only a tool that is safe to try is ever forced on it.
    safe = [tool for tool in tools if tool.effect == "read_only" or tool.name in _EDITORS]
    if slipped and safe and all(step["ok"] for step in earlier):
        return [Move(OTHER_WAY, safe)]
    return [Move(OTHER_WAY, tools), Move(BLOCKED)]


def _allowed(view: View) -> list[ToolSpec]:
    """All but the tool that has just failed or repeated itself, unless it is the only one."""
    last = view.steps[-1]
    barred = [last["action"]["tool"]] if not last["ok"] or last.get("stall") else []
    return _without(view.tools, barred) or list(view.tools)


def _narrowed(
    tools: Sequence[ToolSpec], name: str, argument: str, schema: Mapping[str, Any]
) -> list[ToolSpec]:
    """The tool of that name, if it is there, with a stricter schema for one argument."""
    narrowed = []
    for tool in _only(tools, [name]):
        properties = {
            key: schema if key == argument else old
            for key, old in tool.parameters.get("properties", {}).items()
        }
        narrowed.append(replace(tool, parameters={**tool.parameters, "properties": properties}))
    return narrowed


def _spellings(name: str) -> list[str]:
    """In Chinese, a file's name may start at any of the characters that run into it."""
    return [name[at:] for at in range(name.rindex(".")) if at == 0 or not name[at - 1].isascii()] or [name]


def _kind(view: View) -> str:
    return view.steps[0]["thought"]


def _path(step: Step) -> str:
    return str(step["action"]["args"].get("path", ""))


def _only(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name in names]


def _without(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name not in names]
