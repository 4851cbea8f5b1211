"""Slips in a small model's calls that have only one reading."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isclose
from operator import add, mul, sub, truediv
from typing import Any, NamedTuple

from ....rules.relevance import terms
from ....state.records import Step
from ...types import Call, Reply
from .looks import is_partial, path_of
from .query_mending import mended_query

_MOST_LINES = 80
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_UNIT = r" ?(?:[^\W\d]{1,12}(?:/[^\W\d]{1,12})?)?"
_WITH_UNITS = re.compile(
    rf"({_NUMBER.pattern}){_UNIT} ([-+*/×]) ({_NUMBER.pattern}){_UNIT} = ({_NUMBER.pattern})"
)
_OPERATIONS = {"+": add, "-": sub, "*": mul, "×": mul, "/": truediv}
_SLIP = 0.02
# With an operator or a bracket before it, it would be the end of a longer sum.
_SUM = re.compile(
    rf"(?<![\d.(+*/×-])(?<![+*/×-] )({_NUMBER.pattern}(?: [-+*/×] {_NUMBER.pattern})+) = ({_NUMBER.pattern})"
)
_ITEM = re.compile(r"(?:[-*] (?:\[.\] )?)?\w(?:.*[^:：])?")  # no heading, bracket or indented line
_LONGEST_SUM = 400


def mended(call: Call, steps: Sequence[Step], task: str) -> Call:
    args = call.args
    if call.tool == "sql" and isinstance(query := args.get("query"), str):
        return replace(call, args={**args, "query": mended_query(query, steps, task)})
    if call.tool == "edit_file" and steps and args.get("path") == path_of(steps[-1]) and "new" in args:
        args = _at_the_end(args, steps[-1], task)
        # It means the whole line, which may also be part of a longer one.
        found = [place for place in places(steps[-1]) if place.line == args.get("old")]
        if len(found) == 1:
            [(above, _, below)] = found
            return replace(
                call, args={**args, **{key: f"{above}{args[key]}{below}" for key in ("old", "new")}}
            )
    return call


def recalculated(reply: Reply, known: str) -> Reply:
    """An answer that rests on a sum in the model's head becomes that sum, for the calculator."""
    sums: dict[str, str] = {}
    said = f"{reply.thought} {reply.answer}"
    thought = _WITH_UNITS.sub(_without_units, re.sub(r"[$£€¥]", "", _THOUSANDS.sub("", said)))
    for expression, result in _SUM.findall(thought):
        parts = [f"({sums[part]})" if part in sums else part for part in expression.split(" ")]
        sums[result] = " ".join(parts)[: _LONGEST_SUM + 1]
    stated, given = (_NUMBER.findall(_THOUSANDS.sub("", text)) for text in (reply.answer or "", known))
    last = next(reversed(sums), "")
    if last in stated and last not in given and len(sums[last]) <= _LONGEST_SUM:
        return Reply(reply.thought, [Call("calculator", {"expression": sums[last].replace("×", "*")})])
    return reply


def _at_the_end(args: dict[str, Any], read: Step, task: str) -> dict[str, Any]:
    """A line that is added to a plain list goes last, unless the task names its neighbour."""
    old, new = str(args.get("old")), str(args["new"])
    lines = [] if is_partial(read) else read["observation"].strip().split("\n")
    if not (old in lines[:-1] and new.startswith(f"{old}\n") and places(read)):
        return args
    at = lines.index(old)
    is_plain = all(_ITEM.fullmatch(line) for line in lines[at:]) and lines.count(lines[-1]) == 1
    is_placed = any(terms(line) & terms(task) - terms(new.removeprefix(old)) for line in lines[at : at + 2])
    if is_placed or not is_plain or any(line in new.split("\n")[1:] for line in lines):
        return args
    return {**args, "old": lines[-1], "new": lines[-1] + new.removeprefix(old)}


def _without_units(found: re.Match[str]) -> str:
    """Only if the bare numbers give about its result: 2 hours + 30 minutes is not 32."""
    left, operator, right, result = found.groups()
    fits = float(right) and isclose(
        _OPERATIONS[operator](float(left), float(right)), float(result), rel_tol=_SLIP
    )
    return f"{left} {operator} {right} = {result}" if fits else found[0]


class Place(NamedTuple):
    """A line, with as much of the text above, or failing that below, as tells it from its like."""

    above: str
    line: str
    below: str = ""


def places(step: Step) -> list[Place]:
    """Of each line of a short file that was read."""
    text = step["observation"]
    lines = text.split("\n")
    if not (step["ok"] and step["action"]["tool"] == "read_file") or len(lines) > _MOST_LINES:
        return []

    def unique(ranges: Iterable[tuple[int, int]]) -> str:
        spans = ("\n".join(lines[start : last + 1]).strip() for start, last in ranges)
        return next((span for span in spans if text.count(span) == 1), "")

    found = []
    for at, line in enumerate(map(str.strip, lines)):
        if line and (span := unique((start, at) for start in range(at, -1, -1))):
            found.append(Place(span.removesuffix(line), line))
        elif line and (span := unique((at, last) for last in range(at, len(lines)))):
            found.append(Place("", line, span.removeprefix(line)))
    return found
