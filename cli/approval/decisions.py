"""Answers the graph's requests for approval: by a standing rule, by asking, or with a refusal."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ...rules.secrets.redaction import redact
from ...rules.shell.prefixes import is_covered, prefixes_of
from ...state.errors import SettingsError
from ...tools.shell.sandbox import sandbox_problem
from ..output import warn
from .question import ask
from .rules import Rule, StandingRules

Action = Mapping[str, Any]

_YES = {"y", "yes", "是", "好", "ｙ"}
_NO = {"", "n", "no", "否", "不", "ｎ"}
_ALWAYS = {"a", "always", "总是", "ａ"}
_EDITS = Rule(kind="edit")
_MOST_PREFIXES, _LONGEST_OFFER = 3, 120


def decide(request: Mapping[str, Any], rules: StandingRules, *, yes: bool) -> dict[str, Any]:
    return {"decisions": [_decision(action, rules, yes) for action in request["action_requests"]]}


def allow_unsandboxed_check(command: str) -> None:
    """The check runs what the model wrote, so without a sandbox it needs approval like any command."""
    problem = sandbox_problem()
    if not problem:
        return
    description = f"There is no sandbox. {problem}\n\n{command}"
    if not sys.stdin.isatty() or ask("--verify", description, _question([])).lower() not in _YES:
        raise SettingsError(f"--verify would run with no sandbox. {problem} Or pass --unsandboxed.")


def _decision(action: Action, rules: StandingRules, yes: bool) -> dict[str, str]:
    try:
        known = rules.all()
    except SettingsError as error:
        warn(f"react-loop: {error}")
        known = []
    if _is_allowed(action, known):
        return {"type": "approve"}
    if not sys.stdin.isatty():
        message = f"It needs approval, and there is no terminal to ask on. {_cure(action, yes)}"
        return {"type": "reject", "message": message}
    offer = [rule for rule in _rules_for(action) if rule not in known]
    answer = ask(action["name"], action["description"], _question(offer))
    while answer.lower() in _ALWAYS and not offer:
        answer = ask(action["name"], action["description"], "This is asked each time. " + _question(offer))
    if answer.lower() in _ALWAYS:
        _remember(offer, rules)
    if answer.lower() in _YES | _ALWAYS:
        return {"type": "approve"}
    return {"type": "reject", "message": "" if answer.lower() in _NO else f"The user said: {answer}"}


def _is_allowed(action: Action, known: Sequence[Rule]) -> bool:
    """A request that its tool has not marked as routine always reaches a person."""
    if action.get("routine") == "edit":
        return _EDITS in known
    if action.get("routine") != "command":
        return False
    unsandboxed = sandbox_problem() is not None
    prefixes = [rule.prefix for rule in known if rule.kind == "command" and rule.unsandboxed >= unsandboxed]
    return bool(prefixes) and is_covered(action["args"]["command"], prefixes)


def _rules_for(action: Action) -> list[Rule]:
    """The rules that would let this action run unasked."""
    if action.get("routine") == "edit":
        return [_EDITS]
    if action.get("routine") != "command":
        return []
    prefixes = prefixes_of(action["args"]["command"])
    # A prefix is shown in our own question and is stored, so it must be short, plain and no secret.
    text = " ".join(prefixes)
    is_short = len(prefixes) <= _MOST_PREFIXES and len(text) <= _LONGEST_OFFER
    if not is_short or not text.isprintable() or redact(text) != text:
        return []
    unsandboxed = sandbox_problem() is not None
    return [Rule(kind="command", prefix=prefix, unsandboxed=unsandboxed) for prefix in prefixes]


def _question(offer: Sequence[Rule]) -> str:
    if not offer:
        return "Allow it? [y]es, [N]o, or say what to do instead: "
    meaning = f"Always, in this folder, would allow {', and '.join(map(str, offer))}."
    return f"{meaning}\nAllow it? [y]es, [a]lways, [N]o, or say what to do instead: "


def _remember(offer: Sequence[Rule], rules: StandingRules) -> None:
    try:
        rules.add(offer)
    except SettingsError as error:
        warn(f"react-loop: allowed this once only. {error}")


def _cure(action: Action, yes: bool) -> str:
    why = action["description"].partition("\n\n")[0]
    if action["name"] == "shell" and sandbox_problem():
        return f"{why} Or run in a terminal, or pass --yes --unsandboxed."
    if yes or (action["name"] == "shell" and not action.get("routine")):
        return f"--yes does not cover it: {why}"
    return "Run in a terminal, or pass --yes."
