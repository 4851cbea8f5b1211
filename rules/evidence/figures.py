"""Classes each figure, date, time and id of an answer."""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace

from ..text import fold, regex
from .arithmetic import Operand, operations, worked_out
from .counts import Counts
from .derivations import Deriver
from .echoes import Echoes, is_constant
from .findings import Finding, contradicted
from .lookup import Lookup
from .reading.ledger import Ledger
from .reading.reports import reports_work
from .reading.sources import Fact
from .reading.values import Value, is_slip
from .subjects import Mentions, Subject

_ABOUT_NOW = r"\b(?:today|now|current(?:ly)?|as of|this (?:year|month))\b|今[天日年]|本月|现在|当前|目前|截至"
_VAGUE = r"\d+(?:st|nd|rd|th)|\d{3}0s"  # an ordinal or a decade
_MOST_REPEATS = 4


class Figures:
    def __init__(self, mentions: Mentions, ledger: Ledger, echoes: Echoes, task: str, today: str) -> None:
        self._mentions, self._answer, self._ledger, self._echoes = mentions, mentions.answer, ledger, echoes
        self._task, self._today = fold(task[-600:]), today
        self._lookup = Lookup(ledger, echoes)
        self._deriver = Deriver(ledger, echoes, task)
        self._counts = Counts(ledger, task)

    def findings(self) -> list[Finding]:
        subjects, repeats = self._subjects()
        looked_up = []
        stated = []  # the values that hold, in order, from which others may be derived
        for subject in subjects:
            self._ledger.keep_time()
            found = self._lookup.find(subject)
            looked_up.append(found)
            if found and found.holds:
                stated.append(Operand(subject.value, found.place, found.fact))
        findings: dict[int, Finding] = {}
        for subject, found in zip(subjects, looked_up, strict=True):
            self._ledger.keep_time()
            if not (found and found.holds):
                found = self._derived(subject, stated) or self._explained(subject, found)
            elif self._may_be_chance(subject, found):
                derived = self._derived(subject, list(stated)) if len(stated) < 200 else None
                if derived and derived.holds:
                    found = derived
                elif not subject.value.digits:
                    continue
            # A date that can be read two ways is one claim.
            if found and (subject.value.start not in findings or found.holds):
                findings[subject.value.start] = found
        again = [replace(findings[first], span=span) for span, first in repeats if first in findings]
        return [*findings.values(), *again]

    def _subjects(self) -> tuple[list[Subject], list[tuple[tuple[int, int], int]]]:
        """A reply that loops says the same thing many times. Its repeats share an earlier one's verdict."""
        subjects, repeats = [], []
        times: Counter[tuple[str, str]] = Counter()
        latest: dict[tuple[str, str], int] = {}
        for sentence in self._answer.sentences:
            is_an_entry = sentence.role == "cell" or sentence.line.parent is not None
            context = f"{sentence.span}" if is_an_entry else sentence.text
            for value in sentence.values:
                said = context, value.key
                times[said] += 1
                if times[said] > _MOST_REPEATS:
                    repeats.append(((value.start, value.end), latest[said]))
                else:
                    subjects.append(Subject(value, sentence, self._mentions))
                    latest[said] = value.start
        return subjects, repeats

    def _may_be_chance(self, subject: Subject, found: Finding) -> bool:
        """In a long answer, a small number found among words that have nothing to do with it."""
        is_small = subject.value.kind == "number" and len(subject.value.key) < 3
        if not (is_small and found.fact and len(self._answer.sentences) > 2):
            return False
        return not subject.terms & found.fact.wording and not any(subject.fit(found.fact))

    def _derived(self, subject: Subject, stated: list[Operand]) -> Finding | None:
        value = subject.value
        if value.kind != "number" or value.is_year:
            return None
        at = bisect_left(stated, value.start, key=lambda operand: operand.value.start)
        following = [each for each in stated[at : at + 4] if each.value.start < subject.sentence.line.span[1]]
        around = stated[max(0, at - 10) : at] + following
        found = worked_out(subject) or self._counts.counted(subject) or self._deriver.derive(subject, around)
        # Some product or ratio of nearby figures is nearly always at hand. A slip is the likelier story.
        is_a_guess = found and found.holds and found.place and regex("[×/]").search(found.formula)
        if (
            is_a_guess
            and not operations(subject.words, replace(value, unit="")) - {"ratio"}
            and value.unit != "%"
        ):
            found = self._near_miss(subject) or found
        if found and found.holds:
            stated.insert(at, Operand(value, found.place))
        return found

    def _explained(self, subject: Subject, conflict: Finding | None) -> Finding | None:
        """What a value is that is neither observed of this record nor derived."""
        value = subject.value
        if self._is_today(subject):
            return Finding(subject.span, "given")
        if found := self._sent(subject) or conflict or self._near_miss(subject):
            return found
        if value.kind == "number" and (found := self._deriver.miscalculated(subject)):
            return found
        if value.kind == "number" and not value.digits:
            # A small number in words is mostly a manner of speaking.
            is_a_finding = self._counts.is_asked_for(subject) or abs(value.amount) >= 100
            return Finding(subject.span, "unfound") if is_a_finding else None
        if self._is_the_models_own(subject):
            return Finding(subject.span, "own")
        found = Finding(subject.span, "unfound")
        for source in [fact.source for fact in self._lookup.matches(subject)][:1]:
            if self._echoes.launders(source):
                found.reason = "operands"
            elif not source.ok or value.key in source.args.keys:
                found.reason = "echo" if source.ok else "in_error"
            operands = ", ".join(self._echoes.invented.get(source, ()))
            found.details = {"n": str(source.path[0]["n"]), "operands": operands}
        return found

    def _is_today(self, subject: Subject) -> bool:
        """The model was told the date, which backs "today is..." and not "it was founded in..."."""
        today = self._today
        is_the_date = subject.value.key in (today, today[:4], f"????{today[4:]}", f"{today[:8]}??")
        return is_the_date and bool(regex(_ABOUT_NOW).search(subject.sentence.folded))

    def _sent(self, subject: Subject) -> Finding | None:
        """A value of the model's own call. The call shows that it was sent, not that it is true."""
        calls = self._ledger.sent(subject.value)
        is_the_answer = subject.value.kind == "number" and len(self._answer.values) == 1
        if not calls or (is_the_answer and not reports_work(self._answer.folded[:2000])):
            return None
        return Finding(subject.span, "observed", calls[-1].opening(), supports=False)

    def _near_miss(self, subject: Subject) -> Finding | None:
        """An observed value, in the same place, that is written the same but for a slip."""
        value = subject.value
        is_rough = not value.digits or subject.leeway or regex(_VAGUE).fullmatch(subject.written)
        if value.kind == "number" and is_rough:
            return None
        named = [fact for fact in subject.facts if _is_slip_of(value, fact)]
        others = [fact for fact in self._ledger.slips_of(value.key) if _is_slip_of(value, fact)]
        if value.kind == "date":  # the same day of another year
            same_day = self._ledger.by_key.get(f"????{value.key[4:]}", [])[:5]
            named += [fact for fact in same_day if _is_slip_of(value, fact)]
        # "$30, and $33 with tax" has no slip in it.
        beside = {other.key for other in subject.sentence.values if len(other.key) < 6}
        for fact in sorted((named + others)[:20], key=subject.fit, reverse=True):
            if fact.value.key in beside or not self._is_in_its_place(subject, fact, fact in named):
                continue
            if self._lookup.is_evidence(fact, subject):
                return contradicted(subject.span, fact.place, "slip", meant=fact.text)
        return None

    def _is_in_its_place(self, subject: Subject, fact: Fact, is_named: bool) -> bool:
        """The likelier it is that two values are alike by chance, the more around them must agree."""
        value = subject.value
        close, wide = subject.fit(fact)
        if value.kind == "id":
            return len(value.key) > 5 and bool(regex(r"\d.*\d|@").search(value.key))
        if value.kind == "date":
            years = [int(key[:4].replace("?", "0")) for key in (value.key, fact.value.key)]
            is_far_off = min(years) > 0 and abs(years[0] - years[1]) > 1
            return is_far_off or (is_named and close > 1) or len(self._answer.values) == 1
        if value.kind == "time" or value.is_year:
            return is_named and close > 1 and bool(fact.cell.field)
        size = len(value.digits.replace(".", "").strip("0"))
        if 10**size > 500 * size * self._ledger.key_lengths[len(fact.value.key)]:
            return True
        # What may come of a sum that we cannot redo is no slip, unless the fact is that very sum.
        words = f"{subject.words} {self._task}" if len(self._answer.sentences) < 3 else subject.words
        unmarked = replace(value, unit="")
        around = fact.source.folded[max(fact.cell.start, fact.value.start - 60) : fact.value.end]
        computed = operations(words, unmarked) - operations(f"{fold(fact.cell.field)} {around}", unmarked)
        computed -= {"product", "ratio"} if is_named else {"product"}
        if fact.source.purpose == "calculate" and computed:
            return size > 2
        if computed or regex(r"\bnew\b|新").search(subject.words):
            return False
        is_this_records = is_named and wide > 0
        marks = size + bool(value.unit or value.step < 1) + min(close, 2) + 2 * is_this_records
        return marks >= 4 and (close > 0 or is_this_records) and len(value.digits) > 1

    def _is_the_models_own(self, subject: Subject) -> bool:
        value, sentence = subject.value, subject.sentence
        if sentence.advises_at(value.start) and not subject.scopes[0].names & self._ledger.named.keys():
            return True
        if value.kind == "id":  # a word such as "utf8" or "max_retries"
            return len(self._answer.sentences) > 1 and not regex(r"\d\d|\d\.\d|[@/]|\.[a-z]").search(
                value.key
            )
        if value.kind != "number":
            return False
        if len(self._answer.sentences) > 3 and value.key in self._ledger.parameters:
            return True  # "best of 15 rounds", from the script that it ran
        is_code = sentence.text.count("`", 0, value.start - sentence.span[0]) % 2 == 1
        is_a_factor = is_constant(value) and regex("[=≈]").search(sentence.text, value.end - sentence.span[0])
        return bool(
            is_code or is_a_factor or regex(_VAGUE).fullmatch(subject.written)
        ) or self._echoes.is_assumed(value)


def _is_slip_of(value: Value, fact: Fact) -> bool:
    seen = fact.value
    if seen.kind != value.kind or (value.unit and fact.unit not in ("", value.unit)):
        return False
    if value.kind == "date":
        year, month, day = value.key.split("-")
        key = seen.key if year[0] != "?" else f"????{seen.key[4:]}"
        return is_slip(value.key, key) or (month != day and key == f"{year}-{day}-{month}")
    return is_slip(value.digits, seen.digits) or (len(value.key) > 1 and is_slip(value.key, seen.key))
