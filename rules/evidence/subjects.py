"""Which record and field a value is stated of, and whether the facts give that one another value."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..text import regex, terms
from .reading.answer import Answer, Sentence
from .reading.layout import Record
from .reading.ledger import Ledger
from .reading.sentences import Span
from .reading.sources import NAME_TOKENS, TOKEN, Fact, names_in, value_name, words_of
from .reading.values import Value

_MOST_RECORDS, _MOST_FACTS, _MOST_NAMES = 12, 80, 40
# The value may be of something other than what the clause names.
_ELSEWHERE = (
    r"\b(?:than|previous\w*|prior|other|earlier|former|instead|original\w*|old|respectively|not)\b|比"
    r"|[原上去前]|分别"
)


class Mentions:
    """The names of records and fields that the answer uses, by position."""

    def __init__(self, answer: Answer, ledger: Ledger) -> None:
        self.answer, self.ledger = answer, ledger
        found = [(value.start, value_name(value)) for value in answer.values if value.kind == "date"]
        openings = {name.partition(" ")[0] for name in (*ledger.named, *ledger.fields)}
        tokens = list(regex(TOKEN).finditer(answer.folded))
        words, covered = [token[0] for token in tokens], 0
        for at, word in enumerate(words):
            for end in (
                range(min(at + NAME_TOKENS, len(words)), max(at, covered), -1) if word in openings else ()
            ):
                name = " ".join(words[at:end])
                if name in ledger.named or name in ledger.fields:
                    found.append((tokens[at].start(), name))
                    covered = end
                    break
        self._found = sorted(found)
        self._values = [value.start for value in answer.values]

    def names(self, spans: Sequence[Span], without: Span = (0, 0)) -> set[str]:
        names = set()
        for start, end in spans:
            first = bisect_left(self._found, (start, ""))
            for position, name in self._found[first : first + _MOST_NAMES]:
                if position >= end:
                    break
                if not without[0] <= position < without[1]:
                    names.add(name)
        return names

    def values(self, spans: Sequence[Span]) -> Iterator[Value]:
        for start, end in spans:
            yield from self.answer.values[bisect_left(self._values, start) : bisect_left(self._values, end)][
                :_MOST_NAMES
            ]


@dataclass
class Subject:
    """One value of the answer, with the words that say what it is of."""

    value: Value
    sentence: Sentence
    mentions: Mentions

    @cached_property
    def part(self) -> Span:
        return self.sentence.part_with(self.value)

    @cached_property
    def words(self) -> str:
        """Its part of the sentence, and for a table's cell the labels too."""
        return " ".join(
            self.mentions.answer.folded[start:end] for start, end in (*self.sentence.labels, self.part)
        )

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.words) - terms(self.mentions.answer.folded[self.value.start : self.value.end])

    @cached_property
    def scopes(self) -> list[tuple[list[Span], set[str]]]:
        """Ever wider parts of the answer, each with the names in it."""
        line = self.sentence.line
        widenings = [[self.part, *self.sentence.labels], [self.sentence.span]]
        if self.sentence.role == "cell":
            widenings.append([line.span])
        else:
            widenings.append([line.span, *([line.parent.span] if line.parent else [])])
            widenings.append([other.span for other in (*line.children[:8], *line.neighbours())])
            if line.parent and line.parent.parent:
                widenings.append([line.parent.parent.span])
        scopes: list[tuple[list[Span], set[str]]] = []
        spans: list[Span] = []
        names: set[str] = set()
        for wider in widenings:
            spans = spans + wider
            names = names | self.mentions.names(wider, (self.value.start, self.value.end))
            scopes.append((spans, names))
        return scopes

    @cached_property
    def facts(self) -> list[Fact]:
        """Those of the records and fields that it may be about, nearest first."""
        ledger = self.mentions.ledger
        facts: dict[Fact, None] = {}
        seen: set[str] = set()
        for _, names in self.scopes:
            for name in sorted(names - seen):
                groups = [ledger.under.get(record, []) for record in _few(ledger.named.get(name, ()))]
                for group in (*groups, _few(ledger.fields.get(name, ()))):
                    if len(group) <= _MOST_FACTS:
                        facts.update(dict.fromkeys(group))
            seen = names
            if len(facts) > _MOST_FACTS * 2 or (facts and self.sentence.role == "cell" and len(names) > 2):
                break
        return list(facts)

    def fit(self, fact: Fact) -> tuple[int, ...]:
        """How well the fact's record and field agree with what is said here. Higher is better."""
        names = _names_of(fact)
        clause = regex(r"[,;] |[，；、。\n]| and ")
        before = clause.split(
            fact.source.text[max(fact.cell.start, fact.value.start - 40) : fact.value.start]
        )[-1]
        after = clause.split(fact.source.text[fact.value.end : min(fact.cell.end, fact.value.end + 40)])[0]
        shared = self.terms & words_of(f"{fact.cell.field} {before} {after}")
        return len(names & self.scopes[0][1]) + len(shared), len(names & self.scopes[-1][1])

    def rival(self, fact: Fact) -> Fact | None:
        """The fact that the answer's words point at instead of this one."""
        rivals = [other for other in self.facts if _competes(other, fact) and other.cell is not fact.cell]
        if not rivals or regex(_ELSEWHERE).search(self.words):
            return None
        own = _names_of(fact)
        named = [(other, _names_of(other)) for other in rivals if self._may_be_meant(other, fact)]
        # In running prose, and for an id, only the sentence itself says what is meant.
        is_an_entry = self.sentence.role == "cell" or self.sentence.line.label or self.sentence.line.rank > 10
        for spans, names in self.scopes if is_an_entry and self.value.kind != "id" else self.scopes[:2]:
            better = [(other, theirs) for other, theirs in named if theirs & names > own & names]
            if better:
                most = max(len(theirs & names) for _, theirs in better)
                best = [other for other, theirs in better if len(theirs & names) == most]
                stated = {value.key for value in self.mentions.values(spans)}
                # "From 840 to 945 in 2024" does give 2024 its own value.
                if any(other.value.key in stated for other in best) or fact.value.key in {
                    o.value.key for o in best
                }:
                    return None
                return best[0]
            if own & names and not any(theirs & names == own & names for _, theirs in named):
                return None
        return None

    def _may_be_meant(self, other: Fact, fact: Fact) -> bool:
        if other.column == fact.column:
            return True
        # Another field is meant if the clause names it, and nothing near has a word of this field.
        is_named = self.scopes[-1 if other.cell.field[:1].isupper() and self.sentence.line.label else 0][
            1
        ].intersection(names_in(other.cell.field))
        telling = words_of(fact.cell.field) - words_of(other.cell.field)
        return bool(is_named) and not telling & (self.sentence.terms | self.terms)


def _few(items: Sequence[Record] | Sequence[Fact]) -> Sequence:  # type: ignore[type-arg]
    return items if len(items) <= _MOST_RECORDS else ()


def _names_of(fact: Fact) -> set[str]:
    return set(names_in(fact.cell.field)).union(*(record.names for record in fact.cell.record.lineage()))


def _competes(other: Fact, fact: Fact) -> bool:
    """The same field of another record, or another field of a record whose fields are all of a kind."""
    one, two = other.value, fact.value
    if (one.kind, one.unit, one.is_year) != (two.kind, two.unit, two.is_year):
        return False
    record = fact.cell.record
    if other.source.tool != fact.source.tool:
        return False
    if other.cell.record is not record:
        return other.column == fact.column and record not in other.cell.record.lineage()
    if one.kind == "id" or other.column == fact.column:
        return False
    texts = (fact.source.text[cell.start : cell.end] for cell in record.cells[:12])
    return record.is_row or all(regex(r"\W{0,3}\d").match(text) for text in texts)
