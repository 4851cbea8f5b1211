"""Notes the state of files before and after a change, in a way that survives a crash."""

import os
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...state.errors import SettingsError
from ..base import ToolFailure
from ..context import current_call
from ..workspace import Workspace
from .snapshot import Snapshot, differences, look, scan
from .store import Change, Scope, Store, opened, store_path

# Outlives us, and notes when we died: what changed after that is not the command's doing.
_WITNESS = 'read _ || { sleep 0.02; : > "$0"; }'


@contextmanager
def recorded(workspace: Workspace, paths: Sequence[Path] | None = None) -> Iterator[None]:
    """Wrap a change so that `undo` can take it back. `paths=None` means that anything may change."""
    call = current_call()
    if call is None or call.thread_id is None:
        yield
        return
    home, thread, name = workspace.home, call.thread_id, uuid.uuid4().hex
    scope = Scope(
        [str(root) for root in workspace.roots], _with_parents(workspace, paths), workspace.allow_protected
    )
    running = _lock(home, name)
    try:
        with opened(home) as store:
            settle_crashed(store, home, thread)
            running.acquire()
            before = _snapshot(store, home, scope)
            store.begin(name, thread, scope, before)
    except SettingsError as error:
        running.release()
        raise ToolFailure(f"Nothing was changed, because it could not have been undone. {error}") from None
    try:
        with _witnessed(_death_note(home, name)):
            yield
    finally:
        # If this fails, the pending row stays and is settled like a crash. The change itself was made.
        with suppress(SettingsError), opened(home) as store:
            changed = differences(before, _snapshot(store, home, scope, before))
            store.end(name, thread, {path: Change(*pair) for path, pair in changed.items()})
        running.release()
        remove_markers(home, name)


def settle_crashed(store: Store, home: Path, thread: str) -> bool:
    """Close the records that dead processes left open. False if a live one is still changing files."""
    idle = True
    for name, scope, before in store.pending(thread):
        try:
            with _lock(home, name):
                store.end(name, thread, _changes_until_death(store, home, name, scope, before))
            remove_markers(home, name)
        except Timeout:
            idle = False
    return idle


def remove_markers(home: Path, name: str) -> None:
    for marker in (Path(_lock(home, name).lock_file), _death_note(home, name)):
        marker.unlink(missing_ok=True)


def _changes_until_death(
    store: Store, home: Path, name: str, scope: Scope, before: Snapshot
) -> dict[str, Change]:
    changed = differences(before, _snapshot(store, home, scope, before))
    note = _death_note(home, name)
    if not note.exists():  # a power cut: there is no telling who changed what
        return {path: Change(old, new, shared=new is not None) for path, (old, new) in changed.items()}
    changes, died_ns = {}, note.stat().st_mtime_ns
    for path, (old, new) in changed.items():
        later = new is not None and os.lstat(path).st_ctime_ns > died_ns
        if old or not later:
            changes[path] = Change(old, new, shared=later)
    return changes


def _snapshot(store: Store, home: Path, scope: Scope, known: Snapshot | None = None) -> Snapshot:
    if scope.paths is not None:
        return {path: entry for path in scope.paths if (entry := look(path, store.keep))}
    known = store.last_scan(scope.roots) if known is None else known
    snapshot = scan(scope.roots, str(home.resolve()), known, store.keep, copy_env=scope.copy_env)
    if snapshot != known:
        store.save_scan(scope.roots, snapshot)
    return snapshot


def _with_parents(workspace: Workspace, paths: Sequence[Path] | None) -> list[str] | None:
    """A write may create the folders above its file."""
    if paths is None:
        return None
    files = [workspace.root / path for path in paths]
    return [
        str(step) for file in files for step in (file, *file.parents) if step == file or not step.exists()
    ]


@contextmanager
def _witnessed(note: Path) -> Iterator[None]:
    if os.name != "posix":
        yield
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _WITNESS, note],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as witness:
        try:
            yield
        finally:
            witness.kill()


def _lock(home: Path, name: str) -> FileLock:
    return FileLock(store_path(home).with_name(f"{name}.lock"), timeout=0)


def _death_note(home: Path, name: str) -> Path:
    return store_path(home).with_name(f"{name}.died")
