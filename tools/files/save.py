"""Replacing a file in one step, so that no crash leaves half of it."""

import errno
import os
import secrets
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from ..base import ToolFailure
from ..builtin import os_errors
from ..undo import recorded
from ..workspace import Workspace
from .documents import check_regular
from .text import TextFile
from .walk import locate

MAX_REPLACED_BYTES = 1_000_000_000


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


def encode_as(form: TextFile, text: str, name: str) -> bytes:
    try:
        return form.encode(text)
    except UnicodeEncodeError as error:
        raise ToolFailure(
            f"{name} is saved as {form.encoding}, which has no {error.object[error.start]!r}. "
            "Leave that character out, or write a new file."
        ) from None


def save(workspace: Workspace, path: str, data: bytes) -> None:
    """Write atomically and undoably, keeping the mode and owner of a file that is there."""
    real = writable(workspace, path)
    with os_errors(path), recorded(workspace, paths=[real]):
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".react-loop-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("xb") as file:
                if real.exists():
                    _copy_permissions(real, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no chown
        shutil.chown(target, group=status.st_gid)
        shutil.chown(target, user=status.st_uid)
    target.chmod(stat.S_IMODE(status.st_mode))
