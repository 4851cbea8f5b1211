"""Answers the graph's approval requests: by asking on a terminal, or else with a refusal that says why."""

import sys
from collections.abc import Mapping
from typing import Any

from ...state.errors import SettingsError
from ...tools.shell.sandbox import sandbox_problem
from .question import ask

_NO_TERMINAL = "It needs approval, and there is no terminal to ask on. "
_YES = {"y", "yes", "是", "好"}
_NO = {"", "n", "no", "否", "不"}


def decide(request: Mapping[str, Any], *, yes: bool) -> dict[str, Any]:
    return {"decisions": [_decision(action, yes) for action in request["action_requests"]]}


def allow_unsandboxed_check(command: str) -> None:
    """The check runs what the model wrote, so without a sandbox it needs approval like any command."""
    if problem := sandbox_problem():
        request = {"name": "--verify", "description": f"There is no sandbox. {problem}\n\n{command}"}
        if _decision(request, yes=False)["type"] != "approve":
            raise SettingsError(f"--verify would run with no sandbox. {problem} Or pass --unsandboxed.")


def _decision(action: Mapping[str, Any], yes: bool) -> dict[str, str]:
    if not sys.stdin.isatty():
        why = action["description"].partition("\n\n")[0]
        cure = f"--yes does not cover it: {why}" if yes else "Run in a terminal, or pass --yes."
        if action["name"] == "shell" and sandbox_problem():
            cure = f"{why} Or run in a terminal, or pass --yes --unsandboxed."
        return {"type": "reject", "message": _NO_TERMINAL + cure}
    question = "Allow it? [y]es, [N]o, or say what to do instead: "
    answer = ask(action["name"], action["description"], question)
    if answer.lower() in _YES:
        return {"type": "approve"}
    return {"type": "reject", "message": "" if answer.lower() in _NO else f"The user said: {answer}"}
