"""Which moves a small model may make next.

Each thought opens with a stock sentence that the model picks, and it is then held to its word: having
called the task a calculation, for example, it cannot answer before it has calculated.
"""

import re
from collections.abc import Collection, Sequence

from ..state.records import Step
from .grammar import Move
from .types import ToolSpec, View

FACT = "The task asks for a fact."
CALCULATION = "The task asks for a calculation."
CHANGE = "The task asks for a change."
NEW_FILE = "The task asks for a new file."
COMMAND = "The task asks to run something."
REPLY = "The task asks for a reply."
ENOUGH = "That is enough."
ENOUGH_TO_CALCULATE = "That is enough to calculate."
ENOUGH_TO_CHANGE = "That is enough to make the change."
NOT_ENOUGH = "That is not enough."
BLOCKED = "That failed, so I cannot go on."
OTHER_WAY = "That failed, so I try another way."

_EDITORS = ("edit_file", "write_file")
_CALCULATORS = ("calculator",)
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z][A-Za-z0-9]{1,4}(?![A-Za-z0-9(])")


def next_moves(view: View) -> list[Move]:
    if not view.steps:
        return _first_moves(view)
    kind, last = view.steps[0]["thought"], view.steps[-1]
    barred = set(_EDITORS) if kind.startswith((FACT, CALCULATION)) else set()
    if not last["ok"] or last.get("stall"):
        barred.add(last["action"]["tool"])
    tools = [tool for tool in view.tools if tool.name not in barred] or view.tools
    if not last["ok"]:
        return [Move(OTHER_WAY, tools), Move(BLOCKED)]
    look = Move(NOT_ENOUGH, tools)
    if last.get("miss"):
        return [look, Move(NOT_ENOUGH)]
    if unread_file(view):
        return [look]
    calculate = Move(ENOUGH_TO_CALCULATE, _only(tools, _CALCULATORS))
    change = Move(ENOUGH_TO_CHANGE, _only(tools, _EDITORS))
    if not any(re.search(r"\d", text) for text in [view.task, *(s["observation"] for s in view.steps)]):
        calculate = Move(ENOUGH_TO_CALCULATE, [])
    if kind.startswith(CALCULATION) and calculate.tools and not _has_used(view.steps, _CALCULATORS):
        return [look, calculate]
    if kind.startswith(CHANGE) and change.tools and all(s.get("effect") == "read_only" for s in view.steps):
        return [look, change]
    return [move for move in (look, calculate, change) if move.tools] + [Move(ENOUGH)]


def unread_file(view: View) -> str | None:
    """The first file that the task names and no action has."""
    if not view.steps or not view.steps[-1]["ok"] or not _only(view.tools, ["read_file"]):
        return None
    tried = " ".join(str(step["action"]["args"]) for step in view.steps)
    return next((name for name in _FILE_NAME.findall(view.task) if name not in tried), None)


def _first_moves(view: View) -> list[Move]:
    """A file is never changed unread: a small model would make up what it holds."""
    harmless = [tool for tool in view.tools if tool.name not in _EDITORS] or view.tools
    readers = [tool for tool in view.tools if tool.effect == "read_only"] or view.tools
    moves = [Move(FACT, harmless)]
    if _only(view.tools, _CALCULATORS):
        moves.append(Move(CALCULATION, harmless))
    if _only(view.tools, _EDITORS):
        moves.append(Move(CHANGE, readers))
    moves += [Move(NEW_FILE, _only(view.tools, ["write_file"])), Move(COMMAND, _only(view.tools, ["shell"]))]
    return [move for move in moves if move.tools] + ([] if view.needs_tool else [Move(REPLY)])


def _only(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name in names]


def _has_used(steps: Sequence[Step], names: Collection[str]) -> bool:
    return any(step["action"]["tool"] in names for step in steps)
