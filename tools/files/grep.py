"""grep: the lines that match a pattern."""

import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import regex

from ...rules.secrets.redaction import redact
from ..base import Miss, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, clip, declare, is_abandoned, os_errors
from ..workspace import Workspace
from .documents import HTML, BinaryFile, read_text, unread_note
from .html_text import html_to_text
from .walk import is_glob, locate, matching_files, walk

MAX_HITS = 100
MAX_COUNTED = 1000
LINE_CHARS = 300
MAX_REPEAT = 100_000
FILE_SECONDS = 2.0  # for each file, and as much again for each 2 MB of it


def grep_tool(workspace: Workspace) -> ReviewedTool:
    def grep(pattern: str, path: str = ".") -> str:
        """Find lines matching a regex."""
        if not pattern:
            raise ToolFailure("The pattern is empty. Give the text to look for.")
        real = locate(workspace, path)
        unread: list[str] = []
        for compiled in _readings(_plain(pattern)):
            unread.clear()
            texts = _texts(workspace, path, real, unread)
            if found := _report(compiled, texts):
                return found + unread_note(unread)
        return Miss(
            f"No matches for {pattern}"
            + ("" if real == workspace.root else f" in {path}")
            + "."
            + unread_note(unread)
        )

    return declare(grep, "read_only")


def _plain(text: str) -> str:
    """Without the differences that cannot be seen: decomposed accents and no-break spaces."""
    return (
        text
        if text.isascii()
        else unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
    )


def _readings(pattern: str) -> Iterator[regex.Pattern[str]]:
    """As a regex; failing that as plain text, like `add(a, b)`, or in grep's own `a\\|b` dialect."""
    repeats = 1
    for count in regex.findall(r"\{(\d{1,12})[,}]", pattern):
        repeats *= max(1, int(count))
    if repeats > MAX_REPEAT:  # compiling unrolls them, and has no time limit
        raise ToolFailure("The pattern's repeat counts are too large. Use + or * instead.")
    has_capital = any(map(str.isupper, regex.sub(r"\\.", "", pattern)))
    flags = regex.MULTILINE | (0 if has_capital else regex.IGNORECASE)
    plain = regex.escape(pattern, literal_spaces=True)
    for source in dict.fromkeys((pattern, plain, pattern.replace("\\|", "|"))):
        with suppress(regex.error, RecursionError, OverflowError):
            yield regex.compile(source, flags)


def _texts(workspace: Workspace, path: str, real: Path, unread: list[str]) -> Iterator[tuple[str, str]]:
    if is_glob(workspace, path):
        files = matching_files(workspace, path if "/" in path else f"**/{path}", unread)
        if not files:
            raise ToolFailure(f"No files match {path}.", "not_found")
    elif os.path.isdir(real):
        with os_errors(path):
            os.scandir(real).close()
        files = {name: Path(entry.path) for name, entry in walk(workspace, real, unread=unread)}
    else:
        yield workspace.display(real), read_text(real, path, markup=True)
        return
    for name, file in files.items():
        if is_abandoned():
            raise ToolFailure("grep ran out of time. Give a narrower path.", "timeout")
        try:
            yield name, read_text(file, name, markup=True)
        except BinaryFile:
            continue
        except ToolFailure as failure:
            unread.append(str(failure))


def _report(pattern: regex.Pattern[str], texts: Iterator[tuple[str, str]]) -> str:
    shown: list[str] = []
    total = size = 0
    for name, text in texts:
        hits = _hits(pattern, _plain(text), name)
        if not hits and name.lower().endswith(HTML):  # tags and entities can hide what the page says
            text = html_to_text(text)
            hits = _hits(pattern, _plain(text), name)
        total += len(hits)
        if hits and len(shown) < MAX_HITS and size < PAGE_CHARS - 1000:
            # The whole file is redacted: one line of a private key does not look like a secret.
            lines = redact(text).split("\n")
            for number, column in hits[: MAX_HITS - len(shown)]:
                if size < PAGE_CHARS - 1000:
                    shown.append(f"{name}:{number + 1}: {clip(lines[number], LINE_CHARS, column)}")
                    size += len(shown[-1]) + 1
        if total > MAX_COUNTED:
            break
    if total > len(shown):
        count = f"over {MAX_COUNTED}" if total > MAX_COUNTED else total
        shown.append(
            f"[Showing {len(shown)} of {count} matching lines; narrow the pattern or path for the rest]"
        )
    return "\n".join(shown)


def _hits(pattern: regex.Pattern[str], text: str, name: str) -> list[tuple[int, int]]:
    """The line and column of each line's first match, both from 0."""
    deadline = time.monotonic() + FILE_SECONDS * (1 + len(text) / 2e6)

    def search(start: int, end: int) -> regex.Match[str] | None:
        try:
            return pattern.search(text, start, end, timeout=max(deadline - time.monotonic(), 1e-6))
        except (TimeoutError, MemoryError):
            raise ToolFailure(
                f"The pattern took too long on {name}. Simplify it: avoid nested repeats such as (a+)+."
            ) from None

    hits: list[tuple[int, int]] = []
    position = number = 0
    while position < len(text) and len(hits) <= MAX_COUNTED and (match := search(position, len(text))):
        start = text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", match.start())
        end = len(text) if end < 0 else end
        number += text.count("\n", position, start)
        # `\s` and `[^x]` can run over a line's end, which counts only if the pattern asks for it.
        on_line = match.end() <= end or "\\n" in pattern.pattern or "\n" in pattern.pattern
        if start < len(text) and (on_line or search(start, end)):
            hits.append((number, match.start() - start))
        position, number = end + 1, number + 1
    return hits
