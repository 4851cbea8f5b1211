"""Reads an answer as Markdown: its sentences, what each one is under, and the values in them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ...text import plain, regex, terms
from .sentences import Span, blank, sentence_spans, stripped
from .values import Value, day_comes_first, read_values, with_whole_durations

Role = Literal["prose", "heading", "cell"]

_FENCE = r"(?ms)^[ \t]*(```|~~~)[^\n`]*\n(.*?)(?:^[ \t]*\1|\Z)"
_MARKER = (
    r"[ \t>]*(?:(?P<heading>#{1,6}) +|(?P<bullet>[-*•+] +))?(?P<number>[*_]{0,2}\d{1,4}[.)](?= "
    r"|\*)|\d{1,3}、|[一二三四五六七八九十]{1,3}、)?"
)
# Numbers that only count the answer's own parts, or the passages that it was given.
_NUMBERING = r"""(?ix) \b(?:option|step|part|case|scenario|approach|method|phase|passage|source|document|point
        |alternative|solution|tip|example|itinerary|leg|segment|passenger|review(?:er)?)s?
        \ \#?\d{1,2}(?:(?:,|,?\ and|\ &|\ or)\ \d\b){0,5}(?![\d%]|[.,:/-]\d)
    | (?<=[#*]\ |\*\*)[a-z]+\ \d(?=:) | (?:\bout\ of\ |(?<=\.\d)/|(?<=\b\d)/)(?:5|10)(?:\.0)?(?![\d/]|[.,]\d
        |\ ?=)
    | \b(?:top|day|flight)\ \d\b(?![.,]\d) | (?<![\w)$])\(\d\)(?=\ ?[^\W\d]) | \[\^?\d{1,2}\](?!\()
    | (?:\(|\b(?:in|under|within|than|count:|summary(?:[,:]|\ of))\ )(?:[a-z]+\ |~)?\d+\ words\b
    | (?:方案|选项|步骤)\ ?\d{1,2} | \d\ufe0f?\u20e3 | 第[一二三四五六七八九十]+
        | 第\ ?\d\d?(?=\ ?[个条项种]) | \\[a-z]+(?=\{)"""
_ADVICE = r"""(?x) \b(?:for\ (?:example|instance)|e\.g|suppose|i(?:'d|\ would)?\ (?:suggest|recommend|advise)
        |consider|you\ (?:can|could|should|may|might)|typically|usually|generally|in\ general)\b
    | (?:^\W*|\bso\ |\bplease\ )(?:try|use|run|wear|bring|allow|aim|keep|make\ sure|note|remember)\b
    | 例如 | 比如 | 建议 | 可以考虑 | 通常 | 一般"""
_CLAUSE_BREAK = r"[,;] |[，；、]| (?=(?:and|but|while|whereas|vs|versus|or|compared)\b)"
_SIBLINGS = 8


@dataclass(eq=False)
class Line:
    span: Span
    rank: int  # it is under the latest line of a lower rank
    parent: "Line | None"
    siblings: list["Line"]
    position: int  # among its siblings
    label: str  # what stands before its colon
    block: int  # lines with no blank line between them share it
    children: list["Line"] = field(default_factory=list)

    @property
    def is_item(self) -> bool:
        return self.rank > 10

    def neighbours(self) -> list["Line"]:
        """The other lines about the same thing: those around it, until a label comes again."""
        found, labels = [], {self.label}
        before = self.siblings[max(0, self.position - _SIBLINGS) : self.position][::-1]
        for side in (before, self.siblings[self.position + 1 : self.position + _SIBLINGS]):
            for other in side:
                if other.block != self.block or other.children or (other.label and other.label in labels):
                    break
                found.append(other)
                labels.add(other.label)
        return found


@dataclass(eq=False)
class Sentence:
    span: Span
    text: str
    role: Role
    line: Line
    labels: list[Span]  # of a table's cell: its row and column
    values: list[Value] = field(default_factory=list)

    @cached_property
    def folded(self) -> str:
        return self.text.lower()

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.text)

    @cached_property
    def advice_from(self) -> int | None:
        found = regex(_ADVICE).search(self.folded)
        return self.span[0] + found.start() if found else None

    def advises_at(self, position: int) -> bool:
        return self.advice_from is not None and self.advice_from <= position

    @cached_property
    def clauses(self) -> list[Span]:
        start, end = self.span
        cuts = [start + found.end() for found in regex(_CLAUSE_BREAK).finditer(self.folded)]
        cuts = [cut for cut in cuts if not any(value.start < cut < value.end for value in self.values)]
        return list(zip([start, *cuts], [*cuts, end], strict=True))

    def part_with(self, value: Value) -> Span:
        """Its clause, with those around it that have no such value of their own."""
        if len(self.clauses) == 1:
            return self.span
        alike = [
            other.start for other in self.values if (other.kind, other.is_year) == (value.kind, value.is_year)
        ]
        start = self.span[0]
        for _, end in self.clauses:
            if end > value.start:
                return start, end if alike and alike[-1] >= end else self.span[1]
            if any(start <= position < end for position in alike):
                start = end
        return self.span


class Answer:
    def __init__(self, body: str) -> None:
        self.whole = text = plain(body)
        fences = list(regex(_FENCE).finditer(text))
        self.code = [stripped(text, fence.span(2), " \n") for fence in fences if fence[2].strip()]
        prose = blank(text, [fence.span() for fence in fences])
        if len(fences) == 1 and not prose.strip() and regex(r"\s*[\[{\d]").match(fences[0][2]):
            # Data in a fence, with nothing beside it, is the answer.
            prose, self.code = " " * fences[0].start(2) + fences[0][2], []
        self.text = regex(_NUMBERING).sub(lambda found: regex(r"[^A-Za-z]").sub(" ", found[0]), prose)
        self.text = regex(r"\[REDACTED[\w:]{0,80}\]").sub(lambda found: " " * len(found[0]), self.text)
        self.folded = self.text.lower()
        self.sentences: list[Sentence] = []
        self._read_lines()
        day_first = day_comes_first(self.folded)
        for sentence in self.sentences:
            values = read_values(self.text, self.folded, *sentence.span, day_first)
            sentence.values = with_whole_durations(list(values), self.folded)
        self.values = [value for sentence in self.sentences for value in sentence.values]

    def _read_lines(self) -> None:
        top: list[Line] = []
        open_lines: list[Line] = []
        headings: list[Span] = []
        block = last_end = 0
        for found in regex(r"(?m)^[^\n]*\S").finditer(self.text):
            marker = regex(_MARKER).match(self.text, *found.span())
            assert marker
            span = marker.end(), found.end()
            is_item = bool(marker["bullet"] or marker["number"])
            is_bold = bool(regex(r"\s*\*\*[^*]+\*\*:?").fullmatch(found[0])) and bool(
                self.text[found.end() :][:9].strip()
            )
            # Headings, then bold lines, then paragraphs, then items by their indentation.
            rank = 10 + 2 * (len(found[0]) - len(found[0].lstrip())) + is_item + bool(marker["bullet"])
            if marker["heading"] or is_bold:
                rank = len(marker["heading"] or "#######")
            is_heading = rank < 10
            if rank == 10 and found[0].rstrip("* ").endswith(":") and len(found[0]) < 50:
                rank = 8
            elif rank == 10 and open_lines and self.text.count("\n", last_end, found.start()) > 1:
                # A new paragraph is no longer under the title of the last.
                open_lines = [
                    line for line in open_lines if line.rank < 7 or (line.rank < 10 and not line.children)
                ]
            while open_lines and open_lines[-1].rank >= rank:
                open_lines.pop()
            parent = open_lines[-1] if open_lines else None
            siblings = parent.children if parent else top
            block += self.text.count("\n", last_end, found.start()) > 1
            last_end = found.end()
            label = regex(r"([^:\n]{1,50}):").match(self.folded, *span)
            line = Line(span, rank, parent, siblings, len(siblings), label[1] if label else "", block)
            siblings.append(line)
            open_lines.append(line)
            if found[0].lstrip().startswith("|"):
                headings = self._read_row(line, headings)
                continue
            headings = []
            for start, end in sentence_spans(self.text, *span):
                role: Role = "heading" if is_heading else "prose"
                self.sentences.append(Sentence((start, end), self.text[start:end], role, line, []))

    def _read_row(self, line: Line, headings: list[Span]) -> list[Span]:
        cells = [
            found.span() for found in regex(r"(?<=\|)[^|]{0,600}(?=\||$)").finditer(self.text, *line.span)
        ]
        for column, cell in enumerate(cells):
            start, end = stripped(self.text, cell, " *")
            text, heading = self.text[start:end], headings[column : column + 1]
            is_numbering = heading and regex(r"(?i)\W*(?:#|no|rank|序号|排名)\W*").fullmatch(
                self.text, *heading[0]
            )
            if regex(r"\w").search(text) and not is_numbering:
                role: Role = "cell" if headings else "heading"
                self.sentences.append(Sentence((start, end), text, role, line, [cells[0], *heading]))
        return headings or cells
