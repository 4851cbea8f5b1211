"""Notes the state of files before and after a change, in a way that survives a crash."""

import math
import os
import subprocess
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from ...state.errors import SettingsError
from ..base import ToolFailure
from ..context import CallContext, current_call
from ..workspace import Workspace
from .snapshot import Scan, Snapshot, differences, is_rebuildable, look, scan
from .store import Change, Scope, Store, opened, store_path

_NOTED_CHANGES = 200
_LONGEST_CALL_S = 86_400
# Outlives us, and notes when we died: what changed after that is not the command's doing.
_WITNESS = 'read _ || { sleep 0.02; touch -c "$0"; }'


@contextmanager
def recorded(workspace: Workspace, paths: Sequence[Path] | None = None) -> Iterator[list[Path]]:
    """Wrap a change so that `undo` can take it back, and list it in the call's notes.

    `paths=None` means that anything may change. Yields what could not be brought back.
    """
    call = current_call()
    if call is None or call.thread_id is None:
        if call and paths is None:
            call.notes["began"] = time.time()
        yield uncopied(workspace) if paths is None else []
        return
    home, thread, name = workspace.home, call.thread_id, uuid.uuid4().hex
    scope = Scope(_roots(workspace), _with_parents(workspace, paths), workspace.allow_protected)
    with ExitStack() as held:
        try:
            with opened(home) as store:
                settle_crashed(store, home, thread)
                before = _scan(store, home, scope)
                at_risk = _not_made_by(store, thread, before.uncopied)
                if paths and at_risk:
                    raise ToolFailure(
                        f"Nothing was changed: undo can keep no copy of {workspace.display(at_risk[0])}, "
                        "which is too large or unreadable. Write to a new file instead.",
                        "permission",
                    )
                held.enter_context(_lock(home, name))
                _note_latest_end(_end_note(home, name), call)
                store.begin(name, thread, call.turn, scope, before.entries)
        except SettingsError as error:
            raise ToolFailure(
                f"Nothing was changed, because it could not have been undone. {error}"
            ) from None
        try:
            with _witnessed(_end_note(home, name)):
                yield at_risk
        finally:
            # If this fails, the pending row stays and is settled like a crash. The change itself was made.
            with suppress(SettingsError):
                with opened(home) as store:
                    changes = _changes(store, home, name)
                    store.end(name, thread, changes)
                held.close()
                remove_markers(home, name)
                _note_changes(call, workspace, changes)


def uncopied(workspace: Workspace) -> list[Path]:
    """What `recorded` would yield now. No file is read, and nothing is stored."""
    call, roots, home = current_call(), _roots(workspace), workspace.home
    if call is None:
        return []
    if call.thread_id and store_path(home).exists():
        with opened(home) as store:
            found = scan(roots, str(home), store.last_scan(roots), None, copy_env=False)
            return _not_made_by(store, call.thread_id, found.uncopied)
    # With no record to go by, what is newer than the run's first command counts as the run's own.
    began = min((step.get("notes", {}).get("began", math.inf) for step in call.steps), default=math.inf)
    paths = map(Path, scan(roots, str(home), {}, None, copy_env=False).uncopied)
    return [path for path in paths if path.lstat().st_mtime < began]


def settle_crashed(store: Store, home: Path, thread: str) -> bool:
    """Close the records that dead processes left open. False if a live one is still changing files."""
    idle = True
    for name in store.pending_names(thread):
        try:
            with _lock(home, name):
                store.end(name, thread, _until_the_end(_changes(store, home, name), _end_note(home, name)))
            remove_markers(home, name)
        except Timeout:
            idle = False
    return idle


def changed_files(changes: dict[str, Change]) -> dict[str, str]:
    """Each file, with the package or build folder that it lies in, or "". The project's own come first."""

    @cache
    def package_of(folder: str) -> str:
        if Path.cwd().is_relative_to(folder) or folder == os.path.dirname(folder):
            return ""
        return package_of(os.path.dirname(folder)) or (folder if is_rebuildable(folder) else "")

    files = {path: package_of(os.path.dirname(path)) for path, change in changes.items() if change.verb}
    return {path: files[path] for path in sorted(files, key=lambda path: (files[path], path))}


def remove_markers(home: Path, name: str) -> None:
    for marker in (Path(_lock(home, name).lock_file), _end_note(home, name)):
        marker.unlink(missing_ok=True)


def _changes(store: Store, home: Path, name: str) -> dict[str, Change]:
    pending = store.pending(name)
    if pending is None:  # the thread was deleted meanwhile
        return {}
    after = _scan(store, home, pending.scope, pending.before).entries
    return {path: Change(*pair) for path, pair in differences(pending.before, after).items()}


def _until_the_end(changes: dict[str, Change], note: Path) -> dict[str, Change]:
    """Leaves out, or marks as shared, what changed after the interrupted call had ended."""
    if not note.exists():  # there is no telling who changed what
        return {path: change._replace(shared=change.after is not None) for path, change in changes.items()}
    ours, ended_ns = {}, note.stat().st_mtime_ns
    for path, change in changes.items():
        later = change.after is not None and os.lstat(path).st_ctime_ns > ended_ns
        if change.before or not later:
            ours[path] = change._replace(shared=later)
    return ours


def _scan(store: Store, home: Path, scope: Scope, known: Snapshot | None = None) -> Scan:
    if scope.paths is not None:
        entries = {path: entry for path in scope.paths if (entry := look(path, store.keep))}
        return Scan(entries, [path for path, entry in entries.items() if not entry.has_copy])
    if known is None:
        known = store.last_scan(scope.roots)
    found = scan(scope.roots, str(home.resolve()), known, store.keep, copy_env=scope.copy_env)
    if found.entries != known:
        store.save_scan(scope.roots, found.entries)
    return found


def _not_made_by(store: Store, thread: str, paths: list[str]) -> list[Path]:
    """What the thread built is its own to change, unless it may be all that is left of another file."""
    changes = store.changes(thread) if paths else {}
    if any(change.before and not change.before.has_copy for change in changes.values()):
        return list(map(Path, paths))
    return [
        Path(path) for path in paths if path not in changes or changes[path].shared or changes[path].before
    ]


def _note_changes(call: CallContext, workspace: Workspace, changes: dict[str, Change]) -> None:
    noted = list(call.notes.get("changes", []))
    for path in changed_files(changes):
        if len(noted) == _NOTED_CHANGES:
            call.notes["more_changes"] = call.notes.get("more_changes", 0) + 1
            continue
        after = changes[path].after
        noted.append({"path": workspace.display(Path(path)), "change": changes[path].verb})
        if after and after.kind == "file" and after.content:
            noted[-1]["sha256"] = after.content
    if noted:
        call.notes["changes"] = noted


def _roots(workspace: Workspace) -> list[str]:
    return [str(root) for root in workspace.roots]


def _with_parents(workspace: Workspace, paths: Sequence[Path] | None) -> list[str] | None:
    """A write may create the folders above its file."""
    if paths is None:
        return None
    files = [workspace.root / path for path in paths]
    missing = [folder for file in files for folder in file.parents if not folder.exists()]
    return list(map(str, files + missing))


def _note_latest_end(note: Path, call: CallContext) -> None:
    """After a power cut, which no witness outlives, the call's deadline stands for its end."""
    note.touch()
    end = time.time() + min(call.deadline - time.monotonic(), _LONGEST_CALL_S)
    os.utime(note, (end, end))


@contextmanager
def _witnessed(note: Path) -> Iterator[None]:
    with ExitStack() as stack:
        if os.name == "posix":
            witness = subprocess.Popen(
                ["/bin/sh", "-c", _WITNESS, note],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
            stack.enter_context(witness)
            stack.callback(witness.kill)
        try:
            yield
        finally:
            with suppress(OSError):
                os.utime(note)


def _lock(home: Path, name: str) -> FileLock:
    # A background job's record is closed by another thread than the one that opened it.
    return FileLock(store_path(home).with_name(f"{name}.lock"), timeout=0, thread_local=False)


def _end_note(home: Path, name: str) -> Path:
    return store_path(home).with_name(f"{name}.died")
