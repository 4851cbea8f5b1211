"""Finding the files that a query names. Safety does not rest on this: the engine can open none itself."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..base import ToolFailure

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`"""
    r"|\w+(?:[./-]\w+)*\.(?:[ct]sv|xlsx?|ods|jsonl?|parquet)\b|\w+|:=|=>|\S",
    re.DOTALL | re.IGNORECASE,
)
_READS = re.compile(r"select|with|from|values|table|describe|desc|summarize|pivot|unpivot|\(")
_BEFORE_TABLE = re.compile("from|join|describe|summarize|pivot|unpivot|table")
_AFTER_TABLES = re.compile("select|where|group|order|having|limit|qualify|window|union|except|intersect")
_READER = re.compile(r"read_(csv|json|ndjson|parquet|xlsx)(?:_auto)?|(parquet)_scan")
_FILE_NAME = re.compile(r".*(\.[A-Za-z]\w{0,7}|\*|\}|/.*)", re.DOTALL)
_ASSIGNS = ("=", ":=", "=>")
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
class Target:
    """The file that a result is written to."""

    path: str
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Query:
    text: str  # of a COPY statement, only the query inside it
    sources: list[Source]
    words: set[str]  # every name in it, in lower case
    has_star: bool
    target: Target | None = None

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
    if tokens[0].word == "copy":
        return _copy(text, tokens)
    if not _READS.fullmatch(tokens[0].word):
        raise ToolFailure(
            f"Only SELECT, DESCRIBE, SUMMARIZE and COPY (...) TO 'file' can be run. For example: {EXAMPLE}"
        )
    words = {token.value.casefold() for token in tokens if token.text[0] != "'"}
    before_stars = {before.word for before, token in pairwise(tokens) if token.text == "*"}
    has_star = (
        bool(before_stars & {"select", "distinct", ",", "."}) or "select" not in words or "describe" in words
    )
    return Query(text[: tokens[-1].end], _sources(tokens), words, has_star)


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
        lead = [each.word for each in tokens[max(0, index - 3) : index - 1]]
        opens = bool(_BEFORE_TABLE.fullmatch(before)) and lead not in (
            ["is", "distinct"],
            ["not", "distinct"],
        )
        listing_tables[-1] |= opens and before == "from"
        if not opens and not (before == "," and listing_tables[-1]):
            continue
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
                return Source(tokens[0].start, token.end, paths, file_format.removeprefix("nd"), options)
            break
        if token.text in _ASSIGNS:
            option = before.word
        elif option:
            options.setdefault(option, token.value)
        elif token.text[0] in "'\"":
            paths.append(token.value)
    name = tokens[0].text
    raise ToolFailure(f"Give {name} its file in quotes, as in {name}('data.{file_format}').")


def _copy(text: str, tokens: list[_Token]) -> Query:
    depth = 0
    for index, (token, after) in enumerate(pairwise(tokens)):
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 and index > 1 and token.word == "to" and _FILE_NAME.fullmatch(after.value):
            body = text[tokens[1].start : tokens[index - 1].end]
            query = parse_query(body[1:-1] if body.startswith("(") else f"FROM {body}")
            if query.target is None:
                return replace(query, target=Target(after.value, _copy_options(tokens[index + 2 :])))
    raise ToolFailure("Write it as COPY (select ...) TO 'file.csv'.")


def _copy_options(tokens: list[_Token]) -> dict[str, str]:
    """`(HEADER, DELIMITER ';')`, or `WITH HEADER DELIMITER ';'`. An option with no value is switched on."""
    options: dict[str, str] = {}
    name, has_brackets = "", any(token.text == "(" for token in tokens)
    for token in tokens:
        if token.text == ",":
            name = ""
        elif token.word in ("with", "as", "(", ")", *_ASSIGNS):
            continue
        elif name and (has_brackets or token.text[0] == "'"):
            options[name], name = token.value, ""
        elif token.word == "csv":
            options["format"] = "csv"
        else:
            name = token.word
            options[name] = "true"
    return options
