"""Puts one request to the person at the terminal."""

import os
import sys
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from ...rules.printable import printable
from ..keyboard import discard_typed_ahead
from .display import quoted_rows, visible

_DIFF_STYLES = {"│ +": "green", "│ -": "red", "│ @": "cyan"}
_OWN_ROWS = 7
_RECALLED_ROWS = 3


def ask(name: str, description: str, question: str) -> str:
    """The line that was typed after the request was shown."""
    discard_typed_ahead()
    _show(Console(stderr=True), name, description, question)
    if not sys.stderr.isatty():
        # Standard error may go where nobody looks, so the terminal that answers is shown it too.
        with (
            suppress(OSError, AttributeError),
            open(os.ttyname(sys.stdin.fileno()), "w", errors="backslashreplace") as terminal,
        ):
            _show(Console(file=terminal), name, description, question)
    return sys.stdin.readline().strip()


def _show(console: Console, name: str, description: str, question: str) -> None:
    width = console.width - 1  # East Asian terminals draw the bar two cells wide
    rows = quoted_rows(description, width)
    title = visible(printable(name).replace("\n", " "))
    page = Text()
    page.append(f"\n{title} needs your approval.\n", "bold yellow")
    for row in rows:
        page.append(row + "\n", _DIFF_STYLES.get(row[:3]))
    if len(rows) > console.height - _OWN_ROWS:
        page.append(f"That is {len(rows)} rows: scroll up to read them all. They begin:\n", "bold yellow")
        preview = description.partition("\n\n")[2].lstrip() or description
        page.append("\n".join(quoted_rows(preview, width)[:_RECALLED_ROWS]) + "\n")
    remark, newline, question = printable(question).rpartition("\n")
    page.append(remark + newline, "dim")
    page.append(question, "bold")
    console.print(page, end="", soft_wrap=True)
