"""`react-loop runs`: list, filter, delete and prune threads."""

import argparse
import sqlite3
import time
from typing import TYPE_CHECKING

from ...state.errors import SettingsError
from ...state.records import KINDS, STATUSES
from ..output import say, say_json, warn

if TYPE_CHECKING:
    from ...threads.archive import Archive, ThreadSummary

_DAY_S = 86_400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--status", choices=STATUSES, help="threads with a turn that ended so")
    parser.add_argument("--tool", metavar="NAME", help="threads that used this tool")
    parser.add_argument("--kind", choices=KINDS, help="threads with a step of this type")
    parser.add_argument("--search", metavar="TEXT", help="threads whose id, tasks or answers hold this text")
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    removal = parser.add_mutually_exclusive_group()
    removal.add_argument("--delete", metavar="THREAD", nargs="+", help="delete these threads")
    removal.add_argument(
        "--prune", metavar="DAYS", type=float, help="delete the matching threads untouched for this many days"
    )


def run(args: argparse.Namespace) -> int:
    from ...threads.archive import Archive
    from ...threads.search import Filters

    archive = Archive()
    if args.delete:
        return _delete(archive, [archive.get(thread_id) for thread_id in args.delete])
    found = Filters(args.status, args.tool, args.kind, args.search).apply(archive, archive.summaries())
    if args.prune is not None:
        if not args.prune >= 0:
            raise SettingsError("--prune takes a number of days, 0 or more.")
        before = time.time() - args.prune * _DAY_S
        return _delete(archive, [s for s in found if s.updated <= before and s.status != "running"])
    if args.json:
        shown = {"id", "task", "status", "created", "updated", "steps", "tools", "kinds", "tokens", "seconds"}
        say_json([summary.model_dump(include=shown) for summary in found])
    elif found:
        _print_table(found)
    else:
        warn("No threads found. `react-loop run TASK` starts one.")
    return 0


def _delete(archive: "Archive", summaries: "list[ThreadSummary]") -> int:
    from ...threads.deletion import delete_threads

    try:
        delete_threads(archive, summaries)
    except sqlite3.OperationalError as error:
        cure = "If the disk is full, free a few megabytes first: deleting needs some room of its own."
        raise SettingsError(f"The threads could not all be deleted: {error}. {cure}") from error
    say(f"Deleted {len(summaries)} thread{'' if len(summaries) == 1 else 's'}.")
    return 0


def _print_table(summaries: "list[ThreadSummary]") -> None:
    from ...rules.excerpt import one_line

    width = max(len(summary.id) for summary in summaries)
    say(f"{'THREAD':{width}}  {'UPDATED':16}  {'STATUS':11}  STEPS  TOKENS  SECONDS  TASK")
    for s in summaries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(s.updated))
        figures = f"{s.steps:5}  {s.tokens:6}  {s.seconds:7.1f}"
        say(f"{s.id:{width}}  {when}  {s.status:11}  {figures}  {one_line(s.task, 70)}")
