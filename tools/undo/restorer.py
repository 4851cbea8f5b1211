"""Puts files back as they were. It keeps what it replaces, and leaves alone what someone else has changed."""

import errno
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from .snapshot import Entry, look, same
from .store import Change

Write = Callable[[str, Entry, BinaryIO], None]  # writes what a path held into an open file
# Always the same, so that the next undo clears what an interrupted one left.
_DRAFT = ".react-loop-undo.tmp"


@dataclass
class UndoResult:
    restored: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)  # the thread had created these
    conflicts: dict[Path, str] = field(default_factory=dict)  # left alone, and why; `force` overrides
    failed: dict[Path, str] = field(default_factory=dict)  # cannot be restored, and why
    kept: Path | None = None  # the folder that holds the files which were overwritten or removed

    @property
    def left(self) -> set[str]:
        return {str(path) for path in (*self.conflicts, *self.failed)}

    @property
    def complete(self) -> bool:
        return not self.conflicts and not self.failed


def kept_path(folder: Path, path: str) -> Path:
    return folder.joinpath(*Path(path).parts[1:])


class Restorer:
    def __init__(self, changes: dict[str, Change], write: Write, keep_in: Path, force: bool) -> None:
        self.write, self.keep_in, self.force = write, keep_in, force
        self.result = UndoResult()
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
        now = state_of(path)
        if same(now, change.before):
            del self.todo[path]
        elif change.before is None and os.path.basename(path) == ".git":
            self._leave(path, self.result.failed, "undo never deletes git history")
        elif not self.force and (change.shared or not _is_as_left(now, change)):
            self._leave(
                path, self.result.conflicts, "it was also changed by a later turn or outside this thread"
            )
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
            if (entry := state_of(str(path))) and entry.kind == "closed"
        }
        for path, (before, _, _) in list(self.todo.items()):
            if before is None or before.has_copy:
                continue
            source = moved.get(before.identity)
            if source and not os.path.lexists(path) and _is_real(path) and same(state_of(source), before):
                with suppress(OSError):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    os.rename(source, path)
                    self.todo.pop(source, None)
                    self.result.failed.pop(Path(source), None)

    def _check_copy(self, path: str, change: Change) -> None:
        if change.before and not change.before.has_copy and not _differs_in_mode_only(path, change.before):
            self._leave(
                path, self.result.failed, "no copy was kept: it was too large, unreadable or protected"
            )

    def _clear(self, path: str, change: Change) -> None:
        now, before = state_of(path), change.before
        if now is None or (before and (before.kind == now.kind or "closed" in (before.kind, now.kind))):
            return
        if now.kind in ("folder", "closed"):
            self._remove_folder(path, change)
        elif before is None and now.kind == "file" and self._lost_a_file() and not self.force:
            self._leave(
                path, self.result.conflicts, "it may hold all that is left of a file that had no copy"
            )
        elif now.kind == "file":
            shutil.move(path, self._place_for(path))
        else:
            os.unlink(path)

    def _place_for(self, path: str) -> Path:
        place = kept_path(self.keep_in, path)
        place.parent.mkdir(parents=True, exist_ok=True)
        self.result.kept = self.keep_in
        return place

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
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if before.kind == "folder":
            os.makedirs(path, exist_ok=True)
        if before.content is None:
            return
        draft = Path(path).with_name(_DRAFT)
        draft.unlink(missing_ok=True)
        try:
            if before.kind == "link":
                draft.symlink_to(before.content)
                draft.replace(path)
            else:
                self._replace(path, before, draft)
        finally:
            draft.unlink(missing_ok=True)

    def _replace(self, path: str, before: Entry, draft: Path) -> None:
        draft.touch(0o600)
        with draft.open("wb") as file:
            self.write(path, before, file)
        exists = os.path.lexists(path)
        status = os.lstat(path if exists else os.path.dirname(path))
        if exists:
            shutil.copy2(path, self._place_for(path))
        if exists and status.st_nlink > 1 and before.identity.startswith(f"{status.st_ino}:"):
            shutil.copyfile(draft, path)  # in place, so that its hard links are restored with it
            return
        if os.name == "posix":
            with suppress(PermissionError):  # only root can, and only root needs to
                os.chown(draft, status.st_uid, status.st_gid)
        draft.chmod(before.mode)
        draft.replace(path)

    def _finish(self, path: str, change: Change) -> None:
        if change.before and change.before.kind != "link":
            os.chmod(path, change.before.mode)
            self._locked.pop(path, None)
        done = self.result.restored if change.before else self.result.removed
        done.insert(0, Path(path))


def _is_real(path: str) -> bool:
    """Whether no link lies on the way to the path: one could lead out of the workspace."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) == folder


def state_of(path: str) -> Entry | None:
    return look(path) if _is_real(path) else None


def _is_as_left(now: Entry | None, change: Change) -> bool:
    """As the thread left it, or as an interrupted undo did."""
    before, after, _ = change
    if now is None:
        return after is None or (before is not None and before.kind != after.kind)
    if now.kind == "folder" and before and before.kind == "folder":
        return True
    if now.kind == "folder" and after and after.kind == "closed":  # only a scan calls a folder closed
        now = now._replace(kind="closed")
    return same(now, after)


def _differs_in_mode_only(path: str, before: Entry) -> bool:
    now = state_of(path)
    return now is not None and now.identity == before.identity
