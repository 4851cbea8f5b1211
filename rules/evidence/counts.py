"""Figures that count or number the things of an observation: "three files", "line 12"."""

from collections import Counter
from functools import cached_property

from ..text import fold, regex, stem, terms
from .findings import Finding
from .reading.ledger import Ledger
from .reading.sources import Place, Source, words_of
from .subjects import Subject

_COUNTED = (
    r" (?:out )?of (?:the )?\d|\**[ -](?!(?:and|or|to|in|is|of|for|on|at)\b)[a-z]"
    r"| ?[个条项行张件位名家种份篇次笔]"
)
_HOW_MANY = r"how many|number of|\bcount|多少|几"
_KINDS = {"python": "py", "markdown": "md", "text": "txt"}
_LATEST = 12


class Counts:
    def __init__(self, ledger: Ledger, task: str) -> None:
        self._ledger, self._task = ledger, fold(task[-600:])

    def is_asked_for(self, subject: Subject) -> bool:
        answer = subject.answer
        return len(answer.values) == 1 == len(answer.sentences) and len(subject.sentence.terms) < 5

    def counted(self, subject: Subject) -> Finding | None:
        value, text = subject.value, subject.answer.folded
        if value.step != 1 or value.scale != 1 or value.unit or value.number < 0:
            return None
        span, count = (value.start, value.end), int(value.number)
        if regex(r"(?:\bline |第 ?)$").search(text[max(0, value.start - 6) : value.start]):
            place = self._line(count, subject.terms)
            return Finding(span, "derived", place, f"line {count}") if place else None
        is_a_count = regex(_COUNTED).match(text, value.end) or regex(_HOW_MANY).search(subject.words)
        if not (is_a_count or (self.is_asked_for(subject) and regex(_HOW_MANY).search(self._task))):
            return None
        wanted = {"", *subject.terms, *(_KINDS[word] for word in _KINDS.keys() & subject.terms)}
        if self.is_asked_for(subject):
            wanted |= terms(self._task)
        if count == 1:  # any reply is one line
            wanted = (
                wanted - {""} if subject.terms - {"lin", "row", "fil", "result", "item", "match"} else wanted
            )
        for source, tallies in self._tallies:
            for term in sorted(wanted):
                if count in tallies.get(term, ()):
                    return Finding(span, "derived", source.opening(), f"count = {count}")
        listed = len(subject.sentence.line.children)
        calls = Counter(source.tool for source in self._ledger.sources if self._ledger.is_current(source))
        if count > 1 and count in (listed, *calls.values()):
            return Finding(span, "derived", None, f"count = {count}", supports=False)
        return None

    @cached_property
    def _data(self) -> list[Source]:
        own = ("write", "echo", "calculate")
        return [
            source
            for source in self._ledger.sources[::-1][:_LATEST]
            if source.ok and source.purpose not in own
        ]

    @cached_property
    def _tallies(self) -> list[tuple[Source, dict[str, set[int]]]]:
        return [(source, _tally(source)) for source in self._data]

    def _line(self, number: int, wanted: set[str]) -> Place | None:
        """That line of a file, unless the sentence is evidently about another."""
        for source in self._data[:3]:
            lines = list(regex(r"(?m)^.*$").finditer(source.text))
            offset = source.step["action"]["args"].get("offset") if source.step else None
            at = number - (offset if isinstance(offset, int) and offset > 0 else 1)
            if 0 <= at < len(lines) and (wanted & terms(lines[at][0]) or not wanted & source.terms):
                return Place(source, *lines[at].span())
        return None


def _tally(source: Source) -> dict[str, set[int]]:
    """How many items each list has, under "", and how many of them have each word."""
    if source.found_nothing:
        return {"": {0}}
    lines = source.text.strip().split("\n")
    filled = [line for line in lines if line.strip()]
    tallies: dict[str, set[int]] = {"": {len(lines), len(filled)}}
    lists = [[terms(line) | {"folder" if line.endswith("/") else stem("file")} for line in filled]]
    if len(filled) == 1 and len(filled[0]) < 2000:
        tallies[""].add(len(regex("[,，、;]").split(filled[0])))
    records = [source.layout.root]
    for record in records:
        records += record.children
        for key in {child.key for child in record.children}:
            items = [child for child in record.children if child.key == key]
            if len(items) > 1:
                texts = (
                    " ".join(source.text[cell.start : cell.end] for cell in item.cells) for item in items
                )
                lists.append([terms(text) | words_of(key) for text in texts])
                tallies[""].add(len(items))
    for items_terms in lists:
        for term, count in Counter(term for item in items_terms for term in item).items():
            tallies.setdefault(term, set()).add(count)
    return tallies
