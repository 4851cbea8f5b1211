"""One SQLite file that holds what threads changed, and copies of the files as they were."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from ...state.errors import SettingsError
from .snapshot import Entry, Snapshot, digest, same

VERSION = 2
CACHED_WORKSPACES = 4
# The statements that lead from each version to the next, beginning with an empty file.
_MIGRATIONS = (
    (
        "CREATE TABLE copies (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
        # The last scan of a workspace. Only a cache.
        "CREATE TABLE scans (roots TEXT PRIMARY KEY, used REAL NOT NULL, snapshot TEXT NOT NULL)",
        # A change that has begun. Its row outlives a crash.
        "CREATE TABLE pending (id TEXT PRIMARY KEY, thread TEXT NOT NULL, scope TEXT NOT NULL,"
        " snapshot TEXT)",
        "CREATE TABLE changes (thread TEXT, path BLOB, change TEXT NOT NULL, PRIMARY KEY (thread, path))",
    ),
    (
        "ALTER TABLE pending ADD turn INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE changes RENAME TO old",
        # `undone` is the number of the undo that took the change back, or 0.
        "CREATE TABLE changes (thread TEXT, undone INTEGER, path BLOB, turn INTEGER, change TEXT NOT NULL,"
        " PRIMARY KEY (thread, undone, path, turn))",
        "INSERT INTO changes SELECT thread, 0, path, 0, change FROM old",
        "DROP TABLE old",
        # What each undo changed. The files that it replaced lie in the thread's folder.
        "CREATE TABLE undos (thread TEXT, number INTEGER, path BLOB, change TEXT NOT NULL,"
        " PRIMARY KEY (thread, number, path))",
    ),
)


class Change(NamedTuple):
    before: Entry | None  # the thread first touched it
    after: Entry | None  # the thread last touched it
    shared: bool = False  # someone else changed it in between, or may have

    @property
    def verb(self) -> Literal["made", "changed", "deleted"] | None:
        """What happened to a file. None for a folder, and for a file that is as it was."""
        was, now = (entry is not None and entry.kind != "folder" for entry in (self.before, self.after))
        if same(self.before, self.after) or not (was or now):
            return None
        if was and now:
            return "changed"
        return "made" if now else "deleted"

    def then(self, later: "Change") -> "Change":
        interleaved = not same(self.after, later.before) and not same(self.before, later.before)
        return Change(self.before, later.after, self.shared or later.shared or interleaved)


class Scope(NamedTuple):
    roots: list[str]
    paths: list[str] | None  # None for everything under the roots
    copy_env: bool

    def covers(self, path: str) -> bool:
        return self.paths is None or path in self.paths


class Pending(NamedTuple):
    order: int
    scope: Scope
    before: Snapshot


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self.may_hold_garbage = False  # copies that nothing refers to any more

    def keep(self, data: bytes) -> str:
        name = digest(data)
        if not self._run("SELECT 1 FROM copies WHERE digest = ?", (name,)).fetchone():
            self._run("INSERT INTO copies VALUES (?, ?)", (name, zlib.compress(data, 1)))
        return name

    def copy(self, name: str) -> bytes:
        row = self._run("SELECT data FROM copies WHERE digest = ?", (name,)).fetchone()
        try:
            return zlib.decompress(row[0] if row else b"")
        except zlib.error:
            raise OSError("its saved copy is damaged") from None

    def last_scan(self, roots: list[str]) -> Snapshot:
        row = self._run("SELECT snapshot FROM scans WHERE roots = ?", (json.dumps(roots),)).fetchone()
        return _snapshot(row[0]) if row else {}

    def save_scan(self, roots: list[str], snapshot: Snapshot) -> None:
        self._run(
            "REPLACE INTO scans VALUES (?, ?, ?)", (json.dumps(roots), time.time(), json.dumps(snapshot))
        )
        self.may_hold_garbage = True
        newest = "SELECT roots FROM scans ORDER BY used DESC LIMIT ?"
        self._run(f"DELETE FROM scans WHERE roots NOT IN ({newest})", (CACHED_WORKSPACES,))

    def begin(self, name: str, thread: str, turn: int, scope: Scope, before: Snapshot) -> None:
        row = (name, thread, json.dumps(scope), json.dumps(before), turn)
        self._run("INSERT INTO pending VALUES (?, ?, ?, ?, ?)", row)

    def pending_names(self, thread: str) -> list[str]:
        return [
            row[0] for row in self._run("SELECT id FROM pending WHERE thread = ? ORDER BY rowid", (thread,))
        ]

    def pending(self, name: str) -> Pending | None:
        row = self._run("SELECT rowid, scope, snapshot FROM pending WHERE id = ?", (name,)).fetchone()
        if row is None:
            return None
        order, scope, before = row
        return Pending(order, Scope(*json.loads(scope)), _snapshot(before))

    def end(self, name: str, thread: str, changes: Mapping[str, Change]) -> None:
        row = self._run("SELECT rowid, turn FROM pending WHERE id = ?", (name,)).fetchone()
        if row is None:
            return
        order, turn = row
        self._run("DELETE FROM pending WHERE id = ?", (name,))
        if not changes:
            return
        changes = dict(changes)
        for other in self.pending_names(thread):
            self._take_over(other, order, changes)
        earlier = self.changes(thread, turn)
        for path, change in changes.items():
            whole = earlier[path].then(change) if path in earlier else change
            row = (thread, os.fsencode(path), turn, json.dumps(whole))
            self._run("REPLACE INTO changes VALUES (?, 0, ?, ?, ?)", row)

    def _take_over(self, name: str, order: int, changes: dict[str, Change]) -> None:
        """A background job's record overlaps those of other steps. Each change goes to the first to end."""
        other = self.pending(name)
        assert other is not None
        for path in filter(other.scope.covers, changes):
            before, after = other.before.pop(path, None), changes[path].after
            if other.order < order and (before is None or before.has_copy):
                changes[path] = changes[path]._replace(before=before)
            if after:
                other.before[path] = after
        self._run("UPDATE pending SET snapshot = ? WHERE id = ?", (json.dumps(other.before), name))

    def changes(self, thread: str, turn: int | None = None) -> dict[str, Change]:
        """Those of one turn, or the sum of all."""
        query = "SELECT path, change FROM changes WHERE thread = ? AND undone = 0 AND turn = ifnull(?, turn)"
        changes: dict[str, Change] = {}
        for name, text in self._run(f"{query} ORDER BY turn", (thread, turn)):
            path, change = os.fsdecode(name), _change(text)
            changes[path] = changes[path].then(change) if path in changes else change
        return changes

    def begin_undo(self, thread: str, changes: Mapping[str, Change], at_least: int) -> int:
        """Returns the number of this undo."""
        query = "SELECT ifnull(max(number), 0) + 1 FROM undos WHERE thread = ?"
        number: int = max(self._run(query, (thread,)).fetchone()[0], at_least)
        for path, change in changes.items():
            self._run(
                "INSERT INTO undos VALUES (?, ?, ?, ?)",
                (thread, number, os.fsencode(path), json.dumps(change)),
            )
        return number

    def end_undo(self, thread: str, turn: int | None, number: int, done: set[str]) -> None:
        for path in self._undo(thread, number):
            if path in done:
                self._run(
                    "UPDATE changes SET undone = ?"
                    " WHERE thread = ? AND undone = 0 AND path = ? AND turn = ifnull(?, turn)",
                    (number, thread, os.fsencode(path), turn),
                )
            else:
                self._drop_undo(thread, number, path)

    def last_undo(self, thread: str) -> tuple[int, dict[str, Change]]:
        number = self._run("SELECT max(number) FROM undos WHERE thread = ?", (thread,)).fetchone()[0]
        return number, self._undo(thread, number)

    def end_redo(self, thread: str, number: int, done: set[str]) -> None:
        for path in done:
            self._drop_undo(thread, number, path)
            self._run(
                "UPDATE OR REPLACE changes SET undone = 0 WHERE thread = ? AND undone = ? AND path = ?",
                (thread, number, os.fsencode(path)),
            )

    def _undo(self, thread: str, number: int) -> dict[str, Change]:
        rows = self._run("SELECT path, change FROM undos WHERE thread = ? AND number = ?", (thread, number))
        return {os.fsdecode(path): _change(change) for path, change in rows}

    def _drop_undo(self, thread: str, number: int, path: str) -> None:
        self._run(
            "DELETE FROM undos WHERE thread = ? AND number = ? AND path = ?",
            (thread, number, os.fsencode(path)),
        )

    def threads(self) -> list[str]:
        query = "SELECT thread FROM changes WHERE undone = 0 UNION SELECT thread FROM pending"
        return [row[0] for row in self._run(query)]

    def turns(self, thread: str) -> list[int]:
        query = "SELECT DISTINCT turn FROM changes WHERE thread = ? AND undone = 0 ORDER BY turn"
        return [row[0] for row in self._run(query, (thread,))]

    def forget(self, thread: str) -> None:
        """The scans go too: they hold copies of what the thread wrote."""
        for table in ("changes", "pending", "undos"):
            self._run(f"DELETE FROM {table} WHERE thread = ?", (thread,))
        self._run("DELETE FROM scans")
        self.may_hold_garbage = True

    def drop_unused_copies(self) -> None:
        digests = "SELECT json_extract(change, '$[0][2]'), json_extract(change, '$[1][2]') FROM changes"
        used = {name for row in self._run(digests) for name in row}
        for (snapshot,) in self._run("SELECT snapshot FROM scans UNION ALL SELECT snapshot FROM pending"):
            used.update(entry[2] for entry in json.loads(snapshot).values())
        for (name,) in self._run("SELECT digest FROM copies").fetchall():
            if name not in used:
                self._run("DELETE FROM copies WHERE digest = ?", (name,))


def store_path(home: Path) -> Path:
    return home / "undo" / "undo.db"


def thread_folder(home: Path, thread: str) -> Path:
    """Holds the files that undo set aside, and the sandbox's /tmp."""
    return store_path(home).with_name(digest(thread.encode(errors="backslashreplace"))[:16])


@contextmanager
def opened(home: Path) -> Iterator[Store]:
    """One transaction, which other processes wait for."""
    path = store_path(home)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        if not path.exists():  # closing any other handle on it would drop this process's locks
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=120, isolation_level=None)) as connection:
            for statement in ("PRAGMA auto_vacuum = FULL", "PRAGMA secure_delete = ON", "BEGIN IMMEDIATE"):
                connection.execute(statement)
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise SettingsError(f"{path} was written by a newer react-loop. Upgrade this one.")
            for reached, statements in enumerate(_MIGRATIONS[version:], version + 1):
                for statement in (*statements, f"PRAGMA user_version = {reached}"):
                    connection.execute(statement)
            store = Store(connection)
            yield store
            if store.may_hold_garbage:
                store.drop_unused_copies()
            connection.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise SettingsError(
            f"The undo data in {path} cannot be used: {error}. "
            "Free some disk space, move that file away, or set REACT_HOME to a writable folder."
        ) from None


def _snapshot(text: str) -> Snapshot:
    return {path: Entry(*entry) for path, entry in json.loads(text).items()}


def _change(text: str) -> Change:
    before, after, shared = json.loads(text)
    return Change(Entry(*before) if before else None, Entry(*after) if after else None, shared)
