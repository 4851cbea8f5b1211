"""Claims that have no value of their own: that something is so, is the highest, or went up."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from ..text import HAN, fold, regex, terms
from .arithmetic import direction_of
from .findings import Finding, contradicted
from .reading.answer import Sentence
from .reading.layout import SHORT, Cell, Record
from .reading.sources import Fact, Place, name_key, words_of
from .reading.values import shown
from .statements import verdict_of
from .subjects import Mentions

_STATES = {
    **dict.fromkeys(["true", "yes", "是"], True),
    **dict.fromkeys(["false", "no", "否"], False),
    **dict.fromkeys(["null", "none"], None),
}
_DENIAL = r"""(?x) \b(?:not?|never|without|lack\w*|non|nor|neither|none|false|cannot|un[a-z]+(?:ed|ble|id
        |wn))\b
    | n't | [不没无未非否]"""
_HIGHEST = r"\b(?:highest|largest|biggest|greatest|most|maximum)\b|最[高大多贵]"
_LOWEST = r"\b(?:lowest|smallest|least|fewest|cheapest|minimum)\b|最[低小少]|最便宜"
_NARROWED = r"""(?x) \b(?:second|third|next|among|of\ the|one\ of|after|under|within|except|but|only
    |at\ (?:least|most))\b | 第[二三] | 之一 | 除"""
_MOST_FLAGS = 100

Flags = dict[frozenset[str], list[tuple[bool | None, Place]]]


class Relations:
    def __init__(self, mentions: Mentions, task: str) -> None:
        self._mentions, self._answer, self._ledger = mentions, mentions.answer, mentions.ledger
        self._task = fold(task[-600:])
        self._places = {
            cell: Place(source, cell.start, cell.end)
            for source in self._ledger.sources
            for cell in source.layout.cells
        }

    def findings(self) -> Iterator[Finding]:
        for sentence in self._answer.sentences:
            self._ledger.keep_time()
            if not sentence.text.endswith("?") and sentence.role == "prose":
                for check in (self._flagged, self._extreme, self._exchanged, self._field_value, _from_to):
                    yield from check(sentence)

    @cached_property
    def _flags(self) -> Flags:
        """For the words of each yes-or-no field, and of each "not ...", what its occurrences say."""
        flags: Flags = {}
        valued = set()
        for cell, place in self._places.items():
            text = place.text.lower() if cell.end - cell.start <= SHORT else ""
            if text in _STATES:
                flags.setdefault(_field_words(cell), []).append((_STATES[text], place))
                continue
            valued.add(cell.field)
            denied = regex(r"(?:\bnot |未)(?:yet )?(\w+)\W*$").search(text)
            if denied and len(flags) < _MOST_FLAGS and not self._is_ever_affirmed(denied[1]):
                flags.setdefault(frozenset(terms(denied[1])), []).append((False, place))
        for field in valued:  # null in one record, and a value in another
            flags.pop(frozenset(words_of(field)), None)
        agreed = [words for words, said in flags.items() if words and len({state for state, _ in said}) == 1]
        return {words: flags[words] for words in agreed[:_MOST_FLAGS]}

    def _is_ever_affirmed(self, word: str) -> bool:
        denials = (f"not {word}", f"not yet {word}", f"未{word}")
        texts = [source.folded for source in self._ledger.sources]
        return any(text.count(word) > sum(map(text.count, denials)) for text in texts)

    def _flagged(self, sentence: Sentence) -> Iterator[Finding]:
        said, affirms = sentence.terms, not regex(_DENIAL).search(sentence.folded)
        verdict = verdict_of(sentence.folded)
        if verdict is not None and len(said) < 2:  # a bare yes or no says the question
            said, affirms = terms(self._task), verdict != bool(regex(_DENIAL).search(self._task))
        said = said | {word.removeprefix("un") for word in said}
        run_together = regex(r"\W").sub("", sentence.folded)
        for words, occurrences in self._flags.items():
            state, place = occurrences[-1]
            is_one_word = len(words) > 1 and any(
                "".join(sorted(words)[::way]) in run_together for way in (1, -1)
            )
            if not (words <= said or is_one_word):
                continue
            is_all_it_says = len(sentence.terms - words) < 3 and len(self._answer.sentences) < 3
            if is_all_it_says and state == affirms:
                yield Finding(sentence.span, "observed", place)
            elif is_all_it_says and state is not None:
                yield contradicted(sentence.span, place, "otherwise")
            elif affirms and not state and not sentence.text.endswith(":") and words not in self._in_prose:
                yield Finding(sentence.span, "unfound", place, reason="otherwise")

    @cached_property
    def _in_prose(self) -> set[frozenset[str]]:
        """Flags whose words a sentence of the sources has too, so that the answer may be about that."""
        prose = [terms(place.text) for cell, place in self._places.items() if not cell.field][:500]
        prose.append(self._ledger.given_terms)
        return {words for words in self._flags if any(words <= sentence for sentence in prose)}

    def _field_value(self, sentence: Sentence) -> Iterator[Finding]:
        """In Chinese no capital marks a name. What follows a field's name and 是 ought to be its value."""
        start = sentence.span[0]
        for found in regex(rf"([{HAN}]{{2,8}})[是为在]([{HAN}]{{2,10}})(?![{HAN}\d ])").finditer(
            sentence.text
        ):
            is_a_field = any(found[1][at:] in self._fields for at in range(len(found[1]) - 1))
            said = terms(found[2])
            if is_a_field and len(said - self._ledger.observed_terms) * 2 > len(said):
                yield Finding((start + found.start(2), start + found.end(2)), "unfound")

    @cached_property
    def _fields(self) -> set[str]:
        return {cell.field for cell in self._places}

    def _exchanged(self, sentence: Sentence) -> Iterator[Finding]:
        """A plain clause that gives one record the word of another: "Alice is a guest"."""
        for span in sentence.clauses[:12]:
            clause, names = self._answer.folded[slice(*span)], self._mentions.names([span])
            if (
                len(names) < 2
                or regex(_DENIAL).search(clause)
                or len(terms(clause) - terms(" ".join(names))) > 1
            ):
                continue
            cells = [
                cell
                for record in self._records(names)
                for cell in record.cells[:20]
                if cell.field and self._name_of(cell) in names
            ]
            subjects = {cell.record for cell in cells if cell is cell.record.cells[0]}
            if len(subjects) != 1:
                continue
            [record] = subjects
            others = {cell.field for cell in cells if cell.record.parent is record.parent}
            for cell in record.cells[1:20]:
                if cell.field in others and self._name_of(cell) not in names:
                    yield contradicted(span, self._places[cell], "otherwise")

    def _name_of(self, cell: Cell) -> str:
        return name_key(self._places[cell].text[:SHORT])

    def _records(self, names: set[str]) -> list[Record]:
        named = (record for name in sorted(names) for record in self._ledger.named.get(name, ())[:3])
        return [record for record in dict.fromkeys(named) if record.parent]

    def _extreme(self, sentence: Sentence) -> Iterator[Finding]:
        # A bare name says the question's "highest".
        is_bare = len(self._answer.sentences) == 1 and len(sentence.terms) < 3
        words = f"{self._task} {sentence.folded}" if is_bare else sentence.folded
        highest, lowest = regex(_HIGHEST).search(words), regex(_LOWEST).search(words)
        if bool(highest) == bool(lowest) or regex(_NARROWED).search(words) or regex(_DENIAL).search(words):
            return
        names = self._mentions.names([sentence.span])
        records = self._records(names)
        facts = [fact for record in records for fact in self._amounts(record)[:40]]
        stated = {value.key for value in sentence.values}
        meant = [fact for fact in facts if fact.value.key in stated]
        meant = meant or [fact for fact in facts if words_of(fact.cell.field) & terms(words)]
        if len(meant) != 1 or not meant[0].cell.record.parent:
            return
        fact = meant[0]
        column = [
            other for other in self._amounts(meant[0].cell.record.parent) if other.column == fact.column
        ]
        pick = max if highest else min
        best = pick(column, key=lambda other: other.value.amount)
        listed = ", ".join(shown(other.value.amount) for other in column[:8]) + ", ..." * (len(column) > 8)
        formula = f"{pick.__name__}({listed}) = {shown(best.value.amount)}"
        if best.value.amount == fact.value.amount:
            yield from [Finding(sentence.span, "derived", fact.place, formula)] * (len(column) > 1)
            return
        # Any other word of the question may be a condition that rules the better records out.
        labels = " ".join([*names, *stated, *(cell.field for cell in fact.cell.record.cells)])
        conditions = terms(regex(f"{_HIGHEST}|{_LOWEST}").sub(" ", f"{self._task} {words}")) - words_of(
            labels
        )
        is_filtered = self._ledger.named.keys() & terms(self._task) or regex(r"\d").search(self._task)
        if (
            len(conditions) < 2
            and len(records) == 1
            and not (is_filtered or regex(_NARROWED).search(self._task))
        ):
            yield contradicted(sentence.span, best.place, "extreme", formula)

    def _amounts(self, record: Record) -> list[Fact]:
        return [
            fact
            for fact in self._ledger.under.get(record, ())[:2000]
            if fact.value.kind == "number" and fact.cell.field and not fact.value.is_year
            if not fact.cell.record.names & {"total", "合 计", "总 计"}
        ]


def _from_to(sentence: Sentence) -> Iterator[Finding]:
    """ "Fell from 840 to 945" needs no fact to be wrong."""
    start, values = sentence.span[0], sentence.values
    for first, second in pairwise(values):
        before = sentence.folded[: first.start - start]
        is_a_range = (
            before.endswith(" from ") and sentence.folded[first.end - start : second.start - start] == " to "
        )
        are_amounts = (
            first.kind == second.kind == "number"
            and not first.is_year
            and min(first.number, second.number) > 0
        )
        if is_a_range and are_amounts and (first.unit, first.scale) == (second.unit, second.scale):
            rises = direction_of(before[-20:])
            if (
                rises is not None
                and rises != (second.number > first.number)
                and not regex("rank|place").search(before)
            ):
                yield contradicted((first.start, second.end), None, "from_to")


def _field_words(cell: Cell) -> frozenset[str]:
    """Less a prefix that it shares with other fields, as in `user_active` and `user_admin`."""
    field = cell.field
    if regex(r"(?:all|not?|non)[_A-Z]").match(field):
        return frozenset()  # of `all_day`, "day" alone says too little
    first = regex(r"[A-Z]?[a-z]+(?=[A-Z_])").match(field)
    if first and sum(other.field.startswith(first[0]) for other in cell.record.cells[:40]) > 2:
        field = field[first.end() :]
    return frozenset(word for word in words_of(field) if not word.isdecimal())
