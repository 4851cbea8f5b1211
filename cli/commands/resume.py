"""`react-loop resume`: go on from the last checkpoint, with the flags that the run had."""

import argparse

from ..options import add_agent_arguments, add_json_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD")
    parser.set_defaults(last=False)
    add_json_arguments(parser)
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..single_turn import run_turn

    return run_turn(args, None)
