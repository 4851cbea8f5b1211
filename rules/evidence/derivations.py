"""Finds the operands of a figure that no observation states. Narrowly, or any number could be derived."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ..text import fold, regex, terms
from .arithmetic import (
    Operand,
    Result,
    agrees,
    conversions,
    direction_of,
    of_all,
    of_bill,
    of_pair,
    of_series,
    operations,
)
from .echoes import Echoes
from .findings import Finding, contradicted
from .reading.layout import Record
from .reading.ledger import Ledger
from .reading.sources import Fact, Source, words_of
from .reading.units import converted, measures
from .reading.values import Value, is_slip, number_key
from .subjects import Subject

_EXTRAS = r"\b(?:with|includ\w+|plus|after|less|minus|excl\w+|net)\b|[含加扣除]"
_MOST_AMOUNTS = 1500
_MOST_SEARCHES = 40  # figures of one answer whose operands are looked for beyond the answer itself
_NEAREST, _ROWS, _WIDEST = 6, 3, 8


class _Row(NamedTuple):
    amounts: list[Fact]
    label: set[str]


class Deriver:
    def __init__(self, ledger: Ledger, echoes: Echoes, task: str) -> None:
        self._ledger, self._echoes, self._task = ledger, echoes, fold(task[-600:])
        self._asked = [Operand(fact.value, None) for fact in Source(task[-2000:]).facts]
        self._searches = 0

    def derive(self, subject: Subject, stated: Sequence[Operand]) -> Finding | None:
        """`stated` are the answer's supported values around this one."""
        claimed = subject.value
        span, scales = (claimed.start, claimed.end), {1.0, *self._ledger.scales}
        for result in self._results(subject, stated):
            own_scales = scales | {operand.value.scale for operand in result.operands[:2]}
            slack = subject.leeway or (0.5 if result.operation == "conversion" and claimed.step == 1 else 0)
            is_rounded_off = (
                result.operation == "sum" and len(claimed.key) < 3 and round(result.number, 6) % 1
            )
            if is_rounded_off and not slack:
                continue  # too many sums are near any small whole number
            if agrees(claimed, result.number, own_scales if claimed.unit != "%" else set(), slack):
                place = next((operand.place for operand in result.operands if operand.place), None)
                if _has_wrong_direction(subject, result):
                    return contradicted(span, place, "direction", result.formula())
                return Finding(span, "derived", place, result.formula())
        return None

    def miscalculated(self, subject: Subject) -> Finding | None:
        """A total that is a slip of the pen away from a column's, or close to that of the rows it names."""
        claimed = subject.value
        asked = operations(f"{subject.words} {self._task}", claimed)
        if "sum" not in asked or len(claimed.key) < 4 or subject.leeway or self._searches > _MOST_SEARCHES:
            return None
        is_the_only_figure = sum(value.kind == "number" for value in subject.sentence.values) == 1
        is_plain = is_the_only_figure and not regex(_EXTRAS).search(f"{subject.sentence.folded} {self._task}")
        named = list(self._of_named_rows(subject, {"sum"})) if is_plain else []
        for result in (*named, *(total for total in self._totals if total.operation == "sum")):
            right = number_key(round(result.number, 6))
            is_close = result in named and abs(result.number - claimed.amount) < result.number / 20
            if is_close or (is_slip(claimed.key, right) and claimed.key[0] == right[0]):
                return contradicted(subject.span, result.operands[0].place, "sum", result.formula())
        return None

    def _results(self, subject: Subject, stated: Sequence[Operand]) -> Iterator[Result]:
        claimed, line = subject.value, subject.sentence.line
        text = subject.answer.folded
        heading = text[slice(*line.parent.span)][-200:] if line.parent else ""
        asked = operations(f"{subject.words} {heading}", claimed)
        # The question chooses the operation for the answer's first figures, not for all of a long one.
        if subject.sentence in subject.answer.sentences[:2]:
            asked |= operations(self._task, claimed)
        figures = [each for each in stated if each.value.kind == "number" and not each.value.is_year]
        for operand in figures if len(claimed.key) > 2 else ():
            if operand.fact is None and operand.value.key == claimed.key:  # it was derived above
                yield Result(operand.value.number, "same", (operand,), "{}")
        nearby = [_operand(fact) for fact in subject.facts if self._is_an_amount(fact)][:_WIDEST]
        for operand in (*figures[-3:], *nearby):
            yield from conversions(
                operand, operand.fact.unit if operand.fact else operand.value.unit, claimed.unit
            )
        if measures(claimed.unit) == "time":
            yield from self._spans_of_time(subject, stated)
        if len(subject.answer.values) < 6 and claimed.unit:
            for fact in self._with_units:
                yield from conversions(_operand(fact), fact.unit, claimed.unit)
        if not asked:
            return
        given = [each for each in self._asked if each.value.kind == "number" and not each.value.is_year][-3:]
        yield from of_series([*given, *figures[-_NEAREST:]], asked, claimed)
        if asked & {"sum", "product"} and claimed.unit != "%":
            counts = [each for each in (*figures, *self._asked) if _is_a_count(each.value)]
            counts += [Operand(value, None) for value in subject.sentence.values if _is_a_count(value)]
            alike = [each for each in figures if each.value.unit == claimed.unit][-_NEAREST:]
            counts = list({count.value.number: count for count in counts}.values())[-4:]
            yield from of_bill(alike, counts)
            yield from (result for item in nearby for result in of_bill([item], counts))
        self._searches += 1
        if self._searches > _MOST_SEARCHES:
            return
        yield from (total for total in self._totals if total.operation in asked)
        yield from self._of_named_rows(subject, asked)
        rows = self._rows_about(subject.terms | terms(self._task))
        for row in rows:
            yield from of_series(row, asked, claimed)
        for one, other in combinations(rows, 2):
            for first, second in ((a, b) for a in one for b in other if _column(a) == _column(b)):
                yield from of_pair(first, second, asked, claimed)

    def _of_named_rows(self, subject: Subject, asked: set[str]) -> Iterator[Result]:
        """Down a column, over the records that are named: "the overdue invoices", "from 2023 to 2024"."""
        for names in (subject.scopes[1].names, subject.scopes[-1].names):
            groups: dict[tuple[str, str], list[Operand]] = defaultdict(list)
            for name in sorted(names)[:_WIDEST]:
                records = self._ledger.named.get(name, [])
                for record in records if len(records) * len(subject.answer.values) < 2000 else ():
                    for fact in filter(self._is_an_amount, self._ledger.under.get(record, ())[:20]):
                        groups[name, fact.column].append(_operand(fact))
                        groups["", fact.column].append(_operand(fact))
            for group in groups.values():
                if len(group) == 2:
                    yield from of_pair(group[0], group[1], asked, subject.value)
                elif len(group) > 2:
                    yield from of_all(group, asked)

    def _spans_of_time(self, subject: Subject, stated: Sequence[Operand]) -> Iterator[Result]:
        moments = [*stated, *self._asked, *map(_operand, subject.facts)]
        for kind, unit in (("date", "day"), ("time", "min")):
            alike = [each for each in moments if each.value.kind == kind][:_NEAREST]
            alike = alike or [_operand(fact) for fact in self._moments if fact.value.kind == kind][:4]
            for first, second in combinations(alike, 2):
                apart = abs(_moment(first.value, second.value) - _moment(second.value, first.value))
                form = f"{first.value.key} .. {second.value.key}".replace("????-", "")
                for number in converted(apart, unit, subject.value.unit):
                    yield Result(number, "span", (first, second), form)
                if subject.value.unit == "day":
                    yield Result(apart + 1, "span", (first, second), f"{form} + 1")

    def _is_an_amount(self, fact: Fact) -> bool:
        value, source = fact.value, fact.source
        if value.kind != "number" or value.is_year or not value.digits or source.found_nothing:
            return False
        return (
            fact.cell.field != "id"
            and source.purpose not in ("write", "echo")
            and not self._echoes.launders(source)
        )

    @cached_property
    def _amounts(self) -> list[Fact]:
        """Those of the latest steps, each step whole."""
        amounts: list[Fact] = []
        for source in reversed(self._ledger.sources):
            if len(amounts) < _MOST_AMOUNTS:
                amounts[:0] = filter(self._is_an_amount, source.facts)
        return amounts

    @cached_property
    def _with_units(self) -> list[Fact]:
        return [fact for fact in self._amounts[-200:] if fact.unit][-_WIDEST:]

    @cached_property
    def _moments(self) -> list[Fact]:
        facts = (fact for source in self._ledger.sources[-3:] for fact in source.facts)
        return [fact for fact in facts if fact.value.kind in ("date", "time")]

    @cached_property
    def _totals(self) -> list[Result]:
        """The sum and the mean of each column, within one step and across a tool's steps, and of each row."""
        groups: dict[object, list[Fact]] = defaultdict(list)
        for fact in self._amounts:
            record = fact.cell.record
            groups[record.parent, fact.column].append(fact)
            groups[fact.source.tool, fact.column].append(fact)
            if fact.cell.field and not record.children:
                groups[record].append(fact)
        longest = sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)[:60]
        return [total for group in longest for total in of_all(list(map(_operand, group)), {"sum", "mean"})]

    @cached_property
    def _rows(self) -> list[_Row]:
        by_record: dict[Record, list[Fact]] = defaultdict(list)
        for fact in self._amounts:
            by_record[fact.cell.record].append(fact)
        return [
            _Row(facts[:_WIDEST], _label_of(record, facts[0].source)) for record, facts in by_record.items()
        ]

    def _rows_about(self, wanted: set[str]) -> list[list[Operand]]:
        """The records whose labels are most like the question, or all of a few. Any may be a total's part."""
        wanted = wanted | {"total"}
        rows = [row for row in self._rows if len(self._rows) <= _ROWS or not wanted.isdisjoint(row.label)]
        rows.sort(key=lambda row: len(wanted & row.label) ** 2 / (len(row.label) + 1), reverse=True)
        return [list(map(_operand, row.amounts)) for row in rows[:_ROWS]]


def _label_of(record: Record, source: Source) -> set[str]:
    """The words of a record, and its year if it starts with one. A row with no label is a total."""
    cells = record.cells[:_WIDEST]
    texts = [source.text[cell.start : cell.end] for cell in cells]
    fields = [] if record.is_row else [cell.field for cell in cells]
    words = {word for word in words_of(" ".join([record.key, *fields, *texts])) if not word.isdecimal()}
    years = {text for text in texts[:1] if regex(r"(?:19|20)\d\d").fullmatch(text)}
    return (words | years) or {"total"}


def _has_wrong_direction(subject: Subject, result: Result) -> bool:
    rises = direction_of(subject.words)
    dated = sorted((year, each.value.amount) for each in result.operands[:2] for year in _years(each))
    if result.operation != "difference" or rises is None or len(dated) != 2 or dated[0][0] == dated[1][0]:
        return False
    (_, earlier), (_, later) = dated
    return min(earlier, later) > 0 and (later > earlier) != rises


def _years(operand: Operand) -> list[str]:
    fact = operand.fact
    if not fact or not fact.cell.field:
        return []
    return regex(r"\b(?:19|20)\d\d\b").findall(" ".join([fact.cell.field, *fact.cell.record.names]))


def _moment(value: Value, other: Value) -> float:
    if value.kind == "time":
        return value.number
    year = next((key[:4] for key in (value.key, other.key) if key[0] != "?"), "2024")
    try:
        return date.fromisoformat(year + value.key[4:]).toordinal()
    except ValueError:
        return float("nan")


def _is_a_count(value: Value) -> bool:
    return (
        value.kind == "number"
        and value.step == 1
        and 1 < value.number < 32
        and measures(value.unit) in ("", "time")
    )


def _operand(fact: Fact) -> Operand:
    return Operand(fact.value, fact.place, fact)


def _column(operand: Operand) -> str:
    return operand.fact.column if operand.fact else ""
