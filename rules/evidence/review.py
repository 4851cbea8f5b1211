"""Gathers the findings about one answer, and decides which of the unfound ones were the thing asked for."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from ...state.records import Step
from ..text import fold, terms
from .arithmetic import operations
from .citations import Citation, check_citations
from .echoes import Echoes
from .figures import Figures
from .findings import Finding
from .months import with_months
from .outcomes import Outcomes
from .reading.answer import Answer
from .reading.ledger import Ledger
from .reading.notes import says_unknown
from .reading.reports import reports_work
from .reading.sentences import Span
from .relations import Relations
from .statements import Statements
from .subjects import Mentions

# An answer is mostly the model's own when it has this many words that no source has, and this share.
_OWN_TERMS, _OWN_SHARE = 7, 0.2
_BARE_TERMS = 3
_MANY_FIGURES = 12


class Review:
    def __init__(self, answer: Answer, ledger: Ledger, echoes: Echoes, task: str, today: str) -> None:
        self._answer, self._ledger, self._echoes, self._task = answer, ledger, echoes, task
        mentions = Mentions(answer, ledger)
        self._figures = Figures(mentions, ledger, echoes, task, today)
        self._statements = Statements(answer, ledger, echoes, mentions, task)
        self._relations = Relations(mentions, task)

    def after_tools(self, failed: Sequence[Step], citations: Sequence[Citation]) -> list[Finding]:
        values = self._figures.findings()
        whole = [
            *Outcomes(self._answer, self._ledger, failed, self._task).findings(),
            *self._relations.findings(),
        ]
        findings = [*values, *whole, *self._statements.code(), *self._phrases()]
        findings = with_months(findings, self._answer, self._ledger, self._echoes)
        kept = set(map(id, findings))
        values = [each for each in values if id(each) in kept]
        cited = list(check_citations(citations, self._answer, self._ledger, findings))
        findings += cited
        findings += self._sentences(findings, settled=[*whole, *cited])
        self._mark_what_was_asked_for(findings, values)
        return findings

    def follow_up(self) -> list[Finding]:
        """With no new call, the answer may rest on earlier turns, or be about something else altogether."""
        findings = [*self._figures.findings(), *self._relations.findings(), *self._phrases()]
        findings = with_months(findings, self._answer, self._ledger, self._echoes)
        uses_a_fact = any(finding.fact or finding.kind in ("derived", "contradicted") for finding in findings)
        shares_words = terms(f"{self._task[-600:]} {self._answer.text}") & self._ledger.observed_terms
        if not (uses_a_fact or shares_words):
            return []
        # Nothing was looked up, so a name that no earlier step has is the model's knowledge.
        figures = {value.start for value in self._answer.values}
        for finding in findings:
            if finding.reason == "unfound" == finding.kind and finding.span[0] not in figures:
                finding.kind = "own"
        return findings if any(finding.backs or finding.fails for finding in findings) else []

    def _phrases(self) -> Iterable[Finding]:
        for sentence in self._answer.sentences:
            self._ledger.keep_time()
            yield from self._statements.phrases(sentence)

    def _sentences(self, findings: list[Finding], settled: list[Finding]) -> list[Finding]:
        """The model's own words are welcome beside the findings, but not in their place."""
        done = sorted(finding.span[0] for finding in settled)
        checked = sorted(finding.span[0] for finding in findings if finding.backs or finding.fails)
        found = []
        for sentence in self._answer.sentences:
            self._ledger.keep_time()
            if _has_any(done, sentence.span):
                continue
            if finding := self._statements.sentence(sentence, _has_any(checked, sentence.span)):
                found.append(finding)
        size = len(self._statements.all_terms) + 2 * len(checked)
        is_mostly_own = len(self._statements.new_terms) >= max(_OWN_TERMS, _OWN_SHARE * size)
        if is_mostly_own or not any(finding.backs for finding in (*findings, *found)):
            for finding in found:
                if finding.kind == "own" and finding.supports:
                    finding.reason = "own"
        return found

    def _mark_what_was_asked_for(self, findings: list[Finding], values: list[Finding]) -> None:
        """In a short answer with no other figure, an unfound value is the very thing, and is sent back."""
        answer, sources = self._answer, self._ledger.sources
        # It cannot be shown to be missing from a picture, or from an output that was cut.
        is_partly_unread = any(
            "[Picture: " in source.raw or "stored" in source.path[-1] for source in sources
        )
        if len(answer.sentences) > 2 or says_unknown(answer.text) or is_partly_unread:
            return
        if not any(finding.backs for finding in values):
            by_start = {value.start: value for value in answer.values}
            operands = sum(fact.value.kind == "number" for source in sources for fact in source.facts)
            for finding in (finding for finding in values if finding.kind == "unfound"):
                value = by_start[finding.span[0]]
                asked = operations(f"{answer.folded} {fold(self._task[-600:])}", value) - {"product"}
                # A sum or a count that we cannot redo is only doubted.
                may_be_a_sum = value.kind == "number" and operands > (1 if asked else _MANY_FIGURES)
                may_be_a_count = value.kind == "number" and len(value.key) < 3 and len(sources) > 2
                finding.is_fault = finding.reason != "unfound" or not (may_be_a_sum or may_be_a_count)
        if any(finding.backs for finding in findings) or reports_work(answer.folded):
            return
        # So are a few words that stand alone, and any words about what could not be read.
        is_bare = len(terms(answer.text)) <= _BARE_TERMS and not answer.values
        is_bare = is_bare and not any(finding.kind == "observed" for finding in findings)
        if is_bare or not any(source.ok for source in sources):
            for finding in findings:
                if finding.reason == "own" or finding.kind == "unfound" == finding.reason:
                    finding.kind, finding.reason, finding.is_fault = "unfound", "unfound", True
                    return


def _has_any(positions: list[int], span: Span) -> bool:
    return bisect_left(positions, span[0]) < bisect_left(positions, span[1])
