"""The text of any file that a person would call readable."""

import errno
import io
import logging
import os
import re
import stat
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any

from ...rules.secrets.redaction import redact
from ...state.charset import decode
from ..base import ToolFailure
from ..builtin import MissingExtra, clip, os_errors
from .html_text import html_to_text
from .text import TextFile, unify_newlines

MB = 1_000_000
MAX_FILE_BYTES = 32 * MB
MAX_UNPACKED_BYTES = 256 * MB
HTML = (".html", ".htm", ".xhtml")
WORKBOOKS = (".xlsx", ".xlsm")
# Ligatures, and the radicals that PDF writers give for Chinese characters of the same shape.
_PRINTED_FORMS = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")
_MAX_WORD_COLUMNS = 63
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapping of an encrypted xlsx or docx file
_SAVE_AS = {".xls": "xlsx", ".ods": "xlsx", ".doc": "docx", ".odt": "docx", ".ppt": "PDF", ".pptx": "PDF"}


class BinaryFile(ToolFailure):
    """The file holds no text, so a search of its folder has missed nothing."""


class SheetNumber(str):
    """A cell that holds a real number, so that its point is a decimal point in any country."""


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


def read_text(path: Path, name: str, *, markup: bool = False) -> str:
    """The file's text, not yet redacted. With `markup`, HTML is given as it is written."""
    return text_of(read_bytes(path, name), path.suffix.lower(), name, markup=markup)


def text_of(data: bytes, suffix: str, name: str, *, markup: bool = False) -> str:
    if extract := _EXTRACTORS.get(suffix):
        return unify_newlines(extract(data, name))
    text = decode_text(data, name).text
    return unify_newlines(html_to_text(text)) if suffix in HTML and not markup else text


def unread_note(reasons: list[str]) -> str:
    """A closing line for a search that had to pass over files, so that a miss is not taken for absence."""
    if not reasons:
        return ""
    others = f" (and {len(reasons) - 2} more files)" if len(reasons) > 2 else ""
    return f"\n[Not searched: {'; '.join(clip(redact(reason), 250) for reason in reasons[:2])}{others}]"


def read_sheets(data: bytes, name: str) -> dict[str, list[list[str]]]:
    """Each sheet's rows as text, with the visible sheets first. A formula gives its saved value."""
    with _parsing(name, "xlsx"):
        import openpyxl

        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like, which are not read

        def load(data_only: bool) -> Any:
            return openpyxl.load_workbook(_archive(data, name), read_only=True, data_only=data_only)

        values, formulas = load(data_only=True), load(data_only=False)
        sheets = sorted(values.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        return {sheet.title: _sheet_rows(sheet, formulas[sheet.title]) for sheet in sheets}


def _sheet_rows(sheet: Any, with_formulas: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs save a wrong size
    rows, unsaved = [], set()
    for cells in sheet.iter_rows():
        rows.append([_cell_text(cell.value, cell.number_format or "") for cell in cells])
        blank = (cell for cell in cells if cell.value is None and cell.data_type == "n")
        unsaved |= {(cell.row - 1, cell.column - 1) for cell in blank if hasattr(cell, "row")}
    if unsaved:  # a formula that no spreadsheet program has worked out is shown, not taken for a blank
        with_formulas.reset_dimensions()
        written = list(with_formulas.iter_rows(values_only=True))
        for row, column in unsaved:
            rows[row][column] = str(written[row][column] or "")
    return rows


def _cell_text(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))  # a postcode shown as 00501
    if isinstance(value, float):
        return SheetNumber(int(value) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _workbook_text(data: bytes, name: str) -> str:
    lines = []
    for title, rows in read_sheets(data, name).items():
        lines.append(f"[Sheet: {title}]")
        lines += [_row_text(row) for row in rows if any(row)]
    return "\n".join(lines)


def _row_text(cells: list[str]) -> str:
    last = max((index for index, cell in enumerate(cells) if cell), default=0)
    return " | ".join(" ".join(cell.split()) for cell in cells[: last + 1])


def _word_text(data: bytes, name: str) -> str:
    with _parsing(name, "docx"):
        import docx
        from docx.oxml import parse_xml

        document = docx.Document(_archive(data, name))
        notes = [
            relation.target_part
            for relation in document.part.rels.values()
            if relation.reltype.endswith(("/header", "/footer", "/footnotes", "/endnotes"))
        ]
        parts = [document.element, *(parse_xml(part.blob) for part in notes)]
        return "\n".join(line for part in parts for line in _word_lines(part) if line.strip())


def _word_lines(element: Any) -> Iterator[str]:
    """Walks the XML, because `Document.paragraphs` skips tables, text boxes and tracked insertions."""
    for child in element.iterchildren("{*}*"):
        tag = child.tag.rpartition("}")[2]
        if tag == "tr":
            yield _row_text(_word_cells(child))
        elif tag == "p":
            yield "".join(_word_pieces(child))
        else:
            yield from _word_lines(child)


def _word_cells(row: Any) -> list[str]:
    """A merged cell is followed by empty ones, so that the rest stay under their headings."""

    def columns(setting: Any) -> int:
        return 0 if setting is None else min(int(setting.values()[0]), _MAX_WORD_COLUMNS)

    cells = [""] * columns(row.find("{*}trPr/{*}gridBefore"))
    for cell in row.iterchildren("{*}tc", "{*}sdt"):
        cells += [" ".join(_word_lines(cell)), *[""] * (columns(cell.find("{*}tcPr/{*}gridSpan")) - 1)]
    return cells


def _word_pieces(element: Any) -> Iterator[str]:
    marks = {"tab": "\t", "br": "\n", "cr": "\n", "p": "\n", "noBreakHyphen": "-"}
    for child in element.iterchildren("{*}*"):
        tag = child.tag.rpartition("}")[2]
        if tag not in ("pPr", "del", "moveFrom", "Fallback"):
            yield (child.text or "") if tag == "t" else marks.get(tag, "")
            yield from _word_pieces(child)


def _pdf_text(data: bytes, name: str) -> str:
    with _parsing(name, "PDF"):
        import pypdf

        if not (log := logging.getLogger("pypdf")).handlers:
            log.addHandler(logging.NullHandler())  # or its remarks on each odd file go to the terminal

        reader = pypdf.PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise ToolFailure(f"{name} is locked with a password. Save a copy without one.", "permission")
        pages = [page.extract_text().strip() for page in reader.pages]
    pages = [_PRINTED_FORMS.sub(lambda form: unicodedata.normalize("NFKC", form[0]), page) for page in pages]
    if not any(pages):
        raise ToolFailure(f"{name} has no text layer. If it is a scan, run OCR on it first.")
    if len(pages) == 1:
        return pages[0]
    return "\n".join(f"[Page {number}]\n{text or '(no text layer)'}" for number, text in enumerate(pages, 1))


def _archive(data: bytes, name: str) -> io.BytesIO:
    if data.startswith(_OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise ToolFailure(f"{name} is locked with a password. Save a copy without one.", "permission")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ToolFailure(f"{name} is too large: it unpacks to over {MAX_UNPACKED_BYTES // MB} MB.")
    return io.BytesIO(data)


@contextmanager
def _parsing(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise MissingExtra(f"Reading {name}", "documents") from None
    except ToolFailure:
        raise
    except Exception as error:  # these libraries raise nearly anything on a damaged file
        raise ToolFailure(
            f"{name} cannot be read as {kind} ({error}). It may be damaged, locked with a password, "
            "or in another format: save it again."
        ) from None


_EXTRACTORS: dict[str, Callable[[bytes, str], str]] = {
    **dict.fromkeys(WORKBOOKS, _workbook_text),
    ".docx": _word_text,
    ".pdf": _pdf_text,
}
