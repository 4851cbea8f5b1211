"""Ways of comparing text that the rules share."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

HAN = "\u3400-\u9fff"

# Compiled on first use, so that importing costs nothing.
regex: Callable[[str], re.Pattern[str]] = cache(re.compile)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a about above after again all also am an and another any are as at be because been before being below
    between both but by can could did do does doing down during each either else for from further had has
    have having he her here hers him his how i if in into is it its just let may me might more most much must
    my neither no nor not now of off on once only onto or other our out over own per please s same shall she
    should since so some still such t than that the their them then there these they this those though
    through thus to too under until up upon us very via was we were what when where whether which while who
    whom whose why will with within without would yet you your ll ve re d m
""")
_SUFFIXES = ("ies", "ied", "ing", "ed", "es", "s", "e", "y")
_HAN_PARTICLES = "[的了是在和与及或也都就吗呢吧啊着把被我你他她它们这那个为有请]"
_PLAIN = dict(zip("‘’“”‐‑‒–—−\u00a0\u2009\u202f", "''\"\"------ \u202f\u202f", strict=True))


@lru_cache(maxsize=8192)
def _plain(char: str) -> str:
    if char in _PLAIN:
        return _PLAIN[char]
    if char in "，；":  # these separate clauses and list items, never thousands
        return char
    base = [part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part)]
    return base[0] if len(base) == 1 and unicodedata.category(char) != "No" else char


def plain(text: str) -> str:
    """Drop accents, full width and curly quotes. Every character keeps its position."""
    if text.isascii():
        return text
    return regex(r"[^\x00-\x7f\u4e00-\u9fff]").sub(lambda found: _plain(found[0]), text)


def fold(text: str) -> str:
    """`plain`, in lower case."""
    return plain(text).lower()


def has_han(text: str) -> bool:
    return not text.isascii() and bool(regex(f"[{HAN}]").search(text))


def stem(word: str) -> str:
    if not word.endswith(_SUFFIXES) or word.endswith("ss"):
        return word
    for suffix in _SUFFIXES:
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            return word[: -len(suffix)]
    return word


def spaced_words(text: str) -> list[str]:
    """The words of every script but Chinese."""
    # A pattern with all of Chinese in it takes milliseconds to compile.
    return regex("[A-Za-z0-9]+" if text.isascii() else rf"[^\W_{HAN}]+").findall(text)


def terms(text: str) -> set[str]:
    """The stems of the content words. Chinese has no spaces, so it gives pairs of characters."""
    text = fold(text)
    found = {stem(word) for word in set(spaced_words(text)) - STOP_WORDS}
    if has_han(text):
        for run in regex(f"[{HAN}]+").findall(regex(_HAN_PARTICLES).sub(" ", text)):
            found.update(run[at : at + 2] for at in range(max(1, len(run) - 1)))
    return found


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every scalar in a tool's arguments as text, with the name that it was given under."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, str(name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, key)
    elif value is not None:
        yield key, str(value)


def shorten(text: str, limit: int) -> str:
    text = " ".join(text[: limit * 4].split())
    return text if len(text) <= limit else text[: limit - 3] + "..."
