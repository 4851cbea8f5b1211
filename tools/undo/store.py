"""One SQLite file that holds what threads changed, and copies of the files as they were."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...state.errors import SettingsError
from .snapshot import Entry, Snapshot, digest, same

VERSION = 1
CACHED_WORKSPACES = 4
_SCHEMA = (
    "CREATE TABLE copies (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    # The last scan of a workspace. Only a cache.
    "CREATE TABLE scans (roots TEXT PRIMARY KEY, used REAL NOT NULL, snapshot TEXT NOT NULL)",
    # A change that has begun. Its row outlives a crash.
    "CREATE TABLE pending (id TEXT PRIMARY KEY, thread TEXT NOT NULL, scope TEXT NOT NULL, snapshot TEXT)",
    "CREATE TABLE changes (thread TEXT, path BLOB, change TEXT NOT NULL, PRIMARY KEY (thread, path))",
    f"PRAGMA user_version = {VERSION}",
)


class Change(NamedTuple):
    before: Entry | None  # the thread first touched it
    after: Entry | None  # the thread last touched it
    shared: bool = False  # someone else changed it in between, or may have


class Scope(NamedTuple):
    roots: list[str]
    paths: list[str] | None  # None for everything under the roots
    copy_env: bool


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

    def begin(self, name: str, thread: str, scope: Scope, before: Snapshot) -> None:
        self._run(
            "INSERT INTO pending VALUES (?, ?, ?, ?)", (name, thread, json.dumps(scope), json.dumps(before))
        )

    def pending(self, thread: str) -> list[tuple[str, Scope, Snapshot]]:
        rows = self._run("SELECT id, scope, snapshot FROM pending WHERE thread = ? ORDER BY rowid", (thread,))
        return [(name, Scope(*json.loads(scope)), _snapshot(before)) for name, scope, before in rows]

    def end(self, name: str, thread: str, changes: Mapping[str, Change]) -> None:
        if not self._run("DELETE FROM pending WHERE id = ?", (name,)).rowcount:
            self.forget(thread)  # it was forgotten meanwhile, and the new scan may lack its copies
            return
        earlier = self.changes(thread) if changes else {}
        for path, change in changes.items():
            if first := earlier.get(path):
                interleaved = not same(first.after, change.before) and not same(first.before, change.before)
                change = Change(first.before, change.after, first.shared or change.shared or interleaved)
            self._run(
                "REPLACE INTO changes VALUES (?, ?, ?)", (thread, os.fsencode(path), json.dumps(change))
            )

    def changes(self, thread: str) -> dict[str, Change]:
        rows = self._run("SELECT path, change FROM changes WHERE thread = ?", (thread,))
        return {os.fsdecode(path): _change(*json.loads(change)) for path, change in rows}

    def drop_change(self, thread: str, path: str) -> None:
        self.may_hold_garbage = True
        self._run("DELETE FROM changes WHERE thread = ? AND path = ?", (thread, os.fsencode(path)))

    def threads(self) -> list[str]:
        return [row[0] for row in self._run("SELECT thread FROM changes UNION SELECT thread FROM pending")]

    def forget(self, thread: str) -> None:
        """The scans go too: they hold copies of what the thread wrote."""
        self._run("DELETE FROM changes WHERE thread = ?", (thread,))
        self._run("DELETE FROM pending WHERE thread = ?", (thread,))
        self._run("DELETE FROM scans")
        self.may_hold_garbage = True

    def drop_unused_copies(self) -> None:
        used = {row[0] for row in self._run("SELECT json_extract(change, '$[0][2]') FROM changes")}
        for (snapshot,) in self._run("SELECT snapshot FROM scans UNION ALL SELECT snapshot FROM pending"):
            used.update(entry[2] for entry in json.loads(snapshot).values())
        for (name,) in self._run("SELECT digest FROM copies").fetchall():
            if name not in used:
                self._run("DELETE FROM copies WHERE digest = ?", (name,))


def store_path(home: Path) -> Path:
    return home / "undo" / "undo.db"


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
            for statement in () if version else _SCHEMA:
                connection.execute(statement)
            yield (store := Store(connection))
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


def _change(before: list[Any] | None, after: list[Any] | None, shared: bool) -> Change:
    return Change(Entry(*before) if before else None, Entry(*after) if after else None, shared)
