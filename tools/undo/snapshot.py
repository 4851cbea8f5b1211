"""The state of files at one moment."""

import hashlib
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from ..workspace import is_protected_name

MAX_FILE_BYTES = 50_000_000
MAX_TOTAL_BYTES = 250_000_000
MAX_REBUILDABLE_BYTES = 20_000_000
MAX_ENTRIES = 200_000
# These can be installed or built again, so they have a small allowance of their own.
_REBUILDABLE = frozenset({"node_modules", ".venv", "venv", "site-packages", "__pycache__", "target", ".tox"})


class Entry(NamedTuple):
    # "closed" is something not looked into: `.git`, or a folder that is unreadable or past MAX_ENTRIES.
    kind: Literal["file", "link", "folder", "closed"]
    mode: int
    content: str | None  # a link's target, or the digest of a file that was copied
    identity: str  # inode, and for a file its size and time: unchanged by a rename
    changed_ns: int  # ctime; 0 when so recent that another change could leave it the same


Snapshot = dict[str, Entry]
Keep = Callable[[bytes], str]  # stores a file's bytes and returns their digest


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def same(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    if (one.kind, one.mode) != (other.kind, other.mode):
        return False
    if one.kind == "folder":
        return True
    return one.content == other.content if one.content and other.content else one.identity == other.identity


def look(path: str, keep: Keep = digest) -> Entry | None:
    """The state of one path, or None if nothing is there."""
    try:
        status = os.lstat(path)
        entry = _entry(path, status)
    except OSError:
        return None
    return (
        _copied(path, entry, keep)
        if entry and entry.kind == "file" and status.st_size <= MAX_FILE_BYTES
        else entry
    )


def scan(roots: Iterable[str], home: str, known: Snapshot, keep: Keep, *, copy_env: bool) -> Snapshot:
    """Everything under the roots. Only files that differ from `known` are read."""
    snapshot, sizes, rebuildable = _walk(roots, home)
    room, fresh = {False: MAX_TOTAL_BYTES, True: MAX_REBUILDABLE_BYTES}, []
    for path, size in sizes.items():
        entry, old = snapshot[path], known.get(path)
        if old and old.content and old.changed_ns and old._replace(content=None) == entry:
            snapshot[path] = old
            room[path in rebuildable] -= size
        elif size <= MAX_FILE_BYTES and (copy_env or not _is_env_file(path)):
            fresh.append((size, path))
    for size, path in sorted(fresh):
        if size <= room[path in rebuildable]:
            snapshot[path] = _copied(path, snapshot[path], keep)
            room[path in rebuildable] -= size
    return snapshot


def differences(before: Snapshot, after: Snapshot) -> dict[str, tuple[Entry | None, Entry | None]]:
    """What changed. Nothing is known of what lies in a closed folder."""
    changed = {
        path: (before.get(path), after.get(path))
        for path in before.keys() | after.keys()
        if not same(before.get(path), after.get(path))
    }
    closed = tuple(
        path + os.sep
        for path, (old, new) in changed.items()
        if old and new and {old.kind, new.kind} == {"closed", "folder"}
    )
    return {path: pair for path, pair in changed.items() if not path.startswith(closed)}


def _walk(roots: Iterable[str], home: str) -> tuple[Snapshot, dict[str, int], set[str]]:
    """Every entry, the size of each file, and which paths are rebuildable."""
    snapshot: Snapshot = {}
    sizes: dict[str, int] = {}
    rebuildable: set[str] = set()
    pending = deque(roots)
    while pending:
        folder = pending.popleft()
        names = _names(folder) if len(snapshot) < MAX_ENTRIES else None
        if names is None and folder in snapshot:
            snapshot[folder] = snapshot[folder]._replace(kind="closed")
        prefix = os.path.join(folder, "")
        for name in names or ():
            path = prefix + name
            try:
                status = os.lstat(path)
                entry = _entry(path, status)
            except OSError:
                continue
            if entry is None or path == home:
                continue
            snapshot[path] = entry
            if name in _REBUILDABLE or folder in rebuildable:
                rebuildable.add(path)
            if entry.kind == "file":
                sizes[path] = status.st_size
            elif entry.kind == "folder":
                pending.append(path)
    return snapshot, sizes, rebuildable


def _names(folder: str) -> list[str] | None:
    try:
        return sorted(os.listdir(folder)) if os.access(folder, os.X_OK) else None
    except OSError:
        return None


def _entry(path: str, status: os.stat_result) -> Entry | None:
    mode, inode = stat.S_IMODE(status.st_mode), str(status.st_ino)
    if path.endswith(os.sep + ".git"):
        return Entry("closed", mode, None, inode, 0)
    if stat.S_ISREG(status.st_mode):
        tick_ns = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        changed_ns = status.st_ctime_ns if time.time_ns() - status.st_ctime_ns > tick_ns else 0
        return Entry("file", mode, None, f"{inode}:{status.st_size}:{status.st_mtime_ns}", changed_ns)
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", mode, None, inode, 0)
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", 0, os.readlink(path), inode, 0)
    return None


def _copied(path: str, entry: Entry, keep: Keep) -> Entry:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError:
        return entry
    return entry._replace(content=keep(data)) if len(data) <= MAX_FILE_BYTES else entry


def _is_env_file(path: str) -> bool:
    """A sandboxed command cannot change these, so their secrets need no second home."""
    return os.sep + ".env" in path and is_protected_name(os.path.basename(path))
