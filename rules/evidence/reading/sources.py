"""One text that may back a claim, read once into facts."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ....state.records import Step
from ...progress.actions import Purpose, purpose, said
from ...progress.failures import reports_failure
from ...progress.misses import is_miss
from ...text import HAN, STOP_WORDS, fold, plain, regex, terms
from .layout import SHORT, Cell, Layout, Record
from .units import SCALES, UNIT_NAMES
from .values import Value, day_comes_first, number_key, read_values, with_whole_durations

TOKEN = rf"[{HAN}]|[^\W_{HAN}]+"
CAPITALISED = r"(?<![A-Za-z\d_'])[A-Z][A-Za-z]++(?: [A-Z][A-Za-z]++){0,5}(?![\d_@])"
NAME_TOKENS = 10
_ESCAPE = r"""\\+(?:u([0-9a-fA-F]{4})|([nrt"'])|\n *\\?)|\\+"""
# YAML folds a long sentence onto an indented line.
_FOLD = r"\n(?<=[^\n]{70}[\w,]\n) {2,12}(?=[a-zA-Z\d]++[ .,])"
_SCALE_HEADING = r"""(?x) \b(thousand|million|billion)s\b
        | (?<![\d.]\ )(?<!\d)\b(thousand|million|billion|bn)\b
    | (?<![\d多余几数十百千])(百万|千|万|亿)(?:美?元|人|吨|股|\)) | ['$£€\ (](000)s?\b | [$£€(]\ ?'?(m)\b"""
# Each heading has one of these, which are searched for many times faster.
_SCALE_CUES = ("thousand", "illion", "bn", r"000(?<=['$£€ (]000)", "[千万亿]", r"[$£€(] ?'?m")
_REFUSAL = r"\W*(?:unable to|could ?n[o']t|cannot|can't|failed to|无法|未能)"
_QUOTE_CHARS = 160


class Place(NamedTuple):
    source: "Source"
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


@dataclass(eq=False)
class Fact:
    value: Value
    cell: Cell
    source: "Source"
    column: str  # shared by the facts that say the same thing of different records
    lead: str  # the word before it in its cell

    @property
    def place(self) -> Place:
        return Place(self.source, self.value.start, self.value.end)

    @property
    def text(self) -> str:
        return self.source.text[self.value.start : self.value.end]

    @cached_property
    def names(self) -> set[str]:
        """What an answer may call its field, its record, and the records that that is in."""
        return set(names_in(self.cell.field)).union(*(record.names for record in self.cell.record.lineage()))

    @cached_property
    def wording(self) -> set[str]:
        """The terms of its field, and of the clause that it stands in."""
        text, value, clause = self.source.text, self.value, regex(r"[,;] |[，；、。\n]| and ")
        before = clause.split(text[max(self.cell.start, value.start - 40) : value.start])[-1]
        after = clause.split(text[value.end : min(self.cell.end, value.end + 40)])[0]
        return words_of(f"{self.cell.field} {before} {after}")

    @property
    def unit(self) -> str:
        """Its own, or else that of its field: `distance_km`, "Price (EUR)"."""
        if self.value.unit or self.value.kind != "number":
            return self.value.unit
        named = regex(r"[_( ]([a-z]{2,}?|[%$€£])s?\)?$").search(fold(self.cell.field))
        return (
            UNIT_NAMES.get(named[1], "") if named and named[1] not in ("min", "day", "night", "year") else ""
        )


class Source:
    """An observation, or with no `step` something that the user said."""

    def __init__(self, raw: str, step: Step | None = None, above: tuple[Step, ...] = ()) -> None:
        self.raw, self.step = raw, step
        self.path = (*above, step) if step else ()  # down through sub-agents
        self.tool = step["action"]["tool"] if step else ""
        self._shifts = [(0, 0)]  # from which place in `text` on it is how far behind `raw`

    @cached_property
    def text(self) -> str:
        return plain(self._unescaped(self.raw))

    @cached_property
    def folded(self) -> str:
        return self.text.lower()

    @cached_property
    def ok(self) -> bool:
        if not self.step or not self.step["ok"]:
            return not self.step
        # A tool may return its failure instead of raising it.
        says_so = len(self.raw) < 300 and (reports_failure(self.raw) or regex(_REFUSAL).match(self.folded))
        return not says_so or self.purpose == "read"

    @cached_property
    def purpose(self) -> Purpose:
        return purpose(self.step) if self.step else "read"

    @cached_property
    def args(self) -> "Source":
        return Source(said(self.step["action"]) if self.step else "")

    @cached_property
    def found_nothing(self) -> bool:
        return self.step is not None and (not self.ok or (self.purpose != "write" and is_miss(self.step)))

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.text) | words_of(
            " ".join(set(regex(r"\b[A-Za-z][a-z]++[A-Z]\w+").findall(self.text)))
        )

    @cached_property
    def scales(self) -> set[float]:
        """Those that a heading gives for bare figures: "(in thousands)"."""
        if not any(regex(cue).search(self.folded) for cue in _SCALE_CUES):
            return set()
        words = ("".join(groups) for groups in regex(_SCALE_HEADING).findall(self.folded))
        return {{**SCALES, "000": 1e3, "m": 1e6}[word] for word in words}

    @cached_property
    def keys(self) -> set[str]:
        return {fact.value.key for fact in self.facts}

    @cached_property
    def layout(self) -> Layout:
        layout = Layout(self.text)
        # What the call was about names all of its result, unless it was about several things.
        arguments = self.step["action"]["args"].values() if self.step else ()
        for argument in (str(each) for each in arguments if isinstance(each, str | int)):
            is_a_date = regex(r"\d{4}-\d\d-\d\d").match(argument)
            layout.root.names.update([argument[5:10]] if is_a_date else names_in(argument))
        return layout

    @cached_property
    def facts(self) -> list[Fact]:
        facts: list[Fact] = []
        day_first, position = day_comes_first(self.folded), 0
        between = Record()  # keys and headings hold values too
        for cell in [*self.layout.cells, Cell(len(self.text), len(self.text), "", between)]:
            if cell.start - position > 1 and not self.text[position : cell.start].isspace():
                facts += self._facts_of(Cell(position, cell.start, "", between), day_first)
            facts += self._facts_of(cell, day_first)
            position = cell.end
        return facts

    def opening(self) -> Place:
        """For a claim that rests on the whole observation: its first lines."""
        end = len(self.text)
        if end > _QUOTE_CHARS:
            end = max(self.text.rfind("\n", 0, _QUOTE_CHARS), 0) or _QUOTE_CHARS
        return Place(self, 0, end)

    def find(self, key: str) -> Iterator[Place]:
        """The first few places of a `name_key`."""
        joined, offsets, spans = self._tokens
        at = -1
        for _ in range(8):
            at = joined.find(f" {key} ", at + 1)
            if at < 0:
                return
            first = bisect_right(offsets, at) - 1
            yield Place(self, spans[first][0], spans[first + key.count(" ")][1])

    @cached_property
    def _tokens(self) -> tuple[str, list[int], list[tuple[int, int]]]:
        spans = [found.span() for found in regex(TOKEN).finditer(self.folded)]
        words = [self.folded[start:end] for start, end in spans]
        return f" {' '.join(words)} ", [0, *accumulate(len(word) + 1 for word in words)], spans

    def quote(self, start: int, end: int) -> tuple[str, int]:
        """The part of the observation around a place, and where it starts."""
        text, room = self.text, max(0, _QUOTE_CHARS - (end - start)) // 2
        left, right = max(0, start - 2 * room), min(len(text), end + 2 * room)
        left = text.rfind("\n", left, start) + 1 or left
        right = text.find("\n", end, right) if "\n" in text[end:right] else right
        is_long = right - left > _QUOTE_CHARS
        is_repeated = start < end and len(self._occurrences(text[start:end], left, right)) > 1
        if is_long:
            left, right = max(left, start - room), min(right, end + room)
        if is_long or is_repeated:
            breaks = regex(r"[,;] | and |[，；、]|\. |。" if is_repeated else r"[{}。]|\. ")
            left = max([left, *(found.end() for found in breaks.finditer(text, left, start))])
            right = min([right, *(found.start() for found in breaks.finditer(text, end, right))])
        left, right = self._raw_position(left), self._raw_position(right)
        quote = self.raw[left:right]
        return quote.strip(), right - len(quote.lstrip())

    def _occurrences(self, text: str, start: int, end: int) -> list[str]:
        return [word for word in regex(r"[\d.,]*\d|[A-Za-z]+").findall(self.text, start, end) if word == text]

    def _facts_of(self, cell: Cell, day_first: bool | None) -> Iterator[Fact]:
        values = list(read_values(self.text, self.folded, cell.start, cell.end, day_first))
        if len(values) > 1:
            values += [
                whole for whole in with_whole_durations(values, self.folded)[:50] if whole not in values[:99]
            ]
        for value in values:
            # Accounts write a loss in brackets.
            if cell.record.is_row and value.number > 0 and "(" in self.text[cell.start : value.start][-3:]:
                value.number = -value.number
            lead = self._word_before(value, cell) if value.start > cell.start else ""
            is_named = cell.field and not cell.field.startswith("#")
            yield Fact(
                value, cell, self, cell.field + lead if is_named else f"{self.tool} {cell.field}{lead}", lead
            )

    def _word_before(self, value: Value, cell: Cell) -> str:
        """In prose it stands for the field: "holds", in "Bob holds 12". The end of a range has "-"."""
        before = self.folded[max(cell.start, value.start - 30) : value.start]
        if regex(r"\d ?- ?$").search(before):
            return "-"
        return next(
            (word for word in reversed(regex("[a-z]+").findall(before)) if word not in STOP_WORDS), ""
        )

    def _unescaped(self, raw: str) -> str:
        """Text inside JSON strings, however deeply nested, as it reads."""
        if not regex("[\"']").search(raw):
            return raw

        def replace(found: re.Match[str]) -> str:
            char = found[0] if found[0].endswith("\\") and "\n" not in found[0] else ""
            if found[1]:
                char = " " if found[1].lower().startswith("d") else chr(int(found[1], 16))
            elif found[0][0] == "\n":
                char = " "
            elif found[2]:
                char = {"n": "\n", "r": " ", "t": "\t"}.get(found[2], found[2])
            shift = self._shifts[-1][1] + len(found[0]) - len(char)
            self._shifts.append((found.end() - shift, shift))
            return char

        return regex(f"{_ESCAPE}|{_FOLD}").sub(replace, raw)

    def _raw_position(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._shifts, position, key=lambda pair: pair[0]) - 1][1]


def words_of(label: str) -> set[str]:
    """The terms of a field's name, which may be in camel case."""
    return terms(regex(r"(?<=[a-z])(?=[A-Z])").sub(" ", label))


def name_key(text: str) -> str:
    return " ".join(regex(TOKEN).findall(fold(text)))


def names_in(label: str) -> list[str]:
    """What an answer may call the thing with this label: all of it, or a year in it."""
    if len(label) > SHORT or label.startswith("#"):
        return []
    whole = name_key(label)
    is_telling = len(whole) > 1 and whole not in STOP_WORDS and whole.count(" ") < NAME_TOKENS
    return [whole] * is_telling + regex(r"\b(?:19|20)\d\d\b(?![-/])").findall(label)


def value_name(value: Value) -> str:
    """A date names a record in whichever way it is written."""
    return value.key[5:] if value.kind == "date" else ""


def lookup_keys(value: Value) -> Iterator[str]:
    """The keys under which a fact is found: its own, and those of its parts."""
    yield value.key
    if value.kind == "date":
        year, month, day = value.key.split("-")
        yield from {f"????-{month}-{day}", f"{year}-{month}-??", year} - {value.key}
    elif value.kind == "id":
        numbers = regex(r"(?<![a-z\d.])\d{2,15}(?![a-z\d]|\.\d)|(?<=^[a-z]{2})\d{4}$").findall(value.key)
        yield from (number_key(int(number)) for number in numbers)
        yield from regex(r"^v?(\d+\.\d+)\.\d+$").findall(value.key)  # Python 3.11 for 3.11.7
