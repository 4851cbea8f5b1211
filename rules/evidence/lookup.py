"""Looks one value of the answer up among the facts, and compares unit, scale, sign and record."""

from ..text import regex
from .echoes import Echoes
from .findings import Finding, contradicted
from .reading.ledger import Ledger
from .reading.sources import Fact
from .reading.units import converted, measures
from .subjects import Subject

_CANDIDATES, _MORE_CANDIDATES = 12, 60
_BELOW_ZERO = r"""(?x) loss|negative|deficit|overdra|owe|below|minus|f[ae]ll|drop|de[cr][lr]|down|less|lower
    |reduc|refund|used|out|[亏负降跌减欠]"""
_LAST_DIGITS = r"(?:ending(?: in| with)?|ends (?:in|with)|last \w+ digits|\*{2}|x{3}|\.{3}|尾号)\W{0,4}$"
_ABOUT_AN_ERROR = r"error|fail|code|status|http|but|not|n't|unable|only|错|失败|不"


class Lookup:
    def __init__(self, ledger: Ledger, echoes: Echoes) -> None:
        self._ledger, self._echoes = ledger, echoes

    def find(self, subject: Subject) -> Finding | None:
        """Observed or given if a fact agrees, and else the objection to the one that came closest."""
        value = subject.value
        matches = self.matches(subject)
        is_given = any(fact.source.step is None for fact in matches)
        fits = {fact: subject.fit(fact) for fact in matches if fact.source.step}
        ranked = sorted(
            fits,
            key=lambda fact: (
                fits[fact][0],
                len(subject.terms & fact.wording),
                fits[fact][1],
                fact.source.ok,
            ),
            reverse=True,
        )
        conflict = None
        for fact in (fact for fact in ranked if self.is_evidence(fact, subject)):
            if objection := self._objection(subject, fact):
                conflict = conflict or objection
            # That the figure also stands somewhere unrelated does not make it this record's.
            elif conflict is None or conflict.reason != "record" or any(fits[fact]):
                is_an_amount = value.kind == "number" and (bool(value.unit) or len(subject.terms) < 2)
                is_news = (is_an_amount or not is_given) and (fact.source.ok or value.kind == "number")
                return Finding(subject.span, "observed", fact.place, supports=is_news, fact=fact)
        if is_given:
            return Finding(subject.span, "given")
        if conflict is None and value.kind == "id":
            return self._spelt_otherwise(subject)
        return conflict

    def matches(self, subject: Subject) -> list[Fact]:
        """The facts with this value: those of the records that are named, then the latest."""
        value, exact = subject.value, self._equal(subject)
        latest = _MORE_CANDIDATES if len(subject.answer.values) < 50 else _CANDIDATES
        matches = exact[: -latest - 1 : -1] + [fact for fact in exact[:3] if fact.source.step is None]
        if len(exact) > _CANDIDATES:
            named = [fact for fact in subject.facts if fact.value.key == value.key]
            matches = named[:_CANDIDATES] + matches
        if value.kind == "number" and not value.is_year:
            matches += self._rounded(subject)[:_CANDIDATES]
            if regex(_LAST_DIGITS).search(subject.before):
                matches += self._ledger.ending_in(value.digits)
        return list(dict.fromkeys(matches))

    def is_evidence(self, fact: Fact, subject: Subject) -> bool:
        source = fact.source
        if not source.ok and source.purpose != "run" and subject.value.kind == "number":
            # "HTTP 503" does not back "There are 503 users".
            return bool(regex(_ABOUT_AN_ERROR).search(subject.answer.folded, 0, 2000))
        is_a_stray_share = fact.value.unit == "%" != subject.value.unit and not subject.terms & fact.wording
        if is_a_stray_share and len(subject.answer.sentences) > 2:
            return False  # such as a progress bar's
        before = source.folded[max(0, fact.value.start - 30) : fact.value.start]
        is_a_line_number = regex(r"\.\w{1,4}:$|@@ [-+\d, ]*$").search(before)
        if is_a_line_number and not regex(r"line|行|:\d").search(subject.sentence.folded):
            return False
        return self._echoes.is_chosen(fact) or not self._echoes.is_echo(fact.place, fact.value.key)

    def _equal(self, subject: Subject) -> list[Fact]:
        value, by_key = subject.value, self._ledger.by_key
        exact = by_key.get(value.key, [])
        if value.kind == "date" and not exact:
            # The observation may leave out the year, or the month too.
            same_day = by_key.get(f"????{value.key[4:]}", [])[:50]
            is_another_year = value.key[:4] not in ("????", *self._ledger.years) and self._ledger.years
            if is_another_year or any(fact.value.key[0] != "?" for fact in same_day):
                return []
            days = by_key.get(value.key[8:].lstrip("0"), [])[:50]
            return same_day + [fact for fact in days if fact.text.endswith(("st", "nd", "rd", "th"))]
        if value.kind == "time" and value.number < 720 and not regex("m|午").search(subject.written):
            return exact + by_key.get(f"{int(value.number) // 60 + 12}{value.key[2:]}", [])
        return exact

    def _rounded(self, subject: Subject) -> list[Fact]:
        value, scales = subject.value, self._ledger.scales
        size, room = abs(value.number), max(value.step / 2, subject.leeway) * (1 + 1e-9)
        # An excerpt of a table may have lost the heading that gave its scale.
        tables = scales or ({1e3, 1e6} if value.scale > 1 else set())
        factors = {1.0, value.scale, *(value.scale / scale for scale in tables if value.amount >= scale)}
        if value.unit == "%":
            factors.add(0.01)
        facts = []
        for factor in sorted(factors):
            facts += self._ledger.between((size - room) * factor, (size + room) * factor)
        # A small whole number is a count, not 4.2 rounded.
        is_exact = value.step == 1 == value.scale and size < 10 and not value.unit and not subject.leeway
        return [fact for fact in facts if not fact.value.is_year and not (is_exact and fact.value.number % 1)]

    def _objection(self, subject: Subject, fact: Fact) -> Finding | None:
        """Why this fact, which has the value, does not say what the answer says."""
        value = subject.value
        if value.kind != fact.value.kind:
            return None
        if value.kind == "number":
            objection = _wrong_unit(subject, fact) or self._wrong_scale(subject, fact)
            if objection or _has_wrong_sign(subject, fact):
                return objection or Finding(subject.span, "unfound")
            if not value.digits:
                return None
        rival = subject.rival(fact)
        if rival is None:
            return None
        found = contradicted(subject.span, rival.place, "record", meant=rival.text)
        if subject.company(fact) > subject.company(rival):
            found.kind = "unfound"  # it may be the record's name that we have misread
        return found

    def _wrong_scale(self, subject: Subject, fact: Fact) -> Finding | None:
        value, seen, scales = subject.value, fact.value, self._ledger.scales
        if value.scale == seen.scale or abs(abs(seen.number) - abs(value.number)) > value.step / 2:
            return None
        if value.scale > 1 < seen.scale:
            return contradicted(subject.span, fact.place, "unit")
        is_in_a_heading = value.scale in scales or (fact.cell.record.is_row and not scales)
        # "12" may answer "How many millions?", and in "5 to 7 million" both have the scale.
        is_left_out = value.scale == 1 and not regex(r" [a-z]{4}").match(subject.answer.folded, value.end)
        is_shared = regex(r" ?(?:-|to|and|至|到) ?\W?\d").match(fact.source.folded, seen.end)
        return None if is_in_a_heading or is_left_out or is_shared else Finding(subject.span, "unfound")

    def _spelt_otherwise(self, subject: Subject) -> Finding | None:
        """src/a.py in a longer path, or "covid-19" as two words."""
        key = subject.value.key
        for place in self._ledger.phrase(key.removeprefix("v"), self._ledger.sources):
            if not self._echoes.is_echo(place):
                return Finding(subject.span, "observed", place)
        return Finding(subject.span, "given") if any(self._ledger.phrase(key, self._ledger.given)) else None


def _wrong_unit(subject: Subject, fact: Fact) -> Finding | None:
    value = subject.value
    if not value.unit or fact.unit in ("", value.unit):
        return None
    if measures(value.unit) != measures(fact.unit):
        return Finding(subject.span, "unfound")
    sizes = converted(fact.value.amount, fact.unit, value.unit)
    is_the_same = any(abs(size - value.amount) <= value.step / 2 for size in sizes)
    return None if is_the_same else contradicted(subject.span, fact.place, "unit")


def _has_wrong_sign(subject: Subject, fact: Fact) -> bool:
    claimed, seen = subject.value.number, fact.value
    if claimed < 0 < seen.number:
        # Beside other figures, or from a table, a minus may only say that it is taken away.
        return not fact.cell.record.is_row and len(subject.answer.values) == 1
    is_bracketed = "(" in fact.source.text[max(0, seen.start - 3) : seen.start]
    is_said = regex(_BELOW_ZERO).search(subject.sentence.folded)
    return seen.number < 0 < claimed and not (is_bracketed or is_said)
