"""`react-loop resume`: go on from the last checkpoint, with the flags that the run had."""

import argparse

from ..options import add_agent_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..session import Session

    session = Session(args, args.thread, resuming=True)
    return session.conclude(session.turn(None))
