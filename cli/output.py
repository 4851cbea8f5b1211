"""Writes to the terminal so that text stays text."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ..rules.printable import UNPRINTABLE, printable


class OutputError(OSError):
    """Standard output takes no more, as on a full disk."""


def say(text: str = "") -> None:
    with writing_to(sys.stdout):
        print(printable(text), flush=True)


def warn(text: str) -> None:
    with writing_to(sys.stderr):
        print(printable(text), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    say(printable_json(json.dumps(value, ensure_ascii=not _speaks_utf8(), default=str)))


def printable_json(text: str) -> str:
    """The same JSON, with an escape for each character that a terminal would obey."""
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@contextmanager
def writing_to(stream: IO[str]) -> Iterator[None]:
    """A reader that has left ends the program. Progress that cannot be written is not worth a failed run."""
    try:
        yield
    except OSError as error:
        _discard(stream)
        if isinstance(error, BrokenPipeError):
            raise
        if stream is not sys.stderr:
            raise OutputError(error.errno, error.strerror) from None


def _discard(stream: IO[str]) -> None:
    """Python would try to write what is left once more as it exits, and complain."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _speaks_utf8() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
