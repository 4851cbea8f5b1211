"""Which record and field a value is stated of, and whether the facts give that one another value."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..text import STOP_WORDS, regex, terms
from .reading.answer import Answer, Sentence
from .reading.ledger import Ledger
from .reading.sentences import Span
from .reading.sources import NAME_TOKENS, TOKEN, Fact, names_in, value_name, words_of
from .reading.values import Value

_MOST_RECORDS, _MOST_FACTS, _MOST_NAMES = 12, 80, 40
# The value may be of something other than what the clause names.
_ELSEWHERE = r"""(?x) \b(?:than|over|against|unlike|previous\w*|prior|other|earlier|former|instead|original\w*
    |old|respectively|not)\b | [比原] | 之前 | [上去]年 | 分别"""
_NEAR = r"(?:\b(?:about|around|approx\w*\.?|roughly|nearly|almost|some|close to)|[~≈约近])[ *]*$"
_BOUND = r"(?:\b(?:over|under|above|below|than|least|most|up to|exceed\w*)|超过?|不到|逾)[ *]*$"


class Scope(NamedTuple):
    spans: list[Span]
    names: set[str]


class Mentions:
    """The names of records and fields that the answer uses, by position."""

    def __init__(self, answer: Answer, ledger: Ledger) -> None:
        self.answer, self.ledger = answer, ledger
        dates = [(value.start, value_name(value)) for value in answer.values if value.kind == "date"]
        self._found = sorted([*dates, *self._longest_names()])
        self._starts = [value.start for value in answer.values]

    def names(self, spans: Sequence[Span], without: Span = (0, 0)) -> set[str]:
        names = set()
        for start, end in spans:
            first, last = bisect_left(self._found, (start, "")), bisect_left(self._found, (end, ""))
            for position, name in self._found[first : min(last, first + _MOST_NAMES)]:
                if not without[0] <= position < without[1]:
                    names.add(name)
        return names

    def values(self, spans: Sequence[Span]) -> Iterator[Value]:
        for start, end in spans:
            first, last = bisect_left(self._starts, start), bisect_left(self._starts, end)
            yield from self.answer.values[first : min(last, first + _MOST_NAMES)]

    def _longest_names(self) -> Iterator[tuple[int, str]]:
        known = self.ledger.named.keys() | self.ledger.fields.keys()
        openings = {name.partition(" ")[0] for name in known}
        tokens = list(regex(TOKEN).finditer(self.answer.folded))
        words, covered = [token[0] for token in tokens], 0
        for at in (at for at, word in enumerate(words) if word in openings):
            for end in range(min(at + NAME_TOKENS, len(words)), max(at, covered), -1):
                if (name := " ".join(words[at:end])) in known:
                    yield tokens[at].start(), name
                    covered = end
                    break


class Subject:
    """One value of the answer, with the words that say what it is of."""

    def __init__(self, value: Value, sentence: Sentence, mentions: Mentions) -> None:
        self.value, self.sentence, self.mentions, self.answer = value, sentence, mentions, mentions.answer
        self.span = value.start, value.end
        self.written = self.answer.folded[value.start : value.end]
        self.before = self.answer.folded[max(0, value.start - 24) : value.start]
        # Its part of the sentence, and for a table's cell the labels too.
        self._own = [*sentence.labels, sentence.part_with(value)]
        self.words = " ".join(self.answer.folded[start:end] for start, end in self._own)

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.words) - terms(self.written)

    @cached_property
    def leeway(self) -> float:
        """How far "about 4,400" or "over 4,000" may be from the fact."""
        value = self.value
        is_near = regex(_NEAR).search(self.before)
        is_open = regex(r"[多余+]|左右").search(self.answer.folded, value.start, value.end + 2)
        if not (is_near or is_open or regex(_BOUND).search(self.before)):
            return 0
        zeros = len(value.digits) - len(value.digits.rstrip("0")) if value.step == 1 else 0
        last_place = value.step * 10.0**zeros
        if is_near:
            return min(last_place / 2 if zeros else last_place, abs(value.number) / 10)
        return min(last_place, abs(value.number) / 4)

    @cached_property
    def scopes(self) -> list[Scope]:
        """Ever wider parts of the answer: the clause, the sentence, the line, and what that is under."""
        line = self.sentence.line
        widenings = [self._own, [self.sentence.span], [line.span]]
        if self.sentence.role != "cell":
            widenings[-1] += [line.parent.span] if line.parent else []
            widenings.append([other.span for other in (*line.children[:8], *line.neighbours())])
            if line.parent and line.parent.parent:
                widenings.append([line.parent.parent.span])
        scopes = [Scope([], set())]
        for wider in widenings:
            names = self.mentions.names(wider, without=self.span)
            scopes.append(Scope(scopes[-1].spans + wider, scopes[-1].names | names))
        return scopes[1:]

    @cached_property
    def facts(self) -> list[Fact]:
        """Those of the records and fields that it may be about, nearest first."""
        ledger = self.mentions.ledger
        facts: dict[Fact, None] = {}
        for name in dict.fromkeys(name for scope in self.scopes for name in sorted(scope.names)):
            records, of_field = ledger.named.get(name, []), ledger.fields.get(name, [])
            # A name that many share tells none of them apart.
            for record in records if len(records) <= _MOST_RECORDS else ():
                if len(group := ledger.under.get(record, [])) <= _MOST_FACTS:
                    facts.update(dict.fromkeys(group))
            if len(of_field) <= _MOST_RECORDS:
                facts.update(dict.fromkeys(of_field))
            if len(facts) > _MOST_FACTS * 2:
                break
        return list(facts)

    def fit(self, fact: Fact) -> tuple[int, int]:
        """How much of the fact's record, field and wording is in this clause, and in the widest scope."""
        names = fact.names
        close = len(names & self.scopes[0].names) + len(self.terms & fact.wording)
        return close, len(names & self.scopes[-1].names)

    def company(self, fact: Fact) -> int:
        """How many of the other values on this line are of the fact's record."""
        stated = {value.key for value in self.mentions.values([self.sentence.line.span])} - {self.value.key}
        beside = self.mentions.ledger.under.get(fact.cell.record, [])[:_MOST_FACTS]
        return len(stated & {other.value.key for other in beside})

    def rival(self, fact: Fact) -> Fact | None:
        """The fact that the answer's words point at instead of this one."""
        rivals = [other for other in self.facts if _competes(other, fact) and self._may_be_meant(other, fact)]
        if not rivals or regex(_ELSEWHERE).search(self.words):
            return None
        # In prose, on either side, and for an id, only the sentence itself says what is meant.
        line = self.sentence.line
        is_an_entry = self.sentence.role == "cell" or line.label or line.is_item
        is_an_entry = is_an_entry and (fact.cell.field or len(fact.source.facts) < 3)
        scopes = self.scopes if is_an_entry and self.value.kind != "id" else self.scopes[:2]
        # "archived uploads" names `uploads_archive`, and not only `uploads`.
        reworded = {name for name in fact.names if len(words := terms(name)) > 1 and words <= self.terms}
        for width, (spans, names) in enumerate(scopes):
            own = fact.names & names
            better = [other for other in rivals if other.names & names > own and reworded <= other.names]
            if better:
                is_about_the_field = width < 2 or self.terms & words_of(fact.cell.field)
                around = spans if is_about_the_field else self.scopes[min(3, len(scopes) - 1)].spans
                return self._left_out(better, names, fact, around)
            if own and all(other.names & names != own for other in rivals):
                return None
        return None

    def _left_out(self, rivals: list[Fact], names: set[str], fact: Fact, around: list[Span]) -> Fact | None:
        """The best rival, unless it is stated too: "from 840 to 945 in 2024" gives 2024 its own value."""
        stated = {value.key: value.unit for value in self.mentions.values(around)}
        stated[fact.value.key] = unit = self.value.unit
        # "9 seats" is stated, but as something else than a price.
        rivals = [other for other in rivals if stated.get(other.value.key, unit) == unit or not unit]
        most = max((len(other.names & names) for other in rivals), default=0)
        best = [other for other in rivals if len(other.names & names) == most]
        return None if not best or any(other.value.key in stated for other in best) else best[0]

    def _may_be_meant(self, other: Fact, fact: Fact) -> bool:
        """Another field is meant if it is named, and the clause has no word of this field."""
        if other.column == fact.column:
            return True
        # A key that is a name, as in {"Ritz": 30}, may stand in the heading above.
        is_a_name = other.cell.field[:1].isupper() and self.sentence.line.label
        is_named = self.scopes[-1 if is_a_name else 0].names.intersection(names_in(other.cell.field))
        return bool(is_named) and not self.terms & (words_of(fact.cell.field) - words_of(other.cell.field))


def _competes(other: Fact, fact: Fact) -> bool:
    """The same field of another record, or another field among fields that are all of a kind."""
    one, two, record = other.value, fact.value, fact.cell.record
    if (one.kind, one.unit, one.is_year, other.lead) != (two.kind, two.unit, two.is_year, fact.lead):
        return False
    if other.source.tool != fact.source.tool and one.kind != "number":
        return False
    if other.column == fact.column:
        return record not in other.cell.record.lineage() and _is_comparable(other, fact)
    if one.kind == "id" or other.cell is fact.cell or other.cell.record.key != record.key:
        return False
    if record.is_row:
        return other.cell.record is record
    return _is_all_figures(fact) and _is_all_figures(other)


def _is_comparable(other: Fact, fact: Fact) -> bool:
    """With no field to go by, both must stand in one table or before the same word."""
    if fact.cell.field.startswith("#"):
        return other.cell.record.parent is fact.cell.record.parent or other.source is not fact.source
    if fact.cell.field:
        return True
    nouns = [
        regex(r"[a-z]*").findall(each.source.folded, each.value.end + 1, each.cell.end)[:1]
        for each in (other, fact)
    ]
    words = [{word for word in found if word and word not in STOP_WORDS} for found in nouns]
    return words[0] == words[1] and bool(other.value.digits) == bool(fact.value.digits)


def _is_all_figures(fact: Fact) -> bool:
    cells = fact.cell.record.cells[:12]
    return all(cell.field and regex(r"\W{0,3}\d").match(fact.source.text, cell.start) for cell in cells)
