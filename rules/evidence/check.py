"""Decides whether an answer is backed, and says what is wrong with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...state.records import Evidence, Step
from ..actions import command_of, said
from ..errors import error_words, unrecovered
from ..text import fold, has_han, regex, shorten
from . import outcomes
from .citations import Citation, read_citations
from .claims import Claim, claims_in
from .counts import claimed_count
from .ledger import Hit, Ledger, opening
from .matching import locate
from .notes import read_notes, says_unknown
from .short_answers import find_whole, is_verdict, telling_words
from .sources import Source
from .wording import message

_MOST_FAULTS = 10
_CLAIM_CHARS = 120


@dataclass
class AnswerCheck:
    backed: bool = False
    evidence: list[Evidence] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what falsifies the answer
    gaps: list[str] = field(default_factory=list)  # the faults, unrecovered errors, and what is missing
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
    """Find each checkable part of `answer` in the thread's `steps` or in the user's own words."""
    notes = read_notes(answer)
    ledger = Ledger(steps, turn, user_texts, assumed="\n".join(notes.assumptions))
    failed = unrecovered([source.step for source in ledger.current])
    examiner = _Examiner(notes.body, ledger, failed, language)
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
    if not backed and not faults and not missing:
        gaps.append(message("unchecked", language))
    assumptions = [*notes.assumptions, *examiner.assumed_operands()]
    return AnswerCheck(backed, evidence, faults, list(dict.fromkeys(gaps)), list(dict.fromkeys(assumptions)))


class _Examiner:
    def __init__(self, body: str, ledger: Ledger, failed: Sequence[Step], language: str) -> None:
        self._body, self._citations = read_citations(body)
        self._ledger, self._failed, self._language = ledger, failed, language
        self._claims = claims_in(self._body)
        self._found: dict[Claim, Hit] = {}
        self.hits: dict[str, Hit] = {}
        self.faults: list[str] = []
        self.supported = False

    def examine(self, verified: bool, missing: str) -> None:
        unfound = self._find_claims()
        for citation in self._citations:
            self._check_citation(citation)
        self._check_outcomes(missing)
        for claim in unfound:
            if claim.required and not self._is_excused(claim):
                self._blame(claim)
        if not self.supported and not self.faults:
            self._check_as_a_whole(verified)

    def assumed_operands(self) -> Iterator[str]:
        for source in dict.fromkeys(hit.source for hit in self.hits.values()):
            if source.purpose == "calculate" and (operands := self._ledger.invented_operands(source)):
                yield message(
                    "assumed_operands", self._language, n=source.step["n"], operands=", ".join(operands)
                )

    def _back(self, claim: str, hit: Hit, *, supports: bool = True) -> None:
        self.hits.setdefault(shorten(claim, _CLAIM_CHARS), hit)
        self.supported = self.supported or supports

    def _fault(self, key: str, claim: str = "", **values: object) -> None:
        self.faults.append(message(key, self._language, claim=shorten(claim, _CLAIM_CHARS), **values))

    def _cited(self, citation: Citation) -> list[Source]:
        return [source for n in citation.steps if (source := self._ledger.numbered(n))]

    def _find_claims(self) -> list[Claim]:
        unfound = []
        seen: dict[tuple[str, str, str], Hit | None] = {}
        for claim in self._claims:
            cited = [s for c in self._citations if c.start <= claim.start < c.end for s in self._cited(c)]
            key = (claim.text, claim.before, claim.after) if claim.quantity else (claim.text, claim.kind, "")
            if key not in seen:
                seen[key] = self._ledger.find(claim)
            hit = (self._ledger.find(claim, cited) if cited else None) or seen[key]
            if hit is None:
                unfound.append(claim)
            elif claim.required or claim.quantity or self._is_telling(claim):
                self._found[claim] = hit
                # That the user's own word for the subject recurs in an observation answers nothing.
                self._back(claim.text, hit, supports=claim.required and not self._is_topic(claim))
        return unfound

    def _is_telling(self, claim: Claim) -> bool:
        """A word that opens a sentence is worth quoting if the observation, too, writes it as a name."""
        return not self._ledger.user_said(claim) and any(
            claim.text in s.text.raw for s in self._ledger.current
        )

    def _is_topic(self, claim: Claim) -> bool:
        return claim.kind == "path" and self._ledger.user_said(claim)

    def _check_citation(self, citation: Citation) -> None:
        cited = self._cited(citation)
        for n in citation.steps:
            mention = regex(rf"step {n}\b|第 ?{n} ?步|步骤 ?{n}")
            if not self._ledger.numbered(n) and not any(
                mention.search(s.text.folded) for s in self._ledger.sources
            ):
                self._fault("no_step", n=n)
        scope = {
            c: hit
            for c, hit in self._found.items()
            if citation.start <= c.start < citation.end and c.required
        }
        new = {claim: hit for claim, hit in scope.items() if not self._ledger.user_said(claim)} or scope
        if (
            cited
            and new
            and not any(hit.source in cited or self._concerns(cited, c) for c, hit in new.items())
        ):
            claim, hit = next(iter(new.items()))
            self._fault("wrong_step", claim.text, n=citation.steps[0], actual=hit.source.step["n"])

    def _concerns(self, cited: list[Source], claim: Claim) -> bool:
        return not claim.quantity and any(source.was_given(claim) for source in cited)

    def _check_outcomes(self, missing: str) -> None:
        for clause, source, holds in outcomes.success_claims(self._body, self._ledger, self._failed):
            clause = clause.rstrip(" .,;。，；")
            if source is None:
                self._fault("not_done", clause)
            elif not holds:
                self._fault("contradicted", clause, n=source.step["n"], error=error_words(source.text.raw))
            elif all(hit.source is not source for hit in self.hits.values()) or not self.supported:
                self._back(clause, Hit(source, _verdict_of(source)))
        text = self._body if self._body.strip() else missing
        negative = outcomes.says_absent(text) or outcomes.admits_failure(text) or not self._body.strip()
        if negative and not self.supported and (source := outcomes.absence(self._ledger, text)):
            self._back(text, Hit(source, opening(source)))

    def _is_excused(self, claim: Claim) -> bool:
        """Whether a claim that no observation holds is nevertheless not an invention."""
        ledger = self._ledger
        if ledger.user_said(claim) or (
            has_han(claim.text) and claim.kind == "name" and not ledger.holds_chinese
        ):
            return True
        backing = {hit.source for hit in self._found.values()} | {hit.source for hit in self.hits.values()}
        reports_nothing = outcomes.says_absent(claim.clause) or outcomes.admits_failure(claim.clause)
        for source in reversed(ledger.sources):
            if not source.was_given(claim) or "sub" in source.step:
                continue
            if source.found_nothing:
                excused = reports_nothing or (
                    claim.kind in ("path", "code") and outcomes.admits_failure(self._body)
                )
            elif source.purpose == "write":
                excused = claim.kind == "path" or outcomes.reports_action(
                    claim.clause if claim.quantity else claim.sentence
                )
            elif source.purpose == "calculate":
                excused = source in backing
            else:
                names_the_call = claim.kind == "path" or command_of(source.step["action"]) is not None
                excused = source.is_subject(claim) and (
                    source in backing or (names_the_call and claim.kind in ("path", "code"))
                )
            if excused:
                return True
        return self._counts_its_own(claim)

    def _counts_its_own(self, claim: Claim) -> bool:
        """ "I read 3 files" counts steps, and "2 are overdue: A and B" counts what the answer lists."""
        count = claimed_count(claim, "count")
        if count is None:
            return False
        if regex(r"\b(?:i|after|tried)\b|我|尝试").search(fold(claim.clause)):
            tools = Counter(source.step["action"]["tool"] for source in self._ledger.current)
            attempts = {
                len(source.step.get("retries", ())) + extra
                for source in self._ledger.current
                for extra in (0, 1)
            }
            if count in {*tools.values(), tools.total(), *attempts} - {0}:
                return True
        listed = Counter(other.kind for other in self._found if other.start > claim.start and other.required)
        bullets = len(regex(r"(?m)^\s*(?:[-*•]|\d+[.)、])\s").findall(self._body[claim.start :]))
        counts_things = claimed_count(claim, "") is not None or regex(r" (?:are|were|of)\b").match(
            claim.after
        )
        return (
            bool(counts_things)
            and count > 0
            and count in (bullets, *(n for k, n in listed.items() if k != "number"))
        )

    def _blame(self, claim: Claim) -> None:
        for source in reversed(self._ledger.sources):
            if any(locate(claim, source.text, exactly=not claim.quantity)):
                n = source.step["n"]
                if "sub" in source.step:
                    return self._fault("delegated", claim.text, n=n)
                if self._ledger.launders(source) and not source.was_given(claim):
                    operands = ", ".join(self._ledger.invented_operands(source))
                    return self._fault("operands", claim.text, n=n, operands=operands)
                if source.was_given(claim) or any(other.was_given(claim) for other in source.earlier):
                    return self._fault("echo", claim.text, n=n)
        return self._fault("unfound", claim.text)

    def _check_as_a_whole(self, verified: bool) -> None:
        """For an answer with no claim that settles it: its words, its citation, or the action it reports."""
        body, ledger = " ".join(self._body.split()), self._ledger
        acted = outcomes.says_done(body) or outcomes.reports_action(body)
        words = [] if is_verdict(body) or says_unknown(body) else telling_words(body, ledger)
        if (
            not is_verdict(body)
            and (words or not acted)
            and body
            and (hit := find_whole(body, words, ledger))
        ):
            return self._back(body, hit)
        blocked = any(
            step.get("kind") != "probe" and step is ledger.current[-1].step for step in self._failed
        )
        if acted and not blocked and (change := outcomes.last_change(ledger, body)):
            return self._back(body, Hit(change, opening(change)))
        negative = outcomes.says_absent(body) or outcomes.admits_failure(body)
        translated = has_han(body) and not ledger.holds_chinese
        if words and not (
            acted or negative or translated or verified or any(c.required for c in self._claims)
        ):
            if len(words) <= 3 or not self._citations:
                return self._blame(Claim("words", body.rstrip(" .。")))
        for citation in self._citations:
            for source in self._cited(citation):
                denies = negative or regex(r"\W*(?:no\b|不|否)").match(fold(body))
                doubted = source.step.get("sub", {}).get("report", {}).get("status", "backed") != "backed"
                if (denies or not source.found_nothing) and source.purpose != "echo" and not doubted:
                    return self._back(body, Hit(source, opening(source)))
        return self._back_by_omission(body) if negative else None

    def _back_by_omission(self, body: str) -> None:
        """ "There is no a.txt" is backed by a listing that does not show one."""
        subjects = [claim for claim in self._claims if claim.required and outcomes.says_absent(claim.clause)]
        reads = [source for source in self._ledger.current if source.purpose == "read" and source.step["ok"]]
        absent = [
            claim
            for claim in subjects
            if claim not in self._found and not any(s.was_given(claim) for s in reads)
        ]
        if absent and reads:
            self._back(body, Hit(reads[-1], opening(reads[-1])))


def _verdict_of(source: Source) -> str:
    """A command sums up in its last line."""
    return source.text.raw.strip().rpartition("\n")[2][-160:].strip()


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
