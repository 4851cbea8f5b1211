"""Turns a model's text into calls, an answer or a correction. Nothing here raises."""

import re
from collections.abc import Sequence

from ..types import Reply, ToolSpec
from .binding import FINISH, bind_call, find_tool, signature
from .layout import unwrap
from .prose import announces_a_call
from .reasoning import FINAL_CHANNEL, strip_reasoning
from .scanner import Decision, Scan, Scanner

__all__ = ["bind_call", "parse_content", "parse_reply", "signature", "strip_reasoning"]

_ANNOUNCEMENT_CHARS = 600  # a longer reply does more than announce
_DECIDE = 'Give one Action, or the answer after "Final Answer:".'
_EMPTY = "The reply was empty."
_UNFINISHED = "The reply ended inside its reasoning. Think more briefly."
_ONLY_REASONING = "The reply held only reasoning."


def parse_reply(text: str, tools: Sequence[ToolSpec], *, many: bool = False) -> Reply:
    """Read a reply under the text protocol. The first action wins.

    With `many`, every well-formed action before an Observation of the model's own is returned.
    """
    scan = _scan(text, tools)
    if many and (branches := _branches(scan)):
        return Reply(branches[0].thought, [branch.call for branch in branches])
    if scan.decisions:
        return _as_reply(scan.decisions[0])
    if scan.has_keyword and not scan.unfinished:
        return Reply(scan.thought, problem=f"The reply has no action and no answer. {_DECIDE}")
    reply = _whole_answer(text, scan, _DECIDE)
    if tools and reply.answer and len(reply.answer) <= _ANNOUNCEMENT_CHARS and announces_a_call(reply.answer):
        return Reply(reply.answer, problem=f"The reply announces a step but does not take it. {_DECIDE}")
    return reply


def parse_content(text: str, tools: Sequence[ToolSpec]) -> Reply:
    """Read a native reply that has no tool calls: it is the answer, unless it is a leaked call."""
    scan = _scan(text, tools)
    leaked = next((decision for decision in scan.decisions if _is_meant(decision, scan, tools)), None)
    if leaked:
        return _as_reply(leaked)
    return _whole_answer(text, scan, "Call a tool or give the answer.")


def _scan(text: str, tools: Sequence[ToolSpec]) -> Scan:
    text = re.sub(FINAL_CHANNEL, "\n", text.replace("\r\n", "\n").lstrip("\ufeff\u200b")).strip()
    scan = Scanner(unwrap(text), tools).scan()
    if scan.decisions and not scan.has_gap:
        return scan
    # Only now is it worth reading keywords in the middle of a line, or a fence below the reasoning.
    if "```" in text and not scan.decisions and (visible := strip_reasoning(text)) != text:
        text = visible if unwrap(visible) != visible else text
    again = Scanner(unwrap(text), tools, within_lines=True).scan()
    return again if again.decisions else scan


def _branches(scan: Scan) -> list[Decision]:
    distinct: dict[str, Decision] = {}
    for decision in scan.decisions:
        if not decision.call.problem and decision.call.tool != FINISH.name:
            distinct.setdefault(repr(decision.call), decision)
    return list(distinct.values())


def _is_meant(decision: Decision, scan: Scan, tools: Sequence[ToolSpec]) -> bool:
    """Whether a decision found in ordinary content is one, and not a line such as "Action: buy milk"."""
    is_answer = decision.call.tool == FINISH.name
    names_a_tool = find_tool(decision.call.tool, tools) is not None
    in_react_form = scan.opens_with_keyword and scan.has_thought
    if decision.form == "markup":
        return True
    if decision.form == "data":
        return names_a_tool or (is_answer and in_react_form)
    if decision.form == "words":
        return in_react_form and (names_a_tool or is_answer)
    if is_answer:
        return in_react_form or (decision.form != "answer" and scan.opens_with_keyword)
    return names_a_tool or in_react_form


def _as_reply(decision: Decision) -> Reply:
    call, thought = decision.call, decision.thought
    if call.problem:
        return Reply(thought, problem=call.problem)
    if call.tool != FINISH.name:
        return Reply(thought, [call])
    if answer := call.args["answer"]:
        return Reply(thought, answer=answer)
    return Reply(thought, problem='The answer was empty. Write it after "Final Answer:".')


def _whole_answer(text: str, scan: Scan, cure: str) -> Reply:
    answer = strip_reasoning(text)
    if answer and not scan.unfinished:
        return Reply(scan.reasoning, answer=answer)
    fault = _ONLY_REASONING if text.strip() else _EMPTY
    if scan.unfinished:
        fault = _UNFINISHED
    return Reply(scan.reasoning, problem=f"{fault} {cure}")
