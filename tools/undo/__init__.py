"""Takes back what a thread changed in its workspace, without git."""

from pathlib import Path

from ...state.errors import SettingsError
from .recording import recorded, remove_markers, settle_crashed
from .restoring import Restorer, UndoResult
from .store import opened, store_path

__all__ = ["UndoResult", "forget", "recorded", "undo", "undoable_threads"]


def undo(thread_id: str, home: Path, *, force: bool = False) -> UndoResult:
    """Restore the files. What was left alone stays on record, so that it can be tried again."""
    if not store_path(home).exists():
        return UndoResult()
    with opened(home) as store:
        idle = settle_crashed(store, home, thread_id)
    if not idle:
        raise SettingsError(f"Thread {thread_id} is changing files right now. Stop it, or let it finish.")
    with opened(home) as store:
        changes = store.changes(thread_id)
        result = Restorer(store, changes, force).run()
        for path in changes.keys() - {str(path) for path in (*result.conflicts, *result.failed)}:
            store.drop_change(thread_id, path)
    return result


def undoable_threads(home: Path) -> list[str]:
    if not store_path(home).exists():
        return []
    with opened(home) as store:
        return store.threads()


def forget(thread_id: str, home: Path) -> None:
    """Delete the thread's undo data. The workspace is not touched."""
    if store_path(home).exists():
        with opened(home) as store:
            for name, _, _ in store.pending(thread_id):
                remove_markers(home, name)
            store.forget(thread_id)
