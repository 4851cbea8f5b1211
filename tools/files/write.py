"""write_file and edit_file."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ...rules.secrets.placeholders import PLACEHOLDER
from ...rules.text import word_set
from ..base import Review, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, MissingExtra, declare
from ..workspace import Workspace
from .diffs import unified_diff
from .documents import HTML, decode_text, read_bytes, text_of
from .edit import edited
from .formats.package import Package
from .names import existing
from .save import NO_FILE, encode_as, save, writable
from .secrets import check_none_miscopied, file_secrets, keeps_placeholders, with_secrets
from .seen import Seen, last_seen, note_seen, unseen_lines, version_of, was_just_shown, was_printed
from .text import TextFile, unify_newlines

_TABLES = word_set("xlsx xlsm xlsb xls xltx ods numbers et parquet feather arrow")
_PICTURES = word_set("png jpg jpeg gif webp bmp tif tiff ico heic avif psd")
_OTHER_BINARY = word_set("""
    docx docm dotx doc odt pages wps pdf ofd epub mobi pptx pptm ppsx ppt odp odg dps vsdx xmind
    zip gz tgz bz2 xz zst 7z rar tar jar whl apk iso dmg sqlite sqlite3 db duckdb mdb accdb npy npz pkl pickle
    mp3 wav flac ogg m4a mp4 mov avi mkv webm ttf otf woff woff2 exe dll so dylib pyc wasm
""")
_WORD_PARTS = {
    "word/media/": "pictures",
    "word/charts/": "charts",
    "word/embeddings/": "embedded files",
    "word/comments": "comments",
    "word/header": "headers",
    "word/footer": "footers",
}


@dataclass(frozen=True)
class _Change:
    path: str
    data: bytes
    diff: str  # empty if the file would stay as it is
    basis: str  # what an approval of `diff` rests on
    seen: Seen | None  # what the model knows of the file afterwards


def write_file_tool(workspace: Workspace) -> ReviewedTool:
    def plan(path: str, content: str, discard_unread: bool = False) -> _Change:
        real = writable(workspace, path)
        name = workspace.display(real)
        if real.suffix.lower() == ".docx":
            return _word_change(workspace, path, content, discard_unread)
        _check_takes_text(real, path)
        if real.suffix.lower() == ".rtf" and not content.lstrip().startswith("{\\rtf"):
            raise ToolFailure(f"Plain text would not make {path} a real .rtf file. Use a .docx name.")
        before, version = _load(real, path) if real.exists() else (TextFile(""), NO_FILE)
        content = with_secrets(content, before.text, path, file_secrets())
        after = unify_newlines(content).removeprefix("\ufeff")
        check_none_miscopied(before.text, after, path)
        # With no line endings to keep, the content's own are used.
        data = encode_as(before, after if before.text else content, path)
        diff = _diff(before.text, after, name, version)
        if diff and before.text:
            _check_was_seen(name, real, version, before.text, after, diff, discard_unread)
        return _Change(path, data, diff, version, Seen(version_of(data), "all"))

    def write_file(path: str, content: str, discard_unread: bool = False) -> str:
        """Create or overwrite a file. For .docx, give Markdown."""
        return _apply(workspace, plan(path, content, discard_unread))

    return keeps_placeholders(declare(write_file, "idempotent", _reviewer(workspace, plan)))


def edit_file_tool(workspace: Workspace) -> ReviewedTool:
    def plan(path: str, old: str, new: str, replace_all: bool = False) -> _Change:
        real = writable(workspace, path)
        name = workspace.display(real)
        _check_takes_text(real, path)
        before, version = _load(existing(workspace, path), path)
        old, new = unify_newlines(old), unify_newlines(new)
        after, untouched = edited(before.text, old, new, path, everywhere=replace_all)
        data = encode_as(before, after, path, untouched)
        diff = _diff(before.text, after, name, version)
        # An edit keeps whatever else has changed, so its approval rests on the changed lines alone.
        changed = "\n".join(line for line in diff.split("\n") if line.startswith(("+", "-")))
        seen = last_seen(name, real.stat().st_ctime)
        if seen and seen.is_current(version):
            seen = Seen(version_of(data), seen.extent)
        return _Change(path, data, diff, version_of(re.sub(PLACEHOLDER, "", changed).encode()), seen)

    def edit_file(path: str, old: str, new: str, replace_all: bool = False) -> str:
        """Replace the exact text old with new."""
        return _apply(workspace, plan(path, old, new, replace_all))

    return keeps_placeholders(declare(edit_file, "side_effect", _reviewer(workspace, plan)))


def _reviewer(workspace: Workspace, plan: Callable[..., _Change]) -> Callable[[dict[str, Any]], Review]:
    def review(arguments: dict[str, Any]) -> Review:
        try:
            workspace.resolve(arguments["path"], write=True)
        except ToolFailure as refusal:
            return Review("deny", str(refusal), failure=refusal.kind)
        if workspace.yes:
            return Review()
        change = plan(**arguments)
        return Review("ask", f"It writes {change.path}.", change.diff, basis=change.basis, routine="edit")

    return review


def _word_change(workspace: Workspace, path: str, markdown: str, discard: bool) -> _Change:
    real = writable(workspace, path)
    name = workspace.display(real)

    def load_picture(source: str) -> bytes:
        beside = real.parent / unquote(source)
        return read_bytes(existing(workspace, str(beside) if beside.exists() else unquote(source)), source)

    old, before, version = b"", "", NO_FILE
    if real.exists():
        old = read_bytes(real, path)
        before, version = text_of(old, ".docx", path) if old else "", version_of(old)
    try:
        from .formats.word_writer import word_document
    except ImportError:
        raise MissingExtra(f"Writing {path}", "documents") from None
    data = word_document(with_secrets(markdown, before, path, file_secrets()), load_picture)
    after = text_of(data, ".docx", path)
    diff = unified_diff(before and f"{before}\n", f"{after}\n", name, created=version == NO_FILE)
    if before:
        _check_was_seen(name, real, version, before, after, diff, discard)
        if not discard and (lost := _lost_parts(old, data)):
            raise ToolFailure(
                f"{name} was not written: a new document in its place would lose its {lost}. "
                "Write to a new name. If they are meant to go, set discard_unread."
            )
    return _Change(path, data, diff, version, Seen(version_of(data), "all"))


def _lost_parts(old: bytes, new: bytes) -> str:
    """What a Word document has that the one made from Markdown has nothing of."""
    had, has = ("\n".join(Package(data).parts) for data in (old, new))
    return " and ".join(what for part, what in _WORD_PARTS.items() if part in had and part not in has)


def _check_takes_text(real: Path, path: str) -> None:
    kind = real.suffix.lower().removeprefix(".")
    if kind in _TABLES:
        cure = "Write a .csv file, or make an .xlsx file with sql: COPY (...) TO 'name.xlsx'."
    elif kind in _PICTURES:
        cure = "Write an .svg file, or make it with a program."
    elif kind in _OTHER_BINARY:
        cure = "Give write_file Markdown and a .docx or .md name, or make it with a program."
    else:
        return
    raise ToolFailure(f"{path} is not plain text, and text would not make a real .{kind} file. {cure}")


def _load(real: Path, path: str) -> tuple[TextFile, str]:
    data = read_bytes(real, path)
    file = decode_text(data, path)
    with suppress(UnicodeEncodeError):
        if file.encode(file.text) == data:
            return file, version_of(data)
    raise ToolFailure(
        f"{path} has bytes that are not valid {file.encoding}, and saving would lose them. "
        "Write a new file instead."
    )


def _check_was_seen(
    name: str, real: Path, version: str, before: str, after: str, diff: str, discard: bool
) -> None:
    seen = last_seen(name, real.stat().st_ctime)
    if seen and not seen.is_current(version) and not was_just_shown(name, before):
        raise ToolFailure(
            f"{name} has changed since you read it, so it was not written. Read it again and keep the "
            f"change, or use edit_file. To the file as it is now, this write would have done:\n{_short(diff)}"
        )
    extent = seen.extent if seen else "none"
    is_partly_read = extent == "part" or (extent == "none" and was_printed(name, before))
    if is_partly_read and not discard and (lost := unseen_lines(name, before, kept=after)):
        raw = " with raw=true" if name.lower().endswith(HTML) else ""
        raise ToolFailure(
            f"{name} was not written: that would erase {len(lost)} lines that you have not read. Use "
            f"edit_file, or read on from offset={lost[0]}{raw}. If they are meant to go, set discard_unread."
        )


def _diff(before: str, after: str, name: str, version: str) -> str:
    if version != NO_FILE and before == after:
        return ""
    return unified_diff(before, after, name, created=version == NO_FILE)


def _short(diff: str) -> str:
    hunks = diff.split("\n", 2)[2].rstrip("\n")
    if len(hunks) <= PAGE_CHARS // 2:
        return hunks
    return hunks[: PAGE_CHARS // 2].rpartition("\n")[0] + "\n[The rest of the diff is not shown]"


def _apply(workspace: Workspace, change: _Change) -> str:
    real = writable(workspace, change.path)
    created = not real.exists()
    if change.diff:
        save(workspace, change.path, change.data)
    if change.seen:
        note_seen(workspace.display(real), change.seen)
    if not change.diff:
        return f"{change.path} already has this content."
    return f"{'Created' if created else 'Changed'} {change.path}\n{_short(change.diff)}".rstrip("\n")
