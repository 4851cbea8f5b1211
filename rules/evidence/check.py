"""Decides whether an answer is backed, and says what is wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...state.records import Claim, Evidence, Step
from ..progress.actions import said
from ..progress.failures import error_words, unrecovered
from ..text import shorten, terms
from .citations import read_citations
from .echoes import Echoes
from .findings import Finding
from .outcomes import Outcomes
from .reading.answer import Answer
from .reading.ledger import Ledger
from .reading.notes import read_notes, says_unknown
from .review import Review
from .wording import message

_MOST_FAULTS = 10
_CLAIM_CHARS = 120


@dataclass
class AnswerCheck:
    backed: bool = False
    evidence: list[Evidence] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what is sent back to the model
    gaps: list[str] = field(
        default_factory=list
    )  # the faults, doubts, unrecovered errors, and what is missing
    assumptions: list[str] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    direct: bool = False  # no tool ran, and nothing in the answer needs a source or a receipt
    doubts: list[str] = field(default_factory=list)  # why it is not backed, where that is no fault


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
    """Class each claim of `answer` by the thread's `steps` and the user's own words.

    `deadline` is on `time.monotonic()`. Past it the answer is neither backed nor sent back.
    """
    notes = read_notes(answer)
    body, citations = read_citations(notes.body)
    text = Answer(body)
    current = [step for step in steps if step["turn"] == turn]
    used_a_tool = any(step.get("kind") != "verify" for step in current)
    failed = unrecovered(current)
    try:
        ledger = Ledger(steps, turn, user_texts if steps else (), _probes(text), deadline)
        echoes = Echoes(ledger, "\n".join([*notes.assumptions, today]))
        if used_a_tool:
            findings = Review(text, ledger, echoes, task, today).after_tools(failed, citations)
        else:
            findings = list(Outcomes(text, ledger, failed, task).findings())
            if len(steps) > len(current):
                findings += Review(text, ledger, echoes, task, today).follow_up()
    except TimeoutError:
        return AnswerCheck(gaps=[message("out_of_time", language)], assumptions=notes.assumptions)
    if not used_a_tool and all(finding.kind in ("own", "given") for finding in findings):
        return AnswerCheck(backed=True, direct=True)

    findings.sort(key=lambda finding: finding.span)
    claims = [_claim(finding, answer, turn) for finding in findings]
    faults, doubts = [], []
    for finding, claim in zip(findings, claims, strict=True):
        if finding.kind == "contradicted" or finding.is_fault or (strict and not finding.holds):
            faults.append(_complaint(finding, claim, language))
        elif finding.kind == "unfound" or finding.reason == "own":
            doubts.append(_complaint(finding, claim, language))
    # In a single sentence, finding only what the user asked about backs nothing.
    is_brief = len(text.sentences) < 2
    has_support = any(
        each.kind in ("observed", "derived") and (each.supports or not is_brief) for each in findings
    )
    only_lacks = bool(notes.missing and not text.sentences and failed)
    backed = not (faults or doubts) and (verified or has_support or only_lacks)
    faults, doubts = _at_most(faults, language), _at_most(doubts, language)
    missing = [
        item if says_unknown(item) else message("missing", language, item=item) for item in notes.missing
    ]
    gaps = [*faults, *doubts, *_error_gaps(current, language), *missing]
    if answer.strip() and not (backed or faults or doubts or missing):
        gaps.append(message("unchecked", language))
    assumptions = [*notes.assumptions, *_assumed_operands(findings, echoes, language)]
    gaps, assumptions = list(dict.fromkeys(gaps)), list(dict.fromkeys(assumptions))
    return AnswerCheck(backed, _evidence(claims), faults, gaps, assumptions, claims, doubts=doubts)


def _probes(answer: Answer) -> Iterator[str]:
    """What a step must contain to matter to the answer: a value, however it is rounded, or a word."""
    for value in answer.values:
        yield answer.folded[value.start : value.end]
        yield value.key.strip("?-")
        if value.step < 1 and len(value.key) > 3:
            yield value.key[:-1]
    yield from sorted(term for term in terms(answer.text) if not term.isdecimal())


def _claim(finding: Finding, answer: str, turn: int) -> Claim:
    start, end = finding.span
    text = shorten(answer[start:end], _CLAIM_CHARS)
    claim = Claim(
        text=text, kind=finding.kind, step=None, quote="", formula=finding.formula, span=[start, end]
    )
    if finding.place and finding.place.source.path:
        source, start, end = finding.place
        step, *below = source.path
        claim["step"] = step["n"]
        claim["quote"], claim["at"] = source.quote(start, end)
        if step["turn"] != turn:
            claim["turn"] = step["turn"]
        if below:
            claim["via"] = [child["n"] for child in below]
    return claim


def _evidence(claims: Sequence[Claim]) -> list[Evidence]:
    evidence: dict[tuple[object, ...], Evidence] = {}
    for claim in claims:
        if claim["kind"] in ("observed", "derived") and claim["step"] is not None:
            item = Evidence(claim=claim["text"], step=claim["step"], quote=claim["quote"])
            if "turn" in claim:
                item["turn"] = claim["turn"]
            if "via" in claim:
                item["via"] = claim["via"]
            evidence.setdefault((claim["text"], claim["step"], claim["quote"]), item)
    return list(evidence.values())


def _complaint(finding: Finding, claim: Claim, language: str) -> str:
    details = {"n": claim["step"], "quote": shorten(claim["quote"], 200), **finding.details}
    reason = "own" if finding.kind == "own" else finding.reason
    return message(reason, language, claim=claim["text"], formula=claim["formula"], **details)


def _at_most(complaints: list[str], language: str) -> list[str]:
    distinct = list(dict.fromkeys(complaints))
    if len(distinct) > _MOST_FAULTS:
        distinct[_MOST_FAULTS:] = [message("more", language, count=len(distinct) - _MOST_FAULTS)]
    return distinct


def _assumed_operands(findings: Sequence[Finding], echoes: Echoes, language: str) -> Iterator[str]:
    for source in dict.fromkeys(finding.place.source for finding in findings if finding.place):
        if operands := ", ".join(echoes.invented.get(source, ())):
            yield message("assumed_operands", language, n=source.path[0]["n"], operands=operands)


def _error_gaps(steps: Sequence[Step], language: str) -> Iterator[str]:
    """One gap for each distinct error that was not recovered from, a sub-agent's included."""
    distinct: dict[tuple[str, str], str] = {}
    for n, step in _failures("", steps):
        subject = shorten(said(step["action"]).partition("\n")[0], 80)
        action = f"{step['action']['tool']} {subject}".strip()
        distinct.setdefault((action, error_words(step["observation"])), n)
    for (action, error), n in distinct.items():
        yield message("error", language, n=n, action=action, error=error)


def _failures(prefix: str, steps: Sequence[Step]) -> Iterator[tuple[str, Step]]:
    yield from ((f"{prefix}{failure['n']}", failure) for failure in unrecovered(steps))
    for step in steps:
        yield from _failures(f"{prefix}{step['n']}.", step.get("sub", {}).get("steps", []))
