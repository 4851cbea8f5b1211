"""The state of files at one moment."""

import hashlib
import os
import stat
import time
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from ..workspace import is_protected_name

MAX_FILE_BYTES = 50_000_000
MAX_TOTAL_BYTES = 250_000_000
MAX_REBUILDABLE_BYTES = 20_000_000
MAX_ENTRIES = 200_000
# What can be installed or built again has a small allowance of its own, and needs no copy to be changed.
_REBUILDABLE = frozenset({"node_modules", "site-packages", "__pycache__", ".tox", ".next", ".gradle"})
_SIGNS_OF_REBUILDABLE = frozenset(
    {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "maven-status"}
)


class Entry(NamedTuple):
    # "closed" is something not looked into: `.git`, or a folder that is unreadable or past MAX_ENTRIES.
    kind: Literal["file", "link", "folder", "closed"]
    mode: int
    content: str | None  # a link's target, or the digest of a file that was copied
    identity: str  # inode, and for a file its size and time: unchanged by a rename
    changed_ns: int  # ctime; 0 when so recent that another change could leave it the same

    @property
    def has_copy(self) -> bool:
        return self.kind == "folder" or self.content is not None


Snapshot = dict[str, Entry]
Keep = Callable[[bytes], str]  # stores a file's bytes and returns their digest


class Scan(NamedTuple):
    entries: Snapshot
    uncopied: list[str]  # could be neither restored nor built again


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def same(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    if (one.kind, one.mode) != (other.kind, other.mode):
        return False
    if one.kind == "folder":
        return True
    if one.content and other.content:
        return one.content == other.content
    return one.identity == other.identity


def look(path: str, keep: Keep | None = None) -> Entry | None:
    """The state of one path, or None if nothing is there. A file to keep may use the whole allowance."""
    limit = MAX_TOTAL_BYTES if keep else MAX_FILE_BYTES
    try:
        status = os.lstat(path)
        entry = _entry(path, status)
    except OSError:
        return None
    if entry and entry.kind == "file" and status.st_size <= limit:
        return _copied(path, entry, keep or digest, limit)
    return entry


def scan(roots: list[str], home: str, known: Snapshot, keep: Keep | None, *, copy_env: bool) -> Scan:
    """Everything under the roots. Only files that differ from `known` are read, and none without `keep`."""
    snapshot, sizes, rebuildable = _walk(roots, home, skip_rebuildable=keep is None)
    room = {False: MAX_TOTAL_BYTES, True: MAX_REBUILDABLE_BYTES}
    fresh = []
    for path, size in sizes.items():
        old = known.get(path)
        if old and old.content and old.changed_ns and old._replace(content=None) == snapshot[path]:
            snapshot[path] = old
            room[path in rebuildable] -= size
        elif copy_env or not _is_env_file(path):
            fresh.append((size, path))
    uncopied = [path for path, entry in snapshot.items() if entry.kind == "closed" and not _is_git(path)]
    for size, path in sorted(fresh):
        fits = size <= min(MAX_FILE_BYTES, room[path in rebuildable])
        if fits:
            room[path in rebuildable] -= size
        if fits and keep:
            snapshot[path] = _copied(path, snapshot[path], keep, MAX_FILE_BYTES)
        if not fits or (keep and not snapshot[path].content):
            uncopied.append(path)
    return Scan(snapshot, [path for path in uncopied if path not in rebuildable])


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


def is_rebuildable(folder: str) -> bool:
    signs = (os.path.join(folder, sign) for sign in _SIGNS_OF_REBUILDABLE)
    return os.path.basename(folder) in _REBUILDABLE or any(map(os.path.lexists, signs))


def _walk(roots: list[str], home: str, skip_rebuildable: bool) -> tuple[Snapshot, dict[str, int], set[str]]:
    """Every entry, the size of each file, and which paths are rebuildable."""
    snapshot: Snapshot = {}
    sizes: dict[str, int] = {}
    rebuildable: set[str] = set()
    pending, last = deque(roots), deque[str]()  # rebuildable folders must not use up MAX_ENTRIES first
    while pending or (last and not skip_rebuildable):
        folder = (pending or last).popleft()
        names = _names(folder) if len(snapshot) < MAX_ENTRIES else None
        if names is None and folder in snapshot:
            snapshot[folder] = snapshot[folder]._replace(kind="closed")
        if folder not in roots and _SIGNS_OF_REBUILDABLE.intersection(names or ()):
            rebuildable.add(folder)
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
                (last if path in rebuildable else pending).append(path)
    return snapshot, sizes, rebuildable


def _names(folder: str) -> list[str] | None:
    try:
        return sorted(os.listdir(folder)) if os.access(folder, os.X_OK) else None
    except OSError:
        return None


def _entry(path: str, status: os.stat_result) -> Entry | None:
    mode, inode = stat.S_IMODE(status.st_mode), str(status.st_ino)
    if _is_git(path):
        return Entry("closed", mode, None, inode, 0)
    if stat.S_ISREG(status.st_mode):
        tick_ns = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        is_settled = time.time_ns() - status.st_ctime_ns > tick_ns
        changed_ns = status.st_ctime_ns if is_settled else 0
        return Entry("file", mode, None, f"{inode}:{status.st_size}:{status.st_mtime_ns}", changed_ns)
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", mode, None, inode, 0)
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", 0, os.readlink(path), inode, 0)
    return None


def _copied(path: str, entry: Entry, keep: Keep, limit: int) -> Entry:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError:
        return entry
    return entry._replace(content=keep(data)) if len(data) <= limit else entry


def _is_git(path: str) -> bool:
    return path.endswith(os.sep + ".git")


def _is_env_file(path: str) -> bool:
    """A sandboxed command cannot change these, so their secrets need no second home."""
    return os.sep + ".env" in path and is_protected_name(os.path.basename(path))
