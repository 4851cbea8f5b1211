"""The full-text index of a workspace: a cache in the home folder, brought up to date by each search."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...rules.secrets.redaction import redact
from ..base import ToolFailure
from ..builtin import MissingExtra, is_abandoned
from ..workspace import Workspace
from .documents import BinaryFile, read_bytes, text_of, unread_scans
from .passages import index_terms, split_passages
from .secrets import file_secrets
from .walk import walk

# Raise this when the tables, the terms or what is redacted change: the index is then rebuilt.
VERSION = 4
_PROSE = (".md", ".markdown", ".txt", ".docx", ".pptx")  # in code, # begins a comment
_NAME_WEIGHT = 2.0
_SETTLE_NS = 2_000_000_000  # the coarsest file clock in use
_SCHEMA = f"""
BEGIN;
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT, digest BLOB, problem TEXT) WITHOUT ROWID;
CREATE TABLE passages (id INTEGER PRIMARY KEY, name TEXT, line INTEGER, text TEXT);
CREATE INDEX passages_by_name ON passages (name);
CREATE VIRTUAL TABLE terms USING fts5(
    name, text, content='', tokenize='porter unicode61 remove_diacritics 2'
);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_WITHIN = "AND +rowid IN (SELECT id FROM passages WHERE instr(name || '/', :within || '/') = 1)"


@dataclass(frozen=True)
class Passage:
    name: str
    line: int
    text: str
    score: float


@dataclass(frozen=True)
class Results:
    passages: list[Passage]  # the best by BM25
    unread: list[str]  # why any file or folder could not be searched
    passed: list[str]  # what is ignored or installed


def find_passages(workspace: Workspace, terms: list[str], limit: int, top: Path) -> Results:
    """`top` is the only file or folder to look in, unless it is the workspace itself."""
    within = "" if top == workspace.root else workspace.display(top)
    unread: list[str] = []
    passed: list[str] = []

    def files_under(*folders: Path, **options: Any) -> dict[str, os.DirEntry[str]]:
        walks = (walk(workspace, folder, unread=unread, passed=passed, **options) for folder in folders)
        return dict(chain.from_iterable(walks))

    def search(index: Path | str) -> Results:
        passages, problems = _search(index, files, terms, limit, within)
        return Results(passages, unread + problems, passed)

    files = files_under(*workspace.roots)
    if within and not any(f"{name}/".startswith(f"{within}/") for name in files):
        # What is ignored is searched when it is named, but never stored.
        if top.is_dir():
            passed.clear()
            files = files_under(top)
        else:
            beside = files_under(top.parent, ignore=False, depth=1)
            files = {name: entry for name, entry in beside.items() if name == within}
            passed.clear()
        return search(":memory:")
    key = hashlib.sha256(b"\0".join(map(bytes, workspace.roots))).hexdigest()[:24]
    path = workspace.home / "index" / f"{key}.sqlite"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(path):
            try:
                return search(path)
            except sqlite3.DatabaseError:  # damaged, or of another version
                path.unlink(missing_ok=True)
                return search(path)
    except (OSError, sqlite3.DatabaseError):  # the home folder is read-only or full
        return search(":memory:")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path.with_suffix(".lock"))
    while not lock.is_locked:
        _stop_if_abandoned()
        with suppress(Timeout):
            lock.acquire(timeout=1, poll_interval=0.01)
    try:
        yield
    finally:
        lock.release()


def _stop_if_abandoned() -> None:
    if is_abandoned():
        raise ToolFailure("The index is still being built. Search again to go on, or use grep.", "timeout")


def _search(
    path: Path | str, files: dict[str, os.DirEntry[str]], terms: list[str], limit: int, within: str
) -> tuple[list[Passage], list[str]]:
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA secure_delete = ON")
        if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            db.executescript(_SCHEMA)
        try:
            _refresh(db, files)
        except ToolFailure:
            db.commit()  # the next search goes on from here
            raise
        db.commit()
        problems = [
            problem for (problem,) in db.execute("SELECT problem FROM files WHERE problem IS NOT NULL")
        ]
        return _best(db, terms, limit, within), problems


def _best(db: sqlite3.Connection, terms: list[str], limit: int, within: str) -> list[Passage]:
    """The index serves every thread, and this one may know more secrets. A guess at one must match nothing.

    So a passage that holds one is indexed again without it, in a change that is never committed.
    """
    secrets = file_secrets()
    checked: set[int] = set()
    while True:
        rows = db.execute(
            "SELECT id, name, line, text, -score "
            f"FROM (SELECT rowid, bm25(terms, {_NAME_WEIGHT}, 1) AS score "
            f"FROM terms WHERE terms MATCH :terms {_WITHIN if within else ''} "
            "ORDER BY score LIMIT :limit) AS best "
            "JOIN passages ON id = best.rowid ORDER BY score, name, line",
            {"terms": " OR ".join(f'"{term}"' for term in terms), "limit": limit, "within": within},
        ).fetchall()
        fresh = [row for row in rows if row[0] not in checked]
        together = "\n\n".join(text for _, _, _, text, _ in fresh)
        if not (secrets.version or secrets.personal) or not secrets.places(together):
            return [Passage(*row[1:]) for row in rows]
        _stop_if_abandoned()
        for row, name, line, text, _ in fresh:
            checked.add(row)
            if (hidden := secrets.redact(text)) != text:
                _remove_passage(db, row, name, text)
                checked.add(_add_passage(db, name, line, hidden))


def _refresh(db: sqlite3.Connection, files: dict[str, os.DirEntry[str]]) -> None:
    known: dict[str, str] = dict(db.execute("SELECT name, stamp FROM files"))
    for name in known.keys() - files.keys():
        _forget(db, name)
    for name, entry in files.items():
        stamp = _stamp(entry)
        if not stamp or stamp != known.get(name):
            _stop_if_abandoned()
            _index(db, name, Path(entry.path), stamp)


def _stamp(entry: os.DirEntry[str]) -> str:
    """What changes when the file does. Empty for one so fresh that it could change in the same clock tick."""
    try:
        status = entry.stat()
    except OSError:
        return ""
    tick = _SETTLE_NS if status.st_ctime_ns % 1_000_000_000 == 0 else _SETTLE_NS // 100
    if 0 <= time.time_ns() - status.st_ctime_ns < tick:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _index(db: sqlite3.Connection, name: str, path: Path, stamp: str) -> None:
    text, problem = "", None
    try:
        text = redact(text_of(read_bytes(path, name), path.suffix.lower(), name))
        problem = unread_scans(name, text) or None
    except BinaryFile:
        pass
    except MissingExtra as failure:
        problem, stamp = str(failure), ""  # so that it is tried again once the extra is installed
    except ToolFailure as failure:
        problem = redact(str(failure))
    data = text.encode(errors="replace")
    digest = hashlib.sha256(data).digest()
    stored = db.execute("SELECT digest FROM files WHERE name = ?", (name,)).fetchone()
    if stored != (digest,):
        if stored:
            _forget(db, name)
        for line, passage in split_passages(data.decode(), has_headings=name.lower().endswith(_PROSE)):
            _add_passage(db, name, line, passage)
    db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (name, stamp, digest, problem))


def _forget(db: sqlite3.Connection, name: str) -> None:
    for row, passage in db.execute("SELECT id, text FROM passages WHERE name = ?", (name,)).fetchall():
        _remove_passage(db, row, name, passage)
    db.execute("DELETE FROM files WHERE name = ?", (name,))


def _add_passage(db: sqlite3.Connection, name: str, line: int, passage: str) -> int:
    row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (name, line, passage)).lastrowid or 0
    db.execute("INSERT INTO terms (rowid, name, text) VALUES (?, ?, ?)", (row, *_terms(name, passage)))
    return row


def _remove_passage(db: sqlite3.Connection, row: int, name: str, passage: str) -> None:
    # The terms table keeps no text of its own, so it must be told what it is to forget.
    db.execute(
        "INSERT INTO terms (terms, rowid, name, text) VALUES ('delete', ?, ?, ?)",
        (row, *_terms(name, passage)),
    )
    db.execute("DELETE FROM passages WHERE id = ?", (row,))


def _terms(name: str, passage: str) -> tuple[str, str]:
    return index_terms(os.path.splitext(name)[0]), index_terms(passage)
