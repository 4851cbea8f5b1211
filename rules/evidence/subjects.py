"""Which record and field a value is stated of, and whether the facts give that one another value."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..text import regex, terms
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
        for width, (spans, names) in enumerate(scopes):
            own = fact.names & names
            better = [other for other in rivals if other.names & names > own]
            if better:
                most = max(len(other.names & names) for other in better)
                best = [other for other in better if len(other.names & names) == most]
                # "From 840 to 945 in 2024" does give 2024 its own value.
                around = spans if width < 2 else self.scopes[min(3, len(scopes) - 1)].spans
                stated = {fact.value.key, *(value.key for value in self.mentions.values(around))}
                return None if any(other.value.key in stated for other in best) else best[0]
            if own and all(other.names & names != own for other in rivals):
                return None
        return None

    def _may_be_meant(self, other: Fact, fact: Fact) -> bool:
        """Another field is meant if it is named, and the clause has no word of this field."""
        if other.column == fact.column:
            return True
        # A key that is a name, as in {"Ritz": 30}, may stand in the heading above.
        is_a_name = other.cell.field[:1].isupper() and self.sentence.line.label
        is_named = self.scopes[-1 if is_a_name else 0].names.intersection(names_in(other.cell.field))
        return bool(is_named) and not self.terms & (words_of(fact.cell.field) - words_of(other.cell.field))


def _competes(other: Fact, fact: Fact) -> bool:
    """The same field of another record, or another field of a record whose fields are all of a kind."""
    one, two, record = other.value, fact.value, fact.cell.record
    if (one.kind, one.unit, one.is_year, other.source.tool) != (
        two.kind,
        two.unit,
        two.is_year,
        fact.source.tool,
    ):
        return False
    if other.cell.record is not record:
        return other.column == fact.column and record not in other.cell.record.lineage()
    if one.kind == "id" or other.column == fact.column or other.cell is fact.cell:
        return False
    texts = (fact.source.text[cell.start : cell.end] for cell in record.cells[:12])
    return record.is_row or all(regex(r"\W{0,3}\d").match(text) for text in texts)
