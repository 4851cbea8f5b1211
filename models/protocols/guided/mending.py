"""Slips in a small model's calls that have only one reading."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isclose
from operator import add, mul, sub, truediv

from ....state.records import Step
from ...types import Call, Reply
from .query_mending import mended_query

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_LABEL = re.compile(r"[$£€¥]| ?[(（][^\d()（）]{1,30}[)）]")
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
_LONGEST_SUM = 400


def mended(call: Call, steps: Sequence[Step], task: str) -> Call:
    args = call.args
    if call.tool == "sql" and isinstance(query := args.get("query"), str):
        return replace(call, args={**args, "query": mended_query(query, steps, task)})
    return call


def recalculated(reply: Reply, known: str) -> Reply:
    """The sum that the model did in its head goes to the calculator, in place of an answer that rests on it.

    It also takes the place of a formula that lacks only its brackets, or that is only its first step.
    """
    sums: dict[str, str] = {}
    said = f"{reply.thought} {reply.answer}"
    thought = _WITH_UNITS.sub(_without_units, _LABEL.sub("", _THOUSANDS.sub("", said)))
    for expression, result in _SUM.findall(thought):
        parts = [f"({sums[part]})" if part in sums else part for part in expression.split(" ")]
        sums[result] = " ".join(parts)[: _LONGEST_SUM + 1]
    stated, given = (_NUMBER.findall(_THOUSANDS.sub("", text)) for text in (reply.answer or "", known))
    last = next(reversed(sums), "")
    worked = sums.get(last, "").replace("×", "*")
    formulas = [str(call.args.get("expression")).replace(" ", "") for call in reply.calls]
    lacks_brackets = formulas == [re.sub(r"[() ]", "", worked)]
    is_a_step = len(formulas) == 1 and f"({formulas[0]})" in worked.replace(" ", "")
    # A sum that ends at a given number is only a check.
    is_meant = lacks_brackets or ((last in stated or is_a_step) and last not in given)
    if is_meant and len(worked) <= _LONGEST_SUM:
        return Reply(reply.thought, [Call("calculator", {"expression": worked})])
    return reply


def _without_units(found: re.Match[str]) -> str:
    """Only if the bare numbers give about its result: 2 hours + 30 minutes is not 32."""
    left, operator, right, result = found.groups()
    fits = float(right) and isclose(
        _OPERATIONS[operator](float(left), float(right)), float(result), rel_tol=_SLIP
    )
    return f"{left} {operator} {right} = {result}" if fits else found[0]
