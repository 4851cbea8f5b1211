"""Reads JSON and Python values as models write them. Style is forgiven; a missing end never is."""

import re
from typing import Any

MAX_DEPTH = 40
QUOTES = {'"""': '"""', "'''": "'''", '<|"|>': '<|"|>', '"': '"', "'": "'", "“": "”", "‘": "’"}
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\n": ""} | {c: c for c in "\"'\\/"}

OPEN_QUOTE = re.compile("(r(?=[\"']))?(" + "|".join(map(re.escape, QUOTES)) + ")")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:\\[^\\]")
_GAP = re.compile(r"(?>\s++|(?://|#)[^\n]*+|/\*[^*]*+\*/)*+")
_BARE_KEY = re.compile(r"[\w$.-]+")
_BARE_VALUE = re.compile(r"(?:(?!\s(?://|#))[^,，{}\[\]()\"\n])+")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_AFTER_VALUE = re.compile(r"""[ \t]*+(?:[,，}\])）\r\n]|\Z)|[ \t]++(?://|#|["']?\w++["']?\s*+[:=])""")


class Unreadable(ValueError):
    """The text is not a value."""


class CutOff(Unreadable):
    """The text ends before the value does."""


class OpenText(CutOff):
    """The text ends inside a string or the like, so none of the rest can be read as anything else."""


def read_value(text: str, start: int = 0, depth: int = 0) -> tuple[Any, int]:
    """The value at `start`, and the position after it."""
    at = _skip_gap(text, start)
    if depth > MAX_DEPTH:
        raise Unreadable("it is nested too deeply")
    if text[at] == "{":
        return _read_object(text, at + 1, depth + 1)
    if text[at] in "[(":
        return _read_list(text, at + 1, "]" if text[at] == "[" else ")", depth + 1)
    if OPEN_QUOTE.match(text, at):
        return read_string(text, at, inner_quotes=depth > 0)
    bare = _BARE_VALUE.match(text, at)
    if not bare:
        raise Unreadable(f"a value is missing before {text[at]!r}")
    return scalar(bare[0].strip()), bare.end()


def read_whole(text: str) -> Any:
    """The value that is all of `text`."""
    value, end = read_value(text)
    if text[end:].strip():
        raise Unreadable("there is more text after the value")
    return value


def scalar(word: str) -> Any:
    """An unquoted word as a number, a boolean or None, or else as it is."""
    if number := _NUMBER.fullmatch(word):
        return float(word) if number[1] or number[2] else int(word)
    return _WORDS.get(word.lower(), word)


def read_string(text: str, start: int, *, inner_quotes: bool = False) -> tuple[str, int]:
    """The quoted string at `start`. With `inner_quotes`, unescaped pairs of quotes on one line are text."""
    opening = OPEN_QUOTE.match(text, start)
    if not opening:
        raise Unreadable("a quote is missing")
    quote = QUOTES[opening[2]]
    verbatim = quote.startswith("<")
    stops = re.compile(re.escape(quote) if verbatim else rf"\\.|\n|{quote}", re.S)
    inner = 0
    for stop in stops.finditer(text, opening.end()):
        if stop[0] == "\n" and inner % 2:
            raise Unreadable("a quote inside a string is not escaped")
        if stop[0] != quote:
            continue
        if inner_quotes and len(quote) == 1:
            if (
                quote in "'’"
                and text[stop.start() - 1].isalnum()
                and text[stop.end() : stop.end() + 1].isalpha()
            ):
                continue  # an apostrophe
            if inner % 2 or not _AFTER_VALUE.match(text, stop.end()):
                inner += 1
                continue
        body = text[opening.end() : stop.start()]
        return body if verbatim or opening[1] else _unescape(body), stop.end()
    raise OpenText("a string is never closed")


def _unescape(body: str) -> str:
    if _WINDOWS_PATH.match(body):
        return body

    def replace(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPES.get(escape[1], escape[0])

    # The round trip joins surrogate pairs, and replaces a lone half, which could not be stored.
    return _ESCAPE.sub(replace, body).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    if not gap or gap.end() >= len(text):
        raise CutOff("a bracket is never closed")
    return gap.end()


def _skip_comma(text: str, start: int) -> int:
    at = _skip_gap(text, start)
    return _skip_gap(text, at + 1) if text[at] in ",，" else at


def _read_object(text: str, start: int, depth: int) -> tuple[dict[str, Any], int]:
    fields: dict[str, Any] = {}
    at = _skip_gap(text, start)
    while text[at] != "}":
        if OPEN_QUOTE.match(text, at):
            key, at = read_string(text, at)
        elif bare := _BARE_KEY.match(text, at):
            key, at = bare[0], bare.end()
        else:
            raise Unreadable(f"a name is missing before {text[at]!r}")
        at = _skip_gap(text, at)
        if text[at] not in ":：=":
            raise Unreadable(f"a colon is missing after {key[:40]!r}")
        fields[key], at = read_value(text, at + 1, depth)
        at = _skip_comma(text, at)
    return fields, at + 1


def _read_list(text: str, start: int, closer: str, depth: int) -> tuple[list[Any], int]:
    items = []
    at = _skip_gap(text, start)
    while text[at] != closer:
        item, at = read_value(text, at, depth)
        items.append(item)
        at = _skip_comma(text, at)
    return items, at + 1
