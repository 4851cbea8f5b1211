"""Finding the files that a query names. Safety does not rest on this: the engine can open none itself."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from ..base import ToolFailure

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\w+(?:[./-]\w+)*\.(?:[ct]sv|xlsx|jsonl?|parquet)\b"""
    r"|\w+|:=|=>|\S",
    re.DOTALL | re.IGNORECASE,
)
_READS = re.compile(r"select|with|from|values|table|describe|desc|summarize|pivot|unpivot|\(")
_BEFORE_TABLE = re.compile("from|join|describe|summarize|pivot|unpivot|copy|table")
_AFTER_TABLES = re.compile("select|where|group|order|having|limit|qualify|window|union|except|intersect|to")
_READER = re.compile(r"read_(csv|json|ndjson|parquet|xlsx)(?:_auto)?|(parquet)_scan")
_FILE_NAME = re.compile(r".*(\.[A-Za-z]\w{0,7}|\*|/.*)", re.DOTALL)
EXAMPLE = "select * from 'data.csv' limit 5"


@dataclass(frozen=True)
class Source:
    """A place in the query where files are read."""

    start: int
    end: int
    paths: list[str]
    format: str = ""  # from the name of the read_ function, if one was used
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Query:
    text: str
    sources: list[Source]
    target: Source | None  # of COPY ... TO
    words: set[str]  # every name in it, in lower case
    has_star: bool

    def uses(self, column: str) -> bool:
        return column.casefold() in self.words or (self.has_star and self.target is not None)


@dataclass(frozen=True)
class _Token:
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text.lower()

    @property
    def value(self) -> str:
        quote = self.text[0]
        return self.text[1:-1].replace(quote * 2, quote) if quote in "'\"`" else self.text


def parse_query(text: str) -> Query:
    tokens = [_Token(found[0], *found.span()) for found in _TOKEN.finditer(text)]
    tokens = [token for token in tokens if not token.text.startswith(("--", "/*"))]
    while tokens and tokens[-1].text == ";":
        tokens.pop()
    if not tokens or any(token.text == ";" for token in tokens):
        raise ToolFailure(f"Give exactly one SQL statement, such as {EXAMPLE}")
    copies = tokens[0].word == "copy"
    if not copies and not _READS.fullmatch(tokens[0].word):
        raise ToolFailure(
            f"Only SELECT, DESCRIBE, SUMMARIZE and COPY (...) TO 'file' can be run. For example: {EXAMPLE}"
        )
    words = {token.value.casefold() for token in tokens if token.text[0] != "'"}
    stars = (
        before.word in ("select", "distinct", ",", ".") and token.text == "*"
        for before, token in pairwise(tokens)
    )
    has_star = any(stars) or "select" not in words
    return Query(
        text[: tokens[-1].end], _sources(tokens), _target(tokens) if copies else None, words, has_star
    )


def _sources(tokens: list[_Token]) -> list[Source]:
    sources = []
    listing_tables = [False]  # at each depth of brackets: whether a comma is followed by a table
    for index, token in enumerate(tokens[1:], 1):
        before = tokens[index - 1].word
        if before in "([":
            listing_tables.append(False)
        elif before in ")]" and len(listing_tables) > 1:
            listing_tables.pop()
        elif _AFTER_TABLES.fullmatch(before):
            listing_tables[-1] = False
        compares = (
            index > 2 and tokens[index - 2].word == "distinct" and tokens[index - 3].word in ("is", "not")
        )
        opens = bool(_BEFORE_TABLE.fullmatch(before)) and not compares
        listing_tables[-1] |= opens and before == "from"
        if opens or (before == "," and listing_tables[-1]):
            if reader := _READER.fullmatch(token.word):
                sources.append(_call(tokens[index:], reader[1] or reader[2]))
            elif _FILE_NAME.fullmatch(token.value) and not re.fullmatch(r"[\d/: ]+", token.value):
                sources.append(Source(token.start, token.end, [token.value]))
    return sources


def _call(tokens: list[_Token], file_format: str) -> Source:
    """`read_csv('a.csv', skip=1)` or `read_csv(['a.csv', 'b.csv'])`."""
    paths: list[str] = []
    options: dict[str, str] = {}
    option, depth = "", 0
    for before, token in pairwise(tokens):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            if paths:
                return Source(tokens[0].start, token.end, paths, file_format, options)
            break
        if token.text in ("=", ":=", "=>"):
            option = before.word
        elif option:
            options.setdefault(option, token.value)
        elif token.text[0] in "'\"":
            paths.append(token.value)
    raise ToolFailure(
        f"Give {tokens[0].text} its file in quotes, as in {tokens[0].text}('data.{file_format}')."
    )


def _target(tokens: list[_Token]) -> Source:
    depth = 0
    for before, token in pairwise(tokens):
        depth += (before.text == "(") - (before.text == ")")
        if depth == 0 and before.word == "to" and _FILE_NAME.fullmatch(token.value):
            return Source(token.start, token.end, [token.value])
    raise ToolFailure("Write it as COPY (select ...) TO 'file.csv'.")
