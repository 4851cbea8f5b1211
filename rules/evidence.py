"""Checks an answer against the ledger."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..state.records import Evidence, Step
from .errors import unrecovered


@dataclass
class AnswerCheck:
    backed: bool = False
    evidence: list[Evidence] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)


def check_answer(
    answer: str,
    steps: Sequence[Step],
    *,
    turn: int,
    user_texts: Sequence[str],
    verified: bool = False,
    language: str = "en",
) -> AnswerCheck:
    check = AnswerCheck()
    for claim in re.findall(r"\d+", answer) or [answer.strip(". ")]:
        step = next((step for step in steps if claim in step["observation"]), None)
        if step:
            check.evidence.append({"claim": claim, "step": step["n"], "quote": claim})
        elif claim.isdigit() and not any(claim in text for text in user_texts):
            check.faults.append(f'"{claim}" is in no observation.')
    check.gaps = check.faults + [step["observation"] for step in unrecovered(steps) if step["turn"] == turn]
    check.backed = (verified or bool(check.evidence)) and not check.faults
    return check
