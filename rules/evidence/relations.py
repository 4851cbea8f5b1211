"""Claims that have no value of their own: that something is so, or that it is the highest."""

from collections.abc import Iterator

from ..text import HAN, fold, regex, terms
from .findings import Finding, contradicted
from .reading.answer import Answer, Sentence
from .reading.layout import Cell
from .reading.ledger import Ledger
from .reading.sources import Fact, Place, Source, name_key, words_of
from .reading.values import shown
from .statements import verdict_of
from .subjects import Mentions

_FLAGS = {
    "true": True,
    "yes": True,
    "是": True,
    "false": False,
    "no": False,
    "否": False,
    "null": None,
    "none": None,
}
_DENIAL = (
    r"\b(?:not?|never|without|lack\w*|non|nor|neither|none|false|cannot|un[a-z]{3,}(?:ed|ble)|unknown"
    r"|unpaid)\b|n't|[不没无未非否]"
)
_HIGHEST = r"\b(?:highest|largest|biggest|greatest|most|maximum)\b|最[高大多贵]"
_LOWEST = r"\b(?:lowest|smallest|least|fewest|cheapest|minimum)\b|最[低小少]|最便宜"
_NARROWED = (
    r"\b(?:second|third|next|among|of the|one of|after|under|within|except|but|only|at (?:least|most))\b"
    r"|第[二三]|之一|除"
)


class Relations:
    def __init__(self, answer: Answer, ledger: Ledger, mentions: Mentions, task: str) -> None:
        self._answer, self._ledger, self._mentions, self._task = answer, ledger, mentions, task[-600:]
        # For the words of each yes-or-no field, what each of its occurrences says.
        self._flags: dict[frozenset[str], list[tuple[bool | None, Place]]] = {}
        self._owners: dict[Cell, Source] = {}
        other_fields: set[str] = set()
        for source in ledger.sources:
            for cell in source.layout.cells:
                text = source.folded[cell.start : cell.end] if cell.end - cell.start < 40 else ""
                place = Place(source, cell.start, cell.end)
                self._owners[cell] = source
                if text not in _FLAGS:
                    other_fields.add(cell.field)
                if text in _FLAGS and (words := self._field_words(cell.field, cell.record.cells)):
                    self._flags.setdefault(words, []).append((_FLAGS[text], place))
                elif denied := regex(r"(?:not |未)(?:yet )?(\w+)\W*").fullmatch(text):
                    self._flags.setdefault(frozenset(terms(denied[1])), []).append((False, place))

        self._text_fields = other_fields
        for field in other_fields:  # null in one record and a value in another
            self._flags.pop(frozenset(words_of(field)), None)

    def findings(self) -> Iterator[Finding]:
        for sentence in self._answer.sentences:
            self._ledger.keep_time()
            if not sentence.text.endswith("?") and sentence.role == "prose":
                yield from self._flagged(sentence)
                yield from self._extreme(sentence)
                yield from self._field_value(sentence)
                yield from self._exchanged(sentence)

    @staticmethod
    def _field_words(field: str, siblings: list[Cell]) -> frozenset[str]:
        """Less a prefix that it shares with other fields, as in `user_active` and `user_admin`."""
        first = regex(r"[A-Z]?[a-z]+(?=[A-Z_])").match(field)
        if first and sum(cell.field.startswith(first[0]) for cell in siblings[:40]) > 2:
            field = field[first.end() :]
        # Of `all_day`, "day" alone says too little.
        is_whole = not regex(r"^(?:all|no|not|non)[_A-Z]").match(field)
        return frozenset(word for word in words_of(field) if is_whole and not word.isdecimal())

    def _flagged(self, sentence: Sentence) -> Iterator[Finding]:
        verdict = verdict_of(sentence.folded) if sentence is self._answer.sentences[0] else None
        is_bare = verdict is not None and len(sentence.terms) < 2
        said = terms(self._task) if is_bare else sentence.terms
        said = said | {word.replace("-", "") for word in regex(r"[a-z]+-[a-z]+").findall(sentence.folded)}
        said = said | {word.removeprefix("un") for word in said}
        affirms = (
            bool(verdict) != bool(regex(_DENIAL).search(fold(self._task)))
            if is_bare
            else not regex(_DENIAL).search(sentence.folded)
        )
        for words, flags in list(self._flags.items())[:100]:
            is_named = words <= said or any(
                name_key("".join(order)) in said for order in (sorted(words), sorted(words)[::-1])
            )
            states = {state for state, _ in flags[:200]}
            if not words or not is_named or len(states) > 1:
                continue
            state, place = flags[-1]
            is_short = len(sentence.terms - words) < 3 and len(self._answer.sentences) < 3
            if state == affirms:
                if is_short:
                    yield Finding(sentence.span, "observed", place)
            elif is_short and state is not None:
                yield contradicted(sentence.span, place, "otherwise")
            elif affirms and not sentence.text.endswith(":") and not self._is_said_elsewhere(words, place):
                yield Finding(sentence.span, "unfound", place, reason="otherwise")

    def _field_value(self, sentence: Sentence) -> Iterator[Finding]:
        """In Chinese no capital marks a name. What follows a field's name and 是 ought to be its value."""
        for found in regex(f"([{HAN}]{{2,8}})[是为在]([{HAN}]{{2,10}})(?![{HAN}\\d ])").finditer(
            sentence.text
        ):
            is_a_field = any(found[1][at:] in self._text_fields for at in range(len(found[1]) - 1))
            if is_a_field and len(terms(found[2]) - self._ledger.observed_terms) * 2 > len(terms(found[2])):
                yield Finding((sentence.span[0] + found.start(2), sentence.span[0] + found.end(2)), "unfound")

    def _exchanged(self, sentence: Sentence) -> Iterator[Finding]:
        """A plain clause that gives one record the word of another: "Order 12 is pending"."""
        for span in sentence.clauses[:12]:
            clause, names = self._answer.folded[slice(*span)], self._mentions.names([span])
            records = [
                named[0] for name in sorted(names) if len(named := self._ledger.named.get(name, [])) == 1
            ]
            if (
                len(names) < 2
                or len(terms(clause) - terms(" ".join(names))) > 1
                or regex(_DENIAL).search(clause)
            ):
                continue
            for record in records[:3]:
                cells = [cell for cell in record.cells[:20] if cell.field]
                if not (record.parent and cells and self._label(cells[0]) in names):
                    continue
                others = [other for name in sorted(names) for other in self._ledger.named.get(name, ())[:3]]
                theirs = {
                    cell.field
                    for other in others
                    if other.parent is record.parent and other is not record
                    for cell in other.cells[:20]
                    if self._label(cell) in names
                }
                for cell in cells:
                    if cell.field in theirs and self._label(cell) not in names and len(theirs) == 1:
                        place = Place(self._owners[cell], cell.start, cell.end)
                        yield contradicted(span, place, "otherwise")
                        return

    def _label(self, cell: Cell) -> str:
        return name_key(self._owners[cell].text[cell.start : cell.end])

    def _is_said_elsewhere(self, words: frozenset[str], flag: Place) -> bool:
        """Whether prose has these words too, so that the sentence need not be about the field."""
        if words <= self._ledger.given_terms:
            return True
        cells = (cell for cell in flag.source.layout.cells[:300] if not cell.field)
        return any(words <= terms(flag.source.text[cell.start : cell.end]) for cell in cells)

    def _extreme(self, sentence: Sentence) -> Iterator[Finding]:
        highest, lowest = (regex(words).search(sentence.folded) for words in (_HIGHEST, _LOWEST))
        if bool(highest) == bool(lowest) or regex(f"{_NARROWED}|{_DENIAL}").search(sentence.folded):
            return
        names = self._mentions.names([sentence.span])
        records = {
            record for name in names for record in self._ledger.named.get(name, ())[:3] if record.parent
        }
        stated = {value.key for value in sentence.values}
        facts = [
            fact
            for record in records
            for fact in self._ledger.under.get(record, ())[:40]
            if _is_an_amount(fact)
        ]
        meant = [fact for fact in facts if fact.value.key in stated] or [
            fact for fact in facts if words_of(fact.cell.field) & sentence.terms or len(facts) == 1
        ]
        if len(meant) != 1 or not (table := meant[0].cell.record.parent):
            return
        [fact] = meant
        column = [
            other
            for other in self._ledger.under[table]
            if other.column == fact.column and _is_an_amount(other)
        ]
        column = [other for other in column if not other.cell.record.names & {"total", "合 计", "总 计"}]
        if len(column) < 2:
            return
        pick = max if highest else min
        best = pick(column, key=lambda other: other.value.amount)
        listed = ", ".join(shown(other.value.amount) for other in column[:8]) + ", ..." * (len(column) > 8)
        formula = f"{pick.__name__}({listed}) = {shown(best.value.amount)}"
        # A condition in the question may rule the better records out.
        labels = words_of(" ".join(cell.field for cell in fact.cell.record.cells))
        conditions = terms(regex(f"{_HIGHEST}|{_LOWEST}").sub(" ", f"{self._task} {sentence.folded}".lower()))
        conditions -= labels | terms(" ".join(names)) | terms(" ".join(stated))
        if best.value.amount == fact.value.amount:
            yield Finding(sentence.span, "derived", fact.place, formula)
        elif (
            len(conditions) < 3
            and not regex(rf"\d|{_NARROWED}").search(self._task.lower())
            and len(records) == 1
        ):
            yield contradicted(sentence.span, best.place, "extreme", formula)


def _is_an_amount(fact: Fact) -> bool:
    return fact.value.kind == "number" and bool(fact.cell.field) and not fact.value.is_year
