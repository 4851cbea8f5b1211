"""A thread's facts, indexed by value and by the names of their records."""

import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import cast

from ....state.records import Step
from ...progress.actions import command_of, said
from ...text import HAN, leaves, regex, terms
from .layout import Cell, Record
from .sentences import sentence_spans
from .sources import CAPITALISED, Fact, Place, Source, lookup_keys, name_key, names_in, value_name, words_of
from .values import Value

# A step is read into facts if it is recent, or one of the last few to have a word or value of the answer.
_RECENT, _RECENT_BEFORE, _HOLDERS = 12, 4, 4
_MOST_PROBES = 600
_MOST_CALLS = 200  # of earlier turns, among which a receipt is looked for
_MOST_POSTINGS = 50
_NO_NAME = ("true", "false", "null", "none", "yes", "no")


class Ledger:
    def __init__(
        self,
        steps: Sequence[Step],
        turn: int,
        user_texts: Sequence[str],
        probes: Iterable[str],
        deadline: float | None,
    ) -> None:
        self.turn, self.steps, self._deadline = turn, steps, deadline
        earlier = sum(step["turn"] != turn for step in steps)
        probes = list(dict.fromkeys(probes))
        recent = min(len(steps) - earlier, _RECENT) + _RECENT_BEFORE
        kept = self._worth_reading([_all_text(step) for step in steps], probes[:_MOST_PROBES], recent)
        if len(probes) > _MOST_PROBES:
            kept.update(range(earlier, len(steps)))
        self.calls: list[Source] = []  # every step that may be a receipt
        self.sources: list[Source] = []  # those that are read
        for at, step in enumerate(steps):
            if at in kept or at >= earlier - _MOST_CALLS:
                sources = list(self._sources_of(step, ()))
                self.calls += sources
                self.sources += sources if at in kept else []
        said_by_user = sorted(self._worth_reading(user_texts, probes[:_MOST_PROBES], _RECENT_BEFORE))
        given = [user_texts[at] for at in said_by_user]
        given += [said(step["action"]) for step in steps if step.get("edited")]
        self.given = [Source(text) for text in dict.fromkeys(given)]
        self.by_key: dict[str, list[Fact]] = defaultdict(list)
        self.under: dict[Record, list[Fact]] = defaultdict(list)  # the facts of a record and of its parts
        self.named: dict[str, list[Record]] = defaultdict(list)
        self.fields: dict[str, list[Fact]] = defaultdict(list)
        for source in (*self.given, *self.sources):
            self.keep_time()
            self._index(source)

    def keep_time(self) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise TimeoutError

    def is_current(self, source: Source) -> bool:
        return bool(source.path) and source.path[0]["turn"] == self.turn

    def between(self, low: float, high: float) -> list[Fact]:
        """Facts whose size, with their scale or without, is in the range."""
        sizes, facts = self._by_size
        return facts[bisect_left(sizes, low) : bisect_right(sizes, high)][:_MOST_POSTINGS]

    def slips_of(self, written: str) -> list[Fact]:
        """Facts that may be written the same but for one character, or for the order of their characters."""
        return [fact for blurred in _blurred(written) for fact in self._by_blur.get(blurred, ())[-12:]]

    def ending_in(self, digits: str) -> list[Fact]:
        return self._by_ending.get(digits, [])[-_MOST_POSTINGS:]

    def sent(self, value: Value) -> list[Source]:
        """The calls that had it as an argument. A figure inside a longer text is not one."""
        return self._arguments.get(value.key, [])

    @cached_property
    def _arguments(self) -> dict[str, list[Source]]:
        calls = defaultdict(list)
        for source in self.sources:
            if source.purpose in ("echo", "calculate"):
                continue
            arguments = leaves(source.path[-1]["action"]["args"])
            whole = {value for name, value in arguments if not regex("content|text|body").search(name)}
            for fact in source.args.facts:
                is_sent = fact.value.kind != "number" or (fact.text in whole and source.purpose != "read")
                is_a_condition = source.purpose == "read" and (fact.value.is_year or fact.cell.field)
                if fact.value.kind == "id" or (source.ok and (is_sent or is_a_condition)):
                    for key in lookup_keys(fact.value):
                        calls[key].append(source)
        return calls

    @cached_property
    def _by_ending(self) -> dict[str, list[Fact]]:
        endings = defaultdict(list)
        for fact in (fact for source in (*self.given, *self.sources) for fact in source.facts):
            endings[fact.value.key[-4:]].append(fact)
        return endings

    @cached_property
    def parameters(self) -> set[str]:
        """The small numbers in the commands that the model ran."""
        commands = [source for source in self.sources if command_of(source.path[-1]["action"])]
        return {key for source in commands for key in source.args.keys if len(key) < 3}

    @cached_property
    def years(self) -> set[str]:
        return {key for key in self.by_key if len(key) == 4 and "1900" < key < "2100"}

    @cached_property
    def key_lengths(self) -> Counter[int]:
        return Counter(map(len, self.by_key))

    @cached_property
    def observed_terms(self) -> set[str]:
        return set().union(*(source.terms for source in self.sources))

    @cached_property
    def given_terms(self) -> set[str]:
        return set().union(*(source.terms for source in self.given))

    @cached_property
    def own_terms(self) -> set[str]:
        """The words of the calls themselves."""
        return set().union(*(source.args.terms | words_of(source.tool) for source in self.sources))

    @cached_property
    def scales(self) -> set[float]:
        return set().union(*(source.scales for source in (*self.sources, *self.given)))

    def passages(self, wanted: set[str]) -> list[Place]:
        """The sentences and lines that share the most terms with `wanted`, best first."""
        shared = Counter(
            place for term in sorted(wanted) for place in self._postings.get(term, ())[-_MOST_POSTINGS:]
        )
        return [place for place, _ in shared.most_common(5)]

    def phrase(self, text: str, sources: Sequence[Source]) -> Iterator[Place]:
        """Where the words stand in a row, whatever the spacing and punctuation between them."""
        key, wanted = name_key(text), terms(text)
        for source in reversed(sources):
            if key and wanted <= source.terms:
                yield from source.find(key)

    @cached_property
    def _postings(self) -> dict[str, list[Place]]:
        postings = defaultdict(list)
        for source in self.sources:
            self.keep_time()
            for start, end in sentence_spans(source.text, 0, len(source.text)):
                for term in terms(source.text[start:end]):
                    postings[term].append(Place(source, start, end))
        return postings

    @cached_property
    def _by_size(self) -> tuple[list[float], list[Fact]]:
        numbers = [fact for source in (*self.sources, *self.given) for fact in source.facts]
        sized = [(abs(fact.value.number), fact) for fact in numbers if fact.value.kind == "number"]
        sized += [(abs(fact.value.amount), fact) for fact in numbers if fact.value.scale != 1]
        sized.sort(key=lambda pair: pair[0])
        return [size for size, _ in sized], [fact for _, fact in sized]

    @cached_property
    def _by_blur(self) -> dict[str, list[Fact]]:
        index = defaultdict(list)
        for source in self.sources:
            self.keep_time()
            for fact in source.facts:
                for blurred in _blurred(fact.value.key):
                    index[blurred].append(fact)
        return index

    def _worth_reading(self, texts: Sequence[str], probes: Sequence[str], recent: int) -> set[int]:
        kept = set(range(max(0, len(texts) - recent), len(texts)))
        unread = {at: texts[at].lower() for at in reversed(range(len(texts) - recent))}
        for probe in probes:
            self.keep_time()
            for at in list(islice((at for at, text in unread.items() if probe in text), _HOLDERS)):
                kept.add(at)
                del unread[at]
        return kept

    def _sources_of(self, step: Step, above: tuple[Step, ...]) -> Iterator[Source]:
        if step["action"]["tool"] == "recall":
            step = self._recalled(step)
        if "sub" not in step:
            yield Source(step["observation"], step, above)
            return
        # A sub-agent's word is not evidence. What its own tools returned is.
        below = step["sub"].get("steps") or [
            cast(Step, {**_without_sub(step), "n": item["step"], "observation": item["quote"]})
            for item in step["sub"].get("report", {}).get("evidence", ())
        ]
        for child in below:
            yield from self._sources_of(child, (*above, step))

    def _recalled(self, step: Step) -> Step:
        """What `recall` repeats has the standing of the step that it came from."""
        args = step["action"]["args"]
        wanted = str(args.get("turn") or step["turn"]), str(args.get("step"))
        for origin in reversed(self.steps):
            if wanted == (str(origin["turn"]), str(origin["n"])):
                recalled: Step = origin.copy()
                recalled.update({"turn": step["turn"], "n": step["n"], "observation": step["observation"]})
                return recalled
        return step

    def _index(self, source: Source) -> None:
        for fact in source.facts:
            for key in lookup_keys(fact.value):
                self.by_key[key].append(fact)
        if not source.step:
            return
        fields = {field: names_in(field) for field in {cell.field for cell in source.layout.cells}}
        for fact in source.facts:
            record: Record | None = fact.cell.record
            if fact.value.kind == "date" and fact.cell.field:
                fact.cell.record.names.add(value_name(fact.value))
            elif fact.value.kind == "id" or fact.value.is_year:
                fact.cell.record.names.add(name_key(fact.value.key))
            for name in fields.get(fact.cell.field, ()):
                self.fields[name].append(fact)
            while record:
                self.under[record].append(fact)
                record = record.parent
        records = [source.layout.root]
        for record in records:
            records += record.children
            record.names.update(names_in(record.key) if record.key else ())
            for cell in record.cells:
                record.names.update(_names_given_by(cell, source))
            for name in record.names:
                self.named[name].append(record)


def _names_given_by(cell: Cell, source: Source) -> list[str]:
    text = source.text[cell.start : cell.end]
    if not regex(r"[^\W\d]").search(text):
        is_an_id = cell is cell.record.cells[0] or regex(r"(?i)(?:\b|_)id_?$").search(cell.field)
        return [text] if is_an_id and text.isdecimal() and len(text) > 2 else []
    names = [] if text.lower() in _NO_NAME else names_in(text)
    if not cell.field:
        names += [name for run in regex(CAPITALISED).findall(text) for name in names_in(run)]
        names += map(name_key, regex(rf"^([{HAN}]{{2,8}}?)[有是为达约]*\d").findall(text))
    return names


def _without_sub(step: Step) -> dict[str, object]:
    return {key: value for key, value in step.items() if key != "sub"}


def _blurred(key: str) -> tuple[str, ...]:
    """Two keys that differ in one place share a half. Two in another order share their characters."""
    half = len(key) // 2
    return f"{len(key)}<{key[:half]}", f"{len(key)}>{key[half:]}", "".join(sorted(key))


def _all_text(step: Step) -> str:
    below = (_all_text(child) for child in step.get("sub", {}).get("steps", ()))
    return " ".join([step["observation"], str(step["action"]["args"]), *below])
