"""list_dir and read_file."""

import os
from typing import Any

from ..base import Miss, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, declare, os_errors
from ..workspace import Workspace, shown_name
from .documents import HTML, Texts, encoding_note, read_bytes, unread_note
from .formats.package import parsing
from .formats.pictures import PICTURES, open_picture, picture_block, scanned_pages
from .globs import is_glob, matching_files
from .names import existing
from .secrets import file_secrets, redacted
from .seen import note_read, version_of
from .text import page_lines
from .walk import passed_note

MAX_ENTRIES = 200
MAX_PICTURES = 3  # in one result


def list_dir_tool(workspace: Workspace) -> ReviewedTool:
    def list_dir(path: str = ".", offset: int = 1) -> str:
        """List a folder, or the files matching a glob."""
        unread: list[str] = []
        if is_glob(workspace, path):
            passed: list[str] = []
            names = list(matching_files(workspace, path, unread, passed))
            if not names:
                return Miss(f"No files match {path}.{unread_note(unread)}{passed_note(passed)}")
        elif not (names := _entries(workspace, path)):
            return Miss(f"The folder {path} is empty.")
        return _page(names, "entries", offset, MAX_ENTRIES) + unread_note(unread)

    return declare(list_dir, "read_only")


def read_file_tool(workspace: Workspace) -> ReviewedTool:
    texts = Texts()

    def read_file(path: str, offset: int = 1, limit: int = 0, raw: bool = False, page: int = 0) -> Any:
        """Read a file or picture. Optional: first line, line count, raw HTML, a PDF page to see."""
        real = existing(workspace, path)
        data, suffix = read_bytes(real, path), real.suffix.lower()
        if suffix in PICTURES:
            with parsing(path, "a picture"):
                picture, about = open_picture(data, page or 1)
                return [{"type": "text", "text": f"[Picture: {path}, {about}]"}, picture_block(picture)]
        if suffix == ".pdf" and page:
            return _with_pages(f"[Picture: {path}, page {page}]", data, path, [page])
        text = redacted(texts.of(data, suffix, path, raw=raw), file_secrets())
        shown = _page_of_text(text, offset, limit)
        is_rendered = suffix in HTML and not raw and bool(data)
        is_whole = shown == text.removesuffix("\n") and not is_rendered
        note_read(workspace.display(real), version_of(data), is_whole)
        if not text.strip():
            return Miss(f"{path} has no visible text: try raw=true." if is_rendered else f"{path} is empty.")
        if suffix == ".pdf" and (scans := scanned_pages(shown)[:MAX_PICTURES]):
            numbers = ", ".join(map(str, scans))
            return _with_pages(f"{shown}\n[Picture: {path}, page {numbers}]", data, path, scans)
        return shown + encoding_note(data, suffix)

    return declare(read_file, "read_only")


def _with_pages(text: str, data: bytes, path: str, numbers: list[int]) -> list[dict[str, str]]:
    with parsing(path, "pdf"):
        from .formats.pdf import page_picture

        return [{"type": "text", "text": text}, *(picture_block(page_picture(data, n)) for n in numbers)]


def _entries(workspace: Workspace, path: str) -> list[str]:
    real = existing(workspace, path)
    if os.path.isfile(real):
        return [workspace.display(real)]
    with os_errors(path):
        names = [
            child.name + "/" * os.path.isdir(child) for child in real.iterdir() if child != workspace.home
        ]
    return sorted(map(shown_name, names), key=str.casefold)


def _page_of_text(text: str, offset: int, limit: int) -> str:
    lines = page_lines(text)
    is_split = len(lines) > text.removesuffix("\n").count("\n") + 1
    return _page(lines, "lines (long ones are split)" if is_split else "lines", offset, limit)


def _page(lines: list[str], unit: str, offset: int, limit: int) -> str:
    """Whole lines from `offset`, which counts from 1, or back from the end if it is negative."""
    total = len(lines)
    start = max(0, total + offset if offset < 0 else offset - 1)
    if start >= total:
        raise ToolFailure(f"Offset {offset} is past the end: there are {total} {unit}.")
    stop = min(total, start + limit) if limit > 0 else total
    end, size = start + 1, len(lines[start])
    while end < stop and size + 1 + len(lines[end]) <= PAGE_CHARS:
        size += 1 + len(lines[end])
        end += 1
    page = "\n".join(lines[start:end])
    if end == total:
        return page
    return f"{page}\n[Showing {start + 1}-{end} of {total} {unit}; {total - end} more from offset={end + 1}]"
