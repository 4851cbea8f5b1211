"""Writes to the terminal so that text stays text."""

import json
import sys
from typing import Any

from ..rules.printable import UNPRINTABLE, printable


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=not _speaks_utf8(), default=str)
    print(UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), flush=True)


def _speaks_utf8() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
