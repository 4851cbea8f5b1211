"""Copying a text file of any size for DuckDB, which reads only UTF-8."""

import re
import shutil
from itertools import islice
from pathlib import Path

from ....state.charset import decode
from ...base import ToolFailure
from ...files.documents import encoding_note
from ..table import Table

SMALL_BYTES = 256_000
_SAMPLE_CHUNKS = 4
_OPENING_CHARS = 20_000


def copy_as_utf8(table: Table, path: Path, copy: Path, *, trust_start: bool = False) -> None:
    """With `trust_start`, a large file that starts as UTF-8 is copied as it is, for DuckDB to check."""
    given = table.options.encoding
    encoding = given or _encoding(table, path, _SAMPLE_CHUNKS if trust_start else None)
    is_small = path.stat().st_size <= SMALL_BYTES
    if trust_start and encoding == "utf-8" and not given and not is_small:
        shutil.copyfile(path, copy)
    else:
        _transcode(table, path, copy, encoding)
    with copy.open(encoding="utf-8", errors="replace") as file:
        table.opening = file.read(SMALL_BYTES if is_small else _OPENING_CHARS)


def _transcode(table: Table, path: Path, copy: Path, encoding: str) -> None:
    errors = "strict" if table.options.encoding else "replace"
    damaged = 0
    try:
        with (
            path.open(encoding=encoding, errors=errors) as source,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            text = source.read(SMALL_BYTES).removeprefix("\ufeff")
            while text:
                damaged += text.count("\ufffd")
                target.write(text)
                text = source.read(SMALL_BYTES)
    except UnicodeError as error:
        raise ToolFailure(f"{table.name} is not in {encoding} ({error}). Leave the encoding out.") from None
    if damaged:
        table.notes.append(
            f"{table.name}: {damaged} characters cannot be read as {encoding}, and stand as \ufffd. "
            "If it has another encoding, give that with the option encoding='NAME'."
        )


def _encoding(table: Table, path: Path, most_chunks: int | None) -> str:
    """Told from the first parts of the file that are more than ASCII."""
    with path.open("rb") as file:
        chunks = islice(iter(lambda: file.read(SMALL_BYTES) + file.readline(SMALL_BYTES), b""), most_chunks)
        sample = list(
            islice((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), _SAMPLE_CHUNKS)
        )
    if not sample:
        return "utf-8"
    data = b"".join(sample)
    if len(data) > SMALL_BYTES // 4 and b"\0" not in data:  # pages of ASCII would drown a few Chinese lines
        data = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    decoded = decode(data)
    if decoded.is_binary:
        cure = " It may be a workbook: name it .xlsx." if re.match(b"PK|\xd0\xcf", sample[0]) else ""
        raise ToolFailure(f"{table.name} is a binary file, not text.{cure}")
    if doubt := encoding_note(data, ""):
        table.notes.append(f"{table.name}: {doubt.strip().strip('[]')}, or give the option encoding='NAME'.")
    return decoded.encoding or "utf-8"
