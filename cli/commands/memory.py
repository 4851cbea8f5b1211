"""`react-loop memory`: list, search and forget what is remembered for a workspace."""

import argparse
import time

from ...state.errors import SettingsError
from ..output import say, say_json, warn

_SEARCH_RESULTS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("verb", nargs="?", choices=("list", "search", "forget"), default="list")
    parser.add_argument(
        "words", nargs="*", metavar="TEXT|ID", help="what to search for, or the ids to forget"
    )
    parser.add_argument("--all", action="store_true", help="with forget: everything for this workspace")
    parser.add_argument("--workspace", metavar="DIR", help="default: this folder")
    parser.add_argument("--user", metavar="ID", help="whose memory, in a database that a server shares")
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def run(args: argparse.Namespace) -> int:
    from ...runtime.flow import run_flow
    from ...state.settings import load_settings
    from ...threads.archive import Archive
    from ...tools.memory import DEFAULT_USER, Memory

    if args.verb != "list" and not (args.words or (args.verb == "forget" and args.all)):
        raise SettingsError("Say what: `memory search TEXT`, `memory forget ID` or `memory forget --all`.")
    settings = load_settings({"workspace": args.workspace}, skip_untrusted=True)
    memory = Memory(Archive(settings).store, args.user or DEFAULT_USER, settings.workspace.resolve())
    items = run_flow(
        memory.search(" ".join(args.words), _SEARCH_RESULTS) if args.verb == "search" else memory.all()
    )
    if args.verb == "forget":
        known = [item.key for item in items]
        if unknown := [key for key in args.words if key not in known]:
            raise SettingsError(f"Nothing is remembered as {unknown[0]}. `react-loop memory` lists the ids.")
        for key in (keys := known if args.all else args.words):
            run_flow(memory.forget(key))
        say(f"Forgot {len(keys)}.")
    elif args.json:
        say_json([{"id": item.key, **item.value} for item in items])
    else:
        for item in items:
            value, day = item.value, time.strftime("%Y-%m-%d", time.localtime(item.value["saved"]))
            say(
                f"{item.key}  {day}  {value['kind']} from thread {value['source']['thread']}: {value['task']}"
            )
            say(f"    {value['text']}")
        if not items:
            warn(f"Nothing found for {settings.workspace}.")
    return 0
