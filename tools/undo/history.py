"""What can be done with a thread's recorded changes: show, undo, redo and forget them."""

import difflib
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...rules.secrets.redaction import redact
from ...state.charset import decode
from ...state.errors import SettingsError
from ..workspace import shown_name
from .recorder import changed_files, remove_markers, settle_crashed
from .restorer import Restorer, UndoResult, kept_path, state_of
from .snapshot import Entry
from .store import Change, Store, opened, store_path, thread_folder

_DIFFED_FILES = 200
_DIFFED_BYTES = 500_000


def undo(thread_id: str, home: Path, *, turn: int | None = None, force: bool = False) -> UndoResult:
    """Restore the files of one turn, or of all. What was left alone stays on record, to be tried again."""
    if not store_path(home).exists():
        return UndoResult()
    folder = thread_folder(home, thread_id)
    # Committed before any file is touched, so that an interrupted undo can be redone too.
    with _idle(home, thread_id) as store:
        changes = store.changes(thread_id, turn)
        reverse = {path: Change(state_of(path), change.before) for path, change in changes.items()}
        number = store.begin_undo(thread_id, reverse, _free_number(folder, "undo"))
    with opened(home) as store:

        def write(path: str, entry: Entry, file: BinaryIO) -> None:
            file.write(store.copy(str(entry.content)))

        result = Restorer(changes, write, folder / f"undo-{number}", force).run()
        done = changes.keys() - result.left
        store.end_undo(thread_id, turn, number, done)
    return result


def redo(thread_id: str, home: Path, *, force: bool = False) -> UndoResult:
    """Take back the thread's last undo."""
    if not store_path(home).exists():
        return UndoResult()
    with _idle(home, thread_id) as store:
        number, changes = store.last_undo(thread_id)
        source = thread_folder(home, thread_id) / f"undo-{number}"
        for path, (before, after, _) in changes.items():
            if before and before.content is None and kept_path(source, path).is_file():
                changes[path] = Change(before._replace(content="too large for a digest"), after)

        def write(path: str, entry: Entry, file: BinaryIO) -> None:
            with kept_path(source, path).open("rb") as kept:
                shutil.copyfileobj(kept, file)

        keep_in = source.with_name(f"redo-{_free_number(source.parent, 'redo')}")
        result = Restorer(changes, write, keep_in, force).run()
        store.end_redo(thread_id, number, changes.keys() - result.left)
    return result


def undoable_threads(home: Path) -> list[str]:
    if not store_path(home).exists():
        return []
    with opened(home) as store:
        return store.threads()


def undoable_turns(thread_id: str, home: Path) -> list[int]:
    """In order. Turn 0 stands for all that version 1 recorded, which knew no turns."""
    if not store_path(home).exists():
        return []
    with opened(home) as store:
        settle_crashed(store, home, thread_id)
        return store.turns(thread_id)


def diff(thread_id: str, home: Path, turn: int | None = None) -> str:
    """What undo would take back, as a unified diff with its secrets hidden."""
    if not store_path(home).exists():
        return ""
    with opened(home) as store:
        settle_crashed(store, home, thread_id)
        changes = store.changes(thread_id, turn)
        files = changed_files(changes)
        paths = [path for path, package in files.items() if not package]
        parts = [_file_diff(store, path, changes[path]) for path in paths[:_DIFFED_FILES]]
    if len(paths) > _DIFFED_FILES:
        parts.append(f"{len(paths) - _DIFFED_FILES} more files changed.\n")
    counts = Counter((package, changes[path].verb) for path, package in files.items() if package)
    parts += [f"{shown_path(package)}/: {count} {verb}.\n" for (package, verb), count in counts.items()]
    return "".join(parts)


def forget(thread_id: str, home: Path) -> None:
    """Delete the thread's undo data and its sandbox's scratch files. The workspace is not touched."""
    if store_path(home).exists():
        with opened(home) as store:
            for name in store.pending_names(thread_id):
                remove_markers(home, name)
            store.forget(thread_id)
    top = thread_folder(home, thread_id)
    for folder, inner, _ in os.walk(top):  # a command may have left folders that cannot be written
        for path in (Path(folder, name) for name in inner):
            if not path.is_symlink():
                path.chmod(0o700)
    if top.exists():
        shutil.rmtree(top)


def shown_path(path: str | Path) -> str:
    """On one line, and relative to the current folder where it lies in it."""
    with suppress(ValueError):
        path = Path(path).relative_to(Path.cwd())
    return shown_name(str(path)).replace("\n", "\\n")


@contextmanager
def _idle(home: Path, thread: str) -> Iterator[Store]:
    with opened(home) as store:
        idle = settle_crashed(store, home, thread)
    if not idle:
        raise SettingsError(f"Thread {thread} is changing files right now. Stop it, or let it finish.")
    with opened(home) as store:
        yield store


def _free_number(folder: Path, kind: str) -> int:
    taken = [int(path.name.removeprefix(f"{kind}-")) for path in folder.glob(f"{kind}-*[0-9]")]
    return max(taken, default=0) + 1


def _file_diff(store: Store, path: str, change: Change) -> str:
    name = shown_path(path)
    old, new = _lines(store, change.before), _lines(store, change.after)
    if old is None or new is None or old == new:
        return f"{name} was {change.verb}.\n"
    old_name = f"a/{name}" if change.before else "/dev/null"
    new_name = f"b/{name}" if change.after else "/dev/null"
    return "".join(f"{line}\n" for line in difflib.unified_diff(old, new, old_name, new_name, lineterm=""))


def _lines(store: Store, entry: Entry | None) -> list[str] | None:
    """None for what cannot be shown as text."""
    if entry is None:
        return []
    if entry.kind != "file" or entry.content is None:
        return None
    try:
        data = store.copy(entry.content)
    except OSError:
        return None
    if len(data) > _DIFFED_BYTES:
        return None
    decoded = decode(data)
    return None if decoded.is_binary else redact(decoded.text).splitlines()
