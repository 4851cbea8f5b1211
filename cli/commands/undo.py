"""`react-loop undo THREAD`: restore the files that a thread changed."""

import argparse
import shlex
from pathlib import Path

from ...state.errors import SettingsError
from ..output import say, warn

_LISTED = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD", help="as listed by `react-loop runs`")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--turn", type=int, metavar="N", help="undo only this turn")
    which.add_argument("--redo", action="store_true", help="take back the last undo")
    parser.add_argument("--force", action="store_true", help="also overwrite files that were changed since")


def run(args: argparse.Namespace) -> int:
    from ...state.settings import load_settings
    from ...tools.undo import thread_folder, undoable_threads

    settings = load_settings(skip_untrusted=True)
    home = settings.home
    if args.thread not in undoable_threads(home) and not thread_folder(home, args.thread).exists():
        from ...threads.archive import Archive

        Archive(settings).get(args.thread)  # an unknown thread is an error
    how = f"react-loop undo {shlex.quote(args.thread)} --redo"
    return take_back(args.thread, home, turn=args.turn, force=args.force, redo=args.redo, how_to_redo=how)


def take_back(
    thread: str,
    home: Path,
    *,
    turn: int | None = None,
    force: bool = False,
    redo: bool = False,
    how_to_redo: str = "/redo",
) -> int:
    """Undo or redo, and print what happened. Returns the exit code."""
    from ...tools.undo import UndoResult, history

    turns = history.undoable_turns(thread, home)
    if turns and turn is not None and turn not in turns:
        raise SettingsError(f"Turn {turn} has no changes to undo. These have: {', '.join(map(str, turns))}.")
    if redo:
        result = history.redo(thread, home, force=force)
    else:
        result = history.undo(thread, home, turn=turn, force=force)
    if result == UndoResult():
        say(f"Thread {thread} has no changes to {'redo' if redo else 'undo'}.")
        return 0
    for verb, paths in (("restored", result.restored), ("removed", result.removed)):
        # A folder stands for all that it held.
        whole = set(paths) if verb == "removed" else set()
        outermost = [path for path in paths if path.parent not in whole]
        for path in outermost[:_LISTED]:
            say(f"{verb} {history.shown_path(path)}")
        if len(outermost) > _LISTED:
            say(f"{verb} {len(outermost) - _LISTED} more")
    for verb, reasons in (("left alone", result.conflicts), ("not restored", result.failed)):
        for path, why in sorted(reasons.items()):
            warn(f"{verb} {history.shown_path(path)}: {why}")
    say(f"{len(result.restored)} restored, {len(result.removed)} removed.")
    if result.kept and redo:
        say(f"What that replaced is kept in {result.kept}")
    elif result.kept:
        say(f"{how_to_redo} takes this back. What it replaced is kept in {result.kept}")
    if result.conflicts and not force:
        warn("Add --force to overwrite or remove what was left alone.")
    return 0 if result.complete else 1
