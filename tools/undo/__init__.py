"""Takes back what a thread changed in its workspace, without git."""

from .history import diff, forget, redo, undo, undoable_threads, undoable_turns
from .recorder import recorded, uncopied
from .restorer import UndoResult
from .store import thread_folder

__all__ = [
    "UndoResult",
    "diff",
    "forget",
    "recorded",
    "redo",
    "thread_folder",
    "uncopied",
    "undo",
    "undoable_threads",
    "undoable_turns",
]
