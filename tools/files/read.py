"""list_dir and read_file."""

import os

from ...rules.secrets.redaction import redact
from ..base import Miss, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, declare, os_errors
from ..workspace import Workspace, shown_name
from .documents import HTML, read_bytes, text_of
from .seen import note_read, version_of
from .text import page_lines
from .walk import is_glob, locate, matching_files

MAX_ENTRIES = 200


def list_dir_tool(workspace: Workspace) -> ReviewedTool:
    def list_dir(path: str = ".", offset: int = 1) -> str:
        """List a folder, or the files matching a glob."""
        if is_glob(workspace, path):
            names = list(matching_files(workspace, path))
            if not names:
                return Miss(f"No files match {path}.")
        elif not (names := _entries(workspace, path)):
            return Miss(f"The folder {path} is empty.")
        return _page(names, "entries", offset, MAX_ENTRIES)

    return declare(list_dir, "read_only")


def read_file_tool(workspace: Workspace) -> ReviewedTool:
    def read_file(path: str, offset: int = 1, limit: int = 0, raw: bool = False) -> str:
        """Read a file. Optional: first line, line count, raw HTML."""
        real = locate(workspace, path)
        data, name = read_bytes(real, path), workspace.display(real)
        text = redact(text_of(data, real.suffix.lower(), path, markup=raw))
        is_rendered = real.suffix.lower() in HTML and not raw and bool(data)
        lines = page_lines(text)
        is_split = len(lines) > text.removesuffix("\n").count("\n") + 1
        page = _page(lines, "lines (long ones are split)" if is_split else "lines", offset, limit)
        is_whole = page == text.removesuffix("\n") and not is_rendered
        note_read(name, version_of(data), is_whole)
        if text.strip():
            return page
        return Miss(f"{path} has no visible text: try raw=true." if is_rendered else f"{path} is empty.")

    return declare(read_file, "read_only")


def _entries(workspace: Workspace, path: str) -> list[str]:
    real = locate(workspace, path)
    if os.path.isfile(real):
        return [workspace.display(real)]
    with os_errors(path):
        names = [
            child.name + "/" * os.path.isdir(child) for child in real.iterdir() if child != workspace.home
        ]
    return sorted(map(shown_name, names), key=str.casefold)


def _page(lines: list[str], unit: str, offset: int, limit: int) -> str:
    """Whole lines from `offset`, which counts from 1, or back from the end if it is negative."""
    total = len(lines)
    start = max(0, total + offset if offset < 0 else offset - 1)
    if start >= total:
        raise ToolFailure(f"Offset {offset} is past the end: there are {total} {unit}.")
    stop = min(total, start + limit) if limit > 0 else total
    end, size = start + 1, len(lines[start])
    while end < stop and (size := size + 1 + len(lines[end])) <= PAGE_CHARS:
        end += 1
    page = "\n".join(lines[start:end])
    if end == total:
        return page
    return f"{page}\n[Showing {start + 1}-{end} of {total} {unit}; {total - end} more from offset={end + 1}]"
