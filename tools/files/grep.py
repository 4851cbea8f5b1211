"""grep: the lines that match a pattern."""

import os
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import regex

from ...rules.secrets.placeholders import PLACEHOLDER
from ..base import Miss, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, clip, declare, is_abandoned, os_errors
from ..workspace import Workspace
from .documents import HTML, BinaryFile, Texts, read_bytes, unread_note, unread_scans
from .formats.html import html_to_text
from .globs import is_glob, matching_files
from .names import existing
from .secrets import file_secrets, keeps_placeholders, redacted
from .walk import passed_note, walk

MAX_HITS = 100
MAX_COUNTED = 1000
LINE_CHARS = 300
MAX_REPEAT = 100_000
FILE_SECONDS = 2.0  # for each file, and as much again for each 2 MB of it


def grep_tool(workspace: Workspace) -> ReviewedTool:
    texts = Texts()

    def read(name: str, file: Path, unread: list[str]) -> str:
        suffix = file.suffix.lower()
        text = texts.of(read_bytes(file, name), suffix, name, raw=suffix in HTML)
        if scans := unread_scans(name, text):
            unread.append(scans)
        return text

    def read_all(files: dict[str, Path], unread: list[str]) -> Iterator[tuple[str, str]]:
        for name, file in files.items():
            if is_abandoned():
                raise ToolFailure("grep ran out of time. Give a narrower path.", "timeout")
            try:
                yield name, read(name, file, unread)
            except BinaryFile:
                continue
            except ToolFailure as failure:
                unread.append(str(failure))

    def grep(pattern: str, path: str = ".") -> str:
        """Find lines matching a regex."""
        if not pattern:
            raise ToolFailure("The pattern is empty. Give the text to look for.")
        readings = list(_readings(_plain(pattern)))
        unread: list[str] = []
        passed: list[str] = []
        if is_glob(workspace, path):
            found = _report(readings, read_all(_matching(workspace, path, unread, passed), unread))
        elif os.path.isdir(real := existing(workspace, path)):
            with os_errors(path):
                os.scandir(real).close()
            entries = walk(workspace, real, unread=unread, passed=passed)
            found = _report(readings, read_all({name: Path(entry.path) for name, entry in entries}, unread))
        else:
            found = _report(readings, [(workspace.display(real), read(path, real, unread))])
        if found:
            return found + unread_note(unread)
        where = "" if path in (".", "", "./") else f" in {path}"
        return Miss(f"No matches for {pattern}{where}.{unread_note(unread)}{passed_note(passed)}")

    return keeps_placeholders(declare(grep, "read_only"))


def _plain(text: str) -> str:
    """Without the differences that cannot be seen: decomposed accents and no-break spaces."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")


def _readings(pattern: str) -> Iterator[regex.Pattern[str]]:
    """As a regex; failing that as plain text, like `add(a, b)`, or in grep's own `a\\|b` dialect."""
    repeats = 1
    for count in regex.findall(r"\{(\d{1,12})[,}]", pattern):
        repeats *= max(1, int(count))
    if repeats > MAX_REPEAT:  # compiling unrolls them, and has no time limit
        raise ToolFailure("The pattern's repeat counts are too large. Use + or * instead.")
    # A placeholder is text, not a choice of letters.
    source = regex.sub(PLACEHOLDER, lambda mark: regex.escape(mark[0]), pattern)
    has_capital = any(map(str.isupper, regex.sub(r"\\.", "", pattern)))
    flags = regex.MULTILINE | (0 if has_capital else regex.IGNORECASE)
    plain = regex.escape(pattern, literal_spaces=True)
    for reading in dict.fromkeys((source, plain, source.replace("\\|", "|"))):
        with suppress(regex.error, RecursionError, OverflowError):
            yield regex.compile(reading, flags)


def _matching(workspace: Workspace, glob: str, unread: list[str], passed: list[str]) -> dict[str, Path]:
    files = {} if "/" in glob else matching_files(workspace, f"**/{glob}", unread, passed)
    files = files or matching_files(workspace, glob, unread, passed)
    if not files:
        raise ToolFailure(f"No files match {glob}.{passed_note(passed)}", "not_found")
    return files


@dataclass
class _Found:
    """The lines that one reading of the pattern matches."""

    pattern: regex.Pattern[str]
    shown: list[str] = field(default_factory=list)
    total: int = 0

    def search(self, name: str, text: str) -> bool:
        hits = _hits(self.pattern, _plain(text), name)
        self.total += len(hits)
        size = sum(map(len, self.shown)) + len(self.shown)
        lines = text.split("\n") if hits else []
        for number, column in hits[: MAX_HITS - len(self.shown)]:
            if size < PAGE_CHARS - 1000:
                self.shown.append(f"{name}:{number + 1}: {clip(lines[number], LINE_CHARS, column)}")
                size += len(self.shown[-1]) + 1
        return bool(hits)


def _report(readings: list[regex.Pattern[str]], texts: Iterable[tuple[str, str]]) -> str:
    """The matches of the first reading that has any."""
    secrets = file_secrets()
    results = [_Found(pattern) for pattern in readings]
    for name, text in texts:
        # Only redacted text is searched, or whether a guess matches would give a secret away.
        source = redacted(text, secrets)
        visible = secrets.redact(html_to_text(text)) if name.lower().endswith(HTML) else ""
        for found in results:
            if not found.search(name, source) and visible:  # tags and entities can hide what a page says
                found.search(name, visible)
            if found.total:
                break
        if results[0].total > MAX_COUNTED:
            break
    for found in results:
        if found.total > len(found.shown):
            count = f"over {MAX_COUNTED}" if found.total > MAX_COUNTED else found.total
            found.shown.append(
                f"[Showing {len(found.shown)} of {count} matching lines; "
                "narrow the pattern or path for the rest]"
            )
        if found.total:
            return "\n".join(found.shown)
    return ""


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
