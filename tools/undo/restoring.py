"""Puts files back as they were, leaving alone what someone else has changed."""

import errno
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .snapshot import Entry, look, same
from .store import Change, Store


@dataclass
class UndoResult:
    restored: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)  # the thread had created these
    conflicts: dict[Path, str] = field(default_factory=dict)  # left alone, and why; `force` overrides
    failed: dict[Path, str] = field(default_factory=dict)  # cannot be restored, and why

    @property
    def complete(self) -> bool:
        return not self.conflicts and not self.failed


class Restorer:
    def __init__(self, store: Store, changes: dict[str, Change], force: bool) -> None:
        self.store, self.force, self.result = store, force, UndoResult()
        self.todo = dict(sorted(changes.items()))  # a folder sorts before what it holds
        self._locked: dict[str, int] = {}  # folders that were opened for the work, with their modes

    def run(self) -> UndoResult:
        try:
            self._each(self._check)
            self._each(lambda path, _: self._unlock(os.path.dirname(path)))
            self._move_back_uncopied()
            self._each(self._check_copy)
            self._each(self._clear, deepest_first=True)
            self._each(self._put_back)
            self._each(self._finish, deepest_first=True)
        finally:
            for folder, mode in sorted(self._locked.items(), reverse=True):
                with suppress(OSError):
                    os.chmod(folder, mode)
        return self.result

    def _each(self, step: Callable[[str, Change], None], *, deepest_first: bool = False) -> None:
        for path in sorted(self.todo, reverse=deepest_first):
            try:
                step(path, self.todo[path])
            except OSError as error:
                self._leave(path, self.result.failed, error.strerror or str(error))

    def _leave(self, path: str, reasons: dict[Path, str], why: str) -> None:
        reasons[Path(path)] = why
        del self.todo[path]

    def _check(self, path: str, change: Change) -> None:
        now = _state(path)
        if same(now, change.before) or (now is None and change.before is None):
            del self.todo[path]
        elif change.before is None and os.path.basename(path) == ".git":
            self._leave(path, self.result.failed, "undo never deletes git history")
        elif not self.force and (change.shared or not _is_as_left(now, change.after)):
            self._leave(path, self.result.conflicts, "it was also changed outside this thread")
        elif change.before:
            self._unlock(path)

    def _unlock(self, folder: str) -> None:
        """Let its owner into a folder, so that what it holds can be restored."""
        with suppress(OSError):
            mode = os.lstat(folder).st_mode
            if stat.S_ISDIR(mode) and mode & 0o700 != 0o700 and _is_real(folder):
                os.chmod(folder, mode | 0o700)
                self._locked[folder] = stat.S_IMODE(mode)

    def _move_back_uncopied(self) -> None:
        """A file too large to copy, or a `.git`, may only have been moved."""
        moved = {
            change.after.identity: path
            for path, change in self.todo.items()
            if change.after and change.before is None and change.after.kind != "folder"
        } | {
            entry.identity: str(path)
            for path in self.result.failed
            if (entry := _state(str(path))) and entry.kind == "closed"
        }
        for path, (before, _, _) in list(self.todo.items()):
            source = moved.get(before.identity) if before and not _has_copy(before) else None
            if source and not os.path.lexists(path) and _is_real(path) and same(_state(source), before):
                with suppress(OSError):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    os.rename(source, path)
                    self.todo.pop(source, None)
                    self.result.failed.pop(Path(source), None)

    def _check_copy(self, path: str, change: Change) -> None:
        if change.before and not _has_copy(change.before) and not _differs_in_mode_only(path, change.before):
            self._leave(
                path, self.result.failed, "no copy was kept: it was too large, unreadable or protected"
            )

    def _clear(self, path: str, change: Change) -> None:
        now, before = _state(path), change.before
        if now is None or (before and (before.kind == now.kind or "closed" in (before.kind, now.kind))):
            return
        if now.kind in ("folder", "closed"):
            self._remove_folder(path, change)
        elif before is None and now.kind == "file" and self._lost_a_file() and not self.force:
            self._leave(
                path, self.result.conflicts, "it may hold all that is left of a file that had no copy"
            )
        else:
            os.unlink(path)

    def _remove_folder(self, path: str, change: Change) -> None:
        try:
            os.rmdir(path)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            if change.after and change.after.kind == "closed":
                why = "the thread made it, but what it holds could not be recorded; remove it yourself"
                self._leave(path, self.result.failed, why)
            else:
                self._leave(path, self.result.conflicts, "the folder holds files that were left alone")
        else:
            self._locked.pop(path, None)

    def _lost_a_file(self) -> bool:
        """As after `gzip huge.log`, where removing the new file would lose the data for good."""
        return any(not os.path.lexists(path) for path in self.result.failed)

    def _put_back(self, path: str, change: Change) -> None:
        before = change.before
        if before is None:
            return
        if not _is_real(path):
            self._leave(path, self.result.failed, "a folder above it is now a link")
            return
        os.makedirs(path if before.kind == "folder" else os.path.dirname(path), exist_ok=True)
        if before.kind == "link":
            Path(path).unlink(missing_ok=True)
            os.symlink(str(before.content), path)
        elif before.content:
            _replace(path, self.store.copy(before.content))

    def _finish(self, path: str, change: Change) -> None:
        if change.before and change.before.kind != "link":
            os.chmod(path, change.before.mode)
            self._locked.pop(path, None)
        (self.result.restored if change.before else self.result.removed).insert(0, Path(path))


def _is_real(path: str) -> bool:
    """Whether no link lies on the way to the path: one could lead out of the workspace."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) == folder


def _state(path: str) -> Entry | None:
    return look(path) if _is_real(path) else None


def _is_as_left(now: Entry | None, after: Entry | None) -> bool:
    """A scan calls a folder that it cannot list closed, and a look at that one path does not."""
    if now and after and (now.kind, after.kind) == ("folder", "closed"):
        now = now._replace(kind="closed")
    return same(now, after)


def _has_copy(entry: Entry) -> bool:
    return entry.kind == "folder" or entry.content is not None


def _differs_in_mode_only(path: str, before: Entry) -> bool:
    now = _state(path)
    return now is not None and now.identity == before.identity


def _replace(path: str, data: bytes) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".undo-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        if os.name == "posix":
            owner = os.lstat(path if os.path.lexists(path) else os.path.dirname(path))
            with suppress(PermissionError):  # only root can, and only root needs to
                os.chown(temporary, owner.st_uid, owner.st_gid)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
