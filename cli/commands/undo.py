"""`react-loop undo THREAD`: restore the files that a thread changed."""

import argparse
from pathlib import Path

from ..output import say, warn

_LISTED = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD", help="as listed by `react-loop runs`")
    parser.add_argument("--force", action="store_true", help="also overwrite files that were changed since")


def run(args: argparse.Namespace) -> int:
    from ...state.settings import load_settings
    from ...tools.undo import undo, undoable_threads

    settings = load_settings(skip_untrusted=True)
    home = settings.home
    if args.thread not in undoable_threads(home):
        from ...threads.archive import Archive

        Archive(settings).get(args.thread)  # an unknown thread is an error
        say(f"Thread {args.thread} has no changes to undo.")
        return 0
    result = undo(args.thread, home, force=args.force)
    for verb, paths in (("restored", result.restored), ("removed", result.removed)):
        for path in paths[:_LISTED]:
            say(f"{verb} {_shown(path)}")
        if len(paths) > _LISTED:
            say(f"{verb} {len(paths) - _LISTED} more")
    for verb, reasons in (("left alone", result.conflicts), ("not restored", result.failed)):
        for path, why in sorted(reasons.items()):
            warn(f"{verb} {_shown(path)}: {why}")
    say(f"{len(result.restored)} restored, {len(result.removed)} removed.")
    if result.conflicts and not args.force:
        warn("Add --force to overwrite or remove what was left alone.")
    return 0 if result.complete else 1


def _shown(path: Path) -> str:
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return str(shown).replace("\n", "\\n")
