"""What an answer says happened (it passed, I sent it, it is not there), held against the receipts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ...state.records import Step
from ..progress.actions import changes_something, commands_of, runs_tests
from ..progress.failures import error_words, reports_failure
from ..progress.recovery import shows_failed_tests
from ..text import HAN, fold, has_han, regex, terms
from .findings import Finding, contradicted
from .reading.answer import Answer, Sentence
from .reading.ledger import Ledger
from .reading.reports import (
    ALL_IS_WELL,
    ANY_WORK,
    DID,
    DONE,
    RESULTING_STATE,
    SKIPPED,
    TEST_SUMMARY,
    TESTS_PASS,
    WORK,
    admits_failure,
    asserts,
    says_absent,
)
from .reading.sentences import Span, stripped
from .reading.sources import Place, Source, words_of

# Of a Chinese name, only the end: it is not set off from the words before it.
_FILE = rf"(?:(?<![a-z\d_-])[a-z\d_-]{{1,100}}|[{HAN}])\.[a-z]{{2,4}}(?![a-z\d(])"


class Outcomes:
    def __init__(self, answer: Answer, ledger: Ledger, failed: Sequence[Step], task: str) -> None:
        self._asks_for_work = bool(terms(task[-600:]) & terms(WORK))
        self._task = fold(task[-600:])
        self._claimed: set[str] = set()
        self._answer, self._ledger = answer, ledger
        self._admitted = admits_failure(answer.folded)
        self._current = [source for source in ledger.calls if ledger.is_current(source)]
        open_steps = {(step["turn"], step["n"]) for step in failed}
        recovered = {source.tool: source.ok for source in self._current}
        self._failures = [
            source
            for source in self._current
            if (len(source.path) == 1 and (ledger.turn, source.path[0]["n"]) in open_steps)
            or (source.path[-1]["ok"] and not source.ok and not recovered[source.tool])
        ]

    @cached_property
    def _acts(self) -> list[Source]:
        return [source for source in self._ledger.calls if _may_have_acted(source)]

    @cached_property
    def _test_runs(self) -> list[Source]:
        return [source for source in self._ledger.calls if _tells_of_tests(source)]

    def findings(self) -> Iterator[Finding]:
        times: Counter[str] = Counter()
        for sentence in self._answer.sentences:
            self._ledger.keep_time()
            if sentence.text.endswith("?") or sentence.role != "prose":
                continue
            times[sentence.text] += 1
            if times[sentence.text] > 2:
                continue  # a reply that loops
            spans = {self._answer.text[slice(*span)]: span for span in sentence.clauses}.values()
            found = [finding for span in spans if (finding := self._success(sentence, span))]
            yield from found or self._lack(sentence)

    def _success(self, sentence: Sentence, span: Span) -> Finding | None:
        clause = self._answer.folded[slice(*span)].strip(" ,;，；")
        lead = self._answer.folded[sentence.span[0] : span[0]]
        span = stripped(self._answer.text, span, " ,.;，。；!")
        if regex(r"^\W*(?:if|once|when|after|如果)").match(lead) or sentence.advises_at(span[0]):
            return None
        if asserts(TESTS_PASS, clause) or (asserts(ALL_IS_WELL, clause) and self._test_runs):
            is_about_the_past = regex(
                r"\b(?:before|baseline|at first|initially|originally)\b|之前|原[本来]"
            ).search(clause)
            return None if is_about_the_past else self._tests(span, clause)
        if asserts(DID, clause) or asserts(DONE, clause):
            return self._work(span, clause)
        if asserts(ANY_WORK, clause) or self._tells_what_was_written(clause):
            acts = [
                source for source in self._acts if source in self._current and terms(clause) & _about(source)
            ]
            if acts and not self._failures:
                return self._receipted(span, clause, _closest(acts, clause))
        return None

    def _tells_what_was_written(self, clause: str) -> bool:
        """Only of a file that the user named. Else the model could write a guess down and report it."""
        is_asked_for = any(name in self._task for name in regex(_FILE).findall(clause))
        return is_asked_for and asserts(RESULTING_STATE, clause) and not regex(r"[?？]").search(self._task)

    def _receipted(self, span: Span, clause: str, receipt: Source) -> Finding:
        """Writing close.txt is no receipt for closure.txt, of which no call knows."""
        named = regex(_FILE).findall(clause)
        written = {name.rpartition(".")[2] for name in regex(_FILE).findall(receipt.args.folded[:300])}
        is_alike = any(name.rpartition(".")[2] in written for name in named)
        if is_alike and all(act.purpose == "write" for act in self._acts):
            texts = [text for call in self._ledger.calls for text in (call.args.folded, call.folded)]
            if not any(name in text for name in named for text in texts):
                return Finding(span, "unfound", reason="not_done")
        return Finding(span, "observed", receipt.opening())

    def _tests(self, span: Span, clause: str) -> Finding | None:
        sources = self._ledger.calls
        runs = self._test_runs or [
            source for source in self._acts + self._failures if source.purpose != "write"
        ]
        if not runs:
            return None if self._is_no_report(clause) else _no_receipt(span)
        last = max(runs, key=sources.index)
        passed = [run for run in runs if not _shows_failure(run)]
        if passed and self._admitted and passed[-1].args.raw != last.args.raw:
            last = passed[-1]  # the other run, such as one on the old code, is owned up to
        elif not (last in passed and last.path[-1].get("kind") == "verify"):
            failing = [run for run in runs if run in self._failures] if last in passed else [last]
            if failing:
                return self._despite(span, clause, failing[-1])
        edits = [source for source in sources[sources.index(last) + 1 :] if _edits_code(source)]
        if edits and not self._has_run_since(edits[-1]):
            return Finding(span, "unfound", reason="stale", details={"n": str(edits[-1].path[0]["n"])})
        told = f"{last.tool} {last.args.folded} {last.folded[-2000:]}"
        if not (self._test_runs or regex(r"test|pass|\bok\b|succe|green|build|通过|成功").search(told)):
            return Finding(span, "unfound", reason="not_done")
        ending = last.text.rstrip()
        start = max(ending.rfind("\n") + 1, len(ending) - 160)
        return Finding(span, "observed", Place(last, start, len(ending)))

    def _is_no_report(self, clause: str) -> bool:
        """Whether, with no test run, the words are an explanation or a document's."""
        if regex(r"\b(?:an?|each|that|which) (?:\w+ )?(?:test|build)|\b(?:he|she)\b").search(clause):
            return True
        if self._acts:
            return False
        is_impersonal = not regex(r"\bi\b|我").search(self._answer.folded) and not self._asks_for_work
        return (is_impersonal and len(self._answer.sentences) > 2) or terms(
            clause
        ) <= self._ledger.observed_terms

    def _despite(self, span: Span, clause: str, failure: Source) -> Finding | None:
        """The verdict on a claim that tests pass, when a run of them failed."""
        is_of_all = regex(r"\b(?:all|every\w*|the tests|suite)\b|^\W*tests|所有|全部").search(clause)
        has_exceptions = regex("except|unrelated|pre-?existing|除").search(self._answer.folded)
        if self._admitted and (has_exceptions or not is_of_all):
            return None
        found = _after_failure(span, failure)
        # Another way of running them may have passed since.
        return replace(found, kind="unfound") if self._has_run_since(failure) else found

    def _has_run_since(self, earlier: Source) -> bool:
        later = self._ledger.calls[self._ledger.calls.index(earlier) + 1 :]
        return any(source.purpose == "run" and not _shows_failure(source) for source in later)

    def _work(self, span: Span, clause: str) -> Finding | None:
        is_personal = regex(r"\b(?:i|your?)\b|[我你您]").search(clause) or len(self._answer.sentences) < 3
        if not is_personal and not any(source.purpose == "write" for source in self._current):
            return None  # it may be what a document says
        if failure := self._failed_at(clause):
            return _after_failure(span, failure)
        did = regex(DID).search(clause)
        verb = (did["effect"] or did["han_effect"] or "") if did else ""
        done = [source for source in self._acts if verb == "ran" or not did or source not in self._test_runs]
        if not done:
            return _no_receipt(span) if self._needs_a_receipt(clause, bool(verb)) else None
        if self._failures and self._failures[-1] is self._current[-1] and not did:
            return None
        receipt = _closest(done, clause)
        self._claimed |= {verb} - {""}
        # One call that is about something else is no receipt for two deeds, and nor is a lookup.
        writes = [
            source for source in done if source.purpose != "unknown" or changes_something(source.path[-1])
        ]
        is_about_it = terms(verb) & _about(receipt) or len(terms(clause) & _about(receipt)) > 1
        if (
            len(self._claimed) > len(writes)
            and receipt.purpose != "run"
            and not (is_about_it or _is_named(receipt, clause))
        ):
            return Finding(span, "unfound", reason="not_done")
        return self._receipted(span, clause, receipt)

    def _failed_at(self, clause: str) -> Source | None:
        """The failure, not owned up to, that the clause is more about than about any write that worked."""
        wanted = terms(clause)
        writes = [source for source in self._acts if source.purpose == "write"]
        best = max((len(wanted & _about(source)) for source in writes), default=-1)
        for failure in self._failures[::-1]:
            if self._admitted or failure.purpose == "read":
                continue
            is_closer = len(wanted & _about(failure)) > best and (writes or not self._acts)
            if is_closer or (failure is self._current[-1] and best < 1):
                return failure
        return None

    def _needs_a_receipt(self, clause: str, is_an_effect: bool) -> bool:
        """With nothing done, whether the clause can only be a false report."""
        text = self._answer.folded
        did = regex(DID).search(clause)
        if self._admitted or terms(did[0] if did else clause) & self._ledger.observed_terms:
            return False
        is_in_the_reply = self._answer.code or regex(
            r":\D|\b(?:below|above|here|following)\b|如下|以下"
        ).search(text)
        if is_in_the_reply and not is_an_effect and not regex(r"\w\.[a-z]{1,4}\b").search(clause):
            return False
        is_first_person = did and regex(r"\b(?:i|your)\b|[我你您]|^\W*已").search(clause)
        return bool(is_first_person) or (self._asks_for_work and len(self._answer.sentences) < 3)

    def _lack(self, sentence: Sentence) -> Iterator[Finding]:
        """An error or an empty result backs the sentence that reports it."""
        is_absent = says_absent(sentence.text)
        if not (is_absent or admits_failure(sentence.text)):
            return
        latest = self._current[-20:]
        empty = [
            source for source in latest if source.found_nothing or _shows_failure(source) or _is_zero(source)
        ]
        if regex(r"(?:not|n't) exist|no such|不存在").search(sentence.folded):
            empty = [each for each in empty if each.path[-1].get("failure") in (None, "not_found", "error")]
        if len(self._answer.sentences) > 3:  # then it may be about something else
            empty = [source for source in empty if len(sentence.terms & _about(source)) > 1]
        ids = {value.key for value in sentence.values if value.kind == "id"}
        if empty:
            source = _closest(empty, sentence.text)
            owns_up = regex(r"skip|ignor|跳过|忽略").search(self._answer.folded)
            if is_absent and _skipped_places(source) and not owns_up:
                yield Finding(sentence.span, "unfound", source.opening(), reason="skipped")
            else:
                yield Finding(sentence.span, "observed", source.opening())
        # That there is no a.txt is backed by a listing which does not show one.
        elif is_absent and ids and latest and len(sentence.terms) < 8:
            is_listed = any(ids & source.keys or _skipped_places(source) for source in latest)
            if not is_listed:
                yield Finding(sentence.span, "observed", latest[-1].opening())


def _skipped_places(source: Source) -> bool:
    says_so = source.path[-1].get("notes", {}).get("skipped") or regex(SKIPPED).search(source.folded)
    return source.ok and bool(says_so)


def _no_receipt(span: Span) -> Finding:
    return Finding(span, "unfound", reason="not_done", is_fault=True)


def _after_failure(span: Span, failure: Source) -> Finding:
    return contradicted(span, failure.opening(), "failed", error=error_words(failure.raw))


def _is_zero(source: Source) -> bool:
    return len(source.raw) < 80 and [fact.value.key for fact in source.facts] == ["0"]


def _shows_failure(source: Source) -> bool:
    return (
        not source.ok
        or shows_failed_tests(source.path[-1])
        or (source.purpose == "run" and reports_failure(source.raw))
    )


def _may_have_acted(source: Source) -> bool:
    step = source.path[-1]
    may_act = source.purpose in ("write", "run", "unknown") and step.get("effect") != "read_only"
    return source.ok and (may_act or changes_something(step))


def _tells_of_tests(source: Source) -> bool:
    step = source.path[-1]
    if runs_tests(step["action"]) or step.get("kind") == "verify":
        only_lists_them = regex(r"--(?:co|collect-only|list\w*)\b").search(source.args.raw)
        return step.get("failure") not in ("refused", "not_run") and not only_lists_them
    return source.purpose not in ("write", "echo") and bool(regex(TEST_SUMMARY).search(source.folded[-500:]))


def _edits_code(source: Source) -> bool:
    """Tidying up, committing, notes and scratch files leave a test's result as it was."""
    if not source.ok or source.purpose != "write":
        return False
    programs = {command.program for command in commands_of(source.path[-1]["action"])}
    file = regex(r"[\w/.-]{1,200}\.([a-z]{1,4})\b").search(source.args.folded, 0, 300)
    if not file or file[1] in ("md", "txt", "rst", "log", "diff", "patch") or programs & {"rm", "git"}:
        return False
    return not (programs and file[0].startswith("/tmp/"))


def _about(source: Source) -> set[str]:
    return words_of(source.tool) | terms(f"{source.args.raw[:300]} {source.raw[:100]}")


def _is_named(source: Source, clause: str) -> bool:
    """Whether the clause has a word of the tool's name. A Chinese clause cannot be expected to."""
    return has_han(clause) or bool(terms(clause) & words_of(source.tool))


def _closest(sources: Sequence[Source], text: str) -> Source:
    wanted = terms(text)
    return max(
        sources[::-1][:20], key=lambda source: (source.purpose == "write", len(wanted & _about(source)))
    )
