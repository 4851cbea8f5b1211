"""Classes each figure, date, time and id of an answer."""

from bisect import bisect_left

from ..text import regex
from .arithmetic import Operand, operations
from .counts import Counts
from .derivations import Deriver, hedge_of, worked_out
from .echoes import Echoes, is_constant
from .findings import Finding, contradicted
from .outcomes import reports_work
from .reading.answer import Answer
from .reading.ledger import Ledger
from .reading.sources import Fact, Source
from .reading.units import converted, measures
from .reading.values import Value, is_slip
from .subjects import Mentions, Subject

_CANDIDATES = 12
_ABOUT_NOW = r"\b(?:today|now|current(?:ly)?|as of|this (?:year|month))\b|今[天日年]|本月|现在|当前|目前|截至"
_BELOW_ZERO = (
    r"loss|negative|deficit|overdra|owe|below|minus|f[ae]ll|drop|de[cr][lr]|down|less|lower|reduc|refund"
    r"|used|out|[亏负降跌减欠]"
)
_LAST_DIGITS = r"(?:ending(?: in| with)?|ends (?:in|with)|last \w+ digits|\*{2}|x{3}|\.{3}|尾号)\W{0,4}$"


class Figures:
    def __init__(self, answer: Answer, ledger: Ledger, echoes: Echoes, task: str, today: str) -> None:
        self._answer, self._ledger, self._echoes = answer, ledger, echoes
        self.mentions = Mentions(answer, ledger)
        self._deriver = Deriver(ledger, echoes, task)
        self._counts = Counts(ledger, task)
        self._today = Source(today)

    def findings(self) -> list[Finding]:
        subjects = [
            Subject(value, sentence, self.mentions)
            for sentence in self._answer.sentences
            for value in sentence.values
        ]
        looked_up = [self._look_up(subject) for subject in subjects]
        stated = [
            Operand(subject.value, found.place, found.fact)
            for subject, found in zip(subjects, looked_up, strict=True)
            if found and found.holds
        ]
        findings: dict[int, Finding] = {}
        for subject, found in zip(subjects, looked_up, strict=True):
            self._ledger.keep_time()
            if not (found and found.holds):
                found = self._explain(subject, found, stated)
            # A date that can be read two ways is one claim.
            if found and (subject.value.start not in findings or found.holds):
                findings[subject.value.start] = found
        return list(findings.values())

    def _explain(self, subject: Subject, conflict: Finding | None, stated: list[Operand]) -> Finding | None:
        """What a value is, that no fact gives to this record."""
        value = subject.value
        span = value.start, value.end
        if value.kind == "number" and not value.is_year:
            at = bisect_left(stated, value.start, key=lambda operand: operand.value.start)
            following = [
                each for each in stated[at : at + 4] if each.value.start < subject.sentence.line.span[1]
            ]
            around = stated[max(0, at - 10) : at] + following
            found = (
                worked_out(subject) or self._counts.counted(subject) or self._deriver.derive(subject, around)
            )
            if found and found.holds:
                stated.insert(at, Operand(value, found.place))
            if found:
                return found
        is_bare = (
            value.kind == "number"
            and len(self._answer.values) == 1
            and not reports_work(self._answer.folded[:2000])
        )
        if not is_bare and (found := self._sent(subject)):
            return found
        if conflict:
            return conflict
        if found := self._near_miss(subject):
            return found
        if value.kind == "number" and (found := self._deriver.miscalculated(subject)):
            return found
        if self._is_the_models_own(subject):
            return Finding(span, "own") if value.digits or value.kind != "number" else None
        for fact in self._matches(subject):  # all of them are echoes
            operands = ", ".join(self._echoes.invented.get(fact.source, ()))
            reason = (
                "operands" if self._echoes.launders(fact.source) else "echo" if fact.source.ok else "in_error"
            )
            return Finding(
                span,
                "unfound",
                reason=reason,
                details={"n": str(fact.source.path[0]["n"]), "operands": operands},
            )
        return Finding(span, "unfound")

    def _look_up(self, subject: Subject) -> Finding | None:
        self._ledger.keep_time()
        value = subject.value
        span = value.start, value.end
        matches = self._matches(subject)
        given = any(fact.source.step is None for fact in matches)
        conflict: Finding | None = None
        conflict_fit: tuple[int, ...] = ()
        fits = {fact: subject.fit(fact) for fact in matches if fact.source.step}
        for fact in sorted(
            fits, key=lambda fact: (fits[fact], fact.source.ok, fact.value.key == value.key), reverse=True
        ):
            if not self._counts_as_evidence(fact, subject):
                continue
            if objection := self._objection(subject, fact):
                conflict, conflict_fit = conflict or objection, conflict_fit or fits[fact]
            elif not (conflict and conflict.reason == "record" and not any(fits[fact])):
                is_an_amount = value.kind == "number" and (bool(value.unit) or len(subject.terms) < 2)
                is_news = (is_an_amount or not given) and (fact.source.ok or value.kind == "number")
                return Finding(span, "observed", fact.place, supports=is_news, fact=fact)
        if given or (regex(_ABOUT_NOW).search(subject.sentence.folded) and self._is_today(value)):
            return Finding(span, "given")
        if conflict is None and value.kind == "id":
            return self._spelt_otherwise(subject)
        return conflict

    def _matches(self, subject: Subject) -> list[Fact]:
        """The facts with this value: those of the records that are named, then the latest."""
        value, ledger = subject.value, self._ledger
        exact = ledger.by_key.get(value.key, [])
        if value.kind == "date" and not exact:
            # The observation may leave out the year, or the month too.
            exact = ledger.by_key.get(f"????{value.key[4:]}", [])[:50]
            exact = exact if all(fact.value.key[0] == "?" for fact in exact) else []
            days = ledger.by_key.get(value.key[8:].lstrip("0"), [])[:50]
            exact += [fact for fact in days if fact.text.endswith(("st", "nd", "rd", "th"))]
        if value.kind == "time" and value.number < 720 and not regex("m|午").search(self._written(value)):
            exact = exact + ledger.by_key.get(f"{int(value.number) // 60 + 12}{value.key[2:]}", [])
        given = [fact for fact in exact[:3] if fact.source.step is None]
        named = (
            [fact for fact in subject.facts if fact.value.key == value.key]
            if len(exact) > _CANDIDATES
            else []
        )
        matches = [*named[:_CANDIDATES], *exact[: -_CANDIDATES - 1 : -1], *given]
        if value.kind == "number" and not value.is_year:
            matches += self._rounded(subject)[:_CANDIDATES]
            if regex(_LAST_DIGITS).search(self._answer.folded[max(0, value.start - 24) : value.start]):
                matches += ledger.ending_in(value.digits)
        return list(dict.fromkeys(matches))

    def _rounded(self, subject: Subject) -> list[Fact]:
        value, ledger = subject.value, self._ledger
        room = max(value.step / 2, hedge_of(subject)) * (1 + 1e-9)
        factors = {
            1.0,
            value.scale,
            *(value.scale / scale for scale in ledger.scales if value.amount >= scale),
        }
        if value.scale > 1 and not ledger.scales:
            factors |= {value.scale / 1e3, value.scale / 1e6} - {
                0.001
            }  # an excerpt may have lost its heading
        if value.unit == "%":
            factors.add(0.01)
        size = abs(value.number)
        facts = [
            fact
            for factor in sorted(factors)
            for fact in ledger.between((size - room) * factor, (size + room) * factor)
        ]
        # A small whole number is a count, not 4.2 rounded.
        is_exact = value.step == 1 == value.scale and size < 10 and not value.unit and room < 0.6
        return [fact for fact in facts if not fact.value.is_year and not (is_exact and fact.value.number % 1)]

    def _objection(self, subject: Subject, fact: Fact) -> Finding | None:
        """Why this fact, which has the value, does not say what the answer says."""
        value, seen = subject.value, fact.value
        span = value.start, value.end
        if value.kind == "number" == seen.kind:
            if value.unit and fact.unit and value.unit != fact.unit:
                sizes = converted(seen.amount, fact.unit, value.unit)
                if measures(value.unit) != measures(fact.unit):
                    return Finding(span, "unfound")
                if not any(abs(size - value.amount) <= value.step / 2 for size in sizes):
                    return contradicted(span, fact.place, "unit")
            if objection := self._wrong_scale(value, fact):
                return objection
            is_negative = seen.number < 0 and "(" not in fact.source.text[max(0, seen.start - 3) : seen.start]
            is_said = value.number < 0 or regex(_BELOW_ZERO).search(subject.sentence.folded)
            if (is_negative and not is_said) or (
                value.number < 0 < seen.number
                and not fact.cell.record.is_row
                and len(self._answer.values) == 1
            ):
                return Finding(span, "unfound")
        if (value.digits or value.kind != "number") and (rival := subject.rival(fact)):
            return contradicted(span, rival.place, "record", meant=rival.text)
        return None

    def _wrong_scale(self, value: Value, fact: Fact) -> Finding | None:
        seen, span = fact.value, (value.start, value.end)
        if value.scale == seen.scale or abs(abs(seen.number) - abs(value.number)) > value.step / 2:
            return None
        if value.scale > 1 < seen.scale:
            return contradicted(span, fact.place, "unit")
        is_in_a_heading = value.scale in self._ledger.scales or (
            fact.cell.record.is_row and not self._ledger.scales
        )
        # "12" may answer "How many millions?", and in "5 to 7 million" both have the scale.
        is_left_out = value.scale == 1 and not regex(r" [a-z]{4}").match(self._answer.folded, value.end)
        is_shared = regex(r" ?(?:-|to|and|至|到) ?\W?\d").match(fact.source.folded, seen.end)
        return None if is_in_a_heading or is_left_out or is_shared else Finding(span, "unfound")

    def _counts_as_evidence(self, fact: Fact, subject: Subject) -> bool:
        source = fact.source
        if not source.ok and source.purpose != "run" and subject.value.kind == "number":
            return bool(
                regex(r"error|fail|code|status|http|but|not|n't|unable|only|错|失败|不").search(
                    self._answer.folded[:2000]
                )
            )
        is_line_number = regex(r"\.\w{1,4}:$").search(
            source.folded[max(0, fact.value.start - 6) : fact.value.start]
        )
        if is_line_number and not regex(r"line|行|:\d").search(subject.sentence.folded):
            return False
        # The larger of the user's two numbers is a result, though it was an argument too.
        is_a_result = source.purpose == "calculate" and len(source.args.facts) > 1 and len(source.facts) == 1
        return (
            is_a_result
            and self._echoes.invented[source] == []
            and any(fact.value.key in given.keys for given in self._ledger.given)
        ) or not self._echoes.is_echo(fact.place, fact.value.key)

    def _spelt_otherwise(self, subject: Subject) -> Finding | None:
        """src/a.py in a longer path, 3.11 in 3.11.7, or "covid-19" as two words."""
        value = subject.value
        for place in self._ledger.phrase(value.key.removeprefix("v"), self._ledger.sources):
            if not self._echoes.is_echo(place):
                return Finding((value.start, value.end), "observed", place)
        is_given = any(self._ledger.phrase(value.key, self._ledger.given))
        return Finding((value.start, value.end), "given") if is_given else None

    def _sent(self, subject: Subject) -> Finding | None:
        """A value of the model's own call. The call's success shows that it was sent, not that it is true."""
        value = subject.value
        for source in self._ledger.sent(value)[-1:]:
            return Finding((value.start, value.end), "observed", source.opening(), supports=False)
        return None

    def _near_miss(self, subject: Subject) -> Finding | None:
        """An observed value, in the same place, that is written the same but for a slip."""
        value = subject.value
        if value.kind == "number" and (not value.digits or hedge_of(subject) or self._is_vague(value)):
            return None
        slips = [fact for fact in subject.facts if _is_slip_of(value, fact)]
        named = set(slips)
        slips += [fact for fact in self._ledger.slips_of(value.key) if _is_slip_of(value, fact)]
        beside = {other.key for other in subject.sentence.values}
        for fact in sorted(slips[:40], key=subject.fit, reverse=True):
            # "$30, and $33 with tax" has no slip in it.
            if fact.value.key in beside and len(value.key) < 6:
                continue
            if self._is_in_its_place(subject, fact, fact in named) and self._counts_as_evidence(
                fact, subject
            ):
                return contradicted((value.start, value.end), fact.place, "slip", meant=fact.text)
        return None

    def _is_in_its_place(self, subject: Subject, fact: Fact, is_named: bool) -> bool:
        """The fewer characters a value has, the more of its surroundings must agree."""
        value = subject.value
        close, wide = subject.fit(fact)
        if value.kind == "id":
            return bool(regex(r"\d.*\d|@").search(value.key)) and (len(value.key) > 5 or close > 0)
        if value.kind == "date" and value.key[4:] == fact.value.key[4:]:
            return close > 0 or abs(int(value.key[:4]) - int(fact.value.key[:4])) > 1
        if value.kind != "number" or value.is_year:
            return (is_named and close > 1) or (value.kind == "date" and len(self._answer.values) == 1)
        size = len(value.digits.replace(".", "").strip("0")) + bool(value.unit or value.step < 1)
        if operations(subject.words, value) - {"product", "ratio"}:
            size -= 2  # it may be a sum that we cannot redo
        return size + min(close, 2) + 2 * (is_named and wide > 0) >= 4 and len(value.digits) > 1

    def _is_the_models_own(self, subject: Subject) -> bool:
        value, sentence = subject.value, subject.sentence
        if self._is_vague(value):
            return True
        if value.kind == "number" and not value.digits:
            return not self._counts.is_asked_for(subject) and abs(value.amount) < 100
        in_code = sentence.text.count("`", 0, value.start - sentence.span[0]) % 2 == 1
        if (
            value.kind == "id"
            and not regex(r"\d\d|\d\.\d|@|/|\.[a-z]").search(value.key)
            and len(self._answer.sentences) > 1
        ):
            return True
        if sentence.advises_at(value.start) and not subject.scopes[0][1] & self._ledger.named.keys():
            return True
        calculations = [
            source
            for source, operands in self._echoes.invented.items()
            if value.digits in operands and value.key not in source.keys
        ]
        if calculations and not any(map(self._echoes.launders, calculations)):
            return True  # it is listed as an assumption
        is_operand = regex(r"[*/×÷x] ?\(?$|\( ?$").search(
            self._answer.folded[max(0, value.start - 3) : value.start]
        )
        return bool(is_operand and is_constant(value)) or (in_code and value.kind == "number")

    def _is_vague(self, value: Value) -> bool:
        """An ordinal or a decade."""
        return value.kind == "number" and bool(
            regex(r"\d(?:st|nd|rd|th)$|^\d{3}0s$").search(self._written(value))
        )

    def _is_today(self, value: Value) -> bool:
        return any(value.key in (key, key[:4], f"????{key[4:]}", f"{key[:8]}??") for key in self._today.keys)

    def _written(self, value: Value) -> str:
        return self._answer.folded[value.start : value.end]


def _is_slip_of(value: Value, fact: Fact) -> bool:
    seen = fact.value
    if seen.kind != value.kind or (value.unit and fact.unit and value.unit != fact.unit):
        return False
    if value.kind == "date":
        year, month, day = value.key.split("-")
        key = seen.key if year[0] != "?" else f"????{seen.key[4:]}"
        return is_slip(value.key, key) or (month != day and key == f"{year}-{day}-{month}")
    return is_slip(value.key, seen.key) or is_slip(value.digits, seen.digits)
