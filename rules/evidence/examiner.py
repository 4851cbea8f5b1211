"""Goes through one answer: its claims, its citations, what it says happened, and else its words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...state.records import Step
from ..progress.failures import error_words
from ..text import fold, has_han, regex, shorten
from . import outcomes, short_answers
from .citations import Citation, read_citations
from .claims import Claim, claims_in
from .counts import claimed_count
from .excuses import is_excused
from .ledger import Hit, Ledger, opening
from .matching import locate
from .notes import says_unknown
from .sentences import blank
from .sources import Source
from .wording import message

_CLAIM_CHARS = 120
_SAYS_WHERE = r"\s*(?:$|(?:in|at|under)\b)"
_LABELS_A_THING = r"^\W*(?:(?:the|your) )?(?!(?:yes|about|only|all)\b)[^\W\d]+(?<![是有为共]) ?#?$"


class Examiner:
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
        backing = {hit.source for hit in self.hits.values()}
        for claim in unfound:
            required = claim.required or self._is_like_its_neighbours(claim)
            if required and not is_excused(claim, self._body, self._ledger, self._found, backing):
                self._blame(claim)
        if not self.faults and not verified:
            self._check_predicate()
        if not self.faults and not self.supported:
            self._check_as_a_whole(verified)

    def _back(self, claim: str, hit: Hit, *, supports: bool = True) -> None:
        self.hits.setdefault(shorten(claim, _CLAIM_CHARS), hit)
        self.supported = self.supported or supports

    def _fault(self, key: str, claim: str = "", **values: object) -> None:
        self.faults.append(message(key, self._language, claim=shorten(claim, _CLAIM_CHARS), **values))

    def _cited(self, citation: Citation) -> list[Source]:
        return [source for n in citation.steps if (source := self._ledger.numbered(n))]

    def _find_claims(self) -> list[Claim]:
        unfound = []
        seen: dict[tuple[str, ...], Hit | None] = {}
        for claim in self._claims:
            key = (claim.text, claim.before, claim.after) if claim.quantity else (claim.text, claim.kind)
            if key not in seen:
                seen[key] = self._ledger.find(claim)
            hit = seen[key]
            is_misread = hit is not None and outcomes.misreads_error(claim, hit, self._body, self._ledger)
            if hit is None or (is_misread and claim.quantity):
                unfound.append(claim)
            elif claim.required or claim.quantity or self._is_written_as_a_name(claim, hit):
                cited = [s for c in self._citations if c.start <= claim.start < c.end for s in self._cited(c)]
                self._found[claim] = hit = (self._ledger.find(claim, cited) if cited else None) or hit
                # That a.py is in a listing is no support for "a.py does not exist".
                denied = claim.kind == "path" and outcomes.says_absent(claim.clause)
                is_count = claimed_count(claim, self._ledger.question) is not None
                self._back(
                    claim.text, hit, supports=(claim.required or is_count) and not (denied or is_misread)
                )
        return unfound

    def _is_written_as_a_name(self, claim: Claim, hit: Hit) -> bool:
        return claim.text in hit.quote and not self._ledger.user_said(claim)

    def _is_like_its_neighbours(self, claim: Claim) -> bool:
        """In a list whose other labels all come from the data, this one should too."""
        bullet = r"\n *(?:[-*•]|\d+[.)]) [*_]*$"
        labels = [c for c in self._claims if c.kind == "name" and regex(bullet).search(f"\n{c.before}")]
        others = [label for label in labels if label is not claim]
        is_total = regex("(?i)total|sum|average|mean|differ").search(claim.text)
        return claim in labels and bool(others) and not is_total and all(self._is_a_value(c) for c in others)

    def _is_a_value(self, claim: Claim) -> bool:
        """Found as data, not as the name of a field."""
        hit = self._found.get(claim)
        is_field = hit and hit.source.text.raw.lstrip().startswith(hit.quote) and "," in hit.quote
        return bool(hit and not is_field and f"{claim.text}:" not in hit.quote.replace('"', ""))

    def _check_citation(self, citation: Citation) -> None:
        ledger, cited = self._ledger, self._cited(citation)
        for n in (n for n in citation.steps if not ledger.numbered(n)):
            # The data may have steps of its own.
            mention = regex(rf"step {n}\b|第 ?{n} ?步|步骤 ?{n}")
            if not any(mention.search(source.text.folded) for source in ledger.sources):
                self._fault("no_step", n=n)
        scope = [c for c in self._found if c.required and citation.start <= c.start < citation.end]
        scope = [claim for claim in scope if not ledger.user_said(claim)] or scope
        if cited and scope and not any(self._concerns(cited, claim) for claim in scope):
            actual = self._found[scope[0]].source.step["n"]
            self._fault("wrong_step", scope[0].text, n=citation.steps[0], actual=actual)

    def _concerns(self, cited: list[Source], claim: Claim) -> bool:
        is_subject = not claim.quantity and any(source.was_given(claim) for source in cited)
        return is_subject or self._found[claim].source in cited

    def _check_outcomes(self, missing: str) -> None:
        wrote = any(source.purpose == "write" for source in self._ledger.current)
        for clause, source, holds in outcomes.success_claims(self._body, self._ledger, self._failed):
            clause = clause.rstrip(" .,;。，；")
            if source and not holds:
                self._fault("contradicted", clause, n=source.step["n"], error=error_words(source.text.raw))
            elif source and not (self.supported and any(hit.source is source for hit in self.hits.values())):
                self._back(clause, Hit(source, source.text.raw.strip().rpartition("\n")[2][-160:].strip()))
            # With nothing run or written, "she passed the test with 88" is about the data.
            elif not source and (wrote or not self.supported or outcomes.reports_action(clause)):
                self._fault("not_done", clause)
        text = self._body if self._body.strip() else missing
        negative = _is_negative(text) or (text and text is missing)
        if negative and not self.supported and (source := outcomes.absence(self._ledger, text)):
            self._back(text, Hit(source, opening(source)))

    def _blame(self, claim: Claim) -> None:
        for source in reversed(self._ledger.sources):
            if not any(locate(claim, source.text, exactly=not claim.quantity)):
                continue
            n = source.step["n"]
            if not source.step["ok"] and not source.was_given(claim):
                return self._fault("in_error", claim.text, n=n)
            if "sub" in source.step:
                return self._fault("delegated", claim.text, n=n)
            if self._ledger.launders(source) and not source.was_given(claim):
                operands = ", ".join(self._ledger.invented_operands(source))
                return self._fault("operands", claim.text, n=n, operands=operands)
            if any(other.was_given(claim) for other in (source, *source.earlier)):
                return self._fault("echo", claim.text, n=n)
        return self._fault("unfound", claim.text)

    def _check_predicate(self) -> None:
        """Of "the weather in Paris is rainy", Paris is the question. The answer is "rainy"."""
        ledger, body = self._ledger, self._body
        if _is_negative(body) or says_unknown(body) or not all(map(self._is_the_subject, self._found)):
            return
        spans = [(claim.start, claim.start + len(claim.text)) for claim in self._claims if claim.required]
        said = " ".join(blank(body, spans).split())
        rest = short_answers.predicate(said)
        if any(claim.kind == "path" for claim in self._found) and regex(_SAYS_WHERE).match(rest):
            return  # that the file is there is the answer
        words = short_answers.telling_words(rest, ledger)
        compares = short_answers.compares(rest or said)
        if hit := short_answers.find_words(words, ledger):
            self._back(rest, hit)
        elif len(words) == 1 and self._is_plain_statement(body) and not compares:
            self._blame(words[0])
        elif len(self.hits) <= len(self._found) and not self._is_translated(body):
            # It may be a paraphrase, so this is no fault. But the subject alone does not back it.
            words = (
                []
                if compares or short_answers.is_verdict(body)
                else short_answers.telling_words(said, ledger)
            )
            words = words or short_answers.affirmed_words(said)
            if words and not short_answers.any_is_found(words, ledger):
                self.supported = False

    def _is_the_subject(self, claim: Claim) -> bool:
        """What the user asked about, and not an amount, one of their choices, or a thing that was changed."""
        if (claim.quantity and not regex(_LABELS_A_THING).search(claim.before)) or not self._ledger.user_said(
            claim
        ):
            return False
        name = re.escape(fold(claim.text))
        is_a_choice = re.search(f"{name}(?: or |还是)|(?: or |还是){name}", self._ledger.question)
        writes = (
            source for source in self._ledger.current if source.purpose == "write" and source.step["ok"]
        )
        return not (is_a_choice or any(source.was_given(claim) for source in writes))

    def _is_translated(self, body: str) -> bool:
        return has_han(body) and not self._ledger.holds_chinese

    def _is_plain_statement(self, body: str) -> bool:
        """Whether its words ought to be an observation's, not a report, small talk or a translation."""
        translated = self._is_translated(body)
        return not (
            translated or _reports_work(body) or _is_negative(body) or short_answers.is_conversation(body)
        )

    def _check_as_a_whole(self, verified: bool) -> None:
        body, ledger = " ".join(self._body.split()), self._ledger
        is_verdict = short_answers.is_verdict(body) or says_unknown(body)
        words = [] if is_verdict else short_answers.telling_words(body, ledger)
        whole = Claim("words", body.rstrip(" .。"))
        hit = None
        if whole.text and not is_verdict and (words or not _reports_work(body)):
            hit = ledger.find(replace(whole, sentence=body)) or short_answers.find_words(words, ledger)
        hit = hit or self._reported_action(body)
        if not hit and not words and not _reports_work(body):
            hit = short_answers.find_summary(body, ledger)
        if not hit and not words and not _is_negative(body):
            hit = short_answers.find_restated(body, ledger)
        is_bare = not verified and not any(claim.required for claim in self._claims)
        is_vouched_for = bool(self._citations) and len(words) > 3
        if not hit and words and is_bare and self._is_plain_statement(body) and not is_vouched_for:
            self._blame(whole)
        elif hit := hit or self._cited_step(body) or self._omission():
            self._back(body, hit)

    def _reported_action(self, body: str) -> Hit | None:
        ended_badly = any(step is self._ledger.current[-1].step for step in self._failed)
        # "The note is in out.txt" reports the write too.
        places = [c for c in self._claims if c.kind == "path" and c.before.endswith((" is in ", " are in "))]
        writes = [source for source in self._ledger.current if source.purpose == "write"]
        reports = _reports_work(body) or any(source.was_given(c) for c in places for source in writes)
        change = outcomes.last_change(self._ledger, body) if reports and not ended_badly else None
        return Hit(change, opening(change)) if change else None

    def _cited_step(self, body: str) -> Hit | None:
        denies = _is_negative(body) or regex(r"\W*(?:no\b|不|否)").match(fold(body))
        for source in (source for citation in self._citations for source in self._cited(citation)):
            doubted = source.step.get("sub", {}).get("report", {}).get("status", "backed") != "backed"
            if (denies or not source.found_nothing) and source.purpose != "echo" and not doubted:
                return Hit(source, opening(source))
        return None

    def _omission(self) -> Hit | None:
        """That there is no a.txt is backed by a listing which does not show one."""
        reads = [source for source in self._ledger.current if source.purpose == "read" and source.step["ok"]]
        denied = (claim for claim in self._claims if claim.required and outcomes.says_absent(claim.clause))
        if reads and any(c not in self._found and not any(s.was_given(c) for s in reads) for c in denied):
            return Hit(reads[-1], opening(reads[-1]))
        return None


def _is_negative(text: str) -> bool:
    return outcomes.says_absent(text) or outcomes.admits_failure(text)


def _reports_work(text: str) -> bool:
    return outcomes.says_done(text) or outcomes.reports_action(text)
