"""Searches a thread's steps for what backs a claim."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ...state.records import Evidence, Step
from ..text import fold, has_han, regex, terms, word_set
from .claims import Claim, claims_in
from .counts import claimed_count, counts_of
from .matching import QUOTE_CHARS, Span, Text, locate
from .sources import Source

_CANDIDATES = 12  # occurrences among which the most telling quote is chosen
_COUNTED_SOURCES = 30
_ANY_ITEM = "file folder line row item entry record result match 文件 记录 结果 条 项 行"
_ABOUT_NOW = r"\b(?:today|now|current(?:ly)?|as of|this (?:year|month))\b|今[天日年]|本月|现在|当前|目前|截至"
# Calendar, metric and imperial factors, which nobody looks up.
_CONSTANTS = word_set("""24 30 31 32 52 60 90 180 360 365 365.25 366 1024 1440 3600 86400 1048576
    1073741824 0.5 0.25
    1.8 273.15 2.54 0.3048 1.6 1.609 1.60934 1.609344 0.621 0.621371 2.2 2.205 2.20462 0.4536 9.8 9.81""")


@dataclass(frozen=True)
class Hit:
    source: Source
    quote: str
    via: tuple[int, ...] = ()


class Ledger:
    def __init__(
        self, steps: Sequence[Step], turn: int, user_texts: Sequence[str], assumed: str = "", today: str = ""
    ) -> None:
        self.turn = turn
        self.sources: list[Source] = []
        for step in steps:
            self.sources.append(Source(step, self.sources))
        self.current = [source for source in self.sources if source.step["turn"] == turn]
        self.user = Text("\n".join(user_texts))
        self._assumed, self._today = Text(assumed), Text(today)
        self.question = "\n".join(fold(text) for text in user_texts if len(text) < 500)
        self._below: dict[Source, Ledger] = {}
        self._invented: dict[Source, list[str]] = {}

    @cached_property
    def holds_chinese(self) -> bool:
        return any(has_han(source.text.raw) or "\\u" in source.text.raw for source in self.sources)

    def numbered(self, n: int) -> Source | None:
        """The step that a citation means: this turn's, or else the latest earlier one."""
        return next((source for source in reversed(self.sources) if source.step["n"] == n), None)

    def user_said(self, claim: Claim) -> bool:
        return any(locate(claim, self.user, exactly=True)) or any(locate(claim, self.user))

    def is_today(self, claim: Claim) -> bool:
        """The model was told the date, which backs "today is..." and not "it was founded in..."."""
        return bool(regex(_ABOUT_NOW).search(fold(claim.sentence))) and any(locate(claim, self._today))

    def find(self, claim: Claim, among: Sequence[Source] | None = None) -> Hit | None:
        """The best occurrence: exact before rounded, and in the line most like the claim's sentence."""
        sources = (self.sources if among is None else among)[::-1]
        for exactly in (True, False):
            hits = (hit for source in sources for hit in self._hits(claim, source, exactly))
            if candidates := list(islice(hits, _CANDIDATES)):
                context = terms(claim.sentence)
                return max(
                    candidates, key=lambda hit: (hit.source.step["ok"], len(context & terms(hit.quote)))
                )
        return (
            self._counted(claim, sources) or self._composed(claim, sources) or _numbered_line(claim, sources)
        )

    def evidence(self, claim: str, hit: Hit) -> Evidence:
        step = hit.source.step
        found: Evidence = {"claim": claim, "step": step["n"], "quote": hit.quote}
        if step["turn"] != self.turn:
            found["turn"] = step["turn"]
        if hit.via:
            found["via"] = list(hit.via)
        return found

    def invented_operands(self, source: Source) -> list[str]:
        """The numbers fed to a calculator that neither the user nor an earlier observation gave."""
        if source.purpose != "calculate":
            return []
        if source not in self._invented:
            # Earlier calculations first, so that a long chain of them does not recurse.
            for other in (*source.earlier, source):
                if other not in self._invented:
                    operands = _operands(other) if other.purpose == "calculate" else []
                    self._invented[other] = [
                        claim.text for claim in operands if not self._is_given(claim, other)
                    ]
        return self._invented[source]

    def launders(self, source: Source) -> bool:
        """Arithmetic on invented numbers, in a run that had looked at data."""
        if not self.invented_operands(source):
            return False
        return any(other.purpose != "calculate" for other in source.earlier)

    def _is_given(self, operand: Claim, source: Source) -> bool:
        text = operand.text.replace(",", "")
        if text in _CONSTANTS or regex(r"(?:\d|1[012]|10+|0\.0*1)(?:\.0)?$|3\.14").match(text):
            return True
        spellings = [operand]
        if regex(r"[01]?\.\d+$").match(text):  # 1.08 and 0.92 both come from 8%
            rates = {round(abs(float(text) - base) * 100, 6) for base in (0, 1)}
            spellings += [claim for rate in rates for claim in claims_in(f"{rate:g}%")]
        return any(
            any(any(locate(claim, given)) for given in (self.user, self._assumed, self._today))
            or self.find(claim, source.earlier)
            for claim in spellings
        )

    def _hits(self, claim: Claim, source: Source, exactly: bool) -> Iterator[Hit]:
        spans = locate(claim, source.text, exactly=exactly)
        if "sub" in source.step or (
            source.step["action"]["tool"] == "recall" and "sub" in source.origin.step
        ):
            if span := next(spans, None):
                yield from self._delegated(claim, source, span)
            return
        for span in islice(spans, _CANDIDATES * 4):
            # The larger of the user's two numbers is a result, though it was an argument too.
            is_result = claim.quantity and source.computes and source.step["ok"] and self.user_said(claim)
            if (is_result or not source.echoes(claim, span)) and not self.launders(source.origin):
                yield Hit(source, source.text.quote(span))

    def _delegated(self, claim: Claim, source: Source, span: Span) -> Iterator[Hit]:
        """A sub-agent's word is not evidence. What its own tools returned is."""
        sub = source.origin.step["sub"]
        if steps := sub.get("steps"):
            if source not in self._below:
                self._below[source] = Ledger(steps, steps[-1]["turn"], [self.user.raw], today=self._today.raw)
            if hit := self._below[source].find(claim):
                quote = hit.quote if hit.quote in source.text.raw else source.text.quote(span)
                yield Hit(source, quote, (hit.source.step["n"], *hit.via))
                return
        for item in sub.get("report", {}).get("evidence", []):
            quoted = not steps and any(locate(claim, Text(item["quote"])))
            counted = claim.quantity and item["claim"] == claim.text
            if (quoted or counted) and item["quote"] in source.text.raw:
                yield Hit(source, item["quote"], (item["step"], *item.get("via", ())))

    def _counted(self, claim: Claim, sources: Sequence[Source]) -> Hit | None:
        count = claimed_count(claim, self.question)
        if count is None:
            return None
        for source in sources[:_COUNTED_SOURCES]:
            if (
                not source.step["ok"]
                or "sub" in source.step
                or source.purpose in ("write", "echo", "calculate")
            ):
                continue
            counts = {0} if source.found_nothing else counts_of(source.text.raw, claim, self.question)
            if count in counts and (count != 1 or self._lists_such_things(source, claim)):
                return Hit(source, opening(source))
        return None

    def _lists_such_things(self, source: Source, claim: Claim) -> bool:
        """Any reply is one line, so "1 error" needs some sign that the line is an error."""
        if regex(r"[^\d,]*(?:^|[:=] ?)\d+\W*").fullmatch(source.text.folded[:200]):
            return False  # it gives a number of its own
        counted = terms(regex(r"[^,.;:，。；]*").findall(claim.after)[0])
        topic = f"{self.question} {source.step['action']['tool']} {source.args.raw} {source.text.raw[:500]}"
        return not counted or bool(counted & terms(f"{topic} {_ANY_ITEM}"))

    def _composed(self, claim: Claim, sources: Sequence[Source]) -> Hit | None:
        """src/a.py, from a listing of src that shows a.py; "Alice of Acme", from its two names."""
        if claim.kind == "path" and "/" in claim.text.strip("/") and "://" not in claim.text:
            folder, _, name = claim.text.rstrip("/").rpartition("/")
            listings = [source for source in sources if source.was_given(Claim("path", folder))]
            return self.find(Claim("path", name), listings)
        if (
            claim.kind == "name"
            and len(parts := regex(r" (?:of(?: the)?|&|[A-Z]{2,}) ").split(claim.text, 1)) > 1
        ):
            hits = [self.find(Claim("name", part), sources[::-1]) for part in parts]
            return hits[0] if all(hits) else None
        return None


def opening(source: Source) -> str:
    """The start of an observation, for a claim that rests on the whole of it."""
    text = source.text.raw.strip()
    if len(text) <= QUOTE_CHARS:
        return text
    head = text[: QUOTE_CHARS + 1]
    return (head.rpartition("\n")[0] or head.rpartition(" ")[0] or head[:-1]).strip()


def _numbered_line(claim: Claim, sources: Sequence[Source]) -> Hit | None:
    """Line 3 of a file that was read, unless the sentence is evidently about another line."""
    in_chinese = claim.before.rstrip().endswith("第") and claim.after.lstrip().startswith("行")
    if not claim.quantity or not (in_chinese or regex(r"\bline $").search(claim.before)):
        return None
    wanted = terms(claim.sentence)
    for source in (source for source in sources[:_COUNTED_SOURCES] if source.is_data):
        offset = source.step["action"]["args"].get("offset")
        at = int(claim.quantity.number.value) - (offset if isinstance(offset, int) and offset > 0 else 1)
        lines = source.text.raw.split("\n")
        if 0 <= at < len(lines) and lines[at].strip() and not source.text.gutter:
            shared = [len(wanted & terms(line)) for line in lines]
            if shared[at] == max(shared):
                return Hit(source, lines[at].strip()[:QUOTE_CHARS])
    return None


def _operands(source: Source) -> list[Claim]:
    numbers = regex(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?![\d,])|\d+)(?:\.\d+)?").findall(source.args.folded)
    return [claim for number in dict.fromkeys(numbers) for claim in claims_in(f"minus {number} items")]
