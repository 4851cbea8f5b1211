"""`react-loop run`: one task, one turn."""

import argparse

from ...state.errors import SettingsError
from ..options import add_agent_arguments, add_json_arguments, add_thread_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "task",
        metavar="TASK",
        help="what to do, with any piped text as its material; or - to read the task from standard input",
    )
    add_thread_arguments(parser)
    add_json_arguments(parser)
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..piped import is_piped, read_piped

    task = read_piped() if args.task == "-" else args.task
    if not task.strip():
        raise SettingsError('The task is empty. Say what to do: react-loop run "What is in notes.txt?"')
    piped = read_piped() if args.task != "-" and is_piped() else ""
    from ..single_turn import run_turn

    return run_turn(args, task, piped)
