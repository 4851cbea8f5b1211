"""The text of any file that a person would call readable."""

import errno
import hashlib
import os
import stat
import threading
from pathlib import Path

from ...rules.secrets.redaction import redact
from ...state.charset import decode
from ..base import ToolFailure
from ..builtin import clip, os_errors
from .formats.html import html_to_text
from .formats.package import parsing
from .formats.pictures import scanned_pages
from .formats.slides import slides_text
from .formats.word import word_text
from .formats.workbook import WORKBOOKS, workbook_text
from .text import TextFile, unify_newlines

MB = 1_000_000
MAX_FILE_BYTES = 32 * MB
HTML = (".html", ".htm", ".xhtml")
WORD = (".docx", ".docm", ".dotx")
SLIDES = (".pptx", ".pptm", ".ppsx")
_DOCUMENTS = (*WORKBOOKS, *WORD, *SLIDES, ".pdf")
_KEPT_CHARS = 32_000_000
_SURE_ENOUGH = 0.02  # chardet scores a short file low even where it is right
_SAVE_AS = {
    **dict.fromkeys((".xlsb", ".et", ".numbers"), "xlsx"),
    **dict.fromkeys((".doc", ".odt", ".wps", ".pages"), "docx"),
    **dict.fromkeys((".ppt", ".odp", ".dps"), "pptx"),
    ".heic": "JPEG",
    ".ofd": "PDF",
}


class BinaryFile(ToolFailure):
    """The file holds no text, so a search of its folder has missed nothing."""


class Texts:
    """Keeps the text of the latest documents, so that a second page or search does not parse them again."""

    def __init__(self) -> None:
        self._kept: dict[tuple[bytes, str, bool], str] = {}
        self._lock = threading.Lock()

    def of(self, data: bytes, suffix: str, name: str, *, raw: bool = False) -> str:
        if suffix not in _DOCUMENTS:
            return text_of(data, suffix, name, raw=raw)
        key = (hashlib.sha256(data).digest(), suffix, raw)
        text = self._kept.get(key)
        if text is None:
            text = text_of(data, suffix, name, raw=raw)
            with self._lock:
                while self._kept and sum(map(len, self._kept.values())) + len(text) > _KEPT_CHARS:
                    del self._kept[next(iter(self._kept))]
                self._kept[key] = text
        return text


def read_bytes(path: Path, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """The bytes of a regular file. `name` is what to call it in a refusal."""
    with os_errors(name):
        check_regular(path, name, limit)
        return path.read_bytes()


def check_regular(path: Path, name: str, limit: int) -> None:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ToolFailure(f"{os.strerror(errno.EISDIR)}: {name}")
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise ToolFailure(f"{name} is a pipe, socket or device, not a regular file.")
    if status.st_size > limit:
        raise ToolFailure(
            f"{name} is too large: {status.st_size / MB:,.1f} MB, and the limit is {limit // MB} MB. "
            "Split it, or take a part of it with a shell command."
        )


def decode_text(data: bytes, name: str) -> TextFile:
    decoded = decode(data)
    if not decoded.is_binary:
        return TextFile.of(data, decoded)
    if other := _SAVE_AS.get(Path(name).suffix.lower()):
        raise ToolFailure(f"{name} is a binary format that cannot be read. Save it as {other}.")
    raise BinaryFile(f"{name} is a binary file ({len(data):,} bytes), not text.")


def text_of(data: bytes, suffix: str, name: str, *, raw: bool = False) -> str:
    """A file's text, not yet redacted. `raw` gives HTML as it is written, and a document's hidden text."""
    if suffix in WORKBOOKS:
        return workbook_text(data, name)
    if suffix in _DOCUMENTS:
        with parsing(name, suffix[1:]):
            return unify_newlines(_document_text(data, suffix, raw))
    text = decode_text(data, name).text
    if suffix in HTML and not raw:
        with parsing(name, "HTML"):
            return html_to_text(text)
    return text


def _document_text(data: bytes, suffix: str, raw: bool) -> str:
    if suffix in WORD:
        return word_text(data, with_hidden=raw)
    if suffix in SLIDES:
        return slides_text(data)
    from .formats.pdf import pdf_text

    return pdf_text(data)


def encoding_note(data: bytes, suffix: str) -> str:
    """A closing line where the encoding is little more than a guess, so that no misreading is silent."""
    if suffix in _DOCUMENTS or data.isascii():
        return ""
    decoded = decode(data)
    # A Western file with a few accents never scores more, and is the likeliest of all.
    if decoded.confidence >= _SURE_ENOUGH or decoded.encoding == "cp1252":
        return ""
    return f"\n[Read as {decoded.encoding}, which is a guess. If letters look wrong, save the file as UTF-8]"


def unread_note(reasons: list[str]) -> str:
    """A closing line for a search that had to pass over files, so that a miss is not taken for absence."""
    if not reasons:
        return ""
    others = f" (and {len(reasons) - 2} more files)" if len(reasons) > 2 else ""
    return f"\n[Not searched: {'; '.join(clip(redact(reason), 250) for reason in reasons[:2])}{others}]"


def unread_scans(name: str, text: str) -> str:
    """Why a part of this text's file was not searched, or ""."""
    pages = scanned_pages(text) if name.lower().endswith(".pdf") else []
    return f"{name} has no text layer on {len(pages)} of its pages, first on page {pages[0]}" if pages else ""
