"""Which moves a small model may make next, and the hint that goes with them.

Its first thought says what kind of task this is, and it is then held to its word.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..state.records import Step
from .types import ToolSpec, View

FACT = "The task asks for a fact."
CALCULATION = "The task asks for a calculation."
CHANGE = "The task asks for a change."
COMMAND = "The task asks to run something."
REPLY = "The task asks for a reply."
ENOUGH = "That is enough."
NOT_ENOUGH = "That is not enough."

_EDITORS = ("edit_file", "write_file")
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z][A-Za-z0-9]{1,4}(?![A-Za-z0-9(])")


@dataclass(frozen=True)
class Moves:
    """An action or an answer needs a thought that opens in one of the ways listed for it."""

    tools: Sequence[ToolSpec]
    before_action: Sequence[str] = ("",)
    before_answer: Sequence[str] = ("",)
    hint: str = ""


def next_moves(view: View) -> Moves:
    names = {tool.name for tool in view.tools}
    if not view.steps:
        return Moves(view.tools, _kinds(names), [] if view.needs_tool else [REPLY])
    kind, last = view.steps[0]["thought"], view.steps[-1]
    barred = set(_EDITORS) if kind.startswith((FACT, CALCULATION)) else set()
    if not last["ok"] or last.get("stall"):
        barred.add(last["action"]["tool"])
    tools = [tool for tool in view.tools if tool.name not in barred] or view.tools
    if not last["ok"] or last.get("stall") or last.get("miss"):
        return Moves(tools)
    used = {step["action"]["tool"] for step in view.steps}
    if "read_file" in names and (unread := _unread_files(view.task, view.steps)):
        return Moves(tools, [NOT_ENOUGH], [], hint=f"You have not read {unread[0]} yet.")
    if kind.startswith(CALCULATION) and "calculator" not in used:
        return Moves(tools, [NOT_ENOUGH], [])
    if kind.startswith(CHANGE) and all(step.get("effect") == "read_only" for step in view.steps):
        return Moves(tools, [NOT_ENOUGH], [])
    return Moves(tools, [NOT_ENOUGH], [ENOUGH])


def _kinds(names: set[str]) -> list[str]:
    offered = {
        FACT: True,
        CALCULATION: "calculator" in names,
        CHANGE: not names.isdisjoint(_EDITORS),
        COMMAND: "shell" in names,
    }
    return [opening for opening, possible in offered.items() if possible]


def _unread_files(task: str, steps: Sequence[Step]) -> list[str]:
    tried = " ".join(str(step["action"]["args"]) for step in steps)
    return [name for name in _FILE_NAME.findall(task) if name not in tried]
