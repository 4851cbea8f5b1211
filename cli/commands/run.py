"""`react-loop run`: one task, one turn."""

import argparse
import sys

from ...state.errors import SettingsError
from ..options import add_agent_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="what to do, or - to read it from standard input")
    parser.add_argument(
        "--thread", metavar="ID", help="add a turn to this thread, or start one with this name"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ...state.charset import decode

    task = decode(sys.stdin.buffer.read()).text if args.task == "-" else args.task
    if not task.strip():
        raise SettingsError('The task is empty. Say what to do: react-loop run "What is in notes.txt?"')
    from ..session import Session

    session = Session(args, args.thread)
    return session.conclude(session.turn(task))
