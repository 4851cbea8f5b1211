"""Replacing a file in one step, so that no crash leaves half of it."""

import errno
import hashlib
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ..base import ToolFailure
from ..builtin import os_errors
from ..undo import recorded
from ..workspace import Workspace
from .documents import check_regular
from .names import locate
from .seen import Seen, note_seen, version_of
from .text import TextFile

MAX_REPLACED_BYTES = 1_000_000_000
NO_FILE = "absent"


def writable(workspace: Workspace, path: str) -> Path:
    """The file that a write to `path` would make or replace, or a refusal."""
    real = locate(workspace, path, write=True)
    with os_errors(path):
        if path.endswith("/"):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if real.exists():
            check_regular(real, path, MAX_REPLACED_BYTES)
            # A rename would get past the file's own mode, which says that it is not to be changed.
            if not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return real


def encode_as(form: TextFile, text: str, name: str, untouched: int | None = None) -> bytes:
    try:
        return form.encode(text, untouched)
    except UnicodeEncodeError as error:
        raise ToolFailure(
            f"{name} is saved as {form.encoding}, which has no {error.object[error.start]!r}. "
            "Leave that character out, or write a new file."
        ) from None


def version(workspace: Workspace, path: str) -> str:
    """What a write to `path` would replace, for `Review.basis`."""
    real = writable(workspace, path)
    if not real.exists():
        return NO_FILE
    with os_errors(path), real.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save(workspace: Workspace, path: str, data: bytes) -> None:
    """Write undoably. The thread remembers the new version as its own."""
    real = writable(workspace, path)
    with os_errors(path), recorded(workspace, paths=[real]):
        real.parent.mkdir(parents=True, exist_ok=True)
        if real.exists() and real.stat().st_nlink > 1:
            _write_in_place(real, data)
        else:
            _replace(real, data)
    note_seen(workspace.display(real), Seen(version_of(data), "none"))


def _replace(real: Path, data: bytes) -> None:
    draft = real.with_name(f".react-loop-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if real.exists():
                _copy_permissions(real, draft)
            _write_through(file, data)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


def _write_in_place(real: Path, data: bytes) -> None:
    """A rename would part the file from its hard links. It grows first, so a full disk changes nothing."""
    size = real.stat().st_size
    try:
        with real.open("ab") as file:
            _write_through(file, data[size:])
    except OSError:
        os.truncate(real, size)
        raise
    with real.open("r+b") as file:
        file.truncate(len(data))
        _write_through(file, data)


def _write_through(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no chown
        shutil.chown(target, group=status.st_gid)
        shutil.chown(target, user=status.st_uid)
    shutil.copystat(source, target)  # the mode, access lists and other attributes
    os.utime(target)
