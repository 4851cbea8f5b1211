"""Takes the checkable parts out of an answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..text import HAN, plain, regex
from .dates import MONTHS, Moment, moments_in
from .names import names_in
from .numbers import Number, Quantity, numbers_in
from .sentences import Cuts, blank
from .vocabulary import GENERIC, WEEKDAYS

Kind = Literal["quote", "code", "path", "identifier", "date", "number", "name", "words"]

_FENCE = r"(?s)```([\w+-]*)[^\n`]*\n(.*?)(?:```|\Z)"
_QUOTED = (
    r"`+(?P<code>[^`\n]{1,500})`+|(?<![0-9A-Za-z])\"(?P<double>[^\"\n]{1,1000})\""
    r"|[「『《](?P<corner>[^」』》\n]{1,500})[」』》]"
    r"|(?<![0-9A-Za-z])'(?P<single>[^'\s](?:[^'\n]|'(?=[a-z])){0,300}?)'(?![A-Za-z])"
)
_NUMBERING = (
    r"(?m)^[ \t>#*]{0,8}(?:\(?\d{1,3}[.)](?=[\s*]+\S|[^\x00-\x7f])|\d{1,3}、|[一二三四五六七八九十]、)"
)
_INLINE_NUMBERING = r"(?<![\w.])\(?(\d{1,2})[.)、](?= ?[^\s\d])"
_ROW_NUMBER = r"(?m)^\| *(\d{1,3}) *(?=\|)"
_TOKEN = (
    rf"https?://[^\s<>\"'`)\]，。；、{HAN}]+|(?:[{HAN}]{{1,2}}(?=[\w-]{{0,20}}?\.[a-z]{{2,4}}\b)"
    rf"(?![{HAN}]))?(?:[A-Z]:\\)?[A-Za-z0-9_./\\~@-]+(?:\(\))?"
)
_PATH = r"https?://|(?:~|\.{1,2})?/\w|[A-Z]:\\|\.[A-Za-z]{2}|.*\w\.[A-Za-z][A-Za-z0-9]{0,7}$|.*\w/$"
_IDENTIFIER = (
    r".*(?:[A-Za-z0-9]_[A-Za-z0-9]|\(\)$|[a-z]{2}[A-Z]|[A-Za-z][-.]?\d|\w@\w)|__|\d+(?:\.\d+){2}|\d+[a-f]+\d"
)
_PHONE_OR_SERIAL = r"\d+(?:-\d+){2,}$"
_AMOUNT = (
    r"(?i)(?:top|last|first|next|mid|pre|post|under|over|line|page)-\d|(?:usd|eur|rmb|cny|gbp|x)\d[\d.]*$"
    r"|-?[\d.]+(?:e[+-]?\d+|-to-\d+|[a-z]{1,3}-[\d.]+[a-z]{0,3}|x\d+|(?:[hms][\d.]+){1,2}[ms])$"
)
_INTRODUCES_A_COUNT = r"(?:there(?: is| are|'s)|only|just|exactly|has|have|found) $|有$"
_PROPOSAL = (
    r"(?i)\b(?:i(?: would|'d)? (?:suggest|recommend)|you (?:could|should|might)(?! (?:find|see|have|get))"
    r"|consider)\b|建议"
)
_ADVICE = (
    r"(?i)\byou (?:can|may|need to)(?! (?:find|see|reach))"
    r"|\b(?:try|please|to fix|for example|e\.g|such as)\b|^\W*run\b|可以(?:运行|执行|用|使用|尝试)|请|例如"
)


@dataclass(frozen=True)
class Claim:
    kind: Kind
    text: str
    start: int = 0
    required: bool = True  # otherwise it is evidence if found, and no fault if not
    clause: str = ""
    sentence: str = ""
    before: str = ""  # a few folded characters either side
    after: str = ""
    quantity: Quantity | None = None
    moment: Moment | None = None


def claims_in(body: str) -> list[Claim]:
    """In the answer's order. Each stage blanks what it took, so a path's digits are not also a number."""
    return _Reader(body).read()


class _Reader:
    def __init__(self, body: str) -> None:
        self._body = body
        self._rest = plain(body)
        self._folded = self._rest.lower()
        self._sentences, self._clauses = Cuts(self._rest), Cuts(self._rest, clauses=True)
        self._taken: list[tuple[int, int]] = []

    def read(self) -> list[Claim]:
        claims: list[Claim] = []
        for stage in (self._fenced, self._quoted, self._tokens, self._dates, self._numbers):
            claims += stage()
            self._rest, self._taken = _hide(self._rest, self._taken), []
        claims += self._names(has_date=any(claim.kind == "date" for claim in claims))
        return sorted(claims, key=lambda claim: claim.start)

    def _claim(
        self,
        kind: Kind,
        span: tuple[int, int],
        required: bool = True,
        number: Number | None = None,
        moment: Moment | None = None,
    ) -> Claim:
        start, end = span
        self._taken.append(span)
        clause, sentence = self._clauses.around(start), self._sentences.around(start)
        is_advice = kind in ("code", "quote", "path", "identifier") and regex(_ADVICE).search(sentence)
        required = required and not is_advice and not regex(_PROPOSAL).search(clause)
        before, after = self._folded[max(0, start - 30) : start], self._folded[end : end + 30]
        quantity = Quantity.claimed(number, before, after) if number else None
        return Claim(
            kind, self._body[start:end], start, required, clause, sentence, before, after, quantity, moment
        )

    def _fenced(self) -> Iterator[Claim]:
        for block in regex(_FENCE).finditer(self._rest):
            lead = self._rest[max(0, block.start() - 200) : block.start()].strip().rpartition("\n")[2]
            is_advice = regex(f"{_ADVICE}|{_PROPOSAL[4:]}|should be|应该|应改").search(lead)
            if block[1] == "json":  # data that the model laid out itself: its values are the claims
                keys = regex(r'"[^"\n]*"\s*:').finditer(self._rest, *block.span())
                self._taken += [(block.start(), block.start(2)), (block.end(2), block.end())]
                self._taken += [key.span() for key in keys]
                continue
            for line in regex(r"(?m)^[ \t]*(?:\$ )?(\S[^\n]*)").finditer(self._rest, *block.span(2)):
                if regex(r"\w").search(line[1]):
                    claim = self._claim("code", line.span(1), not is_advice)
                    yield Claim("code", claim.text.rstrip(), claim.start, claim.required, lead, lead)
            self._taken.append(block.span())

    def _quoted(self) -> Iterator[Claim]:
        is_json = regex(r"\s*[\[{]").match(self._rest)
        for found in regex(_QUOTED).finditer(self._rest):
            group = found.lastgroup or 0
            text = found[group].strip().lower()
            if is_json and self._rest.startswith(":", found.end()):
                self._taken.append(found.span())
            elif regex(r"\w").search(text) and not _is_one_value(text):
                is_path = " " not in text and regex(_PATH).match(text)
                yield self._claim(
                    "path" if is_path else "code" if group == "code" else "quote", found.span(group)
                )

    def _tokens(self) -> Iterator[Claim]:
        self._taken += [found.span() for found in regex(_NUMBERING).finditer(self._rest)]
        self._taken += _counting_up(_INLINE_NUMBERING, self._rest) + _counting_up(_ROW_NUMBER, self._rest)
        for found in regex(_TOKEN).finditer(self._rest):
            token = found[0].rstrip(".,;:!?-@")
            if not token.startswith("__"):
                token = token.strip("_")
            token = regex(r"^(?:-+(?=\D)|\.{3,})").sub("", token)
            start = found.start() + found[0].find(token)
            span, lower = (start, start + len(token)), token.lower()
            if token.isalpha() and not regex("[a-z]{2}[A-Z]").search(token):
                continue
            if lower in GENERIC or lower == "24/7":
                self._taken.append(span)
            elif regex(_AMOUNT).match(token) or _opens_with_a_date(lower):
                continue
            elif regex(_PATH).match(token):
                yield self._claim("path", span)
            elif regex(_IDENTIFIER).match(token) or regex(_PHONE_OR_SERIAL).match(token):
                yield self._claim("identifier", span)

    def _dates(self) -> Iterator[Claim]:
        for moment in moments_in(self._rest.lower()):
            yield self._claim("date", (moment.start, moment.end), moment=moment)

    def _numbers(self) -> Iterator[Claim]:
        for number in numbers_in(self._rest.lower()):
            # "One of them" and "the 2nd" are turns of phrase more often than they are findings.
            is_phrase = (number.spelled and number.value <= 2) or (
                number.value <= 31 and regex("(?:st|nd|rd|th)\\b").match(self._folded, number.end)
            )
            is_decade = regex(r"[12]\d\d0s").fullmatch(self._folded, number.start, number.end)
            is_remainder = number.spelled and self._folded.endswith("thousand ", 0, number.start)
            is_article = number.spelled and number.value <= 1
            if is_article and regex(_INTRODUCES_A_COUNT).search(self._folded[: number.start][-12:]):
                is_article = False
            if is_decade or is_remainder or is_article:
                continue
            yield self._claim("number", (number.start, number.end), not is_phrase, number)

    def _names(self, has_date: bool) -> Iterator[Claim]:
        # In an answer that is nothing but names, the first has no other reason for its capital.
        only_names = not regex(rf"\b(?!(?:and|or|of|the)\b)[a-z]|[{HAN}¤:]").search(self._rest)
        for start, end, sure in names_in(self._rest):
            sure = sure or (only_names and "," in self._rest)
            lower = self._folded[start:end]
            if lower in MONTHS:
                month = Moment(start, end, ((None, MONTHS.index(lower) + 1, None),))
                yield self._claim("date", (start, end), sure, moment=month)
            else:
                yield self._claim("name", (start, end), sure and not (has_date and lower in WEEKDAYS))


def _hide(text: str, spans: list[tuple[int, int]]) -> str:
    """Spaces would make the next word look like the start of a sentence, so a mark is left."""
    chars = list(blank(text, spans))
    for start, end in spans:
        if end > start and not regex(_NUMBERING).fullmatch(text, start, end):
            chars[end - 1] = "¤"
    return "".join(chars)


def _is_one_value(text: str) -> bool:
    """A quoted number or date is read as one, so that its spelling may differ."""
    if len(text) > 30 or not regex(r"\d").search(text) or regex(r"\d+(?:\.\d+){2}").match(text):
        return False
    values: list[Number | Moment] = [*numbers_in(text), *moments_in(text)]
    return any((value.start, value.end) == (0, len(text)) for value in values)


def _opens_with_a_date(token: str) -> bool:
    if not regex(r"\d+[-/.]").match(token):
        return False
    return any(
        not found.start and regex(r"(?:t\d\d?)?$").match(token, found.end) for found in moments_in(token)
    )


def _counting_up(marker: str, text: str) -> list[tuple[int, int]]:
    """The markers of "(1) this, (2) that", or of a table's rows, which count up from one."""
    spans: list[tuple[int, int]] = []
    for found in regex(marker).finditer(text):
        if int(found[1]) == len(spans) + 1:
            spans.append(found.span())
    return spans if len(spans) > 1 else []
