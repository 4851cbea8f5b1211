"""Which parts of an observation are the world's word, and which only the model's own come back."""

from functools import cached_property

from ..progress.actions import command_of
from ..text import regex, terms
from .reading.ledger import Ledger
from .reading.sources import Fact, Place, Source, lookup_keys, name_key
from .reading.values import Value, number_key

_REPEATS_THE_QUERY = r"""(?x) (?:(?:results?|matches|hits|search\w*|look\w*|info\w*)\ (?:for|of|on|about|up)
    | (?:query|"q"|input|echo|received|you\ \w+|搜索|查询|关键词|输入)\W{0,2}[:=]? | ^\$[ ]
        | 关于) [^\n:]{0,60}$"""
_PRINTS = r"(?s)\b(?:echo|printf)\b([^|;&\n]*)|\bprint\(([^()\n]*)\)|\bselect\b(.*?)(?:\bfrom\b|$)"
# Calendar, metric and imperial factors, which nobody looks up.
_FACTORS = (
    r"(?:\d|1[012]|10+|0\.0*1|24|3[012]|52|[69]0|180|36[056]|365\.25|1024|1440|3600|86400|1048576|1073741824"
    r"|0\.2?5|1\.8|273\.15|2\.54|0\.3048|1\.6(?:09\d*)?|0\.621\d*|2\.2(?:0\d*)?|0\.453\d*|9\.81?|3\.14\d*)"
)


def is_constant(value: Value) -> bool:
    return bool(regex(_FACTORS).fullmatch(value.key))


class Echoes:
    def __init__(self, ledger: Ledger, assumed: str) -> None:
        self._ledger, self._assumed = (
            ledger,
            {key for fact in Source(assumed).facts for key in lookup_keys(fact.value)},
        )
        self._order = {source: at for at, source in enumerate(ledger.sources)}
        self.invented: dict[Source, list[str]] = {}  # for each calculation, the operands that nobody gave
        for source in ledger.sources:
            if source.purpose == "calculate":
                operands = (fact for fact in source.args.facts if fact.value.digits)
                self.invented[source] = [
                    fact.value.digits for fact in operands if not self._has_a_source(fact, source)
                ]

    def is_echo(self, place: Place, key: str = "") -> bool:
        """`key` is that of the value at this place, if it is one."""
        source = place.source
        if not source.step:
            return False
        if self.launders(source):
            return True
        line_start = max(
            source.folded.rfind("\n", max(0, place.start - 200), place.start) + 1, place.start - 200
        )
        before = source.folded[line_start : place.start]
        line = before + source.folded[place.start : place.end + 200].partition("\n")[0]
        words = name_key(source.text[place.start : place.end])
        was_sent = key in source.args.keys if key else any(source.args.find(words))
        if was_sent and not _is_retrieved(source, words, before, line):
            return True
        content = regex(r"^(?:\S+:\d+[:-]|\s*\d+\t)").sub("", line).strip()
        return self._written.get(content, len(self._order)) < self._order[source]

    def is_chosen(self, fact: Fact) -> bool:
        """The larger of the user's two numbers is a result, though it was an argument too."""
        source = fact.source
        is_a_result = (
            self.invented.get(source) == [] and len(source.args.facts) > 1 and len(source.facts) == 1
        )
        return is_a_result and any(fact.value.key in given.keys for given in self._ledger.given)

    def is_assumed(self, value: Value) -> bool:
        """An operand that the model chose, in a run that only calculated."""
        return any(
            value.digits in operands and value.key not in source.keys and not self.launders(source)
            for source, operands in self.invented.items()
        )

    def launders(self, source: Source) -> bool:
        """Arithmetic on invented numbers, in a run that had looked at data."""
        return bool(self.invented.get(source)) and self._ledger.sources[0].purpose != "calculate"

    @cached_property
    def _written(self) -> dict[str, int]:
        """Each line that the model wrote somewhere, and when it first did."""
        lines: dict[str, int] = {}
        for source in self._ledger.sources:
            if source.purpose == "write" and source.ok:
                printed = ["".join(parts) for parts in regex(_PRINTS).findall(source.args.folded)]
                content = [
                    text.partition(">")[0].strip(" '\"") for text in printed
                ] + source.args.folded.splitlines()[1:]
                for line in content:
                    lines.setdefault(line.strip(), self._order[source])
        return lines

    def _has_a_source(self, operand: Fact, calculation: Source) -> bool:
        number = operand.value.number
        # 1.08, 0.92 and 0.08 all come from 8%.
        rates = [round(abs(abs(number) - base) * 100, 6) for base in (0, 1)] if abs(number) < 2 else []
        scaled = [number / scale for scale in (1e3, 1e4, 1e6, 1e8, 1e9) if abs(number) >= scale]
        keys = {number_key(each) for each in (number, *rates, *scaled)}
        if is_constant(operand.value) or keys & self._assumed:
            return True
        facts = [fact for key in keys for fact in self._ledger.by_key.get(key, ())[:20]]
        facts += self._ledger.between(
            abs(number) - operand.value.step / 2, abs(number) + operand.value.step / 2
        )
        earlier = (fact for fact in facts if self._order.get(fact.source, -1) < self._order[calculation])
        return any(not self.is_echo(fact.place, fact.value.key) for fact in earlier)


def _is_retrieved(source: Source, words: str, before: str, line: str) -> bool:
    """A search that finds what it looked for is no echo: the line comes from the data."""
    assert source.step
    if source.found_nothing or source.purpose in ("write", "echo", "calculate"):
        return False
    printed = name_key(" ".join("".join(parts) for parts in regex(_PRINTS).findall(source.args.folded)))
    if regex(_REPEATS_THE_QUERY).search(before) or f" {words} " in f" {printed} ":
        return False
    if command_of(source.step["action"]) or len(source.facts) > len(source.args.facts):
        return True
    return source.purpose == "read" and bool(terms(line) - source.args.terms)
