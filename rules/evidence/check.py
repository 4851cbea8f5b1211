"""Decides whether an answer is backed, and says what is wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...state.records import Claim, Evidence, Step
from ..progress.actions import said
from ..progress.failures import error_words, unrecovered
from ..text import shorten
from .examiner import Examiner
from .ledger import Ledger
from .notes import read_notes, says_unknown
from .wording import message

_MOST_FAULTS = 10


@dataclass
class AnswerCheck:
    backed: bool = False
    evidence: list[Evidence] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what falsifies the answer
    gaps: list[str] = field(default_factory=list)  # the faults, unrecovered errors, and what is missing
    assumptions: list[str] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    direct: bool = False  # there was nothing to check


def check_answer(
    answer: str,
    steps: Sequence[Step],
    *,
    turn: int,
    user_texts: Sequence[str],
    task: str = "",
    today: str = "",
    verified: bool = False,
    language: str = "en",
    strict: bool = False,
    deadline: float | None = None,
) -> AnswerCheck:
    """Find each checkable part of `answer` in the thread's `steps` or in the user's own words."""
    if all(step["turn"] != turn or step.get("kind") == "verify" for step in steps):
        return AnswerCheck(backed=True, direct=True)
    notes = read_notes(answer)
    ledger = Ledger(steps, turn, user_texts, assumed="\n".join(notes.assumptions), today=today)
    failed = unrecovered([source.step for source in ledger.current])
    examiner = Examiner(notes.body, ledger, failed, language)
    examiner.examine(verified, " ".join(notes.missing))

    faults = list(dict.fromkeys(examiner.faults))
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [message("more", language, count=len(faults) - _MOST_FAULTS)]
    evidence = [ledger.evidence(claim, hit) for claim, hit in examiner.hits.items()]
    backed = not faults and (verified or examiner.supported)
    missing = [
        item if says_unknown(item) else message("missing", language, item=item) for item in notes.missing
    ]
    gaps = [*faults, *_error_gaps(failed, ledger, language), *missing]
    if answer.strip() and not (backed or faults or missing):
        gaps.append(message("unchecked", language))
    assumptions = [*notes.assumptions, *_assumed_operands(examiner, ledger, language)]
    return AnswerCheck(backed, evidence, faults, list(dict.fromkeys(gaps)), list(dict.fromkeys(assumptions)))


def _assumed_operands(examiner: Examiner, ledger: Ledger, language: str) -> Iterator[str]:
    for source in dict.fromkeys(hit.source for hit in examiner.hits.values()):
        if operands := ", ".join(ledger.invented_operands(source)):
            yield message("assumed_operands", language, n=source.step["n"], operands=operands)


def _error_gaps(failed: Sequence[Step], ledger: Ledger, language: str) -> Iterator[str]:
    """One gap for each distinct error, a sub-agent's included."""
    distinct: dict[tuple[str, str], str] = {}
    numbered = [(str(step["n"]), step) for step in failed]
    for source in ledger.current:
        numbered += _failures_below(str(source.step["n"]), source.step)
    for n, step in numbered:
        subject = shorten(said(step["action"]).partition("\n")[0], 80)
        distinct.setdefault(
            (f"{step['action']['tool']} {subject}".strip(), error_words(step["observation"])), n
        )
    for (action, error), n in distinct.items():
        yield message("error", language, n=n, action=action, error=error)


def _failures_below(n: str, step: Step) -> Iterator[tuple[str, Step]]:
    steps = step.get("sub", {}).get("steps", [])
    yield from ((f"{n}.{failure['n']}", failure) for failure in unrecovered(steps))
    for child in steps:
        yield from _failures_below(f"{n}.{child['n']}", child)
